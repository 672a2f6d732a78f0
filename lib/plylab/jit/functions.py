"""Compiling the functions that users write, and saying why one cannot be."""

import linecache
import os
import random
import re
import traceback
from collections.abc import Iterator
from enum import Enum
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted, register_jitable

from plylab.fingerprint import sources
from plylab.fingerprint.sources import Chain, chains, functions_of, is_users, references

CHECKED: dict[str, Any] = {
    "_nrt": True,
    "boundscheck": True,
    "error_model": "python",
    "no_cfunc_wrapper": True,
}
# The same without counts of references, so several times as fast, but unable to make an array.
BRISK = CHECKED | {"_nrt": False, "forceinline": True}
_CAUSES = {  # Numba's words, and plainer ones
    r"No implementation of function Function\(<(?:built-in )?function (\w+)": (
        r"Numba cannot call `\1` with these arguments, or it calls itself"
    ),
    "yield in a closure": "a generator, as in `any(… for …)`, must be written as a loop",
    r"Unknown attribute '(\w+)' of type \w+_v[0-9a-f]+\(": (
        r"`self.\1` is not a number, an array or a tuple of numbers that the game has by then, "
        "nor a plain method"
    ),
    "LOAD_SUPER_ATTR|global name 'super'": (
        "in place of super(), name the class, as in pl.Y.play(self, position, seat, move)"
    ),
}


def _is_namespace(value: Any) -> bool:
    """Whether compiled code is to take attributes of `value`, as in `mine.f` or `pl.Y.play`."""
    if isinstance(value, ModuleType):
        return sources.is_users_module(value) or value.__name__ == "plylab"
    return type(value) is type and not issubclass(value, Enum | np.generic | int | float | tuple)


def with_helpers(function: FunctionType, options: Any = CHECKED, done: Any = None) -> FunctionType:
    """A copy of `function` that compiles under `options`, with what it refers to as it is now."""
    done = {} if done is None else done
    if function not in done:
        code = function.__code__
        scope = {"__builtins__": function.__globals__["__builtins__"]}
        scope["__name__"] = "__main__"  # which Numba imports when it loads kept code
        cells = {name: CellType() for name in code.co_freevars}
        twin = FunctionType(code, scope, None, None, tuple(cells.values()))
        done[function] = twin
        twin.__defaults__ = _frozen(function.__defaults__, False, options, done)
        register_jitable(**options)(twin)
        found = references(function, _is_namespace)
        for chain, value in found.items():
            if not any(chain[:length] in found for length in range(1, len(chain))):
                is_method = (
                    len(chain) > 1 and isinstance(value, FunctionType) and "." in value.__qualname__
                )
                _bind(scope, chain, _frozen(value, is_method, options, done))
        for name, cell in cells.items():
            cell.cell_contents = scope.pop(name, None)
    return done[function]


def _holds_jitted(value: Any) -> bool:
    return is_jitted(value) or (isinstance(value, tuple) and any(map(_holds_jitted, value)))


def _frozen(value: Any, is_method: bool, options: Any, done: Any) -> Any:
    if is_method or is_users(value):
        return with_helpers(value, options, done)
    if is_jitted(value) and is_users(value.py_func):
        return _jitted_anew(value, done)
    if isinstance(value, list):
        numbers = all(isinstance(item, int | float) for item in value)
        return (
            np.array(value)
            if numbers
            else tuple(_frozen(item, False, options, done) for item in value)
        )
    if isinstance(value, tuple) and _holds_jitted(value):
        items = (_frozen(item, False, options, done) for item in value)
        return getattr(value, "_make", tuple)(items)
    return value.copy() if isinstance(value, np.ndarray) else value


def _jitted_anew(old: Any, done: Any) -> Any:
    """A user's own `@njit` function again, since that one holds its constants as they once were."""
    if old not in done:
        is_outermost, twin = old.py_func not in done, with_helpers(old.py_func, CHECKED, done)
        new = done.setdefault(old, numba.jit(locals=old.locals, **old.targetoptions)(twin))
        if is_outermost and not old._can_compile:  # it was given signatures
            for signature in old.nopython_signatures:
                new.compile(signature)
            new.disable_compile()
    return done[old]


def _bind(scope: dict[str, Any], chain: Chain, value: Any) -> None:
    """Let `a.b.c` be `value`. Numba takes attributes of modules only, so `a` and `b` are such."""
    for name in chain[:-1]:
        scope = vars(scope.setdefault(name, ModuleType(name)))
    scope[chain[-1]] = value


def helpers_of(*functions: Any) -> list[FunctionType]:
    """These functions, and those of the user's that they call, however indirectly."""
    found = list(dict.fromkeys(functions))
    for function in found:
        values = references(function, _is_namespace).values() if is_users(function) else ()
        for value in (v.py_func if is_jitted(v) else v for v in values):
            if is_users(value) and value not in found:
                found.append(value)
    return found


def outline(function: FunctionType) -> tuple[Any, ...]:
    """What decides whether `function` compiles: its helpers' code, and their values' types."""
    return tuple(
        (helper.__code__, *map(type, references(helper, _is_namespace).values()))
        for helper in helpers_of(function)
    )


def _functions_behind(thing: Any) -> list[Any]:
    """The functions that calling `thing`, or one of its methods, may run."""
    if isinstance(thing, partial | MethodType):
        return _functions_behind(thing.func if isinstance(thing, partial) else thing.__self__)
    if isinstance(thing, FunctionType):
        return [thing]
    return [f for cls in type(thing).__mro__ for f in functions_of(cls) if f.__name__ != "__init__"]


def unseeded(*things: Any) -> Iterator[str]:
    """The places in which these functions or objects draw from a generator of their own."""
    generators = (random.Random, np.random.RandomState, np.random.Generator)
    functions = [f for thing in things for f in _functions_behind(thing) if is_users(f)]
    for function in helpers_of(*functions):
        code = function.__code__
        found = references(function, lambda value: isinstance(value, ModuleType))
        for chain, value in found.items():
            line = min((n for c, n in chains(code).items() if c[: len(chain)] == chain), default=0)
            is_fresh = value is np.random.default_rng
            is_fresh = is_fresh and "default_rng()" in linecache.getline(code.co_filename, line)
            if is_fresh or isinstance(getattr(value, "__self__", value), generators):
                yield f"{function.__name__} uses `{'.'.join(chain)}` at line {line}"


def where(error: BaseException) -> str:
    """The last line of the user's code that an error passed through, as ` at line 3, `…``."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if sources.is_users_file(frame.filename)]
    inside = f" in {own[-1].name}" if len(own) > 1 else ""
    return f"{inside} at line {own[-1].lineno}, `{own[-1].line}`" if own else ""


def explain(error: Exception) -> str:
    """The cause and the line from one of Numba's long compilation errors."""
    text = re.sub(r"\x1b\[\d*m", "", str(error))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    wrappers = ("Failed in", "- Resolution failure", "During:", "Pass ")
    cause = next((line for line in lines if not line.startswith(wrappers)), repr(error))
    for pattern, plain in _CAUSES.items():
        if found := re.search(pattern, text):
            cause = found.expand(plain)
    for index, line in enumerate(lines):
        if line.startswith("File ") and os.path.join("plylab", "jit") not in line:
            marked = [i for i in range(index, min(index + 5, len(lines))) if lines[i] == "^"]
            source = f" `{lines[marked[0] - 1]}`" if marked else ""
            return f"{cause} (at {line.split(', ')[-1].rstrip(':')}{source})"
    return cause
