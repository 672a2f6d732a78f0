"""YEN, the JSON format in which programs for the game of Y exchange positions."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from plylab.core import State, require_state
from plylab.errors import InputError, whole
from plylab.games.y import Y
from plylab.notation.text import from_json

__all__ = ["dumps", "loads"]

_YOVI = ".BR"
_EXAMPLE = '{"size":3,"turn":0,"players":["B","R"],"layout":"B/BR/.R."}'


def _symbols(players: Any) -> str:
    """The symbols of an empty cell and of the two seats. To yovi, B is seat 0 in either order."""
    is_pair = isinstance(players, Sequence) and len(players) == 2
    if is_pair and all(isinstance(mark, str) and len(mark) == 1 for mark in players):
        symbols = "." + "".join(players)
        if len(set(symbols + "/ ")) == 5:
            return _YOVI if symbols == ".RB" else symbols
    raise InputError(f'players={players!r} will not do: give two different letters, as ["B","R"]')


def loads(text: str | bytes) -> State:
    """The state that a YEN text describes.

    As in yovi, B is seat 0 and R seat 1. The count of stones says who moves. With other letters,
    the first of `players` is seat 0, and `turn` must agree with the stones.
    """
    try:
        fields = from_json(text.encode() if isinstance(text, str) else text)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"YEN is JSON text, and this is not ({error}). It looks like {_EXAMPLE}"
        ) from None
    for name in ("size", "turn", "players", "layout"):
        if not isinstance(fields, dict) or name not in fields:
            raise InputError(f'the YEN has no "{name}". It looks like {_EXAMPLE}')
    game, symbols = Y(fields["size"]), _symbols(fields["players"])
    rows = ["".join(row.split()) for row in str(fields["layout"]).split("/")]
    if len(rows) != game.size:
        raise InputError(
            f'the layout has {len(rows)} rows: size {game.size} needs as many, between "/"'
        )
    for count, row in enumerate(rows, 1):
        if len(row) != count or set(row) - set(symbols):
            raise InputError(
                f'row {count} of the layout ("{row[:40]}") is malformed: it needs {count} cells, '
                f"each one of {' '.join(symbols)}"
            )
    try:
        state = game.from_board(
            np.array([symbols.index(mark) - 1 for mark in "".join(rows)]), notation="seats"
        )
    except InputError as error:
        raise InputError(f"with {symbols[1]} as seat 0, {error}") from None
    turn = whole("turn", fields["turn"], 0, 1)
    if symbols != _YOVI and turn != state.player and not state.is_over:
        raise InputError(
            f"this position cannot arise: turn is {turn}, but by the count of stones it "
            f"is {state.player}, since the first of the players starts"
        )
    return state


def dumps(state: State, *, players: Sequence[str] = ("B", "R")) -> str:
    """The YEN text of a state of Y."""
    game, symbols = require_state(state).game, _symbols(players)
    if not isinstance(game, Y):
        raise InputError(f"YEN describes Y only, not {game!r}: use str(state) for a diagram")
    rows = np.split(state.board, np.arange(1, game.size).cumsum())
    layout = "/".join("".join(symbols[cell + 1] for cell in row) for row in rows)
    fields = {"size": game.size, "turn": state.player, "players": list(players), "layout": layout}
    return json.dumps(fields, separators=(",", ":"))
