"""AlphaZero, as in the AlphaUT3 project: a tree search that a network guides."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from plylab.core.agent import Reasons
from plylab.core.state import State
from plylab.errors import number, whole
from plylab.jit.effort import effort
from plylab.networks import inference
from plylab.networks.agent import NetworkAgent
from plylab.search import puct
from plylab.search.tree import FEW_MOVES

MOST_SLOTS = 1 << 24  # nodes in all the trees of one batch


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AlphaZero(NetworkAgent):
    """A search guided by a network's priors and values. It uses no randomness.

    Get one from `AlphaZero.pretrained(game)`, `AlphaZero.load(folder)` or `pl.train`.
    """

    simulations: int = 200
    c_puct: float = 1.25

    def _validate(self) -> None:
        whole("simulations", self.simulations, 1, 100_000)
        number("c_puct", self.c_puct, 0)

    def value(self, state: State) -> tuple[float, ...]:
        """The reward that the network expects for each seat, before any search."""
        _, rewards = inference.evaluate(self.network, self.features(state)[None])
        return tuple(np.roll(rewards[0], state.player).tolist()[: state.game.players])

    def _search(self, states: list[State]) -> puct.Findings:
        bits = min(16, (len(states) * self.simulations).bit_length())
        cache = puct.new_cache(states[0].game, bits)
        with inference.one_thread():
            evaluate = partial(inference.evaluate, self.network)
            found = puct.search(states, evaluate, self.simulations, float(self.c_puct), cache)
        effort.simulations += int(found.visits.sum())
        return found

    def pick_all(self, states: list[State], seeds: list[int]) -> list[int]:
        size = max(1, MOST_SLOTS // (self.simulations * min(len(states[0].game.moves), FEW_MOVES)))
        parts = (states[start : start + size] for start in range(0, len(states), size))
        return [move for part in parts for move in self._search(part).policy.argmax(1).tolist()]

    def reasons(self, state: State, seed: int) -> Reasons:
        found = self._search([state])
        moves = np.flatnonzero(found.legal[0])
        columns = {"score": found.policy, "prior": found.priors, "visits": found.visits}
        columns["value"] = found.values
        return {"move": moves} | {name: column[0, moves] for name, column in columns.items()}
