"""Neural networks: features `[batch, plane, cell]` in, a score a move and a logit a seat out."""

import copy
import math
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from plylab.errors import InputError
from plylab.files import write_whole
from plylab.games.base import Game
from plylab.jit.decorators import Array


class Sizes(NamedTuple):
    """What a network must know of its game. `grid` has the row and column of each cell."""

    planes: int
    cells: int
    moves: int
    players: int
    grid: list[list[int]]


Factory = Callable[[Sizes], nn.Module]
Device = str | int | torch.device | None


def sizes_of(game: Game) -> Sizes:
    grid = np.asarray(game.grid()).tolist()
    return Sizes(game.planes, math.prod(game.shape), len(game.moves), game.players, grid)


class Residual(nn.Sequential):
    """Adds what its layers make of the input to the input."""

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class MLP(nn.Module):
    """A residual perceptron: on a CPU, the most strength for a minute of training."""

    def __init__(self, sizes: Sizes, width: int, blocks: int) -> None:
        super().__init__()
        self.players = sizes.players
        self.layers = nn.Sequential(
            nn.Flatten(),
            nn.Linear(sizes.planes * sizes.cells, width),
            nn.ReLU(inplace=True),
            *(
                Residual(
                    nn.LayerNorm(width),
                    nn.Linear(width, width),
                    nn.ReLU(inplace=True),
                    nn.Linear(width, width),
                )
                for _ in range(blocks)
            ),
            nn.LayerNorm(width),
            nn.ReLU(inplace=True),
            nn.Linear(width, sizes.moves + sizes.players),
        )

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        output = self.layers(features)
        return output[:, : -self.players], output[:, -self.players :]


class ResNet(nn.Module):
    """AlphaZero's tower of 3×3 convolutions, on the cells laid out as a grid."""

    spread: Tensor

    def __init__(self, sizes: Sizes, width: int, blocks: int) -> None:
        super().__init__()
        grid = torch.tensor(sizes.grid)
        self.rows, self.columns = (grid.amax(0) + 1).tolist()
        area = self.rows * self.columns
        spread = nn.functional.one_hot(grid[:, 0] * self.columns + grid[:, 1], area)
        self.register_buffer("spread", spread.float(), persistent=False)

        def layer(inputs: int, outputs: int, kernel: int = 3) -> list[nn.Module]:
            convolution = nn.Conv2d(inputs, outputs, kernel, padding="same", bias=False)
            return [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]

        self.tower = nn.Sequential(
            *layer(sizes.planes, width),
            *(Residual(*layer(width, width), *layer(width, width)) for _ in range(blocks)),
            *layer(width, 8, kernel=1),
            nn.Flatten(),
        )
        self.policy = nn.Linear(8 * area, sizes.moves)
        self.value = nn.Sequential(nn.Linear(8 * area, 64), nn.ReLU(), nn.Linear(64, sizes.players))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.tower((features @ self.spread).unflatten(2, (self.rows, self.columns)))
        return self.policy(hidden), self.value(hidden)


def device(wanted: Device = None) -> torch.device:
    """The device `wanted`, provided torch can use it; by default, a CUDA GPU where there is one."""
    if wanted is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=wanted).cpu()
    except Exception as error:  # each kind of device fails in its own way
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f'device={wanted!r} will not do ({cause}): give "cpu", or a device that torch has '
            'here, such as "cuda:0"'
        ) from None
    return torch.device(wanted)


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters(), torch.empty(0)).device


class Portable:
    """A network that is pickled on the CPU, and returns to its device if the receiver has that."""

    def __init__(self, network: nn.Module) -> None:
        self.network = network

    def __getstate__(self) -> tuple[nn.Module, str]:
        where = str(device_of(self.network))
        return self.network if where == "cpu" else copy.deepcopy(self.network).cpu(), where

    def __setstate__(self, state: tuple[nn.Module, str]) -> None:
        self.network, where = state
        with suppress(InputError):
            self.network.to(device(where))


def build(
    sizes: Sizes, config: dict[str, Any], factory: Factory | None, seed: int = 0
) -> nn.Module:
    """A new network on the CPU, checked against the game. The caller's generator is untouched."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if factory is None:
            kind = {"mlp": MLP, "resnet": ResNet}[config["network"]]
            network = kind(sizes, config["width"], config["blocks"])
        elif isinstance(factory, nn.Module) or not callable(factory):
            raise InputError("network= takes a class or function that makes a module from `sizes`")
        else:
            network = factory(sizes)
    with torch.no_grad():
        output = network.eval()(torch.zeros(2, sizes.planes, sizes.cells))
    expected = [(2, sizes.moves), (2, sizes.players)]
    if not isinstance(output, tuple) or [tuple(part.shape) for part in output] != expected:
        raise InputError(
            f"the network must return two tensors: [batch, {sizes.moves}] for the moves and "
            f"[batch, {sizes.players}] for the seats"
        )
    return network


_threads_lock = threading.Lock()
_threads = {"users": 0, "before": 1}


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch to one thread, since its pool would fight the searches for their cores."""
    with _threads_lock:
        current = torch.get_num_threads()
        if _threads["users"] == 0:
            _threads["before"] = current
        _threads["users"] += 1
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _threads_lock:
            _threads["users"] -= 1
            torch.set_num_threads(_threads["before"])


def evaluate(network: nn.Module, features: Array) -> tuple[Array, Array]:
    """The network's score for each move, and its expected reward for each seat, the mover first."""
    with torch.inference_mode():
        scores, logits = network(torch.from_numpy(features).to(device_of(network)).float())
        return scores.cpu().contiguous().numpy(), logits.softmax(1).cpu().numpy()


def export_onnx(network: nn.Module, features: Array, path: Path) -> None:
    """Write the network as ONNX, provided onnxruntime then agrees with torch on `features`.

    The export sees two positions, and the check one and then all, which must be three or more: some
    versions of the exporter fix the batch's size.
    """
    import onnxruntime

    sample = torch.from_numpy(features).float().to(device_of(network))
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (sample[:2].clone(),),
            input_names=["features"],
            output_names=["policy", "value"],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            dynamo=True,
            verbose=False,
        )
    model = program.model_proto.SerializeToString()  # type: ignore[union-attr]
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    for size in (1, len(features)):
        try:
            theirs = session.run(None, {"features": features[:size].astype(np.float32)})
        except Exception as error:  # onnxruntime's errors share no other base
            raise RuntimeError(
                f"the exported network fails on a batch of {size}, so nothing was written: upgrade "
                "torch and onnxscript, and let your module take a batch of any size"
            ) from error
        with torch.no_grad():
            for ours, other in zip(network(sample[:size]), theirs, strict=True):
                if ours.shape != other.shape or not np.allclose(
                    ours.cpu().numpy(), other, atol=1e-3
                ):
                    raise RuntimeError("onnxruntime disagrees with torch, so nothing was written")
    write_whole(path, model)
