"""Depth-limited alpha-beta for two players and dice, with any judge of the positions at its end."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from plylab.core import DRAW, NOBODY, ONGOING, State, engine_of
from plylab.core.rules import BAD_CHANCE
from plylab.errors import OutOfTimeError, RulesError
from plylab.jit import Array, Ints, copy, derive, digest, inline, kernel, poll, poll_from_compiled
from plylab.search.tree import record_type

DEEPEST = 400  # plies
WIN = 1e300  # a judge's values are kept within a thousandth of this
POLLED = 1024  # Interrupt is looked for once in so many nodes
NODES, HORIZON, TOO_MANY = range(3)  # the fields of `Stack.tally`
# What a search to `depth` found at `ply`: the mover's value lies from `low` to `high`.
ENTRY = record_type(
    ("key", np.int64),
    *((name, np.float64) for name in ("low", "high")),
    *((name, np.int16) for name in ("depth", "ply", "move")),
)
LARGEST_TABLE = 21  # bits; 64 MB
MOVE_BITS = 14  # which hold any move


class Judge:
    """Values positions for a search. This one knows nothing; an agent's own builds on it."""

    def value(self, rules: Any, position: Ints, seat: int, chooser: int) -> float:
        """What the position is worth to `seat`, who is to move; before a roll, to the chooser."""
        return 0.0

    def stops(self, rules: Any, position: Ints, seat: int) -> bool:
        """Whether the position is to be valued at once, though the search could go deeper."""
        return False

    def sort(
        self, rules: Any, position: Ints, seat: int, moves: Ints, count: int, left: int
    ) -> None:
        """Put the likely best moves first, with so many plies `left` to search."""
        if left > 1:
            sort_moves(rules, position, seat, moves, count)


class Stack(NamedTuple):
    """The memory of a search."""

    positions: Ints  # a row for each ply
    moves: Ints
    killers: Ints  # for each ply, the move that last caused a cutoff there
    tally: Ints
    depth: int  # the ply at which the judge is asked
    seat: int  # who is choosing
    win: float = WIN  # its value, which no other passes
    haste: float = 0.0  # what a win loses for each ply that it takes
    draw: float = 0.0  # its value to who is choosing
    table: Any = None  # of transpositions
    for_points: Any = None  # True if a finished game is worth its margin


def new_stack(state: State, depth: int, **values: Any) -> Stack:
    """The memory for searching `state` to `depth`."""
    positions = np.empty((depth + 1, len(state.position)), np.int64)
    positions[0] = state.position
    moves = np.empty((depth + 1, len(state.game.moves)), np.int64)
    killers, tally = np.full(depth + 1, -1), np.zeros(3, np.int64)
    return Stack(positions, moves, killers, tally, depth, state.player, **values)


def new_table(positions: float) -> Array:
    """A transposition table for about so many positions."""
    return np.zeros(1 << min(LARGEST_TABLE, int(positions + 1024).bit_length()), ENTRY)


@inline
def _put_first(moves: Ints, count: int, move: int) -> None:
    for index in range(count):
        if moves[index] == move:
            moves[0], moves[index] = moves[index], moves[0]


@kernel
def move_value(
    rules: Any, judge: Any, stack: Stack, ply: int, seat: int, move: int, alpha: float, beta: float
) -> float:
    """The value of `move` to `seat`, who makes it at `ply`; of a roll, to who is choosing.

    It is exact between `alpha` and `beta`, and otherwise a bound.
    """
    _count_node(stack.tally)
    position, replies = stack.positions[ply + 1], stack.moves[ply + 1]
    copy(stack.positions[ply], position)
    outcome, side = rules.play(position, seat, move), stack.seat if rules.is_chance(seat) else seat
    if outcome != ONGOING:
        return _ending(rules, stack, ply, outcome, side, stack.for_points)
    mover = rules.next_seat(position, seat)
    sign = 1 if (stack.seat if rules.is_chance(mover) else mover) == side else -1
    if ply + 1 == stack.depth or judge.stops(rules, position, mover):
        stack.tally[HORIZON] += 1
        return sign * judge.value(rules, position, mover, stack.seat)
    low, high = (alpha, beta) if sign > 0 else (-beta, -alpha)
    key, least, most, choice = _look_up(stack.table, position, mover, stack.depth, ply)
    if least >= high or least == most or most <= low:
        return sign * (most if most <= low else least)
    count, best = rules.legal_moves(position, mover, replies), -np.inf
    if rules.is_chance(mover):  # average the rolls, until the rest cannot matter (Ballard's Star1)
        total, best, left = _total_weight(rules, position, replies, count), 0.0, 1.0
        for index in range(count):
            share = rules.chance(position, replies[index]) / total
            left = max(left - share, 0.0) if index + 1 < count else 0.0
            reach = left * stack.win  # the most that the later rolls can add or take
            if share > 0:
                floor, ceiling = (low - best - reach) / share, (high - best + reach) / share
                value = move_value(
                    rules, judge, stack, ply + 1, mover, replies[index], floor, ceiling
                )
                best += share * value
                if not floor < value < ceiling:
                    best = min(best + reach, low) if value <= floor else max(best - reach, high)
                    break
    else:  # take the best reply, until one is so good that the opponent will not allow it
        judge.sort(rules, position, mover, replies, count, stack.depth - ply - 1)
        _put_first(replies, count, stack.killers[ply] if choice < 0 else choice)
        for index in range(count):
            reply, floor = replies[index], max(low, best)
            value = move_value(rules, judge, stack, ply + 1, mover, reply, floor, high)
            best, choice = max(best, value), reply if value > floor else choice
            if best >= high:
                stack.killers[ply] = reply
                break
    least, most = best if best > low else -np.inf, best if best < high else np.inf
    _remember(stack.table, key, (least, most), stack.depth, ply, choice)
    return sign * best


@inline
def _count_node(tally: Ints) -> None:
    tally[NODES] += 1
    if tally[NODES] % POLLED == 0:
        poll_from_compiled()
    if tally[NODES] == tally[TOO_MANY]:
        raise OutOfTimeError


@inline
def _ending(rules: Any, stack: Stack, ply: int, outcome: int, side: int, for_points: Any) -> float:
    """What a finished game is worth to `side`."""
    if for_points is not None:
        return min(max(rules.margin(stack.positions[ply + 1], side), -stack.win), stack.win)
    if outcome == DRAW:
        return stack.draw if side == stack.seat else -stack.draw
    return (stack.win - stack.haste * ply) * (1 if outcome == side else -1)


@inline
def _total_weight(rules: Any, position: Ints, outcomes: Ints, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += rules.chance(position, outcomes[index])
    if total == 0:
        raise RulesError(BAD_CHANCE)
    return total


@inline
def _look_up(table: Any, position: Ints, seat: int, depth: int, ply: int) -> tuple[Any, ...]:
    """A position's key, the bounds on its value, and the move to try first, as far as known.

    Bounds count only from a search of the same depth, so a table never changes a value.
    """
    key, least, most, move = 0, -np.inf, np.inf, NOBODY
    if table is not None:
        key = digest(position, seat)
        entry = table[key & (len(table) - 1)]
        move = entry.move if entry.key == key else move
        if entry.key == key and entry.depth == depth and entry.ply == ply:
            least, most = entry.low, entry.high
    return key, least, most, move


@inline
def _remember(table: Any, key: int, bounds: Any, depth: int, ply: int, move: int) -> None:
    if table is not None:
        entry = table[key & (len(table) - 1)]
        entry.key, entry.depth, entry.ply, entry.move = key, depth, ply, move
        entry.low, entry.high = bounds


def root_values(
    state: State, judge: Any, stack: Stack, moves: list[int], prune: bool
) -> Iterator[tuple[float, int]]:
    """Each move's value and nodes. With `prune`, only the first of the highest values is exact."""
    alpha, kind = -math.inf, (type(judge), stack.table is None, stack.for_points)
    search = partial(engine_of(state.game).call, move_value, judge, stack, kind=kind)
    for move in moves:
        poll()
        before, value = stack.tally[NODES], search(0, state.player, move, alpha, math.inf)
        alpha = max(alpha, value) if prune else alpha
        yield value, int(stack.tally[NODES] - before)


def shuffled_moves(state: State, seed: int) -> list[int]:
    """The legal moves in random order, so that the first of equals is a random one."""
    return sorted(state.legal(), key=lambda move: derive(seed, move))


@inline
def sort_moves(rules: Any, position: Ints, seat: int, moves: Ints, count: int) -> None:
    """Put the first `count` moves in order of falling promise, to a thousandth, by insertion."""
    for index in range(count):
        promise = int(rules.promise(position, seat, moves[index]) * 1024)
        entry = (promise << MOVE_BITS) | moves[index]  # sorts by promise, and keeps the move
        while index > 0 and moves[index - 1] < entry:
            moves[index] = moves[index - 1]
            index -= 1
        moves[index] = entry
    for index in range(count):
        moves[index] &= (1 << MOVE_BITS) - 1
