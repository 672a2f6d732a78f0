"""AlphaZero's two halves: self-play that makes examples, and the loss that learns from them."""

import math
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from plylab.agents.random import Random
from plylab.core.game import Game
from plylab.core.outcomes import ENDLESS, LONGEST_GAME, sides
from plylab.core.state import State, settled
from plylab.errors import RulesError
from plylab.jit.control import poll
from plylab.jit.decorators import Array
from plylab.learn.configs import AlphaZeroConfig
from plylab.learn.lines import Line, line_of
from plylab.learn.replay import Examples, join
from plylab.networks.packing import for_search
from plylab.search import gumbel, puct, puct_forest
from plylab.search.perceptron import Perceptron

Loss = Callable[[dict[str, Tensor]], dict[str, Tensor]]


def varied_starts(game: Game, count: int, opening: int, rng: np.random.Generator) -> list[State]:
    """States after 0 to `opening` random plies, stopping short of a move that ends the game."""
    states, mover = [], Random()
    for plies in rng.integers(opening + 1, size=count):
        while (state := settled(game.start(), rng)).is_over:
            poll()
        for seed in rng.integers(2**62, size=plies).tolist():
            after = settled(state.after(mover.pick(state, seed)), rng)
            if after.is_over:
                break
            state = after
        states.append(state)
    return states


def final_rewards(state: State, scaled: bool = False) -> Array:
    """What a finished game pays each seat. `scaled` shrinks a late win towards a draw."""
    players, cells = sides(state.game.players), math.prod(state.game.shape)
    if state.winner is None:
        return np.full(players, 1 / players)
    scale = np.interp(len(state.played), (cells / 6, cells), (1, 0.1)) if scaled else 1
    return 1 / players + scale * (np.eye(players)[state.winner] - 1 / players)


def _search(
    roots: list[State],
    network: puct_forest.Network,
    config: AlphaZeroConfig,
    cache: puct.Cache,
    rng: np.random.Generator,
) -> tuple[puct_forest.Findings, Array]:
    """What is to be learned of each root, and the move to play there."""
    settings = puct_forest.Settings(config.c_puct, config.rollouts)
    task = roots, network, config.simulations, settings, cache
    if config.gumbel:
        return gumbel.search(*task, rng)
    found = puct_forest.search(*task, rng if config.dirichlet_noise else None)
    drawn = (found.policy / rng.exponential(size=found.policy.shape)).argmax(1)
    early = [len(root.played) < config.sampled_plies for root in roots]
    return found, np.where(early, drawn, found.policy.argmax(1))


def play(
    game: Game, config: AlphaZeroConfig, network: nn.Module, count: int, seed: int, progress: float
) -> tuple[Examples, list[Line], dict[str, float]]:
    """Play `count` games together. Return an example a position, the games, and totals to log."""
    rng = np.random.default_rng(seed)
    states = varied_starts(game, count, config.opening, rng)
    openings = [len(state.played) for state in states]
    cache, totals = puct.new_cache(game, 17), {"network_seconds": 0.0, "evaluations": 0.0}
    searched = for_search(network, game)
    is_inside = isinstance(searched, Perceptron)

    def timed(features: Array, weight: float = 1) -> tuple[Array, Array]:
        began = time.perf_counter()
        output = puct_forest.in_batches(searched, game)(features)
        totals["network_seconds"] += weight * (time.perf_counter() - began)
        return output

    turns: list[Examples] = []
    while live := [index for index, state in enumerate(states) if not state.is_over]:
        if len(turns) == LONGEST_GAME:
            raise RulesError(ENDLESS)
        roots = [states[index] for index in live]
        found, moves = _search(roots, searched if is_inside else timed, config, cache, rng)
        totals["evaluations"] += found.evaluations
        features = puct.features_of(roots)
        if is_inside:  # no clock can see it there, so the roots serve as a sample
            timed(features, found.evaluations / len(roots))
        turns.append(
            {
                "features": features,
                "legal": found.legal,
                "policy": found.policy.astype(np.float32),
                "value": found.rewards,
                "game": np.array(live),
                "seat": np.array([root.player for root in roots]),
            }
        )
        for index, root, move in zip(live, roots, moves.tolist(), strict=True):
            states[index] = settled(root.after(move), rng)

    examples = join(turns)
    results = np.array([final_rewards(state, config.terminal_scaling) for state in states])
    target = results[examples.pop("game")]
    if config.averaged_target:
        target = (target + examples["value"]) / 2
    from_mover = (examples.pop("seat")[:, None] + np.arange(target.shape[1])) % target.shape[1]
    examples["value"] = np.take_along_axis(target, from_mover, 1).astype(np.float32)
    return examples, list(map(line_of, states, openings)), totals


def loss(config: AlphaZeroConfig, network: nn.Module) -> Loss:
    """Cross-entropy to the search's policy over the legal moves, and to the seats' rewards."""

    def measure(batch: dict[str, Tensor]) -> dict[str, Tensor]:
        logits, values = network(batch["features"])
        log_priors = logits.masked_fill(batch["legal"] == 0, -1e9).log_softmax(1)
        policy = -(batch["policy"] * log_priors).sum(1).mean()
        value = nn.functional.cross_entropy(values, batch["value"])
        with torch.no_grad():
            entropy = torch.special.entr(log_priors.exp()).sum(1).mean()
        return {
            "loss": policy + 2 * value,
            "policy_loss": policy,
            "value_loss": value,
            "entropy": entropy,
        }

    return measure
