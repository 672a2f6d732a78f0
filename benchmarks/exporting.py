"""The exported AlphaZero agent, in Kaggle's own environment."""

import random
import tempfile
from collections.abc import Iterator

import plylab as pl

from benchmarks.measure import Row


def kaggle(games: int = 100, timed_games: int = 3) -> Iterator[Row]:
    """From each seat against `negamax`: with the default budget, and with all of the clock."""
    from kaggle_environments import make

    for budget, count in (({"simulations": 200}, games), ({"seconds": 2}, timed_games)):
        agent, ((option, value),) = pl.AlphaZero.pretrained(pl.ConnectX(), **budget), budget.items()
        what, longest, faults = f"Exported with `{option}={value}`", 0.0, 0
        with tempfile.TemporaryDirectory() as folder:
            path = str(pl.kaggle.export(agent, f"{folder}/submission.py"))
            for seat, place in enumerate(("first", "second")):
                scores = []
                for number in range(count):
                    random.seed(2 * number + seat)  # negamax breaks its ties with this generator
                    env = make("connectx")
                    end = env.run([path, "negamax"][:: 1 - 2 * seat])[-1][seat]
                    faults += end.status != "DONE"
                    scores.append((end.reward + 1) / 2 if end.status == "DONE" else 0)
                    moves = (log[seat].get("duration", 0) for log in env.logs if log)
                    longest = max(longest, *moves)
                score, low, high = pl.interval(scores)
                yield Row(
                    f"{what}, moving {place} against `negamax`, {count} games",
                    f"{score:.3f} ({low:.3f}–{high:.3f})",
                    "≥ 0.98",
                    score >= 0.98,
                )
        yield Row(f"{what}: time-outs and errors", str(faults), "0", not faults)
        yield Row(f"{what}: its longest move", f"{longest:.2f} s", "< 2 s", longest < 2)
