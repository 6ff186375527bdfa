"""`hived doctor --gpu`: checks and times every graph of a device, then recalls through a temporary daemon.

The report names no host, user or memory, so that it can be pasted anywhere.
"""

import multiprocessing
import platform
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib.metadata import version
from itertools import product
from pathlib import Path
from statistics import median
from typing import TypeVar

import click

from hived import logs
from hived.cli.temporary_daemon import temporary_daemon
from hived.config import Settings
from hived.cpus import cores
from hived.domain.errors import HivedError
from hived.embedding import nvidia
from hived.embedding.checkpoint import Checkpoint
from hived.embedding.encoder import build_encoder, open_checkpoint
from hived.embedding.plans import PLANS, Plan
from hived.embedding.runtime import Device
from hived_client import HivedError as CallError

Line = tuple[str, str, str]  # What was tried; ok or fail; and what was seen.
Item = TypeVar("Item")

_SECONDS_EACH = 1.0  # A timing stops after the call that passes this.
_BULK_TEXTS = {"cuda": 750, "cpu": 50}  # On a GPU, about as many tokens as the daemon sends at once.
_RECALLS_A_BATCH = 64

# Model-written parts, from which come 3,000 different memories of about 22 tokens, and a question for each.
_SERVICES = ("checkout", "search", "billing", "gateway", "mailer", "scheduler", "catalog", "ledger", "upload", "login")
_FAULTS = (
    ("timed out on every request", "raising the pool size fixed it"),
    ("ran out of memory at night", "a higher limit fixed it"),
    ("served an expired certificate", "renewing it and reloading fixed it"),
    ("filled its disk with logs", "rotating them daily fixed it"),
    ("lost messages after a restart", "acknowledging them later fixed it"),
)
_CASES = random.Random(0).sample(list(product(_SERVICES, range(60), _FAULTS)), 3000)
_MEMORIES = [f"The {service} service on host {host} {fault}; {fix}." for service, host, (fault, fix) in _CASES]
_QUESTIONS = [f"what helped when {service} on host {host} {fault}?" for service, host, (fault, _) in _CASES]


def gpu_report(settings: Settings) -> Iterator[Line]:
    """With `--device cpu` it reports on the CPU's graphs instead, for comparison."""
    logs.configure("warning")
    device: Device = "cpu" if settings.device == "cpu" else "cuda"
    system = f"{platform.system()} {platform.machine()}, {cores()} cores, Python {platform.python_version()}"
    yield "versions", "ok", f"hived {version('hived')}, ONNX Runtime {nvidia.RUNTIME_VERSION}, {system}"
    if device == "cuda":
        gpu = nvidia.find_gpu()
        if isinstance(gpu, nvidia.NoGpu):
            yield "card", "fail", f"No GPU: {gpu.cause}. {gpu.remedy}."
            return
        yield "card", "ok", str(gpu)
    try:
        checkpoint = open_checkpoint(settings.model)
        yield "model", "ok", f"{Path(checkpoint.name).name} ({checkpoint.config.get('model_type')})"
        for plan in (plan for plan in PLANS if plan.device == device and plan.suits(checkpoint)):
            click.echo(f"Trying {plan.description}...", err=True)
            yield from _in_a_new_process(checkpoint, plan, settings.graph_dir)
        click.echo("Trying recalls...", err=True)
        yield from _recalls(settings, device)
    except (HivedError, CallError) as error:
        yield "stopped", "fail", str(error)


def _in_a_new_process(checkpoint: Checkpoint, plan: Plan, graph_dir: Path) -> list[Line]:
    """One graph's CUDA error can outlast it, and would otherwise fail the graphs after it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        try:
            return child.submit(_try_graph, checkpoint, plan, graph_dir).result()
        except BrokenProcessPool:
            return [(plan.description, "fail", "It crashed its process.")]


def _try_graph(checkpoint: Checkpoint, plan: Plan, graph_dir: Path) -> list[Line]:
    logs.configure("warning")
    name, lines = plan.description, []
    try:
        encoder = build_encoder(checkpoint, plan, graph_dir, threads=1)
        for outcome in encoder.check():
            lines.append((name, "ok" if outcome.passed else "fail", str(outcome)))
        lone = _seconds(lambda question: encoder.encode([question], "question"), _QUESTIONS[:500])
        lines.append((name, "ok", f"one question: p50 {1000 * lone:.2f} ms"))
        batch = _MEMORIES[: _BULK_TEXTS[plan.device]]
        bulk = _seconds(lambda texts: encoder.encode(texts, "passage"), [batch] * 20)
        lines.append((name, "ok", f"a batch of {len(batch)}, from one thread: {len(batch) / bulk:,.0f} texts a second"))
    except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors share no narrower base.
        lines.append((name, "fail", " ".join(str(error).split())))
    return lines


def _recalls(settings: Settings, device: Device) -> Iterator[Line]:
    flags = (f"--model={settings.model}", f"--tokenizer={settings.tokenizer}", f"--graph-dir={settings.graph_dir}")
    with temporary_daemon(*flags, f"--device={device}") as hive:
        status = hive.get_status()
        yield "daemon", "ok", f"It serves on {status.device} ({status.graph})."
        count = len(_MEMORIES) if device == "cuda" else 1000
        started = time.perf_counter()
        for batch in _in_batches(_MEMORIES[:count], 500):
            hive.remember_batch([{"content": memory} for memory in batch])
        yield "daemon", "ok", f"import of {count:,}: {count / (time.perf_counter() - started):,.0f} memories a second"
        # No question is asked twice, because its vector would be cached.
        found = sum(_MEMORIES[index] in hive.recall(_QUESTIONS[index]).payload for index in range(20))
        yield "daemon", "ok" if found >= 18 else "fail", f"{found} of 20 questions found their memory"
        lone = _seconds(hive.recall, _QUESTIONS[20:500])
        yield "daemon", "ok", f"one recall, over gRPC: p50 {1000 * lone:.2f} ms"
        batches = _in_batches(_QUESTIONS[500:], _RECALLS_A_BATCH)
        batched = _seconds(lambda questions: hive.recall_batch([{"q": q} for q in questions]), batches)
        yield (
            "daemon",
            "ok",
            f"batches of {_RECALLS_A_BATCH}, one caller: {_RECALLS_A_BATCH / batched:,.0f} recalls a second",
        )


def _seconds(call: Callable[[Item], object], items: Iterable[Item]) -> float:
    """The median time of a call."""
    times: list[float] = []
    for item in items:
        started = time.perf_counter()
        call(item)
        times.append(time.perf_counter() - started)
        if sum(times) > _SECONDS_EACH:
            break
    return median(times)


def _in_batches(texts: Sequence[str], size: int) -> list[Sequence[str]]:
    return [texts[start : start + size] for start in range(0, len(texts), size)]
