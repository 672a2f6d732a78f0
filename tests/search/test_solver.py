"""The solver, against plain recursions on random games and against published values."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import plylab as pl
import pytest
from helpers import ROOT, gallery, random_line
from plylab.jit import polling
from plylab.search import solver, solver_backward

Kalah, Pig = gallery("Kalah"), gallery("Pig")
FOUR = pl.ConnectX()
PONS = Path(os.environ.get("PLYLAB_PONS", ROOT.parent / "shared" / "pons"))
PLACES, ENDS = 14, 4


@pl.game
class Maze:
    """A token on a random graph. Each place says who moves there; the last ones end the game."""

    shape, moves = (1,), ("a", "b", "c")

    def __init__(self, seed, dice, cycles, max_plies=None):
        rng, self.max_plies = np.random.default_rng(seed), max_plies
        self.seats = rng.choice([0, 1, pl.CHANCE][: 2 + dice], PLACES)
        self.outcomes = rng.choice([0, 1, pl.DRAW], PLACES)
        self.worth, self.weights = rng.integers(-20, 20, PLACES) / 4, rng.random((PLACES, 3))
        ahead = np.minimum(np.arange(PLACES)[:, None] + rng.integers(1, 5, (PLACES, 3)), PLACES - 1)
        is_back = (rng.random((PLACES, 3)) < 0.6 * cycles) & [False, True, True]
        self.leads = np.where(is_back, rng.integers(0, PLACES - ENDS, (PLACES, 3)), ahead)
        self.seats[0] = 0

    def setup(self):
        return [0]

    def legal_moves(self, position, seat, out):
        out[0], out[1], out[2] = 0, 1, 2
        return 3

    def play(self, position, seat, move):
        position[0] = self.leads[position[0], move]
        return self.outcomes[position[0]] if position[0] >= PLACES - ENDS else pl.ONGOING

    def next_seat(self, position, seat):
        return self.seats[position[0]]

    def chance(self, position, move):
        return self.weights[position[0], move]

    def points(self, position, seat):
        return self.worth[position[0]] * (seat == 0)


def maze(seed, *kind):
    """The first from this seed on that the validator takes: each move changes the position."""
    while ((game := Maze(seed, *kind)).leads == np.arange(PLACES)[:, None])[:-ENDS].any() or (
        kind[0] and pl.CHANCE not in game.seats[game.leads[0]][game.leads[0] < PLACES - ENDS]
    ):
        seed += 1000
    return game


def ending(game, place, for_points):
    return game.worth[place] if for_points else {0: 1, 1: -1, pl.DRAW: 0}[game.outcomes[place]]


def plain(game, limit, for_points, start=0):
    """For each first move: its value to seat 0, and without dice its plies, with so many left."""

    @cache
    def value(place, left):
        if place >= PLACES - ENDS:
            return ending(game, place, for_points), 0
        if left == 0:
            return (game.worth[place] if for_points and game.max_plies else 0), 0
        found = [(v, n + 1) for v, n in (value(to, left - 1) for to in game.leads[place])]
        if game.seats[place] == pl.CHANCE:
            return np.average([v for v, _ in found], weights=game.weights[place]), 0
        sign = 1 - 2 * game.seats[place]
        return max(found, key=lambda pair: (sign * pair[0], -np.sign(sign * pair[0]) * pair[1]))

    return np.array([value(to, limit - 1) for to in game.leads[start]]) + np.array([0, 1])


@pytest.mark.parametrize("max_plies", [None, 3, 8, 100])
@pytest.mark.parametrize("cycles", [False, True])
def test_values_distances_and_margins_are_those_of_a_plain_recursion(cycles, max_plies):
    for seed in range(15):
        game = maze(seed, False, cycles, max_plies)
        start, (scores, plies) = game.start(), plain(game, max_plies or 60, False).T
        margins = plain(game, max_plies or 60, True)[:, 0]
        assert pl.solve(start, moves="best").score.item() == scores.max()
        table = pl.solve(start, distance=True)
        assert table.score.tolist() == scores.tolist()
        assert table.plies.fillna(0).tolist() == (plies * abs(scores)).tolist()
        best = pl.solve(start, objective="points", moves="best")
        assert best.margin.item() == margins.max() == margins["abc".index(best.index[0])]
        assert pl.solve(start, objective="points").margin.tolist() == margins.tolist()


@pytest.mark.parametrize(("cycles", "max_plies"), [(False, None), (True, 4), (True, 100)])
def test_with_dice_the_values_are_the_expected_ones(cycles, max_plies):
    for seed in range(15):
        game = maze(seed, True, cycles, max_plies)
        table = pl.solve(game.start(), objective="points")
        for column, for_points in (("score", False), ("margin", True)):
            right = plain(game, max_plies or PLACES, for_points)[:, 0]
            assert table[column].tolist() == pytest.approx(right, abs=1e-6)


def endless(game):
    """The values to seat 0 if a ply costs next to nothing, by Hoffman and Karp's method."""
    choice, keep = np.zeros(PLACES, int), 1 - 1e-9
    while True:
        steps, ends = np.zeros((PLACES, PLACES)), np.zeros(PLACES)
        for place, seat in enumerate(game.seats[:-ENDS]):
            odds = game.weights[place] if seat == pl.CHANCE else np.eye(3)[choice[place]]
            np.add.at(steps[place], game.leads[place], keep * odds / odds.sum())
        ends[-ENDS:] = [ending(game, place, False) for place in range(PLACES - ENDS, PLACES)]
        values = np.linalg.solve(np.eye(PLACES) - steps, ends)
        for seat in (1, 0):
            worth = (1 - 2 * seat) * values[game.leads]
            gains = worth.max(1) - worth[np.arange(PLACES), choice]
            if (better := (game.seats == seat) & (gains > 1e-12))[:-ENDS].any():
                choice = np.where(better, worth.argmax(1), choice)
                break
        else:
            return values[game.leads[0]]


def test_with_dice_endless_play_is_a_draw():
    for seed in range(60):
        game = maze(seed, True, True)
        assert pl.solve(game.start()).score.tolist() == pytest.approx(endless(game), abs=1e-5)


def test_a_limit_counts_from_the_ply_that_is_asked_about():
    """The same place is met early and late, and the table must not take one for the other."""
    for dice, seed in np.ndindex(2, 8):
        game = maze(seed, dice, True, 7)
        for state in random_line(game, seed)[:-1]:
            if state.player == 0:
                right = plain(game, 7 - state.ply, False, state.position[0])[:, 0]
                assert pl.solve(state).score.tolist() == pytest.approx(right, abs=1e-6)


@pytest.mark.parametrize(
    ("game", "options", "right"),
    [
        (lambda: gallery("Othello")(4), {"objective": "points"}, {"score": -1, "margin": -8}),
        (lambda: pl.ConnectX(4, 6), {"distance": True}, {"score": -1, "plies": 24}),
        (lambda: Pig(20), {}, {"score": pytest.approx(2 * 0.61556 - 1, abs=1e-5)}),
    ],
    ids=["Othello", "Connect Four", "Pig"],
)
def test_published_values(game, options, right):
    assert pl.solve(game().start(), moves="best", **options).to_dict("records") == [right]


@pytest.mark.skipif(not PONS.is_dir(), reason="PLYLAB_PONS does not name Pons's sets")
def test_distances_give_pons_s_scores():
    for row in pd.read_csv(PONS / "middle-easy.csv", dtype={"moves": str})[:100].itertuples():
        best = pl.solve(FOUR.position(row.moves), distance=True, moves="best").fillna(0).iloc[0]
        assert best.score * ((44 - len(row.moves) - best.plies) // 2) == row.score


def test_a_small_table_and_two_threads_change_no_value():
    states = [FOUR.position(f"4444433333{moves}") for moves in ("5555", "2255", "2222", "5522")]
    states = [state for state in states if not state.is_over]
    right = [pl.solve(state, distance=True) for state in states]
    with ThreadPoolExecutor(2) as pool:
        found = pool.map(lambda state: pl.solve(state, distance=True, megabytes=1), states)
    assert all(one.equals(other) for one, other in zip(found, right, strict=True))


@pytest.mark.parametrize("error", [KeyboardInterrupt, pl.OutOfTimeError])
@pytest.mark.parametrize("game", [lambda: pl.ConnectX(5, 5), lambda: Pig(30)], ids=["four", "pig"])
def test_a_solve_that_is_stopped_again_and_again_keeps_what_it_proved_and_ends(game, error):
    start, parts = game().start(), []
    solver._latest.cache_clear()

    def stop():
        if next(polls) == 12:
            raise error

    for _ in range(500):
        polls = iter(range(10**9))
        try:
            with polling(stop):
                table = pl.solve(start)
            break
        except error:
            parts.append(pl.interrupted())
    solver._latest.cache_clear()
    assert len(parts) > 2 and table.equals(pl.solve(start))
    assert all(((p.low <= table.score) & (table.score <= p.high)).all() for p in parts)
    assert parts[-1].attrs["partial"] and (start.game.max_plies or parts[-1].score.count())


def test_a_time_out_says_how_to_go_on():
    with pytest.raises(pl.OutOfTimeError, match="call again to go on"):
        pl.solve(FOUR.start(), seconds=0.05)
    assert pl.interrupted().index.tolist() == list(FOUR.moves)


def test_what_cannot_be_asked_is_refused(monkeypatch):
    with pytest.raises(pl.InputError, match="not for dice"):
        pl.solve(Pig(10).start(), distance=True)
    with pytest.raises(pl.InputError, match="has no points"):
        pl.solve(FOUR.start(), objective="points")
    for options in ({"moves": "some"}, {"megabytes": 0}, {"seconds": 0}):
        with pytest.raises(pl.InputError, match=next(iter(options))):
            pl.solve(FOUR.start(), **options)
    monkeypatch.setattr(solver_backward, "MOST_POSITIONS", 1000)
    with pytest.raises(pl.InputError, match="over 1,000 positions"):
        pl.solve(Pig(21).start())


def test_perfect_wins_as_fast_as_it_can_and_loses_as_slowly():
    game = pl.Y(4)
    plies = pl.solve(game.start(), distance=True, moves="best").plies.item()
    games = pl.match(game, [pl.Perfect()] * 2, games=20).games
    assert (games.plies == plies).all() and (games.winner == 0).all() and games.moves.nunique() > 1
    assert games.moves.equals(pl.match(game, [pl.Perfect()] * 2, games=20).games.moves)
    states = random_line(game, 1)[:-1]
    assert not pl.grade(pl.Perfect(), states).positions.mistake.any()


def test_perfect_makes_progress_where_positions_repeat():
    games, agent = (maze(seed, False, True) for seed in range(40)), pl.Perfect(objective="points")
    margins = {game: pl.solve(game.start(), objective="points").margin.max() for game in games}
    ahead = {game: margin for game, margin in margins.items() if margin != 0}
    assert len(ahead) > 5
    for game, margin in ahead.items():
        assert (pl.match(game, [agent] * 2, games=2).games.points0 == margin).all()


def test_a_review_says_how_soon_the_best_move_wins():
    table = pl.review(pl.Y(4).position("C2 A1 B1 B2"))
    assert table.plies[1] == pl.solve(pl.Y(4).start(), distance=True).plies[table.best[1]]
    assert table.plies.notna().equals(table.before > 0)


def test_before_a_roll_the_rows_are_its_outcomes():
    table = pl.solve(Pig(20).position("hold roll"))
    whole = (table.chance * table.score).sum()
    assert whole == pytest.approx(-pl.solve(Pig(20).position("hold")).score["roll"])


@pl.game
class Stakes:
    """Bank 1, or toss for 5. The points have no bound but that of the plies."""

    players, shape, moves, max_plies = 1, (2,), ("bank", "toss", "heads", "tails"), 6

    def setup(self):
        return [0, 0]

    def legal_moves(self, position, seat, out):
        out[0], out[1] = 2 * position[1], 2 * position[1] + 1
        return 2

    def play(self, position, seat, move):
        position[0], position[1] = position[0] + (1, 0, 5, 0)[move], move == 1
        return pl.ONGOING

    def next_seat(self, position, seat):
        return pl.CHANCE if position[1] else 0

    def points(self, position, seat):
        return position[0]


def test_the_listing_ends_with_the_plies_also_if_a_later_state_was_asked_first():
    for moves, points in [("toss tails " * 2, 2.5), ("toss tails", 5), ("", 7.5), ("bank", 7)]:
        assert pl.solve(Stakes().position(moves)).points.max() == pytest.approx(points)


def test_a_listing_that_was_stopped_is_no_burden_to_a_later_position(monkeypatch):
    monkeypatch.setattr(solver_backward, "MOST_POSITIONS", 100_000)
    game, polls = Pig(400), iter(range(10))
    with pytest.raises(StopIteration), polling(lambda: next(polls)):
        pl.solve(game.start())
    assert pl.solve(game.from_board([396, 396, 0], player=0)).score.idxmax() == "roll"
