"""Testing all that the searches take on trust: briefly at a game's first use, longer on request."""

import json
import math
import warnings
from contextlib import suppress
from typing import Any

import numba
import numpy as np

from plylab.authoring import probes
from plylab.authoring.guards import guarded
from plylab.core import (
    CHANCE,
    EMPTY,
    ENDLESS,
    LONGEST_GAME,
    Rules,
    State,
    engine_of,
    has_hook,
    is_default,
    random_line,
    require_game,
)
from plylab.core.engine import Traits, blank_game
from plylab.core.rules_version import COMPILED, attributes, fill, members_used
from plylab.errors import RulesError, whole
from plylab.fingerprint import library
from plylab.fingerprint.sources import is_users
from plylab.jit import cache, unseeded
from plylab.jit.decorators import DEBUGGING, LEAN
from plylab.jit.functions import BRISK, CHECKED, explain

GAMES, PLIES = 40, 1000  # compiled play goes on until it has reached either
_passed: dict[Any, Traits] = {}


def validated(game: Rules) -> tuple[Any, Traits]:
    """The compiled rules of a user's game, and what was found. A version is tested once."""
    version = engine_of(game).version, engine_of(game).checked
    if version not in _passed:
        # The compiled rules know the libraries and constants that a version takes by name.
        compiled = type(guarded(game, CHECKED).inner).__name__
        key = cache.key_of("traits", library.text_digest(), version, compiled)
        if kept := key and cache.read(key):
            _passed[version] = Traits(*json.loads(kept))
        else:
            cache.announce()
            _passed[version] = traits = _try_out(game)
            if key and traits.symmetric:  # else the next kernel is to warn again
                cache.write(key, json.dumps(traits).encode())
    traits = _passed[version]
    return guarded(game, traits.options, traits.counts), traits


def _double(game: Rules, options: Any) -> Any:
    """A copy to test, so that no other thread can use the rules before they pass."""
    untested = guarded(game, options), Traits()
    double = blank_game(type(game), engine_of(game).construction, lambda _: untested)
    fill(double, attributes(game) | {"__engine__": engine_of(double)})
    return double


def _try_out(game: Rules) -> Traits:
    rng = np.random.default_rng(0)
    if game.max_plies not in (None, *range(1, LONGEST_GAME + 1)):
        cause = f"max_plies is {game.max_plies!r}: give 1 to {LONGEST_GAME}, or None"
        raise RulesError(f"{type(game).__name__}.{cause}")
    _no_chance(game)
    if engine_of(game).checked:  # the others may count on integers that wrap, as Python's do not
        _play_plainly(_double(game, CHECKED), rng)
    options = _compile(game)
    return _play_compiled(_double(game, options), rng)._replace(options=options)


def _no_chance(game: Rules) -> None:
    members = members_used(type(game), COMPILED).values()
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


def _play_plainly(game: Rules, rng: np.random.Generator) -> None:
    arrays = {name: a.copy() for name, a in vars(game).items() if isinstance(a, np.ndarray)}
    cells = np.zeros(math.prod(game.shape), np.int64)
    probes.check_progress(game, rng.spawn(1)[0])
    for _ in range(3):
        for played, position, _, _ in probes.plain_game(game, rng):
            if not is_default(type(game), "cells"):
                probes.call_plainly(game, played, game.cells, position, cells)
    for name, array in arrays.items():
        if array.tobytes() != getattr(game, name).tobytes():
            getattr(game, name)[...] = array
            raise RulesError(
                f"the rules of {game!r} write to self.{name}, which all games and threads share: "
                "keep all that changes in the position, or in an array that the method makes"
            )


def _compile(game: Rules) -> Any:
    """Compile the game's own methods in the quickest way that they allow, and return that."""
    if DEBUGGING:
        return CHECKED
    if engine_of(game).checked:
        with suppress(RulesError):
            methods = _compile_all(_double(game, BRISK))
            # A function that was compiled elsewhere may yet make an array, never to be freed.
            texts = (text for method in methods for text in method.inspect_llvm().values())
            if not any("@NRT_MemInfo_alloc" in t or "@NRT_MemInfo_new" in t for t in texts):
                return BRISK
    options = CHECKED if engine_of(game).checked else LEAN
    _compile_all(_double(game, options))
    return options


def _compile_all(game: Rules) -> list[Any]:
    rules = engine_of(game).rules.inner
    position, cells = engine_of(game).setup, np.zeros(math.prod(game.shape), np.int64)
    samples = {
        "legal_moves": (position, 0, position),
        "play": (position, 0, 0),
        "cells": (position, cells),
        "promise": (position, 0, 0),
        "features": (position, cells, 0, cells[None].astype(np.int8)),
        "rollout": (position, 0, position, position, None),
    }
    samples |= {n: (position, 0) for n in ("next_seat", "chance") if has_hook(type(game), n)}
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


def _finished(start: State, rng: np.random.Generator) -> list[State]:
    """A random game that goes on from `start`, in which its end and its rollout are tested."""
    end, game = random_line(start, rng)[-1], start.game
    if not end.is_over or len(end.played) > LONGEST_GAME:
        raise probes.fault(game, end.played, ENDLESS)
    line = end.line()
    if not (is_default(type(game), "rollout") or game.max_plies):
        probes.check_rollout(line, rng)
    return line


def _play_compiled(game: Any, rng: np.random.Generator) -> Traits:
    cls, symmetric, states = type(game), True, list[State]()
    for _ in range(GAMES):
        line = _finished(game.start(), rng)
        try:
            if symmetric and len(engine_of(game).claimed) > 1:
                probes.check_symmetries(line)
        except probes.SymmetryError as error:
            warnings.warn(f"{error}. Until then, no symmetry is used", stacklevel=2)
            symmetric = False
        if len(states := states + line) > PLIES:
            break
    has_board = len(states[0].position) >= math.prod(game.shape) or not is_default(cls, "cells")
    boards = [state.board for state in states if has_board]
    counts = not np.isin(boards, range(EMPTY, game.players)).all()
    named = has_hook(cls, "next_seat") and "CHANCE" in members_used(cls, ["next_seat"])
    return Traits(None, symmetric, counts, named or any(s.player == CHANCE for s in states))


def check_game(game: Any, *, games: int = 30, seed: int = 0) -> str:
    """Play random games in plain Python and compiled, and raise `RulesError` at the first fault.

    It finds wrong indices and return values, endless games and loops, code that cannot be compiled
    or runs differently when it is, and symmetries or a rollout that do not hold. It returns a
    short report.
    """
    engine, rng, ends = engine_of(require_game(game)), np.random.default_rng(seed), []
    for _ in range(whole("games", games, 1)):
        state = game.start()
        for played, position, seat, legal in probes.plain_game(game, rng):
            state = state.after(played[-1]) if played else state
            own = engine.own_part(state.position)
            if (own != position).any() or (state.legal(), state.player) != (legal, seat):
                raise probes.fault(game, played, probes.UNSTEADY)
        probes.check_symmetries(line := _finished(state, rng))
        ends.append(line[-1])
    lengths, winners = [len(end.played) for end in ends], [end.winner for end in ends]
    wins = ", ".join(f"seat {seat} won {winners.count(seat)}" for seat in range(game.players))
    return (
        f"{game!r} passes: {games} random games of {min(lengths)} to {max(lengths)} plies; {wins}, "
        f"{winners.count(None)} drawn; symmetries checked: {len(engine.claimed)}"
        + "; its cells hold counts"
        * engine.traits.counts
    )
