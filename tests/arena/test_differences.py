"""Differences, verdicts, and results as text."""

import numpy as np
import pandas as pd
import plylab as pl
import pytest
from scipy.stats import binom

FOUR = pl.ConnectX()


def played(simulations, seed=0):
    agents = [pl.MCTS(simulations=simulations, name="a"), pl.MCTS(simulations=30)]
    return pl.match(FOUR, agents, games=300, opening=12, seed=seed, progress=False)


def rate(wins, games):
    return pl.interval([1] * wins + [0] * (games - wins))


def test_newcombes_own_example():
    """56 of 70 against 48 of 80, in Statistics in Medicine 17 (1998), method 10."""
    first, second = (0.8, 0.6918, 0.8770), (0.6, 0.4905, 0.7004)
    rows = [pd.Series(row, ["score", "low", "high"]) for row in (first, second)]
    assert pl.compare(*rows).tolist() == pytest.approx([0.2, 0.0524, 0.3339], abs=2e-4)


@pytest.mark.parametrize(("p", "q"), [(0.5, 0.5), (0.9, 0.6), (0.98, 0.05)])
def test_the_interval_holds_the_true_difference(p, q):
    rates = pd.DataFrame([rate(wins, 70) for wins in range(71)])
    chances, held = binom.pmf(range(71), 70, p), 0
    for wins, row in rates.iterrows():
        gaps = pl.compare(rates, row)
        held += binom.pmf(wins, 70, q) * chances[(gaps.low <= p - q) & (p - q <= gaps.high)].sum()
    assert held >= 0.93


def test_matches_that_share_their_openings_are_paired():
    strong, weak = played(60), played(30)
    gap, apart = pl.compare(strong, weak), pl.compare(strong.summary().iloc[0], weak)
    assert (gap.name, apart.name) == ("paired", "unpaired")
    assert gap.score == pytest.approx(apart.score)
    assert np.allclose(-pl.compare(weak, strong)[["score", "high", "low"]], gap)
    assert pl.compare(strong, played(30, seed=1)).name == "unpaired"
    same = pl.compare(weak, weak)
    assert same.score == 0 and -0.03 < same.low < 0 < same.high < 0.03


def test_tables_are_compared_by_the_names_of_their_rows():
    table = pd.DataFrame({"x": rate(60, 70), "y": rate(10, 70)}).T
    assert pl.compare(table, table[::-1]).score.tolist() == [0, 0]
    assert pl.compare(table.loc["x"], table).score.tolist() == pytest.approx([0, 5 / 7])
    with pytest.raises(pl.InputError, match="has the row 'y'"):
        pl.compare(table, table[:1])
    with pytest.raises(pl.InputError, match=r"pl\.interval\(values\)"):
        pl.compare([1, 0], [0, 0])


def test_a_tournament_finds_a_match_by_names_in_any_order():
    cup = pl.tournament(FOUR, {"a": pl.Random(), "b": pl.Greedy()}, games=2, progress=False)
    assert cup.matches["b", "a"] is cup.matches["a", "b"]
    with pytest.raises(KeyError, match="no match was between"):
        cup.matches["a", "c"]


def test_a_verdict_needs_the_whole_interval_on_one_side():
    assert [pl.verdict(rate(wins, 100)) for wins in (61, 59, 41, 39)] == [True, None, None, False]
    assert pl.verdict(rate(45, 100), even=1 / 3) is pl.verdict(played(300)) is True
    with pytest.raises(pl.InputError, match="one row"):
        pl.verdict(played(30).summary())


def test_a_row_is_written_with_its_interval():
    assert pl.style.text(rate(41, 60)) == "0.68 (0.56–0.79)"
    gap = pd.Series({"elo": -3.2, "low": -20.0, "high": 14.0})
    assert pl.style.text(gap, "elo", digits=0) == "−3 (−20 to 14)"


def test_a_verdict_knows_what_is_even():
    a, b = (pd.Series({"score": s, "low": s - 0.03, "high": s + 0.03}) for s in (0.5, 0.25))
    assert pl.verdict(pl.compare(a, b)) is True and pl.verdict(pl.compare(b, a)) is False
    assert pl.verdict(pl.compare(pd.DataFrame({"a": a}).T, b).loc["a"]) is True
    three = pl.match(pl.Cube(), [pl.Random()] * 3, games=300)
    assert pl.verdict(three) is None and pl.verdict(three, even=0.5) is False


def test_a_match_and_a_difference_go_straight_into_a_report(tmp_path):
    long = pl.MCTS(simulations=10, solve=True, rave=True, reuse=True)
    match = pl.match(pl.Y(4), [pl.Random(), long], games=20, opening=1)
    assert pl.style.text(match) == pl.style.text(match.summary().iloc[0])
    ax = pl.style.dots(match)
    pl.save_figure(ax, tmp_path / "narrow", width="column")
    assert ax.get_yticklabels()[1].get_text().split() == long.name.split()
    assert ax.get_position().width > 0.25
    pl.save_table(pl.compare(match, match), tmp_path / "gap")
    assert pd.read_csv(tmp_path / "gap.csv").score.tolist() == [0]


@pytest.mark.parametrize(
    "slip", [pl.expert, lambda near=0, far=0: pl.Random(), lambda board, seat, weights: 0]
)
def test_a_function_that_is_no_agent_is_refused_with_advice(slip):
    with pytest.raises(pl.InputError, match=r"call it: .* give pl\.Negamax"):
        pl.match(pl.Y(4), [slip, pl.Random()], games=2)
