"""EvilBot, of the yovi project: MCTS on Y, whose playouts fill the sides first."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from plylab.agents.mcts import MCTS
from plylab.core import EMPTY, Rules, require_unchanged
from plylab.core.rules import note
from plylab.core.rules_version import PLAY
from plylab.errors import InputError, number
from plylab.games.y import Y
from plylab.jit import Array, Ints, record, shuffle
from plylab.search.playouts import Playout


@dataclass(frozen=True, kw_only=True)
class BiasedFill(Playout):
    """EvilBot's playout for Y: fill the empty cells in turn, best score first, then judge once.

    A cell scores `side` for each side it touches and `neighbor` for each neighbor it has. Cells
    of equal score come in random order.
    """

    side: float = 50
    neighbor: float = 5

    def __post_init__(self) -> None:
        number("side", self.side)
        number("neighbor", self.neighbor)

    def scores(self, game: Y) -> dict[str, float]:
        """The score of each cell, by name."""
        if not isinstance(game, Y):
            raise InputError(f"BiasedFill scores Y boards only, not {game!r}: give pl.Y()")
        scores = self.side * game.sides.sum(1) + self.neighbor * (game.neighbors >= 0).sum(1)
        return dict(zip(game.moves, scores.tolist(), strict=True))

    def check(self, game: Rules) -> None:
        if not isinstance(game, Y):
            raise InputError(f"BiasedFill fills Y boards only, not {game!r}: leave playout= out")
        require_unchanged(game, "BiasedFill", *PLAY)

    def compiled(self, game: Rules) -> Any:
        return _tier_fill(self, game)


class _TierFill:
    """`BiasedFill` on one board. Shuffling each tier equals a shuffle and a stable sort."""

    def __init__(self, scores: Array) -> None:
        self.order = np.argsort(-scores, kind="stable")
        self.tier_ends: Array = np.unique(-scores, return_counts=True)[1].cumsum()

    def run(
        self, rules: Any, position: Ints, seat: int, rng: Ints, moves: Ints, played: Any
    ) -> int:
        start = 0
        for end in self.tier_ends:
            count = 0
            for index in range(start, end):
                moves[count] = self.order[index]
                count += rules.owner_of(position, self.order[index]) == EMPTY
            shuffle(rng, moves, 0, count)
            for index in range(count):
                note(played, moves[index], seat)
                rules.put_stone(position, seat, moves[index])
                seat ^= 1
            start = end
        return 0 if rules.joins_sides(position, 0) else 1


@lru_cache(maxsize=256)
def _tier_fill(policy: BiasedFill, game: Y) -> Any:
    return record(_TierFill(np.array(list(policy.scores(game).values()))))


@dataclass(frozen=True, kw_only=True, repr=False)
class EvilBot(MCTS):
    """The Y player of the yovi project: MCTS with `BiasedFill(side=, neighbor=)` as its playout.

    It thinks for 4.8 seconds unless given another budget.
    """

    max_nodes: int | None = 300_000
    playout: Any = field(default=None, init=False, repr=False)
    side: float = 50
    neighbor: float = 5

    plays = Y
    _default_budget: ClassVar[dict[str, Any]] = {"seconds": 4.8}

    def _validate(self) -> None:
        self._set(playout=BiasedFill(side=self.side, neighbor=self.neighbor))
        super()._validate()
