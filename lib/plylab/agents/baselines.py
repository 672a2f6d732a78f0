"""The fixed opponents: a random player, alpha-beta with no heuristic, and two for Connect X."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from plylab.core import (
    FrozenAgent,
    Reasons,
    Rules,
    Scorer,
    State,
    require_two_players,
    require_unchanged,
)
from plylab.errors import whole
from plylab.games.connectx import ConnectX
from plylab.jit import Ints, brief, record
from plylab.search.alphabeta import DEEPEST, WIN, Judge, new_stack, root_values, shuffled_moves

WINS, BLOCKS = 200, 100  # scores above any run or centrality


@dataclass(frozen=True, kw_only=True, repr=False)
class Random(Scorer):
    """Plays each legal move with equal chance."""

    def candidates(self, state: State) -> list[int]:
        return state.legal()

    def reasons(self, state: State, seed: int) -> Reasons:
        moves = state.legal()
        return {"move": moves, "score": [1 / len(moves)] * len(moves)}


@brief
def _runs(rules: Any, position: Ints, seat: int, out: Ints) -> None:
    """The longest line that each player would make in each column; 0 if it is full."""
    for column in range(rules.columns):
        level = rules.column_height(position, column)
        if level < rules.rows:
            out[column, 0] = rules.longest_run(position, seat, column, level)
            out[column, 1] = rules.longest_run(position, 1 - seat, column, level)


@dataclass(frozen=True, kw_only=True, repr=False)
class Tactical(Scorer):
    """Wins if it can, else blocks, and else plays the column that it prefers."""

    plays = ConnectX

    def check(self, game: Rules) -> None:
        super().check(game)
        require_unchanged(game, type(self).__name__, "legal_moves")

    def _preference(self, game: Any, column: int, run: int) -> float:
        raise NotImplementedError

    def reasons(self, state: State, seed: int) -> Reasons:
        game: Any = state.game
        runs = np.zeros((game.columns, 2), np.int64)
        _runs(state.rules, state.position, state.player, runs)
        reasons: Reasons = {"move": [], "score": [], "rule": []}
        for column, (own, other) in enumerate(runs.tolist()):
            if own:
                wins, blocks = own >= game.inarow, other >= game.inarow
                reasons["move"].append(column)
                reasons["score"].append(
                    WINS * wins or BLOCKS * blocks or self._preference(game, column, own)
                )
                reasons["rule"].append("win" if wins else "block" * blocks)
        return reasons


@dataclass(frozen=True, kw_only=True, repr=False)
class Greedy(Tactical):
    """Connect X: wins, else blocks, else makes its longest run. Ties are broken at random."""

    def _preference(self, game: Any, column: int, run: int) -> float:
        return run


@dataclass(frozen=True, kw_only=True, repr=False)
class RuleBased(Tactical):
    """Connect X: wins, else blocks, else takes the most central column, ties at random."""

    def _preference(self, game: Any, column: int, run: int) -> float:
        return (game.columns - abs(2 * column + 1 - game.columns)) / 2


@cache
def _indifferent() -> Any:
    return record(Judge())


@dataclass(frozen=True, repr=False)
class MinMax(FrozenAgent):
    """AlphaUT3's opponent, for two players. It sees `depth` plies and knows only how games end.

    A win is 1, a loss -1, a draw -ε and all else 0. It plays a random one of the best moves, so
    `MinMax(0)` plays at random.
    """

    depth: int = 4

    def _validate(self) -> None:
        self._set(depth=whole("depth", self.depth, 0, DEEPEST))

    def check(self, game: Rules) -> None:
        require_two_players(game, "MinMax")

    def _values(self, state: State, moves: list[int], prune: bool) -> list[float]:
        if self.depth == 0:
            return [0.0] * len(moves)
        stack = new_stack(state, self.depth, 0.0, -WIN * math.ulp(1.0))
        values = root_values(state, _indifferent(), stack, moves, prune)
        return [value / WIN + 0.0 for value in values]

    def pick(self, state: State, seed: int) -> int:
        moves = shuffled_moves(state, seed)
        return moves[int(np.argmax(self._values(state, moves, prune=True)))]

    def reasons(self, state: State, seed: int) -> Reasons:
        moves = state.legal()
        return {"move": moves, "score": self._values(state, moves, prune=False)}

    def __repr__(self) -> str:
        return f"MinMax({self.depth})"
