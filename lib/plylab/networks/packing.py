"""The form in which a search takes a network: a plain perceptron compiled, any other through torch.

The weights are compared each time, since nothing else tells of every edit in place.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import nn

from plylab.authoring import Game
from plylab.core import sides
from plylab.errors import InputError
from plylab.jit import Array
from plylab.networks import inference
from plylab.networks.modules import MLP, LoweredNorm, Residual, SparseMLP
from plylab.search.perceptron import ADD, EPSILON, LINEAR, NORM, RELU, SAVE, Perceptron, Step, pack
from plylab.search.puct_search import Network

MOST_WEIGHTS = 1_000_000  # more do not stay near the core, and torch's batches are quicker
Layer = tuple[int, list[Array]]  # a kind of step, with its bias and weight as torch holds them

_packed: WeakKeyDictionary[nn.Module, tuple[list[Layer], Perceptron]] = WeakKeyDictionary()


class _ForeignError(Exception):
    """The module may compute what a `Perceptron` does not."""


def _require(condition: object) -> None:
    if not condition:
        raise _ForeignError


def _kind(module: nn.Module) -> type:
    """A module's class, provided that says what it computes."""
    _require(not (module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module)))
    return type(module)


def _layer(module: Any) -> Layer:
    if (kind := _kind(module)) is nn.ReLU:
        return RELU, []
    _require(kind is nn.Linear or (kind in (nn.LayerNorm, LoweredNorm) and module.eps == EPSILON))
    tensors = module.bias, module.weight
    _require(
        all(type(t) is nn.Parameter and t.is_cpu and t.dtype == torch.float32 for t in tensors)
    )
    if kind is LoweredNorm:
        tensors = module.lowered_bias(), module.weight
    return LINEAR if kind is nn.Linear else NORM, [tensor.detach().numpy() for tensor in tensors]


def _layers(network: Any) -> Iterator[Layer]:
    _require(_kind(network) in (MLP, SparseMLP) and _kind(network.layers) is nn.Sequential)
    first, *others = network.layers
    _require(_kind(first) is nn.Flatten)
    for module in others:
        if _kind(module) is Residual:
            _require(not any(getattr(inner, "inplace", False) for inner in list(module)[:1]))
            yield from [(SAVE, []), *map(_layer, module), (ADD, [])]
        else:
            yield _layer(module)


def _require_fit(layers: list[Layer], inputs: int, outputs: int) -> None:
    """Compiled code takes the sizes on trust. Where they are wrong, torch says so."""
    size = saved = inputs
    for kind, arrays in layers:
        if arrays:
            bias, weight = arrays
            _require(
                weight.shape == (*bias.shape, size)
                if kind == LINEAR
                else weight.shape == bias.shape == (size,)
            )
            size = len(bias)
        _require(kind != ADD or size == saved)
        saved = size if kind == SAVE else saved
    _require(size == outputs)


def _are_equal(ours: list[Layer], theirs: list[Layer]) -> bool:
    return len(ours) == len(theirs) and all(
        kind == other and all(map(np.array_equal, arrays, others))
        for (kind, arrays), (other, others) in zip(ours, theirs, strict=True)
    )


def layers_of(network: nn.Module, game: Game) -> list[Layer] | None:
    """The layers of a plain perceptron for `game`, on the CPU. None for any other network."""
    try:
        layers, seats = list(_layers(network)), sides(game.players)
        _require(network.players == seats)
        _require_fit(layers, game.planes * math.prod(game.shape), len(game.moves) + seats)
    except _ForeignError:
        return None
    return layers


def for_search(network: nn.Module, game: Game) -> Network:
    """`network` as it is at this moment. An unchanged perceptron gives the same object again."""
    layers = layers_of(network, game)
    if layers is None or sum(a.size for _, arrays in layers for a in arrays) > MOST_WEIGHTS:
        return partial(inference.evaluate, network)
    known = _packed.get(network)
    if known is None or not _are_equal(known[0], layers):
        if not all(np.isfinite(array).all() for _, arrays in layers for array in arrays):
            raise InputError(inference.NOT_FINITE)
        copies = [(kind, [array.copy() for array in arrays]) for kind, arrays in layers]
        steps = [Step(kind, np.vstack([a[0], a[1].T])) if a else Step(kind) for kind, a in copies]
        known = _packed[network] = copies, pack(steps)
    return known[1]
