"""The names of cells, and the question whether a board can arise in play."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from plylab.core import DRAW, EMPTY, ONGOING, Rules, State
from plylab.errors import InputError
from plylab.jit import Array

SEARCH_LIMIT = 10_000  # states looked at in search of moves that lead to a board
OTHER_ORDERS = 12  # in which such moves are sought again
UNWINDING_LIMIT = 300_000  # boards looked at in search of a way to take the pieces back
PATIENCE = 4  # so many boards for each piece, and that search starts again
_is_recorded = ContextVar("is_recorded", default=False)

# (cells, cell, the cell played next or None) -> whether the piece on `cell` can have come last
CouldBeLast = Callable[[list[int], int, int | None], bool]


def row_letter(row: int) -> str:
    """A to Z, then AA and on."""
    return (row_letter(row // 26 - 1) if row >= 26 else "") + chr(ord("A") + row % 26)


def cell_names(grid: Array) -> tuple[str, ...]:
    """Row letter and column number for each cell: A1 is top left."""
    return tuple(f"{row_letter(row)}{column + 1}" for row, column in grid)


def impossible(cause: str) -> InputError:
    """The error for a board that no game leads to."""
    return InputError(f"this board cannot arise: {cause}. Correct it, or use game.position(moves)")


def seat_and_outcome(game: Rules, cells: Array, could_be_last: CouldBeLast) -> tuple[int, int]:
    """The seat to move and the outcome on a board to which each move added one piece.

    Raises unless a way is found to take the pieces back one by one.
    """
    counts = [int((cells == seat).sum()) for seat in range(game.players)]
    pieces = sum(counts)
    if counts != [len(range(seat, pieces, game.players)) for seat in range(game.players)]:
        raise impossible(
            f"the seats have {' and '.join(map(str, counts))} pieces, though they take turns and "
            "seat 0 starts"
        )
    last_seat = (pieces - 1) % game.players
    winners = [seat for seat in range(game.players) if game.winning_cells(cells, seat)]
    for seat in winners:
        if seat != last_seat:
            raise impossible(f"seat {seat} has won, yet seat {last_seat} moved after that")
    last_cells = np.flatnonzero(cells == last_seat).tolist()
    if winners:
        last_cells = [
            cell
            for cell in game.winning_cells(cells, last_seat)
            if not game.winning_cells(
                np.where(np.arange(len(cells)) == cell, EMPTY, cells), last_seat
            )
        ]
        if not last_cells:
            raise impossible(f"seat {last_seat} had won before its last move")
    if pieces and not _is_recorded.get():
        found = _unwinds(cells.tolist(), game.players, last_cells, could_be_last)
        if found is None:
            raise InputError(
                "no order of legal moves was found that puts these pieces down, in a long search: "
                "correct the board, or use game.position(moves)"
            )
        if not found:
            raise impossible("no order of legal moves puts these pieces down")
    outcome = last_seat if winners else DRAW if pieces == len(cells) else ONGOING
    return pieces % game.players, outcome


def _unwinds(
    cells: list[int], players: int, last_cells: list[int], could_be_last: CouldBeLast
) -> bool | None:
    """Whether the pieces can be taken back in turn; None if the search ends undecided.

    One bad choice can hold a search for very long, so it starts again and again in another order,
    and remembers only its dead ends.
    """
    owned = [[at for at, cell in enumerate(cells) if cell == seat] for seat in range(players)]
    dead, rng, pieces = set[tuple[int, int]](), np.random.default_rng(0), sum(map(len, owned))
    steps = 0  # that are left before the next start

    def take_back(left: int, taken: int, candidates: list[int], following: int | None) -> Any:
        nonlocal steps
        if left == 0 or (steps := steps - 1) < 0:
            return left == 0 or None
        for cell in candidates:
            if cells[cell] == EMPTY or (taken, cell) in dead:
                continue
            if could_be_last(cells, cell, following):
                owner, cells[cell] = cells[cell], EMPTY
                found = take_back(left - 1, taken | 1 << cell, owned[owner - 1], cell)
                cells[cell] = owner
                if found is not False:
                    return found
                dead.add((taken, cell))
        return False

    for _ in range(UNWINDING_LIMIT // (PATIENCE * pieces)):
        steps = PATIENCE * pieces
        for candidates in (*owned, last_cells):
            rng.shuffle(candidates)
        if (found := take_back(pieces, 0, last_cells, None)) is not None:
            return found
    return None


def _reach(start: State, cells: Array, fits: Callable[[State], bool], order: Any) -> State | None:
    seen, stack = {start}, [start]
    while stack and len(seen) < SEARCH_LIMIT:
        state = stack.pop()
        if (state.board.ravel() == cells).all() and fits(state):
            return state
        for after in map(state.after, order(state.legal())):
            board = after.board.ravel()
            if ((board == cells) | (board == EMPTY)).all() and after not in seen:
                seen.add(after)
                stack.append(after)
    return None


def replay_to(start: State, cells: Array, fits: Callable[[State], bool] = bool) -> State:
    """Search for moves that put down just these pieces. It asks nothing more of a game.

    Other orders of play are tried too, and if one leads to another state, the board is refused.
    """
    found, rng = _reach(start, cells, fits, list), np.random.default_rng(0)
    if found is None:
        raise InputError(
            "no way to this board was found by adding its pieces one move after another: correct "
            "it, or use game.position(moves)"
        )
    for _ in range(0 if _is_recorded.get() else OTHER_ORDERS):
        other = _reach(start, cells, fits, lambda moves: rng.permutation(moves).tolist())
        if other not in (None, found):
            first, second = (" ".join(state.history) for state in (found, other) if state)
            raise InputError(
                f'this board does not show the whole state: "{first}" and "{second}" both lead to '
                "it, and to different states. Use game.position(moves)"
            )
    return State(found.game, found.position, found.player, found.outcome)


def recorded_board(game: Any, diagram: str) -> State:
    """The state of a diagram in a record. It was read once, and is read as it was then."""
    token = _is_recorded.set(True)
    try:
        return game.from_board(diagram)
    finally:
        _is_recorded.reset(token)
