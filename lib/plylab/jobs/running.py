"""Running many independent jobs on threads, or on any `concurrent.futures` executor."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import islice
from operator import itemgetter
from pickle import PicklingError
from threading import Event, Lock
from typing import Any, TypeVar

import cloudpickle
from tqdm.auto import tqdm

from plylab.errors import InputError
from plylab.fingerprint import causes, library, sources, watching
from plylab.fingerprint.causes import Causes
from plylab.jobs.interrupts import noting, stop_if_interrupted
from plylab.jobs.threads import GRACE, CancelScope, DaemonPool

R = TypeVar("R")
Task = Callable[[Sequence[Any]], Iterable[R]]  # a batch of items -> their results, in order
Done = tuple[list[Any], Causes]  # the results of a job, and their causes if those are wanted
AHEAD = 256  # jobs that `stream` has handed out at any time
JOBS = 128  # into which a list of items is cut


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def progress_bar(total: int, unit: str, shown: bool = True, initial: int = 0) -> Any:
    """A bar that appears if the work takes a while, and goes when it is done."""
    hidden = None if shown else True  # None hides it only where nobody watches
    return tqdm(
        total=total, initial=initial, unit=unit, delay=1, leave=False, disable=hidden, miniters=0
    )


def _pack(task: Task[Any]) -> bytes:
    """The task with the user's code as it is here, which a worker's copy of a file may not be.

    cloudpickle, unlike pickle, can send the games and functions that a notebook defines.
    """
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if sources.is_users_module(module) and module.__name__ == name and name not in registered
    ]
    parcel = dict(sources.digests), task
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        return cloudpickle.dumps(parcel)
    except (TypeError, PicklingError) as error:
        raise InputError(
            f"your code cannot be sent to the workers ({error}): make that thing inside the "
            "function that uses it, or leave out executor="
        ) from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


_unpack = lru_cache(maxsize=1)(cloudpickle.loads)  # or each job would put a game on trial anew


def _on_worker(packed: bytes, is_watched: bool, batch: Sequence[Any]) -> Done:
    digests, task = _unpack(packed)
    sources.digests.update(digests)
    if not is_watched:
        return list(task(batch)), {}
    with watching.watching(all_threads=False) as watch:
        return list(task(batch)), watch.causes | causes.of_code(library.SHARED)


def _on_thread(scope: CancelScope, task: Task[R], is_watched: bool, batch: Sequence[Any]) -> Done:
    if not is_watched:
        return scope.work(task, batch), {}
    with watching.watching(all_threads=False) as watch:
        return scope.work(task, batch), watch.causes


def _pool(executor: Executor | None) -> tuple[Executor, bool]:
    """Where to work, and whether that is on threads of this process."""
    if not isinstance(executor, Executor | None):
        raise InputError(
            f"executor={executor!r} will not do: give a concurrent.futures executor, such as "
            "Dask's client.get_executor(pure=False)"
        )
    stop_if_interrupted()
    pool = executor or DaemonPool(cores())
    return pool, isinstance(pool, ThreadPoolExecutor | DaemonPool)


def stream(
    task: Task[R],
    batches: Iterable[Sequence[Any]],
    executor: Executor | None,
    receive: Callable[[R], None],
    enough: Callable[[], bool],
) -> None:
    """Run `task` on one batch after another, until they end or it is `enough`.

    The default is a thread for each core. `receive` gets each result when its batch ends or is
    stopped: in any order and on any thread, but one at a time and never after the return. `enough`
    is asked on this thread, some twenty times a second. Interrupt stops the work and is passed on.
    """
    (pool, threads), scope, batches = _pool(executor), CancelScope(), iter(batches)
    job = partial(_on_thread, scope, task) if threads else partial(_on_worker, _pack(task))
    pending, errors = set[Future[Any]](), list[BaseException]()
    lock, idle, closed, watches = Lock(), Event(), Event(), watching.active()

    def land(future: Future[Done]) -> None:
        with lock:
            try:
                results, found = ([], {}) if closed.is_set() else future.result()
                for watch in watches if results else ():
                    watch.add(found)
                for result in results:
                    receive(result)
            except BaseException as error:
                errors.append(error)
            pending.discard(future)
            if errors or not pending:
                idle.set()

    try:
        with noting(Event()) as heard:
            while not enough():
                idle.clear()
                room = AHEAD - len(pending)
                if heard.is_set():
                    raise KeyboardInterrupt
                if errors:
                    raise errors[0]
                handed = [*islice(batches, room)]
                if room == AHEAD and not handed:
                    break
                for batch in handed:
                    pending.add(future := pool.submit(job, bool(watches), batch))
                    future.add_done_callback(land)
                idle.wait(0.05)
    finally:
        try:
            scope.stop()
            running = [future for future in list(pending) if not future.cancel()]
            end = time.monotonic() + GRACE * bool(threads and running)
            while pending and time.monotonic() < end:
                time.sleep(0.001)
        finally:
            with lock:
                closed.set()
            if executor is None:
                pool.shutdown(wait=not (pending or sys.exception()))


def _numbered(task: Task[R], pairs: Sequence[tuple[int, Any]]) -> Iterator[tuple[int, R]]:
    places, items = zip(*pairs, strict=True)
    return zip(places, task(items), strict=True)


def run_all(
    task: Task[R],
    items: Sequence[Any],
    executor: Executor | None,
    *,
    batch: int | None = None,
    unit: str | None = None,
) -> list[R]:
    """The result of `task` for each of `items`, with a bar that counts `unit`.

    Give `batch` where results depend on which items go together.
    """
    results: list[tuple[int, R]] = []
    with progress_bar(len(items), unit or "", shown=unit is not None) as bar:

        def show() -> bool:
            bar.update(len(results) - bar.n)
            return False

        numbered, size = list(enumerate(items)), batch or 1 + len(items) // JOBS
        batches = (numbered[start : start + size] for start in range(0, len(items), size))
        stream(partial(_numbered, task), batches, executor, results.append, show)
    return [result for _, result in sorted(results, key=itemgetter(0))]
