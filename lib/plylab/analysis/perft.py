"""Counting move sequences, the standard test of a game's rules."""

from typing import Any

import numpy as np

from plylab.core.game import require_game
from plylab.core.outcomes import LONGEST_GAME, ONGOING
from plylab.core.state import State, require_state
from plylab.errors import whole
from plylab.jit.bits import copy
from plylab.jit.control import poll_from_compiled
from plylab.jit.decorators import Ints, kernel


@kernel
def _count(rules: Any, positions: Ints, moves: Ints, seat: int, depth: int, visits: Ints) -> int:
    visits[0] += 1
    if visits[0] & 0xFFFF == 0:
        poll_from_compiled()
    count = rules.legal_moves(positions[depth], seat, moves[depth])
    if depth == 1:
        return count
    total = 0
    for index in range(count):
        copy(positions[depth], positions[depth - 1])
        if rules.play(positions[depth - 1], seat, moves[depth, index]) == ONGOING:
            following = rules.next_seat(positions[depth - 1], seat)
            total += _count(rules, positions, moves, following, depth - 1, visits)
    return total


def perft(state: State, depth: int) -> int:
    """The number of sequences of exactly `depth` legal moves from `state`."""
    depth = whole("depth", depth, 0, LONGEST_GAME)
    require_game(require_state(state).game)
    if state.is_over or depth == 0:
        return int(depth == 0)
    positions = np.tile(state.position, (depth + 1, 1))
    moves = np.empty((depth + 1, len(state.game.moves)), np.int64)
    return _count(state.rules, positions, moves, state.player, depth, np.zeros(1, np.int64))
