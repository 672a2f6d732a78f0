"""What a game says of its own picture, in its optional method `draw(self, state, picture)`."""

import math
import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from plylab.core import editions, probes
from plylab.core.engine import engine_of
from plylab.core.state import State
from plylab.errors import InputError, one_of, positive, whole
from plylab.jit.decorators import Array
from plylab.jit.functions import where
from plylab.view.shapes import GLOW, INK, OPEN, PIECES, SEAT_COLORS, SEAT_NAMES, blend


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
        "_count",
        "_parts",
        "_seats",
        "clicks",
        "columns",
        "ending",
        "rows",
        "status",
        "tiling",
    )

    def __init__(self, state: State, parts: "Sketch") -> None:
        game = state.game
        self._count, self._parts = math.prod(game.shape), parts
        self._seats = dict(zip(SEAT_NAMES[: game.players], SEAT_COLORS, strict=False))
        self.tiling = "squares"
        self.rows: Iterable[Any] | None = None
        self.columns: Iterable[Any] | None = None
        self.status: Any = game.footnote(engine_of(game).own_part(state.position))
        self.ending: Any = ""
        self.clicks: dict[str, Any] = {}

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
        shape: str | None = None,
        size: Any = None,
        color: int | str | None = None,
        piece: str | None = None,
        text: Any = None,
    ) -> None:
        """Change how a cell looks, or each of several. What is not given stays."""
        looks: dict[str, Any] = {}
        if at is not None:
            looks["at"] = _pair("at", at)
        if shape is not None:
            looks["shape"] = one_of("shape", shape, ("square", "round", "hexagon"))
        if size is not None:
            looks["size"] = _pair("size", (size, size) if np.ndim(size) == 0 else size)
            positive("size", looks["size"].min())
        if color is not None:
            paint = self._paint(color)
            looks["color"] = paint if isinstance(color, str) else blend(paint, 0.65)
            looks["lit"] = blend(paint, 0.5, GLOW) if isinstance(color, str) else OPEN
        if piece is not None:
            looks["piece"] = one_of("piece", piece, PIECES)
        if text is not None:
            looks["text"] = plain(text)
        for cell in _cells(cells, self._count):
            self._parts.looks.setdefault(cell, {}).update(looks)

    def text(self, at: Any, text: Any, *, size: float = 0.34, color: int | str = INK) -> None:
        """Write text, centered on a place."""
        entry = _pair("at", at), plain(text), positive("size", size), self._paint(color)
        self._parts.texts.append(entry)

    def line(self, start: Any, end: Any, *, width: float = 0.08, color: int | str = INK) -> None:
        """Draw a line with round ends, under the cells."""
        ends = _pair("start", start), _pair("end", end)
        self._parts.lines.append((*ends, positive("width", width), self._paint(color)))

    def _paint(self, color: Any) -> str:
        colors = list(self._seats.values())
        if isinstance(color, Integral):
            return colors[whole("color", color, 0, len(colors) - 1)]
        return _hex(color)


def _cells(cells: Any, count: int) -> list[int]:
    listed = [cells] if isinstance(cells, Integral) else cells
    return [whole("cell", cell, 0, count - 1) for cell in listed]


class Sketch:
    """All that a game has said of one picture, checked."""

    def __init__(self, state: State) -> None:
        game = state.game
        self.looks: dict[int, dict[str, Any]] = {}
        self.texts: list[tuple[Array, str, float, str]] = []
        self.lines: list[tuple[Array, Array, float, str]] = []
        picture = Picture(state, self)
        try:
            if editions.has_picture(type(game)):
                game.draw(state, picture)  # type: ignore[attr-defined]
            self.tiling = one_of("tiling", picture.tiling, ("squares", "hexagons", "edges"))
            self.rows, self.columns = (
                None if labels is None else [plain(label) for label in labels]
                for labels in (picture.rows, picture.columns)
            )
            self.clicks = {}
            for name, cells in picture.clicks.items():
                if (move := engine_of(game).index.get(str(name).upper())) is None:
                    raise InputError(f"picture.clicks has {name!r}, which is no move's name")
                self.clicks[move] = tuple(_cells(cells, math.prod(game.shape)))
        except Exception as error:
            cause = f"draw raised {type(error).__name__}{where(error)}: {error}"
            raise probes.fault(game, state.played, cause) from error
        self.status, self.seats = plain(picture.status), picture.seats
        self.ending = plain(picture.ending)
