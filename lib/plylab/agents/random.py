"""The player that knows nothing but the rules."""

from dataclasses import dataclass

from plylab.core.agent import Reasons
from plylab.core.options import Scorer
from plylab.core.state import State


@dataclass(frozen=True, kw_only=True, repr=False)
class Random(Scorer):
    """Plays each legal move with equal chance."""

    def candidates(self, state: State) -> list[int]:
        return state.legal()

    def reasons(self, state: State, seed: int) -> Reasons:
        moves = state.legal()
        return {"move": moves, "score": [1 / len(moves)] * len(moves)}
