"""One writer at a time. The system holds each lock, and drops it when its process dies.

A lock's file is empty and means nothing by itself. It stays, since removing it can let two in.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from plylab.errors import StoredFileError
from plylab.files import cannot_write, discard

LOCK = ".lock"


def require_writable(folder: Path) -> None:
    """Make `folder` if need be, and refuse it unless a file can be written there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Not `tempfile`, which on Windows takes a refusal for a clash and tries 2³¹ other names.
        (probe := folder / f".{uuid.uuid4().hex}.probe").touch()
        discard(probe)
    except OSError as error:
        raise cannot_write(folder, error) from None


@contextmanager
def in_turn(path: Path) -> Iterator[None]:
    """Hold the lock whose file is `path`, after waiting for whoever has it."""
    require_writable(path.parent)
    lock = FileLock(path)
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        print(f"Waiting for another kernel or process, which is writing {path.stem}.", flush=True)
        held = lock.acquire()
    with held:
        yield


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Be the only writer to `folder`, or be refused. Half-written files are cleared away."""
    require_writable(folder)
    try:
        held = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise StoredFileError(
            f"{folder} is being written by another kernel or process: wait until that ends, or "
            "give another folder"
        ) from None
    with held:
        for leftover in folder.glob(".*.partial"):
            discard(leftover)
        yield
