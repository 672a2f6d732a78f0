"""Matches, tournaments, intervals and exported tables."""

import _thread
import itertools
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import plylab as pl
import pytest

FOUR = pl.ConnectX()


def leftmost(state, rng):
    return state.legal_moves[0]


def test_every_seating_shares_each_opening():
    match = pl.match(pl.Cube(), dict.fromkeys("abc", pl.Random()), games=25, opening=3)
    games = match.games.assign(opening=match.games.moves.str[:5])
    assert len(games) == 30
    for _, group in games.groupby("set"):
        assert set(group.seat0 + group.seat1 + group.seat2) == set(
            map("".join, itertools.permutations("abc"))
        )
        assert group.opening.nunique() == 1
    assert games.opening.nunique() > 1
    assert match.summary().score.sum() == pytest.approx(1)
    assert match.by_seat().wins.groupby("agent").sum().equals(match.summary().wins)
    for row in games.itertuples():
        assert pl.Cube().position(row.moves).winner == (
            None if row.ending == "draw" else row.winner
        )
    assert len(match.lost_by("a")) == match.summary().losses["a"]


def test_the_seed_alone_decides_the_games():
    agents = [pl.MCTS(simulations=30), lambda state, rng: rng.choice(state.legal_moves)]
    with ThreadPoolExecutor(1) as one:
        assert pl.match(FOUR, agents, games=20).games.equals(
            pl.match(FOUR, agents, games=20, executor=one).games
        )
    assert not pl.match(FOUR, agents, games=20).games.equals(
        pl.match(FOUR, agents, games=20, seed=1).games
    )


def test_deterministic_play_gets_a_notice_in_place_of_an_interval():
    with pytest.warns(UserWarning, match="200 games are 2 games repeated"):
        match = pl.match(FOUR, [leftmost, pl.SevenRow()], games=200)
    assert match.summary()[["low", "high"]].isna().all().all()
    with pytest.warns(UserWarning, match="only the 7 openings"):
        summary = pl.match(FOUR, [leftmost, pl.SevenRow()], games=200, opening=1).summary()
    assert summary.low["SevenRow"] < 0.7


def test_the_elo_scale():
    assert pl.elo(10 / 11) == pytest.approx(400)
    assert pl.elo(1 / 3, players=3) == pytest.approx(0)


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (lambda state, rng: 1 / 0, "ZeroDivisionError"),
        (lambda state, rng: "x", "unreadable"),
        (lambda state, rng: 1, "is full"),
    ],
)
def test_forfeits(agent, reason):
    def rightmost(state, rng):
        return 1 if "1" in state.legal_moves else state.legal_moves[-1]

    with pytest.warns(UserWarning) as caught:
        match = pl.match(pl.Cube(), {"<b>": agent, "x": rightmost, "y": rightmost}, games=6)
    assert reason in str(caught[-1].message)
    assert set(match.games.ending) == {"forfeit"} and set(match.games.forfeiter) == {"<b>"}
    assert match.summary().score.tolist() == [0, 0.5, 0.5]
    assert reason in repr(match) and "<b>" not in match._repr_html_()


def test_interrupt_keeps_the_finished_games():
    calls = itertools.count()

    def impatient(state, rng):
        if next(calls) == 200:
            _thread.interrupt_main()
        return rng.choice(state.legal_moves)

    with pytest.warns(UserWarning, match="Interrupted"):
        match = pl.match(FOUR, [impatient, pl.Random()], games=1_000_000)
    assert 5 < len(match.games) < 1_000_000
    assert all(FOUR.position(moves).is_over for moves in match.games.moves)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"agents": [pl.Random()]}, "needs 2 agents and got 1"),
        ({"agents": [pl.Random, pl.Random()]}, r"give Random\(\)"),
        ({"agents": ["human", pl.Random()]}, "not an agent"),
        ({"agents": [pl.Hyperion(), pl.Random()]}, "Cube only"),
        ({"game": pl.ConnectX}, r"give ConnectX\(\)"),
        ({"games": 0}, "games=0"),
        ({"seed": -1}, "seed"),
        ({"opening": 42}, "shorter opening"),
        ({"start": pl.Y(3).start()}, "start="),
        ({"executor": 4}, "executor"),
    ],
)
def test_bad_matches(arguments, message):
    with pytest.raises(pl.InputError, match=message):
        pl.match(**{"game": FOUR, "agents": [pl.Random()] * 2} | arguments)


@pytest.mark.parametrize("game", [FOUR, pl.Cube()], ids=repr)
def test_tournaments_rank_by_strength(game):
    agents = {
        "weak": pl.Random(),
        "fair": pl.MCTS(simulations=20),
        "strong": pl.MCTS(simulations=2000),
        "twin": pl.Random(),
    }
    result = pl.tournament(game, agents, games=48, opening=1)
    ratings, table = result.ratings(anchor="weak"), result.cross_table()
    assert list(ratings.index[:2]) == ["strong", "fair"]
    assert ratings.elo["weak"] == 0 and ratings.low["twin"] < 0 < ratings.high["twin"]
    assert ratings.low["strong"] > ratings.high["twin"]
    assert table.loc["strong", "weak"] > table.loc["weak", "strong"]
    assert len(result.games) == 48 * {2: 6, 3: 4}[game.players]
    assert (ratings.seconds > 0).all()


def test_ratings_are_on_the_elo_scale_and_finite_for_the_unbeaten():
    even = pl.tournament(FOUR, {"a": pl.MCTS(simulations=20), "b": pl.Random()}, games=1000)
    assert even.ratings(anchor="b").elo["a"] == pytest.approx(
        pl.elo(even.cross_table().b["a"]), abs=5
    )
    unbeaten = pl.tournament(
        FOUR, {"a": pl.MCTS(simulations=2000), "b": pl.Random()}, games=10
    ).ratings()
    assert unbeaten.score["a"] == 1
    assert 0 < unbeaten.low["a"] < unbeaten.elo["a"] < unbeaten.high["a"] < 1000


def test_tables_keep_names_as_text(workspace):
    names = ["=1+1", r"a_b & \input{x} 50%"]
    table = pd.DataFrame([[0.5, -1], [0.25, 2]], pd.Index(names, name="my_agent"), names)
    pl.save_table(table, "scores")
    pl.save_table(table, "unwritten", effort="quick")
    assert sorted(path.name for path in (workspace / "figures").iterdir()) == [
        "scores.csv",
        "scores.tex",
    ]
    saved = pd.read_csv(workspace / "figures/scores.csv", index_col=0)
    assert list(saved.index) == list(saved.columns) == ["'=1+1", names[1]]
    assert saved.iloc[0, 1] == -1
    latex = (workspace / "figures/scores.tex").read_text()
    assert latex.count(r"a\_b \& \textbackslash{}input\{x\} 50\%") == 2
    assert r"my\_agent" in latex and "0.250" in latex
