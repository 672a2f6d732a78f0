"""The first use of a user's game: a short test of all that the searches will take on trust."""

import math
import warnings
from typing import Any

import numba
import numpy as np

from plylab.errors import RulesError
from plylab.games import check, editions
from plylab.games.base import Game
from plylab.games.state import random_line
from plylab.games.variants import members_used
from plylab.jit.functions import explain, unseeded
from plylab.jit.sources import is_users

GAMES, PLIES = 40, 1000  # compiled play goes on until it has reached either
_passed: dict[Any, bool] = {}


def trial(game: Game, rules: Any) -> bool:
    """Raise `RulesError` at a fault, and tell if the symmetries hold. An edition is tried once."""
    key = type(rules), game._edition
    if key in _passed:
        return _passed[key]
    rng = np.random.default_rng(0)
    _no_chance(game)
    if game._checked:  # the others may count on integers that wrap, as Python's do not
        _play_plainly(game, rng)
    if rules is not game:
        _compile(game, rules)
    double: Game = object.__new__(type(game))  # it has the rules that `game` is yet to be given
    vars(double).update(vars(game), _compiled=((), [], rules), _entry_points={})
    _passed[key] = _play_compiled(double, rng)
    return _passed[key]


def _no_chance(game: Game) -> None:
    members = members_used(type(game), editions.COMPILED).values()
    if place := next(unseeded(*filter(is_users, members)), None):
        raise RulesError(
            f"{type(game).__name__}.{place}, so no seed would give its games again: `play` and "
            "`legal_moves` may use no chance, and `rollout` only its `rng`"
        )
    if not np.array_equal(*(check.call_plainly(game, [], game.setup) for _ in range(2))):
        raise RulesError(
            f"{type(game).__name__}.setup gives another position each time: to vary the start, "
            "give __init__ a seed"
        )


def _play_plainly(game: Game, rng: np.random.Generator) -> None:
    arrays = {name: a.copy() for name, a in vars(game).items() if isinstance(a, np.ndarray)}
    cells, lost = np.zeros(math.prod(game.shape), np.int64), False
    for _ in range(3):
        for played, position, _ in check.plain_game(game, rng):
            if type(game).cells is Game.cells and len(position) < len(cells):
                lost = True
            else:
                check.call_plainly(game, played, game.cells, position, cells)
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
    position, cells = game._setup, np.zeros(math.prod(game.shape), np.int8)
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
    has_rollout, symmetric, plies = type(game).rollout is not Game.rollout, True, 0
    for _ in range(GAMES if has_rollout or len(game._claimed) > 1 else 0):
        line = random_line(game.start(), rng)
        if not line[-1].is_over:
            raise check.fault(game, line[-1]._played, check.ENDLESS)
        if has_rollout:
            check.check_rollout(line, rng)
        try:
            if symmetric:
                check.check_symmetries(line)
        except check.SymmetryError as error:
            warnings.warn(f"{error}. Until then, no symmetry is used", stacklevel=2)
            symmetric = False
        if (plies := plies + len(line)) > PLIES:
            break
    return symmetric
