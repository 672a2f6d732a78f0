"""Greedy, a fixed opponent for Connect X: it wins, else blocks, else lengthens a line."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from plylab.core.agent import Reasons
from plylab.core.game import Game, require_unchanged
from plylab.core.options import Scorer
from plylab.core.state import State
from plylab.games.connectx import ConnectX
from plylab.jit.decorators import Ints, brief

WIN, BLOCK = 200, 100  # scores above any run or centrality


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

    def check(self, game: Game) -> None:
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
                    WIN * wins or BLOCK * blocks or self._preference(game, column, own)
                )
                reasons["rule"].append("win" if wins else "block" * blocks)
        return reasons


@dataclass(frozen=True, kw_only=True, repr=False)
class Greedy(Tactical):
    """Connect X: wins, else blocks, else makes its longest run. Ties are broken at random."""

    def _preference(self, game: Any, column: int, run: int) -> float:
        return run
