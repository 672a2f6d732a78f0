"""The loop that both learners share: play, train, test, checkpoint."""

import copy
import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from plylab.agents.alphazero import AlphaZero
from plylab.agents.dqn import DQN
from plylab.agents.mcts import MCTS
from plylab.arena.conditions import Conditions
from plylab.arena.intervals import elo
from plylab.arena.match import Match, prepare
from plylab.arena.referee import can_open
from plylab.core.agent import Agent
from plylab.core.game import Game
from plylab.errors import InputError, StoredFileError
from plylab.fingerprint import causes
from plylab.fingerprint.watching import Watch
from plylab.jit.rng import derive
from plylab.jobs import running
from plylab.learn import alphazero, dqn, given, lines, replay
from plylab.learn.configs import DQNConfig
from plylab.learn.inputs import Inputs, measured
from plylab.learn.lines import Line
from plylab.networks import checkpoints, inference, modules
from plylab.networks.checkpoints import Manifest, as_tensors, file_name

WEIGHTS, PLAY, FIT, TEST, GATE, DEAL = range(6)  # labels that keep the uses of a run's seed apart
GATE_GAMES = 96
CAN_FUSE = torch.__version__ >= "2.4"  # an optimizer's steps, on the CPU
OWN_COLUMNS = {
    *("iteration", "minutes", "cpu_minutes", "best", "positions", "game_length", "learning_rate"),
    *("score", "low", "high", "elo", "elo_low", "elo_high"),
}


def _play(
    method: Any,
    game: Game,
    config: Any,
    sent: inference.Portable,
    progress: float,
    home: int,
    batches: Sequence[Any],
) -> Iterator[Any]:
    """Each batch's examples, games and totals. The process `home` counts its CPU time itself."""
    with inference.one_thread():
        for count, seed in batches:
            began, cpu = time.perf_counter(), time.thread_time()
            examples, games, totals = method(game, config, sent.network, count, seed, progress)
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
    return {name: getattr(config, name) for name in ("simulations", "c_puct", "rollouts")}


class Trainer:
    """A run in memory. All that an iteration needs is in the checkpoint or comes from the seed."""

    def __init__(
        self,
        game: Game,
        config: Any,
        folder: Path,
        manifest: Manifest,
        factory: Any,
        executor: Any,
        device: torch.device,
        inputs: Inputs,
        watch: Watch,
    ) -> None:
        self.game, self.config, self.folder, self.manifest = game, config, folder, manifest
        self.executor, self.device, self.inputs, self.watch = executor, device, inputs, watch
        self.method: Any = dqn if isinstance(config, DQNConfig) else alphazero
        done = len(manifest.log)
        if manifest.files:
            self.network = checkpoints.read_network(folder, manifest, factory, done, device)
            self.best = checkpoints.read_network(folder, manifest, factory, None, device)
        else:
            seed = derive(manifest.seed, WEIGHTS)
            fresh = modules.build(modules.sizes_of(game), manifest.config, factory, seed)
            inputs.start(fresh)
            self.network = fresh.to(device)
            self.best = copy.deepcopy(self.network)
        add = {} if manifest.files else {file_name("weights", 0): self.network.state_dict()}
        checkpoints.commit(folder, manifest, add, [])
        self.optimizer = torch.optim.AdamW(
            self.network.parameters(), weight_decay=config.weight_decay, fused=CAN_FUSE
        )
        self.opening = next(n for n in (2, 1, 0) if can_open(game.start(), n)) * (game.players == 2)
        self.window: list[replay.Examples] = []
        if done:
            self._resume(done)

    def _resume(self, done: int) -> None:
        saved, run = self.optimizer.state_dict(), (self.folder, self.manifest)
        for key, tensor in checkpoints.read_tensors(*run, file_name("optimizer", done)).items():
            index, name = key.split(".")
            saved["state"].setdefault(int(index), {})[name] = tensor
        self.optimizer.load_state_dict(saved)
        for iteration in range(done - self.config.window_at(done) + 1, done + 1):
            self.window.append(checkpoints.read_arrays(*run, file_name("games", iteration)))

    def iterate(self) -> None:
        """Run one iteration and checkpoint it."""
        began, cpu = time.perf_counter(), time.process_time()
        iteration = len(self.manifest.log) + 1
        self.config = replace(self.config, iterations=self.manifest.stage_of(iteration))
        examples, games, totals = self._gather(iteration)
        cpu -= totals.pop("cpu_abroad", 0)
        length = sum(len(line.moves) for line in games) / len(games)
        row = {"positions": len(examples["features"]), "game_length": length, **totals}
        self.window = [*self.window, examples][-self.config.window_at(iteration) :]
        rate, losses = self._fit(iteration, len(examples["features"]))
        if taken := losses.keys() & {*OWN_COLUMNS, *row}:
            raise InputError(f"the log has a column {min(taken)!r}: rename that term of the loss")
        row |= {"learning_rate": rate, **losses}
        if self._passes_gate(iteration):
            self.best, self.manifest.best = copy.deepcopy(self.network), iteration
        if self.config.test_games:
            row |= self._test(iteration)
        self._note(row, minutes=time.perf_counter() - began, cpu_minutes=time.process_time() - cpu)
        self._checkpoint(iteration, examples, games)

    def _note(self, row: dict[str, float], **seconds: float) -> None:
        """Add a row to the log, which keeps the columns that it began with."""
        log = self.manifest.log
        last = log[-1] if log else {}
        clocks = {name: last.get(name, 0) + spent / 60 for name, spent in seconds.items()}
        row = {"iteration": len(log) + 1, **clocks, "best": self.manifest.best, **row}
        log.append({name: value for name, value in row.items() if not log or name in log[0]})

    def _gather(self, iteration: int) -> tuple[replay.Examples, list[Line], dict[str, float]]:
        """An iteration's new examples, the games that they come from, and totals to log."""
        if self.inputs.games is None:
            return self._self_play(iteration)
        seed = derive(self.manifest.seed, DEAL)
        games = given.dealt(self.inputs.games, self.config.games, iteration, seed)
        return given.examples(self.game, self.config, games), games, {}

    def _loss(self) -> alphazero.Loss:
        if self.inputs.loss is None:
            return self.method.loss(self.config, self.network)
        own = partial(measured, self.inputs.loss, self.network)
        return dqn.with_targets(self.config, self.network, own) if self.method is dqn else own

    def _self_play(self, iteration: int) -> tuple[replay.Examples, list[Line], dict[str, float]]:
        config, seed = self.config, derive(self.manifest.seed, PLAY, iteration)
        batches = [
            (len(range(batch, config.games, config.batches)), derive(seed, batch))
            for batch in range(config.batches)
        ]
        sent, progress = inference.Portable(self.best), (iteration - 1) / config.iterations
        play = partial(_play, self.method.play, self.game, config, sent, progress, os.getpid())
        played = running.run_all(play, batches, self.executor, batch=1)
        examples, games, parts = zip(*played, strict=True)
        totals = {name: sum(part[name] for part in parts) for name in parts[0]}
        return replay.join(list(examples)), list(chain(*games)), totals

    def _fit(self, iteration: int, fresh: int) -> tuple[float, dict[str, float]]:
        """Train on the window. Return the means of the learning rate and of the losses."""
        config, seed = self.config, derive(self.manifest.seed, FIT, iteration)
        steps = math.ceil(config.reuse * fresh / config.batch_size)
        batches = replay.minibatches(
            self.game,
            replay.join(self.window),
            steps,
            config.batch_size,
            np.random.default_rng(seed),
            self.device,
        )
        measure, means = self._loss(), dict[str, float]()
        rates = [learning_rate(config, iteration, step / steps) for step in range(steps)]
        self.network.train()
        with torch.random.fork_rng(devices=[self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(seed)  # for dropout in a user's module
            for rate, batch in zip(rates, batches, strict=True):
                self.optimizer.param_groups[0]["lr"] = rate
                losses = measure(batch)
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
        players = self.game.players
        agents = [self._agent(self.network), *[rival] * (players - 1)]
        referee, numbers = prepare(self.game, agents, games, seed, self.opening, None)
        results = running.run_all(referee, numbers, self.executor, batch=referee.batch)
        summary = Match(Conditions.of(referee), list(map(str, range(players))), results).summary()
        return summary.iloc[0][["score", "low", "high"]].to_dict()

    def _passes_gate(self, iteration: int) -> bool:
        gate, seed = getattr(self.config, "gate", None), derive(self.manifest.seed, GATE, iteration)
        return (
            gate is None or self._score(self._agent(self.best), GATE_GAMES, seed)["score"] >= gate
        )

    def _test(self, iteration: int) -> dict[str, float]:
        anchor, seed = (
            MCTS(simulations=self.config.anchor),
            derive(self.manifest.seed, TEST, iteration),
        )
        scores = self._score(anchor, self.config.test_games, seed)
        ratings = elo(np.array(list(scores.values())), players=self.game.players).tolist()
        return scores | dict(zip(("elo", "elo_low", "elo_high"), ratings, strict=True))

    def _checkpoint(self, iteration: int, examples: replay.Examples, games: list[Line]) -> None:
        found = causes.joined(self.manifest.causes, self.watch.causes.copy())
        if unsteady := causes.unsteady(found):
            raise StoredFileError(
                f"{causes.in_words(unsteady)} changed during training, so this iteration is not "
                "kept: undo that to resume"
            )
        self.manifest.causes = found
        moments = {
            f"{index}.{name}": tensor
            for index, state in self.optimizer.state_dict()["state"].items()
            for name, tensor in state.items()
        }
        add = {
            file_name("weights", iteration): self.network.state_dict(),
            file_name("optimizer", iteration): moments,
            file_name("games", iteration): as_tensors(examples),
            file_name("moves", iteration): as_tensors(lines.pack(self.game, games)),
        }
        kept = {file_name("games", iteration - back) for back in range(len(self.window))}
        passing = (name for name in self.manifest.files if name.startswith(("games", "optimizer")))
        drop = [name for name in passing if name not in kept]
        checkpoints.commit(self.folder, self.manifest, add, drop)
