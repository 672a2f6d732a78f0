"""Whole games as lists of moves, and as the few arrays in which a run keeps them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plylab.core.game import Game
from plylab.core.state import State
from plylab.jit.decorators import Array

SITTERS = ("self", "random", "hyperion", "zenith", "given")  # a file holds their places here


class Line(NamedTuple):
    """A finished game."""

    moves: tuple[int, ...]  # from the game's start, with chance's
    opening: int  # how many of them are not learned from
    outcome: int
    seats: tuple[str, ...]  # which of `SITTERS` had each


def line_of(end: State, opening: int, seats: Sequence[str] = ()) -> Line:
    """The game that led to `end`. By default the learner had every seat."""
    return Line(end.played, opening, end.outcome, tuple(seats) or ("self",) * end.game.players)


def pack(game: Game, lines: list[Line]) -> dict[str, Array]:
    """All games' moves end to end, a byte each if that will do, and the rest as a row a game."""
    kind = np.uint8 if len(game.moves) <= 256 else np.int32
    return {
        "moves": np.array([move for line in lines for move in line.moves], kind),
        "plies": np.array([len(line.moves) for line in lines], np.int16),
        "opening": np.array([line.opening for line in lines], np.int16),
        "outcome": np.array([line.outcome for line in lines], np.int8),
        "seats": np.array([list(map(SITTERS.index, line.seats)) for line in lines], np.int8),
    }


def unpack(arrays: dict[str, Array]) -> list[Line]:
    """The games that `pack` was given."""
    games = np.split(arrays["moves"], arrays["plies"].cumsum()[:-1])
    rows = zip(games, *(arrays[n].tolist() for n in ("opening", "outcome", "seats")), strict=True)
    return [
        Line(tuple(moves.tolist()), opening, outcome, tuple(SITTERS[seat] for seat in seats))
        for moves, opening, outcome, seats in rows
    ]
