"""The GPU graphs. Without a GPU, all of them but the packed attention kernel runs on the CPU."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from hived.domain.errors import StartupError
from hived.embedding import checks, cuda, layout, nvidia
from hived.embedding.checkpoint import read_checkpoint
from hived.embedding.encoder import load_encoder
from hived.embedding.graphs.build import write_onnx
from hived.embedding.graphs.families import Model
from hived.embedding.graphs.onnx_cpu import Fp32Writer
from hived.embedding.graphs.onnx_cuda import PackedWriter, PaddedWriter
from hived.embedding.plans import PLANS
from hived.embedding.runtime import cpu_runner, open_session
from tests.embedding.gpu_on_cpu import packed_session
from tests.embedding.samples import MINILM, MODERNBERT, ROBERTA, TEXTS, encoder_for

HAS_GPU = isinstance(nvidia.find_gpu(), nvidia.Card)

# What ONNX Runtime's docs/OperatorKernels.md lists for its CUDA provider, in fp16. Any other node would run on the CPU,
# and make a graph impossible to capture.
CUDA_OPERATORS = {
    *("Abs", "Add", "Cast", "Concat", "Equal", "Gather", "Greater", "LayerNormalization", "MatMul", "Mul", "Reshape"),
    *("Shape", "Split", "Sub", "BiasGelu", "Gelu", "MultiHeadAttention", "PackedMultiHeadAttention", "QuickGelu"),
    *("RotaryEmbedding", "SkipLayerNormalization"),
}


def failures(outcomes):
    return [str(outcome) for outcome in outcomes if not outcome.passed]


@pytest.fixture(scope="module", params=[MINILM, MODERNBERT])
def model(request):
    """The first two layers, which for ModernBERT are a global one and a local one."""
    checkpoint = read_checkpoint(request.param)
    return Model(replace(checkpoint, config=checkpoint.config | {"num_hidden_layers": 2}))


@pytest.fixture(scope="module")
def suite(model):
    """The checks that a GPU must pass at start-up, and their fp32 vectors."""
    fp32 = open_session(write_onnx(model, Fp32Writer(model.checkpoint)).SerializeToString(), "cpu")
    on_a_gpu = checks.for_device(model.checkpoint, "cuda")
    return on_a_gpu, checks.reference(on_a_gpu, cpu_runner(fp32))


def test_the_packed_graph_passes_the_schema_checks_and_matches_fp32_in_every_shape(model, suite):
    graph = write_onnx(model, PackedWriter(model.checkpoint))
    assert {node.op_type for node in graph.graph.node} <= CUDA_OPERATORS
    # Types and shapes are checked before kernels are looked for.
    with pytest.raises(Exception, match=r"NOT_IMPLEMENTED.*PackedMultiHeadAttention"):
        open_session(graph.SerializeToString(), "cpu")
    run = cuda.PackedRunner(packed_session(graph), model.checkpoint.pooling, 384, capture=True, memory="cpu")
    assert failures(checks.compare(suite[0], run, suite[1], 0.9999)) == []


def test_the_padded_graph_matches_fp32(model, suite):
    graph = write_onnx(model, PaddedWriter(model.checkpoint))
    assert {node.op_type for node in graph.graph.node} <= CUDA_OPERATORS
    run = cuda.padded_runner(open_session(graph.SerializeToString(), "cpu"), model.checkpoint.pooling)
    assert failures(checks.compare(suite[0][:2], run, suite[1], 0.9999)) == []


def test_the_start_up_checks_fill_every_captured_shape_and_overflow_the_last(checkpoint):
    batches = [batch for check in checks.for_device(checkpoint, "cuda") for batch in check.batches]
    filled = {(len(batch) + 1, sum(map(len, batch)) + 1): layout.captured_shape(batch) for batch in batches}
    assert all(filled[shape] == shape for shape in layout.CAPTURED_SHAPES)
    assert None in filled.values()


def test_a_fault_in_one_shape_fails_that_shapes_checks_alone(checkpoint, minilm):
    sound, suite = minilm._runners.passages, checks.for_device(checkpoint, "cuda")

    def last_text_wrong_in_one_shape(tokens):
        is_wrong = layout.captured_shape(tokens) == (25, 512) and len(tokens) == 24
        return sound([*tokens[:-1], tokens[0]] if is_wrong else tokens)

    [failure] = failures(checks.compare(suite, last_text_wrong_in_one_shape, checks.reference(suite, sound), 0.999))
    assert failure.startswith("shape 25x512, full")


def test_a_question_goes_ahead_of_the_passages_that_wait(monkeypatch):
    gpu, order, running, release, queued = (
        cuda.GpuThread(),
        [],
        threading.Event(),
        threading.Event(),
        threading.Semaphore(0),
    )
    with ThreadPoolExecutor(4) as callers:
        callers.submit(gpu.call, lambda: (running.set(), release.wait()))
        running.wait()
        submit = gpu._executor.submit
        monkeypatch.setattr(gpu._executor, "submit", lambda call: (submit(call), queued.release()))
        for name in ("passage 1", "passage 2", "question"):
            callers.submit(gpu.call, lambda name=name: order.append(name), urgent=name == "question")
            queued.acquire()
        release.set()
    assert order == ["question", "passage 1", "passage 2"]


def test_a_failed_call_reaches_its_caller_and_the_gpus_thread_lives_on():
    gpu = cuda.GpuThread()
    with pytest.raises(ZeroDivisionError):
        gpu.call(lambda: 1 / 0)
    assert gpu.call(lambda: 1) == 1


def test_packing_follows_the_schemas_example():
    inputs = layout.pack([[1], [2, 3], [4, 5, 6, 7]], "cls")
    assert inputs["offsets"].ravel().tolist() == [0, 8, 9, 16, 17, 18, 19, *range(1, 8), *range(10, 16), *range(20, 24)]
    assert inputs["bounds"].tolist() == [0, 1, 3, 7]
    assert inputs["positions"].tolist() == [0, 0, 1, 0, 1, 2, 3]
    assert inputs["owners"].tolist() == [0, 1, -1, 2, -1, -1, -1]


@pytest.mark.parametrize("shape", layout.CAPTURED_SHAPES)
def test_filler_leaves_no_token_outside_a_text(shape):
    texts, tokens = shape
    for batch in ([], [[7] * (tokens - texts + 1)], [[7]] * (texts - 1)):
        inputs = layout.pack(batch, "mean", shape)
        assert (inputs["ids"].shape, inputs["offsets"].shape) == ((tokens,), shape)
        assert inputs["bounds"][-1] == tokens
        assert np.diff(inputs["bounds"]).min() >= 1


def test_filler_needs_no_position_that_a_short_model_lacks():
    assert layout.pack([[7, 7]], "mean", (25, 512))["positions"].max() == 1


@pytest.mark.skipif(HAS_GPU, reason="needs a machine where CUDA cannot load")
def test_a_gpu_that_fails_is_never_a_silent_cpu_run(minilm, graphs, monkeypatch):
    monkeypatch.setattr(nvidia, "find_gpu", lambda: nvidia.Card("L4", (8, 9), (13, 0)))
    monkeypatch.setattr("hived.embedding.encoder.PLANS", [replace(PLANS[2], variant="int8"), *PLANS[4:]])
    with pytest.raises(StartupError, match="on cuda"):
        load_encoder(MINILM, "cuda", graphs)
    assert load_encoder(MINILM, "auto", graphs).device == "cpu"


@pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
@pytest.mark.parametrize("name", [MINILM, ROBERTA, MODERNBERT])
@pytest.mark.parametrize("description", [plan.description for plan in PLANS if plan.device == "cuda" and plan.variant])
def test_on_a_gpu_every_graph_matches_fp32(name, graphs, description):
    encoder, fp32 = (encoder_for(read_checkpoint(name), each, graphs) for each in (description, "fp32"))
    assert failures(encoder.check()) == []
    alone = np.concatenate([encoder.encode([text], "passage") for text in TEXTS])
    assert np.vecdot(alone, fp32.encode(TEXTS, "passage")).min() > 0.999
    assert np.vecdot(encoder.encode(TEXTS * 100, "passage"), np.tile(alone, (100, 1))).min() > 0.999
