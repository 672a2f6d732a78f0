"""Asking a user's function about each legal move: for a prior, a playout or a move order."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from plylab.core import Rules, engine_of
from plylab.jit import Array, Callback, Ints, Role, arguments_of, ask, copy, handle_of, inline
from plylab.search.tree import record_type

PLAIN = "board, seat, move"


class Step(NamedTuple):
    """The fourth argument of a playout. Moves are indices into `game.moves`, and -1 is none."""

    random: float  # from 0 up to 1, drawn for each move
    coin: float  # the same, drawn once for the turn
    last: int  # the move before
    reply: int  # this seat's latest winning answer to that, unless it has since lost with it
    visits: int  # how often this seat has made the move in this search, at any time
    mean: float  # its mean reward in those simulations; 0 before the first
    decisive: bool  # whether the move wins at once
    weights: Array


NOTE = record_type(
    *((name, np.int64) for name in ("move", "last", "reply", "visits", "decisive")),
    *((name, np.float64) for name in ("score", "random", "coin", "wins")),
)


def _driver(fourth: Callable[[Any, Array], tuple[Any, ...]]) -> Callable[[Callback], Callback]:
    inline(fourth)

    def driver(function: Callback) -> Callback:
        def score(board: Array, flat: Array, cells: Array, weights: Array, *about: Any) -> int:
            notes, seat, count = about
            for index in range(count):
                copy(cells, flat)  # the function may have tried its move on the board
                note = notes[index]
                note.score = function(board, seat, int(note.move), *fourth(note, weights))
            return count

        return score

    return driver


def _step(note: Any, weights: Array) -> tuple[Step]:
    moves = int(note.last), int(note.reply)
    record = int(note.visits), float(note.wins) / max(int(note.visits), 1)
    return (
        Step(float(note.random), float(note.coin), *moves, *record, note.decisive > 0, weights),
    )


_DRIVERS = {
    None: _driver(lambda note, weights: ()),
    "weights": _driver(lambda note, weights: (weights,)),
    "step": _driver(_step),
}


def takes_fourth(name: str, function: Any, fourth: str) -> bool:
    """Whether a function of a move gets a fourth argument. Raise if it takes neither form.

    One with a default is the function's own, unless it is `weights`.
    """
    if arguments_of(name, function, PLAIN, f"{PLAIN}, {fourth}") == 4:
        return True
    return fourth == "weights" and list(inspect.signature(function).parameters)[3:4] == [fourth]


class MoveScorer:
    """The board and the weights that a user's function is given. Records build on it."""

    def __init__(self, game: Rules, weights: tuple[float, ...]) -> None:
        self.board = np.empty(game.shape, engine_of(game).cell_type)
        self.flat = self.board.reshape(-1)
        self.cells = np.empty_like(self.flat)
        self.weights = np.array(weights, np.float64)
        self.notes = np.zeros(len(game.moves), NOTE)

    def score(
        self, handle: int, rules: Any, position: Ints, seat: int, moves: Ints, count: int
    ) -> None:
        """Put the function's answers for the first `count` moves in `notes`."""
        rules.cells(position, self.cells)
        for index in range(count):
            self.notes[index].move = moves[index]
        ask(handle, (self.board, self.flat, self.cells, self.weights, self.notes, seat, count))

    def rank(
        self, handle: int, rules: Any, position: Ints, seat: int, moves: Ints, count: int
    ) -> None:
        """Put the first `count` moves in order of falling score, by insertion."""
        self.score(handle, rules, position, seat, moves, count)
        notes = self.notes
        for index in range(1, count):
            move, score = moves[index], notes[index].score
            while index > 0 and notes[index - 1].score < score:
                moves[index], notes[index].score = moves[index - 1], notes[index - 1].score
                index -= 1
            moves[index], notes[index].score = move, score


def scorer(name: str, function: Any, fourth: str, game: Rules) -> int:
    """The handle to give to `MoveScorer.score`."""
    driver = _DRIVERS[fourth if takes_fourth(name, function, fourth) else None]
    desk = MoveScorer(game, ())
    sample = desk.board, desk.flat, desk.cells, desk.weights, desk.notes, 0, 0
    return handle_of(function, Role(name, driver), sample)
