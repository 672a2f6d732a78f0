"""Slow experiments, computed once and kept with what they were computed from."""

import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from plylab.errors import InputError, StoredFileError, one_of
from plylab.files import PathName, as_path
from plylab.fingerprint import causes, watching
from plylab.store import experiments, rechecking, result_files, table_text
from plylab.store.experiments import EFFORTS, Experiment, cases_of, join, note_quick, rows_of
from plylab.store.locks import in_turn, require_writable
from plylab.store.manifest import About
from plylab.store.result_files import ResultPaths

_NAME = re.compile(r"[\w-]+")


def _cost(about: About) -> str:
    return f"{about['date']} in {sum(case['seconds'] for case in about['cases']):.0f} s"


def _case(path: Path) -> str:
    """A result's parameters, by which it is told from others of its name."""
    with suppress(StoredFileError):
        given = result_files.read_about(path)["parameters"].items()
        return ", ".join(f"{name}={value!r}" for name, value in given)[:200] or "no parameters"
    return "a damaged file"


def _say_why(paths: ResultPaths, experiment: Experiment) -> None:
    """Tell what has changed since the latest result of this name, if there is one."""
    for path in paths.by_age()[:1]:
        with suppress(StoredFileError):
            old = result_files.read_about(path)
            print(
                f"Computing {paths.name} again. Changed: "
                f"{causes.in_words(experiment.changes_since(old))}. It was last computed on "
                f"{_cost(old)}, and that result stays in {paths.shown(path)}.",
                flush=True,
            )


def _store(paths: ResultPaths, experiment: Experiment, full: bool) -> tuple[Path, bool]:
    """Compute as the only writer. Return the result's path, and False if another made it first."""
    recipe, locks = experiment.about["recipe"], paths.local / "locks"
    scraps = paths.local / f"{paths.name}-{recipe}.partial"
    require_writable(paths.destination(experiment.about, full).parent)
    with in_turn(locks / f"{scraps.stem}.lock"):
        if (path := paths.current(recipe)) is None:
            _say_why(paths, experiment)
        elif not full:
            return path, False
        table, about = experiment.compute(scraps)
        with in_turn(locks / f"{paths.name}.json.lock"):  # another recipe may want the same place
            path = paths.destination(about, full)
            result_files.write(path, table, about)
        for case in scraps.glob("*.json"):  # first, so that a kill leaves none without its table
            case.unlink()
        shutil.rmtree(scraps, ignore_errors=True)
    return path, True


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
    parameters that are lists or ranges, and each of those becomes a column. The result is computed
    again when anything that it depends on has changed: your code and values, plylab's code, or a
    file or an environment variable that it read. The old one stays, for `pl.load_result`.

    effort: "stored" loads, or else computes and keeps the result in `data/local`. "quick" computes
        and writes nothing. "full" computes again, into `data/results` unless that holds an
        outdated result of this name.
    exact: False where timing or a network makes runs differ. The rows then need `low` and `high`,
        by which `plylab reproduce --check` compares them.

    Interrupt drops the unfinished case and stops the cell. The same call goes on from there.
    """
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a result: use letters, digits, - and _")
    if not callable(function):
        raise InputError(
            f"a value of type {type(function).__name__} is no experiment: give the function "
            "itself, and its arguments by name"
        )
    if one_of("effort", effort, EFFORTS) == "quick":
        table = join([rows_of(function, parameters, case) for case in cases_of(parameters)])
        note_quick(name)
        return table_text.decode(*table_text.encode(table))
    paths, experiment = ResultPaths(name), Experiment(function, parameters, exact)
    if os.environ.get(rechecking.CHECK):
        rechecking.check(paths, experiment)
    if rechecking.is_carrying() and paths.official.exists():
        rechecking.propose_result(experiment, paths.official)
        return result_files.read(paths.official)[1]
    full = effort == "full" or rechecking.is_carrying()
    path, computed = None if full else paths.current(experiment.recipe.digest), False
    if path is None:
        path, computed = _store(paths, experiment, full)
    about, table = result_files.read(path)
    watching.note(about["causes"])  # for an experiment that this one is part of
    experiments.note_proper(name)
    print(f"{'Stored' if computed else 'Loaded'} {paths.shown(path)}: computed on {_cost(about)}.")
    return table


def load_result(name: PathName) -> pd.DataFrame:
    """A table that `pl.stored` has kept, in any release, whatever has changed since.

    name: the name that it was stored under, for the newest of that name; or the path of its file.

    The table's `attrs` say what made it: its `parameters`, `date`, `versions` and `hardware`, and
    since version 0.3 its `function` and its `causes`. No code of the experiment's is needed or run.
    """
    paths = ResultPaths(str(name))
    if isinstance(name, str) and _NAME.fullmatch(name):
        found = paths.by_age()
        watching.note_file(paths.official, "path")
        watching.note_file(paths.local / f"{name}-????????????????-*.json", "pattern")
    else:
        path = as_path("name", name)
        path = path.with_suffix("").with_suffix(".json") if path.suffix == ".csv" else path
        found = [path] * path.is_file()
    if not found:
        raise StoredFileError(
            f"there is no result {str(name)!r}: give the name of one in {paths.data}, or the path "
            "of its .json file"
        )
    watching.note_file(found[0])
    about, table = result_files.read(found[0])
    of_the_file = ("table", "sha256", "layout", "dtypes", "parts")
    table.attrs = {key: value for key, value in about.items() if key not in of_the_file}
    print(f"Opened {paths.shown(found[0])}: computed on {_cost(about)}.")
    if older := found[1:]:
        print(f"It has {_case(found[0])}. Older ones open by their paths:")
        print(*(f"  {paths.shown(path)}: {_case(path)}" for path in older), sep="\n")
    return table
