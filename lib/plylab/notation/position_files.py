"""Reading positions from a file: lists of moves, tables, boards or JSON."""

import csv
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any

from plylab.core import Rules, State, engine_of, require_game
from plylab.errors import InputError, UnreadableMoveError, numbers
from plylab.files import PathName, as_path
from plylab.fingerprint.watching import note_file
from plylab.notation.boards import CODINGS, SIDE, likeness
from plylab.notation.forms import SGF, is_steps
from plylab.notation.moves import ADDRESS, spellings
from plylab.notation.text import from_json, parsed, require_short, without_decimals

Scores = dict[int, int]  # 1, 0 or -1 for each legal move
Scored = tuple[State, Scores | None]
Line = tuple[int, str]  # its number and its text
Entry = tuple[str, Any, dict[str, str]]  # where it stands, the position, and its row by column
_SEPARATORS = ",;\t| "
_WORD = r'[^\s,;|"\ufeff]+'
_QUOTED = r'(?<![^,;\t\n])"(?:[^"]|""){0,10000}+"(?=[,;\t\n])'
_SCORE = r"[-+]?[12]?\d"  # as Pons gives them
_MISSING = r"#(?:N/A|NAME\?|(?:VALUE|REF|NUM|NULL|DIV/0)!)"  # a spreadsheet's errors
_NO_MOVE = -99  # the score of a full column in Kaggle's validation set
LARGEST_FILE = 64_000_000  # bytes


def _text(path: Path) -> str:
    note_file(path)
    try:
        with path.open("rb") as file:
            size = path.stat().st_size
            content = file.read(LARGEST_FILE + 1) if size <= LARGEST_FILE else b""
        if max(size, len(content)) > LARGEST_FILE:
            raise InputError(f"{path} has more than {LARGEST_FILE // 10**6} MB: split it")
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8, or as CSV UTF-8") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None


def _rows(text: str) -> Iterator[Line]:
    """The lines with their numbers. A line break within a quoted cell of a table ends none."""
    number = 1
    for row in re.findall(rf"((?:{_QUOTED}|[^\n])*+)\n", "\n".join(text.splitlines()) + "\n"):
        yield number, row.replace("\n", " ")
        number += 1 + row.count("\n")


def _lines(text: str) -> list[Line]:
    """The lines that hold something, with their numbers."""
    lines = []
    for number, line in _rows(text):
        is_remark = line.lstrip().startswith(("#", "```", "~~~")) and not re.match(
            _MISSING, line.lstrip()
        )
        if line.strip(_SEPARATORS + '"').strip() and not is_remark:
            require_short(line, f"line {number}: ")
            lines.append((number, line))
    return lines


def _fields(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _is_evident(line: str, game: Rules) -> bool:
    """Whether a line shows its form, so that no number in it can be mistaken for a move."""
    text = line.strip(_SEPARATORS + '"')
    if re.match(rf"[\[({{]|array\(|1\.(?!\d)|[A-Za-z]\w*:|{_MISSING}", text) or SIDE.fullmatch(
        text
    ):
        return True
    if re.fullmatch(rf"\d+[,;\s]+{_SCORE}", text):
        return False
    return bool(ADDRESS.fullmatch(text)) or likeness(game, without_decimals(text)) == 2


@lru_cache(maxsize=16)
def _digits(game: Any) -> set[int]:
    """How many digits those names of moves have that are numbers."""
    return {len(name) for name in (*game.moves, *spellings(game.start(), None)) if name.isdigit()}


def _groups(text: str, game: Rules) -> list[list[str]]:
    """The moves in `text`, in the groups that its separators set apart.

    `4453 2` and `4 4 5 3,2` are two groups each; `4453` and `4 4 5 3` are one.
    """
    words = re.findall(_WORD, text)
    digits = _digits(game)
    if not digits or all(w[0].isalpha() for w in words):
        # No score can pass for a move.
        return [words]
    if digits == {1} and any(word[1:] and word.isdigit() for word in words):
        return [list(word) for word in words]
    gaps = ["".join(sorted(set(gap) - {" "})) for gap in re.split(_WORD, text)[1:-1]]
    groups = [words[:1]]
    for gap, word in zip(gaps, words[1:], strict=True):
        if gap != gaps[0]:
            groups.append([])
        groups[-1].append(word)
    return groups


def _unclear(number: int, text: str, cause: str = "may hold scores as well as moves") -> InputError:
    return InputError(
        f'line {number}: "{text.strip()[:60]}" {cause}. Write the moves in one run, or as a table '
        "with commas and a header that names each column, such as moves,score"
    )


def _move_lists(lines: list[Line], game: Rules) -> list[str]:
    """The moves on lines that no header explains. A number that may be a score is never played."""
    evident = {n: line.strip(_SEPARATORS) for n, line in lines if _is_evident(line, game)}
    rest = [(n, without_decimals(line)) for n, line in lines if n not in evident]
    texts = dict(zip(dict(rest), _plain_lists(rest, game), strict=True))
    return [evident[n] if n in evident else texts[n] for n, _ in lines]


def _plain_lists(lines: list[Line], game: Rules) -> list[str]:
    texts = [re.sub(r'["|]', " ", line).strip(_SEPARATORS) for _, line in lines]
    groups = [_groups(line, game) for _, line in lines]
    if all(len(line) == 1 for line in groups):
        return texts
    pons = [re.fullmatch(rf"(\d+)(?:[,;\s]+({_SCORE}))?", text) for text in texts]
    if _digits(game) == {1} and any(m and m[2] and len(m[1]) > 1 for m in pons):
        # A lone small number may be the score of the empty board.
        clear = [bool(m and (m[2] or not re.fullmatch(_SCORE, m[1]))) for m in pons]
        if all(clear):
            return [match[1] for match in pons if match]
    else:
        clear = [len(line) == 1 for line in groups]
    in_pairs = all(len(line[-1]) <= 2 and {*map(len, line[:-1])} <= {2} for line in groups)
    if in_pairs and any(
        len(line) > 4 or (line[1:] and not re.fullmatch(_SCORE, "".join(line[1])))
        for line in groups
    ):
        return texts  # as in 44 53 66
    raise _unclear(*lines[clear.index(False)])


def _row(line: Line, header: list[str], separator: str, game: Any) -> dict[str, str]:
    """A table's row by column, provided that its moves stand in theirs, and nothing else does."""
    cells = _fields(line[1], separator)
    fields = dict(zip(header, cells, strict=False))
    moves = fields.get("MOVES", "")
    if any(
        re.fullmatch(r"[-+]?[\d.]+", c) or c.upper() in engine_of(game).index
        for c in cells[len(header) :]
    ):
        raise _unclear(*line, f"has {len(cells)} fields, and the header has {len(header)}")
    if not moves and not all(fields.get(name.upper()) for name in game.start().legal_moves):
        raise InputError(
            f"line {line[0]}: the cell for the moves is empty. For the start, write []"
        )
    alone = sum(map(bool, cells)) == 1 and _move_lists([(line[0], moves)], game)[0] not in (
        moves,
        without_decimals(moves),
    )
    if alone or (separator == " " and len(cells) < len(header) and re.fullmatch(_SCORE, moves)):
        raise _unclear(*line)
    return fields


def _table(text: str, game: Rules) -> list[Entry] | None:
    """The entries of a table, whose header is a line with a field `moves`."""
    lines, known = _lines(text), {"MOVES", "SCORE", *engine_of(game).index}
    for index, (_, line) in enumerate(lines):
        for separator in _SEPARATORS if "MOVES" in line.upper() and "{" not in line else "":
            header, rows = _fields(line.upper(), separator), lines[index + 1 :]
            if "MOVES" in header and (separator != " " or set(header) <= known):
                rows = [row for row in rows if row[1] != line]
                if len(header) == 1:
                    return _one_a_line(rows, game)
                cells = [(row[0], _row(row, header, separator, game)) for row in rows]
                return [(f"line {number}", row.get("MOVES", ""), row) for number, row in cells]
    return None


def _untitled(lines: list[Line], game: Any) -> list[Line]:
    """The lines after any title. That begins with a word of letters, which is no move or label."""

    def is_title(line: Line) -> bool:
        found = re.match(r"""["*= ]*([^\W\d]{3,})(?=[\s,;".]|:[\s,;"]*$|$)""", line[1])
        labels = [*game.notations(game.start()), *CODINGS]
        if found and found[1].islower() and line[1].strip(_SEPARATORS) == found[1]:
            return False  # likelier a run of letters with a slip in it
        if not found or found[1].lower() in labels or likeness(game, line[1]):
            return False
        try:
            game.position(found[1])
        except InputError as error:
            return isinstance(error, UnreadableMoveError)
        return False

    return list(dropwhile(is_title, lines)) or lines


def _one_a_line(lines: list[Line], game: Rules) -> list[Entry]:
    texts = _move_lists(lines, game)
    return [(f"line {number}", text, {}) for (number, _), text in zip(lines, texts, strict=True)]


def _scores(state: State, fields: dict[str, str], notation: str | None) -> Scores | None:
    """The sign of each move's score, if the row has a column for every legal move."""
    if not fields:
        return None
    theirs = {own: name for name, own in state.game.notations(state).get(notation, {}).items()}
    names = zip(state.legal(), state.legal_moves, strict=True)
    texts = {move: fields.get(theirs.get(name, name).upper(), "") for move, name in names}
    if not texts or any(text.lower() in ("", "nan") for text in texts.values()):
        return None
    try:
        values = {move: float(text) for move, text in texts.items()}
    except ValueError as error:
        raise InputError(f"a move's score is no number ({error})") from None
    return {move: (value > 0) - (value < 0) for move, value in values.items()}


def _own_scores(state: State, record: Any) -> Scores | None:
    """The sign of each move's score, if this is a line of Kaggle's validation set."""
    if not isinstance(record, dict) or "move score" not in record:
        return None
    values = numbers("move score", record["move score"])
    if len(values) != len(state.game.moves) or any(values[m] == _NO_MOVE for m in state.legal()):
        raise InputError(
            f'"move score" needs {len(state.game.moves)} numbers, with {_NO_MOVE} for no legal move'
        )
    return {move: (values[move] > 0) - (values[move] < 0) for move in state.legal()}


def _document(text: str, game: Rules) -> list[Entry] | None:
    """The entries of a file that is one JSON value: a position, or a list of them."""
    if not (text := text.strip()).startswith(("[", "{")):
        return None
    try:
        value = from_json(text)
    except InputError:
        raise
    except ValueError as error:
        if text.splitlines()[0].strip() in ("[", "{"):  # else each line may stand for itself
            raise InputError(f"the JSON is unreadable: {error}") from None
        return None
    if value and isinstance(value, list) and not is_steps(value):
        is_board = len(value) == game.shape[0] and likeness(game, text) and "{" not in text
        if all(isinstance(item, list | dict) for item in value) and not (
            is_board and text.count(",") + 1 == math.prod(game.shape)
        ):
            return [(f"item {count}", item, {}) for count, item in enumerate(value, 1)]
    return [("line 1", value, {})]


def _games(text: str, game: Rules) -> list[Entry] | None:
    """The entry of a file that is one game in SGF."""
    return [("line 1", text, {})] if SGF.fullmatch(text.strip()) else None


def _diagrams(lines: list[Line], game: Rules) -> list[Entry] | None:
    """The entries of a file of diagrams, between which lines are left blank."""
    blocks: list[list[Line]] = []
    for index, line in enumerate(lines):
        if not index or line[0] > lines[index - 1][0] + 1:
            blocks.append([])
        blocks[-1].append(line)
    parts = game.blank_diagram().count("\n\n") + 1
    boards = [list(chain(*blocks[at : at + parts])) for at in range(0, len(blocks), parts)]
    entries = []
    for board in boards:
        text = "\n".join(line for _, line in board)
        if (
            not board[1:]
            or likeness(game, text) < 2
            or sum(likeness(game, row) == 2 for _, row in board) > 1
        ):
            return None
        entries.append((f"line {board[0][0]}", text, dict[str, str]()))
    return entries


def _read(entries: list[Entry], game: Any, notation: str | None) -> Iterator[Scored]:
    for where, value, fields in entries:
        try:
            if isinstance(value, str) and re.match(_MISSING, value):
                raise InputError(f"the moves are missing ({value[:10]}): restore or delete the row")
            state = game.position(value, notation=notation)
            yield state, _own_scores(state, parsed(value)) or _scores(state, fields, notation)
        except InputError as error:
            raise type(error)(f"{where}: {error}") from None


# Each gives the entries of a file in its format, and else None. The first that fits is taken.
FORMATS = (
    _games,
    _document,
    _table,
    lambda text, game: _one_a_line(_untitled(_lines(text), game), game),
)


def _positions(text: str, game: Rules, notation: str | None) -> list[Scored]:
    try:
        entries = next(found for read in FORMATS if (found := read(text, game)) is not None)
        return list(_read(entries, game, notation))
    except InputError:  # a diagram's rows can pass for moves, so diagrams are tried last
        if notation not in (None, *CODINGS) or not (boards := _diagrams(_lines(text), game)):
            raise
    return list(_read(boards, game, notation))


def read_scored(path: PathName, game: Rules, notation: str | None = None) -> list[Scored]:
    """The states in a file, each with the scores of its moves if the file gives them."""
    text, game = _text(as_path("path", path)), require_game(game)
    try:
        found = _positions(text, game, notation)
    except InputError as error:
        raise type(error)(f"{path}, {error}") from None
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from None
    if not found:
        raise InputError(f"{path} holds no positions: give a list of moves on each line")
    return found


def read_positions(path: PathName, game: Rules, *, notation: str | None = None) -> list[State]:
    """The states in a text file that has a position on each line, as `game.position` reads it.

    It may also be a table with a column `moves`, JSON, diagrams between blank lines, or in Pascal
    Pons's format: moves, then a score.
    """
    return [state for state, _ in read_scored(path, game, notation)]
