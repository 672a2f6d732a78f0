"""Alpha-beta with a heuristic of your own, deepened until its budget is spent."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from plylab.core.agent import Reasons, Thoughts
from plylab.core.game import Game, require_two_players
from plylab.core.options import FrozenAgent
from plylab.core.state import State
from plylab.errors import InputError, OutOfTimeError, numbers, positive, whole
from plylab.jit.callbacks import compile_callback
from plylab.jit.control import deadline
from plylab.jit.decorators import Ints
from plylab.search.alphabeta import (
    DEEPEST,
    HORIZON,
    WIN,
    Judge,
    new_stack,
    root_values,
    shuffled_moves,
)

LARGEST = WIN / 1000  # the most that a heuristic can be worth
HASTE = WIN / 1000
NOT_A_NUMBER = "the heuristic returned NaN: it must return a number for every board"


@dataclass(frozen=True, kw_only=True, repr=False)
class Deepening(FrozenAgent):
    """Iterative-deepening alpha-beta to a depth, or for a time, around a subclass's judge."""

    depth: int | None = None
    seconds: float | None = None

    _default_depth = 4

    def _validate(self) -> None:
        if self.depth is not None and self.seconds is not None:
            raise InputError("depth= and seconds= are two budgets: give one of them")
        if self.seconds is not None:
            positive("seconds", self.seconds)
        elif self.depth is None:
            self._derive(depth=self._default_depth)
        else:
            self._set(depth=whole("depth", self.depth, 1, DEEPEST))

    def check(self, game: Game) -> None:
        super().check(game)
        require_two_players(game, type(self).__name__)

    def _judge(self, state: State, seed: int) -> Any:
        raise NotImplementedError

    def _deepen(self, state: State, seed: int, prune: bool) -> Iterator[Reasons]:
        """The moves, best first, after each depth. Depth 1 is finished whatever the time."""
        judge, moves = self._judge(state, seed), shuffled_moves(state, seed)
        stack, end = new_stack(state, self.depth or DEEPEST, HASTE, 0.0), math.inf
        with suppress(OutOfTimeError):
            for depth in range(1, (self.depth or DEEPEST) + 1):
                stack.tally[HORIZON] = 0
                with deadline(end):
                    values = root_values(state, judge, stack, moves, depth, prune)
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


class _Heuristic(Judge):
    """Asks a user's function what the board is worth to the seat that is choosing."""

    def __init__(self, game: Game, weights: tuple[float, ...]) -> None:
        self.board = np.empty(game.shape, np.int8)
        self.flat = self.board.reshape(-1)
        self.weights = np.array(weights, np.float64)

    def value(self, rules: Any, position: Ints, seat: int, chooser: int) -> float:
        rules.cells(position, self.flat)
        value = self.callback(self.board, chooser, self.weights)  # type: ignore[attr-defined]
        if math.isnan(value):
            raise InputError(NOT_A_NUMBER)
        return min(max(value, -LARGEST), LARGEST) * (1 if seat == chooser else -1)


@dataclass(frozen=True, repr=False)
class Negamax(Deepening):
    """Alpha-beta with your own heuristic, for two players: 4 plies deep unless told otherwise.

    `heuristic(board, seat, weights)` says what a board is worth to `seat`; a draw is worth 0. It is
    compiled if Numba can, and else runs in Python with a warning. Real wins and losses outrank any
    value, and `analyze` shows them as ±inf. Of equal moves it plays a random one.
    """

    heuristic: Callable[..., float]
    _: KW_ONLY
    weights: tuple[float, ...] = ()

    def _validate(self) -> None:
        super()._validate()
        if not callable(self.heuristic):
            raise InputError(
                f"{self.heuristic!r} is no heuristic: give a function of (board, seat, weights)"
            )
        self._set(weights=numbers("weights", self.weights))

    def _judge(self, state: State, seed: int) -> Any:
        judge = _Heuristic(state.game, self.weights)
        return compile_callback(self.heuristic, judge, (judge.board, 0, judge.weights), "heuristic")
