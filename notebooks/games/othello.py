"""Othello: enclose lines of the opponent's discs to turn them. Who has more at the end wins."""

import numpy as np
import plylab as pl

PASS = 64
STEPS = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]
NEXT = np.array(  # the neighbor of each cell in each direction; off the board, the cell itself
    [
        [
            8 * (r + dr) + c + dc if {r + dr, c + dc} <= set(range(8)) else 8 * r + c
            for dr, dc in STEPS
        ]
        for r, c in np.ndindex(8, 8)
    ]
)


def enclosed(board, seat, cell, way):
    """How many discs a new one on `cell` would turn in one direction."""
    count, ahead = 0, NEXT[cell, way]
    while board[ahead] == 1 - seat and ahead != cell:
        count, cell, ahead = count + 1, ahead, NEXT[ahead, way]
    return count if board[ahead] == seat else 0


def is_legal(board, seat, cell):
    if board[cell] == pl.EMPTY:
        for way in range(8):
            if board[NEXT[cell, way]] == 1 - seat and enclosed(board, seat, cell, way):
                return True
    return False


@pl.game
class Othello:
    shape = (8, 8)
    moves = (*(f"{column}{row}" for row in range(1, 9) for column in "abcdefgh"), "pass")

    def setup(self):
        board = np.full(64, pl.EMPTY)
        board[[28, 35]], board[[27, 36]] = 0, 1
        return board

    def legal_moves(self, board, seat, out):
        out[0], count = PASS, 0
        for cell in range(64):
            if is_legal(board, seat, cell):
                out[count] = cell
                count += 1
        return max(count, 1)

    def play(self, board, seat, move):
        if move != PASS:
            for way in range(8):
                cell = move
                for _ in range(enclosed(board, seat, move, way)):
                    cell = NEXT[cell, way]
                    board[cell] = seat
            board[move] = seat
        lead = 0
        for cell in range(64):
            if is_legal(board, 1 - seat, cell) or is_legal(board, seat, cell):
                return pl.ONGOING
            lead += int(board[cell] == 0) - int(board[cell] == 1)
        return pl.DRAW if lead == 0 else int(lead < 0)

    def draw(self, state, picture):
        picture.seats = {"Black": "#111111", "White": "#ffffff"}
        picture.cell(range(64), color="#2a7d4f", piece="disc")
        picture.status = f"Black {(state.board == 0).sum()}, White {(state.board == 1).sum()}"
