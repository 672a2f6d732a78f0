"""AlphaZero's search, compiled: one tree, or many at once.

A simulation goes down to a leaf, and backs up what the network makes of it. A `Perceptron` is asked
on the spot. For any other network the leaves wait in a batch, which the caller evaluates. Wins are
proven as in `uct`, and an evaluation is cached, so neither costs a call of the network. Nor does
a turn of chance, whose outcomes are visited in proportion to their weights.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from plylab.core import ENDLESS, ONGOING, reward
from plylab.core.rules import in_turn, play_out, share_out
from plylab.errors import RulesError
from plylab.jit import Array, Ints, copy, digest, inline, kernel
from plylab.search.perceptron import Activations, Perceptron, evaluate
from plylab.search.puct_memory import Batch, Cache, Memory, Scratch
from plylab.search.tree import ROOT, children_of, proof_of

CAUTION = 0.1  # an untried move is taken to be worth this much less than its parent
CRAMPED, BUSY = -1, -2  # in place of a leaf: the tree is full; the way leads to a waiting leaf
OVER = -4  # in place of a seat: a game for points has ended, which proves nothing
WAITING = -1  # in place of the first prior at such a leaf
NETWORK_WEIGHT = 4  # beside rollouts, the network's value counts as so many of them
SPARSITY = 8  # a tree has one more leaf waiting for each so many of its visits
TRIES = 64  # to find leaves for the batch in one tree, since known ones are backed up at once
GOLDEN = (5**0.5 - 1) / 2  # steps of this size spread over the unit interval most evenly


class Options(NamedTuple):
    """How a search chooses and values, as `AlphaZero` describes it."""

    c_puct: float
    rollouts: Any  # None compiles them out
    temperature: float
    scale: Any  # in a search for points, a typical margin; else None


class Task(NamedTuple):
    """What one call of `simulate` is to do."""

    visits: Ints  # that each root is to reach
    among: Array  # by tree and move, the only ones that the roots try, in turn; or no columns
    leaves: int  # the most that may wait in one tree
    stride: int  # with the network inside: about so many evaluations, then back to Python
    network: Perceptron
    room: Activations


@kernel
def simulate(rules: Any, memory: Memory, options: Options, task: Task) -> tuple[int, bool, bool]:
    """Back up the answers in the batch, and simulate in each tree, which may fill the batch anew.

    Return the number of evaluations, whether all trees are done, and whether one needs more room.
    """
    forest, roots, _, cache, batch, scratch = memory
    c_puct, rollouts, temperature, scale = options
    is_inside, evaluations, done, cramped = len(task.network.steps) > 0, 0, True, False
    back_up_answers(forest, batch, temperature, rollouts, cache)
    for tree in range(len(forest)):
        if is_inside and evaluations >= task.stride:
            break
        nodes, among = forest[tree], task.among[tree]
        full = batch.size[0] + min(task.leaves, 1 + nodes[ROOT].visits // SPARSITY)
        for _ in range(task.stride if is_inside else TRIES):
            if nodes[ROOT].visits >= task.visits[tree] or nodes[ROOT].proof != ONGOING:
                break
            done = False
            copy(roots[tree], scratch.position)
            leaf, seat = select_and_expand(rules, memory, tree, c_puct, among, scale)
            if leaf < 0:
                cramped |= leaf == CRAMPED
                break
            _visit(nodes, leaf)
            if not back_up_if_known(rules, memory, tree, leaf, seat, scale):
                request_evaluation(rules, memory, tree, leaf, seat, rollouts, scale)
                evaluations += 1
                if is_inside:
                    evaluate(task.network, task.room, batch.features, 1, batch.logits, batch.values)
                    back_up_answers(forest, batch, temperature, rollouts, cache)
                elif batch.size[0] == full:
                    break
    return evaluations, done, cramped


@inline
def select_and_expand(
    rules: Any, memory: Memory, tree: int, c_puct: float, candidates: Array, scale: Any
) -> tuple[int, int]:
    """Go down to a proven node or a new one, and return it with the seat to move there."""
    nodes, seat, scratch, slot = memory.nodes[tree], memory.seats[tree], memory.scratch, ROOT
    for _ in range(rules.most_plies() + 1):
        if nodes[slot].proof != ONGOING:
            return slot, seat
        if nodes[slot].children == 0:
            count = rules.legal_moves(scratch.position, seat, scratch.moves)
            if nodes[ROOT].parent + count > len(nodes):
                return CRAMPED, seat
            expand(rules, nodes, slot, seat, count, scratch, scale)
            if not rules.is_chance(seat) or nodes[slot].proof != ONGOING:
                return slot, seat
        if nodes[nodes[slot].first].prior == WAITING:
            return BUSY, seat
        if rules.is_chance(seat):
            share = (digest(scratch.position, slot) / 2.0**63 + GOLDEN * nodes[slot].visits) % 1
            slot = nodes[slot].first + rules.outcome_at(scratch.position, scratch.moves, share)
        else:
            forced = _least_tried(nodes, candidates) if slot == ROOT and len(candidates) else ROOT
            slot = select(nodes, slot, seat, c_puct) if forced == ROOT else forced
        if rules.play(scratch.position, seat, np.int64(nodes[slot].move)) == ONGOING:
            seat = rules.next_seat(scratch.position, seat)
        elif scale is not None:
            return slot, OVER
    raise RulesError(ENDLESS)


@inline
def select(nodes: Array, parent: int, seat: int, c_puct: float) -> int:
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
def expand(
    rules: Any, nodes: Array, leaf: int, seat: int, count: int, scratch: Scratch, scale: Any
) -> None:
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
        child.proof = ONGOING
        if scale is None:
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
def _settle(rules: Any, position: Ints, outcome: int, scale: Any, out: Array) -> None:
    """Write each side's reward for a finished game into `out`."""
    for side in range(len(out)):
        if scale is None:
            out[side] = reward(outcome, side, rules.players)
        else:
            out[side] = rules.margin(position, side) if side < rules.players else -out[0]
    if scale is not None:
        share_out(out, scale)


@inline
def back_up_if_known(
    rules: Any, memory: Memory, tree: int, leaf: int, seat: int, scale: Any
) -> bool:
    """Back up the leaf's ending, or else its cached evaluation. Tell whether it has either."""
    nodes, cache, scratch = memory.nodes[tree], memory.cache, memory.scratch
    if nodes[leaf].proof != ONGOING or seat == OVER:
        _settle(rules, scratch.position, nodes[leaf].proof, scale, scratch.rewards)
        _pay(nodes, leaf, 0, scratch.rewards)
        return True
    key = scratch.rng[0] = digest(scratch.position, seat)
    entry = key & (len(cache.keys) - 1)
    if cache.keys[entry] == key:
        _absorb(nodes, leaf, seat, cache.logits[entry], cache.values[entry])
    return cache.keys[entry] == key


@inline
def request_evaluation(
    rules: Any, memory: Memory, tree: int, leaf: int, seat: int, rollouts: Any, scale: Any
) -> None:
    """Put the leaf in the batch. Its key seeds its rollouts, so it always has the same value."""
    nodes, batch, scratch = memory.nodes[tree], memory.batch, memory.scratch
    row = batch.size[0]
    request, features, sums = batch.requests[row], batch.features[row], batch.rolled[row]
    request.tree, request.leaf, request.seat, request.key = tree, leaf, seat, scratch.rng[0]
    if rollouts is not None:
        for index in range(len(sums)):
            sums[index] = 0
        for _ in range(rollouts):
            copy(scratch.position, scratch.child)
            if scale is None:
                outcome = rules.rollout(scratch.child, seat, scratch.rng, scratch.moves, None)
            else:  # a game's own rollout need not leave the last position
                outcome = play_out(
                    rules, scratch.child, seat, scratch.rng, scratch.moves, None, None
                )
            _settle(rules, scratch.child, outcome, scale, scratch.rewards)
            for index in range(len(sums)):
                sums[index] += scratch.rewards[(seat + index) % len(sums)]
    for plane in range(features.shape[0]):
        for cell in range(features.shape[1]):
            features[plane, cell] = 0
    rules.cells(scratch.position, scratch.cells)
    rules.features(scratch.position, scratch.cells, seat, features)
    nodes[nodes[leaf].first].prior = WAITING
    batch.size[0] += 1


@inline
def back_up_answers(
    forest: Array, batch: Batch, temperature: float, rollouts: Any, cache: Cache
) -> None:
    """Give each waiting leaf what the network has made of it, and keep that in the cache."""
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
