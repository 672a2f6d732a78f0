"""What a game is: the methods it must have, those it may have, and the `@game` decorator."""

from __future__ import annotations

import inspect
import math
import re
import warnings
from collections.abc import Callable, Iterable
from functools import cached_property, partial, wraps
from importlib import import_module
from typing import Any, ClassVar, TypeVar, overload
from weakref import WeakValueDictionary

import numpy as np

from plylab.calls import parse_call
from plylab.errors import InputError, RulesError
from plylab.games import diagrams, editions, guards, variants
from plylab.games.editions import Edition
from plylab.games.rollouts import random_rollout
from plylab.games.state import EMPTY, ONGOING, State, random_line
from plylab.jit.decorators import Array, Ints, entry_point
from plylab.jit.fingerprint import fingerprint, is_cached
from plylab.jit.records import methods_of, record

MOST_MOVES = 1024
Symmetry = tuple[Array, Array]
T = TypeVar("T", bound=type)
OUTDATED = (
    "{!r} keeps the rules that it had when first used, but a method, helper or constant has "
    "changed since: make a new game"
)
NOT_A_SEAT = (
    "a cell holds something other than pl.EMPTY or a seat, which the network's default input "
    "cannot show: give the game its own `features` and `planes`"
)
_defined: dict[str, type] = {}  # the latest class of each name
_labeled: WeakValueDictionary[str, Game] = WeakValueDictionary()  # by digest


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
    __derived__: ClassVar[tuple[str, ...]]  # the members that plylab has put in the class
    _arguments: dict[str, Any]
    _index: dict[str, int]
    _symmetric: bool
    _entry_points: dict[Any, Any]
    _inherited: dict[str, Any] | None = None  # the arguments of the built-in game, if any
    _made: frozenset[str] = frozenset()  # the attributes that it has set
    _sealed = False  # whether `__init__` is done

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

    def _template(self) -> str:
        """The diagram of the empty board."""
        return "\n".join([" ".join("." * self.shape[-1])] * math.prod(self.shape[:-1]))

    def _diagram(self, state: State) -> str:
        return diagrams.write(self._template(), state.board, state._shows_counts())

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

    @property
    def _symmetries(self) -> list[Symmetry]:
        """The symmetries to rely on, the identity first: no others, if one failed its trial."""
        self._rules  # noqa: B018 (the trial)
        return self._claimed if self._symmetric else self._claimed[:1]

    @cached_property
    def _claimed(self) -> list[Symmetry]:
        """The symmetries that the game says it has, the identity first."""
        pairs: list[Any] = [
            (range(math.prod(self.shape)), range(len(self.moves))),
            *self.symmetries(),
        ]
        unique = dict.fromkeys((tuple(cells), tuple(moves)) for cells, moves in pairs)
        return [(np.array(cells), np.array(moves)) for cells, moves in unique]

    @cached_property
    def _holds_counts(self) -> bool:
        """Whether the cells hold other numbers than EMPTY and the seats, as Kalah's pits do."""
        if type(self) is editions.built_in(type(self)):
            return False
        rng = np.random.default_rng(0)
        boards = [state.board for _ in range(5) for state in random_line(self.start(), rng)]
        return not np.isin(boards, range(EMPTY, self.players)).all()

    @property
    def _rules(self) -> Any:
        """The compiled rules, made anew if `%autoreload` has changed `play` or its like."""
        methods, codes, rules = self.__dict__.get("_compiled", ((), None, None))
        if [method.__code__ for method in methods] != codes:
            self._forget()
            named = {
                name: method
                for name, method in methods_of(type(self)).items()
                if name not in _PLAIN
            }
            is_built_in, edition = type(self) is editions.built_in(type(self)), self._edition
            rules, symmetric = (
                (record(self, named), True) if is_built_in else guards.record_of(self, named)
            )
            methods = list(named.values())
            vars(self).update(
                _entry_points={},
                _frozen=edition,
                _symmetric=symmetric,
                _compiled=(methods, [method.__code__ for method in methods], rules),
            )
        return rules

    @property
    def _edition(self) -> Edition:
        """The rules that the game plays by: those of its first use, if it has been used."""
        if "_frozen" not in vars(self):
            return editions.edition_of(self)
        self._rules  # noqa: B018 (it follows %autoreload)
        return vars(self)["_frozen"]

    @property
    def _digest(self) -> str:
        """The fingerprint that runs, records and the solver's cache know the game by."""
        is_built_in = type(self) is editions.built_in(type(self))
        return fingerprint(self if is_built_in else tuple(self._edition))

    def _is_outdated(self) -> bool:
        """Whether its code has changed since its first use. New settings take effect here."""
        if "_frozen" not in vars(self) or type(self) is editions.built_in(type(self)):
            return False
        played, present = self._edition, editions.edition_of(self)
        if present.settings != played.settings:  # an array or a list was changed in place
            self._forget()
            return False
        return present.code != played.code

    def _forget(self) -> None:
        for name in _CACHES:
            vars(self).pop(name, None)

    def _own_attributes(self) -> dict[str, Any]:
        ours = {*_CACHES, *_BOOKKEEPING, *self._made}
        return {name: value for name, value in sorted(vars(self).items()) if name not in ours}

    def _call(self, function: Any, *args: Any) -> Any:
        """`function(self._rules, *args)`, where each argument always has the same type.

        It spares Numba's look at the types, which takes several times as long as a move does.
        """
        rules, entry_points = self._rules, self._entry_points
        if function not in entry_points:
            entry_points[function] = entry_point(function, rules, *args)
        return entry_points[function](rules, *args)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dropped = variants.false_shortcuts(cls, Game)
        for name in dropped:
            setattr(cls, name, getattr(Game, name))
        cls._checked, cls.__derived__ = True, ("_checked", *dropped)
        if "__init__" in vars(cls):
            _wrap_init(cls)
        _defined[cls.__name__] = cls

    def __setattr__(self, name: str, value: Any) -> None:
        if self._sealed and (name in self._made or name in ("shape", "moves", "players")):
            raise InputError(
                f"the {name} of {self!r} cannot be changed, since more was worked out from it: "
                "make a new game"
            )
        if name in self._made:
            vars(self)["_made"] = self._made - {name}
        self._forget()
        super().__setattr__(name, value)

    def __fingerprint__(self) -> tuple[Any, ...]:
        own = {n: v for n, v in self._own_attributes().items() if not is_cached(self, n)}
        as_played = self._edition.code if warn_if_outdated(self) else None
        return type(self), self._inherited, own, as_played

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Game) and (repr(self), self._edition) == (repr(other), other._edition)
        )

    def __hash__(self) -> int:
        return hash(type(self).__name__)

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._arguments.items())
        return f"{type(self).__name__}({arguments})"

    def __reduce__(self) -> tuple[Any, ...]:
        if self._is_outdated():
            raise InputError(f"{OUTDATED.format(self)}, since a copy would play by the new ones")
        if type(self) is editions.built_in(type(self)):
            return partial(type(self), **self._arguments), (), self._own_attributes() or None
        return _blank, (type(self),), {n: v for n, v in vars(self).items() if n not in _CACHES}


_PLAIN = methods_of(Game).keys() - set(editions.COMPILED)
_CACHES = (
    "_compiled",
    "_frozen",
    "_setup",
    "_claimed",
    "_symmetric",
    "_holds_counts",
    "_entry_points",
)
_BOOKKEEPING = ("_arguments", "_index", "_inherited", "_made", "_sealed")


def _blank(cls: type) -> Any:
    return object.__new__(cls)


def warn_if_outdated(game: Game) -> bool:
    """Say so, if an edit has not reached a game that was used before it."""
    if outdated := game._is_outdated():
        warnings.warn(OUTDATED.format(game), stacklevel=4)
    return outdated


def _complete(game: Game) -> None:
    """Check the attributes that `__init__` set, and derive the rest."""
    kind = type(game).__name__
    if not hasattr(game, "shape"):
        raise RulesError(f"{kind} has no `shape`: set it in __init__, as in self.shape = (4, 4)")
    attributes = vars(game)
    attributes["shape"] = tuple(int(length) for length in np.atleast_1d(game.shape))
    names = game.moves if hasattr(game, "moves") else diagrams.cell_names(game.grid())
    attributes["moves"] = tuple(str(name) for name in names)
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
    attributes["planes"] = getattr(game, "planes", game.players + 1)


def _wrap_init(cls: type[Game]) -> None:
    """Have `__init__` note its arguments and complete the game."""
    own_init: Any = cls.__init__ if cls.__init__ is not object.__init__ else lambda self: None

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
        if cls is editions.built_in(cls):
            self._inherited = editions.given(cls, self._arguments)
            self._made = frozenset(vars(self)) - set(_BOOKKEEPING)
        self._sealed = getattr(type(self).__init__, "__wrapped__", None) is own_init  # type: ignore[misc]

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
    cls._checked = checked
    return cls


def label(game: Game) -> dict[str, str]:
    """The columns by which a table's row names its game, for `game_named` to find it again."""
    if type(game) is editions.built_in(type(game)):
        return {"game": repr(game)}
    _labeled[game._digest] = game
    return {"game": repr(game), "rules": game._digest}


def game_named(text: str, rules: str | None = None) -> Game:
    """The game that `repr` gives this text for, provided that it has these rules."""
    if (known := _labeled.get(rules or "")) is not None and known._digest == rules:
        return known
    name, args, options = parse_call(text)
    cls = getattr(import_module("plylab"), name, None)
    if rules or not (isinstance(cls, type) and issubclass(cls, Game)):
        cls = _defined.get(name)
    if cls is None:
        raise InputError(f"no game {name} is defined: run the cell that defines it first")
    game = cls(*args, **options)
    if rules and game._digest != rules:
        raise other_rules(text)
    return game


def other_rules(text: str) -> InputError:
    """The error for a record of a game that has been edited since."""
    return InputError(
        f"this game was played under other rules than {text} has now, and its moves would mean "
        "something else: undo the edit, or play the match again"
    )


def require_game(value: Any) -> Game:
    """Return `value`, provided it is a game."""
    if isinstance(value, Game):
        warn_if_outdated(value)
        return value
    cls = value if isinstance(value, type) else type(value)
    if (
        not issubclass(cls, Game)
        and hasattr(cls, "legal_moves")
        and hasattr(cls, "play")
        and cls is not State
    ):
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
    """Refuse a game of three, where no move can be called best."""
    if game.players != 2:
        raise InputError(
            f"{who} is for two players, and {game!r} has {game.players}: two seats together can "
            "beat any third, so there is no best play. Use MCTS instead"
        )
