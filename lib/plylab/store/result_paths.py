"""Where in `data/` the results of a name lie, and where the next one is to go."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from plylab.errors import StoredFileError
from plylab.files import workspace
from plylab.fingerprint import causes
from plylab.fingerprint.values import fingerprint
from plylab.store import result_files
from plylab.store.result_files import About


def is_current(about: About, recipe: str) -> bool:
    """Whether today's code would give this result. Formats 1 and 2 hold too little to tell."""
    return "causes" in about and about["recipe"] == recipe and not causes.changed(about["causes"])


class ResultPaths:
    """A name has at most one `official` result, and any number in `local`."""

    def __init__(self, name: str) -> None:
        self.name, self.data = name, workspace() / "data"
        self.official, self.local = self.data / "results" / f"{name}.json", self.data / "local"

    def _all(self, recipe: str = "") -> Iterator[Path]:
        if self.official.exists():
            yield self.official
        pattern = re.escape(self.name) + r"-[0-9a-f]{16}(-[0-9a-f]{8})?"
        paths = sorted(self.local.glob(f"{self.name}-{recipe}*.json"))
        yield from (path for path in paths if re.fullmatch(pattern, path.stem))

    def current(self, recipe: str) -> Path | None:
        """The result of this recipe whose causes are unchanged, if there is one."""
        found = (p for p in self._all(recipe) if is_current(result_files.read_about(p), recipe))
        return next(found, None)

    def by_age(self) -> list[Path]:
        """All results of this name, the newest first."""

        def age(path: Path) -> tuple[str, bool, float]:
            date = "9999"  # a damaged one may be the newest
            with suppress(StoredFileError):
                date = result_files.read_about(path)["date"]
            return date, path != self.official, path.stat().st_mtime

        return sorted(self._all(), key=age, reverse=True)

    def destination(self, about: About, full: bool) -> Path:
        """Only a full run writes to `data/results`, and never over an outdated result."""
        if full and (not self.official.exists() or self.current(about["recipe"]) == self.official):
            return self.official
        return self.local / f"{self.name}-{about['recipe']}-{fingerprint(about['causes'])[:8]}.json"

    def shown(self, path: Path) -> str:
        """A path as messages give it."""
        root = self.data.parent
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
