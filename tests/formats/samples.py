"""Results in formats 2 and 3, and stopped runs in formats 2 to 4.

`python samples.py`, with the plylab of each format, wrote the files beside this one.
"""

import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

import pandas as pd
import plylab as pl
import torch

HERE = Path(__file__).parent
CONFIG = pl.AlphaZeroConfig(iterations=2, games=4, simulations=4, opening=0, test_games=0).filled(
    {"batches": 2, "network": "mlp", "width": 256, "blocks": 2, "window": 10}
    | {"reuse": 6, "anchor": 2000, "gumbel": False}
)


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


def squared(network, batch):
    return (network(batch["features"])[1].softmax(1) - batch["value"]).square().mean()


def study(folder, **options):
    """A run in two stages, with all that a run can be given."""
    weights = pl.load_run(HERE / "run-2", network=Linear).agent(iteration=1)
    options |= {"weights": weights, "loss": squared, "games": ["2 1 2", "1 1 1 2", "2 2 1"]}
    for iterations in (1, 3):
        config = replace(CONFIG, iterations=iterations)
        run = pl.train(Race(), config, folder=folder, network=Linear, **options)
    return run


def _stop(run):
    if run.partial:
        raise KeyboardInterrupt


if __name__ == "__main__":
    for name, write in {"run-2": train, "run-3": study, "run-4": study}.items():
        if not (HERE / name).exists():
            with suppress(KeyboardInterrupt):
                write(HERE / name, on_progress=_stop)
            (HERE / name / ".lock").unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        result(effort="full")
        if not (HERE / "results-3").exists():
            shutil.copytree("data/results", HERE / "results-3")
        os.chdir(HERE)
