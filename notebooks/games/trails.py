"""Trails, for four: lengthen your trail by a cell. Who is stuck is out; the last one wins."""

import numpy as np
import plylab as pl


@pl.game
class Trails:
    players = 4
    planes = 5

    def __init__(self, size=7):
        self.size, self.shape = size, (size, size)
        steps = [(-1, 0), (0, -1), (0, 1), (1, 0)]
        self.neighbors = pl.kit.neighbor_table(self.grid(), steps)

    def setup(self):
        """The cells, then the head of each seat's trail."""
        board, near, far = np.full(self.size**2, pl.EMPTY), 1, self.size - 2
        heads = np.ravel_multi_index(([near, near, far, far], [near, far, far, near]), self.shape)
        board[heads] = range(4)
        return [*board, *heads]

    def legal_moves(self, position, seat, out):
        count = 0
        for cell in self.neighbors[position[seat - 4]]:
            if cell >= 0 and position[cell] == pl.EMPTY:
                out[count] = cell
                count += 1
        return count

    def can_move(self, position, seat):
        for cell in self.neighbors[position[seat - 4]]:
            if cell >= 0 and position[cell] == pl.EMPTY:
                return True
        return False

    def play(self, position, seat, move):
        position[move], position[seat - 4] = seat, move
        return seat if self.next_seat(position, seat) == seat else pl.ONGOING

    def next_seat(self, position, seat):
        for step in range(1, 4):
            if self.can_move(position, (seat + step) % 4):
                return (seat + step) % 4
        return seat

    def features(self, position, cells, seat, out):
        """The heads, the mover's first, and the cells that are taken."""
        for turn in range(4):
            out[turn, position[(seat + turn) % 4 - 4]] = 1
        for cell in range(len(cells)):
            out[4, cell] = cells[cell] != pl.EMPTY

    def draw(self, state, picture):
        for seat, head in enumerate(state.position[-4:]):
            picture.cell(np.flatnonzero(state.board == seat), color=seat, piece="small")
            is_out = seat != state.winner and not self.can_move(state.position, seat)
            picture.cell(head, piece="shape", text="×" if is_out else "")
