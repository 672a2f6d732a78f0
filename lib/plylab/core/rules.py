"""The rules of a game: what its author writes, how it ends, and how it is played out."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from plylab.errors import RulesError
from plylab.jit import Array, Ints, inline, random_below, random_share

EMPTY = -1  # a cell with no piece
ONGOING = -1  # what `play` returns when the game goes on
DRAW = -2  # and when it is drawn; otherwise it returns the winner's seat
CHANCE = -3  # the seat that rolls the dice
MOST_PLAYERS = 6
SYMBOLS = ".XOVHSZ"  # in a diagram: empty, then the seats
LONGEST_GAME = 2000  # plies; a game that goes on longer is taken to be endless, unless it says so
MOST_PLIES = 1_000_000  # that `max_plies` may be
BAD_CHANCE = "chance must return a finite weight of at least 0, and above 0 for some outcome"
ENDLESS = (
    f"the game goes on past {LONGEST_GAME} plies: `play` must at last return DRAW or a seat, "
    "unless the game says in `max_plies` how long it can last. Seats count from 0; -1 is ONGOING"
)
NOBODY = -1  # in place of a seat or a move
NOT_A_SEAT = (
    "a cell holds something other than pl.EMPTY or a seat, which the network's default input "
    "cannot show: give the game its own `features` and `planes`"
)

Symmetry = tuple[Array, Array]  # where each cell goes, and where each move goes


@inline
def sides(players: int) -> int:
    """How many share the rewards: who plays alone shares them with the puzzle."""
    return max(players, 2)


@inline
def reward(outcome: Any, seat: Any, players: int) -> Any:
    """1 for a win, 0 for a loss, and equal shares of a draw. It also takes arrays."""
    return (outcome == seat) + (outcome == DRAW) * (1 / sides(players))


@inline
def in_turn(seat: int, players: int) -> int:
    """The seat after `seat`, without a division."""
    return seat + 1 if seat + 1 < players else 0


@inline
def note(played: Any, move: int, seat: int) -> None:
    """Record who first made a move, for RAVE. With `played=None` this compiles to nothing."""
    if played is not None:  # noqa: SIM102 (Numba prunes this test only when it stands alone)
        if played[move] == NOBODY:
            played[move] = seat


def margin(points: Sequence[float], seat: int) -> float:
    """A seat's lead over the best of the others. Who plays alone leads by all of the points."""
    return points[seat] - max([*points[:seat], *points[seat + 1 :]], default=0)


def margin_name(players: int) -> str:
    """What tables call the margin."""
    return "points" if players == 1 else "margin"


@inline
def share_out(margins: Array, scale: float) -> None:
    """Turn each side's margin into a share of 1. Of two, who leads by `scale` gets 3/4."""
    total = 0.0
    for side in range(len(margins)):
        margins[side] = 1 + margins[side] / (abs(margins[side]) + scale)
        total += margins[side]
    for side in range(len(margins)):
        margins[side] /= total


def most_plies(game: Any) -> int:
    """How long a game can last."""
    return int(game.max_plies or LONGEST_GAME)


class Rules:
    """The methods that a game must have, and the defaults of those that it may have.

    A position is a flat array of 64-bit integers, by default the cells of the board. A move is an
    index into `moves`. `docs/your-own-game.md` describes each method.
    """

    players: int = 2
    first_seat: int = 0
    max_plies: int | None = None
    shape: tuple[int, ...]
    moves: tuple[str, ...]
    planes: int

    __checked__: ClassVar[bool]
    __derived__: ClassVar[tuple[str, ...]]  # the shortcuts that a variant has lost
    __engine__: Any  # see `engine_of`

    # Required, compiled.

    def legal_moves(self, position: Ints, seat: int, out: Ints) -> int:
        """Write the legal moves into `out` and return how many there are."""
        raise NotImplementedError

    def play(self, position: Ints, seat: int, move: int) -> int:
        """Make the move in place, and return ONGOING, DRAW or the winner's seat."""
        raise NotImplementedError

    # Optional, compiled.

    def next_seat(self, position: Ints, seat: int) -> int:
        """Who moves after `seat` has played: any seat, or CHANCE. By default, the next in turn."""
        return in_turn(seat, self.players)

    def chance(self, position: Ints, move: int) -> float:
        """The weight of an outcome, when it is CHANCE's turn. By default, all are equal."""
        return 1.0

    def cells(self, position: Ints, out: Array) -> None:
        """Write the board into the flat array `out`."""
        for cell in range(len(out)):
            out[cell] = position[cell]

    def rollout(self, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any) -> int:
        """The outcome of uniformly random play. `position` and `moves` may be overwritten."""
        return play_out(self, position, seat, rng, moves, played, None)

    def promise(self, position: Ints, seat: int, move: int) -> int:
        """Alpha-beta tries moves of higher promise first."""
        return 0

    def features(self, position: Ints, cells: Array, seat: int, out: Array) -> None:
        """Fill the zeroed network input `out[plane, cell]`: a plane a seat, the mover's first."""
        for cell in range(len(cells)):
            if not EMPTY <= cells[cell] < self.players:
                raise RulesError(NOT_A_SEAT)
            if cells[cell] != EMPTY:
                out[(cells[cell] - seat + self.players) % self.players, cell] = 1
            out[self.players, cell] = seat

    # Optional, plain Python.

    def setup(self) -> Array:
        """The position before the first move."""
        return np.full(math.prod(self.shape), EMPTY)

    def symmetries(self) -> list[Symmetry]:
        """Pairs of arrays that say where each cell and each move goes. The identity is implied."""
        return []

    def grid(self) -> Array:
        """The row and column of each cell, for the default picture and convolutional networks."""
        return np.column_stack(np.divmod(np.arange(math.prod(self.shape)), self.shape[-1]))

    def winning_cells(self, board: Array, seat: int) -> list[int]:
        """The cells by which `seat` has won on the flat `board`, if it has."""
        return []

    def why_illegal(self, state: Any, move: int) -> str:
        """The cause to give when a move is refused."""
        return "the rules do not allow it here"

    def blank_diagram(self) -> str:
        """The empty board as text, with a dot for each cell."""
        return "\n".join([" ".join("." * self.shape[-1])] * math.prod(self.shape[:-1]))

    def footnote(self, position: Ints) -> str:
        """A line under the diagram, for what the cells do not show."""
        return ""

    def notations(self, state: Any) -> dict[str, dict[str, str]]:
        """Other ways to write a move in `state`: for each, our names by theirs."""
        if self.moves != tuple(str(move + 1) for move in range(len(self.moves))):
            return {}
        return {"from0": {str(move): name for move, name in enumerate(self.moves)}}


class InOrder:
    """What else the searches ask of compiled rules, answered for a game without chance."""

    legal_moves: Any

    def random_move(self, position: Ints, seat: int, rng: Ints, moves: Ints) -> int:
        """One of the legal moves, which are listed in `moves` on the way."""
        return moves[random_below(rng, self.legal_moves(position, seat, moves))]

    def most_plies(self) -> int:
        """How long a game can last."""
        return LONGEST_GAME

    def is_chance(self, seat: int) -> bool:
        """Whether `seat` is CHANCE. As a constant, it compiles the searches' handling of it out."""
        return False

    def outcome_at(self, position: Ints, out: Ints, share: float) -> int:
        """List chance's outcomes in `out`, and give the index of that `share` of the way along."""
        return 0


@inline
def play_out(
    rules: Any, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any, policy: Any
) -> int:
    """The rollout: play on at random, or by a `policy`. Give ONGOING if that cuts the game off."""
    for ply in range(rules.most_plies()):
        if policy is not None:  # noqa: SIM102 (Numba prunes this test only when it stands alone)
            if policy.stops(ply):
                return ONGOING
        if rules.is_chance(seat):
            move = moves[rules.outcome_at(position, moves, random_share(rng))]
        elif policy is None:
            move = rules.random_move(position, seat, rng, moves)
        else:
            move = policy.choose(rules, position, seat, rng, moves)
        if not rules.is_chance(seat):
            note(played, move, seat)
        if policy is not None:
            policy.remember(move, seat)
        outcome = rules.play(position, seat, move)
        if outcome != ONGOING:
            return outcome
        seat = rules.next_seat(position, seat)
    raise RulesError(ENDLESS)
