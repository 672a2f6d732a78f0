"""Cores, small searches, large ones, and how soon a search stops."""

import _thread
import signal
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import plylab as pl
from plylab.search import uct
from plylab.search.uct_memory import SLOTS, new_tree

from benchmarks.measure import Row, in_new_process, median_seconds, seconds

GAMES = [pl.ConnectX(), pl.UltimateTicTacToe(), pl.Y(11), pl.Hadron(7), pl.Cube()]


def _match(game, simulations: int, games: int, workers: int):
    agents = [pl.MCTS(simulations=simulations)] * game.players
    with ThreadPoolExecutor(workers) as pool:
        return pl.match(game, agents, games=games, executor=pool, progress=False)


def cores() -> Iterator[Row]:
    _match(GAMES[0], 10, 2, 1)
    one, two = (
        median_seconds(lambda _, n=n: _match(GAMES[0], 10_000, 40, n), range(3)) for n in (1, 2)
    )
    yield Row(
        "Connect Four match at 10,000 simulations, two threads against one",
        f"{one / two:.2f}×",
        "≥ 1.7×",
        one / two >= 1.7,
    )


def _compiled_seconds(game, moves: list[str]) -> float:
    """The time of 100 simulations in each position of these games, less that of an empty call."""
    total = 0.0
    for state in (state for text in moves for state in game.position(text).line()[:-1]):
        tree = new_tree(len(game.moves), len(state.position), 101 * len(game.moves) + 1, 0)
        common = (state.rules, tree, pl.MCTS().options_in(state.game), state.position, state.player)
        uct.simulate(*common, 0)
        began = time.perf_counter()
        uct.simulate(*common, 0)
        between = time.perf_counter()
        uct.simulate(*common, 100)
        total += time.perf_counter() - between - (between - began)
    return total


def small() -> Iterator[Row]:
    for game in GAMES:
        moves = list(_match(game, 100, 200, 1).games.moves)
        outside = 1 - statistics.median(  # in turns, since a machine's speed drifts
            _compiled_seconds(game, moves) / seconds(lambda game=game: _match(game, 100, 200, 1))
            for _ in range(9)
        )
        yield Row(
            f"{game!r}: a match's time outside the compiled search, 100 simulations",
            f"{outside:.0%}",
            "< 50%",
            outside < 0.5,
        )


def _tenfold(work: str, count: int) -> tuple[float, float, float]:
    """How many times longer ten times `count` takes, and the MB that each adds."""
    setup = "game = pl.ConnectX(); pl.match(game, [pl.MCTS(simulations=9)] * 2, games=2).games"
    runs = [[in_new_process(setup, work.format(n * count)) for n in (1, 10)] for _ in range(3)]
    (time1, memory1, _), (time10, memory10, _) = np.median(runs, axis=0)
    return time10 / time1, memory1, memory10


def _selections(simulations: int) -> int:
    """The steps down the tree that a search takes in all. Each is a visit to a node."""
    tree = pl.MCTS().search(GAMES[0].start(), seed=0).run(simulations).arrays[0]
    return int(tree.nodes["visits"][1 : tree.tally[SLOTS]].sum())


def large() -> Iterator[Row]:
    search = "pl.MCTS(simulations={}).choose(game.start(), seed=0)"
    match = "pl.match(game, [pl.MCTS(simulations=100)] * 2, games={}, progress=False).games"
    steps = _selections(10_000_000) / _selections(1_000_000)  # a larger tree is also deeper
    for what, work, count, growth in (
        (f"simulations, which take {steps:.1f}× the steps in the tree", search, 1_000_000, steps),
        ("games", match, 2000, 10),
    ):
        slower, memory1, memory10 = _tenfold(work, count)
        yield Row(
            f"Connect Four, ten times {count:,} {what}",
            f"time {slower:.1f}×, memory {memory1:.0f} → {memory10:.0f} MB",
            "as the work, give or take a tenth",
            slower <= 1.1 * growth and memory10 <= 11 * max(memory1, 5),
        )
    peak = in_new_process(
        "", "pl.MCTS(simulations=8_000_000, rave=True, exploration=9).choose(pl.Y(11).start())"
    )[2]
    yield Row(
        "Peak memory of a process whose uncapped tree is full, with RAVE",
        f"{peak:.0f} MB",
        "< 1 GB",
        peak < 1000,
    )


def interrupt() -> Iterator[Row]:
    signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # a background job starts with it ignored
    start, late = pl.Y(26).start(), pl.Y(3).start()
    searches = {
        "MCTS": lambda state, budget: pl.MCTS(seconds=budget).choose(state),
        "solve": lambda state, budget: pl.solve(state, seconds=max(budget, 1)),
        "MinMax": lambda state, budget: pl.MinMax(20).choose(state),
        "match": lambda state, budget: pl.match(state.game, [pl.MCTS(seconds=budget)] * 2, games=2),
    }
    for name, search in searches.items():
        search(late, 0.01)
        threading.Timer(1, _thread.interrupt_main).start()
        began = time.perf_counter()
        with suppress(KeyboardInterrupt):
            search(start, 100)
        delay = time.perf_counter() - began - 1
        yield Row(f"Interrupt stops {name}", f"{1000 * delay:.0f} ms", "≤ 0.5 s", delay <= 0.5)


def evilbot() -> Iterator[Row]:
    state = pl.Y(11).start()
    pl.EvilBot(simulations=1).choose(state)
    for budget in (4.8, 0.1):
        search = pl.EvilBot(seconds=budget).search(state, seed=0)
        took = seconds(search.run)
        text = f"{took:.4f} s, {search.simulations:,} simulations, {search.nodes:,} nodes"
        yield Row(
            f"EvilBot's move of {budget} s",
            text,
            "within 5%, ≤ 300,000 nodes",
            abs(took / budget - 1) <= 0.05 and search.nodes <= 300_000,
        )
