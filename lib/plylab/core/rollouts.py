"""Random play to the end of any game."""

from typing import Any

from plylab.core.outcomes import ENDLESS, LONGEST_GAME, ONGOING
from plylab.errors import RulesError
from plylab.jit.decorators import Ints, inline
from plylab.jit.rng import random_below

NOBODY = -1


@inline
def next_seat(seat: int, players: int) -> int:
    """The seat after `seat`, without a division."""
    return seat + 1 if seat + 1 < players else 0


@inline
def note(played: Any, move: int, seat: int) -> None:
    """Record who first made a move, for RAVE. With `played=None` this compiles to nothing."""
    if played is not None:  # noqa: SIM102 (Numba prunes this test only when it stands alone)
        if played[move] == NOBODY:
            played[move] = seat


@inline
def random_rollout(
    rules: Any, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any
) -> int:
    """Play uniformly random moves one by one, and return the outcome."""
    for _ in range(LONGEST_GAME):
        move = moves[random_below(rng, rules.legal_moves(position, seat, moves))]
        note(played, move, seat)
        outcome = rules.play(position, seat, move)
        if outcome != ONGOING:
            return outcome
        seat = next_seat(seat, rules.players)
    raise RulesError(ENDLESS)
