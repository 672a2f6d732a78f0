"""A game for people who have no Python: a GIF, or one page of HTML with a slider."""

import io
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple

import numpy as np
from PIL import Image

from plylab.errors import InputError
from plylab.jit.control import poll
from plylab.view.scene import Scene
from plylab.view.shapes import PAPER
from plylab.view.svg import render

PAGE = Template((Path(__file__).parent / "sharing.html").read_text("utf-8"))
MOST_FRAMES = 500  # of a GIF, all of which are in memory at once
SIDE, STRIP, DPI = 480, 52, 100  # pixels: the picture, and the text above and below it
LETTERS = 64  # in a line of that text
MILLISECONDS, LAST_MILLISECONDS = 800, 4000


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

    from plylab.view.plot import draw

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
