"""Games with points: what shows them, and who plays for them."""

import re

import numpy as np
import pandas as pd
import plylab as pl
import pytest
from helpers import ROOT, cell, gallery

Kalah, Twenty48 = gallery("Kalah"), gallery("Twenty48")
FOUR = pl.ConnectX()
# Take 5 for sure, or roll for 100 one time in ten. Taking always wins, and rolling makes more.
BET = """
@pl.game
class Bet:
    shape, moves = (1,), ("take", "roll", "hit", "miss")
    def __init__(self, unit=1, players=1):
        self.unit, self.players = float(unit), players
    def setup(self): return [0]
    def legal_moves(self, position, seat, out):
        out[0] = 2 if seat == pl.CHANCE else 0
        out[1] = out[0] + 1
        return 2
    def chance(self, position, move): return 1 if move == 2 else 9
    def next_seat(self, position, seat): return pl.CHANCE
    def play(self, position, seat, move):
        position[0] = (5, -1, 100, 0)[move]
        return pl.ONGOING if move == 1 else 0 if position[0] else pl.DRAW
    def points(self, position, seat): return self.unit * max(position[0], 0) * (seat == 0)
"""
Bet = cell(BET)["Bet"]


def nothing(board, seat, weights):
    return 0


def always(move):
    return lambda state, rng: move


@pytest.mark.parametrize("unit", [1e-3, 1, 1e4])
@pytest.mark.parametrize("options", [{}, {"rave": True}, {"threads": 2}, {"prior": nothing}])
def test_mcts_plays_for_the_expected_margin_at_any_scale(unit, options):
    start = Bet(unit, 2).start()
    table = pl.MCTS(simulations=40_000, objective="points", **options).analyze(start, seed=0)
    assert table.score.idxmax() == "roll"
    assert (table.margin / unit).tolist() == pytest.approx([5, 10], rel=0.1)
    assert pl.MCTS(simulations=500, **options).choose(start, seed=0) == "take"


def test_a_lone_player_plays_for_points_unless_told_to_win():
    start = Bet().start()
    assert pl.MCTS(solve=True).analyze(start, seed=0).points.idxmax() == "roll"
    assert pl.Negamax(nothing).analyze(start).score.tolist() == pytest.approx([5, 10])
    for agent in (pl.MCTS(objective="win"), pl.Negamax(nothing, objective="win")):
        assert agent.choose(start, seed=0) == "take"


def test_an_evaluation_estimates_the_margin():
    def lead(board, seat, weights):
        return 1000.0 * (board[seat, -1] - board[1 - seat, -1])

    agent = pl.MCTS(simulations=7, objective="points", evaluate=lead)
    assert agent.analyze(Kalah().start(), seed=0).margin["a6"] == 1000


@pytest.mark.parametrize("config", [pl.AlphaZeroConfig, pl.DQNConfig])
@pytest.mark.parametrize(("objective", "move"), [("points", "right"), ("win", "left")])
def test_training_learns_its_objective(tmp_path, config, objective, move):
    game = cell("""
@pl.game
class Fork:
    shape, moves, players = (1,), ("left", "right"), 1
    def legal_moves(self, position, seat, out):
        out[0], out[1] = 0, 1
        return 2
    def play(self, position, seat, move):
        position[0] = move
        return pl.DRAW if move else 0
    def points(self, position, seat): return 30_000 if position[0] == 1 else 10_000
""")["Fork"]()
    own = {"opponents": "self"} if config is pl.DQNConfig else {"rollouts": 1, "simulations": 16}
    small = {"iterations": 6, "games": 64, "width": 8, "batch_size": 8, "test_games": 2}
    run = pl.train(game, config(objective=objective, **small, **own), folder=tmp_path)
    assert run.agent().choose(game.start()) == move


def test_states_tables_and_folders_show_points(tmp_path):
    game = Kalah(3, 2)
    match = pl.match(game, [pl.MCTS(simulations=50), pl.Random()], games=40, folder=tmp_path)
    games, summary = match.games, match.summary()
    ends = [game.position(moves).points for moves in games.moves]
    assert ends == list(zip(games.points0, games.points1, strict=True))
    leads = (games.points0 - games.points1) * np.where(games.seat0 == "Random", -1, 1)
    expected = pl.interval(leads, groups=games.set, scores=False).tolist()
    assert summary.iloc[0][["margin", "margin_low", "margin_high"]].tolist() == expected
    assert summary.margin.sum() == 0 and pl.load_match(tmp_path).summary().equals(summary)
    assert "Red 1, Blue 0" in game.position("a2")._repr_svg_()
    assert "margin" not in pl.match(FOUR, [pl.Random()] * 2, games=2).summary()


def test_lone_players_are_compared_tested_and_rated_by_points(tmp_path):
    game, agents = Bet(), {"sure": always("take"), "bold": always("roll"), "same": always("roll")}
    alone = pl.match(game, [agents["bold"]], games=10_000).summary().iloc[0]
    assert alone.points_low < 10 < alone.points_high
    pair = {name: agents[name] for name in ("sure", "bold")}
    race = pl.match(game, pair, games=2000, folder=tmp_path)
    summary = race.summary()
    assert summary.score["sure"] == pytest.approx(0.9, abs=0.04) and summary.score.sum() == 1
    assert summary.points["sure"] == 5 and pl.load_match(tmp_path).summary().equals(summary)
    assert len(race.lost_by("sure")) == summary.losses["sure"] == summary.wins["bold"]
    assert pl.match(game, pair, games=2000, stop=pl.SPRT(elo1=100)).verdict
    played = pl.tournament(game, agents, games=300)
    ratings = played.ratings(anchor="bold")
    assert pl.elo(0.8) < ratings.low["sure"] < ratings.elo["sure"] < pl.elo(0.95)
    assert ratings.elo["same"] == pytest.approx(0, abs=1e-3)
    assert played.cross_table().loc["bold", "same"] == 0.5


def test_points_that_are_not_there_are_refused_by_name(tmp_path):
    for ask in (
        lambda: FOUR.start().points,
        lambda: pl.MCTS(objective="points").choose(FOUR.start()),
        lambda: pl.match(FOUR, [pl.Negamax(nothing, objective="points"), pl.Random()]),
        lambda: pl.train(FOUR, pl.AlphaZeroConfig(objective="points"), folder=tmp_path),
    ):
        with pytest.raises(pl.InputError, match="has no points: give it a method points"):
            ask()
    with pytest.raises(pl.InputError, match="only tell who wins"):
        pl.MCTS(objective="points", solve=True)
    with pytest.raises(pl.RulesError, match=r"points must return a finite number, not (inf|nan)"):
        Bet(np.inf).start()
    unchecked = cell(BET.replace("@pl.game", "@pl.game(checked=False)"))["Bet"]
    with pytest.raises(pl.RulesError, match="points must return a finite number"):
        pl.MCTS().choose(unchecked(np.inf).start())


def test_a_game_may_last_as_long_as_it_says():
    game = cell("""
@pl.game
class Count:
    shape, moves, players, max_plies = (1,), ("one", "two"), 1, 7000
    def setup(self): return [0]
    def legal_moves(self, position, seat, out):
        out[0], out[1] = 0, 1
        return 2
    def play(self, position, seat, move):
        position[0] += 1 + move
        return 0 if position[0] >= 6000 else pl.ONGOING
""")["Count"]()
    games = pl.match(game, [always("one")], games=1).games
    assert games.plies[0] == 6000 == len(game.position(games.moves[0]).line()) - 1
    assert pl.MCTS(simulations=5).analyze(game.start()).win_rate.tolist() == [1, 1]


def test_states_that_share_a_history_keep_their_own():
    fork = FOUR.position("44")
    first, second = fork.play("1").play("2"), fork.play("3").play("2")
    assert (fork.history, first.history[2:], second.history[2:]) == (
        ("4", "4"),
        ("1", "2"),
        ("3", "2"),
    )
    assert fork.play("1").play("5").history == ("4", "4", "1", "5") and first.history[-1] == "2"


PARTS = {
    "prior": "board, seat, move, position, mover",
    "playout": "board, seat, move, step, mover, position",
    "evaluate": "board, seat, mover, weights, position",
    "select": "child, position, mover",
    "final": "child, weights, mover, position",
    "order": "board, seat, move, mover, position",
    "heuristic": "board, seat, weights, position, mover",
}


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.filterwarnings("ignore:.*runs in Python")
def test_any_part_may_name_the_position_and_the_mover(part, compiled):
    """Kalah's last word says who moves. The wrong test shows that the part is asked."""
    head = f"def own({PARTS[part]}):\n" + "    pd.NA\n" * (not compiled)
    same = "board.sum() == position[:-1].sum()" if "board" in PARTS[part] else "True"
    body = f"    return 0.5 if position[8] {{}} mover and {same} else np.nan"
    state = Kalah(3, 3).position("a2")

    def choose(test):
        own = cell(head + body.format(test), pd=pd)["own"]
        if part in ("order", "heuristic"):
            return pl.Negamax(**{"heuristic": nothing, part: own}).analyze(state)
        more = {"cutoff": 2} if part == "evaluate" else {}
        search = pl.MCTS(simulations=60, **{part: own}, **more).search(state, seed=0).run()
        return search.tree(), search.best

    choose("==")
    with pytest.raises(pl.InputError, match="returned NaN"):
        choose("!=")


def test_a_first_argument_may_be_called_position_and_a_stray_one_is_refused():
    def pieces(position, mover, weights):
        return (position[:, 3] == mover).sum()

    assert pl.Negamax(pieces, depth=1).choose(FOUR.start()) == "4"
    with pytest.raises(pl.InputError, match="may go on with `position` and `mover`"):
        pl.Negamax(lambda board, seat, weights, state: 0)


def test_an_environment_pays_a_lone_player_its_points():
    env = pl.gymnasium_env(Twenty48())
    (seen, _), total, over = env.reset(seed=0), 0, False
    while not over:
        seen, paid, over, _, _ = env.step(seen["action_mask"].argmax())
        total += paid
    assert total == env.position.points[0] > 100


def test_the_manuals_dice_game_is_played_as_well_as_can_be():
    page = (ROOT / "docs/your-own-game.md").read_text("utf-8")
    found = cell(re.search(r"```python\n(import numpy.*?)```", page, re.DOTALL)[1])
    start, summary = found["Digits"]().start(), found["race"].summary()
    exact = pl.Negamax(found["hope"], depth=5)
    best = [exact.analyze(start.play(face)).score.max() for face in "123456"]
    assert (
        np.mean(best)
        == pytest.approx(504)
        == np.mean([pl.solve(start.play(face)).points.max() for face in "123456"])
    )
    assert summary.points_low.iloc[0] < 504 < summary.points_high.iloc[0]
    assert summary.points_low.iloc[1] < 111 * 3.5 < summary.points_high.iloc[1]
