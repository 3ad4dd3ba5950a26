"""A vector of 16 float32 lanes for Numba kernels.

Numba's auto-vectoriser gives up on the short, nested loops of closure products. This type makes
the vectors explicit, and LLVM maps it onto whatever registers the processor has. Vectors take
+, -, * and / with each other and with numbers. Loads and stores are not bounds-checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from triflare.core.jit import kernel

LANES = 16
_ROUNDER = 1.5 * 2**23  # adding it rounds a float32 to a whole number
_IR_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_IR_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Vector")


_VECTOR = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _IR_VECTOR)


def _shuffle(builder: Any, left: Any, right: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(_IR_INTEGERS, list(lanes)))


def _as_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _VECTOR:
        return value
    number = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(ir.Constant(_IR_VECTOR, None), number, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code generation for an operation whose arguments are vectors or numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    return generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    items = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    index = [context.cast(builder, item, kind, types.intp) for item, kind in items]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(index))
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, _IR_VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The 16 floats from array[index] on. `index` is a tuple; trailing zeros may be left out."""
    return _VECTOR(array, index), lambda *call: call[1].load(_address(*call), align=4)


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write 16 floats from array[index] on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.none(array, index, vector), generate


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _VECTOR(number), _lanewise(lambda builder, vector: vector)


@intrinsic
def where_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where left > right, and `otherwise` in the rest."""

    def emit(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)

    return _VECTOR(left, right, then, otherwise), _lanewise(emit)


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        prototype = ir.FunctionType(_IR_VECTOR, [_IR_VECTOR])
        name = f"llvm.sqrt.v{LANES}f32"
        function = cgutils.get_or_insert_function(builder.module, prototype, name)
        return builder.call(function, [vector])

    return _VECTOR(vector), _lanewise(emit)


@intrinsic
def rough_log(_: Any, vector: Any) -> Any:
    """A positive float's bits read as a number, which is its logarithm to 4%, scaled."""
    return _VECTOR(vector), _lanewise(
        lambda builder, value: builder.sitofp(builder.bitcast(value, _IR_INTEGERS), _IR_VECTOR)
    )


@intrinsic
def rough_exp(_: Any, vector: Any) -> Any:
    """The inverse of `rough_log`."""
    return _VECTOR(vector), _lanewise(
        lambda builder, value: builder.bitcast(builder.fptosi(value, _IR_INTEGERS), _IR_VECTOR)
    )


@intrinsic
def unzip(_: Any, left: Any, right: Any) -> Any:
    """The even and the odd lanes of two vectors laid end to end."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, second = values
        halves = [_shuffle(builder, first, second, range(odd, 2 * LANES, 2)) for odd in (0, 1)]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(_VECTOR, 2)(left, right), generate


@intrinsic
def interleave(_: Any, even: Any, odd: Any) -> Any:
    """The inverse of `unzip`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = np.arange(2 * LANES).reshape(2, 2, -1).transpose(1, 2, 0).reshape(2, LANES)
        halves = [_shuffle(builder, values[0], values[1], half) for half in lanes.tolist()]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(_VECTOR, 2)(even, odd), generate


def _define_arithmetic(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _VECTOR(left, right), _lanewise(
            lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])
        )

    def select(left, right):  # type: ignore[no-untyped-def]  # Numba compares the signatures
        return (lambda left, right: apply(left, right)) if _VECTOR in (left, right) else None

    for python_operator in operators:
        overload(python_operator)(select)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv, operator.itruediv)


@kernel
def zero_vectors(rows: int, columns: int) -> Any:
    """A (rows, columns, LANES) float32 array of zeros whose vectors start on cache lines."""
    size = rows * columns * LANES
    padded = np.zeros(size + LANES, np.float32)
    skip = -np.intp(padded.ctypes.data // 4) % LANES
    return padded[skip : skip + size].reshape((rows, columns, LANES))


@kernel
def cos_sin(turns: Any) -> tuple:
    """cos and sin of 2 pi turns, from the Taylor series of half the angle."""
    x = (turns - ((turns + _ROUNDER) - _ROUNDER)) * np.pi
    y = x * x
    sine = 1 / 120 + y * (-1 / 5040 + y * (1 / 362880 - y * (1 / 39916800)))
    sine = x * (1 + y * (-1 / 6 + y * sine))
    cosine = 1 / 24 + y * (-1 / 720 + y * (1 / 40320 - y * (1 / 3628800)))
    cosine = 1 + y * (-1 / 2 + y * cosine)
    return 1 - 2 * sine * sine, 2 * sine * cosine
