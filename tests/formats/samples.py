"""A result and a stopped run in format 2. `python samples.py` wrote the files beside this one."""

import os
import shutil
import tempfile
from datetime import date
from pathlib import Path

import pandas as pd
import plylab as pl
import torch

HERE = Path(__file__).parent
CONFIG = pl.AlphaZeroConfig(iterations=2, games=4, simulations=4, opening=0, test_games=0)


@pl.game
class Race:
    shape = (1, 6)
    moves = ("1", "2")

    def legal_moves(self, position, seat, out):
        out[0], out[1] = 0, 1
        return 2

    def play(self, position, seat, move):
        taken = (position != pl.EMPTY).sum()
        position[taken : taken + move + 1] = seat
        return seat if taken + move >= 4 else pl.ONGOING


class Linear(torch.nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.layer = torch.nn.Linear(sizes.planes * sizes.cells, 4)

    def forward(self, features):
        return self.layer(features.flatten(1)).chunk(2, 1)


def experiment(seed, agent, game):
    print("computing")
    return {
        "score": seed / 3,
        "agent": "NA",
        "won": [True, None][seed],
        "genes": (seed, 0.5),
        "day": date(2026, 1, 2),
        "moment": pd.Timestamp("2026-01-02 03:04"),
    }


def result(**options):
    agent = pl.MCTS(simulations=50)
    return pl.stored("sample", experiment, seed=[0, 1], agent=agent, game=pl.Y(3), **options)


def train(folder, **options):
    return pl.train(Race(), CONFIG, folder=folder, network=Linear, **options)


def _stop(run):
    raise KeyboardInterrupt


if __name__ == "__main__":
    train(HERE / "run-2", on_progress=_stop)
    (HERE / "run-2/.lock").unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        result(effort="full")
        shutil.copytree("data/results", HERE / "results-2")
        os.chdir(HERE)
