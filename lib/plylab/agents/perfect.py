"""The exact solver as an agent."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from plylab import core
from plylab.core import OBJECTIVES, FrozenAgent, Reasons, Rules, State, Thoughts, engine_of
from plylab.errors import OutOfTimeError, one_of, positive
from plylab.jit import deadline
from plylab.search.alphabeta import shuffled_moves
from plylab.search.solver import Solver, solver_for


@dataclass(frozen=True, kw_only=True, repr=False)
class Perfect(FrozenAgent):
    """Perfect play, for one or two players. It wins as fast as it can, and loses as slowly.

    Of equal moves it plays a random one. `analyze` has the columns of `pl.solve`.

    seconds: a move that takes longer to solve raises `OutOfTimeError`.
    objective: "win", or "points" to play for the margin, as a lone player does by default.
    """

    seconds: float = 60
    objective: str | None = None

    def _validate(self) -> None:
        positive("seconds", self.seconds)
        one_of("objective", self.objective, OBJECTIVES)

    def check(self, game: Rules) -> None:
        core.require_two_players(game, "Perfect")
        core.plays_for_points(self.objective, game)

    @contextmanager
    def _solving(self, state: State) -> Iterator[tuple[Solver, bool, bool]]:
        """The solver, whether it is to find margins, and whether distances."""
        solver, for_points = (
            solver_for(state.game),
            core.plays_for_points(self.objective, state.game),
        )
        solver.prepare(state, for_points)
        late = f"this position is too large to solve in {self.seconds:g} s: try a later one"
        with deadline(time.perf_counter() + self.seconds, late):
            yield solver, for_points, not (for_points or engine_of(state.game).traits.chance)

    def pick(self, state: State, seed: int) -> int:
        with self._solving(state) as (solver, *asked):
            return solver.best(state, shuffled_moves(state, seed), *asked)

    def reasons(self, state: State, seed: int) -> Reasons:
        with self._solving(state) as (solver, *asked):
            return solver.table(state, state.legal(), *asked)

    def think(self, state: State, seed: int) -> Thoughts:
        """The scores come first, and their distances if there is time."""
        with self._solving(state) as (solver, for_points, _):
            reasons = solver.table(state, moves := state.legal(), for_points, False)
            best = solver.best(state, moves, for_points, False)
        yield best, reasons.copy
        with suppress(OutOfTimeError):
            yield self.pick(state, seed), self.reasons(state, seed).copy
