"""95% intervals for rates, and the Elo scale."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from plylab.errors import InputError

Z = NormalDist().inv_cdf(0.975)


def wilson(rate: float, samples: float) -> tuple[float, float]:
    """Wilson's score interval. With draws among the results, it errs on the wide side."""
    center = rate + Z**2 / (2 * samples)
    margin = Z * math.sqrt(rate * (1 - rate) / samples + Z**2 / (4 * samples**2))
    scale = 1 + Z**2 / samples
    low, high = (center - margin) / scale, (center + margin) / scale
    return min(rate, max(0.0, low)), max(rate, min(1.0, high))


def interval(values: Any, *, groups: Any = None) -> pd.Series:
    """The mean of values from 0 to 1 as `score`, with its 95% interval as `low` and `high`.

    Values with the same label in `groups`, such as games that share an opening, are one sample:
    the interval then follows the spread between the groups.
    """
    values = np.asarray(values, float)
    if values.ndim != 1 or not len(values) or not ((values >= 0) & (values <= 1)).all():
        raise InputError("an interval needs a list of one or more values, each from 0 to 1")
    rate, samples = float(values.mean()), float(len(values))
    if groups is not None:
        if len(groups) != len(values):
            raise InputError(
                f"there are {len(groups)} groups for {len(values)} values: give one each"
            )
        excess = np.bincount(pd.factorize(pd.Series(list(groups)))[0], values - rate)
        count, spread = len(excess), (excess**2).sum() / len(values) ** 2
        effective = rate * (1 - rate) * (count - 1) / (count * spread) if spread > 1e-18 else count
        samples = min(max(effective, count), samples)
    return pd.Series([rate, *wilson(rate, samples)], ["score", "low", "high"])


def elo(score: Any, *, players: int = 2) -> Any:
    """The rating gap at which one scores `score` against equal rivals, kept within ±1200."""
    odds = np.clip(score, 1e-9, 1) * (players - 1) / np.clip(1 - score, 1e-9, 1)
    return np.clip(400 * np.log10(odds), -1200, 1200)
