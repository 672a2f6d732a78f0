"""`pl.train`: starting a run in a folder, or going on with the one that is there."""

import json
from collections.abc import Callable
from concurrent.futures import Executor
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from plylab import __version__
from plylab.authoring import Game
from plylab.core import check_seed, engine_of, plays_for_points, require_game
from plylab.errors import InputError, StoredFileError
from plylab.files import PathName, as_path
from plylab.fingerprint import causes, watching
from plylab.fingerprint.causes import Recipe
from plylab.fingerprint.library import reached_from
from plylab.fingerprint.values import fingerprint
from plylab.jobs import running
from plylab.jobs.interrupts import leaving
from plylab.learn import dqn, inputs
from plylab.learn.configs import AlphaZeroConfig, DQNConfig
from plylab.learn.input_check import require_seen
from plylab.learn.runs import Run, config_of
from plylab.learn.self_play import unpack
from plylab.learn.trainer import Trainer
from plylab.networks import inference, modules
from plylab.networks.agent import NetworkAgent
from plylab.networks.checkpoints import MANIFEST, Checkpoints, file_name
from plylab.store.locks import writing
from plylab.store.manifest import provenance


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
    plays_for_points(config.objective, game)
    folder, where = as_path("folder", folder), inference.device(device)
    if isinstance(config, DQNConfig):
        dqn.check(game, config)
    else:
        config = config.filled(_inherited(folder, weights)).for_game(game)
    given = inputs.read(game, network, weights, loss, games)
    wanted = Checkpoints(
        folder,
        method="DQN" if isinstance(config, DQNConfig) else "AlphaZero",
        game=repr(game),
        sizes=modules.sizes_of(game)._asdict(),
        config=settings(config),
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
    run = run_to_continue(wanted, game)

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

    note_causes(run)
    if not so_far().partial:  # there is nothing to write, so it takes no lock
        run.verify()
        return so_far()
    if not run.log:
        require_seen(game)
    with leaving(on_disk), writing(folder), watching.watching() as watch:
        run = run_to_continue(wanted, game)  # as another writer left it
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


def _inherited(folder: Path, weights: Any) -> dict[str, Any]:
    """The settings that are not to be chosen anew.

    A run keeps those that an earlier release chose for it, and given weights need their own shape.
    """
    if (folder / MANIFEST).exists():
        found = Checkpoints.read(folder)
        if found.log and found.provenance["versions"]["plylab"] != __version__:
            return settings(config_of(found))
    if isinstance(weights, Run):
        return {name: getattr(weights.config, name) for name in ("network", "width", "blocks")}
    return {}


def settings(config: AlphaZeroConfig | DQNConfig) -> dict[str, Any]:
    """A configuration as `run.json` holds it."""
    return json.loads(json.dumps(asdict(config), default=np.generic.item))


def _another(run: Checkpoints, cause: str, remedy: str) -> StoredFileError:
    return StoredFileError(
        f"{run.folder} holds another run: {cause}. Give a new folder, or {remedy}"
    )


def _stamp(run: Checkpoints, wanted: Checkpoints) -> Checkpoints:
    """`run` with the fingerprints of the game and the module, unless it has other ones."""
    for what, recorded, present in (
        ("game's rules", run.rules, wanted.rules),
        ("network's code", run.module, wanted.module),
    ):
        if recorded not in ("", present):
            raise _another(
                run, f"it was trained before an edit of the {what}", "undo the edit to resume"
            )
    return replace(run, rules=wanted.rules, module=wanted.module)


def _require_same(found: Checkpoints, wanted: Checkpoints) -> None:
    names = ("method", "game", "sizes", "seed", "own_network")
    theirs, ours = ({name: getattr(m, name) for name in names} | m.config for m in (found, wanted))
    for name, value in ours.items():
        if name != "iterations" and theirs.get(name) != value:
            cause = f"its {name} is {theirs.get(name)!r}, not {value!r}"
            raise _another(found, cause, "the same settings to resume")
    for option in sorted(found.inputs.keys() | wanted.inputs.keys()):
        had, has = (run.inputs.get(option) for run in (found, wanted))
        if not had:
            raise _another(found, f"it was trained without {option}=", "leave that out to resume")
        if not has or had["digest"] != has["digest"]:
            cause = f"it was trained with {option}={had['name']}"
            cause += f", and this {option}= is another or has changed since" * bool(has)
            raise _another(found, cause, "the same to resume")


def _planned(found: Checkpoints, iterations: int) -> Checkpoints:
    """`found` with a stage that ends at `iterations`, in place of any that have not begun."""
    if iterations in found.stages:
        return found
    begun = [end for end in found.stages if end <= found.stage_of(len(found.log))]
    if iterations < begun[-1]:
        cause = f"its iterations is {begun[-1]}, not {iterations}"
        raise _another(found, cause, "as many to resume, or more to train on")
    return replace(found, config=found.config | {"iterations": iterations}, earlier=begun)


def _plays_alike(run: Checkpoints, game: Game) -> bool:
    """Whether the games of the run's last iteration are legal, and end as they did."""
    for iteration in run.iterations_with("moves")[-1:]:
        for line in unpack(run.arrays("moves", iteration)):
            state = game.start()
            for move in line.moves:
                if move not in state.legal():
                    return False
                state = state.after(move)
            if state.outcome != line.outcome:
                return False
    return True


def _under_todays_code(found: Checkpoints, wanted: Checkpoints, game: Game) -> Checkpoints:
    """`found`, unless one of its causes has changed.

    An upgrade of plylab is no edit. The run goes on if the rules are the same, and records that.
    """
    upgraded = found.release != wanted.release
    known = {c: d for c, d in found.causes.items() if not (upgraded and c.startswith("code "))}
    if changed := causes.changed(known):
        cause = f"this has changed since it was trained: {causes.in_words(changed)}"
        raise _another(found, cause, "undo that to resume")
    if not upgraded:
        return found
    if not _plays_alike(found, game):
        raise _another(found, "its games were played by other rules", "undo the edit to resume")
    upgrade = wanted.provenance | {"iteration": len(found.log) + 1}
    return replace(found, causes=known | wanted.causes, upgrades=[*found.upgrades, upgrade])


def note_causes(run: Checkpoints) -> None:
    """Tell an experiment that trains what its run depends on.

    The folder only saves time, unless it holds what this call would not make anew.
    """
    watching.note(run.causes)
    if run.upgrades or run.earlier:
        watching.note_file(run.folder / MANIFEST)


def run_to_continue(wanted: Checkpoints, game: Game) -> Checkpoints:
    """The run in the folder, provided that it is the one `wanted`, or `wanted` in a new folder.

    A folder in which no iteration was finished is as good as new.
    """
    if not ((folder := wanted.folder) / MANIFEST).exists():
        leftovers = (file_name("weights", 0), MANIFEST, ".")
        if folder.is_file() or any(not p.name.startswith(leftovers) for p in folder.glob("*")):
            raise StoredFileError(f"{folder} holds other files and no run: give a new folder")
    elif (found := Checkpoints.read(folder)).log:
        found.config = settings(config_of(found))
        _require_same(found, wanted)
        found = _planned(found, wanted.config["iterations"])
        if found.partial and file_name("optimizer", len(found.log)) not in found.files:
            raise StoredFileError(
                f"{folder} holds only weights: go on with the run it came from, or give "
                "weights=pl.load_run(…) and a new folder"
            )
        return _under_todays_code(_stamp(found, wanted), wanted, game)
    return deepcopy(wanted)
