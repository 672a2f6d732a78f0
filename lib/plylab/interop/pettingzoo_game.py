"""A game as a PettingZoo environment."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from plylab.authoring import Game
from plylab.core import State
from plylab.errors import InputError, one_of
from plylab.interop.gymnasium_game import RENDER_MODES, Episode, observation_space


class PettingZooGame(AECEnv):
    """The seats are `player_0`, `player_1` and so on. `position` is the present `pl.State`."""

    def __init__(self, game: Game, render_mode: str | None) -> None:
        super().__init__()
        self.game = game
        self.metadata = {
            "name": repr(game),
            "render_modes": RENDER_MODES,
            "is_parallelizable": False,
        }
        self.render_mode = one_of("render_mode", render_mode, [None, *RENDER_MODES])
        self.possible_agents = [f"player_{seat}" for seat in range(game.players)]
        self.observation_spaces = {name: observation_space(game) for name in self.possible_agents}
        self.action_spaces = {n: spaces.Discrete(len(game.moves)) for n in self.possible_agents}
        self._rng = np.random.default_rng()
        self.reset()

    @property
    def position(self) -> State:
        return self._episode.state

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self._rng = self._rng if seed is None else np.random.default_rng(seed)
        self._episode = Episode(self.game, self._rng)
        self.agents = list(self.possible_agents)
        self.truncations = dict.fromkeys(self.agents, False)
        self._skip_agent_selection = None
        self._show()

    def observe(self, agent: str) -> Any:
        return self._episode.observation(self.possible_agents.index(agent))

    def step(self, action: Any) -> None:
        if not self.agents:
            raise InputError("the episode is over: call reset()")
        if self._episode.is_over:
            self._was_dead_step(action)
        else:
            self._episode.play(action)
            self._show()
            if self.render_mode == "human":
                self.render()

    def render(self) -> str | None:
        return self._episode.render(self.render_mode)

    def close(self) -> None:
        pass

    def _show(self) -> None:
        """Rewards come at the end or to a lone player, so the last ones are also their sums."""
        episode, seats = self._episode, list(enumerate(self.agents))
        self.agent_selection = self.agents[max(episode.state.player, 0)]
        self.rewards = {name: episode.reward(seat) for seat, name in seats}
        self._cumulative_rewards = dict(self.rewards)
        self.terminations = dict.fromkeys(self.agents, episode.is_over)
        self.infos = {name: {"illegal": seat == episode.forfeiter} for seat, name in seats}
