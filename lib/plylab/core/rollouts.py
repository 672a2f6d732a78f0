"""What a rollout needs beside the rules."""

from typing import Any

from plylab.jit.decorators import Ints, inline

NOBODY = -1


@inline
def in_turn(seat: int, players: int) -> int:
    """The seat after `seat`, without a division."""
    return seat + 1 if seat + 1 < players else 0


@inline
def note(played: Any, move: int, seat: int) -> None:
    """Record who first made a move, for RAVE. With `played=None` this compiles to nothing."""
    if played is not None:  # noqa: SIM102 (Numba prunes this test only when it stands alone)
        if played[move] == NOBODY:
            played[move] = seat


class InOrder:
    """What the searches ask about turns, answered for seats that move in order with no chance."""

    players: int

    def next_seat(self, position: Ints, seat: int) -> int:
        """Who moves after `seat` has played."""
        return in_turn(seat, self.players)

    def is_chance(self, seat: int) -> bool:
        """Whether `seat` is CHANCE. As a constant, it compiles the searches' handling of it out."""
        return False

    def chance(self, position: Ints, move: int) -> float:
        """The weight of an outcome."""
        return 1.0

    def outcome_at(self, position: Ints, out: Ints, share: float) -> int:
        """List chance's outcomes in `out`, and give the index of that `share` of the way along."""
        return 0
