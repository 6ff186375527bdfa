"""The int8 matrix product. Weights have a scale for each column, and activations one for each token."""

from typing import Any

import numpy as np

from hived.embedding.vnni.program import PANEL
from hived.embedding.vnni.simd import (
    add_products,
    highest,
    inlined,
    item,
    kernel,
    load,
    lowest,
    prefetch,
    store,
    store_bytes,
    to_float,
    zeros,
)

_TILE_ROWS = 6  # Six rows of sums take 24 of the 32 registers.


@kernel
def linear(step: Any, floats: Any, weights: Any, source: Any, target: Any, rows: int, scratch: Any) -> None:
    """Constants: a factor for each input; then for each output its scale, the sum of its weights, and its bias."""
    quads, ranges, depth = scratch.quantized, scratch.ranges, step.inputs // 4
    for row in range(rows):
        _quantize(source, row, step.inputs, floats, step.floats, quads, ranges)
    for column in range(0, step.outputs, PANEL):
        panel, constants = step.weights + column * depth, step.floats + step.inputs + column
        for row in range(0, rows, _TILE_ROWS):
            # The first four tiles each fetch a quarter of the next panel, which would otherwise be waited for.
            ahead = panel + depth * PANEL + min(row // _TILE_ROWS, 3) * depth * PANEL // 4
            output = (floats, constants, step.outputs, ranges, target, column)
            # A constant height lets the compiler drop the rows that a short tile lacks.
            if rows - row > 4:
                _tile(quads, row, 6, weights, panel, depth, ahead, output)
            elif rows - row > 2:
                _tile(quads, row, 4, weights, panel, depth, ahead, output)
            else:
                _tile(quads, row, 2, weights, panel, depth, ahead, output)


@inlined
def _quantize(source: Any, row: int, width: int, floats: Any, factors: int, quantized: Any, ranges: Any) -> None:
    """Write a row as bytes, and in `ranges` what one level is worth and what level 0 stands for."""
    low = high = zeros(np.float32, PANEL)
    for column in range(0, width, PANEL):
        values = load(source, (row, column), PANEL) * load(floats, (factors + column,), PANEL)
        low, high = min(low, values), max(high, values)
    least = lowest(low)
    level = max(highest(high) - least, np.float32(1e-20)) * np.float32(1 / 254)
    per_level = np.float32(1) / level
    zero = np.ceil(-least * per_level)  # Most of an activation's outputs are near 0, so 0 must be a level.
    for column in range(0, width, PANEL):
        values = load(source, (row, column), PANEL) * load(floats, (factors + column,), PANEL)
        store_bytes(quantized, (row, column // 4), values * per_level + (zero + np.float32(0.5)))
    ranges[row, 0], ranges[row, 1] = level, -zero * level


@inlined
def _tile(quads: Any, row: int, height: int, weights: Any, panel: int, depth: int, ahead: int, output: Any) -> None:
    a = b = c = d = e = f = zeros(np.int32, PANEL)
    for quad in range(depth):
        columns = load(weights, (panel + quad * PANEL,), PANEL)
        prefetch(weights, (ahead + quad * PANEL // 4,))
        a = add_products(a, item(quads, (row, quad)), columns)
        b = add_products(b, item(quads, (row + 1, quad)), columns)
        if height > 2:
            c = add_products(c, item(quads, (row + 2, quad)), columns)
            d = add_products(d, item(quads, (row + 3, quad)), columns)
        if height > 4:
            e = add_products(e, item(quads, (row + 4, quad)), columns)
            f = add_products(f, item(quads, (row + 5, quad)), columns)
    _write_pair(a, b, row, output)
    if height > 2:
        _write_pair(c, d, row + 2, output)
    if height > 4:
        _write_pair(e, f, row + 4, output)


@inlined
def _write_pair(upper: Any, lower: Any, row: int, output: Any) -> None:
    """Turn two rows of integer sums back into what they stand for."""
    floats, constants, outputs, ranges, target, column = output
    for index, sums in enumerate((upper, lower)):
        level, offset = item(ranges, (row + index, 0)), item(ranges, (row + index, 1))
        biases = load(floats, (constants + outputs,), PANEL) * offset + load(floats, (constants + 2 * outputs,), PANEL)
        store(target, (row + index, column), to_float(sums) * (load(floats, (constants,), PANEL) * level) + biases)
