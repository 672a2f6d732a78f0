"""Interrupt: it stops the cell, leaves what was done by then, and leaves nothing running."""

import _thread
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

_interrupted: ContextVar[threading.Event | None] = ContextVar("interrupted", default=None)
_part: Any = None
NOTE = "pl.interrupted() gives what was done so far."
RETRY = 0.05  # seconds after which an Interrupt that had to wait comes again
PATIENCE = 30  # seconds; an import that takes longer may never end
_stack: ContextVar[ExitStack | None] = ContextVar("cleanup", default=None)


def interrupted() -> Any:
    """What the last match, tournament, evolution, tuning, run or solve had done when stopped.

    It is marked `partial`. This gives None if nothing has been interrupted, or nothing was done.
    """
    return _part


@contextmanager
def leaving(so_far: Callable[[], Any] = lambda: None, *others: type[Exception]) -> Iterator[None]:
    """A block that leaves `so_far()` for `interrupted`, if Interrupt or these `others` stop it.

    Around a whole function, it sees to it that no older part is taken for this call's.
    """
    global _part
    stops: tuple[type[BaseException], ...] = (KeyboardInterrupt, *others)
    try:
        with noting(threading.Event()) as heard:
            yield
        if heard.is_set():
            raise KeyboardInterrupt
    except stops as error:
        if (whole := _interrupted.get()) and not isinstance(error, others):
            whole.set()
        if (part := so_far()) is not None:
            _part, error.__notes__ = part, [NOTE]
        elif NOTE not in getattr(error, "__notes__", ()):
            _part = None
        raise


def _imports_under_way(frame: Any) -> int:
    return sum(each.f_code.co_name == "_find_and_load" for each, _ in traceback.walk_stack(frame))


@contextmanager
def noting(interrupted: threading.Event) -> Iterator[threading.Event]:
    """A block in which Interrupt also sets the event, since its exception can be lost.

    A user's code may catch it, and Python drops one that comes while garbage is collected. During
    an import it waits: a library that is half imported stays broken until the kernel restarts.
    """
    handler: Any = signal.getsignal(signal.SIGINT)
    hears = callable(handler) and threading.current_thread() is threading.main_thread()
    outside, retries = _imports_under_way(sys._getframe()), list[threading.Timer]()

    def note(number: int, frame: Any) -> None:
        if _imports_under_way(frame) > outside and len(retries) * RETRY < PATIENCE:
            retries.append(threading.Timer(RETRY, _thread.interrupt_main))
            retries[-1].start()
            return
        _cancel(retries)
        try:
            handler(number, frame)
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
        if _cancel(retries):
            _thread.interrupt_main()


def _cancel(timers: list[threading.Timer]) -> bool:
    """Stop these timers, and tell whether any was still running."""
    running = [timer for timer in timers if not timer.finished.is_set()]
    for timer in running:
        timer.cancel()
    return bool(running)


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


@contextmanager
def cleaning_up() -> Iterator[None]:
    """A block at whose end, however it comes, all that was given to `at_end` is called."""
    with ExitStack() as stack:
        stack.callback(_stack.reset, _stack.set(stack))
        yield


def at_end(release: Callable[[], object]) -> None:
    """Call `release` when this thread leaves its `cleaning_up` block, if it is in one."""
    if stack := _stack.get():
        stack.callback(release)
