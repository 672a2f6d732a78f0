"""What a tree search is from Python: a budget, spent in slices, and a tree that follows its game.

Compiled code hears neither the clock nor Interrupt, so Python looks at both between two slices.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from math import inf
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

from plylab.core import FrozenAgent, Reasons, State, Thoughts, check_seed, require_move_left
from plylab.errors import whole
from plylab.jit import poll

if TYPE_CHECKING:
    import pandas as pd

SLICE = 0.015  # seconds
MOST_SIMULATIONS = 2_000_000_000


def slices(
    simulate: Callable[[int], bool], simulations: int | None, seconds: float | None, size: int = 1
) -> Iterator[None]:
    """Yield after each `simulate(count)`, until the budget is spent or that returns True.

    A counted budget begins with a slice of `size`, and the slices grow to about SLICE seconds.
    """
    left, end = simulations or MOST_SIMULATIONS, inf
    if seconds is not None:
        simulate(0)  # compile before the clock starts
        size, end = 1, perf_counter() + seconds
    while True:
        poll()
        count, began = size if size < left else left, perf_counter()
        is_settled = simulate(count)
        yield
        left -= count
        if is_settled or not left or (now := perf_counter()) >= end:
            return
        pace = count / max(now - began, 1e-6)
        size = max(1, min(8 * count, int(pace * min(SLICE, 0.7 * (end - now)))))


class Search:
    """A search from an agent's `search`. Counted steps give the same tree as one run of their sum.

    It ends early once its root is proven.
    """

    most_simulations = MOST_SIMULATIONS
    _first_slice, _owed = 1, 0.0  # the seconds that moving has taken since the last run

    def __init__(self, state: State, simulations: int | None, seconds: float | None) -> None:
        self._state, self._budget = state, (simulations, seconds)

    @property
    def state(self) -> State:
        """The position at the root."""
        return self._state

    def run(self, simulations: int | None = None) -> Self:
        """Run this many more simulations; by default, the agent's budget."""
        if simulations is None:
            self._spend(*self._start(*self._budget))
        else:
            count = whole("simulations", simulations, 1, self.most_simulations)
            self._spend(*self._start(count, None))
        return self

    def steps(self) -> Iterator[None]:
        """Run the agent's budget, with a pause after each slice."""
        return slices(self._simulate, *self._start(*self._budget), self._first_slice)

    def advance(self, move: Any) -> Self:
        """Make a move, or a roll, and keep the subtree below it."""
        began = perf_counter()
        self._state = self._state.play(move)
        self._keep_below(self._state.played[-1])
        self._owed += perf_counter() - began
        return self

    def follow(self, state: State, seed: int) -> bool:
        """Advance along the history of `state`, and tell whether that leads to it."""
        played = self._state.played
        if state.origin != self._state.origin or state.played[: len(played)] != played:
            return False
        for name in state.names(state.played[len(played) :]):
            self.advance(name)
        return True

    def tree(self, *, depth: int = 3) -> pd.DataFrame:
        """A row for each visited node to `depth`, indexed by its line of moves, the root first.

        `wins` is the sum of the rewards of `seat`, who moved into the node; at the root, who is to.
        """
        import pandas as pd

        rows = list(self._rows(whole("depth", depth, 0)))
        columns = None if rows else ["line", "depth", "seat", "visits", "wins"]
        return pd.DataFrame(rows, columns=columns).set_index("line")

    def _start(self, count: int | None, seconds: float | None) -> tuple[int | None, float | None]:
        """Get ready for a run. Give its budget, less the time spent on moving, up to half."""
        if self._owed:
            require_move_left(self._state)
        owed, self._owed = self._owed, 0.0
        return count, seconds and max(seconds - owed, seconds / 2)

    def _spend(self, count: int | None, seconds: float | None) -> None:
        for _ in slices(self._simulate, count, seconds, self._first_slice):
            pass

    # What UCT and PUCT each do in their own way.

    @property
    def best(self) -> int:
        """The index of the move to play, so far."""
        raise NotImplementedError

    def reasons(self) -> Reasons:
        """The columns of `analyze`, as the search stands."""
        raise NotImplementedError

    def _simulate(self, count: int) -> bool:
        """Run so many simulations, and tell whether more would be of no use."""
        raise NotImplementedError

    def _keep_below(self, move: int) -> None:
        raise NotImplementedError

    def _rows(self, depth: int) -> Iterator[dict[str, Any]]:
        raise NotImplementedError


class _Memory(dict[str, Any]):
    """What an agent keeps for one game. A copy is empty, since it holds addresses."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Memory, ()


class SearchAgent(FrozenAgent):
    """An agent that plays by a `Search`. With `reuse`, it keeps that from move to move."""

    reuse: bool | None
    _has_parts = False  # whether it has functions of the user's, which hold for a whole game
    _memory: Any = None  # only the copy that `for_game` makes has one

    @property
    def reuses(self) -> bool:
        """Whether it keeps its search from move to move."""
        return bool(self.reuse)

    def _new_search(self, state: State, seed: int, is_open_ended: bool) -> Search:
        """A search with room for one budget, or for as many as may come."""
        raise NotImplementedError

    def search(self, state: State, *, seed: int | None = None) -> Search:
        """A search from `state` that has not begun, to be run and looked into step by step."""
        self.check(require_move_left(state).game)
        return self._new_search(state, check_seed(seed), True)

    def for_game(self) -> Self:
        if not (self.reuses or self._has_parts):
            return self
        player = copy.copy(self)
        player._set(_memory=_Memory())
        return player

    def _search_at(self, state: State, seed: int) -> Search:
        """The kept search, moved on to `state` if the game led there; otherwise a new one."""
        if self._memory is None or not self.reuses:
            return self._new_search(state, seed, False)
        search = self._memory.pop("search", None)  # so that Interrupt leaves none half moved
        if search is None or not search.follow(state, seed):
            search = self._new_search(state, seed, True)
        return self._memory.setdefault("search", search)

    def pick(self, state: State, seed: int) -> int:
        return self._search_at(state, seed).run().best

    def reasons(self, state: State, seed: int) -> Reasons:
        return self._search_at(state, seed).run().reasons()

    def think(self, state: State, seed: int) -> Thoughts:
        search = self._search_at(state, seed)
        for _ in search.steps():
            yield search.best, search.reasons
