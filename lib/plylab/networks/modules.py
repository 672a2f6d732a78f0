"""Neural networks: features `[batch, plane, cell]` in, a score a move and a logit a seat out."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from plylab.authoring import Game
from plylab.core import sides
from plylab.errors import InputError


class Sizes(NamedTuple):
    """What a network must know of its game. `grid` has the row and column of each cell.

    `players` is 2 for a game of one, since its reward is shared with the puzzle.
    """

    planes: int
    cells: int
    moves: int
    players: int
    grid: list[list[int]]


Factory = Callable[[Sizes], nn.Module]


def sizes_of(game: Game) -> Sizes:
    """What a network must know of `game`."""
    grid = np.asarray(game.grid()).tolist()
    return Sizes(game.planes, math.prod(game.shape), len(game.moves), sides(game.players), grid)


class Residual(nn.Sequential):
    """Adds what its layers make of the input to the input."""

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class LoweredNorm(nn.LayerNorm):
    """A layer norm, less 1, so that a ReLU after it passes few units.

    A bias of -1 would do the same, until weight decay wore it away.
    """

    def lowered_bias(self) -> Tensor:
        """The bias of the plain layer norm that equals this one."""
        return self.bias - 1.0  # the ONNX exporter fails on an int

    def forward(self, input: Tensor) -> Tensor:
        shape, bias = self.normalized_shape, self.lowered_bias()
        return nn.functional.layer_norm(input, shape, self.weight, bias, self.eps)


class MLP(nn.Module):
    """A residual perceptron."""

    def __init__(self, sizes: Sizes, width: int, blocks: int) -> None:
        super().__init__()
        self.players = sizes.players
        self.layers = nn.Sequential(
            nn.Flatten(),
            nn.Linear(sizes.planes * sizes.cells, width),
            *self._hidden(width, blocks),
            nn.ReLU(inplace=True),
            nn.Linear(width, sizes.moves + sizes.players),
        )

    def _hidden(self, width: int, blocks: int) -> Iterator[nn.Module]:
        yield nn.ReLU(inplace=True)
        for _ in range(blocks):
            yield Residual(
                nn.LayerNorm(width),
                nn.Linear(width, width),
                nn.ReLU(inplace=True),
                nn.Linear(width, width),
            )
        yield nn.LayerNorm(width)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        output = self.layers(features)
        return output[:, : -self.players], output[:, -self.players :]


class SparseMLP(MLP):
    """A residual perceptron in which most inputs of every layer are zero, which a search skips."""

    def _hidden(self, width: int, blocks: int) -> Iterator[nn.Module]:
        for _ in range(blocks):
            yield Residual(LoweredNorm(width), nn.ReLU(inplace=True), nn.Linear(width, width))
        yield LoweredNorm(width)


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


def build(
    sizes: Sizes, config: dict[str, Any], factory: Factory | None, seed: int = 0
) -> nn.Module:
    """A new network on the CPU, checked against the game. The caller's generator is untouched."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if factory is None:
            kind = {"mlp": MLP, "sparse": SparseMLP, "resnet": ResNet}[config["network"]]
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
