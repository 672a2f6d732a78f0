"""Exact answers: perfect play, the chances of agents that only draw lots, and counts of moves."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from plylab import core
from plylab.authoring import Game
from plylab.core import LONGEST_GAME, ONGOING, Scorer, State, require_game, require_state, reward
from plylab.core.agent import by_move
from plylab.errors import InputError, OutOfTimeError, positive, whole
from plylab.jit import Array, Ints, copy, deadline, kernel, poll_from_compiled
from plylab.search.solver import Solver

# Clearing a table costs time, so a search gets the large one (256 MB) only if the small one
# (8 MB) has not done within FIRST_TRY seconds.
SMALL_TABLE, LARGE_TABLE, FIRST_TRY = 20, 25, 0.5
WINS, SCORE, GAMES = range(3)


def is_solvable(game: Game) -> bool:
    """Whether the solver takes this game: one of two players at most, without chance."""
    return game.players <= 2 and not core.engine_of(game).traits.chance


def move_scores(state: State, seconds: float) -> dict[int, int]:
    """1, 0 or -1 for each legal move."""
    core.require_two_players(core.require_move_left(state).game, "the solver")
    solver, moves, scores = Solver(SMALL_TABLE), state.legal(), dict[int, int]()
    solver.prepare(state)
    began = time.perf_counter()
    for budget in (min(FIRST_TRY, positive("seconds", seconds)), seconds):
        with suppress(OutOfTimeError), deadline(began + budget):
            for move in moves[len(scores) :]:
                scores[move] = solver.score(state, move)
            return scores
        solver = Solver(LARGE_TABLE)
    raise OutOfTimeError(
        f"this position is too large to solve in {seconds:g} s ({len(scores)} of {len(moves)} "
        "moves done): give more seconds= or a later position, or estimate with pl.MCTS().analyze"
    )


def solve(state: State, *, seconds: float = 60) -> pd.DataFrame:
    """The `score` of each move under perfect play: 1, 0 or -1 for the player to move.

    It is for two players, and raises `OutOfTimeError` if `seconds` do not suffice.
    """
    require_game(require_state(state).game)
    scores = move_scores(state, seconds)
    return by_move(state.game, {"move": list(scores), "score": list(scores.values())})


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
