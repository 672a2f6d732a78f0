"""Checks wrapped around a user's rules, so that a fault raises an error and never crashes."""

from typing import Any

from plylab.core.outcomes import DRAW
from plylab.errors import RulesError
from plylab.jit.decorators import Ints
from plylab.jit.sources import is_users

NO_MOVE = (
    "legal_moves found no move in a game that is not over: `play` must return DRAW or the "
    "winner's seat when the next player is stuck"
)
BAD_MOVE = "legal_moves must write indices into `moves` to `out`, and return how many it wrote"
FAILED = (
    "legal_moves or play raised an error, most likely for an index out of bounds: "
    "pl.check_game(game, games=1000) looks for the line"
)
BAD_OUTCOME = "play must return pl.ONGOING, pl.DRAW or the winner's seat"
BAD_ENDING = "rollout must play to the end, and return pl.DRAW or the winner's seat"


def _legal_moves(self: Any, position: Ints, seat: int, out: Ints) -> int:
    count, failed = 0, False
    try:
        count = self.unguarded_legal_moves(position, seat, out)
    except Exception:
        failed = True  # Numba cannot raise from within a handler
    if failed:
        raise RulesError(FAILED)
    if count == 0:
        raise RulesError(NO_MOVE)
    if not 0 < count <= len(out):
        raise RulesError(BAD_MOVE)
    for index in range(count):
        if not 0 <= out[index] < len(out):
            raise RulesError(BAD_MOVE)
    return int(count)


def _play(self: Any, position: Ints, seat: int, move: int) -> int:
    outcome, failed = 0, False
    try:
        outcome = self.unguarded_play(position, seat, move)
    except Exception:
        failed = True
    if failed:
        raise RulesError(FAILED)
    if not DRAW <= outcome < self.players:
        raise RulesError(BAD_OUTCOME)
    return int(outcome)


def _rollout(self: Any, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any) -> int:
    outcome = self.unguarded_rollout(position, seat, rng, moves, played)
    if outcome != DRAW and not 0 <= outcome < self.players:
        raise RulesError(BAD_ENDING)
    return int(outcome)


def guarded(methods: dict[str, Any]) -> dict[str, Any]:
    """A game's methods with the checks in their place, and themselves as `unguarded_…`."""
    guards: dict[str, Any] = {"legal_moves": _legal_moves, "play": _play}
    guards |= {"rollout": _rollout} if is_users(methods["rollout"]) else {}
    return methods | guards | {f"unguarded_{name}": methods[name] for name in guards}
