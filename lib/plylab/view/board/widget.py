"""The board to play and study on: the widget, and what each of its controls does."""

import sys
from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from plylab import renderer
from plylab.authoring import Game
from plylab.core import Agent, State, as_agent, check_seed
from plylab.errors import InputError, RulesError, one_of
from plylab.files import PathName, as_path, write_whole
from plylab.view.board import saving
from plylab.view.board.background import BackgroundWork
from plylab.view.board.board_html import BoardHtml
from plylab.view.board.kernel_events import KernelLink
from plylab.view.board.session import PERFECT, Session, read_source
from plylab.view.board.variations import write_lines
from plylab.view.draw.svg import as_image
from plylab.view.snapshots import Bundle, Snapshot, bundle_of

HERE = Path(__file__).parent
PDF = "application/pdf"


def _seats(game: Game, players: Any) -> list[Agent | None]:
    if not isinstance(players, list | tuple) or len(players) != game.players:
        raise InputError(f'{game!r} has {game.players} seats: list "human" or an agent for each')
    return [None if player == "human" else as_agent(player, game) for player in players]


class Board(anywidget.AnyWidget):
    """Click to move. Agents think in the background, and show their reasons as they go.

    source: a game, a state, or a row of `match.games`.
    players: "human" or an agent for each seat; all human by default.
    analyst: an agent, or "solver", whose scores are shown whenever no agent is to move.
    judge: the agent that estimates in a review, as for `pl.review`.
    seed: fixes the rolls of chance, which moves by itself.
    """

    _esm = (HERE / "board.js").read_text("utf-8")
    _css = (HERE / "board.css").read_text("utf-8")
    _page = traitlets.Unicode((HERE / "board.html").read_text("utf-8")).tag(sync=True)
    _parts = traitlets.Dict().tag(sync=True)
    _busy = traitlets.Bool().tag(sync=True)
    # Colab shows nothing that another thread sends, so there the page asks while work goes on.
    _polls = traitlets.Bool().tag(sync=True)

    def __init__(
        self,
        source: Any,
        players: Sequence[Any] | None = None,
        *,
        analyst: Any = None,
        judge: Any = None,
        seed: int | None = None,
    ) -> None:
        opened = read_source(source)
        game = opened.state.game
        seats = _seats(game, ["human"] * game.players if players is None else players)
        analyst = PERFECT if analyst == "solver" else analyst
        analyst = None if analyst is None else as_agent(analyst, game)
        judge = None if judge is None else as_agent(judge, game)
        session = Session(opened, seats, analyst, judge, check_seed(seed))
        self._html = BoardHtml(session)
        super().__init__(_polls="google.colab" in sys.modules)
        self._downloads: list[dict[str, str]] = []
        self._session, self._snapshot = session, Snapshot(self, "play")
        self._is_watched, self._pictured = False, opened.state
        self._link = KernelLink(session, partial(setattr, self, "_busy"))
        self.on_msg(lambda _, request, *buffers: self._handle(**request))
        session.on_change = self._draw
        session.change()

    @property
    def state(self) -> State:
        """The position on show."""
        return self._session.state

    @property
    def text(self) -> str:
        """All lines on the board, as `load` reads them."""
        with self._session.lock:
            return write_lines(self._session.tree)

    def play(self, move: Any) -> None:
        """Make a move, as a click would."""
        self._do(self._session.play, move)

    def undo(self) -> None:
        """Go back to the last turn of a human, or to before `new_game` or `load`."""
        self._do(self._session.undo)

    def new_game(self) -> None:
        """Start again. A running search is cancelled."""
        self._do(self._session.new_game)

    def load(self, text: str) -> None:
        """Add moves, with any variations in brackets, and make them the main line."""
        if not isinstance(text, str):
            raise InputError(f"{text!r} is no text: give moves, or what a saved .txt file holds")
        self._do(self._session.load, text)

    def save(self, path: PathName, *, heat: bool = False) -> None:
        """Write the game as .gif or .html, all lines as .txt, or the position as .svg or .png.

        heat: whether each position of a GIF or a page has a heat map.
        """
        path = as_path("path", path)
        kind = one_of("suffix", path.suffix[1:].lower(), saving.FILES)
        with self._session.lock:
            make = saving.maker(self._session, self._html.names, kind, heat)
        write_whole(path, make())

    def close(self) -> None:
        """Stop any search and remove the board."""
        if hasattr(self, "_link") and self.comm is not None:
            self._session.on_change = lambda: None
            self._link.sleep()
            self._snapshot.update(None)
        super().close()

    def _do(self, action: Callable[..., Any], *args: Any) -> None:
        with self._session.lock:
            if self.comm is not None:
                self._link.wake()
            action(*args)

    def _handle(self, do: str, on: Any = None, at: int | None = None) -> None:
        """A request from the page, which showed the node `at`. An error here would vanish."""
        session = self._session
        actions: dict[str, Callable[[], Any]] = {
            "move": lambda: session.play(on),
            "cells": lambda: session.choose(tuple(map(int, on.split()))),
            "undo": session.undo,
            "new": session.new_game,
            "pause": session.toggle,
            "menu": lambda: self._choose(*on),
            "go": lambda: session.go(session.tree.nodes[int(on)]),
            "ply": lambda: session.go(session.end.line()[min(int(on), session.end.ply)]),
            "step": lambda: session.step(on),
            "promote": session.promote,
            "load": lambda: self._take(on),
            "review": lambda: self._review(on),
            "recall": lambda: session.recall(int(on)),
            "point": lambda: self._point(on),
            "save": lambda: self._download(*on),
            "seen": self._see,
        }
        with session.lock:
            if do == "left":
                self._link.sleep()
            elif do == "poll":
                self._draw()
                self.send_state("_parts")
                self._deliver()
            elif do not in ("move", "cells") or at == session.node.number:
                try:
                    self._do(actions[do])
                except Exception as error:
                    session.fail(error)

    def _choose(self, number: int, choice: int) -> None:
        menu = self._html.menus[number]
        menu.choose(menu.choices[choice])

    def _take(self, text: str) -> None:
        self._session.load(text)
        self.send({"do": "taken"})

    def _review(self, typed: str | None) -> None:
        if typed:
            self._take(typed)
        self._session.start_review()

    def _point(self, move: str) -> None:
        self._html.pointed = move
        self._draw()

    def _download(self, kind: str, heat: bool) -> None:
        session, (stem, mime) = self._session, saving.FILES[kind]
        make = saving.maker(session, self._html.names, kind, heat)

        def send(content: bytes) -> None:
            file = {"name": f"{stem}.{kind}", "type": mime, "base64": b64encode(content).decode()}
            self._downloads.append({"do": "save", **file})
            if not self._polls:
                self._deliver()
            self._draw()

        label, work = f"Saving {stem}.{kind}…", BackgroundWork(session.lock, session.fail)
        session.saving = [other for other in session.saving if other.label] + [work]
        work.start(label, lambda: partial(send, make()))
        self._draw()

    def _deliver(self) -> None:
        while self._downloads:
            self.send(self._downloads.pop(0))

    def _see(self) -> None:
        """Somebody watches, so the notebook's still picture follows the game from here on."""
        self._is_watched = True
        self._draw()

    def _draw(self) -> None:
        is_working = any(work.label for work in self._session.works)
        self._parts = self._html.parts() | {"working": is_working}
        if self._is_watched and self._pictured is not self.state:
            self._snapshot.update(self._picture())

    def _picture(self, for_print: bool = False) -> Bundle:
        """A PDF is too slow to make at every move, so after one LaTeX gets the diagram."""
        self._pictured = state = self.state
        try:
            picture = bundle_of(as_image(state), f"{self!r}\n{state}")
            return picture | ({PDF: renderer.find("as_pdf")(state)} if for_print else {})
        except RulesError:  # the board shows it
            return bundle_of("", repr(self))

    def __repr__(self) -> str:
        return f"Board({self.state!r})"

    def _ipython_display_(self) -> None:
        if self.comm is not None and (shown := self._repr_mimebundle_()):
            self._link.settle()
            self._snapshot.show(*shown, self._picture(for_print=True))
