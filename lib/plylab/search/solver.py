"""The exact solver for one or two players, which remembers all that it has proved.

It searches forward (`solver_forward.py`), unless the game has dice or its positions repeat: then it
works backward (`solver_backward.py`). A value is a margin; or else 1 for a win, less a `TICK` for
each ply that it takes, 0 for a draw, and the opposite for a loss.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from plylab import core
from plylab.core import NOBODY, Reasons, Rules, State, engine_of
from plylab.core.rules import margin_name
from plylab.errors import whole
from plylab.jit import poll
from plylab.jit.decorators import entry_point
from plylab.search import solver_forward as forward
from plylab.search.solver_backward import Graph, TooManyError
from plylab.search.solver_forward import BEST, CROWDED, NODES, TICK

MEGABYTES = 512
FIRST_WORDS, GROWTH = 1 << 17, 8  # a table starts at 1 MB, since clearing a large one takes time
EVEN = TICK / 2  # a bar between a draw and the slowest win
MOST_REMEMBERED = 100_000


class Bounds(NamedTuple):
    """What is proved of a value, and a move that gets the mover at least `low`."""

    low: float = -math.inf
    high: float = math.inf
    move: int = NOBODY


def _next_bar(known: Bounds, for_points: bool, distance: bool) -> float | None:
    """The question that is to narrow the bounds, or None if they say enough."""
    low, high, _ = known
    if low == high:
        return None
    if not for_points and low < EVEN and high > -EVEN:
        return -EVEN if low < -EVEN else EVEN
    if not for_points:
        return None if not distance else low + EVEN if low > 0 else high - EVEN  # one ply sooner
    if math.isinf(low) == math.isinf(high):
        return _just_over(0 if math.isinf(low) else (low + high) / 2)
    # Step away from the one bound, by more where margins are large.
    return _just_over(low + abs(low) / 8) if math.isinf(high) else -_just_over(abs(high) / 8 - high)


def _just_over(value: float) -> float:
    """A bar that no float32, and so no value in the table, can equal."""
    return value + abs(value) * 1e-12 + 1e-50


def _view(state: State) -> int:
    """For whom a state's value is given: the mover, or before a roll seat 0."""
    return max(state.player, 0)


def _plain(margin: float) -> float:
    """A margin as the game gave it, to the seven digits that the table holds."""
    return int(short) if (short := float(str(np.float32(margin)))).is_integer() else short


class Solver:
    """Solves states of one game. Several threads may use it at once."""

    def __init__(self, game: Rules, megabytes: int = MEGABYTES) -> None:
        core.require_two_players(game, "the solver")
        self._game, self._has_dice = game, engine_of(game).traits.chance
        self._most_words = 1 << ((megabytes << 17).bit_length() - 1)
        self._table, self._lock = forward.new_table(FIRST_WORDS), threading.Lock()
        self._graph = Graph(game) if self._has_dice else None
        self._may_fit = bool(game.max_plies)  # such a game mostly has cycles, so a graph may pay
        self._proved: dict[tuple[State, bool], Bounds] = {}
        self._nodes, self._tally = 0, np.zeros(3, np.int64)

    @property
    def positions(self) -> int:
        """How many it has looked at."""
        return (
            self._nodes + int(self._tally[NODES]) + (0 if self._graph is None else len(self._graph))
        )

    def prepare(self, state: State, for_points: bool = False) -> None:
        """Compile the forward search, so that no budget pays for it."""
        if not self._has_dice:
            work = forward.new_work(state, self._table, for_points)
            entry_point(forward.bound, state.rules, work, 0, 0.0)

    def proved(self, state: State, for_points: bool = False) -> Bounds:
        """What is known of a state's value."""
        if state.is_over:
            seat = _view(state)
            score = 2.0 * core.reward(state.outcome, seat, 2) - 1
            value = float(np.float32(core.margin(state.points, seat))) if for_points else score
            return Bounds(value, value)
        return self._proved.get((state, for_points), Bounds())

    def proved_after(self, state: State, move: int, for_points: bool = False) -> Bounds:
        """What is known of a move's value to who makes it."""
        after = state.after(move)
        low, high, _ = self.proved(after, for_points)
        low, high = (low, high) if _view(after) == _view(state) else (-high, -low)
        tick = 0 if for_points or self._has_dice else TICK
        return Bounds(low - tick * np.sign(low) + 0.0, high - tick * np.sign(high) + 0.0, move)

    def solve(self, state: State, for_points: bool = False, distance: bool = False) -> Bounds:
        """Prove the margin, or else who wins, and with `distance` how soon."""
        if len(self._proved) > MOST_REMEMBERED:
            self._proved = {}
        while bar := _next_bar(known := self.proved(state, for_points), for_points, distance):
            self._ask(state, for_points, bar)
        return known

    def value(
        self, state: State, move: int, for_points: bool = False, distance: bool = False
    ) -> float:
        """A move's value to who makes it. Without `distance`, that of a win may be any above 0."""
        if self._graph is not None:  # so that one graph serves all of the moves
            self._ask_backward(state, None)
        self.solve(state.after(move), for_points, distance)
        low, high, _ = self.proved_after(state, move, for_points)
        return high if high < 0 else low

    def beats(self, state: State, move: int, bar: float, for_points: bool = False) -> bool:
        """Whether a move is worth more than `bar`. Such yes-or-no questions are the cheapest."""
        after, tick = state.after(move), 0 if for_points else math.copysign(TICK, bar)
        sign = 1 if _view(after) == _view(state) else -1
        while (known := self.proved_after(state, move, for_points)).low <= bar < known.high:
            self._ask(after, for_points, sign * (bar + tick))
        return known.low > bar

    def best(self, state: State, moves: list[int] | None, for_points: bool, distance: bool) -> int:
        """The first of `moves` that is as good as any; with None, whichever is quickest to find."""
        known = self.solve(state, for_points, distance) if self._graph is None else Bounds()
        moves = moves or sorted(state.legal(), key=lambda move: move != known.move)
        bar = -_just_over(-known.low) if for_points else known.low - EVEN
        all_lose = not (for_points or distance) and known.high < -EVEN
        for move in moves:
            if self._graph is None and (all_lose or self.beats(state, move, bar, for_points)):
                return move
        return max(moves, key=lambda move: self.value(state, move, for_points, distance))

    def table(self, state: State, moves: list[int], for_points: bool, distance: bool) -> Reasons:
        """The columns of `pl.solve` for these moves."""
        found: Reasons = {"move": moves, "score": None}
        if for_points:
            margins = [self.value(state, move, for_points) for move in moves]
            name = margin_name(self._game.players)
            found[name] = margins if self._has_dice else list(map(_plain, margins))
        values = [self.value(state, move, distance=distance) for move in moves]
        if distance:
            found["plies"] = [round((1 - abs(value)) / TICK) if value else None for value in values]
        return found | {"score": values if self._has_dice else np.sign(values).astype(int).tolist()}

    def _ask(self, state: State, for_points: bool, bar: float) -> None:
        """Learn on which side of `bar` the value lies, or else get better means for that."""
        poll()
        if self._graph is not None:
            return self._ask_backward(state, for_points)
        work = forward.new_work(state, self._table, for_points)
        if len(work.table) < self._most_words:
            work.tally[CROWDED] = len(work.table) // 4
        try:
            self._tally = work.tally
            value = forward.bound(state.rules, work, state.player, bar)
        except forward.TooDeepError:
            self._graph, self._may_fit = Graph(self._game), False
        except forward.CrowdedError:
            self._make_room(work.table)
        else:
            known = self.proved(state, for_points)
            found = {"low": value, "move": work.tally[BEST]} if value > bar else {"high": value}
            self._proved[state, for_points] = known._replace(**found)
        finally:
            self._nodes, self._tally = self._nodes + int(work.tally[NODES]), 0 * work.tally
        return None

    def _make_room(self, table: Any) -> None:
        with self._alone():
            if table is self._table:
                self._table = forward.new_table(min(GROWTH * len(table), self._most_words), table)
            if self._may_fit and len(table) > FIRST_WORDS:
                self._graph = Graph(self._game)

    def _ask_backward(self, state: State, for_points: bool | None) -> None:
        """Find a state's value; with None, only list what follows it."""
        with self._alone():
            if (graph := self._graph) is None:
                return
            held_others = len(graph) > 0
            try:
                graph.add(state)
            except TooManyError:
                if held_others:  # it is empty now, so the next try may fit
                    return
                goes_forward, self._may_fit = self._may_fit and not self._has_dice, False
                self._graph = graph if self._has_dice else None
                if not goes_forward:
                    raise
            if self._graph is not None and for_points is not None:
                value = graph.value(state, for_points) * (-1 if state.player == 1 else 1)
                self._proved[state, for_points] = Bounds(value, value)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        while not self._lock.acquire(timeout=0.05):
            poll()
        try:
            yield
        finally:
            self._lock.release()


@lru_cache(maxsize=1)
def _latest(game: Rules, version: Any, megabytes: int) -> Solver:
    return Solver(game, megabytes)


def solver_for(game: Rules, megabytes: int = MEGABYTES) -> Solver:
    """The solver that was used last, with all that it has proved, if it was for these rules."""
    return _latest(game, engine_of(game).version, whole("megabytes", megabytes, 1, 1 << 20))
