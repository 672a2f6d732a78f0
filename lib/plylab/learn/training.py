"""`pl.train`: starting a run in a folder, or going on with the one that is there."""

import json
import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from plylab.core.agent import check_seed
from plylab.core.engine import engine_of
from plylab.core.game import Game, require_game
from plylab.core.state import random_line
from plylab.errors import InputError, StoredFileError
from plylab.files import as_path
from plylab.jit.fingerprint import fingerprint
from plylab.jobs import running
from plylab.jobs.interrupts import settle_for_part
from plylab.learn import dqn
from plylab.learn.configs import AlphaZeroConfig, DQNConfig
from plylab.learn.runs import Run, config_of
from plylab.learn.sight import warn_if_unseen
from plylab.learn.trainer import Trainer
from plylab.networks import checkpoints, inference, modules
from plylab.networks.agent import warn_if_loose
from plylab.networks.checkpoints import BY_NAME, Manifest, file_name
from plylab.search.tree import FEW_MOVES
from plylab.store.locks import writing
from plylab.store.provenance import provenance

MOST_SLOTS = 1 << 25  # nodes in the trees of one batch of self-play: at most 1.2 GB


def _settings(config: AlphaZeroConfig | DQNConfig) -> dict[str, Any]:
    """A configuration as `run.json` holds it."""
    return json.loads(json.dumps(asdict(config), default=np.generic.item))


def _stamp(folder: Path, manifest: Manifest, game: Game, factory: Any) -> Manifest:
    """`manifest` with the fingerprints of the game and the module, unless it has other ones."""
    try:
        module = None if factory is None else fingerprint(factory)
    except InputError:
        if not (manifest.loose and manifest.module == BY_NAME):
            raise
        module = BY_NAME  # format 1 took this module, so its run goes on
    for what, recorded, present in (
        ("game's rules", manifest.rules, engine_of(game).digest),
        ("network's code", manifest.module, module),
    ):
        if recorded not in (BY_NAME, present):
            raise StoredFileError(
                f"{folder} holds another run: it was trained before an edit of the {what}. Give a "
                "new folder, or undo the edit to resume"
            )
    return replace(manifest, rules=engine_of(game).digest, module=module)


def _open(folder: Path, wanted: Manifest, game: Game, factory: Any) -> Manifest:
    """The manifest to go on from: the folder's if it is this run's, or `wanted` in a new folder."""
    if not (folder / checkpoints.MANIFEST).exists():
        leftovers = (file_name("weights", 0), checkpoints.MANIFEST, ".")
        if folder.is_file() or any(not p.name.startswith(leftovers) for p in folder.glob("*")):
            raise StoredFileError(f"{folder} holds other files and no run: give a new folder")
        return _stamp(folder, wanted, game, factory)
    found = checkpoints.read_manifest(folder)
    found.config = _settings(config_of(found))
    names = ("method", "game", "sizes", "seed", "own_network")
    theirs, ours = ({name: getattr(m, name) for name in names} | m.config for m in (found, wanted))
    for name, value in ours.items():
        if theirs.get(name) != value:
            raise StoredFileError(
                f"{folder} holds another run: its {name} is {theirs.get(name)!r}, not {value!r}. "
                "Give a new folder, or the same settings to resume"
            )
    return _stamp(folder, found, game, factory)


def train(
    game: Game,
    config: AlphaZeroConfig | DQNConfig,
    *,
    folder: str | PathLike[str],
    seed: int = 0,
    network: modules.Factory | None = None,
    executor: Executor | None = None,
    on_progress: Callable[[Run], object] | None = None,
    progress: bool = True,
    device: inference.Device = None,
) -> Run:
    """Train a network from nothing, with a checkpoint in `folder` after each iteration.

    The same call resumes a run that was stopped, and on a CPU ends as an unbroken one would have.
    Interrupt returns the run so far, marked `partial`.

    network: a class or function that makes your own module from `sizes`.
    executor: where self-play runs; by default, on a thread for each core.
    on_progress: called with the run after each iteration, as `pl.LiveCurves()` expects.
    device: as torch names it, such as "cpu" or "cuda:1"; by default, a CUDA GPU if there is one.
    """
    require_game(game)
    if not isinstance(config, AlphaZeroConfig | DQNConfig):
        raise InputError(
            f"{config!r} is no configuration: give pl.AlphaZeroConfig() or pl.DQNConfig()"
        )
    if isinstance(config, DQNConfig):
        dqn.check(game, config)
    width = max(len(state.legal()) for state in random_line(game.start(), np.random.default_rng(0)))
    width = width if len(game.moves) > FEW_MOVES else len(game.moves)
    if (
        isinstance(config, AlphaZeroConfig)
        and config.games / config.batches * config.simulations * width > MOST_SLOTS
    ):
        raise InputError("the trees of one batch of games could pass 1 GB: raise batches=")
    folder, where = as_path("folder", folder), inference.device(device)
    wanted = Manifest(
        method="DQN" if isinstance(config, DQNConfig) else "AlphaZero",
        game=repr(game),
        sizes=modules.sizes_of(game)._asdict(),
        config=_settings(config),
        seed=check_seed(seed),
        own_network=None
        if network is None
        else getattr(network, "__name__", type(network).__name__),
        provenance=provenance() | {"device": where.type},
    )
    manifest = _open(folder, wanted, game, network)
    warn_if_loose(folder, manifest, game)
    if not manifest.partial:  # there is nothing to write, so it takes no lock
        checkpoints.verify(folder, manifest)
        return Run(folder, manifest, network, where)
    warn_if_unseen(game)
    with writing(folder):
        manifest = _open(folder, wanted, game, network)  # another writer may have been here since
        checkpoints.verify(folder, manifest)
        trainer = Trainer(game, config, folder, manifest, network, executor, where)
        done = len(manifest.log)
        try:
            with running.progress_bar(config.iterations, "iteration", progress, done) as bar:
                for _ in range(done, config.iterations):
                    trainer.iterate()
                    bar.update()
                    if on_progress is not None:
                        on_progress(Run(folder, manifest, network, where, stopped=False))
        except KeyboardInterrupt:
            settle_for_part()
            warnings.warn("Interrupted: the same call resumes this run.", stacklevel=2)
        return Run(folder, checkpoints.read_manifest(folder), network, where)
