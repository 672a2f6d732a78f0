"""The replay window: recent positions, drawn at random and turned by the game's symmetries."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from plylab.arena.records import GameRecord
from plylab.authoring import Game
from plylab.core import engine_of
from plylab.jit import Array, Ints, kernel
from plylab.networks.checkpoints import Tensors

Examples = dict[str, Array]  # arrays with a row for each position
Loss = Callable[[Tensors], Tensors]  # of a batch, by name
Played = tuple[Examples, list[GameRecord], dict[str, float]]  # with totals to log

BY_CELL = ("features", "next_features")  # [position, plane, cell]
BY_MOVE = ("policy", "legal", "action", "next_legal")  # [position, move]


def join(parts: list[Examples]) -> Examples:
    """Several sets of examples as one."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@kernel
def _turn(source: Array, rows: Ints, images: Ints, out: Array) -> None:
    """Copy `source[row]` for each of `rows`, sending entry i of each plane to `images[…, i]`."""
    for index in range(len(rows)):
        for plane in range(source.shape[1]):
            for entry in range(source.shape[2]):
                out[index, plane, images[index, entry]] = source[rows[index], plane, entry]


def minibatches(game: Game, examples: Examples, size: int, rng: Any) -> Iterator[Tensors]:
    """Random positions as float tensors, each seen through a random symmetry, without end."""
    cell_images, move_images = map(np.array, zip(*engine_of(game).symmetries, strict=True))
    while True:
        rows = rng.integers(len(examples["features"]), size=size)
        turns = rng.integers(len(cell_images), size=size)
        batch = {}
        for name, column in examples.items():
            if name in BY_CELL + BY_MOVE:
                source = column if name in BY_CELL else column[:, None]
                out = np.empty((size, *source.shape[1:]), np.float32)
                _turn(source, rows, (cell_images if name in BY_CELL else move_images)[turns], out)
                out = out.reshape(size, *column.shape[1:])
            else:
                out = column[rows].astype(np.float32)
            batch[name] = torch.from_numpy(out)
        yield batch
