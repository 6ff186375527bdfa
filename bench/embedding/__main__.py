"""Check and time a model's graphs on one device, against sentence-transformers or else hived's own fp32 graph.

Exits with 1 if a graph fails or misses its bound. On a CPU, the GPU's padded fp16 graph is checked too, but not timed.
"""

import asyncio
import json
import subprocess
import time
from pathlib import Path
from typing import Any

import click
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from bench import CHECKOUT
from bench.embedding.languages import foreign_questions
from bench.harness.load import drive
from bench.harness.statements import make_questions, read_statements
from hived.config import Settings
from hived.embedding import nvidia
from hived.embedding.embedder import Embedder
from hived.embedding.encoder import Encoder, build_encoder, open_checkpoint
from hived.embedding.plans import PLANS, Plan

_FP16_ON_A_CPU = Plan("fp16 padded, run on the CPU", "cpu", "padded")
_COLUMNS = ("Short texts, mean cosine", "worst", "Long texts", "Other languages", "One question, p50 (ms)", "Texts/s")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
@click.option("--model", default=Settings.model_fields["model"].default)
@click.option("--graph", "graphs", multiple=True, help="Only this graph, by the name that the log gives it.")
@click.option("--texts", type=int, help="How many to time in bulk: 500 on a CPU, 60,000 on a GPU. 0 times nothing.")
@click.option(
    "--peer-python",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An interpreter with sentence-transformers. It is timed at its best batch size and precision.",
)
def main(
    data_dir: Path, device: str, model: str, graphs: tuple[str, ...], texts: int | None, peer_python: Path | None
) -> None:
    if device == "cuda" and isinstance(gpu := nvidia.find_gpu(), nvidia.NoGpu):
        raise click.ClickException(f"No GPU: {gpu.cause}. {gpu.remedy}.")
    statements, checkpoint, graph_dir = read_statements(data_dir), open_checkpoint(model), Settings().graph_dir
    bulk = statements[: (60_000 if device == "cuda" else 500) if texts is None else texts]
    questions = make_questions(statements[:2000], 500)
    # The long texts run from just past a local attention window of 128 tokens to beyond the 512 that are read.
    long = [" ".join(statements[100 * count : 101 * count]) for count in range(10, 34, 3)]
    groups = [statements[:100], long, foreign_questions()[::4]]
    checked = [text for group in groups for text in group]
    plans = [plan for plan in (*PLANS, _FP16_ON_A_CPU) if plan.suits(checkpoint)]
    peer: dict[str, Any] = {}
    if peer_python:
        order = {"model": model, "device": device, "checked": checked, "statements": bulk, "questions": questions}
        peer = _ask(
            peer_python, order | {"max_tokens": checkpoint.max_tokens, "prefix": checkpoint.prefixes["passage"]}
        )
        reference = np.array(peer["vectors"], np.float32)
    else:
        fp32 = next(plan for plan in plans if plan.device == "cpu" and plan.variant in ("fp32", None))
        reference = build_encoder(checkpoint, fp32, graph_dir).encode(checked, "passage")
    table, passed = Table("Graph", *_COLUMNS, box=box.MARKDOWN, title=model), True
    for plan in (plan for plan in plans if plan.device == device and (not graphs or plan.description in graphs)):
        try:
            encoder = build_encoder(checkpoint, plan, graph_dir)
            cosines = np.vecdot(encoder.encode(checked, "passage"), reference)
        except Exception as error:  # noqa: BLE001 - the other graphs are still worth measuring.
            click.echo(f"{plan.description} failed: {error}", err=True)
            passed = False
            continue
        by_group = np.split(cosines, np.cumsum([len(group) for group in groups[:-1]]))
        short, long_mean, foreign = (group.mean() for group in by_group)
        passed &= bool(min(short, long_mean) >= plan.min_cosine)
        speed = _speed(encoder, questions, bulk) if bulk and plan is not _FP16_ON_A_CPU else ()
        table.add_row(plan.description, *(f"{x:.4f}" for x in (short, by_group[0].min(), long_mean, foreign)), *speed)
    if "p50_ms" in peer:
        table.add_row("sentence-transformers", *[""] * 4, f"{peer['p50_ms']:.2f}", f"{peer['per_second']:,.0f}")
    Console(width=150).print(table)
    raise SystemExit(not passed)


def _ask(peer_python: Path, order: dict[str, Any]) -> dict[str, Any]:
    command, root = [peer_python.absolute(), "-m", "bench.embedding.peer"], CHECKOUT
    return json.loads(subprocess.check_output(command, input=json.dumps(order), text=True, cwd=root).splitlines()[-1])


def _speed(encoder: Encoder, questions: list[str], bulk: list[str]) -> tuple[str, str]:
    async def per_second() -> float:
        embedder = Embedder(encoder, cache_bytes=0)
        started = time.perf_counter()
        await embedder.passages("bench", bulk)
        seconds = time.perf_counter() - started
        embedder.close()
        return len(bulk) / seconds

    lone = drive(lambda question: encoder.encode([question], "question", spread=True), questions, seconds=2)
    return f"{lone.percentile_ms(50):.2f}", f"{asyncio.run(per_second()):,.0f}"


if __name__ == "__main__":
    main()
