"""The names of cells, and the question whether a board can arise in play."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from plylab.core.outcomes import DRAW, EMPTY, ONGOING
from plylab.core.state import State
from plylab.errors import InputError
from plylab.jit.decorators import Array

if TYPE_CHECKING:
    from plylab.core.game import Game

SEARCH_LIMIT = 10_000  # boards looked at in search of an order of play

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


def seat_and_outcome(game: Game, cells: Array, could_be_last: CouldBeLast) -> tuple[int, int]:
    """The seat to move and the outcome on a board to which each move added one piece.

    Raises unless the pieces can be taken back one by one. A board on which that search is still
    undecided at its limit is accepted.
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
    if pieces and not _unwinds(cells.tolist(), game.players, last_cells, could_be_last):
        raise impossible("no order of legal moves puts these pieces down")
    outcome = last_seat if winners else DRAW if pieces == len(cells) else ONGOING
    return pieces % game.players, outcome


def _unwinds(
    cells: list[int], players: int, last_cells: list[int], could_be_last: CouldBeLast
) -> bool:
    owned = [[at for at, cell in enumerate(cells) if cell == seat] for seat in range(players)]
    seen: set[tuple[int, int]] = set()

    def take_back(left: int, taken: int, candidates: Iterable[int], following: int | None) -> bool:
        if left == 0 or len(seen) > SEARCH_LIMIT:
            return True
        for cell in candidates:
            if cells[cell] == EMPTY or (taken, cell) in seen:
                continue
            if could_be_last(cells, cell, following):
                seen.add((taken, cell))
                owner, cells[cell] = cells[cell], EMPTY
                if take_back(left - 1, taken | 1 << cell, owned[owner - 1], cell):
                    return True
                cells[cell] = owner
        return False

    return take_back(sum(map(len, owned)), 0, last_cells, None)


def replay_to(start: State, cells: Array, fits: Callable[[State], bool] = bool) -> State:
    """Search for moves that put down just these pieces. It asks nothing more of a game."""
    seen, stack = {start}, [start]
    while stack and len(seen) < SEARCH_LIMIT:
        state = stack.pop()
        if (state.board.ravel() == cells).all() and fits(state):
            return State(state.game, state.position, state.player, state.outcome)
        for after in map(state.after, state.legal()):
            board = after.board.ravel()
            if ((board == cells) | (board == EMPTY)).all() and after not in seen:
                seen.add(after)
                stack.append(after)
    raise InputError(
        "no way to this board was found by adding its pieces one move after another: correct it, "
        "or use game.position(moves)"
    )
