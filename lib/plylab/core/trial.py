"""The first use of a user's game: a short test of all that the searches will take on trust."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING, Any

import numba
import numpy as np

from plylab.core import editions, probes
from plylab.core.engine import engine_of
from plylab.core.outcomes import ENDLESS
from plylab.core.state import random_line
from plylab.core.variants import members_used
from plylab.errors import RulesError
from plylab.jit.decorators import DEBUGGING
from plylab.jit.functions import explain, unseeded
from plylab.jit.sources import is_users

if TYPE_CHECKING:
    from plylab.core.game import Game

GAMES, PLIES = 40, 1000  # compiled play goes on until it has reached either
_passed: dict[Any, bool] = {}


def trial(game: Game) -> bool:
    """Raise `RulesError` at a fault, and tell if the symmetries hold. An edition is tried once."""
    engine = engine_of(game)
    key = type(engine.rules), engine.edition
    if key in _passed:
        return _passed[key]
    rng = np.random.default_rng(0)
    _no_chance(game)
    if engine.checked:  # the others may count on integers that wrap, as Python's do not
        _play_plainly(game, rng)
    if not DEBUGGING:
        _compile(game, engine.rules)
    _passed[key] = _play_compiled(game, rng)
    return _passed[key]


def _no_chance(game: Game) -> None:
    members = members_used(type(game), editions.COMPILED).values()
    if place := next(unseeded(*filter(is_users, members)), None):
        raise RulesError(
            f"{type(game).__name__}.{place}, so no seed would give its games again: `play` and "
            "`legal_moves` may use no chance, and `rollout` only its `rng`"
        )
    if not np.array_equal(*(probes.call_plainly(game, [], game.setup) for _ in range(2))):
        raise RulesError(
            f"{type(game).__name__}.setup gives another position each time: to vary the start, "
            "give __init__ a seed"
        )


def _play_plainly(game: Game, rng: np.random.Generator) -> None:
    arrays = {name: a.copy() for name, a in vars(game).items() if isinstance(a, np.ndarray)}
    cells, lost = np.zeros(math.prod(game.shape), np.int64), False
    for _ in range(3):
        for played, position, _ in probes.plain_game(game, rng):
            if editions.is_default(type(game), "cells") and len(position) < len(cells):
                lost = True
            else:
                probes.call_plainly(game, played, game.cells, position, cells)
                lost |= bool((cells != cells.astype(np.int8)).any())
    for name, array in arrays.items():
        if array.tobytes() != getattr(game, name).tobytes():
            getattr(game, name)[...] = array
            raise RulesError(
                f"the rules of {game!r} write to self.{name}, which all games and threads share: "
                "keep all that changes in the position, or in an array that the method makes"
            )
    if lost:
        warnings.warn(
            f"the board of {game!r} will be wrong, in pictures and for heuristics: give the game a "
            "method `cells` that writes a number from -128 to 127 for each cell",
            stacklevel=2,
        )


def _compile(game: Game, rules: Any) -> None:
    position, cells = engine_of(game).setup, np.zeros(math.prod(game.shape), np.int8)
    samples = {
        "legal_moves": (position, 0, position),
        "play": (position, 0, 0),
        "cells": (position, cells),
        "promise": (position, 0, 0),
        "features": (position, cells, 0, cells[None]),
        "rollout": (position, 0, position, position, None),
    }
    for name, sample in samples.items():
        method = rules.methods.get(f"unguarded_{name}", rules.methods[name])
        if is_users(method.py_func):
            try:
                method.compile(tuple(map(numba.typeof, (rules, *sample))))
            except Exception as error:  # Numba raises many kinds for code that it does not know
                raise RulesError(
                    f"{type(game).__name__}.{name} cannot be compiled: {explain(error)}. Keep to "
                    "numbers, arrays, loops and your own functions, and set attributes only in "
                    "__init__"
                ) from None


def _play_compiled(game: Game, rng: np.random.Generator) -> bool:
    has_rollout, symmetric, plies = not editions.is_default(type(game), "rollout"), True, 0
    for _ in range(GAMES if has_rollout or len(engine_of(game).claimed) > 1 else 0):
        line = random_line(game.start(), rng)
        if not line[-1].is_over:
            raise probes.fault(game, line[-1].played, ENDLESS)
        if has_rollout:
            probes.check_rollout(line, rng)
        try:
            if symmetric:
                probes.check_symmetries(line)
        except probes.SymmetryError as error:
            warnings.warn(f"{error}. Until then, no symmetry is used", stacklevel=2)
            symmetric = False
        if (plies := plies + len(line)) > PLIES:
            break
    return symmetric
