"""The folder of a training run.

`run.json` holds the game, the configuration, the log, and the SHA-256 of every other file. Those
are safetensors, named by iteration. A checkpoint writes its files first and `run.json` last, so a
run that is killed at any moment stands at its last whole iteration.
"""

import hashlib
import json
import warnings
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from plylab.errors import InputError, StoredFileError
from plylab.files import discard, write_whole
from plylab.fingerprint.values import fingerprint
from plylab.jit.decorators import Array
from plylab.networks import inference, modules

FORMAT = 4
BY_NAME = ""  # in place of a fingerprint: format 1 knew a game and a module by their names alone
MANIFEST = "run.json"
Tensors = dict[str, Tensor]


@dataclass
class Manifest:
    """The content of `run.json`."""

    method: str  # "AlphaZero" or "DQN"
    game: str
    sizes: dict[str, Any]
    config: dict[str, Any]
    seed: int
    own_network: str | None  # the name of the user's module, if it is not a built-in one
    provenance: dict[str, Any]
    best: int = 0  # the iteration whose weights play
    log: list[dict[str, float]] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    rules: str = BY_NAME  # the fingerprint of the game
    module: str | None = BY_NAME  # and of the user's class or function that makes the network
    loose: bool = False  # whether it began in format 1
    earlier: list[int] = field(default_factory=list)  # its `iterations` before it was given more
    inputs: dict[str, dict[str, str]] = field(default_factory=dict)  # by option: name and digest
    causes: dict[str, str] = field(default_factory=dict)  # with their digests
    upgrades: list[dict[str, Any]] = field(default_factory=list)  # each later release that went on

    @property
    def partial(self) -> bool:
        return len(self.log) < self.config["iterations"]

    @property
    def release(self) -> str | None:
        """The version of plylab that last trained it."""
        return [self.provenance, *self.upgrades][-1].get("versions", {}).get("plylab")

    @property
    def stages(self) -> list[int]:
        """Each number of iterations that the run was asked for, in rising order."""
        return [*self.earlier, self.config["iterations"]]

    def stage_of(self, iteration: int) -> int:
        """The end of the stage that this iteration belongs to."""
        return next(end for end in self.stages if iteration <= end)

    def up_to(self, end: int) -> Self:
        """A copy without what came after the stage that has this end."""
        log = self.log[:end]
        return replace(
            self,
            config=self.config | {"iterations": end},
            earlier=self.stages[: self.stages.index(end)],
            best=int(log[-1]["best"]) if log else 0,
            log=log,
            files={name: seal for name, seal in self.files.items() if _parts(name)[1] <= end},
        )

    def iterations_with(self, kind: str) -> list[int]:
        """The iterations whose file of this kind is kept."""
        return sorted(iteration for held, iteration in map(_parts, self.files) if held == kind)


def file_name(kind: str, iteration: int) -> str:
    """The file of this kind that an iteration leaves."""
    return f"{kind}-{iteration:04}.safetensors"


def _parts(name: str) -> tuple[str, int]:
    kind, iteration = Path(name).stem.split("-")
    return kind, int(iteration)


def _seal(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _damaged(path: Path, cause: object) -> StoredFileError:
    return StoredFileError(f"{path} is damaged ({cause}): restore it, or train into a new folder")


def read_manifest(folder: Path) -> Manifest:
    """The manifest of the run in `folder`, in any format, checked against its seal."""
    path = folder / MANIFEST
    if not path.is_file():
        raise StoredFileError(f"{folder} holds no {MANIFEST}: give a folder that pl.train wrote")
    try:
        content = json.loads(path.read_bytes())
        version, run, seal = content["format"], content.get("run"), content.get("sha256")
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(path, repr(error)) from None
    if version not in range(1, FORMAT + 1):
        raise StoredFileError(f"{path} has format {version!r}, not {FORMAT}: upgrade plylab")
    if seal != _seal(run):
        raise _damaged(path, "its checksum differs")
    return Manifest(**{"loose": True} | run)


def read_bytes(folder: Path, manifest: Manifest, name: str) -> bytes:
    path = folder / name
    if not path.is_file():
        raise _damaged(path, "it is missing")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != manifest.files[name]:
        raise _damaged(path, "its checksum differs")
    return content


def verify(folder: Path, manifest: Manifest) -> None:
    """Raise if any file of the run is damaged."""
    for name in manifest.files:
        read_bytes(folder, manifest, name)


def read_tensors(folder: Path, manifest: Manifest, name: str) -> Tensors:
    """One file of a run, checked against the manifest."""
    return safetensors.torch.load(read_bytes(folder, manifest, name))


def read_arrays(folder: Path, manifest: Manifest, name: str) -> dict[str, Array]:
    """As `read_tensors`, for NumPy."""
    return {key: tensor.numpy() for key, tensor in read_tensors(folder, manifest, name).items()}


def as_tensors(arrays: dict[str, Array]) -> Tensors:
    """NumPy's arrays, as `commit` takes them."""
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def _content(tensors: Tensors) -> bytes:
    return safetensors.torch.save({k: v.cpu().contiguous().clone() for k, v in tensors.items()})


def digest(tensors: Tensors) -> str:
    """The SHA-256 under which a run lists a file with these tensors."""
    return hashlib.sha256(_content(tensors)).hexdigest()


def commit(folder: Path, manifest: Manifest, add: dict[str, Tensors], drop: list[str]) -> None:
    """Add and drop files, and record the manifest, all or nothing."""
    for name, tensors in add.items():
        write_whole(folder / name, content := _content(tensors))
        manifest.files[name] = hashlib.sha256(content).hexdigest()
    for name in drop:
        del manifest.files[name]
    run = asdict(manifest)
    text = json.dumps({"format": FORMAT, "sha256": _seal(run), "run": run})
    write_whole(folder / MANIFEST, text.encode() + b"\n")
    for name in drop:
        discard(folder / name)


def warn_if_partial(folder: Path, manifest: Manifest) -> None:
    """Tell whoever takes a run's final network that it is not final."""
    if manifest.partial:
        warnings.warn(
            f"Partial: the run in {folder} has done {len(manifest.log)} of its "
            f"{manifest.config['iterations']} iterations, so this is not its final network. "
            "The call that began the run resumes it.",
            stacklevel=3,
        )


def require_as_trained(folder: Path, manifest: Manifest, factory: modules.Factory | None) -> None:
    """Refuse a module of the user's whose code has changed, though the weights may still fit."""
    if manifest.module and factory is not None and fingerprint(factory) != manifest.module:
        raise InputError(
            f"network= is not the code of {manifest.own_network} that {folder} was trained with, "
            "so this would not be the trained agent: undo the edit, or give rules=None to play "
            "regardless"
        )


def read_network(
    folder: Path,
    manifest: Manifest,
    factory: modules.Factory | None,
    iteration: int | None = None,
    device: inference.Device = None,
) -> nn.Module:
    """The network after an iteration; by default, the one that plays."""
    if manifest.own_network and factory is None:
        raise InputError(
            f"{folder} was trained with your own module, {manifest.own_network}: give network="
        )
    name = file_name("weights", manifest.best if iteration is None else iteration)
    if name not in manifest.files:
        raise InputError(f"{folder} has no weights for iteration={iteration!r}: leave it out")
    network = modules.build(modules.Sizes(**manifest.sizes), manifest.config, factory)
    try:
        network.load_state_dict(read_tensors(folder, manifest, name))
    except RuntimeError as error:
        raise InputError(f"{folder / name} does not fit this network: {error}") from None
    return network.to(inference.device(device))
