"""Depth-limited alpha-beta for two players, with any judge of the positions at the horizon."""

from typing import Any, NamedTuple

import numpy as np

from plylab.games.state import DRAW, ONGOING, State
from plylab.jit.bits import copy
from plylab.jit.control import poll_from_compiled
from plylab.jit.decorators import Ints, kernel
from plylab.search.ordering import sort_moves

WIN = 1e300  # a judge's values are kept within a thousandth of this
NODES, HORIZON = range(2)  # the fields of `Stack.tally`


class Stack(NamedTuple):
    positions: Ints  # a row for each ply
    moves: Ints
    killers: Ints  # for each ply, the move that last caused a cutoff there
    tally: Ints
    seat: int  # who is choosing
    haste: float  # what a win loses for each ply that it takes
    draw: float  # the value of a draw to who is choosing


def new_stack(state: State, depth: int, haste: float, draw: float) -> Stack:
    positions = np.empty((depth + 1, len(state._position)), np.int64)
    positions[0] = state._position
    moves = np.empty((depth + 1, len(state.game.moves)), np.int64)
    killers, tally = np.full(depth + 1, -1), np.zeros(2, np.int64)
    return Stack(positions, moves, killers, tally, state.player, haste, draw)


@kernel
def move_value(
    rules: Any, judge: Any, stack: Stack, ply: int, move: int, depth: int, alpha: float, beta: float
) -> float:
    """The value of `move` to who makes it at `ply`, looking as far as ply `depth`.

    It is exact between `alpha` and `beta`, and otherwise a bound. `judge.value` speaks for the
    seat to move.
    """
    stack.tally[NODES] += 1
    if stack.tally[NODES] & 1023 == 0:
        poll_from_compiled()
    seat, position, replies = stack.seat ^ ply & 1, stack.positions[ply + 1], stack.moves[ply + 1]
    copy(stack.positions[ply], position)
    outcome = rules.play(position, seat, move)
    if outcome == DRAW:
        return stack.draw if seat == stack.seat else -stack.draw
    if outcome != ONGOING:
        return (WIN - stack.haste * ply) * (1 if outcome == seat else -1)
    if ply + 1 == depth:
        stack.tally[HORIZON] += 1
        return -judge.value(rules, position, 1 - seat, stack.seat)
    count = rules.legal_moves(position, 1 - seat, replies)
    if ply + 2 < depth:
        sort_moves(rules, position, 1 - seat, replies, count)
    for index in range(count):
        if replies[index] == stack.killers[ply]:
            replies[0], replies[index] = replies[index], replies[0]
    value = np.inf
    for index in range(count):
        reply, ceiling = replies[index], min(beta, value)
        value = min(
            value, -move_value(rules, judge, stack, ply + 1, reply, depth, -ceiling, -alpha)
        )
        if value <= alpha:
            stack.killers[ply] = reply
            break
    return value
