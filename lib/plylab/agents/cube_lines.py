"""What Hyperion and Zenith see of the cube: open lines, and the cells that would win."""

from typing import Any, NamedTuple

import numpy as np

from plylab.games.cube import LINES, landing_cell, occupied
from plylab.games.state import State
from plylab.jit.bits import popcount
from plylab.jit.decorators import Ints, brief

MASKS = (1 << LINES).sum(axis=1)
AS_IT_IS = 9  # in place of a stack: the cube before any move


class Outlook(NamedTuple):
    """The cube after one move. Each field has an entry for each seat, from the mover's on."""

    lines: list[list[int]]  # how many lines hold one, two and three of its pieces and no others
    winning: list[int]  # a bit for each stack in which it could now complete a line


@brief
def _survey(position: Ints, mover: int, out: Ints) -> None:
    landings = 0
    for stack in range(9):
        landings |= 1 << landing_cell(position, stack)
    for stack in range(10):
        piece = 1 << landing_cell(position, stack) if stack < AS_IT_IS else 0
        taken, playable = occupied(position) | piece, landings ^ piece | piece << 9
        for turn in range(3):
            own = position[(mover + turn) % 3] | (piece if turn == 0 else 0)
            for line in MASKS:
                if own & line and own & line == taken & line:
                    out[stack, turn, popcount(own & line) - 1] += 1
                    gap = line & ~own & playable if popcount(own & line) == 2 else 0
                    out[stack, turn, 3] |= (gap | gap >> 9 | gap >> 18) & 511


def outlooks(state: State) -> dict[int, Outlook]:
    """The outlook after each legal move, and `AS_IT_IS`."""
    out = np.zeros((10, 3, 4), np.int64)
    _survey(state._position, state._seat, out)
    lines: Any = out[..., :3].tolist()
    winning: Any = out[..., 3].tolist()
    return {stack: Outlook(lines[stack], winning[stack]) for stack in (*state._legal(), AS_IT_IS)}
