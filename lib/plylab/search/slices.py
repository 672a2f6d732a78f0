"""Spending a budget in slices, since compiled code hears neither the clock nor Interrupt."""

from collections.abc import Callable, Iterator
from math import inf
from time import perf_counter

from plylab.jit.control import poll

SLICE = 0.015  # seconds
MOST_SIMULATIONS = 2_000_000_000


def slices(
    simulate: Callable[[int], bool], simulations: int | None, seconds: float | None, size: int = 1
) -> Iterator[None]:
    """Yield after each `simulate(count)`, until the budget is spent or that returns True.

    A counted budget begins with a slice of `size`, and the slices grow to about SLICE seconds.
    """
    left, end = simulations or MOST_SIMULATIONS, inf
    if seconds is not None:
        simulate(0)  # compile before the clock starts
        size, end = 1, perf_counter() + seconds
    while True:
        poll()
        count, began = size if size < left else left, perf_counter()
        is_settled = simulate(count)
        yield
        left -= count
        if is_settled or not left or (now := perf_counter()) >= end:
            return
        pace = count / max(now - began, 1e-6)
        size = max(1, min(8 * count, int(pace * min(SLICE, 0.7 * (end - now)))))
