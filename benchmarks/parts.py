"""A user's own parts of MCTS, kept trees, and one search on two threads."""

import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import plylab as pl

from benchmarks.measure import Row, in_new_process, score_of, seconds

FOUR, ULTIMATE, Y = pl.ConnectX(), pl.UltimateTicTacToe(), pl.Y(11)
EXPLORATIONS = 1.414, 0.5  # the default, and about what notebook 10 tunes it to


def _parts(k):
    """A part of each kind. Another `k` is an edit, since compiled code holds it as a constant."""
    return {
        "select": lambda child, weights: child.mean + k * np.sqrt(1 / (1 + child.visits)),
        "prior": lambda board, seat, move: -abs(move - k),
        "playout": lambda board, seat, move, step: step.mean - k * np.log(-np.log(step.random)),
        "evaluate": lambda board, seat, weights: 0.5 + (board[:, k] == seat).sum() / 20,
    }


def ucb1(child, weights):
    if child.visits == 0:
        return np.inf
    return child.mean + weights[0] * np.sqrt(np.log(child.parent_visits) / child.visits)


def _ratio(slow, fast, state) -> float:
    """How many times as long the first agent's move takes. In turns, since speed drifts."""
    times = [
        [seconds(partial(agent.choose, state, seed=seed)) for agent in (slow, fast)]
        for seed in range(22)
    ]
    return statistics.median(first / second for first, second in times[1:])


def own_rule() -> Iterator[Row]:
    ours = pl.MCTS(simulations=100_000)
    users = replace(ours, select=ucb1, weights=(ours.exploration,))
    for game, least in ((FOUR, 0.7), (ULTIMATE, 0.7), (Y, 0.25)):
        speed = _ratio(ours, users, game.start())
        yield Row(f"{game!r}: a user's UCB1, speed", f"{speed:.2f}×", f"≥ {least}×", speed >= least)
        agents = [replace(agent, simulations=1000) for agent in (users, ours)]
        text, low, high = score_of(pl.match(game, agents, games=1000, opening=2, progress=False))
        yield Row(f"{game!r}: its score", text, "interval holds 0.5", low < 0.5 < high)


def edits() -> Iterator[Row]:
    for part in _parts(1):
        agents = [pl.MCTS(simulations=100, **{part: _parts(k)[part]}) for k in (1, 2)]
        agents.append(replace(agents[-1], weights=(2, 3)))
        first, edited, tuned = (seconds(partial(agent.choose, FOUR.start())) for agent in agents)
        yield Row(
            f"{part}=: a move at first, after an edit, and with new weights",
            f"{first:.1f} s, {edited:.2f} s, {1000 * tuned:.0f} ms",
            "edit ≤ 3 s, weights ≤ 20 ms",
            edited <= 3 and tuned <= 0.02,
        )


def _simulations(agent, state) -> int:
    return agent.search(state, seed=0).run().simulations


def threads() -> Iterator[Row]:
    for game in (FOUR, ULTIMATE, Y):
        one = pl.MCTS(seconds=0.1)
        two, start = replace(one, threads=2), game.start()
        gain = statistics.median(
            _simulations(two, start) / _simulations(one, start) for _ in range(15)
        )
        yield Row(f"{game!r}: simulations of two threads", f"{gain:.2f}×", "≥ 1.7×", gain >= 1.7)
    scores = []
    for game, c in product((FOUR, ULTIMATE, Y), EXPLORATIONS):
        agents = [pl.MCTS(seconds=0.005, exploration=c, threads=count) for count in (2, 1)]
        with ThreadPoolExecutor(1) as pool:
            match = pl.match(game, agents, games=400, opening=2, executor=pool, progress=False)
        text, low, high = score_of(match)
        scores.append((match.summary().score.iloc[0], (high - low) / 2))
        yield Row(f"{game!r}: two threads against one, 5 ms, c = {c}", text)
    means, margins = np.transpose(scores)
    mean, margin = means.mean(), np.linalg.norm(margins) / len(margins)
    yield Row("The mean of those", f"{mean:.3f} ± {margin:.3f}", "above 0.5", mean - margin > 0.5)


def reuse() -> Iterator[Row]:
    for c in EXPLORATIONS:
        agents = [pl.MCTS(simulations=2000, exploration=c, reuse=kept) for kept in (True, False)]
        text, low, _ = score_of(pl.match(ULTIMATE, agents, games=3000, opening=2, progress=False))
        target = ("above 0.5", low > 0.5) if c == min(EXPLORATIONS) else ()
        yield Row(f"Ultimate: reuse, 2,000 simulations, c = {c}", text, *target)
    setup = "player = pl.MCTS(simulations=6_000_000, reuse=True, exploration=0.3).for_game()"
    work = (
        "state = pl.UltimateTicTacToe().start()\n"
        "for ply in range(6): state = state.play(player.choose(state, seed=0))"
    )
    peak = in_new_process(setup, work)[2]
    what = "Peak memory over six moves of 6 million simulations with one tree"
    yield Row(what, f"{peak:.0f} MB", "< 1 GB", peak < 1000)
