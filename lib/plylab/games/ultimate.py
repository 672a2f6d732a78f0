"""Ultimate tic-tac-toe: nine small boards, and the cell you play names your opponent's board.

Three in a line win a small board, and three small boards in a line win the game. A board that is
won or full is closed, and who is sent there may play in any open one. With none open it is a draw.

Any 3×3 grid is nine bits, so small tables answer every question about one:

    0 1 2       position[0:9]      seat 0's pieces in each small board
    3 4 5       position[9:18]     seat 1's
    6 7 8       position[18:27]    the playable cells, none once a board is closed
                position[27:29]    the boards that each seat has won
                position[29]       the forced board, or ANYWHERE
"""

import re
from functools import partial
from typing import Any

import numpy as np

from plylab.authoring import kit
from plylab.authoring.kit import DRAW, EMPTY, ONGOING, Array, Ints, State, bit, inline, popcount

FREE, WON, FORCED = 18, 27, 29  # offsets in a position; a seat's pieces start at 9 * seat
ANYWHERE = -1
GRID = 0b111_111_111
SMALL = 15  # `n & SMALL` and `n & GRID` spare Numba its test for a negative index

LINES = kit.lines_of((3, 3), 3)
# By a grid: whether it has a line, the cells that would make one, and its cells in order.
_BITS = (np.arange(512)[:, None] >> np.arange(9)) & 1
HAS_LINE: Array = np.any(np.all(_BITS[:, LINES], axis=2), axis=1)
COMPLETING = HAS_LINE[np.arange(512)[:, None] | (1 << np.arange(9))] @ (1 << np.arange(9))
NTH_CELL = np.argsort(1 - _BITS, axis=1, kind="stable").astype(np.uint8)
NTH_CELL[0] = CLOSED = 9
CELL_OF = np.arange(81).reshape(3, 3, 3, 3).swapaxes(1, 2).ravel()  # move <-> cell of the 9×9 board


_SMALL_BOARDS = CELL_OF.reshape(9, 9).tolist()
_BOARD_AND_CELL = [divmod(move, 9) for move in CELL_OF.tolist()]


@kit.game(checked=False)
class UltimateTicTacToe(kit.Game):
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

    # The rules.

    def legal_moves(self, position: Ints, seat: int, out: Ints) -> int:
        count, forced = 0, position[FORCED]
        for board in range(max(forced, 0), 9 if forced == ANYWHERE else forced + 1):
            free = position[FREE + board]
            while free:
                out[count] = 9 * board + kit.lowest_bit(free)
                free = kit.without_lowest(free)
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

    # Shortcuts for the searches.

    def rollout(self, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any) -> int:
        """Each board's next cell is drawn ahead of time into `moves`, so no ply waits for it."""
        for board in range(9):
            moves[board] = _random_cell(position[FREE + board], kit.random_bits(rng))
        moves[ANYWHERE & SMALL] = CLOSED  # a free choice is as if one were sent to a closed board
        board = position[FORCED] & SMALL
        while True:
            bits = kit.random_bits(rng)
            if moves[board] == CLOSED:
                left = _open_cells(position)
                if left == 0:
                    return DRAW
                rank = ((bits & 0xFFFFFFFF) * left) >> 32  # by the lower half of the bits
                board = _board_of_rank(position, rank) & SMALL
            cell = moves[board] & SMALL
            kit.note(played, 9 * board + cell, seat)
            if _place(position, seat & 1, board, cell):
                return seat
            moves[board] = _random_cell(position[FREE + board], bits)
            board, seat = cell, seat ^ 1

    def promise(self, position: Ints, seat: int, move: int) -> int:
        """Moves that win a small board first; those that give a free choice last."""
        board, cell = move // 9, move % 9
        takes = bit(COMPLETING[position[9 * seat + board]], cell)
        gives = (COMPLETING[position[9 * (1 - seat) + cell]] & position[FREE + cell]) != 0
        return 3 * takes - gives - 2 * (position[FREE + cell] == 0)

    # For networks and people.

    def cells(self, position: Ints, out: Array) -> None:
        for board in range(9):
            for cell in range(9):
                first, second = bit(position[board], cell), bit(position[9 + board], cell)
                out[CELL_OF[9 * board + cell]] = EMPTY + first + 2 * second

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
                shown = pieces if free else GRID * bit(won, board)
                worth = 1 + bit(COMPLETING[won], board)
                for cell in range(9):
                    at = CELL_OF[9 * board + cell]
                    out[2 * side, at] = bit(shown, cell)
                    out[2 * side + 1, at] = worth * bit(COMPLETING[pieces] & free, cell)
                    out[4, at] = legal * bit(free, cell)
                    out[5, at] = bit(free, cell)

    def symmetries(self) -> list[kit.Symmetry]:
        return [(cells, CELL_OF[cells[CELL_OF]]) for cells in kit.square_symmetries(9)]

    def winning_cells(self, board: Array, seat: int) -> list[int]:
        small = board[CELL_OF].reshape(9, 9)
        won = (small[:, LINES] == seat).all(axis=2).any(axis=1)
        return [
            int(CELL_OF[9 * index + cell])
            for index in kit.cells_in_full_lines(LINES, won, True)
            for cell in kit.cells_in_full_lines(LINES, small[index], seat)
        ]

    def draw(self, state: State, picture: Any) -> None:
        places = self.grid() + self.grid() // 3 * 0.45  # with gaps between the small boards
        for cell, place in enumerate(places):
            picture.cell(cell, at=place)
        for board, middle in enumerate(places[CELL_OF[4::9]]):
            picture.text(middle - (1.71, 1.3), board + 1)
            for seat in np.flatnonzero(state.position[WON:FORCED] >> board & 1):
                picture.piece(middle, seat, size=3.6)
        picture.names, picture.status = True, ""
        is_drawn = state.winner is None
        picture.ending = (
            "no small board is left open" if is_drawn else "three small boards in a row"
        )

    def why_illegal(self, state: State, move: int) -> str:
        if state.position[FORCED] not in (ANYWHERE, move // 9):
            return f"the move must be in board {state.position[FORCED] + 1}"
        if state.board.flat[CELL_OF[move]] != EMPTY:
            return f"{self.moves[move]} is taken"
        return f"board {move // 9 + 1} is closed"

    def from_board(
        self,
        board: Any,
        *,
        forced: Any = ...,
        notation: str | None = None,
        player: int | None = None,
    ) -> State:
        """The state with this board. `forced` is the small board to play in, 1–9; None for any.

        A diagram gives it in a last line, `forced: 5`, and without one means any. An array does
        not show it, so it needs `forced` unless the players have no choice of boards.
        """
        is_told = forced is not ... or isinstance(board, str)
        forced = None if forced is ... else forced
        if isinstance(board, str) and (line := re.search(r"(?i)forced:\s*(\S*)", board)):
            board = board.replace(line[0], "")
            forced = line[1] if forced is None else forced
        if forced is not None and str(forced) not in tuple("123456789"):
            raise kit.InputError(
                f"forced={forced!r} is no small board: give 1 to 9, or None for any"
            )
        sent_to = int(forced or 0) - 1

        def make(cells: Array) -> State:
            if not is_told and _has_choice(cells):
                raise kit.InputError(
                    "the cells do not show where the next move must be: give forced=, the small "
                    "board from 1 to 9, or None for any"
                )
            if type(self).state_with is kit.Game.state_with:  # a variant, whose own rules decide
                return kit.replay_to(self.start(), cells, lambda s: s.position[FORCED] == sent_to)
            return self.state_with(cells, sent_to)

        return kit.require_player(kit.read_board(self, board, notation, make), player)

    def blank_diagram(self) -> str:
        return "\n------+-------+------\n".join(["\n".join([". . . | . . . | . . ."] * 3)] * 3)

    def footnote(self, position: Ints) -> str:
        return "" if position[FORCED] == ANYWHERE else f"forced: {position[FORCED] + 1}"

    def state_with(self, cells: Array, forced: int = ANYWHERE) -> State:
        position = self.start().position.copy()
        for move in np.flatnonzero(cells[CELL_OF] != EMPTY).tolist():
            _place(position, int(cells[CELL_OF[move]]), move // 9, move % 9)
        open_boards = np.flatnonzero(position[FREE:WON]).tolist()
        ended = not open_boards or bool(HAS_LINE[position[WON:FORCED]].any())
        if forced != ANYWHERE and (ended or forced not in open_boards or (cells == EMPTY).all()):
            raise kit.impossible(f"nobody can have been sent to board {forced + 1}")
        if len(open_boards) == 1:
            forced = ANYWHERE
        elif forced == ANYWHERE and len(open_boards) == 9 and (cells != EMPTY).any():
            raise kit.InputError("no small board is closed, so one of them is forced: give forced=")
        sent_to = None if ended or len(open_boards) == 1 else forced
        could_be_last = partial(_could_be_last, set(open_boards), sent_to)
        seat, outcome = kit.seat_and_outcome(self, cells, could_be_last)
        position[FORCED] = forced
        return State(self, position, seat, DRAW if ended and outcome == ONGOING else outcome)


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
    rank = ((bits >> 32) * popcount(free)) >> 31
    return NTH_CELL[free & GRID, rank & SMALL]


@inline
def _place(position: Ints, seat: int, board: int, cell: int) -> bool:
    """Put a piece down, and tell whether it wins the game."""
    pieces = position[9 * seat + board] | (1 << cell)
    position[9 * seat + board] = pieces
    closes = int(HAS_LINE[pieces & GRID])
    unless_closed = closes - 1  # all ones, or none
    position[FREE + board] &= ~(1 << cell) & unless_closed
    position[WON + seat] |= closes << board
    return HAS_LINE[position[WON + seat] & GRID]


def _is_closed(cells: list[int], board: int, without: int | None = None) -> bool:
    pieces = [0, 0, 0]  # the last gathers the empty cells
    for index, cell in enumerate(_SMALL_BOARDS[board]):
        pieces[EMPTY if cell == without else cells[cell]] |= 1 << index
    return bool(HAS_LINE[pieces[0]] or HAS_LINE[pieces[1]] or not pieces[EMPTY])


def _is_answered(cells: list[int], board: int, without: int | None = None) -> bool:
    """Whether an open board holds a reply to each piece that sent the opponent there."""
    senders = [cells[small[board]] for small in _SMALL_BOARDS if small[board] != without]
    replies = [cells[cell] for cell in _SMALL_BOARDS[board]]
    return all(senders.count(seat) <= replies.count(1 - seat) for seat in range(2))


def _has_choice(cells: Array) -> bool:
    """Whether a game is under way, with several small boards open."""
    small = cells[CELL_OF].reshape(9, 9)
    won = np.array([(small[:, LINES] == seat).all(2).any(1) for seat in range(2)])
    still_open = (small == EMPTY).any(1) & ~won.any(0)
    return bool(still_open.sum() > 1 and (cells != EMPTY).any() and not won[:, LINES].all(2).any())


def _could_be_last(
    still_open: set[int], forced: int | None, cells: list[int], cell: int, following: int | None
) -> bool:
    """Whether a piece went into an open board, and sent the opponent to where play went on.

    `forced` is None if the last move of all may have sent the opponent to any board.
    """
    board, target = _BOARD_AND_CELL[cell]
    went_on = _BOARD_AND_CELL[following][0] if following is not None else forced
    if went_on is None:
        went_on = ANYWHERE
    elif target != went_on:
        if following is None and forced != ANYWHERE:
            return False
        if target in still_open or not _is_closed(cells, target):
            return False
    if board not in still_open and _is_closed(cells, board, without=cell):
        return False
    # Counting spares the search most of its dead ends.
    left_behind = went_on in (ANYWHERE, board) or _is_closed(cells, went_on)
    return _is_answered(cells, board, cell) and (left_behind or _is_answered(cells, went_on, cell))
