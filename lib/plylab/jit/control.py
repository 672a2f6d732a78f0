"""Stopping a search. Compiled code ignores Interrupt, so every search keeps calling `poll`."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

from plylab.errors import OutOfTimeError
from plylab.jit.upcalls import upcall

_stop: ContextVar[Event | None] = ContextVar("stop", default=None)
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class Cancelled(BaseException):
    """Ends work that nobody waits for. Like Interrupt, it passes `except Exception`."""


def poll() -> None:
    """Raise if this thread's work was cancelled or ran out of time. Interrupt lands here too."""
    stop = _stop.get()
    if stop is not None and stop.is_set():
        raise Cancelled
    if (end := _deadline.get()) < math.inf and time.perf_counter() > end:
        raise OutOfTimeError


poll_from_compiled = upcall(poll)


@contextmanager
def stoppable(stop: Event) -> Iterator[None]:
    """Searches in this block raise `Cancelled` once `stop` is set."""
    token = _stop.set(stop)
    try:
        yield
    finally:
        _stop.reset(token)


@contextmanager
def deadline(moment: float) -> Iterator[None]:
    """Searches in this block raise `OutOfTimeError` once `time.perf_counter()` passes `moment`."""
    token = _deadline.set(moment)
    try:
        yield
    finally:
        _deadline.reset(token)
