"""A 95% interval holds the truth in at least 0.93 of runs: exactly, where that can be summed."""

import itertools

import numpy as np
import plylab as pl
import pytest
from plylab.arena.intervals import _between_sets, of_independent_games, wilson
from plylab.arena.ratings import rate
from scipy.sparse import csr_array
from scipy.stats import binom, binomtest, multinomial, sem
from scipy.stats import t as student

ENOUGH = 0.93
PAIRS = [[0, 0], [0, 0.5], [0, 1], [0.5, 1], [1, 1]]


def _between_groups(values, labels):
    return _between_sets(np.bincount(labels, values), np.bincount(labels))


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


@pytest.mark.parametrize("count", [1, 2, 4, 10, 31, 100])
@pytest.mark.parametrize(
    "kinds",
    [
        [[0], [0.5], [1]],
        [[0, 0], [0, 1], [1, 1]],
        [[0, 0], [0.5, 1], [1, 1]],
        [[0] * 6, [1, 1, 0, 0, 0, 0], [1] * 6],
        [[0] * 6, [1, 0, 0, 0, 0, 0], [1] * 6],
    ],
    ids=["draws", "two seats", "a draw and a win", "three seats", "lopsided"],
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


def own_width(scores):
    """Of Student's interval for the scores of pairs."""
    return 2 * student.ppf(0.975, len(scores) - 1) * sem(scores)


def paired(counts):
    """The games of so many pairs of each kind in PAIRS."""
    return np.repeat(PAIRS, counts, axis=0)


MIXES = [
    [5, 0, 90, 0, 5],
    [0, 12, 76, 12, 0],
    [2, 5, 80, 8, 5],
    [25, 0, 50, 0, 25],
    [0, 0, 10, 0, 90],
    [1, 2, 10, 17, 70],
    [45, 0, 0, 0, 55],
    [4, 0, 992, 0, 4],
]
FEWEST = [[3, 0, 95, 0, 2], [0, 0, 8, 0, 92], [0, 10, 80, 10, 0], [0, 0, 0, 32, 68]]


@pytest.mark.parametrize("counts", MIXES + FEWEST)
def test_pairs_get_little_more_than_their_own_interval(counts):
    games = paired(counts)
    found = pl.interval(games.ravel(), groups=np.arange(games.size) // 2)
    assert 0.98 < (found.high - found.low) / own_width(games.mean(1)) <= 1.25


@pytest.mark.parametrize("counts", MIXES[:4] + MIXES[-2:])
def test_ratings_from_pairs_get_little_more_than_the_pairs_own_interval(counts):
    games = paired(counts)
    _, low, high = rate(duels_of(games), 2, 1)[0]
    width = np.subtract(*(1 / (1 + 10 ** (-np.array([high, low]) / 400))))
    assert 0.95 < width / own_width(games.mean(1)) <= 1.25


def duels_of(games):
    return csr_array(np.c_[0 * games[:, 0], games.sum(1), (1 - games).sum(1), 0 * games[:, 0]])


@pytest.mark.parametrize("count", [5, 30, 100])
@pytest.mark.parametrize("kinds", [(0, 2, 4), (1, 2, 4), (0, 3, 4)])
def test_the_gap_is_covered_when_most_pairs_score_alike(kinds, count):
    draws, kinds = splits(count), np.array(PAIRS)[list(kinds)]
    draws = draws[draws[:, 0] + draws[:, 2] <= 14]
    bounds = np.array([rate(duels_of(kinds.repeat(draw, 0)), 2, 1)[0, 1:] for draw in draws])
    for first, last in itertools.product(np.linspace(0, min(0.3, 3.2 / count), 9), repeat=2):
        mix = np.array([first, 1 - first - last, last])
        truth, chances = pl.elo(mix @ kinds.mean(1)), multinomial.pmf(draws, count, mix)
        assert chances[(bounds[:, 0] <= truth) & (truth <= bounds[:, 1])].sum() >= ENOUGH


@pytest.mark.parametrize("count", [60, 150])
@pytest.mark.parametrize(
    ("first", "second", "drawn"),
    [(0.5, 0.5, 0), (0.75, 0.25, 0), (0.7, 0.2, 0.1), (0.98, 0.03, 0), (1, 0.9, 0), (0.5, 0.5, 0.3),
     (0.9, 0.5, 0.95)],
)  # fmt: skip
def test_games_without_openings_are_covered_whatever_the_seats_decide(first, second, drawn, count):
    rng, sets = np.random.default_rng(0), list(np.arange(2 * count) // 2)
    truth, covered = drawn / 2 + (1 - drawn) * (first + second) / 2, []
    for _ in range(1000):
        wins = rng.random((count, 2)) < [first, second]
        games = np.where(rng.random((count, 2)) < drawn, 0.5, wins)
        found = of_independent_games(games.ravel(), sets)
        covered.append(found.low <= truth <= found.high)
    assert np.mean(covered) >= ENOUGH


def test_one_large_group_is_one_sample():
    lopsided = pl.interval([1] * 100 + [0, 1] * 10, groups=[0] * 100 + list(range(1, 21)))
    assert lopsided.low < 0.3


def test_numbers_that_no_game_gives_get_students_interval():
    found = pl.interval([0.61, 0.62, 0.60, 0.61, 0.63])
    assert found.round(3).tolist() == [0.614, 0.600, 0.628]
    assert pl.interval([1, 0.3333, 1, 1]).high <= 1


@pytest.mark.parametrize("opening", [0, 2])
def test_a_match_and_its_ratings_are_as_narrow_as_its_pairs(opening):
    agents = {"a": pl.MCTS(simulations=3000), "b": pl.MCTS(simulations=2000)}
    played = pl.tournament(pl.Y(5), agents, games=400, opening=opening)
    match, gap = played.matches["a", "b"], played.ratings(anchor="b").loc["a"]
    pairs = (match.games.winner_name == "a").groupby(match.games.set).mean()
    row, own = match.summary().loc["a"], own_width(pairs)
    assert row.high - row.low <= 1.25 * own
    assert gap.high - gap.low <= 1.25 * (pl.elo(0.5 + own / 2) - pl.elo(0.5 - own / 2))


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
        summary = pl.match(cube, agents, games=24, opening=1, seed=seed, errors="forfeit").summary()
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
