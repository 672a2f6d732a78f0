"""What the searches need of arrays and Numba lacks: a vector loop, a prefetch, a free slice.

The compiler's own vector loops start at 16 or 32 entries, more children than most nodes have.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import lower_builtin, type_callable

from plylab.jit.decorators import Array

LANES = 8  # the arrays must have this many entries to spare after the last one in use
INDEX_BITS = 10
WIDEST = 1 << INDEX_BITS  # the most entries that it can compare


def argmax_bound(
    value: Array, doubt: Array, first: Any, count: Any, scale: Any, weight: Any
) -> int:
    """The last i below `count` with the highest int(scale·value + weight·doubt) at `first` + i.

    All is float32, and the bounds must lie within ±2^21.
    """
    bounds = scale * value[first : first + count] + weight * doubt[first : first + count]
    return count - 1 - int(np.argmax(bounds.astype(np.int32)[::-1]))


@type_callable(argmax_bound)
def _typing(context: Any) -> Any:
    return lambda value, doubt, first, count, scale, weight: types.int64


@lower_builtin(
    argmax_bound, types.Array, types.Array, types.int64, types.int64, types.float32, types.float32
)
def _lowering(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Each lane packs its bound above its index, so that a plain maximum finds both."""
    value, doubt, first, count, scale, weight = args
    word, real = ir.IntType(32), ir.FloatType()
    words, reals = ir.VectorType(word, LANES), ir.VectorType(real, LANES)

    def spread(scalar: Any) -> Any:
        vector = builder.insert_element(ir.VectorType(scalar.type, LANES)(None), scalar, word(0))
        return builder.shuffle_vector(vector, vector, words(None))

    def load(array: Any, start: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, array).data
        address = builder.gep(data, [builder.add(first, start)])
        return builder.load(builder.bitcast(address, reals.as_pointer()), align=4)

    best = cgutils.alloca_once_value(builder, words(-(1 << 31)))
    builder.store(words(-(1 << 31)), best)
    with cgutils.for_range_slice(builder, count.type(0), count, count.type(LANES)) as (start, _):
        bounds = builder.fadd(
            builder.fmul(spread(scale), load(value, start)),
            builder.fmul(spread(weight), load(doubt, start)),
        )
        indices = builder.add(spread(builder.trunc(start, word)), words(list(range(LANES))))
        packed = builder.or_(builder.shl(builder.fptosi(bounds, words), words(INDEX_BITS)), indices)
        present = builder.icmp_signed("<", indices, spread(builder.trunc(count, word)))
        packed = builder.select(present, packed, words(-(1 << 31)))
        higher = builder.icmp_signed(">", packed, builder.load(best))
        builder.store(builder.select(higher, packed, builder.load(best)), best)
    name = f"llvm.vector.reduce.smax.v{LANES}i32"
    maximum = cgutils.get_or_insert_function(builder.module, ir.FunctionType(word, [words]), name)
    index = builder.and_(builder.call(maximum, [builder.load(best)]), word((1 << INDEX_BITS) - 1))
    return builder.zext(index, count.type)


def prefetch(array: Array, index: Any) -> None:
    """Ask the processor to start fetching `array[index]`, which need not exist."""


@type_callable(prefetch)
def _prefetch_typing(context: Any) -> Any:
    return lambda array, index: types.none


@lower_builtin(prefetch, types.Array, types.int64)
def _prefetch_lowering(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
    word = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, word(0), word(3), word(1)])
    return context.get_dummy_value()


def without_last(array: Array, count: int) -> Array:
    """`array` less its last `count` entries: a slice that costs nothing for a constant `count`."""
    return array[: len(array) - count]


@type_callable(without_last)
def _without_last_typing(context: Any) -> Any:
    return lambda array, count: array


@lower_builtin(without_last, types.Array, types.int64)
def _without_last_lowering(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    view = context.make_array(signature.args[0])(context, builder, args[0])
    view.nitems = builder.sub(view.nitems, args[1])
    view.shape = cgutils.pack_array(builder, [view.nitems])
    return impl_ret_borrowed(context, builder, signature.return_type, view._getvalue())
