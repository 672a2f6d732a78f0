"""`pl.expert` after five minutes with a game, against MCTS as it comes."""

import statistics
from collections.abc import Generator, Iterator
from contextlib import chdir
from tempfile import TemporaryDirectory
from time import perf_counter

import plylab as pl

from benchmarks.gallery import gallery_game
from benchmarks.measure import Row, score_of
from benchmarks.unseen import Clobber, Gomoku

SIX = "Kalah", "Dots_And_Boxes", "Othello", "Breakthrough", "Hex", "Amazons"
SECONDS, GAMES, SEED = 0.05, 400, 31
PLAIN, RAVE = pl.MCTS(seconds=SECONDS), pl.MCTS(seconds=SECONDS, rave=True, solve=True)
CLEAR_LEAD = pl.SPRT(elo0=0, elo1=150, alpha=0.01)


def _match(game, agent, rival, **options):
    agents = [agent, *[rival] * max(1, game.players - 1)]
    return pl.match(game, agents, opening=2, progress=False, **options)


def _rows(game, *, measure=False, games=GAMES) -> Generator[Row, None, float]:
    """Prepare, and meet both rivals. Return the score against plain MCTS.

    A clear lead answers whether it is behind, so that ends a match, unless it is to `measure`.
    """
    began, scores = perf_counter(), []
    with TemporaryDirectory() as folder, chdir(folder):  # where nothing has been kept
        agent = pl.expert(game, seconds=SECONDS, prepare=300)
    yield Row(f"{game!r}, after {perf_counter() - began:.0f} s", repr(agent))
    for rival in PLAIN, RAVE:
        match = None
        if games == GAMES and not (measure and rival is PLAIN):
            match = _match(game, agent, rival, games=100, seed=SEED + 1, stop=CLEAR_LEAD)
        if match is None or not match.verdict:
            match = _match(game, agent, rival, games=games, seed=SEED)
        text, _, high = score_of(match)
        scores.append(match.summary().score.iloc[0])
        even = 1 / max(2, game.players)
        target = f"not clearly below {even:.2f}"
        yield Row(f"against {rival!r}", f"{text} in {len(match.games)} games", target, high >= even)
    return scores[0]


def expert() -> Iterator[Row]:
    scores = []
    for game in map(gallery_game, SIX):
        scores.append((yield from _rows(game, measure=True)))
    mean = statistics.mean(scores)
    yield Row("The mean against plain MCTS", f"{mean:.3f}", "≥ 0.8", mean >= 0.8)


def other_experts() -> Iterator[Row]:
    for game in Clobber(), Gomoku(), gallery_game("Trails"), gallery_game("Pig"):
        yield from _rows(game)
    yield from _rows(gallery_game("Twenty48"), games=20)  # each of which takes a minute or two
