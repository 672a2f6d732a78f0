"""Finding the move that lost a game."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from plylab import core
from plylab.agents.mcts import MCTS
from plylab.core import (
    CHANCE,
    DRAW,
    Reasons,
    State,
    as_agent,
    check_seed,
    engine_of,
    require_game,
    reward,
)
from plylab.errors import InputError, OutOfTimeError, number, whole
from plylab.jit import deadline, poll
from plylab.search.solver import EVEN, Solver, solver_for
from plylab.search.solver_backward import TooManyError
from plylab.search.uct_search import UctSearch

BLUNDER = 0.4  # the fall in an estimated value that counts as a blunder
SLIGHT = 0.05  # a smaller fall is taken for noise
RIVALS = 3  # how many of the judge's other moves are looked into
SIMULATIONS = 20_000
# It says in which order the solver tries moves.
SCOUT = MCTS(simulations=2000, solve=True, objective="win")


class Finding(NamedTuple):
    """One move, as its player sees it."""

    best: int
    before: float
    after: float
    exact: bool
    cost: float  # the fall, less the part that only comes from an estimate meeting a proof
    plies: int | None = None  # to the end, if `best` is proved to win


def _sign(seat: int, state: State) -> int:
    """What turns the value for the mover in `state` into that for `seat`; 0 if nothing does."""
    if state.player == seat:
        return 1
    return -1 if state.game.players == 2 and state.player != CHANCE else 0


def _ranked(reasons: Reasons) -> list[int]:
    order = np.argsort(np.negative(reasons["score"]), kind="stable")
    return np.asarray(reasons["move"])[order].tolist()


def _values(reasons: Reasons, players: int) -> dict[int, float]:
    """The value of each move, the agent's choice first, if it says what reward it expects."""
    rewards = pd.to_numeric(pd.Series(reasons.get("win_rate", reasons.get("value", []))), "coerce")
    if not rewards.dropna().between(0, 1).all():
        return {}
    proven = {"win": 1, "loss": 0, "draw": reward(DRAW, 0, players)}
    known = {m: r for m, r in zip(reasons["move"], rewards, strict=False) if not np.isnan(r)}
    proofs = zip(reasons["move"], reasons.get("proven", []), strict=False)
    known |= {move: proven[proof] for move, proof in proofs if proof in proven}
    return {move: 2 * float(known[move]) - 1 for move in _ranked(reasons) if move in known}


class Review:
    """A review that fills in from the game's end, so that each value can rest on the next."""

    def __init__(self, state: State, judge: Any, simulations: int, seed: int | None) -> None:
        game = require_game(core.require_state(state).game)
        self._line, self._played, self._seed = state.line(), state.played, check_seed(seed)
        self.plies = [ply for ply, s in enumerate(self._line[:-1]) if s.player != CHANCE]
        if not self.plies:
            raise InputError("there is no history to review: give the moves of a game")
        self._mcts = MCTS(simulations=simulations, solve=True, objective="win")
        self._searched = self._judged = cache(partial(self._mcts.reasons, seed=self._seed))
        if judge is not None:
            self._judged = cache(partial(as_agent(judge, game).reasons, seed=self._seed))
        self._findings: dict[int, Finding] = {}  # by the number of plies before the move
        self._solver: Solver | None = None

    def solve(self, seconds: float, plies: int | None = None) -> Iterator[None]:
        """Find exact values within a budget, and yield after each. A further call goes on."""
        game = self._line[0].game
        if not number("seconds", seconds, 0) or game.players > 2 or engine_of(game).traits.chance:
            return
        if self._solver is None:
            self._solver = solver_for(game)
            self._solver.prepare(self._line[0])
            SCOUT.reasons(self._line[0], 0)  # compile before the clock starts
        for ply in self._open()[:plies]:
            began = time.perf_counter()
            try:
                with deadline(began + seconds):
                    self._findings[ply] = self._solved(ply, self._solver)
            except (OutOfTimeError, TooManyError):
                return
            seconds -= time.perf_counter() - began
            yield

    def estimate(self) -> Iterator[None]:
        """Have the judge value each move that is not solved, and yield after each."""
        for ply in self._open():
            poll()
            self._findings[ply] = self._estimated(ply)
            yield

    def table(self) -> pd.DataFrame:
        """The rows of `review` that are known so far."""
        rows = [
            (self._line[ply].player, *self._line[0].names((self._played[ply], best)), *rest)
            for ply, (best, *rest) in sorted(self._findings.items())
        ]
        index = pd.Index([ply + 1 for ply in sorted(self._findings)], name="ply")
        table = pd.DataFrame(rows, index, ["seat", "move", *Finding._fields])
        table["blunder"] = table.cost >= BLUNDER
        table["decisive"] = index.isin(_decisive(table, self._line[-1]))
        return table.drop(columns="cost").astype({"plies": "Int64"})

    def _open(self) -> list[int]:
        """The moves that have no exact value, last first."""
        solved = {ply for ply, finding in self._findings.items() if finding.exact}
        return [ply for ply in reversed(self.plies) if ply not in solved]

    def _carried(self, ply: int) -> float | None:
        """The value after a move, where the finding on the next one gives it."""
        sign, following = _sign(self._line[ply].player, self._line[ply + 1]), ply + 1
        if sign and following in self._findings:
            return sign * self._findings[following].before + 0.0  # never -0.0
        return None

    def _solved(self, ply: int, solver: Solver) -> Finding:
        state, played, carried = self._line[ply], self._played[ply], self._carried(ply)
        after = int(np.sign(solver.value(state, played)) if carried is None else carried)
        best, before = played, after
        for move in _ranked(SCOUT.reasons(state, 0)) if after < 1 else ():
            while (
                before < 1 and move != played and solver.beats(state, move, (2 * before + 1) * EVEN)
            ):
                best, before = move, before + 1
        plies = solver.table(state, [best], False, True)["plies"][0] if before > 0 else None
        return Finding(best, float(before), float(after), True, before - after, plies)

    def _estimated(self, ply: int) -> Finding:
        """The move played stands, unless another of the judge's holds up when it is looked into."""
        state, played, after = self._line[ply], self._played[ply], self._carried(ply)
        best, values = played, self._values(state)
        before = after = self._worth(state, played) if after is None else after
        rivals = [move for move in _ranked(self._judged(state)) if move != played]
        for move in rivals[:RIVALS]:
            if values.get(move, -1) <= before:
                continue
            worth = min(values[move], self._worth(state, move))
            if worth > before:
                best, before = move, worth
            if worth > values[move] - BLUNDER / 2:
                break
        meets_proof = ply + 1 in self._findings and self._findings[ply + 1].exact
        seen = max(after, self._worth(state, played)) if meets_proof else after
        return Finding(best, before, after, False, before - seen)

    def _values(self, state: State) -> dict[int, float]:
        players = state.game.players
        return _values(self._judged(state), players) or _values(self._searched(state), players)

    def _worth(self, state: State, move: int) -> float:
        """The value of a move for its player, from a look at the position after it."""
        seat, after, players = state.player, state.after(move), state.game.players
        if after.is_over:
            return 2.0 * reward(after.outcome, seat, players) - 1
        if sign := _sign(seat, after):
            return sign * next(iter(self._values(after).values()))
        own = {} if self._judged is self._searched else _values(self._judged(state), players)
        if move in own:
            return own[move]
        plain = replace(self._mcts, solve=False)
        search = UctSearch(plain, None, after, self._seed, plain.simulations or 0)
        return 2 * search.worth(seat) - 1


def _decisive(table: pd.DataFrame, final: State) -> list[int]:
    """The ply that decided the game, if one did."""
    theirs = table[table.seat != final.winner]
    blunders = theirs.index[theirs.blunder & (theirs.exact | (final.winner is None))]
    if len(blunders) or final.winner is None:
        return list(blunders[-1:])
    given_back = table.index[table.blunder & (table.seat == final.winner)]
    costs = theirs.cost[(theirs.cost >= SLIGHT) & (theirs.index > max(given_back, default=0))]
    return list(costs.nlargest(1).index)


def review(
    state: State,
    *,
    seconds: float = 30,
    simulations: int = SIMULATIONS,
    seed: int | None = 0,
    judge: Any = None,
    plies: int | None = None,
) -> pd.DataFrame:
    """A row for each move that led to `state`, with the mover's value `before` and `after` it.

    Values run from -1, a loss, to 1, a win. They are `exact` as far back as the solver gets in
    `seconds`. Before that, with chance, and with three players or more, they are estimates.
    A value falls only where `best` is another move. A `blunder` lowers an exact value, or an
    estimate by 0.4. The loser's last exact blunder is `decisive`, or else its costliest move by
    estimate. With no winner, the last blunder is. Where `best` is proved to win, the column `plies`
    says how soon.

    judge: the agent that estimates; by default MCTS with these `simulations`. If its `analyze` has
        no `win_rate` or `value` from 0 to 1, it names the better moves and MCTS values them.
    plies: the solver stops after so many. If `seconds` suffice, any machine gives the same table.
    """
    plies = None if plies is None else whole("plies", plies, 0)
    work = Review(state, judge, simulations, seed)
    for _ in itertools.chain(work.solve(seconds, plies), work.estimate()):
        pass
    return work.table()
