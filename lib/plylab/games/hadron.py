"""Mark Steere's Hadron: place beside equally many friends and enemies; the last to place wins.

A row of the board is two words of four bits a cell. One holds the tiles (1 red, 2 blue). The other
holds each cell's balance, 4 + red neighbors - blue neighbors, which a move updates in just three
rows. A cell is legal where it has no tile and its balance is 4. A spare row at each end spares the
tests for the edge.
"""

from typing import Any

import numpy as np

from plylab.errors import whole
from plylab.games import diagrams, geometry
from plylab.games.base import Game, Symmetry, game
from plylab.games.rollouts import note
from plylab.games.state import EMPTY, ONGOING, State
from plylab.jit.bits import lowest_bit, popcount
from plylab.jit.decorators import Array, Ints
from plylab.jit.rng import random_below

LEVEL = 4  # the balance of a cell with equally many neighbors of each color


@game(checked=False)
class Hadron(Game):
    """Moves are row letter and column number, A1 top left. Seat 0 is Red.

    `neighbors[cell]` lists a cell's neighbors in the flat board, padded with -1.
    """

    planes = 6

    def __init__(self, size: int = 5) -> None:
        self.size = whole("size", size, 1, 15)
        self.shape = (self.size, self.size)
        self.neighbors = geometry.neighbor_table(self.grid(), [(-1, 0), (0, -1), (0, 1), (1, 0)])
        self._ones = int("1" * self.size, 16)  # the lowest bit of each cell in a row

    def setup(self) -> Array:
        spare = [self._ones, LEVEL * self._ones]  # full of tiles, so never legal
        return np.array(spare + [0, LEVEL * self._ones] * self.size + spare)

    def _free(self, tiles: int, balances: int) -> int:
        """The legal cells of a row, each as its lowest bit."""
        faults = tiles | balances ^ LEVEL * self._ones
        faults |= faults >> 2
        return ~(faults | faults >> 1) & self._ones

    def _free_in(self, position: Ints, row: int) -> int:
        return self._free(position[2 * row + 2], position[2 * row + 3])

    def _mobility(self, position: Ints) -> int:
        """The number of legal moves."""
        count = 0
        for row in range(self.size):
            count += popcount(self._free_in(position, row))
        return count

    def _place(self, position: Ints, seat: int, row: int, bit: int) -> None:
        sign = 1 - 2 * seat
        position[2 * row + 2] |= bit << seat
        position[2 * row + 1] += sign * bit
        position[2 * row + 3] += sign * ((bit << 4 | bit >> 4) & self._ones)
        position[2 * row + 5] += sign * bit

    def _mobility_change(self, position: Ints, seat: int, row: int, bit: int) -> int:
        """How many more legal moves there are after a tile is put on `bit` of `row`."""
        sign, change = 1 - 2 * seat, 0
        for near in range(row - 1, row + 2):
            tiles, balances = position[2 * near + 2], position[2 * near + 3]
            touched = (bit << 4 | bit >> 4) & self._ones if near == row else bit
            after = self._free(tiles | bit * (near == row), balances + sign * touched)
            change += popcount(after) - popcount(self._free(tiles, balances))
        return change

    def legal_moves(self, position: Ints, seat: int, out: Ints) -> int:
        count = 0
        for row in range(self.size):
            free = self._free_in(position, row)
            while free:
                out[count] = row * self.size + (lowest_bit(free) >> 2)
                free &= free - 1
                count += 1
        return count

    def play(self, position: Ints, seat: int, move: int) -> int:
        self._place(position, seat, move // self.size, 1 << 4 * (move % self.size))
        return ONGOING if self._mobility(position) else seat

    def rollout(self, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any) -> int:
        count = self._mobility(position)
        while count:
            rank, row = random_below(rng, count), 0
            free = self._free_in(position, row)
            while rank >= popcount(free):
                rank -= popcount(free)
                row += 1
                free = self._free_in(position, row)
            for _ in range(rank):
                free &= free - 1
            note(played, row * self.size + (lowest_bit(free) >> 2), seat)
            count += self._mobility_change(position, seat, row, free & -free)
            self._place(position, seat, row, free & -free)
            seat ^= 1
        return seat ^ 1

    def promise(self, position: Ints, seat: int, move: int) -> int:
        """Moves that leave few replies first: their subtrees are the smallest."""
        return -self._mobility_change(
            position, seat, move // self.size, 1 << 4 * (move % self.size)
        )

    def cells(self, position: Ints, out: Array) -> None:
        for row in range(self.size):
            for column in range(self.size):
                out[row * self.size + column] = (position[2 * row + 2] >> 4 * column & 3) - 1

    def features(self, position: Ints, cells: Array, seat: int, out: Array) -> None:
        """Empty cells by balance (level, a friend ahead, an enemy ahead, further off), then parity.

        The last two planes mark the moves that leave an even and an odd number of replies.
        """
        mobility = self._mobility(position)
        for cell in range(len(cells)):
            row, shift = cell // self.size, 4 * (cell % self.size)
            lead = ((position[2 * row + 3] >> shift & 15) - LEVEL) * (1 - 2 * seat)
            if cells[cell] == EMPTY:
                out[lead % 3 if abs(lead) <= 1 else 3, cell] = 1
                if lead == 0:
                    replies = mobility + self._mobility_change(position, seat, row, 1 << shift)
                    out[4 + replies % 2, cell] = 1

    def symmetries(self) -> list[Symmetry]:
        return geometry.grid_symmetries((self.size, self.size))

    def why_illegal(self, state: State, move: int) -> str:
        board, name = state.board.ravel(), self.moves[move]
        if board[move] != EMPTY:
            return f"{name} is taken"
        near = [board[cell] for cell in self.neighbors[move] if cell >= 0]
        return f"{name} has {near.count(0)} red and {near.count(1)} blue neighbors"

    def _reach(self, cells: Array) -> State:
        neighbors = [[cell for cell in row if cell >= 0] for row in self.neighbors.tolist()]

        def could_be_last(board: list[int], cell: int, following: int | None) -> bool:
            near = [board[other] for other in neighbors[cell]]
            return near.count(0) == near.count(1)

        seat, _ = diagrams.judge(self, cells, could_be_last)
        position = self._setup.copy()
        for cell in np.flatnonzero(cells != EMPTY).tolist():
            self.play(position, int(cells[cell]), cell)
        return State(self, position, seat, ONGOING if self._mobility(position) else 1 - seat)
