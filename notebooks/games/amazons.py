"""Amazons: move a queen, then shoot an arrow from it, also as a queen moves. Who cannot, loses.

A whole turn can be played in thousands of ways, so it is split into three steps that each name a
cell: the queen, where it goes, and where its arrow lands. `next_seat` keeps the turn until then.
"""

import numpy as np
import plylab as pl

ARROW = 2  # on a cell; it blocks the way for good
LIFT, LAND, SHOOT = range(3)  # the steps of a turn
STEP, SOURCE = -2, -1  # in a position, after the cells and the edge: which is next, and from where


@pl.game
class Amazons:
    planes = 6

    def __init__(self, size=10):
        if size not in range(6, 11):
            raise pl.InputError(f"size={size!r} will not do: give 6 to 10")
        self.shape, self.count = (size, size), size * size
        self.moves = [f"{chr(97 + column)}{size - row}" for row, column in np.ndindex(self.shape)]
        self.step = pl.kit.step_table(self.shape)

    def setup(self):
        board, inset = np.full(self.shape, pl.EMPTY), (self.shape[0] - 1) // 3
        for row, column in ((0, inset), (0, -1 - inset), (inset, 0), (inset, -1)):
            board[row, column], board[-1 - row, column] = 1, 0
        return [*board.flat, ARROW, LIFT, 0]  # a step off the board meets an arrow

    def can_move(self, position, seat, cell):
        if position[cell] == seat:
            for way in range(8):
                if position[self.step[cell, way]] == pl.EMPTY:
                    return True
        return False

    def legal_moves(self, position, seat, out):
        count = 0
        if position[STEP] == LIFT:
            for cell in range(self.count):
                if self.can_move(position, seat, cell):
                    out[count] = cell
                    count += 1
            return count
        for way in range(8):
            cell = self.step[position[SOURCE], way]
            while position[cell] == pl.EMPTY:
                out[count], cell = cell, self.step[cell, way]
                count += 1
        return count

    def play(self, position, seat, move):
        step = position[STEP]
        if step == LAND:
            position[position[SOURCE]], position[move] = pl.EMPTY, seat
        if step != SHOOT:
            position[STEP], position[SOURCE] = step + 1, move
            return pl.ONGOING
        position[move], position[STEP], position[SOURCE] = ARROW, LIFT, 0
        for cell in range(self.count):
            if self.can_move(position, 1 - seat, cell):
                return pl.ONGOING
        return seat

    def next_seat(self, position, seat):
        return 1 - seat if position[STEP] == LIFT else seat

    def features(self, position, cells, seat, out):
        """The mover's queens, the other's and the arrows; then the step, at the queen that acts."""
        for cell in range(self.count):
            if cells[cell] != pl.EMPTY:
                out[cells[cell] if cells[cell] == ARROW else cells[cell] ^ seat, cell] = 1
        out[3 + position[STEP], position[SOURCE]] = 1

    def draw(self, state, picture):
        picture.seats = {"White": "#ffffff", "Black": "#111111"}
        picture.cell(range(self.count), color="#c9b38c", piece="pawn")
        picture.cell(np.flatnonzero(state.board == ARROW), color="#4a3f35", text="")
        picture.rows, picture.columns = range(self.shape[0], 0, -1), "abcdefghij"[: self.shape[1]]
        picture.clicks = {name: cell for cell, name in enumerate(self.moves)}
        step = state.position[STEP]
        if step != LIFT:
            picture.cell(state.position[SOURCE], color="#f5b414")
        picture.status = "" if state.is_over else ("Pick a queen", "Move it", "Shoot")[step]
        picture.ending = "no queen of the other side can move"
