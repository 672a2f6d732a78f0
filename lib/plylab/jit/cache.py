"""Compiled code, kept on disk under a digest of all that went into it.

Numba's own cache goes by the date of one file, so it would serve a search with an edited rule. This
one takes its place in the functions that Python calls. What those call is compiled into them.
"""

import io
import itertools
import os
import pickle
import secrets
import sys
from contextlib import suppress
from functools import cache
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite.binding import address_of_symbol
from numba import types
from numba.core import sigutils
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.typing.templates import builtin_registry

from plylab.fingerprint import library, machine_code, sources
from plylab.jit import cache_files

# Numba numbers its symbols from 1 in every process. Two different functions from two processes
# could then have one name, and the linker would take either for both.
FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))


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
        return str(kind).partition("(")[0], getattr(kind, "fields", ()), _all_spelled_out(kind)
    return str(kind)


def _all_spelled_out(kinds: Any) -> list[Any]:
    return [_spelled_out(kind) for kind in kinds]


@cache
def announce() -> None:
    """Say, once, why the user has to wait."""
    sys.stderr.write(cache_files.COMPILING)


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


class _Cache(NullCache):
    """What Numba asks before it compiles a function, and tells afterward."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher, self._keys = dispatcher, dict[Any, str | None]()

    def load_overload(self, signature: Any, context: Any) -> Any:
        kinds = sigutils.normalize_signature(signature)[0]
        key = self._keys[kinds] = key_of(self._dispatcher, _all_spelled_out(kinds))
        if content := key and cache_files.read(key):
            with suppress(ImportError, AttributeError):  # a module of the user's has gone
                imports, parts = _Reader(content, kinds).load()
                if not all(map(address_of_symbol, imports)):
                    context.refresh()  # which loads all of Numba, and takes longer than the rest
                return CompileResult._rebuild(context, *parts)
        announce()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        kinds = sigutils.normalize_signature(signature)[0]
        key, content = self._keys[kinds], io.BytesIO()
        if key and not result.library.has_dynamic_globals:  # an address holds in one process only
            with suppress(pickle.PicklingError, AttributeError):
                _Writer(content, kinds).dump((_imports(result), result._reduce()))
                cache_files.write(key, content.getvalue())


def kept(dispatcher: Any) -> Any:
    """A function under `njit`, which from now on keeps its code on disk."""
    if hasattr(dispatcher, "overloads"):  # which it has not, if Numba is switched off
        dispatcher._cache = _Cache(dispatcher)
    return dispatcher
