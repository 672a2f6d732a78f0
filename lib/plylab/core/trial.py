"""The first use of a user's game: a short test of all that the searches will take on trust."""

from __future__ import annotations

import json
import math
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numba
import numpy as np

from plylab.core import editions, probes
from plylab.core.editions import has_hook
from plylab.core.engine import Fit, Verdict, engine_of
from plylab.core.outcomes import CHANCE, EMPTY, ENDLESS, LONGEST_GAME
from plylab.core.state import State, random_line
from plylab.core.variants import members_used
from plylab.errors import RulesError
from plylab.fingerprint import library
from plylab.fingerprint.sources import is_users
from plylab.jit import cache_files
from plylab.jit.cache import announce, key_of
from plylab.jit.decorators import DEBUGGING, LEAN
from plylab.jit.functions import BRISK, CHECKED, explain, unseeded

if TYPE_CHECKING:
    from plylab.core.game import Game

GAMES, PLIES = 40, 1000  # compiled play goes on until it has reached either
_passed: dict[Any, Verdict] = {}


def trial(game: Game, fit: Fit) -> Verdict:
    """Raise `RulesError` at a fault, or tell what was found. An edition is tried once."""
    edition = engine_of(game).edition, engine_of(game).checked
    if edition not in _passed:
        # The compiled rules know the libraries and constants that an edition takes by name.
        key = key_of("trial", library.text_digest(), edition, type(fit(CHECKED).inner).__name__)
        if kept := key and cache_files.read(key):
            _passed[edition] = Verdict(*json.loads(kept))
        else:
            announce()
            _passed[edition] = verdict = _try_out(game, fit)
            if key and verdict.symmetric:  # else the next kernel is to warn again
                cache_files.write(key, json.dumps(verdict).encode())
    return _passed[edition]


def _try_out(game: Game, fit: Fit) -> Verdict:
    rng = np.random.default_rng(0)
    if game.max_plies not in (None, *range(1, LONGEST_GAME + 1)):
        cause = f"max_plies is {game.max_plies!r}: give 1 to {LONGEST_GAME}, or None"
        raise RulesError(f"{type(game).__name__}.{cause}")
    _no_chance(game)
    if engine_of(game).checked:  # the others may count on integers that wrap, as Python's do not
        _play_plainly(game, rng)
    options = _compile(game, fit)
    return _play_compiled(game, rng)._replace(options=options)


def _no_chance(game: Game) -> None:
    members = members_used(type(game), editions.COMPILED).values()
    if place := next(unseeded(*filter(is_users, members)), None):
        raise RulesError(
            f"{type(game).__name__}.{place}, so no seed would give its games again: let pl.CHANCE "
            "take a turn for a roll, and `rollout` use only its `rng`"
        )
    if not np.array_equal(*(probes.call_plainly(game, [], game.setup) for _ in range(2))):
        raise RulesError(
            f"{type(game).__name__}.setup gives another position each time: to vary the start, "
            "give __init__ a seed"
        )


def _play_plainly(game: Game, rng: np.random.Generator) -> None:
    arrays = {name: a.copy() for name, a in vars(game).items() if isinstance(a, np.ndarray)}
    cells = np.zeros(math.prod(game.shape), np.int64)
    probes.check_progress(game, rng.spawn(1)[0])
    for _ in range(3):
        for played, position, _, _ in probes.plain_game(game, rng):
            if not editions.is_default(type(game), "cells"):
                probes.call_plainly(game, played, game.cells, position, cells)
    for name, array in arrays.items():
        if array.tobytes() != getattr(game, name).tobytes():
            getattr(game, name)[...] = array
            raise RulesError(
                f"the rules of {game!r} write to self.{name}, which all games and threads share: "
                "keep all that changes in the position, or in an array that the method makes"
            )


def _compile(game: Game, fit: Fit) -> Any:
    """Compile the game's own methods in the quickest way that they allow, and return that."""
    if DEBUGGING:
        fit(CHECKED)
        return CHECKED
    if engine_of(game).checked:
        with suppress(RulesError):
            methods = _compile_all(game, fit(BRISK).inner)
            # A function that was compiled elsewhere may yet make an array, never to be freed.
            texts = (text for method in methods for text in method.inspect_llvm().values())
            if not any("@NRT_MemInfo_alloc" in t or "@NRT_MemInfo_new" in t for t in texts):
                return BRISK
    options = CHECKED if engine_of(game).checked else LEAN
    _compile_all(game, fit(options).inner)
    return options


def _compile_all(game: Game, rules: Any) -> list[Any]:
    position, cells = engine_of(game).setup, np.zeros(math.prod(game.shape), np.int64)
    samples = {
        "legal_moves": (position, 0, position),
        "play": (position, 0, 0),
        "cells": (position, cells),
        "promise": (position, 0, 0),
        "features": (position, cells, 0, cells[None].astype(np.int8)),
        "rollout": (position, 0, position, position, None),
    }
    samples |= {
        name: (position, 0) for name in ("next_seat", "chance") if has_hook(type(game), name)
    }
    methods = {name: m for name in samples if is_users((m := rules.methods[name]).py_func)}
    for name, method in methods.items():
        try:
            method.compile(tuple(map(numba.typeof, (rules, *samples[name]))))
        except Exception as error:  # Numba raises many kinds for code that it does not know
            raise RulesError(
                f"{type(game).__name__}.{name} cannot be compiled: {explain(error)}. Keep to "
                "numbers, arrays, loops and your own functions, and set attributes only in __init__"
            ) from None
    return list(methods.values())


def _play_compiled(game: Game, rng: np.random.Generator) -> Verdict:
    cls, symmetric, states = type(game), True, list[State]()
    for _ in range(GAMES):
        line = random_line(game.start(), rng)
        if not line[-1].is_over:
            raise probes.fault(game, line[-1].played, ENDLESS)
        if not (editions.is_default(cls, "rollout") or game.max_plies):
            probes.check_rollout(line, rng)
        try:
            if symmetric and len(engine_of(game).claimed) > 1:
                probes.check_symmetries(line)
        except probes.SymmetryError as error:
            warnings.warn(f"{error}. Until then, no symmetry is used", stacklevel=2)
            symmetric = False
        if len(states := states + line) > PLIES:
            break
    has_board = len(states[0].position) >= math.prod(game.shape) or not editions.is_default(
        cls, "cells"
    )
    boards = [state.board for state in states if has_board]
    counts = not np.isin(boards, range(EMPTY, game.players)).all()
    named = has_hook(cls, "next_seat") and "CHANCE" in members_used(cls, ["next_seat"])
    return Verdict(None, symmetric, counts, named or any(s.player == CHANCE for s in states))
