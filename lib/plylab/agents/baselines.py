"""The fixed opponents: a random player, alpha-beta with no heuristic, and three for Connect X."""

import math
import threading
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from plylab import core
from plylab.core import FrozenAgent, Reasons, Rules, Scorer, State, engine_of, require_unchanged
from plylab.errors import OutOfTimeError, whole
from plylab.games.connectx import ConnectX
from plylab.jit import Array, Ints, brief, copy, derive, kernel, record
from plylab.search import alphabeta
from plylab.search.alphabeta import (
    DEEPEST,
    TOO_MANY,
    WIN,
    Judge,
    Stack,
    move_value,
    new_stack,
    root_values,
)

WINS, BLOCKS = 200, 100  # scores above any run or centrality
PLIES = 4


@dataclass(frozen=True, kw_only=True, repr=False)
class Random(Scorer):
    """Plays each legal move with equal chance."""

    def candidates(self, state: State) -> list[int]:
        return state.legal()

    def reasons(self, state: State, seed: int) -> Reasons:
        moves = state.legal()
        return {"move": moves, "score": [1 / len(moves)] * len(moves)}


@brief
def _runs(rules: Any, position: Ints, seat: int, out: Ints) -> None:
    """The longest line that each player would make in each column; 0 if it is full."""
    for column in range(rules.columns):
        level = rules.column_height(position, column)
        if level < rules.rows:
            out[column, 0] = rules.longest_run(position, seat, column, level)
            out[column, 1] = rules.longest_run(position, 1 - seat, column, level)


@dataclass(frozen=True, kw_only=True, repr=False)
class Tactical(Scorer):
    """Wins if it can, else blocks, and else plays the column that it prefers."""

    plays = ConnectX

    def check(self, game: Rules) -> None:
        super().check(game)
        require_unchanged(game, type(self).__name__, "legal_moves")

    def _preference(self, game: Any, column: int, run: int) -> float:
        raise NotImplementedError

    def reasons(self, state: State, seed: int) -> Reasons:
        game: Any = state.game
        runs = np.zeros((game.columns, 2), np.int64)
        _runs(state.rules, state.position, state.player, runs)
        reasons: Reasons = {"move": [], "score": [], "rule": []}
        for column, (own, other) in enumerate(runs.tolist()):
            if own:
                wins, blocks = own >= game.inarow, other >= game.inarow
                reasons["move"].append(column)
                reasons["score"].append(
                    WINS * wins or BLOCKS * blocks or self._preference(game, column, own)
                )
                reasons["rule"].append("win" if wins else "block" * blocks)
        return reasons


@dataclass(frozen=True, kw_only=True, repr=False)
class Greedy(Tactical):
    """Connect X: wins, else blocks, else makes its longest run. Ties are broken at random."""

    def _preference(self, game: Any, column: int, run: int) -> float:
        return run


@dataclass(frozen=True, kw_only=True, repr=False)
class RuleBased(Tactical):
    """Connect X: wins, else blocks, else takes the most central column, ties at random."""

    def _preference(self, game: Any, column: int, run: int) -> float:
        return (game.columns - abs(2 * column + 1 - game.columns)) / 2


@cache
def _indifferent() -> Any:
    return record(Judge())


@dataclass(frozen=True, repr=False)
class MinMax(FrozenAgent):
    """AlphaUT3's opponent, for two players. It sees `depth` plies and knows only how games end.

    A win is 1, a loss -1, a draw -ε and all else 0. It plays a random one of the best moves, so
    `MinMax(0)` plays at random. Rolls count as plies, and are averaged. The depth is 4 by default;
    with `nodes`, it is as deep as so many allow.
    """

    depth: int = None  # type: ignore[assignment]
    _: KW_ONLY
    nodes: int | None = None

    def _validate(self) -> None:
        if self.nodes is not None:
            whole("nodes", self.nodes, 1, 2**62)
        usual = DEEPEST if self.nodes else 4
        self._set(depth=whole("depth", usual if self.depth is None else self.depth, 0, DEEPEST))

    def check(self, game: Rules) -> None:
        core.require_two_players(game, "MinMax")

    def _search(self, state: State, moves: list[int], prune: bool) -> Reasons:
        """With `nodes`, it searches ever deeper, and the last depth that it finishes counts."""
        stack = new_stack(state, self.depth, draw=-WIN * math.ulp(1.0))
        scores, nodes, reached = np.zeros(len(moves)), np.zeros(len(moves), np.int64), 0
        stack.tally[TOO_MANY] = max(self.nodes, len(moves)) + 1 if self.nodes else 0
        with suppress(OutOfTimeError):
            for depth in range(1 if self.nodes else max(self.depth, 1), self.depth + 1):
                found = root_values(
                    state, _indifferent(), stack._replace(depth=depth), moves, prune
                )
                values, counts = zip(*found, strict=True)
                scores, nodes, reached = np.divide(values, WIN) + 0.0, nodes + counts, depth
        return {"move": moves, "score": scores, "depth": [reached] * len(moves), "nodes": nodes}

    def pick(self, state: State, seed: int) -> int:
        moves = alphabeta.shuffled_moves(state, seed)
        return moves[self._search(state, moves, prune=True)["score"].argmax()]

    def reasons(self, state: State, seed: int) -> Reasons:
        return self._search(state, state.legal(), prune=False)

    def __repr__(self) -> str:
        return f"MinMax({self.depth}{f', nodes={self.nodes}' * bool(self.nodes)})"


class _KaggleJudge(Judge):
    """Twice Kaggle's score. A win in one ends the search there, though more may be had without."""

    def __init__(self, position: Ints) -> None:
        self.child = position.copy()

    def stops(self, rules: Any, position: Ints, seat: int) -> bool:
        for column in range(rules.columns):
            if rules.column_height(position, column) < rules.rows:
                copy(position, self.child)
                if rules.play(self.child, seat, column) == seat:
                    return True
        return False

    def value(self, rules: Any, position: Ints, seat: int, chooser: int) -> float:
        """The cells left, and without a win the most own pieces beside or below a landing cell."""
        left, most = 0, 0
        for column in range(rules.columns):
            level = rules.column_height(position, column)
            left += rules.rows - level
            if level < rules.rows:
                near = int(rules.owner_at(position, column - 1, level) == seat)
                near += rules.owner_at(position, column + 1, level) == seat
                # Kaggle looks below only from the third row up.
                near += level >= 2 and rules.owner_at(position, column, level - 1) == seat
                most = max(most, near)
        return left + 1.0 + (0 if self.stops(rules, position, seat) else 2 * most)


@kernel
def _scores(rules: Any, judge: Any, stack: Stack, position: Ints, seat: int, out: Array) -> None:
    """Kaggle's score of each column: infinite for a win, and NaN if it is full."""
    copy(position, stack.positions[0])
    first: Any = np.int64(0)  # no literal, for which Numba would compile again
    for column in range(rules.columns):
        out[column] = np.nan
        if rules.column_height(position, column) < rules.rows:
            value = move_value(rules, judge, stack, first, seat, column, -np.inf, np.inf)
            out[column] = np.inf if value == WIN else value / 2 + 0.0


@lru_cache(maxsize=64)
def _memory(game: Any, thread: int) -> tuple[Any, Stack]:
    start = game.start()
    return record(_KaggleJudge(start.position)), new_stack(start, PLIES)


@dataclass(frozen=True, kw_only=True, repr=False)
class KaggleNegamax(FrozenAgent):
    """Behaves as the `negamax` agent of Kaggle's Connect X does, quirks included.

    It takes the leftmost win. Otherwise it plays four plies and scores the fifth by its neighbors;
    from left to right, an equal score replaces the best on a coin flip.
    """

    plays = ConnectX

    def check(self, game: Rules) -> None:
        super().check(game)
        require_unchanged(game, "Kaggle's negamax", "legal_moves", "next_seat")

    def reasons(self, state: State, seed: int) -> Reasons:
        game, scores = state.game, np.empty(len(state.game.moves))
        memory = _memory(game, threading.get_ident())
        engine_of(game).call(_scores, *memory, state.position, state.player, scores)
        legal = {move: score for move, score in enumerate(scores.tolist()) if not math.isnan(score)}
        return {"move": list(legal), "score": list(legal.values())}

    def pick(self, state: State, seed: int) -> int:
        reasons = self.reasons(state, seed)
        best, top = 0, -math.inf
        for move, score in zip(reasons["move"], reasons["score"], strict=True):
            if score > top or (score == top < math.inf and derive(seed, move) & 1):
                best, top = move, score
        return best

    def __repr__(self) -> str:
        return "kaggle.Negamax()"
