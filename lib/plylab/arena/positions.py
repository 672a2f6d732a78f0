"""Reading positions from a file of move lists."""

import csv
import re
from os import PathLike
from pathlib import Path

from plylab.errors import InputError
from plylab.games.base import Game, require_game
from plylab.games.state import State

Scores = dict[int, int]  # 1, 0 or -1 for each legal move
_SEPARATORS = ",;\t| "


def _lines(path: Path) -> list[tuple[int, str]]:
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


def _rows(lines: list[tuple[int, str]], game: Game) -> list[tuple[int, dict[str, str]]]:
    """Each line as fields by name. A header is a line with a field `moves`."""
    for index, (_, line) in enumerate(lines):
        for separator in _SEPARATORS:
            header = _fields(line.upper(), separator)
            words = separator == " " and not set(header) <= {"MOVES", "SCORE", *game._index}
            if "MOVES" in header and not words:
                if len(header) == 1:
                    return _rows(lines[index + 1 :], game)
                return [
                    (number, dict(zip(header, _fields(row, separator), strict=False)))
                    for number, row in lines[index + 1 :]
                    if row != line
                ]
    texts = [re.sub(r'["|]', " ", line).strip(_SEPARATORS) for _, line in lines]
    pons = [re.fullmatch(r"(\d+)[,;\s]+[-+]?[12]?\d", text) for text in texts]
    if all(pons) and max(map(len, game.moves)) == 1 and any(len(m[1]) > 1 for m in pons if m):
        texts = [match[1] for match in pons if match]
    return [(number, {"MOVES": text}) for (number, _), text in zip(lines, texts, strict=True)]


def _scores(state: State, fields: dict[str, str]) -> Scores | None:
    """The sign of each move's score, if the row has a column for every legal move."""
    texts = {move: fields.get(state.game.moves[move].upper(), "") for move in state._legal()}
    if not texts or not all(texts.values()):
        return None
    try:
        values = {move: float(text) for move, text in texts.items()}
    except ValueError as error:
        raise InputError(f"a move's score is no number ({error})") from None
    return {move: (value > 0) - (value < 0) for move, value in values.items()}


def read_scored(path: str | PathLike[str], game: Game) -> list[tuple[State, Scores | None]]:
    """The states in a file, each with the scores of its moves if the file gives them."""
    found = []
    for number, fields in _rows(_lines(Path(path)), require_game(game)):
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
