"""Deep Q-learning's two halves: games against a mix of opponents, and the double-Q loss.

A step runs from one of the learner's turns to its next, with the other seats' moves in between.
"""

import copy
import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from plylab.agents.baselines import Random
from plylab.agents.dqn import DQN
from plylab.agents.hyperion import AS_IT_IS, Hyperion, outlooks
from plylab.agents.zenith import Zenith
from plylab.arena.records import GameRecord
from plylab.authoring import Game
from plylab.core import Agent, State
from plylab.errors import InputError
from plylab.games.cube import Cube
from plylab.learn import self_play
from plylab.learn.configs import DQNConfig
from plylab.learn.self_play import GIVEN, SELF, SITTERS, Examples, Loss, Played, Turn, final_rewards
from plylab.networks.checkpoints import Tensors
from plylab.search.puct_memory import features_of, legal_masks

RIVALS: dict[str, Callable[[], Agent]] = {
    "self": Random,  # when it explores
    "random": Random,
    "hyperion": partial(Hyperion, ties="random"),
    "zenith": Zenith,
}


def check(game: Game, config: DQNConfig) -> None:
    """Refuse settings that only the cube allows."""
    if not isinstance(game, Cube) and (
        config.shaping or {"hyperion", "zenith"} & {*config.opponents}
    ):
        raise InputError(
            f"Hyperion, Zenith and shaping are for the cube, not {game!r}: give "
            'DQNConfig(opponents=("self", "random"))'
        )


def potential(state: State) -> float:
    """Zenith's view of the cube for the player to move, from -1 to 1."""
    return math.tanh(Zenith().balance(outlooks(state)[AS_IT_IS]) / 8)


def play(
    game: Game, config: DQNConfig, network: nn.Module, count: int, seed: int, progress: float
) -> Played:
    """Play `count` games, each in one seat against an opponent from the mix."""
    rng, learner = np.random.default_rng(seed), DQN(network=network, trained_on=repr(game))
    starts = self_play.varied_starts(game, count, config.opening, rng)
    opponents = [SITTERS.index(name) for name in config.opponents]
    seated = rng.choice(opponents, (count, 1)).repeat(game.players, axis=1)
    seated[np.arange(count), rng.integers(game.players, size=count)] = SELF
    rivals = {sitter: RIVALS[SITTERS[sitter]]() for sitter in {SELF, *opponents}}
    chance = config.exploration * (1 - 0.8 * progress)

    def choose(places: list[int], states: list[State]) -> list[int]:
        sitters = seated[places, [state.player for state in states]].tolist()
        own = [state for state, sitter in zip(states, sitters, strict=True) if sitter == SELF]
        greedy, moves = iter(learner.pick_all(own, []) if own else ()), []
        draws = rng.integers(2**62, size=len(states)).tolist(), rng.random(len(states)) < chance
        for state, sitter, move_seed, explores in zip(states, sitters, *draws, strict=True):
            best = next(greedy) if sitter == SELF else None
            moves.append(
                rivals[sitter].pick(state, move_seed) if best is None or explores else best
            )
        return moves

    games, turns = self_play.play_together(starts, seated.tolist(), choose, rng)
    return examples(game, config, games, turns), games, {}


def examples(game: Game, config: DQNConfig, games: list[GameRecord], turns: list[Turn]) -> Examples:
    """Chain the learner's turns in each seat. Shaping by a potential keeps the best policy."""
    episodes: dict[tuple[int, int], list[Turn]] = {}
    for turn in turns:
        if games[turn.game].seating[turn.state.player] in (SELF, GIVEN):
            episodes.setdefault((turn.game, turn.state.player), []).append(turn)
    _, states, moves = zip(
        *(turn for episode in episodes.values() for turn in episode), strict=True
    )
    rewards = [final_rewards(game, games[place], config)[seat] for place, seat in episodes]
    ends = np.cumsum([len(episode) for episode in episodes.values()]) - 1
    reward = np.zeros(len(states), np.float32)
    discount = np.full(len(states), config.discount, np.float32)
    reward[ends], discount[ends] = rewards, 0
    if config.shaping:
        potentials = config.shaping * np.array([potential(state) for state in states])
        reward += discount * np.roll(potentials, -1) - potentials
    features, legal = features_of(states), legal_masks(list(states))
    return {
        "features": features,
        "action": np.eye(legal.shape[1], dtype=bool)[list(moves)],
        "reward": reward,
        "discount": discount,
        "next_features": np.roll(features, -1, axis=0),
        "next_legal": np.roll(legal, -1, axis=0),
    }


def double_q_target(batch: Tensors, online: Tensor, frozen: Tensor) -> Tensor:
    """The online network picks the next move among the legal ones; the target network values it."""
    choice = online.masked_fill(batch["next_legal"] == 0, -torch.inf).argmax(1, keepdim=True)
    return batch["reward"] + batch["discount"] * frozen.gather(1, choice).squeeze(1)


def with_targets(config: DQNConfig, network: nn.Module, error: Loss) -> Loss:
    """`error`, of a batch to which each move's "target" has been added."""
    target_network, taken = copy.deepcopy(network).eval(), 0

    def measure(batch: Tensors) -> Tensors:
        nonlocal taken
        taken += 1
        if taken % config.target_steps == 0:
            target_network.load_state_dict(network.state_dict())
        with torch.no_grad():
            following = batch["next_features"]
            target = double_q_target(batch, network(following)[0], target_network(following)[0])
        return error(batch | {"target": target})

    return measure


def loss(config: DQNConfig, network: nn.Module) -> Loss:
    """The squared error of the Q-value of the move played."""

    def error(batch: Tensors) -> Tensors:
        values = (network(batch["features"])[0] * batch["action"]).sum(1)
        return {"loss": nn.functional.mse_loss(values, batch["target"]), "mean_q": values.mean()}

    return with_targets(config, network, error)
