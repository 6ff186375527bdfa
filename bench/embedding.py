"""Check and time every embedding graph of one device. Exits with 1 if a graph fails or misses its accuracy bound."""

import asyncio
import json
import subprocess
import tempfile
import time
from pathlib import Path

import click
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from bench.load import drive
from bench.statements import make_questions, read_statements
from hived.config import Settings
from hived.embedding import nvidia
from hived.embedding.checkpoint import read_checkpoint
from hived.embedding.embedder import Embedder
from hived.embedding.encoder import Encoder, build_encoder
from hived.embedding.plans import PLANS

_MIN_MEAN_COSINE = {"cpu": 0.99, "cuda": 0.999}
_MIN_BATCH_COSINE = 0.999
_CHECKED_TEXTS = 500


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
@click.option("--model", default=Settings.model_fields["model"].default)
@click.option("--texts", type=int, help="How many to embed in bulk. By default 2,000 on a CPU and 60,000 on a GPU.")
@click.option(
    "--peer-python",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An interpreter with sentence-transformers, to time that too: at its best batch size, in fp16 on a GPU.",
)
def main(data_dir: Path, device: str, model: str, texts: int | None, peer_python: Path | None) -> None:
    if device == "cuda" and isinstance(gpu := nvidia.find_gpu(), nvidia.NoGpu):
        raise click.ClickException(f"No GPU: {gpu.cause}.")
    statements = read_statements(data_dir, texts or (60_000 if device == "cuda" else 2000))
    questions, checked = make_questions(statements, _CHECKED_TEXTS), statements[:_CHECKED_TEXTS]
    checkpoint = read_checkpoint(model)
    plans = [plan for plan in PLANS if plan.suits(checkpoint)]
    columns = ("Cosine to fp32, mean", "worst", "Alone to batched, worst", "One question, p50 (ms)", "Bulk (texts/s)")
    table, passed = Table("Graph", *columns, box=box.MARKDOWN), True
    with tempfile.TemporaryDirectory() as graphs:
        reference = build_encoder(checkpoint, plans[-1], Path(graphs)).encode(checked, "passage")
        for plan in (plan for plan in plans if plan.device == device):
            try:
                encoder = build_encoder(checkpoint, plan, Path(graphs))
            except Exception as error:  # noqa: BLE001 - the other graphs are still worth measuring.
                click.echo(f"{plan.description} failed: {error}", err=True)
                passed = False
                continue
            alone = np.concatenate([encoder.encode([text], "passage") for text in checked])
            cosines, batched = np.vecdot(alone, reference), np.vecdot(alone, encoder.encode(checked, "passage")).min()
            passed &= bool(cosines.mean() >= _MIN_MEAN_COSINE[device] and batched >= _MIN_BATCH_COSINE)
            one = drive(
                lambda question, encoder=encoder: encoder.encode([question], "question", spread=True), questions
            )
            accuracy = (f"{value:.4f}" for value in (cosines.mean(), cosines.min(), batched))
            bulk = asyncio.run(_bulk_per_second(encoder, statements))
            table.add_row(plan.description, *accuracy, f"{one.percentile_ms(50):.2f}", f"{bulk:,.0f}")
    if peer_python:
        order = json.dumps({"model": model, "device": device, "statements": statements, "questions": questions})
        command, root = [peer_python.absolute(), "-m", "bench.embedding_peer"], Path(__file__).parent.parent
        p50_ms, bulk = json.loads(subprocess.check_output(command, input=order, text=True, cwd=root).splitlines()[-1])
        table.add_row("sentence-transformers", "", "", "", f"{p50_ms:.2f}", f"{bulk:,.0f}")
    Console(width=140).print(table)
    raise SystemExit(not passed)


async def _bulk_per_second(encoder: Encoder, texts: list[str]) -> float:
    embedder = Embedder(encoder, cache_bytes=0)
    started = time.perf_counter()
    await embedder.passages("bench", texts)
    seconds = time.perf_counter() - started
    embedder.close()
    return len(texts) / seconds


if __name__ == "__main__":
    main()
