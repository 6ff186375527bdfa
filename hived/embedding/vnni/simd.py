"""Explicit SIMD for Numba: a vector type, its arithmetic, and the few instructions that the kernels need.

A vector may be wider than a register; LLVM then spreads it over several. Nothing here checks bounds.
"""

# mypy: disable-error-code="import-untyped, no-untyped-call"

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_INT, _FLOAT, _BYTE = ir.IntType(32), ir.FloatType(), ir.IntType(8)
_REGISTER = 16  # 32-bit lanes
_FUSABLE = ("contract", "arcp")

# The compiled code runs without Numba's runtime, so a kernel can neither allocate nor raise.
# Even a `range` whose step is not a constant could raise.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
kernel: Callable[[Callable[..., Any]], Any] = njit(**_OPTIONS)
inlined: Callable[[Callable[..., Any]], Any] = njit(forceinline=True, **_OPTIONS)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


class _Code:
    """Writes the LLVM instructions of one operation."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.types, self.values = context, builder, signature.args, values
        self.result = context.get_value_type(signature.return_type)

    def scalar(self, argument: int, dtype: Any) -> Any:
        return self.context.cast(self.builder, self.values[argument], self.types[argument], dtype)

    def vector(self, argument: int, dtype: Any = types.float32) -> Any:
        """The argument itself if it is a vector, and otherwise the number in every lane."""
        if isinstance(self.types[argument], Vector):
            return self.values[argument]
        number = self.scalar(argument, dtype)
        first = self.builder.insert_element(ir.VectorType(number.type, 1)(None), number, _INT(0))
        return self.pick(first, first, [0] * self.result.count)

    def address(self, pointee: Any) -> Any:
        """The address of the element that the first two arguments name: an array, and a tuple of indices."""
        array = self.context.make_array(self.types[0])(self.context, self.builder, self.values[0])
        indices = cgutils.unpack_tuple(self.builder, self.scalar(1, types.UniTuple(types.intp, self.types[0].ndim)))
        element = cgutils.get_item_pointer(self.context, self.builder, self.types[0], array, indices)
        return self.builder.bitcast(element, pointee.as_pointer())

    def pick(self, first: Any, second: Any, lanes: Any) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(_INT, len(lanes))(list(lanes)))

    def call(self, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
        signature = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, values, fastmath=flags)


def _lowering(write: Callable[[_Code], Any]) -> Callable[..., Any]:
    return lambda *arguments: write(_Code(*arguments))


def _instruction(typer: Callable[..., Any]) -> Any:
    return intrinsic(prefer_literal=True)(typer)


def _define(operation: Any, write: Callable[[Any, Any, Any], Any]) -> None:
    """Let a Python operator take two float vectors, or one and a number."""

    def result(left: Any, right: Any) -> Any:
        return next((each for each in (left, right) if isinstance(each, Vector)), None)

    type_callable(operation)(lambda _: result)
    for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(operation, *operands)(_lowering(lambda code: write(code.builder, code.vector(0), code.vector(1))))


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSABLE))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSABLE))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSABLE))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b, flags=_FUSABLE))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@_instruction
def pointer(_: Any, address: Any) -> Any:
    return types.voidptr(address), _lowering(lambda code: code.builder.inttoptr(code.values[0], code.result))


@_instruction
def zeros(_: Any, dtype: Any, lanes: Any) -> Any:
    return Vector(dtype.instance_type, lanes.literal_value)(dtype, lanes), _lowering(lambda code: code.result(None))


@_instruction
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The elements from `index` on, along the last axis."""
    write = _lowering(lambda code: code.builder.load(code.address(code.result), align=1))
    return Vector(array.dtype, lanes.literal_value)(array, index, lanes), write


@_instruction
def item(_: Any, array: Any, index: Any) -> Any:
    """One element, without the test for a negative index that `array[index]` makes."""
    return array.dtype(array, index), _lowering(lambda code: code.builder.load(code.address(code.result)))


@_instruction
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def write(code: _Code) -> None:
        code.builder.store(code.values[2], code.address(code.values[2].type), align=1)

    return types.void(array, index, vector), _lowering(write)


@_instruction
def store_bytes(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Store floats from 0 up to 256 as one byte each, rounded down."""

    def write(code: _Code) -> None:
        integers = code.builder.fptosi(code.values[2], ir.VectorType(_INT, vector.lanes))
        narrow = code.builder.trunc(integers, ir.VectorType(_BYTE, vector.lanes))
        code.builder.store(narrow, code.address(narrow.type), align=1)

    return types.void(array, index, vector), _lowering(write)


@_instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring an element into the L2 cache. An index past the end is harmless."""

    def write(code: _Code) -> None:
        code.call("llvm.prefetch.p0", ir.VoidType(), code.address(_BYTE), _INT(0), _INT(2), _INT(1))

    return types.void(array, index), _lowering(write)


@_instruction
def to_float(_: Any, vector: Any) -> Any:
    """Convert int32, or uint16 that holds the bits of float16, which Numba lacks."""

    def write(code: _Code) -> Any:
        if vector.dtype == types.int32:
            return code.builder.sitofp(code.values[0], code.result)
        halves = code.builder.bitcast(code.values[0], ir.VectorType(ir.HalfType(), vector.lanes))
        return code.builder.fpext(halves, code.result)

    return Vector(types.float32, vector.lanes)(vector), _lowering(write)


@_instruction
def add_products(_: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Add to each lane the dot product of the four bytes of `unsigned` with the four of that lane of `signed`."""

    def write(code: _Code) -> Any:
        operands, register = (
            (code.values[0], code.vector(1, types.int32), code.values[2]),
            ir.VectorType(_INT, _REGISTER),
        )
        parts = []
        for start in range(0, sums.lanes, _REGISTER):
            total, *factors = (code.pick(each, each, range(start, start + _REGISTER)) for each in operands)
            factors = [code.builder.bitcast(each, ir.VectorType(_BYTE, 4 * _REGISTER)) for each in factors]
            parts.append(code.call("llvm.x86.avx512.vpdpbusd.512", register, total, *factors))
        while len(parts) > 1:
            parts = [code.pick(a, b, range(2 * a.type.count)) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        return parts[0]

    return sums(sums, unsigned, signed), _lowering(write)


@_instruction
def keep_lanes(_: Any, vector: Any, start: Any, stop: Any, filler: Any) -> Any:
    """Put `filler` in the lanes outside `range(start, stop)`."""

    def write(code: _Code) -> Any:
        lane = ir.VectorType(_INT, vector.lanes)(list(range(vector.lanes)))
        started = code.builder.icmp_signed(">=", lane, code.vector(1, types.int32))
        unfinished = code.builder.icmp_signed("<", lane, code.vector(2, types.int32))
        return code.builder.select(code.builder.and_(started, unfinished), code.values[0], code.vector(3))

    return vector(vector, start, stop, filler), _lowering(write)


@_instruction
def sqrt(_: Any, number: Any) -> Any:
    """Of one number, with no call to the C library."""
    write = _lowering(lambda code: code.call("llvm.sqrt.f32", _FLOAT, code.scalar(0, types.float32)))
    return types.float32(number), write


@_instruction
def rint(_: Any, vector: Any) -> Any:
    name = f"llvm.rint.v{vector.lanes}f32"
    return vector(vector), _lowering(lambda code: code.call(name, code.result, code.values[0]))


@_instruction
def power_of_two(_: Any, whole: Any) -> Any:
    """For whole numbers from -126 to 127, which are written straight into a float's exponent."""

    def write(code: _Code) -> Any:
        integers = ir.VectorType(_INT, whole.lanes)
        exponents = code.builder.add(code.builder.fptosi(code.values[0], integers), integers([127] * whole.lanes))
        return code.builder.bitcast(code.builder.shl(exponents, integers([23] * whole.lanes)), code.result)

    return whole(whole), _lowering(write)


def _reduction(name: str, *initial: Any) -> Any:
    def reduce(_: Any, vector: Any) -> Any:
        function, flags = f"llvm.vector.reduce.{name}.v{vector.lanes}f32", ("reassoc", "nnan", "nsz")
        write = _lowering(lambda code: code.call(function, _FLOAT, *initial, code.values[0], flags=flags))
        return types.float32(vector), write

    return _instruction(reduce)


total, highest, lowest = _reduction("fadd", _FLOAT(0)), _reduction("fmax"), _reduction("fmin")


@inlined
def exp2(x: Any) -> Any:
    """2 to the power of each lane, to about four digits."""
    x = min(max(x, -60.0), 60.0)
    whole = rint(x)
    rest = x - whole
    return (((rest * 0.05517167 + 0.24261113) * rest + 0.69326097) * rest + 0.99992806) * power_of_two(whole)
