"""One search of AlphaZero's, from Python: its budget, spent in slices, and its tree, kept."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy as np

from plylab.core.agent import Reasons
from plylab.core.outcomes import ONGOING
from plylab.core.state import State, require_move_left
from plylab.errors import whole
from plylab.jit.effort import effort
from plylab.search import puct
from plylab.search.puct_forest import Forest, Network, Settings, width_of
from plylab.search.slices import slices
from plylab.search.tree import ROOT, children_of

if TYPE_CHECKING:
    import pandas as pd

MOST_SLOTS = 1 << 24  # nodes in a tree, or in all the trees of one batch: 600 MB
MOST_VISITS = 1 << 22  # beyond this, a float32 sum of rewards is too coarse
PACE = 300_000  # simulations a second to make room for. Memory costs nothing until it is used.


class GuidedSearch:
    """One tree, from `AlphaZero.search`. Counted steps give the same tree as one run of their sum.

    A search ends early once its root is proven, or its tree is full.
    """

    def __init__(
        self,
        state: State,
        network: Callable[[], Network],
        simulations: int | None,
        seconds: float | None,
        settings: Settings,
        during: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """`network` is asked at each run, so that an edit takes effect. `during` wraps a slice."""
        self._network, self._budget, self._during = network, (simulations, seconds), during
        expected = simulations or 1 + int(min(PACE * (seconds or 0), MOST_VISITS))
        slots = (expected + 1) * width_of([state]) + 1
        most = max(MOST_SLOTS, slots if simulations else 0)
        self._cache = puct.new_cache(state.game, min(16, expected.bit_length()))
        self._forest = Forest([state], settings, self._cache, min(slots, most), most)

    @property
    def state(self) -> State:
        """The position at the root."""
        return self._forest.states[0]

    @property
    def simulations(self) -> int:
        """How many simulations the tree holds."""
        return max(0, int(self._nodes[ROOT].visits) - 1)

    @property
    def nodes(self) -> int:
        """How many positions the tree holds."""
        return int(self._nodes[ROOT].parent)

    @property
    def best(self) -> int:
        """The index of the move to play, so far."""
        return int(self._forest.findings().policy[0].argmax())

    @property
    def _nodes(self) -> Any:
        return self._forest.nodes[0]

    def run(self, simulations: int | None = None) -> GuidedSearch:
        """Run this many more simulations; by default, the agent's budget."""
        for _ in self.slices(simulations):
            pass
        return self

    def slices(self, simulations: int | None = None) -> Iterator[None]:
        """`run`, with a pause after each slice."""
        count, seconds = self._budget
        if simulations is not None:
            count, seconds = whole("simulations", simulations, 1, MOST_VISITS), None
        require_move_left(self.state)
        network = self._network()
        self._cache.keys[:] = -1

        def simulate(more: int) -> bool:
            before = self.simulations
            with self._during():
                self._forest.grow(network, min(before + more + 1, MOST_VISITS), bool(seconds))
            effort.simulations += self.simulations - before
            return self.simulations < before + more or self._nodes[ROOT].proof != ONGOING

        return slices(simulate, count, seconds)

    def advance(self, move: Any) -> GuidedSearch:
        """Make a move at the root, and keep what the search has found under it."""
        self._forest.advance(self.state.play(move), self._network)
        return self

    def tree(self, *, depth: int = 3) -> pd.DataFrame:
        """A row for each visited node to `depth`, indexed by its line of moves, the root first.

        `wins` is the sum of the rewards of `seat`, who moved into the node; at the root, who is to.
        """
        import pandas as pd

        whole("depth", depth, 0)
        nodes, rows = self._nodes, []
        queue: list[tuple[int, tuple[str, ...]]] = [(ROOT, ())] if nodes[ROOT].visits else []
        for slot, line in queue:
            node = nodes[slot]
            seat, prior = (node.seat, node.prior) if line else (self.state.player, np.nan)
            wins = node.wins[seat] if seat >= 0 else np.nan
            rows.append((" ".join(line), len(line), seat, node.visits, wins, prior))
            for child in children_of(node) if len(line) < depth else ():
                if nodes[child].visits:
                    queue.append((child, line + self.state.names([nodes[child].move])))
        columns = ["line", "depth", "seat", "visits", "wins", "prior"]
        return pd.DataFrame(rows, columns=columns).set_index("line")

    def reasons(self) -> Reasons:
        """The columns of `analyze`, as the search stands."""
        found = self._forest.findings()
        moves = np.flatnonzero(found.legal[0])
        columns = {"score": found.policy, "prior": found.priors, "visits": found.visits}
        columns["value"] = found.values
        return {"move": moves} | {name: column[0, moves] for name, column in columns.items()}
