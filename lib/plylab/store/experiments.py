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
from plylab.store.cases import Case, cases_of, join, rows_of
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

    def run(self, case: Case) -> tuple[pd.DataFrame | None, About]:
        """The rows of one case, and their description with the causes met on the way."""
        began = time.perf_counter()
        with watching.watching() as watch:
            table = rows_of(self.function, self.parameters, case)
        seconds = round(time.perf_counter() - began, 2)
        cost = {"rows": 0 if table is None else len(table), "seconds": seconds}
        return table, self.about | provenance() | {"causes": watch.causes, "cases": [cost]}

    def compute(self, scraps: Path) -> tuple[pd.DataFrame, About]:
        """The table of all cases, and its description. Each case is kept in `scraps` as it ends."""
        refresh(self.function, self.parameters)
        tables, abouts = list[pd.DataFrame | None](), list[About]()
        with running.progress_bar(len(self.cases), "case") as bar:
            for index, case in enumerate(self.cases):
                scrap = scraps / f"{index}.json"
                table: pd.DataFrame | None
                if scrap.exists() and is_current(
                    result_files.read_about(scrap), self.recipe.digest
                ):
                    about, table = result_files.read(scrap)
                else:
                    table, about = self.run(case)
                    about["causes"] = causes.joined(self.about["causes"], about["causes"])
                    if table is not None:
                        result_files.write(scrap, table, about)
                tables.append(table)
                abouts.append(about)
                bar.update()
        found = causes.joined(*(about["causes"] for about in abouts))
        costs = [about["cases"][0] for about in abouts]
        return join(tables), self.about | provenance() | {"causes": found, "cases": costs}
