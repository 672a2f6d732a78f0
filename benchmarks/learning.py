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
    with tempfile.TemporaryDirectory() as folder:
        config = "pl.AlphaZeroConfig(iterations=3, test_games=0)"
        work = f"pl.train(pl.ConnectX(), {config}, folder={folder!r}, progress=False)"
        peak, run = in_new_process("", work)[2], pl.load_run(folder)
    log = run.log.iloc[1:].sum()  # the first iteration compiles
    wall = log.play_seconds / run.config.batches
    yield Row("Connect Four self-play on two threads", f"{log.positions / wall:,.0f} positions/s")
    yield Row("Network evaluations", f"{log.evaluations / wall:,.0f}/s")
    yield Row("The network's share of self-play", f"{log.network_seconds / log.play_seconds:.0%}")
    yield Row("Peak memory", f"{peak:,.0f} MB", "< 4 GB", peak < 4000)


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
