"""Finding the move that lost a game."""

import time
from contextlib import suppress

import pandas as pd

from plylab.agents.mcts import MCTS
from plylab.analysis.solving import LARGE_TABLE
from plylab.core.agent import check_seed
from plylab.core.outcomes import reward
from plylab.core.state import State, require_state
from plylab.errors import InputError, OutOfTimeError, number
from plylab.jit.control import deadline
from plylab.search.solver import Solver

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


def _estimates(state: State, agent: MCTS, seed: int) -> tuple[int, list[float]]:
    """The best move by a search, and each seat's value then, from -1 to 1."""
    players = state.game.players
    if state.is_over:
        return -1, [2 * reward(state.outcome, seat, players) - 1 for seat in range(players)]
    reasons = agent.reasons(state, seed)
    top = reasons["score"].argmax()
    best = int(reasons["move"][top])
    own = {"win": 1, "loss": 0, "draw": 1 / players}.get(
        reasons["proven"][top], reasons["win_rate"][top]
    )
    shares = [(1 - own) / (players - 1)] * players
    if players == 3:  # the next seat's own search tells how the other two share the rest
        following = (state.player + 1) % 3
        after = state.after(best)
        theirs = reward(after.outcome, following, 3)
        if not after.is_over:
            replies = agent.reasons(after, seed)
            theirs = replies["win_rate"][replies["score"].argmax()]
        shares = [max(0.0, 1 - own - theirs)] * 3
        shares[following] = theirs
    shares[state.player] = own
    return best, [2 * share - 1 for share in shares]


def review(
    state: State, *, seconds: float = 30, simulations: int = 20_000, seed: int | None = 0
) -> pd.DataFrame:
    """A row for each ply that led to `state`, with the mover's value `before` and `after` it.

    Values run from -1, a loss, to 1, a win. They are `exact` as far back as the solver gets in
    `seconds`; before that, and with three players, they are estimates from MCTS. A `blunder` lowers
    an exact value, or an estimate by 0.4. The last that is not the winner's is `decisive`.
    """
    line, seed = require_state(state).line(), check_seed(seed)
    if len(line) == 1:
        raise InputError("this state has no history to review: build it with game.position(moves)")
    agent = MCTS(simulations=simulations, solve=True)
    solvable = number("seconds", seconds, 0) > 0 and state.game.players == 2
    exact = _exact(line, seconds) if solvable else {}
    unsolved = len(line) - 1 - len(exact)
    estimates = [_estimates(before, agent, seed) for before in line[: unsolved and unsolved + 1]]
    rows = []
    for ply, move in enumerate(state.played):
        seat = line[ply].player
        if ply in exact:
            best, before, after = exact[ply]
        else:
            best, before, after = (
                estimates[ply][0],
                estimates[ply][1][seat],
                estimates[ply + 1][1][seat],
            )
        blunder = best != move and before - after >= BLUNDER
        rows.append((seat, *state.names((move, best)), before, after, ply in exact, blunder))
    columns = ["seat", "move", "best", "before", "after", "exact", "blunder"]
    table = pd.DataFrame(rows, pd.RangeIndex(1, len(line), name="ply"), columns)
    costly = table.index[table.blunder & (table.seat != state.winner)]
    return table.assign(decisive=table.index.isin(costly[-1:]))
