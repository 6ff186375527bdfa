"""hived beside a Chroma server and LanceDB: the same model, memories and questions, in one run."""

import json
import platform
import sys
import tempfile
from pathlib import Path
from typing import Any

import click
from cpuinfo import get_cpu_info

from bench.peers import peers_python_option, prepare_peers
from bench.report import draw_chart, print_tables
from bench.statements import make_questions, read_statements
from bench.systems import SYSTEMS
from bench.trial import CORES, PORTIONS, Trial

# A run that outpaces this ends early, when its questions run out.
_QUESTIONS_A_SECOND = 3000


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--sizes", default="1000,12000,96000", help="Numbers of memories, with commas between.")
@click.option("--systems", default=",".join(SYSTEMS), help="The systems to run, with commas between.")
@peers_python_option
@click.option(
    "--work-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keeps the loaded stores for the next run, which then does not measure import.",
)
@click.option("--seconds", default=5.0, help="The length of each timed run.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", help="hived's. The peers use the CPU.")
@click.option("--out", type=click.Path(path_type=Path), default="comparison.json", help="The chart goes beside it.")
def main(
    data_dir: Path,
    sizes: str,
    systems: str,
    peers_python: Path | None,
    work_dir: Path | None,
    seconds: float,
    device: str,
    out: Path,
) -> None:
    chosen = systems.split(",")
    if not set(chosen) <= set(SYSTEMS):
        raise click.BadParameter(f"choose among {', '.join(SYSTEMS)}", param_hint="--systems")
    counts = [click.IntRange(min=1).convert(size, None, None) for size in sizes.split(",")]
    machine = {"cpu": get_cpu_info().get("brand_raw"), "cores": CORES, "python": platform.python_version()}
    results: dict[str, Any] = {"machine": machine, "device": device, "seconds": seconds, "sizes": {}}
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        work_dir = (work_dir or Path(scratch)).absolute()
        python, model_dir = Path(sys.executable), work_dir
        if chosen != ["hived"]:
            python, model_dir = prepare_peers(peers_python, work_dir)
        for count in counts:
            statements = read_statements(data_dir, count)
            questions = make_questions(statements, int(PORTIONS * _QUESTIONS_A_SECOND * seconds))
            for system in chosen:
                click.echo(f"{system} with {count:,} memories", err=True)
                store = work_dir / f"{system}-{count}"
                trial = Trial(system, store, statements, questions, python, model_dir, seconds, device)
                results["sizes"].setdefault(str(count), {})[system] = trial.run()
                out.write_text(json.dumps(results, indent=2) + "\n")
    print_tables(results)
    draw_chart(results, out.with_suffix(".svg"))


if __name__ == "__main__":
    main()
