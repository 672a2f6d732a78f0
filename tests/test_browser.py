"""The board in real JupyterLab, as `plylab lab` starts it, in headless Chromium.

Set PLYLAB_SCREENSHOTS to a folder to keep pictures of what the tests see.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import plylab as pl
import pytest
from helpers import GAMES, gallery, random_line, wait_until
from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("PLYLAB_CHROMIUM") or shutil.which("chromium")
pytestmark = pytest.mark.skipif(
    not CHROMIUM, reason="no chromium on PATH, and PLYLAB_CHROMIUM is not set"
)
expect.set_options(timeout=120_000)

CELLS = [
    "import plylab as pl",
    *(f"pl.Board(pl.{game!r})" for game in GAMES),
    'pl.Board(pl.ConnectX(), ["human", pl.MCTS(seconds=3600, name="<b>slow</b>")])',
    'pl.Board(pl.Y(9).position("E3 F4 F3 G3"),'
    '["human", pl.MCTS(simulations=200_000, name="MCTS")], seed=1)',
    "pl.Board(pl.Hadron(), [pl.Random(), pl.Random()])",
    "import sys; sys.path.append('notebooks')\n"
    "from games.breakthrough import Breakthrough; pl.Board(Breakthrough(6))",
    "from games.kalah import Kalah; pl.Board(Kalah())",
    "from games.pig import Pig; pl.Board(Pig(goal=20), seed=1)",
]
SETTINGS = {
    "notebook-extension/tracker": '{"windowingMode": "none"}',
    "apputils-extension/notification": '{"fetchNews": "false"}',
}
SLOW, OPPONENT, AGENTS, BREAKTHROUGH, KALAH, PIG = range(5, 11)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(source) for source in CELLS]
    )
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, folder / "boards.ipynb")
    for name, text in SETTINGS.items():
        path = folder / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(text)
    homes = {
        f"JUPYTER_{kind}_DIR": str(folder / kind.lower()) for kind in ("CONFIG", "RUNTIME", "DATA")
    }
    options = [
        "--no-browser",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
        "--LabApp.news_url=None",
    ]
    options += [
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = [sys.executable, "-m", "plylab", "lab", str(folder), *options]
    with (
        subprocess.Popen(command, env=os.environ | homes) as server,
        sync_playwright() as playwright,
    ):
        try:
            wait_until(lambda: any(folder.glob("runtime/jpserver-*.html")))
            info = json.loads(next(folder.glob("runtime/jpserver-*.json")).read_text())
            page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(
                viewport={"width": 1400, "height": 900}
            )
            page.set_default_timeout(120_000)
            page.goto(f"{info['url']}lab/tree/boards.ipynb?token={info['token']}")
            expect(page.get_by_text("| Idle")).to_be_visible()
            run(page, "notebook:run-all-cells")
            expect(page.locator(".plylab-picture svg")).to_have_count(len(CELLS) - 1)
            yield page
        finally:
            server.terminate()


def run(page, command, **arguments):
    page.evaluate(
        "([name, args]) => { jupyterapp.commands.execute(name, args) }", [command, arguments]
    )


class Board:
    def __init__(self, page, index):
        self.all = page.locator(".plylab-board").nth(index)
        self.moves, self.status = self.all.locator("textarea"), self.all.locator(".plylab-status")
        self.reasons, self.error = (
            self.all.locator(".plylab-reasons"),
            self.all.locator(".plylab-error"),
        )

    def click(self, move):
        self.all.locator(f'[data-move="{move}"] > polygon[fill=transparent]').first.click()

    def choose(self, cell):
        self.all.locator(f'[data-cells="{cell}"] > polygon[fill=transparent]').click()

    def press(self, name):
        self.all.get_by_role("button", name=name, exact=True).click()

    def shoot(self, name):
        if folder := os.environ.get("PLYLAB_SCREENSHOTS"):
            self.all.screenshot(path=Path(folder) / f"{name}.png")


@pytest.mark.parametrize("index", range(len(GAMES)), ids=[type(game).__name__ for game in GAMES])
def test_a_game_is_clicked_to_its_end(page, index):
    board, end = Board(page, index), random_line(GAMES[index], 4)[-1]
    for ply, move in enumerate(end.history, 1):
        board.click(move)
        expect(board.moves).to_have_value(" ".join(end.history[:ply]))
    expect(board.status).to_contain_text(("Red ● wins", "Blue ◆ wins", "Green ▲ wins")[end.winner])
    expect(Board(page, SLOW).moves).to_have_value("")  # the other boards are their own
    board.shoot(type(GAMES[index]).__name__)


def test_undo_during_a_search_that_fills_in_live(page):
    board = Board(page, SLOW)
    board.click("4")
    expect(board.reasons).to_contain_text("<b>slow</b> sees it so")
    expect(board.reasons).not_to_have_text(board.reasons.text_content())
    board.press("Undo")
    expect(board.status).to_have_text("Red ● to move.")
    expect(board.moves).to_have_value("")


def test_an_agent_replies_and_analyzes_in_both_themes(page):
    board = Board(page, OPPONENT)
    board.click("G5")
    expect(board.reasons).to_contain_text("MCTS played")
    board.all.get_by_label("Analysis").select_option(label="MCTS")
    expect(board.reasons).to_contain_text("MCTS sees it so")
    expect(board.status).to_have_text("Red ● to move.")
    board.shoot("analysis")
    run(page, "apputils:change-theme", theme="JupyterLab Dark")
    expect(board.reasons.locator("td").first).to_have_css("color", re.compile(r"255, 255, 255"))
    expect(page.locator("#jupyterlab-splash")).to_have_count(0)
    board.shoot("dark")
    run(page, "apputils:change-theme", theme="JupyterLab Light")
    expect(board.reasons.locator("td").first).to_have_css("color", re.compile(r"0, 0, 0"))


def test_pasted_moves_exact_values_review_and_saving(page):
    board = Board(page, 3)
    board.moves.fill("a1, c2,\n<b>")
    board.press("Load")
    expect(board.error).to_contain_text('move 3 ("<b>") is unreadable')
    board.moves.fill("c2, a1,\nb1 d2 e1")
    board.press("Load")
    expect(board.moves).to_have_value("C2 A1 B1 D2 E1")
    board.all.get_by_label("Analysis").select_option(label="Perfect play")
    expect(board.reasons).to_contain_text("loss")
    board.press("Review")
    expect(board.all.locator(".plylab-review img")).to_be_visible()
    board.shoot("review")
    for kind, magic in (("SVG", b"<svg"), ("PNG", b"\x89PNG")):
        with page.expect_download() as download:
            board.press(f"Save {kind}")
        assert download.value.path().read_bytes().startswith(magic)
    board.all.locator(".noUi-handle").press("ArrowLeft")
    expect(board.status).to_contain_text("Red ● to move")
    board.click("D3")
    expect(board.moves).to_have_value("C2 A1 B1 D2 D3")


def test_agents_play_each_other_and_pause(page):
    board = Board(page, AGENTS)
    expect(board.status).to_contain_text("wins")
    board.press("Undo")
    expect(board.status).to_contain_text("(paused)")
    assert not pl.Hadron().position(board.moves.input_value()).is_over
    board.press("Play on")
    expect(board.status).to_contain_text("wins")
    board.press("New game")
    board.press("Pause")
    expect(board.status).to_contain_text("(paused)")


def test_breakthrough_is_played_by_clicking_a_pawn_and_then_its_target(page):
    board, end = Board(page, BREAKTHROUGH), random_line(gallery("Breakthrough")(6), 4)[-1]
    lit = board.all.locator("[data-move]")
    expect(lit).to_have_count(0)
    board.choose(25)  # b2
    expect(lit).to_have_count(3)
    board.shoot("Breakthrough")
    board.choose(24)  # a2 instead
    expect(lit).to_have_count(2)
    board.choose("")
    expect(lit).to_have_count(0)
    for ply, move in enumerate(end.history, 1):
        board.choose(6 * (6 - int(move[1])) + "abcdef".index(move[0]))
        board.click(move)
        expect(board.moves).to_have_value(" ".join(end.history[:ply]))
    expect(board.status).to_have_text(("White wins.", "Black wins.")[end.winner])


def test_kalah_is_played_by_clicking_pits(page):
    board, game = Board(page, KALAH), gallery("Kalah")()
    board.click("a3")  # its last seed falls into the store
    expect(board.moves).to_have_value("a3")
    expect(board.status).to_have_text("Red ● to move.")
    board.shoot("Kalah")
    board.press("Undo")
    expect(board.moves).to_have_value("")
    end = random_line(game, 4)[-1]
    for ply, move in enumerate(end.history, 1):
        board.click(move)
        expect(board.moves).to_have_value(" ".join(end.history[:ply]))
    expect(board.status).to_have_text(("Red ● wins.", "Blue ◆ wins.")[end.winner])


def test_pig_is_played_by_buttons_and_the_die_rolls_by_itself(page):
    board, state = Board(page, PIG), gallery("Pig")(goal=20).start()
    while not state.is_over:
        move = "roll" if "roll" in state.legal_moves and state.board[2] < 8 else "hold"
        board.press(move)
        face = " [1-6]" * (move == "roll")
        expect(board.moves).to_have_value(re.compile(f"^{' '.join([*state.history, move])}{face}$"))
        state = state.game.position(board.moves.input_value())
        if face:
            expect(board.status).to_contain_text(f"Rolled {state.history[-1]}.")
            expect(board.all.locator("svg")).to_contain_text("⚀⚁⚂⚃⚄⚅"[int(state.history[-1]) - 1])
            board.shoot("Pig")
    expect(board.status).to_have_text(("Red ● wins.", "Blue ◆ wins.")[state.winner])
    expect(board.all.get_by_label("Analysis")).not_to_contain_text("Perfect play")
