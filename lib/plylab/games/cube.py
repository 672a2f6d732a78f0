"""Three players on a 3×3×3 cube with gravity: the first line of three wins."""

import numpy as np

from plylab.games import diagrams, geometry
from plylab.games.base import Game, Symmetry, game
from plylab.games.state import DRAW, EMPTY, ONGOING, State
from plylab.jit.bits import lowest_bit, popcount
from plylab.jit.decorators import Array, Ints, inline

LINES = geometry.lines_of((3, 3, 3), 3)
STACK = 1 | 1 << 9 | 1 << 18  # the cells above one another in stack 0
FULL = (1 << 27) - 1

# A position holds a word of pieces for each seat, then two words of tallies for each. A tally is
# two bits that count the seat's pieces in one line, so a move adds TALLY_STEPS[cell] and looks for
# a tally with both bits set.
TALLIES = 3
LOW_BITS = int("01" * 25, 2)
TALLY_STEPS = np.zeros((27, 2), np.int64)
for _index, _line in enumerate(LINES):
    TALLY_STEPS[_line, _index // 25] += 1 << 2 * (_index % 25)


@inline
def occupied(position: Ints) -> int:
    return position[0] | position[1] | position[2]


@inline
def landing_cell(position: Ints, stack: int) -> int:
    """The cell on which a piece comes to rest; 27 or more if the stack is full."""
    return stack + 9 * popcount(occupied(position) & STACK << stack)


@game(checked=False)
class Cube(Game):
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

    def legal_moves(self, position: Ints, seat: int, out: Ints) -> int:
        count, stacks = 0, (occupied(position) ^ FULL) >> 18
        while stacks:
            out[count] = lowest_bit(stacks)
            stacks &= stacks - 1
            count += 1
        return count

    def play(self, position: Ints, seat: int, move: int) -> int:
        cell = landing_cell(position, move)
        position[seat] |= 1 << cell
        threes = 0
        for half in range(2):
            tallies = position[TALLIES + 2 * seat + half] + TALLY_STEPS[cell, half]
            position[TALLIES + 2 * seat + half] = tallies
            threes |= tallies & tallies >> 1 & LOW_BITS
        if threes:
            return seat
        return DRAW if occupied(position) == FULL else ONGOING

    def cells(self, position: Ints, out: Array) -> None:
        for cell in range(27):
            out[cell] = EMPTY
            for seat in range(3):
                if position[seat] >> cell & 1:
                    out[cell] = seat

    def features(self, position: Ints, cells: Array, seat: int, out: Array) -> None:
        geometry.line_features(LINES, cells, seat, 3, out)
        for stack in range(9):
            if landing_cell(position, stack) < 27:
                out[9, landing_cell(position, stack)] = 1

    def symmetries(self) -> list[Symmetry]:
        return [
            (np.concatenate([stacks, stacks + 9, stacks + 18]), stacks)
            for stacks in geometry.square_symmetries(3)
        ]

    def winning_cells(self, board: Array, seat: int) -> list[int]:
        return geometry.cells_in_full_lines(LINES, board, seat)

    def why_illegal(self, state: State, move: int) -> str:
        return f"stack {move + 1} is full"

    def _template(self) -> str:
        return "\n\n".join([". . .\n. . .\n. . ."] * 3)

    def _reach(self, cells: Array) -> State:
        floating = np.flatnonzero((cells[9:] != EMPTY) & (cells[:-9] == EMPTY))
        if len(floating):
            raise diagrams.impossible(
                f"a piece floats in stack {floating[0] % 9 + 1} (the bottom level comes first)"
            )
        seat, outcome = diagrams.judge(
            self, cells, lambda board, cell, _: cell >= 18 or board[cell + 9] == EMPTY
        )
        position = self._setup.copy()
        for cell in np.flatnonzero(cells != EMPTY).tolist():
            self.play(position, int(cells[cell]), cell % 9)
        return State(self, position, seat, outcome)
