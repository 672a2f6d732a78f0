"""What alpha-beta and the solver share: who moves next, and which move to try first."""

from typing import Any

from plylab.core.outcomes import NO_CHANCE
from plylab.errors import InputError
from plylab.jit.decorators import Ints, inline


@inline
def following(rules: Any, position: Ints, seat: int) -> int:
    """The player who moves after `seat`."""
    mover = rules.next_seat(position, seat)
    if rules.is_chance(mover):
        raise InputError(NO_CHANCE)
    return mover


@inline
def sort_moves(rules: Any, position: Ints, seat: int, moves: Ints, count: int) -> None:
    """Put the first `count` moves in order of falling promise, to a thousandth, by insertion."""
    for index in range(count):
        promise = int(rules.promise(position, seat, moves[index]) * 1024)
        entry = (promise << 14) | moves[index]  # sorts by promise, and keeps the move
        while index > 0 and moves[index - 1] < entry:
            moves[index] = moves[index - 1]
            index -= 1
        moves[index] = entry
    for index in range(count):
        moves[index] &= (1 << 14) - 1
