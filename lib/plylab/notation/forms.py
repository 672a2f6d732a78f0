"""One position, in whatever form it comes. `FORMS` says how each is told and read."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate, islice, pairwise
from numbers import Real
from typing import Any

from plylab.core import State, has_hook
from plylab.errors import InputError, RulesError, one_of
from plylab.notation.boards import CODINGS, SIDE, likeness
from plylab.notation.moves import ADDRESS, play_all
from plylab.notation.text import LONGEST_TEXT, labelled, parsed

SGF = re.compile(r"\(\s*;.*", re.DOTALL)


def is_steps(value: Any) -> bool:
    """Whether this is the `steps` of an episode: for each step, a record for each agent."""
    match value:
        case [[{"observation": _}, *_], *_]:
            return True
    return False


def _episode(start: State, record: Any, notation: str | None) -> State:
    """The last state of a Kaggle episode. Its boards say what was played: an action may be void."""
    game, steps, configuration = start.game, record["steps"], record.get("configuration")
    for name in ("rows", "columns", "inarow") if isinstance(configuration, Mapping) else ():
        if name in configuration and configuration[name] != getattr(game, name, None):
            raise InputError(
                f"the episode has {name}={str(configuration[name])[:20]}, unlike {game!r}: read it "
                "with the game that was played"
            )
    if not is_steps(steps):
        raise InputError('the "steps" of the episode hold no observations')
    state = game.start()
    for count, step in enumerate(steps):
        match step:
            case [{"observation": {"board": list(board)}}, *_]:
                options = (state, *map(state.after, state.legal()))
                fits = [s for s in options if (s.board.ravel() + 1).tolist() == board]
            case _:
                fits = []
        if not fits:
            raise InputError(f"step {count} of the episode has no board that a move leads to")
        state = fits[0]
    return state


def _board(start: State, board: Any, notation: str | None) -> State:
    return start.game.from_board(board, **{"notation": notation} if notation in CODINGS else {})


def _record(start: State, record: Any, notation: str | None) -> State:
    if not isinstance(record.get("moves"), str | int | list | tuple):
        raise InputError('the record has no "moves", "board" or "steps": give one of them')
    return read_state(start, record["moves"], notation)


def _moves(start: State, value: Any, notation: str | None) -> State:
    """Moves. What cannot be played and looks like a board is read as one."""
    moves = value if isinstance(value, str) else [str(move).strip() for move in value]
    try:
        return play_all(start, moves, notation)
    except InputError as error:
        like = likeness(start.game, value if isinstance(value, str) else " ".join(moves))
        if notation or not like or isinstance(error, RulesError):
            raise
        failure = error
    try:
        return start.game.from_board(value)
    except InputError:
        if like == 2 and "notation=" not in str(failure):
            raise
    raise failure


def _sgf(start: State, text: str, notation: str | None) -> State:
    """The main line of a game in the Smart Game Format."""
    from pysgf import GoGame, ParseError

    brackets = re.findall(r"[()]", re.sub(r"(?s)\[(?:\\.|[^\\\]])*+\]?", "", text))
    if 0 in list(accumulate(1 if sign == "(" else -1 for sign in brackets))[:-1]:
        raise InputError("the SGF holds several games: give one at a time")
    try:
        nodes = [GoGame.parse(text)]
    except (ParseError, RecursionError) as error:
        raise InputError(f"the SGF is unreadable: {str(error)[:80]}") from None
    for node in nodes:
        nodes += node.children[:1]
    game, size = start.game, nodes[0].get_property("SZ")
    if size and set(size.split(":")) != set(map(str, game.shape)):
        raise InputError(f"the SGF has a board of size {size[:20]}, unlike {game!r}")
    if any(node.properties.keys() & {"AB", "AW", "AE"} for node in nodes):
        raise InputError("the SGF sets up pieces with AB, AW or AE: give that board as a diagram")
    turns = [(side, node.get_property(side)) for node in nodes for side in "BW"]
    turns = [(side, move or "pass") for side, move in turns if move not in (None, "swap-sides")]
    state = play_all(game.start(), [move for _, move in turns], notation)
    for count, (one, other) in enumerate(pairwise(turns), 2):
        if one[0] == other[0] and not (has_hook(type(game), "next_seat") or "pass" in game.moves):
            raise InputError(f"move {count} of the SGF is by the same color as the one before it")
    return state


def _has(key: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, Mapping) and key in value


def _has_rows(value: Any) -> bool:
    is_nested = isinstance(value, list) and any(isinstance(row, list | tuple) for row in value)
    return is_nested or getattr(value, "ndim", 1) > 1


def _like(pattern: str | re.Pattern[str]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and bool(re.fullmatch(pattern, value))


# How to tell a form, and how to read it. The first that fits is taken.
FORMS: list[tuple[Callable[[Any], Any], Callable[[State, Any, str | None], State]]] = [
    (_has("steps"), _episode),
    (is_steps, lambda start, steps, notation: _episode(start, {"steps": steps}, notation)),
    (_has("board"), _board),
    (lambda value: isinstance(value, Mapping), _record),
    (_has_rows, _board),
    (_like(SGF), _sgf),
    (lambda value: _like(SIDE)(value) and set(value) & set(".-"), _board),
    (_like(ADDRESS), lambda start, text, notation: _moves(start.game.start(), text, notation)),
    (lambda value: isinstance(value, str | list), _moves),
]


def read_state(start: State, value: Any, notation: str | None = None) -> State:
    """The state that `value` describes. Moves are played from `start`; the rest stands alone."""
    if isinstance(value, Real):
        value = str(value)
    if notation is not None or (isinstance(value, str) and ":" in value):
        known = [*start.game.notations(start), *CODINGS]
        value, notation = labelled(value, notation, known)
        one_of("notation", notation, [None, *known])
    value = parsed(labelled(value, None, ())[0])
    is_flat = isinstance(value, Iterable) and getattr(value, "ndim", 1) == 1
    if is_flat and not isinstance(value, str | Mapping):
        value = list(islice(value, LONGEST_TEXT))
    for fits, read in FORMS:
        if fits(value):
            is_board = notation in CODINGS and read is _moves
            return (_board if is_board else read)(start, value, notation)
    raise InputError(f"{value!r} is no list of moves: give text, or a list of names")
