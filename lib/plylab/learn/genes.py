"""Chromosomes of bounded integer and real genes, and DEAP's operators on them."""

import random
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from numbers import Integral
from typing import Any

from deap import base, tools

from plylab.errors import InputError, number, one_of

Range = tuple[Any, Any]
_lock = threading.Lock()


class Fitness(base.Fitness):
    weights = (1.0,)


class Individual(list[Any]):
    """An ordinary class, where DEAP's `creator` would make one that workers do not have."""

    def __init__(self, genes: Any = ()) -> None:
        super().__init__(genes)
        self.fitness = Fitness()


class Generator:
    """A seeded generator, lent to DEAP, which draws from the global one."""

    def __init__(self, seed: int) -> None:
        self._state = random.Random(seed).getstate()

    @contextmanager
    def lent(self) -> Iterator[None]:
        with _lock:
            callers = random.getstate()
            random.setstate(self._state)
            try:
                yield
            finally:
                self._state = random.getstate()
                random.setstate(callers)


def check_ranges(genes: Any) -> list[Range]:
    """Return `genes`, provided it is a (low, high) pair for each of one or more genes."""
    if not isinstance(genes, Sequence) or not genes:
        raise InputError(
            f"genes={genes!r} will not do: give (low, high) for each, as [(1, 50)] * 4"
        )
    for pair in genes:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"the gene {pair!r} is no range: give (low, high), as (1, 50)")
        if number("low", pair[0]) > number("high", pair[1]):
            raise InputError(f"the range {tuple(pair)} is empty: give the lower end first")
    return [(low, high) for low, high in genes]


def _is_integer(span: Range) -> bool:
    return all(isinstance(end, Integral) for end in span)


def _draw(span: Range) -> Any:
    return random.randint(*span) if _is_integer(span) else random.uniform(*span)


def _redraw(individual: Individual, ranges: list[Range]) -> tuple[Individual]:
    index = random.randrange(len(ranges))
    individual[index] = _draw(ranges[index])
    return (individual,)


def _roulette(individuals: list[Individual], k: int) -> Any:
    """DEAP's wheel picks nobody when no game was won."""
    won = any(individual.fitness.values[0] for individual in individuals)
    return (tools.selRoulette if won else tools.selRandom)(individuals, k)


def _bounded(ranges: list[Range], operator: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*individuals: Individual) -> Any:
        children = operator(*individuals)
        for child in children:
            for index, (low, high) in enumerate(ranges):
                gene = min(max(child[index], low), high)
                child[index] = round(gene) if _is_integer((low, high)) else float(gene)
        return children

    return apply


def toolbox(ranges: list[Range], selection: str, crossover: str, mutation: str) -> Any:
    """DEAP's toolbox, with operators that never leave the ranges."""
    selections = {"tournament": partial(tools.selTournament, tournsize=3), "roulette": _roulette}
    uniform = partial(tools.cxUniform, indpb=0.5)
    crossovers = {
        "uniform": uniform,
        "one_point": tools.cxOnePoint if len(ranges) > 1 else uniform,
        "two_point": tools.cxTwoPoint if len(ranges) > 1 else uniform,
        "blend": partial(tools.cxBlend, alpha=0.3),
    }
    # A step of much less than 1 would round back to the integer that it came from.
    spreads = [max((high - low) / 10, int(_is_integer((low, high)))) for low, high in ranges]
    mutations = {
        "gaussian": partial(tools.mutGaussian, mu=0, sigma=spreads, indpb=0.5),
        "redraw": partial(_redraw, ranges=ranges),
    }
    box = base.Toolbox()
    box.register("individual", lambda: Individual(map(_draw, ranges)))
    box.register("population", tools.initRepeat, list, box.individual)
    box.register("select", selections[one_of("selection", selection, selections)])
    box.register("mate", _bounded(ranges, crossovers[one_of("crossover", crossover, crossovers)]))
    box.register("mutate", _bounded(ranges, mutations[one_of("mutation", mutation, mutations)]))
    return box
