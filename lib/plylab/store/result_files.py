"""A stored result on disk: a CSV file, a manifest that says how it was made, and where they lie.

The CSV's name carries its checksum, so a result is replaced whole or not at all.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd

from plylab.errors import StoredFileError
from plylab.files import discard, workspace, write_whole
from plylab.fingerprint import causes
from plylab.fingerprint.values import fingerprint
from plylab.store import table_text
from plylab.store.manifest import About, Manifest, sha256

RESULT = Manifest(3, "delete its .json file to compute it again")
_COMMON = {"recipe", "parameters", "table", "sha256", "cases", "date", "hardware"}
FIELDS = {1: {"dtypes"}, 2: {"layout"}, 3: {"layout", "parts", "causes"}}  # by format


def _as_written(separator: str, content: bytes) -> bytes:
    """A table with our own separator, quotes and line ends, and without blank lines."""
    rows = csv.reader(io.StringIO(content.decode("utf-8-sig", "replace"), ""), delimiter=separator)
    with suppress(csv.Error):
        kept = [row for row in rows if row == [""] or "".join(row).strip()]
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(kept)
        return text.getvalue().encode()
    return content


REPAIRS = [partial(_as_written, separator) for separator in ",;\t"]


def write(path: Path, table: pd.DataFrame, about: About) -> None:
    """Store `table`, with `about` in the JSON file `path`, or refuse it and write nothing."""
    text, layout = table_text.encode(table)
    checksum = sha256(text.encode())
    own = path.with_suffix(f".{checksum[:8]}.csv")
    replaced = path.with_name(read_about(path)["table"]) if path.exists() else own
    write_whole(own, text.encode())
    RESULT.write(path, about | {"table": own.name, "sha256": checksum, "layout": layout})
    if replaced != own:
        discard(replaced)


def read_about(path: Path) -> About:
    """The description of a stored result, in any format."""
    about = RESULT.read(path)
    if (_COMMON | FIELDS[about["format"]]) - about.keys():
        raise RESULT.damaged(path, "fields are missing")
    return about


def read(path: Path) -> tuple[About, pd.DataFrame]:
    """A result, read without a lock, and so once more if a writer replaces it meanwhile."""
    about = read_about(path)
    try:
        text = RESULT.checked(path.with_name(about["table"]), about["sha256"], *REPAIRS).decode()
    except StoredFileError:
        if read_about(path)["table"] == about["table"]:
            raise
        return read(path)
    try:
        if about["format"] == 1:
            return about, table_text.decode_format_1(text, about["dtypes"])
        return about, table_text.decode(text, about["layout"])
    except (ValueError, TypeError, LookupError, SyntaxError) as error:
        raise RESULT.damaged(path, f"it does not describe its table: {error!r}") from None


def is_current(path: Path, recipe: str) -> bool:
    """Whether today's code would give this result. Formats 1 and 2 hold too little to tell."""
    about = read_about(path)
    return "causes" in about and about["recipe"] == recipe and not causes.changed(about["causes"])


class ResultPaths:
    """A name has at most one `official` result, and any number in `local`."""

    def __init__(self, name: str) -> None:
        self.name, self.data = name, workspace() / "data"
        self.official, self.local = self.data / "results" / f"{name}.json", self.data / "local"

    def _all(self, recipe: str = "") -> Iterator[Path]:
        if self.official.exists():
            yield self.official
        pattern = re.escape(self.name) + r"-[0-9a-f]{16}(-[0-9a-f]{8})?"
        paths = sorted(self.local.glob(f"{self.name}-{recipe}*.json"))
        yield from (path for path in paths if re.fullmatch(pattern, path.stem))

    def current(self, recipe: str) -> Path | None:
        """The result of this recipe whose causes are unchanged, if there is one."""
        return next((path for path in self._all(recipe) if is_current(path, recipe)), None)

    def by_age(self) -> list[Path]:
        """All results of this name, the newest first."""

        def age(path: Path) -> tuple[str, bool, float]:
            date = "9999"  # a damaged one may be the newest
            with suppress(StoredFileError):
                date = read_about(path)["date"]
            return date, path != self.official, path.stat().st_mtime

        return sorted(self._all(), key=age, reverse=True)

    def destination(self, about: About, full: bool) -> Path:
        """Only a full run writes to `data/results`, and never over an outdated result."""
        if full and (not self.official.exists() or self.current(about["recipe"]) == self.official):
            return self.official
        return self.local / f"{self.name}-{about['recipe']}-{fingerprint(about['causes'])[:8]}.json"

    def shown(self, path: Path) -> str:
        """A path as messages give it."""
        root = self.data.parent
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
