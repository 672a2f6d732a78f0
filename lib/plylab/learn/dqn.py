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

from plylab.agents.dqn import DQN
from plylab.agents.hyperion import AS_IT_IS, Hyperion, outlooks
from plylab.agents.random import Random
from plylab.agents.zenith import Zenith
from plylab.core.agent import Agent
from plylab.core.game import Game
from plylab.core.outcomes import ENDLESS, LONGEST_GAME
from plylab.core.state import State, settled
from plylab.errors import InputError, RulesError
from plylab.games.cube import Cube
from plylab.jit.control import poll
from plylab.learn.alphazero import Loss, final_rewards, varied_starts
from plylab.learn.configs import DQNConfig
from plylab.learn.lines import Line, line_of
from plylab.learn.replay import Examples
from plylab.search.puct import features_of, legal_masks

RIVALS: dict[str, Callable[[], Agent]] = {
    "random": Random,
    "hyperion": partial(Hyperion, ties="random"),
    "zenith": Zenith,
}
Turn = tuple[State, int]  # a state in which the learner moved, and its move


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
) -> tuple[Examples, list[Line], dict[str, float]]:
    """Play `count` games together. Return the learner's steps, the games, and totals to log."""
    rng, learner = np.random.default_rng(seed), DQN(network=network, trained_on=repr(game))
    states = varied_starts(game, count, config.opening, rng)
    openings = [len(state.played) for state in states]
    seated = rng.choice(config.opponents, (count, 1)).astype(object).repeat(game.players, axis=1)
    seated[np.arange(count), rng.integers(game.players, size=count)] = "self"
    rivals = {
        name: make() for name, make in RIVALS.items() if name in ("random", *config.opponents)
    }
    chance = config.exploration * (1 - 0.8 * progress)
    turns: dict[tuple[int, int], list[Turn]] = {}
    for _ in range(LONGEST_GAME):
        poll()
        live = {i: seated[i, state.player] for i, state in enumerate(states) if not state.is_over}
        if not live:
            break
        own = [index for index, name in live.items() if name == "self"]
        greedy = dict(
            zip(own, learner.pick_all([states[i] for i in own], own) if own else [], strict=True)
        )
        draws = rng.integers(2**62, size=len(live)).tolist(), rng.random(len(live)) < chance
        for (index, name), move_seed, explores in zip(live.items(), *draws, strict=True):
            state = states[index]
            if name == "self":
                move = rivals["random"].pick(state, move_seed) if explores else greedy[index]
                turns.setdefault((index, state.player), []).append((state, move))
            else:
                move = rivals[name].pick(state, move_seed)
            states[index] = settled(state.after(move), rng)
    else:
        raise RulesError(ENDLESS)
    rewards = [final_rewards(states[index])[seat] for index, seat in turns]
    lines = list(map(line_of, states, openings, seated))
    return steps(config, list(turns.values()), rewards), lines, {}


def steps(config: DQNConfig, episodes: list[list[Turn]], rewards: list[float]) -> Examples:
    """Chain each episode's turns. Shaping by a potential leaves the best policy as it is."""
    states, moves = zip(*(turn for episode in episodes for turn in episode), strict=True)
    ends = np.cumsum([len(episode) for episode in episodes]) - 1
    reward, discount = (
        np.zeros(len(states), np.float32),
        np.full(len(states), config.discount, np.float32),
    )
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


def double_q_target(batch: dict[str, Tensor], online: Tensor, frozen: Tensor) -> Tensor:
    """The online network picks the next move among the legal ones; the target network values it."""
    choice = online.masked_fill(batch["next_legal"] == 0, -torch.inf).argmax(1, keepdim=True)
    return batch["reward"] + batch["discount"] * frozen.gather(1, choice).squeeze(1)


def with_targets(config: DQNConfig, network: nn.Module, error: Loss) -> Loss:
    """`error`, of a batch to which each move's "target" has been added."""
    target_network, taken = copy.deepcopy(network).eval(), 0

    def measure(batch: dict[str, Tensor]) -> dict[str, Tensor]:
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

    def error(batch: dict[str, Tensor]) -> dict[str, Tensor]:
        values = (network(batch["features"])[0] * batch["action"]).sum(1)
        return {"loss": nn.functional.mse_loss(values, batch["target"]), "mean_q": values.mean()}

    return with_targets(config, network, error)
