"""Running a Python file many times in one process, each time with its own helper modules.

A helper is a module that the file imports from its own folder. Python keeps one module of each
name, so a run's helpers stand in `sys.modules` only while that run has the turn.
"""

import ast
import hashlib
import site
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, ClassVar

from plylab.fingerprint.watching import note_file
from plylab.jit import poll

Helpers = tuple[tuple[str, str], ...]  # a path within the folder; its text, or a binary's hash
_ENDINGS = ("/__init__.py", *EXTENSION_SUFFIXES, ".py")  # in Python's order


def imported_by(source: str, package: str = "") -> Iterator[str]:
    """Every name that `source` may import as a module, inside its functions too."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                with suppress(ImportError):  # relative, and outside any package
                    base = resolve_name("." * level + (module or ""), package)
                    yield from (f"{base}.{alias.name}" for alias in names)
            case ast.Call(
                ast.Name("__import__" | "import_module") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name)), *_],
            ):
                yield name


def _is_installed(name: str) -> bool:
    """Such a module wins over a helper, as it does where the folder comes last on the path."""
    places = [*site.getsitepackages(), site.getusersitepackages()]
    spec = PathFinder.find_spec(name, places)
    return name in {"plylab", *sys.stdlib_module_names} or bool(spec and spec.origin)


def read_helpers(folder: Path, names: Iterable[str]) -> Helpers:
    """Those of the named modules that lie in `folder`, and all there that they import in turn."""
    found, waiting, seen = dict[str, str](), list(names), set()
    for name in waiting:
        if not name or name in seen or _is_installed(name.partition(".")[0] or name):
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        if name.endswith(".*"):
            waiting += [name[:-1] + p.stem for p in folder.glob(name.replace(".", "/") + ".py")]
        files = (name.replace(".", "/") + ending for ending in _ENDINGS)
        if file := next((file for file in files if (folder / file).is_file()), None):
            note_file(folder / file)
            content = (folder / file).read_bytes()
            if not file.endswith(".py"):
                found[file] = hashlib.sha256(content).hexdigest()
                continue
            found[file] = decode_source(content)
            with suppress(SyntaxError):  # it is raised if the module is ever imported
                waiting += imported_by(found[file], ".".join(file.split("/")[:-1]))
    return tuple(sorted(found.items()))


@lru_cache(maxsize=256)
def _compiled(source: str, path: str) -> CodeType:
    return compile(source, path, "exec", dont_inherit=True)


class _HeldSource(SourceFileLoader):
    """Loads the text as it was read, whatever has become of the file."""

    def __init__(self, name: str, path: str, source: str) -> None:
        super().__init__(name, path)
        self.source = source

    def get_code(self, fullname: str) -> CodeType:
        return _compiled(self.source, self.path)


class Run:
    """One run of a file. Call what it defines only `with run.turn()`."""

    _lock: ClassVar = threading.RLock()
    _current: ClassVar["Run | None"] = None

    def __init__(self, path: str, source: str, helpers: Helpers) -> None:
        self._folder, self._helpers = Path(path).parent, dict(helpers)
        self._roots = {file.partition("/")[0].partition(".")[0] for file in self._helpers}
        self._modules: dict[str, ModuleType] = {}
        self.scope: dict[str, Any] = {}
        with self.turn():
            exec(_compiled(source, path), self.scope)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Let `import` find this run's helpers. Runs that have any wait for each other."""
        if not self._helpers:
            yield
            return
        while not self._lock.acquire(timeout=0.05):
            poll()
        try:
            outer, others = Run._current, self._exchange(self._modules)
            try:
                Run._current = self
                yield
            finally:
                Run._current, self._modules = outer, self._exchange(others)
        finally:
            self._lock.release()

    def _exchange(self, modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        """Put `modules` in the place of those with the helpers' names, and return those."""
        names = [name for name in sys.modules.copy() if name.partition(".")[0] in self._roots]
        taken = {name: sys.modules.pop(name) for name in names}
        sys.modules.update(modules)
        return taken

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Python's import system asks this first about each module."""
        if (run := cls._current) is None:
            return None
        stem = name.replace(".", "/")
        for file in (stem + ending for ending in _ENDINGS):
            if file in run._helpers:
                place = str(run._folder / file)
                held = _HeldSource(name, place, run._helpers[file])
                loader = held if file.endswith(".py") else None
                return spec_from_file_location(name, place, loader=loader)
        if any(file.startswith(f"{stem}/") for file in run._helpers):  # a package without __init__
            spec = ModuleSpec(name, None)
            spec.submodule_search_locations = [str(run._folder / stem)]
            return spec
        return None


sys.meta_path.insert(0, Run)
