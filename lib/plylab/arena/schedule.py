"""Setting matches up, and playing them: one stream of games, which a folder or a test may take."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from typing import Any

from plylab import core
from plylab.arena.records import GameRecord
from plylab.arena.referee import ORDER, Referee
from plylab.authoring import Game
from plylab.core import LONGEST_GAME, Agent, State, as_agent, check_seed, same_game
from plylab.errors import InputError, whole
from plylab.jit import derive
from plylab.jobs import running
from plylab.notation import read_positions

Part = tuple[int, range]  # a fixture's place in the list, and games of it that are played together
MOST_GAMES = 10_000_000
ERRORS = ("raise", "forfeit")


@dataclass
class Fixture:
    """One match, and those of its games that have been played, by number."""

    referee: Referee
    games: int
    results: dict[int, GameRecord] = field(default_factory=dict)
    keep: Callable[[list[GameRecord]], None] | None = None

    def missing(self) -> Iterator[range]:
        """The sets to play, or with a network the groups that advance in lockstep.

        A network's sums can depend on who shares its batch. So a match that is kept, and may be
        extended, plays even its last group whole.
        """
        size = self.referee.batch or len(self.referee.seatings)
        for first in range(0, self.games, size):
            needed = range(first, min(first + size, self.games))
            if not all(number in self.results for number in needed):
                yield range(first, first + size) if self.keep else needed

    def add(self, played: list[GameRecord]) -> None:
        """Take games that have ended."""
        new = [result for result in played if result.number not in self.results]
        if self.keep:
            self.keep(new)
        self.results.update({result.number: result for result in new})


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


def _suite(game: Game, start: Any) -> tuple[State, ...]:
    """The states that `start=` stands for: one, a list of them, or those in a position file."""
    if isinstance(start, str | PathLike):
        start = read_positions(start, game)
    if not isinstance(start, Iterable):
        return (_playable(game, game.start() if start is None else start),)
    states = []
    for count, state in enumerate(start, 1):
        try:
            states.append(
                _playable(game, game.position(state) if isinstance(state, str) else state)
            )
        except InputError as error:
            raise type(error)(f"position {count} of start=: {error}") from None
    if not states:
        raise InputError("start= holds no position: give at least one, or leave it out")
    return tuple(states)


def _playable(game: Game, state: Any) -> State:
    if not same_game(core.require_move_left(state, or_roll=True).game, game):
        edited = " as it was before an edit" * (repr(state.game) == repr(game))
        raise InputError(f"start= is a state of {state.game!r}{edited}: give one of {game!r}")
    return state


def fixture_for(
    game: Game, agents: dict[str, Agent], games: int, seed: Any, opening: int, start: Any = None
) -> Fixture:
    """A match that is yet to be played, with its games rounded up to whole sets."""
    starts, opening = _suite(game, start), whole("opening", opening, 0, LONGEST_GAME)
    seed = check_seed(seed)
    # A suite may be sorted, and a short match plays only the first of its positions.
    order = sorted(range(len(starts)), key=lambda index: derive(seed, ORDER, index))
    starts = tuple(starts[index] for index in order)
    referee = Referee(starts, tuple(agents.values()), opening, seed, tuple(agents))
    size = len(referee.seatings)
    return Fixture(referee, -(-whole("games", games, 1, MOST_GAMES) // size) * size)


def _play(referees: list[Referee], parts: Sequence[Part]) -> Iterator[tuple[int, list[GameRecord]]]:
    for index, numbers in parts:
        referee = referees[index]
        groups = [numbers] if referee.batch else ([number] for number in numbers)
        yield index, [game for group in groups for game in referee.play(group)]


def _parts(index: int, fixture: Fixture, whole_sets: bool) -> Iterator[Part]:
    for numbers in fixture.missing():
        size = len(numbers) if whole_sets or fixture.referee.batch else 1
        yield from ((index, numbers[at : at + size]) for at in range(0, len(numbers), size))


def _in_jobs(parts: Iterator[Part], games: int) -> Iterator[list[Part]]:
    """The parts in lists that each hold at least so many games, but for the last."""
    job, count = list[Part](), 0
    for part in parts:
        job.append(part)
        if (count := count + len(part[1])) >= games:
            yield job
            job, count = [], 0
    if job:
        yield job


def play(
    fixtures: list[Fixture],
    executor: Executor | None,
    progress: bool,
    enough: Callable[[], bool] | None = None,
) -> None:
    """Play what is missing, or until there is `enough`.

    All matches advance together, so that a part of a tournament is a fair sample. Sets that are
    kept or weighed travel one by one, and other games in as few jobs as keep the workers busy.
    """
    total, one_by_one = sum(fixture.games for fixture in fixtures), bool(enough or fixtures[0].keep)
    each = (_parts(index, fixture, one_by_one) for index, fixture in enumerate(fixtures))
    parts = heapq.merge(*each, key=lambda part: part[1].start)
    jobs = _in_jobs(parts, 1 if one_by_one else total // running.JOBS)
    task = partial(_play, [fixture.referee for fixture in fixtures])

    def done() -> int:
        return sum(min(len(fixture.results), fixture.games) for fixture in fixtures)

    def look() -> bool:
        bar.update(done() - bar.n)
        return bool(enough and enough())

    with running.progress_bar(total, "game", progress, done()) as bar:
        running.stream(task, jobs, executor, lambda end: fixtures[end[0]].add(end[1]), look)
