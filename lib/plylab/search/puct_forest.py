"""AlphaZero's trees, from Python: their room, the network's turn, and what they have found."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from plylab.core.engine import engine_of
from plylab.core.game import Game
from plylab.core.outcomes import DRAW, ONGOING, sides
from plylab.core.state import State
from plylab.jit.control import poll
from plylab.jit.decorators import Array, Ints
from plylab.search import puct
from plylab.search.perceptron import OUTSIDE, Perceptron, ask, new_activations
from plylab.search.tree import (
    FEW_MOVES,
    ROOT,
    child_by_move,
    keep_subtree,
    wins_and_losses,
)

# features[batch, plane, cell] -> policy logits[batch, move], rewards[batch, seat from the mover on]
Evaluate = Callable[[Array], tuple[Array, Array]]
Network = Perceptron | Evaluate

NOISE = 0.25
STRIDE = 512  # evaluations and rollouts; then back to Python, which may have been interrupted
MOST_ROLLOUTS = 64  # from one leaf
MOST_LEAVES = 32  # that wait in one tree


class Settings(NamedTuple):
    """How a search chooses and values, as `AlphaZero` describes it."""

    c_puct: float
    rollouts: int = 0
    prior_temperature: float = 1


class Findings(NamedTuple):
    """What the searches found, by tree and move."""

    legal: Array
    priors: Array
    visits: Array
    values: Array  # the mover's mean reward; NaN if never tried
    policy: Array  # shares of the visits, all given to proven wins and none to proven losses
    means: Array  # like `values`, for each seat
    evaluations: int

    @property
    def rewards(self) -> Array:
        """By tree and seat, the mean reward after the best move."""
        best = self.means[np.arange(len(self.means)), self.policy.argmax(1)]
        return np.nan_to_num(best, nan=1 / best.shape[1])


def width_of(states: Sequence[State]) -> int:
    """How many children to expect of a node."""
    moves = len(states[0].game.moves)
    return max(len(state.legal()) for state in states) if moves > FEW_MOVES else moves


def in_batches(network: Network, game: Game) -> Evaluate:
    """A network of either kind as a function of a batch."""
    return (
        partial(ask, network, sides(game.players)) if isinstance(network, Perceptron) else network
    )


class Forest:
    """A tree for each of `states`, in `nodes[tree, slot]`."""

    def __init__(
        self,
        states: Sequence[State],
        settings: Settings,
        cache: puct.Cache,
        slots: int,
        most: float,
    ) -> None:
        """A tree starts with so many `slots`, and may grow to `most`."""
        self._game = game = states[0].game
        self._settings, self._cache, self._most, self._evaluations = settings, cache, most, 0
        self.nodes = np.empty((len(states), slots), puct.node_for(game.players))
        self._stand_at(states)
        self._clear()
        moves, cells, seats = len(game.moves), math.prod(game.shape), sides(game.players)
        self._scratch = puct.Scratch(
            self._roots[0].copy(),
            self._roots[0].copy(),
            np.empty(moves, np.int64),
            np.empty(cells, engine_of(game).cell_type),
            np.empty(seats, np.float32),
            np.empty(1, np.int64),
        )
        rows = max(len(states), MOST_LEAVES)
        self._batch = puct.Batch(
            np.zeros(1, np.int64),
            np.empty(rows, puct.REQUEST),
            np.empty((rows, game.planes, cells), np.int8),
            np.empty((rows, moves), np.float32),
            *np.empty((2, rows, seats), np.float32),
        )

    def _stand_at(self, states: Sequence[State]) -> None:
        stacked, width = puct.stack(states), width_of(states)
        self.states, (self._roots, self._seats), self._width = states, stacked, width

    def _clear(self) -> None:
        self.nodes[:, : self._width + 1] = 0
        self.nodes["parent"][:, ROOT], self.nodes["proof"][:, ROOT] = 1, ONGOING

    def grow(
        self, network: Network, visits: int | Ints, gather: bool = False, among: Array | None = None
    ) -> None:
        """Simulate until each root has so many visits or is proven, or a tree is full.

        With `gather`, a lone tree sends several leaves at once to a network outside. That is
        quicker, and the tree then depends on the steps in which it was grown. With `among`, a mask
        by tree and move, the roots try those moves in turn.
        """
        among = np.empty((len(self.nodes), 0), bool) if among is None else among
        inside = network if isinstance(network, Perceptron) else OUTSIDE
        choice = float(self._settings.c_puct), float(self._settings.prior_temperature)
        rollouts = int(self._settings.rollouts)
        goals = np.full(len(self.nodes), visits, np.int64)
        limits = goals, MOST_LEAVES if gather else 1, STRIDE // (1 + rollouts)
        batch, done = self._batch, False
        room = new_activations(inside, batch.features[0].size)
        while not done:
            poll()
            if waiting := batch.size[0]:  # perhaps since before an Interrupt
                answers = in_batches(network, self._game)(batch.features[:waiting])
                batch.logits[:waiting], batch.values[:waiting] = answers
            evaluations, done, cramped = engine_of(self._game).call(
                puct.simulate,
                *(self.nodes, self._roots, self._seats, limits, *choice, rollouts or None, among),
                *(inside, room, self._cache, self._scratch, batch),
                kind=bool(rollouts),
            )
            self._evaluations += evaluations
            if cramped and not self._enlarge():
                limits = 0 * goals, 0, 0  # only take the answers

    def advance(self, state: State, network: Callable[[], Network]) -> None:
        """Keep of a lone tree what lies under the last move of `state`."""
        if self._batch.size[0]:
            self.grow(network(), 0)
        try:
            self._stand_at([state])
            self._keep(state.played[-1])
        except BaseException:  # Interrupt must not leave a tree half moved
            self._clear()
            raise

    def _keep(self, move: int) -> None:
        nodes = self.nodes[0]
        root = nodes[ROOT]
        top = child_by_move(nodes, move)
        if top == ROOT or not nodes[top].children:
            self._clear()
            return
        moved = np.empty(root.parent, np.int32)
        origins = keep_subtree(nodes, root.parent, top)
        moved[origins] = np.arange(len(origins))
        parents = nodes["parent"][: len(origins)]
        parents[1:], parents[ROOT] = moved[parents[1:]], len(origins)

    def _enlarge(self) -> bool:
        trees, slots = self.nodes.shape
        if slots >= self._most:
            return False
        larger = np.empty((trees, int(min(2 * slots, self._most))), self.nodes.dtype)
        larger[:, :slots] = self.nodes
        self.nodes = larger
        return True

    def _present(self) -> Array:
        """Which of the slots after each root hold its children."""
        return np.arange(self._width) < self.nodes["children"][:, :1]

    def add_noise(self, rng: np.random.Generator) -> None:
        """Mix Dirichlet noise into the priors at the roots, which have had one visit."""
        present = self._present()
        shares = rng.gamma(10 / present.sum(1, keepdims=True), size=present.shape) * present
        priors = self.nodes["prior"][:, 1 : self._width + 1]
        priors[:] = (1 - NOISE) * priors + NOISE * shares / shares.sum(1, keepdims=True)

    def findings(self) -> Findings:
        """What the trees say of their roots' moves."""
        children = self.nodes[:, 1 : self._width + 1]
        return _findings(children, self._present(), self._seats, self._game, self._evaluations)


def forest_for(
    states: Sequence[State], simulations: int, settings: Settings, cache: puct.Cache
) -> Forest:
    """Trees with room for one counted search of each state."""
    return Forest(states, settings, cache, (simulations + 1) * width_of(states) + 1, math.inf)


def search(
    states: Sequence[State],
    network: Network,
    simulations: int,
    settings: Settings,
    cache: puct.Cache,
    noise: np.random.Generator | None = None,
) -> Findings:
    """Search each state. With a generator for `noise`, the root's priors get Dirichlet noise."""
    forest = forest_for(states, simulations, settings, cache)
    if noise is not None:
        forest.grow(network, 1)
        forest.add_noise(noise)
    forest.grow(network, simulations + 1)
    return forest.findings()


def _findings(nodes: Array, legal: Array, seats: Ints, game: Game, evaluations: int) -> Findings:
    """Read the roots' children into arrays by move."""
    trees, players = np.arange(len(nodes)), sides(game.players)
    order = np.where(legal, nodes["move"], len(game.moves)).argsort(1)
    nodes = np.take_along_axis(nodes, order, 1)
    proof, visits = nodes["proof"][..., None], nodes["visits"]
    exact = (proof == np.arange(players)) + (proof == DRAW) / players
    means = nodes["wins"][..., :players] / np.where(visits > 0, visits, np.nan)[..., None]
    rewards = np.where((proof != ONGOING) & legal[..., None], exact, means)
    wins, losses = wins_and_losses(nodes, seats[:, None])
    won, hopeful = legal & wins, legal & ~losses
    allowed = np.select(
        [won.any(1, keepdims=True), hopeful.any(1, keepdims=True)], [won, hopeful], legal
    )
    policy = allowed * (visits + 1e-3 * (nodes["prior"] + 1e-3))  # priors break ties

    def by_move(values: Array, absent: Any = 0) -> Array:
        spread = np.full((len(nodes), len(game.moves), *values.shape[2:]), absent, values.dtype)
        spread[legal.nonzero()[0], nodes["move"][legal]] = values[legal]
        return spread

    policy, means = by_move(policy), by_move(rewards, np.nan)
    policy /= policy.sum(1, keepdims=True)
    columns = by_move(legal), by_move(nodes["prior"]), by_move(visits), means[trees, :, seats]
    return Findings(*columns, policy, means, evaluations)
