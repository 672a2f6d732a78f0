"""Move ordering for alpha-beta."""

from typing import Any

from plylab.jit.decorators import Ints, inline


@inline
def sort_moves(rules: Any, position: Ints, seat: int, moves: Ints, count: int) -> None:
    """Put the first `count` moves in order of falling promise, to a thousandth, by insertion."""
    for index in range(count):
        promise = int(rules.promise(position, seat, moves[index]) * 1024)
        entry = (promise << 10) | moves[index]  # sorts by promise, and keeps the move
        while index > 0 and moves[index - 1] < entry:
            moves[index] = moves[index - 1]
            index -= 1
        moves[index] = entry
    for index in range(count):
        moves[index] &= 1023
