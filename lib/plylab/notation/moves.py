"""Lists of moves, as people and other programs write them."""

import re
from collections.abc import Sequence
from contextlib import suppress

from plylab.core import State, engine_of
from plylab.errors import InputError, UnreadableMoveError
from plylab.notation.text import without_decimals, without_numpy

ADDRESS = re.compile(r"[^\s?]*\?(?:[^\s&]*&)*?pos=(\w*)(?:[&#]\S*)?")  # of a solver on the web
_WORD = r"[^\s,;\ufeff]+"
_RESULTS = ("1-0", "0-1", "1/2-1/2", "½-½", "*")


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
