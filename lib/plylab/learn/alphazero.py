"""AlphaZero's two halves: self-play that makes examples, and the loss that learns from them."""

import time

import numpy as np
import torch
from torch import nn

from plylab.arena.records import GameRecord
from plylab.authoring import Game
from plylab.core import State
from plylab.jit import Array
from plylab.learn import self_play
from plylab.learn.configs import AlphaZeroConfig
from plylab.learn.self_play import SELF, Examples, Loss, Played, Turn, final_rewards, play_together
from plylab.networks.checkpoints import Tensors
from plylab.networks.packing import for_search
from plylab.search import gumbel
from plylab.search.perceptron import Perceptron
from plylab.search.puct_memory import features_of, legal_masks, new_cache
from plylab.search.puct_search import Forest, in_batches, options_of, search_all


def play(
    game: Game, config: AlphaZeroConfig, network: nn.Module, count: int, seed: int, progress: float
) -> Played:
    """Play `count` games against itself."""
    rng, cache, searched = (
        np.random.default_rng(seed),
        new_cache(game, 17),
        for_search(network, game),
    )
    options, is_inside = (
        options_of(game, config),
        isinstance(searched, Perceptron),
    )
    totals, searches = {"network_seconds": 0.0, "evaluations": 0.0}, []

    def timed(features: Array, weight: float = 1) -> tuple[Array, Array]:
        began = time.perf_counter()
        output = in_batches(searched, game)(features)
        totals["network_seconds"] += weight * (time.perf_counter() - began)
        return output

    def choose(places: list[int], roots: list[State]) -> list[int]:
        forest = Forest(roots, options, cache, config.simulations)
        task = forest, searched if is_inside else timed, config.simulations
        if config.gumbel:
            found, moves = gumbel.search(*task, rng)
        else:
            found = search_all(*task, rng if config.dirichlet_noise else None)
            drawn = (found.policy / rng.exponential(size=found.policy.shape)).argmax(1)
            early = [root.ply < config.sampled_plies for root in roots]
            moves = np.where(early, drawn, found.policy.argmax(1))
        totals["evaluations"] += found.evaluations
        searches.append((found.policy, found.rewards))
        return moves.tolist()

    starts = self_play.varied_starts(game, count, config.opening, rng)
    games, turns = play_together(starts, [[SELF] * game.players] * count, choose, rng)
    learned = examples(
        game, config, games, turns, *map(np.concatenate, zip(*searches, strict=True))
    )
    if is_inside:  # no clock can see it there, so these positions serve as a sample
        timed(learned["features"], totals["evaluations"] / len(turns))
    return learned, games, totals


def examples(
    game: Game, config: AlphaZeroConfig, games: list[GameRecord], turns: list[Turn], *found: Array
) -> Examples:
    """An example a turn. Unless a search has `found` policies and values, the move is taught."""
    places, states, moves = map(list, zip(*turns, strict=True))
    value = np.array([final_rewards(game, each, config) for each in games])[places]
    policy = found[0] if found else np.equal.outer(moves, range(len(game.moves)))
    if found and config.averaged_target:
        value = (value + found[1]) / 2
    movers = np.array([state.player for state in states])
    from_mover = (movers[:, None] + np.arange(value.shape[1])) % value.shape[1]
    return {
        "features": features_of(states),
        "legal": legal_masks(states),
        "policy": policy.astype(np.float32),
        "value": np.take_along_axis(value, from_mover, 1).astype(np.float32),
    }


def loss(config: AlphaZeroConfig, network: nn.Module) -> Loss:
    """Cross-entropy to the search's policy over the legal moves, and to the seats' rewards."""

    def measure(batch: Tensors) -> Tensors:
        logits, values = network(batch["features"])
        log_priors = logits.masked_fill(batch["legal"] == 0, -1e9).log_softmax(1)
        policy = -(batch["policy"] * log_priors).sum(1).mean()
        value = nn.functional.cross_entropy(values, batch["value"])
        with torch.no_grad():
            entropy = torch.special.entr(log_priors.exp()).sum(1).mean()
        terms = {"policy_loss": policy, "value_loss": value, "entropy": entropy}
        return {"loss": policy + 2 * value, **terms}

    return measure
