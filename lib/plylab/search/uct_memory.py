"""How a UCT tree lies in memory: three flat arrays, which are quick to make and to pass.

A node's children lie side by side, in random order. Selection reads only `value` and `doubt`, so
those are columns of their own, which it scans eight children at a time.
"""

from typing import NamedTuple

import numpy as np

from plylab.core import LONGEST_GAME, ONGOING
from plylab.jit import Array, Ints, inline, kernel
from plylab.jit.intrinsics import LANES
from plylab.search.tree import ROOT, record_type

NODE = record_type(
    ("wins", np.float64),  # the sum of rewards of `seat`
    ("visits", np.int32),
    ("first", np.int32),  # where its children start
    ("next", np.int16),  # which of them a guide is to follow next
    ("children", np.int16),  # 0 until it is expanded
    ("move", np.int16),
    ("proof", np.int8),  # the outcome under best play, or ONGOING while that is unknown
    ("seat", np.int8),  # who moved into it
)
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


@kernel
def _move_to_front(nodes: Array, top: int, origins: Array) -> int:
    """Children lie after their parent, so one pass finds them all, and overwrites none too soon.

    Ahead of the pass, `origins` marks the first of each kept family with its parent's new slot + 1.
    """
    count, old, parent, size = 0, top, -1, 1
    while old < len(origins):
        for index in range(size):
            nodes[count + index], origins[count + index] = nodes[old + index], old + index
            if nodes[count + index].children:
                origins[nodes[count + index].first] = count + index + 1
        if parent >= 0:
            nodes[parent].first = count
        count, old = count + size, old + size
        while old < len(origins) and origins[old] == 0:
            old += 1
        if old < len(origins):
            parent = origins[old] - 1
            size = nodes[parent].children
    return count


def keep_below(memory: Memory, move: int) -> None:
    """Make the node that `move` leads to the root, and drop all but its subtree."""
    nodes, columns, words = memory
    first, count = nodes[ROOT].first, nodes[ROOT].children if words[SIMULATIONS] else 0
    top = first + nodes["move"][first : first + count].tolist().index(move) if count else ROOT
    origins = np.zeros(words[SLOTS], np.int32)  # each kept node's former slot
    words[:RNG] = 0  # an empty tree, also if Interrupt comes before the last line
    if top != ROOT and nodes[top].children:
        origins = origins[: _move_to_front(nodes, top, origins)]
        for column in columns:
            column[: len(origins)] = column[origins]
        visits = nodes["visits"][: len(origins)]
        words[:RNG] = len(origins), np.count_nonzero(visits), 0, ONGOING, visits[ROOT]
