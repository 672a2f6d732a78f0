"""A training run, as users hold it."""

from copy import deepcopy
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from plylab.agents.alphazero import AlphaZero
from plylab.agents.dqn import DQN
from plylab.core.engine import engine_of
from plylab.core.game import Game
from plylab.core.labels import game_named
from plylab.errors import InputError, StoredFileError
from plylab.files import as_path
from plylab.fingerprint.watching import note_file
from plylab.learn import lines, records, replay
from plylab.learn.configs import AlphaZeroConfig, DQNConfig
from plylab.networks import checkpoints, inference
from plylab.networks.agent import NetworkAgent, warn_if_loose
from plylab.networks.checkpoints import Manifest
from plylab.networks.inference import Device
from plylab.networks.modules import Factory
from plylab.store.locks import require_writable


def config_of(manifest: Manifest) -> AlphaZeroConfig | DQNConfig:
    """A run's configuration. A setting that is younger than the run has its default."""
    kind = DQNConfig if manifest.method == "DQN" else AlphaZeroConfig
    if unknown := manifest.config.keys() - asdict(kind()).keys():
        raise StoredFileError(f"this run has an unknown setting, {min(unknown)}: upgrade plylab")
    return kind(**manifest.config)


def _empty(folder: str | PathLike[str]) -> Path:
    target = as_path("folder", folder)
    if target.is_file() or any(target.glob("*")):
        raise InputError(f"{target} is not empty: give a new folder")
    require_writable(target)
    return target


class Run:
    """A run at its last whole iteration. `pl.train` and `pl.load_run` return one."""

    def __init__(
        self,
        folder: Path,
        manifest: Manifest,
        network: Factory | None,
        device: Device = None,
        *,
        stopped: bool = True,
        game: Game | None = None,
    ) -> None:
        self._folder, self._network, self._device, self._stopped = folder, network, device, stopped
        self._manifest, self._game = manifest, game

    @property
    def game(self) -> Game:
        """The game that it learned. One of your own must be defined, with the rules that it had."""
        if self._game is not None and engine_of(self._game).digest == self._manifest.rules:
            return self._game
        return game_named(self._manifest.game, self._manifest.rules or None)

    @property
    def config(self) -> AlphaZeroConfig | DQNConfig:
        """The settings that it was trained with."""
        return config_of(self._manifest)

    @property
    def seed(self) -> int:
        """The seed that it was trained with."""
        return self._manifest.seed

    @property
    def stages(self) -> tuple[int, ...]:
        """The `iterations` that it began with, and each larger number that it was given later."""
        return tuple(self._manifest.stages)

    @property
    def inputs(self) -> dict[str, dict[str, str]]:
        """The `name` and `digest` of what it was given as `weights=`, `loss=` and `games=`."""
        return deepcopy(self._manifest.inputs)

    @property
    def log(self) -> pd.DataFrame:
        """A row an iteration: time so far, losses, and the score and Elo against the anchor."""
        return pd.DataFrame(self._manifest.log)

    @property
    def checkpoints(self) -> tuple[int, ...]:
        """The iterations whose weights it has: all from 0, or in an export those that play."""
        return tuple(self._manifest.iterations_with("weights"))

    @property
    def partial(self) -> bool:
        """Whether some of its iterations are still to run."""
        return self._manifest.partial

    def agent(
        self, *, iteration: int | None = None, device: Device = None, **options: Any
    ) -> NetworkAgent:
        """The trained agent, or the one after an earlier iteration (0 is untrained)."""
        folder, manifest = self._folder, self._manifest
        device = self._device if device is None else device
        network = checkpoints.read_network(folder, manifest, self._network, iteration, device)
        if iteration is None and self._stopped:
            checkpoints.warn_if_partial(folder, manifest)
        kind = DQN if manifest.method == "DQN" else AlphaZero
        if options.setdefault("rules", manifest.rules) is not None:
            checkpoints.require_as_trained(folder, manifest, self._network)
        return kind(network=network, trained_on=manifest.game, **options)

    def _kept(self, kind: str, what: str, iteration: int | None) -> dict[int, replay.Examples]:
        """The files of this kind by iteration: all that are kept, or one."""
        folder, manifest = self._folder, self._manifest
        kept = manifest.iterations_with(kind)
        if not kept:
            raise InputError(
                f"{folder} keeps no {what}: use the folder and the call that last trained this run"
            )
        if iteration is not None and iteration not in kept:
            raise InputError(
                f"iteration={iteration!r} will not do: {folder} keeps the {what} of iterations "
                f"{kept[0]} to {kept[-1]}"
            )
        return {
            each: checkpoints.read_arrays(folder, manifest, checkpoints.file_name(kind, each))
            for each in kept
            if iteration in (None, each)
        }

    def _lines(self, iteration: int | None) -> dict[int, list[lines.Line]]:
        kept = self._kept("moves", "games", iteration)
        return {each: lines.unpack(arrays) for each, arrays in kept.items()}

    def games(self, *, iteration: int | None = None) -> pd.DataFrame:
        """A row for each game that it learned from, or for one iteration's. A board opens a row."""
        return records.table(self.game, self._lines(iteration))

    def examples(self, *, iteration: int | None = None) -> replay.Examples:
        """Arrays with a row a position: all of the replay window, or one iteration's part of it."""
        return replay.join(list(self._kept("games", "examples", iteration).values()))

    def export_games(self, folder: str | PathLike[str], *, iteration: int | None = None) -> None:
        """Write `games()` into a new folder as game records, which `pl.load_match` opens."""
        game, played = self.game, self._lines(iteration)
        records.write(_empty(folder), game, played, self.seed)

    def export(self, folder: str | PathLike[str]) -> None:
        """Copy the final weights, the configuration and the log into a new folder, to share."""
        manifest = self._manifest
        name = checkpoints.file_name("weights", manifest.best)
        weights = checkpoints.read_tensors(self._folder, manifest, name)
        target = _empty(folder)
        if self._stopped:
            checkpoints.warn_if_partial(self._folder, manifest)
        checkpoints.commit(target, replace(manifest, files={}), {name: weights}, [])

    def __fingerprint__(self) -> list[Any]:
        """A run counts by what it holds, wherever its folder and its device are."""
        manifest = self._manifest
        return [manifest.game, self.config, self.seed, manifest.files, manifest.log, self._network]

    def __repr__(self) -> str:
        manifest = self._manifest
        done = f"{len(manifest.log)} of {manifest.config['iterations']} iterations"
        return f"<{'Partial ' * self.partial}{manifest.method} run on {manifest.game}: {done}>"


def load_run(
    folder: str | PathLike[str], *, network: Factory | None = None, device: Device = None
) -> Run:
    """The run that `pl.train` left in `folder`. Give `network=` if training was given one.

    device: where its agents' networks go; by default, on a CUDA GPU if there is one.
    """
    path = as_path("folder", folder)
    note_file(path / checkpoints.MANIFEST)
    manifest = checkpoints.read_manifest(path)
    warn_if_loose(path, manifest)
    return Run(path, manifest, network, None if device is None else inference.device(device))
