"""AlphaZero, as in the AlphaUT3 project: a tree search that a network guides."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from plylab.core import OBJECTIVES, State
from plylab.errors import number, one_of, whole
from plylab.jit import effort
from plylab.networks import inference
from plylab.networks.agent import NetworkAgent
from plylab.networks.packing import for_search
from plylab.search import puct_search
from plylab.search.puct_memory import new_cache
from plylab.search.puct_search import MOST_ROLLOUTS, MOST_SLOTS, Forest, PuctSearch, options_of
from plylab.search.search import SearchAgent
from plylab.search.tree import FEW_MOVES

SIMULATIONS = 200


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AlphaZero(NetworkAgent, SearchAgent):
    """A search guided by a network's priors and values. It has no use for a seed.

    Get one from `AlphaZero.pretrained(game)`, `AlphaZero.load(folder)` or `pl.train`. It then has
    the options that suit its network, unless you give others.

    simulations, seconds: the budget a move, one or the other; 200 simulations if neither.
    c_puct: c in the bound, mean reward + c·prior·√N / (1 + n).
    prior_temperature: it divides the network's logits. Above 1, unlikely moves are tried sooner.
    rollouts: so many random games from each leaf join the network's value, which counts as four.
    reuse: within a game, begin each search from what the last one found. By default it does so
        if it has `seconds`.
    table: two orders of the same moves share what is found below them. False gives a plain tree.
    objective: what the network was trained to play for, which a run tells its agent.
    """

    simulations: int | None = None
    seconds: float | None = None
    c_puct: float = 1.25
    rollouts: int = 0
    reuse: bool | None = None
    prior_temperature: float = 1
    objective: str | None = None
    table: bool = True

    def _validate(self) -> None:
        self._check_budget(simulations=100_000, seconds=math.inf)
        number("c_puct", self.c_puct, 0)
        number("prior_temperature", self.prior_temperature, 0.01, 100)
        whole("rollouts", self.rollouts, 0, MOST_ROLLOUTS)
        one_of("objective", self.objective, OBJECTIVES)
        one_of("reuse", self.reuse, (None, False, True))
        one_of("table", self.table, (False, True))

    @property
    def reuses(self) -> bool:
        return bool(self.seconds) if self.reuse is None else self.reuse

    @property
    def batched(self) -> bool:  # type: ignore[override]
        """Whether games can share their searches' batches: not under a clock, nor with a memory."""
        return self.seconds is None and not self.reuse

    def value(self, state: State) -> tuple[float, ...]:
        """The reward that the network expects for each seat, before any search."""
        _, rewards = inference.evaluate(self.network, self.features(state)[None])
        return tuple(np.roll(rewards[0], state.player).tolist()[: state.game.players])

    @property
    def budget(self) -> tuple[int | None, float | None]:
        """The simulations, or else the seconds, that it spends on a move."""
        return None if self.seconds else int(self.simulations or SIMULATIONS), self.seconds

    def _new_search(self, state: State, seed: int, is_open_ended: bool) -> PuctSearch:
        return PuctSearch(self, state, partial(for_search, self.network, state.game))

    def pick(self, state: State, seed: int) -> int:
        return self.pick_all([state], [seed])[0] if self.batched else super().pick(state, seed)

    def pick_all(self, states: list[State], seeds: list[int]) -> list[int]:
        if (simulations := self.budget[0]) is None:
            return [self._new_search(state, 0, False).run().best for state in states]
        game, moves = states[0].game, []
        network = for_search(self.network, game)
        size = max(1, MOST_SLOTS // (simulations * min(len(game.moves), FEW_MOVES)))
        for part in (states[start : start + size] for start in range(0, len(states), size)):
            cache = new_cache(game, min(16, (len(part) * simulations).bit_length()))
            found = puct_search.search_all(
                Forest(part, options_of(game, self), cache, simulations), network, simulations
            )
            effort.simulations += int(found.visits.sum())
            moves += found.policy.argmax(1).tolist()
        return moves
