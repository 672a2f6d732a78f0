"""An agent's moves, measured against perfect play."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from functools import lru_cache, partial
from os import PathLike
from typing import Any

import pandas as pd

from plylab import core
from plylab.analysis.exact import solve
from plylab.arena.intervals import interval
from plylab.authoring import Game
from plylab.core import EMPTY, Agent, State, as_agent, check_seed, engine_of, require_game
from plylab.core.rules_version import RulesVersion
from plylab.errors import InputError, OutOfTimeError, positive
from plylab.files import PathName
from plylab.games.connectx import ConnectX
from plylab.jit import derive
from plylab.jobs import running
from plylab.notation.position_files import Scores, read_scored

SLACK = 1e-6  # with dice, the solver's scores are no more precise
STAGES = ["opening", "middle", "end"]  # by thirds of the cells filled


@lru_cache(maxsize=100_000)
def _solved(state: State, version: RulesVersion, seconds: float) -> Scores:
    """Kept, so that many agents can be graded for one solve, as long as the rules last."""
    scores = solve(state, seconds=seconds, objective="win", progress=False).score
    return dict(zip(state.legal(), scores, strict=True))


class Grade:
    """`positions` has a row a position: the agent's `move`, its `score`, and the `best` score."""

    def __init__(self, positions: pd.DataFrame) -> None:
        self.positions = positions

    def summary(self) -> pd.DataFrame:
        """For each stage and for all: positions, mistakes, and their rate with a 95% interval."""
        stages = {stage: self.positions[self.positions.stage == stage] for stage in STAGES}
        rows = {
            stage: {
                "positions": len(part),
                "mistakes": part.mistake.sum(),
                **interval(part.mistake),
            }
            for stage, part in (stages | {"all": self.positions}).items()
            if len(part)
        }
        table = pd.DataFrame.from_dict(rows, orient="index")
        return table.rename(columns={"score": "rate"}).rename_axis("stage")

    def __repr__(self) -> str:
        return self.summary().round(3).to_string()

    def _repr_html_(self) -> str:
        return self.summary().round(3).to_html()


def _rows(
    agent: Agent, seconds: float, cases: Sequence[tuple[State, Scores | None, int]]
) -> Iterator[dict[str, Any]]:
    states, _, seeds = zip(*cases, strict=True)
    for (state, known, _), move in zip(
        cases, agent.pick_all(list(states), list(seeds)), strict=True
    ):
        try:
            scores = known or _solved(state, engine_of(state.game).version, seconds)
        except OutOfTimeError as error:
            raise OutOfTimeError(f"{state!r}: {error}") from None
        pieces, best = int((state.board != EMPTY).sum()), max(scores.values())
        yield {
            "moves": " ".join(state.history),
            "pieces": pieces,
            "stage": STAGES[min(2, 3 * pieces // state.board.size)],
            "move": state.game.moves[move],
            "score": scores[move],
            "best": best,
            "mistake": scores[move] < best - SLACK,
            "could_err": min(scores.values()) < best - SLACK,
        }


def grade(
    agent: Any,
    states: Iterable[State] | PathName,
    *,
    game: Game | None = None,
    notation: str | None = None,
    seconds: float = 60,
    seed: int | None = 0,
    executor: Executor | None = None,
    progress: bool = True,
) -> Grade:
    """Count the moves by which `agent` gives away a win or a draw.

    states: states, or a file of positions in `game` (Connect Four unless given) and `notation`.
        The solver gets `seconds` for each, unless the file has a score for each move.
    """
    if isinstance(states, str | PathLike):
        scored = read_scored(states, game or ConnectX(), notation)
    else:
        listed = [states] if isinstance(states, State) else states
        scored = [(core.require_state(state), None) for state in listed]
    if not scored:
        raise InputError("there are no states to grade: give at least one")
    agent, seed = as_agent(agent), check_seed(seed)
    for played in {id(state.game): state.game for state, _ in scored}.values():
        require_game(played)
    for count, (state, _) in enumerate(scored, 1):
        core.require_two_players(state.game, "grade")
        agent.check(state.game)
        if state.is_over:
            raise InputError(
                f"position {count} is a finished game, with no move to grade: leave it out"
            )
    cases = [(state, known, derive(seed, index)) for index, (state, known) in enumerate(scored)]
    batch, unit = 250 if agent.batched else None, "position" if progress else None
    task = partial(_rows, agent, positive("seconds", seconds))
    return Grade(pd.DataFrame(running.run_all(task, cases, executor, batch=batch, unit=unit)))
