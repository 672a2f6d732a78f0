"""plylab's own code as a cause of results.

It counts by its syntax trees, so layout, comments, docstrings and pictures do not. The files are
read when plylab is imported, since that is the code which runs, whatever is edited later.
"""

import ast
import hashlib
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from plylab.errors import InputError
from plylab.fingerprint import sources

# These folders are causes of every result.
SHARED = ("analysis/", "arena/", "authoring/", "core/", "jit/", "notation/", "search/")
PLAYERS = ("agents/", "games/")  # a file of these is a cause if a result uses its class
TOOLS = ("interop/", "learn/", "networks/")  # and one of these if the user's code leads to it

_ROOT = Path(sources.PLYLAB)
_LOADED = {
    folder + path.name: path.read_bytes()
    for folder in (*SHARED, *PLAYERS, *TOOLS)
    for path in sorted((_ROOT / folder).glob("[!.]*.py"))
}


def _file_of(module: str) -> str:
    return module.removeprefix("plylab.").replace(".", "/") + ".py"


@cache
def _tree(file: str) -> ast.Module:
    tree = ast.parse(_LOADED[file])
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            node.body = [member for member in node.body if getattr(member, "name", "") != "draw"]
    return tree


@cache
def digest(part: str) -> str:
    """Of a file such as `agents/greedy.py`, or of a folder such as `search/`."""
    trees = [(file, sources.syntax(_tree(file))) for file in _LOADED if file.startswith(part)]
    return hashlib.sha256(ascii(trees).encode()).hexdigest()[:16]


def has(part: str) -> bool:
    """Whether there is such a file or folder."""
    return any(file.startswith(part) for file in _LOADED)


@cache
def text_digest(part: str = "") -> str:
    """As `digest`, but of the very bytes, which is far quicker."""
    texts = [text for file, text in _LOADED.items() if file.startswith(part)]
    return hashlib.sha256(b"\0".join(texts)).hexdigest()


def drop_stale_bytecode() -> None:
    """Python misses an edit that keeps a file's length and its second, and runs the old code."""
    for path in (_ROOT / file for file in _LOADED):
        with suppress(OSError):
            if os.stat(compiled := cache_from_source(str(path))).st_mtime < path.stat().st_mtime:
                os.remove(compiled)


def _imported_by(file: str) -> Iterator[str]:
    for node in ast.walk(_tree(file)):
        if isinstance(node, ast.ImportFrom):
            yield _file_of(str(node.module))
            yield from (_file_of(f"{node.module}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Import) and node.names[0].name == "plylab":
            yield from (name for name in _LOADED if name.startswith(TOOLS))


@cache
def reached_from(module: str) -> tuple[str, ...]:
    """The files outside `SHARED` that count for whoever uses this module, or all of `plylab`.

    A tool may import an agent as a default that is never used, so that does not count here.
    """
    first = [file for file in _LOADED if file.startswith(TOOLS)] if module == "plylab" else []
    found = [file for file in (*first, _file_of(module)) if file in _LOADED]
    for file in found:
        folders = TOOLS + PLAYERS if file.startswith(PLAYERS) else TOOLS
        others = {name for name in _imported_by(file) if name.startswith(folders)}
        found += sorted(others.intersection(_LOADED).difference(found))
    return tuple(file for file in found if not file.startswith(SHARED))


def _is_as_written(node: ast.stmt, scope: Any) -> bool:
    """Whether a function or a plain constant in a module or a class is still what `node` made."""
    if isinstance(node, ast.FunctionDef) and inspect.isfunction(found := scope.get(node.name)):
        return inspect.unwrap(found).__name__ == node.name and not sources.is_users(found)
    if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).isupper():
        with suppress(ValueError, KeyError):  # no literal, or not bound to plain names
            written, target = ast.literal_eval(node.value), node.targets[0]
            names = target.elts if isinstance(target, ast.Tuple) else [target]
            values = tuple(scope[ast.unparse(name)] for name in names)
            return bool(written == (values if isinstance(target, ast.Tuple) else values[0]))
    return True


def _replaced(body: list[ast.stmt], owner: Any) -> Iterator[str]:
    """The members of a module or a class that are not those of its source."""
    scope = vars(owner)
    for name, member in list(scope.items()):
        if sources.is_users(getattr(member, "__func__", None) or member):
            yield f"{owner.__name__}.{name}"
    for node in body:
        if isinstance(node, ast.ClassDef) and node.name in scope:
            yield from _replaced(node.body, scope[node.name])
        elif not _is_as_written(node, scope):
            name = node.targets[0] if isinstance(node, ast.Assign) else None
            yield f"{owner.__name__}.{ast.unparse(name) if name else getattr(node, 'name', '')}"


def require_as_loaded() -> None:
    """Refuse if the code that runs is no longer that of plylab's files."""
    patched = list(_replaced([], sys.modules["plylab"]))
    for file, content in _LOADED.items():
        path = _ROOT / file
        if not path.exists() or path.read_bytes() != content:
            raise InputError(
                f"plylab's {file} has changed since plylab was imported, so this kernel may run "
                "either version: restart it"
            )
        if module := sys.modules.get("plylab." + file.removesuffix(".py").replace("/", ".")):
            patched += _replaced(_tree(file).body, module)
    if patched:
        raise InputError(
            f"`{patched[0]}` has been replaced in this kernel, and no later one could tell that: "
            "restart it, and write your version as a subclass or a function of your own"
        )
