"""Pictures, and the board as Python sees it. `test_browser.py` clicks on it."""

import threading
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import pandas as pd
import plylab as pl
import pytest
from helpers import GAMES, random_line, wait_until
from plylab.view.scene import scene
from plylab.view.shapes import INK, SEAT_COLORS, Label

FOUR = pl.ConnectX()


@pytest.mark.parametrize("game", GAMES, ids=repr)
def test_pictures(game, workspace):
    line = next(
        line for seed in range(9) if (line := random_line(game, seed))[-1].winner is not None
    )
    state, picture = line[4], scene(line[4])
    assert [target.move for target in picture.targets] == list(state.legal_moves)
    shapes = [mark for mark in picture.marks if not isinstance(mark, Label)]
    pieces = [shape for shape in shapes if shape.fill in SEAT_COLORS]
    assert len(pieces) == 4 and len({len(piece.points) for piece in pieces}) == game.players
    assert sum(shape.stroke == INK for shape in shapes) == 1  # the last move
    strokes = sum(getattr(mark, "stroke", None) == INK for mark in scene(line[-1]).marks)
    assert strokes > 1 or isinstance(game, pl.Hadron)
    assert len(ElementTree.fromstring(state._repr_svg_())) == len(picture.marks)
    ax = state.plot(scores=pl.Random().analyze(state).score)
    assert len(ax.patches) >= len(picture.marks)
    pl.save_figure(ax, "board")
    plt.close(ax.figure)
    assert (workspace / "figures/board.png").read_bytes().startswith(b"\x89PNG")
    assert b"/Subtype /Image" not in (workspace / "figures/board.pdf").read_bytes()


def test_an_agent_answers_and_undo_returns_to_the_humans_turn():
    board = pl.Board(FOUR, ["human", pl.MCTS(simulations=100)])
    board.play(4)
    wait_until(lambda: len(board.state.history) == 2)
    wait_until(lambda: "win rate" in board.reasons.value)
    board.undo()
    assert board.state == FOUR.start()


@pytest.mark.parametrize("action", ["undo", "new_game"])
def test_a_cancelled_move_never_lands(action):
    thinking, release, threads = threading.Event(), threading.Event(), []

    def slow(state, rng):
        threads.append(threading.current_thread())
        thinking.set()
        release.wait()
        return "1"

    board = pl.Board(FOUR, ["human", slow])
    board.play(4)
    thinking.wait()
    with pytest.raises(pl.InputError, match="slow's turn"):
        board.play(4)
    getattr(board, action)()
    release.set()
    threads[0].join()
    assert board.state.history == ()


def test_agents_play_each_other_and_an_error_pauses_them():
    def faulty(state, rng):
        raise RuntimeError("<img src=x>")

    board = pl.Board(pl.Cube(), [pl.Hyperion(), pl.Random(name="<i>"), faulty])
    wait_until(lambda: board._error.value)
    assert board._error.value == "RuntimeError: &lt;img src=x&gt;"
    assert (len(board.state.history), board._pause.description) == (2, "Play on")
    assert "&lt;i&gt;" in board.reasons.value


def test_playing_on_from_an_earlier_position():
    board = pl.Board(FOUR.position("4453"))
    board._slider.value = 2
    assert board.state.history == ("4", "4")
    board.play(1)
    assert (board._moves.value, board._slider.max) == ("4 4 1", 3)


def test_exact_values_and_review():
    board = pl.Board(pl.Y(3), analyst="solver")
    wait_until(lambda: "loss" in board.reasons.value)
    assert board._scores() == pl.solve(board.state).score.to_dict()
    board.play("A1")
    board._session.start_review()
    wait_until(lambda: "<img" in board._review.value)
    assert board._session.review.blunder.tolist() == [True]


def test_a_row_of_a_match_opens():
    for start in (None, FOUR.from_board(FOUR.position("44").board)):
        match = pl.match(FOUR, {"a": pl.Random(), "b": pl.Random()}, games=2, start=start)
        assert pl.Board(match.games.iloc[1]).state in match.lost_by("a") + match.lost_by("b")


def test_bad_boards():
    for source, players, message in [
        (FOUR, ["human"], "2 seats"),
        (FOUR, ["me", "you"], "not an agent"),
        ("chess", None, "not a game"),
    ]:
        with pytest.raises(pl.InputError, match=message):
            pl.Board(source, players)


def test_sliders_show_results_and_errors_as_text():
    widget = pl.explore(lambda size=2: f"<{6 // size}>", size=(0, 5))
    (slider,), output = widget.children[0].children, widget.children[1]
    assert widget._repr_mimebundle_()["text/html"] == "&lt;3&gt;"
    slider.value = 0
    assert "ZeroDivisionError" in output.value


def test_a_saved_table_has_no_row_numbers(workspace):
    pl.save_table(pd.DataFrame({"depth": [3, 5], "score": [0.25, 0.5]}), "plain", digits=2)
    assert (workspace / "figures/plain.csv").read_text() == "depth,score\n3,0.25\n5,0.5\n"
    assert "\n3 & 0.25 \\\\\n" in (workspace / "figures/plain.tex").read_text()
