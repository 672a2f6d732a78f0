"""A match: many games between the same agents, in every seating."""

import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import asdict, replace
from functools import cached_property
from html import escape
from os import PathLike
from typing import Any

import pandas as pd

from plylab.arena import keeping, schedule
from plylab.arena.conditions import Conditions, suite
from plylab.arena.game_rows import conditions_in
from plylab.arena.referee import ORDER, Referee, Result
from plylab.arena.schedule import Fixture
from plylab.arena.scoresheet import Scoresheet
from plylab.arena.sprt import SPRT, Evidence
from plylab.core.adapters import as_agent
from plylab.core.agent import Agent, check_seed
from plylab.core.game import Game, require_game
from plylab.core.outcomes import LONGEST_GAME
from plylab.core.state import State
from plylab.errors import InputError, one_of, whole
from plylab.files import as_path
from plylab.jit.rng import derive
from plylab.jobs.interrupts import leaving

MOST_GAMES = 10_000_000
ERRORS = ("raise", "forfeit")


def named_agents(game: Game, agents: Any) -> dict[str, Agent]:
    """Agents by name, from a list or a dict. Namesakes in a list are numbered."""
    if isinstance(agents, Mapping):
        return {str(name): as_agent(agent, game) for name, agent in agents.items()}
    if not isinstance(agents, Iterable) or isinstance(agents, str):
        raise InputError(f"{agents!r} is no list of agents: give a list, or a dict by name")
    named: dict[str, Agent] = {}
    for agent in (as_agent(player, game) for player in agents):
        names = (agent.name, *(f"{agent.name} #{count}" for count in range(2, len(named) + 3)))
        named[next(name for name in names if name not in named)] = agent
    return named


def with_progress(table: pd.DataFrame, played: Any, planned: Any) -> pd.DataFrame:
    """A table of partial results, with the games behind each row and those that were to be."""
    counts = pd.DataFrame({"played": played, "planned": planned}, table.index)
    return pd.concat([table, counts], axis=1).rename_axis(columns=table.columns.name)


class Match:
    """The games of a match, and what they show. `pl.match` makes one."""

    def __init__(
        self,
        conditions: Conditions,
        names: list[str],
        results: list[Result],
        planned: int = 0,
        stop: SPRT | None = None,
    ) -> None:
        self._test, samples = stop and Evidence(stop, conditions.players), None
        if self._test:  # it ends the match at its verdict, and counts no set that follows a gap
            decided = self._test.follow({r.number: r for r in results}, conditions, planned)
            results, samples = results[: self._test.sets * conditions.set_size], self._test.samples
            planned = len(results) if decided else planned
        self.sheet = Scoresheet(conditions, names, results, planned, samples)

    @property
    def partial(self) -> bool:
        """Whether Interrupt cut the match short. If so, its tables have a column `planned`."""
        return len(self.sheet.results) < self.sheet.planned

    @property
    def game(self) -> Game:
        """The game that was played."""
        return self.sheet.conditions.game

    @property
    def verdict(self) -> bool | None:
        """Of the test in `stop=`: True for `elo1`, False for `elo0`, and None if it has none."""
        return self._test.verdict if self._test else None

    @property
    def evidence(self) -> pd.DataFrame | None:
        """The test's log-likelihood ratio and its bounds, by games played. None without a test."""
        if not self._test:
            return None
        games = [(count + 1) * self.sheet.conditions.set_size for count in self._test.samples]
        table = pd.DataFrame(
            {"llr": [0.0, *self._test.ratios]}, pd.Index([0, *games], name="games")
        )
        return table.assign(lower=self._test.test.bounds[0], upper=self._test.test.bounds[1])

    @cached_property
    def games(self) -> pd.DataFrame:
        """A row a game: who sat where, the moves, who won, how it ended and each seat's score."""
        conditions, results = self.sheet.conditions, self.sheet.results
        seats, rows = range(conditions.players), []
        for result in results:
            sitting, winner = [self.sheet.names[agent] for agent in result.seating], result.winner
            moves = conditions.history(result.number, result.moves)
            rows.append(
                (
                    self.sheet.set_of(result),
                    *sitting,
                    " ".join(moves),
                    len(moves),
                    winner,
                    None if winner is None else sitting[winner],
                    result.ending,
                    None if result.forfeiter is None else sitting[result.forfeiter],
                    result.reason,
                    *map(result.reward, seats),
                )
            )
        columns = ["set", *(f"seat{seat}" for seat in seats), "moves", "plies", "winner"]
        columns += ["winner_name", "ending", "forfeiter", "reason"]
        columns += [f"score{seat}" for seat in seats]
        index = pd.Index([result.number for result in results], name="number")
        table = pd.DataFrame(rows, index, columns).astype({"winner": "Int64"})
        table = table.assign(**conditions.label)
        if conditions.diagrams:
            table["diagram"] = [conditions.diagrams[conditions.start_of(n)] for n in index]
        return table.assign(planned=self.sheet.planned) if self.partial else table

    @property
    def records(self) -> pd.DataFrame:
        """`games`, with seeds and openings, and each seat's time, turns and simulations."""
        sheet, results = self.sheet, self.sheet.results
        openings = (sheet.conditions.history(r.number, sheet.opening_of(r)) for r in results)
        efforts = {
            f"{name}{seat}": [getattr(result, name)[seat] for result in results]
            for name in ("seconds", "turns", "simulations")
            for seat in range(sheet.conditions.players)
        }
        seeds = [result.seed for result in results]
        return self.games.assign(seed=seeds, opening=list(map(" ".join, openings)), **efforts)

    def summary(self) -> pd.DataFrame:
        """A row an agent: wins, draws, losses, and the mean score with its 95% interval.

        A forfeit is a loss, and if there are any, a column counts them. When one of three or more
        forfeits, the others share a draw.
        """
        seats = range(self.sheet.conditions.players)
        rows = [self.sheet.tally(agent, seats) for agent in seats]
        return self._marked(pd.DataFrame(rows, pd.Index(self.sheet.names, name="agent")), 1)

    def by_seat(self) -> pd.DataFrame:
        """The same figures for each agent in each seat."""
        seats = range(self.sheet.conditions.players)
        rows = [self.sheet.tally(agent, [seat]) for agent in seats for seat in seats]
        index = pd.MultiIndex.from_product([self.sheet.names, seats], names=["agent", "seat"])
        return self._marked(pd.DataFrame(rows, index), len(seats))

    def _marked(self, table: pd.DataFrame, share: int) -> pd.DataFrame:
        """A table that shows it if the match is a test, or partial. A row has 1/`share` of it."""
        table = table.assign(interval="sequential") if self._test else table
        counts = len(self.sheet.counted) // share, self.sheet.planned // share
        return with_progress(table, *counts) if self.partial else table

    def lost_by(self, name: str) -> list[State]:
        """The final states of the games in which this agent scored nothing."""
        agent = self.sheet.names.index(one_of("name", name, self.sheet.names))
        lost = (r for r in self.sheet.results if r.reward(r.seating.index(agent)) == 0)
        return self.sheet.conditions.replay(lost)

    @property
    def notices(self) -> list[str]:
        """What a reader must know: a test's verdict, an interruption, repeated games, forfeits."""
        if not self._test:
            return self._warnings
        row = self.sheet.tally(0, range(self.sheet.conditions.players))
        return [
            self._test.words(self.sheet.names[0], row["score"], len(self.sheet.counted)),
            *self._warnings,
        ]

    @property
    def _warnings(self) -> list[str]:
        if not self.partial:
            return self.sheet.oddities
        counting = f"The figures count the {len(self.sheet.counted)} in whole sets."
        return [
            f"Interrupted: {len(self.sheet.results)} of {self.sheet.planned} games finished. "
            + (counting if self.sheet.counted else "No set is whole, so there are no scores."),
            *self.sheet.oddities,
        ]

    def __repr__(self) -> str:
        return "\n".join([self.summary().round(3).to_string(), *self.notices])

    def _repr_html_(self) -> str:
        notices = "".join(f"<p>{escape(notice)}</p>" for notice in self.notices)
        return self.summary().round(3).to_html() + notices


def prepare(
    game: Game, agents: Iterable[Agent], games: int, seed: Any, opening: int, start: Any
) -> tuple[Referee, range]:
    """The referee of a match and the numbers of its games, rounded up to whole sets."""
    starts, opening = suite(game, start), whole("opening", opening, 0, LONGEST_GAME)
    seed = check_seed(seed)
    # A suite may be sorted, and a short match plays only the first of its positions.
    order = sorted(range(len(starts)), key=lambda index: derive(seed, ORDER, index))
    referee = Referee(tuple(starts[index] for index in order), tuple(agents), opening, seed)
    size = len(referee.seatings)
    return referee, range(-(-whole("games", games, 1, MOST_GAMES) // size) * size)


def _watch(
    fixture: Fixture, conditions: Conditions, stop: SPRT | None, report: Callable[[], Any] | None
) -> Callable[[], bool]:
    """A function that tells whether the test is over, and reports about once a second."""
    test, due = stop and Evidence(stop, conditions.players), time.monotonic()

    def enough() -> bool:
        nonlocal due
        if test and test.follow(fixture.results, conditions, fixture.games):
            return True
        if report and fixture.results and (began := time.monotonic()) >= due:
            report()
            due = began + max(1, 10 * (time.monotonic() - began))  # a tenth of the time at most
        return False

    return enough


@leaving()
def match(
    game: Game,
    agents: Any,
    *,
    games: int = 100,
    seed: int | None = 0,
    opening: int = 0,
    start: Any = None,
    stop: SPRT | None = None,
    folder: str | PathLike[str] | None = None,
    errors: str = "raise",
    on_progress: Callable[[Match], Any] | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Match:
    """Play `games` games, rounded up to whole sets, in which each agent has each seat alike.

    agents: one for each seat, as a list or a dict by name. A function of (state, rng) will do.
    opening: this many random plies begin the games, the same ones throughout a set. Its
        games also get the same stream of rolls.
    start: the state to play from, or a suite that the sets take in an order drawn from the seed: a
        list of states, or a position file.
    stop: a `pl.SPRT`, which ends the match as soon as it has a `verdict` on the first agent.
    folder: where each set is written as it ends. The same call resumes, more `games` extend the
        match, and `pl.load_match` opens it.
    errors: an agent's exception stops the match. With "forfeit", it loses the agent that game.
    on_progress: called with the match so far, and at the end; see `pl.LiveCurves`.
    executor: where to play; by default, on a thread for each core. It never changes the games.

    After Interrupt, `pl.interrupted()` gives the games that have finished.
    """
    named = named_agents(require_game(game), agents)
    if len(named) != game.players:
        raise InputError(
            f"{game!r} needs {game.players} agents and got {len(named)}: give one for each seat "
            "(pl.tournament takes more)"
        )
    if not isinstance(stop, SPRT | None):
        raise InputError(f"stop={stop!r} will not do: give a test such as pl.SPRT(elo0=0, elo1=20)")
    if not (on_progress is None or callable(on_progress)):
        raise InputError(f"on_progress={on_progress!r} will not do: give a function of the match")
    path = None if folder is None else as_path("folder", folder)
    seed = keeping.seed_for(path, seed)
    referee, numbers = prepare(game, named.values(), games, seed, opening, start)
    referee = replace(referee, names=tuple(named), errors=one_of("errors", errors, ERRORS))
    conditions, fixture = Conditions.of(referee), Fixture(referee, len(numbers))

    def so_far() -> Match:
        results = schedule.in_order(fixture.results, fixture.games)
        return Match(conditions, list(named), results, fixture.games, stop)

    report = (lambda: on_progress(so_far())) if on_progress else None
    enough = _watch(fixture, conditions, stop, report) if stop or report else None
    call = {"agents": named, "games": fixture.games, "stop": stop and asdict(stop)}
    with leaving(so_far), keeping.kept(path, [fixture], conditions, "match", seed, call):
        schedule.play([fixture], executor, progress, enough)
    played = so_far()
    if on_progress:
        on_progress(played)
    for notice in played._warnings:
        warnings.warn(notice, stacklevel=3)
    return played


def load_match(folder: str | PathLike[str]) -> Match:
    """The match that the latest `pl.match(folder=)` gave, or as much of it as has been played.

    It runs no agent's or game's code. Only a board and `lost_by` need the game to be defined.
    """
    about, played = keeping.read(as_path("folder", folder), "match")
    names, games, stop = (about["call"][key] for key in ("agents", "games", "stop"))
    results = schedule.in_order(played.get(tuple(names), {}), games)
    loaded = Match(conditions_in(about), names, results, games, stop and SPRT(**stop))
    for notice in loaded._warnings if loaded.partial else ():
        warnings.warn(notice, stacklevel=2)
    return loaded
