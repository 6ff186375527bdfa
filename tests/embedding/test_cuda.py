"""The GPU graphs. Without a GPU, all of them but the packed attention kernel runs on the CPU."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from hived.domain.errors import StartupError
from hived.embedding import cuda
from hived.embedding.encoder import PLANS, load_encoder
from hived.embedding.graph import CudaBert, read_weights
from hived.embedding.runtime import open_session
from tests.embedding.samples import MINILM, TEXTS, encoder_for

NO_GPU = cuda.prepare()

# PackedMultiHeadAttention as its schema describes it: a token sees the tokens between the same two bounds.
PACKED_ATTENTION = """
<domain: "test", opset_import: ["": 18]>
PackedMultiHeadAttention (qkv, key, value, bias, offsets, bounds) => (output) {
    zero = Constant <value_ints = [0]> ()
    one = Constant <value_ints = [1]> ()
    wide = Cast <to = 1> (qkv)
    by_part = Transpose <perm = [2, 1, 0, 3]> (wide)
    q, k, v = Split <axis = 0, num_outputs = 3> (by_part)
    count = Shape <end = 1> (qkv)
    ones = ConstantOfShape <value = int32[1] {1}> (count)
    axis = Constant <value_int = 0> ()
    index = CumSum <exclusive = 1> (ones, axis)
    column = Unsqueeze (index, one)
    past = GreaterOrEqual (column, bounds)
    past_count = Cast <to = 6> (past)
    text = ReduceSum (past_count, one)
    text_row = Transpose (text)
    same = Equal (text, text_row)
    kt = Transpose <perm = [0, 1, 3, 2]> (k)
    products = MatMul (q, kt)
    root = Constant <value_float = 5.656854> ()
    scores = Div (products, root)
    never = Constant <value_float = -1e30> ()
    masked = Where (same, scores, never)
    shares = Softmax (masked)
    mixed = MatMul (shares, v)
    by_token = Transpose <perm = [2, 0, 1, 3]> (mixed)
    flat = Flatten (by_token)
    output = Cast <to = 10> (flat)
}
"""


def cosines(vectors, unit_vectors):
    return np.vecdot(vectors, unit_vectors) / np.linalg.norm(vectors, axis=1)


@pytest.fixture(scope="module")
def packed_model(checkpoint):
    return CudaBert(checkpoint, read_weights(checkpoint), packed=True).model()


@pytest.fixture(scope="module")
def packed_on_cpu(packed_model):
    model = onnx.ModelProto()
    model.CopyFrom(packed_model)
    model.functions.append(onnx.parser.parse_function(PACKED_ATTENTION))
    model.opset_import.append(onnx.helper.make_opsetid("test", 1))
    for node in model.graph.node:
        if node.op_type == "PackedMultiHeadAttention":
            node.domain = "test"
            node.ClearField("attribute")
    return open_session(model.SerializeToString(), "cpu")


def test_the_packed_graph_passes_the_runtimes_schema_checks(packed_model):
    # Types and shapes are checked before kernels are looked for.
    with pytest.raises(Exception, match=r"NOT_IMPLEMENTED.*PackedMultiHeadAttention"):
        open_session(packed_model.SerializeToString(), "cpu")


def test_the_packed_graph_matches_fp32_in_every_shape(packed_on_cpu, checkpoint, fp32_vectors):
    run = cuda.PackedRunner(packed_on_cpu, "mean", 384, capture=True, memory="cpu")
    tokens = checkpoint.tokenize(TEXTS, "passage")
    for rows in ([0], [5], [1, 2, 3], range(8), range(10), [*range(10)] * 3, [8]):
        assert cosines(run([tokens[row] for row in rows]), fp32_vectors[list(rows)]).min() > 0.9999


def test_the_padded_graph_matches_fp32(checkpoint, fp32_vectors):
    model = CudaBert(checkpoint, read_weights(checkpoint), packed=False).model()
    run = cuda.padded_runner(open_session(model.SerializeToString(), "cpu"), "mean")
    assert cosines(run(checkpoint.tokenize(TEXTS, "passage")), fp32_vectors).min() > 0.9999


def test_packing_follows_the_schemas_example():
    inputs = cuda.pack([[1], [2, 3], [4, 5, 6, 7]], "cls")
    assert inputs["offsets"].ravel().tolist() == [0, 4, 5, 8, 9, 10, 11, 1, 2, 3, 6, 7]
    assert inputs["bounds"].tolist() == [0, 1, 3, 7]
    assert inputs["positions"].tolist() == [0, 0, 1, 0, 1, 2, 3]
    assert inputs["owners"].tolist() == [0, 1, -1, 2, -1, -1, -1]


@pytest.mark.parametrize("shape", cuda.CAPTURED_SHAPES)
def test_filler_leaves_no_token_outside_a_text(shape):
    texts, tokens = shape
    for batch in ([], [[7] * (tokens - texts + 1)], [[7]] * (texts - 1)):
        inputs = cuda.pack(batch, "mean", shape)
        assert (inputs["ids"].shape, inputs["offsets"].shape) == ((tokens,), shape)
        assert inputs["bounds"][-1] == tokens
        assert np.diff(inputs["bounds"]).min() >= 1


def test_filler_needs_no_position_that_a_short_model_lacks():
    assert cuda.pack([[7, 7]], "mean", (25, 512))["positions"].max() == 1


@pytest.mark.skipif(not NO_GPU, reason="needs a machine where CUDA cannot load")
def test_a_gpu_that_fails_is_never_a_silent_cpu_run(minilm, graphs, monkeypatch):
    monkeypatch.setattr(cuda, "prepare", lambda: None)
    monkeypatch.setattr("hived.embedding.encoder.PLANS", [replace(plan, variant="int8") for plan in PLANS[2:5:2]])
    with pytest.raises(StartupError, match="on cuda"):
        load_encoder(MINILM, "cuda", graphs)
    assert load_encoder(MINILM, "auto", graphs).device == "cpu"


@pytest.mark.skipif(bool(NO_GPU), reason=f"needs a GPU: {NO_GPU}")
@pytest.mark.parametrize("description", [plan.description for plan in PLANS if plan.device == "cuda" and plan.variant])
def test_on_a_gpu_every_graph_matches_fp32(checkpoint, graphs, fp32_vectors, description):
    encoder = encoder_for(checkpoint, description, graphs)
    alone = np.concatenate([encoder.encode([text], "passage") for text in TEXTS])
    assert cosines(alone, fp32_vectors).min() > 0.999
    assert cosines(encoder.encode(TEXTS * 100, "passage"), np.tile(alone, (100, 1))).min() > 0.999
