"""A sparse vector times a matrix, with the sums held in registers, as Numba's own loops do not.

The vectors are LLVM's generic ones, which it splits into whatever the processor has.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from plylab.jit.decorators import Array

TILE = 64  # columns summed at once: 8 of AVX2's 16 registers, or 16 of ARM's 32
_VECTOR = ir.VectorType(ir.FloatType(), TILE)


def nonzero_bits(values: Array) -> int:
    """A bit for each of the first TILE float32 `values` that is not zero."""
    return sum(1 << index for index in np.flatnonzero(values[:TILE]).tolist())


@type_callable(nonzero_bits)
def _nonzero_typing(context: Any) -> Any:
    return lambda values: types.int64


@lower_builtin(nonzero_bits, types.Array)
def _nonzero_lowering(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    values = builder.load(builder.bitcast(data, _VECTOR.as_pointer()), align=4)
    return builder.bitcast(builder.fcmp_unordered("!=", values, _VECTOR(None)), ir.IntType(TILE))


def sum_rows(tiles: Array, first: int, rows: Array, factors: Array, count: int, out: Array) -> None:
    """Set `out[:TILE]` to row `first` plus each of `count` later `rows` times its factor.

    `tiles` is `[row, TILE]`, and `rows` count from the one after `first`. Those are int32, and all
    else is float32.
    """
    out[:TILE] = tiles[first] + factors[:count] @ tiles[first + 1 + rows[:count]]


@type_callable(sum_rows)
def _typing(context: Any) -> Any:
    return lambda tiles, first, rows, factors, count, out: types.none


@lower_builtin(
    sum_rows, types.Array, types.int64, types.Array, types.Array, types.int64, types.Array
)
def _lowering(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    tiles, rows, factors, out = (
        context.make_array(signature.args[index])(context, builder, args[index]).data
        for index in (0, 2, 3, 5)
    )
    word, vector = ir.IntType(32), _VECTOR
    kind = ir.FunctionType(vector, [vector] * 3)
    multiply_add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{TILE}f32")
    first = builder.gep(builder.bitcast(tiles, vector.as_pointer()), [args[1]])
    later = builder.gep(first, [word(1)])
    total = cgutils.alloca_once(builder, vector)
    builder.store(builder.load(first, align=4), total)
    with cgutils.for_range(builder, args[4]) as loop:
        row, factor = (builder.load(builder.gep(data, [loop.index])) for data in (rows, factors))
        spread = builder.insert_element(vector(None), factor, word(0))
        spread = builder.shuffle_vector(spread, spread, ir.VectorType(word, TILE)(None))
        weights = builder.load(builder.gep(later, [row]), align=4)
        builder.store(builder.call(multiply_add, [spread, weights, builder.load(total)]), total)
    builder.store(builder.load(total), builder.bitcast(out, vector.as_pointer()), align=4)
    return context.get_dummy_value()
