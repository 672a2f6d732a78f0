"""Gumbel's search for self-play (Danihelka and others, 2022), for few simulations and many moves.

The root draws a few candidates from its priors, tries them equally, and drops the worse half,
until two are left. The network is taught the priors raised by the values found, and not the visits,
which say little when most moves have none. Below the root, the search is the usual one.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from plylab.jit import Array, Ints
from plylab.search.puct_search import Findings, Forest, Network

MOST_CANDIDATES = 16
TRUST = 50  # a reward counts as this many logits, and one more for each visit of the favorite
TINY = 1e-12


def improved_logits(found: Findings, estimates: Array) -> Array:
    """By tree and move: the log of the prior, plus the value. A move that proofs rule out has -∞.

    An untried move is worth a mean of the network's estimate and the values of the tried ones.
    """
    weights, total = found.priors * (found.visits > 0), found.visits.sum(1)
    tried = np.nansum(weights * found.values, 1) / np.maximum(weights.sum(1), TINY)
    untried = (estimates + total * tried) / (1 + total)
    values = np.where(np.isnan(found.values), untried[:, None], found.values)
    scale = TRUST + found.visits.max(1, keepdims=True)
    logits = np.log(np.maximum(found.priors, TINY)) + scale * values
    return np.where(found.policy > 0, logits, -np.inf)


@cache
def halving(moves: int, simulations: int) -> list[tuple[int, int]]:
    """For each round of sequential halving: its candidates, and the simulations spent by its end.

    The rounds share the budget equally, but each tries its candidates at least once.
    """
    candidates, spent, plan = min(moves, MOST_CANDIDATES), 0, []
    rounds = math.ceil(math.log2(max(candidates, 2)))
    while candidates > 2 and spent < simulations:
        spent += candidates * max(1, simulations // (rounds * candidates))
        plan.append((candidates, min(spent, simulations)))
        candidates //= 2
    return plan + [(2, simulations)] * (spent < simulations)


def search(forest: Forest, network: Network, simulations: int, rng: Any) -> tuple[Findings, Ints]:
    """The findings, with the improved policy, and the move to play in each tree."""
    forest.grow(network, 1)
    found = forest.findings()
    expected = forest.roots["wins"][:, : found.means.shape[2]]
    estimates = expected[
        np.arange(len(expected)), forest.graph.edges["seat"][forest.roots["first"]]
    ]
    logits = improved_logits(found, estimates)
    noise, candidates = rng.gumbel(size=logits.shape), found.legal
    plans = [halving(moves, simulations) for moves in found.legal.sum(1).tolist()]
    for stage in range(max(map(len, plans))):
        kept, spent = np.array([plan[min(stage, len(plan) - 1)] for plan in plans]).T
        ranks = np.where(candidates, -(logits + noise), np.inf).argsort(1, kind="stable").argsort(1)
        candidates = candidates & (ranks < kept[:, None])
        forest.grow(network, 1 + spent, among=candidates)
        found = forest.findings()
        logits = improved_logits(found, estimates)
    policy = np.exp(logits - logits.max(1, keepdims=True))
    policy /= policy.sum(1, keepdims=True)
    finalists = np.where(candidates, logits + noise, -np.inf)
    moves = np.where(finalists.max(1) > -np.inf, finalists.argmax(1), policy.argmax(1))
    means = np.where(np.isnan(found.means), expected[:, None], found.means)
    return found._replace(policy=policy, means=means), moves
