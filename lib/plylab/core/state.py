"""A position, as users hold it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from plylab import renderer
from plylab.core.engine import engine_of, require_points, same_game
from plylab.core.rules import (
    BAD_CHANCE,
    CHANCE,
    EMPTY,
    ONGOING,
    SYMBOLS,
    Rules,
    in_turn,
    most_plies,
)
from plylab.errors import IllegalMoveError, InputError, RulesError, UnreadableMoveError
from plylab.jit import Array, Ints, brief, mix

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@brief
def _play_move(rules: Any, position: Ints, seat: int, move: int) -> tuple[int, int]:
    outcome = rules.play(position, seat, move)
    if outcome == ONGOING:
        return outcome, rules.next_seat(position, seat)
    return outcome, in_turn(max(seat, -1), rules.players)


@brief
def _weigh(rules: Any, position: Ints, move: int) -> float:
    return rules.chance(position, move)


@brief
def _count_points(rules: Any, position: Ints, seat: int) -> float:
    return rules.points_of(position, seat)


@brief
def _list_moves(rules: Any, position: Ints, seat: int, out: Ints) -> int:
    return rules.legal_moves(position, seat, out)


@brief
def _write_cells(rules: Any, position: Ints, out: Array) -> None:
    rules.cells(position, out)


def _listed(names: tuple[str, ...], most: int = 12) -> str:
    """Names for an error message."""
    return ", ".join(names[:most]) + (", …" if len(names) > most else "")


class State:
    """An immutable position. Two are equal when further play is the same; history does not count.

    States come from `game.start()`, `game.position(moves)`, `game.from_board(board)` and `play`.
    """

    __slots__ = ("_game", "_history", "_outcome", "_position", "_seat")

    def __init__(
        self, game: Rules, position: Ints, seat: int, outcome: int, history: Any = None
    ) -> None:
        """`history` is the first state, a list of moves, and how many of those lead here."""
        self._game, self._position, self._seat, self._outcome = game, position, seat, outcome
        self._history: tuple[State | None, list[int], int] = history or (None, [], 0)

    @property
    def game(self) -> Any:
        """The game that this is a position of."""
        return self._game

    @property
    def player(self) -> int:
        """The seat whose turn it is, or `pl.CHANCE`."""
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
        return self.names(self.played)

    @property
    def legal_moves(self) -> tuple[str, ...]:
        """The names of the legal moves; none when the game is over."""
        return self.names(self.legal())

    @property
    def chances(self) -> dict[str, float]:
        """The probability of each outcome, if it is chance's turn."""
        moves, engine = self.legal() if self._seat == CHANCE else [], engine_of(self._game)
        weights = [engine.call(_weigh, self._position, move) for move in moves]
        if moves and not any(weights):
            raise RulesError(BAD_CHANCE)
        total = sum(weights)
        return {self._game.moves[m]: w / total for m, w in zip(moves, weights, strict=True)}

    @property
    def points(self) -> tuple[float, ...]:
        """Each seat's points, in a game that has them."""
        call, seats = engine_of(require_points(self._game)).call, range(self._game.players)
        found = (call(_count_points, self._position, seat) for seat in seats)
        return tuple(int(points) if points.is_integer() else points for points in found)

    @property
    def board(self) -> Array:
        """The cells, as a read-only array: int8 with -1 or a seat, or int64 if they hold counts."""
        engine = engine_of(self._game)
        cells: Array = np.empty(math.prod(self._game.shape), engine.cell_type)
        _write_cells(engine.rules, self._position, cells)
        if not (engine.is_built_in or engine.traits.counts):
            narrow = cells.astype(np.int8)
            cells = narrow if (narrow == cells).all() else cells
        cells.flags.writeable = False
        return cells.reshape(self._game.shape)

    def play(self, move: Any) -> State:
        """The state after `move`, which is read as `str(move)`."""
        return self.after(self.read(move))

    def plot(self, *, ax: Axes | None = None, scores: Mapping[str, float] | None = None) -> Axes:
        """Draw the board on a matplotlib axis, with `scores` by move as a heat map."""
        return renderer.find("plot")(self, ax, scores)

    def _repr_svg_(self) -> str:
        return renderer.find("as_svg")(self)

    def _repr_pdf_(self) -> bytes:
        return renderer.find("as_pdf")(self)

    def _repr_html_(self) -> str:
        return renderer.find("as_image")(self)

    # For searches and agents, to which a move is its index in `game.moves`.

    @property
    def position(self) -> Ints:
        """The array that the game's methods work on. Copy it before changing it."""
        return self._position

    @property
    def rules(self) -> Any:
        """The game as compiled code takes it."""
        return engine_of(self._game).rules

    @property
    def outcome(self) -> int:
        """ONGOING, DRAW or the winner's seat."""
        return self._outcome

    @property
    def played(self) -> tuple[int, ...]:
        """The moves of the history, as indices."""
        return tuple(self._history[1][: self.ply])

    @property
    def ply(self) -> int:
        """How many moves the history has."""
        return self._history[2]

    @property
    def origin(self) -> State:
        """The state in which the history begins."""
        return self._history[0] or self

    @property
    def is_from_start(self) -> bool:
        """Whether the history begins where the game does, and not at a given board."""
        return self.origin == self.game.start()

    def shows_counts(self) -> bool:
        """Whether the board is to be shown as numbers, and not as pieces."""
        board, game = self.board, self._game
        return engine_of(game).traits.counts or board.min() < EMPTY or board.max() >= game.players

    def names(self, moves: Iterable[int]) -> tuple[str, ...]:
        """The names of these moves."""
        return tuple(self._game.moves[move] for move in moves)

    def legal(self) -> list[int]:
        """The legal moves, as indices in rising order."""
        if self.is_over:
            return []
        out = np.empty(len(self._game.moves), np.int64)
        count = engine_of(self._game).call(_list_moves, self._position, self._seat, out)
        return sorted(out[:count].tolist())

    def read(self, name: Any, label: str = "move") -> int:
        """The index of the legal move called `name`."""
        game, text = self._game, str(name).strip()
        move = engine_of(game).index.get(text.upper())
        if move is not None and move in self.legal():
            return move
        quoted = f'{label} ("{text[:40]}")'
        if self.is_over:
            end = "drawn" if self.winner is None else f"won by seat {self.winner}"
            raise IllegalMoveError(
                f"{quoted} comes after the end: the game is over, {end}. Leave it out, or play "
                "from an earlier state"
            )
        legal = f"Legal: {_listed(self.legal_moves)}"
        if move is None:
            span = f'from "{game.moves[0]}" to "{game.moves[-1]}"'
            raise UnreadableMoveError(
                f"{quoted} is unreadable: {game!r} names its moves {span}. {legal}"
            )
        raise IllegalMoveError(f"{quoted} is illegal: {game.why_illegal(self, move)}. {legal}")

    def after(self, move: int) -> State:
        """The state after the move of this index, which must be legal: nothing checks that."""
        game, position = self._game, self._position.copy()
        engine = engine_of(game)
        play = engine.entries.get("play") or engine.entry("play", _play_move, (position, 0, 0))
        outcome, seat = play(position, self._seat, move)
        origin, moves, ply = self._history
        if len(moves) == ply:  # the states of a line share one list, or long games would be slow
            moves.append(move)
        if moves[ply] != move:
            moves = [*moves[:ply], move]
        return State(game, position, seat, outcome, (origin or self, moves, ply + 1))

    def rolled(self, seed: int) -> State:
        """The state after one outcome of chance, drawn by its weight."""
        chances = np.cumsum(list(self.chances.values()))
        share = (mix(seed) >> 10) / 2.0**53 * chances[-1]
        return self.after(self.legal()[chances.searchsorted(share, "right")])

    def line(self) -> list[State]:
        """Every state from the first of the history to this one."""
        states = [self.origin]
        for move in self.played:
            states.append(states[-1].after(move))
        return states

    def _key(self) -> tuple[Any, ...]:
        return self._position.tobytes(), self._seat, self._outcome

    def __fingerprint__(self) -> tuple[Any, ...]:
        return self._game, None if self.is_from_start else str(self.origin), self.history

    def __deepcopy__(self, copies: Any) -> State:
        return self

    def __eq__(self, other: Any) -> bool:
        is_alike = isinstance(other, State) and self._key() == other._key()
        return is_alike and same_game(self._game, other._game)

    def __hash__(self) -> int:
        return hash(self._key())

    def __str__(self) -> str:
        counts = self.shows_counts()
        footnote = self._game.footnote(engine_of(self._game).own_part(self._position))
        texts = [str(c) if counts and c != EMPTY else SYMBOLS[c + 1] for c in self.board.flat]
        width = max(map(len, texts))
        cells = (text.rjust(width) for text in texts)
        diagram = re.sub(r"\.", lambda _: next(cells), self._game.blank_diagram())
        is_told = engine_of(self._game).is_built_in or self._seat < 0 or self.is_from_start
        side = "" if is_told else f"{SYMBOLS[self._seat + 1]} to move"
        return "\n".join(filter(None, (diagram, footnote, side)))

    def __repr__(self) -> str:
        if self.is_from_start:
            return f"{self._game!r}.position({' '.join(self.history)!r})"
        return f"{self._game!r}.from_board({str(self)!r})"


def settled(state: State, rng: np.random.Generator) -> State:
    """The state once chance has had its turns."""
    while state.player == CHANCE:
        state = state.rolled(int(rng.integers(2**62)))
    return state


def random_line(start: State, rng: np.random.Generator) -> list[State]:
    """Every state of a random game, from `start` to the end or to the longest allowed."""
    line = [start]
    while not line[-1].is_over and len(line) <= most_plies(start.game):
        moves = line[-1].legal()
        if line[-1].player == CHANCE:
            line.append(line[-1].rolled(int(rng.integers(1 << 62))))
        else:
            line.append(line[-1].after(moves[rng.integers(len(moves))]))
    return line


def require_state(value: Any) -> State:
    """Return `value`, provided it is a state."""
    if not isinstance(value, State):
        raise InputError(f"{value!r} is not a state: give game.start() or game.position(moves)")
    return value


def require_move_left(value: Any, *, or_roll: bool = False) -> State:
    """Return `value`, provided it is a state in which somebody is to move."""
    if require_state(value).player == CHANCE and not or_roll:
        raise InputError(
            "it is chance's turn, so there is no move to find: first play one of state.chances"
        )
    if value.is_over:
        raise InputError("the game is over, so there is no move to find: give an earlier state")
    return value
