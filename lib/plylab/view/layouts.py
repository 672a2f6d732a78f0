"""Where each game's cells lie, and what is drawn around them."""

from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any

import numpy as np

from plylab.core import diagrams, geometry
from plylab.core.state import State
from plylab.games import ultimate
from plylab.games.connectx import ConnectX
from plylab.games.cube import Cube
from plylab.games.y import Y
from plylab.jit.decorators import Array
from plylab.view.shapes import EDGE, FAINT, INK, Label, Mark, Shape, line, piece, regular, square


@dataclass
class Layout:
    centers: Array
    faces: list[Array]
    radius: float = 0.36  # of a piece
    frame: list[Mark] = field(default_factory=list)  # drawn over the cells, under the pieces
    overlay: list[Mark] = field(default_factory=list)  # drawn over the pieces
    reach: dict[int, list[int]] = field(default_factory=dict)  # a move's cells, if more than one
    names_on_cells: bool = False


def _squares(grid: Array) -> Layout:
    centers = np.asarray(grid)[:, ::-1].astype(float)
    return Layout(centers, [square(center) for center in centers])


def _strokes(centers: Array, pairs: Any) -> list[Mark]:
    return [line(centers[first], centers[last], INK, 0.09) for first, last in pairs]


def _full_lines(lines: Array, board: Array, seat: int | None) -> Array:
    """The two ends of each line that `seat` has filled."""
    return lines[(board.ravel()[lines] == seat).all(axis=1)][:, [0, -1]]


@singledispatch
def layout(game: Any, state: State) -> Layout:
    """By default, square cells at `game.grid()`, with the winning cells ringed."""
    result = _squares(game.grid())
    columns, rows = (np.unique(axis).astype(int) for axis in result.centers.T)
    result.frame += [Label(np.array([x, rows[0] - 0.85]), str(x + 1)) for x in columns]
    result.frame += [Label(np.array([columns[0] - 0.85, y]), diagrams.row_letter(y)) for y in rows]
    if state.winner is not None:
        for cell in game.winning_cells(state.board.ravel(), state.winner):
            result.overlay.append(
                Shape(result.centers[[cell]], stroke=INK, width=0.07, radius=0.44)
            )
    return result


@layout.register
def _connect_x(game: ConnectX, state: State) -> Layout:
    result = _squares(game.grid())
    for column, name in enumerate(game.moves):
        result.frame.append(Label(np.array([column, game.rows - 0.15]), name))
        result.reach[column] = list(range(column, game.rows * game.columns, game.columns))
    result.overlay = _strokes(result.centers, _full_lines(game.lines, state.board, state.winner))
    return result


@layout.register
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


@layout.register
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


@layout.register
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
