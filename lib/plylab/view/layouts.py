"""Where each game's cells lie, and what is drawn around them."""

from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any

import numpy as np

from plylab.core import diagrams, editions, geometry, variants
from plylab.core.state import State
from plylab.games import ultimate
from plylab.games.connectx import ConnectX
from plylab.games.cube import Cube
from plylab.games.hadron import Hadron
from plylab.games.y import Y
from plylab.jit.decorators import Array
from plylab.view.clicks import Path, naming
from plylab.view.shapes import (
    EDGE,
    FAINT,
    INK,
    PAPER,
    SEAT_COLORS,
    SEAT_NAMES,
    Label,
    Mark,
    Shape,
    blend,
    line,
    piece,
    regular,
    rounded,
    square,
)
from plylab.view.sketch import Sketch

# Where a step down and a step across lead, as x and y.
TILINGS = {
    "squares": np.array([[0.0, 1], [1, 0]]),
    "hexagons": np.array([[0.5, 3**0.5 / 2], [1, 0]]),
    "edges": np.array([[0, 0.7], [0.7, 0]]),
}

# Why a built-in game is won, and why it is drawn.
ENDINGS: dict[Any, tuple[str, ...]] = {
    ConnectX: ("{game.inarow} in a row", "the board is full"),
    Cube: ("three in a row", "the cube is full"),
    ultimate.UltimateTicTacToe: ("three small boards in a row", "no small board is left open"),
    Y: ("one group joins all three sides",),
    Hadron: ("it placed last, as no empty cell has equally many red and blue neighbors",),
}


@dataclass
class Layout:
    """The center and the outline of each cell, and all else that is particular to a game."""

    centers: Array
    faces: list[Array]
    radius: float = 0.36  # of a piece
    frame: list[Mark] = field(default_factory=list)  # drawn over the cells, under the pieces
    overlay: list[Mark] = field(default_factory=list)  # drawn over the pieces
    reach: dict[int, list[int]] = field(default_factory=dict)  # a move's cells, if more than one
    names_on_cells: bool = False
    ground: list[Mark] = field(default_factory=list)  # drawn under the cells
    room: list[Array] = field(default_factory=list)  # more points that the picture must hold
    looks: dict[int, dict[str, Any]] = field(default_factory=dict)  # color, piece and text, by cell
    clicks: dict[int, Path] = field(default_factory=dict)  # by move, where the game has listed them
    status: str = ""
    ending: str = ""  # why the game is over, if it is
    names: tuple[str, ...] = SEAT_NAMES
    colors: tuple[str, ...] = SEAT_COLORS


def _squares(grid: Array) -> Layout:
    centers = np.asarray(grid)[:, ::-1].astype(float)
    return Layout(centers, [square(center) for center in centers])


def _strokes(centers: Array, pairs: Any) -> list[Mark]:
    return [line(centers[first], centers[last], INK, 0.09) for first, last in pairs]


def _full_lines(lines: Array, board: Array, seat: int | None) -> Array:
    """The two ends of each line that `seat` has filled."""
    return lines[(board.ravel()[lines] == seat).all(axis=1)][:, [0, -1]]


def _face(center: Array, shape: str, size: Array) -> Array:
    if shape == "round":
        return rounded(center, size[1], size[0])
    unit = square(np.zeros(2)) if shape == "square" else regular(np.zeros(2), 3**-0.5, 6)
    return center + unit * size[::-1]


def _on_edges(place: Array, owner: int, colors: list[str]) -> dict[str, Any]:
    """The look of a dot, an edge or a box: an odd row or column lies between the dots."""
    between, owned = place % 2 == 1, 0 <= owner < len(colors)
    look = {"size": np.where(between, 1.12, 0.28), "piece": "none", "rim": "none", "color": PAPER}
    if between.all():
        return look | ({"color": blend(colors[owner], 0.65), "piece": "shape"} if owned else {})
    if between.any():
        return look | ({"color": colors[owner]} if owned else {"rim": EDGE})
    return look | {"shape": "round", "color": INK}


def _axes(sketch: Sketch, state: State, grid: Array) -> list[Mark]:
    """The labels of columns and rows: the game's own, or else those of its moves' names."""
    moved = any("at" in look for look in sketch.looks.values())
    found = None if moved or sketch.tiling == "edges" else naming(state.game.start())
    rows, columns = (np.unique(axis).astype(int) for axis in grid.T)
    down, across = (
        ([found.rows[r] for r in rows], [found.columns[c] for c in columns]) if found else ([], [])
    )
    down = down if sketch.rows is None else sketch.rows
    across = across if sketch.columns is None else sketch.columns
    step, gap = {"squares": (1, 0.85), "hexagons": (1, 1.3), "edges": (2, 0.7)}[sketch.tiling]
    upwards = len(down) > 1 and (len(down[0]), down[0]) > (len(down[-1]), down[-1])
    edge = rows[-1] + gap if upwards else rows[0] - gap
    places = [((edge, c), text) for c, text in zip(columns[::step], across, strict=False)]
    places += [((r, columns[0] - gap), text) for r, text in zip(rows[::step], down, strict=False)]
    return [Label(np.array(at) @ TILINGS[sketch.tiling], text) for at, text in places if text]


def _sketched(game: Any, state: State) -> Layout:
    """Cells at `game.grid()`, as its `draw` has changed them, with the winning ones ringed."""
    sketch, grid, board = Sketch(state), np.asarray(game.grid()), state.board.ravel()
    tiling, colors = TILINGS[sketch.tiling], list(sketch.seats.values())
    shape = "hexagon" if sketch.tiling == "hexagons" else "square"
    looks = [
        {"at": place, "shape": shape, "size": np.ones(2)}
        | (_on_edges(place, board[cell], colors) if sketch.tiling == "edges" else {})
        | sketch.looks.get(cell, {})
        for cell, place in enumerate(grid)
    ]
    centers = np.array([look["at"] for look in looks]) @ tiling
    faces = [_face(c, look["shape"], look["size"]) for c, look in zip(centers, looks, strict=True)]
    result = Layout(centers, faces, frame=_axes(sketch, state, grid), looks=dict(enumerate(looks)))
    result.clicks, result.status = sketch.clicks, sketch.status
    result.names, result.colors = tuple(sketch.seats), tuple(colors)
    result.names_on_cells = not (result.frame or editions.has_picture(type(game)))
    for start, end, width, color in sketch.lines:
        (x, y), middle = (end - start) @ tiling, (start + end) / 2 @ tiling
        length, angle = np.hypot(x, y), np.arctan2(y, x)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        result.ground.append(
            Shape(middle + rounded(np.zeros(2), length + width, width) @ turn, color)
        )
    for at, text, size, color in sketch.texts:
        result.overlay.append(Label(at @ tiling, text, size, color))
        half = size * np.array([0.3 * len(text), 0.5])
        result.room += [at @ tiling - half, at @ tiling + half]
    ringed = [] if state.winner is None else game.winning_cells(board, state.winner)
    result.overlay += [Shape(centers[[c]], stroke=INK, width=0.07, radius=0.44) for c in ringed]
    result.ending = sketch.ending or ("see the ringed cells" if len(ringed) else sketch.status)
    return result


_by_game = singledispatch(_sketched)


def layout(state: State) -> Layout:
    """The layout that the game draws for itself, or that of its built-in game, or the default."""
    game = state.game
    result = (_sketched if editions.has_picture(type(game)) else _by_game)(game, state)
    parent = editions.built_in(type(game))
    if state.is_over and parent and not variants.changes(type(game), parent, variants.PLAY):
        result.ending = ENDINGS[parent][state.winner is None].format(game=game)
    return result


@_by_game.register
def _connect_x(game: ConnectX, state: State) -> Layout:
    result = _squares(game.grid())
    for column, name in enumerate(game.moves):
        result.frame.append(Label(np.array([column, game.rows - 0.15]), name))
        result.reach[column] = list(range(column, game.rows * game.columns, game.columns))
    result.overlay = _strokes(result.centers, _full_lines(game.lines, state.board, state.winner))
    return result


@_by_game.register
def _ultimate(game: ultimate.UltimateTicTacToe, state: State) -> Layout:
    result = _squares(game.grid() + game.grid() // 3 * 0.45)
    small = state.board.ravel()[ultimate.CELL_OF].reshape(9, 9)
    middles, owners = result.centers[ultimate.CELL_OF[4::9]], np.full(9, -1)
    for index, middle in enumerate(middles):
        result.frame.append(Shape(square(middle, 3), stroke=FAINT, width=0.05))
        result.frame.append(Label(middle + np.array([-1.3, -1.71]), str(index + 1), 0.36, INK))
        for seat in range(2):
            if geometry.cells_in_full_lines(game.lines, small[index], seat):
                owners[index] = seat
                result.frame.append(piece(middle, seat, 1.3, opacity=0.4))
    result.overlay += _strokes(middles, _full_lines(game.lines, owners, state.winner))
    result.names_on_cells = True
    return result


@_by_game.register
def _y(game: Y, state: State) -> Layout:
    rows, places = game.grid().T
    centers = np.column_stack([places - rows / 2, rows * 3**0.5 / 2])
    result = Layout(centers, [regular(center, 3**-0.5, 6) for center in centers], radius=0.33)
    for row in range(game.size):
        left, bottom = centers[row * (row + 1) // 2], centers[row - game.size]
        result.frame.append(Label(left + np.array([-0.85, 0]), diagrams.row_letter(row)))
        result.frame.append(Label(bottom + np.array([-0.45, 0.85]), str(row + 1)))
    if state.winner is not None:
        group = game.winning_cells(state.board, state.winner)
        pairs = [
            (cell, near)
            for cell in group
            for near in game.neighbors[cell]
            if near > cell and near in group
        ]
        result.overlay = _strokes(centers, pairs)
    return result


@_by_game.register
def _cube(game: Cube, state: State) -> Layout:
    """Three shelves in an oblique view, joined by the cube's upright edges."""
    projection = np.array([[0, -2.15], [-0.55, 0.64], [1.3, 0]])  # a step of level, row and column
    cells = np.indices(game.shape).reshape(3, -1).T
    corners = np.array([[0, -0.5, -0.5], [0, -0.5, 0.5], [0, 0.5, 0.5], [0, 0.5, -0.5]])
    result = Layout(cells @ projection, [(cell + corners) @ projection for cell in cells], 0.26)
    shelves = [(3 * corners + [level, 1, 1]) @ projection for level in range(3)]
    for level, shelf in enumerate(shelves):
        result.frame.append(Shape(shelf, stroke=FAINT, width=0.04))
        result.frame.append(Label(shelf[3] + [-0.55, 0], ("low", "mid", "top")[level], 0.3))
    for corner in range(4):
        color, width = (
            (EDGE, 0.012) if corner % 2 == 0 else (FAINT, 0.04)
        )  # two run across the cells
        result.frame.append(line(shelves[0][corner], shelves[2][corner], color, width))
    result.reach = {stack: [stack, stack + 9, stack + 18] for stack in range(9)}
    result.overlay = _strokes(result.centers, _full_lines(game.lines, state.board, state.winner))
    result.names_on_cells = True
    return result
