"""The deep Q-learner of the Zenith project: a network that values each move."""

from dataclasses import dataclass

import numpy as np

from plylab.core import Reasons, Scorer, State
from plylab.jit import Array
from plylab.networks import inference
from plylab.networks.agent import NetworkAgent
from plylab.search.puct_memory import features_of, legal_masks


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DQN(NetworkAgent, Scorer):
    """Plays the legal move with the highest Q-value, without any search.

    Get one from `DQN.pretrained(game)`, `DQN.load(folder)` or `pl.train`.
    """

    def _q_values(self, states: list[State]) -> Array:
        values, _ = inference.evaluate(self.network, features_of(states))
        return np.where(legal_masks(states), values, -np.inf)

    def pick_all(self, states: list[State], seeds: list[int]) -> list[int]:
        return self._q_values(states).argmax(1).tolist()

    def candidates(self, state: State) -> list[int]:
        return self.pick_all([state], [0])

    def reasons(self, state: State, seed: int) -> Reasons:
        moves = state.legal()
        return {"move": moves, "score": self._q_values([state])[0, moves]}
