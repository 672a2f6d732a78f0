"""The seven-row agent of the VirtusUP Connect X project.

`cell_value` and `fit_terms` need nothing but Python, so their own source is what goes to Kaggle.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from plylab.core import Reasons, Rules, Scorer, State, require_unchanged
from plylab.errors import InputError, numbers, one_of
from plylab.games.connectx import ConnectX
from plylab.jit import Array, Ints, brief, inline


@inline
def cell_value(
    board: Any, size: tuple[int, int, int], cell: int, seat: int, weights: Any, bonus: float
) -> float:
    """Slide a window along the four rows through `cell`, as if `seat` had a piece there.

    A window that is on the board and free of opposing pieces scores by the pieces that it lacks:
    two, one or none. `board` is flat, with -1 for empty.
    """
    rows, columns, inarow = size
    row, column, value = cell // columns, cell % columns, 0.0
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        for first in range(1 - inarow, 1):
            lacking = 0
            for step in range(first, first + inarow):
                r, c = row + step * down, column + step * across
                if not (0 <= r < rows and 0 <= c < columns) or board[r * columns + c] == 1 - seat:
                    break
                lacking += step != 0 and board[r * columns + c] != seat
            else:
                if lacking <= 2:
                    value += weights[2 - lacking] + (bonus if lacking == 0 else 0)
    return value


@inline
def fit_terms(
    board: Any, size: tuple[int, int, int], column: int, seat: int, weights: Any
) -> tuple[float, float, float]:
    """The mover's value on the landing cell, the opponent's there, and the opponent's above it."""
    rows, columns, _ = size
    cell = (rows - 1) * columns + column
    while board[cell] != -1:
        cell -= columns
    attack = cell_value(board, size, cell, seat, weights, weights[3])
    defense = cell_value(board, size, cell, 1 - seat, weights, 0.0)
    above = cell - columns
    gift = cell_value(board, size, above, 1 - seat, weights, 0.0) if above >= 0 else 0.0
    return attack, defense, gift


@brief
def _survey(
    rules: Any, position: Ints, seat: int, weights: Array, defend: bool, board: Array, out: Array
) -> int:
    """Fill `out[column]` with the fit and its terms, and return the leftmost fittest column."""
    rules.cells(position, board)
    size, best = (rules.rows, rules.columns, rules.inarow), -1
    for column in range(rules.columns):
        if board[column] == -1:
            attack, defense, gift = fit_terms(board, size, column, seat, weights)
            out[column, 0] = attack + defense - gift if defend else attack
            out[column, 1], out[column, 2], out[column, 3] = attack, defense, gift
            if best < 0 or out[column, 0] > out[best, 0]:
                best = column
    return best


@dataclass(frozen=True, kw_only=True, repr=False)
class SevenRow(Scorer):
    """Plays the fittest column of Connect X, the leftmost among equals.

    weights: for a window that lacks two pieces, one and none, and a bonus for its own full window.
    defend: a column's fit is attack + defense - gift; without, it is the attack alone.
    """

    weights: Sequence[float] = (2, 6, 50, 50)
    defend: bool = True

    plays = ConnectX

    def _validate(self) -> None:
        self._set(weights=numbers("weights", self.weights))
        if len(self.weights) != 4 or not all(0 <= weight <= 1e9 for weight in self.weights):
            raise InputError(
                f"weights={self.weights} will not do: give four numbers from 0 to 1e9, such as "
                "(2, 6, 50, 50)"
            )
        one_of("defend", self.defend, (False, True))
        self._set(_weights=np.array(self.weights, np.float64))

    def check(self, game: Rules) -> None:
        super().check(game)
        require_unchanged(game, "SevenRow", "legal_moves")

    def _fits(self, state: State) -> tuple[int, Array]:
        rows, columns = state.game.shape
        board, out = np.empty(rows * columns, np.int8), np.empty((columns, 4))
        weights = self._weights  # type: ignore[attr-defined]
        defend = bool(self.defend)
        return _survey(state.rules, state.position, state.player, weights, defend, board, out), out

    def candidates(self, state: State) -> list[int]:
        return [self._fits(state)[0]]

    def reasons(self, state: State, seed: int) -> Reasons:
        moves = state.legal()
        names = ("score", "attack", "defense", "gift")[: 4 if self.defend else 2]
        return {"move": moves} | dict(zip(names, self._fits(state)[1][moves].T, strict=False))
