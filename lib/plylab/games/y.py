"""Y: join the three sides of a triangle of hexagons with one group.

Each seat's stones are bitboards of several rows a word: `position[2 * word + seat]`. A win needs
no path-finding. Replace each small triangle of three cells by its majority, and the board shrinks
by one row while its winner stays the same; the last cell left names the winner.
"""

import itertools
from typing import Any

import numpy as np

from plylab.errors import whole
from plylab.games import diagrams, geometry
from plylab.games.base import Game, Symmetry, game
from plylab.games.rollouts import note
from plylab.games.state import EMPTY, ONGOING, State
from plylab.jit.bits import nth_bit, popcount
from plylab.jit.decorators import Array, Ints, inline
from plylab.jit.rng import random_below, random_bits

STEPS = [(0, -1), (0, 1), (-1, -1), (-1, 0), (1, 0), (1, 1)]


@inline
def _majority(first: int, second: int, third: int) -> int:
    return first & (second | third) | second & third


@game(checked=False)
class Y(Game):
    """Moves are row letter from the apex and place in the row. `board` is flat, in that order.

    `neighbors[cell]` lists a cell's neighbors, padded with -1. `sides[cell]` says which of the
    left, right and bottom sides it touches.
    """

    def __init__(self, size: int = 11) -> None:
        self.size = whole("size", size, 1, 26)
        rows, places = self.grid().T
        self.shape = (len(rows),)
        self.neighbors = geometry.neighbor_table(self.grid(), STEPS)
        self.sides = geometry.frozen(
            np.column_stack([places == 0, places == rows, rows == size - 1])
        )
        self._rows_per_word = 63 // self.size
        self._words = -(-self.size // self._rows_per_word)
        word, row_in_word = np.divmod(rows, self._rows_per_word)
        self._bit_of = 64 * word + row_in_word * self.size + places
        self._on_board = np.zeros(self._words, np.int64)
        np.add.at(self._on_board, word, 1 << self._bit_of % 64)

    def grid(self) -> Array:
        return np.column_stack(np.tril_indices(self.size))

    def setup(self) -> Array:
        return np.zeros(3 * self._words)  # the last third is room to work in, and is left clear

    def _owner(self, position: Ints, cell: int) -> int:
        word, bit = self._bit_of[cell] >> 6, self._bit_of[cell] & 63
        return (position[2 * word] >> bit & 1) + 2 * (position[2 * word + 1] >> bit & 1) - 1

    def _put(self, position: Ints, seat: int, cell: int) -> None:
        position[2 * (self._bit_of[cell] >> 6) + seat] |= 1 << (self._bit_of[cell] & 63)

    def _connects(self, position: Ints, seat: int) -> bool:
        """Whether `seat` joins all sides: whether it wins with every other cell against it."""
        work, size = 2 * self._words, self.size
        last_row = (self._rows_per_word - 1) * size
        for word in range(self._words):
            position[work + word] = position[2 * word + seat]
        words = self._words
        for rows in range(size - 1, 0, -1):
            carry = 0  # the first row of the word below
            for word in range(words - 1, -1, -1):
                stones = position[work + word]
                below = stones >> size | carry << last_row
                carry = stones & (1 << size) - 1
                position[work + word] = _majority(stones, below, below >> 1)
            words -= rows <= (words - 1) * self._rows_per_word
        connected = position[work] & 1
        for word in range(self._words):
            position[work + word] = 0
        return connected == 1

    def legal_moves(self, position: Ints, seat: int, out: Ints) -> int:
        count = 0
        for cell in range(len(self._bit_of)):
            out[count] = cell
            count += self._owner(position, cell) == EMPTY
        return count

    def play(self, position: Ints, seat: int, move: int) -> int:
        self._put(position, seat, move)
        stones = 0
        for word in range(self._words):
            stones += popcount(position[2 * word + seat])
        return seat if stones >= self.size and self._connects(position, seat) else ONGOING

    def rollout(self, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any) -> int:
        """Deal the mover a random half of the empty cells; a full board has just one winner.

        Each cell is dealt by a coin. Then random cells of the larger pile change sides until the
        piles are even, which leaves every even deal equally likely.
        """
        work, empty, dealt = 2 * self._words, 0, 0
        for word in range(self._words):
            free = self._on_board[word] & ~(position[2 * word] | position[2 * word + 1])
            position[work + word] = free
            moves[word] = free & random_bits(rng)
            empty += popcount(free)
            dealt += popcount(moves[word])
        share = (empty + 1) // 2
        flip = -(dealt < share)  # all ones if the larger pile is the opponent's
        larger = empty - dealt if flip else dealt
        for moved in range(abs(dealt - share)):
            rank, at, pile, passed = random_below(rng, larger - moved), 0, 0, 0
            place = rank
            for word in range(self._words):
                cells = (moves[word] ^ flip) & position[work + word]
                if passed <= rank:
                    at, pile, place = word, cells, rank - passed
                passed += popcount(cells)
            moves[at] ^= 1 << nth_bit(pile, place)
        for word in range(self._words):
            position[2 * word + seat] |= moves[word]
            position[2 * word + 1 - seat] |= moves[word] ^ position[work + word]
        if played is not None:
            for cell in range(len(self._bit_of)):
                note(played, cell, self._owner(position, cell))
        return 0 if self._connects(position, 0) else 1

    def promise(self, position: Ints, seat: int, move: int) -> int:
        """Cells with many neighbors first, and of those the ones beside stones."""
        score = 0
        for index in range(6):
            neighbor = self.neighbors[move, index]
            if neighbor >= 0:
                score += 2 + (self._owner(position, neighbor) != EMPTY)
        return score

    def cells(self, position: Ints, out: Array) -> None:
        for cell in range(len(out)):
            out[cell] = self._owner(position, cell)

    def symmetries(self) -> list[Symmetry]:
        rows, places = self.grid().T
        distances = (places, rows - places, self.size - 1 - rows)  # to the three sides
        images = [
            (left + right) * (left + right + 1) // 2 + left
            for left, right, _ in itertools.permutations(distances)
        ]
        return [(image, image) for image in images]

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

    def why_illegal(self, state: State, move: int) -> str:
        return f"{self.moves[move]} is taken"

    def _template(self) -> str:
        rows = range(1, self.size + 1)
        return "\n".join(" " * (self.size - row) + " ".join("." * row) for row in rows)

    def _reach(self, cells: Array) -> State:
        seat, outcome = diagrams.judge(self, cells, lambda *_: True)
        position = self._setup.copy()
        for cell in np.flatnonzero(cells != EMPTY).tolist():
            self._put(position, int(cells[cell]), cell)
        return State(self, position, seat, outcome)
