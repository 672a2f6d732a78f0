"""Breakthrough: pawns step ahead or diagonally, and capture diagonally. The far row wins."""

import re

import numpy as np
import plylab as pl


@pl.game
class Breakthrough:
    def __init__(self, size=8):
        self.size, self.shape = size, (size, size)
        names = [f"{chr(97 + column)}{size - row}" for row, column in np.ndindex(size, size)]
        steps = [
            (seat, row * size + column, side + 1, (row + ahead) * size + column + side)
            for seat, ahead in ((0, -1), (1, 1))
            for row, column in np.ndindex(size, size)
            for side in (-1, 0, 1)
            if 0 <= row + ahead < size and 0 <= column + side < size
        ]
        self.moves = [names[source] + names[target] for _, source, _, target in steps]
        seats, self.source, sides, self.target = np.array(steps).T.copy()
        # By seat, cell and side (left, ahead, right). Off the board is the pawn's own cell.
        self.move_from = np.zeros((2, size * size, 3), int)
        self.ahead = self.move_from + np.arange(size * size)[:, None]
        self.move_from[seats, self.source, sides] = range(len(steps))
        self.ahead[seats, self.source, sides] = self.target

    def setup(self):
        board = np.full(self.shape, pl.EMPTY)
        board[-2:], board[:2] = 0, 1
        return board

    def legal_moves(self, board, seat, out):
        count, pawns = 0, out[len(out) - len(board) :]  # the end of `out` is never needed for moves
        for index in range(pl.kit.cells_of(board, seat, pawns)):
            cell = pawns[index]
            for side in range(3):
                owner = board[self.ahead[seat, cell, side]]
                out[count] = self.move_from[seat, cell, side]  # counted only if it is legal
                count += owner == pl.EMPTY if side == 1 else owner != seat
        return count

    def play(self, board, seat, move):
        target = self.target[move]
        captures = board[target] != pl.EMPTY
        board[self.source[move]], board[target] = pl.EMPTY, seat
        arrives = target < self.size or target >= len(board) - self.size
        return seat if arrives or (captures and 1 - seat not in board) else pl.ONGOING

    def promise(self, board, seat, move):
        """Alpha-beta and the solver try captures first."""
        return int(board[self.target[move]] != pl.EMPTY)

    def winning_cells(self, board, seat):
        goal = range(self.size) if seat == 0 else range(len(board) - self.size, len(board))
        return [cell for cell in goal if board[cell] == seat]

    def notations(self, state):
        """Players put a dash between the two cells, or an x for a capture."""
        parted = {
            re.sub(r"(?<=\d)(?=\D)", sign, name): name for name in self.moves for sign in "-x"
        }
        return {"dashes": parted}

    def draw(self, state, picture):
        """The axes and the clicks, a pawn and then its target, follow from the moves' names."""
        picture.seats = {"White": "#ffffff", "Black": "#111111"}
        for cell, (row, column) in enumerate(self.grid()):
            is_light = (self.size - row + column) % 2 == 0
            picture.cell(cell, color="#e8d0aa" if is_light else "#b58863", piece="pawn")
