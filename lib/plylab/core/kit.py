"""What the built-in games are written with, for a game of your own that is to be as fast.

The functions on bits and on `rng` work in compiled methods, and alike in plain Python.
"""

from plylab.core.boards import read_board, read_cells
from plylab.core.diagrams import impossible, replay_to, seat_and_outcome
from plylab.core.engine import Symmetry
from plylab.core.game import Game, game
from plylab.core.geometry import (
    cells_in_full_lines,
    frozen,
    grid_symmetries,
    line_features,
    lines_of,
    neighbor_table,
    square_symmetries,
)
from plylab.core.outcomes import CHANCE, DRAW, EMPTY, ONGOING
from plylab.core.rollouts import note
from plylab.core.state import State
from plylab.errors import InputError, whole
from plylab.jit.bits import bit, lowest_bit, nth_bit, popcount, without_lowest
from plylab.jit.decorators import Array, Ints, inline
from plylab.jit.rng import random_below, random_bits

__all__ = [
    "CHANCE",
    "DRAW",
    "EMPTY",
    "ONGOING",
    "Array",
    "Game",
    "InputError",
    "Ints",
    "State",
    "Symmetry",
    "bit",
    "cells_in_full_lines",
    "frozen",
    "game",
    "grid_symmetries",
    "impossible",
    "inline",
    "line_features",
    "lines_of",
    "lowest_bit",
    "neighbor_table",
    "note",
    "nth_bit",
    "popcount",
    "random_below",
    "random_bits",
    "read_board",
    "read_cells",
    "replay_to",
    "seat_and_outcome",
    "square_symmetries",
    "whole",
    "without_lowest",
]
