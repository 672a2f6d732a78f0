"""Policies that replace uniformly random rollouts in the search."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from plylab.core.game import Game
from plylab.core.outcomes import ENDLESS, LONGEST_GAME, ONGOING
from plylab.core.rollouts import note
from plylab.errors import RulesError
from plylab.jit.callbacks import compile_callback
from plylab.jit.decorators import Ints
from plylab.jit.rng import random_below, random_share


class Playout:
    """A way to play a position out, in place of the game's own rollout."""

    def check(self, game: Game) -> None:
        """Raise unless it suits `game`."""

    def compiled(self, game: Game) -> Any:
        """A record with a method `run`, which takes `rules` and then what `rollout` takes."""
        raise NotImplementedError


class _Priority:
    """Plays the legal move to which a user's function gives the highest priority."""

    def __init__(self, game: Game) -> None:
        self.board = np.empty(game.shape, np.int8)
        self.flat = self.board.reshape(math.prod(game.shape))

    def best(self, rules: Any, position: Ints, seat: int, rng: Ints, moves: Ints) -> int:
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
        return best

    def run(
        self, rules: Any, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any
    ) -> int:
        for _ in range(LONGEST_GAME):
            if rules.is_chance(seat):
                move = moves[rules.outcome_at(position, moves, random_share(rng))]
            else:
                move = self.best(rules, position, seat, rng, moves)
                note(played, move, seat)
            outcome = rules.play(position, seat, move)
            if outcome != ONGOING:
                return outcome
            seat = rules.next_seat(position, seat)
        raise RulesError(ENDLESS)


def compiled_playout(playout: Playout | Callable[..., float], game: Game) -> Any:
    """The record whose `run` the search calls."""
    if isinstance(playout, Playout):
        return playout.compiled(game)
    policy = _Priority(game)
    return compile_callback(playout, policy, (policy.board, 0, 0), "playout")
