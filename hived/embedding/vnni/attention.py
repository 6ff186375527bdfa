"""Self-attention within one text, in float32. A row of `qkv` holds a token's queries, keys and values."""

import math
from typing import Any

import numpy as np

from hived.embedding.vnni.program import HEAD_LANES
from hived.embedding.vnni.simd import exp2, highest, inlined, item, keep_lanes, kernel, load, sqrt, store, total, zeros

_HALF = HEAD_LANES // 2
_NEVER = -1e30


@kernel
def rotate(step: Any, floats: Any, qkv: Any, first: int, end: int) -> None:
    """Turn queries and keys by their position. Constants: for each position, half a head of cosines, then of sines."""
    half = step.head_width // 2
    for row in range(first, end):
        angles = step.floats + (row - first) * step.head_width
        for lane in range(0, half, _HALF):
            cos, sin = load(floats, (angles + lane,), _HALF), load(floats, (angles + half + lane,), _HALF)
            for head in range(step.outputs // step.head_width):
                column = head * step.head_width + lane
                x, y = load(qkv, (row, column), _HALF), load(qkv, (row, column + half), _HALF)
                store(qkv, (row, column), x * cos - y * sin)
                store(qkv, (row, column + half), y * cos + x * sin)


@kernel
def attend(step: Any, qkv: Any, target: Any, first: int, end: int, scratch: Any) -> None:
    keys, shares, count = scratch.keys, scratch.shares, end - first
    width, head_width, reach = step.outputs, step.head_width, step.reach
    scale = np.float32(1 / math.log(2)) / sqrt(head_width)
    for head_number in range(width // head_width):
        head = head_number * head_width
        for token in range(count):
            for lane in range(head_width):
                store(keys, (lane, token), item(qkv, (first + token, width + head + lane)))
        # Four queries at a time. Those past the text's end are worked out from whatever is there, and dropped.
        for query in range(0, count, 4):
            start, stop = max(query - reach, 0), min(query + 4 + reach, count)
            for key in range(start, stop, HEAD_LANES):
                for index, scores in enumerate(_four_rows(qkv, first + query, head, keys, 0, key, head_width)):
                    first_key, last_key = query + index - reach, min(query + index + reach, count - 1)
                    seen = keep_lanes(scores * scale, first_key - key, last_key + 1 - key, _NEVER)
                    store(shares, (index, key - start), seen)
            for index in range(4):
                _softmax(shares, index, stop - start)
            for column in range(head, head + head_width, HEAD_LANES):
                mixed = _four_rows(shares, 0, 0, qkv, first + start, 2 * width + column, stop - start)
                for index, values in enumerate(mixed):
                    if query + index < count:
                        store(target, (first + query + index, column), values)


@inlined
def _softmax(shares: Any, row: int, count: int) -> None:
    """In place, and in base 2."""
    peaks = load(shares, (row, 0), HEAD_LANES)
    for key in range(HEAD_LANES, count, HEAD_LANES):
        peaks = max(peaks, load(shares, (row, key), HEAD_LANES))
    peak, sums = highest(peaks), zeros(np.float32, HEAD_LANES)
    for key in range(0, count, HEAD_LANES):
        powers = exp2(load(shares, (row, key), HEAD_LANES) - peak)
        store(shares, (row, key), powers)
        sums = sums + powers
    scale = np.float32(1) / total(sums)
    for key in range(0, count, HEAD_LANES):
        store(shares, (row, key), load(shares, (row, key), HEAD_LANES) * scale)


@inlined
def _four_rows(left: Any, row: int, column: int, right: Any, right_row: int, right_column: int, depth: int) -> Any:
    """Multiply a block of `left`, 4 by `depth`, with one of `right`, `depth` by HEAD_LANES."""
    a = b = c = d = zeros(np.float32, HEAD_LANES)
    for index in range(depth):
        values = load(right, (right_row + index, right_column), HEAD_LANES)
        a = a + values * item(left, (row, column + index))
        b = b + values * item(left, (row + 1, column + index))
        c = c + values * item(left, (row + 2, column + index))
        d = d + values * item(left, (row + 3, column + index))
    return a, b, c, d
