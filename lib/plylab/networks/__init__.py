"""Torch modules, their use in a search, and their checkpoints."""

import re
from pathlib import Path

from plylab.core import Rules, engine_of
from plylab.files import shipped


def shipped_run(method: str, game: Rules) -> Path | None:
    """The folder of the network that ships for this game, if any. To ask loads no torch."""
    words = re.findall(r"\w+", re.sub(r"\w+=", "", f"{method} {game!r}"))
    folder = shipped("data") / "networks" / "-".join(words).lower()
    return folder if engine_of(game).is_built_in and folder.is_dir() else None
