"""Runs a program's steps over texts laid end to end.

Every step but attention treats each token alone, and attention stays within a text, so no text's vector depends on its
batch mates.
"""

from typing import Any

import numpy as np
from numba import carray  # type: ignore[attr-defined]

from hived.embedding.vnni.attention import attend, rotate
from hived.embedding.vnni.products import linear
from hived.embedding.vnni.program import ARRAYS, GROUP_TOKENS, NORMED, PANEL, STEP, SUM, Kind, Program, Scratch
from hived.embedding.vnni.simd import exp2, inlined, item, kernel, load, pointer, sqrt, store, to_float, total, zeros


def embed(arrays_at: int, ids_at: int, bounds_at: int, texts: int, first_token_only: int, vectors_at: int) -> None:
    """Add to each text's vector its tokens' last outputs. Text n is `ids[bounds[n]:bounds[n + 1]]`.

    `arrays` has the address, rows and columns of each buffer, and then of each array of `Program` and of `Scratch`.
    """
    arrays = carray(pointer(arrays_at), (ARRAYS, 3), np.int64)
    bounds = carray(pointer(bounds_at), texts + 1, np.int64)
    ids = carray(pointer(ids_at), bounds[texts], np.int64)
    final = _matrix(arrays, NORMED, np.float32)
    vectors = carray(pointer(vectors_at), (texts, final.shape[1]), np.float32)
    start = 0
    while start < texts:
        stop = start + 1
        while stop < texts and bounds[stop + 1] - bounds[start] <= GROUP_TOKENS:
            stop += 1
        _run(arrays, ids[bounds[start] : bounds[stop]], bounds[start : stop + 1])
        for text in range(start, stop):
            first, end = bounds[text] - bounds[start], bounds[text + 1] - bounds[start]
            for row in range(first, min(first + 1, end) if first_token_only else end):
                for column in range(0, vectors.shape[1], PANEL):
                    sums = load(vectors, (text, column), PANEL) + load(final, (row, column), PANEL)
                    store(vectors, (text, column), sums)
        start = stop


@inlined
def _matrix(arrays: Any, index: int, dtype: Any) -> Any:
    return carray(pointer(arrays[index, 0]), (arrays[index, 1], arrays[index, 2]), dtype)


@inlined
def _flat(arrays: Any, index: int, dtype: Any) -> Any:
    return carray(pointer(arrays[index, 0]), arrays[index, 1], dtype)


@kernel
def _run(arrays: Any, ids: Any, bounds: Any) -> None:
    steps, words, floats, weights = Program(
        _flat(arrays, 5, STEP), _matrix(arrays, 6, np.uint16), _flat(arrays, 7, np.float32), _flat(arrays, 8, np.int32)
    )
    scratch = Scratch(
        _matrix(arrays, 9, np.int32),
        _matrix(arrays, 10, np.float32),
        _matrix(arrays, 11, np.float32),
        _matrix(arrays, 12, np.float32),
    )
    rows = len(ids)
    for step in steps:
        source, target = _matrix(arrays, step.source, np.float32), _matrix(arrays, step.target, np.float32)
        if step.kind == Kind.LINEAR:
            linear(step, floats, weights, source, target, rows, scratch)
        elif step.kind == Kind.ACTIVATE:
            _activate(step, floats, target, rows)
        elif step.kind == Kind.ADD_AND_NORM:
            residual, sums = _matrix(arrays, max(step.other, 0), np.float32), _matrix(arrays, SUM, np.float32)
            _add_and_norm(step, floats, source, residual, sums, target, rows)
        elif step.kind == Kind.WORDS:
            for row in range(rows):
                for column in range(0, step.outputs, PANEL):
                    store(target, (row, column), to_float(load(words, (ids[row], column), PANEL)))
        else:
            for text in range(len(bounds) - 1):
                first, end = bounds[text] - bounds[0], bounds[text + 1] - bounds[0]
                if step.kind == Kind.ATTEND:
                    attend(step, source, target, first, end, scratch)
                elif step.kind == Kind.ROTATE:
                    rotate(step, floats, source, first, end)
                else:
                    _positions(step, floats, target, first, end)


@kernel
def _positions(step: Any, floats: Any, target: Any, first: int, end: int) -> None:
    """Constants: a row for each position."""
    for row in range(first, end):
        for column in range(0, step.outputs, PANEL):
            store(target, (row, column), load(floats, (step.floats + (row - first) * step.outputs + column,), PANEL))


@kernel
def _add_and_norm(step: Any, floats: Any, source: Any, residual: Any, sums: Any, target: Any, rows: int) -> None:
    """Constants: the gains, the biases, and epsilon."""
    width, share = step.outputs, np.float32(1 / step.outputs)
    for row in range(rows):
        running = zeros(np.float32, PANEL)
        for column in range(0, width, PANEL):
            values = load(source, (row, column), PANEL)
            if step.other >= 0:
                values = values + load(residual, (row, column), PANEL)
            store(sums, (row, column), values)
            running = running + values
        mean, running = total(running) * share, zeros(np.float32, PANEL)
        for column in range(0, width, PANEL):
            values = load(sums, (row, column), PANEL) - mean
            running = running + values * values
        scale = np.float32(1) / sqrt(total(running) * share + item(floats, (step.floats + 2 * width,)))
        for column in range(0, width, PANEL):
            gains = load(floats, (step.floats + column,), PANEL)
            biases = load(floats, (step.floats + width + column,), PANEL)
            store(target, (row, column), (load(sums, (row, column), PANEL) - mean) * scale * gains + biases)


@kernel
def _activate(step: Any, floats: Any, wide: Any, rows: int) -> None:
    """x / (1 + 2 ** (a * x + b * x ** 3)) in place, times the gate if a row has one. Constants: a and b."""
    a, b, width = floats[step.floats], floats[step.floats + 1], step.outputs
    is_gated = step.inputs > width
    for row in range(rows):
        for column in range(0, width, PANEL):
            x = load(wide, (row, column), PANEL)
            y = x / (exp2((x * x * b + a) * x) + 1.0)
            store(wide, (row, column), y * load(wide, (row, width + column), PANEL) if is_gated else y)
