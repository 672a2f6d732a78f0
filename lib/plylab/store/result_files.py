"""A stored result on disk: a CSV file, and beside it a JSON file that says how it was made.

The JSON names its CSV, whose name carries a checksum, and is written last. So a result is replaced
whole or not at all.
"""

import codecs
import hashlib
import json
from pathlib import Path
from typing import Any

import pandas as pd

from plylab.errors import StoredFileError
from plylab.files import discard, write_whole
from plylab.store import table_text

FORMAT = 3
About = dict[str, Any]  # the content of the JSON file
_COMMON = {"format", "recipe", "parameters", "table", "sha256", "cases", "date", "hardware"}
FIELDS = {
    1: _COMMON | {"dtypes"},
    2: _COMMON | {"layout"},
    3: _COMMON | {"layout", "parts", "causes"},
}


def _damaged(path: Path, cause: object) -> StoredFileError:
    return StoredFileError(
        f"{path} is damaged ({cause}): restore it, or delete its .json file to compute it again"
    )


def description(about: About) -> str:
    """The text of the JSON file."""
    return json.dumps(about, indent=1) + "\n"


def write(path: Path, table: pd.DataFrame, about: About) -> None:
    """Store `table`, with `about` in the JSON file `path`, or refuse it and write nothing."""
    text, layout = table_text.encode(table)
    checksum = hashlib.sha256(text.encode()).hexdigest()
    csv = path.with_suffix(f".{checksum[:8]}.csv")
    about = {"format": FORMAT, **about, "table": csv.name, "sha256": checksum, "layout": layout}
    replaced = path.with_name(read_about(path)["table"]) if path.exists() else csv
    write_whole(csv, text.encode())
    write_whole(path, description(about).encode())
    if replaced != csv:
        discard(replaced)


def read_about(path: Path) -> About:
    """The description of a stored result, in any format."""
    try:
        about = json.loads(path.read_bytes())
    except ValueError as error:
        raise _damaged(path, error) from None
    if isinstance(about, dict) and about.get("format", FORMAT) not in list(FIELDS):
        raise StoredFileError(
            f"{path} has format {about['format']!r}, not {FORMAT}: upgrade plylab"
        )
    if not isinstance(about, dict) or FIELDS[about.get("format", FORMAT)] - about.keys():
        raise _damaged(path, "fields are missing")
    return about


def read_table(path: Path, about: About) -> pd.DataFrame:
    csv = path.with_name(about["table"])
    try:
        content = csv.read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise _damaged(csv, error) from None
    versions = (content, content.replace(b"\r\n", b"\n"))  # Windows line ends are no damage
    intact = [text for text in versions if hashlib.sha256(text).hexdigest() == about["sha256"]]
    if not intact:
        raise _damaged(csv, "it has changed since it was written")
    try:
        if about["format"] == 1:
            return table_text.decode_format_1(intact[0].decode(), about["dtypes"])
        return table_text.decode(intact[0].decode(), about["layout"])
    except (ValueError, TypeError, LookupError, SyntaxError) as error:
        raise _damaged(path, f"it does not describe its table: {error!r}") from None


def read(path: Path) -> tuple[About, pd.DataFrame]:
    """A result, read without a lock, and so once more if a writer replaces it meanwhile."""
    about = read_about(path)
    try:
        return about, read_table(path, about)
    except StoredFileError:
        if read_about(path)["table"] == about["table"]:
            raise
        return read(path)
