"""95% intervals for rates, and the Elo scale."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import betaincinv, logsumexp, stdtrit

from plylab.errors import InputError, one_of
from plylab.jit.decorators import Array

Z = NormalDist().inv_cdf(0.975)
FEW_SAMPLES = 60  # below this, Wilson's interval holds some rates in under 0.93 of runs
FEW_RESULTS = 15  # likewise its bound towards a side with fewer results, or groups, than this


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


def _reach_with_a_lost_group(totals: Array, sizes: Array) -> float:
    """A lower bound for the mean that allows for one more group, in which all values are 0.

    Give the groups random weights, as the Bayesian bootstrap does. This is the quantile of the beta
    distribution with the mean and variance that result. For single wins and losses it is exact.
    """
    totals, sizes = np.append(totals, 0), np.append(sizes, sizes.max())
    mean, count = totals.sum() / sizes.sum(), len(sizes)
    if not mean:
        return 0.0
    variance = ((totals - mean * sizes) ** 2).sum() / sizes.sum() ** 2 * count / (count + 1)
    weight = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * weight, (1 - mean) * weight, 0.025)) if weight > 0 else 0.0


def _between_groups(values: Array, labels: Array) -> tuple[float, float]:
    """Wilson's interval for as many samples as the spread between the groups is worth."""
    rate, sizes, totals = float(values.mean()), np.bincount(labels), np.bincount(labels, values)
    count, squares = len(sizes), (np.bincount(labels, values - rate) ** 2).sum()
    spread, least = squares / len(values) ** 2, len(values) ** 2 / (sizes**2).sum()
    effective = rate * (1 - rate) * (count - 1) / (count * spread) if spread > 1e-18 else least
    low, high = wilson(rate, min(max(effective, least), float(len(values))))
    if sizes.max() > 2:  # a rare kind of group, seen seldom or never, would outweigh the spread
        few = count < FEW_SAMPLES
        if few or squares < FEW_RESULTS * (sizes.max() * rate) ** 2:
            low = min(low, _reach_with_a_lost_group(totals, sizes))
        if few or squares < FEW_RESULTS * (sizes.max() * (1 - rate)) ** 2:
            high = max(high, 1 - _reach_with_a_lost_group(sizes - totals, sizes))
    return low, high


def _reach_at_any_time(values: Array) -> float:
    """The lowest mean that a bettor on high values has not refuted by growing 40 times as rich.

    The bettor splits a purse between several stakes. By Ville's inequality, that of a fair game
    ever grows so much with a chance of at most 0.025.
    """
    (kinds, counts), stakes = np.unique(values, return_counts=True), 0.9 / 2 ** np.arange(10)

    def gain(mean: float) -> float:
        purses = np.log1p(np.outer(stakes, kinds / mean - 1)) @ counts
        return float(logsumexp(purses)) - math.log(40 * len(stakes))

    return brentq(gain, 1e-9, 1) if gain(1e-9) > 0 else 0.0


def at_any_time(values: Array) -> tuple[float, float]:
    """A 95% interval for the mean of values from 0 to 1, whatever rule decided when they end."""
    return _reach_at_any_time(values), 1 - _reach_at_any_time(1 - values)


def _student(values: Array, labels: Array) -> tuple[float, float]:
    """Student's interval, from the spread between the groups."""
    mean, count = float(values.mean()), labels.max() + 1
    if count == 1:
        return -math.inf, math.inf
    squares = (np.bincount(labels, values - mean) ** 2).sum() * count / (count - 1)
    margin = stdtrit(count - 1, 0.975) * math.sqrt(squares) / len(values)
    return mean - margin, mean + margin


def interval(values: Any, *, groups: Any = None, scores: bool | None = None) -> pd.Series:
    """The mean of some numbers as `score`, with its 95% interval as `low` and `high`.

    Values with the same label in `groups`, such as games that share an opening, are one sample:
    the interval then follows the spread between the groups.

    scores: whether they are results of games, from 0 to 1. Other numbers get Student's interval. By
        default they count as results if they could be, so give False for losses or seeds' means.
    """
    values = np.asarray(values, float)
    if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
        raise InputError(
            "an interval needs a list of one or more numbers, none missing or infinite"
        )
    could_be = bool(((values >= 0) & (values <= 1)).all())
    if one_of("scores", scores, (None, False, True)) and not could_be:
        raise InputError("scores=True needs values that are each from 0 to 1")
    if groups is not None and len(groups) != len(values):
        raise InputError(f"there are {len(groups)} groups for {len(values)} values: give one each")
    mean, labels = float(values.mean()), np.arange(len(values))
    if groups is not None:
        labels = pd.factorize(pd.Series(list(groups)), use_na_sentinel=False)[0]
    if not (could_be if scores is None else scores):
        bounds = _student(values, labels)
    else:
        bounds = wilson(mean, len(values)) if groups is None else _between_groups(values, labels)
    return pd.Series([mean, *bounds], ["score", "low", "high"])


def elo(score: Any, *, players: int = 2) -> Any:
    """The rating gap at which one scores `score` against equal rivals, kept within ±1200."""
    odds = np.clip(score, 1e-9, 1) * max(players - 1, 1) / np.clip(1 - score, 1e-9, 1)
    return np.clip(400 * np.log10(odds), -1200, 1200)
