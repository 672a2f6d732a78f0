"""MinMax, the opponent in the AlphaUT3 project: alpha-beta with no heuristic."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from plylab.core.agent import Reasons
from plylab.core.game import Game, require_two_players
from plylab.core.options import FrozenAgent
from plylab.core.state import State
from plylab.errors import whole
from plylab.jit.records import record
from plylab.search.alphabeta import DEEPEST, WIN, Judge, new_stack, root_values, shuffled_moves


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

    def check(self, game: Game) -> None:
        require_two_players(game, "MinMax")

    def _values(self, state: State, moves: list[int], prune: bool) -> list[float]:
        if self.depth == 0:
            return [0.0] * len(moves)
        stack = new_stack(state, self.depth, 0.0, -WIN * math.ulp(1.0))
        values = root_values(state, _indifferent(), stack, moves, self.depth, prune)
        return [value / WIN + 0.0 for value in values]

    def pick(self, state: State, seed: int) -> int:
        moves = shuffled_moves(state, seed)
        return moves[int(np.argmax(self._values(state, moves, prune=True)))]

    def reasons(self, state: State, seed: int) -> Reasons:
        moves = state.legal()
        return {"move": moves, "score": self._values(state, moves, prune=False)}

    def __repr__(self) -> str:
        return f"MinMax({self.depth})"
