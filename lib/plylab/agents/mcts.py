"""Monte Carlo tree search as an agent."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from plylab.core.agent import Reasons, Thoughts, check_seed
from plylab.core.game import Game
from plylab.core.options import FrozenAgent
from plylab.core.state import State, require_move_left
from plylab.errors import InputError, number, one_of, positive, whole
from plylab.search.playouts import Playout
from plylab.search.slices import MOST_SIMULATIONS
from plylab.search.uct_search import Search, Settings

MOST_NODES = 1 << 24


@dataclass(frozen=True, kw_only=True, repr=False)
class MCTS(FrozenAgent):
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
        settings: Settings = field(init=False)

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
            self.playout is None or isinstance(self.playout, Playout) or callable(self.playout)
        ):
            raise InputError(
                f"playout={self.playout!r} will not do: give pl.BiasedFill(), or a function "
                "(board, seat, move) -> priority"
            )
        cap = MOST_NODES if self.max_nodes is None else self.max_nodes
        settings = Settings(
            self.simulations,
            self.seconds,
            number("exploration", self.exploration, 0, 1000),
            whole("max_nodes", cap, 2, MOST_NODES),
            self.playout,
            one_of("solve", self.solve, (False, True)),
            one_of("rave", self.rave, (False, True)),
        )
        self._set(settings=settings)

    def _default_budget(self) -> None:
        self._derive(simulations=10_000)

    def check(self, game: Game) -> None:
        super().check(game)
        if isinstance(self.playout, Playout):
            self.playout.check(game)

    def search(self, state: State, *, seed: int | None = None) -> Search:
        """A search from `state` that has not begun, to be run and looked into step by step."""
        self.check(require_move_left(state).game)
        return Search(self.settings, state, check_seed(seed), MOST_SIMULATIONS)

    def pick(self, state: State, seed: int) -> int:
        return Search(self.settings, state, seed, kept=False).run().best

    def reasons(self, state: State, seed: int) -> Reasons:
        return Search(self.settings, state, seed).run().reasons()

    def think(self, state: State, seed: int) -> Thoughts:
        search = Search(self.settings, state, seed)
        for _ in search.slices(self.simulations, self.seconds):
            yield search.best, search.reasons
