"""Noting the causes of a computation while it runs.

Python's audit hook tells of each file that is opened. It says nothing of `os.stat` and
`os.environ`, so those are wrapped while anything is watched. Only what the user's code asks for
counts: plylab's loaders say themselves what they read, by `note_file`.
"""

import inspect
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any

from plylab.errors import InputError
from plylab.files import PathName
from plylab.fingerprint import causes, sources
from plylab.fingerprint.causes import Causes

# What these read is code, or the state of the machine.
_HOUSEKEEPING = {"importlib", "_frozen_importlib", "linecache", "numba", "plylab", "tempfile"}
_DEVICES = ("/dev/", "/proc/", "/sys/")


class Watch:
    """The causes that have been met so far."""

    def __init__(self) -> None:
        self.causes: Causes = {}
        self.made: set[str] = set()  # the files, folders and variables that it has set itself
        self.folder = os.getcwd()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """A block that has no bearing on the result."""
        before = self.causes.copy()
        yield
        self.causes = before

    def _has_made(self, cause: str) -> bool:
        if not self.made or cause.startswith(("code ", "variable ")):
            return cause in self.made
        path = Path(os.path.abspath(causes.path_of(cause)))
        return not self.made.isdisjoint(map(str, (path, *path.parents)))

    def add(self, found: Causes) -> None:
        for cause, digest in found.items():
            if not self._has_made(cause) and self.causes.setdefault(cause, digest) != digest:
                self.causes[cause] = causes.UNSTEADY


_here: ContextVar[tuple[Watch, ...]] = ContextVar("watches", default=())
_everywhere: list[Watch] = []
_all: list[Watch] = []
_lock = threading.Lock()


def active() -> tuple[Watch, ...]:
    """All that want to know the causes of what this thread does."""
    return (*_everywhere, *_here.get())


def note(found: Causes) -> None:
    """Add causes to all that is being watched."""
    for watch in active():
        watch.add(found)


def note_class(cls: type) -> None:
    """Note that an agent or a game of this class is in use."""
    if active():
        note(causes.of_class(cls))


def note_file(name: PathName, kind: str = "file") -> None:
    """Note that a file is read; or a "folder" is listed; or a "path" is looked for."""
    whole = os.path.abspath(name)
    for watch in active():
        if not whole.startswith(_DEVICES):
            path = Path(name if os.getcwd() == watch.folder else whole)
            cause = f"{kind} {causes.portable(path)}"
            watch.add({cause: causes.present(cause)})


def _note_made(name: str) -> None:
    """What is only made if it is missing stays a cause, since it may be edited by hand."""
    for watch in active():
        if watch.causes.pop(f"path {causes.portable(Path(name))}", None) != causes.ABSENT:
            watch.made.add(os.path.abspath(name))


def _is_for_the_user(through_libraries: bool) -> bool:
    """Whether the user's code is behind the call that this module has heard of."""
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_filename == __file__:
        frame = frame.f_back
    while frame:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in _HOUSEKEEPING:
            return False
        if sources.is_users_file(frame.f_code.co_filename):
            return True
        if through_libraries and frame.f_globals.get("__name__") == "concurrent.futures.thread":
            return True  # as in `pool.map(pd.read_csv, paths)`
        if not (through_libraries or package in sys.stdlib_module_names):
            return False
        frame = frame.f_back
    return False


def _opens(name: str, _: Any, flags: int) -> None:
    if flags & os.O_TRUNC or (flags & os.O_CREAT and not os.path.lexists(name)):
        _note_made(name)
    elif not flags & os.O_WRONLY and not os.path.isdir(name):
        _reads(name)


def _reads(name: str, kind: str = "file") -> None:
    if _is_for_the_user(True) and sources.is_users_file(os.path.abspath(name)):
        note_file(name, kind)


def _makes_folder(name: str, *_: Any) -> None:
    if not os.path.lexists(name):
        _note_made(name)


def _renames(name: str, target: Any, *_: Any) -> None:
    if any(os.path.abspath(name) in watch.made for watch in active()):
        _note_made(os.fsdecode(target))


def _downloads(url: str, *_: Any) -> None:
    if _is_for_the_user(True):
        raise InputError(f"nothing would show that {url} has changed: download it to a file first")


_EVENTS: dict[str, Callable[..., None]] = {
    "open": _opens,
    "sqlite3.connect": _reads,
    "os.listdir": partial(_reads, kind="folder"),
    "os.scandir": partial(_reads, kind="folder"),
    "os.mkdir": _makes_folder,
    "os.rename": _renames,
    "urllib.Request": _downloads,
}


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if _all and event in _EVENTS and not isinstance(arguments[0], int):  # which is open already
        _EVENTS[event](os.fsdecode(arguments[0] or "."), *arguments[1:])


# On Windows, those of `os.path` do not go through `os.stat`.
_LOOKUPS: dict[Any, Any] = {(os, "stat"): os.stat} | {
    (os.path, name): getattr(os.path, name) for name in ("exists", "isdir", "isfile")
}
_PlainEnvironment = type(os.environ)


def _watched(lookup: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(lookup)
    def look(path: Any, *args: Any, **options: Any) -> Any:
        if isinstance(path, str | os.PathLike) and _is_for_the_user(False):
            note_file(path, "path")
        return lookup(path, *args, **options)

    return look


def _heard(save: Callable[..., Any]) -> Callable[..., Any]:
    """`torch.save` writes in C++, where Python does not hear of it."""

    @wraps(save)
    def noted(obj: Any, f: Any, *args: Any, **options: Any) -> Any:
        if isinstance(f, str | os.PathLike):
            _note_made(os.fspath(f))
        return save(obj, f, *args, **options)

    return noted


class _WatchedEnvironment(_PlainEnvironment):  # type: ignore[misc, valid-type]
    def __getitem__(self, name: str) -> Any:
        if _is_for_the_user(False):
            note({f"variable {name}": causes.present(f"variable {name}")})
        return super().__getitem__(name)

    def __setitem__(self, name: str, value: str) -> None:
        for watch in active():
            watch.made.add(f"variable {name}")
        super().__setitem__(name, value)


@cache
def _listen() -> None:
    sys.addaudithook(_hear)  # Python cannot remove one


def _wrap_or_unwrap() -> None:
    with _lock:
        _listen()
        for (module, name), lookup in _LOOKUPS.items():
            setattr(module, name, _watched(lookup) if _all else lookup)
        if save := getattr(sys.modules.get("torch"), "save", None):
            plain = inspect.unwrap(save)
            sys.modules["torch"].save = _heard(plain) if _all else plain  # type: ignore[attr-defined]
        os.environ.__class__ = _WatchedEnvironment if _all else _PlainEnvironment


@contextmanager
def watching(*, all_threads: bool = True) -> Iterator[Watch]:
    """Gather the causes of what this block does: on all threads, or on its own."""
    watch = Watch()
    with ExitStack() as undo:
        undo.callback(_wrap_or_unwrap)
        for watches in (_all, _everywhere) if all_threads else (_all,):
            watches.append(watch)
            undo.callback(watches.remove, watch)
        if not all_threads:
            undo.callback(_here.reset, _here.set((*_here.get(), watch)))
        _wrap_or_unwrap()
        yield watch
