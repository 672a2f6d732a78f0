"""SplitMix64: a random generator whose whole state is one word, kept in an array of length 1."""

from typing import Any

from plylab.jit.bits import instruction
from plylab.jit.decorators import Ints, inline

_WORD = (1 << 64) - 1
_STEP = 0x9E3779B97F4A7C15 - (1 << 64)
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


def _emit_mix(builder: Any, word: Any) -> Any:
    for shift, factor in _ROUNDS:
        word = builder.xor(word, builder.lshr(word, word.type(shift)))
        word = builder.mul(word, word.type(factor))
    return builder.lshr(builder.xor(word, builder.lshr(word, word.type(31))), word.type(1))


@instruction(_emit_mix)
def mix(word: int) -> int:
    """Scramble a word into 63 well-mixed bits."""
    word = int(word) & _WORD
    for shift, factor in _ROUNDS:
        word = (word ^ (word >> shift)) * factor & _WORD
    return (word ^ (word >> 31)) >> 1


@instruction(lambda builder, word: builder.add(word, word.type(_STEP)))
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
