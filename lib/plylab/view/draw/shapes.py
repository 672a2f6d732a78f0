"""The shapes that pictures of boards are made of, in units of about one cell, with y downwards."""

from dataclasses import dataclass

import numpy as np

from plylab.jit import Array

# A picture has its own paper, so that it reads the same in light and dark themes.
PAPER, CELL, OPEN = "#f4f1ea", "#e3ddd0", "#ffffff"
EDGE, FAINT, INK = "#a39c8c", "#6b6558", "#22201c"
GLOW = "#d2f59b"  # lights a cell that has a color of its own
# Okabe and Ito's, safe for the color-blind
SEAT_COLORS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#000000")
SEAT_NAMES = ("Red ●", "Blue ◆", "Green ▲", "Pink ■", "Gold ★", "Black ✚")
PIECES = ("shape", "small", "disc", "pawn", "none")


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


def rounded(center: Array, width: float, height: float) -> Array:
    """The outline of a circle, or of one that is drawn out to this width or height."""
    radius = min(width, height) / 2
    circle = regular(np.zeros(2), radius, 48, turn=0.5)
    return center + circle + np.sign(circle) * [width / 2 - radius, height / 2 - radius]


def blend(color: str, share: float, other: str = OPEN) -> str:
    """A color with this share of another in it, by default of white."""
    pairs = zip(bytes.fromhex(color[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(own + share * (theirs - own)) for own, theirs in pairs).hex()


def ink_on(color: str) -> str:
    """The color for text on this one."""
    return INK if np.dot(list(bytes.fromhex(color[1:])), [0.3, 0.6, 0.1]) > 135 else OPEN


def _mirrored(half: Array) -> Array:
    return np.vstack([half, half[::-1] * [-1, 1]])


_HEAD = regular(np.array([0, -0.62]), 0.42, 20)[:9]
_PAWN = _mirrored(
    np.vstack([_HEAD, [[0.48, -0.14], [0.2, -0.04], [0.34, 0.5], [0.74, 0.78], [0.74, 1.02]]])
)
_STAR = regular(np.zeros(2), 1, 10) * np.tile([[1.25], [0.58]], (5, 1))
_CROSS = _mirrored(
    np.array([[0.36, -1], [0.36, -0.36], [1, -0.36], [1, 0.36], [0.36, 0.36], [0.36, 1]])
)


def piece(center: Array, seat: int, color: str, radius: float, opacity: float, kind: str) -> Shape:
    """A disc, a pawn, or the seat's own shape, so that seats differ by more than color."""
    radius *= 0.4 if kind == "small" else 1
    rim = "none" if color in SEAT_COLORS else FAINT
    if kind == "pawn":
        return Shape(center + radius * _PAWN, color, rim, opacity=opacity)
    if kind == "disc" or seat == 0:
        return Shape(np.array([center]), color, rim, opacity=opacity, radius=radius)
    corners = (
        regular(center, radius * 1.15, 4),
        regular(center, radius * 1.25, 3),
        square(center, radius * 1.7),
        center + radius * _STAR,
        center + radius * _CROSS,
    )
    return Shape(corners[seat - 1], color, rim, opacity=opacity)


def bare(name: str) -> str:
    """A seat's name without its sign."""
    return name.rstrip(" ●◆▲■★✚") or name
