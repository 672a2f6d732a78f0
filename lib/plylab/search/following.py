"""Taking a kept search along to the next position of its game."""

from typing import Any

from plylab.core.state import State


def follow(search: Any, state: State) -> bool:
    """Advance `search` along the history of `state`, and tell whether that leads to it."""
    played = search.state.played
    if state.origin != search.state.origin or state.played[: len(played)] != played:
        return False
    for name in state.names(state.played[len(played) :]):
        search.advance(name)
    return True
