"""How AlphaZero's trees lie in memory, and the arrays in which a network is asked."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from plylab.core import Rules, State, engine_of, sides
from plylab.jit import Array, Ints, kernel
from plylab.search.tree import node_type, record_type

REQUEST = record_type(*((name, np.int64) for name in ("tree", "leaf", "seat", "key")))
LARGEST_CACHE = 1 << 27  # logits


@cache
def node_for(seats: int) -> Any:
    """The type of a tree's nodes. The root has no `parent`, and counts the slots in use there."""
    wins = ("wins", np.float32, max(seats, 3))  # the sum of rewards of each seat
    return node_type(wins, ("prior", np.float32), ("parent", np.int32))


class Cache(NamedTuple):
    """Evaluations by the hash of the position. A new one replaces the one in its slot."""

    keys: Ints
    logits: Array
    values: Array


def new_cache(game: Rules, bits: int) -> Cache:
    """Room for 2^bits evaluations, or fewer in a game with very many moves."""
    bits = min(bits, (LARGEST_CACHE // len(game.moves)).bit_length() - 1)
    logits = np.empty((1 << bits, len(game.moves)), np.float32)
    return Cache(
        np.full(1 << bits, -1), logits, np.empty((1 << bits, sides(game.players)), np.float32)
    )


class Batch(NamedTuple):
    """A row for each leaf that waits for the network, and for its answer."""

    size: Ints  # one number: the rows in use
    requests: Array
    features: Array
    logits: Array
    values: Array
    rolled: Array  # the sum of the rollouts' rewards, in the order of `values`


class Scratch(NamedTuple):
    """Room for one simulation."""

    position: Ints
    child: Ints
    moves: Ints
    cells: Array
    rewards: Array
    rng: Ints  # it starts at the leaf's key, the hash of its position


class Memory(NamedTuple):
    """All that a search works in."""

    nodes: Array  # [tree, slot]
    roots: Ints  # the position of each tree's root
    seats: Ints  # and who is to move there
    cache: Cache
    batch: Batch
    scratch: Scratch


def new_memory(states: Sequence[State], slots: int, cache: Cache, rows: int) -> Memory:
    """A tree of so many `slots` for each state, and a batch of so many `rows`."""
    game, (roots, seats) = states[0].game, stack(states)
    moves, cells, rewards = len(game.moves), math.prod(game.shape), sides(game.players)
    nodes = np.empty((len(states), slots), node_for(game.players))
    asked = np.empty(rows, REQUEST), np.empty((rows, game.planes, cells), np.int8)
    answers = np.empty((rows, moves), np.float32), *np.empty((2, rows, rewards), np.float32)
    board = np.empty(moves, np.int64), np.empty(cells, engine_of(game).cell_type)
    position, child, rng = roots[0].copy(), roots[0].copy(), np.empty(1, np.int64)
    scratch = Scratch(position, child, *board, np.empty(rewards, np.float32), rng)
    return Memory(
        nodes, roots, seats, cache, Batch(np.zeros(1, np.int64), *asked, *answers), scratch
    )


@kernel
def _describe(rules: Any, roots: Ints, seats: Ints, cells: Array, features: Array) -> None:
    for row in range(len(roots)):
        rules.cells(roots[row], cells)
        rules.features(roots[row], cells, seats[row], features[row])


def stack(states: Sequence[State]) -> tuple[Ints, Ints]:
    """The positions of these states, and the seats to move."""
    return np.array([s.position for s in states]), np.array([s.player for s in states])


def legal_masks(states: list[State]) -> Array:
    """`[state, move]`: whether the move is legal."""
    masks = np.zeros((len(states), len(states[0].game.moves)), bool)
    for row, state in enumerate(states):
        masks[row, state.legal()] = True
    return masks


def features_of(states: Sequence[State]) -> Array:
    """The network's input for these states: int8 `[state, plane, cell]`."""
    game = states[0].game
    features = np.zeros((len(states), game.planes, math.prod(game.shape)), np.int8)
    cells = np.empty(features.shape[2], engine_of(game).cell_type)
    _describe(states[0].rules, *stack(states), cells, features)
    return features
