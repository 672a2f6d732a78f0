"""A training run, as users hold it."""

from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plylab.agents.alphazero import AlphaZero
from plylab.agents.dqn import DQN
from plylab.arena import keeping
from plylab.arena.match import Match
from plylab.arena.records import GameRecord, each_seat, game_named
from plylab.arena.referee import Referee
from plylab.authoring import Game
from plylab.core import engine_of
from plylab.errors import InputError, StoredFileError
from plylab.files import PathName, as_path
from plylab.fingerprint.watching import note_file
from plylab.learn.configs import AlphaZeroConfig, DQNConfig
from plylab.learn.self_play import SITTERS, Examples, join_examples, unpack
from plylab.networks import inference
from plylab.networks.agent import NetworkAgent
from plylab.networks.checkpoints import MANIFEST, Checkpoints
from plylab.networks.inference import Device
from plylab.networks.modules import Factory
from plylab.store.locks import require_writable

CARRIED = {"c_puct", "prior_temperature", "rollouts"}


def config_of(run: Checkpoints) -> AlphaZeroConfig | DQNConfig:
    """A run's configuration. A setting that is younger than the run is switched off."""
    kind = DQNConfig if run.method == "DQN" else AlphaZeroConfig
    if unknown := run.config.keys() - asdict(kind()).keys():
        raise StoredFileError(f"this run has an unknown setting, {min(unknown)}: upgrade plylab")
    return kind(**run.config if kind is DQNConfig else {"gumbel": False} | run.config)


def _empty(folder: PathName) -> Path:
    target = as_path("folder", folder)
    if target.is_file() or any(target.glob("*")):
        raise InputError(f"{target} is not empty: give a new folder")
    require_writable(target)
    return target


class Run:
    """A run at its last whole iteration. `pl.train` and `pl.load_run` return one."""

    is_stopped = True  # False while it is in training, when nobody need be told that it is partial

    def __init__(self, files: Checkpoints, network: Any, device: Device, game: Game | None) -> None:
        self._files, self._network, self._device, self._game = files, network, device, game

    @property
    def game(self) -> Game:
        """The game that it learned. One of your own must be defined, with the rules that it had."""
        if self._game is not None and engine_of(self._game).digest == self._files.rules:
            return self._game
        return game_named(self._files.game, self._files.rules or None)

    @property
    def config(self) -> AlphaZeroConfig | DQNConfig:
        """The settings that it was trained with."""
        return config_of(self._files)

    @property
    def seed(self) -> int:
        """The seed that it was trained with."""
        return self._files.seed

    @property
    def stages(self) -> tuple[int, ...]:
        """The `iterations` that it began with, and each larger number that it was given later."""
        return tuple(self._files.stages)

    @property
    def inputs(self) -> dict[str, dict[str, str]]:
        """The `name` and `digest` of what it was given as `weights=`, `loss=` and `games=`."""
        return deepcopy(self._files.inputs)

    @property
    def log(self) -> pd.DataFrame:
        """A row an iteration: time so far, losses, and the score and Elo against the anchor."""
        return pd.DataFrame(self._files.log)

    @property
    def checkpoints(self) -> tuple[int, ...]:
        """The iterations whose weights it has: all from 0, or in an export those that play."""
        return tuple(self._files.iterations_with("weights"))

    @property
    def partial(self) -> bool:
        """Whether some of its iterations are still to run."""
        return self._files.partial

    def agent(
        self, *, iteration: int | None = None, device: Device = None, **options: Any
    ) -> NetworkAgent:
        """The trained agent, or the one after an earlier iteration (0 is untrained)."""
        device = self._device if device is None else device
        module = self._files.network(self._network, iteration, device)
        if iteration is None and self.is_stopped:
            self._files.warn_if_partial()
        kind = DQN if self._files.method == "DQN" else AlphaZero
        return kind.of_run(self._files, module, self._network, **options)

    def _kept(self, kind: str, what: str, iteration: int | None) -> dict[int, Examples]:
        """The files of this kind by iteration: all that are kept, or one."""
        folder, kept = self._files.folder, self._files.iterations_with(kind)
        if not kept:
            raise InputError(
                f"{folder} keeps no {what}: use the folder and the call that last trained this run"
            )
        if iteration is not None and iteration not in kept:
            raise InputError(
                f"iteration={iteration!r} will not do: {folder} keeps the {what} of iterations "
                f"{kept[0]} to {kept[-1]}"
            )
        wanted = kept if iteration is None else [iteration]
        return {each: self._files.arrays(kind, each) for each in wanted}

    def _as_match(self, iteration: int | None) -> tuple[Match, list[tuple[int, GameRecord]]]:
        """A match between the seats, in which each game is a set; and the games by iteration."""
        game, kept = self.game, self._kept("moves", "games", iteration).items()
        played = [(each, record) for each, arrays in kept for record in unpack(arrays)]
        conditions = replace(
            Referee((game.start(),), (), 0, 0, ()).conditions, set_size=1, points=False
        )
        seats, names = tuple(range(game.players)), [f"seat {seat}" for seat in range(game.players)]
        games = {
            n: record._replace(number=n, seating=seats) for n, (_, record) in enumerate(played)
        }
        return Match(conditions, names, games, len(games)), played

    def games(self, *, iteration: int | None = None) -> pd.DataFrame:
        """A row for each game that it learned from, or for one iteration's. A board opens a row."""
        match, played = self._as_match(iteration)
        games = match.games.drop(columns=["set", "winner_name", "forfeiter", "reason"])
        games.insert(0, "iteration", [each for each, _ in played])
        sitters = [[SITTERS[sitter] for sitter in record.seating] for _, record in played]
        games[each_seat(self.game.players, "seat")] = sitters
        return games.assign(opening=match.records.opening)

    def examples(self, *, iteration: int | None = None) -> Examples:
        """Arrays with a row a position: all of the replay window, or one iteration's part of it."""
        return join_examples(list(self._kept("games", "examples", iteration).values()))

    def export_games(self, folder: PathName, *, iteration: int | None = None) -> None:
        """Write `games()` into a new folder as game records, which `pl.load_match` opens."""
        sheet = self._as_match(iteration)[0].sheet
        keeping.write_match(_empty(folder), sheet.conditions, sheet.names, sheet.results, self.seed)

    def export(self, folder: PathName, **options: Any) -> None:
        """Copy the final weights, the configuration and the log into a new folder, to share.

        options: of the search, such as `rollouts=8`. An agent from that folder has them by default.
        """
        if unknown := options.keys() - (CARRIED if self._files.method == "AlphaZero" else set()):
            raise InputError(f"a run cannot carry {min(unknown)}=: give that when you load it")
        if options:
            self.agent(**options)  # which refuses a bad value
        elif self.is_stopped:
            self._files.warn_if_partial()
        weights, search = self._files.tensors("weights", self._files.best), self._files.search
        search = search | {name: np.asarray(value).item() for name, value in options.items()}
        copy = replace(self._files, folder=_empty(folder), files={}, search=search)
        copy.commit(copy.best, weights=weights)

    def __fingerprint__(self) -> list[Any]:
        """A run counts by what it holds, wherever its folder and its device are."""
        run = self._files
        return [run.game, self.config, self.seed, run.files, run.log, run.search, self._network]

    def __repr__(self) -> str:
        run = self._files
        done = f"{len(run.log)} of {run.config['iterations']} iterations"
        return f"<{'Partial ' * self.partial}{run.method} run on {run.game}: {done}>"


def load_run(folder: PathName, *, network: Factory | None = None, device: Device = None) -> Run:
    """The run that `pl.train` left in `folder`. Give `network=` if training was given one.

    device: where its agents' networks go; by default, on a CUDA GPU if there is one.
    """
    note_file((path := as_path("folder", folder)) / MANIFEST)
    device = None if device is None else inference.device(device)
    return Run(Checkpoints.read(path), network, device, None)
