"""The text beside a board, as HTML in which names and errors stay text."""

import math
from html import escape
from numbers import Integral
from typing import Any

from plylab.view.explore import as_html
from plylab.view.session import Session
from plylab.view.shapes import SEAT_NAMES

MOST_ROWS = 40


def status(session: Session) -> str:
    """The line that says whose turn it is, or how the game ended."""
    state = session.state
    if state.winner is not None:
        text = f"{SEAT_NAMES[state.winner]} wins."
    elif state.is_over:
        text = "A draw."
    else:
        waits = session.held and session.players[state.player] is not None
        text = f"{SEAT_NAMES[state.player]} to move{' (paused)' * waits}."
    return escape(f"{text} {session.busy}".strip())


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return f'<td class="text" title="{escape(value)}">{escape(value)}</td>'
    if isinstance(value, Integral) or abs(value) >= 100:
        return f"<td>{value:,.0f}</td>"
    return f"<td>{'' if math.isnan(value) else f'{value:.3f}'}</td>"


def reasons(session: Session) -> str:
    """The table behind the heat map, best move first; or behind the move just played."""
    if session.thought is None:
        return ""
    name, state, columns = session.thought
    columns = columns | {"move": state.names(columns["move"])}
    rows = sorted(zip(*columns.values(), strict=True), key=lambda row: -row[1])[:MOST_ROWS]
    kinds = [' class="text"' * isinstance(value, str) for value in rows[0]]
    titles = zip(kinds, columns, strict=True)
    head = "".join(f"<th{kind}>{escape(title.replace('_', ' '))}</th>" for kind, title in titles)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    about = "sees it so" if state is session.state else f"played {session.state.history[-1]}"
    return (
        f'{escape(f"{name} {about}")}:<div class="rows"><table><tr>{head}</tr>{body}</table></div>'
    )


def review_graph(table: Any) -> str:
    """A review's values by ply, as an HTML image."""
    from matplotlib.figure import Figure

    from plylab.view import style

    return as_html(
        style.review(table, ax=Figure(figsize=(6.4, 2.2), layout="constrained").subplots())
    )
