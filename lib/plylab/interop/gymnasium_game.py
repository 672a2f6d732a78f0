"""A game against a fixed agent as a Gymnasium environment."""

from functools import partial
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from plylab.authoring import Game
from plylab.core import Agent, State, as_agent
from plylab.errors import InputError, one_of, whole
from plylab.interop.episode import RENDER_MODES, Episode, observation_space
from plylab.jit import Array


class GymnasiumGame(gymnasium.Env[Any, Any]):
    """`position` is the present `pl.State`, and `seat` the learner's in this episode."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012

    def __init__(
        self, game: Game, opponent: Any, seat: int | None, render_mode: str | None = None
    ) -> None:
        if opponent is None and game.players > 1:
            raise InputError(f"{game!r} needs an opponent: give one such as pl.Random()")
        self.game, self._opponent = game, Agent() if opponent is None else as_agent(opponent, game)
        self._seats = (
            range(game.players) if seat is None else [whole("seat", seat, 0, game.players - 1)]
        )
        self.render_mode = one_of("render_mode", render_mode, [None, *RENDER_MODES])
        self.observation_space = observation_space(game)
        self.action_space = gymnasium.spaces.Discrete(len(game.moves))
        self.spec = EnvSpec("plylab/Game-v0", partial(GymnasiumGame, game, opponent, seat))
        self._episode, self.seat = Episode(game, self.np_random), self._seats[0]
        self._players: dict[int, Agent] | None = None  # the opponents, while an episode lasts

    @property
    def position(self) -> State:
        return self._episode.state

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        for _ in range(1000):
            self.seat = int(self.np_random.choice(self._seats))
            self._episode = Episode(self.game, self.np_random)
            others = set(range(self.game.players)) - {self.seat}
            self._players = {seat: self._opponent.for_game() for seat in others}
            self._answer()
            if not self._episode.is_over:
                return self._episode.observation(self.seat), self._info()
        raise InputError("the game keeps ending before the learner's turn: give another seat")

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._players is None:
            raise InputError("no episode is under way: call reset()")
        episode = self._episode
        episode.play(action)
        self._answer()
        if self.render_mode == "human":
            self.render()
        observation, reward = episode.observation(self.seat), episode.reward(self.seat)
        return observation, reward, episode.is_over, False, self._info()

    def action_masks(self) -> Array:
        """Which actions are legal, under the name that sb3-contrib looks for."""
        return self._episode.observation(self.seat)["action_mask"].astype(bool)

    def render(self) -> Any:
        return self._episode.render(self.render_mode)

    def close(self) -> None:
        self._players = None

    def _answer(self) -> None:
        """Play until it is the learner's turn. An opponent's error ends the episode, and rises."""
        episode = self._episode
        try:
            while self._players and not episode.is_over and episode.state.player != self.seat:
                seed = int(self.np_random.integers(2**62))
                episode.play(self._players[episode.state.player].pick(episode.state, seed))
        finally:
            if episode.is_over or episode.state.player != self.seat:
                self.close()

    def _info(self) -> dict[str, Any]:
        return {"seat": self.seat, "illegal": self._episode.forfeiter == self.seat}
