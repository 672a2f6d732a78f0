"""What all agents share, and the two simplest: any function, and random play."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import MISSING, InitVar, dataclass, field, fields
from functools import wraps
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from plylab.errors import InputError, whole
from plylab.games.base import Game
from plylab.games.state import State, require_move_left
from plylab.jit.callbacks import warn_if_unseeded
from plylab.jit.rng import mix

if TYPE_CHECKING:
    import pandas as pd

Reasons = dict[str, Any]  # columns of equal length: "move" (indices), "score", and any others
LARGEST_SEED = 2**63 - 1


def check_seed(seed: Any) -> int:
    """Return `seed` as an int; None draws a fresh one."""
    return secrets.randbits(63) if seed is None else whole("seed", seed, 0, LARGEST_SEED)


def pick(moves: Sequence[int], seed: int) -> int:
    """One of `moves`, at random."""
    return int(moves[mix(seed) % len(moves) if len(moves) > 1 else 0])


def best_of(moves: Sequence[int], scores: Sequence[float]) -> list[int]:
    """The moves that share the highest score."""
    top = max(scores)
    return [move for move, score in zip(moves, scores, strict=True) if score == top]


def by_move(game: Game, reasons: Reasons) -> pd.DataFrame:
    """A table indexed by the moves' names, in the game's order."""
    import pandas as pd

    table = pd.DataFrame(reasons).sort_values("move")
    return table.assign(move=[game.moves[move] for move in table["move"]]).set_index("move")


@dataclass(frozen=True, kw_only=True, repr=False)
class Agent:
    """A player. Agents are immutable; what lasts for a game lives in `_for_game()`."""

    name: str = field(default="", compare=False)
    # The options that the agent filled in itself. It is no field, yet `replace` hands it on.
    _derived: InitVar[dict[str, Any] | None] = None

    _plays: ClassVar[type[Game]] = Game
    _batched: ClassVar[bool] = False  # whether it has `_moves`, for many states at once

    def __post_init__(self, derived: dict[str, Any] | None = None) -> None:  # noqa: RUF033
        self._forget(derived)
        self._validate()
        self._set(name=str(self.name))
        if not self.name:
            self._derive(name=repr(self).removesuffix("()"))

    def __init_subclass__(cls, **options: Any) -> None:
        """Spare a subclass's own `__post_init__` the argument `_derived`."""
        super().__init_subclass__(**options)
        if own := vars(cls).get("__post_init__"):

            def post_init(self: Agent, derived: Any = None, *args: Any) -> None:
                self._forget(derived)
                own(self, *args)

            cls.__post_init__ = wraps(own)(post_init)  # type: ignore[method-assign, assignment]

    def choose(self, state: State, *, seed: int | None = None) -> str:
        """The name of the agent's move. With a counted budget, a seed fixes the move."""
        self._check(require_move_left(state).game)
        return state.game.moves[self._move(state, check_seed(seed))]

    def analyze(self, state: State, *, seed: int | None = None) -> pd.DataFrame:
        """A row a legal move: `score`, higher being better, then the agent's own reasons."""
        self._check(require_move_left(state).game)
        return by_move(state.game, self._reasons(state, check_seed(seed)))

    def _validate(self) -> None:
        """Raise if an option is bad."""

    def _set(self, **values: Any) -> None:
        self.__dict__.update(values)

    def _derive(self, **values: Any) -> None:
        """Fill in options that were left out. A copy made by `replace` works them out anew."""
        self._set(**values, _derived=vars(self).get("_derived", {}) | values)

    def _forget(self, derived: dict[str, Any] | None) -> None:
        for option, value in (derived or {}).items():
            if getattr(self, option) == value:
                self._set(**{option: self.__dataclass_fields__[option].default})

    def _for_game(self) -> Agent:
        """Who plays one seat of one game in this agent's name: itself, unless it has a memory.

        The object is asked for its seat's moves in order, by one thread at a time, and is dropped
        when the game ends or goes back. It leaves slow work to its first move. The agent itself
        answers about single positions, and in batches, remembering nothing.
        """
        return self

    def _check(self, game: Game) -> None:
        """Raise unless the agent can play `game`."""
        if not isinstance(game, self._plays):
            raise InputError(
                f"{type(self).__name__} plays {self._plays.__name__} only, not {game!r}: use "
                f"pl.{self._plays.__name__}(), or an agent for all games such as pl.MCTS()"
            )

    def _move(self, state: State, seed: int) -> int:
        raise NotImplementedError

    def _moves(self, states: list[State], seeds: list[int]) -> list[int]:
        return [self._move(state, seed) for state, seed in zip(states, seeds, strict=True)]

    def _reasons(self, state: State, seed: int) -> Reasons:
        raise NotImplementedError

    def _think(self, state: State, seed: int) -> Iterator[tuple[int, Callable[[], Reasons]]]:
        """The best move so far and a way to ask why, again and again while a search runs."""
        yield self._move(state, seed), lambda: self._reasons(state, seed)

    def __repr__(self) -> str:
        def show(value: Any) -> str:
            return str(getattr(value, "__name__", None) or repr(value))

        options = [
            f"{option.name}={show(getattr(self, option.name))}"
            for option in fields(self)
            if option.repr and option.name != "name"
            if option.default is MISSING or getattr(self, option.name) != option.default
        ]
        return f"{type(self).__name__}({', '.join(options)})"


@dataclass(frozen=True, kw_only=True, repr=False)
class Scorer(Agent):
    """An agent that scores the moves without chance, and draws lots among its candidates."""

    def _candidates(self, state: State) -> list[int]:
        """The moves that it may play, all equally likely: by default, those of the top score."""
        reasons = self._reasons(state, 0)
        return best_of(reasons["move"], reasons["score"])

    def _move(self, state: State, seed: int) -> int:
        return pick(self._candidates(state), seed)


@dataclass(frozen=True, kw_only=True, repr=False)
class Random(Scorer):
    """Plays each legal move with equal chance."""

    def _candidates(self, state: State) -> list[int]:
        return state._legal()

    def _reasons(self, state: State, seed: int) -> Reasons:
        moves = state._legal()
        return {"move": moves, "score": [1 / len(moves)] * len(moves)}


@dataclass(frozen=True, repr=False)
class FunctionAgent(Agent):
    """A function `(state, rng) -> move name` as an agent. Its own move scores 1, the rest 0."""

    function: Callable[[State, np.random.Generator], Any]

    def _move(self, state: State, seed: int) -> int:
        return state._read(self.function(state, np.random.default_rng(seed)))

    def _reasons(self, state: State, seed: int) -> Reasons:
        return next(self._think(state, seed))[1]()

    def _think(self, state: State, seed: int) -> Iterator[tuple[int, Callable[[], Reasons]]]:
        moves, chosen = state._legal(), self._move(state, seed)
        yield chosen, lambda: {"move": moves, "score": [float(move == chosen) for move in moves]}


def as_agent(player: Any, game: Game | None = None) -> Agent:
    """`player` as an agent, provided it is one or a function, and can play `game`."""
    if isinstance(player, type):
        raise InputError(f"{player.__name__} is a class, not an agent: give {player.__name__}()")
    if not isinstance(player, Agent):
        if not callable(player):
            raise InputError(
                f"{player!r} is not an agent: give one such as pl.MCTS(), or a function "
                "(state, rng) -> move"
            )
        warn_if_unseeded(player, "agent")
        player = FunctionAgent(player, name=getattr(player, "__name__", type(player).__name__))
    if game is not None:
        player._check(game)
    return player
