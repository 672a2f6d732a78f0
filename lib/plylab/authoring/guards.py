"""What stands between a search and a user's game.

The searches get an outer record, whose methods call the game's own on its field `inner`. They turn
a fault into an error where it would crash, and keep the count of plies, which the game never sees.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np

from plylab.core import CHANCE, DRAW, LONGEST_GAME, ONGOING, Rules, built_in, has_hook, is_default
from plylab.core.rules import BAD_CHANCE, InOrder
from plylab.core.rules_version import compiled_methods
from plylab.errors import RulesError
from plylab.jit import Array, Ints, methods_of, random_below, record
from plylab.jit.intrinsics import head
from plylab.jit.records import fields_of, sizes_in

NO_MOVE = (
    "legal_moves found no move in a game that is not over: `play` must return DRAW or the "
    "winner's seat when the next player is stuck"
)
BAD_MOVE = "legal_moves must write indices into `moves` to `out`, and return how many it wrote"
BAD_OUTCOME = "play must return pl.ONGOING, pl.DRAW or the winner's seat"
BAD_ENDING = "rollout must play to the end, and return pl.DRAW or the winner's seat"
NO_BOARD = (
    "the game's position is shorter than its `shape`, so it has no board: give it a method `cells` "
    "that writes a number for each cell"
)
BAD_POINTS = "points must return a finite number"
BAD_SEAT = "next_seat must return a seat or pl.CHANCE"
_first_sizes: dict[Any, Any] = {}  # by class and shape


class _Guards:
    """The outer record's methods. `inner.tried_play` is `play`, but any error is a RulesError."""

    inner: Any
    players: int
    max_plies: int  # or 0
    words: int  # how many of a position are the game's own
    width: int  # the number of its moves
    counts: bool  # whether the cells hold counts

    def most_plies(self) -> int:
        return self.max_plies or LONGEST_GAME

    def is_last_ply(self, position: Ints) -> bool:
        return False

    def some_moves(self, position: Ints, seat: int, out: Ints) -> int:
        count = self.inner.tried_legal_moves(
            head(position, self.words), seat, head(out, self.width)
        )
        if count == 0:
            raise RulesError(NO_MOVE)
        if not 0 < count <= len(out):
            raise RulesError(BAD_MOVE)
        return int(count)

    def legal_moves(self, position: Ints, seat: int, out: Ints) -> int:
        count, is_wrong = self.some_moves(position, seat, out), False
        for index in range(count):
            is_wrong |= not 0 <= out[index] < len(out)
        if is_wrong:
            raise RulesError(BAD_MOVE)
        return count

    def play(self, position: Ints, seat: int, move: int) -> int:
        outcome = self.inner.tried_play(head(position, self.words), seat, move)
        if not DRAW <= outcome < self.players:
            raise RulesError(BAD_OUTCOME)
        return DRAW if self.is_last_ply(position) and outcome == ONGOING else int(outcome)

    def next_seat(self, position: Ints, seat: int) -> int:
        following = self.inner.tried_next_seat(head(position, self.words), seat)
        if following != CHANCE and not 0 <= following < self.players:
            raise RulesError(BAD_SEAT)
        return int(following)

    def is_chance(self, seat: int) -> bool:
        return seat == CHANCE

    def chance(self, position: Ints, move: int) -> float:
        weight = self.inner.tried_chance(head(position, self.words), move)
        if not 0 <= weight < np.inf:
            raise RulesError(BAD_CHANCE)
        return float(weight)

    def outcome_at(self, position: Ints, out: Ints, share: float) -> int:
        count, total = self.legal_moves(position, CHANCE, out), 0.0
        for index in range(count):
            total += self.chance(position, out[index])
        if total == 0:
            raise RulesError(BAD_CHANCE)
        left, found = share * total, 0
        for index in range(count):
            weight = self.chance(position, out[index])
            found = index if weight > 0 and left >= 0 else found
            left -= weight
        return found

    def random_move(self, position: Ints, seat: int, rng: Ints, moves: Ints) -> int:
        move = moves[random_below(rng, self.some_moves(position, seat, moves))]
        if not 0 <= move < len(moves):  # the others are not played, so need no look
            raise RulesError(BAD_MOVE)
        return move

    def points_of(self, position: Ints, seat: int) -> float:
        points = self.inner.tried_points(head(position, self.words), seat) * 1.0
        if not abs(points) < np.inf:
            raise RulesError(BAD_POINTS)
        return float(points)

    def margin(self, position: Ints, seat: int) -> float:
        best = -np.inf if self.players > 1 else 0.0
        for other in range(self.players):
            if other != seat:
                best = max(best, self.points_of(position, other))
        return self.points_of(position, seat) - best

    def promise(self, position: Ints, seat: int, move: int) -> float:
        return self.inner.tried_promise(head(position, self.words), seat, move)

    def cells(self, position: Ints, out: Array) -> None:
        self.inner.tried_cells(head(position, self.words), out)

    def features(self, position: Ints, cells: Array, seat: int, out: Array) -> None:
        if self.counts:
            for cell in range(len(cells)):
                out[0, cell], out[self.players, cell] = min(max(cells[cell], -128), 127), seat
        else:
            self.inner.features(head(position, self.words), cells, seat, out)


class _Counting:
    """With `max_plies`, a position's last word counts its plies."""

    max_plies: int

    def is_last_ply(self, position: Ints) -> bool:
        position[len(position) - 1] += 1
        return position[len(position) - 1] >= self.max_plies


def _default_cells(self: Any, position: Ints, out: Array) -> None:
    if self.words < len(out):
        raise RulesError(NO_BOARD)
    self.inner.cells(position, out)


def _own_rollout(self: Any, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any) -> int:
    outcome = self.inner.tried_rollout(position, seat, rng, moves, played)
    if outcome != DRAW and not 0 <= outcome < self.players:
        raise RulesError(BAD_ENDING)
    return int(outcome)


def guarded(game: Any, options: Any, counts: bool = False) -> Any:
    """The outer record of a game whose own methods are compiled under these options."""
    cls, in_order = type(game), methods_of(InOrder)
    own, parent = in_order | compiled_methods(cls), built_in(cls)
    sizes = sizes_in(fields_of(game, own))
    # Compiling for one set of sizes pays, but not for each of many: the first of a shape gets it.
    is_sized = not parent and _first_sizes.setdefault((cls, game.shape), sizes) == sizes
    inner = record(game, own, options, is_sized)
    methods: dict[str, Any] = methods_of(_Guards) | {"rollout": Rules.rollout}
    if not has_hook(cls, "next_seat"):
        methods |= {name: in_order[name] for name in ("is_chance", "outcome_at")}
    for name in ("next_seat", "chance"):
        if not has_hook(cls, name):
            methods[name] = getattr(Rules, name)
    if is_default(cls, "cells"):
        methods["cells"] = _default_cells
    if game.max_plies:
        methods |= methods_of(_Counting)
    elif not is_default(cls, "rollout"):
        methods["rollout"] = _own_rollout
    fields = {"players": game.players, "max_plies": game.max_plies or 0}
    fields |= {"inner": inner, "counts": counts and is_default(cls, "features")}
    fields |= {"words": np.size(game.setup()), "width": len(game.moves)}
    if parent:  # agents made for that game ask more of it
        extra = {name: f for name, f in compiled_methods(parent).items() if name not in methods}
        methods, fields = methods | extra, fields_of(game, extra) | fields
    return record(SimpleNamespace(**fields), methods, is_sized=is_sized)
