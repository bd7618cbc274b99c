"""What the kernels need beyond Numba: raw pointers, stack memory, and vectors in portable LLVM types.

The body of an `@intrinsic` sees Numba types, and returns a signature and a function that writes the LLVM IR.
"""

from collections.abc import Callable
from typing import Any, get_type_hints

from llvmlite import ir
from numba import cfunc, extending, njit, types
from numba.core import cgutils
from numba.extending import models, register_model

from modeling_wblut.kernels.view import View

# Inlined before LLVM sees it, so that loops are vectorised with the caller's constant steps.
inline: Any = njit(inline="always")
intrinsic: Any = extending.intrinsic  # whose stub keeps the typing context among the arguments
_INT32 = ir.IntType(32)


def compile_entry(kernel: Callable[..., int]) -> Any:
    """A C function that takes the address of `kernel`'s arguments. These are annotated as `int` or `View`."""
    kinds = {int: types.int64, View: types.NamedUniTuple(types.int64, len(View._fields), View)}
    packed = types.Tuple([kinds[hint] for name, hint in get_type_hints(kernel).items() if name != "return"])
    no_wrappers: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    body = njit(error_model="numpy", forceinline=True, **no_wrappers)(kernel)
    return cfunc(types.int64(types.CPointer(packed)))(lambda arguments: body(*arguments[0]))


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT32, len(lanes)), list(lanes)))


def _splat(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    empty = context.get_value_type(vector)(ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, vector.dtype), _INT32(0))
    return _shuffle(builder, first, empty, [0] * vector.lanes)


def _convert(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    if source == target:
        return value
    change = builder.fpext if target.bitwidth > source.bitwidth else builder.fptrunc
    return change(value, ir.VectorType(context.get_value_type(target), value.type.count))


@intrinsic
def pointer(_: Any, address: Any, dtype: Any) -> Any:
    result = types.CPointer(dtype.dtype)
    return result(address, dtype), lambda context, builder, _, args: builder.inttoptr(
        args[0], context.get_value_type(result)
    )


@intrinsic
def advance(_: Any, start: Any, elements: Any) -> Any:
    return start(start, types.int64), lambda context, builder, _, args: builder.gep(args[0], [args[1]])


@intrinsic(prefer_literal=True)
def stack(_: Any, count: Any, dtype: Any) -> Any:
    """A pointer to `count` uninitialised elements. LLVM knows that they overlap nothing else."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            memory = builder.alloca(context.get_value_type(dtype.dtype), count.literal_value)
        memory.align = 64
        return memory

    return types.CPointer(dtype.dtype)(count, dtype), emit


@intrinsic(prefer_literal=True)
def load(_: Any, start: Any, lanes: Any, dtype: Any) -> Any:
    """The `lanes` floats at a pointer, as a vector of `dtype`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        stored = context.get_value_type(Vector(start.dtype, lanes.literal_value))
        value = builder.load(builder.bitcast(args[0], stored.as_pointer()), align=1)
        return _convert(context, builder, value, start.dtype, dtype.dtype)

    return Vector(dtype.dtype, lanes.literal_value)(start, lanes, dtype), emit


@intrinsic(prefer_literal=True)
def store(_: Any, start: Any, lanes: Any, vector: Any) -> Any:
    """Write a vector's first `lanes` floats at a pointer, in the pointer's type."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        value = _convert(context, builder, args[2], vector.dtype, start.dtype)
        value = _shuffle(builder, value, value, range(lanes.literal_value))
        builder.store(value, builder.bitcast(args[0], value.type.as_pointer()), align=1)

    return types.void(start, lanes, vector), emit


@intrinsic(prefer_literal=True)
def zeros(_: Any, lanes: Any, dtype: Any) -> Any:
    result = Vector(dtype.dtype, lanes.literal_value)
    return result(lanes, dtype), lambda context, builder, _, args: context.get_value_type(result)(None)


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda context, builder, _, args: builder.fadd(*args)


@intrinsic
def subtract(_: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda context, builder, _, args: builder.fsub(*args)


@intrinsic
def multiply(_: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda context, builder, _, args: builder.fmul(*args)


@intrinsic
def scale(_: Any, vector: Any, factor: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.fmul(args[0], _splat(context, builder, args[1], factor, vector))

    return vector(vector, factor), emit


@intrinsic
def lerp(_: Any, a: Any, b: Any, fraction: Any) -> Any:
    """a + (b - a) * fraction, fused where the CPU can."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        kind = args[0].type
        name = f"llvm.fmuladd.v{a.lanes}f{a.dtype.bitwidth}"
        fused = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * 3), name)
        weight = _splat(context, builder, args[2], fraction, a)
        return builder.call(fused, [builder.fsub(args[1], args[0]), weight, args[0]])

    return a(a, a, fraction), emit


@intrinsic
def dot(_: Any, a: Any, b: Any) -> Any:
    """The dot product of two colours: the first three lanes."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        products = builder.fmul(*args)
        red, green, blue = (builder.extract_element(products, _INT32(lane)) for lane in range(3))
        return builder.fadd(builder.fadd(red, green), blue)

    return a.dtype(a, a), emit


@intrinsic
def halves(_: Any, vector: Any) -> Any:
    half = vector.lanes // 2
    result = types.UniTuple(Vector(vector.dtype, half), 2)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        parts = [_shuffle(builder, args[0], args[0], range(first, first + half)) for first in (0, half)]
        return context.make_tuple(builder, result, parts)

    return result(vector), emit


@intrinsic
def join(_: Any, low: Any, high: Any) -> Any:
    result = Vector(low.dtype, 2 * low.lanes)
    return result(low, low), lambda context, builder, _, args: _shuffle(builder, args[0], args[1], range(result.lanes))


@intrinsic
def unit(_: Any, value: Any) -> Any:
    """A float clamped to 0..1, with NaN as 0."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        zero, one = args[0].type(0), args[0].type(1)
        positive = builder.select(builder.fcmp_ordered(">", args[0], zero), args[0], zero)
        return builder.select(builder.fcmp_ordered("<", positive, one), positive, one)

    return value(value), emit


@intrinsic
def prefetch(_: Any, start: Any) -> Any:
    """Ask for the cache line at a pointer, which need not be valid."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        byte = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(args[0], byte), _INT32(0), _INT32(3), _INT32(1)])

    return types.void(start), emit
