"""The board as Python sees it: play, variations, review and files. `test_browser.py` clicks."""

import itertools
import re
import sys
import threading
from html import unescape
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pandas as pd
import plylab as pl
import pytest
from helpers import gallery, press, shown, wait_until
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from PIL.ImageSequence import Iterator as Frames
from plylab.analysis.reviewing import Review
from plylab.view import snapshots, words
from plylab.view.board import board_html, saving, session
from plylab.view.board.variations import Thought
from plylab.view.draw.scene import BETTER, TAKEN, expected
from plylab.view.draw.shapes import SEAT_NAMES

FOUR, SMALL = pl.ConnectX(), pl.Y(3)
LOST = "4 4 5 6 1 2 2 6 5 5 2 4 4 6 6 5 2 2 4 3 3 3"  # Blue wins


def lines(board):
    """The board's text without its tags."""
    return board.text.splitlines()[-1]


def first(state, rng):
    return state.legal_moves[0]


class Gated(pl.Agent):
    """Thinks, and shows its scores, until it is let go."""

    def __init__(self):
        self.open, self.threads = threading.Event(), []

    def for_game(self):
        return self

    def reasons(self, state, seed):
        self.threads.append(threading.current_thread())
        while not self.open.is_set():
            pass
        return pl.Random().reasons(state, seed)

    def think(self, state, seed):
        self.threads.append(threading.current_thread())
        moves = state.legal()
        while not self.open.wait(0.01):
            yield moves[0], lambda: {"move": moves, "score": [0.25] * len(moves)}
        yield moves[0], lambda: {"move": moves, "score": [0.5] * len(moves)}

    def has_stopped(self):
        return self.threads and not any(thread.is_alive() for thread in self.threads)


# Playing.


def test_an_agent_answers_and_undo_returns_to_the_humans_turn():
    board = pl.Board(FOUR, ["human", pl.MCTS(simulations=100, solve=True, name="Bot")])
    board.play(4)
    wait_until(lambda: shown(board, "played").startswith("Blue ◆ (Bot) played"))
    assert "win rate" in shown(board, "reasons")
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
    assert (board.state.history, lines(board)) == ((), "4")


def test_closing_a_board_ends_even_an_endless_loop():
    threads = []

    def endless(state, rng):
        threads.append(threading.current_thread())
        while True:
            pass

    board = pl.Board(FOUR, [endless, "human"])
    wait_until(lambda: threads)
    board.close()
    wait_until(lambda: not threads[0].is_alive())


def test_agents_play_each_other_and_an_error_pauses_them():
    def faulty(state, rng):
        raise RuntimeError("<img src=x>")

    board = pl.Board(pl.Cube(), [pl.Hyperion(), pl.Random(name="<i>"), faulty])
    wait_until(lambda: shown(board, "error"))
    assert shown(board, "error") == "RuntimeError: &lt;img src=x&gt;"
    assert (len(board.state.history), shown(board, "pause")) == (2, "Play on")
    assert all("&lt;i&gt;" in shown(board, part) for part in ("thinker", "played", "menus"))


def test_a_click_that_was_meant_for_another_position_is_dropped():
    board = pl.Board(FOUR)
    at = board._parts["node"]
    for move in "445":
        board._handle("move", move, at)
    assert board.state.history == ("4",)


def test_pause_keeps_the_heat_map_and_a_running_analysis():
    agent = Gated()
    board = pl.Board(FOUR, [agent, "human"])
    wait_until(lambda: ".25" in shown(board, "picture"))
    press(board, "pause")
    wait_until(agent.has_stopped)
    assert ".25" in shown(board, "picture") and "0.250" in shown(board, "reasons")
    board = pl.Board(FOUR, analyst=(agent := Gated()))
    wait_until(lambda: agent.threads)
    press(board, "pause")
    agent.open.set()
    wait_until(lambda: ".50" in shown(board, "picture"))
    assert len(agent.threads) == 1


def test_no_agent_adds_to_a_loaded_game_until_it_is_told_to():
    board = pl.Board(FOUR, ["human", first])
    board.load("445")
    for way in ("back", "last"):
        press(board, "step", way)
    assert shown(board, "status") == "Blue ◆ to move (paused)."
    press(board, "pause")
    wait_until(lambda: board.state.history == ("4", "4", "5", "1"))


def chosen(board):
    return re.findall("<option selected>(.*?)<", shown(board, "menus"))


def test_agents_that_differ_in_name_alone_keep_their_names():
    board = pl.Board(FOUR.position("1212121"), [pl.Random(name="Ann"), pl.Random(name="Bob")])
    assert chosen(board)[:2] == ["Ann", "Bob"]
    press(board, "menu", [0, 2])
    assert chosen(board)[:2] == ["Bob", "Bob"]


def test_the_expert_plays_advises_and_judges():
    board = pl.Board(pl.Y(5).position("C2 A1 D2 B1 C1 B2 E2 E5"), ["human", "human"])
    place = re.findall("<option[^>]*>(.*?)<", shown(board, "menus")).index("Expert")
    for menu in (2, 3):
        press(board, "menu", [menu, place])
    assert chosen(board)[2:] == ["Expert", "Expert"]
    wait_until(lambda: "amaf" in shown(board, "reasons"))
    assert len(pl.review(board.state, seconds=0, plies=1, judge=board._session.judge)) == 8
    press(board, "menu", [0, place])
    wait_until(lambda: len(board.state.history) == 9)
    assert not shown(board, "error")


def test_a_row_of_a_match_opens():
    for start in (None, FOUR.from_board(FOUR.position("44").board)):
        match = pl.match(FOUR, {"a": pl.Random(), "b": pl.Random()}, games=2, start=start)
        board = pl.Board(match.games.iloc[1])
        assert board.state in match.lost_by("a") + match.lost_by("b")
        assert chosen(board)[:2] == ["b (recorded)", "a (recorded)"]


def test_a_row_shows_its_forfeit():
    with pytest.warns(UserWarning, match="forfeited"):
        match = pl.match(
            FOUR, {"a": first, "<b>": lambda state, rng: 1 // 0}, games=2, errors="forfeit"
        )
    board = pl.Board(match.games.iloc[0])
    assert shown(board, "status").startswith("Blue ◆ (&lt;b&gt;) forfeited: ZeroDivisionError")
    board.new_game()
    board.play(1)
    assert shown(board, "status") == "Blue ◆ to move."


def test_errors_call_seats_by_their_names():
    board = pl.Board(FOUR)
    press(board, "load", "12121213")
    assert "the game is over, won by Red." in shown(board, "error")


def test_bad_boards():
    for source, players, message in [
        (FOUR, ["human"], "2 seats"),
        (FOUR, ["me", "you"], "not an agent"),
        ("chess", None, "not a game"),
    ]:
        with pytest.raises(pl.InputError, match=message):
            pl.Board(source, players)


def test_a_board_tells_colab_which_widgets_it_needs(monkeypatch):
    colab = SimpleNamespace(
        enable_custom_widget_manager=lambda: None, _widgets=SimpleNamespace(_installed_url="js")
    )
    monkeypatch.setitem(sys.modules, "google.colab.output", colab)
    outputs = []
    monkeypatch.setattr(snapshots, "display", lambda bundle, **more: outputs.append(more))
    pl.Board(FOUR)._ipython_display_()
    assert outputs[0]["metadata"][snapshots.WIDGET]["colab"] == {
        "custom_widget_manager": {"url": "js"}
    }


# The table.


def test_exact_values():
    board = pl.Board(SMALL, analyst="solver")
    wait_until(lambda: "plies" in shown(board, "reasons"))
    assert board._session.heat.scores == pl.solve(board.state).score.to_dict()
    press(board, "menu", [2, 0])
    assert not shown(board, "reasons")


def test_the_table_shows_whatever_columns_an_agent_has():
    columns = {"<mine>": [None, (1, 2)], 7: [True, False], "tiny": [-1e-9, float("nan")], "all": 3}
    thought = Thought("", FOUR.start(), columns | {"score": [1.0, 2.0], "move": [0, 1]})
    cells = re.findall("<t[hd](?: .*?)?>(.*?)<", board_html._reasons(thought, ()))
    assert "|".join(cells) == (
        "move|score|&lt;mine&gt;|7|tiny|all|2|2.000|(1, 2)|False||3|1|1.000||True|0.000|3"
    )


def test_reasons_that_make_no_table_are_an_error_on_a_board_that_goes_on():
    class Ragged(pl.Agent):
        def think(self, state, seed):
            yield 0, lambda: {"move": [0, 1], "score": [1, 2], "short": [3]}

    board = pl.Board(FOUR, [Ragged(), "human"])
    wait_until(lambda: "shorter" in shown(board, "error"))
    board.play(4)
    assert shown(board, "status") == "Blue ◆ to move."


def test_hadrons_terms_add_up_to_its_score():
    state = pl.Hadron(5).position("C3 A1 E4")
    for depth in (1, 3):
        table = pl.Annealed(depth=depth).analyze(state, seed=0)
        terms = table.drop(columns=["score", "depth", "nodes"]).sum(axis=1)
        assert terms.tolist() == pytest.approx(table.score.tolist())


def test_the_expected_line_is_numbered_where_its_pieces_would_land():
    marks = expected(FOUR.position("4"), ["4", "4", "1", "nonsense", "2"])
    assert [(mark.text, *mark.at) for mark in marks[1::2]] == [
        ("1", 3, 4),
        ("2", 3, 3),
        ("3", 0, 5),
    ]


# Variations.


def test_nothing_loses_a_line():
    board = pl.Board(FOUR.position("4453"))
    press(board, "ply", 2)
    assert board.state.history == ("4", "4")
    board.play(1)
    assert (board._parts["line"], lines(board)) == ("4 4 1", "4 4 5 ( 1 ) 3")
    board.undo()
    board.play(2)
    press(board, "ply", 1)
    press(board, "pause")  # Play on
    press(board, "load", " ")
    assert "nothing to load" in shown(board, "error")
    assert lines(board) == "4 4 5 ( 1 ) ( 2 ) 3"
    board.new_game()
    board.play(6)
    board.load("4 7")
    assert lines(board) == "4 7 ( 4 5 ( 1 ) ( 2 ) 3 6 )"


def test_the_game_in_play_is_the_main_line():
    board = pl.Board(FOUR)
    for move in "445":
        board.play(move)
    board.undo()
    board.play(3)
    assert lines(board) == "4 4 3 ( 5 )"
    board.new_game()
    board.play(1)
    assert lines(board) == "1 ( 4 4 3 ( 5 ) )"


def test_steps_go_through_the_tree_and_one_leads_back():
    board = pl.Board(FOUR)
    board.load("4 4 5 (1 2 (3 3)) (7) 6")
    walk = "back 445, down 441, forward 4412, down 4413, last 44133, main 44, last 4456, first "
    for step in walk.split(", "):
        way, history = step.split(" ")
        press(board, "step", way)
        assert "".join(board.state.history) == history
    press(board, "go", re.findall(r'data-on="(\d+)"[^>]*>7<', shown(board, "moves"))[0])
    assert board._parts["aside"]
    press(board, "promote")
    assert not board._parts["aside"] and lines(board) == "4 4 7 ( 5 6 ) ( 1 2 ( 3 3 ) )"


@settings(max_examples=10)
@given(st.lists(st.text("123", max_size=5), min_size=1, max_size=8))
def test_a_tree_comes_back_from_its_text(games):
    board, again = pl.Board(FOUR), pl.Board(FOUR)
    for moves in filter(None, games):
        board.load(moves)
    again.load(board.text)
    assert again.text == board.text
    histories = {"".join(node.state.history) for node in again._session.tree.nodes}
    assert histories == {moves[:ply] for moves in games for ply in range(6)}


def test_the_text_of_format_1_with_a_diagram_and_as_an_editor_saves_it():
    text = """[plylab "1"]
[Game "Y(size=3)"]
[Start "  X\\n . .\\nO . ."]
B1 ( B2 ) C2
[Start ""]
A1 B1 ( C1 )
"""
    board = pl.Board(SMALL)
    for line_end in ("\r\n", "\r"):
        board.load("\ufeff" + text.replace("\n", line_end))
        assert board.text == text
    assert board.state == SMALL.position("A1 C1 B1 C2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("4 4 (5", "brackets do not match"),
        ("4 (5)) 4", "brackets do not match"),
        ("4 ( (5) 4", "brackets do not match"),
        ("4 4 (5 9)", r'after 4, move 2 \("9"\) is unreadable'),
        ('[plylab "2"]\n4', "format 2"),
        ('[plylab "1"]\n[Game "Y(size=3)"]\nA1', r"moves of Y\(size=3\)"),
        ("4 (5) " * 20_000, "120,000 characters"),
        (4453, "no text"),
    ],
    ids=range(8),
)
def test_a_bad_text_changes_nothing(text, message):
    board = pl.Board(FOUR.position("12"))
    with pytest.raises(pl.InputError, match=message):
        board.load(text)
    assert (lines(board), board.state.history) == ("1 2", ("1", "2"))


# Review.


def verdict(state, **options):
    return words.verdict(pl.review(state, **options), state, SEAT_NAMES)


def assert_each_fall_has_its_move(table):
    assert table.after.tolist()[:-1] == (-table.before).tolist()[1:]
    assert (table.before >= table.after).all()
    assert ((table.before > table.after) == (table.best != table.move)).all()


def test_the_last_estimate_rests_on_the_solved_move_after_it():
    state = FOUR.position(LOST)
    review = Review(state, None, 2000, 0)
    list(itertools.islice(review.solve(3600), 9)), list(review.estimate())
    table = review.table()
    assert_each_fall_has_its_move(table)
    assert (table.exact.idxmax(), table.after[13]) == (14, -1)
    assert not table.blunder[13]  # the judge saw no fall there
    said = words.verdict(table, state, SEAT_NAMES)
    assert said.startswith("Red was lost by ply 13; before that the values are estimates.")


@pytest.mark.slow
def test_the_solver_reaches_the_fifth_ply_of_a_lost_game():
    review = Review(FOUR.position(LOST), None, 20_000, 0)
    list(itertools.islice(review.solve(3600), 17)), list(review.estimate())
    assert_each_fall_has_its_move(table := review.table())
    assert (table.after[5], table.before[6], table.exact[6]) == (-1, 1, True)


@pytest.mark.parametrize(
    ("moves", "said"),
    [
        ("A1 C2 C1 B1 C3 B2", r"Ply 1 lost the game: Red played A1; (B1|B2|C2) wins in 5\."),
        ("B1 A1 B2 C1 C2", "Blue was lost from the start"),
        ("A1", "Ply 1 was the last blunder: Red played A1;"),
        ("B1", "No move changed the value"),
    ],
)
def test_a_review_answers_in_words(moves, said):
    assert re.match(said, verdict(SMALL.position(moves)))


def test_the_graphs_title_says_what_was_played_and_what_was_better():
    row = {"seat": 0, "move": "7", "best": "6", "before": 0.0, "after": -1.0}
    ax = pl.style.review(pd.DataFrame(row, [13]).assign(exact=True, blunder=True, decisive=True))
    assert ax.get_title() == "Ply 13: Red played 7; 6 would have drawn"
    plt.close(ax.figure)


def test_any_agent_can_judge():
    class Oracle(pl.Agent):
        def analyze(self, state, *, seed=None):
            return pl.solve(state).assign(value=lambda table: (table.score + 1) / 2)

    state = SMALL.position("A1 C2 C1 B1 C3 B2")
    exact, judged = pl.review(state), pl.review(state, seconds=0, simulations=1, judge=Oracle())
    own = ["best", "exact", "plies"]
    assert judged.drop(columns=own).equals(exact.drop(columns=own))
    assert not judged.exact.any()
    state = FOUR.position("1212131")  # one that has no values names the moves
    assert verdict(state, seconds=0, simulations=2000, judge=first) == (
        "By estimate, ply 6 lost the game: Blue played 3; 1 looks better."
    )
    assert_each_fall_has_its_move(pl.review(state, seconds=0, simulations=1))
    with pytest.raises(pl.InputError, match="Hadron only"):
        pl.review(state, judge=pl.Annealed())


def test_review_takes_what_is_in_the_box_and_its_graph_leads_to_the_better_move():
    board = pl.Board(SMALL)
    press(board, "review")
    assert shown(board, "error").startswith("there is no history to review")
    board.play("B1")
    press(board, "review", "a1 c2 c1 b1 c3 b2")
    wait_until(lambda: "Ply 1 lost the game" in shown(board, "verdict"))
    assert ">A1?<" in shown(board, "moves") and BETTER not in shown(board, "picture")
    press(board, "recall", re.search(r'data-on="(\d+)"', shown(board, "verdict"))[1])
    assert board.state == SMALL.start() and BETTER in shown(board, "picture")
    assert "Red ● played A1; " in shown(board, "advice")


def test_a_review_fills_in_while_one_browses_and_tries_moves(monkeypatch):
    monkeypatch.setattr(session, "FIRST_LOOK", 0)
    board = pl.Board(SMALL.position("A1 C2 C1"), judge=(judge := Gated()))
    press(board, "review")
    wait_until(lambda: judge.threads)
    press(board, "ply", 1)
    board.play("C3")
    assert "Reviewing: 0 of 3 moves judged" in shown(board, "verdict")
    judge.open.set()
    wait_until(lambda: "Ply 1 was the last blunder:" in shown(board, "verdict"))
    assert (shown(board, "graph").count("<g "), board.state.history) == (3, ("A1", "C3"))


# Files.


def test_a_game_is_saved_as_a_gif_and_as_a_page_in_which_names_stay_text(tmp_path):
    name = "</h1><script>$x^$"
    board = pl.Board(SMALL, ["human", pl.Random(name=name)], analyst=pl.Random(name="Aide"), seed=1)
    board.play("A1")
    wait_until(lambda: len(board.state.history) == 2)
    for heat in (False, True):
        board.save(tmp_path / "game.html", heat=heat)
        page = (tmp_path / "game.html").read_text("utf-8")
        assert (page.count("<figure>"), page.count("<script>"), name in page) == (3, 1, False)
        assert f"Red ● Human, Blue ◆ {name}</h1>" in unescape(page)
        assert re.findall(r"Scores by (.*?)\.<", unescape(page)) == ["Aide", name, "Aide"] * heat
        board.save(tmp_path / f"{heat}.GIF", heat=heat)
    with Image.open(tmp_path / "False.GIF") as plain, Image.open(tmp_path / "True.GIF") as heated:
        assert plain.n_frames == heated.n_frames == 3
        assert [frame.info["duration"] for frame in Frames(heated)] == [800, 800, 4000]
        heated.seek(0)
        assert plain.convert("RGB").tobytes() != heated.convert("RGB").tobytes()
    board.save(tmp_path / "lines.txt")
    assert (tmp_path / "lines.txt").read_text() == board.text


def test_the_smallest_gif_and_what_cannot_be_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "MOST_FRAMES", 1)
    (board := pl.Board(SMALL)).save(tmp_path / "start.gif")
    board.play("A1")
    for name, message in (("game.gif", "save it as HTML"), ("game.mp4", "'gif', 'html'")):
        with pytest.raises(pl.InputError, match=message):
            board.save(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["start.gif"]


# Nothing is lost, and what is shown is understood.


def test_new_game_and_load_can_be_undone():
    board = pl.Board(FOUR, ["human", first])
    board.play(4)
    wait_until(lambda: board.state.ply == 2)
    study = board.text, board.state.history
    board.new_game()
    board.new_game()  # a double click
    board.load("1 2 3 4")
    board.undo()
    assert board.state == FOUR.start()
    board.undo()
    assert board.state.history == study[1] and lines(board) == "4 ( 1 2 3 4 ) 1"
    board.play(5)
    wait_until(lambda: board.state.history == ("4", "1", "5", "1"))


@pytest.mark.parametrize("moves", ["", "4", "4 4"])
def test_after_new_game_the_saved_main_line_is_the_one_on_show(moves):
    board, other = pl.Board(FOUR), pl.Board(FOUR)
    board.load("4 4 5 3")
    board.new_game()
    for move in moves.split():
        board.play(move)
    other.load(board.text)
    assert other.state.history == tuple(moves.split()) and other.text == board.text
    assert ("4", "4", "5", "3") in [node.state.history for node in other._session.tree.nodes]


def test_a_saved_game_names_only_those_who_played_it(tmp_path):
    def saved():
        board.save(tmp_path / "game.html")
        return (tmp_path / "game.html").read_text()

    board = pl.Board(FOUR, ["human", first])
    board.play(4)
    wait_until(lambda: board.state.ply == 2)
    assert "Blue ◆ first" in saved() and "(first) played 1" in saved()
    board.load("4 1 3 3 2 1 5")
    assert not re.search(r"◆ \(?first|Human", saved())
    board.undo()
    assert "Blue ◆ first" in saved()


def test_one_download_does_not_cancel_another(monkeypatch):
    board, sent, gate = pl.Board(FOUR.position("44")), [], threading.Event()
    monkeypatch.setattr(board, "send", sent.append)
    monkeypatch.setattr(saving, "gif", lambda *_: b"gif" * gate.wait(30))
    for kind in ("gif", "html", "svg"):
        press(board, "save", [kind, False])
    wait_until(lambda: len(sent) == 2)
    gate.set()
    wait_until(lambda: {file["name"] for file in sent} == {"game.gif", "game.html", "position.svg"})


def test_the_error_for_a_click_out_of_turn_goes_with_the_turn():
    agent = Gated()
    board = pl.Board(FOUR, [agent, "human"])
    press(board, "move", "4")
    assert "wait" in shown(board, "error")
    agent.open.set()
    wait_until(lambda: board.state.ply == 1)
    assert shown(board, "error") == ""


@pytest.mark.parametrize(
    ("analyst", "legend", "texts"),
    [
        (pl.MCTS(simulations=300), "Chance to win", r"\d+%"),
        (pl.MCTS(simulations=3000, solve=True), "Chance to win", "wins"),
        ("solver", "With perfect play", r"in \d"),
        (pl.Negamax(lambda board, seat, weights: 0, depth=8), "The agent", "wins"),
    ],
    ids=["chances", "proofs", "solver", "heuristic"],
)
def test_the_heat_map_says_what_it_shows(analyst, legend, texts):
    board = pl.Board(pl.Y(4).position("C2 A1"), analyst=analyst)
    wait_until(lambda: legend in shown(board, "picture") and not board._parts["working"])
    assert re.search(f">{texts}</text>", shown(board, "picture"))
    assert ">better<" in shown(board, "picture") and "−2" not in shown(board, "picture")


def test_two_agents_differ_within_a_closed_menu():
    shared = {"simulations": 100_000, "exploration": 0.5, "max_nodes": 5000}
    names = [pl.MCTS(**shared, rave=rave).name for rave in (True, False)] + ["same", "same"]
    assert len({label[:36] for label in board_html._distinct(names)}) == 4
    assert "rave=True" in board_html._distinct(names)[0][:40]


@pytest.mark.parametrize(
    ("name", "moves", "caption", "picture"),
    [
        ("Kalah", "a3", "played a3, gained 1 point and moves again.", ">−4<"),
        ("Kalah", "a5 b1 a1", "played a1 and gained 7 points.", ">−6<"),
        ("Othello", "f5", "played f5, took 1 piece and gained 2 points.", TAKEN),
        ("Breakthrough", "a2a3 b7b6 a3a4 b6b5 a4b5", "played a4b5 and took 1 piece.", TAKEN),
        ("DotsAndBoxes", "a1-b1 a1-a2 b1-b2 a2-b2", "gained 1 point and moves again.", "Blue 1"),
    ],
)
def test_a_capture_an_extra_turn_and_the_points_are_shown(name, moves, caption, picture):
    board = pl.Board(gallery(name)().position(moves))
    assert caption in shown(board, "played") and picture in shown(board, "picture")
