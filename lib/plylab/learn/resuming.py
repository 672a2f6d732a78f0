"""Whether a folder holds the run that a call asks for, and how far that run is to go."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from plylab.core.engine import engine_of
from plylab.core.game import Game
from plylab.errors import InputError, StoredFileError
from plylab.jit.fingerprint import fingerprint
from plylab.learn.configs import AlphaZeroConfig, DQNConfig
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
        return _stamp(folder, found, game, factory)
    return _stamp(folder, wanted, game, factory)
