"""`pl.train`: starting a run in a folder, or going on with the one that is there."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from plylab.authoring import Game
from plylab.core import check_seed, engine_of, random_line, require_game
from plylab.errors import InputError
from plylab.files import PathName, as_path
from plylab.fingerprint import causes
from plylab.fingerprint.library import reached_from
from plylab.fingerprint.recipes import Recipe
from plylab.fingerprint.values import fingerprint
from plylab.fingerprint.watching import watching
from plylab.jobs import running
from plylab.jobs.interrupts import leaving
from plylab.learn import dqn, inputs, resuming
from plylab.learn.configs import AlphaZeroConfig, DQNConfig
from plylab.learn.input_check import require_seen
from plylab.learn.runs import Run
from plylab.learn.trainer import Trainer
from plylab.networks import inference, modules
from plylab.networks.agent import NetworkAgent
from plylab.networks.checkpoints import MANIFEST, Checkpoints
from plylab.search.tree import FEW_MOVES
from plylab.store.locks import writing
from plylab.store.manifest import provenance

MOST_SLOTS = 1 << 25  # nodes in the trees of one batch of self-play: at most 1.2 GB


@leaving()
def train(
    game: Game,
    config: AlphaZeroConfig | DQNConfig,
    *,
    folder: PathName,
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
    given = inputs.read(game, network, weights, loss, games)
    wanted = Checkpoints(
        folder,
        method="DQN" if isinstance(config, DQNConfig) else "AlphaZero",
        game=repr(game),
        sizes=modules.sizes_of(game)._asdict(),
        config=resuming.settings(config),
        seed=check_seed(seed),
        own_network=None if network is None else inputs.name_of(network),
        provenance=provenance() | {"device": where.type},
        rules=engine_of(game).digest,
        module=None if network is None else fingerprint(network),
        inputs=given.record,
        causes=Recipe(loss).causes()
        | causes.of_class(type(game))
        | causes.of_code(reached_from(__name__)),
    )
    run = resuming.run_to_continue(wanted, game)

    def so_far(is_stopped: bool = True) -> Run:
        part = Run(run.up_to(config.iterations), network, where, game)
        part.is_stopped = is_stopped
        return part

    def on_disk() -> Run | None:
        nonlocal run
        if not (folder / MANIFEST).exists():
            return None
        run = Checkpoints.read(folder)
        return so_far() if config.iterations in run.stages else None

    resuming.note_causes(run)
    if not so_far().partial:  # there is nothing to write, so it takes no lock
        run.verify()
        return so_far()
    if not run.log:
        require_seen(game)
    with leaving(on_disk), writing(folder), watching() as watch:
        run = resuming.run_to_continue(wanted, game)  # as another writer left it
        run.verify()
        trainer = Trainer(game, config, run, given, executor, where)
        done = len(run.log)
        with running.progress_bar(config.iterations, "iteration", progress, done) as bar:
            for _ in range(done, config.iterations):
                trainer.iterate(watch)
                bar.update()
                if on_progress is not None:
                    with watch.paused():
                        on_progress(so_far(is_stopped=False))
    return so_far()
