"""What `pl.expert(game, prepare=…)` does: solve, tune, train, race, and test the winner."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from plylab.agents.mcts import MCTS
from plylab.agents.perfect import Perfect
from plylab.arena.match import match
from plylab.arena.referee import can_open
from plylab.authoring import Game
from plylab.core import Agent, has_points, settled
from plylab.errors import InputError, OutOfTimeError
from plylab.jit import derive
from plylab.jobs.running import cores, progress_bar
from plylab.learn.candidates import UNPREPARED, Options, agent_of, at_once
from plylab.learn.tuning import least_seconds, tune
from plylab.search.solver_backward import TooManyError
from plylab.store.manifest import About

SHARES = {"solve": 0.07, "tune": 0.18, "train": 0.5, "race": 0.15, "test": 0.1}  # of the time
LEAST_TUNING, LEAST_TRAINING = 1, 20  # seconds; in less, nothing is learned
TUNING_GAMES, LEAST_GAMES, MOST_GAMES = 600, 10, 400
RACE, TEST = 10, 11  # labels that keep these games apart from all others
USUAL_SPEED = 100_000  # simulations a second
ROLLOUTS = (0, 4)  # a small network may need random games to see far


def searching(**options: Any) -> Options:
    """Options for MCTS, with proofs wherever they can be had."""
    return options | {"solve": options.get("objective") != "points"}


@dataclass
class Preparation:
    """Each step has its share of `seconds`, and tuning and training keep their work in `folder`."""

    game: Game
    clock: Options
    seconds: float
    seed: int
    folder: Path

    def choose(self) -> About:
        """The winner, with a `report` of what it is and how it scored."""
        if self.game.players == 1 and not has_points(self.game):
            raise InputError("in a game for one, agents are raced by its points: give it `points`")
        with progress_bar(len(SHARES), "step") as bar:
            winner, why = self.solved(), "The game is solved. The solver keeps no clock."
            bar.update()
            if winner is None:
                tuned, why = self.tuned()
                bar.update()
                networks = self.networks()
                bar.update()
                winner = self.race(tuned, networks)
                bar.update()
                why += " There was too little time to train a network." * (not networks)
            clock = self.clock_for(LEAST_GAMES, self.time_to("test"))
            agent, plain = self.agent(winner, clock), MCTS(**clock)
            row = self.play(agent, plain, self.time_to("test"), TEST)
        games = row.wins + row.draws + row.losses
        scored = f"{row.score:.2f} ({row.low:.2f}–{row.high:.2f}) in {games:.0f} fresh games"
        why += " The games had a smaller budget a move, to fit the time." * (clock != self.clock)
        report = f"Chose {agent!r}, which scores {scored} against {plain!r}. {why.strip()}"
        return winner | {"report": report.strip()}

    def solved(self) -> About | None:
        """The solver, if it can find the first move in its share of the time."""
        if self.game.players > 2:
            return None
        start = settled(self.game.start(), np.random.default_rng(self.seed))
        try:
            Perfect(seconds=self.time_to("solve")).analyze(start)
        except (OutOfTimeError, TooManyError):
            return None
        return {"kind": "solver", "options": {"seconds": max(60, self.seconds)}}

    def tuned(self) -> tuple[About, str]:
        """MCTS, tuned at a clock so short that hundreds of games fit. And a remark, if any."""
        if (seconds := self.time_to("tune")) < LEAST_TUNING:
            return {"kind": "MCTS", "options": UNPREPARED}, "There was too little time to tune."
        clock = self.clock_for(TUNING_GAMES, seconds)
        params: Options = {"exploration": (0.03, 1.5, "log"), "rave": [False, True]}
        if has_points(self.game) and self.game.players > 1:
            params["objective"] = ["win", "points"]
        found = tune(
            self.game,
            lambda **options: MCTS(**searching(**options), **clock),
            params=params,
            start=UNPREPARED,
            seconds=seconds,
            opening=self.opening(),
            seed=self.seed,
            folder=self.folder / "tuning",
        )
        assert found.test is not None
        scores = found.test.summary().score
        options = searching(**found.best) if scores.iloc[0] > scores.mean() else UNPREPARED
        return {"kind": "MCTS", "options": options}, ""

    def networks(self) -> list[About]:
        """The shipped network, or else one that is trained now, with a few ways to search."""
        if (shipped := at_once(self.game))["kind"] == "shipped":
            return [shipped]
        if (seconds := self.time_to("train")) < LEAST_TRAINING:
            return []
        from plylab.learn.configs import AlphaZeroConfig
        from plylab.learn.training import train  # which loads torch

        usual = AlphaZeroConfig(iterations=2, width=128, test_games=0).for_game(self.game)
        games = max(usual.batches, usual.games // 4)  # for more iterations in so little time
        config = replace(usual, games=games, window=40, batch_size=256)
        options: Options = {"folder": self.folder / "run", "seed": self.seed}
        # Two iterations show how many more will fit. The first of them also compiles.
        first, second = 60 * train(self.game, config, **options).log.minutes
        more = max(0, int((seconds - second) / (second - first)))
        train(self.game, replace(config, iterations=2 + more), **options)
        return [{"kind": "trained", "options": {"rollouts": count}} for count in ROLLOUTS]

    def race(self, tuned: About, networks: list[About]) -> About:
        """The network that does best against the tuned search, unless none of them beats it.

        A shipped one has proved itself before, so it gets the benefit of the doubt.
        """
        winner, best = tuned, 1 / max(2, self.game.players)
        for network in networks:
            seconds = self.time_to("race") / len(networks)
            clock = self.clock_for(LEAST_GAMES, seconds)
            row = self.play(self.agent(network, clock), self.agent(tuned, clock), seconds, RACE)
            score = row.high if network["kind"] == "shipped" else row.score
            if score > best:
                winner, best = network, score
        return winner

    def play(self, agent: Agent, rival: Agent, seconds: float, label: int) -> pd.Series:
        """The agent's results in as many games as fit, judging by the first few."""
        agents = [agent, *[rival] * max(1, self.game.players - 1)]
        options: Options = {"opening": self.opening(), "seed": derive(self.seed, label)}
        with TemporaryDirectory() as folder:  # in which the second call extends the first
            first = match(self.game, agents, games=cores(), folder=folder, **options)
            fit = min(MOST_GAMES, int(len(first.games) * seconds / least_seconds(first)))
            whole = match(self.game, agents, games=max(fit, cores()), folder=folder, **options)
        return whole.summary().iloc[0]

    def agent(self, choice: About, clock: Options) -> Agent:
        return agent_of(self.game, choice, clock, self.folder)

    def clock_for(self, games: int, seconds: float) -> Options:
        """The budget a move that was asked for, or less if so many games would not fit."""
        a_move = float(f"{seconds * cores() / games / self.plies:.2g}")
        most = {"seconds": a_move, "simulations": max(10, round(a_move * USUAL_SPEED))}
        return {unit: min(amount, most[unit]) for unit, amount in self.clock.items()}

    def time_to(self, step: str) -> float:
        return SHARES[step] * self.seconds

    def opening(self) -> int:
        """The random plies that make games differ."""
        return next(plies for plies in (2, 1, 0) if can_open(self.game.start(), plies))

    @cached_property
    def plies(self) -> float:
        """How long a game between weak searches lasts."""
        weak = [MCTS(simulations=20)] * self.game.players
        return float(match(self.game, weak, games=6, progress=False).games.plies.mean())
