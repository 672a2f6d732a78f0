"""Fixed opponents for Connect X: two simple ones, and one that behaves as Kaggle's `negamax`."""

from dataclasses import dataclass
from math import isnan
from typing import Any

import numpy as np

from plylab.agents.base import Agent, Reasons, Scorer
from plylab.games.base import Game, require_unchanged
from plylab.games.connectx import ConnectX
from plylab.games.state import State
from plylab.jit.bits import copy, popcount
from plylab.jit.decorators import Array, Ints, brief, inline, kernel
from plylab.jit.rng import derive

WIN, BLOCK = 200, 100  # scores above any run or centrality


@brief
def _runs(rules: Any, position: Ints, seat: int, out: Ints) -> None:
    """The longest line that each player would make in each column; 0 if it is full."""
    for column in range(rules.columns):
        level = rules._height(position, column)
        if level < rules.rows:
            out[column, 0] = rules._longest_run(position, seat, column, level)
            out[column, 1] = rules._longest_run(position, 1 - seat, column, level)


@dataclass(frozen=True, kw_only=True, repr=False)
class _Tactical(Scorer):
    _plays = ConnectX

    def _check(self, game: Game) -> None:
        super()._check(game)
        require_unchanged(game, type(self).__name__, "legal_moves")

    def _preference(self, game: Any, column: int, run: int) -> float:
        raise NotImplementedError

    def _reasons(self, state: State, seed: int) -> Reasons:
        game: Any = state._game
        runs = np.zeros((game.columns, 2), np.int64)
        _runs(game._rules, state._position, state._seat, runs)
        reasons: Reasons = {"move": [], "score": [], "rule": []}
        for column, (own, other) in enumerate(runs.tolist()):
            if own:
                wins, blocks = own >= game.inarow, other >= game.inarow
                reasons["move"].append(column)
                reasons["score"].append(
                    WIN * wins or BLOCK * blocks or self._preference(game, column, own)
                )
                reasons["rule"].append("win" if wins else "block" * blocks)
        return reasons


@dataclass(frozen=True, kw_only=True, repr=False)
class Greedy(_Tactical):
    """Connect X: wins, else blocks, else makes its longest run. Ties are broken at random."""

    def _preference(self, game: Any, column: int, run: int) -> float:
        return run


@dataclass(frozen=True, kw_only=True, repr=False)
class RuleBased(_Tactical):
    """Connect X: wins, else blocks, else takes the most central column, ties at random."""

    def _preference(self, game: Any, column: int, run: int) -> float:
        return (game.columns - abs(2 * column + 1 - game.columns)) / 2


KAGGLE_PLIES = 4


@inline
def _clustering(rules: Any, position: Ints, seat: int) -> int:
    """The most own pieces beside or below any landing cell; below counts from the third row up."""
    most = 0
    for column in range(rules.columns):
        level = rules._height(position, column)
        if level < rules.rows:
            near = int(rules._owner(position, column - 1, level) == seat)
            near += rules._owner(position, column + 1, level) == seat
            near += level >= 2 and rules._owner(position, column, level - 1) == seat
            most = max(most, near)
    return most


@kernel
def _kaggle_value(rules: Any, stack: Ints, ply: int, seat: int, alpha: int, beta: int) -> int:
    """Twice Kaggle's score of `stack[ply]` for `seat`. It is exact within the window."""
    position, child, pieces = stack[ply], stack[ply + 1], 0
    for word in position:
        pieces += popcount(word)
    left = rules.rows * rules.columns - pieces
    if left == 0:
        return 0
    for column in range(rules.columns):
        if rules._height(position, column) < rules.rows:
            copy(position, child)
            if rules.play(child, seat, column) == seat:
                return left + 1
    if ply == KAGGLE_PLIES:
        return left + 1 + 2 * _clustering(rules, position, seat)
    best = alpha
    for column in range(rules.columns):
        if best < beta and rules._height(position, column) < rules.rows:
            copy(position, child)
            rules.play(child, seat, column)
            best = max(best, -_kaggle_value(rules, stack, ply + 1, 1 - seat, -beta, -best))
    return best


@kernel
def _kaggle_scores(rules: Any, position: Ints, seat: int, stack: Ints, out: Array) -> None:
    """Kaggle's score of each column: infinite for a win, and NaN if it is full."""
    ply: Any = np.int64(1)  # not literals, for which Numba would compile again
    widest: Any = np.int64(999)
    for column in range(rules.columns):
        copy(position, stack[ply])
        if rules._height(position, column) == rules.rows:
            out[column] = np.nan
        elif rules.play(stack[ply], seat, column) == seat:
            out[column] = np.inf
        else:
            out[column] = -_kaggle_value(rules, stack, ply, 1 - seat, -widest, widest) / 2


@dataclass(frozen=True, kw_only=True, repr=False)
class Negamax(Agent):
    """Behaves as the `negamax` agent of Kaggle's Connect X does, quirks included.

    It takes the leftmost win. Otherwise it plays four plies and scores the fifth by its neighbors;
    from left to right, an equal score replaces the best on a coin flip.
    """

    _plays = ConnectX

    def _check(self, game: Game) -> None:
        super()._check(game)
        require_unchanged(game, "Kaggle's negamax", "legal_moves")

    def _reasons(self, state: State, seed: int) -> Reasons:
        game, scores = state._game, np.empty(len(state._game.moves))
        stack = np.empty((KAGGLE_PLIES + 2, len(state._position)), np.int64)
        _kaggle_scores(game._rules, state._position, state._seat, stack, scores)
        legal = {move: score for move, score in enumerate(scores.tolist()) if not isnan(score)}
        return {"move": list(legal), "score": list(legal.values())}

    def _move(self, state: State, seed: int) -> int:
        reasons = self._reasons(state, seed)
        best, top = 0, -np.inf
        for move, score in zip(reasons["move"], reasons["score"], strict=True):
            if score > top or (score == top < np.inf and derive(seed, move) & 1):
                best, top = move, score
        return best

    def __repr__(self) -> str:
        return "kaggle.Negamax()"
