"""The text of an AlphaZero agent for Kaggle: `kaggle_alphazero.py`, then the agent's numbers."""

import base64
import copy
import inspect
from dataclasses import fields
from typing import Any

import numpy as np

from plylab.agents.alphazero import AlphaZero
from plylab.arena.records import game_named
from plylab.errors import InputError
from plylab.games.connectx import ConnectX
from plylab.interop import kaggle_alphazero
from plylab.networks.packing import layers_of
from plylab.search.perceptron import ADD, LINEAR, NORM, RELU, SAVE

_KINDS = {LINEAR: "linear", NORM: "norm", RELU: "relu", SAVE: "save", ADD: "add"}
_WRITTEN = {"simulations", "seconds", "c_puct", "prior_temperature", "reuse"}
_ENDING = """

PLAYER = Player(
    simulations={simulations!r},
    seconds={seconds!r},
    c_puct={c_puct!r},
    temperature={temperature!r},
    reuse={reuse!r},
    rules=Rules({game.rows}, {game.columns}, {lines!r}),
    network=Network({layers!r}),
)


def agent(observation, configuration):
    return PLAYER.act(observation, configuration)
"""


def _refusal(agent: Any, cause: str) -> InputError:
    return InputError(f"{agent!r} cannot be exported: {cause}")


def _game(agent: AlphaZero) -> ConnectX:
    game = game_named(agent.trained_on) if agent.trained_on.startswith("ConnectX(") else None
    if type(game) is not ConnectX:
        raise _refusal(agent, f"it plays {agent.trained_on}. Give one trained on pl.ConnectX")
    agent.check(game)
    return game


def _layers(agent: AlphaZero, game: ConnectX) -> list[tuple[str, list[str]]]:
    layers = layers_of(copy.deepcopy(agent.network).cpu(), game)
    if layers is None:
        cause = 'the file holds only a built-in perceptron, unaltered. Train with network="mlp"'
        raise _refusal(agent, cause)
    if not all(np.isfinite(array).all() for _, arrays in layers for array in arrays):
        raise _refusal(agent, "its weights are not all finite. Give an earlier iteration")
    return [
        (_KINDS[kind], [base64.b64encode(a.astype("<f4").tobytes()).decode() for a in arrays])
        for kind, arrays in layers
    ]


def text_of(agent: Any) -> str:
    """A file that plays as `agent` does, or else an error that says what it could not hold."""
    if type(agent) is not AlphaZero:
        raise _refusal(agent, "give a pl.SevenRow or a pl.AlphaZero, and no subclass of either")
    for option in fields(agent):
        is_set = option.compare and option.repr and getattr(agent, option.name) != option.default
        if is_set and option.name not in _WRITTEN:
            raise _refusal(agent, f"the file's search has no {option.name}=. Leave that out")
    game = _game(agent)
    return inspect.getsource(kaggle_alphazero) + _ENDING.format(
        simulations=agent.budget[0],
        seconds=agent.seconds and float(agent.seconds),
        c_puct=float(agent.c_puct),
        temperature=float(agent.prior_temperature),
        reuse=agent.reuses,
        game=game,
        lines=game.lines.tolist(),
        layers=_layers(agent, game),
    )
