"""Figures and tables for a report: PDF and PNG, CSV and LaTeX. Text stays text."""

import io
import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import partial
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plylab.errors import InputError, number, one_of, whole
from plylab.files import PathName, as_path, workspace, write_whole
from plylab.store.experiments import EFFORTS, note_quick, require_proper

WIDTHS = {"column": 3.3, "page": 6.5}  # inches: of a paper in two columns, and of a page's text
LOW = 2.5  # inches; labels would crowd a figure that was made lower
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


def _write(name: PathName, effort: str, formats: Mapping[str, Callable[[], bytes]]) -> None:
    """A bare name goes to `figures/`. One that ends as a format does gets only that format."""
    if one_of("effort", effort, EFFORTS) == "quick":
        note_quick(f"figures/{name}")
        return
    path = as_path("name", name)
    if not path.name:
        raise InputError(f"{name!r} names no file: give a name such as 'scores'")
    if isinstance(name, str) and name == path.name:
        path = workspace() / "figures" / path
    require_proper(path)
    chosen = [path] if path.suffix in formats else [Path(f"{path}{suffix}") for suffix in formats]
    for target in chosen:
        write_whole(target, formats[target.suffix]())


@contextmanager
def _at_width(figure: Any, inches: float) -> Iterator[None]:
    """Lay a figure out anew. Its type keeps its size, so its height changes less than its width."""
    (width, height), engine = figure.get_size_inches(), figure.get_layout_engine()
    titles = [text for ax in figure.axes for text in (ax.title, ax.xaxis.label)] + figure.texts
    with ExitStack() as undo:
        undo.callback(figure.set_size_inches, width, height)
        undo.callback(figure.set_layout_engine, engine or "none")
        figure.set_size_inches(inches, max(height * (inches / width) ** 0.5, min(height, LOW)))
        figure.set_layout_engine(engine or "tight")
        for text in titles:
            undo.callback(text.set_wrap, text.get_wrap())
            text.set_wrap(True)
        yield


def save_figure(
    figure: Any, name: PathName, *, effort: str = "stored", width: str | float | None = None
) -> None:
    """Write a figure, or the figure of an axis, to `figures/name.pdf` and `figures/name.png`.

    A path with a folder in it is used as it is. At "quick" effort nothing is written.
    width: "column", "page" or inches. Included at that size, the figure's text is as it was set.
    """
    if not hasattr(figure, "figure"):
        raise InputError(
            f"{type(figure).__name__} is no figure: give the figure or an axis first, then the name"
        )
    whole = figure.figure.figure
    if isinstance(width, str):
        width = WIDTHS[one_of("width", width, WIDTHS)]
    inches = None if width is None else number("width", width, 1, 50)

    def render(kind: str, **metadata: None) -> bytes:
        buffer = io.BytesIO()
        with _at_width(whole, inches) if inches else ExitStack():
            box = None if inches else "tight"
            whole.savefig(buffer, format=kind, dpi=200, bbox_inches=box, metadata=metadata)
        return buffer.getvalue()

    formats = {".pdf": partial(render, "pdf", CreationDate=None), ".png": partial(render, "png")}
    _write(name, effort, formats)


def save_table(
    table: pd.DataFrame | pd.Series,
    name: PathName,
    *,
    digits: int | Mapping[Any, int] | None = None,
    effort: str = "stored",
    caption: str | None = None,
    label: str | None = None,
) -> None:
    """Write `figures/name.csv`, with every digit, and `figures/name.tex` (booktabs).

    In LaTeX a value shares a column with its interval, as in 0.89 (0.84–0.93). Text stays text in
    both files, and mere row numbers are left out.

    digits: the decimals of all columns, or of some by name. Left out, a column has as many as its
        intervals can bear, or else three significant digits.
    caption, label: with a caption, the LaTeX is a floating `table`.
    """
    table = table.to_frame().T if isinstance(table, pd.Series) else table
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{type(table).__name__} is no table: give one such as match.summary()")
    latex = as_latex(table, {} if digits is None else digits, caption, label)
    _write(name, effort, {".csv": as_csv(table).encode, ".tex": latex.encode})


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


def _shared_decimals(values: pd.Series, columns: Collection[pd.Series]) -> int:
    """The most decimals of the columns that a fraction in common links to this one."""
    linked = [values]
    for one in linked:
        fractions = one[one % 1 > 0]
        linked += [
            c for c in columns if c.isin(fractions).any() and not any(c is x for x in linked)
        ]
    return max(_decimals(column, None) for column in linked)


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
    plain = {
        p: c for p, c in numbers.items() if p not in (*intervals, *np.ravel([*intervals.values()]))
    }
    for place, values in numbers.items():
        bounds = [numbers[end] for end in intervals.get(place, ())]
        own = (
            _decimals(values, bounds[1] - bounds[0])
            if bounds
            else _shared_decimals(values, plain.values())
        )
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
