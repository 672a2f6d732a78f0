"""What UCT and PUCT share: a node's children, which lie side by side, and what they prove."""

from typing import Any

import numpy as np

from plylab.core import CHANCE, DRAW, ONGOING
from plylab.jit import Array, inline

ROOT = 0
FEW_MOVES = 512  # with no more names than this, a tree gets all its room at once


def record_type(*fields: Any) -> np.dtype[Any]:
    """An array's type whose items have these fields as attributes, compiled or not."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


@inline
def children_of(node: Any) -> range:
    """The slots of an expanded node's children."""
    return range(node.first, node.first + node.children)


@inline
def proof_of(nodes: Array, parent: Any) -> int:
    """What a node's children prove. A choice between rivals' wins, or by chance, proves nothing."""
    proof, unknown, drawn, agreed = nodes[parent.first].proof, False, False, True
    for slot in children_of(parent):
        child = nodes[slot]
        if child.proof == child.seat:
            return child.proof
        unknown |= child.proof == ONGOING
        drawn |= child.proof == DRAW
        agreed &= child.proof == proof
    if unknown:
        return ONGOING
    if drawn and nodes[parent.first].seat != CHANCE:
        return DRAW
    return proof if agreed else ONGOING


@inline
def skips_lost_moves(players: int) -> bool:
    """Whether a search may stop visiting a move that is proven to lose.

    Among three or more, a seat that cannot win may still decide who does, and nobody can count on
    its choice.
    """
    return players <= 2


def wins_and_losses(nodes: Array, seat: Any) -> tuple[Array, Array]:
    """Which of these moves of `seat` are proven to win, and which to lose."""
    proof = nodes["proof"]
    return proof == seat, (proof >= 0) & (proof != seat)
