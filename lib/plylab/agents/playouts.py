"""Policies that replace uniformly random rollouts in the search."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from plylab.errors import InputError, RulesError, number
from plylab.games.base import Game
from plylab.games.rollouts import ENDLESS, next_seat, note
from plylab.games.state import EMPTY, LONGEST_GAME, ONGOING
from plylab.games.y import Y
from plylab.jit.callbacks import compile_callback
from plylab.jit.decorators import Array, Ints
from plylab.jit.records import record
from plylab.jit.rng import random_below, shuffle


@dataclass(frozen=True, kw_only=True)
class BiasedFill:
    """EvilBot's playout for Y: fill the empty cells in turn, best score first, then judge once.

    A cell scores `side` for each side it touches and `neighbor` for each neighbor it has. Cells
    of equal score come in random order.
    """

    side: float = 50
    neighbor: float = 5

    def __post_init__(self) -> None:
        number("side", self.side)
        number("neighbor", self.neighbor)

    def scores(self, game: Y) -> dict[str, float]:
        """The score of each cell, by name."""
        if not isinstance(game, Y):
            raise InputError(f"BiasedFill scores Y boards only, not {game!r}: give pl.Y()")
        scores = self.side * game.sides.sum(1) + self.neighbor * (game.neighbors >= 0).sum(1)
        return dict(zip(game.moves, scores.tolist(), strict=True))


class _TierFill:
    """`BiasedFill` on one board. Shuffling each tier equals a shuffle and a stable sort."""

    def __init__(self, scores: Array) -> None:
        self.order = np.argsort(-scores, kind="stable")
        self.tier_ends: Array = np.unique(-scores, return_counts=True)[1].cumsum()

    def run(
        self, rules: Any, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any
    ) -> int:
        start = 0
        for end in self.tier_ends:
            count = 0
            for index in range(start, end):
                moves[count] = self.order[index]
                count += rules._owner(position, self.order[index]) == EMPTY
            shuffle(rng, moves, 0, count)
            for index in range(count):
                note(played, moves[index], seat)
                rules._put(position, seat, moves[index])
                seat ^= 1
            start = end
        return 0 if rules._connects(position, 0) else 1


class _Priority:
    """Plays the legal move to which a user's function gives the highest priority."""

    def __init__(self, game: Game) -> None:
        self.board = np.empty(game.shape, np.int8)
        self.flat = self.board.reshape(math.prod(game.shape))

    def run(
        self, rules: Any, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any
    ) -> int:
        for _ in range(LONGEST_GAME):
            count = rules.legal_moves(position, seat, moves)
            best, highest, equals = moves[0], -np.inf, 0
            for index in range(count):
                rules.cells(position, self.flat)
                priority = self.callback(self.board, seat, moves[index])  # type: ignore[attr-defined]
                if priority >= highest:
                    equals = equals + 1 if priority == highest else 1
                    highest = priority
                    if random_below(rng, equals) == 0:
                        best = moves[index]
            note(played, best, seat)
            outcome = rules.play(position, seat, best)
            if outcome != ONGOING:
                return outcome
            seat = next_seat(seat, rules.players)
        raise RulesError(ENDLESS)


@lru_cache(maxsize=256)
def _tier_fill(policy: BiasedFill, game: Y) -> Any:
    return record(_TierFill(np.array(list(policy.scores(game).values()))))


def compiled_playout(playout: BiasedFill | Callable[..., float], game: Any) -> Any:
    """The record whose `run` the search calls."""
    if isinstance(playout, BiasedFill):
        return _tier_fill(playout, game)
    policy = _Priority(game)
    return compile_callback(playout, policy, (policy.board, 0, 0), "playout")
