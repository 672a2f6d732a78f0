"""A game that inherits from another: which of its parent's shortcuts its changes make false."""

import inspect
from collections.abc import Iterable
from typing import Any

from plylab.fingerprint.sources import is_users, names_in
from plylab.jit.functions import helpers_of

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
        if author is base or not hasattr(author, "play"):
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
