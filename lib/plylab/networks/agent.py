"""The base of the agents that play from a trained network: loading, checking and sending them."""

import re
import warnings
from dataclasses import dataclass, field
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import nn

from plylab.core.engine import engine_of
from plylab.core.game import Game, require_game
from plylab.core.options import FrozenAgent
from plylab.core.outcomes import CHANCE
from plylab.core.state import State, random_line, require_move_left
from plylab.errors import InputError
from plylab.files import as_path, shipped
from plylab.fingerprint.watching import note_file
from plylab.jit.decorators import Array
from plylab.networks import checkpoints, inference, onnx
from plylab.networks.checkpoints import Manifest
from plylab.search import puct


def warn_if_loose(folder: Path, manifest: Manifest, game: Game | None = None) -> None:
    """Say so if a run began in format 1 and has code of the user's."""
    named_like_ours = manifest.game.partition("(")[0] in dir(import_module("plylab"))
    built_in = named_like_ours if game is None else engine_of(game).is_built_in
    if manifest.loose and (manifest.own_network or not built_in):
        warnings.warn(
            f"The run in {folder} carries the looser check of format 1: your game or module was "
            "recorded by name alone, so an edit since then goes unnoticed. Train into a new folder "
            "for the strict check.",
            stacklevel=3,
        )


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
        cls,
        folder: str | PathLike[str],
        *,
        network: Any = None,
        device: inference.Device = None,
        **options: Any,
    ) -> Self:
        """The agent that `pl.train` left in `folder`. Give `network=` if training was given one.

        device: where the network goes; by default, on a CUDA GPU if there is one.
        """
        folder = as_path("folder", folder)
        note_file(folder / checkpoints.MANIFEST)
        manifest = checkpoints.read_manifest(folder)
        if manifest.method != cls.__name__:
            raise InputError(
                f"{folder} holds a {manifest.method} run: use pl.{manifest.method}.load"
            )
        module = checkpoints.read_network(folder, manifest, network, None, device)
        warn_if_loose(folder, manifest)
        checkpoints.warn_if_partial(folder, manifest)
        if options.setdefault("rules", manifest.rules) is not None:
            checkpoints.require_as_trained(folder, manifest, network)
        return cls(network=module, trained_on=manifest.game, **options)

    @classmethod
    def folder(cls, game: Game) -> Path:
        """The shipped run for `game`, to read with `pl.load_run`."""
        words = re.findall(r"\w+", re.sub(r"\w+=", "", f"{cls.__name__} {require_game(game)!r}"))
        folder = shipped("data") / "networks" / "-".join(words).lower()
        if not (engine_of(game).is_built_in and folder.is_dir()):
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
    def pretrained(cls, game: Game, *, device: inference.Device = None, **options: Any) -> Self:
        """The agent with the network that ships for `game`."""
        folder = cls.folder(game)
        options.setdefault("rules", engine_of(game).digest)
        return cls.load(folder, device=device, **options)

    def features(self, state: State) -> Array:
        """The network's input for `state`: float32 `[plane, cell]`."""
        self.check(require_move_left(state).game)
        return puct.features_of([state])[0].astype(np.float32)

    def export_onnx(self, game: Game, path: str | PathLike[str]) -> None:
        """Write the network as ONNX, after checking it with onnxruntime on a random game."""
        self.check(require_game(game))
        path = as_path("path", path)
        line = random_line(game.start(), np.random.default_rng(0))[:-1]
        states = [state for state in line if state.player != CHANCE] * 3
        onnx.export_onnx(self.network, puct.features_of(states), path)

    def check(self, game: Game) -> None:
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
        sent = state["network"]  # a pickle of plylab 0.1 has the network itself
        self._set(**state | {"network": sent.network if type(sent) is inference.Portable else sent})

    def pick(self, state: State, seed: int) -> int:
        return self.pick_all([state], [seed])[0]
