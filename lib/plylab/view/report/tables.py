"""Tables for a report: as CSV, as LaTeX that is fit for a paper, and of claims. Text stays text."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from html import escape
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from plylab.errors import InputError, one_of, whole

_SIGNS = r"- \leq \geq \approx \surd \infty \alpha \beta"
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
    **dict(zip("−≤≥≈√∞αβ", (f"${tex}$" for tex in _SIGNS.split()), strict=True)),
}
CLAIMS = "application/vnd.plylab.claims+json"


def _with_text(table: pd.DataFrame, protect: Callable[[str], str]) -> pd.DataFrame:
    """`table` with `protect` applied to all that prints as text, labels included."""

    def apply(value: Any) -> Any:
        if isinstance(value, Number | timedelta) or value is pd.NA:
            return value
        protected = protect(text := str(value))
        return value if protected == text else protected

    table = table.rename(index=apply, columns=apply).rename_axis(index=apply, columns=apply)
    return table.apply(lambda column: column if column.dtype.kind in "biuf" else column.map(apply))


def _is_labeled(table: pd.DataFrame) -> bool:
    return any(table.index.names) or not pd.api.types.is_integer_dtype(table.index)


def as_csv(table: pd.DataFrame) -> str:
    """Every digit. An apostrophe goes before text that a spreadsheet would run as a formula."""
    safe = _with_text(table, lambda text: re.sub(r"^(?=\s*[=+\-@])", "'", text))
    return safe.to_csv(index=_is_labeled(table), lineterminator="\n")


def _escaped(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def _intervals(columns: dict[int, pd.Series]) -> dict[int, tuple[int, int]]:
    """By place: the columns that have bounds, as `elo` has `elo_low` and `elo_high`.

    Plain `low` and `high` belong to the nearest column that lies between them.
    """
    places, found = {column.name: place for place, column in columns.items()}, {}
    for name, place in places.items():
        if f"{name}_low" in places and f"{name}_high" in places:
            found[place] = places[f"{name}_low"], places[f"{name}_high"]
    if "low" in places and "high" in places:
        low, high = places["low"], places["high"]
        free = columns.keys() - {low, high, *found, *np.ravel(list(found.values()))}
        for place in sorted(free, key=lambda place: (place > high, abs(place - low))):
            if not ((columns[place] < columns[low]) | (columns[place] > columns[high])).any():
                return found | {place: (low, high)}
    return found


def _decimals(values: pd.Series, widths: pd.Series | None) -> int:
    """As many as the intervals can bear, or else three significant digits."""
    finite = values[np.isfinite(values)]
    if widths is not None and len(widths := widths[np.isfinite(widths) & (widths > 0)]):
        return max(2 * int(finite.abs().max() <= 1), math.ceil(-math.log10(widths.median() / 3)))
    if (finite == finite.round()).all():
        return 0
    return max(0, 2 - math.floor(math.log10(finite[finite != 0].abs().median())))


def _number(value: float, decimals: int) -> str:
    if math.isnan(value):
        return "--"
    return _escaped(f"{value:z.{decimals}f}".replace("-", "−").replace("inf", "∞"))


def _with_interval(decimals: int, joint: str, value: float, low: float, high: float) -> str:
    if math.isnan(low) or math.isnan(high):
        return _number(value, decimals)
    return f"{_number(value, decimals)} ({_number(low, decimals)}{joint}{_number(high, decimals)})"


def _label(label: Any) -> Any:
    return f"{label:g}" if isinstance(label, float) else label


def _for_paper(table: pd.DataFrame, digits: int | Mapping[Any, int]) -> tuple[pd.DataFrame, str]:
    """The table with its numbers as text, and how to align each column."""
    given = digits if isinstance(digits, Mapping) else dict.fromkeys(table.columns, digits)
    for name, count in given.items():
        whole("digits", count, 0, 17)
        one_of("digits", name, table.columns)
    columns = {place: column for place, (_, column) in enumerate(table.infer_objects().items())}
    numbers = {p: c.astype(float) for p, c in columns.items() if c.dtype.kind in "iuf"}
    intervals, paper = _intervals(numbers), _with_text(table, _escaped).astype(object)
    for place, values in numbers.items():
        bounds = [numbers[end] for end in intervals.get(place, ())]
        own = _decimals(values, bounds[1] - bounds[0] if bounds else None)
        decimals = given.get(values.name, own)
        if bounds:
            joint = " to " if (bounds[0] < 0).any() else "--"
            texts = [
                _with_interval(decimals, joint, *row) for row in zip(values, *bounds, strict=True)
            ]
        elif columns[place].dtype.kind == "f":
            texts = [_number(value, decimals) for value in values]
        else:
            texts = [
                "--" if pd.isna(v) else _escaped(str(v).replace("-", "−")) for v in columns[place]
            ]
        paper.iloc[:, place] = texts
    kept = sorted(columns.keys() - set(np.ravel(list(intervals.values()))))
    return paper.iloc[:, kept], "".join("r" if place in numbers else "l" for place in kept)


def as_latex(
    table: pd.DataFrame, digits: int | Mapping[Any, int], caption: str | None, label: str | None
) -> str:
    """A booktabs `tabular`, within a `table` if it has a caption."""
    if label is not None and not (caption and re.fullmatch(r"[\w:.\-]+", str(label), re.ASCII)):
        raise InputError(
            f"label={label!r} will not do: give one such as 'tab:scores', and a caption with it"
        )
    paper, alignment = _for_paper(table, digits)
    paper = paper.rename(index=_label, columns=_label)
    labels = "l" * table.index.nlevels * _is_labeled(table)
    if not labels:
        styled = paper.style.hide()
    elif paper.columns.nlevels > 1 or paper.columns.name is not None:
        styled = paper.style
    else:  # as columns, the labels' names share the one row of heads
        names = ["" if name is None else name for name in paper.index.names]
        styled = paper.reset_index(names=names, allow_duplicates=True).style.hide()
    styled.format(precision=3 if isinstance(digits, Mapping) else digits, na_rep="--")
    floating: dict[str, Any] = {}
    if caption:
        floating = {
            "caption": _escaped(str(caption)),
            "label": label,
            "position_float": "centering",
        }
    return styled.to_latex(
        column_format=labels + alignment, hrules=True, sparse_index=False, **floating
    )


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
