"""A stored result on disk: a CSV file, and beside it a JSON file that says how it was made.

The JSON names its CSV, whose name carries a checksum, and is written last. So a result is replaced
whole or not at all.
"""

import io
import json
from pathlib import Path
from typing import Any

import pandas as pd

from plylab.arena.recipes import digest
from plylab.errors import StoredFileError
from plylab.files import write_whole

FORMAT = 1
MISSING = "NA"
FIELDS = {
    "format",
    "recipe",
    "parameters",
    "table",
    "sha256",
    "dtypes",
    "cases",
    "date",
    "hardware",
}


def _damaged(path: Path, cause: object) -> StoredFileError:
    return StoredFileError(
        f"{path} is damaged ({cause}): restore it, or delete its .json file to compute it again"
    )


def to_csv(table: pd.DataFrame) -> str:
    return table.to_csv(index=False, lineterminator="\n", na_rep=MISSING)


def write(path: Path, table: pd.DataFrame, about: dict[str, Any]) -> None:
    """Store `table`, with `about` in the JSON file `path`."""
    text = to_csv(table)
    csv = path.with_suffix(f".{digest(text)[:8]}.csv")
    dtypes = {str(name): str(dtype) for name, dtype in table.dtypes.items()}
    about = {"format": FORMAT, **about, "table": csv.name, "sha256": digest(text), "dtypes": dtypes}
    write_whole(csv, text.encode())
    write_whole(path, json.dumps(about, indent=1, default=repr).encode() + b"\n")
    for older in set(path.parent.glob(f"{path.stem}.*.csv")) - {csv}:
        older.unlink()


def read_about(path: Path) -> dict[str, Any]:
    try:
        about = json.loads(path.read_bytes())
    except ValueError as error:
        raise _damaged(path, error) from None
    if isinstance(about, dict) and about.get("format", FORMAT) != FORMAT:
        raise StoredFileError(
            f"{path} has format {about['format']!r}, not {FORMAT}: upgrade plylab"
        )
    if not isinstance(about, dict) or FIELDS - about.keys():
        raise _damaged(path, "fields are missing")
    return about


def read_table(path: Path, about: dict[str, Any]) -> pd.DataFrame:
    csv = path.with_name(about["table"])
    try:
        text = csv.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise _damaged(csv, error) from None
    if digest(text) != about["sha256"]:
        raise _damaged(csv, "it has changed since it was written")
    # pandas' own reading of a float can be off in its last digit, and Python's cannot.
    floats = {name: kind for name, kind in about["dtypes"].items() if kind.startswith("float")}
    return pd.read_csv(
        io.StringIO(text),
        dtype=about["dtypes"] | dict.fromkeys(floats, object),
        keep_default_na=False,
        na_values=[MISSING],
        skip_blank_lines=False,
    ).astype(floats)
