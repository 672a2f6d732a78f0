"""AlphaZero, as in the AlphaUT3 project: a tree search that a network guides."""

import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from plylab.core.agent import Agent, Reasons, Thoughts, check_seed
from plylab.core.state import State, require_move_left
from plylab.errors import InputError, number, one_of, positive, whole
from plylab.jit.effort import effort
from plylab.networks import inference
from plylab.networks.agent import NetworkAgent
from plylab.networks.packing import for_search
from plylab.search import puct, puct_forest
from plylab.search.following import follow
from plylab.search.puct_forest import MOST_ROLLOUTS, Settings
from plylab.search.puct_search import MOST_SLOTS, GuidedSearch
from plylab.search.tree import FEW_MOVES


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AlphaZero(NetworkAgent):
    """A search guided by a network's priors and values. It has no use for a seed.

    Get one from `AlphaZero.pretrained(game)`, `AlphaZero.load(folder)` or `pl.train`.

    simulations, seconds: the budget a move, one or the other.
    c_puct: c in the bound, mean reward + c·prior·√N / (1 + n).
    prior_temperature: it divides the network's logits. Above 1, unlikely moves are tried sooner.
    rollouts: so many random games from each leaf join the network's value, which counts as four.
    reuse: within a game, begin each search from what the last one found.
    """

    simulations: int = 200
    seconds: float | None = None
    c_puct: float = 1.25
    rollouts: int = 0
    reuse: bool = False
    prior_temperature: float = 1

    _kept = None  # in the copy that `for_game` makes, a list for its last search

    def _validate(self) -> None:
        whole("simulations", self.simulations, 1, 100_000)
        if self.seconds is not None:
            positive("seconds", self.seconds)
            if self.simulations != AlphaZero.simulations:
                raise InputError("simulations= and seconds= are two budgets: give one of them")
        number("c_puct", self.c_puct, 0)
        number("prior_temperature", self.prior_temperature, 0.01, 100)
        whole("rollouts", self.rollouts, 0, MOST_ROLLOUTS)
        one_of("reuse", self.reuse, (False, True))

    @property
    def batched(self) -> bool:  # type: ignore[override]
        """Whether games can share their searches' batches: not under a clock, nor with a memory."""
        return self.seconds is None and not self.reuse

    def value(self, state: State) -> tuple[float, ...]:
        """The reward that the network expects for each seat, before any search."""
        _, rewards = inference.evaluate(self.network, self.features(state)[None])
        return tuple(np.roll(rewards[0], state.player).tolist()[: state.game.players])

    def search(self, state: State, *, seed: int | None = None) -> GuidedSearch:
        """A search from `state` that has not begun, to be run and looked into step by step."""
        self.check(require_move_left(state).game)
        check_seed(seed)
        return self._begin(state)

    def for_game(self) -> Agent:
        if not self.reuse:
            return self
        player = copy.copy(self)
        vars(player).update(_kept=[])
        return player

    def _settings(self) -> Settings:
        return Settings(self.c_puct, self.rollouts, self.prior_temperature)

    def _begin(self, state: State) -> GuidedSearch:
        network = partial(for_search, self.network, state.game)
        count = self.simulations if self.seconds is None else None
        settings = self._settings()
        return GuidedSearch(state, network, count, self.seconds, settings, inference.one_thread)

    def _take_up(self, state: State) -> GuidedSearch:
        """The kept search, moved on to `state` if the game led there; otherwise a new one."""
        kept: Any = self._kept
        if kept is None:
            return self._begin(state)
        if not (kept and follow(kept[0], state)):
            kept[:] = [self._begin(state)]
        return kept[0]

    def pick(self, state: State, seed: int) -> int:
        return super().pick(state, seed) if self.batched else self._take_up(state).run().best

    def pick_all(self, states: list[State], seeds: list[int]) -> list[int]:
        if self.seconds is not None:
            return [self._begin(state).run().best for state in states]
        game, moves = states[0].game, []
        network, settings = for_search(self.network, game), self._settings()
        size = max(1, MOST_SLOTS // (self.simulations * min(len(game.moves), FEW_MOVES)))
        for part in (states[start : start + size] for start in range(0, len(states), size)):
            cache = puct.new_cache(game, min(16, (len(part) * self.simulations).bit_length()))
            with inference.one_thread():
                found = puct_forest.search(part, network, self.simulations, settings, cache)
            effort.simulations += int(found.visits.sum())
            moves += found.policy.argmax(1).tolist()
        return moves

    def reasons(self, state: State, seed: int) -> Reasons:
        return self._take_up(state).run().reasons()

    def think(self, state: State, seed: int) -> Thoughts:
        search = self._take_up(state)
        for _ in search.slices():
            yield search.best, search.reasons
