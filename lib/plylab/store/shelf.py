"""Where in `data/` an experiment's result lies, or is to go."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from plylab.errors import InputError
from plylab.files import workspace
from plylab.jit.fingerprint import fingerprint
from plylab.store import result_files
from plylab.store.recipes import loose_recipe


class Shelf:
    """The places of one call's result: under its `recipe`, or the looser one of format 1."""

    def __init__(self, name: str, function: Callable[..., Any], parameters: dict[str, Any]) -> None:
        self.name, self.data = name, workspace() / "data"
        self.official = self.data / "results" / f"{name}.json"
        self.loose_recipe = loose_recipe(function, parameters)
        self.recipe: str | None = None
        self.refusal: InputError | None = None  # why there is no recipe; format 1 still opens
        try:
            self.recipe = fingerprint(function, list(parameters.items()))
        except InputError as error:
            self.refusal = error

    def local(self, recipe: str | None) -> Path:
        return self.data / "local" / f"{self.name}-{recipe}.json"

    def holds(self, path: Path) -> bool:
        """Whether `path` is a result of this call."""
        if not path.exists():
            return False
        about = result_files.read_about(path)
        return about["recipe"] == (self.loose_recipe if about["format"] == 1 else self.recipe)

    def find(self) -> Path | None:
        """The finished result, if there is one: of the latest format, and else the official one."""
        places = (self.official, self.local(self.recipe), self.local(self.loose_recipe))
        found = filter(self.holds, places)
        return max(found, key=lambda path: result_files.read_about(path)["format"], default=None)

    def destination(self, full: bool) -> Path:
        """Only a full run writes to `data/results`, and never over another recipe's result."""
        free = full and (not self.official.exists() or self.holds(self.official))
        return self.official if free else self.local(self.recipe)
