"""What UCT and PUCT share: a tree in one flat array, and what its nodes prove.

A node's children lie side by side. The two searches differ in a node's statistics, in the child
that they follow, and in what they do at a leaf.
"""

from typing import Any

import numpy as np

from plylab.core import CHANCE, DRAW, ONGOING
from plylab.jit import Array, inline, kernel

ROOT = 0
FEW_MOVES = 512  # with no more names than this, a tree gets all its room at once


def record_type(*fields: Any) -> np.dtype[Any]:
    """An array's type whose items have these fields as attributes, compiled or not."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


def node_type(*statistics: Any) -> np.dtype[Any]:
    """A node with a search's own fields."""
    fields = (
        *statistics,
        ("visits", np.int32),
        ("first", np.int32),  # where its children start
        ("children", np.int16),  # 0 until it is expanded
        ("move", np.int16),
        ("proof", np.int8),  # the outcome under best play, or ONGOING while that is unknown
        ("seat", np.int8),  # who moved into it
    )
    return record_type(*sorted(fields, key=lambda field: -np.dtype(field[1]).itemsize))  # no gaps


@inline
def children_of(node: Any) -> range:
    """The slots of an expanded node's children."""
    return range(node.first, node.first + node.children)


@inline
def proof_of(nodes: Array, parent: int) -> int:
    """What a node's children prove. A choice between rivals' wins, or by chance, proves nothing."""
    proof, unknown, drawn, agreed = nodes[nodes[parent].first].proof, False, False, True
    for slot in children_of(nodes[parent]):
        child = nodes[slot]
        if child.proof == child.seat:
            return child.proof
        unknown |= child.proof == ONGOING
        drawn |= child.proof == DRAW
        agreed &= child.proof == proof
    if unknown:
        return ONGOING
    if drawn and nodes[nodes[parent].first].seat != CHANCE:
        return DRAW
    return proof if agreed else ONGOING


def wins_and_losses(nodes: Array, seat: Any) -> tuple[Array, Array]:
    """Which of these moves of `seat` are proven to win, and which to lose."""
    proof = nodes["proof"]
    return proof == seat, (proof >= 0) & (proof != seat)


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


def child_by_move(nodes: Array, move: int) -> int:
    """The slot to which `move` leads from the root; ROOT if that has no children."""
    first, count = int(nodes["first"][ROOT]), int(nodes["children"][ROOT])
    return first + nodes["move"][first : first + count].tolist().index(move) if count else ROOT


def keep_subtree(nodes: Array, used: int, top: int) -> Array:
    """Make `top` the root, in place, and drop all but its subtree. Give each node's former slot."""
    origins = np.zeros(used, np.int32)
    return origins[: _move_to_front(nodes, top, origins)]
