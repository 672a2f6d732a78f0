"""The training curve: a league of checkpoints, its figure, and the live curves."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import matplotlib.pyplot as plt
import plylab as pl
import pytest
from plylab.learn import league as leagues
from plylab.view.report import outputs

GAME = pl.Y(4)
CONFIG = pl.AlphaZeroConfig(
    iterations=5, games=128, width=32, blocks=1, batch_size=64, simulations=8, opening=2, anchor=8
)
QUICK = {"games": 48, "opening": 2}
pytestmark = pytest.mark.filterwarnings("ignore:(?s).*deterministic")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return pl.train(GAME, CONFIG, folder=tmp_path_factory.mktemp("run"))


def test_a_league_rates_checkpoints_by_iteration_and_draws_them(run):
    league = pl.league(run, anchors={"_$rival$": pl.Random(), "b": pl.MCTS(simulations=8)}, **QUICK)
    table = league.ratings()
    assert list(table.index[:6]) == [f"iteration {n}" for n in range(6)]
    assert table.cpu_minutes[:6].tolist() == [0, *run.log.cpu_minutes]
    assert table.elo["_$rival$"] == 0 and table.iteration[6:].isna().all()
    assert league.ratings(anchor="iteration 0").low["iteration 5"] > 0
    assert ((table.low <= table.elo) & (table.elo <= table.high)).all()
    assert ("iteration 0", "iteration 3") not in league.matches
    for x in ("iteration", "cpu_minutes"):
        ax = pl.style.curve(table, x)
        assert ax.lines[0].get_xydata().tolist() == table[[x, "elo"]][:6].to_numpy().tolist()
        assert {text.get_text() for text in ax.get_legend().get_texts()} == {"_$rival$", "b"}
        shown = [*table.elo, *table.low[:6], *table.high[:6]]
        assert ax.get_ylim()[0] < min(shown) and max(shown) < ax.get_ylim()[1]
        plt.close(ax.figure)


def test_a_kept_league_grows_with_its_run_and_takes_no_other(tmp_path):
    def league(iterations, seed=0):
        config = replace(CONFIG, iterations=iterations, games=8, test_games=0)
        run = pl.train(GAME, config, folder=tmp_path / str(seed), seed=seed)
        return pl.league(run, folder=tmp_path / "league", **QUICK)

    first, lines = league(1), (tmp_path / "league/games.csv").read_text()
    grown = league(3)
    added = (tmp_path / "league/games.csv").read_text().removeprefix(lines).splitlines()
    assert len(added) == len(grown.games) - len(first.games) == 6 * 48
    loaded = pl.load_tournament(tmp_path / "league")
    assert not loaded.partial
    assert (
        loaded.ratings(anchor="MCTS(simulations=8)").elo.to_dict() == grown.ratings().elo.to_dict()
    )
    with pytest.raises(pl.StoredFileError, match=r"'iteration 0'.* has changed"):
        league(1, seed=1)


def test_an_interrupted_league_is_partial_and_can_be_drawn(run):
    def impatient(state, rng):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pl.league(run, anchors=[impatient], iterations=[0, 5], **QUICK)
    league = pl.interrupted()
    assert league.partial and "planned" in league.ratings()
    plt.close(pl.style.curve(league.ratings()).figure)


@pytest.mark.parametrize("players", [1, 2, 3, 6])
def test_the_tables_link_everybody_and_grow_in_step_with_the_checkpoints(players):
    assert leagues._spread(tuple(range(45))) == [0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 44]
    checkpoints = [str(n) for n in range(40)]
    tables = leagues._tables(checkpoints, ["a"], players)
    seats = Counter(name for table in tables for name in table)
    assert set(seats) == {*checkpoints, "a"} and len(tables) <= 4 * 40
    assert {len(set(table)) for table in tables} == {players}
    if players > 1:
        assert {name for table in tables if "a" in table for name in table} == set(seats)


def test_an_exported_q_learner_is_rated_at_a_table_of_three():
    run = pl.load_run(pl.DQN.folder(pl.Cube()))
    table = pl.league(run, anchors=[pl.Random()] * 2, games=96).ratings()
    assert table.index[0] == f"iteration {len(run.log)}" and table.low.iloc[0] > 0


def test_bad_input(run):
    pair = {"a": pl.Random(), "b": pl.Random()}
    for call, message in [
        (lambda: pl.league("runs/four"), "no run"),
        (lambda: pl.league(run, iterations=3), "give a list"),
        (lambda: pl.league(run, iterations=[0, 9]), "iterations 0 to 5"),
        (lambda: pl.league(run, anchors={"iteration 1": pl.Random()}), "name of a checkpoint"),
        (lambda: pl.league(run, anchors=[], iterations=[1]), "at least 2 agents"),
        (lambda: pl.style.curve(run.log, "hours"), "x='hours'"),
        (lambda: pl.tournament(GAME, pair, tables=[]), "list of tables"),
        (lambda: pl.tournament(GAME, pair, tables=["ab"]), "'ab' in tables="),
        (lambda: pl.tournament(GAME, pair, tables=[("a", "a")]), "names of 2 agents"),
        (lambda: pl.tournament(GAME, pair, tables=[("a", "c")]), "'c' is not known"),
        (lambda: pl.tournament(GAME, pair, tables=[("a", "b")], gauntlet="a"), "one of them"),
    ]:
        with pytest.raises(pl.InputError, match=message):
            call()


@pytest.mark.parametrize("iterations", [1, 5])
def test_live_curves_show_every_iteration_though_every_game_is_won(run, monkeypatch, iterations):
    figures, won = [], pl.interval([1] * 48).to_dict()
    monkeypatch.setattr(outputs, "as_html", lambda figure: figures.append(figure) or "")
    monkeypatch.setattr(outputs, "display", lambda *given, **options: None)
    log = run.log[:iterations].assign(**won, elo=1200)
    pl.LiveCurves()(SimpleNamespace(log=log))
    losses, scores = figures[0].axes
    assert [line.get_label() for line in losses.lines] == ["policy_loss", "value_loss"]
    assert scores.get_ylim() == (-0.03, 1.03) and list(scores.lines[0].get_ydata()) == [1] * len(
        log
    )
    assert all(line.get_marker() != "None" for line in [*losses.lines, *scores.lines])
