"""How a UCT tree lies in memory: three flat arrays, which are quick to make and to pass.

A node's children lie side by side, in random order. Selection reads only `value` and `doubt`, so
those are columns of their own, which it scans eight children at a time.
"""

from typing import NamedTuple

import numpy as np

from plylab.core import LONGEST_GAME, ONGOING
from plylab.jit import Array, Ints, inline
from plylab.jit.intrinsics import LANES
from plylab.search.tree import ROOT, child_by_move, keep_subtree, node_type

# A node's sum of rewards, and which of its children a guide is to follow next.
NODE = node_type(("wins", np.float64), ("next", np.int16))
# More about each node, a row each. RAVE needs the third and fourth: the results of all simulations
# in which the same seat made the move at any later time. A guide needs the last two.
VALUE, DOUBT, AMAF_WINS, AMAF_VISITS, SQUARES, PRIOR, ROWS = range(7)
SLOTS, NODES, LEAF, OUTCOME, SIMULATIONS = range(5)  # the fields of `Tree.tally`
RNG, PATH = 5, 6  # where these start in the words of a tree, after the tally
POSITION = PATH + LONGEST_GAME + 1
MOST_SLOTS = 1 << 24  # 32 bytes each, 8 more for RAVE and for a guide; only those in use count
Memory = tuple[Array, Array, Ints]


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


def new_tree(moves: int, position_size: int, slots: int, seed: int, rows: int = 2) -> Memory:
    """The memory for a search, with so many `rows` of columns."""
    words = np.zeros(POSITION + position_size + moves, np.int64)
    words[RNG] = seed
    return np.empty(slots, NODE), np.empty((rows, slots + LANES), np.float32), words


def enlarged(memory: Memory, slots: int) -> Memory:
    """The same tree with more room."""
    nodes, columns, words = memory
    larger, used = new_tree(0, 0, slots, 0, len(columns)), words[SLOTS]
    larger[0][:used], larger[1][:, :used] = nodes[:used], columns[:, :used]
    return larger[0], larger[1], words


@inline
def as_tree(memory: Memory, position_size: int) -> Tree:
    """The memory from `new_tree`, by name."""
    nodes, columns, words = memory
    tally, rng, path = words[:RNG], words[RNG:PATH], words[PATH:POSITION]
    position, moves = words[POSITION : POSITION + position_size], words[POSITION + position_size :]
    value, doubt = columns[VALUE], columns[DOUBT]
    return Tree(nodes, columns, words, value, doubt, tally, path, position, moves, rng)


@inline
def plant(tree: Tree, seat: int) -> None:
    """Give an empty tree its root, in which `seat` is to move."""
    root, tally = tree.nodes[ROOT], tree.tally
    if tally[SLOTS] == 0:
        root.wins, root.visits, root.children, root.proof, root.seat = 0.0, 0, 0, ONGOING, seat
        tally[SLOTS], tally[NODES], tally[SIMULATIONS] = 1, 1, 0
        if len(tree.columns) > SQUARES:
            tree.columns[SQUARES, ROOT] = 0


def keep_below(memory: Memory, move: int) -> None:
    """Make the node that `move` leads to the root, and drop all but its subtree."""
    nodes, columns, words = memory
    used, top = words[SLOTS], child_by_move(nodes, move) if words[SIMULATIONS] else ROOT
    words[:RNG] = 0  # an empty tree, also if Interrupt comes before the last line
    if top != ROOT and nodes["children"][top]:
        origins = keep_subtree(nodes, used, top)
        for column in columns:
            column[: len(origins)] = column[origins]
        visits = nodes["visits"][: len(origins)]
        words[:RNG] = len(origins), np.count_nonzero(visits), 0, ONGOING, visits[ROOT]
