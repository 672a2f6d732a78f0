"""Calling a user's function, such as a heuristic, from inside a compiled search."""

import threading
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numba

from plylab.jit.decorators import DEBUGGING
from plylab.jit.fingerprint import fingerprint
from plylab.jit.functions import CHECKED, explain, unseeded, where, with_helpers
from plylab.jit.records import methods_of, record
from plylab.jit.sources import is_users
from plylab.jit.upcalls import upcall

Callback = Callable[..., float]

_compiled: dict[Any, Callback | str] = {}  # by fingerprint: a method, or why there is none
_in_python: dict[int, Callback] = {}  # by id: the functions that cannot be compiled
_records: dict[Any, Any] = {}
_lock = threading.Lock()
_COMPILED_ONLY = "your function fails when compiled, though not in Python: does it divide by zero?"


def _name(function: Any) -> str:
    return str(getattr(function, "__name__", function))


def _in_plain_python(function: Callback, *args: Any) -> float:
    """Call `function`, so that an index or a division that goes wrong names its line."""
    try:
        answer = function(*args)
    except (IndexError, ZeroDivisionError) as error:
        cause = f"{_name(function)} raised {type(error).__name__}{where(error)}: {error}"
        raise type(error)(cause) from error
    if answer is None:
        raise TypeError(f"{_name(function)} returned None: it must return a number on every path")
    return float(answer)


_call_python = upcall(lambda handle, *args: _in_plain_python(_in_python[handle], *args))


def _python_callback(self: Any, first: Any, second: Any, third: Any) -> float:
    return _call_python(self.handle, first, second, third)


def _compile(function: Any, sample: tuple[Any, ...]) -> Callback | str:
    twin = with_helpers(function)
    if DEBUGGING:
        return lambda self, *args: _in_plain_python(twin, *args)
    again = upcall(partial(_in_plain_python, twin))

    @numba.njit(**CHECKED)
    def compiled(first: Any, second: Any, third: Any) -> float:
        try:
            return float(twin(first, second, third))
        except Exception:  # compiled code knows no lines, so Python is to meet the fault too
            pass
        again(first, second, third)
        raise ZeroDivisionError(_COMPILED_ONLY)

    try:
        with warnings.catch_warnings(action="ignore"):
            compiled.compile(tuple(map(numba.typeof, sample)))
    except Exception as error:  # Numba raises many kinds for code that it does not know
        return explain(error)
    return lambda self, first, second, third: compiled(first, second, third)


def _callback(function: Any, sample: tuple[Any, ...], role: str) -> Callback:
    if id(function) in _in_python:
        return _python_callback
    found: Callback | str = "it is not a plain function"
    if is_users(function):
        key = fingerprint(function, local=True), tuple(getattr(v, "ndim", 0) for v in sample)
        if key not in _compiled:
            warn_if_unseeded(f"{role} {_name(function)}", function)
            _compiled[key] = _compile(function, sample)
        found = _compiled[key]
    if not isinstance(found, str):
        return found
    _in_python[id(function)] = function
    warnings.warn(
        f"the {role} {_name(function)} runs in Python, many times slower, "
        f"since Numba cannot compile it: {found}",
        stacklevel=2,
    )
    return _python_callback


def warn_if_unseeded(who: str, *functions: Any) -> None:
    """Say so if a user's function draws random numbers that no seed of ours can fix."""
    if place := next(unseeded(*functions), None):
        warnings.warn(
            f"the {who} is random outside the seed, so no seed will give its games again: {place}",
            stacklevel=2,
        )


def compile_callback(function: Any, host: Any, sample: tuple[Any, ...], role: str) -> Any:
    """The record of `host`, with `function` as its method `callback`, for arguments like `sample`.

    A function compiles once for each version of its code and of what it refers to.
    """
    function = getattr(function, "py_func", function)
    host.handle = id(function)
    with _lock:
        key = type(host), _callback(function, sample, role)
        if key not in _records:
            _records[key] = type(record(host, methods_of(type(host)) | {"callback": key[1]}))
    return _records[key](*(getattr(host, name) for name in _records[key]._fields))
