"""The pictures that a state asks for: this is all that `core` knows of `view`."""

from collections.abc import Mapping
from typing import Any

from plylab.core.state import State
from plylab.view.svg import still, svg

__all__ = ["pdf", "plot", "still", "svg"]


def plot(state: State, ax: Any, scores: Mapping[str, float] | None) -> Any:
    """Draw on a matplotlib axis. Only this picture and the next load matplotlib."""
    from plylab.view import plot

    return plot.plot(state, ax, scores)


def pdf(state: State) -> bytes:
    """The picture that a notebook has for LaTeX."""
    from plylab.view import plot

    return plot.pdf(state)
