"""Naming a game in a table's row, and finding it again from there."""

from importlib import import_module
from typing import Any
from weakref import WeakValueDictionary

from plylab.calls import parse_call
from plylab.core.engine import engine_of
from plylab.core.game import Game, defined
from plylab.core.state import State
from plylab.errors import IllegalMoveError, InputError

_labeled: WeakValueDictionary[str, Game] = WeakValueDictionary()  # by digest


def label(game: Game) -> dict[str, str]:
    """The columns by which a table's row names its game, for `game_named` to find it again."""
    if engine_of(game).is_built_in:
        return {"game": repr(game)}
    _labeled[engine_of(game).digest] = game
    return {"game": repr(game), "rules": engine_of(game).digest}


def game_named(text: str, rules: str | None = None) -> Game:
    """The game that `repr` gives this text for, provided that it has these rules."""
    if (known := _labeled.get(rules or "")) is not None and engine_of(known).digest == rules:
        return known
    name, args, options = parse_call(text)
    cls = getattr(import_module("plylab"), name, None)
    if rules or not (isinstance(cls, type) and issubclass(cls, Game)):
        cls = defined.get(name)
    if cls is None:
        raise InputError(f"no game {name} is defined: run the cell that defines it first")
    game = cls(*args, **options)
    if rules and engine_of(game).digest != rules:
        raise other_rules(text)
    return game


def replayed(start: State, moves: Any, outcome: int) -> State:
    """The end of a recorded game, provided that today's rules give it the recorded outcome."""
    try:
        end = start.follow(moves)
    except IllegalMoveError as error:
        raise other_rules(repr(start.game)) from error
    if end.outcome != outcome:
        raise other_rules(repr(start.game))
    return end


def other_rules(text: str) -> InputError:
    """The error for a record of a game that has been edited since."""
    return InputError(
        f"this game was played under other rules than {text} has now, and its moves would mean "
        "something else: undo the edit, or play the match again"
    )
