"""RuleBased, a fixed opponent for Connect X: it wins, else blocks, else plays centrally."""

from dataclasses import dataclass
from typing import Any

from plylab.agents.greedy import Tactical


@dataclass(frozen=True, kw_only=True, repr=False)
class RuleBased(Tactical):
    """Connect X: wins, else blocks, else takes the most central column, ties at random."""

    def _preference(self, game: Any, column: int, run: int) -> float:
        return (game.columns - abs(2 * column + 1 - game.columns)) / 2
