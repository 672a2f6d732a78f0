"""Calling a user's function, such as a heuristic, from inside a compiled search."""

import threading
import warnings
from collections.abc import Callable
from typing import Any

import numba

from plylab.jit.functions import CHECKED, explain, fingerprint, is_users, with_helpers
from plylab.jit.records import methods_of, record
from plylab.jit.upcalls import upcall

_models: dict[Any, Any] = {}
_lock = threading.Lock()


def _in_python(function: Callable[..., float]) -> Any:
    call = upcall(lambda *args: float(function(*args)))
    return numba.njit(**CHECKED)(lambda first, second, third: call(first, second, third))


def _compile(function: Any, sample: tuple[Any, ...], role: str) -> Any:
    """Compile `function` for arguments like `sample`; failing that, wrap it as it is."""
    cause = "it is not a plain function"
    if is_users(function):
        twin = with_helpers(function)

        @numba.njit(**CHECKED)
        def compiled(first: Any, second: Any, third: Any) -> float:
            return float(twin(first, second, third))

        try:
            with warnings.catch_warnings(action="ignore"):
                compiled.compile(tuple(map(numba.typeof, sample)))
        except Exception as error:  # Numba raises many kinds for code that it does not know
            cause = explain(error)
        else:
            return compiled
    name = getattr(function, "__name__", repr(function))
    warnings.warn(
        f"the {role} {name} runs in Python, many times slower, since Numba cannot compile it: "
        f"{cause}",
        stacklevel=2,
    )
    return _in_python(function)


def compile_callback(function: Any, host: Any, sample: tuple[Any, ...], role: str) -> Any:
    """The record of `host`, with `function` as its method `callback` of three arguments.

    A function compiles once for each version of its code and of what it refers to.
    """
    function = getattr(function, "py_func", function)
    with _lock:
        shapes = tuple(getattr(value, "ndim", 0) for value in sample)
        key = (type(host), fingerprint(function) if is_users(function) else function, shapes)
        if key not in _models:
            compiled = _compile(function, sample, role)

            def callback(self: Any, first: Any, second: Any, third: Any) -> float:
                return compiled(first, second, third)

            methods = methods_of(type(host)) | {"callback": callback}
            _models[key] = type(record(host, methods, version=len(_models)))
    cls = _models[key]
    return cls(*(getattr(host, name) for name in cls._fields))
