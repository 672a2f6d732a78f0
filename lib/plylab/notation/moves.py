"""Moves as players write them: numbered, run together, with a result, or with passes left out."""

import re
from contextlib import suppress

from plylab.core import State, engine_of
from plylab.errors import IllegalMoveError, InputError, UnreadableMoveError
from plylab.notation.text import without_decimals, without_numpy

ADDRESS = re.compile(r"[^\s?]*\?(?:[^\s&]*&)*?pos=(\w*)(?:[&#]\S*)?")  # of a solver on the web
_WORD = r"[^\s,;\ufeff]+"
_RESULTS = ("1-0", "0-1", "1/2-1/2", "½-½", "*", "RESIGN", "RESIGNS", "RESIGNED", "FORFEIT")
_PASSES = ("PASS", "PA", "PS", "--")
LONGEST_NAME = 24  # of a move that runs together with others


def _unnumbered(words: list[str]) -> list[str]:
    """The moves of `1. d1 d2 2. e1`, or of the floats `4. 4. 5.`"""
    if all(re.fullmatch(r"\d+\.", word) for word in words):
        return [word[:-1] for word in words]
    if not words[0].startswith("1."):
        return words
    moves, count = [], 1
    for word in words:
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


def spellings(state: State, notation: str | None) -> dict[str, str]:
    """Our names, by what else may stand for them here, in capitals.

    A notation that shares no name with the game's own need not be asked for.
    """
    ours = engine_of(state.game).index
    found = dict.fromkeys(_PASSES, "pass") if "PASS" in ours else {}
    for label, names in state.game.notations(state).items():
        names = {theirs.upper(): name for theirs, name in names.items()}
        if label == notation or (notation is None and ours.keys().isdisjoint(names)):
            found |= names
    return found


def _after(state: State, word: str, notation: str | None, count: int) -> State:
    """The state after one move, and after a forced pass that was left out before it."""
    ours, label = engine_of(state.game).index, f"move {count}"
    if "PASS" in ours and state.is_over and word.upper() in _PASSES:
        return state
    if "PASS" in ours and word.upper() not in _PASSES and state.legal() == [ours["PASS"]]:
        state = state.after(ours["PASS"])
    if state.is_over or (word.upper() in ours and not notation):
        return state.after(state.read(word, label))
    others = spellings(state, notation)
    if word.upper() in others:
        word, label = others[word.upper()], f'{label}, "{word}", in our names'
    elif notation:
        legal = [key for key, own in others.items() if own in state.legal_moves]
        raise UnreadableMoveError(
            f'{label} ("{word[:40]}") names no move here in the notation "{notation}". '
            f"Legal: {', '.join(legal[:12]).lower()}{', …' * (len(legal) > 12)}"
        )
    return state.after(state.read(word, label))


def _first_names(state: State, run: str, notation: str | None) -> list[str]:
    """The names with which a run of them may begin; if none, what an error is to quote.

    Numbers are parted only into single digits.
    """
    ours = () if notation else engine_of(state.game).index
    if run.upper() in ours or (run[0].upper() in ours and max(map(len, ours)) == 1):
        return [run if run.upper() in ours else run[0]]
    names = {*ours, *spellings(state, notation)}
    if run.upper() in names:
        return [run]
    are_digits = run.isdigit() and {len(name) for name in names if name.isdigit()} == {1}
    ends = range(1, min(len(run), LONGEST_NAME))
    found = [run[:end] for end in ends if are_digits or not run[end].isdigit()]
    is_single = max(map(len, state.game.moves)) == 1 and run[0].upper() not in names
    return [name for name in found if name.upper() in names] or [run[0] if is_single else run]


def _after_run(start: State, run: str, notation: str | None, count: int) -> tuple[State, int]:
    """The state after names that have run together, and the count of the next move."""
    todo, found, failures = [(start, 0, count)], list[tuple[State, int]](), dict[int, InputError]()
    for _ in range(LONGEST_NAME * len(run)):
        if not todo or len(found) > 1:
            break
        state, at, count = todo.pop()
        for name in _first_names(state, run[at : at + 2 * LONGEST_NAME], notation):
            try:
                after = _after(state, name, notation, count)
            except (IllegalMoveError, UnreadableMoveError) as error:
                failures[at] = error
            else:
                if at + len(name) == len(run):
                    found.append((after, count + 1))
                else:
                    todo.append((after, at + len(name), count + 1))
    if len(found) > 1 or todo:
        ways = " or ".join(f'"{" ".join(s.history[start.ply :])[:80]}"' for s, _ in found)
        raise InputError(f'"{run[:40]}" can be read as {ways or "too much"}: put spaces in it')
    if not found:
        raise failures[max(failures)]
    return found[0]


def _play(state: State, moves: str | list[str], notation: str | None) -> State:
    ours, count = engine_of(state.game).index, 1
    if isinstance(moves, list):
        words = [move if move.upper() in ours else without_decimals(move) for move in moves]
    else:  # whatever is a plain list of names is left as it is
        words = re.findall(_WORD, moves)
        words = words if all(word.upper() in ours for word in words) else _words(moves)
    while words and words[-1].upper() in _RESULTS and words[-1].upper() not in ours:
        words.pop()
    for word in words:
        if isinstance(moves, list) or not word:
            state, count = _after(state, word, notation, count), count + 1
        else:
            state, count = _after_run(state, word, notation, count)
    return state


def play_all(start: State, moves: str | list[str], notation: str | None = None) -> State:
    """The state after `moves`. An error names any other notation in which they are legal."""
    try:
        return _play(start, moves, notation)
    except InputError as error:
        failure = error
    for other in () if notation else start.game.notations(start):
        with suppress(InputError):
            _play(start, moves, other)
            failure = type(failure)(
                f'{failure}. In the notation "{other}" all of the moves are legal: if that is '
                f'meant, give notation="{other}", or write "{other}:" before them'
            )
    raise failure
