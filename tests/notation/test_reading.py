"""Positions as people bring them: moves, boards, records, and files of each."""

import csv
import json
from contextlib import suppress

import numpy as np
import pandas as pd
import plylab as pl
import pytest
from helpers import random_line
from hypothesis import given, settings
from hypothesis import strategies as st
from plylab.notation import position_files
from plylab.notation.text import LONGEST_RECORD, LONGEST_TEXT

FOUR, Y4 = pl.ConnectX(), pl.Y(4)
STATE = FOUR.position("445366")
MARKS = STATE.board + 1
SIGNS = np.array([0, 1, -1])[MARKS]
FLAT = MARKS.ravel().tolist()
UCI = "b,b,b,b,b,b,b,b,b,b,b,b,o,b,b,b,b,b,x,o,b,b,b,b,x,b,b,b,b,b,x,o,b,b,b,b,b,b,b,b,b,b"
DIAGRAM = str(STATE)
LINE = {"board": FLAT, "score": 0, "move score": [-2, -3, 0, 0, 5, -1, -1]}
MOVES = [
    "[4, 4, 5, 3, 6, 6]",
    str(STATE.history),
    json.dumps(STATE.history),
    repr(np.array([4, 4, 5, 3, 6, 6], np.int8)),
    str(np.array([4.0, 4, 5, 3, 6, 6])),
    str(list(np.array([4, 4, 5, 3, 6, 6]))),
    "ddecff",
    "D d, e c f f",
    "d1 d2 e1 c1 f1 f2",
    "d1d2e1c1f1f2",
    "1. d1 d2 2. e1 c1 3. f1 f2",
    "1.d1 d2 2.e1 c1 3.f1 f2 1-0",
    "1. 4 4 2. 5 3 3. 6 6",
    "?pos=445366",
    "https://connect4.gamesolver.org/en/?a=1&pos=445366#top",
    "445366.0",
    "from0: 3 3 4 2 5 5",
    '{"moves": "445366"}',
]
ONE_LINE_BOARDS = [
    str(FLAT),
    ",".join(map(str, FLAT)),
    "".join(map(str, FLAT)),
    str(SIGNS.tolist()),
    json.dumps(LINE),
    str({"board": FLAT, "mark": 1}),
    UCI,
    UCI + ",win",
    UCI.replace(",", ";") + ";draw",
]
DIAGRAMS = [
    DIAGRAM,
    DIAGRAM.replace(".", "-"),
    DIAGRAM.replace(".", "-").replace(" ", ""),
    DIAGRAM.replace(".", "-") + "\n-------",
    DIAGRAM.replace("X", "1").replace("O", "2"),
    DIAGRAM.replace("X", "1").replace("O", "2").replace(".", "-").replace(" ", ""),
    DIAGRAM.replace("X", "1").replace("O", "2").replace(".", "0"),
    "1 2 3 4 5 6 7\n" + DIAGRAM,
    DIAGRAM + "\n+-------------+\n0 1 2 3 4 5 6",
    "\n".join(f"{6 - n} {row}" for n, row in enumerate(DIAGRAM.splitlines())) + "\n  a b c d e f g",
    str(SIGNS),
    str(SIGNS.astype(float)),
    repr(STATE.board),
    str(MARKS.ravel()),
    pd.DataFrame(MARKS).to_csv(),
]


@pytest.mark.parametrize("moves", [*MOVES, 445366.0, [4.0, 4, 5, 3, 6, 6], list("ddecff")])
def test_moves(moves):
    assert FOUR.position(moves).history == STATE.history


def test_boards():
    arrays = [FLAT, MARKS, SIGNS, SIGNS.astype(float), SIGNS.tolist(), pd.DataFrame(MARKS), LINE]
    barred = "\n".join(
        f"|{row.replace(' ', '|').replace('.', ' ')}|" for row in DIAGRAM.split("\n")
    )
    for board in [*ONE_LINE_BOARDS, *DIAGRAMS, *arrays, barred]:
        assert FOUR.from_board(board) == FOUR.position(board) == STATE, board
    assert FOUR.from_board(np.zeros((6, 7))) == FOUR.start()


@given(st.integers(0, 999))
def test_any_position_reads_back_in_each_form(seed):
    line = random_line(FOUR, seed)
    state = line[seed % len(line)]
    letters = "".join(chr(96 + int(move)) for move in state.history)
    marks = state.board + 1
    by_columns = ",".join("bxo"[mark] for mark in marks[::-1].T.flat) + ",loss"
    for form in (letters, str(state.history), marks.ravel().tolist(), str(marks), by_columns):
        assert FOUR.position(form) == state
    assert FOUR.from_board(np.array([0, 1, -1])[marks], notation="signs") == state


def test_what_text_cannot_show_is_stated():
    assert Y4.position("c2 b2 d1").history == ("C2", "B2", "D1")
    assert Y4.position("c2 b2 d1", notation="openspiel").history == ("D2", "C2", "D1")
    assert Y4.position("OpenSpiel: c2 b2 d1").history == ("D2", "C2", "D1")
    assert FOUR.position([3, 3, 0], notation="from0").history == ("4", "4", "1")
    with pytest.raises(pl.UnreadableMoveError, match='give notation="from0"'):
        FOUR.position("3 3 0")
    with pytest.raises(pl.UnreadableMoveError, match='write "openspiel:"'):
        Y4.position("a4")


def test_numbers_with_two_readings():
    game, cells = pl.Y(3), [-1, -1, 0, 0, 1, 1]
    seats, signs = (game.from_board(cells, notation=name) for name in ("seats", "signs"))
    assert seats.board.tolist() == cells and signs.board.tolist() == [1, 1, -1, -1, 0, 0]
    assert game.from_board(cells) == seats  # an array in the form of state.board is ours
    with pytest.raises(pl.InputError, match=r'"seats" \(-1 for empty.* or "signs".*notation='):
        game.position(str(cells))
    assert game.position(f"signs: {cells}") == signs


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("d1 d3", r'move 2 \("d3"\) is unreadable'),
        ("ddddddd", "move 7.*column 4 is full"),
        ("1. d1 d2 3. e1", "move 4"),
        ("[[4, 4], [5, 3]]", "unreadable"),
        ("4453.5", "unreadable"),
        (2.2525762534622443e36, "rounded"),
        (FLAT[1:], r"shape \(41,\)"),
        (str(FLAT[1:]), "41 cells"),
        (UCI[2:] + ",win", "41 of x, o and b"),
        (MARKS[::-1], "floats"),
        (str(MARKS.T), "7 rows"),
        ('{"board": [0, 0', "JSON is unreadable"),
        ('{"score": 1}', 'no "moves", "board" or "steps"'),
        ('{"board": ' + "[" * 100_000, "more than 20 brackets"),
        (" " * (LONGEST_TEXT + 1), "may have 100,000"),
        ('{"a": ' + " " * LONGEST_RECORD, "or 4,000,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_positions(value, message):
    with pytest.raises(pl.InputError, match=message):
        FOUR.position(value)


def test_an_episode_that_kaggle_wrote(tmp_path):
    env = pytest.importorskip("kaggle_environments").make("connectx")
    moves = iter([3, 3, 4, 2, 5, 5, 9])  # the last one forfeits
    env.run([lambda observation, configuration: next(moves)] * 2)
    (tmp_path / "episode.json").write_text(json.dumps(env.toJSON(), indent=2))
    (read,) = pl.read_positions(tmp_path / "episode.json", FOUR)
    forms = (env.toJSON(), env.steps, env.render(mode="json"))
    assert {state.history for state in (read, *map(FOUR.position, forms))} == {STATE.history}
    assert FOUR.position(env.render(mode="ansi")) == STATE
    with pytest.raises(pl.InputError, match="inarow=4"):
        pl.ConnectX(inarow=5).position(env.toJSON())


@pytest.fixture
def read(tmp_path):
    def read(text, game=FOUR, **options):
        (tmp_path / "positions").write_bytes(text.encode())
        return pl.read_positions(tmp_path / "positions", game, **options)

    return read


def test_files_of_each_form(read):
    for line in MOVES + ONE_LINE_BOARDS:
        assert read(line) == [STATE], line
        assert read(f"\ufeff# two\r\n{line}\r\n\r\n{line}\r\n") == [STATE] * 2, line
    for line in MOVES:
        assert read(pd.DataFrame({"moves": [line], "score": [1]}).to_csv()) == [STATE], line
    for diagram in DIAGRAMS:
        assert read(f"{diagram}\n\n{diagram}\n") == [STATE] * 2, diagram
    assert read(json.dumps([LINE, FLAT, [4, 4, 5, 3, 6, 6]], indent=1)) == [STATE] * 3
    assert read("334255 2\n", notation="from0") == read("445366.0,2.0\n") == [STATE]
    assert read("22113 0", pl.ConnectX(2, 3, 3))[0].history == tuple("22113")
    cube = pl.Cube().position("5 5 1")
    assert read(f"{cube}\n\n{cube}", pl.Cube()) == [cube] * 2


def test_bad_files(read, monkeypatch, request):
    limit = csv.field_size_limit(2**17)  # Python's own, which importing scipy.io raises
    request.addfinalizer(lambda: csv.field_size_limit(limit))
    for text, message in [
        ("moves,score\n4453,1\n#N/A,2\n", "line 3: the moves are missing"),
        ("4453\n#N/A\n", "line 2: the moves are missing"),
        ("[4, 4, 5, 3] 2\n", "line 1: move 1"),
        (json.dumps(LINE | {"move score": [1, 2]}), "needs 7 numbers"),
        (json.dumps(LINE | {"move score": [-99] * 7}), "needs 7 numbers"),
        (json.dumps(LINE, indent=1)[:-9], "JSON is unreadable"),
        ("[" * 21 + "]" * 21, "more than 20 brackets"),
        ("moves,a\n" + "4" * 200_000, "line 2: the text has 200,000"),
        ('moves,a\n{"' + "4" * 200_000, "cannot be read as a table"),
    ]:
        with pytest.raises(pl.InputError, match=message):
            read(text)
    monkeypatch.setattr(position_files, "LARGEST_FILE", 2_000_000)
    with pytest.raises(pl.InputError, match="more than 2 MB"):
        read("4453\n" * 400_001)


def test_grade_takes_the_scores_of_kaggles_lines(tmp_path):
    full = (FOUR.position("111111").board + 1).ravel().tolist()
    lines = [LINE, {"board": full, "score": 0, "move score": [-99, -1, -1, -1, 0, -1, -1]}]
    (tmp_path / "refmoves").write_text("\n".join(map(json.dumps, lines)))
    for move, scores in (("5", [1, 0]), ("4", [0, -1])):
        rows = pl.grade(lambda state, rng, m=move: m, tmp_path / "refmoves", seconds=1e-9).positions
        assert (rows.score.tolist(), rows.best.tolist()) == (scores, [1, 0])


def test_the_boards_box_takes_each_form():
    board = pl.Board(FOUR, ["human", "human"])
    for text in (MOVES[0], DIAGRAMS[1], "?pos=445366", ONE_LINE_BOARDS[4]):
        board.load(text)
        assert board.state == STATE


@st.composite
def damaged(draw):
    """A good text with a piece cut out, and another put in."""
    episode = json.dumps({"steps": [[{"observation": {"board": [0] * 42}}]], "configuration": {}})
    yen = pl.yen.dumps(Y4.position("A1"))
    text = draw(
        st.sampled_from([*MOVES, *ONE_LINE_BOARDS, *DIAGRAMS, episode, yen, "moves,1\n4,2"])
    )
    at = draw(st.integers(0, len(text)))
    piece = draw(st.text('0127.-,;:[]{}"\n\r\0 bxX#²', max_size=4) | st.text(max_size=3))
    return text[:at] + piece + text[at + draw(st.integers(0, 5)) :]


KEYS = st.sampled_from(["board", "moves", "steps", "observation", "configuration", "move score"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 8) | st.floats() | st.sampled_from([FLAT, "4", ""]),
    lambda inner: st.lists(inner, max_size=7) | st.dictionaries(KEYS, inner, max_size=3),
)


@pytest.mark.parametrize("parser", ["position", "from_board", "file", "yen"])
@settings(max_examples=150)
@given(
    value=damaged() | st.text() | VALUES | VALUES.map(json.dumps), game=st.sampled_from([FOUR, Y4])
)
def test_any_input_gives_a_state_or_an_input_error(tmp_path_factory, parser, value, game):
    path = tmp_path_factory.getbasetemp() / "anything"
    with suppress(pl.InputError):
        if parser == "file":
            path.write_bytes(str(value).encode())
            states = pl.read_positions(path, game)
        else:
            states = [(pl.yen.loads if parser == "yen" else getattr(game, parser))(value)]
        assert states and all(isinstance(state, pl.State) for state in states)
