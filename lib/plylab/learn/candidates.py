"""The agents among which `pl.expert` chooses. A *choice* is a kind of agent and its options."""

from pathlib import Path
from typing import Any

from plylab.agents.mcts import MCTS
from plylab.agents.perfect import Perfect
from plylab.authoring import Game
from plylab.core import Agent, engine_of
from plylab.store.manifest import About

Options = dict[str, Any]
UNPREPARED: Options = {"rave": True, "solve": True}
# The games for which a network ships, with the options that its search plays best with.
SHIPPED: dict[str, Options] = {
    "ConnectX(rows=6, columns=7, inarow=4)": {"c_puct": 1, "prior_temperature": 2.5},
    "Cube()": {},
    "Hadron(size=7)": {"rollouts": 4},
    "Hadron(size=9)": {"rollouts": 8},
    "UltimateTicTacToe()": {},
    "Y(size=7)": {},
    "Y(size=11)": {"rollouts": 4},
}


def at_once(game: Game) -> About:
    """The choice for a game that nobody has prepared for."""
    if engine_of(game).is_built_in and repr(game) in SHIPPED:
        return {"kind": "shipped", "options": SHIPPED[repr(game)]}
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
