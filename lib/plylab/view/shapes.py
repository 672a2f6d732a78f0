"""The shapes that pictures of boards are made of, in units of about one cell, with y downwards."""

from dataclasses import dataclass

import numpy as np

from plylab.jit.decorators import Array

# A picture has its own paper, so that it reads the same in light and dark themes.
PAPER, CELL, OPEN, EDGE, INK, FAINT = (
    "#f4f1ea",
    "#e3ddd0",
    "#ffffff",
    "#a39c8c",
    "#22201c",
    "#6b6558",
)
SEAT_COLORS = ("#d55e00", "#0072b2", "#009e73")  # Okabe and Ito's, safe for the color-blind
SEAT_NAMES = ("Red ●", "Blue ◆", "Green ▲")


@dataclass(frozen=True)
class Shape:
    """A polygon, a line if it has two points, or a circle if it has one."""

    points: Array
    fill: str = "none"
    stroke: str = "none"
    width: float = 0.025
    opacity: float = 1.0
    radius: float = 0.0


@dataclass(frozen=True)
class Label:
    """Text, centered on a point."""

    at: Array
    text: str
    size: float = 0.34
    color: str = FAINT


Mark = Shape | Label


def regular(center: Array, radius: float, sides: int, turn: float = 0) -> Array:
    """The corners of a regular polygon, the first of them straight up unless turned."""
    angles = 2 * np.pi * (np.arange(sides) + turn) / sides
    return center + radius * np.column_stack([np.sin(angles), -np.cos(angles)])


def square(center: Array, side: float = 1) -> Array:
    """The corners of an upright square."""
    return regular(center, side / 2**0.5, 4, turn=0.5)


def line(start: Array, end: Array, color: str, width: float, opacity: float = 1) -> Shape:
    """A stroke between two points."""
    return Shape(np.array([start, end]), stroke=color, width=width, opacity=opacity)


def piece(center: Array, seat: int, radius: float, opacity: float = 1) -> Shape:
    """A circle, a diamond or a triangle, so that seats differ by more than color."""
    if seat == 0:
        return Shape(np.array([center]), SEAT_COLORS[0], opacity=opacity, radius=radius)
    corners = regular(center, radius * 1.15, 4) if seat == 1 else regular(center, radius * 1.25, 3)
    return Shape(corners, SEAT_COLORS[seat], opacity=opacity)
