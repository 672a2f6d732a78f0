"""Telling one version of a game's rules from another, and a variant from its parent.

A game is what its user wrote: its code, with all that the code refers to, and its settings. What
plylab adds counts by name, so that an upgrade keeps every run and record.
"""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from plylab.core.rules import Rules
from plylab.fingerprint.sources import is_users, names_in
from plylab.fingerprint.values import fingerprint, is_picture
from plylab.jit import helpers_of, methods_of

COMPILED = (
    *("legal_moves", "play", "cells", "next_seat", "chance"),
    *("points", "rollout", "promise", "features"),
)
PLAIN = (
    *("setup", "symmetries", "grid", "winning_cells", "why_illegal"),
    *("blank_diagram", "footnote", "state_with", "start", "position", "from_board", "notations"),
)
TURNS = ("first_seat", "max_plies")
_DECIDING = (*COMPILED, "setup", "symmetries", "grid", "shape", "moves", "players", *TURNS)
PLAY = ("legal_moves", "play", "next_seat", "chance", "max_plies", "players", "moves")
# Each shortcut, and what it takes for granted. A network's `features` describe the position and
# judge nothing, so they stay.
SHORTCUTS = {
    "rollout": PLAY,
    "promise": PLAY,
    "why_illegal": ("legal_moves",),
    "winning_cells": ("play", "cells"),
    "symmetries": (*PLAY, "first_seat", "setup", "cells", "shape"),
    "state_with": (*PLAY, "first_seat", "setup", "cells", "shape"),
}


class RulesVersion(NamedTuple):
    """Two fingerprints of all that play depends on."""

    code: str  # frozen when the game is first used
    settings: str


@dataclass
class Construction:
    """How a game was made."""

    arguments: dict[str, Any] = field(default_factory=dict)
    inherited: dict[str, Any] | None = None  # those of its built-in game that are no defaults
    made: frozenset[str] = frozenset()  # the attributes that the built-in game has set
    done: bool = False  # whether `__init__` has returned

    def own_attributes(self, game: Any) -> dict[str, Any]:
        """The attributes that the user's code has set."""
        ours = {"__engine__", *self.made}
        return {name: value for name, value in sorted(attributes(game).items()) if name not in ours}

    def version_of(self, game: Any) -> RulesVersion:
        """The version that the game's class, helpers and attributes make at this moment."""
        cls, parent, own = type(game), built_in(type(game)), self.own_attributes(game)
        if cls is parent:
            return RulesVersion(cls.__name__, fingerprint(self.inherited))
        used = sorted(members_used(cls, _DECIDING).items())
        code = {name: member for name, member in used if member is not None and is_own(cls, name)}
        settings = {name: own[name] for name, _ in used if name in own}
        return RulesVersion(
            fingerprint(cls.__name__, parent, code, local=True),
            fingerprint(self.inherited, settings, game.shape, game.moves, game.players, local=True),
        )


def attributes(game: Any) -> dict[str, Any]:
    """All attributes of a game, also those in `__slots__`."""
    state: Any = object.__getstate__(game)
    return state[0] | state[1] if isinstance(state, tuple) else dict(state)


def fill(game: Any, values: dict[str, Any]) -> None:
    """Give a blank game these attributes, past its checks."""
    for name, value in values.items():
        object.__setattr__(game, name, value)


def built_in(cls: type) -> type | None:
    """The built-in game that this class is, or is a variant of."""
    return next((c for c in cls.__mro__ if c.__module__.startswith("plylab.games.")), None)


def is_own(cls: type, name: str) -> bool:
    """Whether this member of a game's class is there by the user's hand."""
    base = next(base for base in cls.__mro__ if name in vars(base))
    return not (base.__module__.startswith("plylab.") or name in vars(base).get("__derived__", ()))


def is_default(cls: type, name: str) -> bool:
    """Whether a game has this method as every game has it."""
    return getattr(cls, name) is getattr(Rules, name, None)


def compiled_methods(cls: type) -> dict[str, Any]:
    """The methods of a game that compiled code may call."""
    methods = methods_of(cls).items()
    return {name: each for name, each in methods if name not in PLAIN and not is_picture(each)}


def has_hook(cls: type, name: str) -> bool:
    """Whether a game has a method of this name in place of the default."""
    return inspect.isfunction(getattr(cls, name, None)) and not is_default(cls, name)


def members_used(cls: type, names: Iterable[str]) -> dict[str, Any]:
    """These members of a class, and all others that their code names, however indirectly."""
    queue, found = list(names), {}
    for name in queue:
        versions = [vars(base)[name] for base in cls.__mro__[:-1] if name in vars(base)]
        if name not in found and not name.startswith("__"):
            found[name] = versions[0] if versions else None
            functions = [f for v in versions if inspect.isfunction(f := getattr(v, "fget", v))]
            queue += sorted({n for f in helpers_of(*functions) for n in names_in(f.__code__)})
    return found


def changes(cls: type, parent: type, names: Iterable[str]) -> set[str]:
    """Which of these members of `parent`, or of those that they use, `cls` has replaced."""
    used = members_used(parent, names)
    return {
        name
        for name, old in used.items()
        if (name in names or inspect.isfunction(old))
        and inspect.getattr_static(cls, name, None) is not old
    }


def false_shortcuts(cls: type, base: type) -> tuple[str, ...]:
    """The methods that `cls` inherits, though they were written for other rules than its own."""
    found = []
    for name, granted in SHORTCUTS.items():
        author = next(parent for parent in cls.__mro__ if name in vars(parent))
        if issubclass(base, author) or not hasattr(author, "play"):
            continue
        game = next(
            c for c in reversed(cls.__mro__) if issubclass(c, author) and issubclass(c, base)
        )
        changed = changes(cls, game, granted)
        if name == "rollout" and is_users(vars(author)[name]):
            changed -= members_used(game, [name]).keys()  # it calls them, so it follows them
        if changed:
            found.append(name)
    return tuple(found)
