"""Boards as people and other programs write them: diagrams, arrays and flat lists."""

import math
import re
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from plylab.core import EMPTY, Rules, State, engine_of
from plylab.core.rules import SYMBOLS
from plylab.errors import InputError, RulesError, one_of, whole
from plylab.jit import Array
from plylab.notation.text import labelled, parsed, without_numpy

CODINGS = {  # the number of an empty cell, then those of the seats
    "seats": (EMPTY, 0, 1, 2, 3, 4, 5),
    "marks": (0, 1, 2, 3, 4, 5, 6),
    "signs": (0, 1, -1),
}
# Cells and then the side to move: as a last line, or on one line as Othello's test suites have it.
SIDE = re.compile(
    r"(?is)(.*\n)[ \t]*([XOVHSZ]) to move\.?|([-.XO*\s]{15,}[-.XO*]) +([XO*]) *(?:;.*)?"
)
_BLANKS = ".-_·"
_FRAME = r"""[\s|+,;\[\]()"'\ufeff]"""


def likeness(game: Rules, text: str) -> int:
    """2 for a text that must be meant as a board, 1 for one that may be, and else 0."""
    text = re.sub(r"\bB(?=[,;\t])|(?<=\|) {1,5}(?=\|)", ".", text.upper())
    signs = re.sub(_FRAME, "", text)
    blanks = sum(map(signs.count, _BLANKS + "0"))
    cells = blanks + sum(map(signs.count, SYMBOLS[1 : game.players + 1] + "123456"[: game.players]))
    if 2 * cells <= math.prod(game.shape) or cells < 0.6 * len(signs):
        return 0
    return 0 if engine_of(game).traits.counts else 2 if blanks or "X" in signs else 1


def _bare_rows(diagram: str) -> list[str]:
    rows = (re.sub(r"[\s|+\-\ufeff]", "", line).upper() for line in diagram.splitlines())
    return [row for row in rows if row]


def _is_ruler(line: str, width: int) -> bool:
    """Whether a line numbers the columns, from 0, 1 or A."""
    runs = [range(width), range(1, width + 1), map(chr, range(ord("A"), ord("A") + width))]
    return re.sub(_FRAME, "", line) in ["".join(map(str, run)) for run in runs]


def _rows(text: str, widths: list[int]) -> list[list[str]]:
    """What stands for each cell, row by row, without frames and the numbers of rows and columns."""
    text = without_numpy(text)
    if text.startswith("["):  # a list, whose line breaks mean nothing
        text = re.sub(r"(?<=\d)\.0*", "", " ".join(text.split())).replace("]", "\n")
    lines = [re.sub(r"(?<=\|) +(?=\|)", ".", line) for line in text.upper().splitlines()]
    lines = [line for line in lines if re.sub(_FRAME, "", line)]
    if any(re.search(r"[.0·_]|- -", line) for line in lines):  # then a run of dashes is a rule
        lines = [line for line in lines if not re.fullmatch(r"[\s|+]*+[-=]{2}[-=+|\s]*", line)]
    lines = [line for line in lines if "+-" not in line]
    for end in (0, -1):
        if len(lines) > len(widths) and _is_ruler(lines[end], max(widths)):
            del lines[end]
    sign = r"\S" if any(re.search("-(?!1)", line) for line in lines) else r"-1|\S"
    rows = [re.findall(sign, re.sub(_FRAME, " ", line)) for line in lines]
    if len(rows) == len(widths) > 1:
        labels = ["".join(row[:-width]) for row, width in zip(rows, widths, strict=True)]
        if any(_is_ruler("".join(run), len(rows)) for run in (labels, labels[::-1])):
            return [row[-width:] for row, width in zip(rows, widths, strict=True)]
    return rows


def _diagram(game: Rules, text: str) -> tuple[list[int], str | None]:
    """A number for each cell, and their coding if the symbols show it."""
    widths = [len(row) for row in _bare_rows(game.blank_diagram())]
    rows = [list(row) for row in _bare_rows(text)]
    if list(map(len, rows)) != widths or not set().union(*rows) <= set(SYMBOLS):
        rows = _rows(text, widths)
    if len(rows) == 1 and len(rows[0]) > max(widths):
        if len(rows[0]) != sum(widths):
            raise InputError(f"the board has {len(rows[0])} cells: {game!r} has {sum(widths)}")
        widths = [sum(widths)]
    if len(rows) != len(widths):
        raise InputError(
            f"the diagram has {len(rows)} rows and {game!r} has {len(widths)}: "
            "print(game.start()) shows the form"
        )
    signs = [sign for row in rows for sign in row]
    is_numbers = any(s.isdigit() for s in signs) and not any(s.isalpha() for s in signs)
    is_bare = is_numbers and set(signs).isdisjoint(_BLANKS)
    pieces = ("123456" if is_numbers else SYMBOLS[1:])[: game.players]
    values = {sign: mark for mark, sign in enumerate(pieces, 1)}
    values |= {"0": 0, "-1": -1} if is_bare else dict.fromkeys(_BLANKS, 0)
    for count, (row, width) in enumerate(zip(rows, widths, strict=True), 1):
        if len(row) != width or set(row) - set(values):
            raise InputError(
                f'row {count} of the diagram ("{"".join(row)[:40]}") is unreadable: it needs '
                f"{width} cells, each one of {'0' if is_bare else '.'} {' '.join(pieces)}"
            )
    return [values[sign] for sign in signs], None if is_bare else "marks"


def _numbers(game: Rules, board: Any) -> tuple[list[Any], str | None, bool]:
    """A value for each cell, their coding if known, and whether the form is `state.board`'s."""
    if isinstance(board, Mapping):
        if "board" not in board:
            raise InputError('the record has no "board": for moves or an episode, use position()')
        board = board["board"]
    if isinstance(board, str):
        return *_diagram(game, board), False
    try:
        array = np.array(board, object)
    except ValueError:
        raise InputError(f"the board's rows are uneven: {game!r} needs {game.shape}") from None
    if array.shape not in (game.shape, (math.prod(game.shape),)):
        raise InputError(f"the board has shape {array.shape}: {game!r} needs {game.shape}")
    values = array.ravel().tolist()
    if all(isinstance(value, str) for value in values):
        return *_diagram(game, " ".join(value.strip() or "." for value in values)), False
    return values, None, array.shape == game.shape


def _readings(game: Rules, values: list[Any], coding: str | None) -> dict[str, Array]:
    """The cells, by each coding that has all of these values."""
    codes = {name: CODINGS[name][: game.players + 1] for name in ([coding] if coding else CODINGS)}
    for value in values:
        codes = {
            n: code
            for n, code in codes.items()
            if isinstance(value, Real | np.bool_) and value in code
        }
        if not codes:
            shown = (
                repr(value)[:40] if isinstance(value, Real | str | None) else "a list or the like"
            )
            ways = "; or ".join(_meaning(game, name) for name in ([coding] if coding else CODINGS))
            raise InputError(f"the board holds {shown}: throughout, use {ways}")
    return {n: np.array([code.index(v) - 1 for v in values], np.int8) for n, code in codes.items()}


def _meaning(game: Rules, coding: str) -> str:
    empty, *seats = CODINGS[coding][: game.players + 1]
    return f"{empty} for empty and {', '.join(map(str, seats))} for the seats"


def without_side(game: Rules, board: Any, player: int | None) -> tuple[Any, int | None]:
    """A board without its mark of the side to move, and that side or else `player`."""
    if player is not None:
        player = whole("player", player, 0, game.players - 1)
    if not (isinstance(board, str) and (found := SIDE.fullmatch(board.strip()))):
        return board, player
    if found[3] and len("".join(found[3].split())) != math.prod(game.shape):
        return board, player  # the last sign is a cell
    cells, side = (text.upper().replace("*", "X") for text in found.groups() if text)
    if player not in (None, SYMBOLS.index(side) - 1):
        raise InputError(f"the board says that {side} is to move: leave out player={player}")
    return cells, whole("player", SYMBOLS.index(side) - 1, 0, game.players - 1)


def require_player(state: State, player: int | None) -> State:
    """Return `state`, unless it is another's turn there than `player`'s."""
    if player not in (None, state.player) and not state.is_over:
        raise InputError(f"on this board it is seat {state.player}'s turn, not seat {player}'s")
    return state


def read_counts(game: Rules, board: Any) -> Array:
    """The flat cells of a game in which they hold numbers. A dot is an empty one."""
    words = re.findall(r"-?\d+|\.", board) if isinstance(board, str) else np.ravel(board).tolist()
    cells = [EMPTY if word == "." else word for word in words]
    if len(cells) != math.prod(game.shape) or not all(
        re.fullmatch(r"-?\d{1,18}", str(c)) for c in cells
    ):
        raise InputError(f"the board of {game!r} is {math.prod(game.shape)} whole numbers")
    return np.array(cells, np.int64)


def read_cells(game: Rules, board: Any) -> Array:
    """The flat cells of a diagram or an array. Numbers are seats, if they can be."""
    values, coding, _ = _numbers(game, board)
    return next(iter(_readings(game, values, coding).values()))


def read_board(
    game: Rules, board: Any, notation: str | None, make: Callable[[Array], State]
) -> State:
    """`make(cells)` for the one reading of `board` that it does not refuse."""
    if engine_of(game).traits.counts:
        return make(read_counts(game, board))
    board, notation = labelled(board, notation, CODINGS)
    if notation is not None:
        one_of("notation", notation, CODINGS)
    values, coding, is_ours = _numbers(game, parsed(board))
    states, causes = dict[str, State](), dict[str, InputError]()
    for name, cells in _readings(game, values, coding or notation).items():
        try:
            states[name] = make(cells)
        except RulesError:
            raise
        except InputError as error:
            causes[name] = error
        if is_ours and "seats" in states:
            break
    if len(set(states.values())) > 1:
        ways = " or ".join(f'"{name}" ({_meaning(game, name)})' for name in states)
        raise InputError(
            f"the board may be in the notation {ways}: give notation=, or write the name and a "
            "colon before the board"
        )
    if states:
        return next(iter(states.values()))
    if coding or notation or len(set(map(str, causes.values()))) == 1 < len(causes):
        raise next(iter(causes.values()))
    held = ", ".join(map(str, sorted({int(value) for value in values})))
    ways = ". ".join(f"With {_meaning(game, name)}, {cause}" for name, cause in causes.items())
    raise InputError(f"the board holds {held}. {ways}")
