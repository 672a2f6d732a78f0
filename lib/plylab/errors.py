"""The errors that plylab raises, and the checks on arguments that raise them."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """A bad value. The message names the input, the cause and the way out."""


class UnreadableMoveError(InputError):
    """Text that names no move of the game."""


class IllegalMoveError(InputError):
    """A move that the rules forbid in this position."""


class FoulError(IllegalMoveError):
    """An agent's answer is one of the game's moves, but the rules forbid it here."""


class RulesError(InputError):
    """A fault in a game's own code."""


class StoredFileError(InputError):
    """A stored result or run that is damaged, or belongs to something else."""


class OutOfTimeError(TimeoutError):
    """An exact search that did not finish within its budget."""


def whole(name: str, value: Any, low: int, high: float = math.inf) -> int:
    """Return `value` as an int, provided it is a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise InputError(f"{name}={value!r} will not do: give a whole number {span}")
    return int(value)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a float, provided it is a finite number from `low` to `high`."""
    is_finite = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_finite or not low <= value <= high:
        span = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}"
        raise InputError(
            f"{name}={value!r} will not do: give a finite number{span if low > -math.inf else ''}"
        )
    return float(value)


def positive(name: str, value: Any) -> float:
    """Return `value` as a float, provided it is a finite number above zero."""
    if number(name, value) <= 0:
        raise InputError(f"{name}={value!r} will not do: give a number above zero")
    return float(value)


def numbers(name: str, values: Any) -> tuple[float, ...]:
    """Return `values` as a tuple, provided all of them are finite numbers."""
    if isinstance(values, str) or not isinstance(values, Collection):
        raise InputError(f"{name}={values!r} will not do: give a tuple of numbers")
    checked = (number(f"{name}[{index}]", value) for index, value in enumerate(values))
    return tuple(int(value) if value.is_integer() else value for value in checked)


def one_of(name: str, value: Any, choices: Collection[Any]) -> Any:
    """Return `value`, provided it is among `choices`."""
    if value not in list(choices):
        listed = ", ".join(map(repr, choices))
        raise InputError(f"{name}={value!r} is not known: choose one of {listed}")
    return value
