"""One call of `pl.stored`: computing its cases, and telling how it differs from an earlier one."""

import json
import re
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from plylab.fingerprint import causes, watching
from plylab.fingerprint.recipes import Recipe
from plylab.fingerprint.values import fingerprint, refresh
from plylab.jobs import running
from plylab.store import result_files
from plylab.store.cases import cases_of, join, rows_of
from plylab.store.provenance import provenance
from plylab.store.result_files import About
from plylab.store.result_paths import is_current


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
                if scrap.exists() and is_current(
                    result_files.read_about(scrap), self.recipe.digest
                ):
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
