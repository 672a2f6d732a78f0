"""The cube: three players drop pieces on nine stacks, each three high.

The first with three pieces in any of the 49 straight lines wins. A full cube is a draw.

A position holds a word of pieces for each seat, a bit a cell:

    low         mid         top
    0 1 2       9 10 11     18 19 20
    3 4 5      12 13 14     21 22 23
    6 7 8      15 16 17     24 25 26

Then come two words of tallies for each seat. A tally is two bits that count the seat's pieces in
one line, so a move adds TALLY_STEPS[cell] and looks for a tally with both bits set.
"""

from typing import Any

import numpy as np

from plylab.authoring import kit
from plylab.authoring.kit import DRAW, EMPTY, ONGOING, Array, Ints, State, bit, inline, popcount

LINES = kit.lines_of((3, 3, 3), 3)
STACK = (1 << 0) | (1 << 9) | (1 << 18)  # the cells above one another in stack 0
FULL = (1 << 27) - 1
TOP = 18  # the first cell of the top level

TALLIES = 3  # where they start in a position
LOW_BITS = int("01" * 25, 2)
TALLY_STEPS = np.zeros((27, 2), np.int64)
for _index, _line in enumerate(LINES):
    TALLY_STEPS[_line, _index // 25] += 1 << (2 * (_index % 25))


@kit.game(checked=False)
class Cube(kit.Game):
    """Moves 1–9 are the stacks, row by row. `board[level, row, column]` has level 0 at the bottom.

    `lines` holds the 49 winning lines, as indices into the flat board.
    """

    players = 3
    shape = (3, 3, 3)
    moves = tuple("123456789")
    planes = 10

    @property
    def lines(self) -> Array:
        return LINES

    def setup(self) -> Array:
        return np.zeros(TALLIES + 2 * 3)

    # The rules.

    def legal_moves(self, position: Ints, seat: int, out: Ints) -> int:
        count, stacks = 0, (occupied(position) ^ FULL) >> TOP  # those whose top cell is free
        while stacks:
            out[count] = kit.lowest_bit(stacks)
            stacks = kit.without_lowest(stacks)
            count += 1
        return count

    def play(self, position: Ints, seat: int, move: int) -> int:
        cell = landing_cell(position, move)
        position[seat] |= 1 << cell
        threes = 0
        for half in range(2):
            tallies = position[TALLIES + 2 * seat + half] + TALLY_STEPS[cell, half]
            position[TALLIES + 2 * seat + half] = tallies
            threes |= tallies & (tallies >> 1) & LOW_BITS
        if threes:
            return seat
        return DRAW if occupied(position) == FULL else ONGOING

    # For searches, networks and people.

    def cells(self, position: Ints, out: Array) -> None:
        for cell in range(27):
            out[cell] = EMPTY
            for seat in range(3):
                if bit(position[seat], cell):
                    out[cell] = seat

    def features(self, position: Ints, cells: Array, seat: int, out: Array) -> None:
        kit.line_features(LINES, cells, seat, 3, out)
        for stack in range(9):
            if landing_cell(position, stack) < 27:
                out[9, landing_cell(position, stack)] = 1

    def symmetries(self) -> list[kit.Symmetry]:
        return [
            (np.concatenate([stacks, stacks + 9, stacks + 18]), stacks)
            for stacks in kit.square_symmetries(3)
        ]

    def winning_cells(self, board: Array, seat: int) -> list[int]:
        return kit.cells_in_full_lines(LINES, board, seat)

    def draw(self, state: State, picture: Any) -> None:
        """Three shelves in an oblique view, joined by the cube's upright edges."""
        steps = np.array([[-2.15, 0], [0.64, -0.55], [0, 1.3]])  # of a level, a row and a column
        corners = np.array([[-0.5, -0.5], [-0.5, 0.5], [0.5, 0.5], [0.5, -0.5]]) @ steps[1:]
        for cell, place in enumerate(np.ndindex(self.shape)):
            picture.cell(cell, at=place @ steps, shape=corners, size=0.72)
        shelf = 3 * corners + steps[1] + steps[2]
        for corner in shelf:
            picture.line(corner, corner + 2 * steps[0], width=0.03, color="#a39c8c")
        for level, name in enumerate(("low", "mid", "top")):
            picture.text(shelf[3] + level * steps[0] - (0, 0.55), name, size=0.3)
        for name, place in zip(self.moves, np.ndindex(3, 3), strict=True):
            picture.text((2, *place) @ steps + (0.17, -0.6), name, size=0.22, color="#6b665c")
        picture.areas = {name: range(stack, 27, 9) for stack, name in enumerate(self.moves)}
        picture.names = True
        picture.ending = "the cube is full" if state.winner is None else "three in a row"

    def why_illegal(self, state: State, move: int) -> str:
        return f"stack {move + 1} is full"

    def blank_diagram(self) -> str:
        return "\n\n".join([". . .\n. . .\n. . ."] * 3)

    def state_with(self, cells: Array) -> State:
        floating = np.flatnonzero((cells[9:] != EMPTY) & (cells[:-9] == EMPTY))
        if len(floating):
            raise kit.impossible(
                f"a piece floats in stack {floating[0] % 9 + 1} (the bottom level comes first)"
            )
        seat, outcome = kit.seat_and_outcome(
            self, cells, lambda board, cell, _: cell >= TOP or board[cell + 9] == EMPTY
        )
        position = self.start().position.copy()
        for cell in np.flatnonzero(cells != EMPTY).tolist():
            self.play(position, int(cells[cell]), cell % 9)
        return State(self, position, seat, outcome)


@inline
def occupied(position: Ints) -> int:
    """The cells that hold a piece."""
    return position[0] | position[1] | position[2]


@inline
def landing_cell(position: Ints, stack: int) -> int:
    """The cell on which a piece comes to rest; 27 or more if the stack is full."""
    return stack + 9 * popcount(occupied(position) & (STACK << stack))
