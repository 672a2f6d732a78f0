"""Figures and tables for a report, and a notebook's table of claims."""

import io
import re
from collections.abc import Callable, Iterable
from datetime import timedelta
from html import escape
from numbers import Number
from os import PathLike
from os.path import expanduser
from pathlib import Path
from typing import Any

import pandas as pd

from plylab.errors import InputError, one_of, whole
from plylab.files import workspace, write_whole
from plylab.store.stored import EFFORTS

CLAIMS = "application/vnd.plylab.claims+json"
_LATEX: dict[str, Any] = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "\n": " ",
}


def _write(name: str | PathLike[str], effort: str, formats: dict[str, Callable[[], bytes]]) -> None:
    """A bare name goes to `figures/`. One that ends as a format does gets only that format."""
    if one_of("effort", effort, EFFORTS) == "quick":
        return
    path = Path(name)
    if not path.name:
        raise InputError(f"{name!r} names no file: give a name such as 'scores'")
    if isinstance(name, str) and name == path.name:
        path = workspace() / "figures" / path
    path = Path(expanduser(path))
    chosen = [path] if path.suffix in formats else [Path(f"{path}{suffix}") for suffix in formats]
    for target in chosen:
        write_whole(target, formats[target.suffix]())


def save_figure(figure: Any, name: str | PathLike[str], *, effort: str = "stored") -> None:
    """Write a figure, or the figure of an axis, to `figures/name.pdf` and `figures/name.png`.

    A path with a folder in it is used as it is. At "quick" effort nothing is written.
    """
    if not hasattr(figure, "figure"):
        raise InputError(
            f"{figure!r} is no figure: give the figure or an axis first, then the name"
        )

    def render(kind: str) -> bytes:
        buffer = io.BytesIO()
        figure.figure.savefig(buffer, format=kind, dpi=200, bbox_inches="tight")
        return buffer.getvalue()

    _write(name, effort, {".pdf": lambda: render("pdf"), ".png": lambda: render("png")})


def _with_text(table: pd.DataFrame, protect: Callable[[str], str]) -> pd.DataFrame:
    """`table` with `protect` applied to all that prints as text, labels included."""

    def apply(value: Any) -> Any:
        if isinstance(value, Number | timedelta) or value is pd.NA:
            return value
        protected = protect(text := str(value))
        return value if protected == text else protected

    table = table.rename(index=apply, columns=apply).rename_axis(index=apply, columns=apply)
    return table.apply(lambda column: column if column.dtype.kind in "biuf" else column.map(apply))


def save_table(
    table: pd.DataFrame, name: str | PathLike[str], *, digits: int = 3, effort: str = "stored"
) -> None:
    """Write `figures/name.csv` and, with `digits` decimals, `figures/name.tex` (booktabs).

    Text stays text: LaTeX's special characters are escaped, and in the CSV an apostrophe goes
    before text that a spreadsheet would run as a formula. Mere row numbers are left out.
    """
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{type(table).__name__} is no table: give one such as match.summary()")
    whole("digits", digits, 0, 17)
    labeled = any(table.index.names) or not pd.api.types.is_integer_dtype(table.index)

    def csv() -> bytes:
        safe = _with_text(table, lambda text: re.sub(r"^(?=\s*[=+\-@])", "'", text))
        return safe.to_csv(index=labeled, lineterminator="\n").encode()

    def latex() -> bytes:
        safe = _with_text(table, lambda text: text.translate(str.maketrans(_LATEX)))
        styled = (safe.style if labeled else safe.style.hide()).format(
            precision=digits, na_rep="--"
        )
        return styled.to_latex(hrules=True, sparse_index=False).encode()

    _write(name, effort, {".csv": csv, ".tex": latex})


class Claims:
    """A table of claims. Saved in a notebook, it also holds its rows as data for the index."""

    def __init__(self, rows: list[tuple[str, str, str]]) -> None:
        self.table = pd.DataFrame(rows, columns=["claim", "verdict", "evidence"])

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        rows = self.table.to_numpy().tolist()
        cell = '<{0} style="text-align:left">{1}</{0}>'
        head = "".join(cell.format("th", name) for name in self.table.columns)
        body = "".join(
            f"<tr>{''.join(cell.format('td', escape(text)) for text in row)}</tr>" for row in rows
        )
        return {
            "text/html": f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>",
            "text/plain": "\n".join(" | ".join(row) for row in rows),
            CLAIMS: {"format": 1, "rows": rows},
        }


def claims(rows: Iterable[tuple[str, Any, str]]) -> Claims:
    """Show (claim, verdict, evidence) rows. A verdict is True, False, None (undecided) or text."""
    words = {True: "holds", False: "does not hold", None: "undecided"}
    return Claims(
        [(str(claim), str(words.get(verdict, verdict)), str(why)) for claim, verdict, why in rows]
    )
