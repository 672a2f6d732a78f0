"""Reading positions from a file of move lists."""

import csv
import re
from os import PathLike
from pathlib import Path

from plylab.core.engine import engine_of
from plylab.core.game import Game, require_game
from plylab.core.state import State
from plylab.errors import InputError
from plylab.files import as_path

Scores = dict[int, int]  # 1, 0 or -1 for each legal move
Line = tuple[int, str]  # its number and its text
_SEPARATORS = ",;\t| "
_WORD = r'[^\s,;|"\ufeff]+'
_SCORE = r"[-+]?[12]?\d"  # as Pons gives them


def _lines(path: Path) -> list[Line]:
    """The lines that hold something, with their numbers."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8, or as CSV UTF-8") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    lines = enumerate(text.splitlines(), 1)
    return [
        (n, line) for n, line in lines if line.strip(_SEPARATORS + '"') and line.lstrip()[0] != "#"
    ]


def _fields(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _groups(text: str, game: Game) -> list[list[str]]:
    """The moves in `text`, in the groups that its separators set apart.

    `4453 2` and `4 4 5 3,2` are two groups each; `4453` and `4 4 5 3` are one.
    """
    words = re.findall(_WORD, text)
    if not any(move.isdigit() for move in game.moves):  # then no number can pass for a move
        return [words]
    if max(map(len, game.moves)) == 1 and any(len(word) > 1 for word in words):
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


def _move_lists(lines: list[Line], game: Game) -> list[str]:
    """The moves on lines that no header explains. A number that may be a score is never played."""
    texts = [re.sub(r'["|]', " ", line).strip(_SEPARATORS) for _, line in lines]
    groups = [_groups(line, game) for _, line in lines]
    if all(len(line) == 1 for line in groups):
        return texts
    pons = [re.fullmatch(rf"(\d+)(?:[,;\s]+({_SCORE}))?", text) for text in texts]
    if max(map(len, game.moves)) == 1 and any(m and m[2] and len(m[1]) > 1 for m in pons):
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


def _row(line: Line, header: list[str], separator: str, game: Game) -> dict[str, str]:
    """A table's row by column, provided that its moves stand in theirs, and nothing else does."""
    cells = _fields(line[1], separator)
    fields = dict(zip(header, cells, strict=False))
    moves = fields.get("MOVES", "")
    if any(
        re.fullmatch(r"[-+]?[\d.]+", c) or c.upper() in engine_of(game).index
        for c in cells[len(header) :]
    ):
        raise _unclear(*line, f"has {len(cells)} fields, and the header has {len(header)}")
    alone = sum(map(bool, cells)) == 1 and _move_lists([(line[0], moves)], game) != [moves]
    if alone or (separator == " " and len(cells) < len(header) and re.fullmatch(_SCORE, moves)):
        raise _unclear(*line)
    return fields


def _rows(lines: list[Line], game: Game) -> list[tuple[int, dict[str, str]]]:
    """Each line as fields by name. A header is a line with a field `moves`."""
    for index, (_, line) in enumerate(lines):
        for separator in _SEPARATORS:
            header = _fields(line.upper(), separator)
            words = separator == " " and not set(header) <= {
                "MOVES",
                "SCORE",
                *engine_of(game).index,
            }
            if "MOVES" in header and not words:
                if len(header) == 1:
                    return _rows(lines[index + 1 :], game)
                rows = [row for row in lines[index + 1 :] if row[1] != line]
                return [(row[0], _row(row, header, separator, game)) for row in rows]
    texts = _move_lists(lines, game)
    return [(number, {"MOVES": text}) for (number, _), text in zip(lines, texts, strict=True)]


def _scores(state: State, fields: dict[str, str]) -> Scores | None:
    """The sign of each move's score, if the row has a column for every legal move."""
    texts = {move: fields.get(state.game.moves[move].upper(), "") for move in state.legal()}
    if not texts or not all(texts.values()):
        return None
    try:
        values = {move: float(text) for move, text in texts.items()}
    except ValueError as error:
        raise InputError(f"a move's score is no number ({error})") from None
    return {move: (value > 0) - (value < 0) for move, value in values.items()}


def read_scored(path: str | PathLike[str], game: Game) -> list[tuple[State, Scores | None]]:
    """The states in a file, each with the scores of its moves if the file gives them."""
    found, lines, game = [], _lines(as_path("path", path)), require_game(game)
    try:
        rows = _rows(lines, game)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    for number, fields in rows:
        moves = fields.get("MOVES", "")
        try:
            if re.fullmatch(r"\d[.,]\d+E\+\d+", moves, re.IGNORECASE):
                raise InputError(
                    f"a spreadsheet has rounded the moves to {moves}: keep them as text"
                )
            state = game.position(moves)
            found.append((state, _scores(state, fields)))
        except InputError as error:
            raise type(error)(f"{path}, line {number}: {error}") from None
    if not found:
        raise InputError(f"{path} holds no positions: give a list of moves on each line")
    return found


def read_positions(path: str | PathLike[str], game: Game) -> list[State]:
    """The states in a text file that has a list of moves on each line.

    It may also be a table with a column `moves`, or in Pascal Pons's format: moves, then a score.
    """
    return [state for state, _ in read_scored(path, game)]
