"""The agents among which `pl.expert` chooses. A *choice* is a kind of agent and its options."""

from pathlib import Path
from typing import Any

from plylab.agents.mcts import MCTS
from plylab.agents.perfect import Perfect
from plylab.authoring import Game
from plylab.core import Agent
from plylab.networks import shipped_run
from plylab.store.manifest import About

Options = dict[str, Any]
UNPREPARED: Options = {"rave": True, "solve": True}


def at_once(game: Game) -> About:
    """The choice for a game that nobody has prepared for."""
    if shipped_run("AlphaZero", game):
        return {"kind": "shipped", "options": {}}
    return {"kind": "MCTS", "options": UNPREPARED}


def agent_of(game: Game, choice: About, clock: Options, folder: Path) -> Agent:
    """The agent that a choice stands for. A trained network is in the preparation's folder."""
    if choice["kind"] == "solver":
        return Perfect(**choice["options"])
    options = choice["options"] | clock | {"reuse": True}
    if choice["kind"] == "MCTS":
        return MCTS(**options)
    from plylab.agents.alphazero import AlphaZero  # which loads torch

    if choice["kind"] == "shipped":
        return AlphaZero.pretrained(game, **options)
    return AlphaZero.load(folder / "run", **options)
