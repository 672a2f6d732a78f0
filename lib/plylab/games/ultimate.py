"""Ultimate tic-tac-toe: the cell you play names the small board your opponent must play in.

Any 3×3 grid is nine bits, so small tables answer every question about one. A position holds the
nine small boards for seat 0 and for seat 1, the playable cells of each (none once it is closed),
the boards that each seat has won, and the forced board.
"""

import re
from functools import partial
from typing import Any

import numpy as np

from plylab.errors import InputError
from plylab.games import diagrams, geometry
from plylab.games.base import Game, Symmetry, game
from plylab.games.rollouts import note
from plylab.games.state import DRAW, EMPTY, ONGOING, State
from plylab.jit.bits import lowest_bit, popcount
from plylab.jit.decorators import Array, Ints, inline
from plylab.jit.rng import random_bits

FREE, WON, FORCED = 18, 27, 29  # offsets in a position; a seat's pieces start at 9 * seat
ANYWHERE = -1
GRID = 0b111_111_111

LINES = geometry.lines_of((3, 3), 3)
_BITS = np.arange(512)[:, None] >> np.arange(9) & 1
HAS_LINE: Array = np.any(np.all(_BITS[:, LINES], axis=2), axis=1)
COMPLETING = HAS_LINE[np.arange(512)[:, None] | 1 << np.arange(9)] @ (1 << np.arange(9))
NTH_CELL = np.argsort(1 - _BITS, axis=1, kind="stable").astype(np.uint8)
NTH_CELL[0] = CLOSED = 9
CELL_OF = np.arange(81).reshape(3, 3, 3, 3).swapaxes(1, 2).ravel()  # move <-> cell of the 9×9 board


@inline
def _open_cells(position: Ints) -> int:
    count = 0
    for board in range(9):
        count += popcount(position[FREE + board])
    return count


@inline
def _board_of_rank(position: Ints, rank: int) -> int:
    """The board with the open cell that has `rank` open cells before it."""
    board, passed = 0, 0
    for other in range(8):
        passed += popcount(position[FREE + other])
        board += passed <= rank
    return board


@inline
def _random_cell(free: int, bits: int) -> int:
    """One of the `free` cells, by the upper half of some random bits; CLOSED if there is none."""
    return NTH_CELL[free & GRID, (bits >> 32) * popcount(free) >> 31 & 15]


@inline
def _place(position: Ints, seat: int, board: int, cell: int) -> bool:
    """Put a piece down, and tell whether it wins the game."""
    pieces = position[9 * seat + board] | 1 << cell
    position[9 * seat + board] = pieces
    closes = HAS_LINE[pieces & GRID]
    position[FREE + board] &= ~(1 << cell) & closes - 1
    position[WON + seat] |= closes << board
    return HAS_LINE[position[WON + seat] & GRID]


_SMALL_BOARDS = CELL_OF.reshape(9, 9).tolist()
_BOARD_AND_CELL = [divmod(move, 9) for move in CELL_OF.tolist()]


def _is_closed(cells: list[int], board: int, without: int | None = None) -> bool:
    pieces = [0, 0, 0]  # the last gathers the empty cells
    for bit, cell in enumerate(_SMALL_BOARDS[board]):
        pieces[EMPTY if cell == without else cells[cell]] |= 1 << bit
    return bool(HAS_LINE[pieces[0]] or HAS_LINE[pieces[1]] or not pieces[EMPTY])


def _could_be_last(
    still_open: set[int],
    forced: int,
    sent_anywhere: bool,
    cells: list[int],
    cell: int,
    following: int | None,
) -> bool:
    """Whether a piece went into an open board, and sent the opponent to where play went on."""
    board, target = _BOARD_AND_CELL[cell]
    went_on = forced if following is None else _BOARD_AND_CELL[following][0]
    if target != went_on and not (following is None and sent_anywhere):
        if following is None and forced != ANYWHERE:
            return False
        if target in still_open or not _is_closed(cells, target):
            return False
    return board in still_open or not _is_closed(cells, board, without=cell)


@game(checked=False)
class UltimateTicTacToe(Game):
    """Moves are two digits, board then cell, each 1–9 row by row. `board` is the 9×9 grid.

    `lines` holds the eight lines of a 3×3 grid.
    """

    shape = (9, 9)
    moves = tuple(f"{board}{cell}" for board in range(1, 10) for cell in range(1, 10))
    planes = 6

    @property
    def lines(self) -> Array:
        return LINES

    def setup(self) -> Array:
        return np.array([0] * 18 + [GRID] * 9 + [0, 0, ANYWHERE])

    def legal_moves(self, position: Ints, seat: int, out: Ints) -> int:
        count, forced = 0, position[FORCED]
        for board in range(max(forced, 0), 9 if forced == ANYWHERE else forced + 1):
            free = position[FREE + board]
            while free:
                out[count] = 9 * board + lowest_bit(free)
                free &= free - 1
                count += 1
        return count

    def play(self, position: Ints, seat: int, move: int) -> int:
        board, cell = move // 9, move % 9
        position[FORCED] = ANYWHERE
        if _place(position, seat, board, cell):
            return seat
        left = _open_cells(position)
        if 0 < popcount(position[FREE + cell]) < left:  # the only open board is not forced
            position[FORCED] = cell
        return ONGOING if left else DRAW

    def rollout(self, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any) -> int:
        """Each board's next cell is drawn ahead of time into `moves`, so no ply waits for it."""
        for board in range(9):
            moves[board] = _random_cell(position[FREE + board], random_bits(rng))
        board, moves[ANYWHERE & 15] = position[FORCED] & 15, CLOSED
        while True:
            bits = random_bits(rng)
            if moves[board] == CLOSED:
                left = _open_cells(position)
                if left == 0:
                    return DRAW
                board = _board_of_rank(position, (bits & 0xFFFFFFFF) * left >> 32) & 15
            cell = moves[board] & 15
            note(played, 9 * board + cell, seat)
            if _place(position, seat & 1, board, cell):
                return seat
            moves[board] = _random_cell(position[FREE + board], bits)
            board, seat = cell, seat ^ 1

    def promise(self, position: Ints, seat: int, move: int) -> int:
        """Moves that win a small board first; those that give a free choice last."""
        board, cell = move // 9, move % 9
        takes = COMPLETING[position[9 * seat + board]] >> cell & 1
        gives = COMPLETING[position[9 * (1 - seat) + cell]] & position[FREE + cell] != 0
        return 3 * takes - gives - 2 * (position[FREE + cell] == 0)

    def cells(self, position: Ints, out: Array) -> None:
        for board in range(9):
            for cell in range(9):
                first, second = position[board] >> cell & 1, position[9 + board] >> cell & 1
                out[CELL_OF[9 * board + cell]] = first + 2 * second - 1

    def features(self, position: Ints, cells: Array, seat: int, out: Array) -> None:
        """Two planes a seat, then the legal moves, which show the forced board, and the open cells.

        A seat's first plane has its pieces, a won board counting as nine. Its second has the cells
        that win a small board, doubled if that wins the game. Closed boards show nothing else.
        """
        for board in range(9):
            free = position[FREE + board]
            legal = position[FORCED] == ANYWHERE or position[FORCED] == board
            for side in range(2):
                pieces, won = position[9 * (seat ^ side) + board], position[WON + (seat ^ side)]
                shown = pieces if free else GRID * (won >> board & 1)
                worth = 1 + (COMPLETING[won] >> board & 1)
                for cell in range(9):
                    at = CELL_OF[9 * board + cell]
                    out[2 * side, at] = shown >> cell & 1
                    out[2 * side + 1, at] = worth * ((COMPLETING[pieces] & free) >> cell & 1)
                    out[4, at] = legal * (free >> cell & 1)
                    out[5, at] = free >> cell & 1

    def symmetries(self) -> list[Symmetry]:
        return [(cells, CELL_OF[cells[CELL_OF]]) for cells in geometry.square_symmetries(9)]

    def winning_cells(self, board: Array, seat: int) -> list[int]:
        small = board[CELL_OF].reshape(9, 9)
        won = (small[:, LINES] == seat).all(axis=2).any(axis=1)
        return [
            int(CELL_OF[9 * index + cell])
            for index in geometry.cells_in_full_lines(LINES, won, True)
            for cell in geometry.cells_in_full_lines(LINES, small[index], seat)
        ]

    def why_illegal(self, state: State, move: int) -> str:
        if state._position[FORCED] not in (ANYWHERE, move // 9):
            return f"the move must be in board {state._position[FORCED] + 1}"
        if state.board.flat[CELL_OF[move]] != EMPTY:
            return f"{self.moves[move]} is taken"
        return f"board {move // 9 + 1} is closed"

    def from_board(self, board: Any, *, forced: int | str | None = None) -> State:
        """The state with this board. `forced` is the small board to play in, 1–9; None for any.

        A diagram may give it in a last line, `forced: 5`.
        """
        if isinstance(board, str) and (line := re.search(r"(?i)forced:\s*(\S*)", board)):
            board = board.replace(line[0], "")
            forced = line[1] if forced is None else forced
        if forced is not None and str(forced) not in tuple("123456789"):
            raise InputError(f"forced={forced!r} is no small board: give 1 to 9, or None for any")
        cells, sent_to = diagrams.read(self, board), int(forced or 0) - 1
        if type(self)._reach is Game._reach:  # a variant, which only its own rules can judge
            return diagrams.replay_to(self.start(), cells, lambda s: s._position[FORCED] == sent_to)
        return self._reach(cells, sent_to)

    def _template(self) -> str:
        return "\n------+-------+------\n".join(["\n".join([". . . | . . . | . . ."] * 3)] * 3)

    def _diagram(self, state: State) -> str:
        forced = state._position[FORCED]
        return super()._diagram(state) + (f"\nforced: {forced + 1}" if forced != ANYWHERE else "")

    def _reach(self, cells: Array, forced: int = ANYWHERE) -> State:
        position = self._setup.copy()
        for move in np.flatnonzero(cells[CELL_OF] != EMPTY).tolist():
            _place(position, int(cells[CELL_OF[move]]), move // 9, move % 9)
        open_boards = np.flatnonzero(position[FREE:WON]).tolist()
        ended = not open_boards or bool(HAS_LINE[position[WON:FORCED]].any())
        if forced != ANYWHERE and (ended or forced not in open_boards or (cells == EMPTY).all()):
            raise diagrams.impossible(f"nobody can have been sent to board {forced + 1}")
        if len(open_boards) == 1:
            forced = ANYWHERE
        elif forced == ANYWHERE and len(open_boards) == 9 and (cells != EMPTY).any():
            raise InputError("no small board is closed, so one of them is forced: give forced=")
        could_be_last = partial(
            _could_be_last, set(open_boards), forced, ended or len(open_boards) == 1
        )
        seat, outcome = diagrams.judge(self, cells, could_be_last)
        position[FORCED] = forced
        return State(self, position, seat, DRAW if ended and outcome == ONGOING else outcome)
