"""Exact answers: perfect play, the chances of agents that only draw lots, and counts of moves."""

import time
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from plylab import core
from plylab.authoring import Game
from plylab.core import (
    LONGEST_GAME,
    OBJECTIVES,
    ONGOING,
    Scorer,
    State,
    engine_of,
    require_game,
    require_state,
    reward,
)
from plylab.core.agent import by_move
from plylab.core.rules import margin_name
from plylab.errors import InputError, OutOfTimeError, one_of, positive, whole
from plylab.jit import Array, Ints, copy, deadline, kernel, poll_from_compiled, polling
from plylab.jobs import running
from plylab.jobs.interrupts import leaving
from plylab.search.solver import MEGABYTES, Solver, solver_for

GO_ON = 'call again to go on, give more seconds=, or ask for moves="best"'
WINS, SCORE, GAMES = range(3)


def _so_far(solver: Solver, state: State, for_points: bool) -> pd.DataFrame:
    """The bounds that are proved of each move, and its score or margin where they meet."""
    game, moves, best = state.game, state.legal(), solver.proved(state, for_points)
    low, high, _ = np.transpose([solver.proved_after(state, move, for_points) for move in moves])
    low = np.where(np.equal(moves, best.move), low.clip(min=best.low), low)
    high, name = high.clip(max=best.high), margin_name(game.players) if for_points else "score"
    if not for_points:
        low, high = low.clip(-1, 1), high.clip(-1, 1)
    if not (for_points or engine_of(game).traits.chance):
        low, high = np.sign(low), np.sign(high)
    exact = np.where(low == high, low, np.nan)
    table = by_move(game, {"move": moves, name: exact, "low": low, "high": high})
    table.attrs["partial"] = True
    return table


def solve(
    state: State,
    *,
    seconds: float = 60,
    distance: bool = False,
    objective: str | None = None,
    moves: str = "all",
    megabytes: int = MEGABYTES,
    progress: bool = True,
) -> pd.DataFrame:
    """The `score` of each move under perfect play: 1, 0 or -1 for the player to move.

    It is for one or two players. With dice the score is the expected one. Endless play is a draw.
    Before a roll, the rows are its outcomes, each with its `chance` and its score for seat 0.

    distance: add the `plies` to the end, counting the move. The winner hurries, the loser delays.
    objective: "points" adds the exact `margin`, as it does by default for a lone player's `points`.
    moves: "best" gives only the row of one best move, which takes far less time.
    megabytes: the most memory for the table of positions.

    If `seconds` do not suffice, it raises `OutOfTimeError`. After that or Interrupt,
    `pl.interrupted()` gives what was proved, and the same call goes on from there.
    """
    game = require_game(core.require_move_left(state, or_roll=moves == "all").game)
    for_points = core.plays_for_points(one_of("objective", objective, OBJECTIVES), game)
    if one_of("distance", distance, (False, True)) and (
        for_points or engine_of(game).traits.chance
    ):
        raise InputError(
            "distance=True counts the plies to a sure win or loss, so it is not for dice or for "
            'points: leave it out, or in a game without dice give objective="win"'
        )
    solver, wanted = solver_for(game, megabytes), state.legal()
    one_of("moves", moves, ("all", "best"))
    solver.prepare(state, for_points)
    due, end = time.perf_counter() + 1, time.perf_counter() + positive("seconds", seconds)

    def show() -> None:
        """A bar of the moves whose value is known, and a count that keeps running."""
        nonlocal due
        if time.perf_counter() > due:
            due = time.perf_counter() + 1
            bar.set_postfix_str(f"{solver.positions:,} positions", refresh=False)
            bar.update(_so_far(solver, state, for_points).iloc[:, 0].count() - bar.n)

    with (
        leaving(lambda: _so_far(solver, state, for_points), OutOfTimeError),
        running.progress_bar(len(wanted), "move", progress) as bar,
        polling(show),
        deadline(end, f"{seconds:g} s were not enough to solve this position: {GO_ON}"),
    ):
        wanted = [solver.best(state, None, for_points, distance)] if moves == "best" else wanted
        table = by_move(game, solver.table(state, wanted, for_points, distance))
    table = table.assign(chance=pd.Series(state.chances)) if state.chances else table
    return table.astype({"plies": "Int64"}) if distance else table


def expected_scores(
    game: Game, seats: Sequence[Any], *, most_states: int = 1_000_000
) -> pd.DataFrame:
    """Follow every tie of the agents in `seats`, and weigh each game by its chance.

    A seat given as "best" plays the best reply to the others, by expectimax. The result has a row
    a seat: its chance that it `wins`, its mean `score`, and how many distinct `games` it wins.
    """
    if len(seats) != require_game(game).players:
        raise InputError(
            f"{game!r} has {game.players} seats and got {len(seats)}: give one for each"
        )
    agents = [None if seat == "best" else core.as_agent(seat, game) for seat in seats]
    for agent in agents:
        if not isinstance(agent, Scorer | None):
            raise InputError(f"the chances of {agent.name}'s moves are not known: use pl.match")
    whole("most_states", most_states, 1)

    @cache
    def expectation(state: State) -> Array:
        if expectation.cache_info().currsize > most_states:
            raise InputError(
                f"play reaches over {most_states:,} states: raise most_states=, or use pl.match"
            )
        if state.is_over:
            wins = [seat == state.outcome for seat in range(game.players)]
            scores = [reward(state.outcome, seat, game.players) for seat in range(game.players)]
            return np.array([wins, scores, wins])
        if chances := state.chances:
            results = np.array([expectation(state.play(move)) for move in chances])
            weights = np.array([[[p], [p], [p > 0]] for p in chances.values()])
            return (weights * results).sum(0)
        agent = agents[state.player]
        if isinstance(agent, Scorer):
            branches = [expectation(state.after(move)) for move in agent.candidates(state)]
            return np.sum(branches, axis=0) / [[len(branches)], [len(branches)], [1]]
        best = np.full((3, game.players), -1.0)
        for move in state.legal():
            if best[SCORE, state.player] < 1:
                best = max(
                    best, expectation(state.after(move)), key=lambda e: e[SCORE, state.player]
                )
        return best

    index = pd.RangeIndex(game.players, name="seat")
    try:
        table = pd.DataFrame(expectation(game.start()).T, index, ["wins", "score", "games"])
    except RecursionError:
        raise InputError("play goes on too long, or in circles, to follow: use pl.match") from None
    return table.astype({"games": int})


@kernel
def _count(rules: Any, positions: Ints, moves: Ints, seat: int, depth: int, visits: Ints) -> int:
    visits[0] += 1
    if visits[0] & 0xFFFF == 0:
        poll_from_compiled()
    count = rules.legal_moves(positions[depth], seat, moves[depth])
    if depth == 1:
        return count
    total = 0
    for index in range(count):
        copy(positions[depth], positions[depth - 1])
        if rules.play(positions[depth - 1], seat, moves[depth, index]) == ONGOING:
            following = rules.next_seat(positions[depth - 1], seat)
            total += _count(rules, positions, moves, following, depth - 1, visits)
    return total


def perft(state: State, depth: int) -> int:
    """The number of sequences of exactly `depth` legal moves from `state`."""
    depth = whole("depth", depth, 0, LONGEST_GAME)
    require_game(require_state(state).game)
    if state.is_over or depth == 0:
        return int(depth == 0)
    positions = np.tile(state.position, (depth + 1, 1))
    moves = np.empty((depth + 1, len(state.game.moves)), np.int64)
    return _count(state.rules, positions, moves, state.player, depth, np.zeros(1, np.int64))
