"""Which cells to click for a move: as the game says, as its name says, or as the board changes."""

import itertools
import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from plylab.core import CHANCE, EMPTY, State, random_line
from plylab.notation import cell_names, row_letter

Cells = tuple[int, ...]  # cells, in the order of their clicks
SQUARE = re.compile(r"[A-Za-z]\d+")
AGREEING = 0.9  # the share of moves that must change a cell which they name


class Naming(NamedTuple):
    """How a game's moves name its cells."""

    rows: list[str]
    columns: list[str]
    paths: dict[int, Cells]  # of the moves that name any


def _evidence(start: State) -> list[tuple[int, set[int]]]:
    """Some moves from the opening of a game, each with the cells that it changes."""
    line = [s for s in random_line(start, np.random.default_rng(0)) if s.player != CHANCE]
    return [
        (move, set(np.flatnonzero(state.board != state.after(move).board).tolist()))
        for state in line[:12]
        for move in state.legal()[:: len(state.legal()) // 20 + 1]
    ]


@lru_cache(16)
def naming(start: State) -> Naming | None:
    """The axes under which names such as "e4" and "a2xb3" agree with what the moves do."""
    game, grid = start.game, np.asarray(start.game.grid()).astype(int)
    height, width = grid.max(axis=0) + 1
    if game.moves == cell_names(grid):
        rows, columns = map(row_letter, range(height)), map(str, range(1, width + 1))
        return Naming(list(rows), list(columns), {cell: (cell,) for cell in range(len(grid))})
    named = {m: found for m, name in enumerate(game.moves) if (found := SQUARE.findall(name))}
    evidence = [(move, cells) for move, cells in _evidence(start) if move in named] if named else []
    if not evidence:
        return None
    case = str.lower if named[evidence[0][0]][0][0].islower() else str.upper
    best, most = None, 0
    for lettered_rows, step, first in itertools.product((True, False), (1, -1), (1, 0)):
        letters = [case(row_letter(n)) for n in range(height if lettered_rows else width)]
        numbers = [str(n + first) for n in range(width if lettered_rows else height)]
        down, across = (letters[::step], numbers) if lettered_rows else (numbers[::step], letters)
        cells = {
            (down[r] + across[c] if lettered_rows else across[c] + down[r]).upper(): cell
            for cell, (r, c) in enumerate(grid)
        }
        paths = {
            move: tuple(cells[name.upper()] for name in names)
            for move, names in named.items()
            if all(name.upper() in cells for name in names)
        }
        hits = [len(changed.intersection(paths.get(move, ()))) for move, changed in evidence]
        if np.count_nonzero(hits) >= AGREEING * len(hits) and sum(hits) > most:
            best, most = Naming(down, across, paths), sum(hits)
    return best


def _by_change(state: State, move: int) -> Cells:
    """The cell that a move fills, after the one that its piece leaves; or else its namesake."""
    old, new = state.board.ravel(), state.after(move).board.ravel()
    filled = np.flatnonzero((old == EMPTY) & (new != EMPTY)).tolist()
    left = np.flatnonzero((old == state.player) & (new == EMPTY)).tolist()
    if len(left) == 1 and not state.shows_counts():
        reached = filled or np.flatnonzero((old != new) & (new == state.player)).tolist()
        if len(reached) == 1:
            return left[0], reached[0]
    if len(filled) == 1:
        return (filled[0],)
    return (move,) if len(state.game.moves) == len(old) else ()


def path_of(state: State, move: int, given: Mapping[int, Cells]) -> Cells:
    """The cells of a legal move, if it has any. `given` are those that the game has listed."""
    if move in given:
        return given[move]
    names = naming(state.game.start())
    return names.paths.get(move, ()) if names else _by_change(state, move)


def clickable(state: State, given: Mapping[int, Cells]) -> dict[int, Cells]:
    """The clicks of each legal move that has them to itself.

    A move that is the beginning of another ends with a second click on its last cell.
    """
    paths = {move: path for move in state.legal() if (path := path_of(state, move, given))}
    beginnings = {path[:length] for path in paths.values() for length in range(1, len(path))}
    for move in paths:
        while paths[move] in beginnings:
            paths[move] += paths[move][-1:]
    uses = Counter(paths.values())
    return {move: path for move, path in paths.items() if uses[path] == 1}
