"""The text beside a board, as HTML in which names and errors stay text."""

import itertools
import math
from collections.abc import Collection, Sequence
from html import escape
from numbers import Integral
from typing import Any

from plylab.core.outcomes import CHANCE
from plylab.view.explore import as_html
from plylab.view.session import Session

MOST_ROWS = 40


def status(session: Session, names: Sequence[str]) -> str:
    """The line that says what was just rolled, and whose turn it is or how the game ended."""
    state = session.state
    if state.winner is not None:
        text = f"{names[state.winner]} wins."
    elif state.is_over:
        text = "A draw."
    elif state.player == CHANCE:
        text = "Chance to move (paused)."
    else:
        waits = session.held and session.players[state.player] is not None
        text = f"{names[state.player]} to move{' (paused)' * waits}."
    earlier = reversed(session.line[: session.ply])
    if rolls := len(list(itertools.takewhile(lambda before: before.player == CHANCE, earlier))):
        text = f"Rolled {', '.join(state.history[-rolls:][-6:])}. {text}"
    return escape(f"{text} {session.busy}".strip())


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return f'<td class="text" title="{escape(value)}">{escape(value)}</td>'
    if isinstance(value, Integral) or abs(value) >= 100:
        return f"<td>{value:,.0f}</td>"
    return f"<td>{'' if math.isnan(value) else f'{value:.3f}'}</td>"


def reasons(session: Session, others: Collection[str]) -> str:
    """The table behind the heat map, best move first; or behind the move just played.

    The `others`, which have no cell to show their score on, are never left out.
    """
    if session.thought is None:
        return ""
    name, state, columns = session.thought
    columns = columns | {"move": state.names(columns["move"])}
    rows = sorted(zip(*columns.values(), strict=True), key=lambda row: -row[1])
    rows = rows[:MOST_ROWS] + [row for row in rows[MOST_ROWS:] if row[0] in others]
    kinds = [' class="text"' * isinstance(value, str) for value in rows[0]]
    titles = zip(kinds, columns, strict=True)
    head = "".join(f"<th{kind}>{escape(title.replace('_', ' '))}</th>" for kind, title in titles)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    since = session.state.history[len(state.played) :]
    about = f"played {since[0]}" if since else "sees it so"
    return (
        f'{escape(f"{name} {about}")}:<div class="rows"><table><tr>{head}</tr>{body}</table></div>'
    )


def review_graph(table: Any, names: Sequence[str]) -> str:
    """A review's values by ply, as an HTML image."""
    from matplotlib.figure import Figure

    from plylab.view import style

    ax = Figure(figsize=(6.4, 2.2), layout="constrained").subplots()
    return as_html(style.review(table, ax=ax, names=names))
