"""Bit tricks on non-negative 64-bit words, alike in plain Python and compiled."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from plylab.jit.decorators import Array, F, inline


def instruction(emit: Callable[..., Any]) -> Callable[[F], F]:
    """Give a Python function of integers a compiled twin, which `emit` writes in LLVM."""

    def register(function: F) -> F:
        @type_callable(function)
        def typing(context: Any) -> Any:
            return lambda word: types.int64

        @lower_builtin(function, types.Integer)
        def lowering(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, context.cast(builder, args[0], signature.args[0], types.int64))

        return function

    return register


@instruction(lambda builder, word: builder.ctpop(word))
def popcount(word: int) -> int:
    """The number of bits set."""
    return int(word).bit_count()


@instruction(lambda builder, word: builder.cttz(word, cgutils.true_bit))
def lowest_bit(word: int) -> int:
    """The index of the lowest bit set; `word` is not zero."""
    return (int(word) & -int(word)).bit_length() - 1


@inline
def bit(word: int, index: int) -> int:
    """One bit of a word: 0 or 1."""
    return (word >> index) & 1


@inline
def without_lowest(word: int) -> int:
    """`word` with its lowest set bit cleared."""
    return word & (word - 1)


@inline
def nth_bit(word: int, n: int) -> int:
    """The index of the set bit that has `n` set bits below it, by halving without branches."""
    index = 0
    for width in (32, 16, 8, 4, 2, 1):
        below = popcount((word >> index) & ((1 << width) - 1))
        beyond = n >= below
        index += width * beyond
        n -= below * beyond
    return index


@inline
def copy(source: Array, target: Array) -> None:
    """`target[:] = source`, without the checks that make that slow to compile and to run."""
    for index in range(len(source)):
        target[index] = source[index]
