"""The opponent that Kaggle's Connect X calls `negamax`."""

import math
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from plylab.core import FrozenAgent, Reasons, Rules, State, engine_of, require_unchanged
from plylab.games.connectx import ConnectX
from plylab.jit import Array, Ints, copy, derive, kernel, record
from plylab.search.alphabeta import WIN, Judge, Stack, move_value, new_stack

PLIES = 4


class _KaggleJudge(Judge):
    """Twice Kaggle's score. A win in one ends the search there, though more may be had without."""

    def __init__(self, position: Ints) -> None:
        self.child = position.copy()

    def stops(self, rules: Any, position: Ints, seat: int) -> bool:
        for column in range(rules.columns):
            if rules.column_height(position, column) < rules.rows:
                copy(position, self.child)
                if rules.play(self.child, seat, column) == seat:
                    return True
        return False

    def value(self, rules: Any, position: Ints, seat: int, chooser: int) -> float:
        """The cells left, and without a win the most own pieces beside or below a landing cell."""
        left, most = 0, 0
        for column in range(rules.columns):
            level = rules.column_height(position, column)
            left += rules.rows - level
            if level < rules.rows:
                near = int(rules.owner_at(position, column - 1, level) == seat)
                near += rules.owner_at(position, column + 1, level) == seat
                # Kaggle looks below only from the third row up.
                near += level >= 2 and rules.owner_at(position, column, level - 1) == seat
                most = max(most, near)
        return left + 1.0 + (0 if self.stops(rules, position, seat) else 2 * most)


@kernel
def _scores(rules: Any, judge: Any, stack: Stack, position: Ints, seat: int, out: Array) -> None:
    """Kaggle's score of each column: infinite for a win, and NaN if it is full."""
    copy(position, stack.positions[0])
    first: Any = np.int64(0)  # no literal, for which Numba would compile again
    for column in range(rules.columns):
        out[column] = np.nan
        if rules.column_height(position, column) < rules.rows:
            value = move_value(rules, judge, stack, first, seat, column, -np.inf, np.inf)
            out[column] = np.inf if value == WIN else value / 2 + 0.0


@lru_cache(maxsize=64)
def _memory(game: Any, thread: int) -> tuple[Any, Stack]:
    start = game.start()
    return record(_KaggleJudge(start.position)), new_stack(start, PLIES, 0.0, 0.0)


@dataclass(frozen=True, kw_only=True, repr=False)
class KaggleNegamax(FrozenAgent):
    """Behaves as the `negamax` agent of Kaggle's Connect X does, quirks included.

    It takes the leftmost win. Otherwise it plays four plies and scores the fifth by its neighbors;
    from left to right, an equal score replaces the best on a coin flip.
    """

    plays = ConnectX

    def check(self, game: Rules) -> None:
        super().check(game)
        require_unchanged(game, "Kaggle's negamax", "legal_moves", "next_seat")

    def reasons(self, state: State, seed: int) -> Reasons:
        game, scores = state.game, np.empty(len(state.game.moves))
        memory = _memory(game, threading.get_ident())
        engine_of(game).call(_scores, *memory, state.position, state.player, scores)
        legal = {move: score for move, score in enumerate(scores.tolist()) if not math.isnan(score)}
        return {"move": list(legal), "score": list(legal.values())}

    def pick(self, state: State, seed: int) -> int:
        reasons = self.reasons(state, seed)
        best, top = 0, -math.inf
        for move, score in zip(reasons["move"], reasons["score"], strict=True):
            if score > top or (score == top < math.inf and derive(seed, move) & 1):
                best, top = move, score
        return best

    def __repr__(self) -> str:
        return "kaggle.Negamax()"
