"""Whether a folder holds the run that a call asks for, and how far that run is to go."""

import json
from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from plylab.authoring import Game
from plylab.errors import StoredFileError
from plylab.fingerprint import causes, watching
from plylab.learn.configs import AlphaZeroConfig, DQNConfig
from plylab.learn.runs import config_of
from plylab.learn.self_play import unpack
from plylab.networks.checkpoints import MANIFEST, Checkpoints, file_name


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
