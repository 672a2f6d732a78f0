"""Matches, tournaments, intervals and exported tables."""

import _thread
import itertools
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import plylab as pl
import pytest
from plylab.arena import tournament as tournaments
from plylab.arena.match import Match
from plylab.arena.records import GameRecord
from plylab.arena.schedule import fixture_for
from plylab.arena.tournament import Tournament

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
        match = pl.match(
            pl.Cube(), {"<b>": agent, "x": rightmost, "y": rightmost}, games=6, errors="forfeit"
        )
    assert reason in str(caught[-1].message)
    assert set(match.games.ending) == {"forfeit"} and set(match.games.forfeiter) == {"<b>"}
    assert match.summary().score.tolist() == [0, 0.5, 0.5]
    assert reason in repr(match) and "<b>" not in match._repr_html_()


def impatient(moves):
    """An agent that presses Interrupt after so many moves."""
    calls = itertools.count()

    def agent(state, rng):
        if next(calls) == moves:
            _thread.interrupt_main()
        time.sleep(0.001 if moves else 0.5)
        return rng.choice(state.legal_moves)

    return agent


def invented(names, outcomes, planned):
    """A match of two in which game n was won by seat `outcomes[n]`."""
    referee = fixture_for(FOUR, dict.fromkeys("ab", pl.Random()), planned, 0, 0).referee
    results = {
        n: GameRecord(n, referee.seatings[n % 2], (n % 7, n // 7 % 7), 0, seat, *[(1, 1)] * 3)
        for n, seat in outcomes.items()
    }
    return Match(referee.conditions, list(names), results, planned)


def test_interrupt_keeps_the_finished_games_and_shows_it(workspace):
    with pytest.raises(KeyboardInterrupt):
        pl.match(FOUR, [impatient(200), pl.Random()], games=1_000_000)
    match = pl.interrupted()
    assert match.partial and 5 < len(match.games) < 1_000_000
    assert all(FOUR.position(moves).is_over for moves in match.games.moves)
    for text in (repr(match), match._repr_html_()):
        assert f"{len(match.games)} of 1000000 games" in text
    assert set(match.games.planned) == {1_000_000}
    for table, planned in ((match.summary(), 1_000_000), (match.by_seat(), 500_000)):
        pl.save_table(table, "cut")
        saved = pd.read_csv(workspace / "figures/cut.csv")
        assert set(saved.planned) == {planned}
        assert saved.played.equals(saved.wins + saved.draws + saved.losses)


def test_whole_results_carry_no_mark():
    played = pl.tournament(FOUR, dict.fromkeys("ab", pl.Random()), games=20)
    match = played.matches["a", "b"]
    assert not played.partial and not match.partial and not played.notices
    figures = ["wins", "draws", "losses", "score", "low", "high"]
    assert list(match.summary()) == list(match.by_seat()) == figures
    assert list(played.ratings()) == ["elo", "low", "high", "games", "score", "seconds"]
    assert list(played.cross_table()) == ["a", "b"] and "planned" not in played.games


def test_broken_sets_favor_no_seat():
    match = invented("ab", dict.fromkeys([0, 1, 2, 4, 6], 0), 8)  # the first seat always wins
    assert len(match.games) == 5 and "count the 2 in whole sets" in repr(match)
    assert match.summary().score.tolist() == [0.5, 0.5]
    played = Tournament(["a", "b"], [match])
    assert played.ratings().elo.tolist() == pytest.approx([0, 0])
    assert played.cross_table().b["a"] == 0.5


def test_a_match_interrupted_before_any_game_has_no_scores():
    with pytest.raises(KeyboardInterrupt):
        pl.match(FOUR, [impatient(0), pl.Random()])
    match = pl.interrupted()
    assert "0 of 100 games finished. No set is whole" in repr(match)
    summary = match.summary()
    assert match.partial and match.games.empty and set(match.by_seat().played) == {0}
    assert summary.score.isna().all() and pl.elo(summary.low).isna().all()
    pl.style.dots(summary).figure.canvas.draw()
    pl.style.band(summary.assign(x=[1, 2]), "x", "score").figure.canvas.draw()


def test_an_interrupted_tournament_has_played_some_of_each_match():
    agents = {"a": impatient(300), "b": pl.Random(), "played": pl.Random()}
    with pytest.raises(KeyboardInterrupt):
        pl.tournament(FOUR, agents, games=1000)
    played = pl.interrupted()
    assert played.partial and "Interrupted" in repr(played) and "planned" in played._repr_html_()
    assert all(match.partial and len(match.games) for match in played.matches.values())
    assert played.ratings().elo.notna().all() and set(played.games.planned) == {3000}
    assert set(played.ratings().planned) == set(played.cross_table().planned) == {2000}
    assert list(played.cross_table()) == [*agents, "played", "planned"]


def test_a_tournament_interrupted_while_it_warms_up_rates_nobody(monkeypatch):
    def slow(*_):
        _thread.interrupt_main()
        time.sleep(0.5)

    monkeypatch.setattr(pl.Random, "pick", slow)
    with pytest.raises(KeyboardInterrupt):
        pl.tournament(FOUR, dict.fromkeys("ab", pl.Random()))
    played = pl.interrupted()
    assert played.partial and played.games.empty and "none is rated: a, b" in repr(played)
    assert played.ratings(anchor="a").elo.isna().all() and set(played.ratings().games) == {0}
    assert played.cross_table()[["a", "b"]].isna().all().all()


def test_only_agents_that_games_link_are_compared():
    sweep = {n: n % 2 for n in range(48)}  # the first agent wins from both seats
    met = {("a", "b"): sweep, ("a", "c"): sweep, ("d", "e"): sweep}
    pairs = itertools.combinations("abcdef", 2)
    played = Tournament(list("abcdef"), [invented(p, met.get(p, {}), 48) for p in pairs])
    ratings = played.ratings()
    assert list(ratings.elo.dropna().index) == list("abc") and ratings.games["f"] == 0
    assert ratings.games["a"] == 96 and ratings.score["a"] == 1 and ratings.low["a"] > 0
    assert "none is rated: d, e, f" in repr(played) and "one way: a | b | c" in repr(played)
    gap = pl.elo(48.25 / 48.5)  # as if the two had been alone
    assert played.ratings(anchor="b").elo["a"] == pytest.approx(gap, abs=0.1)
    assert played.ratings(anchor="e").elo.dropna().to_dict() == pytest.approx(
        {"d": gap, "e": 0}, abs=0.1
    )
    assert played.ratings(anchor="f").elo.isna().all()


def test_one_sample_gives_ratings_without_intervals():
    agents = dict.fromkeys("abc", pl.Random())
    played = pl.tournament(pl.Cube(), agents, games=6, opening=2)
    for ratings in (played.ratings(), played.ratings(anchor="a")):
        assert ratings.elo.notna().all() and ratings[["low", "high"]].isna().all().all()
    assert "too few for an interval, so these have none: a, b, c" in repr(played)
    assert pl.tournament(pl.Cube(), agents, games=12, opening=2).ratings().notna().all().all()


def test_many_games_are_rated_once_and_in_little_memory(monkeypatch):
    names, rng = [f"agent {n}" for n in range(30)], np.random.default_rng(0)
    matches = [
        invented(pair, dict(enumerate(rng.integers(2, size=20).tolist())), 20)
        for pair in itertools.combinations(names, 2)
    ]
    played = Tournament(names, matches)
    tracemalloc.start()
    ratings = played.ratings()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 8700  # bytes a game; a full table for each game would take 7200
    monkeypatch.setattr(tournaments, "rate", None)
    ratings.drop(columns="elo", inplace=True)
    assert "elo" in repr(played)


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
    result = pl.tournament(game, agents, games=96, opening=1)
    ratings, table = result.ratings(anchor="weak"), result.cross_table()
    assert list(ratings.index[:2]) == ["strong", "fair"]
    assert ratings.elo["weak"] == 0 and ratings.low["twin"] < 0 < ratings.high["twin"]
    assert ratings.low["strong"] > ratings.high["twin"]
    assert table.loc["strong", "weak"] > table.loc["weak", "strong"]
    assert len(result.games) == 96 * {2: 6, 3: 4}[game.players]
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
