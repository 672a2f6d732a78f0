"""Slow experiments, computed once and kept with what they were computed from."""

import json
import os
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from plylab.errors import InputError, StoredFileError, one_of
from plylab.jit.fingerprint import refresh
from plylab.jobs import running
from plylab.store import result_files, table_text
from plylab.store.cases import cases_of, join, rows_of
from plylab.store.locks import in_turn, require_writable
from plylab.store.provenance import provenance
from plylab.store.rechecking import recheck
from plylab.store.result_files import About
from plylab.store.shelf import Shelf

EFFORTS = ("stored", "quick", "full")
CHECK = "PLYLAB_CHECK"  # set by `plylab reproduce --check`, to "exact" or "all"


def _readable(value: Any) -> Any:
    """A parameter for whoever reads the JSON file."""
    try:
        return json.loads(json.dumps(value, default=repr))
    except (TypeError, ValueError):
        return repr(value)


def _compute(
    function: Callable[..., Any], parameters: dict[str, Any], about: About, scraps: Path
) -> tuple[pd.DataFrame, About]:
    """The table of all cases, and its description. Each case is kept in `scraps` as it ends."""
    refresh(function, parameters)
    cases, tables, costs = cases_of(parameters), list[pd.DataFrame | None](), []
    with running.progress_bar(len(cases), "case") as bar:
        for index, case in enumerate(cases):
            scrap, began = scraps / f"{index}.json", time.perf_counter()
            if scrap.exists():
                saved, table = result_files.read(scrap)
                (cost,) = saved["cases"]
            else:
                table = rows_of(function, parameters, case)
                cost = {"rows": 0, "seconds": round(time.perf_counter() - began, 2)}
                if table is not None:
                    cost["rows"] = len(table)
                    result_files.write(scrap, table, about | provenance() | {"cases": [cost]})
            tables.append(table)
            costs.append(cost)
            bar.update()
    return join(tables), about | provenance() | {"cases": costs}


def _store(
    shelf: Shelf, function: Callable[..., Any], parameters: dict[str, Any], exact: bool, full: bool
) -> tuple[Path, bool]:
    """Compute as the only writer. Return the result's path, and False if another made it first."""
    if shelf.refusal:
        raise shelf.refusal
    scraps = shelf.local(shelf.recipe).with_suffix(".partial")
    about: About = {"recipe": shelf.recipe, "exact": exact}
    about["parameters"] = {name: _readable(value) for name, value in parameters.items()}
    require_writable(shelf.destination(full).parent)
    locks = shelf.data / "local" / "locks"
    with in_turn(locks / f"{scraps.stem}.lock"):
        if not full and (path := shelf.find()):
            return path, False
        table, about = _compute(function, parameters, about, scraps)
        with in_turn(locks / f"{shelf.name}.json.lock"):  # another recipe may want the same place
            path = shelf.destination(full)
            result_files.write(path, table, about)
        for case in scraps.glob("*.json"):  # first, so that a kill leaves none without its table
            case.unlink()
        shutil.rmtree(scraps, ignore_errors=True)
    return path, True


def _report(shelf: Shelf, path: Path, about: About, computed: bool) -> str:
    seconds = sum(case["seconds"] for case in about["cases"])
    line = (
        f"{'Stored' if computed else 'Loaded'} {path.relative_to(shelf.data.parent).as_posix()}: "
        f"computed on {about['date']} in {seconds:.0f} s."
    )
    if about["format"] == 1:
        line += (
            " It carries the looser check of format 1, which can miss an edit to a class or a "
            'module: effort="full" computes it again under the strict one.'
        )
        if shelf.refusal:
            line += f" Mend this first: {shelf.refusal}"
    return line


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
    parameters that are lists or ranges, and each of those becomes a column. Its code, and all the
    code and values of yours that it reaches, count as parameters.

    effort: "stored" loads, or else computes and keeps the result in `data/local`. "quick" computes
        and writes nothing. "full" computes again, into `data/results` unless that holds a result
        of this name from other parameters.
    exact: False where timing or a network makes runs differ. The rows then need `low` and `high`,
        by which `plylab reproduce --check` compares them.

    Interrupt drops the unfinished case and stops the cell. The same call goes on from there.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name):
        raise InputError(f"{name!r} cannot name a result: use letters, digits, - and _")
    if not callable(function):
        raise InputError(
            f"a value of type {type(function).__name__} is no experiment: give the function "
            "itself, and its arguments by name"
        )
    if one_of("effort", effort, EFFORTS) == "quick":
        table = join([rows_of(function, parameters, case) for case in cases_of(parameters)])
        return table_text.decode(*table_text.encode(table))
    shelf = Shelf(name, function, parameters)
    if os.environ.get(CHECK):
        if not shelf.holds(shelf.official):
            raise shelf.refusal or StoredFileError(
                f"{shelf.official} is missing, or was computed from other code or parameters"
            )
        if exact or os.environ[CHECK] == "all":
            recheck(function, parameters, shelf.official, exact)
    path, computed = None if effort == "full" else shelf.find(), False
    if path is None:
        path, computed = _store(shelf, function, parameters, exact, effort == "full")
    about, table = result_files.read(path)
    print(_report(shelf, path, about, computed))
    return table
