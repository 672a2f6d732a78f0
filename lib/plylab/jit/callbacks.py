"""Calling a user's function, such as a heuristic, from inside a compiled search."""

import threading
import warnings
from collections.abc import Callable
from typing import Any

import numba

from plylab.jit.functions import CHECKED, explain, fingerprint, is_users, with_helpers
from plylab.jit.records import methods_of, record
from plylab.jit.upcalls import upcall

_compiled: dict[Any, Any] = {}  # by fingerprint: a `callback` method, or why there is none
_in_python: dict[int, Callable[..., float]] = {}  # by id: the functions that cannot be compiled
_records: dict[Any, Any] = {}
_lock = threading.Lock()

_call_python = upcall(lambda handle, *args: float(_in_python[handle](*args)))


def _python_callback(self: Any, first: Any, second: Any, third: Any) -> float:
    return _call_python(self.handle, first, second, third)


def _compile(function: Any, sample: tuple[Any, ...]) -> Callable[..., float] | str:
    twin = with_helpers(function)

    @numba.njit(**CHECKED)
    def compiled(first: Any, second: Any, third: Any) -> float:
        return float(twin(first, second, third))

    try:
        with warnings.catch_warnings(action="ignore"):
            compiled.compile(tuple(map(numba.typeof, sample)))
    except Exception as error:  # Numba raises many kinds for code that it does not know
        return explain(error)
    return lambda self, first, second, third: compiled(first, second, third)


def _callback(function: Any, sample: tuple[Any, ...], role: str) -> Callable[..., float]:
    if id(function) in _in_python:
        return _python_callback
    found = "it is not a plain function"
    if is_users(function):
        key = fingerprint(function), tuple(getattr(value, "ndim", 0) for value in sample)
        if key not in _compiled:
            _compiled[key] = _compile(function, sample)
        found = _compiled[key]
    if not isinstance(found, str):
        return found
    _in_python[id(function)] = function
    warnings.warn(
        f"the {role} {getattr(function, '__name__', function)} runs in Python, many times slower, "
        f"since Numba cannot compile it: {found}",
        stacklevel=2,
    )
    return _python_callback


def compile_callback(function: Any, host: Any, sample: tuple[Any, ...], role: str) -> Any:
    """The record of `host`, with `function` as its method `callback`, for arguments like `sample`.

    A function compiles once for each version of its code and of what it refers to.
    """
    function = getattr(function, "py_func", function)
    host.handle = id(function)
    with _lock:
        key = type(host), _callback(function, sample, role)
        if key not in _records:
            methods = methods_of(type(host)) | {"callback": key[1]}
            _records[key] = type(record(host, methods, version=len(_records)))
    return _records[key](*(getattr(host, name) for name in _records[key]._fields))
