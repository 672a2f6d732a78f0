"""A match: many games between the same agents in every seating, and what they show."""

import time
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from plylab.arena import keeping, schedule
from plylab.arena.intervals import at_any_time, interval, of_independent_games
from plylab.arena.records import EFFORT, Conditions, GameRecord, each_seat, row_of
from plylab.arena.schedule import ERRORS, Fixture, fixture_for, named_agents
from plylab.arena.sprt import SPRT, Evidence
from plylab.authoring import Game
from plylab.core import State, has_points, margin, require_game
from plylab.core.rules import margin_name
from plylab.errors import InputError, one_of
from plylab.files import PathName, as_path
from plylab.jit import Array
from plylab.jobs.interrupts import leaving

MOSTLY_NEW = 0.75  # with a larger share of different games, the repeats need no notice


@dataclass
class Scoresheet:
    """What has been played between these agents, of the `planned` games."""

    conditions: Conditions
    names: list[str]
    results: list[GameRecord]
    planned: int
    samples: list[int] | None = None  # the sets that a sequential test has weighed

    @property
    def oddities(self) -> list[str]:
        """Notices of repeated games and of forfeits."""
        notices, distinct = [], len(set(map(self.course_of, self.counted)))
        if self.repeats and distinct <= MOSTLY_NEW * len(self.counted):
            advice = "more games or a longer opening=" if self.conditions.opening else "opening="
            notices.append(
                f"Play is deterministic: these {len(self.counted)} games are {distinct} games "
                + (
                    f"repeated, so there is no interval. Give {advice} to vary them."
                    if len(self.positions) == 1
                    else f"repeated, so intervals count only the {len(self.positions)} openings."
                )
            )
        for agent, games in self.forfeits.items():
            notices.append(
                f"{self.names[agent]} forfeited {len(games)} of its games, the first by "
                f"{games[0].reason}"
            )
        return notices

    @cached_property
    def forfeits(self) -> dict[int, list[GameRecord]]:
        """The games that each agent forfeited, if it did."""
        found: dict[int, list[GameRecord]] = {}
        for result in self.results:
            if result.culprit is not None:
                found.setdefault(result.culprit, []).append(result)
        return found

    @cached_property
    def shares_luck(self) -> bool:
        """Whether the games of a set share an opening or their rolls, and so are one sample."""
        conditions = self.conditions
        return bool(conditions.opening) or len(conditions.starts) > 1 or conditions.chance

    def set_of(self, result: GameRecord) -> int:
        """The number of the set that a game belongs to."""
        return result.number // self.conditions.set_size

    @cached_property
    def counted(self) -> list[GameRecord]:
        """The games of whole sets. The others would favor whoever sat well in them."""
        sizes = Counter(map(self.set_of, self.results))
        return [
            result
            for result in self.results
            if sizes[self.set_of(result)] == self.conditions.set_size
        ]

    def course_of(self, result: GameRecord) -> Hashable:
        """What two games share if one repeats the other."""
        return result.seating, result.position, result.moves[result.opening :]

    @cached_property
    def positions(self) -> set[str]:
        """The different positions from which the agents played the games that count."""
        return {result.position for result in self.counted}

    @cached_property
    def repeats(self) -> bool:
        """Whether some games began as an earlier one did, and all of those also went on alike."""
        starts = {(result.seating, result.position) for result in self.counted}
        games = set(map(self.course_of, self.counted))
        return len(games) == len(starts) < len(self.counted) and not self.conditions.chance

    def tally(self, agent: int, seats: Iterable[int]) -> dict[str, float]:
        """An agent's results in these seats, and its score with the interval."""
        results = [r for r in self.counted if any(r.seating[seat] == agent for seat in seats)]
        rewards = np.array([result.reward(result.seating.index(agent)) for result in results])
        wins, losses = int((rewards == 1).sum()), int((rewards == 0).sum())
        row: dict[str, float] = {
            "wins": wins,
            "draws": len(rewards) - wins - losses,
            "losses": losses,
        }
        if self.forfeits:
            row["forfeits"] = sum(result.culprit == agent for result in results)
        low, high = self._bounds(results, rewards)
        row |= {"score": rewards.mean() if results else np.nan, "low": low, "high": high}
        return row | self._margin(agent, results) if self.conditions.points else row

    def _margin(self, agent: int, results: list[GameRecord]) -> dict[str, float]:
        """The mean margin, or a lone player's points, with Student's interval between the sets."""
        name, found = margin_name(self.conditions.players), [np.nan] * 3
        if margins := [margin(r.points, r.seating.index(agent)) for r in results]:
            groups = [r.position if self.repeats else self.set_of(r) for r in results]
            found = interval(margins, groups=groups, scores=False).replace(
                [-np.inf, np.inf], np.nan
            )
        return dict(zip((name, f"{name}_low", f"{name}_high"), found, strict=True))

    def _bounds(self, results: list[GameRecord], rewards: Array) -> tuple[float, float]:
        if not results or (self.repeats and len(self.positions) == 1):
            return np.nan, np.nan
        sets = list(map(self.set_of, results))
        if self.samples is not None:
            return at_any_time(rewards.reshape(sets[-1] + 1, -1).mean(1)[self.samples])
        if self.repeats:
            found = interval(rewards, groups=[result.position for result in results], scores=True)
        elif self.shares_luck:
            found = interval(rewards, groups=sets, scores=True)
        else:
            found = of_independent_games(rewards, sets)
        return found.low, found.high


def with_columns(table: pd.DataFrame, **columns: Any) -> pd.DataFrame:
    """`table` with more columns, even if an agent's column has the same name as one of them."""
    more = pd.DataFrame(columns, table.index)
    return pd.concat([table, more], axis=1).rename_axis(columns=table.columns.name)


class Match:
    """The games of a match, and what they show. `pl.match` makes one."""

    def __init__(
        self,
        conditions: Conditions,
        names: Sequence[str],
        played: dict[int, GameRecord],
        planned: int,
        stop: SPRT | None = None,
    ) -> None:
        """Other threads may be adding to `played`, and it may hold more than the `planned`."""
        played = played.copy()
        results = conditions.raced(
            [played[number] for number in sorted(played) if number < planned]
        )
        self._test, samples = stop and Evidence(stop, conditions.players), None
        if self._test:  # it ends the match at its verdict, and counts no set that follows a gap
            decided = self._test.follow(played, conditions, planned)
            results, samples = results[: self._test.sets * conditions.set_size], self._test.samples
            planned = len(results) if decided else planned
        self.sheet = Scoresheet(conditions, list(names), results, planned, samples)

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
    def records(self) -> pd.DataFrame:
        """`games`, with seeds and openings, and each seat's time, turns and simulations."""
        conditions, players = self.sheet.conditions, self.sheet.conditions.players
        columns = ["number", "set", *each_seat(players, "seat"), "moves", "plies", "winner"]
        columns += ["winner_name", "ending", "forfeiter", "reason", *each_seat(players, "score")]
        columns += conditions.point_columns
        details = ["seed", "opening", *each_seat(players, *EFFORT)]
        rows = [row_of(conditions, self.sheet.names, result) for result in self.sheet.results]
        table = pd.DataFrame(rows, columns=columns + details).set_index("number")
        games = table[columns[1:]].astype({"winner": "Int64"}).assign(**conditions.label)
        if conditions.diagrams:
            games["diagram"] = [conditions.diagrams[conditions.start_of(n)] for n in games.index]
        if self.partial:
            games["planned"] = self.sheet.planned
        return games.join(table[details])

    @cached_property
    def games(self) -> pd.DataFrame:
        """A row a game: who sat where, the moves, who won, how it ended and each seat's score."""
        return self.records.iloc[:, : self.records.columns.get_loc("seed")].copy()

    def summary(self) -> pd.DataFrame:
        """A row an agent: wins, draws, losses, and the mean score with its 95% interval.

        A forfeit is a loss, and if there are any, a column counts them. When one of three or more
        forfeits, the others share a draw. If the game has points, the mean `margin` follows: the
        lead over the best of the others, or a lone player's `points`.
        """
        seats = range(self.sheet.conditions.players)
        rows = [self.sheet.tally(agent, seats) for agent in range(len(self.sheet.names))]
        return self._marked(pd.DataFrame(rows, pd.Index(self.sheet.names, name="agent")), 1)

    def by_seat(self) -> pd.DataFrame:
        """The same figures for each agent in each seat."""
        seats = range(self.sheet.conditions.players)
        agents = range(len(self.sheet.names))
        rows = [self.sheet.tally(agent, [seat]) for agent in agents for seat in seats]
        index = pd.MultiIndex.from_product([self.sheet.names, seats], names=["agent", "seat"])
        return self._marked(pd.DataFrame(rows, index), len(seats))

    def _marked(self, table: pd.DataFrame, share: int) -> pd.DataFrame:
        """A table that shows it if the match is a test, or partial. A row has 1/`share` of it."""
        table = table.assign(interval="sequential") if self._test else table
        share *= len(self.sheet.names) // self.sheet.conditions.players  # half, in a race
        played, planned = len(self.sheet.counted) // share, self.sheet.planned // share
        return with_columns(table, played=played, planned=planned) if self.partial else table

    def lost_by(self, name: str) -> list[State]:
        """The final states of the games in which this agent scored nothing."""
        agent = self.sheet.names.index(one_of("name", name, self.sheet.names))
        lost = (r for r in self.sheet.results if r.score_of(agent) == 0)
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
    folder: PathName | None = None,
    errors: str = "raise",
    on_progress: Callable[[Match], Any] | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Match:
    """Play `games` games, rounded up to whole sets, in which each agent has each seat alike.

    agents: one for each seat, as a list or a dict by name. A function of (state, rng) will do.
        In a game for one that has points, two may race for them, on the same rolls.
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
    if len(named) != game.players and (len(named), game.players, has_points(game)) != (2, 1, True):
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
    fixture = fixture_for(game, named, games, seed, opening, start)
    fixture.referee = replace(fixture.referee, errors=one_of("errors", errors, ERRORS))
    conditions = fixture.referee.conditions

    def so_far() -> Match:
        return Match(conditions, list(named), fixture.results, fixture.games, stop)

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


def load_match(folder: PathName) -> Match:
    """The match that the latest `pl.match(folder=)` gave, or as much of it as has been played.

    It runs no agent's or game's code. Only a board and `lost_by` need the game to be defined.
    """
    about, played = keeping.read(as_path("folder", folder), "match")
    names, games, stop = (about["call"][key] for key in ("agents", "games", "stop"))
    results = played.get(tuple(names), {})
    loaded = Match(keeping.conditions_in(about), names, results, games, stop and SPRT(**stop))
    for notice in loaded._warnings if loaded.partial else ():
        warnings.warn(notice, stacklevel=2)
    return loaded
