"""Testing a game's code, and saying in plain words what is wrong with it."""

import math
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any

import numba
import numpy as np

from plylab.errors import RulesError, whole
from plylab.games import guards
from plylab.games.base import Game, require_game
from plylab.games.rollouts import ENDLESS
from plylab.games.state import DRAW, EMPTY, LONGEST_GAME, ONGOING, State
from plylab.jit.decorators import Ints
from plylab.jit.functions import explain, is_users

MOST_LINES = 1_000_000  # that one call of a method may run
_passed: set[tuple[type, str]] = set()


def _fault(game: Game, played: list[int], cause: str) -> RulesError:
    moves = " ".join(game.moves[move] for move in played[:30]) + " …" * (len(played) > 30)
    return RulesError(f"{game!r}, {f'after {moves}' if played else 'at the start'}: {cause}")


def _call(game: Game, played: list[int], method: Callable[..., Any], *args: Any) -> Any:
    """Call a method in plain Python, where an error has a line and a loop can be stopped."""
    lines, tracer = 0, sys.gettrace()

    def count(frame: Any, event: str, arg: Any) -> Any:
        nonlocal lines
        lines += 1
        if lines > MOST_LINES:
            raise RuntimeError("a loop that seems never to end")
        return count

    sys.settrace(count)
    try:
        return method(*args)
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename != __file__]
        where = f" at line {frames[-1].lineno}, `{frames[-1].line}`" if frames else ""
        cause = f"{method.__name__} raised {type(error).__name__}{where}: {error}"
        raise _fault(game, played, cause) from error
    finally:
        sys.settrace(tracer)


def _plain_game(
    game: Game, rng: np.random.Generator
) -> Iterator[tuple[list[int], Ints, list[int]]]:
    """Play at random in plain Python. Yield the moves so far, the position and its legal moves."""
    played: list[int] = []
    _call(game, played, game.setup)
    position, out = game._setup.copy(), np.zeros(len(game.moves), np.int64)
    for ply in range(LONGEST_GAME):
        seat, before = ply % game.players, position.copy()
        count = _call(game, played, game.legal_moves, position, seat, out)
        if not isinstance(count, Integral) or not 0 <= int(count) <= len(out):
            raise _fault(game, played, f"{guards.BAD_MOVE}, not {count!r}")
        legal = sorted(out[: int(count)].tolist())
        if not legal:
            raise _fault(game, played, guards.NO_MOVE)
        if len(set(legal)) < len(legal) or legal[0] < 0 or legal[-1] >= len(out):
            raise _fault(game, played, f"{guards.BAD_MOVE}; each once, from 0 to {len(out) - 1}")
        if (position != before).any():
            raise _fault(game, played, "legal_moves changed the position: only play may")
        yield list(played), before, legal
        played.append(int(rng.choice(legal)))
        outcome = _call(game, played, game.play, position, seat, played[-1])
        if isinstance(outcome, bool) or outcome not in range(DRAW, game.players):
            raise _fault(game, played, f"{guards.BAD_OUTCOME}, not {outcome!r}")
        if outcome != ONGOING:
            return
    raise _fault(game, played, ENDLESS)


def trial(game: Game, rules: Any) -> None:
    """Before a user's game is first used: play it in Python, then compile its methods."""
    if rules is game or (type(rules), repr(game)) in _passed:
        return
    rng = np.random.default_rng(0)
    for _ in range(3):
        list(_plain_game(game, rng))
    position, cells = game._setup, np.zeros(math.prod(game.shape), np.int8)
    samples = {
        "unguarded_legal_moves": (position, 0, position),
        "unguarded_play": (position, 0, 0),
        "cells": (position, cells),
        "promise": (position, 0, 0),
        "features": (position, cells, 0, cells[None]),
    }
    for name, sample in samples.items():
        if is_users(rules.methods[name].py_func):
            try:
                rules.methods[name].compile(tuple(map(numba.typeof, (rules, *sample))))
            except Exception as error:  # Numba raises many kinds for code that it does not know
                raise RulesError(
                    f"{type(game).__name__}.{name.removeprefix('unguarded_')} cannot be compiled: "
                    f"{explain(error)}. Keep to numbers, arrays, loops and your own functions, and "
                    "set attributes only in __init__"
                ) from None
    _passed.add((type(rules), repr(game)))


def _check_symmetries(line: list[State]) -> None:
    game = line[0].game
    for number, (cells, moves) in enumerate(game._symmetries):
        if sorted(cells) != list(range(line[0].board.size)) or sorted(moves) != list(
            range(len(game.moves))
        ):
            raise RulesError(
                f"symmetry {number} of {game!r} must list each cell and each move once"
            )
        image = game.start()
        for state in line:
            image = image._after(int(moves[state._played[-1]])) if state._played else image
            if (
                (image.board.ravel()[cells] != state.board.ravel()).any()
                or image._legal() != sorted(moves[state._legal()])
                or image._outcome != state._outcome
            ):
                cause = f"symmetry {number} does not hold: the mirrored moves give another position"
                raise _fault(game, list(state._played), cause)


def check_game(game: Game, *, games: int = 30, seed: int = 0) -> str:
    """Play random games in plain Python and compiled, and raise `RulesError` at the first fault.

    It finds wrong indices and return values, endless games and loops, code that cannot be compiled
    or runs differently when it is, and symmetries that do not hold. It returns a short report.
    """
    require_game(game)
    rng, endings, lengths = np.random.default_rng(seed), Counter[int | None](), []
    for _ in range(whole("games", games, 1)):
        state, played = game.start(), list[int]()
        for played, position, legal in _plain_game(game, rng):
            state = state._after(played[-1]) if played else state
            if (state._position != position).any() or state._legal() != legal:
                cause = "the rules give another result when compiled: they must use no chance, and "
                raise _fault(game, played, cause + "keep all that changes in the position")
            if not np.isin(state.board, range(EMPTY, game.players)).all():
                raise _fault(game, played, "a cell holds something other than pl.EMPTY or a seat")
        while not state.is_over:
            state = state._after(int(rng.choice(state._legal())))
            if len(state._played) > LONGEST_GAME:
                raise _fault(game, played, ENDLESS)
        _check_symmetries(state._line())
        endings[state.winner] += 1
        lengths.append(len(state.history))
    wins = ", ".join(f"seat {seat} won {endings[seat]}" for seat in range(game.players))
    return (
        f"{game!r} passes: {games} random games of {min(lengths)} to {max(lengths)} plies; {wins}, "
        f"{endings[None]} drawn; symmetries checked: {len(game._symmetries)}"
    )
