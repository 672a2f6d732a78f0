"""A 95% interval holds the truth in at least 0.93 of runs: exactly, where that can be summed."""

import itertools

import numpy as np
import plylab as pl
import pytest
from plylab.arena.intervals import _between_groups, wilson
from plylab.arena.ratings import rate
from scipy.sparse import csr_array
from scipy.stats import binom, binomtest, multinomial

ENOUGH = 0.93


def least_coverage(games):
    """The worst coverage over all true rates. It lies just outside one of the bounds."""
    low, high = np.array([wilson(wins / games, games) for wins in range(games + 1)]).T
    truths = np.concatenate([low[1:] - 1e-11, high[:-1] + 1e-11])
    inside = (low[:, None] <= truths) & (truths <= high[:, None])
    return (binom.pmf(np.arange(games + 1)[:, None], games, truths) * inside).sum(0).min()


def splits(count):
    """All ways to share `count` among three."""
    return np.array([(a, b, count - a - b) for a in range(count + 1) for b in range(count + 1 - a)])


def least_coverage_of_three_kinds(kinds, count):
    """The worst coverage for `count` sets, each one of three lists of rewards, over their mixes."""
    kinds, labels = np.array(kinds, float), np.arange(count).repeat(len(kinds[0]))
    draws = splits(count)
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


def test_with_enough_results_the_bounds_are_those_of_stored_results_to_the_last_bit():
    alone = pl.interval([1] * 185 + [0] * 15)
    paired = pl.interval([1, 1, 1, 0, 0, 0, 1, 0.5] * 50, groups=np.arange(400) // 2)
    assert [alone.low, alone.high] == [0.8799563897637055, 0.954025082815618]
    assert [paired.low, paired.high] == [0.5107327341979006, 0.6129409471143146]


def test_sets_count_for_what_their_spread_is_worth():
    sets = np.arange(400) // 2
    assert pl.interval([1] * 120 + [0] * 280, groups=sets).tolist() == pytest.approx(
        pl.interval([1] * 60 + [0] * 140).tolist()
    )
    lopsided = pl.interval([1] * 100 + [0, 1] * 10, groups=[0] * 100 + list(range(1, 21)))
    assert lopsided.low < 0.3  # most of the values are one sample


def rating_coverage(elos, players, sets, decided, anchor, runs):
    """Each agent's share of invented round robins in which its interval holds its true rating.

    decided: the share of openings that hand a whole set to one agent, or None for no openings.
    """
    rng, elos, games = (
        np.random.default_rng(0),
        np.array(elos, float),
        6 if players == 3 else players,
    )
    truth, covered = elos - (elos.mean() if anchor is None else elos[anchor]), []
    for _ in range(runs):
        samples = []
        for table in map(np.array, itertools.combinations(range(len(elos)), players)):
            odds = 10 ** (elos[table] / 400)
            winners = rng.choice(table, (sets, games), p=odds / odds.sum())
            winners = np.where(rng.random((sets, 1)) < (decided or 0), winners[:, :1], winners)
            ahead = np.eye(len(elos))[winners]
            duels = ahead[..., None] * (np.isin(range(len(elos)), table) - ahead)[..., None, :]
            samples.append((duels if decided is None else duels.sum(1)).reshape(-1, len(elos) ** 2))
        _, low, high = rate(csr_array(np.concatenate(samples)), players, anchor).T
        covered.append((low <= truth) & (truth <= high))
    return np.mean(covered, 0)


@pytest.mark.parametrize(
    ("elos", "players", "sets", "decided", "anchor"),
    [
        ([0, 0, 0], 3, 2, 0, None),
        ([0, 0, 0], 3, 4, 0.8, None),
        ([0, 0, 0], 3, 10, 0.3, None),
        ([0, 150, 400], 3, 4, None, 0),
        ([0, 0, 0, 300], 4, 6, 0.5, 0),
        ([0, 0, 0, 0, 0, 200], 6, 10, 0.3, None),
        ([0, 100, 1000], 2, 4, 0.3, None),
        ([0, 600, 1200], 2, 2, None, 0),
        ([0, 400, 800, 1200, 1600, 2000], 2, 1, None, 0),
    ],
)
def test_ratings_are_covered(elos, players, sets, decided, anchor):
    assert rating_coverage(elos, players, sets, decided, anchor, runs=80).min() >= ENOUGH


@pytest.mark.parametrize("games", [12, 24, 60])
def test_three_equal_agents_on_the_cube_are_rated_equal(games):
    agents, covered = dict.fromkeys("abc", pl.Random()), []
    for seed in range(100):
        ratings = pl.tournament(pl.Cube(), agents, games=games, opening=2, seed=seed).ratings()
        covered += [*((ratings.low <= 0) & (ratings.high >= 0))]
    assert np.mean(covered) >= ENOUGH


@pytest.mark.filterwarnings("ignore:.*forfeited")
def test_a_match_of_three_is_covered_when_openings_decide_its_four_sets():
    cube = pl.Cube()
    moves = cube.start().legal_moves
    fatal = moves[: len(moves) // 3]

    def brittle(state, rng):
        return None if state.history[0] in fatal else rng.choice(state.legal_moves)

    share, covered = len(fatal) / len(moves), []
    truth = (1 - share) / 3 + share * np.array([0, 0.5, 0.5])
    for seed in range(100):
        agents = [brittle, pl.Random(), pl.Random()]
        summary = pl.match(cube, agents, games=24, opening=1, seed=seed).summary()
        covered.append((summary.low <= truth) & (truth <= summary.high))
    assert np.mean(covered, 0).min() >= ENOUGH


@pytest.mark.parametrize("anchor", [None, 2])
@pytest.mark.parametrize(("count", "size"), [(2, 1), (2, 6), (4, 6), (10, 6)])
def test_three_ratings_are_covered_when_one_agent_wins_each_whole_sample(count, size, anchor):
    draws, ahead = splits(count), np.eye(3)
    kinds = size * (ahead[:, :, None] * (1 - ahead)[:, None, :]).reshape(3, 9)
    _, low, high = np.array(
        [rate(csr_array(kinds.repeat(draw, 0)), 3, anchor)[0] for draw in draws]
    ).T
    for gaps in itertools.product(range(-700, 701, 35), repeat=2):
        elos = np.array([*gaps, 0])
        truth, odds = elos[0] - (0 if anchor else elos.mean()), 10 ** (elos / 400)
        covered = draws[(low <= truth) & (truth <= high)]
        assert multinomial.pmf(covered, count, odds / odds.sum()).sum() >= ENOUGH


def least_coverage_of_a_gap(games):
    """The worst coverage of the gap between two agents, over all true gaps up to 1200."""
    wins, truths = np.arange(games + 1), np.linspace(0, 1200, 1201)
    duels = np.array([[0, 1.0, 0, 0], [0, 0, 1, 0]])
    _, low, high = np.array(
        [rate(csr_array(duels.repeat([won, games - won], 0)), 2, 1)[0] for won in wins]
    ).T
    inside = (low[:, None] <= truths) & (truths <= high[:, None])
    return (binom.pmf(wins[:, None], games, 1 / (1 + 10 ** (-truths / 400))) * inside).sum(0).min()


@pytest.mark.parametrize("games", [2, 4, 10, 24, 100])
def test_the_gap_between_two_agents_is_covered_up_to_1200(games):
    assert least_coverage_of_a_gap(games) >= ENOUGH


def test_ratings_from_many_games_are_no_wider_than_they_must_be():
    duels = csr_array(np.array([[0, 1.0, 0, 0], [0, 0, 1, 0]]).repeat([700, 300], 0))
    assert rate(duels, 2, 1)[0] == pytest.approx(pl.elo(np.array([0.7, *wilson(0.7, 1000)])), abs=2)
