"""Bit tricks on 64-bit words, and random numbers, alike in plain Python and compiled.

The generator is SplitMix64. Its whole state is one word, kept in an array of length 1.
"""

from typing import Any

from numba.core import cgutils

from plylab.jit.decorators import Array, Ints, inline
from plylab.jit.intrinsics import intrinsic

_WORD = (1 << 64) - 1
_STEP = 0x9E3779B97F4A7C15 - (1 << 64)
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


@intrinsic(lambda builder, word: builder.ctpop(word))
def popcount(word: int) -> int:
    """The number of bits set."""
    return int(word).bit_count()


@intrinsic(lambda builder, word: builder.cttz(word, cgutils.true_bit))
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


def _emit_mix(builder: Any, word: Any) -> Any:
    for shift, factor in _ROUNDS:
        word = builder.xor(word, builder.lshr(word, word.type(shift)))
        word = builder.mul(word, word.type(factor))
    return builder.lshr(builder.xor(word, builder.lshr(word, word.type(31))), word.type(1))


@intrinsic(_emit_mix)
def mix(word: int) -> int:
    """Scramble a word into 63 well-mixed bits."""
    word = int(word) & _WORD
    for shift, factor in _ROUNDS:
        word = (word ^ (word >> shift)) * factor & _WORD
    return (word ^ (word >> 31)) >> 1


@intrinsic(lambda builder, word: builder.add(word, word.type(_STEP)))
def _advance(word: int) -> int:
    return ((int(word) + _STEP + (1 << 63)) & _WORD) - (1 << 63)


def derive(seed: int, *labels: int) -> int:
    """A seed of its own for each sequence of labels, such as a game's index in a match."""
    seed = mix(seed)
    for label in labels:
        seed = mix(_advance(seed + label))
    return seed


@inline
def random_bits(rng: Ints) -> int:
    """63 random bits."""
    rng[0] = _advance(rng[0])
    return mix(rng[0])


@inline
def random_below(rng: Ints, bound: int) -> int:
    """A random integer from 0 to `bound` - 1."""
    return ((random_bits(rng) >> 32) * bound) >> 31


@inline
def random_share(rng: Ints) -> float:
    """A random number from 0 up to 1."""
    return (random_bits(rng) >> 10) / 2.0**53


@inline
def shuffle(rng: Ints, items: Ints, start: int, stop: int) -> None:
    """Put `items[start:stop]` in random order."""
    for index in range(start + 1, stop):
        other = start + random_below(rng, index - start + 1)
        items[index], items[other] = items[other], items[index]


@inline
def digest(position: Ints, seat: int) -> int:
    """A 63-bit hash of a position."""
    key = mix(seat + 1)
    for word in position:
        key = mix(key ^ word)
    return key
