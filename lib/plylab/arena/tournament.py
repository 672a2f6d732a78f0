"""A round robin, and ratings from it."""

import itertools
import math
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from html import escape
from typing import Any

import choix
import numpy as np
import pandas as pd

from plylab.agents.base import FunctionAgent, check_seed
from plylab.arena import jobs
from plylab.arena.match import Match, named_agents, prepare
from plylab.arena.referee import LOCKSTEP, Referee, Result
from plylab.errors import InputError, one_of, whole
from plylab.games.base import Game, require_game
from plylab.jit.decorators import Array
from plylab.jit.rng import derive

ELO = 400 / math.log(10)
PRIOR = 0.25  # each pair also shares half a game, which keeps an unbeaten agent's rating finite


def _duels(match: Match, names: list[str]) -> Array:
    """`[sample, i, j]`: how often agent i finished ahead of j, in each independent sample.

    With three players, the winner is ahead of both others, who are not compared.
    """
    samples: dict[Any, Array] = {}
    results = match._results
    if match._repeats:
        results = list({(result.seating, result.moves): result for result in results}.values())
    for result in results:
        shared = match._set_of(result) if match._referee.opening else result.number
        key = match._opening_of(result) if match._repeats else shared
        counts = samples.setdefault(key, np.zeros((len(names), len(names))))
        seated = [names.index(match._names[agent]) for agent in result.seating]
        for seat, other in itertools.permutations(range(len(seated)), 2):
            counts[seated[seat], seated[other]] += result.reward(seat)
    return np.array(list(samples.values())).reshape(-1, len(names), len(names))


class Tournament:
    """The matches of a round robin. `pl.tournament` makes one."""

    def __init__(
        self, names: list[str], matches: list[Match], seed: int, interrupted: bool
    ) -> None:
        self._names, self._seed, self._interrupted = names, seed, interrupted
        self.matches = {tuple(match._names): match for match in matches}

    @property
    def games(self) -> pd.DataFrame:
        """All games, as in `match.games`."""
        return pd.concat([match.games for match in self.matches.values()], ignore_index=True)

    @property
    def notices(self) -> list[str]:
        """What a reader of the figures must know: repeated games, forfeits, an interruption."""
        notices = ["Interrupted: these are the games that finished."] * self._interrupted
        for names, match in self.matches.items():
            notices += [f"{' vs '.join(names)}: {notice}" for notice in match.notices]
        return notices

    def cross_table(self) -> pd.DataFrame:
        """The row agent's mean score in the games in which it met the column agent."""
        rows = [
            (name, rival, result.reward(result.seating.index(agent)))
            for names, match in self.matches.items()
            for (agent, name), (_, rival) in itertools.permutations(enumerate(names), 2)
            for result in match._results
        ]
        scores = pd.DataFrame(rows, columns=["agent", "against", "score"])
        table = scores.pivot_table("score", "agent", "against")
        return table.reindex(index=self._names, columns=self._names)

    def ratings(self, *, anchor: str | None = None, resamples: int = 400) -> pd.DataFrame:
        """A row an agent, best first: `elo` with a 95% interval, and the `seconds` it takes a move.

        The fit is Bradley and Terry's. The mean rating is 0, or else that of `anchor`. The interval
        comes from a Bayesian bootstrap in which games that share an opening are one sample.
        """
        one_of("anchor", anchor, [None, *self._names])
        samples = np.concatenate([_duels(match, self._names) for match in self.matches.values()])
        pairs, rng = 1 - np.eye(len(self._names)), np.random.default_rng(self._seed)

        def fit(weights: Array, prior: Any) -> Array:
            counts = np.tensordot(weights, samples, 1) + prior * pairs
            strengths = choix.ilsr_pairwise_dense(counts, max_iter=10_000, tol=1e-6)
            return ELO * (
                strengths - (0 if anchor is None else strengths[self._names.index(anchor)])
            )

        elo = fit(np.ones(len(samples)), PRIOR)
        resampled = [
            fit(
                rng.exponential(size=len(samples)),
                rng.gamma(PRIOR, size=pairs.shape).clip(PRIOR / 10),
            )
            for _ in range(whole("resamples", resamples, 20))
        ]
        low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
        bounds = {"elo": elo, "low": np.minimum(low, elo), "high": np.maximum(high, elo)}
        table = pd.DataFrame(bounds, pd.Index(self._names, name="agent")).join(self._effort())
        return table.sort_values("elo", ascending=False)

    def _effort(self) -> pd.DataFrame:
        rows = [
            (names[agent], result.reward(seat), result.seconds[seat], result.turns[seat])
            for names, match in self.matches.items()
            for result in match._results
            for seat, agent in enumerate(result.seating)
        ]
        table = pd.DataFrame(rows, columns=["agent", "score", "seconds", "turns"])
        each = table.assign(pace=table.seconds / table.turns).groupby("agent")
        seconds = each.pace.median()  # so that a pause to compile or collect garbage does not count
        return pd.DataFrame({"games": each.size(), "score": each.score.mean(), "seconds": seconds})

    def __repr__(self) -> str:
        return "\n".join([self.ratings().to_string(), *self.notices])

    def _repr_html_(self) -> str:
        return self.ratings().to_html() + "".join(f"<p>{escape(n)}</p>" for n in self.notices)


def _play(
    referees: list[Referee], parts: Sequence[tuple[int, range]]
) -> Iterator[tuple[int, list[Result]]]:
    for index, numbers in parts:
        yield index, list(referees[index](numbers))


def tournament(
    game: Game,
    agents: Any,
    *,
    games: int = 100,
    seed: int | None = 0,
    opening: int = 0,
    executor: Executor | None = None,
    progress: bool = True,
) -> Tournament:
    """Play a match of `games` for every pair of agents, or every trio in a game of three.

    The options are those of `pl.match`. Interrupt returns the games that have finished.
    """
    named, seed = named_agents(require_game(game), agents), check_seed(seed)
    if len(named) < game.players:
        raise InputError(
            f"{game!r} needs at least {game.players} agents and got {len(named)}: add some"
        )
    tables, referees, parts = list(itertools.combinations(named, game.players)), [], []
    for index, names in enumerate(tables):
        referee, numbers = prepare(
            game, map(named.__getitem__, names), games, derive(seed, index), opening, None
        )
        size = LOCKSTEP if referee.batch else len(referee.seatings)
        referees.append(referee)
        parts += [(index, numbers[start : start + size]) for start in range(0, len(numbers), size)]
    for agent in named.values():
        if not isinstance(agent, FunctionAgent):
            with suppress(Exception):  # compile off the clock; a fault will show as a forfeit
                agent._move(game.start(), seed)
    played, interrupted = jobs.run(
        partial(_play, referees), parts, executor, unit="set" if progress else None
    )
    matches = [
        Match(
            referee,
            list(names),
            [r for at, results in played if at == index for r in results],
            False,
        )
        for index, (referee, names) in enumerate(zip(referees, tables, strict=True))
    ]
    result = Tournament(list(named), matches, seed, interrupted)
    if result.notices:
        warnings.warn("\n".join(result.notices), stacklevel=2)
    return result
