"""Sixteen float32 numbers as one value inside a kernel.

LLVM vectorises long loops well and short ones badly, and the loops over 10 to 100 factors are
short. With `load`, `store` and arithmetic on whole lanes, they compile to the widest instructions
that the processor has. Rows must be padded with zeros to a multiple of `WIDTH`, as `padded` does.
Nothing checks bounds. Compile with `recbench.kernel`, whose cache notices a change to this file.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from recbench.arrays import Array

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT = ir.IntType(32)
_intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


def padded(values: Array) -> Array:
    """A float32 copy whose last axis is padded with zeros, and whose rows start on cache lines."""
    shape = (*values.shape[:-1], -(-values.shape[-1] // WIDTH) * WIDTH)
    memory = np.zeros(int(np.prod(shape)) + WIDTH, np.float32)
    start = -memory.ctypes.data // 4 % WIDTH
    copy = memory[start : start + memory.size - WIDTH].reshape(shape)
    copy[..., : values.shape[-1]] = values
    return copy


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Where `matrix[row, column]` lies, for arguments that start with those three."""
    kind = signature.args[0]
    if (kind.dtype, kind.ndim, kind.layout) != (types.float32, 2, "C"):
        raise TypeError("lanes need a C-contiguous float32 matrix")
    matrix = context.make_array(kind)(context, builder, arguments[0])
    index = [context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, kind, matrix, index)
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _widened(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Lanes as they are; a number in every lane."""
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, WIDTH)(None))


@_intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + WIDTH]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LANES(matrix, row, column), generate


@_intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """`matrix[row, column : column + WIDTH] = value`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = _widened(context, builder, signature.args[3], arguments[3])
        builder.store(lanes, _address(context, builder, signature, arguments), align=4)

    return types.void(matrix, row, column, value), generate


@_intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start fetching lanes that will be loaded soon."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    return types.void(matrix, row, column), generate


@_intrinsic
def full(_: Any, number: Any) -> Any:
    """`number` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _widened(context, builder, signature.args[0], arguments[0])

    return _LANES(number), generate


@_intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = arguments[0]
        for half in (8, 4, 2, 1):
            partners = ir.VectorType(_INT, WIDTH)([lane ^ half for lane in range(WIDTH)])
            value = builder.fadd(value, builder.shuffle_vector(value, value, partners))
        return builder.extract_element(value, _INT(0))

    return types.float32(_LANES), generate


def _binary(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on two values, either of which may be a number."""

    @_intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(signature.args, arguments, strict=True)
            return instruction(builder, *(_widened(context, builder, *pair) for pair in pairs))

        return _LANES(left, right), generate

    return operation


def _define(instruction: Any, *operators: Any) -> None:
    operation = _binary(instruction)

    def apply(left: Any, right: Any) -> Any:
        return operation(left, right)

    def implementation(left: Any, right: Any) -> Any:
        return apply if _LANES in (left, right) else None

    for symbol in operators:
        overload(symbol, jit_options={"fastmath": {"contract"}})(implementation)


minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
_define(ir.IRBuilder.fadd, operator.add, operator.iadd)
_define(ir.IRBuilder.fsub, operator.sub, operator.isub)
_define(ir.IRBuilder.fmul, operator.mul, operator.imul)
_define(ir.IRBuilder.fdiv, operator.truediv)
