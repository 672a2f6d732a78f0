"""A training run, as users hold it."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from plylab.agents import checkpoints
from plylab.agents.checkpoints import Manifest
from plylab.agents.networks import Factory
from plylab.agents.neural import DQN, AlphaZero, NetworkAgent
from plylab.errors import InputError
from plylab.learn.configs import AlphaZeroConfig, DQNConfig


class Run:
    """A run at its last whole iteration. `pl.train` and `pl.load_run` return one."""

    def __init__(self, folder: Path, manifest: Manifest, network: Factory | None) -> None:
        self._folder, self._network = folder, network
        self._manifest = replace(manifest, log=list(manifest.log), files=dict(manifest.files))

    @property
    def config(self) -> AlphaZeroConfig | DQNConfig:
        """The settings that it was trained with."""
        kind = DQNConfig if self._manifest.method == "DQN" else AlphaZeroConfig
        return kind(**self._manifest.config)

    @property
    def seed(self) -> int:
        """The seed that it was trained with."""
        return self._manifest.seed

    @property
    def log(self) -> pd.DataFrame:
        """A row an iteration: minutes so far, losses, and the score and Elo against the anchor."""
        return pd.DataFrame(self._manifest.log)

    def agent(self, *, iteration: int | None = None, **options: Any) -> NetworkAgent:
        """The trained agent, or the one after an earlier iteration (0 is untrained)."""
        network = checkpoints.read_network(self._folder, self._manifest, self._network, iteration)
        kind = DQN if self._manifest.method == "DQN" else AlphaZero
        return kind(network=network, trained_on=self._manifest.game, **options)

    def export(self, folder: str | PathLike[str]) -> None:
        """Copy the final weights, the configuration and the log into a new folder, to share."""
        target, manifest = Path(folder), self._manifest
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise InputError(f"{target} is not empty: give a new folder")
        name = checkpoints.file_name("weights", manifest.best)
        weights = checkpoints.read_tensors(self._folder, manifest, name)
        checkpoints.commit(target, replace(manifest, files={}), {name: weights}, [])

    def __repr__(self) -> str:
        manifest = self._manifest
        done = f"{len(manifest.log)} of {manifest.config['iterations']} iterations"
        return f"<{manifest.method} run on {manifest.game}: {done}>"


def load_run(folder: str | PathLike[str], *, network: Factory | None = None) -> Run:
    """The run that `pl.train` left in `folder`. Give `network=` if training was given one."""
    return Run(Path(folder), checkpoints.read_manifest(Path(folder)), network)
