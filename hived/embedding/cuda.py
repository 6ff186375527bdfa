"""Runs the fp16 graphs on a GPU.

ONNX Runtime keeps a captured CUDA graph with the thread that captured it, so one thread makes every call to the GPU.
Callers tokenise and lay out the next batch on their own threads meanwhile.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import count
from queue import PriorityQueue
from typing import Any, TypeVar

import numpy as np
import onnxruntime

from hived.embedding.layout import CAPTURED_SHAPES, Inputs, captured_shape, pack, pad
from hived.embedding.runtime import GPU_BATCH_TOKENS, Runner, Tokens, Vectors, by_length

Result = TypeVar("Result")


class GpuThread:
    """Runs calls one at a time. An urgent one waits only for the call in progress and for other urgent ones."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1, "hived-gpu")
        self._waiting: PriorityQueue[tuple[bool, int, Callable[[], Any], Future[Any]]] = PriorityQueue()
        self._arrivals = count()

    def call(self, function: Callable[[], Result], urgent: bool = False) -> Result:
        future: Future[Result] = Future()
        self._waiting.put((not urgent, next(self._arrivals), function, future))
        self._executor.submit(self._run_next)
        return future.result()

    def _run_next(self) -> None:
        *_, function, future = self._waiting.get()
        try:
            future.set_result(function())
        except Exception as error:  # noqa: BLE001 - the caller gets the failure, and the thread lives on.
            future.set_exception(error)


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
        self._session, self._pooling, self._names = session, pooling, _input_names(session)
        self._thread = GpuThread()
        self._uncaptured = _run_options(-1)
        self._graphs = {
            shape: self._thread.call(
                partial(_CapturedGraph, session, graph_id, self._pack([], shape), dimensions, memory)
            )
            for graph_id, shape in enumerate(CAPTURED_SHAPES if capture else (), start=1)
        }

    def __call__(self, tokens: Tokens, urgent: bool = False) -> Vectors:
        if sum(map(len, tokens)) > 2 * GPU_BATCH_TOKENS:
            half = len(tokens) // 2
            return np.concatenate([self(tokens[:half], urgent), self(tokens[half:], urgent)])
        if self._graphs and (shape := captured_shape(tokens)):
            return self._thread.call(partial(self._graphs[shape].run, self._pack(tokens, shape)), urgent)[: len(tokens)]
        launch = partial(self._session.run, None, self._pack(tokens), self._uncaptured)
        outputs: list[Vectors] = self._thread.call(launch, urgent)
        return outputs[0]

    def _pack(self, tokens: Tokens, shape: tuple[int, int] | None = None) -> Inputs:
        inputs = pack(tokens, self._pooling, shape)
        return {name: inputs[name] for name in self._names}


def padded_runner(session: Any, pooling: str) -> Runner:
    names = _input_names(session)

    def run(tokens: Tokens) -> Vectors:
        inputs = pad(tokens, pooling)
        vectors: Vectors = session.run(None, {name: inputs[name] for name in names})[0]
        return vectors

    return by_length(run, GPU_BATCH_TOKENS)


def _input_names(session: Any) -> list[str]:
    return [each.name for each in session.get_inputs()]


def _run_options(graph_id: int) -> Any:
    options = onnxruntime.RunOptions()
    options.add_run_config_entry("gpu_graph_id", str(graph_id))
    return options
