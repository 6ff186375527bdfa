"""hived's own kernels, which work in whole tiles and check no bounds."""

import numpy as np
import pytest

from hived.embedding import probes
from hived.embedding.runtime import unit
from tests.embedding.samples import encoder_for


@pytest.fixture(scope="module")
def run(checkpoint, graphs):
    return encoder_for(checkpoint, "int8, AVX-512 kernels", graphs)._runners.passages


@pytest.fixture(scope="module")
def texts(checkpoint):
    """Of each length around the edges of a tile, of a vector of keys, of a group, and of the model."""
    [[opening, *words, closing]] = checkpoint.tokenize([probes.LONG * 3], "passage")
    lengths = (*range(3, 15), 31, 32, 33, 63, 64, 65, 71, 72, 73, 255, 256)
    return [[opening, *words[: length - 2], closing] for length in lengths]


def test_every_length_is_close_to_fp32(run, texts, checkpoint, graphs):
    fp32 = encoder_for(checkpoint, "fp32", graphs)._runners.passages
    cosines = np.vecdot(unit(run(texts)), unit(fp32(texts)))
    assert cosines.min() > 0.99 and cosines.mean() > 0.998


def test_a_vector_is_bit_for_bit_the_same_whatever_ran_before_it_or_beside_it(run, texts):
    alone = np.concatenate([run([text]) for text in texts])
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(texts))
        np.testing.assert_array_equal(run([texts[index] for index in order]), alone[order])


@pytest.mark.parametrize("text", [[101, 30_522, 102], [101] * 257])
def test_a_token_or_a_length_that_the_model_lacks_is_refused(run, text):
    with pytest.raises(IndexError):
        run([[101, 102], text])
