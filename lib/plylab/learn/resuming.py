"""Whether a folder holds the run that a call asks for, and how far that run is to go."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from plylab.core.engine import engine_of
from plylab.core.game import Game
from plylab.errors import InputError, StoredFileError
from plylab.fingerprint import causes, watching
from plylab.fingerprint.values import fingerprint
from plylab.learn.configs import AlphaZeroConfig, DQNConfig
from plylab.learn.lines import unpack
from plylab.learn.runs import config_of
from plylab.networks import checkpoints
from plylab.networks.checkpoints import BY_NAME, Manifest, file_name


def settings(config: AlphaZeroConfig | DQNConfig) -> dict[str, Any]:
    """A configuration as `run.json` holds it."""
    return json.loads(json.dumps(asdict(config), default=np.generic.item))


def _another(folder: Path, cause: str, remedy: str) -> StoredFileError:
    return StoredFileError(f"{folder} holds another run: {cause}. Give a new folder, or {remedy}")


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
            cause = f"it was trained before an edit of the {what}"
            raise _another(folder, cause, "undo the edit to resume")
    return replace(manifest, rules=engine_of(game).digest, module=module)


def _require_same(folder: Path, found: Manifest, wanted: Manifest) -> None:
    names = ("method", "game", "sizes", "seed", "own_network")
    theirs, ours = ({name: getattr(m, name) for name in names} | m.config for m in (found, wanted))
    for name, value in ours.items():
        if name != "iterations" and theirs.get(name) != value:
            cause = f"its {name} is {theirs.get(name)!r}, not {value!r}"
            raise _another(folder, cause, "the same settings to resume")
    for option in sorted(found.inputs.keys() | wanted.inputs.keys()):
        had, has = (manifest.inputs.get(option) for manifest in (found, wanted))
        if not had:
            raise _another(folder, f"it was trained without {option}=", "leave that out to resume")
        if not has or had["digest"] != has["digest"]:
            cause = f"it was trained with {option}={had['name']}"
            cause += f", and this {option}= is another or has changed since" * bool(has)
            raise _another(folder, cause, "the same to resume")


def _planned(folder: Path, found: Manifest, iterations: int) -> Manifest:
    """`found` with a stage that ends at `iterations`, in place of any that have not begun."""
    if iterations in found.stages:
        return found
    begun = [end for end in found.stages if end <= found.stage_of(len(found.log))]
    if iterations < begun[-1]:
        cause = f"its iterations is {begun[-1]}, not {iterations}"
        raise _another(folder, cause, "as many to resume, or more to train on")
    return replace(found, config=found.config | {"iterations": iterations}, earlier=begun)


def _plays_alike(folder: Path, manifest: Manifest, game: Game) -> bool:
    """Whether the games of the run's last iteration are legal, and end as they did."""
    for iteration in manifest.iterations_with("moves")[-1:]:
        for line in unpack(
            checkpoints.read_arrays(folder, manifest, file_name("moves", iteration))
        ):
            state = game.start()
            for move in line.moves:
                if move not in state.legal():
                    return False
                state = state.after(move)
            if state.outcome != line.outcome:
                return False
    return True


def _under_todays_code(folder: Path, found: Manifest, wanted: Manifest, game: Game) -> Manifest:
    """`found`, unless one of its causes has changed.

    An upgrade of plylab is no edit. The run goes on if the rules are the same, and records that.
    """
    upgraded = found.release != wanted.release
    known = {c: d for c, d in found.causes.items() if not (upgraded and c.startswith("code "))}
    if changed := causes.changed(known):
        cause = f"this has changed since it was trained: {causes.in_words(changed)}"
        raise _another(folder, cause, "undo that to resume")
    if not upgraded:
        return found
    if not _plays_alike(folder, found, game):
        raise _another(folder, "its games were played by other rules", "undo the edit to resume")
    upgrade = wanted.provenance | {"iteration": len(found.log) + 1}
    return replace(found, causes=known | wanted.causes, upgrades=[*found.upgrades, upgrade])


def note_causes(folder: Path, manifest: Manifest) -> None:
    """Tell an experiment that trains what its run depends on.

    The folder only saves time, unless it holds what this call would not make anew.
    """
    watching.note(manifest.causes)
    if manifest.upgrades or manifest.earlier:
        watching.note_file(folder / checkpoints.MANIFEST)


def manifest_for(folder: Path, wanted: Manifest, game: Game, factory: Any) -> Manifest:
    """The manifest to go on from: the folder's if it is this run's, or `wanted` in a new folder.

    A folder in which no iteration was finished is as good as new.
    """
    if not (folder / checkpoints.MANIFEST).exists():
        leftovers = (file_name("weights", 0), checkpoints.MANIFEST, ".")
        if folder.is_file() or any(not p.name.startswith(leftovers) for p in folder.glob("*")):
            raise StoredFileError(f"{folder} holds other files and no run: give a new folder")
    elif (found := checkpoints.read_manifest(folder)).log:
        found.config = settings(config_of(found))
        _require_same(folder, found, wanted)
        found = _planned(folder, found, wanted.config["iterations"])
        if found.partial and file_name("optimizer", len(found.log)) not in found.files:
            raise StoredFileError(
                f"{folder} holds only weights: go on with the run it came from, or give "
                "weights=pl.load_run(…) and a new folder"
            )
        return _under_todays_code(folder, _stamp(folder, found, game, factory), wanted, game)
    return _stamp(folder, wanted, game, factory)
