"""What the built-in games are written with, for a game of your own that is to be as fast.

The functions on bits and on `rng` work in compiled methods, and alike in plain Python.
"""

import itertools
import math

import numpy as np

from plylab.authoring.game import Game, game
from plylab.core.rules import CHANCE, DRAW, EMPTY, ONGOING, Symmetry, note
from plylab.core.state import State
from plylab.errors import InputError, whole
from plylab.jit import Array, Ints, inline
from plylab.jit.bits import (
    bit,
    lowest_bit,
    nth_bit,
    popcount,
    random_below,
    random_bits,
    without_lowest,
)
from plylab.notation.boards import read_board, read_cells, require_player
from plylab.notation.reachable import impossible, replay_to, row_letter, seat_and_outcome


def frozen(table: Array) -> Array:
    """`table`, made read-only."""
    table.flags.writeable = False
    return table


def lines_of(shape: tuple[int, ...], length: int) -> Array:
    """Every straight run of `length` cells in a grid, as rows of flat indices."""
    steps = [s for s in itertools.product((-1, 0, 1), repeat=len(shape)) if s > (0,) * len(shape)]
    starts = np.indices(shape).reshape(len(shape), -1).T
    runs = starts[:, None, None] + np.array(steps)[:, None] * np.arange(length)[:, None]
    inside = runs[((runs >= 0) & (runs < shape)).all(axis=(2, 3))]
    lines = np.ravel_multi_index(tuple(np.moveaxis(inside, -1, 0)), shape)
    return frozen(np.unique(lines, axis=0))


def cells_in_full_lines(lines: Array, board: Array, seat: int) -> list[int]:
    """The cells of those lines that `seat` has filled."""
    return np.unique(lines[(board[lines] == seat).all(axis=1)]).tolist()


def neighbor_table(cells: Array, steps: list[tuple[int, int]]) -> Array:
    """A row for each cell, given by its coordinates: its neighbors first, then -1 for padding."""
    index = {(row, column): cell for cell, (row, column) in enumerate(cells.tolist())}
    table = np.full((len(index), len(steps)), -1)
    for (row, column), cell in index.items():
        near = [index[at] for dr, dc in steps if (at := (row + dr, column + dc)) in index]
        table[cell, : len(near)] = near
    return frozen(table)


def step_table(shape: tuple[int, int]) -> Array:
    """`[cell, way]`: where a king's step leads, in each of eight ways; off the board, the last + 1.

    Give the position one more word there, and a walk along a line needs no test for the edge.
    """
    cells = np.arange(math.prod(shape)).reshape(shape)
    framed = np.pad(cells, 1, constant_values=cells.size)
    corners = [corner for corner in np.ndindex(3, 3) if corner != (1, 1)]
    steps = [framed[top:, left:][: shape[0], : shape[1]].ravel() for top, left in corners]
    return frozen(np.column_stack(steps).astype(np.uint16))


@inline
def cells_of(board: Array, value: int, out: Ints) -> int:
    """List the cells that hold `value` in `out`, which is as long as `board`, and count them.

    A loop over these is quicker than an `if` in a loop over all, which is hard to predict. They
    are first found as the bits of a word, since the processor then compares several at once.
    """
    count, cells = 0, min(len(board), len(out))
    for first in range(0, cells, 64):
        found = 0
        for place in range(min(64, cells - first)):
            found |= int(board[np.uint64(first + place)] == value) << place
        while found:
            out[np.uint64(count)] = first + lowest_bit(found)
            found, count = without_lowest(found), count + 1
    return count


def square_symmetries(size: int) -> list[Array]:
    """Where each cell of a square goes under its four turns and four reflections."""
    square = np.arange(size * size).reshape(size, size)
    return [np.rot90(side, turns).ravel() for side in (square, square.T) for turns in range(4)]


def grid_symmetries(shape: tuple[int, int]) -> list[tuple[Array, Array]]:
    """The symmetries of a rectangular board whose moves are its cells, for `symmetries()`."""
    if shape[0] == shape[1]:
        images = square_symmetries(shape[0])
    else:
        cells = np.arange(math.prod(shape)).reshape(shape)
        images = [cells[::rows, ::columns].ravel() for rows in (1, -1) for columns in (1, -1)]
    return [(image, image) for image in images]


@inline
def line_features(lines: Array, cells: Array, seat: int, players: int, out: Array) -> None:
    """Fill three planes a seat, the mover's first.

    They hold its pieces, the cells that complete a line of its own, and for each empty cell the
    number of its lines through it that lack two pieces.
    """
    for cell in range(len(cells)):
        if cells[cell] != EMPTY:
            out[3 * ((cells[cell] - seat + players) % players), cell] = 1
    for line in range(len(lines)):
        owners, lacking = 0, 0
        for index in range(lines.shape[1]):
            owners |= 1 << (cells[lines[line, index]] + 1)
            lacking += cells[lines[line, index]] == EMPTY
        if 0 < lacking <= 2 and (owners == 0b0011 or owners == 0b0101 or owners == 0b1001):
            plane = 3 * ((owners // 4 - seat + players) % players) + lacking
            for index in range(lines.shape[1]):
                cell = lines[line, index]
                if cells[cell] == EMPTY:
                    out[plane, cell] = out[plane, cell] + 1 if lacking == 2 else 1
