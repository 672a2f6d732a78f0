"""A game as a tree: every line that has been played, tried or loaded on a board."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from plylab.core.agent import Reasons
from plylab.core.state import State

OPEN, CLOSE = "(", ")"  # around a variation


class Thought(NamedTuple):
    """An agent's reasons, and the position that they are about."""

    name: str
    state: State
    reasons: Reasons

    @property
    def scores(self) -> dict[str, float]:
        """The score of each move, by its name."""
        return dict(zip(self.state.names(self.reasons["move"]), self.reasons["score"], strict=True))

    def line(self, move: str) -> list[str]:
        """The moves that the agent expects, from this one on."""
        lines = dict(zip(self.scores, self.reasons.get("line", ()), strict=False))
        line = lines.get(move, "")
        moves = list(map(str, line)) if isinstance(line, list | tuple) else str(line).split()
        return moves if moves[:1] == [move] else [move]


@dataclass(eq=False, repr=False)
class Node:
    """A position, reached by one line. Its first child goes on with that line."""

    state: State
    parent: Node | None
    number: int  # its place in `Tree.nodes`
    children: list[Node] = field(default_factory=list)
    by: str = ""  # who made the move that led here, if that is known
    thought: Thought | None = None  # of the agent that moved from here
    analysis: Thought | None = None
    players: tuple[str, ...] = ()  # by seat, if a match's game ends here
    forfeit: str | None = None  # the reason, if it ends because the seat to move has forfeited

    @property
    def ply(self) -> int:
        """How many moves led here."""
        return len(self.state.played)

    @property
    def move(self) -> str:
        """The name of the move that led here."""
        return self.state.game.moves[self.state.played[-1]]

    def line(self) -> list[Node]:
        """Every node from the first position to this one."""
        nodes = [self]
        while (parent := nodes[-1].parent) is not None:
            nodes.append(parent)
        return nodes[::-1]

    def last(self) -> Node:
        """Where the first children lead."""
        node = self
        while node.children:
            node = node.children[0]
        return node

    def walk(self) -> Iterator[Node | str]:
        """The moves from here on, each followed by its alternatives between OPEN and CLOSE."""
        todo: list[Any] = [self.children]  # a list stands for all that comes of these siblings
        while todo:
            item = todo.pop()
            if not isinstance(item, list):
                yield item
            elif item:
                main, *others = item
                aside = [part for other in others for part in (OPEN, [other], CLOSE)]
                todo += reversed([main, *aside, main.children])


class Tree:
    """Nothing is ever removed. There is a root for each first position, the main line's first."""

    def __init__(self) -> None:
        self.roots: list[Node] = []
        self.nodes: list[Node] = []

    def _new(self, state: State, parent: Node | None) -> Node:
        node = Node(state, parent, len(self.nodes))
        self.nodes.append(node)
        self.siblings(node).append(node)
        return node

    def siblings(self, node: Node) -> list[Node]:
        """A node and its alternatives, in their order."""
        return self.roots if node.parent is None else node.parent.children

    def child(self, node: Node, move: int) -> Node:
        """The node after a legal move, which is added if it is new."""
        known = (child for child in node.children if child.state.played[-1] == move)
        return next(known, None) or self._new(node.state.after(move), node)

    def add(self, state: State) -> Node:
        """The node at the end of a state's history."""
        known = (root for root in self.roots if root.state == state.origin)
        node = next(known, None) or self._new(state.origin, None)
        for move in state.played:
            node = self.child(node, move)
        return node

    def promote(self, node: Node) -> None:
        """Lead the main line through this node."""
        for step in node.line():
            siblings = self.siblings(step)
            siblings.insert(0, siblings.pop(siblings.index(step)))

    def fork(self, node: Node) -> Node:
        """The last position of the main line on the way to a node; for another root, its first."""
        fork = self.roots[0]
        for step in node.line():
            if step is not self.siblings(step)[0]:
                break
            fork = step
        return fork
