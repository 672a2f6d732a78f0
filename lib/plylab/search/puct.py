"""AlphaZero's search, compiled: one tree, or many at once.

A simulation goes down to a leaf, and backs up what the network makes of it. A `Perceptron` is asked
on the spot. For any other network the leaves wait in a batch, which the caller evaluates. Wins are
proven as in `uct`, and an evaluation is cached, so neither costs a call of the network. Nor does
a turn of chance, whose outcomes are visited in proportion to their weights.

Two orders of the same moves share their node. So a backup adds no result along its path: it gives
each edge the mean of the node below, which may have learned more by another way.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from plylab.core import ENDLESS, ONGOING, reward
from plylab.core.rules import in_turn, play_out, share_out
from plylab.errors import RulesError
from plylab.jit import Array, Ints, copy, digest, inline, kernel, mix
from plylab.search.perceptron import Activations, Perceptron, evaluate
from plylab.search.puct_memory import EDGES, NODES, NOWHERE, Graph, Memory, enter, find
from plylab.search.tree import children_of, proof_of, skips_lost_moves

CAUTION = 0.1  # an untried move is taken to be worth this much less than its parent
CRAMPED, BUSY = -1, -2  # in place of a leaf: the memory is full; the way leads to a waiting leaf
OVER = -4  # in place of a seat: the game has ended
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
    table: bool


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

    Return the number of evaluations, whether all trees are done, and whether they need more room.
    """
    graph, batch, (_, rollouts, temperature, scale, _) = memory.graph, memory.batch, options
    is_inside, evaluations, done, cramped = len(task.network.steps) > 0, 0, True, False
    back_up_answers(memory, temperature, rollouts)
    for tree in range(len(memory.roots)):
        if is_inside and evaluations >= task.stride:
            break
        top, among = graph.edges[tree], task.among[tree]
        full = batch.size[0] + min(task.leaves, 1 + top.visits // SPARSITY)
        for _ in range(task.stride if is_inside else TRIES):
            if top.visits >= task.visits[tree] or top.proof != ONGOING:
                break
            done = False
            leaf, seat = descend(rules, memory, tree, options, among, scale)
            if leaf < 0:
                cramped |= leaf == CRAMPED
                break
            _visit(graph, leaf)
            if not back_up_if_known(memory, leaf, seat):
                request_evaluation(rules, memory, leaf, seat, rollouts, scale)
                evaluations += 1
                if is_inside:
                    evaluate(task.network, task.room, batch.features, 1, batch.logits, batch.values)
                    back_up_answers(memory, temperature, rollouts)
                elif batch.size[0] == full:
                    break
    return evaluations, done, cramped


@inline
def descend(
    rules: Any, memory: Memory, tree: int, options: Options, among: Array, scale: Any
) -> tuple[int, int]:
    """Go down to a node that has something to tell, and return it with the seat to move there.

    That is a new node, a settled one, or one that has had more visits than the edge to it.
    """
    graph, scratch, seat = memory.graph, memory.scratch, memory.seats[tree]
    parent, slot, outcome = NOWHERE, tree, ONGOING
    copy(memory.roots[tree], scratch.position)
    for depth in range(rules.most_plies() + 1):
        edge, is_new = graph.edges[slot], False
        if edge.node == NOWHERE:
            # With the ply in the key, a position that repeats makes no circle.
            key = digest(scratch.position, seat) ^ mix((tree << 32) + memory.plies[tree] + depth)
            edge.node = find(graph, key) if options.table and seat != OVER else NOWHERE
            is_new = edge.node == NOWHERE
            if is_new:
                edge.node = expand(rules, memory, key, seat, outcome, scale)
            if edge.node == NOWHERE:
                return CRAMPED, seat
        at: Any = np.int64(edge.node)
        node = graph.nodes[at]
        if _waits(node) and not is_new:
            return BUSY, seat
        node.parent, node.edge = parent, slot
        if node.proof != ONGOING or node.children == 0 or edge.visits < node.visits:
            return at, seat
        if rules.is_chance(seat):
            share = (digest(scratch.position, 0) / 2.0**63 + GOLDEN * node.visits) % 1
            slot = node.first + rules.outcome_at(scratch.position, scratch.moves, share)
        else:
            slot = _least_tried(graph.edges, node, among) if depth == 0 and len(among) else -1
            if slot < 0:
                slot = select(graph.edges, node, seat, options.c_puct, rules.players)
        parent, outcome = at, rules.play(scratch.position, seat, np.int64(graph.edges[slot].move))
        seat = rules.next_seat(scratch.position, seat) if outcome == ONGOING else OVER
    raise RulesError(ENDLESS)


@inline
def _waits(node: Any) -> bool:
    """Whether the network has yet to value this node, or at a roll any node below it."""
    return node.weight < min(node.visits, 1) and node.proof == ONGOING


@inline
def select(edges: Array, node: Any, seat: int, c_puct: float, players: int) -> int:
    """The edge with the highest mean reward + c·prior·√N / (1 + n), of those worth a visit."""
    untried = node.wins[seat] / node.weight - CAUTION
    trust = c_puct * math.sqrt(node.visits)
    best, highest = node.first, -np.inf
    for slot in children_of(node):
        edge = edges[slot]
        value = edge.wins[seat] / edge.visits if edge.visits else untried
        bound = value + trust * edge.prior / (1 + edge.visits)
        if bound > highest and (edge.proof < 0 or not skips_lost_moves(players)):
            best, highest = slot, bound
    return best


@inline
def _least_tried(edges: Array, node: Any, candidates: Array) -> int:
    """The edge with the fewest visits among these moves; -1 if all are proven lost."""
    best, fewest = -1, node.visits
    for slot in children_of(node):
        edge = edges[slot]
        if candidates[edge.move] and edge.proof < 0 and edge.visits < fewest:
            best, fewest = slot, edge.visits
    return best


@inline
def expand(rules: Any, memory: Memory, key: int, seat: int, outcome: int, scale: Any) -> int:
    """A new node with an edge for each move, proven if one wins at once. NOWHERE if none fits."""
    graph, scratch = memory.graph, memory.scratch
    count = 0 if seat == OVER else rules.legal_moves(scratch.position, seat, scratch.moves)
    at, first = graph.used[NODES], graph.used[EDGES]
    if at == len(graph.nodes) or first + count > len(graph.edges):
        return NOWHERE
    for index in range(count):
        edge = graph.edges[first + index]
        for side in range(len(edge.wins)):
            edge.wins[side] = 0
        edge.prior, edge.visits, edge.weight, edge.node = 1 / count, 0, 0, NOWHERE
        edge.move, edge.seat, edge.proof = scratch.moves[index], seat, ONGOING
        if scale is None:  # an ending proves nothing of a margin
            copy(scratch.position, scratch.child)
            edge.proof = rules.play(scratch.child, seat, scratch.moves[index])
    node = graph.nodes[at]
    node.key, node.first, node.children = key, first, count
    node.visits, node.weight = not rules.is_chance(seat), count == 0
    node.proof = proof_of(graph.edges, node) if count else outcome if scale is None else ONGOING
    for side in range(len(node.wins)):
        node.wins[side] = 0
    if count == 0:
        _settle(rules, scratch.position, outcome, scale, scratch.rewards)
        for side in range(len(scratch.rewards)):
            node.wins[side] = scratch.rewards[side]
    graph.used[NODES], graph.used[EDGES] = at + 1, first + count
    enter(graph, at)
    return at


@inline
def _visit(graph: Graph, at: int) -> None:
    """Count a visit. Until it is paid it looks like a loss, which sends the next elsewhere."""
    while at != NOWHERE:
        graph.edges[graph.nodes[at].edge].visits += 1
        at = graph.nodes[at].parent
        graph.nodes[at].visits += 1


@inline
def back_up(graph: Graph, at: int, sides: int) -> None:
    """Bring the edges above a node up to date.

    A move that is proven to lose counts as a loss in each of its visits. That tells the search
    where a player has few safe moves, which a young network does not know.
    """
    while at != NOWHERE:
        node = graph.nodes[at]
        edge, parent, proof = graph.edges[node.edge], graph.nodes[node.parent], node.proof
        for side in range(sides):
            mean = node.wins[side] / node.weight if proof == ONGOING else reward(proof, side, sides)
            before, edge.wins[side] = edge.wins[side], edge.visits * mean
            parent.wins[side] += np.float64(edge.wins[side]) - before
        parent.weight += edge.visits - edge.weight
        edge.weight, edge.proof, at = edge.visits, proof, node.parent
        if proof != ONGOING and at != NOWHERE:
            parent.proof = proof_of(graph.edges, parent)


@inline
def _absorb(graph: Graph, leaf: int, seat: int, logits: Array, rewards: Array) -> None:
    """Give a leaf its `rewards`, which start with the mover's, and its priors, and back it up.

    The priors are the softmax over the legal moves. If that fails, they are uniform.
    """
    node, edges = graph.nodes[leaf], graph.edges
    highest, total = -np.inf, 0.0
    for slot in children_of(node):
        highest = max(highest, logits[edges[slot].move])
    for slot in children_of(node):
        edges[slot].prior = math.exp(logits[edges[slot].move] - highest)
        total += edges[slot].prior
    for slot in children_of(node):
        edges[slot].prior = edges[slot].prior / total if total > 0 else 1 / node.children
    for index in range(len(rewards)):
        node.wins[seat], seat = rewards[index], in_turn(seat, len(rewards))
    node.weight = 1
    back_up(graph, leaf, len(rewards))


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
def back_up_if_known(memory: Memory, leaf: int, seat: int) -> bool:
    """Back up the leaf's own value, or else its cached evaluation. Tell whether it has either."""
    graph, cache, scratch = memory.graph, memory.cache, memory.scratch
    if not _waits(graph.nodes[leaf]):
        back_up(graph, leaf, len(scratch.rewards))
        return True
    key = scratch.rng[0] = digest(scratch.position, seat)
    entry = key & (len(cache.keys) - 1)
    if cache.keys[entry] == key:
        _absorb(graph, leaf, seat, cache.logits[entry], cache.values[entry])
    return cache.keys[entry] == key


@inline
def request_evaluation(
    rules: Any, memory: Memory, leaf: int, seat: int, rollouts: Any, scale: Any
) -> None:
    """Put the leaf in the batch. Its key seeds its rollouts, so it always has the same value."""
    batch, scratch = memory.batch, memory.scratch
    row = batch.size[0]
    request, features, sums = batch.requests[row], batch.features[row], batch.rolled[row]
    request.leaf, request.seat, request.key = leaf, seat, scratch.rng[0]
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
    batch.size[0] += 1


@inline
def back_up_answers(memory: Memory, temperature: float, rollouts: Any) -> None:
    """Give each waiting leaf what the network has made of it, and keep that in the cache."""
    batch, cache = memory.batch, memory.cache
    for row in range(batch.size[0]):
        request, logits, values = batch.requests[row], batch.logits[row], batch.values[row]
        for move in range(len(logits)):
            logits[move] /= temperature
        if rollouts is not None:
            for index in range(len(values)):
                total = NETWORK_WEIGHT * values[index] + batch.rolled[row, index]
                values[index] = total / (NETWORK_WEIGHT + rollouts)
        _absorb(memory.graph, request.leaf, request.seat, logits, values)
        entry = request.key & (len(cache.keys) - 1)
        cache.keys[entry] = request.key
        copy(logits, cache.logits[entry])
        copy(values, cache.values[entry])
    batch.size[0] = 0
