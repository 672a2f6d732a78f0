"""The training curve: a run's checkpoints and some fixed agents, rated in one tournament."""

import itertools
from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any

import pandas as pd

from plylab.agents.mcts import MCTS
from plylab.arena.schedule import named_agents
from plylab.arena.tournament import Tournament, tournament
from plylab.errors import InputError
from plylab.files import PathName
from plylab.jobs.interrupts import interrupted, leaving
from plylab.learn.runs import Run
from plylab.learn.trainer import search_of

STRIDES = (1, 2, 4)  # a checkpoint meets those that stand so many places from it


class League(Tournament):
    """A tournament in which some agents are a run's checkpoints. `pl.league` makes one."""

    def __init__(self, played: Tournament, names: list[str], clocks: pd.DataFrame) -> None:
        super().__init__(names, list(played.matches.values()))
        self._clocks = clocks

    def ratings(self, *, anchor: str | None = None) -> pd.DataFrame:
        """A tournament's ratings, with each checkpoint's `iteration` and its time in training.

        0 is the rating of `anchor`: by default the first anchor, or else the first checkpoint.
        """
        anchor = self._names[0] if anchor is None else anchor
        table = super().ratings(anchor=anchor).join(self._clocks)
        return table.sort_values("iteration", kind="stable")


def _spread(kept: tuple[int, ...]) -> list[int]:
    """0, 1, 2, 3, 4, 6, 8, 12, 16, … and the last: close where strength rises fast."""
    return [n for n in kept if n == kept[-1] or (n // 3 if n % 3 == 0 else n).bit_count() <= 1]


def _tables(checkpoints: list[str], anchors: list[str], players: int) -> list[Iterable[str]] | None:
    """Near checkpoints meet, since a one-sided match tells little. Anchors meet everybody."""
    if len(checkpoints) < players:
        return None

    def rows(size: int, stride: int) -> Iterable[tuple[str, ...]]:
        return zip(*(checkpoints[seat * stride :] for seat in range(size)), strict=False)

    return [
        *(table for stride in STRIDES for table in rows(players, stride)),
        *((anchor, *others) for anchor in anchors for others in rows(players - 1, 1)),
        *itertools.combinations(anchors, players),
    ]


@leaving()
def league(
    run: Run,
    *,
    anchors: Any = None,
    iterations: Iterable[int] | None = None,
    games: int = 48,
    seed: int | None = 0,
    opening: int = 4,
    folder: PathName | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **options: Any,
) -> League:
    """Rate a run's checkpoints on one scale. `pl.style.curve` draws the league's `ratings()`.

    anchors: other agents, as a list or a dict by name; by default, the MCTS of the run's tests.
    iterations: those to rate; by default 0, 1, 2, 3, 4, 6, 8, 12, 16, … and the last.
    options: for `run.agent`. Without any, the checkpoints search as they did in training.

    The rest is as for `pl.tournament`. With a `folder`, a run that has trained on plays only the
    games of its new checkpoints.
    """
    if not isinstance(run, Run):
        raise InputError(f"{run!r} is no run: give what pl.train or pl.load_run returns")
    if not isinstance(iterations, Iterable | None):
        raise InputError(f"iterations={iterations!r} will not do: give a list, such as [0, 10, 20]")
    game, config = run.game, run.config
    wanted = _spread(run.checkpoints) if iterations is None else list(iterations)
    if not wanted or any(iteration not in run.checkpoints for iteration in wanted):
        raise InputError(
            f"iterations={wanted!r} will not do: this run has the weights of iterations "
            f"{run.checkpoints[0]} to {run.checkpoints[-1]}"
        )
    named = {f"iteration {n}": n for n in run.checkpoints if n in wanted}
    fixed = named_agents(game, [MCTS(simulations=config.anchor)] if anchors is None else anchors)
    if taken := fixed.keys() & named.keys():
        raise InputError(f"{min(taken)!r} is the name of a checkpoint: give that anchor another")
    options = options or search_of(config)
    agents = fixed | {name: run.agent(iteration=n, **options) for name, n in named.items()}
    clocks = run.log.filter(["minutes", "cpu_minutes"]).rename(index=lambda row: row + 1)
    clocks = clocks.reindex(named.values(), fill_value=0).rename_axis("iteration").reset_index()
    clocks = clocks.astype({"iteration": "Int64"}).set_axis(list(named))

    def so_far() -> League | None:
        return interrupted() and League(interrupted(), list(agents), clocks)

    with leaving(so_far):
        played = tournament(
            game,
            agents,
            games=games,
            seed=seed,
            opening=opening,
            tables=_tables(list(named), list(fixed), game.players),
            folder=folder,
            executor=executor,
            progress=progress,
        )
    return League(played, list(agents), clocks)
