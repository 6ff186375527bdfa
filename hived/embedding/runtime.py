"""ONNX Runtime sessions, and running a batch of token ids on the CPU or through a model's own export.

A session runs on the thread that calls it, with helpers only if it was given more. Any number of threads may share one.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from hived.domain.errors import StartupError

Device = Literal["cpu", "cuda"]
Tokens = Sequence[Sequence[int]]
Vectors = NDArray[np.float32]
Runner = Callable[[Tokens], Vectors]

GRAPH_FILE = "graph.onnx"
_CUDA = "CUDAExecutionProvider"
# Enough to keep a GPU busy, and little enough that a question waits only milliseconds behind it.
GPU_BATCH_TOKENS = 16_384


def open_session(
    model: Path | bytes, device: Device, *, optimise: bool = False, cuda_graphs: bool = False, threads: int = 1
) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Or a helper would burn a core between runs.
    options.enable_mem_pattern = False  # It keeps a plan for every length ever seen.
    options.log_severity_level = 4  # Failures arrive as exceptions.
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    provider = (_CUDA, {"enable_cuda_graph": int(cuda_graphs)}) if device == "cuda" else "CPUExecutionProvider"
    session = onnxruntime.InferenceSession(model, options, providers=[provider], enable_fallback=False)
    # ONNX Runtime offers CUDA on any machine, and quietly takes the CPU when it cannot load it.
    if device == "cuda" and _CUDA not in session.get_providers():
        raise StartupError("ONNX Runtime cannot load CUDA 13")
    return session


def end_to_end(tokens: Tokens) -> dict[str, NDArray[np.int32]]:
    """Lay out a batch for the CPU graphs."""
    bounds = np.array([0, *accumulate(map(len, tokens))], np.int32)[:, None]
    return {
        "ids": np.array([list(chain.from_iterable(tokens))], np.int32),
        "positions": np.array([list(chain.from_iterable(map(range, map(len, tokens))))], np.int32),
        "starts": bounds[:-1],
        "ends": bounds[1:],
    }


def cpu_runner(session: Any) -> Runner:
    return lambda tokens: session.run(None, end_to_end(tokens))[0]


def padded_ids(tokens: Tokens) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Return a row of ids for each text, and the mask of the real ones."""
    lengths = np.array([len(ids) for ids in tokens])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int32)
    ids[mask] = np.fromiter(chain.from_iterable(tokens), np.int32)
    return ids, mask


def by_length(run: Runner, budget: int) -> Runner:
    """Make `run` take texts of like length together, at most `budget` tokens at a time with their padding."""

    def batches(ordered: Tokens) -> Iterator[Tokens]:
        start = 0
        while start < len(ordered):
            count = max(1, budget // len(ordered[start]))
            yield ordered[start : start + count]
            start += count

    def run_sorted(tokens: Tokens) -> Vectors:
        order = np.argsort([-len(ids) for ids in tokens])
        vectors: Vectors = np.concatenate([run(batch) for batch in batches([tokens[index] for index in order])])
        return vectors[np.argsort(order)]

    return run_sorted


def export_runner(export: Path, device: Device, pooling: str) -> Runner:
    """Run a model's own export: padded on a GPU, and one text at a time on a CPU, where padding is ruinous."""
    session = open_session(export, device, optimise=True)
    types = {arg.name: np.int32 if arg.type == "tensor(int32)" else np.int64 for arg in session.get_inputs()}
    first_output = [session.get_outputs()[0].name]

    def run(tokens: Tokens) -> Vectors:
        ids, mask = padded_ids(tokens)
        known = {
            "input_ids": ids,
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        output: Vectors = session.run(first_output, {name: known[name].astype(types[name]) for name in types})[0]
        if output.ndim == 3:
            output = output[:, 0] if pooling == "cls" else (output * mask[:, :, None]).sum(axis=1, dtype=np.float32)
        return output.astype(np.float32)

    return by_length(run, GPU_BATCH_TOKENS if device == "cuda" else 0)


def unit(vectors: Vectors) -> Vectors:
    norms = np.sqrt(np.vecdot(vectors, vectors))
    # A NaN vector would rank first in every search.
    if not all(0 < norm < np.inf for norm in norms.tolist()):
        raise FloatingPointError("the model gave a vector that is zero or not finite")
    scaled: Vectors = vectors / norms[:, None]
    return scaled
