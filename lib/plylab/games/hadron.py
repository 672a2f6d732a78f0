"""Mark Steere's Hadron: put a tile on an empty cell that has equally many red and blue neighbors.

Neighbors share an edge, and none of either color is equally many. The last to place a tile wins.

A row of the board is two words, with a hexadecimal digit for each cell. One holds the tiles: 1 for
red, 2 for blue. The other holds the balances, 4 + red neighbors - blue neighbors, of which a move
changes just three rows. A cell is legal where it has no tile and its balance is 4.

    board      tiles      balances
    . R .      0 1 0      5 4 4
    . . B      0 0 2      4 4 4
    . . .      0 0 0      4 4 3

A spare row above and one below spare the tests for the edge.
"""

from typing import Any

import numpy as np

from plylab.authoring import kit
from plylab.authoring.kit import EMPTY, ONGOING, Array, Ints, State, inline, popcount

LEVEL = 4  # the balance of a cell with equally many neighbors of each color
DIGIT = 4  # bits a cell


@kit.game(checked=False)
class Hadron(kit.Game):
    """Moves are row letter and column number, A1 top left. Seat 0 is Red.

    `neighbors[cell]` lists a cell's neighbors in the flat board, padded with -1.
    """

    planes = 6

    def __init__(self, size: int = 5) -> None:
        self.size = kit.whole("size", size, 1, 15)
        self.shape = (self.size, self.size)
        self.neighbors = kit.neighbor_table(self.grid(), [(-1, 0), (0, -1), (0, 1), (1, 0)])
        self._ones = int("1" * self.size, 16)  # the lowest bit of each cell in a row

    def setup(self) -> Array:
        spare = [self._ones, LEVEL * self._ones]  # full of tiles, so never legal
        return np.array(spare + [0, LEVEL * self._ones] * self.size + spare)

    # The rules.

    def legal_moves(self, position: Ints, seat: int, out: Ints) -> int:
        count = 0
        for row in range(self.size):
            free = self._free_in(position, row)
            while free:
                out[count] = row * self.size + first_column(free)
                free = kit.without_lowest(free)
                count += 1
        return count

    def play(self, position: Ints, seat: int, move: int) -> int:
        self._place(position, seat, move // self.size, 1 << (DIGIT * (move % self.size)))
        return ONGOING if self.count_moves(position) else seat

    # What agents may ask.

    def count_moves(self, position: Ints) -> int:
        """The number of legal moves."""
        count = 0
        for row in range(self.size):
            count += popcount(self._free_in(position, row))
        return count

    def count_tiles(self, position: Ints) -> int:
        """The number of tiles on the board."""
        count = 0
        for row in range(self.size):
            count += popcount(position[tiles_at(row)])
        return count

    def count_replies(self, position: Ints, seat: int, moves: int) -> tuple[bool, int]:
        """Whether one of the `moves` leaves no reply, or else how many leave an even number."""
        even = 0
        for row in range(self.size):
            free = self._free_in(position, row)
            while free:
                replies = moves + self._mobility_change(position, seat, row, free & -free)
                if replies == 0:
                    return True, 0
                even += replies % 2 == 0
                free = kit.without_lowest(free)
        return False, even

    # The layout. A `tile` is the lowest bit of one cell's digit.

    def _free(self, tiles: int, balances: int) -> int:
        """The legal cells of a row, each as its lowest bit."""
        faults = tiles | (balances ^ (LEVEL * self._ones))
        faults |= faults >> 2  # fold each digit into its lowest bit
        return ~(faults | (faults >> 1)) & self._ones

    def _free_in(self, position: Ints, row: int) -> int:
        return self._free(position[tiles_at(row)], position[balances_at(row)])

    def _beside(self, tile: int) -> int:
        return ((tile << DIGIT) | (tile >> DIGIT)) & self._ones

    def _place(self, position: Ints, seat: int, row: int, tile: int) -> None:
        sign = 1 - 2 * seat
        position[tiles_at(row)] |= tile << seat
        position[balances_at(row - 1)] += sign * tile
        position[balances_at(row)] += sign * self._beside(tile)
        position[balances_at(row + 1)] += sign * tile

    def _mobility_change(self, position: Ints, seat: int, row: int, tile: int) -> int:
        """How many more legal moves there are after `tile` is put in `row`."""
        sign, change = 1 - 2 * seat, 0
        for near in range(row - 1, row + 2):
            tiles, balances = position[tiles_at(near)], position[balances_at(near)]
            touched = self._beside(tile) if near == row else tile
            after = self._free(tiles | (tile * (near == row)), balances + sign * touched)
            change += popcount(after) - popcount(self._free(tiles, balances))
        return change

    # Shortcuts for the searches.

    def rollout(self, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any) -> int:
        """Keep count of the legal moves, and walk to a random one without listing them."""
        count = self.count_moves(position)
        while count:
            rank, row = kit.random_below(rng, count), 0
            free = self._free_in(position, row)
            while rank >= popcount(free):
                rank -= popcount(free)
                row += 1
                free = self._free_in(position, row)
            for _ in range(rank):
                free = kit.without_lowest(free)
            kit.note(played, row * self.size + first_column(free), seat)
            tile = free & -free  # the lowest bit
            count += self._mobility_change(position, seat, row, tile)
            self._place(position, seat, row, tile)
            seat ^= 1
        return seat ^ 1

    def promise(self, position: Ints, seat: int, move: int) -> int:
        """Moves that leave few replies first: their subtrees are the smallest."""
        tile = 1 << (DIGIT * (move % self.size))
        return -self._mobility_change(position, seat, move // self.size, tile)

    def symmetries(self) -> list[kit.Symmetry]:
        return kit.grid_symmetries((self.size, self.size))

    # For networks and people.

    def cells(self, position: Ints, out: Array) -> None:
        for row in range(self.size):
            for column in range(self.size):
                out[row * self.size + column] = EMPTY + digit(position[tiles_at(row)], column)

    def features(self, position: Ints, cells: Array, seat: int, out: Array) -> None:
        """Empty cells by balance (level, a friend ahead, an enemy ahead, further off), then parity.

        The last two planes mark the moves that leave an even and an odd number of replies.
        """
        mobility = self.count_moves(position)
        for cell in range(len(cells)):
            row, column = cell // self.size, cell % self.size
            lead = (digit(position[balances_at(row)], column) - LEVEL) * (1 - 2 * seat)
            if cells[cell] == EMPTY:
                out[lead % 3 if abs(lead) <= 1 else 3, cell] = 1
                if lead == 0:
                    tile = 1 << (DIGIT * column)
                    replies = mobility + self._mobility_change(position, seat, row, tile)
                    out[4 + replies % 2, cell] = 1

    def draw(self, state: State, picture: Any) -> None:
        picture.ending = "it placed last, as no empty cell has equally many red and blue neighbors"

    def why_illegal(self, state: State, move: int) -> str:
        board, name = state.board.ravel(), self.moves[move]
        if board[move] != EMPTY:
            return f"{name} is taken"
        near = [board[cell] for cell in self.neighbors[move] if cell >= 0]
        return f"{name} has {near.count(0)} red and {near.count(1)} blue neighbors"

    def state_with(self, cells: Array) -> State:
        neighbors = [[cell for cell in row if cell >= 0] for row in self.neighbors.tolist()]

        def pairs(board: list[int], cell: int) -> int:
            near = [board[other] for other in neighbors[cell]]
            return min(near.count(0), near.count(1))

        def can_have_come(board: list[int], cell: int) -> bool:
            """A neighbor that has no red and blue pair around it came first, and needs a match."""
            first = [board[other] for other in neighbors[cell] if not pairs(board, other)]
            return board[cell] == EMPTY or max(first.count(0), first.count(1)) <= pairs(board, cell)

        def could_be_last(board: list[int], cell: int, following: int | None) -> bool:
            near = [board[other] for other in neighbors[cell]]
            if near.count(0) != near.count(1):
                return False
            before = [*board[:cell], EMPTY, *board[cell + 1 :]]
            around = {far for other in neighbors[cell] for far in (other, *neighbors[other])}
            return all(can_have_come(before, other) for other in around)

        seat, _ = kit.seat_and_outcome(self, cells, could_be_last)
        position = self.start().position.copy()
        for cell in np.flatnonzero(cells != EMPTY).tolist():
            self.play(position, int(cells[cell]), cell)
        return State(self, position, seat, ONGOING if self.count_moves(position) else 1 - seat)


@inline
def tiles_at(row: int) -> int:
    """Where a row's tiles are in a position."""
    return 2 * row + 2


@inline
def balances_at(row: int) -> int:
    """Where a row's balances are in a position."""
    return 2 * row + 3


@inline
def digit(word: int, column: int) -> int:
    """A cell's digit in a row."""
    return (word >> (DIGIT * column)) & 15


@inline
def first_column(cells: int) -> int:
    """The column of the first of these cells in a row."""
    return kit.lowest_bit(cells) >> 2
