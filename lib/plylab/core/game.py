"""What a game is: the methods it must have, those it may have, and the `@game` decorator."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, wraps
from typing import Any, ClassVar, TypeVar, overload

import numpy as np

from plylab.core import diagrams, editions, variants
from plylab.core.boards import read_board
from plylab.core.editions import Making
from plylab.core.engine import Engine, Symmetry, same_game
from plylab.core.outcomes import (
    CHANCE,
    EMPTY,
    ENDLESS,
    LONGEST_GAME,
    MOST_PLAYERS,
    NO_CHANCE,
    ONGOING,
)
from plylab.core.rollouts import in_turn, note
from plylab.core.state import State
from plylab.core.trial import trial
from plylab.errors import InputError, RulesError
from plylab.fingerprint.values import is_cached
from plylab.fingerprint.watching import note_class
from plylab.jit.decorators import Array, Ints
from plylab.jit.rng import random_below

MOST_MOVES = 16_384
MOST_CELLS = 65_536
OUTDATED = (
    "a method, helper or constant of {!r} has changed since this game was first used, and it would "
    "play by the old rules: make a new game"
)
SETTING = "{0} sets `{1}`, which has no effect on its parent: call super().__init__({1}=…)"
NOT_A_SEAT = (
    "a cell holds something other than pl.EMPTY or a seat, which the network's default input "
    "cannot show: give the game its own `features` and `planes`"
)
T = TypeVar("T", bound=type)
defined: dict[str, type] = {}  # the latest class of each name


class Game:
    """The base that `@game` gives to a class.

    A position is a flat array of 64-bit integers, by default the cells of the board. A move is an
    index into `moves`. `docs/your-own-game.md` describes each method.
    """

    players: int = 2
    first_seat: int = 0
    max_plies: int | None = None
    shape: tuple[int, ...]
    moves: tuple[str, ...]
    planes: int

    __checked__: ClassVar[bool]
    __derived__: ClassVar[tuple[str, ...]]  # the shortcuts that a variant has lost
    __engine__: Engine

    # Required, compiled.

    def legal_moves(self, position: Ints, seat: int, out: Ints) -> int:
        """Write the legal moves into `out` and return how many there are."""
        raise NotImplementedError

    def play(self, position: Ints, seat: int, move: int) -> int:
        """Make the move in place, and return ONGOING, DRAW or the winner's seat."""
        raise NotImplementedError

    # Optional, compiled.

    def next_seat(self, position: Ints, seat: int) -> int:
        """Who moves after `seat` has played: any seat, or CHANCE. By default, the next in turn."""
        return in_turn(seat, self.players)

    def chance(self, position: Ints, move: int) -> float:
        """The weight of an outcome, when it is CHANCE's turn. By default, all are equal."""
        return 1.0

    def cells(self, position: Ints, out: Array) -> None:
        """Write the board into the flat array `out`."""
        for cell in range(len(out)):
            out[cell] = position[cell]

    def rollout(self, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any) -> int:
        """The outcome of uniformly random play. `position` and `moves` may be overwritten.

        A user's game that has none gets the like of this, with checks and chance, from `guards`.
        """
        for _ in range(LONGEST_GAME):
            move = moves[random_below(rng, self.legal_moves(position, seat, moves))]
            note(played, move, seat)
            outcome = self.play(position, seat, move)
            if outcome != ONGOING:
                return outcome
            seat = self.next_seat(position, seat)
        raise RulesError(ENDLESS)

    def promise(self, position: Ints, seat: int, move: int) -> int:
        """Alpha-beta tries moves of higher promise first."""
        return 0

    def features(self, position: Ints, cells: Array, seat: int, out: Array) -> None:
        """Fill the zeroed network input `out[plane, cell]`: a plane a seat, the mover's first."""
        for cell in range(len(cells)):
            if not EMPTY <= cells[cell] < self.players:
                raise RulesError(NOT_A_SEAT)
            if cells[cell] != EMPTY:
                out[(cells[cell] - seat + self.players) % self.players, cell] = 1
            out[self.players, cell] = seat

    # Optional, plain Python.

    def setup(self) -> Array:
        """The position before the first move."""
        return np.full(math.prod(self.shape), EMPTY)

    def symmetries(self) -> list[Symmetry]:
        """Pairs of arrays that say where each cell and each move goes. The identity is implied."""
        return []

    def grid(self) -> Array:
        """The row and column of each cell, for the default picture and convolutional networks."""
        return np.column_stack(np.divmod(np.arange(math.prod(self.shape)), self.shape[-1]))

    def winning_cells(self, board: Array, seat: int) -> list[int]:
        """The cells by which `seat` has won on the flat `board`, if it has."""
        return []

    def why_illegal(self, state: State, move: int) -> str:
        """The cause to give when a move is refused."""
        return "the rules do not allow it here"

    def blank_diagram(self) -> str:
        """The empty board as text, with a dot for each cell."""
        return "\n".join([" ".join("." * self.shape[-1])] * math.prod(self.shape[:-1]))

    def footnote(self, position: Ints) -> str:
        """A line under the diagram, for what the cells do not show."""
        return ""

    def notations(self, state: State) -> dict[str, dict[str, str]]:
        """Other ways to write a move in `state`: for each, our names by theirs."""
        if self.moves != tuple(str(move + 1) for move in range(len(self.moves))):
            return {}
        return {"from0": {str(move): name for move, name in enumerate(self.moves)}}

    def state_with(self, cells: Array) -> State:
        """The state that has these flat cells. By default, moves that lead there are sought."""
        return diagrams.replay_to(self.start(), cells)

    # What every game offers.

    def start(self) -> State:
        """The state before the first move."""
        return State(self, self.__engine__.setup, self.first_seat, ONGOING)

    def position(self, moves: str | Iterable[Any], *, notation: str | None = None) -> State:
        """The state after `moves`: a list of names, or text with spaces, commas or line breaks.

        It also reads a board, and the other forms in `docs/interop.md`. `notation` says what the
        text cannot: "from0" for columns counted from 0, or "openspiel" for its names in Y.
        """
        return self.start().follow(moves, notation)

    def from_board(self, board: Any, *, notation: str | None = None) -> State:
        """The state with this board: an array, a flat list or a diagram.

        `notation` says what numbers mean: "seats" (-1 is empty), "marks" (0, 1, 2) or "signs".
        """
        if (self.max_plies or self.first_seat) and not editions.is_own(type(self), "state_with"):
            return read_board(self, board, notation, partial(diagrams.replay_to, self.start()))
        return read_board(self, board, notation, self.state_with)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__checked__, cls.__derived__ = True, variants.false_shortcuts(cls, Game)
        for name in cls.__derived__:
            setattr(cls, name, getattr(Game, name))
        if "__init__" in vars(cls):
            _wrap_init(cls)
        defined[cls.__name__] = cls

    def __setattr__(self, name: str, value: Any) -> None:
        making = self.__engine__.making
        if making.done and (
            name in making.made or name in ("shape", "moves", "players", "first_seat")
        ):
            raise InputError(
                f"the {name} of {self!r} cannot be changed, since more was worked out from it: "
                "make a new game"
            )
        if name in making.made and name in making.arguments and value != getattr(self, name):
            raise RulesError(SETTING.format(type(self).__name__, name))
        if making.done and name in making.arguments:  # so that it prints as it is
            making.arguments = making.arguments | {name: value}
        making.made -= {name}
        self.__engine__.forget()
        super().__setattr__(name, value)

    def __fingerprint__(self) -> tuple[Any, ...]:
        engine = self.__engine__
        own = engine.making.own_attributes(self)
        own = {name: value for name, value in own.items() if not is_cached(self, name)}
        _require_current(self)
        return type(self), engine.making.inherited, own, None  # stored digests have four parts

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and same_game(self, other)

    def __hash__(self) -> int:
        return hash(type(self).__name__)

    def __repr__(self) -> str:
        arguments = self.__engine__.making.arguments.items()
        return f"{type(self).__name__}({', '.join(f'{name}={v!r}' for name, v in arguments)})"

    def __reduce__(self) -> tuple[Any, ...]:
        engine = self.__engine__
        _require_current(self)
        if engine.is_built_in:
            own = engine.making.own_attributes(self)
            return partial(type(self), **engine.making.arguments), (), own or None
        state = {n: value for n, value in editions.attributes(self).items() if n != "__engine__"}
        return _blank, (type(self), engine.making), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        editions.fill(self, state)


def _blank(cls: type[Game], making: Making) -> Game:
    game = object.__new__(cls)
    vars(game)["__engine__"] = Engine(game, replace(making), trial)
    return game


def _require_current(game: Game) -> None:
    if game.__engine__.is_outdated():
        raise InputError(OUTDATED.format(game))


def _complete(game: Game) -> None:
    """Check the attributes that `__init__` set, and derive the rest."""
    kind, attributes = type(game).__name__, vars(game)
    if not hasattr(game, "shape"):
        raise RulesError(f"{kind} has no `shape`: set it in __init__, as in self.shape = (4, 4)")
    attributes["shape"] = tuple(int(length) for length in np.atleast_1d(game.shape))
    if math.prod(game.shape) > MOST_CELLS:
        raise RulesError(f"{kind}.shape is {game.shape}: a board has at most {MOST_CELLS:,} cells")
    names = game.moves if hasattr(game, "moves") else diagrams.cell_names(game.grid())
    attributes["moves"] = tuple(str(name) for name in names)
    if not 0 < len(game.moves) <= MOST_MOVES:
        raise RulesError(f"{kind} has {len(game.moves)} moves: a game needs 1 to {MOST_MOVES}")
    if len({name.upper() for name in game.moves}) < len(game.moves) or not all(
        re.fullmatch(r"[^\s,;]+", name) for name in game.moves
    ):
        raise RulesError(
            f"{kind}.moves must differ in more than case, and hold no space, comma or semicolon"
        )
    if game.players not in range(1, MOST_PLAYERS + 1):
        raise RulesError(f"{kind}.players is {game.players!r}: a game has 1 to {MOST_PLAYERS}")
    parent: Any = editions.built_in(type(game))
    if parent and game.players != parent.players and not editions.is_own(type(game), "setup"):
        raise RulesError(
            f"{kind}.players is {game.players}, but a position of {parent.__name__} has room for "
            f"{parent.players}: write it as a game of its own"
        )
    if game.first_seat not in (CHANCE, *range(game.players)):
        raise RulesError(f"{kind}.first_seat is {game.first_seat!r}: give a seat or pl.CHANCE")
    if game.first_seat == CHANCE and not editions.has_hook(type(game), "next_seat"):
        raise RulesError(f"{kind} needs a method next_seat, to say who moves after pl.CHANCE")
    attributes["planes"] = getattr(game, "planes", game.players + 1)


def _wrap_init(cls: type[Game]) -> None:
    """Have `__init__` give the game its engine, note its arguments and complete it."""
    own_init: Any = cls.__init__ if cls.__init__ is not object.__init__ else lambda self: None

    @wraps(own_init)
    def init(self: Game, *args: Any, **kwargs: Any) -> None:
        is_outermost = "__engine__" not in vars(self)
        making = vars(self).setdefault("__engine__", Engine(self, Making(), trial)).making
        note_class(cls)
        own_init(self, *args, **kwargs)
        bound = inspect.signature(own_init).bind(self, *args, **kwargs)
        bound.apply_defaults()
        making.arguments = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in list(bound.arguments.items())[1:]
        }
        _complete(self)
        if cls is editions.built_in(cls):
            defaults = {name: p.default for name, p in bound.signature.parameters.items()}
            making.inherited = {n: v for n, v in making.arguments.items() if v != defaults[n]}
            making.made = frozenset(vars(self))
            for name, value in making.arguments.items():
                constant = getattr(type(self), name, value)
                if isinstance(constant, int) and constant != value:
                    raise RulesError(SETTING.format(type(self).__name__, name))
        making.done = is_outermost

    cls.__init__ = init  # type: ignore[method-assign, assignment]


@overload
def game(cls: T, /) -> T: ...
@overload
def game(*, checked: bool) -> Callable[[T], T]: ...
def game(cls: Any = None, /, *, checked: bool = True) -> Any:
    """Make a class into a game that every search, learner, match and board works on.

    Its methods are tried and compiled on first use. While `checked`, a wrong index or a bad return
    value raises an error; without, it runs a little faster and may crash the kernel.
    """
    if cls is None:
        return partial(game, checked=checked)
    if not issubclass(cls, Game):
        for name in ("start", "position", "from_board"):
            if hasattr(cls, name):
                raise RulesError(
                    f"{cls.__name__}.{name} would hide the {name}() that every game has: rename "
                    "it (the first position comes from `setup`)"
                )
        names = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
        cls = type(cls.__name__, (cls, Game), {**names, "__doc__": cls.__doc__})
    for name in ("legal_moves", "play"):
        if getattr(cls, name) is getattr(Game, name):
            signature = list(inspect.signature(getattr(Game, name)).parameters)
            raise RulesError(f"{cls.__name__} needs a method {name}({', '.join(signature)})")
    if getattr(cls.__init__, "__globals__", None) is not globals():  # not yet wrapped
        _wrap_init(cls)
    cls.__checked__ = checked
    return cls


def require_game(value: Any) -> Game:
    """Return `value`, provided it is a game."""
    if isinstance(value, Game) and hasattr(value, "__engine__"):
        _require_current(value)
        note_class(type(value))
        return value
    cls = value if isinstance(value, type) else type(value)
    is_class_of_games = cls is value and issubclass(cls, Game)
    if hasattr(cls, "legal_moves") and cls is not State and not is_class_of_games:
        raise InputError(f"{cls.__name__} is not a game yet: put @pl.game above its class")
    hint = f"{value.__name__}()" if isinstance(value, type) else "one such as pl.ConnectX()"
    raise InputError(f"{value!r} is not a game: give {hint}")


def require_unchanged(game: Game, who: str, *rules: str) -> None:
    """Refuse a variant that replaces one of these methods of its built-in game."""
    cls, parent = type(game), editions.built_in(type(game))
    if parent and cls is not parent and (changed := variants.changes(cls, parent, rules)):
        raise InputError(
            f"{who} relies on the {min(changed)} of {parent.__name__}, which {cls.__name__} "
            "replaces: use an agent for all games, such as pl.MCTS()"
        )


def require_two_players(game: Game, who: str) -> None:
    """Refuse a game in which no move wins or loses for certain: one of three, or with chance."""
    if game.players > 2:
        raise InputError(
            f"{who} is for two players, and {game!r} has {game.players}: two seats together can "
            "beat any third, so there is no best play. Use MCTS instead"
        )
    if game.__engine__.verdict.chance:
        raise InputError(f"{who} cannot play {game!r}: {NO_CHANCE}")
