"""The board in real JupyterLab, 1280 pixels wide with the file browser open, in headless browsers.

The tests share a kernel. Set PLYLAB_SCREENSHOTS to a folder to keep pictures of what they see.
"""

import os
import re
import shutil

import plylab as pl
import pytest
from helpers import GAMES, gallery, random_line, wait_until
from lab import Board, on_cell, open_notebook, run, serving
from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("PLYLAB_CHROMIUM") or shutil.which("chromium")
FIREFOX = os.environ.get("PLYLAB_FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(
    not CHROMIUM, reason="no chromium on PATH, and PLYLAB_CHROMIUM is not set"
)

SETUP = """
import pathlib, sys, time
import plylab as pl
sys.path.append("notebooks")

def wait_for(name):
    while not pathlib.Path(name).exists():
        time.sleep(0.02)

def gated(state, rng):
    wait_for("gate")
    return "1"

def endless(state, rng):
    try:
        pathlib.Path("thinking").touch()
        wait_for("nothing")
    finally:
        pathlib.Path("thinking").unlink()
"""
RUN, CLEAR = "notebook:run-cell", "notebook:clear-cell-output"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def address(folder):
    with serving(folder) as address:
        yield address


@pytest.fixture(scope="module")
def page(address):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = open_notebook(browser, address("boards", [SETUP, "", ""]), has_touch=True)
        on_cell(page, 0, RUN)
        yield page


@pytest.mark.parametrize("game", GAMES, ids=lambda game: type(game).__name__)
def test_a_game_is_clicked_to_its_end(page, game):
    board, end = Board.of(page, f"pl.Board(pl.{game!r})"), random_line(game, 4)[-1]
    for ply, move in enumerate(end.history, 1):
        board.click(move)
        expect(board.box).to_have_value(" ".join(end.history[:ply]))
    expect(board.status).to_contain_text(("Red ●", "Blue ◆", "Green ▲")[end.winner] + " wins: ")
    board.shoot(type(game).__name__)


def test_a_double_click_plays_one_move_on_its_own_board(page):
    other, board = (Board.of(page, "pl.Board(pl.ConnectX())", index) for index in (2, 1))
    board.target("4").hover()
    for count in (1, 2):  # the second half comes after the board has answered the first
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(board.played).to_contain_text("played 4")
    board.click("5")
    expect(board.box).to_have_value("4 5")
    expect(other.box).to_have_value("")
    on_cell(page, 2, CLEAR)


def test_the_keyboard_keeps_its_place_after_a_move_in_hadron(page):
    board = Board.of(page, "pl.Board(pl.Hadron(5))")
    board.all.locator('[data-move="C3"]').focus()
    for line in ("C3", "C3 A1"):
        page.keyboard.press("Enter")
        expect(board.box).to_have_value(line)


def test_variations_by_clicks_and_keys(page):
    board = Board.of(page, "pl.Board(pl.ConnectX().position('4453'))")
    board.moves.get_by_text("5", exact=True).click()
    page.keyboard.press("ArrowLeft")
    expect(board.ply).to_have_text("Ply 2")
    board.click("1")
    expect(board.moves.locator(".variation [aria-current]")).to_have_text("1")
    for key, line, ply in [
        ("ArrowUp", "4 4 5 3", 3),
        ("ArrowDown", "4 4 1", 3),
        ("Escape", "4 4 5 3", 2),
        ("End", "4 4 5 3", 4),
    ]:
        page.keyboard.press(key)
        expect(board.box).to_have_value(line)
        expect(board.ply).to_have_text(f"Ply {ply}")
    expect(board.cell).to_have_class(re.compile("jp-mod-active"))  # the notebook saw no key
    text = board.download("text").decode()
    board = Board.of(page, "pl.Board(pl.ConnectX())")
    board.box.fill(text)
    board.press("Load")
    board.moves.locator(".variation").get_by_text("1", exact=True).click()
    board.press("To the main line")
    expect(board.ply).to_have_text("Ply 2")


def test_no_key_in_a_board_reaches_the_notebook(page):
    board = Board.of(page, "pl.Board(pl.ConnectX())")
    cells, prompt = page.locator(".jp-CodeCell"), board.cell.locator(".jp-InputPrompt").inner_text()
    board.box.fill("4 4 5 ( 3 )")
    board.box.press("Shift+Enter")
    expect(board.ply).to_have_text("Ply 3")
    board.moves.locator(".variation").get_by_text("3", exact=True).click()
    board.press("To the main line")  # which hides the button that has the focus
    menu = board.all.get_by_label("Judge", exact=True)
    for control in (None, board.all, board.button("Review"), menu):
        if control:
            control.focus()
        for key in ("x", "m", "d", "d", "b", "Control+Enter", "ArrowDown"):
            page.keyboard.press(key)
    expect(menu).to_be_focused()
    expect(cells).to_have_count(3)
    expect(board.cell.locator(".jp-InputPrompt")).to_have_text(prompt)
    expect(board.moves.locator(".variation")).to_have_count(1)


def test_no_button_moves_as_a_game_goes_on(page):
    def places():
        buttons = board.all.locator("button[data-do], select").all()
        corner = board.all.bounding_box()
        boxes = (button.evaluate("b => b.getBoundingClientRect().toJSON()") for button in buttons)
        return [(round(box["x"] - corner["x"]), round(box["y"] - corner["y"])) for box in boxes]

    board = Board.of(page, "from games.othello import Othello; pl.Board(Othello())")
    before = places()
    board.box.fill("c4c3f5b4a4a5c2a3")
    board.press("Load")
    board.button("pass").dblclick()
    expect(board.ply).to_have_text("Ply 9")
    board.press("Pause")
    board.press("Back")
    board.select("Analysis", "MCTS(simulations=100000)")
    board.box.fill("nonsense " * 30)
    board.press("Load")
    expect(board.error).to_contain_text("unreadable")
    assert places() == before
    board.shoot("Othello")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "record", "moves"),
    [
        ("Hex(5)", "(;FF[4]GM[11]SZ[5]C[hi]\n;B[b1];W[swap-pieces];B[c3])", "b1 swap c3"),
        ("Breakthrough(5)", "1. a2-a3 b4xa3", "a2a3 b4a3"),
        ("Kalah()", "5 1 1", "a5 b1 a1"),
    ],
)
def test_a_pasted_record_is_studied_and_new_game_is_undone(page, game, record, moves):
    name = game.partition("(")[0]
    opened = f"pl.Board({game}, analyst=pl.MCTS(simulations=2000, solve=True, name='MCTS'))"
    board = Board.of(page, f"from games.{name.lower()} import {name}; {opened}")
    board.box.fill(record)
    board.press("Load")
    expect(board.box).to_have_value(moves)
    board.button("New game").dblclick()
    expect(board.box).to_have_value("")
    board.press("Undo")
    expect(board.box).to_have_value(moves)
    expect(board.picture).to_contain_text("Chance to win")
    board.shoot(f"{name}-studied")


def test_an_agents_move_leaves_typed_text_alone(page, folder):
    board = Board.of(page, "pl.Board(pl.ConnectX(), [gated, 'human'])")
    board.box.fill("4 4")
    (folder / "gate").touch()
    expect(board.played).to_have_text("Red ● (gated) played 1.")
    expect(board.box).to_have_value("4 4")
    board.box.press("Escape")
    expect(board.box).to_have_value("1")


def test_undo_during_a_search_that_fills_in_live(page):
    board = Board.of(
        page, "pl.Board(pl.Y(5), ['human', pl.MCTS(seconds=3600, name='<b>slow</b>')])"
    )
    board.click("A1")
    expect(board.thinker).to_have_text("<b>slow</b> sees it so:")
    expect(board.reasons).not_to_have_text(board.reasons.text_content())
    board.press("Undo")
    expect(board.status).to_have_text("Red ● to move.")
    expect(board.box).to_have_value("")


def test_an_agent_replies_and_shows_its_lines_whole_in_both_themes(page):
    players = "['human', pl.MCTS(simulations=200_000, name='MCTS')]"
    board = Board.of(page, f"pl.Board(pl.Y(9).position('E3 F4 F3 G3'), {players}, seed=1)")
    board.click("G5")
    expect(board.thinker).to_contain_text("MCTS played")
    board.select("Analysis", "MCTS")
    expect(board.thinker).to_have_text("MCTS sees it so:")
    expect(board.status).to_have_text("Red ● to move.")
    line = board.reasons.locator("td:last-child").first
    line.hover()
    steps = board.picture.locator("circle[stroke] + text").filter(has_text=re.compile(r"^\d+$"))
    expect(steps).to_have_count(len(line.inner_text().split()))
    expect(board.played).to_contain_text("On the picture: the line with")
    for part in (board.all, board.reasons, line):
        assert part.evaluate("part => part.scrollWidth <= part.clientWidth")
    board.shoot("analysis")
    board.status.hover()
    expect(steps).to_have_count(0)
    for theme, ink in (("Dark", "255, 255, 255"), ("Light", "0, 0, 0")):
        run(page, "apputils:change-theme", theme=f"JupyterLab {theme}")
        expect(line).to_have_css("color", re.compile(ink))
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        board.shoot(theme)


def test_pasted_moves_are_reviewed_and_the_graph_leads_to_the_better_move(page):
    board = Board.of(page, "pl.Board(pl.Y(3).position('B1'))")
    board.box.fill("a1, c2,\n<b>")
    board.press("Review")
    expect(board.error).to_contain_text('move 3 ("<b>") is unreadable')
    board.box.fill("a1, c2,\nc1 b1 c3 b2")
    board.press("Review")
    expect(board.box).to_have_value("A1 C2 C1 B1 C3 B2")
    board.all.get_by_label("Ply", exact=True).fill("3")
    expect(board.verdict).to_contain_text("Ply 1 lost the game: Red played A1;")
    expect(board.ply).to_have_text("Ply 3")
    board.graph.locator("g").first.click()
    expect(board.advice).to_contain_text("wins in 5")
    board.select("Analysis", "Perfect play")
    expect(board.picture).to_contain_text("loses")
    board.shoot("review")


def test_files_are_downloaded_and_the_page_needs_no_network(page, folder):
    board = Board.of(page, "pl.Board(pl.Y(3).position('A1 B1'), analyst=pl.Random(name='<b>'))")
    for kind, magic in (("SVG", b"<svg"), ("PNG", b"\x89PNG"), ("GIF", b"GIF89a")):
        assert board.download(kind).startswith(magic)
    board.all.get_by_label("heat maps").check()
    (folder / "game.html").write_bytes(board.download("HTML"))
    with page.context.browser.new_page(offline=True) as reader:
        requests = []
        reader.on("request", lambda request: requests.append(request.url))
        reader.goto((folder / "game.html").as_uri())
        reader.get_by_label("Ply").fill("2")
        reader.get_by_label("Back").click()
        expect(reader.locator("figcaption:visible")).to_have_text(
            "Ply 1. Red ● played A1. Scores by <b>."
        )
        assert requests == [reader.url]


def test_agents_play_each_other_and_pause(page):
    board = Board.of(page, "pl.Board(pl.Hadron(3), [pl.Random(), pl.Random()])")
    expect(board.status).to_contain_text("wins")
    board.press("Undo")
    expect(board.status).to_contain_text("(paused)")
    assert not pl.Hadron(3).position(board.box.input_value()).is_over
    board.press("Play on")
    expect(board.status).to_contain_text("wins")
    board.press("New game")
    board.press("Pause")
    expect(board.status).to_contain_text("(paused)")


def test_a_walk_by_touch(page):
    board = Board.of(page, "pl.Board(pl.Y(3))")
    for ply, move in enumerate(("A1", "C2"), 1):
        board.target(move).tap()
        expect(board.ply).to_have_text(f"Ply {ply}")
    board.select("Analysis", "Perfect play")
    board.reasons.locator("td").first.tap()
    expect(board.picture.locator("circle[stroke] + text").last).to_have_text("1")
    board.moves.get_by_text("A1").tap()
    expect(board.ply).to_have_text("Ply 1")
    with page.expect_download() as download:
        board.button("Save SVG").tap()
    assert download.value.path().read_bytes().startswith(b"<svg")


@pytest.mark.slow
@pytest.mark.skipif(not FIREFOX, reason="no firefox on PATH, and PLYLAB_FIREFOX is not set")
def test_a_walk_in_firefox(address, tmp_path):
    """By Mozilla's own driver, since Playwright's wants a build of its own."""
    from marionette_driver.marionette import Marionette

    def find(selector, text=""):
        script = "return [...document.querySelectorAll(arguments[0])].find((element) => "
        script += "element.textContent.includes(arguments[1]) && !element.disabled)"
        wait_until(lambda: firefox.execute_script(script, [selector, text]))
        return firefox.execute_script(script, [selector, text])

    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    firefox = Marionette(bin=FIREFOX, headless=True, prefs=prefs, gecko_log=str(tmp_path))
    try:
        firefox.start_session()
        firefox.set_window_rect(width=1280, height=900)
        firefox.navigate(address("firefox", ["import plylab as pl; pl.Board(pl.Y(3))"]))
        find(".jp-StatusBar-TextItem", "| Idle")
        find('.jp-NotebookPanel-toolbar [data-command="notebook:run-cell-and-select-next"]').click()
        find('.plylab-board [data-do="undo"]')
        for move in ("A1", "C2"):
            find(f'[data-move="{move}"] > polygon[fill=transparent]').click()
            find('[data-part="played"]', f"played {move}")
        find('[aria-label="Analysis"] option', "Perfect play").click()
        find(".plylab-board svg text", "loses")
        find('[aria-label="Save HTML"]').click()
        page = tmp_path / "game.html"
        wait_until(lambda: page.exists() and page.read_bytes().endswith(b"</html>\n"))
        if shots := os.environ.get("PLYLAB_SCREENSHOTS"):
            with open(f"{shots}/firefox.png", "wb") as file:
                firefox.save_screenshot(file)
    finally:
        firefox.cleanup()


# Games that move pieces, take extra turns or roll dice.


@pytest.mark.slow
def test_breakthrough_is_played_by_clicking_a_pawn_and_then_its_target(page):
    board = Board.of(page, "from games.breakthrough import *; pl.Board(Breakthrough(6))")
    lit, end = board.all.locator("[data-move]"), random_line(gallery("Breakthrough")(6), 4)[-1]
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
        expect(board.box).to_have_value(" ".join(end.history[:ply]))
    expect(board.status).to_contain_text(("White wins", "Black wins")[end.winner])


@pytest.mark.slow
def test_kalah_is_played_by_clicking_pits(page):
    board = Board.of(page, "from games.kalah import Kalah; pl.Board(Kalah())")
    board.click("a3")  # its last seed falls into the store
    expect(board.box).to_have_value("a3")
    expect(board.status).to_have_text("Red ● to move.")
    board.shoot("Kalah")
    board.press("Undo")
    expect(board.box).to_have_value("")
    end = random_line(gallery("Kalah")(), 4)[-1]
    for ply, move in enumerate(end.history, 1):
        board.click(move)
        expect(board.box).to_have_value(" ".join(end.history[:ply]))
    expect(board.status).to_contain_text(("Red ● wins", "Blue ◆ wins")[end.winner])


@pytest.mark.slow
def test_2048_is_played_by_the_arrow_keys(page):
    board = Board.of(page, "from games.twenty48 import Twenty48; pl.Board(Twenty48(), seed=1)")
    expect(board.ply).to_have_text("Ply 2")
    board.picture.click()
    for ply in range(4, 40, 2):
        state = gallery("Twenty48")().position(board.box.input_value())
        page.keyboard.press(f"Arrow{state.legal_moves[0].title()}")
        expect(board.ply).to_have_text(f"Ply {ply}")
    state = state.game.position(board.box.input_value())
    assert state.points[0] > 0
    expect(board.picture).to_contain_text(f"Points: {state.points[0]:,.0f}")
    board.shoot("2048")


@pytest.mark.slow
def test_amazons_is_clicked_in_three_steps(page):
    board = Board.of(page, "from games.amazons import Amazons; pl.Board(Amazons(6))")
    end = random_line(gallery("Amazons")(6), 4)[-1]
    for ply, move in enumerate(end.history, 1):
        board.click(move)
        expect(board.box).to_have_value(" ".join(end.history[:ply]))
        if ply == 14:
            board.shoot("Amazons")
    expect(board.status).to_contain_text(("White wins", "Black wins")[end.winner])


@pytest.mark.slow
def test_pig_is_played_by_buttons_and_the_die_rolls_by_itself(page):
    board = Board.of(page, "from games.pig import Pig; pl.Board(Pig(goal=20), seed=1)")
    state = gallery("Pig")(goal=20).start()
    while not state.is_over:
        move = "roll" if "roll" in state.legal_moves and state.board[2] < 8 else "hold"
        board.press(move)
        face = " [1-6]" * (move == "roll")
        expect(board.box).to_have_value(re.compile(f"^{' '.join([*state.history, move])}{face}$"))
        state = state.game.position(board.box.input_value())
        if face:
            expect(board.played).to_contain_text(f"Rolled {state.history[-1]}.")
            expect(board.picture).to_contain_text("⚀⚁⚂⚃⚄⚅"[int(state.history[-1]) - 1])
            board.shoot("Pig")
    expect(board.status).to_contain_text(("Red ● wins", "Blue ◆ wins")[state.winner])
    expect(board.all.get_by_label("Analysis")).to_contain_text("Perfect play")


# A board's life.


def test_running_the_cell_again_clearing_it_and_interrupt_stop_the_agents(page, folder):
    thinking, source = (folder / "thinking").exists, "pl.Board(pl.ConnectX(), [endless, 'human'])"
    Board.of(page, source)
    wait_until(thinking)
    on_cell(page, 1, RUN, "wait_for('again')")  # so that the page's word cannot get through
    wait_until(lambda: not thinking())
    (folder / "again").touch()
    expect(page.locator(".jp-InputPrompt").nth(1)).not_to_have_text("[*]:")
    Board.of(page, f"board = {source}; board")
    wait_until(thinking)
    on_cell(page, 1, CLEAR)
    wait_until(lambda: not thinking())
    board = Board.of(page, "board")  # on show again, it plays on
    for is_busy in (False, True):
        wait_until(thinking)
        if is_busy:
            on_cell(page, 2, RUN, "try: wait_for('nothing')\nexcept KeyboardInterrupt: pass")
            expect(board.notice).to_contain_text("busy")
        run(page, "notebook:interrupt-kernel")
        expect(board.status).to_have_text("Red ● to move (paused).")
        wait_until(lambda: not thinking())
        board.press("Play on")
    on_cell(page, 1, CLEAR)


def test_during_run_all_a_board_says_so_and_takes_no_clicks(page, folder):
    on_cell(page, 2, CLEAR, "wait_for('done')")
    on_cell(page, 1, "notebook:run-all-below", "pl.Board(pl.ConnectX())")
    board = Board(page, 1)
    expect(board.notice).to_contain_text("The kernel is busy")
    expect(board.button("Undo")).to_be_disabled()
    for move in "123":
        board.target(move).click(force=True)
        board.target(move).dispatch_event("mousedown")
    board.shoot("busy")
    (folder / "done").touch()
    expect(board.notice).to_be_hidden()
    board.click("4")
    expect(board.box).to_have_value("4")


def test_without_its_kernel_a_board_says_so_and_a_saved_one_is_a_still_picture(page):
    board, stills = Board.of(page, "pl.Board(pl.ConnectX())"), page.locator(".plylab-still")
    on_cell(page, 2, RUN, "pl.explore(lambda size=2: f'size is {size}', size=(0, 5))")
    page.locator(".noUi-handle").press("ArrowRight")
    board.click("4")
    expect(stills.locator("img")).to_have_attribute("alt", re.compile(r"position\('4'\)"))
    expect(stills.last).to_contain_text("size is 3")
    expect(stills.locator("visible=true")).to_have_count(0)
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(board.notice).to_contain_text("kernel is gone: run the cell again")
    expect(board.button("Undo")).to_be_disabled()
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.reload()
    expect(page.get_by_text("model not found")).to_have_count(2)  # so the notebook is trusted
    expect(page.get_by_text("model not found").locator("visible=true")).to_have_count(0)
    expect(stills.locator("img")).to_be_visible()
    expect(stills.first).to_contain_text("Run the cell to play")
    expect(stills.last).to_be_visible()
    expect(stills.last).to_contain_text("size is 3")
    if shots := os.environ.get("PLYLAB_SCREENSHOTS"):
        page.screenshot(path=f"{shots}/reopened.png")
    on_cell(page, 0, RUN)
