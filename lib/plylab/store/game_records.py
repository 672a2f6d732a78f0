"""Game records on disk: `about.json`, replaced whole, and `games.csv`, which only grows.

Both carry checksums, of their values and not of their bytes. So a program that saves a file again
does no harm unless it changes a value, and then the line is named.
"""

import csv
import io
import json
import os
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count, filterfalse, starmap
from pathlib import Path
from typing import Any

from plylab.files import cannot_write, write_whole
from plylab.store.manifest import About, Manifest

ABOUT, GAMES = "about.json", "games.csv"
Row = dict[str, Any]  # by column

_UNPRINTABLE = re.compile(r"[\\\x00-\x1f\ud800-\udfff]")
_ESCAPED = re.compile(r"\\u([0-9a-f]{4})")
# What pandas or a spreadsheet would take for a formula, a number, a date, a truth value or a gap.
_MISREAD = re.compile(
    r"[\s'=+\-@#].*|[\d.,:/%$e+-]+|n/?a|<na>|nan|null|none|true|false|inf(inity)?", re.IGNORECASE
)


def checksum(value: Any) -> str:
    """Of anything that JSON can hold, as text that no spreadsheet takes for a number."""
    return f"0x{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}"


RECORDS = Manifest(
    2,
    "give another folder",
    sealed=lambda about: about | {"check": checksum(about)},
    opened=lambda content: {key: value for key, value in content.items() if key != "check"},
)


def read_about(folder: Path) -> About | None:
    """What the folder's games are of, in any format; None if it holds none."""
    is_used = (folder / ABOUT).exists() or (folder / GAMES).exists()
    return RECORDS.read(folder / ABOUT) if is_used else None


def _cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", value)
    return "'" + text if _MISREAD.fullmatch(text) else text


def _value(cell: str, kind: type) -> Any:
    if kind is not str:
        return kind(float(cell)) if cell else None
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), cell.removeprefix("'"))


def _lines(rows: Iterable[Sequence[Any]]) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


class Rows:
    """The table in `games.csv`: columns of str, int or float.

    `salt` ties it to its folder. The columns in `loose` are no results, and may be rounded.
    """

    def __init__(
        self, folder: Path, columns: dict[str, type], salt: str, loose: Collection[str]
    ) -> None:
        self.path, self._salt, self._columns = folder / GAMES, salt, columns
        self._header, self._checked = [*columns, "check"], [n for n in columns if n not in loose]
        self._torn = 0  # bytes of a last line that a crash has cut short

    def read(self) -> Iterator[Row]:
        """Every row, checked."""
        if not self.path.exists():
            return
        damaged = partial(RECORDS.damaged, self.path)
        with self.path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            if next(csv.reader([file.readline(10_000)]), None) != self._header:
                cause = "its first line does not have the columns as they were written"
                raise damaged(cause, "save it as CSV UTF-8 with commas and no other columns, ")
            for number, line in enumerate(file, 2):
                if row := self._row(line):
                    yield row
                elif not line.endswith(("\n", "\r")):
                    self._torn = len(line.encode(errors="surrogateescape"))
                elif re.search("[\udc80-\udcff]", line):
                    raise damaged(f"line {number} is not UTF-8", "save it as CSV UTF-8, ")
                elif line.strip(",\r\n "):
                    raise damaged(
                        f"line {number} has changed since it was written, as happens when a "
                        "spreadsheet rounds a number or makes a date, or is from another folder",
                        "delete that line to play its game again, ",
                    )

    def _row(self, line: str) -> Row | None:
        csv.field_size_limit(max(csv.field_size_limit(), len(line)))
        try:
            *cells, check = next(csv.reader([line]))
            values = starmap(_value, zip(cells, self._columns.values(), strict=True))
            row = dict(zip(self._columns, values, strict=True))
        except (ValueError, OverflowError, csv.Error):
            return None
        return row if check == self._check(row) else None

    def _check(self, row: Row) -> str:
        return checksum([self._salt, [row[name] for name in self._checked]])

    def _text(self, rows: Iterable[Row]) -> bytes:
        return _lines(
            [*(_cell(row[name]) for name in self._columns), self._check(row)] for row in rows
        )

    def set_aside(self, is_outdated: Callable[[Row], bool]) -> Path:
        """Take some rows out. Return the path of a copy of the table as it was."""
        rows = list(self.read())
        paths = (self.path.with_suffix(f".before-fix-{number}.csv") for number in count(1))
        copy = next(path for path in paths if not path.exists())
        write_whole(copy, self.path.read_bytes())
        write_whole(self.path, _lines([self._header]) + self._text(filterfalse(is_outdated, rows)))
        self._torn = 0
        return copy

    @contextmanager
    def appending(self) -> Iterator[Callable[[list[Row]], None]]:
        """After `read`, a function that hands rows to the system at once, all of them or none."""
        if not self.path.exists():
            write_whole(self.path, _lines([self._header]))

        def append(rows: list[Row]) -> None:
            text, end = self._text(rows), file.tell()
            try:
                while text:
                    text = text[file.write(text) :]
            except OSError as error:
                file.seek(file.truncate(end))
                raise cannot_write(self.path, error) from None

        try:
            file = self.path.open("r+b", buffering=0)
        except OSError as error:
            raise cannot_write(self.path, error) from None
        with file:
            file.seek(-self._torn - 1, os.SEEK_END)
            if file.read(1) not in b"\r\n":
                file.write(b"\n")
            if self._torn:
                file.truncate()
            yield append
            os.fsync(file.fileno())
