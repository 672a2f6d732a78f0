"""The games in notebooks/games: a user's plain Python, with its bounds checks on."""

import runpy
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nbformat
import plylab as pl
import pyspiel

from benchmarks.measure import Row, median_seconds, score_of, seconds

FOLDER = Path(__file__).parents[1] / "notebooks" / "games"
PEERS = {"Othello": "othello", "Breakthrough": "breakthrough", "Hex": "hex", "Kalah": "mancala"}
PEERS |= {"Amazons": "amazons"}
LEAST = {"Hex": 3, "Amazons": 3}  # times OpenSpiel's speed; 6 elsewhere
SIMULATIONS = {"Kalah": 100_000}  # 10,000 elsewhere


def gallery_game(name: str, *arguments):
    """The game in the file of this name."""
    return runpy.run_path(str(FOLDER / f"{name.lower()}.py"))[name.replace("_", "")](*arguments)


def _rates(name: str, state, seed: int) -> tuple[float, float]:
    count, peer = SIMULATIONS.get(name, 10_000), pyspiel.load_game(PEERS[name])
    ours = median_seconds(lambda s: pl.MCTS(simulations=count).choose(state, seed=s), range(3))
    rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
    bot = pyspiel.MCTSBot(peer, rollouts, 2.828, count, 10_000, False, seed, False)
    return count / ours, count / seconds(lambda: bot.step(peer.new_initial_state()))


def gallery() -> Iterator[Row]:
    for name in PEERS:
        state = gallery_game(name).start()
        rates = [_rates(name, state, seed) for seed in range(3)]
        ours, theirs = map(statistics.median, zip(*rates, strict=True))
        text = f"{ours:,.0f}/s, OpenSpiel {theirs:,.0f}/s: {ours / theirs:.1f}×"
        least = LEAST.get(name, 6)
        yield Row(f"{state.game!r} from the start", text, f"≥ {least}×", ours / theirs >= least)


def tile() -> Iterator[Row]:
    """2048 on the clock, with the cells of notebook 9."""
    cells = nbformat.read(FOLDER.parent / "09_gallery.ipynb", 4).cells
    heuristic, game = (
        next(c.source for c in cells if f" {name}(" in c.source) for name in ("orderly", "To2048")
    )
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "cells.py")).write_text(
            f"{heuristic}\n{game.partition('def reaches')[0]}"
        )
        names = runpy.run_path(str(path), {"pl": pl, "Twenty48": type(gallery_game("Twenty48"))})
        agent = pl.Negamax(names["orderly"], weights=(1, 1), seconds=0.01, objective="win")
        games = pl.match(names["To2048"](), [agent], games=40, seed=2048, progress=False).games
    rate, low, high = pl.interval(games.ending == "win")
    text = f"{rate:.2f} ({low:.2f}–{high:.2f})"
    yield Row("Games of 40 that make the 2048 tile, at 10 ms a move", text, "≥ 0.8", rate >= 0.8)


def learns() -> Iterator[Row]:
    """A short run of AlphaZero, then fresh games against MCTS at 200 simulations each."""
    small = {"iterations": 12, "test_games": 0}
    runs = [
        (gallery_game("Kalah"), pl.AlphaZeroConfig(**small), 400),
        (gallery_game("Pig"), pl.AlphaZeroConfig(**small), 1000),
    ]
    for game, config, games in runs:
        with tempfile.TemporaryDirectory() as folder:
            took = seconds(partial(pl.train, game, config, folder=folder, progress=False))
            agents = [pl.AlphaZero.load(folder, simulations=200), pl.MCTS(simulations=200)]
        match = pl.match(game, agents, games=games, opening=2, seed=1, progress=False)
        score, low, _ = score_of(match)
        text = f"{score} after {took:.0f} s"
        yield Row(f"AlphaZero against MCTS on {game!r}", text, "interval above 0.5", low > 0.5)
