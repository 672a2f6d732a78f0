"""The base of the agents that play from a trained network: loading, checking and sending them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import nn

from plylab import core
from plylab.authoring import Game
from plylab.core import CHANCE, FrozenAgent, Rules, State, engine_of, random_line, require_game
from plylab.errors import InputError
from plylab.files import PathName, as_path
from plylab.fingerprint.values import fingerprint
from plylab.fingerprint.watching import note_file
from plylab.jit import Array
from plylab.networks import inference, shipped_run
from plylab.networks.checkpoints import MANIFEST, Checkpoints
from plylab.networks.inference import Device
from plylab.search.puct_memory import features_of


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class NetworkAgent(FrozenAgent):
    """`network` is the torch module, and `trained_on` names its game.

    An agent from a run also has `rules`, the fingerprint of that game, and plays no other.
    """

    network: nn.Module = field(repr=False)
    trained_on: str = field(repr=False)
    rules: str | None = field(default=None, repr=False, compare=False)

    batched = True
    __eq__, __hash__ = object.__eq__, object.__hash__

    @classmethod
    def load(
        cls, folder: PathName, *, network: Any = None, device: Device = None, **options: Any
    ) -> Self:
        """The agent that `pl.train` left in `folder`. Give `network=` if training was given one.

        device: where the network goes; by default, on a CUDA GPU if there is one.
        """
        note_file((folder := as_path("folder", folder)) / MANIFEST)
        run = Checkpoints.read(folder)
        if run.method != cls.__name__:
            raise InputError(f"{folder} holds a {run.method} run: use pl.{run.method}.load")
        module = run.network(network, None, device)
        run.warn_if_partial()
        return cls.of_run(run, module, network, **options)

    @classmethod
    def of_run(cls, run: Checkpoints, module: nn.Module, factory: Any, **options: Any) -> Self:
        """The agent with one of a run's networks, unless the code that makes that has changed."""
        is_strict = options.setdefault("rules", run.rules) is not None
        if is_strict and run.module and factory is not None and fingerprint(factory) != run.module:
            raise InputError(
                f"network= is not the code of {run.own_network} that {run.folder} was trained "
                "with, so this would not be the trained agent: undo the edit, or give rules=None "
                "to play regardless"
            )
        if run.method == "AlphaZero":
            options = _search_for(run) | options
        return cls(network=module, trained_on=run.game, **options)

    @classmethod
    def folder(cls, game: Game) -> Path:
        """The shipped run for `game`, to read with `pl.load_run`."""
        if (folder := shipped_run(cls.__name__, require_game(game))) is None:
            named, call = f"{game!r}", f"pl.{game!r}"
            if not engine_of(game).is_built_in:
                named, call = f"your own game {game!r}", "game"
            rivals = 'opponents=("self", "random")' * (cls.__name__ == "DQN")
            raise InputError(
                f"no {cls.__name__} network ships for {named}. Train one: "
                f'pl.train({call}, pl.{cls.__name__}Config({rivals}), folder="my-run").agent()'
            )
        return folder

    @classmethod
    def pretrained(cls, game: Game, *, device: Device = None, **options: Any) -> Self:
        """The agent with the network that ships for `game`."""
        folder = cls.folder(game)
        options.setdefault("rules", engine_of(game).digest)
        return cls.load(folder, device=device, **options)

    def features(self, state: State) -> Array:
        """The network's input for `state`: float32 `[plane, cell]`."""
        self.check(core.require_move_left(state).game)
        return features_of([state])[0].astype(np.float32)

    def export_onnx(self, game: Game, path: PathName) -> None:
        """Write the network as ONNX, after checking it with onnxruntime on a random game."""
        self.check(require_game(game))
        path = as_path("path", path)
        line = random_line(game.start(), np.random.default_rng(0))[:-1]
        states = [state for state in line if state.player != CHANCE] * 3
        inference.export_onnx(self.network, features_of(states), path)

    def check(self, game: Rules) -> None:
        if repr(game) != self.trained_on:
            raise InputError(
                f"this network was trained on {self.trained_on}, not {game!r}: pl.train makes one"
            )
        if self.rules and engine_of(game).digest != self.rules:
            raise InputError(
                f"this network was trained on other rules than this {game!r} has: undo the edit, "
                "pl.train a network in a new folder, or load it with rules=None to play regardless"
            )

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"network": inference.Portable(self.network)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**state | {"network": state["network"].network})


def _search_for(run: Checkpoints) -> dict[str, Any]:
    """The options that suit a run's network: those of its training, unless it was tuned.

    Gumbel's search teaches very sharp priors, and play is stronger if it trusts them less.
    """
    shared = run.config.keys() & {"c_puct", "rollouts", "objective"}
    options = {name: run.config[name] for name in shared}
    if run.config.get("gumbel"):
        options |= {"c_puct": options["c_puct"] / 2, "prior_temperature": 1.5}
    return options | run.search
