"""A tree of variations as text, in the manner of chess's PGN: `4 4 5 ( 3 3 ) 6`."""

import json
import re

from plylab.core.diagrams import recorded_board
from plylab.core.engine import engine_of
from plylab.core.game import Game
from plylab.core.move_lists import play_all
from plylab.core.state import State
from plylab.core.texts import LONGEST_TEXT, require_short
from plylab.errors import InputError
from plylab.view.variations import CLOSE, OPEN, Node, Tree

FORMAT = "1"
TAG = re.compile(r'^[ \t]*\[(plylab|Game|Start) ("(?:\\["\\n]|[^"\\\x00-\x1f])*")\][ \t\r]*$', re.M)


def _brackets(game: Game) -> tuple[str, str]:
    """Round ones, unless the game has a move of that name."""
    return ("{", "}") if {OPEN, CLOSE} & set(game.moves) else (OPEN, CLOSE)


def write(tree: Tree) -> str:
    """All lines of a tree. A first position other than the game's own is given as a diagram."""
    game = tree.roots[0].state.game

    def tag(name: str, value: str) -> str:
        return f"[{name} {json.dumps(value, ensure_ascii=False)}]"

    lines, brackets = [tag("plylab", FORMAT), tag("Game", repr(game))], _brackets(game)
    for root in tree.roots:
        diagram = "" if root.state == game.start() else str(root.state)
        lines += [tag("Start", diagram)] * bool(diagram or root is not tree.roots[0])
        words = (s.move if isinstance(s, Node) else brackets[s == CLOSE] for s in root.walk())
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


def read(start: State, text: str) -> tuple[list[State], State]:
    """The lines in a text, and the end of its main line. Bare moves are played from `start`.

    Whatever `game.position` reads is one line.
    """
    game, text = start.game, text.lstrip("\ufeff")
    if not text.strip():
        raise InputError("there is nothing to load: type or paste moves")
    if not TAG.match(text.lstrip()):
        try:
            lines = [start.follow(text)]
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
