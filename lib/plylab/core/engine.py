"""The machinery behind one game: its compiled rules, and all else that is worked out once.

It stands beside the game and not in it, so that it takes none of the names that a user may want.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from plylab.core import editions, guards
from plylab.core.editions import Edition, Making
from plylab.core.rollouts import InOrder
from plylab.fingerprint.values import fingerprint
from plylab.jit.decorators import Array, Ints, entry_point
from plylab.jit.records import methods_of, record

if TYPE_CHECKING:
    from plylab.core.game import Game

Symmetry = tuple[Array, Array]  # where each cell goes, and where each move goes


class Verdict(NamedTuple):
    """What the trial of a game has found. The defaults hold for the built-in games."""

    options: Any = None  # under which its methods compile
    symmetric: bool = True  # whether its symmetries hold
    counts: bool = False  # whether its cells hold other numbers than EMPTY and the seats
    chance: bool = False  # whether CHANCE takes turns in it


Fit = Callable[[Any], Any]  # gives a game its rules, compiled under these options
Trial = Callable[["Game", Fit], Verdict]


@dataclass
class _Compiled:
    """The rules as they were at the game's first use."""

    rules: Any
    edition: Edition
    methods: list[Any]
    codes: list[Any]  # of the methods, which `%autoreload` replaces
    verdict: Verdict = field(default_factory=Verdict)


class Engine:
    """`engine_of(game)` gives it. `trial` tests a user's game at its first use."""

    def __init__(self, game: Game, making: Making, trial: Trial) -> None:
        self.game, self.making, self._trial = game, making, trial
        self.is_built_in = type(game) is editions.built_in(type(game))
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
            return self.setup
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
        """The symmetries to train with, the identity first: no others, if one failed its trial."""
        return self.claimed if self.verdict.symmetric else self.claimed[:1]

    @property
    def proved_symmetries(self) -> list[Symmetry]:
        """Those on which an exact value may rest. A user's have only been tried on some games."""
        return self.claimed if self.is_built_in else self.claimed[:1]

    @property
    def verdict(self) -> Verdict:
        """What its trial has found."""
        return self._current().verdict

    @property
    def edition(self) -> Edition:
        """The rules that the game plays by: those of its first use, if it has been used."""
        return self._current().edition if self._compiled else self.making.edition_of(self.game)

    @property
    def digest(self) -> str:
        """The fingerprint that runs and records know the game by."""
        return fingerprint(self.game if self.is_built_in else tuple(self.edition))

    def is_outdated(self) -> bool:
        """Whether its code has changed since its first use. New settings take effect here."""
        if not self._compiled or (self._current() and self.is_built_in):
            return False
        played, present = self.edition, self.making.edition_of(self.game)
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
        return compiled

    def _compile(self) -> _Compiled:
        game, edition, defaults = self.game, self.edition, methods_of(InOrder)
        plain = editions.PLAIN + ("draw",) * editions.has_picture(type(game))
        named = {n: f for n, f in methods_of(type(game)).items() if n not in plain}
        methods = list(named.values())
        compiled = _Compiled(None, edition, methods, [method.__code__ for method in methods])
        if self.is_built_in:
            return replace(compiled, rules=record(game, named | defaults))
        # The trial plays a double, so that no other thread can use the rules before they pass.
        double = object.__new__(type(game))
        engine = Engine(double, replace(self.making), self._trial)
        editions.fill(double, editions.attributes(game) | {"__engine__": engine})

        def fit(options: Any, counts: bool = False) -> Any:
            rules = guards.guarded(game, record(game, named, options), defaults, counts)
            engine._compiled, engine.entries = replace(compiled, rules=rules), {}
            return rules

        engine._compiled = compiled
        verdict = self._trial(double, fit)
        vars(self).update(setup=engine.setup, claimed=engine.claimed)
        return replace(compiled, rules=fit(verdict.options, verdict.counts), verdict=verdict)


def engine_of(game: Game) -> Engine:
    """The machinery behind a game."""
    return game.__engine__


def same_game(first: Game, second: Game) -> bool:
    """Whether two games have the same name and rules, whatever `==` a dataclass has given them."""
    if first is second:
        return True
    return repr(first) == repr(second) and engine_of(first).edition == engine_of(second).edition
