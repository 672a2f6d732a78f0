"""What a result depends on besides the user's code: plylab's code, files and the environment.

A cause is a kind and a name, such as `file openings.txt`. A result keeps each of its causes with
the digest that it had, and is outdated once one of them has another.
"""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from plylab.files import shipped, workspace
from plylab.fingerprint import library

Causes = dict[str, str]  # a digest for each
ABSENT = "absent"
UNSTEADY = "changed while it was in use"  # in place of a digest, and so never equal to one
_WORDS = {
    "code": "plylab's {}",
    "file": "the file {}",
    "folder": "the list of files in {}",
    "pattern": "which files match {}",
    "path": "whether {} exists",
    "variable": "the environment variable {}",
}


def _roots() -> dict[str, Path]:
    """Folders that lie elsewhere on another machine."""
    return {"<plylab>": shipped("data") / "networks", "<project>": workspace()}


def portable(path: Path) -> str:
    """The name of a path in a cause. One that is relative stays so."""
    for name, root in _roots().items():
        if path.is_relative_to(root):
            return f"{name}/{path.relative_to(root).as_posix()}"
    return path.as_posix()


def path_of(cause: str) -> Path:
    """The file or folder that a cause names."""
    first, _, rest = (name := cause.partition(" ")[2]).partition("/")
    return _roots()[first] / rest if first.startswith("<") and first in _roots() else Path(name)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def present(cause: str) -> str:
    """The digest that a cause has now."""
    kind, _, name = cause.partition(" ")
    if kind == "code":
        return library.digest(name)
    if kind == "variable":
        return _hash(os.fsencode(os.environ[name])) if name in os.environ else ABSENT
    path = path_of(cause)
    try:
        if kind == "folder":
            return _hash(ascii(sorted(os.listdir(path))).encode())
        if kind == "pattern":
            return _hash(ascii(sorted(each.name for each in path.parent.glob(path.name))).encode())
        if kind == "path" or not path.is_file():  # reading a pipe would empty it
            return "there" if path.exists() else ABSENT
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return ABSENT


def of_code(parts: Iterable[str]) -> Causes:
    """These files or folders of plylab's as causes."""
    return {f"code {part}": library.digest(part) for part in parts}


def of_class(cls: type) -> Causes:
    """plylab's code behind an agent or a game of this class."""
    return of_code(file for base in cls.__mro__ for file in library.reached_from(base.__module__))


def joined(*all_causes: Causes) -> Causes:
    """All of them as one. A cause that had two digests gets `UNSTEADY`."""
    found: Causes = {}
    for causes in all_causes:
        for cause, digest in causes.items():
            found[cause] = digest if found.get(cause, digest) == digest else UNSTEADY
    return dict(sorted(found.items()))


def unsteady(causes: Causes) -> list[str]:
    """Those that changed while they were in use."""
    return [cause for cause, digest in causes.items() if digest == UNSTEADY]


def changed(causes: Causes) -> list[str]:
    """Those that are no longer what they were."""
    return [cause for cause, digest in causes.items() if present(cause) != digest]


def in_words(causes: Iterable[str], most: int = 6) -> str:
    """Causes for a message. What is no cause stays as it is."""
    pairs = ((cause, *cause.partition(" ")[::2]) for cause in causes)
    words = [_WORDS[kind].format(name) if kind in _WORDS else cause for cause, kind, name in pairs]
    return ", ".join(words[:most]) + f" and {len(words) - most} more" * (len(words) > most)
