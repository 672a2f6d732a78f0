"""Where the project's files are, and writing one whole or not at all."""

import os
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from plylab.errors import InputError, StoredFileError

_PACKAGE = Path(__file__).resolve().parent
PathName = str | os.PathLike[str]
PAUSES = (0.01, 0.03, 0.1, 0.3, 1)  # seconds


def shipped(name: str) -> Path:
    """The `data` or `notebooks` folder that came with plylab: in the wheel, or in the checkout."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent.parent / name


def workspace() -> Path:
    """The nearest folder, from the current one upwards, with `notebooks` and `data` in it."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "notebooks").is_dir() and (folder / "data").is_dir():
            return folder
    return here


def as_path(name: str, value: Any) -> Path:
    """The argument `name` as a path, with `~` for the home folder."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name}={value!r} will not do: give a path, as text or a Path")
    return Path(os.path.expanduser(value))


def cannot_write(path: Path, error: OSError) -> StoredFileError:
    """The error for a file or a folder that the system refuses."""
    remedy = "mend that, or work elsewhere"
    if isinstance(error, PermissionError):
        remedy = "close any program that has it open, or work where you may write"
    return StoredFileError(f"{path} cannot be written ({error.strerror}): {remedy}")


def _replace(source: Path, target: Path) -> None:
    """Windows refuses while the target is open. A reader or a virus scanner soon lets go."""
    for pause in PAUSES:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)


def discard(path: Path) -> None:
    """Remove a file that is no longer needed. On Windows, one that is open somewhere stays."""
    with suppress(OSError):
        path.unlink()


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a crash leaves the old file or the new one."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        discard(partial)
