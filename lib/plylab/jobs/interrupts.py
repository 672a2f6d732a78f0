"""Whether Interrupt returns what is finished, or stops everything because only the whole counts."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_interrupted: ContextVar[threading.Event | None] = ContextVar("interrupted", default=None)


@contextmanager
def noting(interrupted: threading.Event) -> Iterator[threading.Event]:
    """A block in which Interrupt also sets the event, since its exception can be lost.

    A user's code may catch it, and Python drops one that comes while garbage is collected.
    """
    handler: Any = signal.getsignal(signal.SIGINT)
    hears = callable(handler) and threading.current_thread() is threading.main_thread()

    def note(*arguments: Any) -> None:
        try:
            handler(*arguments)
        except KeyboardInterrupt:
            interrupted.set()
            raise

    try:
        if hears:
            signal.signal(signal.SIGINT, note)
        yield interrupted
    finally:
        if hears:
            signal.signal(signal.SIGINT, handler)


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """A block that ends in `KeyboardInterrupt` once interrupted, even if its code catches that."""
    interrupted = _interrupted.get() or threading.Event()
    token = _interrupted.set(interrupted)
    try:
        with noting(interrupted):
            yield
            stop_if_interrupted()
    finally:
        _interrupted.reset(token)


def stop_if_interrupted() -> None:
    """Start no more work in an `all_or_nothing` block whose result is already void."""
    if (interrupted := _interrupted.get()) and interrupted.is_set():
        raise KeyboardInterrupt


def settle_for_part() -> None:
    """Call on Interrupt, before returning a part. Inside `all_or_nothing` it raises instead."""
    if interrupted := _interrupted.get():
        interrupted.set()
        raise KeyboardInterrupt from None
