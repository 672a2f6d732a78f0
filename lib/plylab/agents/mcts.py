"""Monte Carlo tree search as an agent."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from plylab.agents.base import Agent, Reasons, check_seed
from plylab.agents.playouts import BiasedFill, compiled_playout
from plylab.errors import InputError, number, one_of, positive, whole
from plylab.games.base import Game, require_unchanged
from plylab.games.state import DRAW, ONGOING, State, require_move_left
from plylab.games.y import Y
from plylab.jit.control import poll
from plylab.search import mcts

if TYPE_CHECKING:
    import pandas as pd

SLICE = 0.015  # seconds in compiled code between two looks at the clock and at Interrupt
FIRST_SLICE = 256  # simulations; fewer where the rules or the playout may be slow
MOST_SIMULATIONS = 2_000_000_000
MOST_NODES = 1 << 24


@dataclass(frozen=True, kw_only=True, repr=False)
class MCTS(Agent):
    """UCT with random rollouts, for every game. It plays the most visited move.

    simulations, seconds: the budget a move, one or the other; 10,000 simulations if neither.
    exploration: c in the bound, win rate + c·√(ln N / n), for rewards from 0 to 1.
    max_nodes: once this many positions are in the tree, simulations go on without growing it.
    playout: a `BiasedFill`, or a function `(board, seat, move) -> priority`; rollouts then play
        the legal move of the highest priority, a random one among equals.
    solve: back proven wins, draws and losses up the tree, and stop when the root is proven.
    rave: let a move's results later in a simulation count too; lower `exploration` to about 0.1.
    """

    simulations: int | None = None
    seconds: float | None = None
    exploration: float = 1.414
    max_nodes: int | None = None
    playout: Any = None
    solve: bool = False
    rave: bool = False

    if TYPE_CHECKING:
        _settings: tuple[float, int] = field(init=False)

    def _validate(self) -> None:
        if self.simulations is not None and self.seconds is not None:
            raise InputError("simulations= and seconds= are two budgets: give one of them")
        if self.seconds is not None:
            positive("seconds", self.seconds)
        elif self.simulations is None:
            self._default_budget()
        else:
            self._set(simulations=whole("simulations", self.simulations, 1, MOST_SIMULATIONS))
        if not (
            self.playout is None or isinstance(self.playout, BiasedFill) or callable(self.playout)
        ):
            raise InputError(
                f"playout={self.playout!r} will not do: give pl.BiasedFill(), or a function "
                "(board, seat, move) -> priority"
            )
        cap = MOST_NODES if self.max_nodes is None else self.max_nodes
        settings = (
            number("exploration", self.exploration, 0, 1000),
            whole("max_nodes", cap, 2, MOST_NODES),
        )
        one_of("solve", self.solve, (False, True))
        one_of("rave", self.rave, (False, True))
        self._set(_settings=settings)

    def _default_budget(self) -> None:
        self._derive(simulations=10_000)

    def _check(self, game: Game) -> None:
        super()._check(game)
        if isinstance(self.playout, BiasedFill) and not isinstance(game, Y):
            raise InputError(f"BiasedFill fills Y boards only, not {game!r}: leave playout= out")
        if isinstance(self.playout, BiasedFill):
            require_unchanged(game, "BiasedFill", "legal_moves", "play")

    def search(self, state: State, *, seed: int | None = None) -> Search:
        """A search from `state` that has not begun, to be run and looked into step by step."""
        self._check(require_move_left(state).game)
        return Search(self, state, check_seed(seed), MOST_SIMULATIONS)

    def _move(self, state: State, seed: int) -> int:
        game, budget = state._game, self.simulations or MOST_SIMULATIONS
        if budget > FIRST_SLICE or game._checked or self.playout or self.solve or self.rave:
            return Search(self, state, seed, budget).run()._best
        # A search this small takes as long as making a `Search` for it would.
        poll()
        tree = mcts.used_tree(len(game.moves), len(state._position), budget, seed)
        plain = None, tree, self._settings, state._position, state._seat, budget, None, None, None
        return game._call(mcts.simulate, *plain)[0]

    def _reasons(self, state: State, seed: int) -> Reasons:
        return Search(self, state, seed, self.simulations or MOST_SIMULATIONS).run()._reasons()

    def _think(self, state: State, seed: int) -> Iterator[tuple[int, Callable[[], Reasons]]]:
        search = Search(self, state, seed, self.simulations or MOST_SIMULATIONS)
        for _ in search._slices(self.simulations, self.seconds):
            yield search._best, search._reasons


@dataclass(frozen=True, kw_only=True, repr=False)
class EvilBot(MCTS):
    """The Y player of the yovi project: MCTS with `BiasedFill(side=, neighbor=)` as its playout.

    It thinks for 4.8 seconds unless given another budget.
    """

    max_nodes: int | None = 300_000
    side: float = 50
    neighbor: float = 5

    _plays = Y

    def _validate(self) -> None:
        own = BiasedFill(side=self.side, neighbor=self.neighbor)
        if self.playout not in (None, own):
            raise InputError(
                f"EvilBot has its own playout, {own!r}, so playout={self.playout!r} will not do: "
                "set side= and neighbor=, or use MCTS"
            )
        self._derive(playout=own)
        super()._validate()

    def _default_budget(self) -> None:
        self._derive(seconds=4.8)

    def __repr__(self) -> str:
        return super().__repr__().replace(f", playout={self.playout!r}", "")


class Search:
    """One tree, from `MCTS.search`. Running it in steps gives the same tree as running it once."""

    def __init__(self, agent: MCTS, state: State, seed: int, simulations: int) -> None:
        game = state._game
        self._agent, self._state, self._best = agent, state, 0
        self._tree = mcts.new_tree(len(game.moves), len(state._position), simulations, seed)
        self._amaf = self._played = self._playout = None
        if agent.rave:
            self._amaf = np.empty(len(self._tree[0]), mcts.AMAF)
            self._played = np.empty(len(game.moves), np.int8)
        if agent.playout is not None:
            self._playout = compiled_playout(agent.playout, game)

    def run(self, simulations: int | None = None) -> Search:
        """Run this many more simulations; by default, the agent's budget."""
        if simulations is None:
            budget = self._agent.simulations, self._agent.seconds
        else:
            budget = whole("simulations", simulations, 1, MOST_SIMULATIONS), None
        for _ in self._slices(*budget):
            pass
        return self

    @property
    def simulations(self) -> int:
        """How many simulations have run."""
        return int(self._view.tally[mcts.SIMULATIONS])

    @property
    def nodes(self) -> int:
        """How many positions the tree holds."""
        return int(self._view.tally[mcts.NODES])

    @property
    def path(self) -> tuple[str, ...]:
        """The moves by which the last simulation went down the tree."""
        tree = self._view
        return self._state._names(tree.nodes["move"][tree.path[1 : tree.tally[mcts.LEAF] + 1]])

    @property
    def winner(self) -> int | None:
        """The seat that won the last simulation; None for a draw."""
        outcome = int(self._view.tally[mcts.OUTCOME])
        return outcome if outcome >= 0 and self.simulations else None

    def tree(self, *, depth: int = 3) -> pd.DataFrame:
        """A row for each visited node to `depth`, indexed by its line of moves, the root first."""
        import pandas as pd

        whole("depth", depth, 0)
        nodes, rows = self._view.nodes, []
        queue: list[tuple[int, tuple[str, ...]]] = [(mcts.ROOT, ())] if self.simulations else []
        for slot, line in queue:
            node = nodes[slot]
            rows.append((" ".join(line), len(line), node["seat"], node["visits"], node["wins"]))
            for child in self._children(slot) if len(line) < depth else ():
                if nodes[child]["visits"]:
                    queue.append((child, line + self._state._names([nodes[child]["move"]])))
        columns = ["line", "depth", "seat", "visits", "wins"]
        return pd.DataFrame(rows, columns=columns).set_index("line")

    @property
    def _view(self) -> mcts.Tree:
        return mcts.view(*self._tree, len(self._state._position))

    def _simulate(self, count: int) -> bool:
        """Run a slice, and tell whether more could change the move."""
        state = self._state
        self._best, proven = mcts.simulate(
            state._game._rules,
            self._playout,
            self._tree,
            self._agent._settings,
            state._position,
            state._seat,
            count,
            self._agent.solve or None,
            self._amaf,
            self._played,
        )
        return not proven

    def _slices(self, simulations: int | None, seconds: float | None) -> Iterator[None]:
        """Spend a budget in slices that grow to about SLICE seconds. Their size changes nothing."""
        left, end = simulations or MOST_SIMULATIONS, math.inf
        size = 1 if self._state._game._checked or self._agent.playout else FIRST_SLICE
        if seconds is not None:
            self._simulate(0)  # compile before the clock starts
            size, end = 1, time.perf_counter() + seconds
        while True:
            poll()
            count, began = min(size, left), time.perf_counter()
            undecided = self._simulate(count)
            yield
            left, now = left - count, time.perf_counter()
            if not (left and undecided and now < end):
                return
            pace = count / max(now - began, 1e-6)
            size = max(1, min(8 * count, int(pace * min(SLICE, 0.7 * (end - now)))))

    def _children(self, slot: int) -> range:
        node = self._view.nodes[slot]
        return (
            range(node["first"], node["first"] + node["children"]) if node["children"] else range(0)
        )

    def _line(self, slot: int) -> str:
        """The expected line: this move, then the most visited reply to each."""
        nodes, moves = self._view.nodes, []
        while True:
            moves.append(nodes["move"][slot])
            children = self._children(slot)
            visits = nodes["visits"][children.start : children.stop]
            if not visits.any():
                return " ".join(self._state._names(moves))
            slot = children[visits.argmax()]

    def _reasons(self) -> Reasons:
        tree, slots = self._view, self._children(mcts.ROOT)
        children, total = tree.nodes[slots], tree.nodes["visits"][mcts.ROOT]
        visits = np.where(children["visits"] > 0, children["visits"], np.nan)
        bonus = self._agent.exploration * np.sqrt(np.log(total) / visits)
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
        if self._agent.solve:
            proof = children["proof"]
            won, lost = proof == self._state.player, (proof >= 0) & (proof != self._state.player)
            reasons["score"] = reasons["score"] + 2 * won - 2 * lost
            reasons["proven"] = np.select(
                [proof == ONGOING, proof == DRAW, won], ["", "draw", "win"], "loss"
            )
        return reasons | {"line": [self._line(slot) for slot in slots]}
