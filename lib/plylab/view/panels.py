"""The parts beside a board's picture, as HTML in which names and errors stay text.

A click on an element with `data-do` asks the board for that action, on its `data-on`.
"""

import math
from collections.abc import Collection, Sequence
from html import escape
from numbers import Integral, Real
from typing import Any

import numpy as np

from plylab.core.outcomes import CHANCE
from plylab.view.variations import OPEN, Node, Thought, Tree

MOST_ROWS = 40
MOST_BUTTONS = 40  # more moves than this, that no cells stand for, go into a menu


def menu(number: int, title: str, labels: Sequence[str], chosen: int) -> str:
    """One of the board's menus."""
    options = "".join(
        f"<option{' selected' * (index == chosen)}>{escape(label)}</option>"
        for index, label in enumerate(labels)
    )
    attributes = f'data-menu="{number}" aria-label="{escape(title)}"'
    return f"<label><span>{escape(title)}</span><select {attributes}>{options}</select></label>"


def offers(moves: Sequence[str]) -> str:
    """A button for each of these moves, or one menu for very many."""
    names = [escape(move) for move in moves]
    if len(names) <= MOST_BUTTONS:
        return "".join(f'<button data-move="{n}" aria-label="{n}">{n}</button>' for n in names)
    options = "".join(f"<option>{name}</option>" for name in names)
    return f'<select aria-label="Play"><option hidden>Play…</option>{options}</select>'


def moves(tree: Tree, shown: Node, colors: Sequence[str], blunders: Collection[Node]) -> str:
    """All lines, with each variation under the move that it replaces."""

    def link(node: Node, text: str, style: str = "") -> str:
        now = ' aria-current="true"' * (node is shown)
        return f'<span data-do="go" data-on="{node.number}"{style}{now}>{escape(text)}</span> '

    def part(step: Node | str) -> str:
        if not isinstance(step, Node):
            return '<div class="variation">' if step == OPEN else "</div>"
        seat = step.parent.state.player if step.parent else CHANCE
        color = "transparent" if seat == CHANCE else colors[seat]
        style = f' data-ply="{step.ply}" style="border-color:{color}"'
        return link(step, step.move + "?" * (step in blunders), style)

    return "".join(
        f"<div>{link(root, 'start')}{''.join(map(part, root.walk()))}</div>" for root in tree.roots
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool | np.bool_)


def _cell(value: Any) -> str:
    if not _is_number(value):
        return f'<td class="text">{escape("" if value is None else str(value))}</td>'
    if isinstance(value, Integral) or abs(value) >= 100:
        return f"<td>{value:,.0f}</td>"
    return f"<td>{'' if math.isnan(value) else f'{float(value):z.3f}'}</td>"


def reasons(thought: Thought, others: Collection[str]) -> str:
    """The table of an agent's reasons, whatever its columns, with the best move first.

    The `others`, which have no cell to show their score on, are never left out.
    """
    scores = thought.scores
    columns: dict[Any, Any] = {"move": list(scores), "score": list(scores.values())}
    for title, column in thought.reasons.items():
        columns.setdefault(title, [column] * len(scores) if np.isscalar(column) else column)
    rows = sorted(zip(*columns.values(), strict=True), key=lambda row: -row[1])
    rows = rows[:MOST_ROWS] + [row for row in rows[MOST_ROWS:] if row[0] in others]
    kinds = [' class="text"' * (not _is_number(value)) for value in rows[0]]
    titles = zip(kinds, (escape(str(title).replace("_", " ")) for title in columns), strict=True)
    head = "".join(f"<th{kind}>{title}</th>" for kind, title in titles)
    body = "".join(f'<tr data-row="{escape(r[0])}">{"".join(map(_cell, r))}</tr>' for r in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
