"""UCT, for any game and any number of players.

The tree is flat arrays in which a node's children lie side by side, in random order. A node's
statistics belong to the seat that moved into it, and a result pays every seat its own reward, so
nothing flips signs. Selection reads only `value` and `doubt`, two columns that it scans eight
children at a time. Where chance moves, a child is drawn by its weight.

A user's parts come in as two records: `selection.Guide` and `playouts.Policy`.
"""

from functools import lru_cache
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np

from plylab.core.outcomes import CHANCE, DRAW, ENDLESS, LONGEST_GAME, ONGOING, reward
from plylab.core.rollouts import NOBODY
from plylab.errors import RulesError
from plylab.jit.bits import copy
from plylab.jit.decorators import Array, Ints, inline, kernel
from plylab.jit.rng import random_share, shuffle
from plylab.jit.vectors import LANES, WIDEST, argmax_bound, prefetch
from plylab.search.tree import ROOT, children_of, node_type, proof_of

# A node's sum of rewards, and which of its children a guide is to follow next.
NODE = node_type(("wins", np.float64), ("next", np.int16))
# More about each node, a row each. RAVE needs the third and fourth: the results of all simulations
# in which the same seat made the move at any later time. A guide needs the last two.
VALUE, DOUBT, AMAF_WINS, AMAF_VISITS, SQUARES, PRIOR, ROWS = range(7)
SLOTS, NODES, LEAF, OUTCOME, SIMULATIONS = range(5)  # the fields of `Tree.tally`
RNG, PATH = 5, 6  # where these start in the words of a tree, after the tally
POSITION = PATH + LONGEST_GAME + 1
MOST_SLOTS = 1 << 24  # 32 bytes each, 8 more for RAVE and for a guide; only those in use count

UNTRIED = 1.5  # a value above any mean reward, so that every child is tried once
LOST = -1.0
RAVE_BIAS = 0.001  # the smaller, the longer a move's own results take to outweigh its AMAF results
SQRT_LOG = np.sqrt(np.log(np.arange(1 << 16).clip(1))).astype(np.float32)


Memory = tuple[Array, Array, Ints]
Numbers = tuple[float, int, int]  # exploration, max_nodes, expand_after


class Tree(NamedTuple):
    """The memory of a search, by name."""

    nodes: Array
    columns: Array
    words: Ints
    value: Array  # the mean reward of each node
    doubt: Array  # 1 / √visits
    tally: Ints
    path: Ints  # the nodes of the current simulation, from the root
    position: Ints
    moves: Ints
    rng: Ints


def most_slots(moves: int, simulations: int, threads: int = 1) -> int:
    """The room that a tree needs at worst, with so many legal moves in every position."""
    slots, most = (simulations + 1) * moves + 1, MOST_SLOTS // threads
    return slots if slots < most else most


def new_tree(moves: int, position_size: int, slots: int, seed: int, rows: int = 2) -> Memory:
    """The memory for a search. Three arrays are quicker to make and to pass than a `Tree`."""
    words = np.zeros(POSITION + position_size + moves, np.int64)
    words[RNG] = seed
    return np.empty(slots, NODE), np.empty((rows, slots + LANES), np.float32), words


def enlarged(memory: Memory, slots: int) -> Memory:
    """The same tree with more room."""
    nodes, columns, words = memory
    larger, used = new_tree(0, 0, slots, 0, len(columns)), words[SLOTS]
    larger[0][:used], larger[1][:, :used] = nodes[:used], columns[:, :used]
    return larger[0], larger[1], words


@lru_cache(maxsize=64)
def _kept_tree(thread: int, moves: int, position_size: int, slots: int, rows: int) -> Memory:
    return new_tree(moves, position_size, slots, 0, rows)


def used_tree(moves: int, position_size: int, slots: int, seed: int, rows: int) -> Memory:
    """As `new_tree`, but quicker: the memory of this thread's last such search, which it ends."""
    memory = _kept_tree(get_ident(), moves, position_size, slots, rows)
    words = memory[2]
    words[SLOTS], words[RNG] = 0, seed
    return memory


@inline
def view(nodes: Array, columns: Array, words: Ints, position_size: int) -> Tree:
    """The memory from `new_tree`, by name."""
    moves = POSITION + position_size
    return Tree(
        nodes,
        columns,
        words,
        value=columns[VALUE],
        doubt=columns[DOUBT],
        tally=words[:RNG],
        path=words[PATH:POSITION],
        position=words[POSITION:moves],
        moves=words[moves:],
        rng=words[RNG:PATH],
    )


def bonus(visits: Any, parent_visits: Any, exploration: float) -> Any:
    """UCB1's reward for doubt, c·√(ln N / n). A search follows the highest mean reward + bonus."""
    return exploration * np.sqrt(np.log(parent_visits) / visits)


@inline
def select(tree: Tree, parent: int, exploration: float) -> int:
    """The child with the highest value + `bonus`, found the fast way.

    √ln N comes from a table and 1/√n is kept as `doubt`. The sums are scaled to whole numbers
    below 2^21, of which `argmax_bound` compares eight at a time.
    """
    node = tree.nodes[parent]
    in_table = node.visits < len(SQRT_LOG)
    spread = SQRT_LOG[node.visits & 0xFFFF] if in_table else np.log(node.visits) ** 0.5
    scale = np.float32((1 << 21) / (2 + 5 * exploration))  # √ln N stays below 5
    weight = np.float32(exploration * scale) * np.float32(spread)
    first: Any = np.int64(node.first)
    for child in (0, 2, 4, 6):  # one of them is likely to be read next
        prefetch(tree.nodes, first + child)
    count: Any = np.int64(node.children)
    if count > WIDEST:
        return _select_among_many(tree, first, count, weight / scale)
    return first + argmax_bound(tree.value, tree.doubt, first, count, scale, weight)


@inline
def _select_among_many(tree: Tree, first: int, count: int, weight: Any) -> int:
    best, highest = first, -np.inf
    for slot in range(first, first + count):
        bound = tree.value[slot] + weight * tree.doubt[slot]
        if bound >= highest:
            best, highest = slot, bound
    return best


@inline
def _follow(tree: Tree, parent: int, exploration: float, guide: Any) -> int:
    if guide is not None:  # noqa: SIM102 (Numba prunes this test only when it stands alone)
        if guide.rule:
            return np.int64(tree.nodes[parent].first) + tree.nodes[parent].next
    return select(tree, parent, exploration)


@inline
def _expand(rules: Any, tree: Tree, parent: int, seat: int, played: Any, guide: Any) -> None:
    """Give `parent` a child for each legal move."""
    count = rules.legal_moves(tree.position, seat, tree.moves)
    shuffle(tree.rng, tree.moves, 0, 0 if rules.is_chance(seat) else count)
    first = tree.tally[SLOTS]
    if guide is not None:  # first, so that an error in a prior leaves the tree whole
        guide.prepare(rules, tree, seat, first, count)
    tree.tally[SLOTS] += count
    node = tree.nodes[parent]
    node.first, node.children, node.next = first, count, 0
    for slot in range(first, first + count):
        child = tree.nodes[slot]
        child.wins, child.visits, child.children = 0.0, 0, 0
        child.move, child.proof, child.seat = tree.moves[slot - first], ONGOING, seat
        tree.value[slot], tree.doubt[slot] = UNTRIED, 1.0
        if played is not None:  # hopeful, so that all moves get a look
            tree.columns[AMAF_WINS, slot] = tree.columns[AMAF_VISITS, slot] = tree.value[slot] = 1.0


@inline
def _gain(outcome: int, seat: int, players: int, policy: Any) -> float:
    if policy is not None:
        return policy.rewards[seat]
    return reward(outcome, seat, players)


@inline
def _back_up(tree: Tree, leaf: int, outcome: int, players: int, guide: Any, policy: Any) -> None:
    for depth in range(leaf + 1):
        slot = np.uint32(tree.path[depth])
        node = tree.nodes[slot]
        node.visits += 1
        gain = _gain(outcome, node.seat, players, policy)
        node.wins += gain
        share = np.float32(1) / np.float32(node.visits)
        tree.value[slot], tree.doubt[slot] = np.float32(node.wins) * share, np.sqrt(share)
        if guide is not None:  # a running mean
            squares = tree.columns[SQUARES]
            squares[slot] += (np.float32(gain * gain) - squares[slot]) * share


@inline
def _back_up_amaf(
    tree: Tree, leaf: int, outcome: int, players: int, played: Ints, policy: Any
) -> None:
    """Credit each sibling whose move was made later on, and blend that into its value."""
    wins, visits = tree.columns[AMAF_WINS], tree.columns[AMAF_VISITS]
    for depth in range(leaf, 0, -1):
        parent, chosen = tree.nodes[tree.path[depth - 1]], tree.nodes[tree.path[depth]]
        if chosen.seat == CHANCE:
            continue
        played[chosen.move] = chosen.seat
        gain = _gain(outcome, chosen.seat, players, policy)
        for child in children_of(parent):
            slot = np.uint32(child)
            node = tree.nodes[slot]
            made = played[node.move] == chosen.seat
            visits[slot] += made
            wins[slot] += made * gain
            worth = 1 / (1 + RAVE_BIAS * visits[slot])  # of an AMAF result, beside a real one
            if node.proof < 0:
                blend = node.wins + worth * wins[slot]
                tree.value[slot] = blend / (node.visits + worth * visits[slot])


@inline
def _back_up_proof(tree: Tree, leaf: int) -> None:
    for depth in range(leaf, 0, -1):
        slot = tree.path[depth]
        node = tree.nodes[slot]
        if node.proof == ONGOING:
            return
        if node.proof != DRAW and node.proof != node.seat:
            tree.value[slot], tree.doubt[slot] = LOST, 0.0
        tree.nodes[tree.path[depth - 1]].proof = proof_of(tree.nodes, tree.path[depth - 1])


@inline
def most_visited(nodes: Array) -> int:
    """The move to play: a proven win, else the most visited move that is not proven to lose."""
    best, best_rank = 0, -np.inf
    for slot in children_of(nodes[ROOT]):
        node = nodes[slot]
        rank = node.visits + node.wins / (node.visits + 1)
        if node.proof >= 0:
            rank += 2.0**32 if node.proof == node.seat else -(2.0**32)
        if rank > best_rank:
            best, best_rank = node.move, rank
    return best


@inline
def _descend(
    rules: Any, tree: Tree, seat: int, settings: Numbers, solve: Any, played: Any, guide: Any
) -> tuple[int, int, int]:
    """Select moves down to a leaf. Return its depth, the seat to move there and its outcome."""
    exploration, max_nodes, expand_after = settings
    nodes, full = tree.nodes, tree.tally[NODES] >= max_nodes
    # By default a leaf gets children only after a visit for every few of its siblings. Those first
    # visits could but sample its moves at random, which its rollouts do for less.
    patience = 16 if expand_after else 2 if played is None else 4
    slot, depth, outcome, ripe = ROOT, 0, ONGOING, 0
    while outcome == ONGOING:
        if nodes[slot].children == 0:
            if (
                nodes[slot].visits < ripe
                or full
                or tree.tally[SLOTS] + len(tree.moves) > len(nodes)
            ):
                break
            _expand(rules, tree, slot, seat, played, guide)
            if guide is not None:
                guide.decide(tree, depth, depth)
        ripe = max(expand_after, 1) + (nodes[slot].children >> patience)
        if rules.is_chance(seat):
            share = random_share(tree.rng)
            slot = nodes[slot].first + rules.outcome_at(tree.position, tree.moves, share)
        else:
            slot = _follow(tree, slot, exploration, guide)
        if full and nodes[slot].visits == 0:
            break
        if depth == LONGEST_GAME:
            raise RulesError(ENDLESS)
        depth += 1
        tree.path[depth] = slot
        outcome = rules.play(tree.position, seat, np.int64(nodes[slot].move))
        if outcome == ONGOING:
            seat = rules.next_seat(tree.position, seat)
        if solve is not None:
            if outcome != ONGOING:
                nodes[slot].proof = outcome
            outcome = nodes[slot].proof
    return depth, seat, outcome


@kernel
def simulate(
    rules: Any,
    memory: Memory,
    settings: Numbers,
    root: Ints,
    root_seat: int,
    count: int,
    solve: Any,
    played: Any,
    playout: Any,
    guide: Any,
    policy: Any,
) -> tuple[int, bool, int]:
    """Run `count` more simulations. Return the best move, whether it is proven, and how many ran.

    What is None is not compiled: `solve` without proofs, `played` without RAVE, `guide` for UCB1,
    and both `playout` and `policy` for the game's own rollout.
    """
    tree = view(memory[0], memory[1], memory[2], len(root))
    top, tally = tree.nodes[ROOT], tree.tally
    if tally[SLOTS] == 0:
        tally[SLOTS] = 1
        top.wins, top.visits, top.children, top.proof, top.seat = 0.0, 0, 0, ONGOING, root_seat
        tally[NODES], tally[SIMULATIONS] = 1, 0
        if guide is not None:
            tree.columns[SQUARES, ROOT] = 0
    before = tally[SIMULATIONS]
    for _ in range(count):
        if top.proof != ONGOING:
            break
        copy(root, tree.position)
        leaf, seat, outcome = _descend(rules, tree, root_seat, settings, solve, played, guide)
        tally[NODES] += tree.nodes[tree.path[leaf]].visits == 0
        if played is not None:
            for move in range(len(played)):
                played[move] = NOBODY
        if policy is not None:
            outcome = policy.finish(rules, tree, leaf, seat, outcome, played)
        elif outcome == ONGOING:
            if playout is None:
                outcome = rules.rollout(tree.position, seat, tree.rng, tree.moves, played)
            else:
                outcome = playout.run(rules, tree.position, seat, tree.rng, tree.moves, played)
        _back_up(tree, leaf, outcome, rules.players, guide, policy)
        if played is not None:
            _back_up_amaf(tree, leaf, outcome, rules.players, played, policy)
        if solve is not None:
            _back_up_proof(tree, leaf)
        tally[LEAF], tally[OUTCOME] = leaf, outcome
        tally[SIMULATIONS] += 1
        if guide is not None:
            guide.decide(tree, 0, leaf)
    return most_visited(tree.nodes), top.proof != ONGOING, tally[SIMULATIONS] - before
