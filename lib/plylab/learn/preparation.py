"""What `pl.expert(game, prepare=…)` does: solve, tune, train, race, and test the winner.

It uses only public names, so a copy runs in a notebook:

    choice = Preparation(game, {"seconds": 0.1}, 300, 0, Path("mine")).choose()
    agent = agent_of(game, choice, {"seconds": 0.1}, Path("mine"))
"""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import plylab as pl

Options = dict[str, Any]
Choice = dict[str, Any]  # a `kind` of agent, and its `options`
UNPREPARED: Choice = {"kind": "MCTS", "options": {"rave": True, "solve": True}}
SHIPPED: Choice = {"kind": "shipped", "options": {}}

# Each step's share of the time
SHARES = {"solve": 0.07, "tune": 0.18, "train": 0.5, "choose": 0.07, "race": 0.08, "test": 0.1}
LEAST_TUNING, LEAST_TRAINING = 1, 20  # seconds; in less, nothing is learned
TUNING_GAMES, LEAST_GAMES, MOST_GAMES = 600, 10, 400
CORES, SPEED = 2, 100_000  # that any laptop has: cores, and simulations a second on each
ROLLOUTS, ROLLOUT_GAMES = 4, 100  # a small network may need random games to see far


def agent_of(game: Any, choice: Choice, clock: Options, folder: Path) -> pl.Agent:
    """The agent that a choice stands for. A trained network is in the preparation's folder."""
    if choice["kind"] == "solver":
        return pl.Perfect(**choice["options"])
    options = choice["options"] | clock | {"reuse": True}
    if choice["kind"] == "MCTS":
        return pl.MCTS(**options)
    if choice["kind"] == "shipped":
        return pl.AlphaZero.pretrained(game, **options)
    return pl.AlphaZero.load(folder / "run", **options)


def with_proofs(options: Options) -> Options:
    """Options for MCTS, with proofs wherever they can be had."""
    return options | {"solve": options.get("objective") != "points"}


@dataclass
class Preparation:
    """Each step has its share of `seconds`, and tuning and training keep their work in `folder`."""

    game: Any
    clock: Options
    seconds: float
    seed: int
    folder: Path

    def __post_init__(self) -> None:
        """A few games between weak searches show how long the game is, and what it has."""
        weak = [pl.MCTS(simulations=20)] * self.game.players
        games = pl.match(self.game, weak, games=6, progress=False).games
        self.plies, self.has_points = games.plies.mean(), "points0" in games
        shortest = self.game.position(games.moves[games.plies.idxmin()]).line()
        self.start, *later = (state for state in shortest if state.player != pl.CHANCE)
        self.opening = min(2, len(later) // 3)  # random plies, so that games differ
        rng = np.random.default_rng(self.seed)
        self.seeds = {step: rng.integers(2**62) for step in SHARES}
        if self.game.players == 1 and not self.has_points:
            raise pl.InputError("in a game for one, agents are raced by points: give it `points`")

    def choose(self) -> Choice:
        """The winner, with a `report` of what it is and how it scored."""
        winner, why = self.solved(), "The game is solved. The solver ignores the budget."
        if winner is None:
            tuned, why = self.tuned()
            network = self.network()
            winner = network if network and self.beats(network, tuned, "race") else tuned
            why += " There was too little time to train a network." * (not network)
        clock = self.clock_for(LEAST_GAMES, self.time_to("test"))
        agent, plain = self.agent(winner, clock), pl.MCTS(**clock)
        row = self.play(agent, plain, "test")
        games = row.wins + row.draws + row.losses
        scored = f"{row.score:.2f} ({row.low:.2f}–{row.high:.2f}) in {games:.0f} fresh games"
        why += " The games had a smaller budget a move, to fit the time." * (clock != self.clock)
        report = f"Chose {agent!r}, which scores {scored} against {plain!r}. {why.strip()}"
        return winner | {"report": report.strip()}

    def solved(self) -> Choice | None:
        """The solver, if it can value every first move in its share of the time."""
        with suppress(pl.OutOfTimeError, pl.InputError):  # too large, or too many players
            pl.Perfect(seconds=self.time_to("solve")).analyze(self.start)
            return {"kind": "solver", "options": {"seconds": max(60, self.seconds)}}
        return None

    def tuned(self) -> tuple[Choice, str]:
        """MCTS, tuned at a clock so short that hundreds of games fit. And a remark, if any."""
        if (seconds := self.time_to("tune")) < LEAST_TUNING:
            return UNPREPARED, "There was too little time to tune."
        clock = self.clock_for(TUNING_GAMES, seconds)
        params: Options = {"exploration": (0.03, 1.5, "log"), "rave": [False, True]}
        if self.has_points and self.game.players > 1:
            params["objective"] = ["win", "points"]
        found = pl.tune(
            self.game,
            lambda **options: pl.MCTS(**with_proofs(options), **clock),
            params=params,
            start=UNPREPARED["options"],
            seconds=seconds,
            opening=self.opening,
            seed=self.seed,
            folder=self.folder / "tuning",
        )
        if not found.verdict:  # settings that brief games cannot tell apart may differ in long ones
            return UNPREPARED, ""
        return {"kind": "MCTS", "options": with_proofs(found.best)}, ""

    def network(self) -> Choice | None:
        """The shipped network, or else one that is trained now, with rollouts if they help."""
        with suppress(pl.InputError):  # none ships
            pl.AlphaZero.folder(self.game)
            return SHIPPED
        if (seconds := self.time_to("train")) < LEAST_TRAINING:
            return None
        usual = pl.AlphaZeroConfig(iterations=2, width=128, test_games=0).for_game(self.game)
        games = max(usual.batches, usual.games // 4)  # for more iterations in so little time
        config = replace(usual, games=games, window=40, batch_size=256)
        options: Options = {"folder": self.folder / "run", "seed": self.seed}
        # Two iterations show how many more will fit. The first of them also compiles.
        first, second = 60 * pl.train(self.game, config, **options).log.minutes
        more = max(0, int((seconds - second) / (second - first)))
        pl.train(self.game, replace(config, iterations=2 + more), **options)
        alone, helped = ({"kind": "trained", "options": {"rollouts": n}} for n in (0, ROLLOUTS))
        return helped if self.beats(helped, alone, "choose", ROLLOUT_GAMES) else alone

    def beats(self, choice: Choice, rival: Choice, step: str, games: int = LEAST_GAMES) -> bool:
        """Whether it wins a match of at least so many games.

        A shipped network has proved itself before, so it gets the benefit of the doubt.
        """
        clock = self.clock_for(games, self.time_to(step))
        agents = self.agent(choice, clock), self.agent(rival, clock)
        row = self.play(*agents, step)
        score = row.high if choice["kind"] == "shipped" else row.score
        return bool(score > 1 / max(2, self.game.players))

    def play(self, agent: pl.Agent, rival: pl.Agent, step: str) -> Any:
        """The agent's results in a match that is extended for as long as there is time."""
        agents, games = [agent, *[rival] * max(1, self.game.players - 1)], CORES
        options: Options = {"opening": self.opening, "seed": self.seeds[step], "progress": False}
        with TemporaryDirectory() as folder:
            began = time.perf_counter()
            while True:
                match = pl.match(self.game, agents, games=games, folder=folder, **options)
                played, spent = len(match.games), time.perf_counter() - began
                games = min(MOST_GAMES, 4 * played, int(played * self.time_to(step) / spent))
                if games <= played:
                    return match.summary().iloc[0]

    def agent(self, choice: Choice, clock: Options) -> pl.Agent:
        return agent_of(self.game, choice, clock, self.folder)

    def clock_for(self, games: int, seconds: float) -> Options:
        """The budget a move that was asked for, or less if so many games would not fit."""
        a_move = float(f"{seconds * CORES / games / self.plies:.2g}")
        most = {"seconds": a_move, "simulations": max(10, round(a_move * SPEED))}
        return {unit: min(amount, most[unit]) for unit, amount in self.clock.items()}

    def time_to(self, step: str) -> float:
        return SHARES[step] * self.seconds
