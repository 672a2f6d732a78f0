"""Alpha-beta, the solver, grading and review."""

import itertools
import math

import numpy as np
import pandas as pd
import plylab as pl
import pytest
from helpers import interrupt_after, minimax, random_line

FOUR = pl.ConnectX()


def late_states(game, count, plies):
    """From each of some random games, the first state that must end within so many plies."""
    for seed in range(count):
        line = random_line(game, seed)[-plies - 1 : -1]
        small = (state for state in line if pl.perft(state, min(plies, 5)) < 6000 or plies > 7)
        yield from itertools.islice(
            (state for state in small if pl.perft(state, plies + 1) == 0), 1
        )


@pytest.mark.parametrize(
    ("game", "empty"),
    [
        (pl.ConnectX(4, 4), 9),
        (pl.ConnectX(3, 4, 3), 12),
        (pl.Y(4), 7),
        (pl.Hadron(4), 7),
        (pl.UltimateTicTacToe(), 7),
    ],
    ids=str,
)
def test_solve_agrees_with_plain_minimax(game, empty):
    states = list(late_states(game, 20, empty))
    assert len(states) >= 5
    for state in states:
        expected = {move: minimax(state, move) for move in state.legal_moves}
        assert pl.solve(state).score.to_dict() == expected
        assert pl.MinMax(empty).analyze(state).score.round().to_dict() == expected
        assert pl.solve(game.from_board(str(state))).score.to_dict() == expected


def winning_openings(game):
    return set(pl.solve(game.start()).query("score == 1").index)


def test_solved_openings():
    assert winning_openings(pl.Y(3)) == {"B1", "B2", "C2"}
    assert winning_openings(pl.Y(4)) == set(pl.Y(4).moves) - {"A1", "D1", "D4"}
    assert winning_openings(pl.Y(5)) == {"C2", "D2", "D3"}
    assert [len(winning_openings(pl.Hadron(size))) for size in (2, 3, 4, 5)] == [0, 9, 0, 25]


@pytest.mark.parametrize("name", ["end-easy", "middle-easy", "middle-medium"])
def test_solve_agrees_with_pons_move_by_move(pons, name):
    for _, row in pd.read_csv(pons / f"{name}.csv", dtype={"moves": str}).iterrows():
        expected = np.sign(row[list("1234567")].dropna().astype(int)).to_dict()
        assert pl.solve(FOUR.position(row.moves)).score.to_dict() == expected


def test_solve_stops_at_its_budget_and_is_for_two_players():
    with pytest.raises(pl.OutOfTimeError, match=r"0\.1 s were not enough"):
        pl.solve(pl.Y(11).start(), seconds=0.1)
    for use in (
        pl.solve,
        pl.MinMax(2).choose,
        pl.Negamax(center).choose,
        lambda s: pl.grade(pl.Random(), [s]),
    ):
        with pytest.raises(pl.InputError, match="two players"):
            use(pl.Cube().start())


def center(board, seat, weights):
    return weights[0] * (board[:, 3] == seat).sum() - (board[5, :3] == 1 - seat).sum()


def plain_value(state, depth, seat):
    if state.is_over:
        return 0 if state.winner is None else math.inf if state.winner == seat else -math.inf
    if depth == 0:
        return center(state.board, seat, [2])
    values = [plain_value(state.play(move), depth - 1, seat) for move in state.legal_moves]
    return max(values) if state.player == seat else min(values)


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_negamax_agrees_with_a_search_that_never_prunes(depth):
    agent = pl.Negamax(center, depth=depth, weights=(2,))
    for seed in range(4):
        state = random_line(FOUR, seed)[-4]
        expected = {
            move: plain_value(state.play(move), depth - 1, state.player)
            for move in state.legal_moves
        }
        assert agent.analyze(state).score.to_dict() == expected
        assert expected[agent.choose(state)] == max(expected.values())


def leftwards(board, seat, move, weights):
    return -move * weights[0]


@pytest.mark.parametrize("options", [{"table": True}, {"order": leftwards, "table": True}])
def test_a_table_and_an_order_change_no_value(options):
    plain, quick = (pl.Negamax(center, depth=7, weights=(2,), **own) for own in ({}, options))
    for seed in range(6):
        for state in random_line(FOUR, seed)[:-1:3]:
            scores = plain.analyze(state).score
            assert quick.analyze(state).score.equals(scores)
            assert scores[quick.choose(state, seed=seed)] == scores.max()


@pytest.mark.filterwarnings("ignore:.*runs in Python")
def test_a_table_and_a_good_order_spare_positions():
    def asked(**options):
        calls.clear()
        pl.Negamax(counting, depth=6, **options).choose(FOUR.start(), seed=0)
        return len(calls)

    def counting(board, seat, weights):
        calls.append(seat)
        return ((board == seat) * 1 - (board == 1 - seat)).sum(0) @ [0, 1, 2, 3, 2, 1, 0]

    def outwards(board, seat, move, weights):
        return -abs(move - 3) * weights[0]

    calls = []
    assert asked(table=True) < asked()
    assert asked(order=outwards, weights=(1,)) < asked(order=outwards, weights=(-1,))


def test_new_weights_do_not_recompile_and_real_wins_outrank_any_value():
    from plylab.search.alphabeta import move_value

    pl.Negamax(center, weights=(1,)).choose(FOUR.start())
    compiled = len(move_value.signatures)
    assert pl.Negamax(center, weights=(1e308, 5)).choose(FOUR.position("121212")) == "1"
    assert len(move_value.signatures) == compiled
    assert pl.Negamax(center, seconds=0.05, weights=(1,)).analyze(FOUR.start()).depth.min() >= 1


def test_a_heuristic_that_cannot_be_compiled_runs_in_python():
    calls = []

    def tabular(board, seat, weights):
        calls.append(seat)
        return pd.Series(board[:, 3]).eq(seat).sum()

    with pytest.warns(UserWarning, match="tabular runs in Python"):
        assert pl.Negamax(tabular, depth=1).choose(FOUR.start()) == "4"
    assert calls == [0] * 7
    with pytest.raises(KeyboardInterrupt), interrupt_after(0.2):
        pl.Negamax(tabular, depth=40).choose(FOUR.start())


def test_a_faulty_heuristic_raises():
    with pytest.raises(IndexError):
        pl.Negamax(center).choose(FOUR.start())  # it reads a weight, and has none
    with pytest.raises(pl.InputError, match="NaN"):
        pl.Negamax(lambda board, seat, weights: np.nan).choose(FOUR.start())


def test_minmax_draws_lots_among_its_best_moves():
    assert {pl.MinMax(0).choose(FOUR.position("121212"), seed=seed) for seed in range(60)} == set(
        "1234567"
    )
    assert {pl.MinMax(2).choose(FOUR.position("12121"), seed=seed) for seed in range(20)} == {"1"}
    assert {pl.MinMax(3).choose(FOUR.position("3747"), seed=seed) for seed in range(20)} == {
        "2",
        "5",
    }
    assert -1e-9 < pl.MinMax(3).analyze(pl.ConnectX(1, 3, 3).start()).score.max() < 0


def test_grade_counts_mistakes_by_stage():
    game = pl.Y(3)
    grade = pl.grade(
        lambda state, rng: state.legal_moves[0], [game.start(), game.position("B1 B2 C2 C3")]
    )
    assert grade.positions.mistake.tolist() == [
        True,
        minimax(game.position("B1 B2 C2 C3"), "A1") < 1,
    ]
    assert grade.summary().positions.to_dict() == {"opening": 1, "end": 1, "all": 2}
    assert pl.grade(pl.MinMax(6), [game.start()]).summary().mistakes["all"] == 0


def test_grade_takes_the_scores_in_ponss_files(pons):
    assert 0.3 < pl.grade(pl.Random(), pons / "begin-hard.csv").summary().rate["all"] < 0.7


def test_review_finds_the_move_that_lost():
    # From a diagram after eight plies, so that the solver ends by itself and no clock decides.
    state = FOUR.from_board(FOUR.position("44324265").board)
    for move in "553426754513":
        state = state.play(move)
    table = pl.review(state, seconds=3600).rename(lambda ply: ply + 8)
    assert table.exact.all()
    assert table.query("before == 1 and after == -1").index.tolist() == [9]
    assert table.index[table.decisive].tolist() == [9]


def test_a_review_with_counted_plies_solves_just_so_many():
    state = FOUR.position("44324265553426754513")
    table = pl.review(state, plies=4, seconds=3600, simulations=50)
    assert table.index[table.exact].tolist() == [17, 18, 19, 20]
    with pytest.raises(pl.InputError, match="plies"):
        pl.review(state, plies=-1)


def test_review_marks_estimates():
    for state in (FOUR.position("1212131"), pl.Cube().position("1451451")):
        table = pl.review(state, seconds=0)
        assert not table.exact.any()
        assert table.after.iloc[-1] == 1
        assert table.blunder.iloc[-2]
    with pytest.raises(pl.InputError, match="no history"):
        pl.review(FOUR.start())


@pytest.mark.parametrize(
    "content",
    [
        b"4453\n121\n",
        b"\xef\xbb\xbf4453\r\n\r\n121\r\n\r\n",
        b"4 4 5 3\r1,2,1",
        b"# two positions\n4;4;5;3\n1\t2\t1\n",
        b"Moves\n4453\n121\n",
        b"4453 -2\n121 18\n",
        b"4453;-2\n121;18\n;\n",
        b'My list of moves\n\nid;Moves;note\n1;"4 4 5 3";a\n;;\n2;121;b\n',
        b"moves\tscore\n4453\t-2\n121\t3\n",
        b"4453 2\n121\n",
        b"moves\n4453\n121,3\n",
        b"44 53\n12 1\n",
        b"4 4, 5 3\n1 2, 1\n",
        b"moves score\n4453 2\n121\n",
        b"moves,note\n4453,good, really\n1 2 1\n",
    ],
)
def test_position_files_as_people_save_them(tmp_path, content):
    (tmp_path / "positions").write_bytes(content)
    assert pl.read_positions(tmp_path / "positions", FOUR) == [
        FOUR.position("4453"),
        FOUR.position("121"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"4453\n\n4483\n", r"line 3: move 3 \(\"8\"\) is unreadable"),
        ("4453\n".encode("utf-16"), "not UTF-8"),
        (b"moves,score\n2.25258E+36,1\n", "spreadsheet has rounded"),
        (b"\n\n", "no positions"),
        (b"4453 2 1234 567\n", 'positions, line 1: "4453 2 1234 567" may hold scores'),
        (b"4453 2\n1 2 1\n", "line 2: .* may hold scores"),
        (b"4453 2\n 1\n", "line 2: .* may hold scores"),
        (b"4453 1 2 3 4 5 6 7\n", "may hold scores"),
        (b"44 12 13 11\n", "may hold scores"),
        (b"4453 33\n", "may hold scores"),
        (b"2 4453\n", "may hold scores"),
        (b"4 4 5 3,2\n", "may hold scores"),
        (b'"4 4 5 3"\t2\n', "may hold scores"),
        (b'"4 4 5 3" 2\n', "may hold scores"),
        (b"4,4,5,3 2\n", "may hold scores"),
        (b"4 4 5 3 | 2\n", "may hold scores"),
        (b"moves,score\n4453 2\n", "line 2: .* may hold scores"),
        (b"moves score\n 1\n", "may hold scores"),
        (b"moves score\n4 4 5 3 2\n", "5 fields, and the header has 2"),
        (b"moves,score\n1,4453,2\n", "3 fields, and the header has 2"),
    ],
)
def test_bad_position_files(tmp_path, content, message):
    (tmp_path / "positions").write_bytes(content)
    with pytest.raises(pl.InputError, match=message):
        pl.read_positions(tmp_path / "positions", FOUR)


def test_a_score_is_no_move_where_some_lines_lack_one(tmp_path):
    (tmp_path / "positions").write_text("4453 2\n12344 3\n4455\n4 2\n")
    states = pl.read_positions(tmp_path / "positions", FOUR)
    assert ["".join(state.history) for state in states] == ["4453", "12344", "4455", "4"]


def test_a_score_is_no_move_on_a_wide_board(tmp_path):
    game, path = pl.ConnectX(4, 12), tmp_path / "positions"
    path.write_text("10 4 12\n")
    assert pl.read_positions(path, game) == [game.position([10, 4, 12])]
    path.write_text("10 4 12,2\n")
    with pytest.raises(pl.InputError, match="may hold scores"):
        pl.read_positions(path, game)
