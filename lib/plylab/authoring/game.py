"""`@game`: making a class with rules into a game that starts, reads, compares and pickles."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial, wraps
from typing import Any, TypeVar, overload

import numpy as np

from plylab.authoring.validator import validated
from plylab.core import CHANCE, ONGOING, Rules, State, built_in, has_hook, same_game
from plylab.core.engine import Engine, blank_game, require_current
from plylab.core.rules import MOST_PLAYERS
from plylab.core.rules_version import Construction, attributes, false_shortcuts, fill, is_own
from plylab.errors import InputError, RulesError
from plylab.fingerprint.values import is_cached
from plylab.fingerprint.watching import note_class
from plylab.jit import Array
from plylab.notation import cell_names, read_state
from plylab.notation.boards import read_board, require_player, without_side
from plylab.notation.reachable import replay_to, with_player

MOST_MOVES = 16_384
MOST_CELLS = 65_536
SETTING = "{0} sets `{1}`, which has no effect on its parent: call super().__init__({1}=…)"
T = TypeVar("T", bound=type)
defined: dict[str, type] = {}  # the latest class of each name


class Game(Rules):
    """The base that `@game` gives to a class: the defaults of `Rules`, and what all games offer."""

    def state_with(self, cells: Array) -> State:
        """The state that has these flat cells. By default, moves that lead there are sought."""
        return replay_to(self.start(), cells)

    def start(self) -> State:
        """The state before the first move."""
        return State(self, self.__engine__.setup, self.first_seat, ONGOING)

    def position(self, moves: str | Iterable[Any], *, notation: str | None = None) -> State:
        """The state after `moves`: a list of names, or text with spaces, commas or line breaks.

        It also reads a board, and the other forms in `docs/interop.md`. `notation` says what the
        text cannot: "from0" for columns counted from 0, or "openspiel" for its names in Y.
        """
        return read_state(self.start(), moves, notation)

    def from_board(
        self, board: Any, *, notation: str | None = None, player: int | None = None
    ) -> State:
        """The state with this board: an array, a flat list or a diagram.

        `notation` says what numbers mean: "seats" (-1 is empty), "marks" (0, 1, 2) or "signs".
        `player` is the seat to move. Where pieces move, the cells seldom show that.
        """
        board, player = without_side(self, board, player)
        make: Callable[[Array], State] = self.state_with
        if (self.max_plies or self.first_seat) and not is_own(type(self), "state_with"):
            make = partial(replay_to, self.start())
        if player is not None and type(self).state_with is Game.state_with:
            make = partial(with_player, self.start(), player=player)
        return require_player(read_board(self, board, notation, make), player)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__checked__, cls.__derived__ = True, false_shortcuts(cls, Game)
        for name in cls.__derived__:
            setattr(cls, name, getattr(Game, name))
        if "__init__" in vars(cls):
            _wrap_init(cls)
        defined[cls.__name__] = cls

    def __setattr__(self, name: str, value: Any) -> None:
        construction = self.__engine__.construction
        if construction.done and (
            name in construction.made or name in ("shape", "moves", "players", "first_seat")
        ):
            raise InputError(
                f"the {name} of {self!r} cannot be changed, since more was worked out from it: "
                "make a new game"
            )
        if (
            name in construction.made
            and name in construction.arguments
            and value != getattr(self, name)
        ):
            raise RulesError(SETTING.format(type(self).__name__, name))
        if construction.done and name in construction.arguments:  # so that it prints as it is
            construction.arguments = construction.arguments | {name: value}
        construction.made -= {name}
        self.__engine__.forget()
        super().__setattr__(name, value)

    def __fingerprint__(self) -> tuple[Any, ...]:
        engine = self.__engine__
        own = engine.construction.own_attributes(self)
        own = {name: value for name, value in own.items() if not is_cached(self, name)}
        require_current(self)
        return (
            type(self),
            engine.construction.inherited,
            own,
            None,
        )  # stored digests have four parts

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and same_game(self, other)

    def __hash__(self) -> int:
        return hash(type(self).__name__)

    def __repr__(self) -> str:
        arguments = self.__engine__.construction.arguments.items()
        return f"{type(self).__name__}({', '.join(f'{name}={v!r}' for name, v in arguments)})"

    def __reduce__(self) -> tuple[Any, ...]:
        engine = self.__engine__
        require_current(self)
        if engine.is_built_in:
            own = engine.construction.own_attributes(self)
            return partial(type(self), **engine.construction.arguments), (), own or None
        state = {n: value for n, value in attributes(self).items() if n != "__engine__"}
        return blank_game, (type(self), engine.construction, validated), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        fill(self, state)


def _complete(game: Game) -> None:
    """Check the attributes that `__init__` set, and derive the rest."""
    kind, own = type(game).__name__, vars(game)
    if not hasattr(game, "shape"):
        raise RulesError(f"{kind} has no `shape`: set it in __init__, as in self.shape = (4, 4)")
    own["shape"] = tuple(int(length) for length in np.atleast_1d(game.shape))
    if math.prod(game.shape) > MOST_CELLS:
        raise RulesError(f"{kind}.shape is {game.shape}: a board has at most {MOST_CELLS:,} cells")
    names = game.moves if hasattr(game, "moves") else cell_names(game.grid())
    own["moves"] = tuple(str(name) for name in names)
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
    parent: Any = built_in(type(game))
    if parent and game.players != parent.players and not is_own(type(game), "setup"):
        raise RulesError(
            f"{kind}.players is {game.players}, but a position of {parent.__name__} has room for "
            f"{parent.players}: write it as a game of its own"
        )
    if game.first_seat not in (CHANCE, *range(game.players)):
        raise RulesError(f"{kind}.first_seat is {game.first_seat!r}: give a seat or pl.CHANCE")
    if game.first_seat == CHANCE and not has_hook(type(game), "next_seat"):
        raise RulesError(f"{kind} needs a method next_seat, to say who moves after pl.CHANCE")
    own["planes"] = getattr(game, "planes", game.players + 1)


def _wrap_init(cls: type[Game]) -> None:
    """Have `__init__` give the game its engine, note its arguments and complete it."""
    own_init: Any = cls.__init__ if cls.__init__ is not object.__init__ else lambda self: None

    @wraps(own_init)
    def init(self: Game, *args: Any, **kwargs: Any) -> None:
        is_outermost = "__engine__" not in vars(self)
        construction = (
            vars(self)
            .setdefault("__engine__", Engine(self, Construction(), validated))
            .construction
        )
        note_class(cls)
        own_init(self, *args, **kwargs)
        bound = inspect.signature(own_init).bind(self, *args, **kwargs)
        bound.apply_defaults()
        construction.arguments = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in list(bound.arguments.items())[1:]
        }
        _complete(self)
        if cls is built_in(cls):
            defaults = {name: p.default for name, p in bound.signature.parameters.items()}
            construction.inherited = {
                n: v for n, v in construction.arguments.items() if v != defaults[n]
            }
            construction.made = frozenset(vars(self))
            for name, value in construction.arguments.items():
                constant = getattr(type(self), name, value)
                if isinstance(constant, int) and constant != value:
                    raise RulesError(SETTING.format(type(self).__name__, name))
        construction.done = is_outermost

    cls.__init__ = init  # type: ignore[method-assign, assignment]


def _require_method(cls: type, name: str) -> None:
    """It must be the game's own, and take the arguments that `Game`'s does."""
    own, usual = getattr(cls, name), getattr(Game, name)
    wanted = inspect.signature(usual).parameters
    with suppress(TypeError):
        inspect.signature(own).bind(*wanted)
        if own is not usual:
            return
    raise RulesError(f"{cls.__name__} needs a method {name}({', '.join(wanted)})")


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
        _require_method(cls, name)
    if getattr(cls.__init__, "__globals__", None) is not globals():  # not yet wrapped
        _wrap_init(cls)
    cls.__checked__ = checked
    return cls
