"""The files that a board saves: a position, all of its lines, or a game as a GIF or a page."""

import io
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple

import numpy as np
from PIL import Image

from plylab.agents.mcts import MCTS
from plylab.agents.perfect import Perfect
from plylab.core import CHANCE, Agent
from plylab.errors import InputError
from plylab.jit import poll
from plylab.view import words
from plylab.view.board.session import Session
from plylab.view.board.variations import Node, Thought, write_lines
from plylab.view.draw.picture import layout
from plylab.view.draw.scene import Scene, scene
from plylab.view.draw.shapes import PAPER
from plylab.view.draw.svg import as_svg, render

PAGE = Template((Path(__file__).parent / "sharing.html").read_text("utf-8"))
MOST_FRAMES = 500  # of a GIF, all of which are in memory at once
SIDE, STRIP, DPI = 480, 52, 100  # pixels: the picture, and the text above and below it
LETTERS = 64  # in a line of that text
MILLISECONDS, LAST_MILLISECONDS = 800, 4000
FILES = {  # by suffix: the name of a download, and its type
    "svg": ("position", "image/svg+xml"),
    "png": ("position", "image/png"),
    "gif": ("game", "image/gif"),
    "html": ("game", "text/html"),
    "txt": ("lines", "text/plain"),
}


class Frame(NamedTuple):
    """One position of a shared game."""

    picture: Scene
    caption: str


def page(title: str, frames: Sequence[Frame], moves: str) -> bytes:
    """A page that needs no other file."""
    figures = "\n".join(
        f"<figure>{render(picture)}<figcaption>{escape(caption)}</figcaption></figure>"
        for picture, caption in frames
    )
    parts = {"title": escape(title), "moves": escape(moves), "last": len(frames) - 1}
    return PAGE.substitute(parts, figures=figures).encode()


def require_few(frames: int) -> None:
    """Refuse a game that is too long for a GIF."""
    if frames > MOST_FRAMES:
        raise InputError(f"a GIF holds {MOST_FRAMES} positions, not {frames}: save it as HTML")


def _image(title: str, frame: Frame) -> Image.Image:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    from plylab.view.draw.axes import draw

    poll()
    across, down = frame.picture.high - frame.picture.low
    height = round(SIDE * min(1, down / across)) + 2 * STRIP
    figure, strip = Figure((SIDE / DPI, height / DPI), DPI, facecolor=PAPER), STRIP / height
    draw(frame.picture, figure.add_axes((0, strip, 1, 1 - 2 * strip)))
    above = [textwrap.shorten(line, LETTERS, placeholder="…") for line in title.splitlines()[:2]]
    below = textwrap.wrap(frame.caption, LETTERS, max_lines=3, placeholder="…")
    for lines, y in ((above, 1 - strip / 2), (below, strip / 2)):
        figure.text(0.5, y, "\n".join(lines), size=9, ha="center", va="center", parse_math=False)
    (canvas := FigureCanvasAgg(figure)).draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    return image.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)


def gif(title: str, frames: Sequence[Frame]) -> bytes:
    """An animation that rests on the last position, and begins again."""
    low = np.min([frame.picture.low for frame in frames], axis=0)
    high = np.max([frame.picture.high for frame in frames], axis=0)
    images = [_image(title, Frame(replace(p, low=low, high=high), text)) for p, text in frames]
    for image in images:
        image.info["duration"] = LAST_MILLISECONDS if image is images[-1] else MILLISECONDS
    buffer = io.BytesIO()
    images[0].save(buffer, "gif", save_all=True, append_images=images[1:], loop=0)
    return buffer.getvalue()


def _title(end: Node, names: Sequence[str]) -> str:
    """The game, and on a second line who played each seat."""
    line, seats = end.line(), []
    for seat, name in enumerate(names):
        movers = [
            by for node, by in zip(line, end.names()[1:], strict=False) if node.state.player == seat
        ]
        movers = list(dict.fromkeys(filter(None, end.players[seat : seat + 1] or movers)))
        seats += [f"{name} {' and '.join(movers)}"] * bool(movers)
    return f"{end.state.game!r}\n{', '.join(seats)}".strip()


def _frame(node: Node, names: Sequence[str], analyst: Agent | None, end: Node) -> Frame:
    """With an `analyst` it has a heat map: one that the board has shown, or else a new one."""
    poll()
    state, thought = node.state, None
    if analyst is not None and not state.is_over and state.player != CHANCE:
        thought = node.thought or node.analysis
        thought = thought or Thought(
            analyst.name, state, analyst.reasons(state, 0), isinstance(analyst, Perfect)
        )
    parts = [
        f"Ply {node.ply}.",
        words.played(node, names, end),
        words.ending(node, names, layout(state).ending) if node is end else "",
        f"Scores by {thought.name}." if thought else "",
    ]
    return Frame(scene(state, thought.heat if thought else None), " ".join(filter(None, parts)))


def _game(kind: str, end: Node, names: Sequence[str], analyst: Agent | None) -> bytes:
    title, frames = _title(end, names), [_frame(node, names, analyst, end) for node in end.line()]
    if kind == "gif":
        return gif(title, frames)
    return page(title, frames, " ".join(end.state.history))


def maker(session: Session, names: Sequence[str], kind: str, heat: bool) -> Callable[[], bytes]:
    """The way to a file of the board as it is at this moment, however long that takes."""
    if kind == "txt":
        return write_lines(session.tree).encode
    if kind == "svg":
        return as_svg(session.state, session.heat).encode
    if kind == "png":
        from plylab.view.draw.axes import as_png

        return partial(as_png, session.state, session.heat)
    if kind == "gif":
        require_few(session.end.ply + 1)
    analyst = session.analyst if isinstance(session.analyst, Agent) else MCTS(name="MCTS")
    return partial(_game, kind, session.end, names, analyst if heat else None)
