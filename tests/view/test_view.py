"""Pictures, and games that draw themselves, move pieces or roll dice on a board."""

import re
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import plylab as pl
import pytest
from helpers import GAMES, ROOT, cell, gallery, press, random_line, shown, wait_until
from plylab.cli.main import lay_out
from plylab.view.draw.scene import scene
from plylab.view.draw.shapes import INK, SEAT_COLORS, SEAT_NAMES, Label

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


def test_sliders_show_results_and_errors_as_text():
    widget = pl.explore(lambda size=2: f"<{6 // size}>", size=(0, 5))
    (slider,), output = widget.children[0].children, widget.children[1]
    assert output.value == "&lt;3&gt;"
    slider.value = 0
    assert "ZeroDivisionError" in output.value


def test_a_saved_table_has_no_row_numbers(workspace):
    pl.save_table(pd.DataFrame({"depth": [3, 5], "score": [0.25, 0.5]}), "plain", digits=2)
    assert (workspace / "figures/plain.csv").read_text() == "depth,score\n3,0.25\n5,0.5\n"
    assert "\n3 & 0.25 \\\\\n" in (workspace / "figures/plain.tex").read_text()


# Games that draw themselves, move pieces, or roll dice.

GALLERY = ["Othello", "Breakthrough", "Kalah", "DotsAndBoxes", "Hex", "Pig", "Trails"]
GALLERY += ["Amazons", "Twenty48"]
# A lone piece on a row of cells, which goes to where the move's name says.
HOPS = """
@pl.game
class Hops:
    shape, moves, players = (1, 4), ("a1b1", "a1b1c1", "a1d1q", "a1d1r", "<b>"), 1

    def setup(self):
        return [0, -1, -1, -1]

    def legal_moves(self, board, seat, out):
        for move in range(5):
            out[move] = move
        return 5

    def play(self, board, seat, move):
        board[0], board[min(move + 1, 3)] = pl.EMPTY, 0
        return 0 if move else pl.DRAW
"""


def hops(*lines):
    body = "".join(f"\n        {line}" for line in lines)
    return cell(f"{HOPS}\n    def draw(self, state, picture):{body}" if lines else HOPS)["Hops"]()


def clicks(state, chosen=()):
    """Every move that clicks lead to, and how many of them it takes."""
    found = {}
    for target in scene(state, chosen=chosen).targets:
        if target.move:
            found[target.move] = len(chosen) + 1
        elif len(target.chosen) > len(chosen):
            found |= clicks(state, target.chosen)
    return found


def texts(state, **options):
    return {m.text: m.at for m in scene(state, **options).marks if isinstance(m, Label)}


@pytest.mark.parametrize("name", GALLERY)
def test_each_move_of_a_gallery_game_is_clicked_or_is_a_button(name):
    line = random_line(gallery(name)(), 1)
    for state in [*line[:2], line[len(line) // 2], *line[-2:]]:
        found, others = clicks(state), state.names(scene(state).others)
        assert sorted([*found, *others]) == sorted(state.legal_moves)
        assert set(found.values()) <= {2 if name == "Breakthrough" else 1}
        assert set(others) <= {"pass", "swap"} or name in ("Pig", "Twenty48")
        assert len(ElementTree.fromstring(state._repr_svg_())) == len(scene(state).marks)
    scores = dict.fromkeys(line[1].legal_moves, 0.5)
    ax = line[1].plot(scores=scores)
    assert len(ax.patches) == len(scene(line[1], scores).marks)
    plt.close(ax.figure)
    assert ("swap .50" in texts(line[1], scores=scores)) == (name == "Hex")


@pytest.mark.parametrize("name", ["Othello", "Hex", "Breakthrough"])
def test_the_axes_agree_with_the_names_of_the_moves(name):
    state, shear = gallery(name)().start(), 3**-0.5 * (name == "Hex")
    labels, chosen = texts(state), (48,) * (name == "Breakthrough")
    targets = [target for target in scene(state, chosen=chosen).targets if target.move]
    assert len(targets) == {"Othello": 4, "Hex": 121, "Breakthrough": 2}[name]
    for target in targets:
        column, row = re.findall(r"([a-z])(\d+)", target.move)[-1]
        (x, y), (across, down) = target.faces[0].mean(axis=0), labels[column]
        assert (x - shear * y, y) == pytest.approx((across - shear * down, labels[row][1]))


def test_a_moving_piece_needs_neither_picture_nor_telling_names():
    class Plain(gallery("Breakthrough")):
        draw = None

        def __init__(self):
            super().__init__()
            self.moves = [f"#{move}" for move in range(len(self.moves))]

    named = gallery("Breakthrough")().position("a2a3 b7b6 a3a4 b6b5")
    state = Plain().position([f"#{move}" for move in named.played])
    assert clicks(state) == dict.fromkeys(state.legal_moves, 2)
    assert not texts(state)  # no axes, since none would agree with these names
    found = {target.move for target in scene(state, chosen=(32,)).targets} - {""}
    assert found == {f"#{named.read(move)}" for move in ("a4a5", "a4b5")}


def test_moves_that_begin_alike_or_share_their_cells():
    board = pl.Board(hops())
    assert clicks(board.state) == {"a1b1": 3, "a1b1c1": 3}
    assert re.findall('data-move="(.*?)"', shown(board, "offers")) == [
        "a1d1q",
        "a1d1r",
        "&lt;b&gt;",
    ]
    press(board, "cells", "0 1")
    assert 'data-move="a1b1c1"' in shown(board, "picture")
    press(board, "move", "<b>")
    assert (board.state.history, shown(board, "status")) == (("<b>",), "Red ● wins.")
    assert shown(board, "played") == "Red ● (Human) played &lt;b&gt;."


def test_the_heat_map_has_the_best_move_though_no_cell_stands_for_it():
    assert "<b> 9" in texts(hops().start(), scores={"a1b1": 1, "<b>": 9})


def test_large_scores_keep_their_digits_and_their_own_colors():
    scores = dict(zip("1234567", [2, 5, 717_222, 999_700, 1_450_001, 3e7, np.inf], strict=True))
    assert {"717k", "1.0M", "1.5M", "30M", "∞"} <= set(texts(FOUR.start(), scores=scores))
    lowest_row = scene(FOUR.start(), scores).marks[36:43]
    blues = [int(cell.fill[5:], 16) for cell in lowest_row]
    assert max(np.diff(blues)) < -20
    assert ".00" in texts(FOUR.start(), scores={"1": -0.001})


@pytest.mark.parametrize(
    ("game", "cause"),
    [*zip(GAMES, ["three in a", "4 in a row", "small boards", "sides", "no empty"], strict=True)],
    ids=repr,
)
def test_a_board_says_why_the_game_ended(game, cause):
    end = next(end for seed in range(9) if (end := random_line(game, seed)[-1]).winner is not None)
    assert re.fullmatch(
        f"{SEAT_NAMES[end.winner]} wins: .*{cause}.*", shown(pl.Board(end), "status")
    )


def test_a_draw_and_ones_own_game_have_their_causes_and_a_variant_not_its_parents():
    class Misere(pl.ConnectX):
        def play(self, position, seat, move):
            outcome = pl.ConnectX.play(self, position, seat, move)
            return outcome if outcome < 0 else 1 - outcome

    for state, status in [
        (pl.ConnectX(1, 4).position("1234"), "A draw: the board is full."),
        (Misere().position("1212121"), "Blue ◆ wins."),
        (hops("picture.ending = 'it <hopped>'").position("<b>"), "Red ● wins: it &lt;hopped&gt;."),
    ]:
        assert shown(pl.Board(state), "status") == status


def test_a_games_text_stays_text():
    game = hops(
        'picture.status, picture.seats = "<i>$x^$", {"<u>": "#123456"}',
        'picture.cell(0, text="<&"); picture.text((1, 1), " "); picture.rows = ["</svg>"]',
    )
    found = {element.text for element in ElementTree.fromstring(game.start()._repr_svg_())}
    assert {"<i>$x^$", "<&", "</svg>"} <= found
    plt.close(game.start().plot().figure)
    assert shown(pl.Board(game), "status") == "&lt;u&gt; to move."


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("picture.cell(4, piece='disc')", r"line 19, `picture.cell.*from 0 to 3"),
        ("picture.cell(0, piece='rook')", "choose one of"),
        ("""picture.cell(0, color='red" onclick="x')""", "is no color"),
        ("picture.line((0, 0), 3)", "two numbers"),
        ("picture.title = 'x'", "no attribute 'title'"),
        ("picture.clicks = {'z9': 0}", "no move's name"),
        ("picture.tiling = 'hex'", "'hexagons'"),
    ],
)
def test_a_fault_in_a_picture_is_named(line, message):
    with pytest.raises(pl.RulesError, match=message):
        scene(hops(line).start())


def test_a_board_outlives_a_fault_in_its_picture():
    board = pl.Board(hops("picture.status = 1 // len(state.legal_moves)"))
    board.play("a1b1")
    assert "ZeroDivisionError at line 19" in shown(board, "error")
    board.undo()
    assert not shown(board, "error") and "<svg" in shown(board, "picture")


def test_a_draw_that_is_no_picture_is_left_alone():
    source = HOPS.replace("pl.DRAW", "self.draw(board, seat)")
    source += "\n    def draw(self, board, seat):\n        return pl.DRAW\n"
    state = cell(source)["Hops"]().position("a1b1")
    assert state.is_over and state._repr_svg_() == hops().position("a1b1")._repr_svg_()


def test_six_seats_differ_by_shape_and_color():
    class Six:
        shape, players = (1, 6), 6

        def legal_moves(self, board, seat, out):
            out[0] = seat
            return 1

        def play(self, board, seat, move):
            board[move] = seat
            return seat if move == 5 else pl.ONGOING

    board = pl.Board(pl.game(Six)().position("A1 A2 A3 A4 A5 A6"))
    pieces = [m for m in scene(board.state).marks if getattr(m, "fill", "") in SEAT_COLORS]
    outlines = {(p.points - p.points[0]).round(2).tobytes() for p in pieces}
    assert len({piece.fill for piece in pieces}) == len(outlines) == 6
    assert shown(board, "status") == "Black ✚ wins."
    table = pd.DataFrame({"seat": range(6), "after": 0.0}, np.arange(1, 12, 2))
    ax = pl.style.review(table.assign(exact=False, blunder=True, decisive=False))
    assert ax.get_legend().get_texts()[-1].get_text() == "blunder, Black"
    plt.close(ax.figure)


def test_the_dice_follow_the_boards_seed_and_undo_gives_no_second_try():
    def rolls(board):
        for _ in range(8):
            board.play("roll")
        return board.state.history

    pig = gallery("Pig")()
    board = pl.Board(pig, seed=1)
    first = rolls(board)
    assert first == rolls(pl.Board(pig, seed=1)) != rolls(pl.Board(pig, seed=2))
    assert shown(board, "played").endswith(f"(Human) played roll. Rolled {first[-1]}.")
    for _ in range(8):
        board.undo()
    assert board.state.history == () and rolls(board) == first
    board.new_game()
    assert rolls(board) != first


def test_dice_wait_for_a_pause_and_at_an_earlier_ply():
    board = pl.Board(gallery("Pig")(), analyst=pl.Random(), seed=1)
    board.load("roll 6 roll")
    assert len(board.state.history) == 3
    press(board, "pause")
    assert len(board.state.history) == 4
    press(board, "ply", 1)
    assert (shown(board, "status"), board._parts["plies"]) == ("Chance to move (paused).", 4)
    press(board, "move", "3")
    assert board.state.history == ("roll", "3")
    press(board, "pause")
    board.play("roll")
    assert board.state.player == pl.CHANCE
    press(board, "pause")
    assert len(board.state.history) == 4
    press(board, "review")
    wait_until(lambda: board._session.review.is_whole)
    assert board._session.review.table.index.tolist() == [1, 3] and not shown(board, "error")


def test_an_agent_takes_all_its_turns_and_undo_takes_them_all_back():
    def eager(state, rng):
        return "roll" if state.board[2] == 0 else "hold"

    board = pl.Board(gallery("Pig")(), ["human", eager], seed=2)
    board.play("hold")
    wait_until(lambda: shown(board, "status") == "Red ● to move.")
    assert re.fullmatch("hold roll [2-6] hold", board._parts["line"])
    assert shown(board, "thinker") == "eager played hold:"
    board.undo()
    assert (board.state.history, shown(board, "pause")) == ((), "Pause")


def test_the_docs_example_and_the_gallery_that_lab_lays_out(tmp_path):
    _, example = re.findall(r"```python\n(.*?)```", (ROOT / "docs/pictures.md").read_text(), re.S)
    state = cell(example)["state"]
    assert set(clicks(state)) == {"a-1", "b-1", "c-1"} and "6 stones left" in texts(state)
    lay_out(tmp_path)
    assert len(list(tmp_path.glob("notebooks/games/*.py"))) == len(GALLERY)
