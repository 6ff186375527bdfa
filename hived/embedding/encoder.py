"""Turns texts into unit vectors with the fastest graph that proves right on this machine.

An encoder is immutable and safe from any thread. No graph serves before it has reproduced the model's fp32 vectors.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import structlog

from hived import metrics
from hived.cpus import cores
from hived.domain.errors import HivedError, StartupError
from hived.embedding import checks, nvidia, probes
from hived.embedding.checkpoint import Checkpoint, Role, read_checkpoint
from hived.embedding.graphs.cache import cached_graph
from hived.embedding.plans import PLANS, Choice, Plan
from hived.embedding.runtime import Vectors, export_runner, unit

log = structlog.get_logger()


class Encoder:
    def __init__(self, choice: Choice, threads: int | None = None) -> None:
        """Load a graph without checking it, as a worker does with the `choice` of an encoder that was checked."""
        self.choice, checkpoint = choice, choice.checkpoint
        self.name, self.fingerprint, self.max_tokens = checkpoint.name, checkpoint.fingerprint, checkpoint.max_tokens
        self.device, self.graph = choice.plan.device, choice.plan.description
        self._runners = choice.load(may_spread=(threads or cores()) > 1)
        self._probe_vector = self.encode([probes.LIVENESS], "question")[0]
        self.dimensions = len(self._probe_vector)

    def encode(self, texts: Sequence[str], role: Role, spread: bool = False) -> Vectors:
        """Return one unit row a text. Blocks, mostly without the GIL.

        `spread` lets the graph share each text between two cores, which ends sooner but costs more in all.
        """
        if not texts:
            return np.empty((0, self.dimensions), np.float32)
        runners = self._runners
        run = runners.spread if spread else runners.questions if role == "question" else runners.passages
        return unit(run(self.choice.checkpoint.tokenize(texts, role)))

    def device_failure(self) -> str | None:
        """Embed one short text again, and return what went wrong, if anything. Blocks.

        After some CUDA errors, such as an illegal address, every later call fails until the process is replaced.
        """
        try:
            vector = self.encode([probes.LIVENESS], "question")[0]
        except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors share no narrower base.
            return str(error) or type(error).__name__
        return (
            None if vector @ self._probe_vector >= checks.SAME_VECTOR else "it no longer gives the vector that it gave"
        )

    def check(self) -> Iterator[checks.Outcome]:
        """Run the start-up checks, one at a time."""
        checkpoint, plan, run = self.choice.checkpoint, self.choice.plan, self._runners.passages
        if plan.variant:
            suite = checks.for_device(checkpoint, plan.device)
            expected = np.load(self.choice.folder / checks.REFERENCE_FILE)
        else:
            suite = checks.for_device(checkpoint, "cpu")  # An export has no captured shapes.
            on_cpu = run if plan.device == "cpu" else export_runner(checkpoint.weights, "cpu", checkpoint.pooling)
            expected = checks.reference(suite, on_cpu)
        return checks.compare(suite, run, expected, plan.min_cosine)


def build_encoder(checkpoint: Checkpoint, plan: Plan, cache_dir: Path, threads: int | None = None) -> Encoder:
    """Load one plan, building its graph if need be. It has not been checked."""
    folder = cached_graph(checkpoint, plan.variant, cache_dir) if plan.variant else cache_dir
    return Encoder(Choice(checkpoint, plan, folder.absolute()), threads)


def load_encoder(
    model: str, device: Literal["auto", "cuda", "cpu"], cache_dir: Path, threads: int | None = None
) -> Encoder:
    """Load a Hub model or a folder, keeping built graphs in `cache_dir`. `cuda` never falls back to the CPU."""
    no_gpu = _why_no_gpu(device)
    checkpoint = open_checkpoint(model)
    devices = ["cpu"] if no_gpu else ["cuda"] if device == "cuda" else ["cuda", "cpu"]
    failure = ""
    for plan in (plan for plan in PLANS if plan.device in devices and plan.suits(checkpoint)):
        try:
            encoder = build_encoder(checkpoint, plan, cache_dir, threads)
            if failed := [outcome for outcome in encoder.check() if not outcome.passed]:
                raise StartupError(str(failed[0]))
        except OSError as error:
            raise StartupError(
                f"Cannot keep the embedding graph in {cache_dir} ({error}). Make it writable."
            ) from error
        except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors share no narrower base.
            failure = str(error).strip()
            log.warning("NOT using a faster embedding graph", device=plan.device, graph=plan.description, why=failure)
            continue
        why = {"why_not_gpu": no_gpu or "every GPU graph failed"} if plan.device == "cpu" else {}
        log.info("embedding model ready", model=model, device=plan.device, graph=plan.description, **why)
        metrics.DEVICE.labels(plan.device, plan.description, model).set(1)
        return encoder
    remedy = "Run `hived doctor --gpu`, or use --device cpu" if device == "cuda" else "Download or copy it again"
    raise StartupError(f"Cannot run the model {model!r} on {devices[-1]}: {failure}. {remedy}.")


def open_checkpoint(model: str) -> Checkpoint:
    """Read a model's files, its tokenizer too, and turn any failure into one that names the model."""
    try:
        checkpoint = read_checkpoint(model)
        checkpoint.tokenize([""], "question")
    except HivedError:
        raise
    except Exception as error:
        raise StartupError(f"Cannot read the model {model!r} ({error!r}). Download or copy it again.") from error
    return checkpoint


def _why_no_gpu(device: Literal["auto", "cuda", "cpu"]) -> str | None:
    if device == "cpu":
        return "the CPU was asked for"
    gpu = nvidia.find_gpu()
    if isinstance(gpu, nvidia.Card):
        return None
    if device == "cuda":
        raise StartupError(f"--device cuda needs a GPU, but {gpu.cause}. {gpu.remedy}, or use --device cpu.")
    if gpu.has_card:
        log.warning("NOT using the GPU", why=gpu.cause, remedy=gpu.remedy)
    return gpu.cause
