"""A board's work in the background, which can be called off at any moment."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from plylab.jobs.threads import CancelScope

REFRESH = 0.2  # seconds between two views of running work
Then = Callable[[], object]  # what is to be done with the result
T = TypeVar("T")


def now_and_then(steps: Iterable[T]) -> Iterator[T]:
    """Go through all steps, and yield as many as are worth showing, the last among them."""
    shown, unshown = time.perf_counter(), []
    for step in steps:
        unshown = [step]
        if time.perf_counter() > shown + REFRESH:
            yield unshown.pop()
            shown = time.perf_counter()
    yield from unshown


class BackgroundWork:
    """One piece of work at a time. Call `start` and `stop` under the lock.

    The work returns what is to be done with its result. That is done under the same lock, and only
    if the work has not been stopped: so a move that was found for an earlier position never lands.
    """

    def __init__(self, lock: threading.RLock, on_error: Callable[[BaseException], object]) -> None:
        self.label = ""  # what is going on, while it is
        self._lock, self._on_error = lock, on_error
        self._scope: CancelScope | None = None

    def start(self, label: str, work: Callable[[], Then]) -> None:
        """Begin this work, in place of any other."""
        self.stop()
        self.label, self._scope = label, CancelScope()
        threading.Thread(target=self._run, args=(self._scope, work), daemon=True).start()

    def stop(self) -> None:
        """End the work, even if it is a loop in Python."""
        if self._scope is not None:
            self._scope.stop()
        self.label, self._scope = "", None

    def _run(self, scope: CancelScope, work: Callable[[], Then]) -> None:
        try:
            endings = scope.work(lambda _: [work()], ())
        except BaseException as error:  # raised on this thread, it would vanish
            endings = [partial(self._on_error, error.with_traceback(None))]
        with self._lock:
            if scope is self._scope:
                self.stop()
                try:
                    endings[0]()
                except Exception as error:
                    self._on_error(error)
