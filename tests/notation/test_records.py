"""Games as their players write them down, and files as people save them."""

import numpy as np
import pandas as pd
import plylab as pl
import pytest
from helpers import cell, gallery, random_line

Othello, Hex, Breakthrough, Kalah = map(gallery, ["Othello", "Hex", "Breakthrough", "Kalah"])
FOUR, PASSED = pl.ConnectX(), "c4 c3 f5 b4 a4 a5 c2 a3 pass d2"
SGF = """(;FF[4]GM[11]AP[HexGui:0.9]SZ[5]PB[A \\] B]
C[a comment; with (brackets) and B[a1\\]];B[b1]C[good];W[swap-pieces]
(;B[c3];W[resign])(;B[a5]))"""


@pytest.mark.parametrize(
    ("game", "text", "moves"),
    [
        (Othello(), "f5d6c3", "f5 d6 c3"),
        (Othello(), "F5D6C3", "f5 d6 c3"),
        (Othello(), "1. f5 d6 2. c3", "f5 d6 c3"),
        (Othello(), PASSED.replace("pass ", ""), PASSED),
        (Othello(), PASSED.replace("pass", "").replace(" ", ""), PASSED),
        *((Othello(), PASSED.replace("pass", word), PASSED) for word in ("PA", "ps", "--")),
        *((Othello(), PASSED.replace("pass", w).replace(" ", ""), PASSED) for w in ("PA", "--")),
        (Hex(), "b1c3d2", "b1 c3 d2"),
        (Hex(), "a1a11", "a1 a11"),
        (Hex(), "b1swapc3", "b1 swap c3"),
        (Hex(5), "1.b1 2.swap 3.c3 4.resign", "b1 swap c3"),
        (Hex(5), "(;FF[4]GM[11]SZ[5];B[b1];W[swap-pieces];B[c3])", "b1 swap c3"),
        (Hex(5), SGF, "b1 swap c3"),
        (Hex(5), "\ufeff" + SGF.replace("\n", "\r\n"), "b1 swap c3"),
        (Hex(5), "(;FF[4]SZ[5]RE[B];W[ba];B[swap];W[cc])", "b1 swap c3"),
        (Hex(5), "(;FF[4]SZ[5];B[b1];W[swap-sides];W[c3])", "b1 c3"),
        (Breakthrough(5), "a2-a3 b4xa3", "a2a3 b4a3"),
        (Breakthrough(5), "1. a2a3 b4xa3 2. b2-a3 1-0", "a2a3 b4a3 b2a3"),
        (Kalah(), "3 6", "a3 a6"),
        (Kalah(), "361", "a3 a6 b1"),
    ],
)
def test_a_record_opens_as_it_is(game, text, moves):
    assert " ".join(game.position(text).history) == moves
    board = pl.Board(game)
    board.load(text)
    assert " ".join(board.state.history) == moves


def test_whole_games_of_othello_open_without_their_passes():
    lines = [random_line(Othello(), seed)[-1] for seed in range(30)]
    assert sum("pass" in end.history for end in lines) > 3
    for end in lines:
        assert Othello().position("".join(end.history).replace("pass", "")).history == end.history
    assert Othello().position(" ".join(lines[0].history) + " pa pa") == lines[0]


@pytest.mark.parametrize(
    ("game", "text", "message"),
    [
        (Othello(), "f5d6a1", r'move 3 \("a1"\) is illegal'),
        (Othello(), "f5 pa", "move 2.* is illegal"),
        (Hex(), "b1a12", r'move 2 \("a12"\) is unreadable'),
        (Hex(), "b1 resign c3", r'move 2 \("resign"\) is unreadable'),
        (Hex(), SGF, "size 5"),
        (Hex(5), "(;SZ[5]AB[a1];W[b1])", "sets up pieces"),
        (Hex(5), "(;SZ[5];B[a1];B[b1])", "move 2 .* same color"),
        (Hex(5), "(;SZ[5];B[a1", "SGF is unreadable"),
        (pl.ConnectX(6, 12), "13", "unreadable"),
    ],
)
def test_a_bad_record_names_its_fault(game, text, message):
    with pytest.raises(pl.InputError, match=message):
        game.position(text)


def test_two_legal_readings_are_both_named():
    game = cell("""
@pl.game
class Letters:
    shape, moves = (4,), ("a", "b", "ab", "c")
    def legal_moves(self, board, seat, out):
        return pl.kit.cells_of(board, pl.EMPTY, out)
    def play(self, board, seat, move):
        board[move] = seat
        return pl.ONGOING if pl.EMPTY in board else pl.DRAW
""")["Letters"]()
    assert game.position("bac").history == ("b", "a", "c")
    with pytest.raises(pl.InputError, match='"ab c" or "a b c"'):
        game.position("abc")


def as_in_a_suite(state):
    return "".join("-XO"[value + 1] for value in state.board.flat) + f" {'XO'[state.player]};"


def test_othellos_diagram_with_the_side_to_move(tmp_path):
    game = Othello()
    states = random_line(game, 2)[40:50]
    for state in states[:2]:
        for text in (as_in_a_suite(state), as_in_a_suite(state)[:-1].replace("X", "*")):
            assert game.position(text) == game.from_board(text) == state
    lines = [f"{as_in_a_suite(state)} G8:+18; H1:+12; H7:+6; A2:+6; A3:+4;" for state in states]
    (tmp_path / "suite.obf").write_text("\n".join(lines))
    assert pl.read_positions(tmp_path / "suite.obf", game) == states


@pytest.mark.parametrize("name", ["Othello", "Breakthrough", "Kalah", "Amazons"])
def test_from_board_takes_the_player_where_pieces_move(name):
    game = gallery(name)()
    line = random_line(game, 3)
    for state in line[6 : len(line) - 1 : 6]:
        found = game.from_board(state.board, player=state.player)
        assert found == state and game.from_board(str(found)) == state
    if name in ("Othello", "Breakthrough"):
        assert game.from_board(line[-1].board, player=line[-1].player).outcome == line[-1].outcome
        assert game.from_board(line[3].board) == line[3]
    with pytest.raises(pl.InputError, match="player=0 or player=1"):
        game.from_board(line[-4].board)


def test_a_player_that_the_board_contradicts_is_refused():
    assert FOUR.from_board(FOUR.position("4").board, player=1) == FOUR.position("4")
    with pytest.raises(pl.InputError, match="seat 1's turn"):
        FOUR.from_board(FOUR.position("4").board, player=0)
    with pytest.raises(pl.InputError, match="player=2"):
        Othello().from_board(Othello().start().board, player=2)


@pytest.mark.parametrize(
    "text",
    [
        "```\nname,moves\na,4453\nb,44\n```\n",
        "```csv\nmoves\n4453\n44\n```",
        'name,moves\n"two\nlines",4453\n"b ""x""",44\n',
        'moves;name\r\n4453;"two\r\nlines"\r\n44;b\r\n',
        "Openings for week 3\n\n4453\n44\n",
        "Openings:\n4 4 5 3\n4 4\n",
        "4453\r44\r",
        "name,moves\ra,4453\rb,44\r",
        "name,moves\n,\na,4453\nb,44\n,\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    (path := tmp_path / "file.csv").write_bytes(text.encode())
    assert pl.read_positions(path, FOUR) == [FOUR.position("4453"), FOUR.position("44")]


def test_an_empty_cell_of_moves_is_named_and_a_slip_is_no_title(tmp_path):
    path = tmp_path / "file.csv"
    path.write_text('name,moves\n"a\nb",4453\nforgotten,\n')
    with pytest.raises(pl.InputError, match="line 4: the cell for the moves is empty"):
        pl.read_positions(path, FOUR)
    path.write_text("name,moves\nstart,[]\n")
    assert pl.read_positions(path, FOUR) == [FOUR.start()]
    path.write_text("4x53\n44\n")
    with pytest.raises(pl.InputError, match="line 1"):
        pl.read_positions(path, FOUR)


def test_an_sgf_file_is_one_position(tmp_path):
    (path := tmp_path / "game.sgf").write_text(SGF)
    assert pl.read_positions(path, Hex(5)) == [Hex(5).position("b1 swap c3")]
    path.write_text(SGF + "\n" + SGF)
    with pytest.raises(pl.InputError, match="several games"):
        pl.read_positions(path, Hex(5))


def test_a_formula_in_a_stored_result_stays_text(workspace):
    row = {"note": "=1+1", "=2+2": -1, "kind": "@x"}
    table = pl.stored("formula", lambda: pd.DataFrame([row]).astype({"kind": "category"}))
    assert table.to_dict("records") == [row]
    (path,) = workspace.glob("data/local/formula*.csv")
    assert path.read_text().split() == ["note,'=2+2',kind", "'=1+1',-1,'@x'"]


def test_a_table_prints_one_number_in_one_way(workspace):
    table = pd.DataFrame({"a": [0.875, 1.0, 1.0], "b": [0.875, 0.5, 0.5], "n": np.arange(3.0)})
    pl.save_table(table, "same")
    assert "0.875 & 0.875 & 0 " in (workspace / "figures/same.tex").read_text()


@pytest.mark.parametrize("opening", ["b1 c2", "b1 swap"])
def test_a_board_of_hex_is_read_after_a_swap_and_after_a_win(opening):
    state = Hex(3).position(opening)
    while not state.is_over:
        state = state.play(state.legal_moves[0])
        assert Hex(3).from_board(str(state), player=state.player) == state


def test_scores_are_never_played_nor_shifted(tmp_path):
    (path := tmp_path / "file.csv").write_text("3 6,2\n")
    with pytest.raises(pl.InputError, match="may hold scores"):
        pl.read_positions(path, Kalah())
    path.write_text("moves,0,1,2,3,4,5,6\n666666,1,-1,-1,-1,-1,-1,0\n")
    graded = pl.grade(lambda state, rng: "1", path, notation="from0").positions
    assert graded.score.tolist() == graded.best.tolist() == [1]
    path.write_text("ddexff\nddec\n")
    with pytest.raises(pl.InputError, match="line 1"):
        pl.read_positions(path, FOUR)
