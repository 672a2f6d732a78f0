"""What cells hold, how games end, and what an ending pays."""

from plylab.jit.decorators import inline

EMPTY = -1  # a cell with no piece
ONGOING = -1  # what `play` returns when the game goes on
DRAW = -2  # and when it is drawn; otherwise it returns the winner's seat
LONGEST_GAME = 2000  # plies; a game that goes on longer is taken to be endless
ENDLESS = f"the game goes on past {LONGEST_GAME} plies: `play` must at last return DRAW or a seat"


@inline
def reward(outcome: int, seat: int, players: int) -> float:
    """1 for a win, 0 for a loss, and equal shares of a draw."""
    return (outcome == seat) + (outcome == DRAW) * (1 / players)
