"""Running many independent jobs on threads, or on any `concurrent.futures` executor."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Executor, Future, ThreadPoolExecutor, wait
from functools import lru_cache, partial
from itertools import islice
from pickle import PicklingError
from threading import Event, Lock
from typing import Any, Generic, NamedTuple, TypeVar

import cloudpickle
from tqdm.auto import tqdm

from plylab.errors import InputError
from plylab.jit import sources
from plylab.jobs.interrupts import noting, settle_for_part, stop_if_interrupted
from plylab.jobs.threads import GRACE, Crew, DaemonPool

R = TypeVar("R")
Task = Callable[[Sequence[Any]], Iterable[R]]  # a batch of items -> their results, in order
AHEAD = 256  # jobs that `stream` has handed out at any time


class Finished(NamedTuple, Generic[R]):
    results: list[R]  # in the order of the items; after Interrupt, some are missing
    interrupted: bool


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def progress_bar(total: int, unit: str, shown: bool = True, initial: int = 0) -> Any:
    """A bar that appears if the work takes a while, and goes when it is done."""
    return tqdm(
        total=total,
        initial=initial,
        unit=unit,
        delay=1,
        leave=False,
        disable=None if shown else True,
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
        cause = error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    packed = cloudpickle.dumps(parcel)
    warnings.warn(
        f"Your modules cannot be sent to the workers ({cause}), so they import their own copies: "
        "restart them after an edit",
        stacklevel=2,
    )
    return packed


_unpack_once = lru_cache(maxsize=1)(cloudpickle.loads)


def _on_worker(packed: bytes, batch: Sequence[Any], small: bool = False) -> list[Any]:
    """Jobs that are `small` share one copy of the task, or each would put a game on trial anew."""
    digests, task = (_unpack_once if small else cloudpickle.loads)(packed)
    sources.digests.update(digests)
    return list(task(batch))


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


def run(
    task: Task[R],
    items: Sequence[Any],
    executor: Executor | None,
    *,
    batch: int | None = None,
    unit: str | None = None,
) -> Finished[R]:
    """Run `task` over `items`, by default on a thread for each core, with a bar counting `unit`.

    Give `batch` where results depend on which items go together. Interrupt stops the threads and
    keeps what is finished, or inside `pl.stored` is passed on.
    """
    (pool, threads), crew, interrupted = _pool(executor), Crew(), False
    size = batch or 1 + len(items) // (128 if threads else 64)
    pickled = None if threads else _pack(task)
    futures: list[Future[list[R]]] = []
    try:
        bar = progress_bar(len(items), unit or "", shown=unit is not None)
        with bar, noting(Event()) as heard:
            for start in range(0, len(items), size):
                part = items[start : start + size]
                job = (_on_worker, pickled, part) if pickled else (crew.work, task, part)
                futures.append(pool.submit(*job))  # type: ignore[arg-type]
            pending = set(futures)
            while pending:
                if heard.is_set():
                    raise KeyboardInterrupt
                done, pending = wait(pending, timeout=0.1, return_when=FIRST_EXCEPTION)
                bar.update(sum(len(future.result()) for future in done))
    except KeyboardInterrupt:
        settle_for_part()
        interrupted = True
    finally:
        crew.stop()
        running = [future for future in futures if not future.cancel()]
        wait(running, timeout=GRACE if threads else 0)
        if executor is None:
            pool.shutdown(wait=False)
    if executor is None and not interrupted:
        pool.shutdown()
    finished = [future for future in running if future.done() and not future.exception()]
    return Finished([result for future in finished for result in future.result()], interrupted)


def stream(
    task: Task[R],
    items: Iterable[Any],
    executor: Executor | None,
    receive: Callable[[R], None],
    enough: Callable[[], bool],
) -> None:
    """Run `task` on one item after another, until they end, Interrupt comes, or it is `enough`.

    `receive` gets each result at once, in any order and on any thread, but one at a time and never
    after the return. `enough` is asked on this thread, some twenty times a second.
    """
    (pool, threads), crew, items = _pool(executor), Crew(), iter(items)
    job = partial(crew.work, task) if threads else partial(_on_worker, _pack(task), small=True)
    pending, errors = set[Future[list[R]]](), list[BaseException]()
    lock, idle, closed = Lock(), Event(), Event()

    def land(future: Future[list[R]]) -> None:
        with lock:
            try:
                for result in () if closed.is_set() else future.result():
                    receive(result)
            except BaseException as error:
                errors.append(error)
            pending.discard(future)
            if not pending:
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
                handed = [*islice(items, room)]
                if room == AHEAD and not handed:
                    break
                for item in handed:
                    pending.add(future := pool.submit(job, [item]))
                    future.add_done_callback(land)
                idle.wait(0.05)
    except KeyboardInterrupt:
        settle_for_part()
    finally:
        try:
            crew.stop()
            idle.clear()
            for future in list(pending):
                future.cancel()
            idle.wait(GRACE if threads and pending else 0)
        finally:
            with lock:
                closed.set()
            if executor is None:
                pool.shutdown(wait=not pending)


def run_all(
    task: Task[R], items: Sequence[Any], executor: Executor | None, **options: Any
) -> list[R]:
    """`run`, for work that is of no use unless whole: Interrupt is passed on."""
    results, interrupted = run(task, items, executor, **options)
    if interrupted:
        raise KeyboardInterrupt
    return results
