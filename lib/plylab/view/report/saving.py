"""Saving figures and tables for a report."""

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from plylab.errors import InputError, number, one_of
from plylab.files import PathName, as_path, workspace, write_whole
from plylab.store import efforts
from plylab.view.report import tables

WIDTHS = {"column": 3.3, "page": 6.5}  # inches: of a paper in two columns, and of a page's text
LOW = 2.5  # inches; labels would crowd a figure that was made lower


def _write(name: PathName, effort: str, formats: Mapping[str, Callable[[], bytes]]) -> None:
    """A bare name goes to `figures/`. One that ends as a format does gets only that format."""
    if one_of("effort", effort, efforts.EFFORTS) == "quick":
        efforts.note_quick(f"figures/{name}")
        return
    path = as_path("name", name)
    if not path.name:
        raise InputError(f"{name!r} names no file: give a name such as 'scores'")
    if isinstance(name, str) and name == path.name:
        path = workspace() / "figures" / path
    efforts.require_proper(path)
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
    figure: Any,
    name: PathName,
    *,
    effort: str = "stored",
    width: str | float | None = None,
) -> None:
    """Write a figure, or the figure of an axis, to `figures/name.pdf` and `figures/name.png`.

    A path with a folder in it is used as it is. At "quick" effort nothing is written.
    width: "column", "page" or inches. Included at that size, the figure's type is as it was set.
    """
    if not hasattr(figure, "figure"):
        raise InputError(
            f"{figure!r} is no figure: give the figure or an axis first, then the name"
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
    table: pd.DataFrame,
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
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{type(table).__name__} is no table: give one such as match.summary()")
    latex = tables.as_latex(table, {} if digits is None else digits, caption, label)
    _write(name, effort, {".csv": tables.as_csv(table).encode, ".tex": latex.encode})
