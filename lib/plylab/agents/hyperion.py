"""Hyperion, the greedy attacker of Dhananjay Ashok's Deep-Triad."""

import math
from dataclasses import dataclass

from plylab.agents.base import Reasons, Scorer, best_of
from plylab.agents.cube_lines import AS_IT_IS, outlooks
from plylab.errors import InputError, numbers, one_of
from plylab.games.cube import Cube
from plylab.games.state import State
from plylab.jit.bits import lowest_bit


@dataclass(frozen=True, kw_only=True, repr=False)
class Hyperion(Scorer):
    """Wins if it can; else blocks the next player's win; else plays the most aggressive move.

    scores: what a line is worth with one, two and three own pieces and no others.
    combine: "product" or "sum", of the lines.
    ties: among equally aggressive moves, the "highest" stack, the "lowest" or a "random" one.
    """

    scores: tuple[float, ...] = (1, 4, 1000)
    combine: str = "product"
    ties: str = "highest"

    _plays = Cube

    def _validate(self) -> None:
        self._set(scores=numbers("scores", self.scores))
        if len(self.scores) != 3 or not all(0 <= score <= 1e6 for score in self.scores):
            raise InputError(f"scores={self.scores} will not do: give three numbers from 0 to 1e6")
        one_of("combine", self.combine, ("product", "sum"))
        one_of("ties", self.ties, ("highest", "lowest", "random"))

    def aggression(self, lines: list[int]) -> float:
        """The worth of so many open lines with one, two and three own pieces."""
        pairs = zip(self.scores, lines, strict=True)
        if self.combine == "sum":
            return float(sum(score * count for score, count in pairs))
        return float(math.prod((1 + score) ** count for score, count in pairs))

    def _reasons(self, state: State, seed: int) -> Reasons:
        after = outlooks(state)
        wins, dangers, _ = after.pop(AS_IT_IS).winning
        forced = lowest_bit(wins or dangers) if wins or dangers else None
        aggression = {move: self.aggression(outlook.lines[0]) for move, outlook in after.items()}
        return {
            "move": list(after),
            "score": [math.inf if move == forced else aggression[move] for move in after],
            "rule": ["" if move != forced else "win" if wins else "block" for move in after],
            "aggression": list(aggression.values()),
            "singles": [outlook.lines[0][0] for outlook in after.values()],
            "pairs": [outlook.lines[0][1] for outlook in after.values()],
            "threats": [outlook.winning[0].bit_count() for outlook in after.values()],
        }

    def _candidates(self, state: State) -> list[int]:
        reasons = self._reasons(state, 0)
        best = best_of(reasons["move"], reasons["score"])
        return {"highest": best[-1:], "lowest": best[:1], "random": best}[self.ties]
