"""A genetic algorithm that tunes an agent's parameters by its wins against fixed opponents."""

import random
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from deap import algorithms, base, tools

from plylab.agents.baselines import Greedy, KaggleNegamax, Random, RuleBased
from plylab.agents.seven_row import SevenRow
from plylab.arena import schedule
from plylab.arena.intervals import wilson
from plylab.arena.referee import who_raised
from plylab.arena.schedule import Fixture, fixture_for, named_agents
from plylab.authoring import Game
from plylab.core import Agent, as_agent, check_seed, require_game
from plylab.errors import InputError, number, one_of, whole
from plylab.games.connectx import ConnectX
from plylab.jit import derive
from plylab.jobs import running
from plylab.jobs.interrupts import leaving

Genes = tuple[Any, ...]
Tally = tuple[int, int]  # wins and games
BREEDING, FITNESS, PLAYOFF = range(3)  # labels that keep the uses of the seed apart
Range = tuple[Any, Any]
_lock = threading.Lock()


@dataclass(frozen=True, repr=False)
class Evolution:
    """What `pl.evolve` found.

    best, genes: the champion as an agent, and its genes.
    log: a row a generation: the `mean`, `std`, `min` and `max` of the fitness.
    individuals: a row for each individual of each generation, with its genes and fitness.
    finalists: the fittest individuals, with the `fitness` that got them there and their `win_rate`
        in the playoff, the champion first. Until then it is empty, and `best` is the fittest.
    partial: whether it is still running or was interrupted, so that no playoff chose `best`.
    """

    best: Agent
    genes: Genes
    log: pd.DataFrame
    individuals: pd.DataFrame
    finalists: pd.DataFrame
    partial: bool = False

    def __repr__(self) -> str:
        if self.partial:
            return (
                f"<Partial evolution of {len(self.log)} generations, with no playoff: the fittest "
                f"genes so far are {self.genes}>"
            )
        return f"<Evolution of {len(self.log)} generations: the best genes are {self.genes}>"


@dataclass(frozen=True)
class _Trial:
    """Counts wins against the opponents. All who are tried with one seed get the same luck."""

    game: Game
    agent: Callable[[Genes], Any]
    opponents: list[Agent]
    opening: int

    def wins(self, entrants: list[Genes], games: int, seed: int, executor: Any) -> list[Tally]:
        """The wins and the games of each entrant."""
        matches = {
            genes: list(self._fixtures(genes, games, seed)) for genes in dict.fromkeys(entrants)
        }
        try:
            schedule.play([fixture for own in matches.values() for fixture in own], executor, False)
        except Exception as error:
            error.__notes__ = [f"This happened with the genes {n}." for n in who_raised(error)]
            raise
        return [self._tally(genes, matches[genes]) for genes in entrants]

    def _fixtures(self, genes: Genes, games: int, seed: int) -> Iterator[Fixture]:
        agent, players = as_agent(self.agent(genes), self.game), self.game.players
        for index, rival in enumerate(self.opponents):
            seated = {str(seat): rival if seat else agent for seat in range(players)}
            fixture = fixture_for(self.game, seated, games, derive(seed, index), self.opening)
            fixture.referee = replace(fixture.referee, names=(str(genes),) * players)
            yield fixture

    def _tally(self, genes: Genes, fixtures: list[Fixture]) -> Tally:
        games = [game for fixture in fixtures for game in fixture.results.values()]
        for game in (game for game in games if game.culprit is not None):
            who = "an opponent" if game.culprit else "the agent"
            raise InputError(f"with the genes {genes}, {who} forfeited by {game.reason}")
        return sum(game.reward(game.seating.index(0)) == 1 for game in games), len(games)


def _seven_row(genes: Genes) -> Agent:
    return SevenRow(weights=genes)


def _entry(
    game: Game, agent: Any, genes: Any, opponents: Any, opening: int
) -> tuple[_Trial, list[Range]]:
    """What is tuned and against whom, with Connect X's defaults filled in."""
    if require_game(game).players == 1:
        opponents = [Random()]  # who takes no seat
    if not isinstance(game, ConnectX) and (agent is None or opponents is None):
        raise InputError(
            f"the defaults are for Connect X: on {game!r}, give agent=, genes= and opponents="
        )
    if agent is not None and (genes is None or not callable(agent)):
        raise InputError("agent= takes a function from genes to an agent, and genes= their ranges")
    ranges = check_ranges([(1, 50)] * 4 if genes is None else genes)
    rivals = [Random(), KaggleNegamax(), Greedy(), RuleBased()] if opponents is None else opponents
    trial = _Trial(game, agent or _seven_row, list(named_agents(game, rivals).values()), opening)
    if not trial.opponents:
        raise InputError("opponents= is empty: give at least one")
    for ends in zip(*ranges, strict=True):
        as_agent(trial.agent(ends), game)
    return trial, ranges


def _named(genes: Sequence[Any]) -> dict[str, Any]:
    return {f"gene{index}": gene for index, gene in enumerate(genes, 1)}


@leaving()
def evolve(
    game: Game,
    *,
    agent: Callable[[Genes], Any] | None = None,
    genes: Sequence[Range] | None = None,
    opponents: Any = None,
    games: int = 10,
    opening: int = 0,
    population: int = 30,
    generations: int = 20,
    selection: str = "tournament",
    crossover: str = "uniform",
    crossover_rate: float = 0.7,
    mutation: str = "gaussian",
    mutation_rate: float = 0.5,
    elitism: int = 2,
    finalists: int = 12,
    playoff_games: int = 200,
    seed: int | None = 0,
    executor: Executor | None = None,
    on_progress: Callable[[Evolution], object] | None = None,
    progress: bool = True,
) -> Evolution:
    """Evolve an agent's genes with DEAP; by default, `SevenRow`'s four weights in 1–50.

    agent, genes: a function from genes to an agent, and a (low, high) range for each gene. Two
        integers make an integer gene.
    opponents, games, opening: fitness is the wins in `games` against each, as in `pl.match`.
    selection: "tournament" or "roulette".
    crossover: "uniform", "one_point", "two_point" or "blend", for `crossover_rate` of the pairs.
    mutation: "gaussian" (some genes) or "redraw" (one gene), for `mutation_rate` of the children.
    elitism: so many of the fittest pass unchanged, though they too are measured again.
    finalists, playoff_games: the hall of fame plays fresh games, which pick the champion.
    on_progress: called with the evolution so far after each generation; see `pl.LiveCurves`.

    After Interrupt, `pl.interrupted()` gives what was found so far.
    """
    trial, ranges = _entry(game, agent, genes, opponents, whole("opening", opening, 0))
    box, seed = toolbox(ranges, selection, crossover, mutation), check_seed(seed)
    whole("elitism", elitism, 0, whole("population", population, 2) - 1)
    crossover_rate = number("crossover_rate", crossover_rate, 0, 1)
    mutation_rate = number("mutation_rate", mutation_rate, 0, 1)
    whole("generations", generations, 1)
    whole("playoff_games", playoff_games, 1)
    fame, logbook = tools.HallOfFame(whole("finalists", finalists, 1)), tools.Logbook()
    statistics = tools.Statistics(lambda individual: individual.fitness.values[0])
    for name in ("mean", "std", "min", "max"):
        statistics.register(name, getattr(np, name))
    generator, everyone = Generator(derive(seed, BREEDING)), list[dict[str, Any]]()

    def measure(entrants: Sequence[Any], games: int, seed: int) -> list[Tally]:
        return trial.wins(list(map(tuple, entrants)), games, seed, executor)

    def found(champion: Sequence[Any], playoff: Sequence[dict[str, Any]] = ()) -> Evolution:
        tables = pd.DataFrame(logbook), pd.DataFrame(everyone), pd.DataFrame(playoff)
        best = as_agent(trial.agent(tuple(champion)))
        return Evolution(best, tuple(champion), *tables, partial=not playoff)

    with leaving(lambda: found(fame[0]) if fame else None):
        with generator.lent():
            living = box.population(population)
        with running.progress_bar(generations, "generation", progress) as bar:
            for generation in range(generations):
                results = measure(living, games, derive(seed, FITNESS, generation))
                for individual, (wins, _) in zip(living, results, strict=True):
                    individual.fitness.values = (wins,)
                    everyone.append(
                        {"generation": generation, **_named(individual), "fitness": wins}
                    )
                fame.update(living)
                logbook.record(generation=generation, **statistics.compile(living))
                with generator.lent():
                    parents = box.select(living, population - elitism)
                    children = algorithms.varAnd(parents, box, crossover_rate, mutation_rate)
                living = [*map(box.clone, tools.selBest(living, elitism)), *children]
                bar.update()
                if on_progress is not None:
                    on_progress(found(fame[0]))
        results = measure(fame, playoff_games, derive(seed, PLAYOFF))
    ranking = sorted(zip(fame, results, strict=True), key=lambda entry: -entry[1][0])
    playoff = [
        {**_named(finalist), "fitness": finalist.fitness.values[0], "win_rate": wins / played}
        | dict(zip(("low", "high"), wilson(wins / played, played), strict=True))
        for finalist, (wins, played) in ranking
    ]
    return found(ranking[0][0], playoff)


# Chromosomes of bounded integer and real genes, and DEAP's operators on them.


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
