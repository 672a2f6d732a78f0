"""Hyperion, the greedy attacker of Dhananjay Ashok's Deep-Triad."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from plylab.core import EMPTY, Reasons, Scorer, State, engine_of
from plylab.core.agent import best_of
from plylab.errors import InputError, numbers, one_of
from plylab.games.cube import Cube
from plylab.jit import Array, Ints, brief, lowest_bit, popcount

MASKS = (1 << Cube().lines).sum(axis=1)
LEVEL, STACK = (1 << 9) - 1, 1 | (1 << 9) | (1 << 18)  # the lowest level, and the first stack
AS_IT_IS = 9  # in place of a stack: the cube before any move


class Outlook(NamedTuple):
    """The cube after one move. Each field has an entry for each seat, from the mover's on."""

    lines: list[list[int]]  # how many lines hold one, two and three of its pieces and no others
    winning: list[int]  # a bit for each stack in which it could now complete a line


@brief
def _survey(rules: Any, position: Ints, mover: int, cells: Array, pieces: Ints, out: Ints) -> None:
    """Fill `out[stack, turn]`. Sets of cells are bits here, so that a line is tested at once."""
    rules.cells(position, cells)
    taken = 0
    for cell in range(27):
        if cells[cell] != EMPTY:
            pieces[(cells[cell] - mover + 3) % 3] |= 1 << cell
            taken |= 1 << cell
    landings = ((taken << 9) | LEVEL) & ~taken
    for stack in range(10):
        piece = landings & (STACK << stack) if stack < AS_IT_IS else 0
        playable = (landings ^ piece) | (piece << 9)
        for turn in range(3):
            own = pieces[turn] | (piece if turn == 0 else 0)
            for line in MASKS:
                held = own & line
                if held and held == ((taken | piece) & line):
                    out[stack, turn, popcount(held) - 1] += 1
                    gap = line & ~own & playable if popcount(held) == 2 else 0
                    out[stack, turn, 3] |= (gap | (gap >> 9) | (gap >> 18)) & LEVEL


def outlooks(state: State) -> dict[int, Outlook]:
    """The outlook after each legal move, and `AS_IT_IS`."""
    out = np.zeros((10, 3, 4), np.int64)
    cells, pieces = np.empty(27, np.int8), np.zeros(3, np.int64)
    engine_of(state.game).call(_survey, state.position, state.player, cells, pieces, out)
    lines: Any = out[..., :3].tolist()
    winning: Any = out[..., 3].tolist()
    return {stack: Outlook(lines[stack], winning[stack]) for stack in (*state.legal(), AS_IT_IS)}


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

    plays = Cube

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

    def reasons(self, state: State, seed: int) -> Reasons:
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

    def candidates(self, state: State) -> list[int]:
        reasons = self.reasons(state, 0)
        best = best_of(reasons["move"], reasons["score"])
        return {"highest": best[-1:], "lowest": best[:1], "random": best}[self.ties]
