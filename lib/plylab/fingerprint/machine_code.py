"""A digest of all that Numba would compile into a function: the name of its code on disk.

It goes by the functions and constants as they are in memory, whoever wrote them, and so needs no
file's date or text. Unlike a fingerprint, it holds for one version of Python only.
"""

import hashlib
import inspect
import sys
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from plylab.fingerprint import sources

_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, range, slice, np.dtype)
_VERSIONED = {"numba", "numpy", *sys.stdlib_module_names}  # the cache goes by their versions


class _UnknownError(Exception):
    """Nothing would show that this value has changed."""


def digest(*values: Any) -> str | None:
    """Of these values and all that they refer to; None if some of that cannot be told."""
    try:
        return hashlib.sha256(ascii(_described(values, {})).encode()).hexdigest()[:32]
    except _UnknownError:
        return None


def _is_versioned(module: Any) -> bool:
    found = sys.modules.get(str(module))
    is_named = str(module).partition(".")[0] in _VERSIONED
    return is_named and found is not None and not sources.is_users_module(found)


def _is_namespace(value: Any) -> bool:
    return isinstance(value, ModuleType) and not (
        sys.modules.get(value.__name__) is value and _is_versioned(value.__name__)
    )


def _described(value: Any, seen: dict[int, int]) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        content = hashlib.sha256(value.tobytes()).hexdigest()
        return repr(value.dtype), value.shape, value.strides, content
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, tuple | list):
        return _class(type(value), seen), [_described(item, seen) for item in value]
    if isinstance(value, dict):
        return [_described(pair, seen) for pair in value.items()]
    if isinstance(value, set | frozenset):
        return sorted(ascii(_described(item, seen)) for item in value)
    if isinstance(value, Enum):
        return _class(type(value), seen), value.name
    if isinstance(value, type):
        return _class(value, seen)
    if isinstance(value, CodeType):
        names = value.co_qualname, value.co_names, value.co_varnames, value.co_freevars
        body = value.co_code, value.co_exceptiontable, _described(value.co_consts, seen)
        return names, value.co_argcount, value.co_flags, body
    if hasattr(value, "targetoptions") and hasattr(value, "overloads"):  # under `njit`
        options = str(value.locals), _described(value.targetoptions, seen)
        return options, _function(value.py_func, seen)
    if sources.is_users(value) or (
        isinstance(value, FunctionType) and value.__code__.co_filename.startswith(sources.PLYLAB)
    ):
        return _function(value, seen)
    return _of_a_library(value)


def _function(function: FunctionType, seen: dict[int, int]) -> Any:
    if name := vars(function).get("symbol"):  # compiled code only calls it, whatever it says
        return name
    if id(function) in seen:
        return seen[id(function)]
    seen[id(function)] = len(seen)
    found = sources.references(function, _is_namespace)
    return _described((function.__code__, function.__defaults__, sorted(found.items())), seen)


def _class(cls: type, seen: dict[int, int]) -> Any:
    if issubclass(cls, Enum):
        return cls.__name__, _described({member.name: member.value for member in cls}, seen)
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return cls.__name__, cls._fields, _described(getattr(cls, "_field_defaults", {}), seen)
    if issubclass(cls, BaseException) and cls.__module__.startswith("plylab."):
        return cls.__module__, cls.__name__
    return _of_a_library(cls)


def _of_a_library(value: Any) -> str:
    """The name of something that NumPy, Numba or Python offers."""
    if isinstance(value, ModuleType) and not _is_namespace(value):
        return value.__name__
    if type(value).__module__.startswith("numba.core.types."):
        return str(value)
    if isinstance(value, np.ufunc) and any(value is each for each in vars(np).values()):
        return value.__name__
    if isinstance(value, type) or inspect.isroutine(value):
        owner = value if getattr(value, "__module__", None) else type(getattr(value, "__self__", 0))
        if _is_versioned(owner.__module__):
            return f"{owner.__module__}.{value.__qualname__}"
    raise _UnknownError
