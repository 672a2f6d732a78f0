"""Who draws a state. Pictures lie above states, so the package's top fills this in."""

from collections.abc import Callable
from typing import Any

find: Callable[[str], Any]  # gives a function of `view.draw` by its name
