"""What a game says of its picture in `draw(self, state, picture)`, and where that puts things."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from plylab.authoring.validator import fault
from plylab.core import Rules, State, built_in, engine_of, has_points
from plylab.core.rules_version import PLAY, changes, is_own
from plylab.errors import InputError, RulesError, one_of, positive, whole
from plylab.fingerprint.values import is_picture
from plylab.jit import Array, where
from plylab.view.draw import shapes
from plylab.view.draw.clicks import Cells, naming
from plylab.view.draw.shapes import EDGE, GLOW, INK, OPEN, PAPER, PIECES, Label, Mark, Shape, bare

RADIUS = 0.36  # of a piece on a cell of size 1
# Where a step down and a step across lead, as x and y.
TILINGS = {
    "squares": np.array([[0.0, 1], [1, 0]]),
    "hexagons": np.array([[0.5, 3**0.5 / 2], [1, 0]]),
    "edges": np.array([[0, 0.7], [0.7, 0]]),
}


def plain(text: Any) -> str:
    """Anything as one line of text."""
    return " ".join(str(text).split())


def _pair(name: str, value: Any) -> Array:
    pair = np.array(value, float)
    if pair.shape != (2,) or not np.isfinite(pair).all():
        raise InputError(f"{name}={value!r} will not do: give two numbers, down and across")
    return pair


def _hex(color: Any) -> str:
    if not isinstance(color, str) or not re.fullmatch(r"#[0-9a-fA-F]{6}", color):
        raise InputError(f'{color!r} is no color: give one such as "#2e8b57"')
    return color


class Picture:
    """A position's picture, for its game to change. `docs/pictures.md` describes each name.

    A place is (row, column), as in `game.grid()`, and may lie between the cells or outside them.
    A color is "#rrggbb" or a seat.
    """

    __slots__ = (
        *("tiling", "rows", "columns", "status", "ending", "clicks", "areas", "names"),
        *("looks", "texts", "lines", "pieces", "_count", "_seats"),
    )

    def __init__(self, state: State) -> None:
        game = state.game
        self._count = math.prod(game.shape)
        self._seats = dict(zip(shapes.SEAT_NAMES[: game.players], shapes.SEAT_COLORS, strict=False))
        self.tiling = "squares"
        self.rows: Iterable[Any] | None = None
        self.columns: Iterable[Any] | None = None
        self.status: Any = game.footnote(engine_of(game).own_part(state.position))
        self.ending: Any = ""
        self.clicks: dict[str, Any] = {}
        self.areas: dict[str, Any] = {}
        self.names: bool | None = None
        self.looks: dict[int, dict[str, Any]] = {}  # this and the next are what the methods fill
        self.texts, self.lines, self.pieces = list[Any](), list[Any](), list[Any]()

    @property
    def seats(self) -> dict[str, str]:
        """The color of each seat, by its name."""
        return dict(self._seats)

    @seats.setter
    def seats(self, seats: Mapping[str, str]) -> None:
        if not isinstance(seats, Mapping) or len(seats) != len(self._seats):
            raise InputError(f"picture.seats takes {len(self._seats)} colors, as a dict by name")
        self._seats = {str(name): _hex(color) for name, color in seats.items()}

    def cell(
        self,
        cells: Any,
        *,
        at: Any = None,
        shape: Any = None,
        size: Any = None,
        color: int | str | None = None,
        piece: str | None = None,
        text: Any = None,
    ) -> None:
        """Change how a cell looks, or each of several. What is not given stays."""
        looks: dict[str, Any] = {}
        if at is not None:
            looks["at"] = _pair("at", at)
        if isinstance(shape, str):
            looks["shape"] = one_of("shape", shape, ("square", "round", "hexagon"))
        elif shape is not None:
            looks["shape"] = np.array([_pair("a corner", corner) for corner in shape])
        if size is not None:
            looks["size"] = _pair("size", (size, size) if np.ndim(size) == 0 else size)
            positive("size", looks["size"].min())
        if color is not None:
            paint = self._paint(color)
            looks["color"] = paint if isinstance(color, str) else shapes.blend(paint, 0.65)
            looks["lit"] = shapes.blend(paint, 0.5, GLOW) if isinstance(color, str) else OPEN
        if piece is not None:
            looks["piece"] = one_of("piece", piece, PIECES)
        if text is not None:
            looks["text"] = plain(text)
        for cell in _cells(cells, self._count):
            self.looks.setdefault(cell, {}).update(looks)

    def text(self, at: Any, text: Any, *, size: float = 0.34, color: int | str = INK) -> None:
        """Write text, centered on a place."""
        entry = _pair("at", at), plain(text), positive("size", size), self._paint(color)
        self.texts.append(entry)

    def line(self, start: Any, end: Any, *, width: float = 0.08, color: int | str = INK) -> None:
        """Draw a line with round ends, under the cells."""
        ends = _pair("start", start), _pair("end", end)
        self.lines.append((*ends, positive("width", width), self._paint(color)))

    def piece(self, at: Any, seat: int, *, size: float = 1) -> None:
        """Draw a pale piece on a place, over the cells and under their own pieces."""
        radius, opacity = RADIUS * positive("size", size), 0.4
        self.pieces.append((_pair("at", at), seat, self._paint(seat), radius, opacity, "shape"))

    def _paint(self, color: Any) -> str:
        colors = list(self._seats.values())
        if isinstance(color, Integral):
            return colors[whole("color", color, 0, len(colors) - 1)]
        return _hex(color)


def _cells(cells: Any, count: int) -> list[int]:
    listed = [cells] if isinstance(cells, Integral) else cells
    return [whole("cell", cell, 0, count - 1) for cell in listed]


@dataclass
class Layout:
    """A picture as points on the page: each cell's center and outline, and the marks around."""

    centers: Array
    faces: list[Array]
    looks: list[dict[str, Any]]  # each cell's size, color, piece and text
    radius: float  # of the largest piece
    ground: list[Mark]  # drawn under the cells
    frame: list[Mark]  # over the cells, under the pieces
    overlay: list[Mark]  # over the pieces
    room: list[Array]  # more points that the picture must hold
    clicks: dict[int, Cells]  # by move, where the game has listed them
    areas: dict[int, Cells]
    shows_names: bool  # of the moves, on their cells
    status: str
    ending: str  # why the game is over, if it is
    names: tuple[str, ...]  # of the seats
    colors: tuple[str, ...]


def layout(state: State) -> Layout:
    """What the game draws of a state. A mistake in its `draw` raises `RulesError`."""
    game, picture = state.game, Picture(state)
    draw, parent = getattr(type(game), "draw", None), built_in(type(game))
    try:
        if draw and is_picture(draw):
            draw(game, state, picture)
            picture.names = bool(picture.names)
        if parent and not is_own(type(game), "draw") and changes(type(game), parent, PLAY):
            picture.ending = ""  # a variant may end for other reasons
        return _laid_out(picture, state)
    except RulesError:
        raise
    except Exception as error:
        cause = f"draw raised {type(error).__name__}{where(error)}: {error}"
        raise fault(game, state.played, cause) from error


def _laid_out(picture: Picture, state: State) -> Layout:
    """Cells at `game.grid()`, as `draw` has changed them, with the winning ones ringed."""
    game, grid, board = state.game, np.asarray(state.game.grid()), state.board.ravel()
    tiling = TILINGS[one_of("tiling", picture.tiling, TILINGS)]
    colors, shape = (
        list(picture.seats.values()),
        "hexagon" if picture.tiling == "hexagons" else "square",
    )
    looks = [
        {"at": place, "shape": shape, "size": np.ones(2)}
        | (_on_edges(place, board[cell], colors) if picture.tiling == "edges" else {})
        | picture.looks.get(cell, {})
        for cell, place in enumerate(grid)
    ]
    centers = np.array([look["at"] for look in looks]) @ tiling
    radius = RADIUS * min(1, max(min(look["size"]) for look in looks))
    frame, status = _axes(picture, state, grid), plain(picture.status)
    if has_points(game) and not status:
        names = map(bare, picture.seats) if game.players > 1 else ["Points:"]
        status = ", ".join(f"{name} {n:,.10g}" for name, n in zip(names, state.points, strict=True))
    pale = [shapes.piece(at @ tiling, *rest) for at, *rest in picture.pieces]
    labels = [Label(at @ tiling, *rest) for at, *rest in picture.texts]
    halves = [(each.at, each.size * np.array([0.3 * len(each.text), 0.5])) for each in labels]
    ringed = [] if state.winner is None else game.winning_cells(board, state.winner)
    rings = [
        Shape(centers[[cell]], stroke=INK, width=0.07, radius=1.22 * radius) for cell in ringed
    ]
    return Layout(
        centers,
        [center + _outline(look, tiling) for center, look in zip(centers, looks, strict=True)],
        looks,
        radius,
        ground=[_stroke(a @ tiling, b @ tiling, *rest) for a, b, *rest in picture.lines],
        frame=[*frame, *pale],
        overlay=[*labels, *rings],
        room=[at + side * half for at, half in halves for side in (-1, 1)],
        clicks=_cells_by_move(game, "clicks", picture.clicks),
        areas=_cells_by_move(game, "areas", picture.areas),
        shows_names=not frame if picture.names is None else picture.names,
        status=status,
        ending=plain(picture.ending) or ("see the ringed cells" if len(ringed) else status),
        names=tuple(picture.seats),
        colors=tuple(colors),
    )


def _cells_by_move(game: Rules, what: str, given: Mapping[str, Any]) -> dict[int, Cells]:
    index, count = engine_of(game).index, math.prod(game.shape)
    for name in (name for name in given if str(name).upper() not in index):
        raise InputError(f"picture.{what} has {name!r}, which is no move's name")
    return {index[str(name).upper()]: tuple(_cells(cells, count)) for name, cells in given.items()}


def _outline(look: dict[str, Any], tiling: Array) -> Array:
    """A cell's corners, from its center."""
    shape, (height, width), center = look["shape"], look["size"], np.zeros(2)
    if not isinstance(shape, str):
        return shape @ tiling
    if shape == "round":
        return shapes.rounded(center, width, height)
    return (shapes.square(center) if shape == "square" else shapes.regular(center, 3**-0.5, 6)) * [
        width,
        height,
    ]


def _stroke(start: Array, end: Array, width: float, color: str) -> Shape:
    """A line with round ends, as a shape, so that its width scales with the picture."""
    (x, y), length = end - start, np.hypot(*(end - start))
    angle = np.arctan2(y, x)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return Shape(
        (start + end) / 2 + shapes.rounded(np.zeros(2), length + width, width) @ turn, color
    )


def _on_edges(place: Array, owner: int, colors: list[str]) -> dict[str, Any]:
    """The look of a dot, an edge or a box: an odd row or column lies between the dots."""
    between, owned = place % 2 == 1, 0 <= owner < len(colors)
    look = {"size": np.where(between, 1.12, 0.28), "piece": "none", "rim": "none", "color": PAPER}
    if between.all():
        return look | (
            {"color": shapes.blend(colors[owner], 0.65), "piece": "shape"} if owned else {}
        )
    if between.any():
        return look | ({"color": colors[owner]} if owned else {"rim": EDGE})
    return look | {"shape": "round", "color": INK}


def _axes(picture: Picture, state: State, grid: Array) -> list[Mark]:
    """The labels of columns and rows: the game's own, or else those of its moves' names."""
    moved = any("at" in look for look in picture.looks.values())
    found = None if moved or picture.tiling == "edges" else naming(state.game.start())
    rows, columns = (np.unique(axis).astype(int) for axis in grid.T)
    down, across = (
        ([found.rows[r] for r in rows], [found.columns[c] for c in columns]) if found else ([], [])
    )
    down = down if picture.rows is None else list(map(plain, picture.rows))
    across = across if picture.columns is None else list(map(plain, picture.columns))
    step, gap = {"squares": (1, 0.85), "hexagons": (1, 1.3), "edges": (2, 0.7)}[picture.tiling]
    upwards = len(down) > 1 and (len(down[0]), down[0]) > (len(down[-1]), down[-1])
    edge = rows[-1] + gap if upwards else rows[0] - gap
    places = [((edge, c), text) for c, text in zip(columns[::step], across, strict=False)]
    places += [((r, columns[0] - gap), text) for r, text in zip(rows[::step], down, strict=False)]
    return [Label(np.array(at) @ TILINGS[picture.tiling], text) for at, text in places if text]
