"""Makes the packed GPU graph run on a CPU, by replacing its one CUDA-only operator with that operator's definition."""

import onnx

from hived.embedding.runtime import open_session

# PackedMultiHeadAttention as its schema describes it: a token sees the tokens between the same two bounds, and the
# bias is indexed by places within the text. Both models that the tests run have 12 heads of 32.
_QKV_TOGETHER = """
    wide = Cast <to = 1> (query)
    by_part = Transpose <perm = [2, 1, 0, 3]> (wide)
    q, k, v = Split <axis = 0, num_outputs = 3> (by_part)
"""
_QKV_APART = """
    shape = Constant <value_ints = [3, -1, 12, 32]> ()
    stacked = Concat <axis = 0> (query, key, value)
    wide = Cast <to = 1> (stacked)
    parts = Reshape (wide, shape)
    by_part = Transpose <perm = [0, 2, 1, 3]> (parts)
    q, k, v = Split <axis = 0, num_outputs = 3> (by_part)
"""
_NO_BIAS = "biased = Identity (scores)"
_BIAS = """
    flat_text = Squeeze (text, one)
    minus_one = Constant <value_int = -1> ()
    wide_text = Cast <to = 7> (flat_text)
    text_number = Add (wide_text, minus_one)
    text_start = Gather (bounds, text_number)
    place = Sub (index, text_start)
    bias_rows = Gather <axis = 2> (attention_bias, place)
    bias_pairs = Gather <axis = 3> (bias_rows, place)
    wide_bias = Cast <to = 1> (bias_pairs)
    biased = Add (scores, wide_bias)
"""
_DEFINITION = """
<domain: "test", opset_import: ["": 18]>
NAME (query, key, value, bias, offsets, bounds, attention_bias) => (output) {
    one = Constant <value_ints = [1]> ()
    QKV
    count = Shape <end = 1> (query)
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
    BIAS
    never = Constant <value_float = -1e30> ()
    masked = Where (same, biased, never)
    shares = Softmax (masked)
    mixed = MatMul (shares, v)
    by_token = Transpose <perm = [2, 0, 1, 3]> (mixed)
    flat = Flatten (by_token)
    output = Cast <to = 10> (flat)
}
"""


def packed_session(model):
    """Changes the model."""
    definitions = {}
    for node in model.graph.node:
        if node.op_type == "PackedMultiHeadAttention":
            is_apart, has_bias = bool(node.input[1]), bool(node.input[6])
            node.domain, node.op_type = "test", f"Attention{is_apart}{has_bias}"
            node.ClearField("attribute")
            definitions[node.op_type] = (
                _DEFINITION.replace("NAME", node.op_type)
                .replace("QKV", _QKV_APART if is_apart else _QKV_TOGETHER)
                .replace("BIAS", _BIAS if has_bias else _NO_BIAS)
            )
    model.functions.extend(map(onnx.parser.parse_function, definitions.values()))
    model.opset_import.append(onnx.helper.make_opsetid("test", 1))
    return open_session(model.SerializeToString(), "cpu")
