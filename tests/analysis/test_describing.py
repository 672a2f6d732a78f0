"""pl.describe."""

import math

import plylab as pl
import pytest
from helpers import TIC_TAC_TOE, cell, gallery
from plylab.analysis import describing


@pytest.fixture(scope="module")
def tic_tac_toe():
    return cell(TIC_TAC_TOE)["TicTacToe"]()


def test_tic_tac_toe_is_counted(tic_tac_toe):
    table = pl.describe(tic_tac_toe)
    assert table.exact.all() and (table.low == table.high).all()
    assert (table.value.positions, table.value.games) == (5478, 255_168)
    assert table.value.draws == pytest.approx(8 / 63)
    assert table.value.edge == pytest.approx(737 / 1260 + 4 / 63 - 0.5)
    assert table.value.length == pytest.approx(3203 / 420)


def test_estimates_hold_what_counting_gives(tic_tac_toe, monkeypatch):
    truth = pl.describe(tic_tac_toe).value.drop("positions")
    monkeypatch.setattr(describing, "MOST_POSITIONS", 1000)
    table = pl.describe(tic_tac_toe)
    assert not table.exact.any() and table.equals(pl.describe(tic_tac_toe))
    assert math.isnan(table.value.positions) and 1000 < table.low.positions <= 5478
    table = table.drop("positions")
    reach = table.high - table.low
    assert ((table.value - truth).abs() < reach).all()
    assert reach.games < 0.1 * truth.games


def test_a_game_that_can_go_on_for_ever_has_no_number_of_games(monkeypatch):
    monkeypatch.setattr(describing, "GAMES", 200)
    table = pl.describe(gallery("Pig")(10))
    assert table.exact.positions and math.isnan(table.value.games)
    assert 1 <= table.value.branching <= 2


def test_estimates_that_disagree_give_no_upper_bound(tic_tac_toe, monkeypatch):
    counts = iter([1.0] * 19 + [381.0])
    monkeypatch.setattr(describing, "MOST_POSITIONS", 1000)
    monkeypatch.setattr(describing, "_count_games", lambda *_: next(counts))
    assert pl.describe(tic_tac_toe).loc["games"].tolist() == pytest.approx([20, 1, math.inf, False])
