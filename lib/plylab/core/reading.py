"""One position, in whatever form it comes: moves, a board, or a record that holds either."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import islice
from numbers import Real
from typing import TYPE_CHECKING, Any

from plylab.core.boards import CODINGS, likeness
from plylab.core.move_lists import ADDRESS, play_all
from plylab.core.texts import LONGEST_TEXT, labelled, parsed
from plylab.errors import InputError, RulesError, one_of

if TYPE_CHECKING:
    from plylab.core.game import Game
    from plylab.core.state import State


def is_steps(value: Any) -> bool:
    """Whether this is the `steps` of an episode: for each step, a record for each agent."""
    match value:
        case [[{"observation": _}, *_], *_]:
            return True
    return False


def _episode(game: Game, steps: Any, configuration: Any) -> State:
    """The last state of a Kaggle episode. Its boards say what was played: an action may be void."""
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


def _moves_or_board(start: State, moves: str | list[str], board: Any) -> State:
    try:
        return play_all(start, moves)
    except InputError as error:
        like = likeness(start.game, moves if isinstance(moves, str) else " ".join(moves))
        if not like or isinstance(error, RulesError):
            raise
        failure = error
    try:
        return start.game.from_board(board)
    except InputError:
        if like == 2 and "notation=" not in str(failure):
            raise
    raise failure


def read_state(start: State, value: Any, notation: str | None = None) -> State:
    """The state that `value` describes. Moves are played from `start`; the rest stands alone."""
    game = start.game
    if isinstance(value, Real):
        value = str(value)
    if notation is not None or (isinstance(value, str) and ":" in value):
        known = [*game.notations(start), *CODINGS]
        value, notation = labelled(value, notation, known)
        one_of("notation", notation, [None, *known])
    value = parsed(labelled(value, None, ())[0])
    if isinstance(value, Mapping):
        if "steps" in value:
            return _episode(game, value["steps"], value.get("configuration"))
        if "board" not in value and not isinstance(value.get("moves"), str | int | list | tuple):
            raise InputError('the record has no "moves", "board" or "steps": give one of them')
        if "board" not in value:
            return read_state(start, value["moves"], notation)
    if is_steps(value):
        return _episode(game, value, None)
    if notation in CODINGS:
        return game.from_board(value, notation=notation)
    if isinstance(value, Mapping):
        return game.from_board(value)
    moves: str | list[str]
    if isinstance(value, str):
        moves, start = value, game.start() if ADDRESS.fullmatch(value) else start
    elif isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0:
        if getattr(value, "ndim", 1) == 1:
            value = list(islice(value, LONGEST_TEXT))
        if not isinstance(value, list) or any(isinstance(row, list | tuple) for row in value):
            return game.from_board(value)
        moves = [str(move).strip() for move in value]
    else:
        raise InputError(f"{value!r} is no list of moves: give text, or a list of names")
    return play_all(start, moves, notation) if notation else _moves_or_board(start, moves, value)
