"""Kernels: the loops of a search, which Numba compiles at their first use and keeps on disk.

A kernel checks no bounds. Write it as plain loops: NumPy's functions work in one, but take seconds each to compile.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending
import numpy as np
import xxhash
from llvmlite import ir  # type: ignore[import-untyped]
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

Array = NDArray[Any]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]

# Marks a function that generates code. Its callers, which are kernels, leave out its first argument.
_intrinsic: Callable[[Any], Callable[..., Any]] = numba.extending.intrinsic


def kernel(function: Function, *, inlined: bool = False, frees_gil: bool = False) -> Function:
    # Numba names its cache file after the function, and would not notice a change to a kernel in another module.
    function.__qualname__ += f"_{_version(function.__module__)}"
    options: dict[str, Any] = {"nogil": frees_gil, "error_model": "numpy", "no_cfunc_wrapper": True}
    if inlined:
        # Without reference counts: each array that it takes would otherwise cost two atomic operations a call.
        options |= {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    compiled = numba.njit(**options)(function)
    if not inlined:
        with suppress(RuntimeError):  # No folder is writable, so each start compiles it.
            compiled.enable_caching()
    return cast("Function", compiled)


def inline(function: Function) -> Function:
    """A small kernel that becomes part of each kernel that calls it. It makes and returns no array.

    Python cannot call it.
    """
    return kernel(function, inlined=True)


def long_kernel(function: Function) -> Function:
    """One that lets other threads run Python meanwhile. A short one would only wait to get the GIL back."""
    return kernel(function, frees_gil=True)


@cache
def _version(module_name: str) -> str:
    """A digest of a module's source, and of those from which it imports kernels."""
    module = sys.modules[module_name]
    imported = {value.__module__ for value in vars(module).values() if hasattr(value, "py_func")} - {module_name}
    source = Path(str(module.__file__)).read_bytes()
    return xxhash.xxh32_hexdigest(source + "".join(map(_version, sorted(imported))).encode())


@_intrinsic
def pointer(_: Any, address: Any, dtype: Any) -> Any:
    """`pointer(address, np.int32)[n]` reads memory as an array. With a structured dtype, it gives that one record."""
    is_record = isinstance(dtype.dtype, numba.types.Record)
    result = dtype.dtype if is_record else numba.types.CPointer(dtype.dtype)  # type: ignore[no-untyped-call]

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(result))

    return result(numba.int64, dtype), generate


@_intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@_intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Has the processor start to fetch the cache line at an address, which a later step will read."""

    def generate(_context: Any, builder: Any, _: Any, arguments: Any) -> None:
        word, byte_pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        signature = ir.FunctionType(ir.VoidType(), [byte_pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], signature)
        builder.call(function, [builder.inttoptr(arguments[0], byte_pointer), word(0), word(3), word(1)])

    return numba.none(numba.int64), generate


@kernel
def best_unordered(scores: Floats, count: int) -> Ints:
    """What `best` gives, in no order. Sorting scores into bins takes a fraction of the time that a heap does."""
    if len(scores) <= count:
        return np.arange(len(scores))
    lowest = highest = scores[0]
    for position in range(len(scores)):
        lowest, highest = min(lowest, scores[position]), max(highest, scores[position])
    bins, sizes = np.empty(len(scores), np.uint8), np.zeros(256, np.int32)
    factor = np.float32(255 / max(highest - lowest, 1e-9))
    for position in range(len(scores)):
        bins[position] = (scores[position] - lowest) * factor
    for position in range(len(scores)):
        sizes[bins[position]] += 1
    last, above = 255, 0  # The bin that holds the last of the best, and how many are in higher bins.
    while above + sizes[last] < count:
        last, above = last - 1, above + sizes[last]
    chosen, tied, found, ties = np.empty(count + 1, np.int64), np.empty(sizes[last] + 1, np.int64), 0, 0
    for position in range(len(scores)):
        chosen[found] = tied[ties] = position
        found += bins[position] > last
        ties += bins[position] == last
    tied_scores = np.empty(ties, np.float32)
    for place in range(ties):
        tied_scores[place] = scores[tied[place]]
    for place in best(tied_scores, count - above):
        chosen[found], found = tied[place], found + 1
    return chosen[:count]


@kernel
def best(scores: Floats, count: int) -> Ints:
    """The positions of the highest `count` scores, highest first. Of equal scores, the earlier comes first."""
    count = min(count, len(scores))
    # A heap whose root is the worst of those kept.
    heap = np.empty(count, np.int64)
    if not count:
        return heap
    for start in range(count - 1, -1, -1):
        _sink(heap, count, start, start, scores)
    lowest = scores[heap[0]]
    for position in range(count, len(scores)):
        if scores[position] > lowest:
            _sink(heap, count, 0, position, scores)
            lowest = scores[heap[0]]
    for size in range(count - 1, 0, -1):
        worst = heap[0]
        _sink(heap, size, 0, heap[size], scores)
        heap[size] = worst
    return heap


@inline
def _sink(heap: Ints, size: int, place: int, position: int, scores: Floats) -> None:
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += _is_worse(heap[child + 1], heap[child], scores)
        if not _is_worse(heap[child], position, scores):
            break
        heap[place] = heap[child]
        place = child
    heap[place] = position


@inline
def _is_worse(one: int, other: int, scores: Floats) -> bool:
    return (scores[one] < scores[other]) | ((scores[one] == scores[other]) & (one > other))  # type: ignore[no-any-return]


@kernel
def taken(values: Ints, positions: Ints) -> Ints:
    """`values[positions]`."""
    result = np.empty(len(positions), np.int64)
    for number in range(len(positions)):
        result[number] = values[positions[number]]
    return result


@kernel
def new_set(capacity: int) -> Ints:
    """An empty hash set, for `slot_in`, of up to this many values other than zero."""
    size = 16
    while size < 2 * capacity:
        size *= 2
    return np.zeros(size, np.int64)


@inline
def slot_in(values: Ints, value: int) -> int:
    """Where the value is in the set, or the empty slot where it belongs."""
    last = len(values) - 1
    slot = (value * 0x1E3779B97F4A7C15 >> 32) & last
    while values[slot] != 0 and values[slot] != value:
        slot = (slot + 1) & last
    return slot


@inline
def add_to(values: Ints, value: int) -> bool:
    """Returns whether the value is new to the set."""
    slot = slot_in(values, value)
    is_new: bool = values[slot] == 0
    values[slot] = value
    return is_new
