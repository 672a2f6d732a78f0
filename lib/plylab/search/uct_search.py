"""One UCT search, from Python: its budget, spent in slices, and what it has found."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from plylab.core.agent import Reasons
from plylab.core.engine import engine_of
from plylab.core.outcomes import DRAW, ONGOING
from plylab.core.state import State
from plylab.errors import whole
from plylab.jit.control import poll
from plylab.jit.effort import effort
from plylab.search import uct
from plylab.search.playouts import compiled_playout
from plylab.search.slices import MOST_SIMULATIONS, slices
from plylab.search.tree import FEW_MOVES, ROOT, children_of, wins_and_losses

if TYPE_CHECKING:
    import pandas as pd

FIRST_SLICE = 256  # simulations; fewer where the rules or the playout may be slow


class Settings(NamedTuple):
    """The options of `MCTS`, checked."""

    simulations: int | None
    seconds: float | None
    exploration: float
    max_nodes: int
    playout: Any
    solve: bool
    rave: bool


class Search:
    """One tree, from `MCTS.search`. Running it in steps gives the same tree as running it once."""

    def __init__(
        self, settings: Settings, state: State, seed: int, room: int = 0, kept: bool = True
    ) -> None:
        """`room` is for so many simulations. Unless `kept`, the thread's next search ends it."""
        game, room = state.game, room or settings.simulations or MOST_SIMULATIONS
        self._settings, self._state, self._engine = settings, state, engine_of(game)
        self.best = 0  # the index of the move to play, so far
        moves, words = len(game.moves), len(state.position)
        self._room = slots = uct.most_slots(moves, room)
        self._grows = moves > FEW_MOVES  # then few of them may be legal
        # A user's code may be slow, or search in its turn.
        is_ours = settings.playout is None and not (self._engine.checked or self._grows)
        self._first_slice = FIRST_SLICE if is_ours else 1
        if is_ours and not kept and room <= FIRST_SLICE:
            self._tree = uct.used_tree(moves, words, slots, seed)
        else:
            slots = min(slots, 16 * moves) if self._grows else slots
            self._tree = uct.new_tree(moves, words, slots, seed)
        self._amaf = self._played = self._playout = None
        if settings.rave:
            self._amaf = np.empty(len(self._tree[0]), uct.AMAF)
            self._played = np.empty(len(game.moves), np.int8)
        if settings.playout is not None:
            self._playout = compiled_playout(settings.playout, game)

    def run(self, simulations: int | None = None) -> Search:
        """Run this many more simulations; by default, the agent's budget."""
        if simulations is None:
            count, seconds = self._settings[:2]
        else:
            count, seconds = whole("simulations", simulations, 1, MOST_SIMULATIONS), None
        if count and 1 < count <= self._first_slice:  # one slice needs no clock
            poll()
            self._simulate(count)
        else:
            for _ in self.slices(count, seconds):
                pass
        return self

    @property
    def simulations(self) -> int:
        """How many simulations have run."""
        return int(self.arrays.tally[uct.SIMULATIONS])

    def worth(self, seat: int) -> float:
        """Run the agent's budget, and give the mean reward of `seat`, whoever is to move."""
        self._simulate(0)
        self.arrays.nodes[ROOT].seat = seat
        root = self.run().arrays.nodes[ROOT]
        return float(root.wins / root.visits)

    @property
    def nodes(self) -> int:
        """How many positions the tree holds."""
        return int(self.arrays.tally[uct.NODES])

    @property
    def path(self) -> tuple[str, ...]:
        """The moves by which the last simulation went down the tree."""
        tree = self.arrays
        return self._state.names(tree.nodes["move"][tree.path[1 : tree.tally[uct.LEAF] + 1]])

    @property
    def winner(self) -> int | None:
        """The seat that won the last simulation; None for a draw."""
        outcome = int(self.arrays.tally[uct.OUTCOME])
        return outcome if outcome >= 0 and self.simulations else None

    def tree(self, *, depth: int = 3) -> pd.DataFrame:
        """A row for each visited node to `depth`, indexed by its line of moves, the root first."""
        import pandas as pd

        whole("depth", depth, 0)
        nodes, rows = self.arrays.nodes, []
        queue: list[tuple[int, tuple[str, ...]]] = [(ROOT, ())] if self.simulations else []
        for slot, line in queue:
            node = nodes[slot]
            rows.append((" ".join(line), len(line), node["seat"], node["visits"], node["wins"]))
            for child in self._children(slot) if len(line) < depth else ():
                if nodes[child]["visits"]:
                    queue.append((child, line + self._state.names([nodes[child]["move"]])))
        columns = ["line", "depth", "seat", "visits", "wins"]
        return pd.DataFrame(rows, columns=columns).set_index("line")

    @property
    def arrays(self) -> uct.Tree:
        """The tree as the compiled search holds it."""
        return uct.view(*self._tree, len(self._state.position))

    def slices(self, simulations: int | None, seconds: float | None) -> Iterator[None]:
        """Spend a budget in slices. Their size changes nothing."""
        return slices(
            self._grow if self._grows else self._simulate, simulations, seconds, self._first_slice
        )

    def _grow(self, count: int) -> bool:
        while (part := self._make_room(count)) < count and not self._simulate(part):
            count -= part
        return self._simulate(count)

    def _make_room(self, count: int) -> int:
        """Enlarge the tree if it is half full, and tell how many of `count` are sure to fit."""
        moves, slots, used = (
            len(self._state.game.moves),
            len(self._tree[0]),
            self.arrays.tally[uct.SLOTS],
        )
        if 2 * used > slots and slots < self._room:
            slots = min(2 * slots, self._room)
            self._tree = uct.enlarged(self._tree, slots)
            self._amaf = None if self._amaf is None else np.resize(self._amaf, slots)
        return count if slots == self._room else min(count, int(slots - used - 1) // moves)

    def _simulate(self, count: int) -> bool:
        """Run a slice, and tell whether the root is proven."""
        state, engine = self._state, self._engine
        _, _, exploration, max_nodes, _, solve, rave = self._settings
        args = (
            self._playout,
            self._tree,
            (exploration, max_nodes),
            state.position,
            state.player,
            count,
            True if solve else None,
            self._amaf,
            self._played,
        )
        kind = type(self._playout), solve, rave
        simulate = engine.entries.get(kind) or engine.entry(kind, uct.simulate, args)
        self.best, proven, done = simulate(*args)
        effort.simulations += done
        return proven

    def _children(self, slot: int) -> range:
        node = self.arrays.nodes[slot]
        return children_of(node) if node.children else range(0)

    def _line(self, slot: int) -> str:
        """The expected line: this move, then the most visited reply to each."""
        nodes, moves = self.arrays.nodes, []
        while True:
            moves.append(nodes["move"][slot])
            children = self._children(slot)
            visits = nodes["visits"][children.start : children.stop]
            if not visits.any():
                return " ".join(self._state.names(moves))
            slot = children[visits.argmax()]

    def reasons(self) -> Reasons:
        """The columns of `analyze`, as the search stands."""
        tree, slots = self.arrays, self._children(ROOT)
        children, total = tree.nodes[slots], tree.nodes["visits"][ROOT]
        visits = np.where(children["visits"] > 0, children["visits"], np.nan)
        bonus = uct.bonus(visits, total, self._settings.exploration)
        reasons = {
            "move": children["move"],
            "score": children["visits"] / total,
            "visits": children["visits"].astype(np.int64),
            "win_rate": children["wins"] / visits,
            "exploration": bonus,
            "ucb": tree.value[slots] + bonus,
        }
        if self._amaf is not None:
            reasons["amaf"] = self._amaf["wins"][slots] / self._amaf["visits"][slots]
        if self._settings.solve:
            proof = children["proof"]
            won, lost = wins_and_losses(children, self._state.player)
            reasons["score"] = reasons["score"] + 2 * won - 2 * lost
            reasons["proven"] = np.select(
                [proof == ONGOING, proof == DRAW, won], ["", "draw", "win"], "loss"
            )
        return reasons | {"line": [self._line(slot) for slot in slots]}
