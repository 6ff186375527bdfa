"""Runs the fp16 graphs on a GPU, and lays out their inputs.

ONNX Runtime keeps a captured CUDA graph with the thread that captured it, so one thread makes every call to the GPU.
Callers tokenise and lay out the next batch on their own threads meanwhile.
"""

import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from itertools import chain
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from hived.embedding.runtime import GPU_BATCH_TOKENS, Runner, Tokens, Vectors, by_length, padded_ids

Inputs = dict[str, NDArray[np.int32]]

# (texts, tokens) of the captured graphs, smallest first. One of the texts is always filler.
CAPTURED_SHAPES = ((2, 32), (2, 64), (5, 128), (9, 256), (25, 512))


def prepare() -> str | None:
    """Load the CUDA libraries, or return why this machine has no GPU to offer."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    if status := driver.cuInit(0):
        return f"the NVIDIA driver found no usable GPU (CUDA error {status})"
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        return "the installed ONNX Runtime has no CUDA support"
    with redirect_stdout(sys.stderr):
        onnxruntime.preload_dlls()
    return None


def pack(tokens: Tokens, pooling: str, shape: tuple[int, int] | None = None) -> Inputs:
    """Lay texts end to end. `owners` names the text whose vector each token is pooled into, or -1.

    With `shape`, filler texts take up the spare rows and tokens: attention leaves a token outside every text
    unwritten, and a NaN there would spread through the pooling product.
    """
    texts = len(tokens)
    if shape:
        spare_texts, spare_tokens = shape[0] - texts, shape[1] - sum(map(len, tokens))
        tokens = [*tokens, *[[0]] * (spare_texts - 1), [0] * (spare_tokens - spare_texts + 1)]
    lengths = np.array([len(ids) for ids in tokens])
    real = np.arange(shape[1] if shape else lengths.max()) < lengths[:, None]
    owners, positions = np.nonzero(real)
    return _inputs(
        np.fromiter(chain.from_iterable(tokens), np.int32),
        np.where(owners < texts, positions, 0),  # Filler may be longer than the model's table of positions.
        owners,
        pooling,
        rows=np.arange(len(tokens))[:, None],
        offsets=np.concatenate([np.flatnonzero(real), np.flatnonzero(~real)]).reshape(real.shape),
        bounds=np.concatenate([[0], lengths.cumsum()]),
    )


def pad(tokens: Tokens, pooling: str) -> Inputs:
    """Lay texts end to end, each padded to the longest."""
    ids, real = padded_ids(tokens)
    rows = np.arange(len(tokens))[:, None]
    owners, positions = np.where(real, rows, -1), np.indices(real.shape)[1]
    return _inputs(ids.ravel(), positions.ravel(), owners.ravel(), pooling, rows=rows, lengths=real.sum(axis=1))


def _inputs(ids: Any, positions: Any, owners: Any, pooling: str, **others: Any) -> Inputs:
    owners = np.where(positions == 0, owners, -1) if pooling == "cls" else owners
    arrays = {"ids": ids, "positions": positions, "owners": owners, **others}
    return {name: np.ascontiguousarray(array, np.int32) for name, array in arrays.items()}


class _CapturedGraph:
    """A CUDA graph of one shape, with the device buffers that it reads and writes."""

    def __init__(self, session: Any, graph_id: int, inputs: Inputs, dimensions: int, memory: str) -> None:
        self._session, self._options, self._binding = session, _run_options(graph_id), session.io_binding()
        self._inputs = {name: onnxruntime.OrtValue.ortvalue_from_numpy(x.copy(), memory) for name, x in inputs.items()}
        shape = (len(inputs["rows"]), dimensions)
        self._output = onnxruntime.OrtValue.ortvalue_from_shape_and_type(shape, np.float32, memory)
        for name, value in self._inputs.items():
            self._binding.bind_ortvalue_input(name, value)
        self._binding.bind_ortvalue_output(session.get_outputs()[0].name, self._output)
        self.run(inputs)  # The first run captures.

    def run(self, inputs: Inputs) -> Vectors:
        for name, value in self._inputs.items():
            value.update_inplace(inputs[name])
        # A replay runs on its own stream, which does not wait for these copies by itself.
        self._binding.synchronize_inputs()
        self._session.run_with_iobinding(self._binding, self._options)
        return np.array(self._output.numpy())


class PackedRunner:
    """Replays a captured graph for a batch that fits one, and launches the kernels one by one for any other."""

    def __init__(self, session: Any, pooling: str, dimensions: int, *, capture: bool, memory: str = "cuda") -> None:
        self._session, self._pooling = session, pooling
        self._thread = ThreadPoolExecutor(1, "hived-gpu")
        self._uncaptured = _run_options(-1)
        self._graphs = {
            shape: self._thread.submit(
                _CapturedGraph, session, graph_id, pack([], pooling, shape), dimensions, memory
            ).result()
            for graph_id, shape in enumerate(CAPTURED_SHAPES if capture else (), start=1)
        }

    def __call__(self, tokens: Tokens) -> Vectors:
        total = sum(map(len, tokens))
        if total > 2 * GPU_BATCH_TOKENS:
            half = len(tokens) // 2
            return np.concatenate([self(tokens[:half]), self(tokens[half:])])
        for shape, graph in self._graphs.items():
            if 0 < shape[0] - len(tokens) <= shape[1] - total:
                return self._thread.submit(graph.run, pack(tokens, self._pooling, shape)).result()[: len(tokens)]
        inputs = pack(tokens, self._pooling)
        vectors: Vectors = self._thread.submit(self._session.run, None, inputs, self._uncaptured).result()[0]
        return vectors


def padded_runner(session: Any, pooling: str) -> Runner:
    return by_length(lambda tokens: session.run(None, pad(tokens, pooling))[0], GPU_BATCH_TOKENS)


def _run_options(graph_id: int) -> Any:
    options = onnxruntime.RunOptions()
    options.add_run_config_entry("gpu_graph_id", str(graph_id))
    return options
