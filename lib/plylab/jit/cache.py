"""Compiled code, kept on disk under a digest of all that went into it.

Numba's own cache goes by the date of one file, so it would serve a search with an edited rule. This
one takes its place in the functions that Python calls. What those call is compiled into them.

The folder holds code that is run, so it is the user's own and no part of a project that may be
shared. Whatever goes wrong with it only costs a compilation.
"""

import hashlib
import io
import itertools
import os
import pickle
import re
import secrets
import sys
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from llvmlite.binding import address_of_symbol
from numba import types
from numba.core import sigutils
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typing.templates import builtin_registry

from plylab.errors import StoredFileError
from plylab.files import discard, write_whole
from plylab.fingerprint import library, machine_code, sources

COMPILING = "plylab is compiling, which takes a few seconds. It keeps the result for next time.\n"
MOST_BYTES = 500_000_000
_OURS = re.compile(r"[0-9a-f]{32}\.compiled|\.[0-9a-f]{32}\.compiled\.\w+\.partial")
_LINKED_LATE = ".numba.unresolved$"  # a recursive call, which Numba leaves dangling in loaded code
_SEAL = 32  # bytes of SHA-256 before the content
_unweighed = MOST_BYTES  # bytes written since the folder was last held to its cap
# Numba numbers its symbols from 1 in every process. Two different functions from two processes
# could then have one name, and the linker would take either for both.
FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))


def folder() -> Path:
    """Where the cache is."""
    return Path(os.environ.get("PLYLAB_CACHE") or platformdirs.user_cache_dir("plylab", False))


def _seal(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def read(key: str) -> bytes | None:
    """What was written under this key, if it is there and whole."""
    path, sealed = folder() / f"{key}.compiled", b""
    with suppress(OSError):
        sealed = path.read_bytes()
        os.utime(path)  # those that are least recently used go first
    return sealed[_SEAL:] if sealed[:_SEAL] == _seal(key, sealed[_SEAL:]) else None


def write(key: str, content: bytes) -> None:
    """Keep `content`, if the folder takes it."""
    global _unweighed
    with suppress(OSError, StoredFileError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(folder() / f"{key}.compiled", _seal(key, content) + content)
        if (_unweighed := _unweighed + len(content)) > MOST_BYTES // 50:
            _unweighed = 0
            trim(MOST_BYTES - MOST_BYTES // 50)


def entries() -> list[tuple[Path, int]]:
    """The files of the cache with their sizes, the most recently used first."""
    found = []
    for path in folder().glob("*"):
        with suppress(OSError):  # another process may have removed it
            if _OURS.fullmatch(path.name):
                found.append((path.stat(), path))
    found.sort(key=lambda entry: -entry[0].st_mtime)
    return [(path, status.st_size) for status, path in found]


def trim(most: int) -> None:
    """Remove entries until at most so many bytes are left."""
    for path, size in entries():
        if (most := most - size) <= 0:
            discard(path)


@cache
def _toolchain() -> tuple[Any, ...]:
    """What turns functions into machine code: the compilers, the processor, and this folder."""
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    processor = cpu_target.target_context.codegen().magic_tuple()
    return versions, settings, processor, library.text_digest("jit/")


def _is_extended() -> bool:
    """Whether the user has taught Numba a function, which nothing that calls it would show."""
    templates = builtin_registry.functions
    return any(sources.is_users(getattr(each, "_overload_func", None)) for each in templates)


def key_of(*values: Any) -> str | None:
    """The name on disk of what is compiled from these values. None if it must not be kept."""
    return None if _is_extended() else machine_code.digest(_toolchain(), values)


def _spelled_out(kind: Any) -> Any:
    """A type, with the names of its fields. That of a record says what its methods are."""
    if isinstance(kind, types.BaseTuple):
        parts: Any = kind
        return (
            str(kind).partition("(")[0],
            getattr(kind, "fields", ()),
            [*map(_spelled_out, parts)],
        )
    return str(kind)


@cache
def announce() -> None:
    """Say, once, why the user has to wait."""
    sys.stderr.write(COMPILING)


class _Writer(pickle.Pickler):
    """It leaves out the types of the arguments, since a record's class exists in one process."""

    def __init__(self, file: io.BytesIO, kinds: tuple[Any, ...]) -> None:
        super().__init__(file)
        self._places = {id(kind): place for place, kind in enumerate(kinds)}

    def persistent_id(self, value: Any) -> int | None:
        return self._places.get(id(value))


class _Reader(pickle.Unpickler):
    """It puts this process's types in their places."""

    def __init__(self, content: bytes, kinds: tuple[Any, ...]) -> None:
        super().__init__(io.BytesIO(content))
        self._kinds = kinds

    def persistent_load(self, place: int) -> Any:
        return self._kinds[place]


def _imports(result: Any) -> list[str]:
    """The symbols that compiled code expects to find in its process."""
    module = result.library._final_module
    used = (*module.functions, *module.global_variables)
    return [each.name for each in used if each.is_declaration and not each.name.startswith("llvm.")]


def _provide(symbols: list[str], context: Any) -> None:
    """Load no more of Numba than has these symbols: its runtime is quick, and all of it is slow."""
    for load in (partial(rtsys.initialize, context), context.refresh):
        if not all(map(address_of_symbol, symbols)):
            load()


def _parts_of(result: Any) -> tuple[Any, ...]:
    """What rebuilds compiled code, less the empty environments of Numba's own functions.

    Those would only import their modules, one of which imports much of SciPy.
    """
    *parts, environments = result._reduce()
    needed = [e for e in environments if e.consts or not e.globals["__name__"].startswith("numba.")]
    return *parts, needed


class _Cache(NullCache):
    """What Numba asks before it compiles a function, and tells afterward."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher, self._keys = dispatcher, dict[Any, str | None]()

    def load_overload(self, signature: Any, context: Any) -> Any:
        kinds = sigutils.normalize_signature(signature)[0]
        key = self._keys[kinds] = key_of(self._dispatcher, [*map(_spelled_out, kinds)])
        if content := key and read(key):
            with suppress(ImportError, AttributeError):  # a module of the user's has gone
                imports, parts = _Reader(content, kinds).load()
                _provide(imports, context)
                return CompileResult._rebuild(context, *parts)
        announce()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        kinds = sigutils.normalize_signature(signature)[0]
        key, content = self._keys[kinds], io.BytesIO()
        if key and not result.library.has_dynamic_globals:  # an address holds in one process only
            with suppress(pickle.PicklingError, AttributeError):
                imports = _imports(result)
                if any(name.startswith(_LINKED_LATE) for name in imports):
                    return
                _Writer(content, kinds).dump((imports, _parts_of(result)))
                write(key, content.getvalue())


def kept(dispatcher: Any) -> Any:
    """A function under `njit`, which from now on keeps its code on disk."""
    if hasattr(dispatcher, "overloads"):  # which it has not, if Numba is switched off
        dispatcher._cache = _Cache(dispatcher)
    return dispatcher
