"""`pl.train`: starting a run in a folder, or going on with the one that is there."""

from collections.abc import Callable
from concurrent.futures import Executor
from os import PathLike
from typing import Any

import numpy as np

from plylab.core.agent import check_seed
from plylab.core.game import Game, require_game
from plylab.core.state import random_line
from plylab.errors import InputError
from plylab.files import as_path
from plylab.fingerprint import causes
from plylab.fingerprint.library import reached_from
from plylab.fingerprint.recipes import Recipe
from plylab.fingerprint.watching import watching
from plylab.jobs import running
from plylab.jobs.interrupts import leaving
from plylab.learn import dqn, inputs, resuming
from plylab.learn.configs import AlphaZeroConfig, DQNConfig
from plylab.learn.input_check import require_seen
from plylab.learn.runs import Run
from plylab.learn.trainer import Trainer
from plylab.networks import checkpoints, inference, modules
from plylab.networks.agent import NetworkAgent, warn_if_loose
from plylab.networks.checkpoints import Manifest
from plylab.search.tree import FEW_MOVES
from plylab.store.locks import writing
from plylab.store.provenance import provenance

MOST_SLOTS = 1 << 25  # nodes in the trees of one batch of self-play: at most 1.2 GB


@leaving()
def train(
    game: Game,
    config: AlphaZeroConfig | DQNConfig,
    *,
    folder: str | PathLike[str],
    seed: int = 0,
    network: modules.Factory | None = None,
    weights: Run | NetworkAgent | None = None,
    loss: inputs.OwnLoss | None = None,
    games: Any = None,
    executor: Executor | None = None,
    on_progress: Callable[[Run], object] | None = None,
    progress: bool = True,
    device: inference.Device = None,
) -> Run:
    """Train a network, with a checkpoint in `folder` after each iteration.

    The same call resumes a run that was stopped, and on a CPU ends as an unbroken one would have.
    After Interrupt, `pl.interrupted()` gives the run so far. With more `iterations`, it trains on.

    network: a class or function that makes your own module from `sizes`.
    weights: a run or an agent whose network to start from; by default, a random one.
    loss: your own, as a function of (network, batch) that returns a tensor to minimize, or a dict
        of tensors to log with that one as "loss".
    games: games to learn from in place of self-play: a match, a table such as `run.games()`, a list
        of games, or a file or folder of them.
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
    given = inputs.read(game, weights, loss, games)
    wanted = Manifest(
        method="DQN" if isinstance(config, DQNConfig) else "AlphaZero",
        game=repr(game),
        sizes=modules.sizes_of(game)._asdict(),
        config=resuming.settings(config),
        seed=check_seed(seed),
        own_network=None if network is None else inputs.name_of(network),
        provenance=provenance() | {"device": where.type},
        inputs=given.record,
        causes=Recipe(loss).causes()
        | causes.of_class(type(game))
        | causes.of_code(reached_from(__name__)),
    )
    manifest = resuming.manifest_for(folder, wanted, game, network)
    warn_if_loose(folder, manifest, game)

    def so_far(stopped: bool = True) -> Run:
        part = manifest.up_to(config.iterations)
        return Run(folder, part, network, where, stopped=stopped, game=game)

    def on_disk() -> Run | None:
        nonlocal manifest
        if not (folder / checkpoints.MANIFEST).exists():
            return None
        manifest = checkpoints.read_manifest(folder)
        return so_far() if config.iterations in manifest.stages else None

    resuming.note_causes(folder, manifest)
    if not so_far().partial:  # there is nothing to write, so it takes no lock
        checkpoints.verify(folder, manifest)
        return so_far()
    if not manifest.log:
        require_seen(game)
    with leaving(on_disk), writing(folder), watching() as watch:
        manifest = resuming.manifest_for(folder, wanted, game, network)  # as another writer left it
        checkpoints.verify(folder, manifest)
        trainer = Trainer(game, config, folder, manifest, network, executor, where, given, watch)
        done = len(manifest.log)
        with running.progress_bar(config.iterations, "iteration", progress, done) as bar:
            for _ in range(done, config.iterations):
                trainer.iterate()
                bar.update()
                if on_progress is not None:
                    with watch.paused():
                        on_progress(so_far(stopped=False))
    return so_far()
