"""A 95% interval holds the truth in at least 0.93 of runs: exactly, where that can be summed."""

import itertools

import numpy as np
import plylab as pl
import pytest
from plylab.arena.intervals import _between_groups, wilson
from scipy.stats import binom, binomtest, multinomial

ENOUGH = 0.93


def least_coverage(games):
    """The worst coverage over all true rates. It lies just outside one of the bounds."""
    low, high = np.array([wilson(wins / games, games) for wins in range(games + 1)]).T
    truths = np.concatenate([low[1:] - 1e-11, high[:-1] + 1e-11])
    inside = (low[:, None] <= truths) & (truths <= high[:, None])
    return (binom.pmf(np.arange(games + 1)[:, None], games, truths) * inside).sum(0).min()


def least_coverage_of_three_kinds(kinds, count):
    """The worst coverage for `count` sets, each one of three lists of rewards, over their mixes."""
    kinds, labels = np.array(kinds, float), np.arange(count).repeat(len(kinds[0]))
    draws = np.array(
        [(a, b, count - a - b) for a in range(count + 1) for b in range(count + 1 - a)]
    )
    low, high = np.array(
        [_between_groups(kinds.repeat(draw, 0).ravel(), labels) for draw in draws]
    ).T
    shares = np.concatenate([np.geomspace(0.002, 0.1, 10), np.linspace(0.13, 0.97, 15)])
    coverages = []
    for first, second in itertools.product(shares, shares):
        if first + second < 0.999:
            for turn in range(3):
                mix = np.roll([first, second, 1 - first - second], turn)
                truth = mix @ kinds.mean(1)
                coverages.append(
                    multinomial.pmf(draws[(low <= truth) & (truth <= high)], count, mix).sum()
                )
    return min(coverages)


def test_wins_and_losses_are_covered_at_every_size_and_rate():
    assert min(map(least_coverage, [*range(1, 161), 200, 204, 400, 1000])) >= ENOUGH


@pytest.mark.parametrize("count", [1, 2, 4, 10, 31])
@pytest.mark.parametrize(
    "kinds",
    [
        [[0], [0.5], [1]],
        [[0, 0], [0, 1], [1, 1]],
        [[0] * 6, [1, 1, 0, 0, 0, 0], [1] * 6],
        [[0] * 6, [1, 0, 0, 0, 0, 0], [1] * 6],
    ],
    ids=["draws", "two seats", "three seats", "lopsided"],
)
def test_sets_are_covered_however_strong_their_openings(kinds, count):
    assert least_coverage_of_three_kinds(kinds, count) >= ENOUGH


@pytest.mark.parametrize(("size", "count"), [(6, 100), (6, 300), (50, 100)])
@pytest.mark.parametrize(("usual", "expected"), [(0.02, 1.5), (0.02, 7), (1 / 3, 4)])
def test_a_rare_opening_that_wins_its_whole_set_is_allowed_for(size, count, usual, expected):
    rng, share, labels = np.random.default_rng(0), expected / count, np.arange(count).repeat(size)
    truth, covered = share + (1 - share) * usual, []
    for _ in range(600):
        chances = np.where(rng.random(count) < share, 1, usual)[labels]
        low, high = _between_groups(1.0 * (rng.random(len(labels)) < chances), labels)
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= ENOUGH


def test_an_interval_is_wilsons_where_that_covers_and_else_exact():
    def bounds(wins, games):
        return pl.interval([1] * wins + [0] * (games - wins)).tolist()[1:]

    def known(wins, games, method):
        return list(binomtest(wins, games).proportion_ci(method=method))

    assert bounds(185, 200) == pytest.approx(known(185, 200, "wilson"))
    assert bounds(30, 40) == pytest.approx(known(30, 40, "exact"))
    assert bounds(199, 200) == pytest.approx(
        [known(199, 200, "wilson")[0], known(199, 200, "exact")[1]]
    )


def test_sets_count_for_what_their_spread_is_worth():
    sets = np.arange(400) // 2
    assert pl.interval([1] * 120 + [0] * 280, groups=sets).tolist() == pytest.approx(
        pl.interval([1] * 60 + [0] * 140).tolist()
    )
    lopsided = pl.interval([1] * 100 + [0, 1] * 10, groups=[0] * 100 + list(range(1, 21)))
    assert lopsided.low < 0.3  # most of the values are one sample
