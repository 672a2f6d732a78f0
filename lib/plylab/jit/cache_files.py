"""The folder in which compiled code is kept. Whatever goes wrong here only costs a compilation.

It holds code that is run, so it is the user's own and no part of a project that may be shared.
"""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

import platformdirs

from plylab.errors import StoredFileError
from plylab.files import discard, write_whole

COMPILING = "plylab is compiling, which takes a few seconds. It keeps the result for next time.\n"
MOST_BYTES = 500_000_000
_OURS = re.compile(r"[0-9a-f]{32}\.compiled|\.[0-9a-f]{32}\.compiled\.\w+\.partial")
_SEAL = 32  # bytes of SHA-256 before the content
_unweighed = MOST_BYTES  # bytes written since the folder was last held to its cap


def folder() -> Path:
    """Where the cache is."""
    return Path(os.environ.get("PLYLAB_CACHE") or platformdirs.user_cache_dir("plylab", False))


def _seal(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def read(key: str) -> bytes | None:
    """What was written under this key, if it is there and whole."""
    path, sealed = folder() / f"{key}.compiled", b""
    with suppress(OSError):
        sealed = path.read_bytes()
        os.utime(path)  # those that are least recently used go first
    return sealed[_SEAL:] if sealed[:_SEAL] == _seal(key, sealed[_SEAL:]) else None


def write(key: str, content: bytes) -> None:
    """Keep `content`, if the folder takes it."""
    global _unweighed
    with suppress(OSError, StoredFileError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(folder() / f"{key}.compiled", _seal(key, content) + content)
        if (_unweighed := _unweighed + len(content)) > MOST_BYTES // 50:
            _unweighed = 0
            trim(MOST_BYTES - MOST_BYTES // 50)


def entries() -> list[tuple[Path, int]]:
    """The files of the cache with their sizes, the most recently used first."""
    found = []
    for path in folder().glob("*"):
        with suppress(OSError):  # another process may have removed it
            if _OURS.fullmatch(path.name):
                found.append((path.stat(), path))
    found.sort(key=lambda entry: -entry[0].st_mtime)
    return [(path, status.st_size) for status, path in found]


def trim(most: int) -> None:
    """Remove entries until at most so many bytes are left."""
    for path, size in entries():
        if (most := most - size) <= 0:
            discard(path)
