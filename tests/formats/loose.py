"""Calls whose recipes in format 1 are frozen.

`python loose.py`, with the `lib` of release 0.1.0 on the path, wrote `loose.json`.
"""

import json
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import plylab as pl

HERE = Path(__file__).parent
SIZES = {"small": 3, "large": (4, 5.5)}


@pl.game
class Plain:
    shape = (1, 4)

    def legal_moves(self, position, seat, out):
        out[0] = (position != pl.EMPTY).sum()
        return 1

    def play(self, position, seat, move):
        position[move] = seat
        return seat if move == 3 else pl.ONGOING


@pl.game
class Sized:
    def __init__(self, length=4):
        self.length, self.shape = length, (1, length)

    def legal_moves(self, position, seat, out):
        out[0] = (position != pl.EMPTY).sum()
        return 1

    def play(self, position, seat, move):
        position[move] = seat
        return seat if move == self.length - 1 else pl.ONGOING


@dataclass
class Settings:
    rate: float = 0.5


@cache
def cached():
    return 1


def center(board, seat, weights=(1,)):
    """A docstring, which does not count."""
    return weights[0] * board.sum() * SIZES["small"] + cached() + np.pi


def values():
    """What a call may have among its parameters."""
    run = HERE.parent / "release/finished"
    return {
        "plain": [None, 1, "a", range(3), {2, 1}, np.arange(3), pd.DataFrame({"x": [1.5]})],
        "code": [center, partial(center, seat=1), Settings(), Settings],
        "plylab's own": [pl, pl.match, pl.MCTS, pl.Y, pl.kaggle, pl.style, pl.yen, pl.Y(3).start],
        "games": [pl.Cube(), pl.ConnectX(5, 6), pl.UltimateTicTacToe(), pl.Y(7), pl.Hadron(7)],
        "a state": pl.ConnectX().position("4453"),
        "one's own game": [Plain(), Plain],
        "one's own game with settings": Sized(5),
        "searches": [pl.MCTS(), pl.MCTS(seconds=0.1, rave=True, name="x"), pl.MinMax(3)],
        "playouts": [pl.EvilBot(), pl.MCTS(playout=pl.BiasedFill(side=3)), pl.MCTS(playout=center)],
        "heuristics": [pl.Negamax(center, depth=2), pl.Annealed(), pl.Annealed(depth=2)],
        "the cube's agents": [pl.Hyperion(ties="random"), pl.Zenith()],
        "Connect X's agents": [pl.SevenRow(), pl.Greedy(), pl.RuleBased(), pl.kaggle.Negamax()],
        "Random": pl.Random(),
        "configurations": [pl.AlphaZeroConfig(width=8), pl.DQNConfig(shaping=0.2)],
        "a run": pl.load_run(run),
        "networks": [pl.AlphaZero.load(run, simulations=9), pl.DQN.pretrained(pl.Cube())],
    }


if __name__ == "__main__":
    from plylab.arena.recipes import describe, digest

    recipes = {
        name: digest(repr(describe([center, {"value": value}])))[:16]
        for name, value in values().items()
    }
    (HERE / "loose.json").write_text(json.dumps(recipes, indent=1) + "\n")
