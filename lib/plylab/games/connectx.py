"""Connect X: drop a piece into a column, and it falls to the lowest free cell.

The first with `inarow` pieces in a line, across, up or diagonally, wins. A full board is a draw.

Each seat's pieces are a bitboard. A column takes `rows + 1` bits, the top one always clear, so that
no run of bits passes from one column into the next:

    .  .  .  .      a step up is a shift by 1,
    2  6 10 14      a step to the right a shift by `stride`,
    1  5  9 13      a diagonal step a shift by `stride` ± 1
    0  4  8 12

A board of more than 63 bits goes on in further words: `position[2 * word + seat]`.
"""

import re
from typing import Any

import numpy as np

from plylab.authoring import kit
from plylab.authoring.kit import DRAW, EMPTY, ONGOING, Array, Ints, State, bit, inline, popcount

DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # (columns, levels) a step
SMALL = 15  # `n & SMALL` is n for any column, and spares Numba its test for a negative index


@kit.game(checked=False)
class ConnectX(kit.Game):
    """Moves are columns from 1. `board[row, column]` has row 0 at the top.

    `lines` holds every winning line, as indices into the flat board.
    """

    planes = 8

    def __init__(self, rows: int = 6, columns: int = 7, inarow: int = 4) -> None:
        self.rows = kit.whole("rows", rows, 1, 16)
        self.columns = kit.whole("columns", columns, 1, 16)
        self.inarow = kit.whole("inarow", inarow, 1)
        if inarow > max(rows, columns):
            raise kit.InputError(
                f"inarow={inarow} does not fit on {rows}×{columns}: give at most "
                f"{max(rows, columns)}, or a larger board"
            )
        self.shape = (self.rows, self.columns)
        self.moves = tuple(str(column + 1) for column in range(columns))
        self.lines = kit.lines_of(self.shape, self.inarow)
        self._stride = self.rows + 1
        self._per_word = 63 // self._stride
        self._reciprocal = -(-4096 // self._per_word)
        # Four in a row within one word, the usual game, is played by bit tricks alone.
        self._compact = self.inarow == 4 and self.columns <= self._per_word
        bottom = sum(1 << (column * self._stride) for column in range(self.columns))
        self._all_cells = bottom * ((1 << self.rows) - 1) if self._compact else 0

    def setup(self) -> Array:
        return np.zeros(2 * -(-self.columns // self._per_word))

    # The rules.

    def legal_moves(self, position: Ints, seat: int, out: Ints) -> int:
        count = 0
        for column in range(self.columns):
            out[count] = column  # written always and counted if legal, which spares a branch
            count += 1 - bit(self._taken_in(position, column), self.rows - 1)
        return count

    def play(self, position: Ints, seat: int, move: int) -> int:
        if not self._compact:
            return self._play_wide(position, seat, move)
        taken = position[0] | position[1]
        piece = self._landing(taken, move)
        position[seat & 1] |= piece
        if has_four(position[seat & 1], self._stride):
            return seat
        return DRAW if (taken | piece) == self._all_cells else ONGOING

    def _play_wide(self, position: Ints, seat: int, move: int) -> int:
        word, shift = self._locate(move)
        level, pieces = self.column_height(position, move), 0
        position[word + seat] |= 1 << (shift + level)
        if self.longest_run(position, seat, move, level) >= self.inarow:
            return seat
        for index in range(len(position)):
            pieces += popcount(position[index])
        return DRAW if pieces == self.rows * self.columns else ONGOING

    # What agents may ask. Level 0 is the bottom.

    def column_height(self, position: Ints, column: int) -> int:
        """How many pieces a column holds."""
        return popcount(self._taken_in(position, column) & ((1 << self.rows) - 1))

    def owner_at(self, position: Ints, column: int, level: int) -> int:
        """The seat on a cell; EMPTY also off the board."""
        if not (0 <= column < self.columns and 0 <= level < self.rows):
            return EMPTY
        word, shift = self._locate(column)
        return (
            EMPTY + bit(position[word], shift + level) + 2 * bit(position[word + 1], shift + level)
        )

    def longest_run(self, position: Ints, seat: int, column: int, level: int) -> int:
        """The longest line that a piece of `seat` on this cell is part of."""
        longest = 0
        for across, up in DIRECTIONS:
            run = 1
            for sign in (-1, 1):
                steps = sign
                while self.owner_at(position, column + steps * across, level + steps * up) == seat:
                    steps += sign
                    run += 1
            longest = max(longest, run)
        return longest

    # The layout.

    def _locate(self, column: int) -> tuple[int, int]:
        """Where a column's word for seat 0 is, and the column's lowest bit in it."""
        word = ((column * self._reciprocal) >> 12) & SMALL  # column // self._per_word, but quicker
        return 2 * word, (column - word * self._per_word) * self._stride

    def _taken_in(self, position: Ints, column: int) -> int:
        """Both seats' pieces, shifted so that this column's bottom is the lowest bit."""
        word, shift = self._locate(column)
        return (position[word] | position[word + 1]) >> shift

    def _landing(self, taken: int, column: int) -> int:
        """On a compact board, the bit where a piece lands: the carry stops on the first gap."""
        return (taken + (1 << (column * self._stride))) & ~taken

    # Shortcuts for the searches.

    def rollout(self, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any) -> int:
        """Keep the open columns in `moves`, and strike one out when it fills."""
        count = self.legal_moves(position, seat, moves)
        own, taken = position[seat], position[0] | position[1]
        while count:
            pick = kit.random_below(rng, count) & SMALL
            column = moves[pick]
            kit.note(played, column, seat)
            if self._compact:
                piece = self._landing(taken, column)
                own, taken = own | piece, taken | piece
                won, full = has_four(own, self._stride), ((piece << 1) & self._all_cells) == 0
                own ^= taken  # the next seat's pieces
            else:
                won = self._play_wide(position, seat, column) == seat
                full = self.column_height(position, column) == self.rows
            if won:
                return seat
            if full:
                count -= 1
                moves[pick] = moves[count]
            seat ^= 1
        return DRAW

    def promise(self, position: Ints, seat: int, move: int) -> int:
        """Blocks, then moves that leave many threats, then central ones; last, giving a win."""
        centrality = self.columns - abs(2 * move + 1 - self.columns)
        if not self._compact:
            return centrality
        taken = position[0] | position[1]
        empty, piece = self._all_cells & ~taken, self._landing(taken, move)
        dangers = completing_cells(position[1 - seat], self._stride) & empty
        threats = popcount(completing_cells(position[seat] | piece, self._stride) & empty)
        blocks, uncovers = (dangers & piece) != 0, (dangers & (piece << 1)) != 0
        return 4096 * (2 * blocks - uncovers) + 32 * threats + centrality

    def symmetries(self) -> list[kit.Symmetry]:
        cells = np.arange(self.rows * self.columns).reshape(self.shape)
        return [(cells[:, ::-1].ravel(), cells[0, ::-1])]

    # For networks and people.

    def cells(self, position: Ints, out: Array) -> None:
        for row in range(self.rows):
            for column in range(self.columns):
                level = self.rows - 1 - row
                out[row * self.columns + column] = self.owner_at(position, column, level)

    def features(self, position: Ints, cells: Array, seat: int, out: Array) -> None:
        """Lines, landing cells, and the levels that fall to the mover if columns fill by turns."""
        kit.line_features(self.lines, cells, seat, 2, out)
        for column in range(self.columns):
            height = self.column_height(position, column)
            for level in range(height, self.rows):
                cell = (self.rows - 1 - level) * self.columns + column
                out[6, cell] = level == height
                out[7, cell] = level % 2 == seat

    def winning_cells(self, board: Array, seat: int) -> list[int]:
        return kit.cells_in_full_lines(self.lines, board, seat)

    def draw(self, state: State, picture: Any) -> None:
        for column, name in enumerate(self.moves):
            picture.text((self.rows - 0.15, column), name)
            picture.areas[name] = range(column, self.rows * self.columns, self.columns)
        picture.ending = "the board is full" if state.winner is None else f"{self.inarow} in a row"

    def why_illegal(self, state: State, move: int) -> str:
        return f"column {move + 1} is full"

    def notations(self, state: State) -> dict[str, dict[str, str]]:
        """A column is also a letter, alone or with the level at which the piece lands."""
        heights = (state.board != EMPTY).sum(axis=0)
        letters = {chr(ord("a") + column): str(column + 1) for column in range(self.columns)}
        cells = {f"{letter}{heights[int(name) - 1] + 1}": name for letter, name in letters.items()}
        return kit.Game.notations(self, state) | {"cells": cells, "letters": letters}

    def from_board(
        self, board: Any, *, notation: str | None = None, player: int | None = None
    ) -> State:
        """Also a row of the UCI data: x, o or b by columns from the bottom, then the result."""
        words = re.findall(r"[^\s,;\"'\ufeff]+", board.lower()) if isinstance(board, str) else []
        has_result = bool(words) and words[-1] in ("win", "loss", "draw")
        cells = words[:-1] if has_result else words
        if (has_result or "b" in cells) and set(cells) <= set("bxo") and "\n" not in board.strip():
            if len(cells) != self.rows * self.columns:
                size = self.rows * self.columns
                raise kit.InputError(
                    f"the row has {len(cells)} of x, o and b: {self!r} needs {size}"
                )
            seats = np.array(["bxo".index(cell) - 1 for cell in cells])
            board, notation = seats.reshape(self.columns, self.rows).T[::-1], "seats"
        return kit.Game.from_board(self, board, notation=notation, player=player)

    def state_with(self, cells: Array) -> State:
        width = self.columns
        floating = np.flatnonzero((cells[:-width] != EMPTY) & (cells[width:] == EMPTY))
        if len(floating):
            raise kit.impossible(
                f"a piece floats in column {floating[0] % width + 1} (the top row comes first)"
            )
        seat, outcome = kit.seat_and_outcome(
            self, cells, lambda board, cell, _: cell < width or board[cell - width] == EMPTY
        )
        position = self.start().position.copy()
        for cell in np.flatnonzero(cells != EMPTY)[::-1].tolist():
            self.play(position, int(cells[cell]), cell % width)
        return State(self, position, seat, outcome)


@inline
def has_four(pieces: int, stride: int) -> bool:
    """Whether a bitboard holds four in a line: two pairs, two steps apart."""
    fours = 0
    for step in (1, stride - 1, stride, stride + 1):
        pairs = pieces & (pieces >> step)
        fours |= pairs & (pairs >> (2 * step))
    return fours != 0


@inline
def completing_cells(pieces: int, stride: int) -> int:
    """The cells, taken or not, on which one more piece makes four in a line."""
    found = (pieces << 1) & (pieces << 2) & (pieces << 3)  # on top of three
    for step in (stride - 1, stride, stride + 1):
        one_before, one_after = pieces << step, pieces >> step
        two_before = one_before & (pieces << (2 * step))
        two_after = one_after & (pieces >> (2 * step))
        found |= two_before & ((pieces << (3 * step)) | one_after)
        found |= two_after & ((pieces >> (3 * step)) | one_before)
    return found
