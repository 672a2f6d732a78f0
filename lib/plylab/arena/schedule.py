"""Playing matches set by set, so that each set can be kept or weighed as it ends."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial

from plylab.arena.referee import Referee, Result
from plylab.jobs import running

Part = tuple[int, range]  # a fixture's place in the list, and games of it that are played together


@dataclass
class Fixture:
    """One match, and those of its games that have been played, by number."""

    referee: Referee
    games: int
    results: dict[int, Result] = field(default_factory=dict)
    keep: Callable[[list[Result]], None] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """Those of its agents."""
        return self.referee.names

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

    def add(self, played: list[Result]) -> None:
        """Take games that have ended."""
        new = [result for result in played if result.number not in self.results]
        if self.keep:
            self.keep(new)
        self.results.update({result.number: result for result in new})


def in_order(results: dict[int, Result], games: int) -> list[Result]:
    """Those that are among the first `games`, while other threads may be adding more."""
    return [result for number, result in sorted(results.copy().items()) if number < games]


def _play(referees: list[Referee], parts: Sequence[Part]) -> Iterator[tuple[int, list[Result]]]:
    for index, numbers in parts:
        yield index, list(referees[index](numbers))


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
