"""A round robin, and ratings from it."""

import hashlib
import itertools
import json
import math
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from plylab.arena import keeping, schedule
from plylab.arena.intervals import FEW_SAMPLES
from plylab.arena.match import Match, with_columns
from plylab.arena.ratings import connected, cycles, rate, thin, tiers, total
from plylab.arena.schedule import ERRORS, MOST_GAMES, Fixture, fixture_for, named_agents
from plylab.authoring import Game
from plylab.core import Agent, State, margin, require_game, settled, sides
from plylab.core.adapters import FunctionAgent
from plylab.core.rules import margin_name
from plylab.errors import InputError, one_of
from plylab.files import PathName, as_path
from plylab.jit import Array, derive
from plylab.jobs import running
from plylab.jobs.interrupts import leaving


def _duels(match: Match, places: dict[str, int]) -> csr_array:
    """`[sample, i * agents + j]`: how often agent i finished ahead of j, in each sample.

    The winner is ahead of all the others, who are not compared. Who plays alone meets the puzzle,
    which has the last place.
    """
    results, samples = match.sheet.counted, dict[Any, int]()
    if match.sheet.repeats:
        results = list({match.sheet.course_of(result): result for result in results}.values())
    rows, columns, rewards, size = [], [], [], len(places) + (match.sheet.conditions.players == 1)
    # Sets show what the seats decide, but among few of them an imaginary one weighs too much.
    many = len(results) >= FEW_SAMPLES * match.sheet.conditions.set_size
    for result in results:
        shared = match.sheet.set_of(result) if match.sheet.shares_luck or many else result.number
        key = result.position if match.sheet.repeats else shared
        seated = [places[match.sheet.names[agent]] for agent in result.seating]
        scores = [result.reward(seat) for seat in range(len(seated))]
        if len(seated) == 1:
            seated, scores = [*seated, size - 1], [*scores, 1 - scores[0]]
        for seat, other in itertools.permutations(range(len(seated)), 2):
            rows.append(samples.setdefault(key, len(samples)))
            columns.append(seated[seat] * size + seated[other])
            rewards.append(scores[seat])
    return csr_array((rewards, (rows, columns)), (len(samples), size**2), float)


def _races(matches: list[Match], places: dict[str, int]) -> csr_array:
    """As `_duels`, for lone players: of two with the same luck, who has more points is ahead."""
    repeats, made = all(match.sheet.repeats for match in matches), dict[Any, Array]()
    for match in matches:
        for game in match.sheet.counted:
            key = game.position if repeats else game.number
            points = made.setdefault(key, np.full(len(places), np.nan))
            points[places[match.sheet.names[0]]] = -np.inf if game.reason else game.points[0]
    own = np.reshape(list(made.values()), (-1, len(places), 1))
    ahead = (own > own.swapaxes(1, 2)) + (own == own.swapaxes(1, 2)) / 2
    return csr_array((ahead * (1 - np.eye(len(places)))).reshape(len(own), len(places) ** 2))


class _Matches(dict[tuple[str, ...], Match]):
    """Matches by their agents' names, which may be given in any order."""

    def __missing__(self, names: Any) -> Match:
        for known, match in self.items():
            if isinstance(names, tuple) and sorted(known) == sorted(map(str, names)):
                return match
        raise KeyError(f"no match was between {names!r}: give names such as {next(iter(self))}")


class Tournament:
    """The matches of a round robin. `pl.tournament` makes one."""

    def __init__(self, names: list[str], matches: list[Match]) -> None:
        self._names, self._players = names, matches[0].sheet.conditions.players
        self._is_race = self._players == 1 and matches[0].sheet.conditions.points
        self._places = {name: place for place, name in enumerate(names)}
        self._ratings: dict[str | None, pd.DataFrame] = {}
        self.matches = _Matches(
            (tuple(sorted(match.sheet.names, key=self._places.__getitem__)), match)
            for match in matches
        )

    @property
    def partial(self) -> bool:
        """Whether Interrupt cut it short. If so, its tables have a column `planned`."""
        return any(match.partial for match in self.matches.values())

    @property
    def games(self) -> pd.DataFrame:
        """All games, as in `match.games`."""
        return self._joined("games")

    @property
    def records(self) -> pd.DataFrame:
        """All games, as in `match.records`."""
        return self._joined("records")

    def _joined(self, view: str) -> pd.DataFrame:
        matches = list(self.matches.values())
        begun = [match for match in matches if match.sheet.results] or matches[:1]
        table = pd.concat([getattr(match, view) for match in begun], ignore_index=True)
        return table.assign(planned=self._planned) if self.partial else table

    @property
    def notices(self) -> list[str]:
        """What a reader of the figures must know: as for a match, and who cannot be rated well."""
        notices, rated = self._warnings, connected(self._wins, None)
        if len(few := rated[thin(self._samples)[rated]]):
            notices.append(
                f"One sample is too few for an interval, so these have none: {self._listed(few)}. "
                "Games that share an opening, or repeat each other, are one sample."
            )
        if len(groups := tiers(self._wins)) > 1:
            notices.append(
                "All results between these groups go one way: "
                f"{' | '.join(map(self._listed, groups))}. The games set no limit to such a gap, "
                "and the intervals allow for about 1200 Elo."
            )
        return notices

    def _listed(self, agents: Array) -> str:
        return ", ".join([*self._names, "the puzzle"][agent] for agent in agents)

    @property
    def _warnings(self) -> list[str]:
        notices = []
        if self.partial:
            finished = sum(len(match.sheet.results) for match in self.matches.values())
            notices.append(f"Interrupted: {finished} of {self._planned} games finished.")
        apart = np.setdiff1d(np.arange(len(self._names)), connected(self._wins, None))
        if len(apart):
            notices.append(
                f"No games link these to the rest, so none is rated: {self._listed(apart)}."
            )
        for group in cycles(self._samples, self._certain):
            notices.append(
                f"These agents beat each other in a circle: {self._listed(group)}. One rating each "
                "cannot show that, and depends on who else plays: see .cross_table()."
            )
        for names, match in self.matches.items():
            notices += [f"{' vs '.join(names)}: {notice}" for notice in match.sheet.oddities]
        return notices

    def cross_table(self) -> pd.DataFrame:
        """The row agent's mean score in the games in which it met the column agent."""
        scores, games = np.zeros((2, len(self._names), len(self._names)))
        for match in self.matches.values():
            places = [self._places[name] for name in match.sheet.names]
            for agent, place in enumerate(places):
                rivals = [rival for rival in places if rival != place]
                scores[place, rivals] += sum(
                    r.reward(r.seating.index(agent)) for r in match.sheet.counted
                )
                games[place, rivals] += len(match.sheet.counted)
        if self._is_race:
            scores, games = self._wins, self._wins + self._wins.T
        agents = pd.Index(self._names, name="agent")
        means = scores / np.where(games, games, np.nan)
        return self._marked(pd.DataFrame(means, agents, agents.rename("against")))

    def ratings(self, *, anchor: str | None = None) -> pd.DataFrame:
        """A row an agent, best first: `elo` with a 95% interval, and the `seconds` it takes a move.

        The fit is Bradley and Terry's. The mean rating is 0, or else that of `anchor`. In a game of
        one, 0 is a score of one half. Lone players with points are rated by who makes more of the
        same rolls. In the interval, games that share an opening are one sample.
        An agent that no games link to the others has no rating.
        """
        one_of("anchor", anchor, [None, *self._names])
        if anchor not in self._ratings:
            zero = None if anchor is None else self._places[anchor]
            if self._players == 1 and anchor is None and not self._is_race:
                zero = len(self._names)  # the puzzle
            bounds = rate(self._samples, sides(self._players), zero)[: len(self._names)]
            table = pd.DataFrame(bounds, self._effort.index, ["elo", "low", "high"])
            table = self._marked(table.join(self._effort))
            self._ratings[anchor] = table.sort_values("elo", ascending=False)
        return self._ratings[anchor].copy()

    @cached_property
    def _samples(self) -> csr_array:
        if self._is_race:
            return _races(list(self.matches.values()), self._places)
        return vstack([_duels(match, self._places) for match in self.matches.values()], "csr")

    @cached_property
    def _wins(self) -> Array:
        return total(self._samples)

    @cached_property
    def _certain(self) -> Array:
        """As `_wins`, but only of the matches in which there is no luck at all."""
        fixed = (
            m for m in self.matches.values() if m.sheet.repeats and len(m.sheet.positions) == 1
        )
        duels = (_duels(match, self._places) for match in fixed if not self._is_race)
        return sum(map(total, duels), 0 * self._wins)

    @cached_property
    def _planned(self) -> int:
        return sum(match.sheet.planned for match in self.matches.values())

    @cached_property
    def _effort(self) -> pd.DataFrame:
        rows = [
            (match.sheet.names[agent], game.reward(seat), game.seconds[seat], game.turns[seat])
            for match in self.matches.values()
            for game in match.sheet.counted
            for seat, agent in enumerate(game.seating)
        ]
        table = pd.DataFrame(rows, columns=["agent", "score", "seconds", "turns"])
        each = table.assign(pace=table.seconds / table.turns).groupby("agent")
        seconds = each.pace.median()  # so that a pause to compile or collect garbage does not count
        effort = pd.DataFrame({"score": each.score.mean(), "seconds": seconds}, dtype=float)
        effort = effort.reindex(pd.Index(self._names, name="agent"))
        effort.insert(0, "games", each.size().reindex(effort.index, fill_value=0))
        if (conditions := next(iter(self.matches.values())).sheet.conditions).points:
            sheets = [match.sheet for match in self.matches.values()]
            games = (game for sheet in sheets for game in sheet.counted)
            margins = [margin(game.points, seat) for game in games for seat in range(self._players)]
            effort[margin_name(conditions.players)] = pd.Series(margins).groupby(table.agent).mean()
        return effort

    def _marked(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table with a row an agent, showing its forfeits, and that it is partial if it is."""
        forfeits = Counter[str]()
        for sheet in (match.sheet for match in self.matches.values()):
            forfeits.update({sheet.names[agent]: len(its) for agent, its in sheet.forfeits.items()})
        if forfeits:
            table = with_columns(table, forfeits=[forfeits[name] for name in table.index])
        if not self.partial:
            return table
        planned = pd.Series(0, self._effort.index)
        for names, match in self.matches.items():
            planned[list(names)] += match.sheet.planned
        return with_columns(table, played=self._effort.games, planned=planned)

    def __repr__(self) -> str:
        return "\n".join([self.ratings().to_string(), *self.notices])

    def _repr_html_(self) -> str:
        return self.ratings().to_html() + "".join(f"<p>{escape(n)}</p>" for n in self.notices)


def _warm_up(start: State, seed: int, agents: Sequence[Agent]) -> Iterator[None]:
    """Compile off the clock. An agent's fault will show in its games."""
    for agent in agents:
        with suppress(Exception):
            agent.pick(start, seed)
        yield


def _challengers(gauntlet: Any, names: list[str]) -> list[str] | None:
    if gauntlet is None:
        return None
    listed = list(gauntlet) if isinstance(gauntlet, list | tuple | set) else [gauntlet]
    if not listed:
        raise InputError("gauntlet= names nobody: give an agent's name, or leave it out")
    return sorted({one_of("gauntlet", name, names) for name in listed})


def _chosen(tables: Any, names: list[str], players: int) -> list[list[str]] | None:
    if tables is None:
        return None
    advice = f"give a list of tables, each with the names of {players} agents"
    if not isinstance(tables, Iterable) or not (listed := list(tables)):
        raise InputError(f"tables={tables!r} will not do: {advice}")
    chosen = set()
    for table in listed:
        seated = list(table) if isinstance(table, list | tuple | set) else []
        places = {names.index(one_of("tables", name, names)) for name in seated}
        if not len(places) == len(seated) == players:
            raise InputError(f"{table!r} in tables= will not do: {advice}")
        chosen.add(tuple(sorted(places)))
    return [[names[place] for place in places] for places in sorted(chosen)]


def _tables(
    names: list[str], players: int, challengers: list[str] | None, chosen: list[list[str]] | None
) -> list[tuple[str, ...]]:
    """Who meets whom. Each table is in the order of its names, whatever that of the entrants."""
    tables = (tuple(sorted(table)) for table in chosen or itertools.combinations(names, players))
    return [table for table in tables if not challengers or set(challengers).intersection(table)]


def _label(names: tuple[str, ...]) -> int:
    """What a table's seed derives from, which no other entrant can change."""
    return int(hashlib.sha256(json.dumps(names).encode()).hexdigest()[:15], 16)


@leaving()
def tournament(
    game: Game,
    agents: Any,
    *,
    games: int = 100,
    seed: int | None = 0,
    opening: int = 0,
    start: Any = None,
    gauntlet: str | Sequence[str] | None = None,
    tables: Iterable[Iterable[str]] | None = None,
    folder: PathName | None = None,
    errors: str = "raise",
    executor: Executor | None = None,
    progress: bool = True,
) -> Tournament:
    """Play a match of `games` for every pair of agents, or every table that they can fill.

    gauntlet: the name of an agent, or several. They meet everybody, and the rest meet only them.
    tables: who meets whom, in place of all: a list such as [("a", "b"), ("b", "c")].
    folder: as for a match, and a new agent plays only its own games.

    The other options are those of `pl.match`. After Interrupt, `pl.interrupted()` gives the games
    that have finished.
    """
    path = None if folder is None else as_path("folder", folder)
    named, seed = named_agents(require_game(game), agents), keeping.seed_for(path, seed)
    if len(named) < game.players:
        raise InputError(
            f"{game!r} needs at least {game.players} agents and got {len(named)}: add some"
        )
    if gauntlet is not None and tables is not None:
        raise InputError("gauntlet= and tables= both say who meets whom: give one of them")
    challengers = _challengers(gauntlet, list(named))
    chosen = _chosen(tables, list(named), game.players)
    model = fixture_for(game, dict([*named.items()][: game.players]), games, seed, opening, start)
    count = len(chosen or ()) or math.comb(len(named), game.players) - (
        math.comb(len(named) - len(challengers), game.players) if challengers else 0
    )
    if count * model.games > MOST_GAMES:
        raise InputError(
            f"{count:,} tables of {model.games:,} games are more than {MOST_GAMES:,} games: give "
            "fewer games=, or say who meets whom with gauntlet= or tables="
        )
    first = replace(model.referee, errors=one_of("errors", errors, ERRORS))
    conditions, fixtures = first.conditions, []
    for names in _tables(list(named), game.players, challengers, chosen):
        seated = tuple(named[name] for name in names)
        is_race = game.players == 1 and conditions.points  # in which all get the same rolls
        label = 0 if is_race else _label(names)
        referee = replace(first, agents=seated, names=names, seed=derive(seed, label))
        fixtures.append(Fixture(referee, model.games))

    def so_far() -> Tournament:
        matches = [Match(conditions, f.referee.names, f.results, f.games) for f in fixtures]
        return Tournament(list(named), matches)

    call = {"agents": named, "games": model.games, "gauntlet": challengers}
    call |= {"tables": chosen} if chosen else {}
    with leaving(so_far), keeping.kept(path, fixtures, conditions, "tournament", seed, call):
        busy = {name for f in fixtures if any(f.missing()) for name in f.referee.names}
        cold = [a for name, a in named.items() if name in busy and not isinstance(a, FunctionAgent)]
        warm_up = partial(_warm_up, settled(game.start(), np.random.default_rng(0)), seed)
        running.run_all(warm_up, cold, None, batch=len(cold))
        schedule.play(fixtures, executor, progress)
    result = so_far()
    if notices := result._warnings:
        warnings.warn("\n".join(notices), stacklevel=3)
    return result


def load_tournament(folder: PathName) -> Tournament:
    """The tournament that the latest `pl.tournament(folder=)` gave, or as much as has been played.

    It runs no agent's or game's code. Only a board needs the game to be defined.
    """
    about, played = keeping.read(as_path("folder", folder), "tournament")
    agents, games, challengers = (about["call"][key] for key in ("agents", "games", "gauntlet"))
    conditions = keeping.conditions_in(about)
    tables = _tables(agents, conditions.players, challengers, about["call"].get("tables"))
    loaded = Tournament(agents, [Match(conditions, t, played.get(t, {}), games) for t in tables])
    if loaded.partial:
        warnings.warn("\n".join(loaded._warnings), stacklevel=2)
    return loaded
