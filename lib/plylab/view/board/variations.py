"""A game as a tree: every line that has been played, tried or loaded on a board.

As text it is written in the manner of chess's PGN: `4 4 5 ( 3 3 ) 6`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from plylab.authoring import Game
from plylab.core import Reasons, State, engine_of
from plylab.errors import InputError
from plylab.notation import read_state, recorded_board
from plylab.notation.moves import play_all
from plylab.notation.text import LONGEST_TEXT, require_short
from plylab.view.draw.heat import Heat, heat_of

OPEN, CLOSE = "(", ")"  # around a variation
FORMAT = "1"
TAG = re.compile(r'^[ \t]*\[(plylab|Game|Start) ("(?:\\["\\n]|[^"\\\x00-\x1f])*")\][ \t\r]*$', re.M)


class Thought(NamedTuple):
    """An agent's reasons, and the position that they are about."""

    name: str
    state: State
    reasons: Reasons
    is_exact: bool = False  # whether they are the solver's

    @property
    def scores(self) -> dict[str, float]:
        """The score of each move, by its name."""
        return dict(zip(self.state.names(self.reasons["move"]), self.reasons["score"], strict=True))

    @property
    def heat(self) -> Heat:
        """What the picture shows of them."""
        return heat_of(list(self.scores), self.reasons, self.is_exact)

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
    # Who made the move that led here, and then the same of the moves before it in that game.
    movers: tuple[str, Any] | None = None
    thought: Thought | None = None  # of the agent that moved from here
    analysis: Thought | None = None
    players: tuple[str, ...] = ()  # by seat, if a match's game ends here
    forfeit: str | None = None  # the reason, if it ends because the seat to move has forfeited

    @property
    def ply(self) -> int:
        """How many moves led here."""
        return self.state.ply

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

    def names(self) -> list[str]:
        """By ply, who made each move of the latest game that came here; "" where nobody knows."""
        names, link = [], self.movers
        while link:
            names.append(link[0])
            link = link[1]
        return [""] * (self.ply + 1 - len(names)) + names[::-1]


class Tree:
    """Nothing is ever removed. There is a root for each first position, the main line's first.

    The main line follows the first children, as far as `end`.
    """

    def __init__(self, state: State) -> None:
        self.roots: list[Node] = []
        self.nodes: list[Node] = []
        self.end = self.add(state)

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
        """Make the main line the one that ends in this node."""
        self.end = node
        for step in node.line():
            siblings = self.siblings(step)
            siblings.insert(0, siblings.pop(siblings.index(step)))

    def fork(self, node: Node) -> Node:
        """The last position of the main line on the way to a node; for another root, its first."""
        fork = self.roots[0]
        for step in node.line():
            if step is not self.siblings(step)[0] or step.parent is self.end:
                break
            fork = step
        return fork

    def last(self, node: Node) -> Node:
        """Where a node's line ends: with the main line, or else where the first children lead."""
        if self.fork(node) is node:
            return self.end
        while node.children:
            node = node.children[0]
        return node

    def walk(self, root: Node) -> Iterator[Node | str]:
        """The moves after a root, each followed by its alternatives between OPEN and CLOSE.

        What goes on past the main line's end is an alternative, which repeats the last move.
        """
        todo: list[Any] = [root.children]  # a list stands for all that comes of these siblings
        while todo:
            item = todo.pop()
            if not isinstance(item, list):
                yield item
            elif item:
                main, *others = item
                aside = [part for other in others for part in (OPEN, [other], CLOSE)]
                goes_on = main is self.end and main.children
                rest = [OPEN, main, main.children, CLOSE] if goes_on else [main.children]
                todo += reversed([main, *aside, *rest])


def _brackets(game: Game) -> tuple[str, str]:
    """Round ones, unless the game has a move of that name."""
    return ("{", "}") if {OPEN, CLOSE} & set(game.moves) else (OPEN, CLOSE)


def write_lines(tree: Tree) -> str:
    """All lines of a tree. A first position other than the game's own is given as a diagram."""
    game = tree.roots[0].state.game

    def tag(name: str, value: str) -> str:
        return f"[{name} {json.dumps(value, ensure_ascii=False)}]"

    lines, brackets = [tag("plylab", FORMAT), tag("Game", repr(game))], _brackets(game)
    for root in tree.roots:
        diagram = "" if root.state == game.start() else str(root.state)
        is_bare = root is tree.end and bool(root.children)  # the main line has no move yet
        lines += [tag("Start", diagram)] * (2 if is_bare else bool(diagram or len(tree.roots) > 1))
        words = (s.move if isinstance(s, Node) else brackets[s == CLOSE] for s in tree.walk(root))
        lines.append(" ".join(words))
    return "\n".join(lines) + "\n"


def _lines(start: State, text: str) -> list[State]:
    """The state at each bracket, and last of all the main line's end."""
    names, (opens, closes) = engine_of(start.game).index, _brackets(start.game)
    words = [
        part
        for word in text.split()
        for part in ([word] if word.upper() in names else re.split(f"([{opens}{closes}])", word))
    ]
    stack, found, run = [start], [], list[str]()
    for word in [*words, None]:
        if word is not None and word not in (opens, closes):
            run.append(word)
            continue
        try:
            stack[-1], run = play_all(stack[-1], " ".join(run)), []
        except InputError as error:
            before = " ".join(stack[-1].history)
            raise type(error)(f"after {before}, {error}" if before else str(error)) from None
        found.append(stack[-1])
        if word == opens and stack[-1].played:
            stack.append(stack[-1].line()[-2])
        elif word == closes and len(stack) > 1:
            stack.pop()
        elif word or len(stack) > 1:
            raise InputError(
                f"the brackets do not match: a variation stands between {opens} and {closes}, "
                "after the move that it replaces"
            )
    return found


def read_lines(start: State, text: str) -> tuple[list[State], State]:
    """The lines in a text, and the end of its main line. Bare moves are played from `start`.

    Whatever `game.position` reads is one line.
    """
    game, text = start.game, re.sub("\r\n?", "\n", text.lstrip("\ufeff"))
    if not text.strip():
        raise InputError("there is nothing to load: type or paste moves")
    if not TAG.match(text.lstrip()):
        try:
            lines = [read_state(start, text)]
        except InputError:
            if _brackets(game)[0] not in text.strip()[1:] or len(text) > LONGEST_TEXT:
                raise
            lines = _lines(start, text)
        return lines, lines[-1]
    require_short(text)
    _, *parts = TAG.split(text)
    start, trees = game.start(), []
    for name, quoted, moves in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        value = json.loads(quoted)
        if name == "plylab" and value != FORMAT:
            raise InputError(f"this text has format {value}, and not {FORMAT}: upgrade plylab")
        if name == "Game" and value != repr(game):
            raise InputError(f"these are moves of {value}, not {game!r}: load them on its board")
        if name == "Start":
            start = recorded_board(game, value) if value else game.start()
        if name == "Start" or moves.strip():
            trees.append(_lines(start, moves))
    trees = trees or [[start]]
    return [line for lines in trees for line in lines], trees[0][-1]
