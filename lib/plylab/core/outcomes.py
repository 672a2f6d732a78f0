"""What cells hold, how games end, and what an ending pays."""

from plylab.jit.decorators import inline

EMPTY = -1  # a cell with no piece
ONGOING = -1  # what `play` returns when the game goes on
DRAW = -2  # and when it is drawn; otherwise it returns the winner's seat
CHANCE = -3  # the seat that rolls the dice
MOST_PLAYERS = 6
SYMBOLS = ".XOVHSZ"  # in a diagram: empty, then the seats
LONGEST_GAME = 2000  # plies; a game that goes on longer is taken to be endless
NO_CHANCE = "alpha-beta and the solver are for games without chance. Use MCTS instead"
ENDLESS = (
    f"the game goes on past {LONGEST_GAME} plies: `play` must at last return DRAW or a seat, "
    "unless the game sets `max_plies`"
)


@inline
def sides(players: int) -> int:
    """How many share the rewards: who plays alone shares them with the puzzle."""
    return max(players, 2)


@inline
def reward(outcome: int, seat: int, players: int) -> float:
    """1 for a win, 0 for a loss, and equal shares of a draw."""
    return (outcome == seat) + (outcome == DRAW) * (1 / sides(players))
