"""What the PettingZoo and Gymnasium environments share: spaces, observations and rewards."""

import operator
from typing import Any

import numpy as np
from gymnasium import spaces

from plylab.authoring import Game
from plylab.core import ENDLESS, LONGEST_GAME, State, engine_of, is_default, settled, sides
from plylab.errors import InputError, RulesError
from plylab.jit import Array
from plylab.search.puct_memory import features_of

RENDER_MODES = ["ansi", "human"]


def _planes(state: State, seat: int) -> Array:
    """A network's input. Cells that hold counts have none by default, so the position serves."""
    game = state.game
    if engine_of(game).traits.counts and is_default(type(game), "features"):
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
        if len(self.state.played) > LONGEST_GAME:
            raise RulesError(ENDLESS)
        if move in self.state.legal():
            self.state = settled(self.state.after(move), self._rng)
        else:
            self.forfeiter = self.state.player

    def observation(self, seat: int) -> dict[str, Array]:
        """The position as `seat` sees it, and a 1 for each move that it may make now."""
        mask = np.zeros(len(self.state.game.moves), np.int8)
        mask[self.state.legal()] = seat == self.state.player and not self.is_over
        return {"observation": _planes(self.state, seat), "action_mask": mask}

    def reward(self, seat: int) -> float:
        """1 for the winner, or -1 for a forfeiter. The others share the opposite."""
        others = sides(self.state.game.players) - 1
        if self.forfeiter is not None:
            return -1.0 if seat == self.forfeiter else 1 / others
        winner = self.state.winner
        return 0.0 if winner is None else 1.0 if seat == winner else -1 / others
