"""Tests of a game's code, which say in plain words what is wrong with it."""

import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np

from plylab.authoring.guards import BAD_MOVE, BAD_OUTCOME, BAD_SEAT, NO_MOVE
from plylab.core import (
    CHANCE,
    DRAW,
    ENDLESS,
    LONGEST_GAME,
    ONGOING,
    Rules,
    State,
    engine_of,
    has_hook,
)
from plylab.core.rules import BAD_CHANCE
from plylab.errors import RulesError
from plylab.fingerprint.sources import PLYLAB, is_users_file
from plylab.jit import Ints, brief, where

MOST_LINES = 1_000_000  # that one call of a method may run
MOST_POSITIONS = 300  # looked at, near the end of a game, for the outcomes that a rollout may give
FEW_GAMES = 30
ROOM = 1 << 20  # more than any `legal_moves` writes
UNSTEADY = (
    "the rules give another result when played again: they must use no chance, keep all that "
    "changes in the position, and mean the same in Python and compiled"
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
    if not has_hook(type(game), "chance"):
        return None
    weights = [call_plainly(game, played, game.chance, position, move) for move in legal]
    are_numbers = all(isinstance(w, Real | np.bool_) and 0 <= float(w) < np.inf for w in weights)
    if not (are_numbers and any(weights)):
        raise fault(game, played, f"{BAD_CHANCE}, not {weights[:12]} {_at(game.chance)}")
    return np.divide(weights, sum(weights))


def _next_seat(game: Rules, played: list[int], position: Ints, seat: int) -> int:
    if not has_hook(type(game), "next_seat"):
        return (seat + 1) % game.players
    before = position.copy()
    found = call_plainly(game, played, game.next_seat, position, seat)
    if not isinstance(found, Integral) or found not in (CHANCE, *range(game.players)):
        raise fault(game, played, f"{BAD_SEAT}, not {found!r} {_at(game.next_seat)}")
    if (position != before).any():
        raise fault(game, played, f"only play may change the position {_at(game.next_seat)}")
    return int(found)


def plain_game(game: Rules, rng: np.random.Generator) -> Iterator[tuple[Any, Ints, int, list[int]]]:
    """Play at random in plain Python. Yield the moves so far, the position, who moves and how."""
    played: list[int] = []
    call_plainly(game, played, game.setup)
    position, seat = engine_of(game).own_part(engine_of(game).setup).copy(), game.first_seat
    while len(played) < LONGEST_GAME:
        before = position.copy()
        legal = _legal_moves(game, played, position, seat)
        chances = _chances(game, played, position, legal) if seat == CHANCE else None
        if (position != before).any():
            raise fault(game, played, "legal_moves or chance changed the position: only play may")
        yield list(played), before, seat, legal
        played.append(int(rng.choice(legal, p=chances)))
        outcome = call_plainly(game, played, game.play, position, seat, played[-1])
        if isinstance(outcome, bool) or outcome not in range(DRAW, game.players):
            raise fault(game, played, f"{BAD_OUTCOME}, not {outcome!r} {_at(game.play)}")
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
