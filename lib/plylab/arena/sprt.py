"""The sequential probability ratio test, on the scores of whole sets."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from plylab.arena.records import Conditions, GameRecord
from plylab.core import sides
from plylab.errors import InputError, number
from plylab.jit import Array

BLOCK = 128  # sets that are weighed at once
PATIENCE = 100  # sets in a row that repeat earlier ones, after which no new one is expected
HALVINGS = 24  # they find the likeliest distribution well enough for a million sets


@dataclass(frozen=True, kw_only=True)
class SPRT:
    """A rule for `pl.match(stop=)`: play until it is clear how strong the first agent is.

    elo0, elo1: two hypotheses on its lead over the others, on the scale of `pl.elo`.
    alpha: the chance of the verdict True if it leads by only `elo0`.
    beta: the chance of the verdict False if it leads by `elo1`.
    """

    elo0: float = 0
    elo1: float = 20
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        for name in ("elo0", "elo1"):
            vars(self)[name] = number(name, getattr(self, name), -1200, 1200)
        for name in ("alpha", "beta"):
            vars(self)[name] = number(name, getattr(self, name), 1e-9, 0.4)
        if self.elo0 >= self.elo1:
            raise InputError(
                f"elo0={self.elo0:g} is not below elo1={self.elo1:g}: give a lower one"
            )

    @property
    def bounds(self) -> tuple[float, float]:
        """The log-likelihood ratios at which the verdict is False, and True."""
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)


def _misfit(scores: Array, counts: Array, means: Array) -> Array:
    """`[mean, row]`: the log-likelihood that a row of counts loses by being held to each mean.

    The likeliest distribution with that mean divides each score's share by 1 + tilt·(score − mean).
    At either end of the tilt's range it gives the rest to a score of 0 or 1, seen or not, so scores
    that are all alike prove no more than they should.
    """
    means = means[:, None, None]
    gaps, low, high = scores - means, -1 / (1 - means), 1 / means
    pulls = counts * gaps
    for _ in range(HALVINGS):
        tilt = (low + high) / 2
        rises = (pulls / (1 + tilt * gaps)).sum(-1, keepdims=True) > 0
        low, high = np.where(rises, tilt, low), np.where(rises, high, tilt)
    return (counts * np.log1p((low + high) / 2 * gaps)).sum(-1)


class Evidence:
    """A test under way. It takes the sets in order, and none after its verdict."""

    def __init__(self, test: SPRT, players: int) -> None:
        self.test, self.ratios = test, list[float]()  # after each sample
        self.verdict: bool | None = None
        self.samples: list[int] = []  # the sets that count
        self.sets = 0  # how many it has taken
        self.is_stuck = False  # whether only repeats are still coming
        odds = 10 ** (np.array([test.elo0, test.elo1]) / 400)
        self._means = odds / (odds + sides(players) - 1)
        self._counts: Counter[float] = Counter()
        self._courses: dict[str, Any] | None = {}  # by opening, while that decides the games

    def weigh(self, scores: Sequence[float]) -> None:
        """Add the first agent's mean scores in further sets, as far as the verdict."""
        lower, upper = self.test.bounds
        for start in range(0, len(scores), BLOCK):
            if self.verdict is not None:
                return
            block = np.round(scores[start : start + BLOCK], 9)
            kinds = np.union1d(list(self._counts), block)
            counts = (block[:, None] == kinds).cumsum(0) + [self._counts[k] for k in kinds.tolist()]
            ratios = np.subtract(*_misfit(kinds, counts, self._means))
            if len(ends := np.flatnonzero((ratios <= lower) | (ratios >= upper))):
                ratios, self.verdict = ratios[: ends[0] + 1], bool(ratios[ends[0]] > 0)
            self.ratios += ratios.tolist()
            self._counts.update(block.tolist())

    def follow(self, results: Mapping[int, GameRecord], conditions: Conditions, games: int) -> bool:
        """Take the sets that are next among the first `games`. Tell whether the test is over."""
        size, scores = conditions.set_size, []
        while self.verdict is None and not self.is_stuck and self.sets * size < games:
            first = self.sets * size
            played = [results[n] for n in range(first, first + size) if n in results]
            if len(played) < size:
                break
            if self._is_news(played, conditions):
                self.samples.append(self.sets)
                own = [
                    r.reward(r.seating.index(0)) for r in conditions.raced(played) if 0 in r.seating
                ]
                scores.append(sum(own) / len(own))
            self.sets += 1
            self.is_stuck = self.sets - self.samples[-1] > max(PATIENCE, len(conditions.starts))
        self.weigh(scores)
        if self.verdict is not None:
            del self.samples[len(self.ratios) :]
            self.sets = self.samples[-1] + 1
        return self.verdict is not None or self.is_stuck

    def _is_news(self, played: list[GameRecord], conditions: Conditions) -> bool:
        """As long as the same opening has always given the same games, it counts only once."""
        if self._courses is None or conditions.chance:
            return True
        opening, course = played[0].position, [r.moves[r.opening :] for r in played]
        if opening not in self._courses:
            self._courses[opening] = tuple(course)
        elif self._courses[opening] == tuple(course):
            return False
        else:
            self._courses = None
        return True

    def words(self, name: str, score: float, games: int) -> str:
        """The verdict on the agent of this name, and how to read the figures beside it."""
        test, (lower, upper) = self.test, self.test.bounds
        low, high = f"{test.elo0:+g}", f"{test.elo1:+g}"
        scored = f"{name} scored {score:.2f} in {games:,} games"
        said = {
            True: f"Verdict True: {scored}, so it leads by more than {low} Elo",
            False: f"Verdict False: {scored}, so it does not lead by as much as {high} Elo",
            None: f"No verdict: {scored}, which fits a lead of either {low} or {high} Elo",
        }
        stuck = (
            f" The test stopped, since the agents only repeat their games from {len(self.samples)} "
            "openings: give a longer opening=."
        )
        return (
            f"{said[self.verdict]} (evidence {(self.ratios or [0])[-1]:+.2f}; bounds {lower:+.2f} "
            f"and {upper:+.2f}).{stuck * (self.is_stuck and self.verdict is None)} A test that may "
            "stop early exaggerates the score, so the intervals are the wider kind that holds "
            "whenever one stops."
        )
