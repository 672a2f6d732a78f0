"""What users give as a player, made into an agent whose moves can be trusted to be legal."""

import copy
import inspect
import random
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from plylab.core.agent import (
    Agent,
    FrozenAgent,
    Reasons,
    Thoughts,
    defines,
    reasons_in,
    require_legal,
)
from plylab.core.rules import Rules
from plylab.core.state import State
from plylab.errors import FoulError, IllegalMoveError, InputError
from plylab.fingerprint.watching import note_class
from plylab.jit import unseeded

T = TypeVar("T")
_HOOKS = ("choose", "analyze", "for_game", "pick", "reasons", "pick_all", "think", "candidates")


def _index_of(state: State, answer: Any) -> int:
    try:
        return state.read(answer)
    except IllegalMoveError as error:
        raise FoulError(*error.args) from None


def _own(agent: Agent, hook: str) -> bool:
    """Whether the user wrote this method of an agent."""
    method = getattr(type(agent), hook, None)
    return method is not None and not method.__module__.startswith("plylab.")


def _copied(player: T, name: str, seed: int) -> T:
    """A copy to play on. Its generators start from `seed`, or all games would draw alike."""
    copies: dict[int, Any] = {}
    try:
        twin = copy.deepcopy(player, copies)
    except (TypeError, RuntimeError) as error:
        raise InputError(
            f"each game is played by a copy of {name}, and it cannot be copied ({error}): make it "
            "a pl.Agent whose for_game() returns who is to play, which may be self"
        ) from None
    for count, part in enumerate(copies.values()):
        if isinstance(part, np.random.Generator):
            part.bit_generator.state = type(part.bit_generator)([seed, count]).state
        elif isinstance(part, random.Random | np.random.RandomState):
            part.seed(int(np.random.SeedSequence([seed, count]).generate_state(1)[0]))
    return twin


@dataclass(frozen=True, repr=False)
class _StandIn(FrozenAgent):
    """Stands in for something that the user handed in, which is never asked itself.

    In a game, one player is made at the first move and asked from then on. Outside a game, each
    question gets a player of its own.
    """

    _seated = None  # in the copy that `for_game` makes, a list for its player

    def _new_player(self, seed: int) -> Any:
        raise NotImplementedError

    def _player(self, seed: int) -> Any:
        seated: list[Any] = [] if self._seated is None else self._seated
        if not seated:
            seated.append(self._new_player(seed))
        return seated[0]

    def for_game(self) -> Agent:
        seated = copy.copy(self)
        seated._set(_seated=[])
        return seated


@dataclass(frozen=True, repr=False)
class FunctionAgent(_StandIn):
    """A function `(state, rng) -> move name` as an agent."""

    function: Callable[[State, np.random.Generator], Any]

    def _new_player(self, seed: int) -> Any:
        return _copied(self.function, self.name, seed)

    def pick(self, state: State, seed: int) -> int:
        return _index_of(state, self._player(seed)(state, np.random.default_rng(seed)))


@dataclass(frozen=True, repr=False)
class UsersAgent(_StandIn):
    """A user's subclass of an agent, asked through `choose` and `analyze` and never trusted."""

    agent: Agent

    def check(self, game: Rules) -> None:
        self.agent.check(game)

    def _new_player(self, seed: int) -> Any:
        if not _own(self.agent, "for_game"):
            return _copied(self.agent, self.name, seed).for_game()
        player = self.agent.for_game()
        return player if isinstance(player, Agent) else as_agent(player).for_game()

    def pick(self, state: State, seed: int) -> int:
        return _index_of(state, self._player(seed).choose(state, seed=seed))

    def reasons(self, state: State, seed: int) -> Reasons:
        return reasons_in(state, self._player(seed).analyze(state, seed=seed))

    def think(self, state: State, seed: int) -> Thoughts:
        agent = self._player(seed)
        is_in_names = defines(agent, "analyze", "choose")
        if (
            is_in_names
            and defines(agent, "analyze", "reasons")
            and defines(agent, "choose", "pick")
        ):
            # The reasons come first, since choosing may change its memory.
            reasons = reasons_in(state, agent.analyze(state, seed=seed))
            yield _index_of(state, agent.choose(state, seed=seed)), reasons.copy
        else:
            for move, ask in agent.think(state, seed):
                yield require_legal(state, move), ask

    def __repr__(self) -> str:
        return repr(self.agent)


def _warn_if_unseeded(name: str, player: Any) -> None:
    if place := next(unseeded(player), None):
        warnings.warn(
            f"the agent {name} is random outside the seed, so no seed will give its games again: "
            + place,
            stacklevel=2,
        )


def _require_two_arguments(name: str, function: Any) -> None:
    """Refuse a heuristic, or a function that makes an agent from its settings."""
    if inspect.isfunction(function):
        signature = inspect.signature(function, follow_wrapped=False)
        with suppress(TypeError):
            first = signature.parameters[next(iter(signature.bind(None, None).arguments))]
            if first.default is first.empty or first.name == "state":
                return
        raise InputError(
            f"{name} is no agent, which would take (state, rng). If it makes one, call it: "
            f"{name}(…). If it is a heuristic, give pl.Negamax({name})"
        )


def as_agent(player: Any, game: Rules | None = None) -> Agent:
    """`player` as an agent, provided it is one or a function, and can play `game`."""
    if isinstance(player, type):
        raise InputError(f"{player.__name__} is a class, not an agent: give {player.__name__}()")
    if isinstance(player, Agent):
        note_class(type(player))
        if any(_own(player, hook) for hook in _HOOKS):
            _warn_if_unseeded(player.name, player)
            if not _own(player, "for_game"):
                _copied(player, player.name, 0)  # so that it is refused now, if at all
            player = UsersAgent(player, name=player.name)
    elif callable(player):
        name = getattr(player, "__name__", type(player).__name__)
        _require_two_arguments(name, player)
        _warn_if_unseeded(name, player)
        _copied(player, name, 0)
        player = FunctionAgent(player, name=name)
    else:
        raise InputError(
            f"{player!r} is not an agent: give one such as pl.MCTS(), or a function "
            "(state, rng) -> move"
        )
    if game is not None:
        player.check(game)
    return player
