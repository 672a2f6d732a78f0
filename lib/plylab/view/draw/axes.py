"""A position on a matplotlib axis, as vectors that scale with it."""

import io
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, PathPatch, Polygon
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from plylab.core import State
from plylab.view.draw.scene import Scene, scene
from plylab.view.draw.shapes import Label, Mark


@lru_cache(maxsize=1000)
def _outline(text: str) -> TextPath:
    return TextPath((0, 0), text.replace("$", r"\$"), size=1)


def _patch(mark: Mark, points_per_unit: float) -> Circle | Polygon | PathPatch:
    if isinstance(mark, Label):
        outline = _outline(mark.text)
        middle = (outline.vertices[:, 0].min() + outline.vertices[:, 0].max()) / 2
        sized = Affine2D().translate(-middle, -0.36).scale(mark.size, -mark.size)
        path = sized.translate(*mark.at).transform_path(outline)
        return PathPatch(path, facecolor=mark.color, linewidth=0, snap=False)
    look: dict[str, Any] = {
        "facecolor": mark.fill,
        "edgecolor": mark.stroke,
        "joinstyle": "round",
        "linewidth": mark.width * points_per_unit,
        "alpha": None if mark.opacity == 1 else mark.opacity,
    }
    if mark.radius:
        return Circle(tuple(mark.points[0]), mark.radius, **look)
    return Polygon(mark.points, **look)


def plot(state: State, ax: Axes | None, scores: Mapping[str, float] | None) -> Axes:
    """Draw a state on `ax`, or on a new figure."""
    return draw(scene(state, scores), ax)


def draw(picture: Scene, ax: Axes | None) -> Axes:
    """Draw a scene on `ax`, or on a new figure."""
    size = picture.high - picture.low
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=tuple(3.4 * size / size.max()))[1]
    points_per_unit = (ax.bbox.size / size).min() * 72 / ax.figure.dpi
    for mark in picture.marks:
        ax.add_artist(_patch(mark, points_per_unit)).set_in_layout(False)
    (left, top), (right, bottom) = picture.low, picture.high
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    return ax


def png_of(figure: Figure, dpi: float = 130) -> bytes:
    """A figure as PNG, on white."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi, bbox_inches="tight", facecolor="white")
    return buffer.getvalue()


def as_png(state: State, scores: Any) -> bytes:
    """A state's picture as PNG."""
    figure = Figure(figsize=(5, 5))
    plot(state, figure.subplots(), scores)
    return png_of(figure, dpi=200)


def as_pdf(state: State) -> bytes:
    """A state's picture as PDF, the same bytes each time."""
    picture, buffer = scene(state, None), io.BytesIO()
    size = picture.high - picture.low
    figure = Figure(figsize=tuple(3 * size / size.max()), layout="none")  # type: ignore[arg-type]
    draw(picture, figure.add_axes((0, 0, 1, 1)))
    figure.savefig(buffer, format="pdf", metadata={"CreationDate": None})
    return buffer.getvalue()
