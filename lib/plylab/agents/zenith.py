"""Zenith's heuristic: Hyperion's measure of attack, taken for all three players."""

import math
from dataclasses import dataclass

from plylab.agents.hyperion import AS_IT_IS, Outlook, outlooks
from plylab.core import Reasons, Scorer, State
from plylab.errors import InputError, numbers, one_of
from plylab.games.cube import Cube
from plylab.jit import bit

DOOM = 1e6  # outweighs all attacks


def attack(lines: list[int]) -> float:
    """The logarithm of Hyperion's product, so that attacks can be weighed and subtracted."""
    return lines[0] * math.log(2) + lines[1] * math.log(5)


@dataclass(frozen=True, kw_only=True, repr=False)
class Zenith(Scorer):
    """Looks one ply ahead on the cube, and weighs both opponents' attacks against its own.

    It wins if it can, and else blocks the next player's win. Ties are broken at random.

    weights: of its own attack, the next player's and the last player's.
    careful: whether to avoid a move that uncovers a winning cell for the next player.
    """

    weights: tuple[float, ...] = (1, 2, 1)
    careful: bool = True

    plays = Cube

    def _validate(self) -> None:
        self._set(weights=numbers("weights", self.weights))
        if len(self.weights) != 3 or max(map(abs, self.weights)) > 1000:
            raise InputError(f"weights={self.weights} will not do: give three numbers within ±1000")
        one_of("careful", self.careful, (False, True))

    def balance(self, outlook: Outlook) -> float:
        """Its own attack less those of its opponents."""
        own, following, last = map(attack, outlook.lines)
        return self.weights[0] * own - self.weights[1] * following - self.weights[2] * last

    def reasons(self, state: State, seed: int) -> Reasons:
        after = outlooks(state)
        wins, dangers, _ = after.pop(AS_IT_IS).winning
        scores, rules = [], []
        for move, outlook in after.items():
            blocks, uncovers = bit(dangers, move), self.careful and bit(outlook.winning[1], move)
            score = round(self.balance(outlook), 9) + DOOM * (2 * blocks - uncovers)
            scores.append(math.inf if bit(wins, move) else score)
            rules.append("win" if bit(wins, move) else "block" if blocks else "uncovers" * uncovers)
        attacks = zip(*([attack(lines) for lines in o.lines] for o in after.values()), strict=True)
        reasons = {"move": list(after), "score": scores, "rule": rules}
        return reasons | dict(zip(("own", "next", "last"), attacks, strict=True))
