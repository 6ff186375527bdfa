"""Each family's graph against scores from sentence-transformers 6.3 in fp32."""

import numpy as np
import pytest

from hived.embedding import probes
from hived.embedding.architecture import first_position, is_tuned, rotary_layers
from hived.embedding.checkpoint import read_checkpoint
from hived.embedding.encoder import load_encoder
from hived.embedding.graphs.build import write_onnx
from hived.embedding.graphs.families import Model
from hived.embedding.graphs.onnx_cpu import Fp32Writer
from hived.embedding.runtime import cpu_runner, open_session, unit
from tests.embedding.samples import MODERNBERT, ROBERTA, XLM_R, encoder_for

QUESTION = "why was the export slow?"
# The last two are longer than ModernBERT's local attention window, and the last is cut at 512 tokens.
PASSAGES = [
    "The disk is full.",
    "Der Export dauerte sechs Stunden.",
    "  エクスポートが遅い\n",
    probes.LONG,
    " ".join([probes.LONG] * 5),
]
SCORES = {
    ROBERTA: [0.5571, 0.7402, 0.5214, 0.7529, 0.7140],
    XLM_R: [0.5282, 0.8189, 0.8503, 0.7693, 0.7728],
    MODERNBERT: [0.7216, 0.8987, 0.8410, 0.8808, 0.8799],
}


def scores(encoder):
    return encoder.encode(PASSAGES, "passage") @ encoder.encode([QUESTION], "question")[0]


@pytest.mark.parametrize("name", SCORES)
def test_the_fp32_graph_gives_the_reference_scores(name):
    checkpoint = read_checkpoint(name)
    session = open_session(write_onnx(Model(checkpoint), Fp32Writer(checkpoint)).SerializeToString(), "cpu")
    # For XLM-R, transformers drops trailing space, which the model's own tokenizer.json keeps as a token.
    texts = [text.rstrip() if name == XLM_R else text for text in (QUESTION, *PASSAGES)]
    question, *passages = unit(cpu_runner(session)(checkpoint.tokenize(texts, "passage")))
    np.testing.assert_allclose(passages @ question, SCORES[name], atol=3e-4)


def test_modernbert_serves_in_int8_and_stays_close_to_the_reference_scores(graphs):
    chosen = load_encoder(MODERNBERT, "cpu", graphs)
    assert chosen.graph.startswith("int8")
    np.testing.assert_allclose(scores(chosen), SCORES[MODERNBERT], atol=0.01)
    portable = encoder_for(chosen.choice.checkpoint, "int8, 7-bit weights", graphs)
    np.testing.assert_allclose(scores(portable), SCORES[MODERNBERT], atol=0.015)


def test_both_ways_of_saving_modernberts_layers_mean_the_same():
    base = {"model_type": "modernbert", "num_hidden_layers": 4, "local_attention": 64}
    older = base | {"global_attn_every_n_layers": 3, "global_rope_theta": 80_000, "local_rope_theta": 5000}
    newer = base | {
        "layer_types": ["full_attention", "sliding_attention", "sliding_attention", "full_attention"],
        "rope_parameters": {
            "full_attention": {"rope_type": "default", "rope_theta": 80_000.0},
            "sliding_attention": {"rope_type": "default", "rope_theta": 5000.0},
        },
    }
    assert is_tuned(older) and is_tuned(newer)
    assert rotary_layers(older) == rotary_layers(newer) == [(80_000, None), (5000, 32), (5000, 32), (80_000, None)]


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "bert", "position_embedding_type": "alibi"},
        {"model_type": "xlm-roberta", "position_embedding_type": "rotary"},
        {"model_type": "roberta", "hidden_act": "relu"},
        {"model_type": "modernbert", "hidden_activation": "relu"},
        {"model_type": "modernbert", "rope_scaling": {"type": "linear", "factor": 2}},
        {"model_type": "modernbert", "rope_parameters": {"full_attention": {"rope_type": "yarn"}}},
        {},
    ],
)
def test_a_variation_that_the_graphs_lack_is_not_tuned(config):
    assert not is_tuned(config)


def test_robertas_positions_start_after_its_padding_id():
    assert [first_position({"model_type": kind, "pad_token_id": 1}) for kind in ("bert", "roberta")] == [0, 2]
