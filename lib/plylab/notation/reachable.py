"""The names of cells, and the question whether a board can arise in play."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from heapq import heappop, heappush
from itertools import pairwise
from typing import Any

import numpy as np

from plylab.core import (
    CHANCE,
    DRAW,
    EMPTY,
    ONGOING,
    Rules,
    State,
    engine_of,
    is_default,
    random_line,
)
from plylab.errors import InputError, RulesError
from plylab.jit import Array

SEARCH_LIMIT = 10_000  # states looked at in search of moves that lead to a board
SAMPLE_GAMES = 10  # that show what a game does to its cells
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


@lru_cache(maxsize=32)
def _seen_in_play(start: State) -> tuple[set[tuple[int, int]], dict[int, Array] | None]:
    """From some random games: what cells turn into, and each seat's words of state after them.

    There are no such words if they depend on more than whose turn begins.
    """
    changes, rests, rng = set(), dict[int, set[Any]](), np.random.default_rng(0)
    own_part, size = engine_of(start.game).own_part, start.board.size
    for line in (random_line(start, rng)[:400] for _ in range(SAMPLE_GAMES)):
        for before, after in pairwise([start, *line]):
            if after.ply > 2:  # the swap of some games is no way in which pieces move
                changes |= set(zip(before.board.flat, after.board.flat, strict=True))
            if after is start or not (after.is_over or after.player == before.player):
                rest = tuple(own_part(after.position)[size:].tolist())
                rests.setdefault(after.player, set()).add(rest)
    rests.pop(CHANCE, None)
    is_plain = (
        is_default(type(start.game), "cells") and max(map(len, rests.values()), default=0) == 1
    )
    return changes, {seat: np.array(*found) for seat, found in rests.items()} if is_plain else None


def _only_adds(start: State) -> bool:
    return all(old in (EMPTY, new) for old, new in _seen_in_play(start)[0])


def _reach(start: State, cells: Array, fits: Callable[[State], bool], order: Any) -> State | None:
    """Look first where the board is most like `cells`, and never where it cannot become them."""
    may_empty = any(old != EMPTY == new for old, new in _seen_in_play(start)[0])
    may_change, seen, heap = not _only_adds(start), {start}, [(0, 0, start)]
    while heap and len(seen) < SEARCH_LIMIT:
        state = heappop(heap)[-1]
        if (state.board.ravel() == cells).all() and fits(state):
            return state
        for after in map(state.after, order(state.legal())):
            board = after.board.ravel()
            wrong = cells[(board != cells) & (board != EMPTY)]
            if after not in seen and (
                may_empty or not len(wrong) or (may_change and EMPTY not in wrong)
            ):
                seen.add(after)
                heappush(heap, (int((board != cells).sum()), -len(seen), after))
    return None


def replay_to(start: State, cells: Array, fits: Callable[[State], bool] = bool) -> State:
    """Search for moves that lead to just these cells. It asks nothing more of a game.

    Other orders of play are tried too, and if one leads to another state, the board is refused.
    """
    can_tell = fits is bool and not _only_adds(start) and _seen_in_play(start)[1]
    found = None if can_tell and start.shows_counts() else _reach(start, cells, fits, list)
    mover = found.player if found else None
    if found and can_tell and _reach(start, cells, lambda state: state.player != mover, list):
        found = None  # either may be to move
    rng = np.random.default_rng(0)
    if found is None and can_tell:
        seats = " or ".join(f"player={seat}" for seat in range(start.game.players))
        raise InputError(f"this board does not show whose turn it is: give {seats}")
    if found is None:
        raise InputError(
            "no way to this board was found by adding its pieces one move after another: correct "
            "it, or use game.position(moves)"
        )
    for _ in range(0 if _is_recorded.get() else OTHER_ORDERS):
        other = _reach(start, cells, fits, lambda moves: rng.permutation(moves).tolist())
        if other not in (None, found):
            first, second = (" ".join(state.history) for state in (found, other) if state)
            remedy = "Give player=, or use" if other and other.player != found.player else "Use"
            raise InputError(
                f'this board does not show the whole state: "{first}" and "{second}" both lead to '
                f"it, and to different states. {remedy} game.position(moves)"
            )
    return State(found.game, found.position, found.player, found.outcome)


def with_player(start: State, cells: Array, player: int) -> State:
    """The state in which `player` begins a turn on these cells.

    Where pieces move, no search could prove that it can arise. So if the cells and the player say
    all about a position, they are taken on trust.
    """
    game, rests = start.game, _seen_in_play(start)[1]

    def fits(state: State) -> bool:
        return state.player == player

    if not rests or player not in rests or (_only_adds(start) and _reach(start, cells, fits, list)):
        return replay_to(start, cells, fits)
    position = np.concatenate([cells, rests[player], [0] * bool(game.max_plies)]).astype(np.int64)
    winners = [seat for seat in range(game.players) if game.winning_cells(cells, seat)]
    state = State(game, position, player, winners[0] if winners else ONGOING)
    try:
        following = list(map(state.after, state.legal()))
    except RulesError:
        raise impossible(f"seat {player} has no move, or the rules fail on it") from None
    if state.legal_moves == ("pass",) and following[0].is_over:
        return State(game, position, player, following[0].outcome)
    return state


def recorded_board(game: Any, diagram: str) -> State:
    """The state of a diagram in a record. It was read once, and is read as it was then."""
    token = _is_recorded.set(True)
    try:
        return game.from_board(diagram)
    finally:
        _is_recorded.reset(token)
