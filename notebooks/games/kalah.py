"""Kalah: sow a pit's seeds one by one, counterclockwise, into the pits and your own store.

Ending in your store earns another turn. Ending in an empty pit of yours takes the seeds opposite.
When a side is empty, the other player keeps what is left. Who has more seeds wins.
"""

import numpy as np
import plylab as pl


@pl.game
class Kalah:
    planes = 2

    def __init__(self, pits=6, seeds=4):
        self.pits, self.seeds = pits, seeds
        self.shape = (2, pits + 1)  # a row a seat: its pits, then its store
        self.moves = [f"{side}{pit + 1}" for side in "ab" for pit in range(pits)]
        # By move and number of seeds: what each cell gains, and where the last one falls.
        self.gets = np.zeros((2 * pits, 2 * pits * seeds + 1, 2 * pits + 2), int)
        self.last = np.zeros(self.gets.shape[:2], int)
        for move, count in np.ndindex(self.last.shape):
            ring = np.roll(np.arange(2 * pits + 2), -1 - move - move // pits)
            sown = np.resize(ring[ring != (pits if move >= pits else 2 * pits + 1)], count)
            self.gets[move, count] = np.bincount(sown, minlength=len(ring))
            self.gets[move, count, ring[-1]] -= count
            self.last[move, count] = sown[-1] if count else 0

    def setup(self):
        return [*np.tile([self.seeds] * self.pits + [0], 2), 0]  # the last word is who moves next

    def legal_moves(self, position, seat, out):
        count = 0
        for pit in range(self.pits):
            out[count] = seat * self.pits + pit  # counted only if it is legal
            count += position[seat * (self.pits + 1) + pit] > 0
        return count

    def play(self, position, seat, move):
        side = self.pits + 1
        store = seat * side + self.pits
        seeds = position[move + seat]
        for cell in range(2 * side):
            position[cell] += self.gets[move, seeds, cell]
        cell = self.last[move, seeds]
        opposite = 2 * self.pits - cell
        is_own_pit = (store - self.pits <= cell) & (cell < store)
        if is_own_pit & (position[cell] == 1) & (position[opposite] > 0):
            position[store] += 1 + position[opposite]
            position[cell] = position[opposite] = 0
        position[-1] = seat if cell == store else 1 - seat
        first = second = 0
        for pit in range(self.pits):
            first, second = first + position[pit], second + position[side + pit]
        if first and second:
            return pl.ONGOING
        position[self.pits] += first
        position[side + self.pits] += second
        position[: self.pits] = position[side : side + self.pits] = 0
        lead = position[self.pits] - position[side + self.pits]
        return pl.DRAW if lead == 0 else int(lead < 0)

    def next_seat(self, position, seat):
        return position[-1]

    def points(self, position, seat):
        return position[seat * (self.pits + 1) + self.pits]

    def features(self, position, cells, seat, out):
        """The seeds, the mover's side first, and who moves, since each seat has its own moves."""
        for cell in range(len(cells)):
            out[0, cell], out[1, cell] = cells[(cell + seat * (self.pits + 1)) % len(cells)], seat

    def notations(self, state):
        """Players number their own pits."""
        return {"pits": {name[1:]: name for name in self.moves if name[0] == "ab"[state.player]}}

    def draw(self, state, picture):
        """Red's pits run along the bottom to its store, and Blue's back along the top."""
        picture.line((0.5, -0.6), (0.5, self.pits - 0.4), width=2.6, color="#c89f6c")
        for seat, pit in np.ndindex(self.shape):
            cell, column = seat * (self.pits + 1) + pit, self.pits - 1 - pit if seat else pit
            if pit < self.pits:
                picture.cell(cell, at=(1 - seat, column), shape="round", size=0.9, color=seat)
                picture.text((2.1 - 3.2 * seat, column), self.moves[cell - seat], color=seat)
            else:
                picture.cell(cell, at=(0.5, column), shape="round", size=(1.9, 0.9), color=seat)
