"""Slow experiments, computed once and kept with what they were computed from."""

import itertools
import os
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plylab.arena import jobs, result_files
from plylab.arena.provenance import provenance
from plylab.arena.recipes import describe, digest
from plylab.errors import InputError, StoredFileError, one_of
from plylab.files import workspace

EFFORTS = ("stored", "quick", "full")
CHECK = "PLYLAB_CHECK"  # set by `plylab reproduce --check`, to "exact" or "all"
SAMPLE_SECONDS = 3  # a check takes the cheapest case, and others while they cost less than this
Case = dict[str, Any]


def _cases(parameters: dict[str, Any]) -> list[Case]:
    """Every combination of the parameters that are lists or ranges."""
    axes = {name: values for name, values in parameters.items() if isinstance(values, list | range)}
    for name, values in axes.items():
        if not values:
            raise InputError(f"{name}={values!r} is empty: give at least one value")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _compute(function: Callable[..., Any], parameters: dict[str, Any], case: Case) -> pd.DataFrame:
    """The rows of one case, with its parameters as the first columns."""
    result = function(**parameters | case)
    rows = pd.DataFrame([dict(result)] if isinstance(result, dict | pd.Series) else result)
    rows = rows.reset_index(drop=not any(rows.index.names)).rename(columns=str)
    labels = {name: value if np.isscalar(value) else str(value) for name, value in case.items()}
    return pd.concat(
        [
            pd.DataFrame(labels, rows.index),
            rows.drop(columns=rows.columns.intersection(list(case))),
        ],
        axis=1,
    )


def _compute_all(
    function: Callable[..., Any],
    parameters: dict[str, Any],
    path: Path,
    about: dict[str, Any],
    scraps: Path,
) -> None:
    """Compute and store every case. Finished cases wait in `scraps`, for a stopped run."""
    cases, tables, costs = _cases(parameters), [], []
    with jobs.progress_bar(len(cases), "case") as bar:
        for index, case in enumerate(cases):
            scrap = scraps / f"{index}.json"
            if not scrap.exists():
                began = time.perf_counter()
                table = _compute(function, parameters, case)
                cost = {"rows": len(table), "seconds": round(time.perf_counter() - began, 2)}
                result_files.write(scrap, table, about | provenance() | {"cases": [cost]})
            saved = result_files.read_about(scrap)
            tables.append(result_files.read_table(scrap, saved))
            costs += saved["cases"]
            bar.update()
    result_files.write(path, pd.concat(tables), about | provenance() | {"cases": costs})
    shutil.rmtree(scraps)


def _agrees(stored: pd.DataFrame, fresh: pd.DataFrame, exact: bool) -> bool:
    """Exact rows are equal, but for `seconds`. Of others, the intervals in each row overlap."""
    if len(stored) != len(fresh):
        return False
    if not exact:
        apart = (fresh["low"].to_numpy() > stored["high"]) | (
            fresh["high"].to_numpy() < stored["low"]
        )
        return not apart.any()
    for name in fresh.columns.drop("seconds", errors="ignore"):
        if name not in stored:
            return False
        old, new = stored[name].reset_index(drop=True), fresh[name].reset_index(drop=True)
        if pd.api.types.is_numeric_dtype(old):
            if not np.allclose(old.astype(float), new.astype(float), rtol=1e-6, equal_nan=True):
                return False
        elif (old.fillna("").astype(str) != new.fillna("").astype(str)).any():
            return False
    return True


def _check(
    function: Callable[..., Any], parameters: dict[str, Any], path: Path, exact: bool
) -> None:
    about = result_files.read_about(path)
    table, cases = result_files.read_table(path, about), _cases(parameters)
    costs = np.array([case["seconds"] for case in about["cases"]])
    ends = np.cumsum([0] + [case["rows"] for case in about["cases"]])
    order = np.random.default_rng(0).permutation(len(cases))
    order = order[costs[order] < SAMPLE_SECONDS]
    sample = sorted({costs.argmin(), *order[costs[order].cumsum() < SAMPLE_SECONDS]})
    for index in sample:
        old, new = (
            table[ends[index] : ends[index + 1]],
            _compute(function, parameters, cases[index]),
        )
        if not _agrees(old, new, exact):
            raise StoredFileError(
                f"the code no longer gives the rows of {path}.\nStored:\n{old}\nNow:\n{new}"
            )
    print(f"Checked {len(sample)} of the {len(cases)} cases of {path.stem}.")


def stored(
    name: str,
    function: Callable[..., Any],
    /,
    *,
    effort: str = "stored",
    exact: bool = True,
    **parameters: Any,
) -> pd.DataFrame:
    """The result of `function(**parameters)`, loaded from `data/` if it was computed before.

    The function returns a row as a dict, or a DataFrame. It is called for every combination of the
    parameters that are lists or ranges, and each of those becomes a column. Its source, and the
    functions and constants that it refers to, count as parameters.

    effort: "stored" loads, or else computes and keeps the result in `data/local`. "quick" computes
        and writes nothing. "full" computes again, into `data/results` unless that holds a result
        of this name from other parameters.
    exact: False where timing or a network makes runs differ. The rows then need `low` and `high`,
        by which `plylab reproduce --check` compares them.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name):
        raise InputError(f"{name!r} cannot name a result: use letters, digits, - and _")
    if one_of("effort", effort, EFFORTS) == "quick":
        return pd.concat(
            [_compute(function, parameters, case) for case in _cases(parameters)], ignore_index=True
        )
    recipe, data = digest(repr(describe([function, parameters])))[:16], workspace() / "data"
    official, local = data / "results" / f"{name}.json", data / "local" / f"{name}-{recipe}.json"
    matches = official.exists() and result_files.read_about(official)["recipe"] == recipe
    path = official if matches or (effort == "full" and not official.exists()) else local
    if os.environ.get(CHECK):
        if not matches:
            raise StoredFileError(
                f"{official} is missing, or was computed from other code or parameters"
            )
        if exact or os.environ[CHECK] == "all":
            _check(function, parameters, official, exact)
    computes = effort == "full" or not path.exists()
    if computes:
        about: dict[str, Any] = {"recipe": recipe, "exact": exact, "parameters": parameters}
        _compute_all(function, parameters, path, about, local.with_suffix(".partial"))
    about = result_files.read_about(path)
    seconds = sum(case["seconds"] for case in about["cases"])
    print(
        f"{'Stored' if computes else 'Loaded'} {path.relative_to(data.parent).as_posix()}: "
        f"computed on {about['date']} in {seconds:.0f} s."
    )
    return result_files.read_table(path, about)
