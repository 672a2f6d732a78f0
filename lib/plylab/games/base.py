"""What a game is: the methods it must have, those it may have, and the `@game` decorator."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Iterable
from functools import cached_property, partial, wraps
from importlib import import_module
from typing import Any, ClassVar, TypeVar, overload

import numpy as np

from plylab.calls import parse_call
from plylab.errors import InputError, RulesError
from plylab.games import diagrams, guards
from plylab.games.rollouts import random_rollout
from plylab.games.state import EMPTY, ONGOING, State
from plylab.jit.decorators import Array, Ints, entry_point
from plylab.jit.records import methods_of, record

MOST_MOVES = 1024
Symmetry = tuple[Array, Array]
T = TypeVar("T", bound=type)
_defined: dict[str, type] = {}  # the latest class of each name


class Game:
    """The base that `@game` gives to a class.

    A position is a flat array of 64-bit integers, by default the cells of the board. Seats take
    turns in order, and a move is an index into `moves`. `docs/your-own-game.md` describes each
    method.
    """

    players: int = 2
    shape: tuple[int, ...]
    moves: tuple[str, ...]
    planes: int

    _checked: ClassVar[bool]
    _arguments: dict[str, Any]
    _index: dict[str, int]

    # Required, compiled.

    def legal_moves(self, position: Ints, seat: int, out: Ints) -> int:
        """Write the legal moves into `out` and return how many there are."""
        raise NotImplementedError

    def play(self, position: Ints, seat: int, move: int) -> int:
        """Make the move in place, and return ONGOING, DRAW or the winner's seat."""
        raise NotImplementedError

    # Optional, compiled.

    def cells(self, position: Ints, out: Array) -> None:
        """Write the board into the flat array `out`."""
        for cell in range(len(out)):
            out[cell] = position[cell]

    def rollout(self, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any) -> int:
        """The outcome of uniformly random play. `position` and `moves` may be overwritten."""
        return random_rollout(self, position, seat, rng, moves, played)

    def promise(self, position: Ints, seat: int, move: int) -> int:
        """Alpha-beta tries moves of higher promise first."""
        return 0

    def features(self, position: Ints, cells: Array, seat: int, out: Array) -> None:
        """Fill the zeroed network input `out[plane, cell]`: a plane a seat, the mover's first."""
        for cell in range(len(cells)):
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

    def _template(self) -> str:
        """The diagram of the empty board."""
        return "\n".join([" ".join("." * self.shape[-1])] * math.prod(self.shape[:-1]))

    def _diagram(self, state: State) -> str:
        return diagrams.write(self._template(), state.board)

    def _reach(self, cells: Array) -> State:
        """The state that has these cells."""
        return diagrams.replay_to(self.start(), cells)

    # What every game offers.

    def start(self) -> State:
        """The state before the first move."""
        return State(self, self._setup, 0, ONGOING)

    def position(self, moves: str | Iterable[Any]) -> State:
        """The state after `moves`: a list of names, or text with spaces, commas or line breaks."""
        return self.start()._follow(moves)

    def from_board(self, board: Any) -> State:
        """The state with this board: an array, or a diagram as `str(state)` prints it."""
        return self._reach(diagrams.read(self, board))

    @cached_property
    def _setup(self) -> Ints:
        return np.array(self.setup(), np.int64).ravel()

    @cached_property
    def _symmetries(self) -> list[Symmetry]:
        """All symmetries, the identity first."""
        pairs: list[Any] = [
            (range(math.prod(self.shape)), range(len(self.moves))),
            *self.symmetries(),
        ]
        unique = dict.fromkeys((tuple(cells), tuple(moves)) for cells, moves in pairs)
        return [(np.array(cells), np.array(moves)) for cells, moves in unique]

    @property
    def _rules(self) -> Any:
        """The compiled rules, made anew if `%autoreload` has changed `play` or its like."""
        methods, codes, rules = self.__dict__.get("_compiled", ((), None, None))
        if [method.__code__ for method in methods] != codes:
            named = {
                name: method
                for name, method in methods_of(type(self)).items()
                if name not in _PLAIN
            }
            rules = guards.record_of(self, named) if self._checked else record(self, named)
            methods = list(named.values())
            self._entry_points: dict[Any, Any] = {}
            self.__dict__["_compiled"] = methods, [method.__code__ for method in methods], rules
        return rules

    def _call(self, function: Any, *args: Any) -> Any:
        """`function(self._rules, *args)`, where each argument always has the same type.

        It spares Numba's look at the types, which takes several times as long as a move does.
        """
        rules = self._rules
        if function not in self._entry_points:
            self._entry_points[function] = entry_point(function, rules, *args)
        return self._entry_points[function](rules, *args)

    def _identity(self) -> tuple[Any, ...]:
        return type(self), repr(self)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Game) and self._identity() == other._identity())

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._arguments.items())
        return f"{type(self).__name__}({arguments})"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._arguments), ()


_COMPILED = {"legal_moves", "play", "cells", "rollout", "promise", "features"}
_PLAIN = methods_of(Game).keys() - _COMPILED


def _complete(game: Game) -> None:
    """Check the attributes that `__init__` set, and derive the rest."""
    kind = type(game).__name__
    if not hasattr(game, "shape"):
        raise RulesError(f"{kind} has no `shape`: set it in __init__, as in self.shape = (4, 4)")
    game.shape = tuple(int(length) for length in np.atleast_1d(game.shape))
    if not hasattr(game, "moves"):
        game.moves = diagrams.cell_names(game.grid())
    game.moves = tuple(str(name) for name in game.moves)
    game._index = {name.upper(): move for move, name in enumerate(game.moves)}
    if not 0 < len(game.moves) <= MOST_MOVES:
        raise RulesError(f"{kind} has {len(game.moves)} moves: a game needs 1 to {MOST_MOVES}")
    if len(game._index) < len(game.moves) or not all(
        re.fullmatch(r"[^\s,;]+", name) for name in game.moves
    ):
        raise RulesError(
            f"{kind}.moves must differ in more than case, and hold no space, comma or semicolon"
        )
    if game.players not in (2, 3):
        raise RulesError(f"{kind}.players is {game.players!r}: a game has 2 or 3")
    game.planes = getattr(game, "planes", game.players + 1)


@overload
def game(cls: T, /) -> T: ...
@overload
def game(*, checked: bool) -> Callable[[T], T]: ...
def game(cls: Any = None, /, *, checked: bool = True) -> Any:
    """Make a class into a game that every search, learner, match and board works on.

    Its methods are compiled on first use. While `checked`, a wrong index or a bad return value
    raises an error; without, it runs a little faster and may crash the kernel.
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
    own_init = cls.__init__ if cls.__init__ is not object.__init__ else lambda self: None

    @wraps(own_init)
    def init(self: Game, *args: Any, **kwargs: Any) -> None:
        own_init(self, *args, **kwargs)
        bound = inspect.signature(own_init).bind(self, *args, **kwargs)
        bound.apply_defaults()
        self._arguments = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in list(bound.arguments.items())[1:]
        }
        _complete(self)

    cls.__init__, cls._checked = init, checked
    _defined[cls.__name__] = cls
    return cls


def game_named(text: str) -> Game:
    """The game that `repr` gives this text for."""
    name, args, options = parse_call(text)
    cls = _defined.get(name) or getattr(import_module("plylab"), name, None)
    if not (isinstance(cls, type) and issubclass(cls, Game)):
        raise InputError(f"no game {name} is defined: run the cell that defines it first")
    return cls(*args, **options)


def require_game(value: Any) -> Game:
    """Return `value`, provided it is a game."""
    if not isinstance(value, Game):
        hint = f"{value.__name__}()" if isinstance(value, type) else "one such as pl.ConnectX()"
        raise InputError(f"{value!r} is not a game: give {hint}")
    return value


def require_two_players(game: Game, who: str) -> None:
    """Refuse a game of three, where no move can be called best."""
    if game.players != 2:
        raise InputError(
            f"{who} is for two players, and {game!r} has {game.players}: two seats together can "
            "beat any third, so there is no best play. Use MCTS instead"
        )
