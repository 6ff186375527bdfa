"""Lays out a batch of token ids as the inputs of the GPU graphs."""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hived.embedding.runtime import Tokens, padded_ids

Inputs = dict[str, NDArray[np.int32]]

# (texts, tokens) of the captured graphs, smallest first. One of the texts is always filler.
CAPTURED_SHAPES = ((2, 32), (2, 64), (5, 128), (9, 256), (25, 512))


def captured_shape(tokens: Tokens) -> tuple[int, int] | None:
    """Return the smallest shape that holds the batch and at least one token for each text of filler."""
    total = sum(map(len, tokens))
    return next((shape for shape in CAPTURED_SHAPES if 0 < shape[0] - len(tokens) <= shape[1] - total), None)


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
    # With an attention bias, the fused kernel takes only a multiple of 8.
    columns = np.arange(shape[1] if shape else -(-lengths.max() // 8) * 8)
    real = columns < lengths[:, None]
    owners, positions = np.nonzero(real)
    return _inputs(
        np.fromiter(chain.from_iterable(tokens), np.int32),
        np.where(owners < texts, positions, 0),  # Filler may be longer than the model's table of positions.
        owners,
        pooling,
        rows=np.arange(len(tokens))[:, None],
        columns=columns,
        offsets=np.concatenate([np.flatnonzero(real), np.flatnonzero(~real)]).reshape(real.shape),
        bounds=np.concatenate([[0], lengths.cumsum()]),
    )


def pad(tokens: Tokens, pooling: str) -> Inputs:
    """Lay texts end to end, each padded to the longest."""
    ids, real = padded_ids(tokens)
    rows = np.arange(len(tokens))[:, None]
    owners, positions = np.where(real, rows, -1), np.indices(real.shape)[1]
    others = {"rows": rows, "columns": positions[0], "lengths": real.sum(axis=1)}
    return _inputs(ids.ravel(), positions.ravel(), owners.ravel(), pooling, **others)


def _inputs(ids: Any, positions: Any, owners: Any, pooling: str, **others: Any) -> Inputs:
    owners = np.where(positions == 0, owners, -1) if pooling == "cls" else owners
    arrays = {"ids": ids, "positions": positions, "owners": owners, **others}
    return {name: np.ascontiguousarray(array, np.int32) for name, array in arrays.items()}
