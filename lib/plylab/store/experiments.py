"""One call of `pl.stored`: a case for each combination of its parameters, and their rows."""

import itertools
import json
import math
import re
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plylab.errors import InputError
from plylab.files import workspace
from plylab.fingerprint import causes, watching
from plylab.fingerprint.causes import Recipe
from plylab.fingerprint.values import fingerprint, refresh
from plylab.jobs import running
from plylab.jobs.interrupts import all_or_nothing
from plylab.store import result_files
from plylab.store.manifest import About, provenance
from plylab.store.table_text import labeled

Case = dict[str, Any]
MOST_CASES = 100_000
ADVICE = "return a DataFrame, or one row as a dict or a Series"
EFFORTS = ("stored", "quick", "full")
# A figure does not show which numbers went into it, so this process remembers its quick ones.
_quick: defaultdict[Path, set[str]] = defaultdict(set)  # by workspace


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


def _readable(value: Any) -> Any:
    """A parameter for whoever reads the JSON file."""

    def shown(thing: Any) -> str:
        return re.sub(r" at 0x\w+", "", repr(thing))

    try:
        return json.loads(json.dumps(value, default=shown))
    except (TypeError, ValueError):
        return shown(value)


class Experiment:
    """A function with its parameters. `exact` is False if its runs differ."""

    def __init__(
        self, function: Callable[..., Any], parameters: dict[str, Any], exact: bool
    ) -> None:
        self.function, self.parameters, self.exact = function, parameters, exact
        self.cases = cases_of(parameters)
        self.recipe = Recipe(function, list(parameters.items()))

    @cached_property
    def about(self) -> About:
        """What is known of its result beforehand. This refuses what cannot be followed."""
        given = {f"{name}=": fingerprint(value)[:8] for name, value in self.parameters.items()}
        return {
            "function": getattr(self.function, "__qualname__", type(self.function).__name__),
            "parameters": {name: _readable(value) for name, value in self.parameters.items()},
            "exact": self.exact,
            "recipe": self.recipe.digest,
            "parts": given | self.recipe.parts,
            "causes": self.recipe.causes(),
        }

    def changes_since(self, old: About) -> list[str]:
        """The user's names, and the causes, that are not what they were for an earlier result."""
        if "causes" not in old:
            return ["plylab itself, which was an earlier release"]
        edited = []
        if old["recipe"] != self.recipe.digest:
            before, now = old["parts"], self.about["parts"]
            edited = [f"`{name}`" for name in now if before.get(name) != now[name]] or ["your code"]
        return edited + causes.changed(old["causes"])

    def rows(self, index: int) -> pd.DataFrame | None:
        """Compute one case."""
        return rows_of(self.function, self.parameters, self.cases[index])

    def compute(self, scraps: Path) -> tuple[pd.DataFrame, About]:
        """The table of all cases, and its description.

        Each case is kept in `scraps` as it ends. It gets the causes of those before it too, since a
        cache may spare it reading their files again.
        """
        refresh(self.function, self.parameters)
        tables, costs = list[pd.DataFrame | None](), list[dict[str, float]]()

        def described(cases: list[dict[str, float]]) -> About:
            found = causes.joined(self.about["causes"], watch.causes.copy())
            return self.about | provenance() | {"causes": found, "cases": cases}

        with watching.watching() as watch, running.progress_bar(len(self.cases), "case") as bar:
            for index in range(len(self.cases)):
                scrap, began = scraps / f"{index}.json", time.perf_counter()
                table: pd.DataFrame | None
                if scrap.exists() and result_files.is_current(scrap, self.recipe.digest):
                    saved, table = result_files.read(scrap)
                    watch.add(saved["causes"])
                    costs += saved["cases"]
                else:
                    table = self.rows(index)
                    seconds = round(time.perf_counter() - began, 2)
                    costs.append({"rows": 0 if table is None else len(table), "seconds": seconds})
                    if table is not None:
                        result_files.write(scrap, table, described(costs[-1:]))
                tables.append(table)
                bar.update()
        return join(tables), described(costs)


def note_quick(name: str) -> None:
    """Note that a result or a figure was made at quick effort."""
    _quick[workspace()].add(name)


def note_proper(name: str) -> None:
    """Note that a result has been made properly since."""
    _quick[workspace()].discard(name)


def require_proper(target: Path) -> None:
    """Refuse to write into `figures/` while quick numbers may be about."""
    quick = _quick[workspace()]
    if quick and target.resolve().is_relative_to(workspace() / "figures"):
        raise InputError(
            f'{target.name} is not saved, since this kernel holds numbers from effort="quick", '
            f"such as those of {min(quick)}: restart the kernel, and run all cells"
        )
