"""Marks that go over a position's picture: an expected line, and a better move."""

import itertools
from collections import Counter
from collections.abc import Iterable

import numpy as np

from plylab.core.outcomes import CHANCE, EMPTY
from plylab.core.state import State
from plylab.errors import InputError
from plylab.view.clicks import path_of
from plylab.view.layouts import layout
from plylab.view.shapes import INK, Label, Mark, Shape, blend, ink_on, line

BETTER = "#8e24c9"  # like no seat's color, and no heat's
MOST_STEPS = 12
CORNERS = 0.8 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])  # in radii of a piece


def expected(state: State, moves: Iterable[str]) -> list[Mark]:
    """A numbered disc for each move that has a cell, for as long as the moves are legal.

    Where the cell has something to show already, the disc is small and in a corner.
    """
    plan, strokes, discs = layout(state), list[Mark](), list[Mark]()
    taken = Counter(np.flatnonzero(state.board.ravel() != EMPTY).tolist())
    for count, name in enumerate(itertools.islice(moves, MOST_STEPS), 1):
        try:
            move = state.read(name)
        except InputError:
            break
        if state.player != CHANCE and (path := path_of(state, move, layout(state).clicks)):
            color, stops = plan.colors[state.player], plan.centers[list(path)]
            at, radius = stops[-1], plan.radius + 0.04
            if others := taken[path[-1]]:
                at, radius = at + plan.radius * CORNERS[(others - 1) % 4], 0.55 * radius
            strokes += [line(*ends, color, 0.09) for ends in itertools.pairwise(stops)]
            fill = blend(color, 0.45)
            discs.append(Shape(np.array([at]), fill, INK, 0.03, radius=radius))
            discs.append(Label(at, str(count), 1.15 * radius, ink_on(fill)))
            taken[path[-1]] += 1
        state = state.after(move)
    return strokes + discs


def better(state: State, name: str) -> list[Mark]:
    """A frame around each cell of a move."""
    plan = layout(state)
    path = path_of(state, state.read(name), plan.clicks)
    return [Shape(plan.faces[cell], stroke=BETTER, width=0.12) for cell in path]
