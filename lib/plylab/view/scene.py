"""The one description of a position's picture, which SVG and matplotlib both draw."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from plylab.core.outcomes import EMPTY
from plylab.core.state import State
from plylab.errors import InputError
from plylab.jit.decorators import Array
from plylab.view.layouts import layout
from plylab.view.shapes import CELL, EDGE, INK, OPEN, PAPER, Label, Mark, Shape, piece

COLD, HOT = np.array([255, 253, 240]), np.array([245, 180, 20])
OUTLIER = 5e5  # scores beyond this, such as forced wins, do not stretch the color scale


@dataclass(frozen=True)
class Target:
    """Where to click for a move, and the piece to show under the pointer."""

    move: str
    faces: list[Array]
    ghost: Shape


@dataclass(frozen=True)
class Scene:
    marks: list[Mark]
    targets: list[Target]
    low: Array
    high: Array


def _landing_cell(before: State, move: int) -> int | None:
    """The cell that a move is shown on: its namesake, or the one cell that it fills."""
    old, new = before.board.ravel(), before.after(move).board.ravel()
    filled = np.flatnonzero((old == EMPTY) & (new != EMPTY)).tolist()
    if len(filled) == 1:
        return filled[0]
    return move if len(before.game.moves) == len(old) else None


def landing_cells(state: State) -> dict[int, int]:
    """The cell of each legal move that has one to itself."""
    cells = {move: _landing_cell(state, move) for move in state.legal()}
    taken = list(cells.values())
    return {
        move: cell for move, cell in cells.items() if cell is not None and taken.count(cell) == 1
    }


def _by_move(state: State, scores: Any) -> dict[int, float]:
    scores = scores["score"] if hasattr(scores, "columns") else scores
    if not hasattr(scores, "items"):
        raise InputError("scores= takes numbers by move name, such as agent.analyze(state).score")
    values = {state.read(name, "the scored move"): float(value) for name, value in scores.items()}
    return {move: value for move, value in values.items() if not math.isnan(value)}


def _heat(values: dict[int, float]) -> dict[int, str]:
    usual = [value for value in values.values() if abs(value) < OUTLIER] or [0]
    low, high = min(usual), max(usual)
    top = 0.6 if max(values.values(), default=0) >= OUTLIER else 1
    colors = {}
    for move, value in values.items():
        share = top * ((value - low) / (high - low) if high > low else 0.5)
        share = share if abs(value) < OUTLIER else float(value > 0)
        colors[move] = "#" + bytes((COLD + share * (HOT - COLD)).astype(int).tolist()).hex()
    return colors


def short(value: float) -> str:
    """A number in about four characters."""
    if math.isinf(value):
        text = "∞" if value > 0 else "-∞"
    elif abs(value) >= 1e9:
        text = f"{value:.0e}".replace("e+", "e")
    elif abs(value) >= 1e4:
        text = f"{value / 1e6:.0f}M" if abs(value) >= 5e5 else f"{value / 1e3:.0f}k"
    elif abs(value) >= 10 or value.is_integer():
        text = f"{value + 0:.0f}"
    else:
        text = f"{value:.1f}" if abs(value) >= 1 else f"{value:.2f}".replace("0.", ".")
    return text.replace("-", "−")


def scene(state: State, scores: Mapping[str, float] | None = None) -> Scene:
    """Legal cells are white, the last move has a dot, and `scores` are a heat map."""
    plan, board, landing = layout(state.game, state), state.board.ravel(), landing_cells(state)
    values = {} if scores is None else _by_move(state, scores)
    heat = _heat(values)
    fills = {cell: heat.get(move, OPEN) for move, cell in landing.items()}
    marks: list[Mark] = [
        Shape(face, fills.get(cell, CELL), EDGE) for cell, face in enumerate(plan.faces)
    ]
    marks += plan.frame
    counts = state.shows_counts()
    marks += [
        Label(plan.centers[cell], str(board[cell]), 0.5, INK)
        if counts
        else piece(plan.centers[cell], int(board[cell]), plan.radius)
        for cell in np.flatnonzero(board != EMPTY)
    ]
    marks += plan.overlay
    last = _landing_cell(state.line()[-2], state.played[-1]) if state.played else None
    if last is not None and not counts:
        marks.append(Shape(plan.centers[[last]], OPEN, INK, 0.02, radius=plan.radius / 3.2))
    targets = []
    for move, cell in landing.items():
        name, center = state.game.moves[move], plan.centers[cell]
        if move in values:
            below = center + np.array([0, 0.35])  # the count has the middle
            at, size = (below, 0.22) if counts else (center, plan.radius + 0.01)
            marks.append(Label(at, short(values[move]), size, INK))
        elif plan.names_on_cells:
            marks.append(Label(center, name, 0.3))
        faces = [plan.faces[index] for index in plan.reach.get(move, [cell])]
        targets.append(Target(name, faces, piece(center, state.player, plan.radius, 0.5)))
    points = np.vstack(
        [m.points if isinstance(m, Shape) else [m.at - 0.2, m.at + 0.2] for m in marks]
    )
    low, high = points.min(0) - 0.25, points.max(0) + 0.25
    paper = Shape(np.array([low, [high[0], low[1]], high, [low[0], high[1]]]), PAPER)
    return Scene([paper, *marks], targets, low, high)
