"""hived beside a Chroma server and LanceDB: the same model, memories and questions, in one run."""

import json
import platform
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
from cpuinfo import get_cpu_info
from rich.progress import track

from bench.compare.report import draw_chart, print_tables
from bench.compare.trial import TEXTS_A_SECOND, ChromaTrial, Figures, HivedTrial, LanceDbTrial, Trial
from bench.compare.ways import CORES, RECALLS, WRITES
from bench.harness.peers import peers_python_option, prepare_peers
from bench.harness.statements import Texts, read_statements
from bench.harness.vectors import embedded, vectors_file

_PEERS = {"chroma": ChromaTrial, "lancedb": LanceDbTrial}


def _compare(trials: Sequence[Trial], rounds: int, seconds: float) -> dict[str, Figures]:
    with ExitStack() as running:
        for trial in trials:
            trial.start(running, RECALLS[trial.system])
        for _ in track(range(rounds), f"Recalling from {len(trials[0].statements):,}"):
            for trial in trials:
                trial.play(RECALLS[trial.system])
        for way in WRITES:
            for _ in track(range(rounds), f"Timing {way.figure}"):
                for trial in trials:
                    trial.play([way])
        return {
            trial.system: trial.figures() | (trial.during_import(rounds * seconds) if trial.system == "hived" else {})
            for trial in trials
        }


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--sizes", default="1000,12000,96000", help="Numbers of memories, with commas between.")
@click.option("--systems", default="hived,workers,chroma,lancedb", help="`workers` is hived with one worker a core.")
@click.option(
    "--released", type=click.Path(exists=True, path_type=Path), help="Another release's checkout, to run too."
)
@peers_python_option
@click.option(
    "--work-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keeps the loaded stores for the next run.",
)
@click.option(
    "--rounds", default=4, type=click.IntRange(min=0), help="In each, every system has its turns. 0 only loads."
)
@click.option("--seconds", default=0.5, help="The length of a turn.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", help="hived's. The peers use the CPU.")
@click.option("--out", type=click.Path(path_type=Path), default="comparison.json", help="The chart goes beside it.")
def main(
    data_dir: Path,
    sizes: str,
    systems: str,
    released: Path | None,
    peers_python: Path | None,
    work_dir: Path | None,
    rounds: int,
    seconds: float,
    device: str,
    out: Path,
) -> None:
    chosen = systems.split(",") + ["released"] * bool(released)
    if not set(chosen) <= set(RECALLS):
        raise click.BadParameter(f"choose among {', '.join(RECALLS)}", param_hint="--systems")
    counts = [click.IntRange(min=1).convert(size, None, None) for size in sizes.split(",")]
    machine = {"cpu": get_cpu_info().get("brand_raw"), "cores": CORES, "python": platform.python_version()}
    results: dict[str, Any] = {"machine": machine, "device": device, "rounds": rounds, "seconds": seconds, "sizes": {}}
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        work_dir = (work_dir or Path(scratch)).absolute()
        peers = {}
        if _PEERS.keys() & chosen:
            peers["python"], peers["model_dir"] = prepare_peers(peers_python, work_dir)
            embedded(read_statements(data_dir), work_dir)
            peers["vectors"] = vectors_file(read_statements(data_dir), work_dir)

        def trial(system: str, statements: Sequence[str], texts: Texts) -> Trial:
            kept = work_dir / f"{'hived' if system == 'workers' else system}-{len(statements)}"
            if system in _PEERS:
                return _PEERS[system](system, kept, statements, texts, seconds, **peers)
            flags = ["--device", device] + ["--workers", str(CORES)] * (system == "workers")
            checkout = released.absolute() if released and system == "released" else None
            return HivedTrial(system, kept, statements, texts, seconds, flags=flags, checkout=checkout)

        for count in counts:
            statements = read_statements(data_dir, count)
            turns = sum(way.turns for way in RECALLS["hived"] if way.texts == "short")
            texts = Texts(data_dir, statements, int((rounds + 2) * turns * seconds * TEXTS_A_SECOND * 0.7))
            trials = [trial(system, statements, texts) for system in chosen]
            for each in trials:
                each.load()
            if rounds:
                results["sizes"][str(count)] = _compare(trials, rounds, seconds)
                out.write_text(json.dumps(results, indent=2) + "\n")
    if not rounds:
        return
    print_tables(results)
    draw_chart(results, out.with_suffix(".svg"))


if __name__ == "__main__":
    main()
