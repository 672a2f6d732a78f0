"""Y: put a stone on an empty hexagon of a triangle. The first to join all three sides wins.

A corner belongs to both its sides, and a full board always has just one winner.

Each seat's stones are bitboards of several rows a word, `position[2 * word + seat]`. A row takes
`size` bits, so the two cells below a cell are `size` and `size + 1` bits on:

       A1            0  .  .
     B1  B2          3  4  .
    C1 C2 C3         6  7  8

A win needs no path-finding. Replace each small triangle of three cells by its majority, and the
board shrinks by one row while its winner stays the same; the last cell left names the winner.
"""

import itertools
from typing import Any

import numpy as np

from plylab.authoring import kit
from plylab.authoring.kit import EMPTY, ONGOING, Array, Ints, State, bit, inline, popcount

STEPS = [(0, -1), (0, 1), (-1, -1), (-1, 0), (1, 0), (1, 1)]


@kit.game(checked=False)
class Y(kit.Game):
    """Moves are row letter from the apex and place in the row. `board` is flat, in that order.

    `neighbors[cell]` lists a cell's neighbors, padded with -1. `sides[cell]` says which of the
    left, right and bottom sides it touches.
    """

    def __init__(self, size: int = 11) -> None:
        self.size = kit.whole("size", size, 1, 26)
        rows, places = self.grid().T
        self.shape = (len(rows),)
        self.neighbors = kit.neighbor_table(self.grid(), STEPS)
        self.sides = kit.frozen(np.column_stack([places == 0, places == rows, rows == size - 1]))
        self._rows_per_word = 63 // self.size
        self._words = -(-self.size // self._rows_per_word)
        word, row_in_word = np.divmod(rows, self._rows_per_word)
        self._bit_of = 64 * word + row_in_word * self.size + places
        self._on_board = np.zeros(self._words, np.int64)
        np.add.at(self._on_board, word, 1 << (self._bit_of % 64))

    def grid(self) -> Array:
        return np.column_stack(np.tril_indices(self.size))

    def setup(self) -> Array:
        return np.zeros(3 * self._words)  # the last third is room to work in, and is left clear

    # The rules.

    def legal_moves(self, position: Ints, seat: int, out: Ints) -> int:
        count = 0
        for cell in range(len(self._bit_of)):
            out[count] = cell  # written always and counted if legal, which spares a branch
            count += self.owner_of(position, cell) == EMPTY
        return count

    def play(self, position: Ints, seat: int, move: int) -> int:
        self.put_stone(position, seat, move)
        stones = 0
        for word in range(self._words):
            stones += popcount(position[2 * word + seat])
        return seat if stones >= self.size and self.joins_sides(position, seat) else ONGOING

    # What agents may ask.

    def owner_of(self, position: Ints, cell: int) -> int:
        """The seat on a cell, or EMPTY."""
        word, index = self._locate(cell)
        return EMPTY + bit(position[2 * word], index) + 2 * bit(position[2 * word + 1], index)

    def put_stone(self, position: Ints, seat: int, cell: int) -> None:
        """Put a stone down, without asking whether it wins."""
        word, index = self._locate(cell)
        position[2 * word + seat] |= 1 << index

    def joins_sides(self, position: Ints, seat: int) -> bool:
        """Whether `seat` has won: whether it wins with every other cell against it."""
        work, size = 2 * self._words, self.size
        last_row, first_row = (self._rows_per_word - 1) * size, (1 << size) - 1
        for word in range(self._words):
            position[work + word] = position[2 * word + seat]
        words = self._words
        for rows in range(size - 1, 0, -1):
            carry = 0  # the first row of the word below
            for word in range(words - 1, -1, -1):
                stones = position[work + word]
                below = (stones >> size) | (carry << last_row)
                carry = stones & first_row
                position[work + word] = majority(stones, below, below >> 1)
            words -= rows <= (words - 1) * self._rows_per_word  # the last word has emptied
        connected = bit(position[work], 0)
        for word in range(self._words):
            position[work + word] = 0
        return connected == 1

    def _locate(self, cell: int) -> tuple[int, int]:
        """A cell's word, and its bit there."""
        return self._bit_of[cell] >> 6, self._bit_of[cell] & 63

    # Shortcuts for the searches.

    def rollout(self, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any) -> int:
        """Deal the mover a random half of the empty cells; a full board has just one winner.

        Each cell is dealt by a coin. Then random cells of the larger pile change sides until the
        piles are even, which leaves every even deal equally likely.
        """
        work, empty, dealt = 2 * self._words, 0, 0
        for word in range(self._words):
            free = self._on_board[word] & ~(position[2 * word] | position[2 * word + 1])
            position[work + word] = free
            moves[word] = free & kit.random_bits(rng)
            empty += popcount(free)
            dealt += popcount(moves[word])
        share = (empty + 1) // 2
        flip = -int(dealt < share)  # all ones if the larger pile is the opponent's
        larger = empty - dealt if flip else dealt
        for moved in range(abs(dealt - share)):
            rank, at, pile, passed = kit.random_below(rng, larger - moved), 0, 0, 0
            place = rank
            for word in range(self._words):
                cells = (moves[word] ^ flip) & position[work + word]
                if passed <= rank:
                    at, pile, place = word, cells, rank - passed
                passed += popcount(cells)
            moves[at] ^= 1 << kit.nth_bit(pile, place)
        for word in range(self._words):
            position[2 * word + seat] |= moves[word]
            position[2 * word + 1 - seat] |= moves[word] ^ position[work + word]
        if played is not None:
            for cell in range(len(self._bit_of)):
                kit.note(played, cell, self.owner_of(position, cell))
        return 0 if self.joins_sides(position, 0) else 1

    def promise(self, position: Ints, seat: int, move: int) -> int:
        """Cells with many neighbors first, and of those the ones beside stones."""
        score = 0
        for index in range(6):
            neighbor = self.neighbors[move, index]
            if neighbor >= 0:
                score += 2 + (self.owner_of(position, neighbor) != EMPTY)
        return score

    def symmetries(self) -> list[kit.Symmetry]:
        rows, places = self.grid().T
        distances = (places, rows - places, self.size - 1 - rows)  # to the three sides
        images = [
            (left + right) * (left + right + 1) // 2 + left
            for left, right, _ in itertools.permutations(distances)
        ]
        return [(image, image) for image in images]

    # For networks and people.

    def cells(self, position: Ints, out: Array) -> None:
        for cell in range(len(out)):
            out[cell] = self.owner_of(position, cell)

    def winning_cells(self, board: Array, seat: int) -> list[int]:
        unseen = set(np.flatnonzero(board == seat).tolist())
        while unseen:
            group = [unseen.pop()]
            for cell in group:
                near = unseen.intersection(self.neighbors[cell].tolist())
                unseen -= near
                group += near
            if self.sides[group].any(axis=0).all():
                return sorted(group)
        return []

    def draw(self, state: State, picture: Any) -> None:
        picture.tiling, picture.ending = "hexagons", "one group joins all three sides"
        for cell, (row, place) in enumerate(self.grid()):
            picture.cell(cell, at=(row, place - row))
        for row in range(self.size):
            picture.text((row, -row - 0.9), kit.row_letter(row))
            picture.text((self.size, row - self.size + 0.05), row + 1)

    def why_illegal(self, state: State, move: int) -> str:
        return f"{self.moves[move]} is taken"

    def notations(self, state: State) -> dict[str, dict[str, str]]:
        """OpenSpiel's number is the place in our row, and its letter counts from the row's end."""
        cells = self.grid().tolist()
        names = (f"{chr(ord('a') + row - place)}{place + 1}" for row, place in cells)
        return {"openspiel": dict(zip(names, self.moves, strict=False))}

    def blank_diagram(self) -> str:
        rows = range(1, self.size + 1)
        return "\n".join(" " * (self.size - row) + " ".join("." * row) for row in rows)

    def state_with(self, cells: Array) -> State:
        seat, outcome = kit.seat_and_outcome(self, cells, lambda *_: True)
        position = self.start().position.copy()
        for cell in np.flatnonzero(cells != EMPTY).tolist():
            self.put_stone(position, int(cells[cell]), cell)
        return State(self, position, seat, outcome)


@inline
def majority(first: int, second: int, third: int) -> int:
    """The bits that at least two of three words have."""
    return (first & (second | third)) | (second & third)
