"""Monte Carlo tree search as an agent."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from plylab.core import LONGEST_GAME, OBJECTIVES, Rules, State, engine_of, plays_for_points
from plylab.errors import InputError, number, numbers, one_of, whole
from plylab.jit import arguments_of, effort, poll
from plylab.search import uct
from plylab.search.playouts import Playout, move_arguments
from plylab.search.search import MOST_SIMULATIONS, SearchAgent
from plylab.search.selection import FORM
from plylab.search.uct_search import FIRST_SLICE, Parts, UctSearch, UctTree

MOST_NODES = 1 << 24
MOST_THREADS = 256


class _Unchosen(float):
    """A default, which can be told from the same number given by the user."""


EXPLORATION, WITH_RAVE = _Unchosen(1.414), 0.1


@dataclass(frozen=True, kw_only=True, repr=False)
class MCTS(SearchAgent):
    """UCT with random rollouts, for every game. It plays the most visited move.

    simulations, seconds: the budget a move, one or the other; 10,000 simulations if neither.
    exploration: c in the bound, win rate + c·√(ln N / n), for rewards from 0 to 1. By default
        it is 1.414, or 0.1 with `rave` in a game without dice.
    max_nodes: once this many positions are in the tree, simulations go on without growing it.
    solve: back proven wins, draws and losses up the tree, and stop when the root is proven.
    rave: let a move's results later in a simulation count too.
    expand_after: the visits that a leaf needs before it grows; 1 is the textbook's node a
        simulation. By default it is 1 + k/4, where k is its parent's number of moves.
    reuse: keep the subtree between the moves of a game, and add the budget to it.
    threads: grow so many trees at once, and add up their statistics.
    objective: "win", or "points" to play for the margin, as a lone player does by default.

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
    exploration: float | None = EXPLORATION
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
    objective: str | None = None

    _is_brief = False
    _default_budget: ClassVar[dict[str, Any]] = {"simulations": 10_000}

    def _validate(self) -> None:
        self._check_budget(simulations=MOST_SIMULATIONS, seconds=math.inf)
        self._validate_parts()
        if one_of("objective", self.objective, OBJECTIVES) == "points" and (
            self.solve or isinstance(self.playout, Playout)
        ):
            raise InputError(
                'solve= and BiasedFill only tell who wins: leave out objective="points"'
            )
        for switch in ("solve", "rave", "reuse"):
            one_of(switch, getattr(self, switch), (False, True))
        is_ucb = self.select is None and self.prior is None
        if isinstance(self.exploration, _Unchosen | None):  # None leaves it to the game
            self._set(exploration=None if self.rave and is_ucb else EXPLORATION)
        functions = self.select, self.prior, self.playout, self.evaluate
        self._set(_has_parts=self.final != "visits" or any(f is not None for f in functions))
        self._set(weights=numbers("weights", self.weights))
        _ = self._options  # which checks the rest
        is_plain = not (self._has_parts or self.reuse or self.seconds or self.threads > 1)
        self._set(_is_brief=is_plain and (self.simulations or 0) <= FIRST_SLICE)

    def __repr__(self) -> str:
        return super().__repr__().replace("exploration=None, ", "")

    def options_in(self, game: Rules) -> uct.Options:
        """The options as the compiled search of one thread takes them.

        RAVE explores little, but not with dice: a few bad rolls would bury a good move.
        """
        if self.exploration is None and not engine_of(game).traits.chance:
            return self._options._replace(exploration=WITH_RAVE)
        return self._options

    @cached_property
    def _options(self) -> uct.Options:
        threads = whole("threads", self.threads, 1, MOST_THREADS)
        cap = MOST_NODES if self.max_nodes is None else self.max_nodes
        share_of_cap = -(-whole("max_nodes", cap, 2 * threads, MOST_NODES) // threads)
        least, sixteenths = 1, 1 if self.rave else 4
        if self.expand_after is not None:
            least, sixteenths = whole("expand_after", self.expand_after, 1, MOST_SIMULATIONS), 0
        elif self.evaluate is not None and not self.cutoff:
            sixteenths = 0  # a second visit would only ask the same again
        given = EXPLORATION if self.exploration is None else self.exploration
        exploration = number("exploration", given, 0, 1000)
        return uct.Options(exploration, share_of_cap, least, sixteenths, bool(self.solve) or None)

    def _validate_parts(self) -> None:
        if callable(self.playout):
            move_arguments("playout", self.playout, "step")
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
            move_arguments("prior", self.prior, "weights")
        if isinstance(self.final, str):
            one_of("final", self.final, ("visits", "mean"))
        else:
            arguments_of("final", self.final, FORM)
        if self.evaluate is not None:
            arguments_of("evaluate", self.evaluate, "board, seat, weights")
            whole("cutoff", self.cutoff or 0, 0, LONGEST_GAME)
            if isinstance(self.playout, Playout):
                raise InputError(
                    f"{self.playout!r} fills the board, so it cannot stop for evaluate="
                )
        elif self.cutoff is not None:
            raise InputError("cutoff= needs evaluate=, a function (board, seat, weights) -> reward")

    def check(self, game: Rules) -> None:
        super().check(game)
        plays_for_points(self.objective, game)
        if isinstance(self.playout, Playout):
            self.playout.check(game)

    def pick(self, state: State, seed: int) -> int:
        if not (self._is_brief and engine_of(state.game).is_built_in):
            return super().pick(state, seed)
        poll()  # one slice of a plain search takes less time than all that goes with a `Search`
        tree = UctTree(self, None, state, seed, count := self.simulations or 0)
        effort.simulations += tree.simulate(state, count)[1]
        return tree.best

    def _new_search(self, state: State, seed: int, is_open_ended: bool) -> UctSearch:
        """Within a game, edits of the parts are looked for at the first move only."""
        parts, memory = None, {} if self._memory is None else self._memory
        if plays_for_points(self.objective, state.game) or self._has_parts:
            if "parts" not in memory or memory["parts"].game is not state.game:
                memory["parts"] = Parts(self, state.game)
            parts = memory["parts"]
        room = MOST_SIMULATIONS if is_open_ended else self.simulations or MOST_SIMULATIONS
        return UctSearch(self, parts, state, seed, room)
