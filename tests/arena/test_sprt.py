"""Matches that stop when they are decided, opening suites and gauntlets."""

import itertools
import math
import signal
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from statistics import NormalDist

import numpy as np
import plylab as pl
import pytest
from helpers import interrupt_after
from plylab.arena.intervals import at_any_time
from plylab.arena.sprt import BLOCK, Evidence
from plylab.notation import read_state
from plylab.view.report import outputs
from scipy.optimize import minimize

FOUR = pl.ConnectX()
STRONG, WEAK = pl.MCTS(simulations=40), pl.MCTS(simulations=20)


def leftmost(state, rng):
    return state.legal_moves[0]


def set_scores(rng, mean, games, draws, players, count):
    """Sets of independent games, of which a share is drawn, with this mean score."""
    wins = mean - draws / players
    won, drawn, _ = rng.multinomial(games, [wins, draws, 1 - wins - draws], count).T
    return (won + drawn / players) / games


@pytest.mark.parametrize(("players", "draws"), [(2, 0), (2, 0.6), (3, 0)])
def test_errors_stay_within_their_rates_in_fewer_games_than_a_fixed_match(players, draws):
    stop, rng, games = pl.SPRT(elo0=0, elo1=50), np.random.default_rng(0), math.factorial(players)
    means = [1 / (1 + (players - 1) * 10 ** (-elo / 400)) for elo in (0, 50)]
    assert pl.elo(np.array(means), players=players) == pytest.approx([0, 50])
    spreads = [math.sqrt((m - draws / players + draws / players**2 - m**2) / games) for m in means]
    fixed = (NormalDist().inv_cdf(0.95) * sum(spreads) / (means[1] - means[0])) ** 2
    for truth, mean in enumerate(means):
        tests = [Evidence(stop, players) for _ in range(2000)]
        for test in tests:
            while test.verdict is None:
                test.weigh(set_scores(rng, mean, games, draws, players, BLOCK))
        wrong = pl.interval([test.verdict != truth for test in tests])
        share = np.mean([len(test.ratios) for test in tests]) / fixed
        print(players, draws, f"elo{truth}", wrong.round(3).tolist(), f"{share:.2f}")
        assert wrong.low <= 0.05 and share < 0.7


def test_the_evidence_is_the_ratio_of_the_likeliest_distributions():
    kinds, counts = np.arange(5) / 4, np.array([3, 0, 11, 6, 5])

    def likeliest(mean):
        fixed = {"type": "eq", "fun": lambda p: [p.sum() - 1, p @ kinds - mean]}
        box = [(1e-12, 1)] * 5
        return -minimize(
            lambda p: -counts @ np.log(p), [0.2] * 5, bounds=box, constraints=fixed
        ).fun

    test = Evidence(pl.SPRT(elo0=-10, elo1=30), 2)
    for score in np.random.default_rng(0).permutation(kinds.repeat(counts)):
        test.weigh([score])
    low, high = (likeliest(1 / (1 + 10 ** (-elo / 400))) for elo in (-10, 30))
    assert test.ratios[-1] == pytest.approx(high - low, abs=1e-3)


@pytest.mark.parametrize(("score", "verdict"), [(0, False), (0.5, False), (1, True)])
def test_sets_that_all_score_alike_decide_nothing_at_once(score, verdict):
    test, high = Evidence(pl.SPRT(), 2), 1 / (1 + 10 ** (-20 / 400))
    test.weigh([score] * 500)
    each = math.log(2 * high) if verdict else -math.log(2 * (1 - high))
    assert (test.verdict, len(test.ratios)) == (verdict, math.ceil(math.log(19) / each))


def test_the_interval_holds_for_one_who_stops_as_soon_as_it_looks_good():
    rng, ordinary, sequential = np.random.default_rng(0), [], []
    for _ in range(200):
        values = (rng.random(1000) < 0.5).astype(float)
        lead = np.cumsum(values - 0.5) / np.sqrt(np.arange(1, 1001))
        values = values[: 20 + abs(lead[19:]).argmax()]
        bounds = pl.interval(values)
        ordinary.append(bounds.low <= 0.5 <= bounds.high)
        low, high = at_any_time(values)
        sequential.append(low <= 0.5 <= high)
        assert low < values.mean() < high and high - low < 2 * (bounds.high - bounds.low)
    assert np.mean(ordinary) < 0.8 and np.mean(sequential) >= 0.95


class Backwards(Executor):
    """It gets its jobs pickled, as other processes do, and ends each three in reverse."""

    def __init__(self):
        self.waiting = []

    def submit(self, function, *arguments):
        self.waiting.append((future := Future(), function, arguments))
        if len(self.waiting) == 3:
            while self.waiting:
                done, function, arguments = self.waiting.pop()
                done.set_result(function(*arguments))
        return future


def test_the_verdict_and_the_games_are_the_same_on_any_executor():
    options = {"games": 20_000, "opening": 2, "stop": pl.SPRT(elo1=60)}
    test = pl.match(FOUR, [STRONG, WEAK], **options)
    assert test.verdict is True and not test.partial and 10 < len(test.games) < 500
    assert test.games.equals(pl.match(FOUR, [STRONG, WEAK], games=len(test.games), opening=2).games)
    inside = test.evidence.query("lower < llr < upper")
    assert list(test.evidence.index) == [*inside.index, len(test.games)]
    with ThreadPoolExecutor(5) as five:
        for executor in (five, Backwards()):
            again = pl.match(FOUR, [STRONG, WEAK], executor=executor, **options)
            assert again.games.equals(test.games) and again.evidence.equals(test.evidence)
    assert pl.match(FOUR, [WEAK, STRONG], **options).verdict is False


def test_a_summary_shows_that_it_stopped_early():
    test = pl.match(FOUR, [STRONG, WEAK], games=20_000, stop=pl.SPRT(elo1=60))
    fixed = pl.match(FOUR, [STRONG, WEAK], games=len(test.games))
    for ours, theirs in ((test.summary(), fixed.summary()), (test.by_seat(), fixed.by_seat())):
        assert set(ours.interval) == {"sequential"} and ours.score.equals(theirs.score)
        assert (ours.high - ours.low > theirs.high - theirs.low).all()
    assert "Verdict True" in repr(test) and "exaggerates" in test._repr_html_()
    assert fixed.verdict is None and fixed.evidence is None


def test_no_verdict_comes_of_too_few_games_or_of_interrupt():
    short = pl.match(FOUR, [STRONG, WEAK], games=2, stop=pl.SPRT())
    assert short.verdict is None and not short.partial and "No verdict" in repr(short)
    with interrupt_after(0.3), pytest.raises(KeyboardInterrupt):
        pl.match(FOUR, [WEAK, WEAK], games=10**5, stop=pl.SPRT(elo1=0.01))
    cut = pl.interrupted()
    assert cut.verdict is None and cut.partial and "No verdict" in repr(cut)
    assert list(cut.games.index) == list(range(len(cut.games)))


def test_repeated_games_are_no_evidence():
    with pytest.warns(UserWarning, match="deterministic"):
        test = pl.match(FOUR, [pl.SevenRow(), leftmost], games=400, stop=pl.SPRT())
    assert test.summary().score.iloc[0] == 1 and test.summary().low.isna().all()
    assert test.verdict is None and list(test.evidence.index) == [0, 2]


def test_a_test_of_three_takes_whole_sets():
    agents = [pl.Hyperion(ties="random"), pl.Random(), pl.Random()]
    test = pl.match(pl.Cube(), agents, games=6000, stop=pl.SPRT(elo1=100))
    assert test.verdict is True and len(test.games) % 6 == 0 and len(test.games) < 200


def test_progress_is_reported_and_drawn(monkeypatch):
    seen, pictures = [], []
    monkeypatch.setattr(outputs, "display", lambda picture, **_: pictures.append(picture))
    for stop in (pl.SPRT(elo1=60), None):
        test = pl.match(FOUR, [STRONG, WEAK], games=600, stop=stop, on_progress=seen.append)
        assert seen[-1] is test
        pl.LiveCurves()(test)
    assert len(pictures) == 2 and seen[-2].partial and len(seen[-2].games)


def test_an_interrupt_whose_exception_is_lost_still_ends_the_match():
    def swallow(match):
        with suppress(KeyboardInterrupt):  # as Python does while it collects garbage
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        pl.match(FOUR, [WEAK, WEAK], games=50_000, on_progress=swallow)
    assert pl.interrupted().partial


def test_a_fault_in_the_report_ends_the_match():
    with pytest.raises(ZeroDivisionError):
        pl.match(FOUR, [WEAK, WEAK], games=10**5, on_progress=lambda match: 1 / 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pl.SPRT(elo0=20), "not below elo1=20"),
        (lambda: pl.SPRT(alpha=0), "alpha=0"),
        (lambda: pl.SPRT(beta="5%"), "beta="),
        (lambda: pl.match(FOUR, [WEAK] * 2, stop=pl.SPRT), "stop="),
        (lambda: pl.match(FOUR, [WEAK] * 2, on_progress=True), "on_progress="),
        (lambda: pl.match(FOUR, [WEAK] * 2, start=[]), "no position"),
        (lambda: pl.match(FOUR, [WEAK] * 2, start=["44", "1212121"]), "position 2 .* over"),
        (lambda: pl.match(FOUR, [WEAK] * 2, start="missing.txt"), "missing.txt"),
        (lambda: pl.tournament(FOUR, [WEAK] * 2, gauntlet="nobody"), "gauntlet='nobody'"),
        (lambda: pl.tournament(FOUR, [WEAK] * 2, gauntlet=[]), "names nobody"),
    ],
)
def test_bad_options(call, message):
    with pytest.raises(pl.InputError, match=message):
        call()


def test_the_sets_take_a_suite_in_turn(tmp_path):
    (tmp_path / "suite.txt").write_text("44\n453\n1\n")
    states = [FOUR.position(moves) for moves in ("44", "453", "1")]
    match = pl.match(FOUR, [WEAK, WEAK], games=8, start=states)
    *order, again = match.records.opening[::2]
    assert sorted(order) == ["1", "4 4", "4 5 3"] and again == order[0]
    assert all(row.moves.startswith(row.opening) for row in match.records.itertuples())
    for start in (tmp_path / "suite.txt", ["44", "4 5 3", "1"]):
        assert pl.match(FOUR, [WEAK, WEAK], games=8, start=start).games.equals(match.games)
    played = pl.tournament(FOUR, dict.fromkeys("abc", WEAK), games=4, start=states, opening=1)
    assert played.records.opening.str[:-2].tolist() == [order[0], order[0], order[1], order[1]] * 3


def test_a_suite_varies_deterministic_play_and_may_hold_diagrams():
    suite = [FOUR.position(moves) for moves in itertools.product("2345", repeat=2)]
    suite[0] = FOUR.from_board(suite[0].board)
    match = pl.match(FOUR, [pl.SevenRow(), leftmost], games=32, start=suite)
    assert not match.notices and match.summary().low.notna().all()
    for _, row in match.games.iloc[:4].iterrows():
        assert read_state(FOUR.from_board(row.diagram), row.moves).winner == row.winner
    with pytest.warns(UserWarning, match="only the 16 openings"):
        pl.match(FOUR, [pl.SevenRow(), leftmost], games=128, start=suite * 2)


def test_a_gauntlet_plays_its_part_of_the_round_robin():
    agents = dict.fromkeys("abcd", pl.Random())
    whole = pl.tournament(FOUR, agents, games=10)
    part = pl.tournament(FOUR, agents, games=10, gauntlet="c")
    assert list(part.matches) == [("a", "c"), ("b", "c"), ("c", "d")] and not part.partial
    assert all(match.games.equals(whole.matches[n].games) for n, match in part.matches.items())
    assert part.ratings().notna().all().all() and np.isnan(part.cross_table().b["a"])
    assert len(pl.tournament(FOUR, agents, games=2, gauntlet=["a", "b"]).matches) == 5


def test_each_seat_has_its_time_and_simulations():
    def asks_twice(state, rng):
        return max(WEAK.choose(state, seed=seed) for seed in (1, 2))

    agents = {"forty": asks_twice, "none": pl.Random(), "twenty": WEAK}
    records = pl.tournament(FOUR, agents, games=2, opening=1).records
    for seat in "01":
        each = records["seat" + seat].map({"forty": 40, "none": 0, "twenty": 20})
        assert records["simulations" + seat].equals(each * records["turns" + seat])
        assert (records["seconds" + seat] > 0).all()
    row = records.query("seat1 == 'twenty'").iloc[0]
    assert WEAK.choose(FOUR.position(row.opening), seed=int(row.seed)) == row.moves.split()[1]
