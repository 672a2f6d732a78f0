"""Running a user's function in Python, to see what it works out and where it goes wrong."""

import linecache
import math
import sys
from collections.abc import Callable
from numbers import Real
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from plylab.errors import InputError
from plylab.fingerprint.sources import is_users_file
from plylab.jit.functions import where


class Trace(NamedTuple):
    """One call of a function."""

    args: tuple[Any, ...]
    answer: Any
    terms: dict[str, float]  # the numbers in its variables when it returned
    place: str  # the line at which it did


def name_of(function: Any) -> str:
    """What a message calls a function."""
    return str(getattr(function, "__name__", repr(function)))


def traced(function: Callable[..., Any], *args: Any) -> Trace:
    """Call `function`, and look at it as it returns. Under a profiler there is nothing to see."""
    terms, place = dict[str, float](), ""

    def look(frame: FrameType, event: str, answer: Any) -> None:
        nonlocal terms, place
        code, line = frame.f_code, frame.f_lineno
        if event == "return" and is_users_file(code.co_filename):  # the outermost returns last
            own = {name: frame.f_locals.get(name) for name in code.co_varnames[code.co_argcount :]}
            terms = {name: float(value) for name, value in own.items() if isinstance(value, Real)}
            place = f" at line {line}, `{linecache.getline(code.co_filename, line).strip()}`"

    if sys.getprofile() is not None:
        return Trace(args, function(*args), terms, place)
    sys.setprofile(look)
    try:
        answer = function(*args)
    finally:
        sys.setprofile(None)
    return Trace(args, answer, terms, place)


def _given(args: tuple[Any, ...]) -> str:
    return "".join(f". It was given {arg!r}" for arg in args if isinstance(arg, tuple))


def in_plain_python(function: Callable[..., Any], low: float, high: float, *args: Any) -> float:
    """The number from `low` to `high` that `function` returns, or an error that names its line."""
    try:
        answer = function(*args)
    except Exception as error:
        kind = type(error).__name__
        error.args = (f"{name_of(function)} raised {kind}{where(error)}: {error}{_given(args)}",)
        raise
    is_number = hasattr(answer, "__float__") and math.prod(getattr(answer, "shape", ())) == 1
    if is_number and low <= float(answer) <= high:
        return float(answer)
    with np.errstate(all="ignore"):
        place = traced(function, *args).place
    shown = "NaN" if is_number and math.isnan(answer) else answer if is_number else repr(answer)
    span = f"from {low:g} to {high:g}" if high < math.inf else "on every path"
    cause = f"{name_of(function)} returned {shown}{place}: it must return a number {span}"
    raise (InputError if is_number else TypeError)(cause + _given(args))
