"""Alpha-beta with a heuristic of your own, deepened until its budget is spent."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from plylab import jit
from plylab.core import FrozenAgent, Reasons, Rules, State, Thoughts, require_two_players
from plylab.errors import InputError, OutOfTimeError, numbers, one_of
from plylab.jit import NOTHING, Array, Ints, Role, ask, deadline, handle_of, seed_parts
from plylab.search import alphabeta
from plylab.search.alphabeta import DEEPEST, HORIZON, LARGEST_TABLE, WIN, Judge
from plylab.search.playouts import MoveScorer, scorer, takes_fourth

LARGEST = WIN / 1000  # the most that a heuristic can be worth
HASTE = WIN / 1000
PACE = 2e6  # about the most positions that a search stores in a second
_HEURISTIC = Role("heuristic")


@dataclass(frozen=True, kw_only=True, repr=False)
class Deepening(FrozenAgent):
    """Iterative-deepening alpha-beta to a depth, or for a time, around a subclass's judge."""

    depth: int | None = None
    seconds: float | None = None

    _default_budget: ClassVar[dict[str, Any]] = {"depth": 4}

    def _validate(self) -> None:
        self._check_budget("depth", DEEPEST)

    def check(self, game: Rules) -> None:
        super().check(game)
        require_two_players(game, type(self).__name__)

    def _judge(self, state: State, seed: int) -> Any:
        raise NotImplementedError

    def _table(self, state: State) -> Array | None:
        return None

    def _deepen(self, state: State, seed: int, prune: bool) -> Iterator[Reasons]:
        """The moves, best first, after each depth. Depth 1 is finished whatever the time."""
        judge, moves = self._judge(state, seed), alphabeta.shuffled_moves(state, seed)
        stack = alphabeta.new_stack(state, self.depth or DEEPEST, HASTE, 0.0, self._table(state))
        end = math.inf
        with suppress(OutOfTimeError):
            for depth in range(1, stack.depth + 1):
                stack.tally[HORIZON] = 0
                with deadline(end):
                    values = alphabeta.root_values(
                        state, judge, stack._replace(depth=depth), moves, prune
                    )
                if depth == 1 and self.seconds is not None:
                    end = time.perf_counter() + self.seconds  # now that all is compiled
                order = sorted(range(len(moves)), key=lambda index: -values[index])
                moves, scores = [moves[i] for i in order], [values[i] for i in order]
                shown = [score if abs(score) < LARGEST else score * math.inf for score in scores]
                yield {"move": moves, "score": shown, "depth": [depth] * len(moves)}
                if stack.tally[HORIZON] == 0 or (prune and scores[0] > LARGEST):
                    return

    def pick(self, state: State, seed: int) -> int:
        *_, deepest = self._deepen(state, seed, prune=True)
        return deepest["move"][0]

    def reasons(self, state: State, seed: int) -> Reasons:
        *_, deepest = self._deepen(state, seed, prune=False)
        return deepest

    def think(self, state: State, seed: int) -> Thoughts:
        for reasons in self._deepen(state, seed, prune=False):
            yield reasons["move"][0], reasons.copy


class _Heuristic(MoveScorer, Judge):
    """Asks a user's functions what the board is worth to the chooser, and what to try first."""

    def __init__(self, game: Rules, agent: "Negamax") -> None:
        super().__init__(game, agent.weights)
        self.heuristic = handle_of(agent.heuristic, _HEURISTIC, (self.board, 0, self.weights))
        self.order = scorer("order", agent.order, "weights", game) if agent.order else NOTHING

    def value(self, rules: Any, position: Ints, seat: int, chooser: int) -> float:
        rules.cells(position, self.flat)
        value = ask(self.heuristic, (self.board, chooser, self.weights))
        return min(max(value, -LARGEST), LARGEST) * (1 if seat == chooser else -1)

    def sort(
        self, rules: Any, position: Ints, seat: int, moves: Ints, count: int, left: int
    ) -> None:
        if self.order != NOTHING:
            self.rank(self.order, rules, position, seat, moves, count)
        elif left > 1:
            alphabeta.sort_moves(rules, position, seat, moves, count)


@dataclass(frozen=True, repr=False)
class Negamax(Deepening):
    """Alpha-beta with your own heuristic, for two players: 4 plies deep unless told otherwise.

    `heuristic(board, seat, weights)` says what a board is worth to `seat`; a draw is worth 0. It is
    compiled if Numba can, and else runs in Python with a warning. Real wins and losses outrank any
    value, and `analyze` shows them as ±inf. Of equal moves it plays a random one.

    These two change how soon a depth is finished, and never the values that it finds:
    table: remember positions, so that one which is reached twice is searched once.
    order: `(board, seat, move) -> priority`, which may also take `weights`; the highest goes first.
    """

    heuristic: Callable[..., float]
    _: KW_ONLY
    weights: tuple[float, ...] = ()
    table: bool = False
    order: Callable[..., float] | None = None

    def _validate(self) -> None:
        super()._validate()
        if not callable(self.heuristic):
            raise InputError(
                f"{self.heuristic!r} is no heuristic: give a function of (board, seat, weights)"
            )
        self._set(weights=numbers("weights", self.weights))
        one_of("table", self.table, (False, True))
        if self.order is not None:
            takes_fourth("order", self.order, "weights")

    def _judge(self, state: State, seed: int) -> Any:
        judge = _Heuristic(state.game, self)
        seed_parts((judge.heuristic, judge.order), seed)
        return jit.quick_record(judge)

    def _table(self, state: State) -> Array | None:
        if not self.table:
            return None
        half = min((self.depth or 0) / 2, LARGEST_TABLE)  # alpha-beta about halves the depth
        return alphabeta.new_table(
            PACE * self.seconds if self.seconds else 8 * len(state.game.moves) ** half
        )
