"""Threads that can be stopped, whatever they run, and that never keep the interpreter alive."""

import ctypes
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from threading import Event, Lock, Thread, get_ident
from typing import Any

from plylab.jit import poll, stoppable
from plylab.jit.control import Cancelled

GRACE = 0.3  # seconds in which a stopped job may end by itself
UNSAFE = ("numba", "llvmlite", "importlib")  # an exception in these could strand a global lock


class DaemonPool(Executor):
    """Like `ThreadPoolExecutor`, except that Python does not wait for its threads on exit."""

    def __init__(self, size: int) -> None:
        self._size, self._threads = size, list[Thread]()
        self._queue: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._queue.put((future, partial(function, *args, **kwargs)))
        if len(self._threads) < self._size:
            self._threads.append(Thread(target=self._serve, daemon=True))
            self._threads[-1].start()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for _ in self._threads:
            self._queue.put(None)
        if wait:
            for thread in self._threads:
                thread.join()

    def _serve(self) -> None:
        for future, call in iter(self._queue.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)


class CancelScope:
    """The threads at work on one set of jobs, in any pool."""

    def __init__(self) -> None:
        self._stop, self._lock, self._busy = Event(), Lock(), set[int]()

    def work(self, task: Callable[[Any], Iterable[Any]], batch: Sequence[Any]) -> list[Any]:
        """The results of `task(batch)`, as far as it gets before `stop`."""
        results, thread = [], get_ident()
        with stoppable(self._stop), suppress(Cancelled):
            try:
                self._busy.add(thread)
                poll()
                for result in task(batch):
                    results.append(result)
                    poll()
            finally:
                with self._lock:  # so that `_insist` cannot hit the thread's next job
                    self._busy.discard(thread)
        return results

    def stop(self) -> None:
        """Searches end at their next `poll`. Python code that never polls is made to end."""
        self._stop.set()
        if self._busy:
            Thread(target=self._insist, daemon=True).start()

    def _insist(self) -> None:
        time.sleep(GRACE / 2)
        while self._busy:
            with self._lock:
                self._busy -= {thread for thread in list(self._busy) if _cancel(thread)}
            time.sleep(GRACE / 4)


def _cancel(thread: int) -> bool:
    """Raise `Cancelled` in a thread, as Interrupt does in the main one. False while it compiles."""
    stack = traceback.walk_stack(sys._current_frames()[thread])
    if any(str(frame.f_globals.get("__name__")).split(".")[0] in UNSAFE for frame, _ in stack):
        return False
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Cancelled))
    return True
