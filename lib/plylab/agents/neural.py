"""Agents that play from a trained network: AlphaZero and the deep Q-learner."""

import re
import warnings
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import nn

from plylab.agents import checkpoints, networks
from plylab.agents.base import Agent, Random, Reasons, Scorer
from plylab.agents.checkpoints import Manifest
from plylab.errors import InputError, number, whole
from plylab.files import as_path, shipped
from plylab.games import editions
from plylab.games.base import Game, require_game
from plylab.games.state import State, require_move_left
from plylab.jit.decorators import Array
from plylab.search import puct

MOST_SLOTS = 1 << 24  # nodes in all the trees of one batch


def _is_built_in(game: Game) -> bool:
    return type(game) is editions.built_in(type(game))


def warn_if_loose(folder: Path, manifest: Manifest, game: Game | None = None) -> None:
    """Say so if a run began in format 1 and has code of the user's."""
    named_like_ours = manifest.game.partition("(")[0] in dir(import_module("plylab"))
    built_in = named_like_ours if game is None else _is_built_in(game)
    if manifest.loose and (manifest.own_network or not built_in):
        warnings.warn(
            f"The run in {folder} carries the looser check of format 1: your game or module was "
            "recorded by name alone, so an edit since then goes unnoticed. Train into a new folder "
            "for the strict check.",
            stacklevel=3,
        )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class NetworkAgent(Agent):
    """`network` is the torch module, and `trained_on` names its game.

    An agent from a run also has `rules`, the fingerprint of that game, and plays no other.
    """

    network: nn.Module = field(repr=False)
    trained_on: str = field(repr=False)
    rules: str | None = field(default=None, repr=False, compare=False)

    _batched = True
    __eq__, __hash__ = object.__eq__, object.__hash__

    @classmethod
    def load(
        cls,
        folder: str | PathLike[str],
        *,
        network: Any = None,
        device: networks.Device = None,
        **options: Any,
    ) -> Self:
        """The agent that `pl.train` left in `folder`. Give `network=` if training was given one.

        device: where the network goes; by default, on a CUDA GPU if there is one.
        """
        folder = as_path("folder", folder)
        manifest = checkpoints.read_manifest(folder)
        if manifest.method != cls.__name__:
            raise InputError(
                f"{folder} holds a {manifest.method} run: use pl.{manifest.method}.load"
            )
        module = checkpoints.read_network(folder, manifest, network, None, device)
        warn_if_loose(folder, manifest)
        checkpoints.warn_if_partial(folder, manifest)
        options.setdefault("rules", manifest.rules)
        return cls(network=module, trained_on=manifest.game, **options)

    @classmethod
    def folder(cls, game: Game) -> Path:
        """The shipped run for `game`, to read with `pl.load_run`."""
        words = re.findall(r"\w+", re.sub(r"\w+=", "", f"{cls.__name__} {require_game(game)!r}"))
        folder = shipped("data") / "networks" / "-".join(words).lower()
        if not (_is_built_in(game) and folder.is_dir()):
            named, call = f"{game!r}", f"pl.{game!r}"
            if not _is_built_in(game):
                named, call = f"your own game {game!r}", "game"
            rivals = 'opponents=("self", "random")' * (cls.__name__ == "DQN")
            raise InputError(
                f"no {cls.__name__} network ships for {named}. Train one: "
                f'pl.train({call}, pl.{cls.__name__}Config({rivals}), folder="my-run").agent()'
            )
        return folder

    @classmethod
    def pretrained(cls, game: Game, *, device: networks.Device = None, **options: Any) -> Self:
        """The agent with the network that ships for `game`."""
        folder = cls.folder(game)
        options.setdefault("rules", game._digest)
        return cls.load(folder, device=device, **options)

    def features(self, state: State) -> Array:
        """The network's input for `state`: float32 `[plane, cell]`."""
        self._check(require_move_left(state).game)
        return puct.features_of([state])[0].astype(np.float32)

    def export_onnx(self, game: Game, path: str | PathLike[str]) -> None:
        """Write the network as ONNX, after checking it with onnxruntime on a random game."""
        self._check(require_game(game))
        path = as_path("path", path)
        states = [game.start()] * 3
        while not (after := states[-1]._after(Random()._move(states[-1], len(states)))).is_over:
            states.append(after)
        networks.export_onnx(self.network, puct.features_of(states), path)

    def _check(self, game: Game) -> None:
        if repr(game) != self.trained_on:
            raise InputError(
                f"this network was trained on {self.trained_on}, not {game!r}: pl.train makes one"
            )
        if self.rules and game._digest != self.rules:
            raise InputError(
                f"this network was trained on other rules than this {game!r} has: undo the edit, "
                "pl.train a network in a new folder, or load it with rules=None to play regardless"
            )

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"network": networks.Portable(self.network)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        sent = state["network"]  # a pickle of plylab 0.1 has the network itself
        self._set(**state | {"network": sent.network if type(sent) is networks.Portable else sent})

    def _move(self, state: State, seed: int) -> int:
        return self._moves([state], [seed])[0]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AlphaZero(NetworkAgent):
    """A search guided by a network's priors and values. It uses no randomness.

    Get one from `AlphaZero.pretrained(game)`, `AlphaZero.load(folder)` or `pl.train`.
    """

    simulations: int = 200
    c_puct: float = 1.25

    def _validate(self) -> None:
        whole("simulations", self.simulations, 1, 100_000)
        number("c_puct", self.c_puct, 0)

    def value(self, state: State) -> tuple[float, ...]:
        """The reward that the network expects for each seat, before any search."""
        _, rewards = networks.evaluate(self.network, self.features(state)[None])
        return tuple(np.roll(rewards[0], state.player).tolist())

    def _search(self, states: list[State]) -> puct.Findings:
        bits = min(16, (len(states) * self.simulations).bit_length())
        cache = puct.new_cache(states[0].game, bits)
        with networks.one_thread():
            evaluate = partial(networks.evaluate, self.network)
            return puct.search(states, evaluate, self.simulations, float(self.c_puct), cache)

    def _moves(self, states: list[State], seeds: list[int]) -> list[int]:
        size = max(1, MOST_SLOTS // (self.simulations * len(states[0].game.moves)))
        parts = (states[start : start + size] for start in range(0, len(states), size))
        return [move for part in parts for move in self._search(part).policy.argmax(1).tolist()]

    def _reasons(self, state: State, seed: int) -> Reasons:
        found = self._search([state])
        moves = np.flatnonzero(found.legal[0])
        columns = {"score": found.policy, "prior": found.priors, "visits": found.visits}
        columns["value"] = found.values
        return {"move": moves} | {name: column[0, moves] for name, column in columns.items()}


def legal_masks(states: list[State]) -> Array:
    """`[state, move]`: whether the move is legal."""
    masks = np.zeros((len(states), len(states[0].game.moves)), bool)
    for row, state in enumerate(states):
        masks[row, state._legal()] = True
    return masks


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DQN(NetworkAgent, Scorer):
    """Plays the legal move with the highest Q-value, without any search.

    Get one from `DQN.pretrained(game)`, `DQN.load(folder)` or `pl.train`.
    """

    def _q_values(self, states: list[State]) -> Array:
        with networks.one_thread():
            values, _ = networks.evaluate(self.network, puct.features_of(states))
        return np.where(legal_masks(states), np.nan_to_num(values), -np.inf)

    def _moves(self, states: list[State], seeds: list[int]) -> list[int]:
        return self._q_values(states).argmax(1).tolist()

    def _candidates(self, state: State) -> list[int]:
        return self._moves([state], [0])

    def _reasons(self, state: State, seed: int) -> Reasons:
        moves = state._legal()
        return {"move": moves, "score": self._q_values([state])[0, moves]}
