"""AlphaZero alone on one thread: what a simulation costs, and its strength at equal time.

PLYLAB_RUNS may name a folder of runs to measure, each named as in `data/networks`.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import bitbully
import numpy as np
import plylab as pl

from benchmarks.measure import Row, median_seconds, score_of
from benchmarks.solver import PONS

SECONDS, GAMES, SEED = 0.05, 400, 1805  # no recipe was chosen on this seed
ULTIMATE, FOUR = pl.UltimateTicTacToe(), pl.ConnectX()
RIVALS = [  # the game, the opponent, the least score
    (ULTIMATE, pl.MCTS(seconds=SECONDS, solve=True, exploration=0.7), 0.92),
    (pl.Y(11), pl.MCTS(seconds=SECONDS, rave=True, solve=True, exploration=0.05), 0.9),
    (pl.Hadron(9), pl.MCTS(seconds=SECONDS, solve=True), 0.78),
]


def _agent(game, **options):
    if "PLYLAB_RUNS" not in os.environ:
        return pl.AlphaZero.pretrained(game, device="cpu", **options)
    name = "-".join(["alphazero", *re.findall(r"\b\w+\b(?!=)", repr(game).lower())])
    return pl.AlphaZero.load(Path(os.environ["PLYLAB_RUNS"], name), device="cpu", **options)


def _pace(agent, state) -> float:
    return agent.simulations / median_seconds(lambda seed: agent.choose(state, seed=seed), range(9))


def guided() -> Iterator[Row]:
    start, agent = ULTIMATE.start(), _agent(ULTIMATE, simulations=5000)
    ours, plain = _pace(agent, start), _pace(pl.MCTS(simulations=100_000), start)
    text = f"{plain / ours:.1f}: {ours:,.0f}/s against {plain:,.0f}/s"
    yield Row("Ultimate: a guided simulation, in plain ones", text, "≤ 45", plain / ours <= 45)
    agent.network.register_forward_hook(lambda *_: None)  # which only torch can call
    count = replace(agent, seconds=1).search(start).run().simulations
    yield Row("The same network through torch, under a clock", f"{count:,}/s")


def _against_bitbully(agent, solver, seed: int) -> float:
    """Moving first. BitBully picks at random among the moves that put off its loss the longest."""
    state, player, rng = FOUR.start(), agent.for_game(), np.random.default_rng([SEED, seed])
    while not state.is_over:
        if state.player == 0:
            state = state.play(player.choose(state))
        else:
            scores = solver.score_all_moves(bitbully.Board([int(m) - 1 for m in state.history]))
            best = sorted(move for move in scores if scores[move] == max(scores.values()))
            state = state.play(rng.choice(best) + 1)
    return 0.5 if state.winner is None else 1 - state.winner


def _connect_four() -> Iterator[Row]:
    agent, solver = _agent(FOUR, seconds=SECONDS), bitbully.BitBully()
    if PONS.is_dir():
        graded = pl.grade(agent, PONS / "begin-hard.csv", progress=False).summary().loc["all"]
        text = "{rate:.1%} ({low:.1%}–{high:.1%})".format(**graded)
        yield Row(
            "Connect Four, mistakes on Pons's begin-hard", text, "≤ 2.5%", graded.rate <= 0.025
        )
    else:
        yield Row("Pons's begin-hard positions", "not run: set PLYLAB_PONS to their folder")
    scores = [_against_bitbully(agent, solver, seed) for seed in range(GAMES)]
    text = "{score:.3f} ({low:.3f}–{high:.3f})".format(**pl.interval(scores))
    yield Row(
        "Connect Four, moving first against BitBully", text, "≥ 0.99", np.mean(scores) >= 0.99
    )


def clock() -> Iterator[Row]:
    """Every agent has SECONDS a move, and AlphaZero is given no other option."""
    yield from _connect_four()
    for game, rival, least in RIVALS:
        agents = [_agent(game, seconds=SECONDS), rival]
        match = pl.match(game, agents, games=GAMES, opening=2, seed=SEED, progress=False)
        is_met = match.summary().score.iloc[0] >= least
        yield Row(f"{game!r}, against {rival!r}", score_of(match)[0], f"≥ {least}", is_met)
