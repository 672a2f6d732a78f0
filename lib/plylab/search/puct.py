"""AlphaZero's search, on many trees at once.

The trees advance together: compiled code takes each down to a leaf that needs the network, the
caller evaluates all those leaves in one batch, and compiled code backs the values up. Wins are
proven as in `uct`, and an evaluation is cached, so neither costs a call of the network. Nor does
a turn of chance, whose outcomes are visited in proportion to their weights.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from plylab.core.engine import engine_of
from plylab.core.game import Game
from plylab.core.outcomes import DRAW, ENDLESS, LONGEST_GAME, ONGOING, reward, sides
from plylab.core.rollouts import in_turn
from plylab.core.state import State
from plylab.errors import RulesError
from plylab.jit.bits import copy
from plylab.jit.control import poll
from plylab.jit.decorators import Array, Ints, inline, kernel
from plylab.jit.rng import digest
from plylab.search.tree import (
    FEW_MOVES,
    ROOT,
    children_of,
    node_type,
    proof_of,
    record_type,
    wins_and_losses,
)

# features[batch, plane, cell] -> policy logits[batch, move], rewards[batch, seat from the mover on]
Evaluate = Callable[[Array], tuple[Array, Array]]

REQUEST = record_type(*((name, np.int64) for name in ("tree", "leaf", "seat", "key")))
CAUTION = 0.1  # an untried move is taken to be worth this much less than its parent
NOISE = 0.25
CRAMPED = -1
GOLDEN = (5**0.5 - 1) / 2  # steps of this size spread over the unit interval most evenly
LARGEST_CACHE = 1 << 27  # logits


@cache
def _node_type(seats: int) -> Any:
    wins = ("wins", np.float32, max(seats, 3))  # the sum of rewards of each seat
    return node_type(wins, ("prior", np.float32), ("parent", np.int32))


class Cache(NamedTuple):
    """Evaluations by the hash of the position. A new one replaces the one in its slot."""

    keys: Ints
    logits: Array
    values: Array


class Scratch(NamedTuple):
    position: Ints
    child: Ints
    moves: Ints
    cells: Array
    rewards: Array


class Findings(NamedTuple):
    """What the searches found: `[tree, move]`, but for `rewards[tree, seat]`."""

    legal: Array
    priors: Array
    visits: Array
    values: Array  # the mover's mean reward; NaN if never tried
    policy: Array  # shares of the visits, all given to proven wins and none to proven losses
    rewards: Array  # after the best move
    evaluations: int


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
def _expand(rules: Any, nodes: Array, leaf: int, seat: int, count: int, scratch: Scratch) -> None:
    """Add a child for each of `scratch.moves`, and prove the leaf if one wins at once."""
    first = nodes[ROOT].parent  # the root has no parent, so that field counts the slots in use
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
def _back_up(nodes: Array, slot: int, mover: int, rewards: Array) -> None:
    """`rewards` starts with that of `mover`."""
    while True:
        node, seat = nodes[slot], mover
        node.visits += 1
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
    _back_up(nodes, leaf, seat, rewards)


@inline
def _descend(
    rules: Any, nodes: Array, seat: int, c_puct: float, scratch: Scratch
) -> tuple[int, int]:
    """Go down to a proven node or a new one, and return it with the seat to move there.

    The node is CRAMPED if the tree must first be enlarged.
    """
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
        if rules.is_chance(seat):
            share = (digest(scratch.position, slot) / 2.0**63 + GOLDEN * nodes[slot].visits) % 1
            slot = nodes[slot].first + rules.outcome_at(scratch.position, scratch.moves, share)
        else:
            slot = _select(nodes, slot, seat, c_puct)
        if rules.play(scratch.position, seat, np.int64(nodes[slot].move)) == ONGOING:
            seat = rules.next_seat(scratch.position, seat)
    raise RulesError(ENDLESS)


@kernel
def _gather(
    rules: Any,
    forest: Array,
    roots: Ints,
    seats: Ints,
    visits: int,
    c_puct: float,
    cache: Cache,
    scratch: Scratch,
    requests: Array,
    features: Array,
) -> tuple[int, bool, bool]:
    """Advance each tree to a leaf for the network.

    Return how many wait, whether all are done, and whether one needs more room.
    """
    waiting, done, cramped = 0, True, False
    for tree in range(len(forest)):
        nodes = forest[tree]
        for _ in range(64):  # then back to Python, which may have been interrupted
            if nodes[ROOT].visits >= visits or nodes[ROOT].proof != ONGOING:
                break
            done = False
            copy(roots[tree], scratch.position)
            leaf, seat = _descend(rules, nodes, seats[tree], c_puct, scratch)
            if leaf == CRAMPED:
                cramped = True
                break
            key = digest(scratch.position, seat)
            entry = key & (len(cache.keys) - 1)
            if nodes[leaf].proof != ONGOING:
                for other in range(len(scratch.rewards)):
                    scratch.rewards[other] = reward(nodes[leaf].proof, other, rules.players)
                _back_up(nodes, leaf, 0, scratch.rewards)
            elif cache.keys[entry] == key:
                _absorb(nodes, leaf, seat, cache.logits[entry], cache.values[entry])
            else:
                request = requests[waiting]
                request.tree, request.leaf, request.seat, request.key = tree, leaf, seat, key
                rules.cells(scratch.position, scratch.cells)
                rules.features(scratch.position, scratch.cells, seat, features[waiting])
                waiting += 1
                break
    return waiting, done, cramped


@kernel
def _answer(forest: Array, requests: Array, logits: Array, values: Array, cache: Cache) -> None:
    for row in range(len(logits)):
        request = requests[row]
        _absorb(forest[request.tree], request.leaf, request.seat, logits[row], values[row])
        entry = request.key & (len(cache.keys) - 1)
        cache.keys[entry] = request.key
        copy(logits[row], cache.logits[entry])
        copy(values[row], cache.values[entry])


@kernel
def _describe(rules: Any, roots: Ints, seats: Ints, cells: Array, features: Array) -> None:
    for row in range(len(roots)):
        rules.cells(roots[row], cells)
        rules.features(roots[row], cells, seats[row], features[row])


def _stack(states: Sequence[State]) -> tuple[Ints, Ints]:
    return np.array([s.position for s in states]), np.array([s.player for s in states])


def features_of(states: Sequence[State]) -> Array:
    """The network's input for these states: int8 `[state, plane, cell]`."""
    game = states[0].game
    features = np.zeros((len(states), game.planes, math.prod(game.shape)), np.int8)
    _describe(
        engine_of(game).rules, *_stack(states), np.empty(features.shape[2], np.int8), features
    )
    return features


def search(
    states: Sequence[State],
    evaluate: Evaluate,
    simulations: int,
    c_puct: float,
    cache: Cache,
    noise: np.random.Generator | None = None,
) -> Findings:
    """Search each state. With a generator for `noise`, the root's priors get Dirichlet noise."""
    game, (roots, seats) = states[0].game, _stack(states)
    moves, cells = len(game.moves), math.prod(game.shape)
    width = max(len(state.legal()) for state in states) if moves > FEW_MOVES else moves
    forest = np.empty((len(states), (simulations + 1) * width + 1), _node_type(game.players))
    forest[:, : width + 1] = 0
    forest["parent"][:, ROOT], forest["proof"][:, ROOT] = 1, ONGOING
    scratch = Scratch(
        roots[0].copy(),
        roots[0].copy(),
        np.empty(moves, np.int64),
        np.empty(cells, np.int8),
        np.empty(sides(game.players), np.float32),
    )
    requests = np.empty(len(states), REQUEST)
    features = np.zeros((len(states), game.planes, cells), np.int8)

    def grow(visits: int) -> int:
        nonlocal forest
        evaluations, done = 0, False
        while not done:
            poll()
            waiting, done, cramped = _gather(
                engine_of(game).rules,
                forest,
                roots,
                seats,
                visits,
                c_puct,
                cache,
                scratch,
                requests,
                features,
            )
            if waiting:
                _answer(forest, requests, *evaluate(features[:waiting]), cache)
                features[:waiting] = 0
            if cramped:
                smaller, forest = forest, np.empty((len(forest), 2 * forest.shape[1]), forest.dtype)
                forest[:, : smaller.shape[1]] = smaller
            evaluations += waiting
        return evaluations

    evaluations = grow(1)
    present = np.arange(width) < forest["children"][:, :1]
    if noise is not None:
        shares = noise.gamma(10 / present.sum(1, keepdims=True), size=present.shape) * present
        priors = forest["prior"][:, 1 : width + 1]
        priors[:] = (1 - NOISE) * priors + NOISE * shares / shares.sum(1, keepdims=True)
    evaluations += grow(simulations + 1)
    return _findings(forest[:, 1 : width + 1], present, seats, game, evaluations)


def _findings(nodes: Array, legal: Array, seats: Ints, game: Game, evaluations: int) -> Findings:
    """Read the roots' children into arrays by move."""
    trees, players = np.arange(len(nodes)), sides(game.players)
    order = np.where(legal, nodes["move"], len(game.moves)).argsort(
        1
    )  # the first of equals is played
    nodes = np.take_along_axis(nodes, order, 1)
    proof, visits = nodes["proof"][..., None], nodes["visits"]
    exact = (proof == np.arange(players)) + (proof == DRAW) / players
    means = nodes["wins"][..., :players] / np.where(visits > 0, visits, np.nan)[..., None]
    rewards = np.where((proof != ONGOING) & legal[..., None], exact, means)
    wins, losses = wins_and_losses(nodes, seats[:, None])
    won, hopeful = legal & wins, legal & ~losses
    allowed = np.select(
        [won.any(1, keepdims=True), hopeful.any(1, keepdims=True)], [won, hopeful], legal
    )
    policy = allowed * (visits + 1e-3 * (nodes["prior"] + 1e-3))  # priors break ties
    best = np.nan_to_num(rewards[trees, policy.argmax(1)], nan=1 / players)

    def by_move(values: Array, absent: Any = 0) -> Array:
        spread = np.full((len(nodes), len(game.moves)), absent, values.dtype)
        spread[legal.nonzero()[0], nodes["move"][legal]] = values[legal]
        return spread

    policy, values = by_move(policy), by_move(rewards[trees, :, seats], np.nan)
    policy /= policy.sum(1, keepdims=True)
    return Findings(
        by_move(legal), by_move(nodes["prior"]), by_move(visits), values, policy, best, evaluations
    )
