"""Machine operations that Numba lacks and only reading needs."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from triflare.core.simd import LANES

_INTEGER = ir.IntType(32)


@intrinsic
def fold(_: Any, first: Any, second: Any, third: Any, period: Any) -> Any:
    """Total each vector's lanes that lie `period` (1, 2 or 4) apart.

    The totals of the three vectors start at lanes 0, 4 and 8.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def pick(left: Any, right: Any, lanes: list[int]) -> Any:
            return builder.shuffle_vector(left, right, ir.VectorType(_INTEGER, LANES)(lanes))

        def halve(left: Any, right: Any, size: int) -> Any:
            low = [lane for lane in range(2 * LANES) if not lane & size]
            high = [lane + size for lane in low]
            return builder.fadd(pick(left, right, low), pick(left, right, high))

        a, b, c, period = values
        totals = halve(halve(a, b, 8), halve(c, c, 8), 4)
        for size in (2, 1):
            partners = pick(totals, totals, [lane ^ size for lane in range(LANES)])
            is_wanted = builder.icmp_signed("<=", period, period.type(size))
            totals = builder.select(is_wanted, builder.fadd(totals, partners), totals)
        return totals

    return first(first, second, third, period), generate


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start to fetch the cache line at an address, which need not be a valid one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[_INTEGER] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], prototype)
        pointer = builder.inttoptr(values[0], cgutils.voidptr_t)
        builder.call(function, [pointer, _INTEGER(0), _INTEGER(2), _INTEGER(1)])

    return types.none(address), generate


@intrinsic
def pointer_to(_: Any, address: Any, like: Any) -> Any:
    """An address as a pointer to the elements of the array `like`, to be indexed unchecked."""
    kind = types.CPointer(like.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(kind))

    return kind(address, like), generate
