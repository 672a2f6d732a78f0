"""The loop that both learners share: play, train, test, checkpoint."""

import copy
import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import nn

from plylab.agents.alphazero import AlphaZero
from plylab.agents.dqn import DQN
from plylab.agents.mcts import MCTS
from plylab.arena import schedule
from plylab.arena.intervals import elo
from plylab.arena.match import Match
from plylab.arena.referee import can_open
from plylab.arena.schedule import fixture_for, named_agents
from plylab.authoring import Game
from plylab.core import Agent, has_points
from plylab.errors import InputError, StoredFileError
from plylab.fingerprint import causes
from plylab.fingerprint.watching import Watch
from plylab.jit import derive
from plylab.jobs import running
from plylab.learn import alphazero, dqn, self_play
from plylab.learn.configs import DQNConfig
from plylab.learn.inputs import Inputs, deal, measured
from plylab.learn.self_play import Examples, Loss, Played, join_examples, minibatches, turns_in
from plylab.networks import inference, modules
from plylab.networks.checkpoints import Checkpoints, as_tensors, file_name
from plylab.networks.modules import sizes_of

WEIGHTS, PLAY, FIT, TEST, GATE, DEAL = range(6)  # labels that keep the uses of a run's seed apart
GATE_GAMES = 96
CAN_FUSE = torch.__version__ >= "2.4"  # an optimizer's steps, on the CPU
OWN_COLUMNS = {
    *("iteration", "minutes", "cpu_minutes", "best", "positions", "game_length", "learning_rate"),
    *("score", "low", "high", "elo", "elo_low", "elo_high"),
}


def _play(
    play: Any, sent: inference.Portable, home: int, batches: Sequence[Any]
) -> Iterator[Played]:
    """Each batch's examples, games and totals. The process `home` counts its CPU time itself."""
    for batch in batches:
        began, cpu = time.perf_counter(), time.thread_time()
        examples, games, totals = play(sent.network, *batch)
        totals["play_seconds"] = time.perf_counter() - began
        totals["cpu_abroad"] = (time.thread_time() - cpu) * (os.getpid() != home)
        yield examples, games, totals


def learning_rate(config: Any, iteration: int, step: float) -> float:
    """The rate at `step`, from 0 to 1, of an iteration counted from 1."""
    done = (iteration - 1 + step) / config.iterations
    rate = config.learning_rate * (0.55 + 0.45 * math.cos(math.pi * done))
    if getattr(config, "cyclical_rate", False):
        return rate * float(np.interp(step, (0, 0.3, 1), (0.1, 1, 0.1)))
    return 0.55 * rate  # the mean of a cycle


def search_of(config: Any) -> dict[str, Any]:
    """The options with which a run's agent plays its test games."""
    if isinstance(config, DQNConfig):
        return {}
    shared = "simulations", "c_puct", "rollouts", "objective"
    return {name: getattr(config, name) for name in shared} | {"prior_temperature": 1}


class Trainer:
    """A run in memory. All that an iteration needs is in the checkpoint or comes from the seed."""

    def __init__(
        self, game: Game, config: Any, run: Checkpoints, inputs: Inputs, executor: Any, device: Any
    ) -> None:
        self.game, self.config, self.run, self.inputs = game, config, run, inputs
        self.executor, self.device, done = executor, device, len(run.log)
        self.method: Any = dqn if isinstance(config, DQNConfig) else alphazero
        if run.files:
            run.commit(done)
        else:
            seed = derive(run.seed, WEIGHTS)
            inputs.start(fresh := modules.build(sizes_of(game), run.config, inputs.factory, seed))
            run.commit(0, weights=fresh.state_dict())
        self.network = run.network(inputs.factory, done, device)
        self.best = run.network(inputs.factory, None, device)
        self.optimizer = torch.optim.AdamW(
            self.network.parameters(), weight_decay=config.weight_decay, fused=CAN_FUSE
        )
        self.opening = next(n for n in (2, 1, 0) if can_open(game.start(), n)) * (game.players == 2)
        recent = range(done - config.window_at(done) + 1, done + 1)
        self.window = [run.arrays("games", iteration) for iteration in recent]
        saved = self.optimizer.state_dict()
        for key, tensor in run.tensors("optimizer", done).items() if done else ():
            index, name = key.split(".")
            saved["state"].setdefault(int(index), {})[name] = tensor
        self.optimizer.load_state_dict(saved)

    def iterate(self, watch: Watch) -> None:
        """Play, train, test and save. `watch` has what the user's code reads on the way."""
        began, cpu = time.perf_counter(), time.process_time()
        iteration = len(self.run.log) + 1
        self.config = replace(self.config, iterations=self.run.stage_of(iteration))
        examples, games, totals = self._play(iteration)
        cpu -= totals.pop("cpu_abroad", 0)
        length = sum(len(game.moves) for game in games) / len(games)
        row = {"positions": len(examples["features"]), "game_length": length, **totals}
        self.window = [*self.window, examples][-self.config.window_at(iteration) :]
        rate, losses = self._fit(iteration, len(examples["features"]))
        if taken := losses.keys() & {*OWN_COLUMNS, *row}:
            raise InputError(f"the log has a column {min(taken)!r}: rename that term of the loss")
        row |= {"learning_rate": rate, **losses}
        if self._passes_gate(iteration):
            self.best, self.run.best = copy.deepcopy(self.network), iteration
        if self.config.test_games:
            row |= self._test(iteration)
        self._note(row, minutes=time.perf_counter() - began, cpu_minutes=time.process_time() - cpu)
        self._checkpoint(iteration, examples, games, watch)

    def _note(self, row: dict[str, float], **seconds: float) -> None:
        """Add a row to the log, which keeps the columns that it began with."""
        log = self.run.log
        last = log[-1] if log else {}
        clocks = {name: last.get(name, 0) + spent / 60 for name, spent in seconds.items()}
        row = {"iteration": len(log) + 1, **clocks, "best": self.run.best, **row}
        log.append({name: value for name, value in row.items() if not log or name in log[0]})

    def _loss(self) -> Loss:
        if self.inputs.loss is None:
            return self.method.loss(self.config, self.network)
        own = partial(measured, self.inputs.loss, self.network)
        return dqn.with_targets(self.config, self.network, own) if self.method is dqn else own

    def _play(self, iteration: int) -> Played:
        """An iteration's games, from self-play or from those given, with their examples."""
        game, config, given, seed = self.game, self.config, self.inputs.games, self.run.seed
        if given is not None:
            dealt = deal(given, config.games, iteration, derive(seed, DEAL))
            return self.method.examples(game, config, dealt, list(turns_in(game, dealt))), dealt, {}
        seed, progress = derive(seed, PLAY, iteration), (iteration - 1) / config.iterations
        counts = [len(range(n, config.games, config.batches)) for n in range(config.batches)]
        batches = [(count, derive(seed, batch), progress) for batch, count in enumerate(counts)]
        play, sent = partial(self.method.play, game, config), inference.Portable(self.best)
        task = partial(_play, play, sent, os.getpid())
        examples, games, parts = zip(
            *running.run_all(task, batches, self.executor, batch=1), strict=True
        )
        totals = {name: sum(part[name] for part in parts) for name in parts[0]}
        return join_examples(list(examples)), list(chain(*games)), totals

    def _fit(self, iteration: int, fresh: int) -> tuple[float, dict[str, float]]:
        """Train on the window. Return the means of the learning rate and of the losses."""
        config, seed = self.config, derive(self.run.seed, FIT, iteration)
        steps = math.ceil(config.reuse * fresh / config.batch_size)
        window, rng = join_examples(self.window), np.random.default_rng(seed)
        batches = minibatches(self.game, window, config.batch_size, rng)
        measure, means = self._loss(), dict[str, float]()
        rates = [learning_rate(config, iteration, step / steps) for step in range(steps)]
        self.network.train()
        with torch.random.fork_rng(devices=[self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(seed)  # for dropout in a user's module
            for rate, batch in zip(rates, batches, strict=False):
                self.optimizer.param_groups[0]["lr"] = rate
                losses = measure({name: part.to(self.device) for name, part in batch.items()})
                self.optimizer.zero_grad()
                losses["loss"].backward()
                self.optimizer.step()
                for name, value in losses.items():
                    means[name] = means.get(name, 0) + value.item() / steps
        self.optimizer.zero_grad()
        self.network.eval()
        if not math.isfinite(means["loss"]):
            own = ", or mend your loss" * (self.inputs.loss is not None)
            raise InputError(
                f"the loss is no longer finite: train anew with a lower learning_rate{own}"
            )
        return sum(rates) / steps, means

    def _agent(self, network: nn.Module) -> Agent:
        kind = DQN if isinstance(self.config, DQNConfig) else AlphaZero
        return kind(network=network, trained_on=repr(self.game), **search_of(self.config))

    def _score(self, rival: Agent, games: int, seed: int) -> dict[str, float]:
        """The network's score against `rival` in all the other seats."""
        rivals = self.game.players - 1 or has_points(self.game)  # alone, it races for points
        seated = [self._agent(self.network), *[rival] * rivals]
        agents = named_agents(self.game, seated)
        fixture = fixture_for(self.game, agents, games, seed, self.opening)
        schedule.play([fixture], self.executor, False)
        match = Match(fixture.referee.conditions, list(agents), fixture.results, fixture.games)
        return match.summary().iloc[0][["score", "low", "high"]].to_dict()

    def _passes_gate(self, iteration: int) -> bool:
        gate, seed = getattr(self.config, "gate", None), derive(self.run.seed, GATE, iteration)
        return (
            gate is None or self._score(self._agent(self.best), GATE_GAMES, seed)["score"] >= gate
        )

    def _test(self, iteration: int) -> dict[str, float]:
        seed = derive(self.run.seed, TEST, iteration)
        scores = self._score(
            MCTS(simulations=self.config.anchor, objective=self.config.objective),
            self.config.test_games,
            seed,
        )
        ratings = elo(np.array(list(scores.values())), players=self.game.players).tolist()
        return scores | dict(zip(("elo", "elo_low", "elo_high"), ratings, strict=True))

    def _checkpoint(self, iteration: int, examples: Examples, games: Any, watch: Watch) -> None:
        found = causes.joined(self.run.causes, watch.causes.copy())
        if unsteady := causes.unsteady(found):
            raise StoredFileError(
                f"{causes.in_words(unsteady)} changed during training, so this iteration is not "
                "kept: undo that to resume"
            )
        self.run.causes = found
        moments = {
            f"{index}.{name}": tensor
            for index, state in self.optimizer.state_dict()["state"].items()
            for name, tensor in state.items()
        }
        kept = {file_name("games", iteration - back) for back in range(len(self.window))}
        passing = (name for name in self.run.files if name.startswith(("games", "optimizer")))
        drop = [name for name in passing if name not in kept]
        played = {
            "games": as_tensors(examples),
            "moves": as_tensors(self_play.pack(self.game, games)),
        }
        self.run.commit(
            iteration, drop, weights=self.network.state_dict(), optimizer=moments, **played
        )
