"""The Hadron agent of Viscomi, Ramogida and Massara: mobility, chance and parity, annealed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from plylab.agents.negamax import LARGEST, Deepening
from plylab.core import (
    EMPTY,
    Reasons,
    Rules,
    State,
    check_seed,
    require_move_left,
    require_two_players,
)
from plylab.errors import InputError, number, one_of, whole
from plylab.games.hadron import Hadron
from plylab.jit import Array, Ints, brief, digest, record
from plylab.search.alphabeta import Judge

TERMS = ("mobility", "random", "parity")


class _Judge(Judge):
    """Values a position for the seat to move. `weights[tiles]` holds the three weights."""

    def __init__(self, weights: Array, normalize: bool, salt: int) -> None:
        self.weights, self.normalize, self.salt = weights, normalize, salt

    def terms(
        self, rules: Any, position: Ints, seat: int, tiles: int
    ) -> tuple[float, float, float]:
        moves, empty = rules.count_moves(position), rules.size**2 - tiles
        mobility = 2 * moves / empty - 1 if self.normalize else moves
        # A draw that depends on the position and the seed alone, so that pruning changes no value.
        chance = (digest(position, self.salt) >> 10) / 2.0**52 - 1
        # From -1 to 1 with the share of the moves that leave an even number of replies.
        wins, even = rules.count_replies(position, seat, moves)
        parity = np.inf if wins else 2 * even / moves - 1
        return mobility, chance, parity

    def value(self, rules: Any, position: Ints, seat: int, chooser: int) -> float:
        tiles = rules.count_tiles(position)
        terms, total = self.terms(rules, position, seat, tiles), 0.0
        for index in range(3):
            if self.weights[tiles, index]:
                total += self.weights[tiles, index] * terms[index] / 100
        return min(total, LARGEST)


@brief
def _terms(rules: Any, judge: Any, position: Ints, seat: int, tiles: int) -> tuple[float, ...]:
    return judge.terms(rules, position, seat, tiles)


@lru_cache(maxsize=256)
def _model(agent: "Annealed", cells: int) -> Any:
    weights = [list(agent.weights(tiles).values()) for tiles in range(cells + 1)]
    return record(_Judge(np.array(weights, np.float64), bool(agent.normalize), 0))


@dataclass(frozen=True, kw_only=True, repr=False)
class Annealed(Deepening):
    """Alpha-beta on a blend of three terms, 3 plies deep unless told otherwise.

    With t tiles down, mobility weighs `mobility`, chance weighs `randomness`·exp(-`decay`·t), and
    parity has the rest of 100. `terms` names those in use. With `normalize`, mobility is the share
    of the empty cells that are legal, scaled to [-1, 1]; without, it is the original's raw count.
    """

    mobility: float = 30
    randomness: float = 70
    decay: float = 0.075
    normalize: bool = True
    terms: tuple[str, ...] = TERMS

    plays = Hadron
    _default_budget: ClassVar[dict[str, Any]] = {"depth": 3}

    def _validate(self) -> None:
        super()._validate()
        if number("mobility", self.mobility, 0) + number("randomness", self.randomness, 0) > 100:
            raise InputError("mobility and randomness add up to more than 100: lower one of them")
        number("decay", self.decay, 0)
        one_of("normalize", self.normalize, (False, True))
        names = [self.terms] if isinstance(self.terms, str) else self.terms
        self._set(terms=tuple(one_of("terms", name, TERMS) for name in names))

    def check(self, game: Rules) -> None:
        super().check(game)
        require_two_players(game, "Annealed")

    def weights(self, tiles: int) -> dict[str, float]:
        """The weight of each term, in percent, with this many tiles down."""
        chance = self.randomness * math.exp(-self.decay * whole("tiles", tiles, 0))
        weights = (self.mobility, chance, 100 - self.mobility - chance)
        return {
            name: weight * (name in self.terms) for name, weight in zip(TERMS, weights, strict=True)
        }

    def measure(self, state: State, *, seed: int | None = None) -> dict[str, float]:
        """The three terms, unweighted, for the player to move in `state`."""
        self.check(require_move_left(state).game)
        judge, tiles = self._judge(state, check_seed(seed)), int((state.board != EMPTY).sum())
        values = _terms(state.rules, judge, state.position, state.player, tiles)
        return dict(zip(TERMS, values, strict=True))

    def _judge(self, state: State, seed: int) -> Any:
        return _model(self, len(state.game.moves))._replace(salt=seed)

    def _deepen(self, state: State, seed: int, prune: bool) -> Iterator[Reasons]:
        """Beside each score, the weighted terms of the position after the move, for the mover.

        `lookahead` is the rest of the score: what the deeper plies add to those terms.
        """
        for reasons in super()._deepen(state, seed, prune):
            if not prune:
                weights = self.weights(int((state.board != EMPTY).sum()) + 1)
                states = [state.after(move) for move in reasons["move"]]
                rows = [{} if after.is_over else self.measure(after, seed=seed) for after in states]
                for name, weight in weights.items():
                    reasons[name] = [
                        weight and -weight * row.get(name, np.nan) / 100 for row in rows
                    ]
                if reasons["depth"][0] > 1:
                    terms = zip(reasons["score"], *(reasons[name] for name in weights), strict=True)
                    reasons["lookahead"] = [score - sum(parts) for score, *parts in terms]
            yield reasons
