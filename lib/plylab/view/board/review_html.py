"""A review on the board: its progress or its answer, and a graph to click on."""

from collections.abc import Sequence
from html import escape
from typing import Any

from plylab.view import words
from plylab.view.board.session import Reviewed
from plylab.view.board.variations import Node

HEIGHT, MARGIN = 96, 10  # pixels; widths are in percent, so that the graph fits any board


def row_at(review: Reviewed | None, node: Node) -> Any:
    """The review's row for the move that followed this position, if it has one."""
    if review is None or review.table is None or node not in review.line:
        return None
    return next(review.table[review.table.index == node.ply + 1].itertuples(), None)


def blunders(review: Reviewed | None) -> set[Node]:
    """The nodes to which the review's blunders led."""
    if review is None or review.table is None:
        return set()
    return {review.line[ply] for ply in review.table.index[review.table.blunder]}


def headline(review: Reviewed, is_running: bool, names: Sequence[str]) -> str:
    """The review's answer, which leads to its move; or how far it has come."""
    table = review.table
    if review.is_whole:
        text = escape(words.verdict(table, review.line[-1].state, names))
        for ply in table.index[table.decisive]:
            return f'<button data-do="recall" data-on="{ply - 1}">{text}</button>'
        return text
    known, solved = (0, 0) if table is None else (len(table), int(table.exact.sum()))
    text = f"{known} of {review.moves} moves judged, {solved} solved."
    if not is_running:
        return f"The review has stopped: {text}"
    amount = f' value="{known}" max="{review.moves}"' * (known < review.moves)
    return f"<progress{amount}></progress> Reviewing: {text}"


def graph(review: Reviewed, shown: Node, names: Sequence[str], colors: Sequence[str]) -> str:
    """A column for each move, in which a stroke leads from the value before it to that after it.

    With two players the values are the first one's, and else each mover's own.
    """
    width, two = 100 / (len(review.line) - 1), len(names) == 2

    def height(value: float) -> str:
        return f"{MARGIN + (1 - value) / 2 * (HEIGHT - 2 * MARGIN):.1f}"

    parts = [f'<line class="axis" x2="100%" y1="{height(0)}" y2="{height(0)}"/>']
    for row in () if review.table is None else review.table.itertuples():
        sign, left = -1 if two and row.seat else 1, (row.Index - 1) * width
        x1, middle, x2 = (f"{left + share * width:.2f}%" for share in (0, 0.5, 1))
        before, after = height(sign * row.before), height(sign * row.after)
        text = escape(f"Ply {row.Index}: {words.advice(row, words.bare(names[row.seat]))}")
        now = ' aria-current="true"' * (review.line[row.Index - 1] is shown)
        kind = "blunder" if row.blunder or row.decisive else "exact" if row.exact else "estimate"
        ink = f' style="--seat:{colors[row.seat]}"' * (len(names) > 2)
        parts.append(
            f'<g data-do="recall" data-on="{row.Index - 1}" class="{kind}"{now}{ink}>'
            f'<title>{text}</title><rect x="{x1}" width="{width:.2f}%" height="100%"/>'
            f'<line x1="{x1}" x2="{x2}" y1="{before}" y2="{after}"/>'
            f'<circle cx="{middle}" cy="{HEIGHT + 4}" r="3" fill="{colors[row.seat]}"/></g>'
        )
    top = f"{words.bare(names[0])} wins" if len(names) <= 2 else "mover wins"
    bottom = f"{words.bare(names[1])} wins" if two else "mover loses" * (len(names) > 2)
    return (
        f'<div class="ends"><span>{escape(top)}</span><span>{escape(bottom)}</span></div>'
        f'<svg height="{HEIGHT + 10}" role="img" aria-label="Values by ply">{"".join(parts)}</svg>'
    )
