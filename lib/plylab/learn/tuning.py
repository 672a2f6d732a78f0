"""Tuning an agent's settings by playing games, with Optuna."""

import math
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import optuna
import pandas as pd

from plylab.arena import keeping
from plylab.arena.differences import verdict
from plylab.arena.match import Match, match
from plylab.authoring import Game
from plylab.core import Agent, as_agent, require_game
from plylab.errors import InputError, number, positive, whole
from plylab.files import PathName, as_path
from plylab.jit import derive
from plylab.jobs.interrupts import leaving
from plylab.jobs.running import cores

Settings = dict[str, Any]
TRIAL, PLAYOFF, TEST = range(3)  # labels that keep the uses of the seed apart
TRIAL_GAMES, FINALISTS, SECONDS = 20, 4, 120


@dataclass(frozen=True, repr=False)
class Tuning:
    """What `pl.tune` found.

    best, agent: the settings that won, and `make(**best)`.
    trials: a row a trial: its settings, and its `score` against the starting ones. The highest
        scores are partly luck.
    test: a match of the winner against the starting settings, on games that chose nothing. Until
        it is played this is None, and `best` is merely the trial with the highest score.
    """

    best: Settings
    agent: Agent
    trials: pd.DataFrame
    test: Match | None = None

    @property
    def partial(self) -> bool:
        """Whether it is still running or was interrupted."""
        return self.test is None

    @property
    def verdict(self) -> bool | None:
        """True if the test shows a gain, False if it shows a loss, and else None."""
        return None if self.test is None else verdict(self.test)

    def __repr__(self) -> str:
        if self.test is None:
            return f"<Partial tuning of {len(self.trials)} trials: {self.best} leads, untested>"
        row = self.test.summary().iloc[0]
        words = {True: "a gain", False: "a loss", None: "no clear gain"}[self.verdict]
        return (
            f"<Tuning of {len(self.trials)} trials: {self.best} scores {row.score:.2f} "
            f"({row.low:.2f}–{row.high:.2f}) against the starting settings in "
            f"{len(self.test.games)} fresh games, {words}>"
        )


def _distribution(name: str, span: Any) -> optuna.distributions.BaseDistribution:
    """Optuna's form of a range. Choices go by their places, so that they can be any objects."""
    if isinstance(span, list) and span:
        return optuna.distributions.CategoricalDistribution(range(len(span)))
    if not (isinstance(span, tuple) and len(span) >= 2 and span[2:] in ((), ("log",))):
        raise InputError(
            f'params[{name!r}]={span!r} will not do: give (low, high), (low, high, "log"), or a '
            "list of choices"
        )
    low, high, log = *span[:2], len(span) == 3
    if number(f"the low end of {name}", low) > number(f"the high end of {name}", high):
        raise InputError(f"the range {span} of {name} is empty: give the lower end first")
    if log and low <= 0:
        raise InputError(f"the range {span} of {name} has no logarithm: begin it above zero")
    if isinstance(low, Integral) and isinstance(high, Integral):
        return optuna.distributions.IntDistribution(int(low), int(high), log=log)
    return optuna.distributions.FloatDistribution(low, high, log=log)


def _agent(game: Game, make: Callable[..., Any], settings: Settings) -> Agent:
    try:
        return as_agent(make(**settings), game)
    except TypeError as error:
        raise InputError(
            f"the settings {settings} make no agent: {error}. Give the function or class itself, "
            "without (), and in start= a value for each setting that has no default"
        ) from error


def _study(seed: int) -> optuna.Study:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed % 2**32)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    optuna.logging.set_verbosity(verbosity)
    return study


@leaving()
def tune(
    game: Game,
    make: Callable[..., Any],
    *,
    params: Mapping[str, Any],
    start: Settings | None = None,
    seconds: float | None = None,
    games: int | None = None,
    opening: int = 2,
    seed: int | None = 0,
    folder: PathName | None = None,
    executor: Executor | None = None,
    on_progress: Callable[[Tuning], object] | None = None,
) -> Tuning:
    """Search for settings with which `make(**settings)` beats `make(**start)`.

    params: for each setting, a range (low, high) or (low, high, "log"), or a list of choices. Two
        integers make a range of integers.
    start: the settings to beat. Those that are not in `params` hold in every trial.
    seconds, games: the budget in all, roughly; 120 seconds if neither. Half goes to trials, a
        quarter to a playoff of the best, and a quarter to the winner's test.
    opening, executor: as in `pl.match`.
    folder: where all games are kept. The same call resumes, and a larger budget extends it.
    on_progress: called with the tuning so far after each trial; see `pl.LiveCurves`.

    After Interrupt, `pl.interrupted()` gives the trials that have finished.
    """
    if not (isinstance(params, Mapping) and params):
        raise InputError(f'params={params!r} will not do: give ranges, as {{"depth": (1, 4)}}')
    if seconds is not None and games is not None:
        raise InputError("seconds= and games= are two budgets: give one of them")
    most_games = math.inf if games is None else whole("games", games, 2 * TRIAL_GAMES)
    most_seconds = (
        math.inf if games else positive("seconds", SECONDS if seconds is None else seconds)
    )
    space = {name: _distribution(name, span) for name, span in params.items()}
    first = dict(start or {})
    rival = _agent(require_game(game), make, first)
    for name, span in params.items():  # so that a bad name or end is refused before any game
        for value in span if isinstance(span, list) else span[:2]:
            _agent(game, make, first | {name: value})
    path = None if folder is None else as_path("folder", folder)
    root = keeping.seed_for(path and path / "trial-0", seed)
    rivals = {f"start {seat + 1}": rival for seat in range(max(1, game.players - 1))}
    tried, scores = list[Settings](), list[float]()

    def play(settings: Settings, games: int, seed: int, name: str) -> Match:
        return match(
            game,
            {"tuned": _agent(game, make, settings), **rivals},
            games=games,
            opening=opening,
            seed=seed,
            folder=path and path / name,
            executor=executor,
            progress=False,
        )

    def so_far() -> Tuning:
        best = tried[scores.index(max(scores))]
        trials = pd.DataFrame(tried, columns=list(params)).rename_axis("trial")
        return Tuning(best, _agent(game, make, best), trials.assign(score=pd.Series(scores)))

    study, played, spent = _study(root), 0, 0.0
    with leaving(lambda: so_far() if scores else None):
        while played < most_games / 2 and spent < most_seconds / 2:
            trial, began = study.ask(space), time.perf_counter()
            settings = first | {
                name: params[name][value] if isinstance(params[name], list) else value
                for name, value in trial.params.items()
            }
            own_seed = derive(root, TRIAL, trial.number) if trial.number else root
            result = play(settings, TRIAL_GAMES, own_seed, f"trial-{trial.number}")
            tried.append(settings)
            scores.append(_score(result))
            study.tell(trial, scores[-1])
            played += len(result.games)
            if trial.number:  # the first one compiles
                spent += max(time.perf_counter() - began, _least_seconds(result) if path else 0)
            if on_progress:
                on_progress(so_far())
        count, luck = len(scores), derive(root, PLAYOFF, len(scores))
        finalists = sorted(range(count), key=scores.__getitem__, reverse=True)[:FINALISTS]
        each = played // 2 // len(finalists)
        winner = max(
            finalists, key=lambda n: _score(play(tried[n], each, luck, f"playoff-{count}-{n}"))
        )
        test = play(tried[winner], played // 2, derive(root, TEST, count), f"test-{count}")
    return replace(so_far(), best=tried[winner], agent=_agent(game, make, tried[winner]), test=test)


def _score(played: Match) -> float:
    return float(played.summary().score.iloc[0])


def _least_seconds(played: Match) -> float:
    """The least time that a match took on this machine, even if it is now read from its folder."""
    return sum(sum(game.seconds) for game in played.sheet.results) / cores()
