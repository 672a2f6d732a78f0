"""The games of a match as numbers: which of them count, and which are one sample."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plylab.arena.conditions import Conditions
from plylab.arena.intervals import at_any_time, interval, wilson
from plylab.arena.referee import Result


@dataclass
class Scoresheet:
    """What has been played between these agents, of the `planned` games."""

    conditions: Conditions
    names: list[str]
    results: list[Result]
    planned: int
    samples: list[int] | None = None  # the sets that a sequential test has weighed

    @property
    def oddities(self) -> list[str]:
        """Notices of repeated games and of forfeits."""
        notices = []
        if self.repeats:
            distinct = len(set(map(self.course_of, self.counted)))
            advice = "more games or a longer opening=" if self.conditions.opening else "opening="
            notices.append(
                f"Play is deterministic: these {len(self.counted)} games are {distinct} games "
                + (
                    f"repeated, so there is no interval. Give {advice} to vary them."
                    if len(self.openings) == 1
                    else f"repeated, so intervals count only the {len(self.openings)} openings."
                )
            )
        forfeits = [result for result in self.results if result.forfeiter is not None]
        blamed = [self.names[result.seating[result.forfeiter or 0]] for result in forfeits]
        for name, count in Counter(blamed).items():
            first = forfeits[blamed.index(name)].reason
            notices.append(f"{name} forfeited {count} of its games, the first by {first}")
        return notices

    @cached_property
    def shares_luck(self) -> bool:
        """Whether the games of a set share an opening or their rolls, and so are one sample."""
        conditions = self.conditions
        return bool(conditions.opening) or len(conditions.starts) > 1 or conditions.chance

    def set_of(self, result: Result) -> int:
        """The number of the set that a game belongs to."""
        return result.number // self.conditions.set_size

    @cached_property
    def counted(self) -> list[Result]:
        """The games of whole sets. The others would favor whoever sat well in them."""
        sizes = Counter(map(self.set_of, self.results))
        return [
            result
            for result in self.results
            if sizes[self.set_of(result)] == self.conditions.set_size
        ]

    def opening_of(self, result: Result) -> tuple[int, tuple[int, ...]]:
        """Where a game started, and the random moves with which it began."""
        plies = self.conditions.opening + result.rolls
        return self.conditions.start_of(result.number), result.moves[:plies]

    def course_of(self, result: Result) -> Hashable:
        """What two games share if one repeats the other."""
        return result.seating, self.conditions.start_of(result.number), result.moves

    @cached_property
    def openings(self) -> set[Hashable]:
        """The different openings among the games that count."""
        return set(map(self.opening_of, self.counted))

    @cached_property
    def repeats(self) -> bool:
        """Whether many games began as an earlier one did, and all of those also went on alike."""
        starts = {(result.seating, self.opening_of(result)) for result in self.counted}
        games = set(map(self.course_of, self.counted))
        few = 0 < len(games) == len(starts) <= 0.75 * len(self.counted)
        return few and not self.conditions.chance

    def tally(self, agent: int, seats: Iterable[int]) -> dict[str, float]:
        """An agent's results in these seats, and its score with the interval."""
        results = [result for result in self.counted if result.seating.index(agent) in seats]
        rewards = np.array([result.reward(result.seating.index(agent)) for result in results])
        wins, losses = int((rewards == 1).sum()), int((rewards == 0).sum())
        row = {"wins": wins, "draws": len(rewards) - wins - losses, "losses": losses}
        figures = {"score": np.nan, "low": np.nan, "high": np.nan}
        if self.samples is not None and results:
            figures["score"] = rewards.mean()
            if not self.repeats or len(self.openings) > 1:
                by_set = rewards.reshape(self.set_of(results[-1]) + 1, -1).mean(1)
                figures["low"], figures["high"] = at_any_time(by_set[self.samples])
        elif self.repeats and results:
            figures["score"] = rewards.mean()
            if len(self.openings) > 1:
                samples = len(set(map(self.opening_of, results)))
                figures["low"], figures["high"] = wilson(figures["score"], samples)
        elif results:
            sets = list(map(self.set_of, results)) if self.shares_luck else None
            figures = interval(rewards, groups=sets).to_dict()
        return row | figures
