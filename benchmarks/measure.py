"""What the benchmarks share: clocks, fresh processes, and the rows that they report."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Row(NamedTuple):
    what: str
    measured: str
    target: str = ""
    met: bool = True


def seconds(action: Callable[[], Any]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def median_seconds(action: Callable[[int], Any], seeds: Iterable[int]) -> float:
    return statistics.median(seconds(lambda seed=seed: action(seed)) for seed in seeds)


def score_of(match: Any) -> tuple[str, float, float]:
    """The first agent's score as text, and the ends of its interval."""
    score, low, high = match.summary().iloc[0][["score", "low", "high"]]
    return f"{score:.3f} ({low:.3f}–{high:.3f})", low, high


_CHILD = """
import json, resource, sys, time
import plylab as pl
def peak():
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
{setup}
before, began = peak(), time.perf_counter()
{work}
print(json.dumps([time.perf_counter() - began, peak() - before, peak()]))
"""


def in_new_process(setup: str, work: str, **environment: str) -> tuple[float, float, float]:
    """The seconds that `work` takes, the MB that it adds, and the process's peak MB."""
    # By way of a shell that forks, since a direct child inherits this process's peak memory.
    command = [
        "sh",
        "-c",
        '"$@"; exit',
        "sh",
        sys.executable,
        "-c",
        _CHILD.format(setup=setup, work=work),
    ]
    output = subprocess.run(
        command, check=True, stdout=subprocess.PIPE, env=os.environ | environment
    )
    return tuple(json.loads(output.stdout.splitlines()[-1]))
