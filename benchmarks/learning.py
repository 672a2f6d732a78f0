"""Evolution and self-play."""

import tempfile
from collections.abc import Iterator

import plylab as pl

from benchmarks.measure import Row, in_new_process
from benchmarks.solver import PONS


def evolve() -> Iterator[Row]:
    took = in_new_process("", "pl.evolve(pl.ConnectX(), seed=0, progress=False)")[0]
    yield Row(
        "`pl.evolve(pl.ConnectX())`, compilation included", f"{took:.1f} s", "< 45 s", took < 45
    )


def selfplay() -> Iterator[Row]:
    """Three iterations of the default recipe."""
    for game in (pl.ConnectX(), pl.UltimateTicTacToe()):
        with tempfile.TemporaryDirectory() as folder:
            config = "pl.AlphaZeroConfig(iterations=3, window=3, test_games=0)"
            peak = in_new_process(
                "", f"pl.train(pl.{game!r}, {config}, folder={folder!r}, progress=False)"
            )[2]
            run = pl.load_run(folder)
        log = run.log.iloc[1:].sum()  # the first iteration compiles
        wall = log.play_seconds / run.config.batches
        text = (
            f"{log.positions / wall:,.0f} positions/s, "
            f"{log.evaluations / wall:,.0f} evaluations/s, "
            f"{log.network_seconds / log.play_seconds:.0%} in the network, {peak:,.0f} MB"
        )
        yield Row(f"{game!r}: self-play on two threads", text, "< 4 GB", peak < 4000)


def pons() -> Iterator[Row]:
    agent = pl.AlphaZero.pretrained(pl.ConnectX(), simulations=600)
    for path in sorted(PONS.glob("*.csv")):
        limit = {"easy": 0.005, "medium": 0.04, "hard": 0.1}[path.stem.split("-")[1]]
        rate, low, high = (
            pl.grade(agent, path, progress=False).summary().loc["all", ["rate", "low", "high"]]
        )
        yield Row(
            f"The Connect Four network's mistakes on {path.stem}",
            f"{rate:.1%} ({low:.1%}–{high:.1%})",
            f"≤ {limit:.1%}",
            rate <= limit,
        )
