"""A table as CSV text and a description of its columns, from which it comes back exactly.

Cells that plain text would change are Python literals, which are read without running any code.
"""

import ast
import csv
import io
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from plylab.errors import InputError

MISSING = "NA"
_FORMULA = re.compile(r"\s*[=+\-@]")  # text that a spreadsheet would run
Column = dict[str, Any]  # its "dtype"; whether its cells are "literals"; any "categories"
_PARSERS: dict[str, Any] = {
    "b": "True".__eq__,
    "i": int,
    "u": int,
    "f": float,
    "c": complex,
    "M": pd.Timestamp,
    "m": pd.Timedelta,
}


def _plain(values: pd.Series) -> list[str]:
    pairs = zip(values.tolist(), values.isna(), strict=True)
    return [MISSING if missing else str(value) for value, missing in pairs]


def _literal(values: pd.Series) -> list[str]:
    return [_as_literal(value) for value in values.tolist()]


def _same(one: pd.Series, other: pd.Series) -> bool:
    if one.dtype != other.dtype:
        return False
    return _literal(one) == _literal(other) if one.dtype == object else one.equals(other)


def _encode(values: pd.Series) -> tuple[list[str], Column]:
    """The cells of a column: plain where that loses nothing, and otherwise Python literals."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        names, kind = _encode(pd.Series(values.cat.categories))
        cells = [MISSING if code < 0 else names[code] for code in values.cat.codes]
        categories = kind | {"cells": names}
        return cells, {"dtype": "category", "ordered": values.cat.ordered, "categories": categories}
    column: Column = {"dtype": str(values.dtype)}
    with suppress(TypeError, ValueError):
        cells = _plain(values)
        is_risky = values.dtype.kind in "OU" and any(map(_FORMULA.match, cells))
        if not is_risky and "".join(cells).isprintable() and _same(values, _decode(cells, column)):
            return cells, column
    cells, column = _literal(values), column | {"literals": True}
    with suppress(TypeError, ValueError):
        if _same(values, _decode(cells, column)):
            return cells, column
    raise TypeError(f"values of type {values.dtype}")


def _decode(cells: list[str], column: Column) -> pd.Series:
    if column["dtype"] == "category":
        names = column["categories"]["cells"]
        categories = pd.Index(_decode(names, column["categories"]), tupleize_cols=False)
        codes = pd.Index(names, dtype=object).get_indexer(pd.Index(cells, dtype=object))
        return pd.Series(pd.Categorical.from_codes(codes, categories, column["ordered"]))
    if column.get("literals"):
        return pd.Series([_from_literal(cell) for cell in cells], dtype=column["dtype"])
    kind = pd.api.types.pandas_dtype(column["dtype"]).kind
    parse, missing = _PARSERS.get(kind, str), None if kind in _PARSERS else np.nan
    values = [missing if cell == MISSING else parse(cell) for cell in cells]
    return pd.Series(values, dtype=column["dtype"])


def labeled(table: pd.DataFrame, names: list[Any], levels: list[Any]) -> pd.DataFrame:
    """`table` with these names for its columns, which are tuples if there are several levels."""
    if len(levels) > 1:
        return table.set_axis(pd.MultiIndex.from_tuples(names, names=levels), axis=1)
    return table.set_axis(pd.Index(names, name=levels[0], tupleize_cols=False), axis=1)


def encode(table: pd.DataFrame) -> tuple[str, dict[str, Any]]:
    """The CSV text and the layout of a table whose index only counts its rows."""
    lines, columns = [], []
    for name, values in table.items():
        try:
            cells, column = _encode(values)
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(
                f"the column {name!r} cannot be stored: it holds {error}, which would not come "
                "back the same. Give numbers, text, dates, or tuples, lists and dicts of those"
            ) from None
        is_plain = str(name).isprintable() and not _FORMULA.match(str(name))
        lines.append([str(name) if is_plain else repr(name), *cells])
        columns.append({"name": name, **column})
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip(*lines, strict=True))
    levels = _as_literal(list(table.columns.names))
    return text.getvalue(), {"rows": len(table), "levels": levels, "columns": columns}


def decode(text: str, layout: dict[str, Any]) -> pd.DataFrame:
    """The table that `encode` gave this text and layout for."""
    values, columns = {}, layout["columns"]
    if columns:
        cells = pd.read_csv(
            io.StringIO(text), header=None, dtype=object, na_filter=False, skip_blank_lines=False
        )
        values = {n: _decode(cells[n].tolist()[1:], column) for n, column in enumerate(columns)}
    names = [tuple(c["name"]) if isinstance(c["name"], list) else c["name"] for c in columns]
    table = pd.DataFrame(values, pd.RangeIndex(layout["rows"]))
    return labeled(table, names, _from_literal(layout["levels"]))


def decode_format_1(text: str, dtypes: dict[str, str]) -> pd.DataFrame:
    """A table of format 1, which has pandas' own CSV and only the type of each column."""
    # pandas' own reading of a float can be off in its last digit, and it takes no type for a date.
    late = {
        name: kind for name, kind in dtypes.items() if kind.startswith(("float", "date", "time"))
    }
    return pd.read_csv(
        io.StringIO(text),
        dtype=dtypes | dict.fromkeys(late, object),
        keep_default_na=False,
        na_values=[MISSING],
        skip_blank_lines=False,
        lineterminator="\n",
    ).astype(late)


def _timestamp(text: str, unit: Any, zone: str | None = None) -> pd.Timestamp:
    moment = pd.Timestamp(text).as_unit(unit)
    return moment.tz_convert(zone) if zone else moment


def _array(values: list[Any], dtype: str, shape: tuple[int, ...]) -> Any:
    return np.array(values, dtype).reshape(shape)


def _scalar(value: Any, dtype: str) -> Any:
    return np.array(value, dtype)[()]


# For each type that Python has no literal for: how to make one, and the arguments that do.
_CALLS: dict[type, tuple[Callable[..., Any], Callable[[Any], tuple[Any, ...]]]] = {
    set: (set, lambda value: (sorted(value, key=_as_literal),)),
    date: (date.fromisoformat, lambda value: (value.isoformat(),)),
    datetime: (datetime.fromisoformat, lambda value: (value.isoformat(),)),
    timedelta: (timedelta, lambda value: (value.days, value.seconds, value.microseconds)),
    pd.Timestamp: (
        _timestamp,
        lambda value: (value.isoformat(), value.unit, *([str(value.tz)] if value.tz else [])),
    ),
    pd.Interval: (pd.Interval, lambda value: (value.left, value.right, value.closed)),
    np.ndarray: (_array, lambda value: (value.ravel().tolist(), str(value.dtype), value.shape)),
    np.generic: (_scalar, lambda value: (value.item(), str(value.dtype))),
}
_MAKERS = {kind.__name__: make for kind, (make, _) in _CALLS.items()}
_NAMES = {"nan": np.nan, "inf": np.inf, "pd.NA": pd.NA, "pd.NaT": pd.NaT}


def _as_literal(value: Any) -> str:
    """The text for `value`. Raises `TypeError` if that would not give the same value back."""
    kind = np.generic if isinstance(value, np.generic) else type(value)
    if value is None or kind in (bool, int, float, str, bytes):
        return repr(value)
    if value is pd.NA or value is pd.NaT:
        return "pd.NA" if value is pd.NA else "pd.NaT"
    if kind is dict:
        return (
            "{"
            + ", ".join(f"{_as_literal(key)}: {_as_literal(item)}" for key, item in value.items())
            + "}"
        )
    if kind in (list, tuple):
        items = ", ".join(map(_as_literal, value))
        return f"[{items}]" if kind is list else f"({items}{',' * (len(value) == 1)})"
    if kind in _CALLS and not (kind is np.generic and type(value.item()) is type(value)):
        make, take_apart = _CALLS[kind]
        arguments = take_apart(value)
        if kind is set or repr(make(*arguments)) == repr(value):
            return f"{kind.__name__}({', '.join(map(_as_literal, arguments))})"
    raise TypeError(f"a value of type {type(value).__name__}")


def _from_literal(text: str) -> Any:
    """The value that `_as_literal` gave this text for."""
    return _value(ast.parse(text, mode="eval").body)


def _value(node: Any) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.List(items):
            return list(map(_value, items))
        case ast.Tuple(items):
            return tuple(map(_value, items))
        case ast.Dict(keys, items):
            return dict(zip(map(_value, keys), map(_value, items), strict=True))
        case ast.Call(ast.Name(name), arguments):
            return _MAKERS[name](*map(_value, arguments))
    return _NAMES[ast.unparse(node)]
