"""AlphaZero's search, compiled: one tree, or many at once.

A simulation goes down to a leaf, and backs up what the network makes of it. A `Perceptron` is asked
on the spot. For any other network the leaves wait in a batch, which the caller evaluates. Wins are
proven as in `uct`, and an evaluation is cached, so neither costs a call of the network. Nor does
a turn of chance, whose outcomes are visited in proportion to their weights.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from plylab.core.engine import engine_of
from plylab.core.game import Game
from plylab.core.outcomes import ENDLESS, LONGEST_GAME, ONGOING, reward, sides
from plylab.core.rollouts import in_turn
from plylab.core.state import State
from plylab.errors import RulesError
from plylab.jit.bits import copy
from plylab.jit.decorators import Array, Ints, inline, kernel
from plylab.jit.rng import digest
from plylab.search.perceptron import Activations, Perceptron, evaluate
from plylab.search.tree import ROOT, children_of, node_type, proof_of, record_type

REQUEST = record_type(*((name, np.int64) for name in ("tree", "leaf", "seat", "key")))
CAUTION = 0.1  # an untried move is taken to be worth this much less than its parent
CRAMPED, BUSY = -1, -2  # in place of a leaf: the tree is full; the way leads to a waiting leaf
WAITING = -1  # in place of the first prior at such a leaf
NETWORK_WEIGHT = 4  # beside rollouts, the network's value counts as so many of them
SPARSITY = 8  # a tree has one more leaf waiting for each so many of its visits
GOLDEN = (5**0.5 - 1) / 2  # steps of this size spread over the unit interval most evenly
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
    rng: Ints


def new_cache(game: Game, bits: int) -> Cache:
    """Room for 2^bits evaluations, or fewer in a game with very many moves."""
    bits = min(bits, (LARGEST_CACHE // len(game.moves)).bit_length() - 1)
    logits = np.empty((1 << bits, len(game.moves)), np.float32)
    return Cache(
        np.full(1 << bits, -1), logits, np.empty((1 << bits, sides(game.players)), np.float32)
    )


@inline
def _select(nodes: Array, parent: int, seat: int, c_puct: float) -> int:
    """The child with the highest mean reward + c·prior·√N / (1 + n), of those not proven lost."""
    node = nodes[parent]
    untried = node.wins[seat] / node.visits - CAUTION
    weight = c_puct * math.sqrt(node.visits)
    best, highest = node.first, -np.inf
    for slot in children_of(node):
        child = nodes[slot]
        value = child.wins[seat] / child.visits if child.visits else untried
        bound = value + weight * child.prior / (1 + child.visits)
        if bound > highest and child.proof < 0:
            best, highest = slot, bound
    return best


@inline
def _least_tried(nodes: Array, candidates: Array) -> int:
    """The root's child with the fewest visits among these moves; ROOT if all are proven lost."""
    best = ROOT
    for slot in children_of(nodes[ROOT]):
        child = nodes[slot]
        if candidates[child.move] and child.proof < 0 and child.visits < nodes[best].visits:
            best = slot
    return best


@inline
def _expand(rules: Any, nodes: Array, leaf: int, seat: int, count: int, scratch: Scratch) -> None:
    """Add a child for each of `scratch.moves`, and prove the leaf if one wins at once."""
    first = nodes[ROOT].parent
    nodes[ROOT].parent += count
    nodes[leaf].first, nodes[leaf].children = first, count
    for index in range(count):
        child = nodes[first + index]
        for side in range(len(child.wins)):
            child.wins[side] = 0
        child.prior, child.visits, child.children, child.parent = 1 / count, 0, 0, leaf
        child.move, child.seat = scratch.moves[index], seat
        copy(scratch.position, scratch.child)
        child.proof = rules.play(scratch.child, seat, scratch.moves[index])
    slot = leaf
    while True:
        nodes[slot].proof = proof_of(nodes, slot)
        if slot == ROOT or nodes[slot].proof == ONGOING:
            return
        slot = nodes[slot].parent


@inline
def _visit(nodes: Array, slot: int) -> None:
    """Count a visit. Until it is paid it looks like a loss, which sends the next elsewhere."""
    while slot != ROOT:
        nodes[slot].visits += 1
        slot = nodes[slot].parent
    nodes[ROOT].visits += 1


@inline
def _pay(nodes: Array, slot: int, mover: int, rewards: Array) -> None:
    """`rewards` starts with that of `mover`."""
    while True:
        node, seat = nodes[slot], mover
        for index in range(len(rewards)):
            node.wins[seat] += rewards[index]
            seat = in_turn(seat, len(rewards))
        if slot == ROOT:
            return
        slot = node.parent


@inline
def _absorb(nodes: Array, leaf: int, seat: int, logits: Array, rewards: Array) -> None:
    """Set the priors to the softmax over the legal moves; if that fails, they stay uniform."""
    children = children_of(nodes[leaf])
    highest, total = -np.inf, 0.0
    for slot in children:
        highest = max(highest, logits[nodes[slot].move])
    for slot in children:
        nodes[slot].prior = math.exp(logits[nodes[slot].move] - highest)
        total += nodes[slot].prior
    for slot in children:
        nodes[slot].prior = nodes[slot].prior / total if total > 0 else 1 / len(children)
    _pay(nodes, leaf, seat, rewards)


@inline
def _descend(
    rules: Any, nodes: Array, seat: int, c_puct: float, candidates: Array, scratch: Scratch
) -> tuple[int, int]:
    """Go down to a proven node or a new one, and return it with the seat to move there."""
    slot = ROOT
    for _ in range(LONGEST_GAME + 1):
        if nodes[slot].proof != ONGOING:
            return slot, seat
        if nodes[slot].children == 0:
            count = rules.legal_moves(scratch.position, seat, scratch.moves)
            if nodes[ROOT].parent + count > len(nodes):
                return CRAMPED, seat
            _expand(rules, nodes, slot, seat, count, scratch)
            if not rules.is_chance(seat) or nodes[slot].proof != ONGOING:
                return slot, seat
        if nodes[nodes[slot].first].prior == WAITING:
            return BUSY, seat
        if rules.is_chance(seat):
            share = (digest(scratch.position, slot) / 2.0**63 + GOLDEN * nodes[slot].visits) % 1
            slot = nodes[slot].first + rules.outcome_at(scratch.position, scratch.moves, share)
        else:
            forced = _least_tried(nodes, candidates) if slot == ROOT and len(candidates) else ROOT
            slot = _select(nodes, slot, seat, c_puct) if forced == ROOT else forced
        if rules.play(scratch.position, seat, np.int64(nodes[slot].move)) == ONGOING:
            seat = rules.next_seat(scratch.position, seat)
    raise RulesError(ENDLESS)


@inline
def _request(
    rules: Any, tree: int, leaf: int, seat: int, key: int, scratch: Scratch, batch: Batch
) -> None:
    row = batch.size[0]
    request, features = batch.requests[row], batch.features[row]
    request.tree, request.leaf, request.seat, request.key = tree, leaf, seat, key
    for plane in range(features.shape[0]):
        for cell in range(features.shape[1]):
            features[plane, cell] = 0
    rules.cells(scratch.position, scratch.cells)
    rules.features(scratch.position, scratch.cells, seat, features)
    batch.size[0] += 1


@inline
def _roll(rules: Any, seat: int, key: int, rollouts: Any, scratch: Scratch, sums: Array) -> None:
    """Play at random from a leaf. Its position is the seed, so it always has the same value."""
    if rollouts is not None:
        scratch.rng[0] = key
        for index in range(len(sums)):
            sums[index] = 0
        for _ in range(rollouts):
            copy(scratch.position, scratch.child)
            outcome = rules.rollout(scratch.child, seat, scratch.rng, scratch.moves, None)
            for index in range(len(sums)):
                sums[index] += reward(outcome, (seat + index) % len(sums), rules.players)


@inline
def _answer(forest: Array, batch: Batch, temperature: float, rollouts: Any, cache: Cache) -> None:
    for row in range(batch.size[0]):
        request, logits, values = batch.requests[row], batch.logits[row], batch.values[row]
        for move in range(len(logits)):
            logits[move] /= temperature
        if rollouts is not None:
            for index in range(len(values)):
                total = NETWORK_WEIGHT * values[index] + batch.rolled[row, index]
                values[index] = total / (NETWORK_WEIGHT + rollouts)
        _absorb(forest[request.tree], request.leaf, request.seat, logits, values)
        entry = request.key & (len(cache.keys) - 1)
        cache.keys[entry] = request.key
        copy(logits, cache.logits[entry])
        copy(values, cache.values[entry])
    batch.size[0] = 0


@kernel
def simulate(
    rules: Any,
    forest: Array,
    roots: Ints,
    seats: Ints,
    limits: tuple[Ints, int, int],
    c_puct: float,
    temperature: float,
    rollouts: int | None,
    among: Array,
    network: Perceptron,
    activations: Activations,
    cache: Cache,
    scratch: Scratch,
    batch: Batch,
) -> tuple[int, bool, bool]:
    """Take the answers in `batch`, and simulate in each tree, which may fill the batch anew.

    limits: the visits that each root is to reach; the most leaves that may wait in one tree; and
        with the network inside, about how many simulations to run before returning.
    among: by tree and move, the only ones that the roots try, in turn; or no columns.
    Return the number of evaluations, whether all trees are done, and whether one needs more room.
    """
    visits, leaves, stride = limits
    is_inside = len(network.steps) > 0
    evaluations, done, cramped = 0, True, False
    _answer(forest, batch, temperature, rollouts, cache)
    for tree in range(len(forest)):
        if is_inside and evaluations >= stride:
            break
        nodes = forest[tree]
        full = batch.size[0] + min(leaves, 1 + nodes[ROOT].visits // SPARSITY)
        for _ in range(stride if is_inside else 64):
            if nodes[ROOT].visits >= visits[tree] or nodes[ROOT].proof != ONGOING:
                break
            done = False
            copy(roots[tree], scratch.position)
            leaf, seat = _descend(rules, nodes, seats[tree], c_puct, among[tree], scratch)
            if leaf < 0:
                cramped |= leaf == CRAMPED
                break
            _visit(nodes, leaf)
            key = digest(scratch.position, seat)
            entry = key & (len(cache.keys) - 1)
            if nodes[leaf].proof != ONGOING:
                for other in range(len(scratch.rewards)):
                    scratch.rewards[other] = reward(nodes[leaf].proof, other, rules.players)
                _pay(nodes, leaf, 0, scratch.rewards)
            elif cache.keys[entry] == key:
                _absorb(nodes, leaf, seat, cache.logits[entry], cache.values[entry])
            else:
                _roll(rules, seat, key, rollouts, scratch, batch.rolled[batch.size[0]])
                _request(rules, tree, leaf, seat, key, scratch, batch)
                nodes[nodes[leaf].first].prior = WAITING
                evaluations += 1
                if is_inside:
                    evaluate(network, activations, batch.features, 1, batch.logits, batch.values)
                    _answer(forest, batch, temperature, rollouts, cache)
                elif batch.size[0] == full:
                    break
    return evaluations, done, cramped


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
    _describe(
        engine_of(game).rules,
        *stack(states),
        np.empty(features.shape[2], engine_of(game).cell_type),
        features,
    )
    return features
