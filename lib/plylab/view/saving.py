"""The files that a board saves: a position, a game, or all of its lines."""

from collections.abc import Callable, Sequence
from functools import partial

from plylab.agents.mcts import MCTS
from plylab.core.agent import Agent
from plylab.core.outcomes import CHANCE
from plylab.jit.control import poll
from plylab.view import sharing, tree_text, words
from plylab.view.layouts import layout
from plylab.view.scene import scene
from plylab.view.session import Session
from plylab.view.svg import svg
from plylab.view.variations import Node, Thought

FILES = {  # by suffix: the name of a download, and its type
    "svg": ("position", "image/svg+xml"),
    "png": ("position", "image/png"),
    "gif": ("game", "image/gif"),
    "html": ("game", "text/html"),
    "txt": ("lines", "text/plain"),
}


def _title(end: Node, names: Sequence[str]) -> str:
    """The game, and on a second line who played each seat."""
    line, seats = end.line(), []
    for seat, name in enumerate(names):
        movers = [node.by for node in line if node.parent and node.parent.state.player == seat]
        movers = list(dict.fromkeys(filter(None, end.players[seat : seat + 1] or movers)))
        seats += [f"{name} {' and '.join(movers)}"] * bool(movers)
    return f"{end.state.game!r}\n{', '.join(seats)}".strip()


def _frame(node: Node, names: Sequence[str], analyst: Agent | None, end: Node) -> sharing.Frame:
    """With an `analyst` it has a heat map: one that the board has shown, or else a new one."""
    poll()
    state, thought = node.state, None
    if analyst is not None and not state.is_over and state.player != CHANCE:
        thought = node.thought or node.analysis
        thought = thought or Thought(analyst.name, state, analyst.reasons(state, 0))
    parts = [
        f"Ply {node.ply}.",
        words.played(node, names),
        words.ending(node, names, layout(state).ending) if node is end else "",
        f"Scores by {thought.name}." if thought else "",
    ]
    return sharing.Frame(
        scene(state, thought.scores if thought else None), " ".join(filter(None, parts))
    )


def _game(kind: str, end: Node, names: Sequence[str], analyst: Agent | None) -> bytes:
    title, frames = _title(end, names), [_frame(node, names, analyst, end) for node in end.line()]
    if kind == "gif":
        return sharing.gif(title, frames)
    return sharing.page(title, frames, " ".join(end.state.history))


def maker(session: Session, names: Sequence[str], kind: str, heat: bool) -> Callable[[], bytes]:
    """The way to a file of the board as it is at this moment, however long that takes."""
    if kind == "txt":
        return tree_text.write(session.tree).encode
    if kind == "svg":
        return svg(session.state, session.scores).encode
    if kind == "png":
        from plylab.view.plot import png

        return partial(png, session.state, session.scores)
    if kind == "gif":
        sharing.require_few(session.end.ply + 1)
    analyst = session.analyst if isinstance(session.analyst, Agent) else MCTS(name="MCTS")
    return partial(_game, kind, session.end, names, analyst if heat else None)
