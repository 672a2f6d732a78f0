"""The one description of a position's picture, which SVG and matplotlib both draw."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from plylab.core import CHANCE, EMPTY, State
from plylab.errors import InputError
from plylab.jit import Array
from plylab.view.draw import shapes
from plylab.view.draw.clicks import Cells, clickable, path_of
from plylab.view.draw.heat import Heat, colors_of, short
from plylab.view.draw.picture import RADIUS, Layout, layout
from plylab.view.draw.shapes import CELL, EDGE, INK, OPEN, PAPER, Label, Mark, Shape

MOST_TAGS = 12  # scored moves without cells, shown under the board
BETTER = "#8e24c9"  # like no seat's color, and no heat's
TAKEN = "#f07c00"
MOST_STEPS = 12
CORNERS = 0.8 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])  # in radii of a piece


@dataclass(frozen=True)
class Target:
    """Where to click, and what to show under the pointer.

    The click makes `move`, or if that is empty, leaves these cells `chosen`.
    """

    move: str
    faces: list[Array]
    ghost: Shape
    chosen: Cells = ()


@dataclass(frozen=True)
class Scene:
    """The marks in the order of drawing, the targets, and two opposite corners."""

    marks: list[Mark]
    targets: list[Target]
    low: Array
    high: Array
    others: list[int]  # the legal moves that no cells stand for
    extent: float  # of the board without the text under it, which comes and goes


def _by_move(state: State, scores: Any) -> dict[int, float]:
    scores = scores["score"] if hasattr(scores, "columns") else scores
    if not hasattr(scores, "items"):
        raise InputError("scores= takes numbers by move name, such as agent.analyze(state).score")
    values = {state.read(name, "the scored move"): float(value) for name, value in scores.items()}
    return {move: value for move, value in values.items() if not math.isnan(value)}


def _piece(plan: Layout, cell: int, seat: int, counts: bool, opacity: float = 1) -> Shape | None:
    look = plan.looks[cell]
    kind = look.get("piece", "none" if counts else "shape")
    if kind == "none" or not 0 <= seat < len(plan.colors):
        return None
    radius = RADIUS * min(look["size"])
    return shapes.piece(plan.centers[cell], seat, plan.colors[seat], radius, opacity, kind)


def _contents(plan: Layout, state: State, fills: list[str]) -> dict[int, list[Mark]]:
    """The piece and the text of each cell that has any."""
    counts, contents = state.shows_counts(), dict[int, list[Mark]]()
    for cell, value in enumerate(state.board.ravel().tolist()):
        look, stone = plan.looks[cell], _piece(plan, cell, value, counts)
        text = look.get("text", str(value) if counts and value != EMPTY and not stone else "")
        if stone:
            contents[cell] = [stone]
        if text:
            scale = min(look["size"]) * (0.75 if stone else 1)
            ink = shapes.ink_on(
                stone.fill if stone and look.get("piece") != "small" else fills[cell]
            )
            label = Label(plan.centers[cell], text, scale * min(0.5, 1.3 / len(text)), ink)
            contents.setdefault(cell, []).append(label)
    return contents


def _last_move(plan: Layout, state: State) -> list[Mark]:
    """A dot where a player's last move ended, a ring on each piece that it took, and new counts."""
    turns = [pair for pair in itertools.pairwise(state.line()) if pair[0].player != CHANCE]
    marks: list[Mark] = []
    for before, after in turns[-1:]:
        old, new, counts = before.board.ravel(), after.board.ravel(), state.shows_counts()
        numbered = {
            c for c, look in enumerate(plan.looks) if counts and not look.keys() & {"piece", "text"}
        }
        for cell in np.flatnonzero((old != new) & (old != EMPTY)).tolist():
            if cell in numbered:
                corner = plan.centers[cell] - [0, 0.3]
                marks.append(
                    Label(corner, f"{new[cell] - old[cell]:+}".replace("-", "−"), 0.2, BETTER)
                )
            elif not counts and old[cell] != before.player:
                marks.append(
                    Shape(plan.centers[[cell]], stroke=TAKEN, width=0.06, radius=1.1 * plan.radius)
                )
        for cell in path_of(before, after.played[-1], layout(before).clicks)[-1:]:
            if cell in numbered or plan.looks[cell].get("text"):
                marks.append(Shape(plan.faces[cell], stroke=INK, width=0.06))
            else:
                marks.append(Shape(plan.centers[[cell]], OPEN, INK, 0.02, radius=plan.radius / 3.2))
    return marks


def _fitted(center: Array, text: str, size: float) -> list[Mark]:
    """A text within a cell. `wins in 7` takes two lines."""
    lines = text.split(" ", 1)
    size = min(size, 3.6 * size / max(map(len, lines)))
    shifts = size * (np.arange(len(lines)) - (len(lines) - 1) / 2)
    return [
        Label(center + np.array([0, y]), line, size, INK)
        for y, line in zip(shifts, lines, strict=True)
    ]


def _bounds(marks: list[Mark], room: list[Array]) -> tuple[Array, Array]:
    points = np.vstack(
        [m.points if isinstance(m, Shape) else [m.at - 0.2, m.at + 0.2] for m in marks] + room
    )
    return points.min(0), points.max(0)


def _captions(status: str, tags: list[tuple[str, str]], low: Array, high: Array) -> list[Mark]:
    """Under the board: its status, and rows of tags, each a text on a color."""
    marks: list[Mark] = []
    middle, width, y = (low[0] + high[0]) / 2, high[0] - low[0], high[1] + 0.45
    if status:
        size = min(max(0.34, width / 28), width / (0.6 * len(status)))
        marks.append(Label(np.array([middle, y]), status, size, INK))
        y += 0.65
    each = min(width, 0.3 + 0.2 * max((len(text) for text, _ in tags), default=0))
    across = int(width // each)
    for index, (text, color) in enumerate(tags):
        row, column = divmod(index, across)
        in_row = min(across, len(tags) - row * across)
        at = np.array([middle + each * (column - (in_row - 1) / 2), y + 0.6 * row])
        marks.append(Shape(at + shapes.square(np.zeros(2)) * [each - 0.1, 0.5], color, EDGE))
        marks.append(Label(at, text, min(0.3, each / (0.66 * len(text))), INK))
    return marks


def _targets(plan: Layout, state: State, paths: dict[int, Cells], chosen: Cells) -> list[Target]:
    """The next clicks. With cells chosen, the last can be let go, and another piece taken up."""

    def choice(cell: int, cells: Cells) -> Target:
        face = plan.faces[cell]
        return Target("", [face], Shape(face, stroke=INK, width=0.05), cells)

    targets, counts = dict[int, Target](), state.shows_counts()
    if chosen:
        targets = {path[0]: choice(path[0], path[:1]) for path in paths.values() if len(path) > 1}
        targets[chosen[-1]] = choice(chosen[-1], chosen[:-1])
    for move, path in paths.items():
        if path[: len(chosen)] == chosen:
            cell = path[len(chosen)]
            targets[cell] = choice(cell, (*chosen, cell))
            if len(path) == len(chosen) + 1:
                ghost = _piece(plan, cell, state.player, counts, 0.5) or targets[cell].ghost
                faces = [plan.faces[index] for index in plan.areas.get(move, [cell])]
                targets[cell] = Target(state.game.moves[move], faces, ghost)
    return list(targets.values())


def scene(state: State, scores: Any = None, chosen: Cells = ()) -> Scene:
    """The cells to click after those `chosen` are lit, and the last move has a dot.

    `scores` are a `Heat` or numbers by move. A cell stands for the best move that goes through it.
    """
    plan, names = layout(state), state.game.moves
    paths = clickable(state, plan.clicks)
    if not any(path[:-1][: len(chosen)] == chosen for path in paths.values()):
        chosen = ()  # a click that was meant for an earlier position
    scores = {} if scores is None else scores
    shown = scores if isinstance(scores, Heat) else Heat(scores, scores, {}, "")
    values, ranks = _by_move(state, shown.values), _by_move(state, shown.scores)
    texts = {move: shown.texts.get(names[move]) or short(value) for move, value in values.items()}
    heat, ranked = colors_of(values), sorted(state.legal(), key=lambda m: -ranks.get(m, -math.inf))
    ahead = [move for move in ranked if move in paths and paths[move][: len(chosen)] == chosen]
    best = {paths[move][len(chosen)]: move for move in reversed(ahead)}
    looks = plan.looks
    fills = [look.get("color", CELL) for look in looks]
    for cell, move in best.items():
        fills[cell] = heat.get(move, looks[cell].get("lit", OPEN))
    marks = plan.ground + [
        Shape(face, fill, look.get("rim", EDGE))
        for face, fill, look in zip(plan.faces, fills, looks, strict=True)
    ]
    marks += plan.frame
    marks += [Shape(plan.faces[cell], stroke=INK, width=0.08) for cell in chosen]
    if ahead and ahead[0] in values and not chosen:
        stops = plan.centers[list(paths[ahead[0]])]
        marks += [shapes.line(*ends, INK, 0.07) for ends in itertools.pairwise(stops)]
    contents = _contents(plan, state, fills)
    marks += [mark for parts in contents.values() for mark in parts] + plan.overlay
    marks += _last_move(plan, state)
    for cell, move in sorted(best.items(), key=lambda pair: pair[1]):
        center, is_free = plan.centers[cell], cell not in contents
        if move in values and is_free:
            marks += _fitted(center, texts[move], plan.radius + 0.01)
        elif move in values:  # the piece or the count has the middle
            below = center + np.array([0, 0.35])
            marks.append(Shape(below + shapes.square(np.zeros(2)) * [0.7, 0.26], heat[move]))
            marks.append(Label(below, texts[move], min(0.24, 1.1 / len(texts[move])), INK))
        elif plan.shows_names and is_free and len(names[move]) < 5:
            marks.append(Label(center, names[move], 0.3))
    others = [move for move in ranked if move not in paths]
    tags = [(f"{names[m]} {texts[m]}", heat[m]) for m in others[:MOST_TAGS] if m in values]
    low, high = _bounds(marks, plan.room)
    extent = float((high - low).max()) + 0.5
    marks += _captions(plan.status, tags, low, high)
    if shown.legend:
        ends = zip(("worse", "better"), colors_of({0: 0, 1: 1}).values(), strict=True)
        marks += _captions(shown.legend, list(ends), *_bounds(marks, plan.room))
    low, high = _bounds(marks, plan.room)
    low, high = low - 0.25, high + 0.25
    paper = Shape(np.array([low, [high[0], low[1]], high, [low[0], high[1]]]), PAPER)
    marks = [paper, *(mark for mark in marks if isinstance(mark, Shape) or mark.text)]
    return Scene(marks, _targets(plan, state, paths, chosen), low, high, sorted(others), extent)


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
            strokes += [shapes.line(*ends, color, 0.09) for ends in itertools.pairwise(stops)]
            fill = shapes.blend(color, 0.45)
            discs.append(Shape(np.array([at]), fill, INK, 0.03, radius=radius))
            discs.append(Label(at, str(count), 1.15 * radius, shapes.ink_on(fill)))
            taken[path[-1]] += 1
        state = state.after(move)
    return strokes + discs


def better(state: State, name: str) -> list[Mark]:
    """A frame around each cell of a move."""
    plan = layout(state)
    path = path_of(state, state.read(name), plan.clicks)
    return [Shape(plan.faces[cell], stroke=BETTER, width=0.12) for cell in path]
