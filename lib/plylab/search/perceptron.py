"""A perceptron that compiled code can ask, one position at a time.

A layer adds up a row of weights for each of its inputs that is not zero. Most features are zero,
and so is much of what leaves a ReLU, so about half of the weights are never read.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plylab.jit import Array, Ints, inline, lowest_bit, without_lowest
from plylab.jit.decorators import rounding_kernel
from plylab.jit.intrinsics import TILE, nonzero_bits, sum_rows

LINEAR, RELU, NORM, SAVE, ADD = range(5)  # SAVE and ADD enclose a residual block
EPSILON = 1e-5  # of a NORM
LINE = 64  # bytes that the processor fetches at once


class Step(NamedTuple):
    """One layer. `weights` is `[1 + input, output]`, the bias first; a NORM has bias and gain."""

    kind: int
    weights: Array = np.empty((0, 0), np.float32)


class Perceptron(NamedTuple):
    """Layers as compiled code reads them. With no steps, it stands for a network outside."""

    steps: Ints  # a row each: its kind, the number of its outputs, its first row in `tiles`
    tiles: Array  # [row, TILE]: each layer's weights, cut into strips of so many columns


class Activations(NamedTuple):
    """A thread's room for one evaluation."""

    units: Array
    saved: Array
    factors: Array  # the units that are not zero
    rows: Array  # and their indices


def pack(steps: Sequence[Step]) -> Perceptron:
    """These layers, laid out in the order in which they are read."""
    table, strips, used = [], [np.empty((0, TILE), np.float32)], 0
    for kind, weights in steps:
        rows, outputs = weights.shape
        padded = np.pad(weights, ((0, 0), (0, -outputs % TILE)))
        if kind == LINEAR:
            padded = padded.reshape(rows, -1, TILE).swapaxes(0, 1)
        table.append((kind, outputs, used))
        strips.append(padded.reshape(padded.size // TILE, TILE))
        used += len(strips[-1])
    memory = np.empty(used * TILE + LINE, np.float32)
    tiles = memory[-memory.ctypes.data % LINE // 4 :][: used * TILE].reshape(used, TILE)
    return Perceptron(np.array(table, np.int64).reshape(-1, 3), np.concatenate(strips, out=tiles))


OUTSIDE = pack([])


def new_activations(network: Perceptron, inputs: int) -> Activations:
    """Room to evaluate `network`, which has so many inputs."""
    size = network.steps[:, 1].max(initial=inputs) + TILE
    units, saved, factors = np.zeros((3, size), np.float32)
    return Activations(units, saved, factors, np.empty(size, np.int32))


@inline
def _linear(tiles: Array, first: int, inputs: int, outputs: int, room: Activations) -> None:
    units, _, factors, rows = room
    count, beyond = 0, units[inputs:]
    for index in range(TILE):
        beyond[index] = 0
    for start in range(0, inputs, TILE):
        bits = nonzero_bits(units[start:])
        while bits:
            index = start + lowest_bit(bits)
            factors[count], rows[count] = units[index], index
            bits, count = without_lowest(bits), count + 1
    for start in range(0, outputs, TILE):
        sum_rows(tiles, first, rows, factors, count, units[start:])
        first += 1 + inputs


@inline
def _normalize(tiles: Array, first: int, size: int, units: Array) -> None:
    mean = variance = np.float32(0)
    for index in range(size):
        mean += units[index]
    mean /= np.float32(size)
    for index in range(size):
        variance += (units[index] - mean) * (units[index] - mean)
    scale, strips = np.float32(1 / math.sqrt(variance / size + EPSILON)), -(-size // TILE)
    for strip in range(strips):
        bias, gain = tiles[first + strip], tiles[first + strips + strip]
        part = units[strip * TILE :]
        for index in range(TILE):
            part[index] = (part[index] - mean) * scale * gain[index] + bias[index]


@rounding_kernel
def evaluate(
    net: Perceptron, room: Activations, features: Array, count: int, logits: Array, rewards: Array
) -> None:
    """Fill a row of `logits` and of `rewards` for the first `count` of `features`."""
    units, saved, _, _ = room
    for row in range(count):
        size = 0
        for plane in range(features.shape[1]):
            part = units[size:]
            for cell in range(features.shape[2]):
                part[cell] = features[row, plane, cell]
            size += features.shape[2]
        for step in range(len(net.steps)):
            kind, first = net.steps[step, 0], net.steps[step, 2]
            if kind == LINEAR:
                _linear(net.tiles, first, size, net.steps[step, 1], room)
                size = net.steps[step, 1]
            elif kind == NORM:
                _normalize(net.tiles, first, size, units)
            elif kind == RELU:
                for index in range(size):
                    units[index] = np.float32(0) if units[index] < 0 else units[index]
            elif kind == SAVE:
                for index in range(size):
                    saved[index] = units[index]
            else:
                for index in range(size):
                    units[index] += saved[index]
        moves, highest, total = logits.shape[1], -np.inf, 0.0
        for move in range(moves):
            logits[row, move] = units[move]
        for index in range(moves, size):
            highest = max(highest, units[index])
        for seat in range(size - moves):
            rewards[row, seat] = math.exp(units[moves + seat] - highest)
            total += rewards[row, seat]
        for seat in range(size - moves):
            rewards[row, seat] /= total


def ask(network: Perceptron, seats: int, features: Array) -> tuple[Array, Array]:
    """The logits and the rewards for a batch of int8 `features`."""
    count, outputs = len(features), network.steps[-1, 1]
    logits, rewards = (np.empty((count, size), np.float32) for size in (outputs - seats, seats))
    evaluate(network, new_activations(network, features[0].size), features, count, logits, rewards)
    return logits, rewards
