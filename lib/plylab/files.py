"""Where the project's files are, and writing one whole or not at all."""

import os
import uuid
from pathlib import Path
from typing import Any

from plylab.errors import InputError

_PACKAGE = Path(__file__).resolve().parent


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


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a crash leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
