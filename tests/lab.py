"""JupyterLab as `plylab lab` starts it, and a board in it as Playwright sees it."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import nbformat
from helpers import wait_until
from playwright.sync_api import expect

expect.set_options(timeout=120_000)
SETTINGS = {
    "notebook-extension/tracker": '{"windowingMode": "none"}',
    "apputils-extension/notification": '{"fetchNews": "false"}',
}
OPTIONS = [
    "--no-browser",
    "--ip=127.0.0.1",
    "--port=0",
    "--expose-app-in-browser",
    "--LabApp.news_url=None",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]


@contextmanager
def serving(folder):
    """A server on `folder`. It gives the function that writes a notebook and tells its address."""
    for name, text in SETTINGS.items():
        path = folder / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(text)
    homes = {
        f"JUPYTER_{kind}_DIR": str(folder / kind.lower()) for kind in ("CONFIG", "RUNTIME", "DATA")
    }

    def address(name, sources):
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, folder / f"{name}.ipynb")
        info = json.loads(next(folder.glob("runtime/jpserver-*.json")).read_text())
        return f"{info['url']}lab/workspaces/{name}/tree/{name}.ipynb?token={info['token']}"

    command = [sys.executable, "-m", "plylab", "lab", str(folder), *OPTIONS]
    with subprocess.Popen(command, env=os.environ | homes) as server:
        try:
            wait_until(lambda: any(folder.glob("runtime/jpserver-*.html")))
            yield address
        finally:
            server.terminate()


def open_notebook(browser, address, **options):
    page = browser.new_page(viewport={"width": 1280, "height": 900}, **options)
    page.set_default_timeout(120_000)
    page.goto(address)
    expect(page.get_by_text("| Idle")).to_be_visible()
    return page


def run(page, command, **arguments):
    page.evaluate(
        "([name, args]) => { jupyterapp.commands.execute(name, args) }", [command, arguments]
    )


def on_cell(page, index, command, source=None):
    """Give a command for one cell, which first gets this source."""
    page.evaluate(
        """([index, source]) => {
            const notebook = jupyterapp.shell.currentWidget.content;
            notebook.activeCellIndex = index;
            if (source !== null) notebook.activeCell.model.sharedModel.setSource(source);
        }""",
        [index, source],
    )
    run(page, command)


class Board:
    """The board under a cell. Its parts are attributes, by the names in `board.html`."""

    def __init__(self, page, index):
        self.page, self.cell = page, page.locator(".jp-CodeCell").nth(index)
        self.all = self.cell.locator(".plylab-board")
        self.box, self.notice = self.all.locator("textarea"), self.all.locator(".notice")

    @classmethod
    def of(cls, page, source, index=1):
        """Run this source in a cell, and wait until its board takes clicks."""
        board, before = cls(page, index), page.locator(".jp-InputPrompt").nth(index).inner_text()
        on_cell(page, index, "notebook:run-cell", source)
        prompt = board.cell.locator(".jp-InputPrompt")
        expect(prompt).not_to_have_text(before)
        expect(prompt).not_to_have_text("[*]:")
        expect(board.button("Undo")).to_be_enabled()
        return board

    def __getattr__(self, name):
        return self.all.locator(f'[data-part="{name}"]')

    def target(self, move):
        return self.all.locator(f'[data-move="{move}"] > polygon[fill=transparent]').first

    def click(self, move):
        self.target(move).click()

    def choose(self, cell):
        self.all.locator(f'[data-cells="{cell}"] > polygon[fill=transparent]').click()

    def button(self, name):
        return self.all.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def select(self, menu, label):
        self.all.get_by_label(menu, exact=True).select_option(label=label)

    def download(self, kind):
        with self.page.expect_download() as download:
            self.press(f"Save {kind}")
        return download.value.path().read_bytes()

    def shoot(self, name):
        if folder := os.environ.get("PLYLAB_SCREENSHOTS"):
            self.all.screenshot(path=Path(folder) / f"{name}.png")
            self.page.screenshot(path=Path(folder) / f"{name}-page.png")
