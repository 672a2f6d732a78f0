"""A match: many games between the same agents, in every seating."""

import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from functools import cached_property
from html import escape
from typing import Any

import pandas as pd

from plylab.arena.referee import Referee, Result
from plylab.arena.scoresheet import Scoresheet
from plylab.core.adapters import as_agent
from plylab.core.agent import Agent, check_seed
from plylab.core.game import Game, require_game
from plylab.core.labels import label, other_rules
from plylab.core.outcomes import LONGEST_GAME
from plylab.core.state import State, require_move_left
from plylab.errors import InputError, one_of, whole
from plylab.jobs import running

MOST_GAMES = 10_000_000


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
        self, referee: Referee, names: list[str], results: list[Result], planned: int = 0
    ) -> None:
        self.sheet = Scoresheet(referee, names, results, planned)
        self._label = label(self.game)

    @property
    def partial(self) -> bool:
        """Whether Interrupt cut the match short. If so, its tables have a column `planned`."""
        return len(self.sheet.results) < self.sheet.planned

    @property
    def game(self) -> Game:
        """The game that was played."""
        return self.sheet.referee.start.game

    @cached_property
    def games(self) -> pd.DataFrame:
        """A row a game: who sat where, the moves, who won, how it ended and each seat's score."""
        start, seats = self.sheet.referee.start, range(self.game.players)
        rows = []
        for result in self.sheet.results:
            sitting = [self.sheet.names[agent] for agent in result.seating]
            forfeit = result.forfeiter is not None
            rewards = [result.reward(seat) for seat in seats]
            winner = rewards.index(1) if 1 in rewards else None
            rows.append(
                (
                    self.sheet.set_of(result),
                    *sitting,
                    " ".join(start.history + start.names(result.moves)),
                    len(start.history) + len(result.moves),
                    winner,
                    None if winner is None else sitting[winner],
                    "forfeit" if forfeit else "draw" if winner is None else "win",
                    None if result.forfeiter is None else sitting[result.forfeiter],
                    result.reason,
                    *rewards,
                )
            )
        columns = ["set", *(f"seat{seat}" for seat in seats), "moves", "plies", "winner"]
        columns += ["winner_name", "ending", "forfeiter", "reason"]
        columns += [f"score{seat}" for seat in seats]
        index = pd.Index([result.number for result in self.sheet.results], name="number")
        table = pd.DataFrame(rows, index, columns).astype({"winner": "Int64"})
        origin = start.origin
        diagram = {} if origin == self.game.start() else {"diagram": str(origin)}
        table = table.assign(**self._label, **diagram)
        return table.assign(planned=self.sheet.planned) if self.partial else table

    def summary(self) -> pd.DataFrame:
        """A row an agent: wins, draws, losses, and the mean score with its 95% interval.

        A forfeit is a loss. When one of three or more forfeits, the others share a draw.
        """
        rows = [
            self.sheet.tally(agent, range(self.game.players))
            for agent in range(len(self.sheet.names))
        ]
        table = pd.DataFrame(rows, pd.Index(self.sheet.names, name="agent"))
        return (
            with_progress(table, len(self.sheet.counted), self.sheet.planned)
            if self.partial
            else table
        )

    def by_seat(self) -> pd.DataFrame:
        """The same figures for each agent in each seat."""
        seats = range(self.game.players)
        rows = [
            self.sheet.tally(agent, [seat])
            for agent in range(len(self.sheet.names))
            for seat in seats
        ]
        index = pd.MultiIndex.from_product([self.sheet.names, seats], names=["agent", "seat"])
        table, share = pd.DataFrame(rows, index), len(seats)
        if self.partial:
            return with_progress(
                table, len(self.sheet.counted) // share, self.sheet.planned // share
            )
        return table

    def lost_by(self, name: str) -> list[State]:
        """The final states of the games in which this agent scored nothing."""
        agent = self.sheet.names.index(one_of("name", name, self.sheet.names))
        if label(self.game) != self._label:
            raise other_rules(repr(self.game))
        states = []
        for result in self.sheet.results:
            if result.reward(result.seating.index(agent)) == 0:
                states.append(self.sheet.referee.start)
                for move in result.moves:
                    states[-1] = states[-1].after(move)
        return states

    @property
    def notices(self) -> list[str]:
        """What a reader of the figures must know: repeated games, forfeits, an interruption."""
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
    game: Game, agents: Iterable[Agent], games: int, seed: Any, opening: int, start: State | None
) -> tuple[Referee, range]:
    """The referee of a match and the numbers of its games, rounded up to whole sets."""
    start = game.start() if start is None else require_move_left(start, or_roll=True)
    if start.game != game:
        raise InputError(f"start= is a state of {start.game!r}: give one of {game!r}")
    opening = whole("opening", opening, 0, LONGEST_GAME)
    referee = Referee(start, tuple(agents), opening, check_seed(seed))
    size = len(referee.seatings)
    return referee, range(-(-whole("games", games, 1, MOST_GAMES) // size) * size)


def match(
    game: Game,
    agents: Any,
    *,
    games: int = 100,
    seed: int | None = 0,
    opening: int = 0,
    start: State | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Match:
    """Play `games` games, rounded up to whole sets, in which each agent has each seat alike.

    agents: one for each seat, as a list or a dict by name. A function of (state, rng) will do.
    opening: this many random plies begin the games, the same ones throughout a set. Its
        games also get the same stream of rolls.
    start: the state to play from.
    executor: where to play; by default, on a thread for each core. It never changes the games.

    Interrupt returns the games that have finished, as a match that is `partial`.
    """
    named = named_agents(require_game(game), agents)
    if len(named) != game.players:
        raise InputError(
            f"{game!r} needs {game.players} agents and got {len(named)}: give one for each seat "
            "(pl.tournament takes more)"
        )
    referee, numbers = prepare(game, named.values(), games, seed, opening, start)
    unit = "game" if progress else None
    finished = running.run(referee, numbers, executor, batch=referee.batch, unit=unit)
    played = Match(referee, list(named), finished.results, len(numbers))
    for notice in played.notices:
        warnings.warn(notice, stacklevel=2)
    return played
