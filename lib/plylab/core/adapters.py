"""What users give as a player, made into an agent whose moves can be trusted to be legal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from plylab.core.agent import Agent, Reasons, Thoughts, defines, reasons_in, require_legal
from plylab.core.game import Game
from plylab.core.options import FrozenAgent
from plylab.core.state import State
from plylab.errors import InputError
from plylab.jit.callbacks import warn_if_unseeded

_HOOKS = ("choose", "analyze", "for_game", "pick", "reasons", "pick_all", "think", "candidates")


@dataclass(frozen=True, repr=False)
class FunctionAgent(FrozenAgent):
    """A function `(state, rng) -> move name` as an agent."""

    function: Callable[[State, np.random.Generator], Any]

    def pick(self, state: State, seed: int) -> int:
        return state.read(self.function(state, np.random.default_rng(seed)))


@dataclass(frozen=True, repr=False)
class UsersAgent(FrozenAgent):
    """A user's subclass of an agent, asked through `choose` and `analyze` and never trusted."""

    agent: Agent

    def check(self, game: Game) -> None:
        self.agent.check(game)

    def for_game(self) -> Agent:
        return as_agent(self.agent.for_game())

    def pick(self, state: State, seed: int) -> int:
        return state.read(self.agent.choose(state, seed=seed))

    def reasons(self, state: State, seed: int) -> Reasons:
        return reasons_in(state, self.agent.analyze(state, seed=seed))

    def think(self, state: State, seed: int) -> Thoughts:
        agent = self.agent
        explains = defines(agent, "analyze") or defines(agent, "reasons")
        if (explains and defines(agent, "choose")) or (
            defines(agent, "analyze") and defines(agent, "pick")
        ):
            reasons = self.reasons(state, seed)  # first, since choosing may change its memory
            yield self.pick(state, seed), reasons.copy
        else:
            for move, ask in agent.think(state, seed):
                yield require_legal(state, move), ask

    def __repr__(self) -> str:
        return repr(self.agent)


def as_agent(player: Any, game: Game | None = None) -> Agent:
    """`player` as an agent, provided it is one or a function, and can play `game`."""
    if isinstance(player, type):
        raise InputError(f"{player.__name__} is a class, not an agent: give {player.__name__}()")
    if isinstance(player, Agent):
        hooks = (getattr(type(player), hook, None) for hook in _HOOKS)
        if any(hook and not hook.__module__.startswith("plylab.") for hook in hooks):
            warn_if_unseeded(f"agent {player.name}", player)
            player = UsersAgent(player, name=player.name)
    elif callable(player):
        name = getattr(player, "__name__", type(player).__name__)
        warn_if_unseeded(f"agent {name}", player)
        player = FunctionAgent(player, name=name)
    else:
        raise InputError(
            f"{player!r} is not an agent: give one such as pl.MCTS(), or a function "
            "(state, rng) -> move"
        )
    if game is not None:
        player.check(game)
    return player
