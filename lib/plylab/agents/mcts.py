"""Monte Carlo tree search as an agent."""

from __future__ import annotations

import copy
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from plylab.core.agent import Reasons, Thoughts, check_seed
from plylab.core.game import Game
from plylab.core.options import FrozenAgent
from plylab.core.outcomes import LONGEST_GAME
from plylab.core.state import State, require_move_left
from plylab.errors import InputError, number, numbers, one_of, positive, whole
from plylab.jit.callbacks import arguments_of
from plylab.search.following import follow
from plylab.search.parts import Parts, Settings
from plylab.search.playouts import Playout
from plylab.search.scoring import takes_fourth
from plylab.search.selection import FORM, highest_mean
from plylab.search.slices import MOST_SIMULATIONS
from plylab.search.uct_search import Search

MOST_NODES = 1 << 24
MOST_THREADS = 256
EXPLORATION = 1.414
FINALS = {"visits": None, "mean": highest_mean}


@dataclass
class _Memory:
    """What lasts for one game."""

    parts: Parts | None = None
    search: Search | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Memory, ()  # its parts are addresses in this process


@dataclass(frozen=True, kw_only=True, repr=False)
class MCTS(FrozenAgent):
    """UCT with random rollouts, for every game. It plays the most visited move.

    simulations, seconds: the budget a move, one or the other; 10,000 simulations if neither.
    exploration: c in the bound, win rate + c·√(ln N / n), for rewards from 0 to 1.
    max_nodes: once this many positions are in the tree, simulations go on without growing it.
    solve: back proven wins, draws and losses up the tree, and stop when the root is proven.
    rave: let a move's results later in a simulation count too; lower `exploration` to about 0.1.
    expand_after: the visits that a leaf needs before it grows; 1 is the textbook's node a
        simulation. By default it is 1 and a quarter of the number of its siblings.
    reuse: keep the subtree between the moves of a game, and add the budget to it.
    threads: grow so many trees at once, and add up their statistics.

    Your own parts, which `docs/search.md` describes, are compiled if Numba can:
    select: `(child, weights) -> bound`; the child with the highest is followed.
    prior: `(board, seat, move) -> score`; their softmax is `child.prior`. Alone, it makes PUCT.
    playout: `(board, seat, move) -> priority`, or with a fourth argument `step`; rollouts play the
        move of the highest priority, a random one among equals. Or a `BiasedFill`.
    evaluate, cutoff: `(board, seat, weights) -> reward`, asked after so many plies of a rollout.
    final: how the move is chosen: "visits", "mean", or `(child, weights) -> score`.
    weights: numbers for these parts, which compile nothing anew.
    """

    simulations: int | None = None
    seconds: float | None = None
    exploration: float = EXPLORATION
    max_nodes: int | None = None
    playout: Any = None
    solve: bool = False
    rave: bool = False
    select: Any = None
    prior: Any = None
    evaluate: Any = None
    cutoff: int | None = None
    final: Any = "visits"
    weights: tuple[float, ...] = ()
    expand_after: int | None = None
    reuse: bool = False
    threads: int = 1

    _memory = cast("_Memory | None", None)

    def _validate(self) -> None:
        if self.simulations is not None and self.seconds is not None:
            raise InputError("simulations= and seconds= are two budgets: give one of them")
        if self.seconds is not None:
            positive("seconds", self.seconds)
        elif self.simulations is None:
            self._default_budget()
        else:
            self._set(simulations=whole("simulations", self.simulations, 1, MOST_SIMULATIONS))
        self._validate_parts()
        one_of("reuse", self.reuse, (False, True))
        self._set(weights=numbers("weights", self.weights))
        _ = self.settings  # which checks the rest

    @property
    def settings(self) -> Settings:
        """The options as a search takes them."""
        return self._checked

    @cached_property
    def _checked(self) -> Settings:
        threads = whole("threads", self.threads, 1, MOST_THREADS)
        cap = MOST_NODES if self.max_nodes is None else self.max_nodes
        cutoff = (
            None if self.evaluate is None else whole("cutoff", self.cutoff or 0, 0, LONGEST_GAME)
        )
        if self.expand_after is None:
            expand_after = int(cutoff == 0)  # a second visit would only ask the same again
        else:
            expand_after = whole("expand_after", self.expand_after, 1, MOST_SIMULATIONS)
        final = FINALS[self.final] if isinstance(self.final, str) else self.final
        parts = self.select, self.prior, self.evaluate, final
        return Settings(
            self.simulations,
            self.seconds,
            number("exploration", self.exploration, 0, 1000),
            whole("max_nodes", cap, 2 * threads, MOST_NODES),
            self.playout,
            bool(one_of("solve", self.solve, (False, True))),
            bool(one_of("rave", self.rave, (False, True))),
            *parts,
            cutoff,
            self.weights,
            expand_after,
            threads,
            any(part is not None for part in (self.playout, *parts)),
        )

    def _validate_parts(self) -> None:
        if callable(self.playout):
            takes_fourth("playout", self.playout, "step")
        elif not (self.playout is None or isinstance(self.playout, Playout)):
            raise InputError(
                f"playout={self.playout!r} will not do: give pl.BiasedFill(), or a function "
                "(board, seat, move) -> priority"
            )
        if self.select is not None:
            arguments_of("select", self.select, FORM)
            if self.exploration != EXPLORATION:
                warnings.warn(
                    "exploration= has no effect on your own select=: give it weights=", stacklevel=5
                )
        if self.prior is not None:
            takes_fourth("prior", self.prior, "weights")
        if isinstance(self.final, str):
            one_of("final", self.final, FINALS)
        else:
            arguments_of("final", self.final, FORM)
        if self.evaluate is not None:
            arguments_of("evaluate", self.evaluate, "board, seat, weights")
            if isinstance(self.playout, Playout):
                raise InputError(
                    f"{self.playout!r} fills the board, so it cannot stop for evaluate="
                )
        elif self.cutoff is not None:
            raise InputError("cutoff= needs evaluate=, a function (board, seat, weights) -> reward")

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

    def for_game(self) -> MCTS:
        """With `reuse`, it keeps its tree. It looks for edits of its parts at its first move."""
        if not (self.reuse or self.settings.has_parts):
            return self
        player = copy.copy(self)
        player._set(_memory=_Memory())
        return player

    def _begin(self, state: State, seed: int, kept: bool = True) -> Search:
        settings, memory = self._checked, self._memory
        if memory is None:
            return Search(settings, state, seed, 0, kept)
        if settings.has_parts and not (memory.parts and memory.parts.game is state.game):
            memory.parts = Parts(settings, state.game)
        if not self.reuse:
            return Search(settings, state, seed, 0, kept, memory.parts)
        search, memory.search = memory.search, None
        if search is None or not follow(search, state):
            search = Search(settings, state, seed, MOST_SIMULATIONS, True, memory.parts)
        elif memory.parts:
            memory.parts.seed(seed)
        memory.search = search
        return search

    def pick(self, state: State, seed: int) -> int:
        return self._begin(state, seed, False).run().best

    def reasons(self, state: State, seed: int) -> Reasons:
        return self._begin(state, seed).run().reasons()

    def think(self, state: State, seed: int) -> Thoughts:
        search = self._begin(state, seed)
        for _ in search.slices(self.simulations, self.seconds):
            yield search.best, search.reasons
