"""The games of a match as numbers: which of them count, and which are one sample."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plylab.arena.intervals import at_any_time, interval, of_independent_games
from plylab.arena.records import Conditions, GameRecord
from plylab.jit import Array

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
        results = [result for result in self.counted if result.seating.index(agent) in seats]
        rewards = np.array([result.reward(result.seating.index(agent)) for result in results])
        wins, losses = int((rewards == 1).sum()), int((rewards == 0).sum())
        row = {"wins": wins, "draws": len(rewards) - wins - losses, "losses": losses}
        if self.forfeits:
            row["forfeits"] = sum(result.culprit == agent for result in results)
        low, high = self._bounds(results, rewards)
        return row | {"score": rewards.mean() if results else np.nan, "low": low, "high": high}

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
