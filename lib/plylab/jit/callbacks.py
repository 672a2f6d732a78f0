"""Calling a user's function, such as a heuristic, from inside a compiled search.

The function is compiled apart from the search, which holds only its *handle*: the address of its
code, or a negative number if it runs in Python. So an edit compiles the function alone, once for
all games. Compiled code knows no lines, so after a fault Python is made to meet it too.
"""

import inspect
import linecache
import math
import random
import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from numbers import Real
from types import FrameType, FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from plylab.errors import InputError
from plylab.fingerprint.sources import is_users, is_users_file
from plylab.fingerprint.values import fingerprint
from plylab.jit.bits import derive
from plylab.jit.cache import kept
from plylab.jit.control import call_python, symbol_for
from plylab.jit.decorators import DEBUGGING, LEAN, inline, njit
from plylab.jit.functions import CHECKED, explain, outline, unseeded, where, with_helpers

Callback = Callable[..., float]
EXTRAS = ("position", "mover")  # any part gets these if it names them
NOTHING = 0  # the handle of no function
PARTS = 1 << 20  # a label that no other use of a search's seed has
_INLINED = CHECKED | {"forceinline": True}
_inner = njit(no_cpython_wrapper=True, forceinline=True, **LEAN)  # `inline` would bury the cause
_COMPILED_ONLY = "your function fails when compiled, though not in Python: does it divide by zero?"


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


class Role(NamedTuple):
    """What a function is for, and what it may return.

    `driver` wraps it in what the search asks for, such as a loop over moves, which is compiled with
    it. That takes integers and whole arrays, and can be run again with the same result.
    """

    name: str
    takes: tuple[int, ...]  # from `arguments_of`
    driver: Callable[[Callback], Callback] = lambda function: function
    low: float = -math.inf
    high: float = math.inf

    def drive(self, function: Callback, *args: Any) -> float:
        """Run the driver in Python, around this function."""
        return self.driver(lambda *given: function(*_picker(self.takes)(given)))(*args)


class _Part(NamedTuple):
    function: Callback  # as it was when compiled
    role: Role
    compiled: Any = None  # which keeps its code alive

    def in_python(self, *args: Any) -> float:
        answer = partial(in_plain_python, self.function, self.role.low, self.role.high)
        return self.role.drive(answer, *args)


_parts: dict[int, _Part] = {}  # by handle
_handles: dict[Any, int | str] = {}  # or why there is none
_random: set[int | str] = set()  # the handles of functions that draw random numbers
_lock = threading.Lock()


def ask(handle: int, args: tuple[Any, ...]) -> float:
    """Call the driver behind a handle, with arguments of just the types of its sample."""
    return _in_python(handle, *args)


def _in_python(handle: int, *args: Any) -> float:
    part = _parts[handle]
    if part.compiled is None:
        return float(part.in_python(*args))
    for division in ("ignore", "raise"):  # NumPy divides by zero where compiled code does not
        with np.errstate(all="ignore", divide=division):  # type: ignore[arg-type]
            part.in_python(*args)
    raise ZeroDivisionError(_COMPILED_ONLY)


_IN_PYTHON = vars(ask)["symbol"] = symbol_for(_in_python)


@type_callable(ask)
def _typing(context: Any) -> Any:
    return lambda handle, args: types.float64


@lower_builtin(ask, types.int64, types.BaseTuple)
def _lowering(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    given = zip(cgutils.unpack_tuple(builder, args[1]), signature.args[1], strict=True)
    kinds = [types.int64 if isinstance(k, types.Integer) else k for k in signature.args[1]]
    values = [context.cast(builder, *pair, kind) for pair, kind in zip(given, kinds, strict=True)]
    handle, answer = args[0], cgutils.alloca_once(builder, context.get_value_type(types.float64))
    failed = cgutils.alloca_once_value(builder, cgutils.true_bit)
    with builder.if_then(builder.icmp_signed(">", handle, handle.type(0)), likely=True):
        pointer = context.call_conv.get_function_type(types.float64, kinds).as_pointer()
        status, value = context.call_conv.call_function(
            builder, builder.inttoptr(handle, pointer), types.float64, kinds, values
        )
        with cgutils.if_unlikely(builder, status.is_python_exc):
            context.call_conv.return_exc(builder)
        builder.store(value, answer)
        builder.store(status.is_error, failed)
    with cgutils.if_unlikely(builder, builder.load(failed)):
        value = call_python(context, builder, _IN_PYTHON, [types.int64, *kinds], [handle, *values])
        builder.store(value, answer)
    return builder.load(answer)


def _register(part: _Part, address: int = 0) -> int:
    handle = address or -1 - len(_parts)
    _parts[handle] = part
    return handle


def _compile(function: FunctionType, role: Role, sample: tuple[Any, ...]) -> int | str:
    twin, low, high = with_helpers(function, _INLINED), role.low, role.high
    if DEBUGGING:
        return _register(_Part(twin, role))

    own, pick = njit(no_cpython_wrapper=True, **_INLINED)(twin), _picker(role.takes)

    @_inner
    def checked(*args: Any) -> float:
        answer = float(own(*pick(args)) * 1.0)  # Numba makes no float of a bool
        if not low <= answer <= high:
            raise ValueError
        return answer

    drive = role.driver(checked)
    drive = drive if drive is checked else _inner(drive)
    entry = kept(njit(no_cpython_wrapper=True, **LEAN)(lambda args: float(drive(*args))))
    try:
        with warnings.catch_warnings(action="ignore"):
            entry.compile((numba.typeof(sample),))
    except Exception as error:  # Numba raises many kinds for code that it does not know
        return explain(error)
    (result,) = entry.overloads.values()
    address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
    return _register(_Part(twin, role, entry), address)


def handle_of(function: Any, role: Role, sample: tuple[Any, ...]) -> int:
    """What to `ask`, for arguments like `sample`.

    A function compiles once for each version of its code and of what it refers to.
    """
    function = getattr(function, "py_func", function)
    is_ours = isinstance(function, FunctionType) and str(function.__module__).startswith("plylab.")
    # In Python it may change what it refers to, so its fingerprint would differ at every move.
    in_python = id(function), role, outline(function) if is_users(function) else None
    with _lock:
        found = _handles.get(in_python, "it is not a plain function")
        if isinstance(found, str) and (is_ours or is_users(function)):
            kinds = tuple((np.ndim(value), getattr(value, "dtype", None)) for value in sample)
            key = function if is_ours else fingerprint(function, local=True), role, kinds
            if key not in _handles:
                _handles[key] = _compile(function, role, sample)
                if any(unseeded(function)):
                    _random.add(_handles[key])
            found = _handles[key]
        if not isinstance(found, str):
            return found
        if place := next(unseeded(function), None):
            raise InputError(
                f"no seed can fix the {role.name} {name_of(function)}: {place}, and it would run "
                f"in Python, since {found}. Let it compile, and draw from `np.random` or `random`"
            )
        handle = _handles[in_python] = _register(_Part(function, role))
    warnings.warn(
        f"the {role.name} {name_of(function)} runs in Python, many times slower, "
        f"since Numba cannot compile it: {found}",
        stacklevel=2,
    )
    return handle


def seed_parts(handles: Iterable[int], seed: int) -> None:
    """Seed what `np.random` and `random` mean in compiled code on this thread, if needed."""
    if not _random.isdisjoint(handles):
        _seed_generators(derive(seed, PARTS) % 2**32)


@kept
@njit
def _seed_generators(seed: int) -> None:
    np.random.seed(seed)
    random.seed(seed ^ 1)  # the two would give the same numbers


def traces(handle: int, args: tuple[Any, ...]) -> list[Trace]:
    """Each call of the user's function that `ask` would make."""
    part, found = _parts[handle], list[Trace]()

    def watch(*given: Any) -> float:
        try:
            found.append(traced(part.function, *given))
        except (ArithmeticError, ValueError):  # such as math.log(0), which is -inf when compiled
            found.append(Trace(given, math.nan, {}, ""))
        return float(found[-1].answer)

    with np.errstate(all="ignore"):
        part.role.drive(watch, *args)
    return found


def arguments_of(name: str, function: Any, *forms: str) -> tuple[int, ...]:
    """Which arguments to give, by their places in the longest of `forms` followed by `EXTRAS`.

    The first form that `function` takes counts. It may name the extras after the form's first
    arguments, and then need not take `weights`.
    """
    longest = max(forms, key=len).split(", ")
    first = len(set(longest) - {"weights", "step"})
    signature = inspect.signature(function if callable(function) else lambda: None)
    named = list(enumerate(signature.parameters))[first:]
    extras = {at: len(longest) + EXTRAS.index(word) for at, word in named if word in EXTRAS}
    for count in [form.count(",") + 1 for form in forms] + [first] * bool(extras):
        places, usual = range(count + len(extras)), iter(range(count))
        with suppress(TypeError):
            if signature.bind(*places) and set(extras) <= set(places):
                return tuple(extras[at] if at in extras else next(usual) for at in places)
    wanted = " or ".join(f"({form})" for form in forms)
    raise InputError(
        f"{name}={name_of(function)} will not do: give a function of {wanted}, which may go on "
        "with `position` and `mover`"
    )


@cache
def _picker(places: tuple[int, ...]) -> Callable[[Any], tuple[Any, ...]]:
    """`operator.itemgetter` in a form that compiles. Numba needs the places written out."""
    text = f"lambda given: ({''.join(f'given[{place}], ' for place in places)})"
    return inline(eval(compile(text, __file__, "eval"), {"__name__": __name__}))
