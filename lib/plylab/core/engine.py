"""The machinery behind one game: its compiled rules, and all else that is worked out once.

It stands beside the game and not in it, so that it takes none of the names that a user may want.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from plylab.core import rules_version
from plylab.core.rules import InOrder, Rules, Symmetry
from plylab.core.rules_version import Construction, RulesVersion, built_in, changes, has_hook
from plylab.errors import InputError
from plylab.fingerprint.values import fingerprint
from plylab.fingerprint.watching import note_class
from plylab.jit import Ints, methods_of, record
from plylab.jit.decorators import entry_point

OUTDATED = (
    "a method, helper or constant of {!r} has changed since this game was first used, and it would "
    "play by the old rules: make a new game"
)
OBJECTIVES = (None, "win", "points")
G = TypeVar("G", bound=Rules)


class Traits(NamedTuple):
    """What the validator has found of a game. The defaults hold for the built-in games."""

    options: Any = None  # under which its methods compile
    symmetric: bool = True  # whether its symmetries hold
    counts: bool = False  # whether its cells hold other numbers than EMPTY and the seats
    chance: bool = False  # whether CHANCE takes turns in it


Validate = Callable[[Any], tuple[Any, Traits]]  # a user's game -> its rules, compiled and tried


class _Compiled(NamedTuple):
    """The rules as they were at the game's first use."""

    rules: Any
    traits: Traits
    version: RulesVersion
    methods: list[Any]
    codes: list[Any]  # of the methods, which `%autoreload` replaces


class Engine:
    """`engine_of(game)` gives it. `validate` tests a user's game at its first use."""

    def __init__(self, game: Rules, construction: Construction, validate: Validate) -> None:
        self.game, self.construction, self._validate = game, construction, validate
        self.is_built_in = type(game) is built_in(type(game))
        self.checked: bool = type(game).__checked__
        self.cell_type = np.int8 if self.is_built_in else np.int64  # a user's may hold any count
        self.entries: dict[Any, Any] = {}
        self._compiled: _Compiled | None = None

    @property
    def rules(self) -> Any:
        """The game for compiled code, which calls `rules.play(position, seat, move)` and so on."""
        return self._current().rules

    def entry(self, kind: Any, function: Any, args: tuple[Any, ...]) -> Any:
        """`function` with the rules as its first argument, for others of the types in `args`.

        It is kept in `entries[kind]`. Calling that spares Numba's look at the types, and our own
        for `%autoreload`, which together take several times as long as a move does.
        """
        rules = self.rules
        self.entries[kind] = entry = partial(entry_point(function, rules, *args), rules)
        return entry

    def call(self, function: Any, *args: Any, kind: Any = None) -> Any:
        """`function(self.rules, *args)`, where each `kind` of call always has the same types."""
        self._current()
        key = function, kind
        return (self.entries.get(key) or self.entry(key, function, args))(*args)

    @cached_property
    def setup(self) -> Ints:
        """The first position. With `max_plies`, it has one more word, which counts the plies."""
        if not (self.is_built_in or self._compiled):  # this is a first use, and freezes the rest
            self._current()
        own = np.array(self.game.setup(), np.int64).ravel()
        return np.append(own, 0) if self.game.max_plies else own

    def own_part(self, position: Ints) -> Ints:
        """A position as the game's own methods know it."""
        return position[:-1] if self.game.max_plies else position

    @cached_property
    def index(self) -> dict[str, int]:
        """The moves by their names in capitals."""
        return {name.upper(): move for move, name in enumerate(self.game.moves)}

    @cached_property
    def claimed(self) -> list[Symmetry]:
        """The symmetries that the game says it has, the identity first."""
        identity: Any = range(math.prod(self.game.shape)), range(len(self.game.moves))
        pairs = [identity, *self.game.symmetries()]
        unique = dict.fromkeys((tuple(cells), tuple(moves)) for cells, moves in pairs)
        return [(np.array(cells), np.array(moves)) for cells, moves in unique]

    @property
    def symmetries(self) -> list[Symmetry]:
        """The symmetries to train with, the identity first: no others, if one failed its test."""
        return self.claimed if self.traits.symmetric else self.claimed[:1]

    @property
    def proved_symmetries(self) -> list[Symmetry]:
        """Those on which an exact value may rest. A user's have only been tried on some games."""
        return self.claimed if self.is_built_in else self.claimed[:1]

    @property
    def traits(self) -> Traits:
        """What the validator has found."""
        return self._current().traits

    @property
    def version(self) -> RulesVersion:
        """The rules that the game plays by: those of its first use, if it has been used."""
        return (
            self._current().version if self._compiled else self.construction.version_of(self.game)
        )

    @property
    def digest(self) -> str:
        """The fingerprint that runs and records know the game by."""
        return fingerprint(self.game if self.is_built_in else tuple(self.version))

    def is_outdated(self) -> bool:
        """Whether its code has changed since its first use. New settings take effect here."""
        if not self._compiled or (self._current() and self.is_built_in):
            return False
        played, present = self.version, self.construction.version_of(self.game)
        if present.settings != played.settings:  # an array or a list was changed in place
            self.forget()
            return False
        return present.code != played.code

    def forget(self) -> None:
        """Work everything out anew when it is next needed."""
        self._compiled, self.entries = None, {}
        for name in ("setup", "index", "claimed"):
            vars(self).pop(name, None)

    def _current(self) -> _Compiled:
        compiled = self._compiled
        if compiled is None or [method.__code__ for method in compiled.methods] != compiled.codes:
            self.forget()
            compiled = self._compiled = self._compile()
            if not self.is_built_in:  # these too stay as they are now
                _ = self.setup, self.claimed
        return compiled

    def _compile(self) -> _Compiled:
        game, version, methods = (
            self.game,
            self.version,
            rules_version.compiled_methods(type(self.game)),
        )
        if self.is_built_in:
            rules, traits = record(game, methods | methods_of(InOrder)), Traits()
        else:
            rules, traits = self._validate(game)
        codes = [method.__code__ for method in methods.values()]
        return _Compiled(rules, traits, version, list(methods.values()), codes)


def engine_of(game: Rules) -> Engine:
    """The machinery behind a game."""
    return game.__engine__


def same_game(first: Rules, second: Rules) -> bool:
    """Whether two games have the same name and rules, whatever `==` a dataclass has given them."""
    if first is second:
        return True
    return repr(first) == repr(second) and engine_of(first).version == engine_of(second).version


def require_current(game: Rules) -> None:
    """Refuse a game whose code has changed since its first use."""
    if game.__engine__.is_outdated():
        raise InputError(OUTDATED.format(game))


def require_game(value: G) -> G:
    """Return `value`, provided it is a game."""
    if isinstance(value, Rules) and hasattr(value, "__engine__"):
        require_current(value)
        note_class(type(value))
        return value
    cls: Any = value if isinstance(value, type) else type(value)
    is_class_of_games = isinstance(value, type) and issubclass(value, Rules)
    if callable(getattr(cls, "legal_moves", None)) and not is_class_of_games:
        raise InputError(f"{cls.__name__} is not a game yet: put @pl.game above its class")
    hint = f"{cls.__name__}()" if isinstance(value, type) else "one such as pl.ConnectX()"
    raise InputError(f"{value!r} is not a game: give {hint}")


def require_unchanged(game: Rules, who: str, *rules: str) -> None:
    """Refuse a variant that replaces one of these methods of its built-in game."""
    cls, parent = type(game), built_in(type(game))
    if parent and cls is not parent and (changed := changes(cls, parent, rules)):
        raise InputError(
            f"{who} relies on the {min(changed)} of {parent.__name__}, which {cls.__name__} "
            "replaces: use an agent for all games, such as pl.MCTS()"
        )


def require_two_players(game: Rules, who: str) -> None:
    """Refuse a game of three or more, which has no best play."""
    if game.players > 2:
        raise InputError(
            f"{who} is for two players, and {game!r} has {game.players}: two seats together can "
            "beat any third, so there is no best play. Use MCTS instead"
        )


def has_points(game: Rules) -> bool:
    """Whether a game counts points."""
    return has_hook(type(game), "points")


def require_points(game: G) -> G:
    """Return `game`, provided it counts points."""
    if not has_points(game):
        raise InputError(f"{game!r} has no points: give it a method points(self, position, seat)")
    return game


def plays_for_points(objective: str | None, game: Rules) -> bool:
    """Whether this `objective` means points in this game. By default it does for a lone player."""
    if objective == "points":
        return bool(require_points(game))
    return objective is None and game.players == 1 and has_points(game)


def blank_game(cls: type[G], construction: Construction, validate: Validate) -> G:
    """A game that has an engine, and is yet to be given its attributes by `fill`."""
    game = object.__new__(cls)
    vars(game)["__engine__"] = Engine(game, replace(construction), validate)
    return game
