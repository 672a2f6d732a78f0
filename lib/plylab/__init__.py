"""plylab: a workbench for board-game AI.

`__init__.pyi` lists everything public; the modules behind those names are private. Each name is
imported on first use, so that nobody waits for pandas, the widgets, DEAP or torch without need.
"""

from threading import Event
from typing import Any

import lazy_loader

from plylab import renderer
from plylab.fingerprint.library import drop_stale_bytecode
from plylab.jobs.interrupts import noting

__version__ = "0.3.0"

drop_stale_bytecode()
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
renderer.find, *_ = lazy_loader.attach(
    "plylab.view.draw", submod_attrs={"svg": ["as_svg", "as_image"], "axes": ["plot", "as_pdf"]}
)


def __getattr__(name: str) -> Any:
    with noting(Event()):  # Interrupt waits for the end of an import
        return globals().setdefault(name, _load(name))
