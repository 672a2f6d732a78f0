"""Solving backward, for games with dice or with positions that repeat.

All positions that play can reach are listed once, as a graph. Their values to seat 0 then spread
back from the ends of the game, one ply with each sweep. That is value iteration.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from plylab.core import CHANCE, ONGOING, Rules, State, engine_of, has_points, reward
from plylab.core.rules import BAD_CHANCE
from plylab.errors import InputError, RulesError
from plylab.jit import Array, Ints, copy, inline, kernel, poll
from plylab.search.solver_forward import TICK, key_of

MOST_POSITIONS, MOST_EDGES = 10_000_000, 30_000_000
SLOTS = 1 << 24  # of the table that finds a position's number by its key
BATCH = 1 << 20  # words of positions that are made at once
PRECISION = 1e-7  # of a value that is an average, as a share of the largest
FAINT = 2.0**-44  # the share that a ply costs a margin or an average, so that who leads hurries
PLY, SEAT, OUTCOME = -3, -2, -1  # a row is a position, which may end in its ply, and these two
OVER = -4  # in place of a seat


class TooManyError(InputError):
    """Play reaches more positions than fit in memory."""

    listed = 0  # how many were found


class Part(NamedTuple):
    """Some positions, and the moves that lead from them."""

    seats: Array
    outcomes: Array
    margins: Array  # of seat 0
    counts: Array  # of moves
    chances: Array  # of each move, where chance makes it
    targets: Array  # the number of the position that each leads to


@kernel
def _follow(rules: Any, rows: Ints, part: Part, after: Ints, moves: Ints, points: Any) -> int:
    """Make each move in each of `rows`. Write the rows `after` them, and give their number."""
    edge = 0
    for index in range(len(rows)):
        position, seat, total = rows[index, :SEAT], rows[index, SEAT], 0.0
        count = 0 if seat == OVER else rules.legal_moves(position, seat, moves)
        part.counts[index] = count
        if points is not None:
            part.margins[index] = rules.margin(position, 0)
        for move in moves[: count * (seat == CHANCE)]:
            total += rules.chance(position, move)
        if seat == CHANCE and total == 0:
            raise RulesError(BAD_CHANCE)
        for move in moves[:count]:
            part.chances[edge] = rules.chance(position, move) / total if seat == CHANCE else 0
            row = after[edge]
            copy(position, row)
            row[OUTCOME] = rules.play(row[:SEAT], seat, move)
            row[SEAT] = rules.next_seat(row[:SEAT], seat) if row[OUTCOME] == ONGOING else OVER
            edge += 1
    return edge


def _followed(game: Rules, rows: Ints) -> tuple[Part, Ints]:
    """These rows as a part whose targets are yet to be numbered, and the rows of those."""
    seats, outcomes = rows[:, SEAT:].T.astype(np.int8, order="C")
    margins, counts = np.zeros(len(rows), np.float32), np.empty(len(rows), np.uint16)
    after = np.empty((len(rows) * len(game.moves), rows.shape[1]), np.int64)
    part = Part(seats, outcomes, margins, counts, np.empty(len(after)), np.empty(0, np.uint32))
    moves, points = np.empty(len(game.moves), np.int64), has_points(game) or None
    edges = _follow(engine_of(game).rules, rows, part, after, moves, points)
    chances, targets = part.chances[:edges].copy(), np.empty(edges, np.uint32)
    return part._replace(chances=chances, targets=targets), after[:edges]


class _Index(NamedTuple):
    """The numbers of positions."""

    slots: Array  # a hash table of each number plus 1
    keys: Ints  # by number
    plies: Array  # by number: with `max_plies`, how soon play gets there


@inline
def _slot(index: _Index, key: int) -> int:
    """Where a key's number is, or is to go."""
    slot = key % SLOTS
    while index.slots[slot] and index.keys[index.slots[slot] - 1] != key:
        slot = (slot + 1) % SLOTS
    return slot


@kernel
def _number(rows: Ints, targets: Array, index: _Index, known: int, counts_plies: bool) -> int:
    """Number each row, move the new ones to the front, and count them. It may be done again."""
    count = known
    for at in range(len(rows)):
        row, ply = rows[at], rows[at, PLY] * counts_plies
        row[PLY] -= ply  # which makes no other position
        key = key_of(row, 0)
        row[PLY] += ply
        slot = _slot(index, key)
        if not 0 < index.slots[slot] <= count:
            copy(row, rows[count - known])
            index.keys[count], index.plies[count], index.slots[slot] = key, ply, count + 1
            count += 1
        targets[at] = index.slots[slot] - 1
    return count - known


@kernel
def _sweep(part: Part, old: Array, new: Array, first: int, timed: bool, only_down: bool) -> float:
    """Look one ply ahead from each position of a part. Give the largest change of a value."""
    start, change = np.uint64(0), 0.0  # unsigned, so that Numba tests for no negative index
    for index in range(len(part.seats)):
        seat, stop, before = part.seats[index], start + part.counts[index], old[first + index]
        value, sign = before, 1.0 - 2 * seat
        if seat == CHANCE:
            value = 0.0
            for edge in range(start, stop):
                value += part.chances[edge] * old[part.targets[edge]]
        elif seat != OVER:
            best = -np.inf
            for edge in range(start, stop):
                best = max(best, sign * old[part.targets[edge]])
            value = sign * (best - TICK * np.sign(best) if timed else best * (1 - FAINT))
        value = min(value, before) if only_down else value
        new[first + index], start, change = value, stop, max(change, abs(value - before))
    return change


class _Listed(NamedTuple):
    """How far the listing has come. It is replaced whole, so Interrupt cannot tear it."""

    known: int = 0  # positions that have a number
    parts: tuple[Part, ...] = ()  # the first of those, which have been followed
    waiting: tuple[Ints, ...] = ()  # the rows of the others
    is_cut: bool = False  # whether `max_plies` has ended a line


class _Values(NamedTuple):
    """The value of each position, after some sweeps."""

    values: Array
    spare: Array  # for the next sweep to write into
    scale: float  # the largest that there can be
    sweeps: int = 0
    change: float = math.inf  # the largest in the last sweep, as a share of the scale


class Graph:
    """The positions that play reaches from some states, nearest first."""

    def __init__(self, game: Rules, most: int | None = None) -> None:
        self._game, self._has_dice = game, engine_of(game).traits.chance
        self._most = most or MOST_POSITIONS
        self._clear()

    def _clear(self) -> None:
        index = _Index(
            np.zeros(SLOTS, np.uint32), np.empty(SLOTS, np.int64), np.empty(SLOTS, np.uint32)
        )
        self._listed, self._index, self._root = _Listed(), index, b""
        self._found: dict[bool, _Values] = {}  # by whether they are margins

    def __len__(self) -> int:
        return self._listed.known

    def add(self, state: State) -> int:
        """List all that can follow a state, and give its number."""
        rows, number = np.array([[*state.position, state.player, ONGOING]]), np.empty(1, np.uint32)
        if self._listed.waiting and self._root != rows.tobytes():
            self._clear()  # the listing that was stopped may be far larger than this one
        was_cut, known, self._root = self._listed.is_cut, len(self), rows.tobytes()
        if not self._listed.waiting:
            self._take(rows, number, self._listed)
            if was_cut and (number[0] >= known or rows[0, PLY] < self._index.plies[number[0]]):
                self._clear()  # from here, play goes on past where those lines were cut
                return self.add(state)
        self._list()
        self._take(rows, number, self._listed)
        return int(number[0])

    def whole(self) -> Part:
        """All positions as one part."""
        return Part(*map(np.concatenate, zip(*self._listed.parts, strict=True)))

    def value(self, state: State, for_points: bool) -> float:
        """What a state is worth to seat 0."""
        number, limit = self.add(state), self._game.max_plies
        if self._has_dice and not limit:
            return float(self._without_end(for_points)[number])
        left = limit - state.position[-1] if limit else MOST_POSITIONS
        return float(self._within(left, for_points)[number])

    def _take(self, rows: Ints, targets: Array, listed: _Listed) -> None:
        limit = self._game.max_plies
        is_cut = listed.is_cut or bool(limit and (rows[:, PLY] >= limit).any())
        new = _number(rows, targets, self._index, listed.known, bool(limit))
        waiting = (*listed.waiting, rows[:new].copy()) if new else listed.waiting
        self._listed = _Listed(listed.known + new, listed.parts, waiting, is_cut)

    def _list(self) -> None:
        while waiting := self._listed.waiting:
            poll()
            known, parts, _, is_cut = self._listed
            if known > self._most or sum(len(part.targets) for part in parts) > MOST_EDGES:
                self._clear()
                error = TooManyError(
                    f"with dice, or with positions that repeat, the solver must list all that play "
                    f"reaches, and here that is over {self._most:,} positions or "
                    f"{MOST_EDGES:,} moves: take a smaller game or a later position"
                )
                error.listed = known
                raise error
            size = 1 + BATCH // (len(self._game.moves) * waiting[0].shape[1])
            rows, rest = waiting[0][:size], waiting[0][size:]
            part, after = _followed(self._game, rows)
            waiting, self._found = (rest, *waiting[1:]) if len(rest) else waiting[1:], {}
            self._take(after, part.targets, _Listed(known, (*parts, part), waiting, is_cut))

    def _begin(self, for_points: bool) -> _Values:
        """Finished games have their values. The others are worth what they would if drawn now."""
        parts = self._listed.parts
        outcomes = np.concatenate([part.outcomes for part in parts])
        values = np.where(outcomes == ONGOING, 0, 2.0 * reward(outcomes, 0, 2) - 1)
        if for_points:
            values = np.concatenate([part.margins for part in parts], dtype=float)
            values[outcomes == ONGOING] *= bool(self._game.max_plies)  # endless play pays nothing
        return _Values(
            values, values.copy(), max(float(abs(values).max()), 1e-30) if for_points else 1
        )

    def _swept(self, old: _Values, timed: bool = False, only_down: bool = False) -> _Values:
        poll()
        new, change, first = old.spare, 0.0, 0
        for part in self._listed.parts:
            change = max(change, _sweep(part, old.values, new, first, timed, only_down))
            first += len(part.seats)
        return _Values(new, old.values, old.scale, old.sweeps + 1, change / old.scale)

    def _within(self, plies: int, for_points: bool) -> Array:
        """The values if the game is drawn after so many plies: one sweep for each.

        No sweep changes a value by more than the one before did, so the last ones can be spared.
        """
        found = self._found.get(for_points)
        found = found if found and found.sweeps <= plies else self._begin(for_points)
        while found.sweeps < plies and found.change * (plies - found.sweeps) > PRECISION:
            found = self._swept(found, timed=not (for_points or self._has_dice))
            self._found[for_points] = found
        return found.values

    def _without_end(self, for_points: bool) -> Array:
        """The values with dice, if endless play is a draw.

        Plain sweeps can stop at a value that only a cycle holds up. So these rise from below, where
        endless play is a loss. Then all values under 0 are lifted to 0 and let fall, to find those
        that a cycle can keep from falling. If any stay higher, the values rise again from there.
        """

        def settled(found: _Values, only_down: bool) -> _Values:
            while (found := self._swept(found, only_down=only_down)).change > PRECISION / 1e4:
                if not only_down:
                    self._found[for_points] = found
            return found

        if (floor := self._found.get(for_points)) and floor.change == 0:
            return floor.values
        goes_on = np.concatenate([part.outcomes == ONGOING for part in self._listed.parts])
        if floor is None:
            floor = self._begin(for_points)
            floor.values[goes_on] = -floor.scale
        while True:
            floor = settled(floor, only_down=False)
            lifted = np.where(goes_on, np.maximum(floor.values, 0), floor.values)
            fallen = settled(floor._replace(values=lifted, spare=lifted.copy()), only_down=True)
            if (fallen.values - floor.values).max() < PRECISION * floor.scale:
                self._found[for_points] = floor._replace(change=0)
                return floor.values
            floor = fallen
