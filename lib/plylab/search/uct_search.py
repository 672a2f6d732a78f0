"""One UCT search, from Python: its budget, spent on a tree for each thread."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import wait
from threading import Event
from time import perf_counter
from typing import TYPE_CHECKING, Any

from plylab.core.state import State, require_move_left
from plylab.errors import whole
from plylab.jit.control import poll, stoppable
from plylab.jit.effort import effort
from plylab.jit.rng import derive
from plylab.jobs.threads import GRACE, DaemonPool
from plylab.search import uct
from plylab.search.parts import Parts, Settings
from plylab.search.slices import MOST_SIMULATIONS, slices
from plylab.search.tree import ROOT
from plylab.search.uct_report import Report
from plylab.search.uct_tree import Grower

if TYPE_CHECKING:
    import pandas as pd

    from plylab.core.agent import Reasons


class Search:
    """A search from `MCTS.search`. Running it in steps gives the same tree as running it once."""

    _has_moved, _owed = False, 0.0  # the seconds that moving has taken since the last run

    def __init__(
        self,
        settings: Settings,
        state: State,
        seed: int,
        room: int = 0,
        kept: bool = True,
        parts: Parts | None = None,
    ) -> None:
        """`room` is for so many simulations. Unless `kept`, the thread's next search ends it."""
        room, threads = room or settings.simulations or MOST_SIMULATIONS, settings.threads
        if settings.has_parts:
            parts = parts or Parts(settings, state.game)
            parts.seed(seed)
        self._seed = seed
        self._settings, self._parts, self._state, self._dealt = settings, parts, state, 0
        self._growers = [Grower(settings, parts, state, seed, room, kept)]
        for thread in range(1, threads):
            self._growers.append(Grower(settings, parts, state, derive(seed, thread), room, True))

    @property
    def state(self) -> State:
        """The position at the root."""
        return self._state

    def run(self, simulations: int | None = None) -> Search:
        """Run this many more simulations; by default, the agent's budget."""
        if simulations is None:
            count, seconds = self._settings[:2]
        else:
            count, seconds = whole("simulations", simulations, 1, MOST_SIMULATIONS), None
        if self._has_moved:
            require_move_left(self._state)
        if len(self._growers) > 1:
            self._share(count or MOST_SIMULATIONS, self._less_owed(seconds))
        elif count and 1 < count <= self._growers[0].first_slice:  # one slice needs no clock
            poll()
            self._simulate(count)
        else:
            for _ in self.slices(count, seconds):
                pass
        return self

    def advance(self, move: Any) -> Search:
        """Make a move, or a roll, and keep the subtree below it."""
        began = perf_counter()
        self._state, self._has_moved, self._dealt = self._state.play(move), True, 0
        for grower in self._growers:
            grower.advance(self._state)
        self._owed += perf_counter() - began
        return self

    @property
    def simulations(self) -> int:
        """How many simulations the tree holds."""
        return sum(int(grower.arrays.tally[uct.SIMULATIONS]) for grower in self._growers)

    @property
    def nodes(self) -> int:
        """How many positions the tree holds."""
        return sum(int(grower.arrays.tally[uct.NODES]) for grower in self._growers)

    @property
    def path(self) -> tuple[str, ...]:
        """The moves by which the last simulation went down the tree."""
        tree = self.arrays
        return self._state.names(tree.nodes["move"][tree.path[1 : tree.tally[uct.LEAF] + 1]])

    @property
    def winner(self) -> int | None:
        """The seat that won the last simulation; None for a draw or a cut-off."""
        outcome = int(self.arrays.tally[uct.OUTCOME])
        return outcome if outcome >= 0 and self.simulations else None

    def tree(self, *, depth: int = 3) -> pd.DataFrame:
        """A row for each visited node to `depth`, indexed by its line of moves, the root first."""
        return self._report().table(whole("depth", depth, 0))

    # For agents and reviews.

    @property
    def best(self) -> int:
        """The index of the move to play, so far."""
        if self._settings.final is None and len(self._growers) == 1:
            return self._growers[0].best
        return self._report().best()

    def reasons(self) -> Reasons:
        """The columns of `analyze`, as the search stands."""
        return self._report().reasons()

    def worth(self, seat: int) -> float:
        """Run the agent's budget, and give the mean reward of `seat`, whoever is to move."""
        for grower in self._growers:
            grower.simulate(0)
            grower.arrays.nodes[ROOT].seat = seat
        roots = [grower.arrays.nodes[ROOT] for grower in self.run()._growers]
        return float(sum(root.wins for root in roots) / sum(root.visits for root in roots))

    @property
    def arrays(self) -> uct.Tree:
        """The first thread's tree as the compiled search holds it."""
        return self._growers[0].arrays

    def slices(self, simulations: int | None, seconds: float | None) -> Iterator[None]:
        """Spend a budget in slices. Their size changes nothing, and no thread works between two."""
        simulate = self._simulate if len(self._growers) == 1 else self._share
        return slices(simulate, simulations, self._less_owed(seconds), self._growers[0].first_slice)

    def _less_owed(self, seconds: float | None) -> float | None:
        owed, self._owed = self._owed, 0.0
        return seconds and max(seconds - owed, seconds / 2)

    def _simulate(self, count: int) -> bool:
        proven, done = self._growers[0].simulate(count)
        effort.simulations += done
        return proven

    def _share(self, count: int, seconds: float | None = None) -> bool:
        """Deal the simulations in turn. A proof stops only its own tree, whatever the timing."""
        (first, *others), threads, dealt = self._growers, len(self._growers), self._dealt
        shares = [len(range((k - dealt) % threads, count, threads)) for k in range(threads)]
        self._dealt += count
        first.simulate(0)  # compile on the thread that hears Interrupt, before the clock starts
        end, stop, pool = seconds and perf_counter() + seconds, Event(), DaemonPool(len(others))

        def help_out(thread: int, grower: Grower, share: int) -> tuple[bool, int]:
            if self._parts:
                self._parts.seed(derive(self._seed, thread, dealt))
            with stoppable(stop):
                return grower.spend(share, end)

        jobs = [pool.submit(help_out, k, tree, shares[k]) for k, tree in enumerate(others, 1)]
        try:
            results = [first.spend(shares[0], end), *(job.result() for job in jobs)]
        finally:
            stop.set()
            pool.shutdown(wait=False)
            wait(jobs, timeout=GRACE)
        effort.simulations += sum(done for _, done in results)
        return all(proven for proven, _ in results)

    def _report(self) -> Report:
        trees = [grower.arrays for grower in self._growers]
        return Report(self._settings, self._parts, self._state, trees)
