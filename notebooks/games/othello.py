"""Othello: enclose lines of the opponent's discs to turn them. Who has more at the end wins."""

import numpy as np
import plylab as pl


@pl.game
class Othello:
    def __init__(self, size=8):
        if size not in range(4, 11):
            raise pl.InputError(f"size={size!r} will not do: give 4 to 10")
        self.shape, self.count = (size, size), size * size
        self.moves = [f"{chr(97 + column)}{row + 1}" for row, column in np.ndindex(self.shape)]
        self.moves.append("pass")
        self.step = pl.kit.step_table(self.shape)

    def setup(self):
        board, middle = np.full(self.shape, pl.EMPTY), self.shape[0] // 2
        board[middle - 1 : middle + 1, middle - 1 : middle + 1] = [[1, 0], [0, 1]]
        return [*board.flat, pl.EMPTY]  # a step off the board leads to the last word

    def enclosed(self, board, seat, cell, way):
        """How many discs a new one on `cell` would turn in one direction."""
        count, ahead = 0, self.step[cell, way]
        while board[ahead] == 1 - seat:
            count, ahead = count + 1, self.step[ahead, way]
        return count if board[ahead] == seat else 0

    def is_legal(self, board, seat, cell):
        if board[cell] == pl.EMPTY:
            for way in range(8):
                if self.enclosed(board, seat, cell, way):
                    return True
        return False

    def legal_moves(self, board, seat, out):
        out[0], count = self.count, 0  # a pass, unless there is a move
        for cell in range(self.count):
            if self.is_legal(board, seat, cell):
                out[count] = cell
                count += 1
        return max(count, 1)

    def play(self, board, seat, move):
        if move < self.count:
            for way in range(8):
                cell = move
                for _ in range(self.enclosed(board, seat, move, way)):
                    cell = self.step[cell, way]
                    board[cell] = seat
            board[move] = seat
        for cell in range(self.count):
            if self.is_legal(board, 1 - seat, cell) or self.is_legal(board, seat, cell):
                return pl.ONGOING
        lead = self.points(board, 0) - self.points(board, 1)
        return pl.DRAW if lead == 0 else int(lead < 0)

    def points(self, board, seat):
        discs = 0
        for cell in range(self.count):
            discs += board[cell] == seat
        return discs

    def draw(self, state, picture):
        picture.seats = {"Black": "#111111", "White": "#ffffff"}
        picture.cell(range(self.count), color="#2a7d4f", piece="disc")
