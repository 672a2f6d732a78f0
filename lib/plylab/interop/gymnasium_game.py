"""An episode as learners see it, and a game against a fixed agent as a Gymnasium environment."""

import operator
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from plylab import core
from plylab.authoring import Game
from plylab.core import (
    ENDLESS,
    Agent,
    State,
    as_agent,
    engine_of,
    most_plies,
    plays_for_points,
    reward,
    settled,
    sides,
)
from plylab.errors import InputError, RulesError, one_of, whole
from plylab.jit import Array
from plylab.search.puct_memory import features_of

RENDER_MODES = ["ansi", "human"]


def _planes(state: State, seat: int) -> Array:
    """A network's input. Cells that hold counts have none by default, so the position serves."""
    game = state.game
    if engine_of(game).traits.counts and core.is_default(type(game), "features"):
        return np.append(state.position, seat)
    planes = features_of([State(game, state.position, seat, state.outcome)])
    return planes.reshape(game.planes, *game.shape)


def observation_space(game: Game) -> spaces.Dict:
    """The space of `Episode.observation`."""
    sample = _planes(game.start(), 0)
    # Box cannot sample from the whole range of an int64.
    low, high = (-128, 127) if sample.dtype == np.int8 else (-(2**63), 2**63 - 2)
    return spaces.Dict(
        observation=spaces.Box(low, high, sample.shape, sample.dtype.type),
        action_mask=spaces.Box(0, 1, (len(game.moves),), np.int8),
    )


class Episode:
    """One game, which never waits for chance. An illegal action forfeits it."""

    def __init__(self, game: Game, rng: np.random.Generator) -> None:
        self.state, self._rng = settled(game.start(), rng), rng
        self._before = self.state  # the last move
        self.forfeiter: int | None = None

    def render(self, mode: str | None) -> str | None:
        """The board as text: printed for "human", and returned for "ansi"."""
        if mode == "human":
            print(self.state, end="\n\n")
        return str(self.state) if mode == "ansi" else None

    @property
    def is_over(self) -> bool:
        """Whether the game has ended, by its rules or by a forfeit."""
        return self.state.is_over or self.forfeiter is not None

    def play(self, action: Any) -> None:
        """Make the move of this index in `game.moves`, and the rolls that follow it."""
        try:
            move = operator.index(action)
        except TypeError:
            raise InputError(f"{action!r} is no action: give an index into game.moves") from None
        if self.state.ply > most_plies(self.state.game):
            raise RulesError(ENDLESS)
        if move in self.state.legal():
            self._before, self.state = self.state, settled(self.state.after(move), self._rng)
        else:
            self.forfeiter = self.state.player

    def observation(self, seat: int) -> dict[str, Array]:
        """The position as `seat` sees it, and a 1 for each move that it may make now."""
        mask = np.zeros(len(self.state.game.moves), np.int8)
        mask[self.state.legal()] = seat == self.state.player and not self.is_over
        return {"observation": _planes(self.state, seat), "action_mask": mask}

    def reward(self, seat: int) -> float:
        """1 for the winner, or -1 for a forfeiter. The others share the opposite.

        A lone player with points gets those of its last move instead.
        """
        players = sides(self.state.game.players)
        if self.forfeiter is not None:
            return -1.0 if seat == self.forfeiter else 1 / (players - 1)
        if plays_for_points(None, self.state.game):
            return float(self.state.points[0] - self._before.points[0])
        share = reward(self.state.outcome, seat, players) if self.state.is_over else 1 / players
        return (players * share - 1) / (players - 1)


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
