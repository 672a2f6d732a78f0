"""What the searches need and Numba lacks: vector loops, a prefetch, a free slice.

Each is a plain function that says what is meant, with a twin in LLVM for compiled callers. The
vectors are LLVM's generic ones, which it splits into whatever the processor has.
"""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import lower_builtin, type_callable
from numba.np import arrayobj

from plylab.jit.decorators import Array, F

LANES = 8  # `argmax_bound` reads so many entries at once, also past the last one in use
INDEX_BITS = 10
WIDEST = 1 << INDEX_BITS  # the most entries that it can compare
TILE = 64  # columns that `sum_rows` adds at once: 8 of AVX2's 16 registers, or 16 of ARM's 32
_WORD, _TILE = ir.IntType(32), ir.VectorType(ir.FloatType(), TILE)


def intrinsic(emit: Callable[..., Any], returns: Any = types.int64) -> Callable[[F], F]:
    """Give a function a compiled twin, which `emit(builder, *arguments)` writes in LLVM.

    It gets integers as 64 bits, and arrays as Numba's structures. With `returns=None`, it gives
    back a view of its first argument.
    """

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def opened(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value)
            is_integer = isinstance(kind, types.Integer)
            return context.cast(builder, value, kind, types.int64) if is_integer else value

        result = emit(builder, *map(opened, signature.args, args))
        if returns is None:
            return impl_ret_borrowed(context, builder, signature.return_type, result._getvalue())
        return context.get_dummy_value() if returns is types.none else result

    def register(function: F) -> F:
        typer = wraps(function)(lambda *kinds: kinds[0] if returns is None else returns)
        type_callable(function)(lambda context: typer)
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return register


def _call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _spread(builder: Any, scalar: Any, lanes: int) -> Any:
    vector = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, _WORD(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_WORD, lanes)(None))


def _emit_argmax(
    builder: Any, value: Any, doubt: Any, first: Any, count: Any, *factors: Any
) -> Any:
    """Each lane packs its bound above its index, so that a plain maximum finds both."""
    words, reals = ir.VectorType(_WORD, LANES), ir.VectorType(ir.FloatType(), LANES)
    lowest, spread = words(-(1 << 31)), partial(_spread, builder, lanes=LANES)

    def term(array: Any, factor: Any) -> Any:
        address = builder.gep(array.data, [builder.add(first, start)])
        entries = builder.load(builder.bitcast(address, reals.as_pointer()), align=4)
        return builder.fmul(spread(factor), entries)

    best = cgutils.alloca_once_value(builder, lowest)
    builder.store(lowest, best)
    with cgutils.for_range_slice(builder, count.type(0), count, count.type(LANES)) as (start, _):
        bounds = builder.fadd(*map(term, (value, doubt), factors))
        indices = builder.add(spread(builder.trunc(start, _WORD)), words(list(range(LANES))))
        packed = builder.or_(builder.shl(builder.fptosi(bounds, words), words(INDEX_BITS)), indices)
        present = builder.icmp_signed("<", indices, spread(builder.trunc(count, _WORD)))
        packed = builder.select(present, packed, lowest)
        higher = builder.icmp_signed(">", packed, builder.load(best))
        builder.store(builder.select(higher, packed, builder.load(best)), best)
    highest = _call(builder, f"llvm.vector.reduce.smax.v{LANES}i32", _WORD, builder.load(best))
    return builder.zext(builder.and_(highest, _WORD(WIDEST - 1)), count.type)


@intrinsic(_emit_argmax)
def argmax_bound(
    value: Array, doubt: Array, first: Any, count: Any, scale: Any, weight: Any
) -> int:
    """The last i below `count` with the highest int(scale·value + weight·doubt) at `first` + i.

    All is float32, and the bounds must lie within ±2^21. The compiler's own vector loops start at
    16 or 32 entries, which is more children than most nodes have.
    """
    bounds = scale * value[first : first + count] + weight * doubt[first : first + count]
    return count - 1 - int(np.argmax(bounds.astype(np.int32)[::-1]))


def _emit_prefetch(builder: Any, array: Any, index: Any) -> None:
    address = builder.bitcast(builder.gep(array.data, [index]), cgutils.voidptr_t)
    to_read, into_all_caches, as_data = _WORD(0), _WORD(3), _WORD(1)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, to_read, into_all_caches, as_data)


@intrinsic(_emit_prefetch, types.none)
def prefetch(array: Array, index: Any) -> None:
    """Ask the processor to start fetching `array[index]`, which need not exist."""


def _emit_head(builder: Any, array: Any, count: Any) -> Any:
    array.nitems, array.shape = count, cgutils.pack_array(builder, [count])
    return array


@intrinsic(_emit_head, None)
def head(array: Array, count: int) -> Array:
    """The first `count` entries, which must be there: a slice that costs nothing."""
    return array[:count]


def _emit_nonzero_bits(builder: Any, values: Any) -> Any:
    tile = builder.load(builder.bitcast(values.data, _TILE.as_pointer()), align=4)
    return builder.bitcast(builder.fcmp_unordered("!=", tile, _TILE(None)), ir.IntType(TILE))


@intrinsic(_emit_nonzero_bits)
def nonzero_bits(values: Array) -> int:
    """A bit for each of the first TILE float32 `values` that is not zero."""
    return sum(1 << index for index in np.flatnonzero(values[:TILE]).tolist())


def _emit_sum_rows(builder: Any, *arguments: Any) -> None:
    """The sums stay in registers, as those of Numba's own loops do not."""
    tiles, first, rows, factors, count, out = arguments
    start = builder.gep(builder.bitcast(tiles.data, _TILE.as_pointer()), [first])
    later, total = builder.gep(start, [_WORD(1)]), cgutils.alloca_once(builder, _TILE)
    builder.store(builder.load(start, align=4), total)
    with cgutils.for_range(builder, count) as loop:
        row, factor = (builder.load(builder.gep(a.data, [loop.index])) for a in (rows, factors))
        weights = builder.load(builder.gep(later, [row]), align=4)
        terms = _spread(builder, factor, TILE), weights, builder.load(total)
        builder.store(_call(builder, f"llvm.fmuladd.v{TILE}f32", _TILE, *terms), total)
    builder.store(builder.load(total), builder.bitcast(out.data, _TILE.as_pointer()), align=4)


@intrinsic(_emit_sum_rows, types.none)
def sum_rows(tiles: Array, first: int, rows: Array, factors: Array, count: int, out: Array) -> None:
    """Set `out[:TILE]` to row `first` plus each of `count` later `rows` times its factor.

    `tiles` is `[row, TILE]`, and `rows` count from the one after `first`. Those are int32, and all
    else is float32.
    """
    out[:TILE] = tiles[first] + factors[:count] @ tiles[first + 1 + rows[:count]]


def _checked_index(context: Any, builder: Any, kind: Any, index: Any, size: Any) -> Any:
    """An index into an array, with one comparison where Numba's own check takes three.

    Taken as unsigned, a negative index is too large as well, so only that rare case needs more.
    """
    if not context.enable_boundscheck:
        return _unchecked_index(context, builder, kind, index, size)
    index = context.cast(builder, index, kind, types.intp if kind.signed else types.uintp)
    found = cgutils.alloca_once(builder, index.type)
    builder.store(index, found)
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, size)):
        builder.store(from_end := builder.add(index, size), found)
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", from_end, size)):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    found = builder.load(found)
    found.is_checked = True
    return found


def _check_unless_done(context: Any, builder: Any, index: Any, *rest: Any) -> None:
    if not getattr(index, "is_checked", False):
        _numbas_check(context, builder, index, *rest)


_unchecked_index, arrayobj.fix_integer_index = arrayobj.fix_integer_index, _checked_index
_numbas_check, cgutils.do_boundscheck = cgutils.do_boundscheck, _check_unless_done
