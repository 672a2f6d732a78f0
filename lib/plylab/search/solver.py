"""The exact solver for two players: alpha-beta over win, draw and loss.

A transposition table of fixed size keeps bounds by a 63-bit hash. Near the root, a position is
also carried through each proved symmetry that keeps the root, and its images share an entry.
"""

from typing import Any, NamedTuple

import numpy as np

from plylab.core import DRAW, LONGEST_GAME, ONGOING, State, engine_of
from plylab.core.rules import NO_CHANCE
from plylab.errors import InputError
from plylab.jit import Ints, copy, digest, inline, kernel, poll, poll_from_compiled
from plylab.jit.decorators import entry_point
from plylab.search.alphabeta import sort_moves

SYMMETRIC_PLIES = 8  # deeper down, images too seldom meet to repay their upkeep
# An entry is a key whose low ten bits, which the slot implies, give way to:
# effort (6 bits) | upper bound + 1 (2 bits) | lower bound + 1 (2 bits)
DATA = 1023
TOO_DEEP = f"play goes on past {LONGEST_GAME} plies, which is as far as the solver looks"
LARGEST_KEY = 2**63 - 1


class Work(NamedTuple):
    table: Ints
    positions: Ints  # [ply, image, word]
    moves: Ints  # [ply, index]
    move_images: Ints  # [image, move]
    nodes: Ints


@inline
def _images_at(work: Work, ply: int) -> int:
    return len(work.move_images) if ply <= SYMMETRIC_PLIES else 1


@inline
def _probe(table: Ints, key: int) -> tuple[int, int]:
    """The known lower and upper bounds."""
    slot = key & (len(table) - 2)
    for entry in (table[slot], table[slot + 1]):
        if (entry & ~DATA) == (key & ~DATA):
            return (entry & 3) - 1, ((entry >> 2) & 3) - 1
    return -1, 1


@inline
def _store(table: Ints, key: int, lower: int, upper: int, nodes: int) -> None:
    """Of a pair of slots, the first keeps the costlier result and the second the newer."""
    slot, effort = key & (len(table) - 2), 0
    while nodes >> effort:
        effort += 1
    if effort < ((table[slot] >> 4) & 63) and (table[slot] & ~DATA) != (key & ~DATA):
        slot += 1
    table[slot] = (key & ~DATA) | (effort << 4) | ((upper + 1) << 2) | (lower + 1)


@inline
def _wins_at_once(rules: Any, work: Work, ply: int, seat: int, count: int) -> bool:
    for index in range(count):
        copy(work.positions[ply, 0], work.positions[ply + 1, 0])
        if rules.play(work.positions[ply + 1, 0], seat, work.moves[ply, index]) == seat:
            return True
    return False


@kernel
def _move_value(
    rules: Any, work: Work, ply: int, seat: int, move: int, alpha: int, beta: int
) -> int:
    """1, 0 or -1 for `seat` after its `move`: exact between `alpha` and `beta`, else a bound."""
    work.nodes[0] += 1
    began, here = work.nodes[0], ply + 1
    if (began & 0x3FFF) == 0:
        poll_from_compiled()
    key, outcome = LARGEST_KEY, ONGOING
    for image in range(_images_at(work, here)):
        copy(work.positions[ply, image], work.positions[here, image])
        outcome = rules.play(work.positions[here, image], seat, work.move_images[image, move])
        key = min(key, digest(work.positions[here, image], seat))
    if outcome != ONGOING:
        return 0 if outcome == DRAW else 1 if outcome == seat else -1
    if here == LONGEST_GAME:
        raise InputError(TOO_DEEP)
    position, replies = work.positions[here, 0], work.moves[here]
    mover = rules.next_seat(position, seat)
    if rules.is_chance(mover):
        raise InputError(NO_CHANCE)
    sign = 1 if mover == seat else -1  # from the next mover's view to this one's
    count = rules.legal_moves(position, mover, replies)
    if _wins_at_once(rules, work, here, mover, count):
        return sign
    lower, upper = _probe(work.table, key)
    if lower >= beta or lower == upper:
        return lower
    if upper <= alpha:
        return upper
    alpha, beta = max(alpha, lower), min(beta, upper)
    sort_moves(rules, position, mover, replies, count)
    low, high = (alpha, beta) if mover == seat else (-beta, -alpha)
    best = -1
    for index in range(count):
        floor = max(low, best)
        best = max(best, _move_value(rules, work, here, mover, replies[index], floor, high))
        if best >= high:
            break
    value = sign * best
    lower, upper = value if value > alpha else lower, value if value < beta else upper
    _store(work.table, key, lower, upper, work.nodes[0] - began)
    return value


def _fixing_symmetries(state: State) -> Ints:
    """The move images of the symmetries under which the state's history leads to the same state."""
    game = state.game
    images = [moves for _, moves in engine_of(game).proved_symmetries]

    def leads_back(image: Ints) -> bool:
        mirrored = game.start()
        for move in state.played:
            mirrored = mirrored.after(int(image[move]))
        return mirrored == state

    return np.array(images[:1] + [i for i in images[1:] if state.is_from_start and leads_back(i)])


class Solver:
    """Solves states of one game, and remembers what it can in a table of 2^bits entries."""

    def __init__(self, bits: int) -> None:
        self._table = np.zeros(1 << bits, np.int64)

    def _work(self, state: State) -> Work:
        images = _fixing_symmetries(state)
        positions = np.empty((LONGEST_GAME + 1, len(images), len(state.position)), np.int64)
        positions[0] = state.position
        moves = np.empty((LONGEST_GAME + 1, len(state.game.moves)), np.int64)
        return Work(self._table, positions, moves, images, np.zeros(1, np.int64))

    def prepare(self, state: State) -> None:
        """Compile, so that no budget pays for it."""
        entry_point(_move_value, state.rules, self._work(state), 0, 0, 0, 0, 0)

    def at_least(self, state: State, move: int, score: int) -> bool:
        """Whether `move` is worth `score` or more. Such yes-or-no searches are the cheapest."""
        poll()
        rules, work = state.rules, self._work(state)
        return _move_value(rules, work, 0, state.player, move, score - 1, score) >= score

    def score(self, state: State, move: int) -> int:
        """1, 0 or -1 for the player who makes `move`."""
        if not self.at_least(state, move, 0):
            return -1
        return int(self.at_least(state, move, 1))
