"""Turns texts into unit vectors with the fastest graph that proves right on this machine.

An encoder is immutable and safe from any thread. No graph serves before it has reproduced the model's fp32 vectors.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import structlog

from hived import metrics
from hived.domain.errors import HivedError, StartupError
from hived.embedding import cuda, probes
from hived.embedding.checkpoint import Checkpoint, Role, read_checkpoint
from hived.embedding.graph_cache import Variant, cached_graph
from hived.embedding.runtime import Device, Runner, Vectors, cores, cpu_runner, export_runner, open_session

log = structlog.get_logger()


@dataclass(frozen=True)
class Plan:
    """One way to run a model, and the mean cosine to fp32 that it must reach."""

    description: str
    device: Device
    variant: Variant | None  # None runs the model's own export.
    min_cosine: float = 0.999
    cuda_graphs: bool = False


# Fastest first.
PLANS = (
    Plan("fp16 packed, CUDA graphs", "cuda", "packed", cuda_graphs=True),
    Plan("fp16 packed", "cuda", "packed"),
    Plan("fp16 padded", "cuda", "padded"),
    Plan("onnx export", "cuda", None),
    Plan("int8", "cpu", "int8", min_cosine=0.995),
    # An x86 CPU without VNNI adds pairs of products in 16 bits, which full-range weights can overflow.
    Plan("int8, 7-bit weights", "cpu", "int7", min_cosine=0.993),
    Plan("fp32", "cpu", "fp32"),
    Plan("onnx export", "cpu", None),
)


class Encoder:
    def __init__(self, checkpoint: Checkpoint, plan: Plan, cache_dir: Path, threads: int | None = None) -> None:
        """Load one plan's graph, and raise unless it reproduces the fp32 vectors, both alone and in a batch."""
        self.name, self.fingerprint, self.max_tokens = checkpoint.name, checkpoint.fingerprint, checkpoint.max_tokens
        self.device, self.graph = plan.device, plan.description
        self._checkpoint = checkpoint
        path = cached_graph(checkpoint, plan.variant, cache_dir) if plan.variant else checkpoint.weights
        self._run, reference = _load(checkpoint, plan, path)
        self._run_spread = self._run
        if plan.device == "cpu" and plan.variant and (threads or cores()) > 1:
            self._run_spread = cpu_runner(open_session(path, "cpu", threads=2))
        self.dimensions: int = reference.shape[1]
        alone = np.concatenate([self.encode([text], "passage") for text in probes.CHECK])
        cosine = float(np.vecdot(alone, _unit(reference)).mean())
        if cosine < plan.min_cosine:
            raise StartupError(f"its mean cosine to fp32 is {cosine:.4f}, below {plan.min_cosine}")
        # On a GPU the batch must be too large for a captured graph, so as to try the other path.
        copies = 8 if plan.device == "cuda" else 1
        together = self.encode(probes.CHECK * copies, "passage").reshape(copies, *alone.shape)
        if np.vecdot(together, alone).min() < 0.999:
            raise StartupError("its vectors depend on the rest of the batch")

    def encode(self, texts: Sequence[str], role: Role, spread: bool = False) -> Vectors:
        """Return one unit row a text. Blocks, mostly without the GIL.

        `spread` shares each text between two cores, which ends sooner but costs more in all.
        """
        if not texts:
            return np.empty((0, self.dimensions), np.float32)
        run = self._run_spread if spread else self._run
        return _unit(run(self._checkpoint.tokenize(texts, role)))


def load_encoder(
    model: str, device: Literal["auto", "cuda", "cpu"], cache_dir: Path, threads: int | None = None
) -> Encoder:
    """Load a Hub model or a folder, keeping built graphs in `cache_dir`. `cuda` never falls back to the CPU."""
    no_gpu = "the CPU was asked for" if device == "cpu" else cuda.prepare()
    if no_gpu and device == "cuda":
        raise StartupError(f"--device cuda needs a GPU, but {no_gpu}. Use --device cpu or --device auto.")
    try:
        checkpoint = read_checkpoint(model)
    except HivedError:
        raise
    except Exception as error:
        raise StartupError(f"Cannot read the model {model!r} ({error!r}). Download or copy it again.") from error
    devices = ["cpu"] if no_gpu else ["cuda"] if device == "cuda" else ["cuda", "cpu"]
    failure = ""
    for plan in PLANS:
        if plan.device not in devices or checkpoint.is_export != (plan.variant is None):
            continue
        try:
            encoder = Encoder(checkpoint, plan, cache_dir, threads)
        except OSError as error:
            raise StartupError(
                f"Cannot keep the embedding graph in {cache_dir} ({error}). Make it writable."
            ) from error
        except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors share no narrower base.
            failure = str(error)
            log.warning("NOT using a faster embedding graph", device=plan.device, graph=plan.description, why=failure)
            continue
        why = {"why_not_gpu": no_gpu or "every GPU graph failed"} if plan.device == "cpu" else {}
        log.info("embedding model ready", model=model, device=plan.device, graph=plan.description, **why)
        metrics.DEVICE.labels(plan.device, plan.description, model).set(1)
        return encoder
    remedy = "Install hived's `cuda` extra, or use --device cpu" if device == "cuda" else "Download or copy it again"
    raise StartupError(f"Cannot run the model {model!r} on {devices[-1]}: {failure}. {remedy}.")


def _load(checkpoint: Checkpoint, plan: Plan, path: Path) -> tuple[Runner, Vectors]:
    """Return the plan's runner, and the vectors that it should give for the probes."""
    if plan.variant is None:
        on_cpu = export_runner(path, "cpu", checkpoint.pooling)
        runner = on_cpu if plan.device == "cpu" else export_runner(path, "cuda", checkpoint.pooling)
        return runner, on_cpu(checkpoint.tokenize(probes.CHECK, "passage"))
    session = open_session(path, plan.device, cuda_graphs=plan.cuda_graphs)
    reference = np.array(json.loads(session.get_modelmeta().description), np.float32)
    if plan.variant == "packed":
        return cuda.PackedRunner(session, checkpoint.pooling, reference.shape[1], capture=plan.cuda_graphs), reference
    if plan.variant == "padded":
        return cuda.padded_runner(session, checkpoint.pooling), reference
    return cpu_runner(session), reference


def _unit(vectors: Vectors) -> Vectors:
    norms = np.sqrt(np.vecdot(vectors, vectors))
    # A NaN vector would rank first in every search.
    if not all(0 < norm < np.inf for norm in norms.tolist()):
        raise FloatingPointError("the model gave a vector that is zero or not finite")
    unit: Vectors = vectors / norms[:, None]
    return unit
