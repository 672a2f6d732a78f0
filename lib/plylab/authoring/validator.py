"""Testing all that the searches take on trust: briefly at a game's first use, longer on request."""

import json
import math
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from numbers import Integral, Real
from typing import Any

import numba
import numpy as np

from plylab import core
from plylab.authoring.guards import BAD_MOVE, BAD_OUTCOME, BAD_POINTS, BAD_SEAT, NO_MOVE, guarded
from plylab.core import (
    CHANCE,
    DRAW,
    EMPTY,
    ENDLESS,
    ONGOING,
    Rules,
    State,
    engine_of,
    has_points,
    most_plies,
)
from plylab.core.engine import Traits, blank_game
from plylab.core.rules import BAD_CHANCE, MOST_PLIES
from plylab.core.rules_version import COMPILED, attributes, fill, members_used
from plylab.errors import RulesError, whole
from plylab.fingerprint import library
from plylab.fingerprint.sources import PLYLAB, is_users, is_users_file
from plylab.jit import Ints, brief, cache, unseeded, where
from plylab.jit.decorators import DEBUGGING, LEAN
from plylab.jit.functions import BRISK, CHECKED, explain

GAMES, PLIES = 40, 1000  # compiled play goes on until it has reached either
_passed: dict[Any, Traits] = {}
MOST_LINES = 1_000_000  # that one call of a method may run
MOST_POSITIONS = 300  # looked at, near the end of a game, for the outcomes that a rollout may give
FEW_GAMES = 30
ROOM = 1 << 20  # more than any `legal_moves` writes
UNSTEADY = (
    "the rules give another result when played again: they must use no chance, keep all that "
    "changes in the position, and mean the same in Python and compiled"
)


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
    if game.max_plies is not None and game.max_plies not in range(1, MOST_PLIES + 1):
        cause = f"max_plies is {game.max_plies!r}: give 1 to {MOST_PLIES:,}, or None"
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
    if not np.array_equal(*(call_plainly(game, [], game.setup) for _ in range(2))):
        raise RulesError(
            f"{type(game).__name__}.setup gives another position each time: to vary the start, "
            "give __init__ a seed"
        )


def _play_plainly(game: Rules, rng: np.random.Generator) -> None:
    kept = {name: np.array(a) for name, a in vars(game).items() if isinstance(a, np.ndarray | Real)}
    cells = np.zeros(math.prod(game.shape), np.int64)
    try:
        check_progress(game, rng.spawn(1)[0])
        for _ in range(3):
            for played, position, _, _ in plain_game(game, rng):
                if not core.is_default(type(game), "cells"):
                    call_plainly(game, played, game.cells, position, cells)
    finally:  # such a write is the cause of any other fault
        for name, before in kept.items():
            if before.tobytes() != (now := np.asarray(getattr(game, name))).tobytes():
                now[...] = before
                raise RulesError(
                    f"the rules of {game!r} write to self.{name}, which all games and threads "
                    "share: keep all that changes in the position, or in an array that the method "
                    "makes"
                ) from None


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
    samples |= {
        n: (position, 0) for n in ("next_seat", "chance", "points") if core.has_hook(type(game), n)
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


def _finished(start: State, rng: np.random.Generator) -> list[State]:
    """A random game that goes on from `start`, in which its end and its rollout are tested."""
    end, game = core.random_line(start, rng)[-1], start.game
    if not end.is_over or end.ply > most_plies(game):
        raise fault(game, end.played, ENDLESS)
    line = end.line()
    if not (core.is_default(type(game), "rollout") or game.max_plies):
        check_rollout(line, rng)
    return line


def _play_compiled(game: Any, rng: np.random.Generator) -> Traits:
    cls, symmetric, states = type(game), True, list[State]()
    for _ in range(GAMES):
        line = _finished(game.start(), rng)
        try:
            if symmetric and len(engine_of(game).claimed) > 1:
                check_symmetries(line)
        except SymmetryError as error:
            warnings.warn(f"{error}. Until then, no symmetry is used", stacklevel=2)
            symmetric = False
        if len(states := states + line) > PLIES:
            break
    has_board = len(states[0].position) >= math.prod(game.shape) or not core.is_default(
        cls, "cells"
    )
    boards = [state.board for state in states if has_board]
    counts = not np.isin(boards, range(EMPTY, game.players)).all()
    named = core.has_hook(cls, "next_seat") and "CHANCE" in members_used(cls, ["next_seat"])
    return Traits(None, symmetric, counts, named or any(s.player == CHANCE for s in states))


def check_game(game: Any, *, games: int = 30, seed: int = 0) -> str:
    """Play random games in plain Python and compiled, and raise `RulesError` at the first fault.

    It finds wrong indices and return values, endless games and loops, code that cannot be compiled
    or runs differently when it is, and symmetries or a rollout that do not hold. It returns a
    short report.
    """
    engine, rng, ends = engine_of(core.require_game(game)), np.random.default_rng(seed), []
    for _ in range(whole("games", games, 1)):
        state = game.start()
        for played, position, seat, legal in plain_game(game, rng):
            state = state.after(played[-1]) if played else state
            own = engine.own_part(state.position)
            if (own != position).any() or (state.legal(), state.player) != (legal, seat):
                raise fault(game, played, UNSTEADY)
        check_symmetries(line := _finished(state, rng))
        ends.append(line[-1])
    lengths, winners = [end.ply for end in ends], [end.winner for end in ends]
    wins = ", ".join(f"seat {seat} won {winners.count(seat)}" for seat in range(game.players))
    return (
        f"{game!r} passes: {games} random games of {min(lengths)} to {max(lengths)} plies; {wins}, "
        f"{winners.count(None)} drawn; symmetries checked: {len(engine.claimed)}"
        + "; its cells hold counts"
        * engine.traits.counts
    )


class SymmetryError(RulesError):
    """A symmetry that a game claims and does not have."""


def fault(game: Rules, played: Sequence[int], cause: str) -> RulesError:
    """The error for what went wrong after these moves."""
    moves = " ".join(game.moves[move] for move in played[:30]) + " …" * (len(played) > 30)
    return RulesError(f"{game!r}, {f'after {moves}' if played else 'at the start'}: {cause}")


def call_plainly(game: Rules, played: list[int], method: Callable[..., Any], *args: Any) -> Any:
    """Call a method in plain Python, where an error has a line and a loop can be stopped."""
    lines, tracer = 0, sys.gettrace()

    def count(frame: Any, event: str, arg: Any) -> Any:
        nonlocal lines
        path = frame.f_code.co_filename
        if not (is_users_file(path) or path.startswith(PLYLAB)):  # Numba may be compiling
            return None
        lines += 1
        if lines > MOST_LINES:
            raise RuntimeError("a loop that seems never to end")
        return count

    sys.settrace(count)
    try:
        return method(*args)
    except Exception as error:
        cause = f"{method.__name__} raised {type(error).__name__}{where(error)}: {error}"
        raise fault(game, played, cause) from error
    finally:
        sys.settrace(tracer)


def _refuse_overrun(game: Rules, played: list[int], position: Ints, seat: int) -> None:
    """Name the cause if `legal_moves` fails only for lack of room."""
    try:
        count = call_plainly(game, played, game.legal_moves, position, seat, np.zeros(ROOM, int))
    except RulesError:
        return
    cause = (
        f"legal_moves writes past the end of `out`, which has room for the {len(game.moves)} names "
        f"in `moves` (it returns {count}): list each move once, and name all of them"
    )
    raise fault(game, played, cause) from None


def _legal_moves(game: Rules, played: list[int], position: Ints, seat: int) -> list[int]:
    out = np.zeros(len(game.moves), np.int64)
    try:
        count = call_plainly(game, played, game.legal_moves, position, seat, out)
    except RulesError:
        _refuse_overrun(game, played, position, seat)
        raise
    if not isinstance(count, Integral) or not 0 <= int(count) <= len(out):
        raise fault(game, played, f"{BAD_MOVE}, not {count!r}")
    legal = sorted(out[: int(count)].tolist())
    if not legal:
        raise fault(game, played, NO_MOVE)
    if legal[0] < 0 or legal[-1] >= len(out):
        raise fault(game, played, f"{BAD_MOVE}; each from 0 to {len(out) - 1}")
    if twice := [move for move, following in pairwise(legal) if move == following]:
        raise fault(game, played, f"legal_moves lists {game.moves[twice[0]]} twice: list it once")
    return legal


def _at(method: Any) -> str:
    return f"(`{method.__name__}` begins at line {method.__code__.co_firstlineno})"


def _chances(game: Rules, played: list[int], position: Ints, legal: list[int]) -> Any:
    if not core.has_hook(type(game), "chance"):
        return None
    weights = [call_plainly(game, played, game.chance, position, move) for move in legal]
    are_numbers = all(isinstance(w, Real | np.bool_) and 0 <= float(w) < np.inf for w in weights)
    if not (are_numbers and any(weights)):
        raise fault(game, played, f"{BAD_CHANCE}, not {weights[:12]} {_at(game.chance)}")
    return np.divide(weights, sum(weights))


def _next_seat(game: Rules, played: list[int], position: Ints, seat: int) -> int:
    if not core.has_hook(type(game), "next_seat"):
        return (seat + 1) % game.players
    before = position.copy()
    found = call_plainly(game, played, game.next_seat, position, seat)
    if not isinstance(found, Integral) or found not in (CHANCE, *range(game.players)):
        raise fault(game, played, f"{BAD_SEAT}, not {found!r} {_at(game.next_seat)}")
    if (position != before).any():
        raise fault(game, played, f"only play may change the position {_at(game.next_seat)}")
    return int(found)


def plain_game(game: Any, rng: np.random.Generator) -> Iterator[tuple[Any, Ints, int, list[int]]]:
    """Play at random in plain Python. Yield the moves so far, the position, who moves and how."""
    played: list[int] = []
    call_plainly(game, played, game.setup)
    position, seat = engine_of(game).own_part(engine_of(game).setup).copy(), game.first_seat
    while len(played) < most_plies(game):
        before = position.copy()
        legal = _legal_moves(game, played, position, seat)
        chances = _chances(game, played, position, legal) if seat == CHANCE else None
        if (position != before).any():
            raise fault(game, played, "legal_moves or chance changed the position: only play may")
        yield list(played), before, seat, legal
        played.append(int(rng.choice(legal, p=chances)))
        outcome = call_plainly(game, played, game.play, position, seat, played[-1])
        if isinstance(outcome, bool | np.bool_) or outcome not in range(DRAW, game.players):
            raise fault(game, played, f"{BAD_OUTCOME}, not {outcome!r} {_at(game.play)}")
        for each in range(game.players if has_points(game) else 0):
            points = call_plainly(game, played, game.points, position, each)
            if not (isinstance(points, Real | np.bool_) and math.isfinite(points)):
                raise fault(game, played, f"{BAD_POINTS}, not {points!r} {_at(game.points)}")
        if outcome != ONGOING or len(played) == game.max_plies:
            return
        seat = _next_seat(game, played, position, seat)
    raise fault(game, played, ENDLESS)


def check_progress(game: Rules, rng: np.random.Generator) -> None:
    """See that `play` changes the position, in a game that lasts more than a move."""
    start, longest = engine_of(game).own_part(engine_of(game).setup), 0
    for _ in range(FEW_GAMES):
        for played, position, _, _ in islice(plain_game(game, rng), MOST_POSITIONS):
            if (position != start).any():
                return
            longest = max(longest, len(played))
    if longest:
        raise RulesError(
            f"{game!r}: play never changes the position. Change it in place, as in "
            f"position[move] = seat, and not a copy {_at(game.play)}"
        )


def _odds(state: State, images: Ints) -> dict[int, float]:
    chances = state.chances.values()
    return dict(zip(images[state.legal()].tolist(), np.round(list(chances), 12), strict=False))


def check_symmetries(line: list[State]) -> None:
    """Play a game again through each symmetry, and see that it stays the image of itself."""
    game, seen = line[0].game, [(state, state.board.ravel(), state.legal()) for state in line]
    for number, (cells, moves) in enumerate(engine_of(game).claimed):
        if [sorted(cells), sorted(moves)] != [list(each) for each in engine_of(game).claimed[0]]:
            cause = "must list each cell and each move once"
            raise SymmetryError(f"symmetry {number} of {game!r} {cause}")
        image = game.start()
        for state, board, legal in seen:
            image = image.after(int(moves[state.played[-1]])) if state.played else image
            if (
                (image.board.ravel()[cells] != board).any()
                or image.legal() != sorted(moves[legal])
                or (image.outcome, image.player) != (state.outcome, state.player)
                or _odds(image, np.arange(len(moves))) != _odds(state, moves)
            ):
                cause = (
                    f"symmetry {number} does not hold: the mirrored moves give another position or "
                    "outcome. Leave it out of `symmetries`"
                )
                error = fault(game, state.played, cause if number else UNSTEADY)
                raise SymmetryError(*error.args) if number else error


@brief
def _roll(rules: Any, position: Ints, seat: int, rng: Ints, moves: Ints) -> int:
    return rules.rollout(position, seat, rng, moves, None)


def _endings(state: State, budget: list[int]) -> set[int]:
    """Every outcome that play can lead to, as long as the budget of positions lasts."""
    if state.is_over:
        return {state.outcome}
    budget[0] -= len(moves := state.legal())
    return {end for m in moves if budget[0] >= 0 for end in _endings(state.after(m), budget)}


def check_rollout(line: list[State], rng: np.random.Generator) -> None:
    """See that the game's own rollout follows its seed, and ends only as the rules allow."""
    game, budget = line[0].game, [MOST_POSITIONS]
    for state in [*line[-2:0:-1][:6], line[0]]:
        seed, room = int(rng.integers(1 << 62)), np.zeros(len(game.moves), np.int64)
        outcome, again = (
            _roll(state.rules, state.position.copy(), state.player, np.array([seed]), room)
            for _ in range(2)
        )
        if outcome != again:
            raise fault(game, state.played, "rollout must take all its chance from `rng`")
        if outcome not in _endings(state, budget) and budget[0] >= 0:
            ending = "a draw" if outcome == DRAW else f"a win for seat {outcome}"
            cause = f"rollout gave {ending}, which no moves lead to: it plays by other rules"
            raise fault(game, state.played, cause)
