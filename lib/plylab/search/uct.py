"""UCT, for any game and any number of players.

A node's statistics belong to the seat that moved into it, and a result pays every seat its own
reward, so nothing flips signs. `uct_memory.py` says how the tree is laid out.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from plylab.core import CHANCE, DRAW, LONGEST_GAME, NOBODY, ONGOING, reward
from plylab.jit import Array, Ints, copy, inline, kernel, random_share, shuffle
from plylab.jit.intrinsics import WIDEST, argmax_bound, prefetch
from plylab.search import uct_memory
from plylab.search.tree import ROOT, children_of, proof_of, skips_lost_moves
from plylab.search.uct_memory import AMAF_VISITS, AMAF_WINS, LEAF, NODES, SLOTS, Memory, Tree

UNTRIED = 1.5  # a value above any mean reward, so that every child is tried once
UNTRIED_MARGIN = 1e30
LOST = -1.0
RAVE_BIAS = 0.001  # the smaller, the longer a move's own results take to outweigh its AMAF results
SQRT_LOG = np.sqrt(np.log(np.arange(1 << 16).clip(1))).astype(np.float32)
Turn = tuple[int, int]  # who is to move, and the outcome if it is known


class Options(NamedTuple):
    """How to search. Numba compiles out whatever is None, as long as a function gets it alone."""

    exploration: float
    max_nodes: int
    least_visits: int  # that a leaf needs before it is expanded
    sixteenths: int  # and it needs so many sixteenths of a visit more for each of its siblings
    solve: Any  # True to back up proofs
    played: Any = None  # for RAVE: by move, the seat that first made it in this simulation
    filler: Any = None  # a built-in playout, in place of the game's rollout
    guide: Any = None  # a user's selection rule and prior: `selection.Guide`
    policy: Any = None  # a user's playout and evaluation: `playouts.Policy`


@kernel
def simulate(
    rules: Any, memory: Memory, options: Options, root: Ints, root_seat: int, count: int
) -> tuple[int, bool, int]:
    """Run `count` simulations. Return the best move, whether it is proven, and how many ran."""
    tree, done = uct_memory.as_tree(memory, len(root)), 0
    exploration, max_nodes, _, _, solve, played, filler, guide, policy = options
    uct_memory.plant(tree, root_seat)
    while done < count and tree.nodes[ROOT].proof == ONGOING:
        copy(root, tree.position)
        slot, siblings, depth, seat, outcome = ROOT, 0, 0, root_seat, ONGOING
        is_full = tree.tally[NODES] >= max_nodes
        while outcome == ONGOING and depth < LONGEST_GAME:  # which is as long as the path
            if tree.nodes[slot].children == 0:
                if is_full or not _may_expand(tree, slot, siblings, options):
                    break
                expand(rules, tree, depth, seat, played, guide, policy)
            siblings = tree.nodes[slot].children
            slot = select(rules, tree, (slot, depth), seat, exploration, guide, policy)
            if is_full and tree.nodes[slot].visits == 0:
                break  # a full tree takes no new node
            depth += 1
            seat, outcome = _descend(rules, tree, depth, slot, seat, solve)
        outcome = roll_out(rules, tree, depth, (seat, outcome), played, filler, policy)
        back_up(tree, depth, outcome, rules.players, played, guide, policy)
        _draw_conclusions(tree, depth, rules.players, solve, guide)
        done += 1
    return most_visited(tree.nodes), tree.nodes[ROOT].proof != ONGOING, done


@inline
def select(rules: Any, tree: Tree, at: Any, seat: int, c: float, guide: Any, policy: Any) -> int:
    """The child to follow `at` a slot and its depth. Where chance moves, one is drawn."""
    parent, depth = at
    first, spread = np.int64(tree.nodes[parent].first), _spread(policy)
    if rules.is_chance(seat):
        return first + rules.outcome_at(tree.position, tree.moves, random_share(tree.rng))
    if guide is not None:  # noqa: SIM102 (Numba prunes this test only when it stands alone)
        if guide.rule:
            return first + guide.choice(tree, depth, c * spread if spread else c)
    if spread:  # margins have no bounds, so the fast way cannot hold them
        weight = c * spread * math.sqrt(math.log(max(tree.nodes[parent].visits, 1)))
        return _highest_among_many(tree, first, np.int64(tree.nodes[parent].children), weight)
    return highest_bound(tree, parent, c)


@inline
def _spread(policy: Any) -> float:
    """How widely the margins spread in a search for points; otherwise 0."""
    if policy is not None:
        return policy.spread()
    return 0.0


def bonus(visits: Any, parent_visits: Any, exploration: float) -> Any:
    """UCB1's reward for doubt, c·√(ln N / n). A search follows the highest mean reward + bonus."""
    return exploration * np.sqrt(np.log(parent_visits) / visits)


@inline
def highest_bound(tree: Tree, parent: int, exploration: float) -> int:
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
        return _highest_among_many(tree, first, count, weight / scale)
    return first + argmax_bound(tree.value, tree.doubt, first, count, scale, weight)


@inline
def _highest_among_many(tree: Tree, first: Any, count: Any, weight: Any) -> int:
    best, highest = first, -np.inf
    for slot in range(first, first + count):
        bound = tree.value[slot] + weight * tree.doubt[slot]
        if bound >= highest:
            best, highest = slot, bound
    return best


@inline
def _descend(rules: Any, tree: Tree, depth: int, slot: int, seat: int, solve: Any) -> Turn:
    """Make the move that leads to `slot`."""
    node, tree.path[depth] = tree.nodes[slot], slot
    outcome = rules.play(tree.position, seat, np.int64(node.move))
    if outcome == ONGOING:
        seat = rules.next_seat(tree.position, seat)
    if solve is not None:
        if outcome != ONGOING:
            node.proof = outcome
        outcome = node.proof
    return seat, outcome


@inline
def _may_expand(tree: Tree, leaf: int, siblings: int, options: Options) -> bool:
    """Whether the leaf has been visited often enough, and there is room for its children.

    Its first visits could only try its moves at random, which its rollouts do for less.
    """
    needed = options.least_visits + siblings * options.sixteenths // 16
    is_ripe = tree.nodes[leaf].visits >= needed or leaf == ROOT
    return is_ripe and tree.tally[SLOTS] + len(tree.moves) <= len(tree.nodes)


@inline
def expand(
    rules: Any, tree: Tree, depth: int, seat: int, played: Any, guide: Any, policy: Any
) -> None:
    """Give the leaf at this depth of the path a child for each legal move."""
    count = rules.legal_moves(tree.position, seat, tree.moves)
    shuffle(tree.rng, tree.moves, 0, 0 if rules.is_chance(seat) else count)
    first = tree.tally[SLOTS]
    if guide is not None:  # first, so that an error in a prior leaves the tree whole
        guide.prepare(rules, tree, seat, first, count)
    tree.tally[SLOTS] += count
    leaf = tree.nodes[tree.path[depth]]
    leaf.first, leaf.children, leaf.next = first, count, 0
    for slot in range(first, first + count):
        child = tree.nodes[slot]
        child.wins, child.visits, child.children = 0.0, 0, 0
        child.move, child.proof, child.seat = tree.moves[slot - first], ONGOING, seat
        tree.value[slot], tree.doubt[slot] = UNTRIED, 1.0
        if played is not None:  # hopeful, so that all moves get a look
            tree.columns[AMAF_WINS, slot] = tree.columns[AMAF_VISITS, slot] = tree.value[slot] = 1.0
        if _spread(policy):  # no margin is known to be hopeful enough
            tree.value[slot] = UNTRIED_MARGIN
            if played is not None:
                tree.columns[AMAF_WINS, slot], tree.columns[AMAF_VISITS, slot] = 0.0, 1e-9
    if guide is not None:
        guide.look_ahead(tree, depth, depth)


@inline
def roll_out(
    rules: Any, tree: Tree, leaf: int, turn: Turn, played: Any, filler: Any, policy: Any
) -> int:
    """Play on from the leaf, unless the game ends there, and return the outcome."""
    seat, outcome = turn
    if played is not None:
        for move in range(len(played)):
            played[move] = NOBODY
    if policy is not None:
        return policy.finish(rules, tree, leaf, seat, outcome, played)
    if outcome != ONGOING:
        return outcome
    if filler is not None:
        return filler.run(rules, tree.position, seat, tree.rng, tree.moves, played)
    return rules.rollout(tree.position, seat, tree.rng, tree.moves, played)


@inline
def back_up(
    tree: Tree, leaf: int, outcome: int, players: int, played: Any, guide: Any, policy: Any
) -> None:
    """Add the simulation to each node on its path, which ends at the depth `leaf`."""
    tally = tree.tally
    tally[NODES] += tree.nodes[tree.path[leaf]].visits == 0
    for depth in range(leaf + 1):
        slot = np.uint32(tree.path[depth])  # unsigned, so that Numba tests for no negative index
        node = tree.nodes[slot]
        gain = _gain(outcome, node.seat, players, policy)
        node.visits += 1
        node.wins += gain
        share = np.float32(1) / np.float32(node.visits)
        tree.value[slot], tree.doubt[slot] = np.float32(node.wins) * share, np.sqrt(share)
        if guide is not None:  # a running mean
            squares = tree.columns[uct_memory.SQUARES]
            squares[slot] += (np.float32(gain * gain) - squares[slot]) * share
    if played is not None:
        _back_up_amaf(tree, leaf, outcome, players, played, policy)
    tally[LEAF], tally[uct_memory.OUTCOME] = leaf, outcome
    tally[uct_memory.SIMULATIONS] += 1


@inline
def _gain(outcome: int, seat: int, players: int, policy: Any) -> float:
    if policy is not None:
        return policy.rewards[seat]
    return reward(outcome, seat, players)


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
            if node.proof < 0 and visits[slot] >= 1:
                blend = node.wins + worth * wins[slot]
                tree.value[slot] = blend / (node.visits + worth * visits[slot])


@inline
def _draw_conclusions(tree: Tree, leaf: int, players: int, solve: Any, guide: Any) -> None:
    """Pass proofs up the path, and let a user's rule choose ahead of each node's next visit."""
    if solve is not None:
        _back_up_proof(tree, leaf, players)
    if guide is not None:
        guide.look_ahead(tree, 0, leaf)


@inline
def _back_up_proof(tree: Tree, leaf: int, players: int) -> None:
    for depth in range(leaf, 0, -1):
        slot = tree.path[depth]
        node = tree.nodes[slot]
        if node.proof == ONGOING:
            return
        if skips_lost_moves(players) and node.proof != DRAW and node.proof != node.seat:
            tree.value[slot], tree.doubt[slot] = LOST, 0.0
        parent = tree.nodes[tree.path[depth - 1]]
        parent.proof = proof_of(tree.nodes, parent)


@inline
def most_visited(nodes: Array) -> int:
    """The move to play: a proven win, else the most visited move that is not proven to lose."""
    best, best_rank, best_wins = 0, -np.inf, 0.0
    for slot in children_of(nodes[ROOT]):
        node = nodes[slot]
        rank = node.visits + (node.proof >= 0) * (
            2.0**32 if node.proof == node.seat else -(2.0**32)
        )
        if rank > best_rank or (rank == best_rank and node.wins > best_wins):
            best, best_rank, best_wins = node.move, rank, node.wins
    return best
