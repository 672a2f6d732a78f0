"""Bradley–Terry ratings with 95% intervals, from counts of who finished ahead of whom."""

import math
from typing import NamedTuple

import choix
import numpy as np
from scipy.optimize import brentq
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, log_expit, ndtri

from plylab.arena.intervals import Z
from plylab.jit import Array

ELO = 400 / math.log(10)  # points for each unit of strength, which is in natural log odds
PRIOR = 0.25  # each pair that met also shares half a game, so an unbeaten agent's rating is finite
FEWEST_SAMPLES = 2  # from a single one, an interval would hold some ratings in only 0.86 of runs
TETHER = 2 / math.cosh(1200 / ELO)  # a prior that is flat up to some 1200 Elo from a fitted gap


class Likelihood(NamedTuple):
    """Of the strengths, given `wins[i, j]` of i over j.

    A tether on each gap between neighbors in the ratings, `center`, keeps the bounds finite where
    the games set none. The sum of the strengths, which no game can tell, is held to theirs.
    """

    wins: Array
    center: Array
    gaps: Array  # `gaps @ strengths` gives the gaps between neighbors

    def log(self, strengths: Array) -> float:
        fit = (self.wins * log_expit(strengths[:, None] - strengths)).sum()
        shift = strengths - self.center
        return float(fit - TETHER * np.cosh(self.gaps @ shift).sum() - shift.sum() ** 2 / 2)

    def slopes(self, strengths: Array) -> tuple[Array, Array]:
        """The gradient of `log`, and its curvature with the sign turned."""
        chance = expit(strengths[:, None] - strengths)
        surprise, links = self.wins * chance.T, (self.wins + self.wins.T) * chance * chance.T
        shift = strengths - self.center
        stretch = self.gaps @ shift
        tension = TETHER * np.sinh(stretch) @ self.gaps + shift.sum()
        stiffness = TETHER * np.cosh(stretch) * self.gaps.T @ self.gaps + 1
        gradient = surprise.sum(1) - surprise.sum(0) - tension
        return gradient, np.diag(links.sum(1)) - links + stiffness

    def peak(self, strengths: Array, pull: Array | float = 0.0) -> Array:
        """Where `log` + `pull` · strengths is highest, by Newton's method from `strengths`."""
        while True:
            gradient, curvature = self.slopes(strengths)
            step = np.linalg.solve(curvature, gradient + pull)
            length = 2 * abs(step).max()
            if length < 1e-5:
                return strengths + step
            strengths = strengths + step * math.log1p(length) / length  # so short a step must climb


def _one_more(contrast: Array, duels: float, players: int) -> Array:
    """`[i, j]`: the wins of i over j in a sample of so many duels that all raise `contrast`."""
    winners, losers, others = contrast.clip(0), (-contrast).clip(0), contrast == 0
    extra, games = np.outer(winners, losers), duels / (players - 1)
    extra = (extra * duels / extra.sum()).clip(max=games)
    if others.any():  # whoever beats the anchor at a table of three also beats the third
        extra += np.outer(winners, others / others.sum()) * (duels - games)
    return extra


def _reach(samples: csr_array, wins: Array, center: Array, contrast: Array, players: int) -> float:
    """The upper bound of `contrast` · strengths, from its profile likelihood.

    As in Clopper and Pearson's bound, one more sample is added, which goes wholly that way. The
    games count for less, or for more, by how widely the samples spread beside independent games.
    """
    extra = _one_more(contrast, samples.sum(axis=1).max(), players)
    order = np.lexsort((contrast, center.round(4)))  # of equals, who is to rise comes on top
    gaps = np.diff(np.eye(len(center))[order], axis=0)
    likelihood = Likelihood(wins + extra, center, gaps)
    best = likelihood.peak(center)
    lever = np.linalg.solve(likelihood.slopes(best)[1], contrast)
    upset, levers = expit(best - best[:, None]), lever[:, None] - lever
    influence = (upset * levers).ravel()  # how far each kind of duel moves the contrast
    imagined = (extra.ravel() @ influence) ** 2
    spread = ((samples @ influence) ** 2).sum() + imagined
    expected = (likelihood.wins * upset * upset.T * levers**2).sum()  # of independent duels
    discount = max(spread / expected, players / 2)
    # Games count for more than independent ones only if one more rare sample would not undo that.
    cautious = (spread + imagined) / expected
    likelihood = likelihood._replace(wins=wins / min(discount, cautious) + extra / discount)
    found = likelihood.peak(best)
    top = likelihood.log(found)

    def beyond(pull: float) -> float:
        nonlocal found
        found = likelihood.peak(found, pull * contrast)
        return math.sqrt(2 * max(top - likelihood.log(found), 0)) - Z

    pull = Z / math.sqrt(contrast @ lever)
    while beyond(pull) < 0:
        pull *= 2
    beyond(brentq(beyond, 0, pull, rtol=1e-6))
    return float(contrast @ found)


def connected(wins: Array, anchor: int | None) -> Array:
    """The agents that games link to `anchor`, or else the largest such group. Never one alone."""
    groups = connected_components(wins > 0, directed=False)[1]
    group = np.bincount(groups).argmax() if anchor is None else groups[anchor]
    return np.flatnonzero((groups == group) & (wins + wins.T).any(1))


def tiers(wins: Array) -> list[Array]:
    """The rated agents in groups. Between two groups, all results that there are go one way."""
    rated = connected(wins, None)
    groups = connected_components(wins > 0, connection="strong")[1][rated]
    return [rated[groups == group] for group in dict.fromkeys(groups)]


def cycles(samples: csr_array, certain: Array) -> list[Array]:
    """The groups of agents in which each beats the next beyond doubt, and the last the first.

    A lead is beyond doubt if it is among the `certain` wins, or if luck would give so large a one
    to any of the pairs in under 5% of tournaments.
    """
    agents = len(certain)
    leads = samples - samples[:, np.arange(agents**2).reshape(agents, agents).T.ravel()]
    lead, noise = total(leads), np.sqrt(total(leads.multiply(leads)))
    bar = -ndtri(0.05 / max(int((noise > 0).sum()), 2))
    beats = (lead > bar * noise) | ((certain > certain.T) & (lead == certain - certain.T))
    groups = connected_components(beats, connection="strong")[1]
    return [np.flatnonzero(groups == group) for group in np.flatnonzero(np.bincount(groups) > 1)]


def total(samples: csr_array) -> Array:
    """`[i, j]`: how often agent i finished ahead of j, in all the samples."""
    return samples.sum(axis=0).reshape(math.isqrt(samples.shape[1]), -1)


def thin(samples: csr_array) -> Array:
    """Whether each agent is in too few samples for an interval."""
    agents, (sample, duel) = math.isqrt(samples.shape[1]), samples.nonzero()
    seen = np.union1d(*(sample.astype(int) * agents + side for side in np.divmod(duel, agents)))
    return np.less(np.bincount(seen % agents, minlength=agents), FEWEST_SAMPLES)


def rate(samples: csr_array, players: int, anchor: int | None = None) -> Array:
    """A row an agent: its rating, and the low and high ends of that. NaN unless `connected`.

    `samples[s, i * agents + j]` is how often i finished ahead of j in the independent sample s.
    The ends are also NaN if the agent or the anchor is `thin`.
    """
    wins = total(samples)
    table, rated = np.full((len(wins), 3), np.nan), connected(wins, anchor)
    if not len(rated):
        return table
    unbounded = thin(samples)
    if anchor is not None:
        unbounded |= unbounded[anchor]
    samples = samples[:, (rated[:, None] * len(wins) + rated).ravel()]
    wins = wins[np.ix_(rated, rated)]
    met = wins + wins.T > 0
    center = choix.ilsr_pairwise_dense(wins + PRIOR * met, max_iter=10_000, tol=1e-6)
    zero = np.full(len(rated), 1 / len(rated)) if anchor is None else rated == anchor
    for agent, contrast in zip(rated, np.eye(len(rated)) - zero, strict=True):
        low = high = rating = contrast @ center
        if unbounded[agent]:
            low = high = np.nan
        elif agent != anchor:
            low = min(low, -_reach(samples, wins, center, -contrast, players))
            high = max(high, _reach(samples, wins, center, contrast, players))
        table[agent] = rating, low, high
    return ELO * table
