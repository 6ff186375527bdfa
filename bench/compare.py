"""hived beside a Chroma server and LanceDB: the same model, memories and questions, in one run."""

import json
import platform
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
from cpuinfo import get_cpu_info
from rich.progress import track

from bench.peers import peers_python_option, prepare_peers
from bench.report import draw_chart, print_tables
from bench.statements import make_questions, read_statements
from bench.systems import SYSTEMS
from bench.trial import CORES, QUESTIONS_A_SECOND, TURNS, Figures, Trial


def _compare(trials: Sequence[Trial], rounds: int, seconds: float) -> dict[str, Figures]:
    for trial in trials:
        trial.load()
    with ExitStack() as running:
        for trial in trials:
            trial.start(running)
        for _ in track(range(rounds), f"Recalling from {len(trials[0].statements):,}"):
            for trial in trials:
                trial.play_round()
    return {
        trial.system: trial.figures() | (trial.during_import(rounds * seconds) if trial.system == "hived" else {})
        for trial in trials
    }


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--sizes", default="1000,12000,96000", help="Numbers of memories, with commas between.")
@click.option("--systems", default=",".join(SYSTEMS), help="The systems to run, with commas between.")
@peers_python_option
@click.option(
    "--work-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keeps the loaded stores, and their import figures, for the next run.",
)
@click.option("--rounds", default=8, type=click.IntRange(min=1), help="In each, every system has its timed turns.")
@click.option("--seconds", default=1.0, help="The length of a turn.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", help="hived's. The peers use the CPU.")
@click.option("--out", type=click.Path(path_type=Path), default="comparison.json", help="The chart goes beside it.")
def main(
    data_dir: Path,
    sizes: str,
    systems: str,
    peers_python: Path | None,
    work_dir: Path | None,
    rounds: int,
    seconds: float,
    device: str,
    out: Path,
) -> None:
    chosen = systems.split(",")
    if not set(chosen) <= set(SYSTEMS):
        raise click.BadParameter(f"choose among {', '.join(SYSTEMS)}", param_hint="--systems")
    counts = [click.IntRange(min=1).convert(size, None, None) for size in sizes.split(",")]
    machine = {"cpu": get_cpu_info().get("brand_raw"), "cores": CORES, "python": platform.python_version()}
    results: dict[str, Any] = {"machine": machine, "device": device, "rounds": rounds, "seconds": seconds, "sizes": {}}
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        work_dir = (work_dir or Path(scratch)).absolute()
        python, model_dir = Path(sys.executable), work_dir
        if chosen != ["hived"]:
            python, model_dir = prepare_peers(peers_python, work_dir)
        for count in counts:
            statements = read_statements(data_dir, count)
            # With some to spare for warming up, and for recalls around an import.
            questions = make_questions(statements, int((rounds + 3) * (TURNS + 2) * QUESTIONS_A_SECOND * seconds))
            trials = [
                Trial(system, work_dir / f"{system}-{count}", statements, questions, python, model_dir, seconds, device)
                for system in chosen
            ]
            results["sizes"][str(count)] = _compare(trials, rounds, seconds)
            out.write_text(json.dumps(results, indent=2) + "\n")
    print_tables(results)
    draw_chart(results, out.with_suffix(".svg"))


if __name__ == "__main__":
    main()
