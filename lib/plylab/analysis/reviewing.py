"""Finding the move that lost a game."""

import time
from contextlib import suppress
from functools import cache, partial
from typing import Any

import pandas as pd

from plylab.agents.mcts import MCTS
from plylab.analysis.solving import LARGE_TABLE
from plylab.core.agent import check_seed
from plylab.core.engine import engine_of
from plylab.core.game import require_game
from plylab.core.outcomes import CHANCE, DRAW, reward
from plylab.core.state import State, require_state
from plylab.errors import InputError, OutOfTimeError, number
from plylab.jit.control import deadline
from plylab.search.solver import Solver
from plylab.search.uct_search import Search

BLUNDER = 0.4  # the fall in an estimated value that counts as a blunder
Verdict = tuple[int, float, float]  # the best move, its value, and the value of the move played


def _exact(line: list[State], seconds: float) -> dict[int, Verdict]:
    """Solve backwards from the end, each position helping the one before, while the time lasts."""
    solver, verdicts = Solver(LARGE_TABLE), {}
    solver.prepare(line[0])
    with suppress(OutOfTimeError), deadline(time.perf_counter() + seconds):
        for ply in reversed(range(len(line) - 1)):
            state, best = line[ply], line[ply + 1].played[-1]
            value = played = solver.score(state, best)
            hints = MCTS(simulations=2000).reasons(state, 0)
            for move in hints["move"][(-hints["score"]).argsort(kind="stable")].tolist():
                while value < 1 and solver.at_least(state, move, value + 1):
                    best, value = move, value + 1
            verdicts[ply] = best, float(value), float(played)
    return verdicts


def _best(state: State, agent: MCTS, seed: int) -> tuple[int, float]:
    """The best move by a search, and the mover's reward then."""
    reasons = agent.reasons(state, seed)
    top, draw = reasons["score"].argmax(), reward(DRAW, 0, state.game.players)
    proven = {"win": 1, "loss": 0, "draw": draw}
    return int(reasons["move"][top]), proven.get(reasons["proven"][top], reasons["win_rate"][top])


def _worth(state: State, seat: int, agent: MCTS, seed: int, best: Any) -> float:
    """The reward that a search expects for `seat`, who has just moved."""
    players = state.game.players
    if state.is_over:
        return reward(state.outcome, seat, players)
    if state.player == seat:
        return best(state)[1]
    if state.player != CHANCE and players == 2:
        return 1 - best(state)[1]
    if players == 3 and state.player == (seat + 1) % 3:  # what the next two seats leave over
        move, theirs = best(state)
        after, third = state.after(move), (seat + 2) % 3
        if after.is_over or after.player == third:
            table = None if after.is_over else agent.reasons(after, seed)
            rest = reward(after.outcome, third, 3)
            rest = rest if table is None else table["win_rate"][table["score"].argmax()]
            return max(0.0, 1 - theirs - rest)
    return Search(agent.settings._replace(solve=False), state, seed).worth(seat)


def review(
    state: State, *, seconds: float = 30, simulations: int = 20_000, seed: int | None = 0
) -> pd.DataFrame:
    """A row for each move that led to `state`, with the mover's value `before` and `after` it.

    Values run from -1, a loss, to 1, a win. They are `exact` as far back as the solver gets in
    `seconds`. Before that, with chance, and with three players or more, they are estimates from
    MCTS. A `blunder` lowers an exact value, or an estimate by 0.4. The last that is not the
    winner's is `decisive`.
    """
    require_game(require_state(state).game)
    line, seed = state.line(), check_seed(seed)
    if all(before.player == CHANCE for before in line[:-1]):
        raise InputError("this state has no history to review: build it with game.position(moves)")
    agent = MCTS(simulations=simulations, solve=True)
    game, search = state.game, cache(partial(_best, agent=agent, seed=seed))
    solvable = game.players <= 2 and not engine_of(game).verdict.chance
    exact = _exact(line, seconds) if number("seconds", seconds, 0) > 0 and solvable else {}
    rows = {}
    for ply, move in enumerate(state.played):
        seat = line[ply].player
        if seat == CHANCE:
            continue
        if ply in exact:
            best, before, after = exact[ply]
        else:
            best, own = search(line[ply])
            before, after = 2 * own - 1, 2 * _worth(line[ply + 1], seat, agent, seed, search) - 1
        blunder = best != move and before - after >= BLUNDER
        rows[ply + 1] = seat, *state.names((move, best)), before, after, ply in exact, blunder
    columns = ["seat", "move", "best", "before", "after", "exact", "blunder"]
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="ply"), columns)
    costly = table.index[table.blunder & (table.seat != state.winner)]
    return table.assign(decisive=table.index.isin(costly[-1:]))
