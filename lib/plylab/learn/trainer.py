"""The loop that both learners share: play, train, test, checkpoint."""

import copy
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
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
from plylab.core.agent import Agent
from plylab.core.game import Game
from plylab.errors import InputError, StoredFileError
from plylab.jit.rng import derive
from plylab.jobs import running
from plylab.learn import alphazero, dqn, replay
from plylab.learn.configs import DQNConfig
from plylab.networks import checkpoints, inference, modules
from plylab.networks.checkpoints import Manifest, file_name

WEIGHTS, PLAY, FIT, TEST, GATE = range(5)  # labels that keep the uses of a run's seed apart
GATE_GAMES = 96


def _play(
    method: Any,
    game: Game,
    config: Any,
    sent: inference.Portable,
    progress: float,
    batches: Sequence[Any],
) -> Iterator[Any]:
    with inference.one_thread():
        for count, seed in batches:
            began = time.perf_counter()
            examples, totals = method(game, config, sent.network, count, seed, progress)
            yield examples, totals | {"play_seconds": time.perf_counter() - began}


def learning_rate(config: Any, iteration: int, step: float) -> float:
    """The rate at `step`, from 0 to 1, of an iteration counted from 1."""
    done = (iteration - 1 + step) / config.iterations
    rate = config.learning_rate * (0.55 + 0.45 * math.cos(math.pi * done))
    if getattr(config, "cyclical_rate", False):
        return rate * float(np.interp(step, (0, 0.3, 1), (0.1, 1, 0.1)))
    return 0.55 * rate  # the mean of a cycle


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
    ) -> None:
        self.game, self.config, self.folder, self.manifest = game, config, folder, manifest
        self.executor, self.device = executor, device
        self.method: Any = dqn if isinstance(config, DQNConfig) else alphazero
        done = len(manifest.log)
        if manifest.files:
            self.network = checkpoints.read_network(folder, manifest, factory, done, device)
            self.best = checkpoints.read_network(folder, manifest, factory, None, device)
        else:
            seed = derive(manifest.seed, WEIGHTS)
            fresh = modules.build(modules.sizes_of(game), manifest.config, factory, seed)
            self.network = fresh.to(device)
            self.best = copy.deepcopy(self.network)
            checkpoints.commit(
                folder, manifest, {file_name("weights", 0): self.network.state_dict()}, []
            )
        self.optimizer = torch.optim.AdamW(
            self.network.parameters(), weight_decay=config.weight_decay, fused=True
        )
        self.window: list[replay.Examples] = []
        if done:
            self._resume(done)

    def _resume(self, done: int) -> None:
        read = partial(checkpoints.read_tensors, self.folder, self.manifest)
        if file_name("optimizer", done) not in self.manifest.files:
            raise StoredFileError(f"{self.folder} holds only weights: resume the run it came from")
        saved = self.optimizer.state_dict()
        for key, tensor in read(file_name("optimizer", done)).items():
            index, name = key.split(".")
            saved["state"].setdefault(int(index), {})[name] = tensor
        self.optimizer.load_state_dict(saved)
        for iteration in range(done - self.config.window_at(done) + 1, done + 1):
            tensors = read(file_name("games", iteration))
            self.window.append({name: tensor.numpy() for name, tensor in tensors.items()})

    def iterate(self) -> None:
        """Run one iteration and checkpoint it."""
        log, began = self.manifest.log, time.perf_counter()
        iteration = len(log) + 1
        examples, row = self._self_play(iteration)
        self.window = [*self.window, examples][-self.config.window_at(iteration) :]
        row |= self._fit(iteration, len(examples["features"]))
        if self._passes_gate(iteration):
            self.best, self.manifest.best = copy.deepcopy(self.network), iteration
        if self.config.test_games:
            row |= self._test(iteration)
        minutes = (log[-1]["minutes"] if log else 0) + (time.perf_counter() - began) / 60
        log.append({"iteration": iteration, "minutes": minutes, "best": self.manifest.best, **row})
        self._checkpoint(iteration, examples)

    def _self_play(self, iteration: int) -> tuple[replay.Examples, dict[str, float]]:
        config, seed = self.config, derive(self.manifest.seed, PLAY, iteration)
        batches = [
            (len(range(batch, config.games, config.batches)), derive(seed, batch))
            for batch in range(config.batches)
        ]
        sent, progress = inference.Portable(self.best), (iteration - 1) / config.iterations
        play = partial(_play, self.method.play, self.game, config, sent, progress)
        played = running.run_all(play, batches, self.executor, batch=1)
        examples = replay.join([part for part, _ in played])
        totals: Counter[str] = Counter()
        for _, part in played:
            totals.update(part)
        length = totals.pop("plies") / config.games
        return examples, {"positions": len(examples["features"]), "game_length": length, **totals}

    def _fit(self, iteration: int, fresh: int) -> dict[str, float]:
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
        measure, means = self.method.loss(config, self.network), dict[str, float]()
        self.network.train()
        with torch.random.fork_rng(devices=[self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(seed)  # for dropout in a user's module
            for step, batch in enumerate(batches):
                self.optimizer.param_groups[0]["lr"] = learning_rate(
                    config, iteration, step / steps
                )
                losses = measure(batch)
                self.optimizer.zero_grad()
                losses["loss"].backward()
                self.optimizer.step()
                for name, value in losses.items():
                    means[name] = means.get(name, 0) + value.item() / steps
        self.optimizer.zero_grad()
        self.network.eval()
        if not math.isfinite(means["loss"]):
            raise InputError("the loss is no longer finite: train anew with a lower learning_rate")
        return means

    def _agent(self, network: nn.Module) -> Agent:
        if isinstance(self.config, DQNConfig):
            return DQN(network=network, trained_on=repr(self.game))
        search = {"simulations": self.config.simulations, "c_puct": self.config.c_puct}
        return AlphaZero(network=network, trained_on=repr(self.game), **search)

    def _score(self, rival: Agent, games: int, seed: int) -> dict[str, float]:
        """The network's score against `rival` in all the other seats."""
        players = self.game.players
        agents = [self._agent(self.network), *[rival] * (players - 1)]
        referee, numbers = prepare(self.game, agents, games, seed, 2 if players == 2 else 0, None)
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

    def _checkpoint(self, iteration: int, examples: replay.Examples) -> None:
        moments = {
            f"{index}.{name}": tensor
            for index, state in self.optimizer.state_dict()["state"].items()
            for name, tensor in state.items()
        }
        add = {
            file_name("weights", iteration): self.network.state_dict(),
            file_name("optimizer", iteration): moments,
            file_name("games", iteration): {k: torch.from_numpy(v) for k, v in examples.items()},
        }
        kept = {file_name("games", iteration - back) for back in range(len(self.window))}
        drop = [n for n in self.manifest.files if not n.startswith("weights") and n not in kept]
        checkpoints.commit(self.folder, self.manifest, add, drop)
