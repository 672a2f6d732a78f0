"""Plain values as text that keeps their types, and that is read back without running any code."""

import ast
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd


def _timestamp(text: str, unit: Any, zone: str | None = None) -> pd.Timestamp:
    moment = pd.Timestamp(text).as_unit(unit)
    return moment.tz_convert(zone) if zone else moment


def _array(values: list[Any], dtype: str, shape: tuple[int, ...]) -> Any:
    return np.array(values, dtype).reshape(shape)


def _scalar(value: Any, dtype: str) -> Any:
    return np.array(value, dtype)[()]


# For each type that Python has no literal for: how to make one, and the arguments that do.
_CALLS: dict[type, tuple[Callable[..., Any], Callable[[Any], tuple[Any, ...]]]] = {
    set: (set, lambda value: (sorted(value, key=write),)),
    date: (date.fromisoformat, lambda value: (value.isoformat(),)),
    datetime: (datetime.fromisoformat, lambda value: (value.isoformat(),)),
    timedelta: (timedelta, lambda value: (value.days, value.seconds, value.microseconds)),
    pd.Timestamp: (
        _timestamp,
        lambda value: (value.isoformat(), value.unit, *([str(value.tz)] if value.tz else [])),
    ),
    pd.Interval: (pd.Interval, lambda value: (value.left, value.right, value.closed)),
    np.ndarray: (_array, lambda value: (value.ravel().tolist(), str(value.dtype), value.shape)),
    np.generic: (_scalar, lambda value: (value.item(), str(value.dtype))),
}
_MAKERS = {kind.__name__: make for kind, (make, _) in _CALLS.items()}
_NAMES = {"nan": np.nan, "inf": np.inf, "pd.NA": pd.NA, "pd.NaT": pd.NaT}


def write(value: Any) -> str:
    """The text for `value`. Raises `TypeError` if `read` would not give the same value back."""
    kind = np.generic if isinstance(value, np.generic) else type(value)
    if value is None or kind in (bool, int, float, str, bytes):
        return repr(value)
    if value is pd.NA or value is pd.NaT:
        return "pd.NA" if value is pd.NA else "pd.NaT"
    if kind is dict:
        return "{" + ", ".join(f"{write(key)}: {write(item)}" for key, item in value.items()) + "}"
    if kind in (list, tuple):
        items = ", ".join(map(write, value))
        return f"[{items}]" if kind is list else f"({items}{',' * (len(value) == 1)})"
    if kind in _CALLS and not (kind is np.generic and type(value.item()) is type(value)):
        make, take_apart = _CALLS[kind]
        arguments = take_apart(value)
        if kind is set or repr(make(*arguments)) == repr(value):
            return f"{kind.__name__}({', '.join(map(write, arguments))})"
    raise TypeError(f"a value of type {type(value).__name__}")


def read(text: str) -> Any:
    """The value that `write` gave this text for."""
    return _value(ast.parse(text, mode="eval").body)


def _value(node: Any) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.List(items):
            return list(map(_value, items))
        case ast.Tuple(items):
            return tuple(map(_value, items))
        case ast.Dict(keys, items):
            return dict(zip(map(_value, keys), map(_value, items), strict=True))
        case ast.Call(ast.Name(name), arguments):
            return _MAKERS[name](*map(_value, arguments))
    return _NAMES[ast.unparse(node)]
