"""`pl.expert` after five minutes with each game of the gallery, against plain MCTS."""

import statistics
from collections.abc import Iterator
from contextlib import chdir
from tempfile import TemporaryDirectory
from time import perf_counter

import plylab as pl

from benchmarks.gallery import gallery_game
from benchmarks.measure import Row, score_of

NAMES = "Kalah", "Dots_And_Boxes", "Othello", "Breakthrough", "Hex", "Amazons"
SECONDS, GAMES, SEED = 0.05, 400, 31


def expert() -> Iterator[Row]:
    scores = []
    for game in map(gallery_game, NAMES):
        began = perf_counter()
        with TemporaryDirectory() as folder, chdir(folder):  # where nothing has been kept
            agent = pl.expert(game, seconds=SECONDS, prepare=300)
        what = f"{game!r}, after {perf_counter() - began:.0f} s: {agent!r}"
        agents = [agent, pl.MCTS(seconds=SECONDS)]
        match = pl.match(game, agents, games=GAMES, opening=2, seed=SEED, progress=False)
        text, _, high = score_of(match)
        scores.append(match.summary().score.iloc[0])
        yield Row(what, text, "not clearly below 0.5", high >= 0.5)
    mean = statistics.mean(scores)
    yield Row("The mean of these", f"{mean:.3f}", "≥ 0.8", mean >= 0.8)
