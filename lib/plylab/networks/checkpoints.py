"""The folder of a training run.

`run.json` holds the game, the configuration, the log, and the SHA-256 of every other file. Those
are safetensors, named by iteration. A checkpoint writes its files first and `run.json` last, so a
run that is killed at any moment stands at its last whole iteration.
"""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from plylab.errors import InputError, StoredFileError
from plylab.files import discard, write_whole
from plylab.jit import Array
from plylab.networks import inference, modules
from plylab.store.manifest import Manifest, sha256

MANIFEST = "run.json"
Tensors = dict[str, Tensor]
RUN = Manifest(
    4,
    "train into a new folder",
    sealed=lambda run: {"sha256": sha256(json.dumps(run, sort_keys=True).encode()), "run": run},
    opened=itemgetter("run"),
)


@dataclass
class Checkpoints:
    """A run's folder, and what its `run.json` says."""

    folder: Path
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
    rules: str = ""  # the fingerprint of the game, which format 1 lacks
    module: str | None = ""  # and of the user's class or function that makes the network
    earlier: list[int] = field(default_factory=list)  # its `iterations` before it was given more
    inputs: dict[str, dict[str, str]] = field(default_factory=dict)  # by option: name and digest
    causes: dict[str, str] = field(default_factory=dict)  # with their digests
    upgrades: list[dict[str, Any]] = field(default_factory=list)  # each later release that went on
    search: dict[str, Any] = field(default_factory=dict)  # its agent's options, if it was tuned

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The run in `folder`, in any format."""
        if not (folder / MANIFEST).is_file():
            raise StoredFileError(f"{folder} holds no {MANIFEST}: give one that pl.train wrote")
        run = RUN.read(folder / MANIFEST)
        return cls(folder, **{f.name: run[f.name] for f in fields(cls) if f.name in run})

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

    def verify(self) -> None:
        """Raise if any file of the run is damaged."""
        for name, checksum in self.files.items():
            RUN.checked(self.folder / name, checksum)

    def tensors(self, kind: str, iteration: int) -> Tensors:
        """One file of the run, checked."""
        name = file_name(kind, iteration)
        return safetensors.torch.load(RUN.checked(self.folder / name, self.files[name]))

    def arrays(self, kind: str, iteration: int) -> dict[str, Array]:
        """As `tensors`, for NumPy."""
        return {key: tensor.numpy() for key, tensor in self.tensors(kind, iteration).items()}

    def commit(self, iteration: int, drop: Sequence[str] = (), **add: Tensors) -> None:
        """Add an iteration's files by kind, drop others, and write the manifest: all or nothing."""
        for kind, tensors in add.items():
            name, content = file_name(kind, iteration), content_of(tensors)
            write_whole(self.folder / name, content)
            self.files[name] = sha256(content)
        self.files = {name: seal for name, seal in self.files.items() if name not in drop}
        RUN.write(self.folder / MANIFEST, {k: v for k, v in vars(self).items() if k != "folder"})
        for name in drop:
            discard(self.folder / name)

    def warn_if_partial(self) -> None:
        """Tell whoever takes a run's final network that it is not final."""
        if self.partial:
            warnings.warn(
                f"Partial: the run in {self.folder} has done {len(self.log)} of its "
                f"{self.config['iterations']} iterations, so this is not its final network. "
                "The call that began the run resumes it.",
                stacklevel=3,
            )

    def network(self, factory: Any, iteration: int | None, device: inference.Device) -> nn.Module:
        """The network after an iteration; with None, the one that plays."""
        if self.own_network and factory is None:
            raise InputError(
                f"{self.folder} was trained with your own module, {self.own_network}: give network="
            )
        iteration = self.best if iteration is None else iteration
        if iteration not in self.iterations_with("weights"):
            raise InputError(
                f"{self.folder} has no weights for iteration={iteration!r}: leave it out"
            )
        network = modules.build(modules.Sizes(**self.sizes), self.config, factory)
        try:
            network.load_state_dict(self.tensors("weights", iteration))
        except RuntimeError as error:
            raise InputError(f"{self.folder} does not fit this network: {error}") from None
        return network.to(inference.device(device))


def file_name(kind: str, iteration: int) -> str:
    """The file of this kind that an iteration leaves."""
    return f"{kind}-{iteration:04}.safetensors"


def _parts(name: str) -> tuple[str, int]:
    kind, iteration = Path(name).stem.split("-")
    return kind, int(iteration)


def as_tensors(arrays: dict[str, Array]) -> Tensors:
    """NumPy's arrays, as `commit` takes them."""
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def content_of(tensors: Tensors) -> bytes:
    """The file that holds these tensors."""
    return safetensors.torch.save({k: v.cpu().contiguous().clone() for k, v in tensors.items()})
