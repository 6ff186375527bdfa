"""The ways to run a model, and how each is loaded."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hived.embedding import cuda
from hived.embedding.checkpoint import Checkpoint
from hived.embedding.graphs.cache import Variant
from hived.embedding.runtime import GRAPH_FILE, Device, Runner, cpu_runner, export_runner, open_session
from hived.embedding.vnni.runner import VnniRunner, cpu_has_vnni, fits


@dataclass(frozen=True)
class Plan:
    """One way to run a model, and the mean cosine to fp32 that it must reach."""

    description: str
    device: Device
    variant: Variant | None  # None runs the model's own export.
    min_cosine: float = 0.999
    cuda_graphs: bool = False

    def suits(self, checkpoint: Checkpoint) -> bool:
        if checkpoint.is_export != (self.variant is None):
            return False
        return self.variant != "vnni" or (fits(checkpoint) and cpu_has_vnni())


# Fastest first.
PLANS = (
    Plan("fp16 packed, CUDA graphs", "cuda", "packed", cuda_graphs=True),
    Plan("fp16 packed", "cuda", "packed"),
    Plan("fp16 padded", "cuda", "padded"),
    Plan("onnx export", "cuda", None),
    Plan("int8, AVX-512 kernels", "cpu", "vnni", min_cosine=0.995),
    Plan("int8", "cpu", "int8", min_cosine=0.995),
    # An x86 CPU without VNNI adds pairs of products in 16 bits, which full-range weights can overflow.
    Plan("int8, 7-bit weights", "cpu", "int7", min_cosine=0.993),
    Plan("fp32", "cpu", "fp32"),
    Plan("onnx export", "cpu", None),
)


class Runners(NamedTuple):
    passages: Runner
    questions: Runner  # On a GPU, these go ahead of waiting passages.
    spread: Runner  # Shares each text between two cores, where the plan can.


@dataclass(frozen=True)
class Choice:
    """A plan for a model, with its graph built. Picklable, so that another process can load the same."""

    checkpoint: Checkpoint
    plan: Plan
    folder: Path  # The built graph's. An export has none, and this is then unused.

    def load(self, may_spread: bool) -> Runners:
        checkpoint, plan, graph = self.checkpoint, self.plan, self.folder / GRAPH_FILE
        run: Runner
        if plan.variant is None:
            run = export_runner(checkpoint.weights, plan.device, checkpoint.pooling)
        elif plan.variant == "vnni":
            run = VnniRunner(self.folder, checkpoint)
        elif plan.variant == "padded":
            run = cuda.padded_runner(open_session(graph, plan.device), checkpoint.pooling)
        elif plan.variant == "packed":
            session, width = open_session(graph, "cuda", cuda_graphs=plan.cuda_graphs), checkpoint.config["hidden_size"]
            packed = cuda.PackedRunner(session, checkpoint.pooling, width, capture=plan.cuda_graphs)
            return Runners(packed, partial(packed, urgent=True), partial(packed, urgent=True))
        else:
            run = cpu_runner(open_session(graph, plan.device))
            if may_spread:
                return Runners(run, run, cpu_runner(open_session(graph, plan.device, threads=2)))
        return Runners(run, run, run)
