"""Telling one edition of a game from another.

A game is what its user wrote: its code, with all that the code refers to, and its settings. What
plylab adds counts by name, so that an upgrade keeps every run and record.
"""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any, NamedTuple

from plylab.games.variants import members_used
from plylab.jit.fingerprint import fingerprint

if TYPE_CHECKING:
    from plylab.games.base import Game

COMPILED = ("legal_moves", "play", "cells", "rollout", "promise", "features")
_DECIDING = (*COMPILED, "setup", "symmetries", "grid", "shape", "moves", "players")


class Edition(NamedTuple):
    """Two fingerprints of all that play depends on."""

    code: str  # frozen when the game is first used
    settings: str


def built_in(cls: type) -> type | None:
    """The built-in game that this class is, or is a variant of."""
    return next(
        (c for c in cls.__mro__ if c.__module__.startswith("plylab.") and "_checked" in vars(c)),
        None,
    )


def given(cls: type, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that differ from their defaults, since an option may be newer than a result."""
    parameters = inspect.signature(cls).parameters
    return {name: value for name, value in arguments.items() if value != parameters[name].default}


def edition_of(game: Game) -> Edition:
    """The edition that the game's class, helpers and attributes make at this moment."""
    cls, parent, own = type(game), built_in(type(game)), game._own_attributes()
    if cls is parent:
        return Edition(cls.__name__, fingerprint(game._inherited))
    used = members_used(cls, _DECIDING)
    code = {
        name: member
        for name, member in sorted(used.items())
        if member is not None and _is_own(cls, name)
    }
    settings = {name: own[name] for name in sorted(used.keys() & own.keys())}
    return Edition(
        fingerprint(cls.__name__, parent, code, local=True),
        fingerprint(game._inherited, settings, game.shape, game.moves, game.players, local=True),
    )


def _is_own(cls: type, name: str) -> bool:
    base = next(base for base in cls.__mro__ if name in vars(base))
    return not (base.__module__.startswith("plylab.") or name in vars(base).get("__derived__", ()))
