"""Alpha-beta with a heuristic of your own, deepened until its budget is spent."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from plylab.core import (
    CHANCE,
    OBJECTIVES,
    FrozenAgent,
    Reasons,
    Rules,
    State,
    Thoughts,
    engine_of,
    plays_for_points,
    require_two_players,
)
from plylab.errors import OutOfTimeError, number, numbers, one_of, positive
from plylab.jit import NOTHING, Ints, arguments_of, ask, deadline, quick_record, seed_parts
from plylab.search import alphabeta
from plylab.search.alphabeta import DEEPEST, HORIZON, WIN, Judge, Stack
from plylab.search.playouts import MoveScorer, evaluator, move_arguments, scorer

LARGEST = WIN / 1000  # the most that a heuristic can be worth
HASTE = WIN / 1000
MOST_NODES = 2**62
WIN_WITH_DICE = 1e9  # small enough that an average with it keeps the digits of a heuristic
PACE = 2e6  # about the most positions that a search stores in a second


@dataclass(frozen=True, kw_only=True, repr=False)
class Deepening(FrozenAgent):
    """Iterative-deepening alpha-beta within a budget, around a subclass's judge."""

    depth: int | None = None
    seconds: float | None = None
    nodes: int | None = None

    _default_budget: ClassVar[dict[str, Any]] = {"depth": 4}

    def _validate(self) -> None:
        self._check_budget(depth=DEEPEST, seconds=math.inf, nodes=MOST_NODES)

    def _judge(self, state: State, seed: int) -> Any:
        raise NotImplementedError

    def _stack(self, state: State) -> Stack:
        return alphabeta.new_stack(state, self.depth or DEEPEST, haste=HASTE)

    def _deepen(self, state: State, seed: int, prune: bool) -> Iterator[Reasons]:
        """The moves, best first, after each depth. Depth 1 is finished whatever the budget."""
        stack, moves = self._stack(state), alphabeta.shuffled_moves(state, seed)
        judge, nodes, end = self._judge(state, seed), Counter[int](), math.inf
        with suppress(OutOfTimeError):
            for depth in range(1, stack.depth + 1):
                stack.tally[HORIZON], limited = 0, stack._replace(depth=depth)
                with deadline(end):
                    found = list(alphabeta.root_values(state, judge, limited, moves, prune))
                if depth == 1:  # now that all is compiled
                    end = time.perf_counter() + (self.seconds or math.inf)
                    too_many = max(self.nodes, len(moves)) + 1 if self.nodes else 0
                    stack.tally[alphabeta.TOO_MANY] = too_many
                values = {move: value for move, (value, _) in zip(moves, found, strict=True)}
                nodes.update({move: count for move, (_, count) in zip(moves, found, strict=True)})
                moves = sorted(moves, key=lambda move: -values[move])
                scores = [values[move] for move in moves]
                shown = [score if abs(score) < LARGEST else score * math.inf for score in scores]
                effort = {"depth": [depth] * len(moves), "nodes": [nodes[move] for move in moves]}
                yield {"move": moves, "score": shown, **effort}
                if stack.tally[HORIZON] == 0 or (prune and scores[0] > LARGEST):
                    return

    def pick(self, state: State, seed: int) -> int:
        *_, deepest = self._deepen(state, seed, prune=True)
        return deepest["move"][0]

    def reasons(self, state: State, seed: int) -> Reasons:
        *_, deepest = self._deepen(state, seed, prune=False)
        return deepest

    def think(self, state: State, seed: int) -> Thoughts:
        for reasons in self._deepen(state, seed, prune=False):
            yield reasons["move"][0], reasons.copy


class _Heuristic(MoveScorer, Judge):
    """Asks a user's functions what the board is worth to the chooser, and what to try first."""

    def __init__(self, game: Rules, agent: "Negamax", most: float) -> None:
        super().__init__(game, agent.weights)
        self.heuristic = evaluator("heuristic", agent.heuristic, game, -math.inf, math.inf)
        self.most = most
        self.order = scorer("order", agent.order, "weights", game) if agent.order else NOTHING

    def value(self, rules: Any, position: Ints, seat: int, chooser: int) -> float:
        rules.cells(position, self.flat)
        self.show(position)
        value = ask(self.heuristic, (self.board, chooser, self.weights, self.position, seat))
        return min(max(value, -self.most), self.most) * (1 if seat in (chooser, CHANCE) else -1)

    def sort(
        self, rules: Any, position: Ints, seat: int, moves: Ints, count: int, left: int
    ) -> None:
        if self.order != NOTHING:
            self.rank(self.order, rules, position, seat, moves, count)
        elif left > 1:
            alphabeta.sort_moves(rules, position, seat, moves, count)


@dataclass(frozen=True, repr=False)
class Negamax(Deepening):
    """Alpha-beta with your own heuristic, for one or two players. It averages over rolls.

    `heuristic(board, seat, weights)` says what a board is worth to `seat`; a draw is worth 0. It is
    compiled if Numba can, and else runs in Python with a warning. Real wins and losses outrank any
    value, and `analyze` shows them as ±inf. Of equal moves it plays a random one.

    depth, seconds, nodes: the budget a move; by default 4 plies, rolls included.
    objective: "win", or "points" to play for the margin, as a lone player does by default. A
        finished game is then worth its margin, and the heuristic is to estimate that.
    bound: what a win is worth; all values are cut to ±bound. With dice it is 1e9 unless given, and
        the tighter it is, the more rolls can be skipped.

    These two change how soon a depth is finished, and never the values that it finds:
    table: remember positions, so that one which is reached twice is searched once.
    order: `(board, seat, move) -> priority`, which may also take `weights`; the highest goes first.
    """

    heuristic: Callable[..., float]
    _: KW_ONLY
    weights: tuple[float, ...] = ()
    table: bool = False
    order: Callable[..., float] | None = None
    objective: str | None = None
    bound: float | None = None

    def _validate(self) -> None:
        super()._validate()
        arguments_of("heuristic", self.heuristic, "board, seat, weights")
        one_of("objective", self.objective, OBJECTIVES)
        if self.bound is not None:
            positive("bound", number("bound", self.bound, 0, LARGEST / 2))
        self._set(weights=numbers("weights", self.weights))
        one_of("table", self.table, (False, True))
        if self.order is not None:
            move_arguments("order", self.order, "weights")

    def check(self, game: Rules) -> None:
        require_two_players(game, type(self).__name__)
        plays_for_points(self.objective, game)

    def _win(self, game: Rules) -> float:
        with_dice = engine_of(game).traits.chance and not plays_for_points(self.objective, game)
        return float(self.bound or (WIN_WITH_DICE if with_dice else WIN))

    def _judge(self, state: State, seed: int) -> Any:
        below_a_win = min(self._win(state.game) * (1 - 1e-12), LARGEST)
        judge = _Heuristic(state.game, self, below_a_win)
        seed_parts((judge.heuristic, judge.order), seed)
        return quick_record(judge)

    def _stack(self, state: State) -> Stack:
        game, win = state.game, self._win(state.game)
        half = min((self.depth or 0) / 2, alphabeta.LARGEST_TABLE)  # pruning about halves the depth
        positions = self.nodes or PACE * (self.seconds or 0) or 8 * len(game.moves) ** half
        return (
            super()
            ._stack(state)
            ._replace(
                win=win,
                haste=HASTE if win == WIN else 0.0,
                table=alphabeta.new_table(positions) if self.table else None,
                for_points=plays_for_points(self.objective, game) or None,
            )
        )
