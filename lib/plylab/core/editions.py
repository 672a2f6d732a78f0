"""Telling one edition of a game from another.

A game is what its user wrote: its code, with all that the code refers to, and its settings. What
plylab adds counts by name, so that an upgrade keeps every run and record.
"""

import inspect
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from plylab.core.variants import members_used
from plylab.fingerprint.values import fingerprint, is_picture

COMPILED = ("legal_moves", "play", "cells", "next_seat", "chance", "rollout", "promise", "features")
PLAIN = (
    *("setup", "symmetries", "grid", "winning_cells", "why_illegal"),
    *("blank_diagram", "footnote", "state_with", "start", "position", "from_board", "notations"),
)
TURNS = ("first_seat", "max_plies")
_DECIDING = (*COMPILED, "setup", "symmetries", "grid", "shape", "moves", "players", *TURNS)


class Edition(NamedTuple):
    """Two fingerprints of all that play depends on."""

    code: str  # frozen when the game is first used
    settings: str


@dataclass
class Making:
    """How a game was made."""

    arguments: dict[str, Any] = field(default_factory=dict)
    inherited: dict[str, Any] | None = None  # those of its built-in game that are no defaults
    made: frozenset[str] = frozenset()  # the attributes that the built-in game has set
    done: bool = False  # whether `__init__` has returned

    def own_attributes(self, game: Any) -> dict[str, Any]:
        """The attributes that the user's code has set."""
        ours = {"__engine__", *self.made}
        return {name: value for name, value in sorted(attributes(game).items()) if name not in ours}

    def edition_of(self, game: Any) -> Edition:
        """The edition that the game's class, helpers and attributes make at this moment."""
        cls, parent, own = type(game), built_in(type(game)), self.own_attributes(game)
        if cls is parent:
            return Edition(cls.__name__, fingerprint(self.inherited))
        used = sorted(members_used(cls, _DECIDING).items())
        code = {name: member for name, member in used if member is not None and is_own(cls, name)}
        settings = {name: own[name] for name, _ in used if name in own}
        return Edition(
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
    return str(getattr(cls, name).__module__) == "plylab.core.game"


def has_picture(cls: type) -> bool:
    """Whether a game draws its own picture."""
    return is_picture(getattr(cls, "draw", None))


def has_hook(cls: type, name: str) -> bool:
    """Whether a game defines `next_seat` or `chance` for the searches, and not for its own use."""
    method = getattr(cls, name)
    if not inspect.isfunction(method) or is_default(cls, name):
        return False
    return method.__code__.co_argcount == 3 or name not in members_used(cls, COMPILED[:2])
