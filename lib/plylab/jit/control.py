"""Watching a search from outside. Compiled code ignores Interrupt, so it keeps calling `poll`."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from threading import Event
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from plylab.errors import OutOfTimeError

_checks: ContextVar[tuple[Callable[[], object], ...]] = ContextVar("checks", default=())


def symbol_for(function: Callable[..., Any]) -> str:
    """A name by which compiled code finds `function` in any process. That must stay alive."""
    symbol = f"{function.__module__}.{function.__name__}"
    llvm.add_symbol(symbol, id(function))
    return symbol


def call_python(context: Any, builder: Any, symbol: str, kinds: Any, values: Any) -> Any:
    """Emit a call that takes the GIL and gives a float. An error in it unwinds the callers.

    The values are integers, and whole arrays that came from Python. Numba's own `objmode` would
    turn an Interrupt that arrives at the wrong moment into a SystemError.
    """
    python, boxed = context.get_python_api(builder), []
    gil = python.gil_ensure()
    for kind, value in zip(kinds, values, strict=True):
        if isinstance(kind, types.Array):
            boxed.append(context.make_array(kind)(context, builder, value).parent)
            python.incref(boxed[-1])
        else:
            boxed.append(python.long_from_longlong(context.cast(builder, value, kind, types.int64)))
    address = context.get_c_value(builder, cgutils.int8_t, symbol)
    result = python.call_function_objargs(address, boxed)
    for argument in boxed:
        python.decref(argument)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
        python.gil_release(gil)
        context.call_conv.return_exc(builder)
    value = python.float_as_double(result)
    python.decref(result)
    python.gil_release(gil)
    return value


class Cancelled(BaseException):
    """Ends work that nobody waits for. Like Interrupt, it passes `except Exception`."""


def poll() -> None:
    """Raise if this thread's work was cancelled or ran out of time. Interrupt lands here too."""
    for check in _checks.get():
        check()


def poll_from_compiled() -> float:
    """`poll`, for compiled code."""
    poll()
    return 0.0


_POLL = vars(poll_from_compiled)["symbol"] = symbol_for(poll_from_compiled)
type_callable(poll_from_compiled)(lambda context: lambda: types.float64)
lower_builtin(poll_from_compiled)(lambda jit, builder, *_: call_python(jit, builder, _POLL, (), ()))


@contextmanager
def polling(check: Callable[[], object]) -> Iterator[None]:
    """Searches in this block call `check` every few milliseconds."""
    token = _checks.set((*_checks.get(), check))
    try:
        yield
    finally:
        _checks.reset(token)


def stoppable(stop: Event) -> AbstractContextManager[None]:
    """Searches in this block raise `Cancelled` once `stop` is set."""

    def check() -> None:
        if stop.is_set():
            raise Cancelled

    return polling(check)


def deadline(moment: float, *message: str) -> AbstractContextManager[None]:
    """Searches in this block raise `OutOfTimeError` once `time.perf_counter()` passes `moment`."""

    def check() -> None:
        if time.perf_counter() > moment:
            raise OutOfTimeError(*message)

    return polling(check)


class _Effort(threading.local):
    """Searches count their simulations here, so that no agent has to hand them on."""

    simulations = 0  # all that this thread's searches have run


effort = _Effort()
