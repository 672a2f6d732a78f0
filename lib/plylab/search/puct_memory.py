"""How AlphaZero's trees lie in memory, and the arrays in which a network is asked."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from plylab.core import CHANCE, ONGOING, Rules, State, engine_of, sides
from plylab.jit import Array, Ints, inline, kernel
from plylab.search.tree import children_of, record_type

REQUEST = record_type(*((name, np.int64) for name in ("leaf", "seat", "key")))
LARGEST_CACHE = 1 << 27  # logits
NOWHERE = 0  # in place of a node. The first one stands above all roots, and means nothing.
NODES, EDGES = range(2)  # the fields of `Graph.used`


@cache
def types_for(seats: int) -> tuple[Any, Any]:
    """The types of a node and of an edge. `wins` sums each seat's rewards over `weight` visits."""
    counts = [(name, np.int32) for name in ("visits", "weight")]
    node = record_type(
        ("wins", np.float64, max(seats, 3)),
        ("key", np.int64),
        *counts,
        ("first", np.int32),  # where its edges start
        ("parent", np.int32),  # the node and the edge by which it was last reached
        ("edge", np.int32),
        ("next", np.int32),  # in its bucket of the table
        ("children", np.int16),
        ("proof", np.int8),  # the outcome under best play, or ONGOING while that is unknown
    )
    edge = record_type(
        ("wins", np.float32, max(seats, 3)),
        ("prior", np.float32),
        *counts,
        ("node", np.int32),  # where it leads, once it has been followed
        ("move", np.int16),
        ("proof", np.int8),
        ("seat", np.int8),  # who makes the move
    )
    return node, edge


class Graph(NamedTuple):
    """The positions of all trees, and their moves. The first edges lead to the trees' roots."""

    nodes: Array
    edges: Array
    table: Array  # by key, the first node of each bucket
    used: Ints


@inline
def find(graph: Graph, key: int) -> int:
    """The node that has this key, or NOWHERE."""
    at = graph.table[key % len(graph.table)]
    while at != NOWHERE and graph.nodes[at].key != key:
        at = graph.nodes[at].next
    return at


@inline
def enter(graph: Graph, at: int) -> None:
    """Put a node into the table."""
    bucket = graph.nodes[at].key % len(graph.table)
    graph.nodes[at].next, graph.table[bucket] = graph.table[bucket], at


@kernel
def enter_all(graph: Graph) -> None:
    """Fill an empty table."""
    for at in range(1, graph.used[NODES]):
        enter(graph, at)


@kernel
def collect(graph: Graph, places: Array, queue: Array) -> None:
    """Keep of a lone tree what its root leads to. `places` comes as zeros, one for each node."""
    nodes, edges, _, used = graph
    queue[0], places[edges[0].node], done, count = edges[0].node, 1, 0, 1
    while done < count:
        for slot in children_of(nodes[queue[done]]):
            if edges[slot].node != NOWHERE and not places[edges[slot].node]:
                queue[count], places[edges[slot].node] = edges[slot].node, 1
                count += 1
        done += 1
    used[NODES] = used[EDGES] = 1
    for at in range(len(places)):
        if places[at]:
            place, children = used[NODES], children_of(nodes[at])
            nodes[place], places[at] = nodes[at], place
            nodes[place].first, used[NODES] = used[EDGES], place + 1
            for slot in children:
                edges[used[EDGES]] = edges[slot]
                used[EDGES] += 1
    for slot in range(used[EDGES]):
        edges[slot].node = places[edges[slot].node]


def clear(graph: Graph, trees: int) -> None:
    """Leave only the edges to the roots, which are yet to be followed."""
    graph.nodes[NOWHERE], graph.edges[:trees], graph.table[:] = 0, 0, NOWHERE
    graph.edges["proof"][:trees], graph.edges["seat"][:trees] = ONGOING, CHANCE
    graph.used[:] = 1, trees


def new_graph(game: Rules, nodes: int, edges: int) -> Graph:
    """Room for so many nodes and edges."""
    (node, edge), table = types_for(game.players), np.zeros(nodes, np.int32)
    return Graph(np.empty(nodes, node), np.empty(edges, edge), table, np.zeros(2, np.int64))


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

    graph: Graph
    roots: Ints  # the position of each tree's root
    seats: Ints  # who is to move there
    plies: Ints  # and how far the root has moved on
    cache: Cache
    batch: Batch
    scratch: Scratch


def new_memory(states: Sequence[State], graph: Graph, cache: Cache, rows: int) -> Memory:
    """An empty tree in `graph` for each state, and a batch of so many `rows`."""
    game, (roots, seats) = states[0].game, stack(states)
    moves, cells, rewards = len(game.moves), math.prod(game.shape), sides(game.players)
    asked = np.empty(rows, REQUEST), np.empty((rows, game.planes, cells), np.int8)
    answers = np.empty((rows, moves), np.float32), *np.empty((2, rows, rewards), np.float32)
    board = np.empty(moves, np.int64), np.empty(cells, engine_of(game).cell_type)
    position, child, rng = roots[0].copy(), roots[0].copy(), np.empty(1, np.int64)
    scratch = Scratch(position, child, *board, np.empty(rewards, np.float32), rng)
    batch = Batch(np.zeros(1, np.int64), *asked, *answers)
    clear(graph, len(states))
    return Memory(graph, roots, seats, np.zeros_like(seats), cache, batch, scratch)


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
