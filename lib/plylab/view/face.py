"""What a board shows of its session: the parts that `board.js` puts into `board.html`."""

from dataclasses import replace
from html import escape
from typing import Any

from plylab.core.outcomes import CHANCE
from plylab.errors import RulesError
from plylab.view import hints, panels, review_panel, words
from plylab.view.layouts import layout
from plylab.view.menus import menus
from plylab.view.scene import Scene, scene
from plylab.view.session import Session
from plylab.view.svg import render
from plylab.view.variations import Thought


class Face:
    """`pointed` is the move whose row of the table is under the pointer."""

    def __init__(self, session: Session) -> None:
        plan = layout(session.state)
        self._session, self._colors = session, plan.colors
        self.names = plan.names[: session.state.game.players]
        self.menus, self.pointed = menus(session, self.names), ""

    def parts(self) -> dict[str, Any]:
        """`html` by the name of its place, and the values of the controls."""
        session, state, review = self._session, self._session.state, self._session.review
        try:
            picture, error = self._picture(), session.error
            svg, others = render(picture, live=True), state.names(picture.others)
            cause = layout(state).ending if state.is_over else ""
        except RulesError as fault:  # in the game's `draw`: the game can go on without it
            svg, others, error, cause = "", state.legal_moves, str(fault), ""
        work = (session.thinking.label, session.saving.label)
        html = {
            "picture": svg,
            "status": escape(" ".join(filter(None, (self._standing(cause), *work)))),
            "played": escape(self._caption()),
            "offers": panels.offers(others),
            "pause": "Play on" if session.held else "Pause",
            "ply": f"Ply {session.node.ply}",
            "menus": "".join(
                panels.menu(n, m.title, m.labels, m.chosen) for n, m in enumerate(self.menus)
            ),
            "moves": panels.moves(
                session.tree, session.node, self._colors, review_panel.blunders(review)
            ),
            "error": escape(words.with_names(error, self.names)),
            **self._review(),
            **self._reasons(others[: panels.MOST_BUTTONS]),
        }
        return {
            "html": html,
            "node": session.node.number,
            "ply": session.node.ply,
            "plies": session.end.ply,
            "line": " ".join(session.end.state.history),
            "aside": session.tree.fork(session.end) is not session.end,
        }

    def _pointed_at(self) -> Thought | None:
        thought = self._session.thought
        return thought if thought is not None and self.pointed in thought.scores else None

    def _caption(self) -> str:
        if thought := self._pointed_at():
            ply = len(thought.state.played) + 1
            return f"On the picture: the line with {self.pointed} at ply {ply}."
        return words.played(self._session.node, self.names)

    def _picture(self) -> Scene:
        session, state = self._session, self._session.state
        if thought := self._pointed_at():
            picture = scene(thought.state, session.scores)
            marks = hints.expected(thought.state, thought.line(self.pointed))
            return replace(
                scene(state), marks=picture.marks + marks, low=picture.low, high=picture.high
            )
        picture, row = (
            scene(state, session.scores, session.chosen),
            review_panel.row_at(session.review, session.node),
        )
        if row is None or row.best == row.move:
            return picture
        return replace(picture, marks=picture.marks + hints.better(state, row.best))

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
        row = review_panel.row_at(review, session.node)
        return {
            "verdict": review_panel.headline(review, bool(session.reviewing.label), self.names),
            "graph": review_panel.graph(review, session.node, self.names, self._colors),
            "advice": ""
            if row is None
            else escape(f"Next, at ply {row.Index}, {words.advice(row, self.names[row.seat])}."),
        }

    def _reasons(self, others: tuple[str, ...]) -> dict[str, str]:
        thought = self._session.thought
        if thought is None:
            return {"thinker": "", "reasons": ""}
        since = self._session.state.history[len(thought.state.played) :]
        about = f"played {since[0]}" if since else "sees it so"
        return {
            "thinker": escape(f"{thought.name} {about}:"),
            "reasons": panels.reasons(thought, others),
        }
