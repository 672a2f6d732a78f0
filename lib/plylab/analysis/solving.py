"""Exact values of moves, within a budget of time."""

import time
from contextlib import suppress

import pandas as pd

from plylab.core.agent import by_move
from plylab.core.engine import engine_of
from plylab.core.game import Game, require_game, require_two_players
from plylab.core.state import State, require_move_left, require_state
from plylab.errors import OutOfTimeError, positive
from plylab.jit.control import deadline
from plylab.search.solver import Solver

# Clearing a table costs time, so a search gets the large one (256 MB) only if the small one
# (8 MB) has not done within FIRST_TRY seconds.
SMALL_TABLE, LARGE_TABLE, FIRST_TRY = 20, 25, 0.5


def is_solvable(game: Game) -> bool:
    """Whether the solver takes this game: one of two players at most, without chance."""
    return game.players <= 2 and not engine_of(game).verdict.chance


def move_scores(state: State, seconds: float) -> dict[int, int]:
    """1, 0 or -1 for each legal move."""
    require_two_players(require_move_left(state).game, "the solver")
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
