"""Compiling the functions that users write, and telling when one has changed."""

import dis
import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

CHECKED: dict[str, Any] = {
    "_nrt": True,
    "boundscheck": True,
    "error_model": "python",
    "no_cfunc_wrapper": True,
}


def is_users(value: Any) -> bool:
    """Whether `value` is a plain function from outside plylab and the libraries Numba knows."""
    known = ("plylab", "numpy", "numba", "random")
    return isinstance(value, FunctionType) and str(value.__module__).split(".")[0] not in known


def names_in(code: CodeType) -> Iterator[str]:
    """Every global and attribute that `code` names, nested functions included."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def _globals_in(code: CodeType) -> Iterator[str]:
    yield from (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_in(constant)


@lru_cache(maxsize=1024)
def _global_names(code: CodeType) -> list[str]:
    return sorted(set(_globals_in(code)))


def references(function: FunctionType) -> dict[str, Any]:
    """The globals and enclosed variables that `function` reads."""
    scope = function.__globals__
    found = {name: scope[name] for name in _global_names(function.__code__) if name in scope}
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return found | {name: cell.cell_contents for name, cell in cells}


def fingerprint(*values: Any) -> str:
    """A digest of functions with the helpers and constants that compiling them would freeze."""
    digest, seen = hashlib.sha256(), set()

    def add(value: Any) -> None:
        if isinstance(value, FunctionType):
            if value not in seen:
                seen.add(value)
                add(value.__code__)
                add(value.__defaults__)
                add(tuple(references(value).items()) if is_users(value) else ())
        elif isinstance(value, CodeType):
            add((value.co_code, value.co_consts, value.co_names, value.co_varnames))
        elif isinstance(value, tuple | list):
            digest.update(b"%d(" % len(value))
            for item in value:
                add(item)
        elif isinstance(value, np.ndarray):
            add((value.shape, str(value.dtype), value.tobytes()))
        elif numba.extending.is_jitted(value):
            add(value.py_func)
        elif isinstance(value, dict):
            add(list(value.items()))
        elif isinstance(value, set | frozenset):
            add(sorted(map(repr, value)))
        elif not isinstance(value, ModuleType):
            digest.update(repr(value).encode())

    add(values)
    return digest.hexdigest()[:16]


def with_helpers(function: FunctionType, done: dict[Any, Any] | None = None) -> FunctionType:
    """A copy of a user's function whose helpers compile along with it, bounds-checked."""
    done = {} if done is None else done
    if function not in done:
        code = function.__code__
        scope = {"__builtins__": function.__globals__["__builtins__"]}
        scope["__name__"] = function.__module__
        cells = {name: CellType() for name in code.co_freevars}
        twin = FunctionType(code, scope, None, function.__defaults__, tuple(cells.values()))
        done[function] = twin
        register_jitable(**CHECKED)(twin)
        for name, value in references(function).items():
            if is_users(value):
                value = with_helpers(value, done)
            elif isinstance(value, list) and all(isinstance(item, int | float) for item in value):
                value = np.array(value)
            elif isinstance(value, list):
                value = tuple(value)
            if name in cells:
                cells[name].cell_contents = value
            else:
                scope[name] = value
    return done[function]


def explain(error: Exception) -> str:
    """The cause and the line from one of Numba's long compilation errors."""
    text = re.sub(r"\x1b\[\d*m", "", str(error))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    wrappers = ("Failed in", "- Resolution failure", "During:", "Pass ")
    cause = next((line for line in lines if not line.startswith(wrappers)), repr(error))
    for index, line in enumerate(lines):
        if line.startswith("File "):
            marked = [i for i in range(index, min(index + 5, len(lines))) if lines[i] == "^"]
            source = f" `{lines[marked[0] - 1]}`" if marked else ""
            return f"{cause} (at {line.split(', ')[-1].rstrip(':')}{source})"
    return cause
