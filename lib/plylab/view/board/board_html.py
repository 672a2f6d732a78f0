"""What a board shows of its session: the parts that `board.js` puts into `board.html`.

Names and errors stay text. A click on an element with `data-do` asks the board for that action, on
its `data-on`.
"""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from html import escape
from itertools import starmap
from numbers import Integral, Real
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np

from plylab.agents.mcts import MCTS
from plylab.core import CHANCE, Agent
from plylab.errors import RulesError
from plylab.view import words
from plylab.view.board.session import HUMAN, PERFECT, Expert, Reviewed, Session
from plylab.view.board.variations import CLOSE, OPEN, Node, Thought, Tree
from plylab.view.draw.picture import layout
from plylab.view.draw.scene import Scene, better, expected, scene
from plylab.view.draw.shapes import bare
from plylab.view.draw.svg import render

ARROWS = ("left", "right", "up", "down")  # moves of these names are made with the arrow keys
MOST_ROWS = 40
WIDE = 36
FEW_BUTTONS = 8
MOST_BUTTONS = 40  # more moves than this, that no cells stand for, go into a menu
HEIGHT, MARGIN = 96, 10  # pixels; widths are in percent, so that the graph fits any board


class Menu(NamedTuple):
    """Choices with their labels, the way to ask which one holds, and the way to make one."""

    title: str
    labels: Sequence[str]
    choices: Sequence[Any]
    current: Callable[[], Any]
    choose: Callable[[Any], None]

    @property
    def chosen(self) -> int:
        """The place of the choice that holds."""
        return [_identity(choice) for choice in self.choices].index(_identity(self.current()))


def _identity(choice: Any) -> tuple[Any, ...]:
    """Agents that differ in name alone are equal, and yet two choices."""
    return getattr(choice, "name", None), choice


def _distinct(names: list[str]) -> list[str]:
    """Labels that differ in their first `WIDE` characters, which is what a closed menu shows."""
    labels: list[str] = []
    for name in names:
        alike = {other for other in names if other[:WIDE] == name[:WIDE]}
        start = commonprefix(list(alike))  # noqa: RUF071 (these are no paths)
        shared = re.match(r"(\w+\().*, ", start) if len(alike) > 1 else None
        label = f"{shared[1]}…, {name[shared.end() :]}" if shared else name
        twins = sum(other[:WIDE] == label[:WIDE] for other in labels)
        labels.append(f"{len(labels) + 1}: {label}" if twins else label)
    return labels


def menus(session: Session, names: Sequence[str]) -> list[Menu]:
    """Each has all the agents that the board was given, MCTS, the expert and the solver."""
    given = [*session.players, session.analyst, session.judge, MCTS(simulations=100_000)]
    given += [Expert(session.state.game)]
    given += [PERFECT] * (session.state.game.players <= 2)
    keys = [_identity(agent) for agent in given if isinstance(agent, Agent)]
    unique = [key for index, key in enumerate(keys) if key not in keys[:index]]
    labels = _distinct([name for name, _ in unique])
    agents = [(label, agent) for label, (_, agent) in zip(labels, unique, strict=True)]

    def seat(number: int) -> Menu:
        recorded = [f"{name} (recorded)" for name in session.node.players[number : number + 1]]
        labels, choices = zip(((recorded or [HUMAN])[0], None), *agents, strict=True)
        sit = partial(session.sit, number)
        return Menu(names[number], labels, choices, lambda: session.players[number], sit)

    def role(title: str, name: str, options: list[tuple[Any, ...]], choose: Any) -> Menu:
        labels, choices = zip(*options, strict=True)
        return Menu(title, labels, choices, partial(getattr, session, name), choose)

    return [
        *map(seat, range(len(session.players))),
        role("Analysis", "analyst", [("Off", None), *agents], session.consult),
        role("Judge", "judge", [("Quick MCTS", None), *agents], lambda j: session.change(judge=j)),
    ]


class BoardHtml:
    """`pointed` is the move whose row of the table is under the pointer."""

    def __init__(self, session: Session) -> None:
        plan = layout(session.state)
        self._session, self._colors = session, plan.colors
        self.names = plan.names[: session.state.game.players]
        self.menus, self.pointed = menus(session, self.names), ""
        self._buttons: dict[str, None] = {}  # the moves that have had one, in their order

    def parts(self) -> dict[str, Any]:
        """`html` by the name of its place, and the values of the controls."""
        session, state, review = self._session, self._session.state, self._session.review
        try:
            picture, error = self._picture(), session.error
            svg, others = render(picture, live=True), state.names(picture.others)
            cause = layout(state).ending if state.is_over else ""
        except RulesError as fault:  # in the game's `draw`: the game can go on without it
            svg, others, error, cause = "", state.legal_moves, str(fault), ""
        work = [each.label for each in (session.thinking, *session.saving)]
        html = {
            "picture": svg,
            "status": escape(" ".join(filter(None, (self._standing(cause), *work)))),
            "played": escape(self._caption()),
            "offers": self._offers(others),
            "pause": "Play on" if session.held else "Pause",
            "ply": f"Ply {session.node.ply}",
            "menus": "".join(starmap(_menu, enumerate(self.menus))),
            "moves": _moves(session.tree, session.node, self._colors, blunders(review)),
            "error": escape(words.with_names(error, self.names)),
            **self._review(),
            **self._reasons(others[:MOST_BUTTONS]),
        }
        return {
            "html": html,
            "node": session.node.number,
            "keys": {f"Arrow{name.title()}": name for name in state.game.moves if name in ARROWS},
            "ply": session.node.ply,
            "plies": session.end.ply,
            "line": " ".join(session.end.state.history),
            "aside": session.tree.fork(session.end) is not session.end,
        }

    def _offers(self, moves: Sequence[str]) -> str:
        """Where a game has few buttons, each keeps its place while its move is not legal."""
        if self._session.state.player == CHANCE or len({*self._buttons, *moves}) > FEW_BUTTONS:
            return _offers(moves, moves)
        self._buttons |= dict.fromkeys(moves)
        return _offers(list(self._buttons), moves)

    def _pointed_at(self) -> Thought | None:
        thought = self._session.thought
        return thought if thought is not None and self.pointed in thought.scores else None

    def _caption(self) -> str:
        if thought := self._pointed_at():
            ply = thought.state.ply + 1
            return f"On the picture: the line with {self.pointed} at ply {ply}."
        return words.played(self._session.node, self.names, self._session.end)

    def _picture(self) -> Scene:
        session, state = self._session, self._session.state
        if thought := self._pointed_at():
            picture = scene(thought.state, session.heat)
            marks = expected(thought.state, thought.line(self.pointed))
            return replace(
                scene(state), marks=picture.marks + marks, low=picture.low, high=picture.high
            )
        picture = scene(state, session.heat, session.chosen)
        row = row_at(session.review, session.node)
        if row is None or row.best == row.move:
            return picture
        return replace(picture, marks=picture.marks + better(state, row.best))

    def _standing(self, cause: str) -> str:
        session, state = self._session, self._session.state
        if state.is_over or (session.node.forfeit is not None and session.node is not session.tip):
            return words.ending(session.node, self.names, cause)
        if state.player == CHANCE:
            return "Chance to move (paused)."
        waits = session.held and session.players[state.player] is not None
        return f"{self.names[state.player]} to move{' (paused)' * waits}."

    def _review(self) -> dict[str, str]:
        session, review = self._session, self._session.review
        if review is None:
            return {"verdict": "", "graph": "", "advice": ""}
        row = row_at(review, session.node)
        return {
            "verdict": headline(review, bool(session.reviewing.label), self.names),
            "graph": graph(review, session.node, self.names, self._colors),
            "advice": ""
            if row is None
            else escape(f"Next, at ply {row.Index}, {words.advice(row, self.names[row.seat])}."),
        }

    def _reasons(self, others: tuple[str, ...]) -> dict[str, str]:
        thought = self._session.thought
        if thought is None:
            return {"thinker": "", "reasons": ""}
        since = self._session.state.history[thought.state.ply :]
        about = f"played {since[0]}" if since else "sees it so"
        return {"thinker": escape(f"{thought.name} {about}:"), "reasons": _reasons(thought, others)}


def _menu(number: int, menu: Menu) -> str:
    title, chosen = menu.title, menu.chosen
    options = "".join(
        f"<option{' selected' * (index == chosen)}>{escape(label)}</option>"
        for index, label in enumerate(menu.labels)
    )
    attributes = f'data-menu="{number}" aria-label="{escape(title)}"'
    return f"<label><span>{escape(title)}</span><select {attributes}>{options}</select></label>"


def _offers(moves: Sequence[str], legal: Collection[str]) -> str:
    """A button for each of these moves, or one menu for very many."""
    names = [escape(move) for move in moves]
    if len(names) <= MOST_BUTTONS:
        return "".join(
            f'<button data-move="{n}" aria-label="{n}">{n}</button>'
            if move in legal
            else f'<button class="absent">{n}</button>'
            for move, n in zip(moves, names, strict=True)
        )
    options = "".join(f"<option>{name}</option>" for name in names)
    return f'<select aria-label="Play"><option hidden>Play…</option>{options}</select>'


def _moves(tree: Tree, shown: Node, colors: Sequence[str], blunders: Collection[Node]) -> str:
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

    def steps(root: Node) -> list[Node | str]:
        found = list(tree.walk(root))
        return [OPEN, *found, CLOSE] if found and root is tree.end else found

    return "".join(
        f"<div>{link(root, 'start')}{''.join(map(part, steps(root)))}</div>" for root in tree.roots
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool | np.bool_)


def _cell(value: Any) -> str:
    if not _is_number(value):
        return f'<td class="text">{escape("" if value is None else str(value))}</td>'
    if isinstance(value, Integral) or abs(value) >= 100:
        return f"<td>{value:,.0f}</td>"
    return f"<td>{'' if math.isnan(value) else f'{float(value):z.3f}'}</td>"


def _reasons(thought: Thought, others: Collection[str]) -> str:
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
        text = escape(f"Ply {row.Index}: {words.advice(row, bare(names[row.seat]))}")
        now = ' aria-current="true"' * (review.line[row.Index - 1] is shown)
        kind = "blunder" if row.blunder or row.decisive else "exact" if row.exact else "estimate"
        ink = f' style="--seat:{colors[row.seat]}"' * (len(names) > 2)
        parts.append(
            f'<g data-do="recall" data-on="{row.Index - 1}" class="{kind}"{now}{ink}>'
            f'<title>{text}</title><rect x="{x1}" width="{width:.2f}%" height="100%"/>'
            f'<line x1="{x1}" x2="{x2}" y1="{before}" y2="{after}"/>'
            f'<circle cx="{middle}" cy="{HEIGHT + 4}" r="3" fill="{colors[row.seat]}"/></g>'
        )
    top = f"{bare(names[0])} wins" if len(names) <= 2 else "mover wins"
    bottom = f"{bare(names[1])} wins" if two else "mover loses" * (len(names) > 2)
    return (
        f'<div class="ends"><span>{escape(top)}</span><span>{escape(bottom)}</span></div>'
        f'<svg height="{HEIGHT + 10}" role="img" aria-label="Values by ply">{"".join(parts)}</svg>'
    )
