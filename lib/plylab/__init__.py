"""plylab: a workbench for board-game AI.

`__init__.pyi` lists everything public; the modules behind those names are private. Each name is
imported on first use, so that nobody waits for pandas, the widgets, DEAP or torch without need.
"""

import ast
from importlib import import_module
from pathlib import Path
from threading import Event
from typing import Any

from plylab.fingerprint.library import drop_stale_bytecode
from plylab.jobs.interrupts import noting

__version__ = "0.3.0"

drop_stale_bytecode()

_HOMES = {
    alias.name: str(node.module)
    for node in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(node, ast.ImportFrom)
    for alias in node.names
}
__all__ = sorted(_HOMES)  # noqa: PLE0605


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'plylab' has no attribute {name!r}")
    with noting(Event()):  # Interrupt waits for the end of an import
        home = import_module(_HOMES[name])
        value = getattr(home, name, None)
        globals()[name] = import_module(f"{home.__name__}.{name}") if value is None else value
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
