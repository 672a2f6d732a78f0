"""Releasing what players hold when their games end, though a traceback may still refer to them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

_stack: ContextVar[ExitStack | None] = ContextVar("cleanup", default=None)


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
