"""A position, as users hold it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from plylab.errors import IllegalMoveError, InputError, UnreadableMoveError
from plylab.jit.decorators import Array, Ints, brief

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from plylab.games.base import Game

EMPTY = -1  # a cell with no piece
ONGOING = -1  # what `play` returns when the game goes on
DRAW = -2  # and when it is drawn; otherwise it returns the winner's seat
LONGEST_GAME = 2000  # plies; a game that goes on longer is taken to be endless


@brief
def play_move(rules: Any, position: Ints, seat: int, move: int) -> int:
    return rules.play(position, seat, move)


@brief
def list_moves(rules: Any, position: Ints, seat: int, out: Ints) -> int:
    return rules.legal_moves(position, seat, out)


@brief
def write_cells(rules: Any, position: Ints, out: Array) -> None:
    rules.cells(position, out)


def listed(names: tuple[str, ...], most: int = 12) -> str:
    """Names for an error message."""
    return ", ".join(names[:most]) + (", …" if len(names) > most else "")


class State:
    """An immutable position. Two are equal when further play is the same; history does not count.

    States come from `game.start()`, `game.position(moves)`, `game.from_board(board)` and `play`.
    """

    __slots__ = ("_game", "_origin", "_outcome", "_played", "_position", "_seat")

    def __init__(
        self,
        game: Game,
        position: Ints,
        seat: int,
        outcome: int,
        played: tuple[int, ...] = (),
        origin: State | None = None,
    ) -> None:
        self._game = game
        self._position = position
        self._seat = seat
        self._outcome = outcome
        self._played = played
        self._origin = origin

    @property
    def game(self) -> Game:
        """The game that this is a position of."""
        return self._game

    @property
    def player(self) -> int:
        """The seat whose turn it is."""
        return self._seat

    @property
    def is_over(self) -> bool:
        """Whether the game has ended."""
        return self._outcome != ONGOING

    @property
    def winner(self) -> int | None:
        """The seat that has won; None for a draw or a game that goes on."""
        return self._outcome if self._outcome >= 0 else None

    @property
    def history(self) -> tuple[str, ...]:
        """The moves since the start, or since the diagram that this state comes from."""
        return self._names(self._played)

    @property
    def legal_moves(self) -> tuple[str, ...]:
        """The names of the legal moves; none when the game is over."""
        return self._names(self._legal())

    @property
    def board(self) -> Array:
        """The cells, as a read-only int8 array: -1 where empty, else the seat."""
        cells = np.empty(math.prod(self._game.shape), np.int8)
        write_cells(self._game._rules, self._position, cells)
        cells.flags.writeable = False
        return cells.reshape(self._game.shape)

    def play(self, move: Any) -> State:
        """The state after `move`, which is read as `str(move)`."""
        return self._after(self._read(move))

    def plot(self, *, ax: Axes | None = None, scores: Mapping[str, float] | None = None) -> Axes:
        """Draw the board on a matplotlib axis, with `scores` by move as a heat map."""
        from plylab.view.plot import plot

        return plot(self, ax, scores)

    def _repr_svg_(self) -> str:
        from plylab.view.svg import svg

        return svg(self)

    def _repr_html_(self) -> str:
        from plylab.view.svg import still

        return still(self)

    def _shows_counts(self) -> bool:
        """Whether the board is to be shown as numbers, and not as pieces."""
        board = self.board
        return self._game._holds_counts or board.min() < EMPTY or board.max() >= self._game.players

    def _names(self, moves: Any) -> tuple[str, ...]:
        return tuple(self._game.moves[move] for move in moves)

    def _legal(self) -> list[int]:
        if self.is_over:
            return []
        out = np.empty(len(self._game.moves), np.int64)
        count = list_moves(self._game._rules, self._position, self._seat, out)
        return sorted(out[:count].tolist())

    def _read(self, name: Any, label: str = "move") -> int:
        """The index of the legal move called `name`."""
        game, text = self._game, str(name).strip()
        move = game._index.get(text.upper())
        if move is not None and move in self._legal():
            return move
        quoted = f'{label} ("{text[:40]}")'
        if self.is_over:
            end = "drawn" if self.winner is None else f"won by seat {self.winner}"
            raise IllegalMoveError(
                f"{quoted} comes after the end: the game is over, {end}. Leave it out, or play "
                "from an earlier state"
            )
        legal = f"Legal: {listed(self.legal_moves)}"
        if move is None:
            span = f"{game.moves[0]} to {game.moves[-1]}"
            raise UnreadableMoveError(
                f"{quoted} is unreadable: {game!r} names its moves {span}. {legal}"
            )
        raise IllegalMoveError(f"{quoted} is illegal: {game.why_illegal(self, move)}. {legal}")

    def _follow(self, moves: Any) -> State:
        """The state after a list of moves, or a text of them."""
        if isinstance(moves, str | Integral):
            moves = re.findall(r"[^\s,;\ufeff]+", str(moves))
            if all(len(name) == 1 for name in self._game.moves):
                moves = "".join(moves)
        elif not isinstance(moves, Iterable):
            raise InputError(f"{moves!r} is no list of moves: give text, or a list of names")
        state = self
        for count, name in enumerate(moves, 1):
            state = state._after(state._read(name, f"move {count}"))
        return state

    def _after(self, move: int) -> State:
        """The state after a move that is known to be legal."""
        game, position = self._game, self._position.copy()
        outcome = game._call(play_move, position, self._seat, int(move))
        seat = (self._seat + 1) % game.players
        return State(game, position, seat, outcome, (*self._played, move), self._origin or self)

    def _line(self) -> list[State]:
        """Every state from the first of the history to this one."""
        states = [self._origin or self]
        for move in self._played:
            states.append(states[-1]._after(move))
        return states

    def _key(self) -> tuple[Any, ...]:
        return self._position.tobytes(), self._seat, self._outcome

    def __fingerprint__(self) -> tuple[Any, ...]:
        origin = self._origin or self
        return self._game, None if origin == self._game.start() else str(origin), self.history

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and (self._key(), self._game) == (other._key(), other._game)

    def __hash__(self) -> int:
        return hash(self._key())

    def __str__(self) -> str:
        return self._game._diagram(self)

    def __repr__(self) -> str:
        if (self._origin or self) == self._game.start():
            return f"{self._game!r}.position({' '.join(self.history)!r})"
        return f"{self._game!r}.from_board({str(self)!r})"


def random_line(start: State, rng: np.random.Generator) -> list[State]:
    """Every state of a random game, from `start` to the end or to the longest allowed."""
    line = [start]
    while not line[-1].is_over and len(line) <= LONGEST_GAME:
        moves = line[-1]._legal()
        line.append(line[-1]._after(moves[rng.integers(len(moves))]))
    return line


def require_state(value: Any) -> State:
    """Return `value`, provided it is a state."""
    if not isinstance(value, State):
        raise InputError(f"{value!r} is not a state: give game.start() or game.position(moves)")
    return value


def require_move_left(value: Any) -> State:
    """Return `value`, provided it is a state in which somebody is to move."""
    if require_state(value).is_over:
        raise InputError("the game is over, so there is no move to find: give an earlier state")
    return value
