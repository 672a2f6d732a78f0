"""One position, in whatever form it comes. `FORMS` says how each is told and read."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from numbers import Real
from typing import Any

from plylab.core import State, engine_of
from plylab.errors import InputError, RulesError, UnreadableMoveError, one_of
from plylab.notation.boards import CODINGS, likeness
from plylab.notation.text import LONGEST_TEXT, labelled, parsed, without_decimals, without_numpy

ADDRESS = re.compile(r"[^\s?]*\?(?:[^\s&]*&)*?pos=(\w*)(?:[&#]\S*)?")  # of a solver on the web
_WORD = r"[^\s,;\ufeff]+"
_RESULTS = ("1-0", "0-1", "1/2-1/2", "½-½", "*")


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


def _has(key: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, Mapping) and key in value


def _has_rows(value: Any) -> bool:
    is_nested = isinstance(value, list) and any(isinstance(row, list | tuple) for row in value)
    return is_nested or getattr(value, "ndim", 1) > 1


def _is_address(value: Any) -> bool:
    return isinstance(value, str) and bool(ADDRESS.fullmatch(value))


# How to tell a form, and how to read it. The first that fits is taken.
FORMS: list[tuple[Callable[[Any], bool], Callable[[State, Any, str | None], State]]] = [
    (_has("steps"), _episode),
    (is_steps, lambda start, steps, notation: _episode(start, {"steps": steps}, notation)),
    (_has("board"), _board),
    (lambda value: isinstance(value, Mapping), _record),
    (_has_rows, _board),
    (_is_address, lambda start, text, notation: _moves(start.game.start(), text, notation)),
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


def _unnumbered(words: list[str]) -> list[str]:
    """The moves of `1. d1 d2 2. e1`, or of the floats `4. 4. 5.`"""
    if all(re.fullmatch(r"\d+\.", word) for word in words):
        return [word[:-1] for word in words]
    if not words[0].startswith("1."):
        return words
    moves, count = [], 1
    for word in words[: -1 if words[-1] in _RESULTS else None]:
        if re.match(rf"{count}\.(?!\d)", word):
            word, count = word.partition(".")[2], count + 1
        moves += [word] if word else []
    return moves


def _words(text: str) -> list[str]:
    """The words of a text, without the brackets, quotes and numbering around them."""
    text = without_numpy(text.strip().strip("\"'"))
    if address := ADDRESS.fullmatch(text):
        return re.findall(_WORD, address[1])
    if re.fullmatch(r"\d[.,]\d+E\+\d+|\d{16,}\.0+", text, re.IGNORECASE):
        raise InputError(f"a spreadsheet has rounded the moves to {text[:40]}: keep them as text")
    if text[:1] + text[-1:] in ("[]", "()"):
        text = text[1:-1]
    return _unnumbered([word.strip("\"'") for word in re.findall(_WORD, without_decimals(text))])


def _split(words: list[str], names: Sequence[str]) -> list[str]:
    """Names of one character may be run together, and so may those like `d1`."""
    if all(len(name) == 1 for name in names):
        return list("".join(words))
    if all(re.fullmatch(r"[a-zA-Z]\d+", name) for name in names):
        return [part for word in words for part in re.split(r"(?<=\d)(?=[a-zA-Z])", word)]
    return words


def _names(moves: str | list[str], names: Sequence[str]) -> list[str]:
    """What stands for each move. Whatever is a plain list of `names` is left as it is."""
    known = {name.upper() for name in names}
    if isinstance(moves, list):
        return [m if m.upper() in known else without_decimals(m) for m in moves]
    plain = _split(re.findall(_WORD, moves), names)
    return plain if all(word.upper() in known for word in plain) else _split(_words(moves), names)


def _play(state: State, moves: str | list[str], notation: str | None) -> State:
    game = state.game
    names = list(game.notations(state)[notation]) if notation else game.moves
    for count, name in enumerate(_names(moves, names), 1):
        label = f"move {count}"
        if notation and not state.is_over:
            ours = {key.upper(): own for key, own in game.notations(state)[notation].items()}
            if name.upper() not in ours:
                legal = [key for key, own in ours.items() if own in state.legal_moves]
                raise UnreadableMoveError(
                    f'{label} ("{name[:40]}") names no move here in the notation "{notation}". '
                    f"Legal: {', '.join(legal[:12]).lower()}{', …' * (len(legal) > 12)}"
                )
            label, name = f'{label}, "{name}", in our names', ours[name.upper()]
        state = state.after(state.read(name, label))
    return state


def play_all(start: State, moves: str | list[str], notation: str | None = None) -> State:
    """The state after `moves`. A notation that shares no name with the game's need not be given."""
    if notation:
        return _play(start, moves, notation)
    try:
        return _play(start, moves, None)
    except InputError as error:
        failure = error
    own = engine_of(start.game).index.keys()
    for other, names in start.game.notations(start).items():
        known = {name.upper() for name in names}
        if own.isdisjoint(known):
            words = _names(moves, list(names))
            alike = {re.sub(r"\d+", "0", name) for name in known}
            if (
                words
                and words[0].upper() in known
                and re.sub(r"\d+", "0", words[-1].upper()) in alike
            ):
                return _play(start, moves, other)
            continue
        with suppress(InputError):
            _play(start, moves, other)
            failure = type(failure)(
                f'{failure}. In the notation "{other}" all of the moves are legal: if that is '
                f'meant, give notation="{other}", or write "{other}:" before them'
            )
    raise failure
