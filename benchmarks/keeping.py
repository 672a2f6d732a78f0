"""What a folder costs a match, and loading a large tournament."""

import statistics
import tempfile
from collections.abc import Iterator

import plylab as pl

from benchmarks.measure import Row, in_new_process, seconds


def _match(games: int, folder: str | None) -> float:
    agents = [pl.MCTS(simulations=1000)] * 2
    options = {"games": games, "opening": 2, "folder": folder, "progress": False}
    return seconds(lambda: pl.match(pl.ConnectX(), agents, **options))


def keep(games: int = 400, rounds: int = 9) -> Iterator[Row]:
    _match(2, None)
    with tempfile.TemporaryDirectory() as folder:
        added = statistics.median(  # in turns, since a machine's speed drifts
            _match(games, f"{folder}/{count}") / _match(games, None) - 1 for count in range(rounds)
        )
    what = f"Time that a folder adds to {games} games of Connect Four at 1,000 simulations"
    yield Row(what, f"{added:.1%}", "< 10%", added < 0.1)


def load(games: int = 230) -> Iterator[Row]:
    agents = {f"MCTS({count})": pl.MCTS(simulations=count) for count in range(2, 62, 2)}
    with tempfile.TemporaryDirectory() as folder:
        options = {"games": games, "opening": 2, "folder": folder, "progress": False}
        total = len(pl.tournament(pl.ConnectX(), agents, **options).games)
        work = f"assert pl.load_tournament({folder!r}).ratings().games.sum() == {2 * total}"
        took, memory, _ = in_new_process("pl.load_tournament", work)
    yield Row(
        f"Loading and rating a tournament of {len(agents)} agents and {total:,} games",
        f"{took:.1f} s, {memory:.0f} MB more",
        "≤ 20 s, 300 MB",
        took <= 20 and memory <= 300,
    )
