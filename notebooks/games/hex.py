"""Hex: Red joins top and bottom, Blue left and right. Blue may swap, and take Red's first stone."""

import numpy as np
import plylab as pl
from scipy.ndimage import label

AROUND = ((0, 1), (1, 0), (1, -1), (0, -1), (-1, 0), (-1, 1))  # a cell's neighbors, clockwise


@pl.game
class Hex:
    def __init__(self, size=11):
        self.size, self.shape = size, (size, size)
        cells = [f"{chr(97 + column)}{row + 1}" for row, column in np.ndindex(size, size)]
        self.moves = [*cells, "swap"]

    def legal_moves(self, board, seat, out):
        count = 0
        for cell in range(len(board)):
            out[count] = cell  # counted only if it is legal
            count += board[cell] == pl.EMPTY
        out[count] = len(board)
        return count + int(seat == 1 and count == len(board) - 1)

    def play(self, board, seat, move):
        if move == len(board):  # the stone changes color, and is mirrored in the long diagonal
            stone = board.argmax()
            board[stone], move = pl.EMPTY, stone % self.size * self.size + stone // self.size
        board[move] = seat
        return seat if self.connects(board, seat) else pl.ONGOING

    def connects(self, board, seat):
        """Walk from a corner along the rim of what hangs on `seat`'s first side, to its end."""
        size, row, column, way = self.size, -1, 0, 2
        while row < size - 1 and column < size:
            r, c = row + AROUND[way - 1][0], column + AROUND[way - 1][1]
            on_board = r >= 0 and 0 <= c < size
            if r < 0 or (on_board and board[c * size + r if seat else r * size + c] == seat):
                row, column, way = r, c, (way + 1) % 6
            else:
                way = (way + 5) % 6
        return row == size - 1

    def rollout(self, board, seat, rng, moves, played):
        """Fill the board in random order, and judge once: a full board has just one winner."""
        for left in range(self.legal_moves(board, 0, moves), 0, -1):
            index = pl.kit.random_below(rng, left)
            pl.kit.note(played, moves[index], seat)
            board[moves[index]], moves[index], seat = seat, moves[left - 1], 1 - seat
        return 0 if self.connects(board, 0) else 1

    def winning_cells(self, board, seat):
        """The group of stones that joins a seat's two sides."""
        groups = label(board.reshape(self.shape) == seat, [[0, 1, 1], [1, 1, 1], [1, 1, 0]])[0]
        first, last = (groups.T if seat else groups)[[0, -1]]
        return np.flatnonzero(np.isin(groups, list({*first} & {*last} - {0}))).tolist()

    def symmetries(self):
        turned = np.arange(self.size**2)[::-1]
        return [(turned, np.append(turned, self.size**2))]

    def notations(self, state):
        """In SGF files the swap has a longer name, and some write the row as a letter."""
        cells = {name[0] + chr(96 + int(name[1:])): name for name in self.moves[:-1]}
        return {"sgf": cells | {"swap-pieces": "swap"}}

    def draw(self, state, picture):
        picture.tiling = "hexagons"
        picture.cell(range(self.size**2), piece="disc")
        for side in (-0.45, self.size - 0.55):
            picture.line((side, 0), (side, self.size - 1), width=0.7, color=0)
            picture.line((0, side), (self.size - 1, side), width=0.7, color=1)
