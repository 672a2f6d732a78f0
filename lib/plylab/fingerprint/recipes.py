"""The user's side of a result, and those of its causes that can be told before it is computed."""

import dis
import os
from collections.abc import Iterator
from itertools import pairwise
from types import FunctionType, ModuleType
from typing import Any

from plylab.errors import InputError
from plylab.fingerprint import causes, library, sources
from plylab.fingerprint.causes import Causes
from plylab.fingerprint.values import survey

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
        return causes.of_code([*library.SHARED, *sorted(files)])
