"""An experiment's cases, one for each combination of its parameters, and their rows."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from plylab.errors import InputError
from plylab.jobs.interrupts import all_or_nothing
from plylab.store.table_text import labeled

Case = dict[str, Any]
MOST_CASES = 100_000
ADVICE = "return a DataFrame, or one row as a dict or a Series"


def cases_of(parameters: dict[str, Any]) -> list[Case]:
    """Every combination of the parameters that are lists or ranges."""
    axes = {name: values for name, values in parameters.items() if isinstance(values, list | range)}
    for name, values in axes.items():
        if not values:
            raise InputError(f"{name}={values!r} is empty: give at least one value")
    if math.prod(len(values[: MOST_CASES + 1]) for values in axes.values()) > MOST_CASES:
        raise InputError(
            f"{' and '.join(axes)} make more than {MOST_CASES:,} cases: loop inside the function, "
            "or give a tuple to pass a sequence whole"
        )
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _as_table(result: Any) -> pd.DataFrame:
    """What a function returned, with its index as columns unless that only numbers the rows."""
    try:
        rows = pd.DataFrame([dict(result)] if isinstance(result, dict | pd.Series) else result)
    except (ValueError, TypeError):
        views = ("summary", "ratings", "log")
        view = next((name for name in views if hasattr(type(result), name)), None)
        call = "()" * callable(getattr(type(result), view or "", None))
        raise InputError(
            f"the experiment returned a value of type {type(result).__name__}, which is no table: "
            + (f"{ADVICE}, such as its .{view}{call}" if view else ADVICE)
        ) from None
    levels = [rows.index.get_level_values(level) for level in range(rows.index.nlevels)]
    numbers = all(
        level.name is None and level.inferred_type in ("integer", "empty") for level in levels
    )
    return rows.reset_index(drop=numbers, allow_duplicates=True).rename(columns=str)


def rows_of(
    function: Callable[..., Any], parameters: dict[str, Any], case: Case
) -> pd.DataFrame | None:
    """The rows of one case, with its parameters as the first columns; None if it gives none."""
    with all_or_nothing():
        result = function(**parameters | case)
        if result is None:
            return None
        rows = _as_table(result)  # a generator does its work here
    labels = {name: value if np.isscalar(value) else str(value) for name, value in case.items()}
    own = rows.loc[:, [name not in case for name in rows.columns]]
    return pd.concat([pd.DataFrame(labels, rows.index), own], axis=1)


def join(tables: list[pd.DataFrame | None]) -> pd.DataFrame:
    """The rows of all cases as one table."""
    if all(table is None for table in tables):
        raise InputError(f"the experiment returned None, which is no table: {ADVICE}")
    try:
        table = pd.concat(tables, ignore_index=True)
    except pd.errors.InvalidIndexError:
        raise InputError(
            "the cases have different columns, and some share a name: name each column once"
        ) from None
    return labeled(table, list(table.columns), list(table.columns.names))
