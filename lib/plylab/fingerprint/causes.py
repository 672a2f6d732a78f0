"""What a result depends on: the user's recipe, and its causes in plylab, files and the environment.

A cause is a kind and a name, such as `file openings.txt`. A result keeps each of its causes with
the digest that it had, and is outdated once one of them has another.
"""

import dis
import hashlib
import os
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from plylab.errors import InputError
from plylab.files import shipped, workspace
from plylab.fingerprint import library, sources
from plylab.fingerprint.values import survey

Causes = dict[str, str]  # a digest for each
ABSENT = "absent"
UNSTEADY = "changed while it was in use"  # in place of a digest, and so never equal to one
_WORDS = {
    "code": "plylab's {}",
    "file": "the file {}",
    "folder": "the list of files in {}",
    "pattern": "which files match {}",
    "path": "whether {} exists",
    "variable": "the environment variable {}",
}
_BY_NAME = "import the module at the top of the cell, and use it by its name"
_OUTSIDE = "do that first, and pass on what it gives"
_UNFOLLOWED = {  # the ways to an input that leave no trace, and what to do instead
    **dict.fromkeys(["__import__", "importlib.import_module", "importlib.reload"], _BY_NAME),
    **dict.fromkeys(["importlib.util", "runpy", "sys.modules", "sys.path"], _BY_NAME),
    **dict.fromkeys(["argparse", "input", "sys.argv", "sys.stdin"], _OUTSIDE),
    **dict.fromkeys(["http.client", "httpx", "requests", "socket", "urllib.request"], _OUTSIDE),
    # These open files in compiled code, where Python does not hear of it.
    **dict.fromkeys(["cv2", "h5py", "onnxruntime", "polars", "pyarrow", "safetensors"], _OUTSIDE),
    **dict.fromkeys(
        ["os.popen", "os.system", f"{os.name}.system", "subprocess"],
        f"{_OUTSIDE}, or let the program play through pl.program",
    ),
}


def _roots() -> dict[str, Path]:
    """Folders that lie elsewhere on another machine."""
    return {"<plylab>": shipped("data") / "networks", "<project>": workspace()}


def portable(path: Path) -> str:
    """The name of a path in a cause. One that is relative stays so."""
    for name, root in _roots().items():
        if path.is_relative_to(root):
            return f"{name}/{path.relative_to(root).as_posix()}"
    return path.as_posix()


def path_of(cause: str) -> Path:
    """The file or folder that a cause names."""
    first, _, rest = (name := cause.partition(" ")[2]).partition("/")
    return _roots()[first] / rest if first.startswith("<") and first in _roots() else Path(name)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def present(cause: str) -> str:
    """The digest that a cause has now."""
    kind, _, name = cause.partition(" ")
    if kind == "code":
        return library.digest(name)
    if kind == "variable":
        return _hash(os.fsencode(os.environ[name])) if name in os.environ else ABSENT
    path = path_of(cause)
    try:
        if kind == "folder":
            return _hash(ascii(sorted(os.listdir(path))).encode())
        if kind == "pattern":
            return _hash(ascii(sorted(each.name for each in path.parent.glob(path.name))).encode())
        if kind == "path" or not path.is_file():  # reading a pipe would empty it
            return "there" if path.exists() else ABSENT
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return ABSENT


def of_code(parts: Iterable[str]) -> Causes:
    """These files or folders of plylab's as causes."""
    return {f"code {part}": library.digest(part) for part in parts}


def of_class(cls: type) -> Causes:
    """plylab's code behind an agent or a game of this class."""
    return of_code(file for base in cls.__mro__ for file in library.reached_from(base.__module__))


def joined(*all_causes: Causes) -> Causes:
    """All of them as one. A cause that had two digests gets `UNSTEADY`."""
    found: Causes = {}
    for causes in all_causes:
        for cause, digest in causes.items():
            found[cause] = digest if found.get(cause, digest) == digest else UNSTEADY
    return dict(sorted(found.items()))


def unsteady(causes: Causes) -> list[str]:
    """Those that changed while they were in use."""
    return [cause for cause, digest in causes.items() if digest == UNSTEADY]


def changed(causes: Causes) -> list[str]:
    """Those that are no longer what they were."""
    return [cause for cause, digest in causes.items() if present(cause) != digest]


def in_words(causes: Iterable[str], most: int = 6) -> str:
    """Causes for a message. What is no cause stays as it is."""
    pairs = ((cause, *cause.partition(" ")[::2]) for cause in causes)
    words = [_WORDS[kind].format(name) if kind in _WORDS else cause for cause, kind, name in pairs]
    return ", ".join(words[:most]) + f" and {len(words) - most} more" * (len(words) > most)


def _dotted_names(function: FunctionType) -> Iterator[str]:
    """What `function` takes from modules, under its full name, as in `sys.argv`."""
    code, known = function.__code__, sources.variables(function)
    for first, *rest in sources.chains(code):
        value = known.get(first)
        if isinstance(value, ModuleType):
            yield ".".join([value.__name__, *rest])
        elif callable(value):
            yield f"{getattr(value, '__module__', '')}.{getattr(value, '__name__', '')}"
        elif first not in known:
            yield first
    yield from (imported := sources.imports(code))
    for step, following in pairwise(dis.get_instructions(code) if imported else ()):
        loaded = step.argval[-1] if step.opname.count("FAST") == 2 else step.argval
        if following.opname in ("LOAD_ATTR", "LOAD_METHOD") and loaded in imported:
            yield f"{loaded}.{following.argval}"


def _require_followed(function: FunctionType) -> None:
    for name in _dotted_names(function):
        for way, remedy in _UNFOLLOWED.items():
            if f"{name}.".startswith(f"{way}."):
                raise InputError(
                    f"`{function.__qualname__}` uses {way}, so nothing would show that its input "
                    f"has changed: {remedy}"
                )


def _is_plylab(value: Any) -> bool:
    return isinstance(value, ModuleType) and value.__name__.partition(".")[0] == "plylab"


def _modules_used(function: FunctionType) -> Iterator[str]:
    """The homes of what `function` takes from plylab, as in `pl.train`."""
    for value in sources.references(function, _is_plylab).values():
        yield value.__name__ if _is_plylab(value) else str(getattr(value, "__module__", ""))
    yield from sources.imports(function.__code__)


class Recipe:
    """Some of the user's functions and values, with all that they refer to.

    It raises `InputError` if that cannot be told, or if plylab's code is not that of its files.
    """

    def __init__(self, *values: Any) -> None:
        library.require_as_loaded()
        self._survey = survey(*values)
        self.digest, self.parts = self._survey.digest, self._survey.parts

    def causes(self) -> Causes:
        """plylab's code that it leads to. Raises `InputError` for what cannot be followed."""
        found = self._survey
        named = set[str]().union(*(sources.names_in(each.__code__) for each in found.functions))
        for function in found.functions:
            if function.__name__ not in found.members - named:  # such as a module's own `main`
                _require_followed(function)
        modules = found.modules.union(*map(_modules_used, found.functions))
        files = [file for module in modules for file in library.reached_from(module)]
        return of_code([*library.SHARED, *sorted(files)])
