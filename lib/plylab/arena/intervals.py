"""95% intervals for rates, and the Elo scale."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, logsumexp, stdtrit

from plylab.core.rules import MOST_PLAYERS
from plylab.errors import InputError, one_of
from plylab.jit import Array

Z = NormalDist().inv_cdf(0.975)
FEW_SAMPLES = 60  # below this, Wilson's interval holds some rates in under 0.93 of runs
FEW_RESULTS = 15  # likewise its bound towards a side with fewer results than this
CLEARLY = 1.15  # an interval that is narrower by less than this factor may be so by luck
RESULTS = [0, *(round(1 / shares, 3) for shares in range(1, MOST_PLAYERS + 1))]


def _exact_reach(results: float, samples: float) -> float:
    """Clopper and Pearson's lower bound for the rate of `results` among `samples`."""
    return float(betaincinv(results, samples - results + 1, 0.025)) if results else 0.0


def wilson(rate: float, samples: float) -> tuple[float, float]:
    """Wilson's score interval, with exact bounds where it would cover too seldom.

    That is with few samples, and towards a side with few results. With draws among the results,
    it errs on the wide side.
    """
    center = rate + Z**2 / (2 * samples)
    margin = Z * math.sqrt(rate * (1 - rate) / samples + Z**2 / (4 * samples**2))
    scale = 1 + Z**2 / samples
    low, high = (center - margin) / scale, (center + margin) / scale
    wins, losses = rate * samples, (1 - rate) * samples
    if samples < FEW_SAMPLES or round(wins, 6) < FEW_RESULTS:
        low = min(low, _exact_reach(wins, samples))
    if samples < FEW_SAMPLES or round(losses, 6) < FEW_RESULTS:
        high = max(high, 1 - _exact_reach(losses, samples))
    return min(rate, max(0.0, low)), max(rate, min(1.0, high))


def _student(totals: Array, sizes: Array) -> tuple[float, float]:
    """Student's interval for the mean of all values, from the spread between their groups."""
    mean, count = float(totals.sum() / sizes.sum()), len(sizes)
    if count == 1:
        return -math.inf, math.inf
    squares = ((totals - mean * sizes) ** 2).sum() * count / (count - 1)
    margin = float(stdtrit(count - 1, 0.975) * math.sqrt(squares) / sizes.sum())
    return mean - margin, mean + margin


def _between_sets(totals: Array, sizes: Array) -> tuple[float, float]:
    """Student's interval for the scores of sets, with two imaginary ones: all lost, and all won.

    They stand for rare results that have not come up yet. Without them, sets that all scored
    alike would give an interval of no width.
    """
    mean, largest = float(totals.sum() / sizes.sum()), sizes.max()
    low, high = _student(np.append(totals, [0, largest]), np.append(sizes, [largest, largest]))
    return min(mean, max(0.0, low)), max(mean, min(1.0, high))


def of_independent_games(scores: Array, sets: list[int]) -> pd.Series:
    """`interval` for games that share no luck, yet were played in sets of all seatings.

    Wilson's interval takes each game for a toss of the same coin. With many draws, or a seat that
    mostly wins, the sets spread far less than that, and enough of them can show it.
    """
    by_game, by_set = interval(scores, scores=True), interval(scores, groups=sets, scores=True)
    is_narrower = by_game.high - by_game.low > CLEARLY * (by_set.high - by_set.low)
    return by_set if is_narrower and len(set(sets)) >= FEW_SAMPLES else by_game


def _reach_at_any_time(values: Array) -> float:
    """The lowest mean that a bettor on high values has not refuted by growing 40 times as rich.

    The bettor splits a purse between several stakes. By Ville's inequality, that of a fair game
    ever grows so much with a chance of at most 0.025.
    """
    from scipy.optimize import brentq  # slow to import, and only a sequential test needs it

    (kinds, counts), stakes = np.unique(values, return_counts=True), 0.9 / 2 ** np.arange(10)

    def gain(mean: float) -> float:
        purses = np.log1p(np.outer(stakes, kinds / mean - 1)) @ counts
        return float(logsumexp(purses)) - math.log(40 * len(stakes))

    return brentq(gain, 1e-9, 1) if gain(1e-9) > 0 else 0.0


def at_any_time(values: Array) -> tuple[float, float]:
    """A 95% interval for the mean of values from 0 to 1, whatever rule decided when they end."""
    return _reach_at_any_time(values), 1 - _reach_at_any_time(1 - values)


def interval(values: Any, *, groups: Any = None, scores: bool | None = None) -> pd.Series:
    """The mean of some numbers as `score`, with its 95% interval as `low` and `high`.

    Values with the same label in `groups`, such as games that share an opening, are one sample:
    the interval then follows the spread between the groups.

    scores: whether they are scores from 0 to 1. Other numbers get Student's interval. By default
        they count as scores if each is one that a game can give: 0, 1, or the share of a draw.
    """
    values = np.asarray(values, float)
    if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
        raise InputError(
            "an interval needs a list of one or more numbers, none missing or infinite"
        )
    if one_of("scores", scores, (None, False, True)) is None:
        scores = bool(np.isin(values.round(3), RESULTS).all())
    if scores and not ((values >= 0) & (values <= 1)).all():
        raise InputError("scores=True needs values that are each from 0 to 1")
    if groups is not None and len(groups) != len(values):
        raise InputError(f"there are {len(groups)} groups for {len(values)} values: give one each")
    mean, labels = float(values.mean()), np.arange(len(values))
    if groups is not None:
        labels = pd.factorize(pd.Series(list(groups)), use_na_sentinel=False)[0]
    totals, sizes = np.bincount(labels, values), np.bincount(labels)
    if not scores:
        bounds = _student(totals, sizes)
    else:
        bounds = wilson(mean, len(values)) if groups is None else _between_sets(totals, sizes)
    return pd.Series([mean, *bounds], ["score", "low", "high"])


def elo(score: Any, *, players: int = 2) -> Any:
    """The rating gap at which one scores `score` against equal rivals, kept within ±1200."""
    odds = np.clip(score, 1e-9, 1) * max(players - 1, 1) / np.clip(1 - score, 1e-9, 1)
    return np.clip(400 * np.log10(odds), -1200, 1200)
