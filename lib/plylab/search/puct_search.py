"""AlphaZero's search, from Python: a forest of trees for a batch, or one tree for a `Search`."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from plylab.core import (
    ONGOING,
    Reasons,
    Rules,
    State,
    engine_of,
    margin,
    plays_for_points,
    random_line,
    reward,
    sides,
)
from plylab.jit import Array, Ints, effort, poll
from plylab.search import puct, tree
from plylab.search.perceptron import OUTSIDE, Perceptron, ask, new_activations
from plylab.search.puct import Options, Task
from plylab.search.puct_memory import Cache, new_cache, new_memory
from plylab.search.search import Search
from plylab.search.tree import FEW_MOVES, ROOT, child_by_move, children_of, keep_subtree

# features[batch, plane, cell] -> policy logits[batch, move], rewards[batch, seat from the mover on]
Evaluate = Callable[[Array], tuple[Array, Array]]
Network = Perceptron | Evaluate

NOISE = 0.25
STRIDE = 512  # evaluations and rollouts; then back to Python, which may have been interrupted
MOST_ROLLOUTS = 64  # from one leaf
MOST_LEAVES = 32  # that wait in one tree
MOST_SLOTS = 1 << 24  # nodes in a tree, or in all the trees of one batch: 600 MB
MOST_VISITS = 1 << 22  # beyond this, a float32 sum of rewards is too coarse
PACE = 300_000  # simulations a second to make room for. Memory costs nothing until it is used.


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


def options_of(game: Rules, settings: Any) -> Options:
    """The options of an agent, or of a configuration, as the compiled search takes them."""
    temperature = float(getattr(settings, "prior_temperature", 1))
    scale = scale_of(game) if plays_for_points(settings.objective, game) else None
    return Options(float(settings.c_puct), int(settings.rollouts) or None, temperature, scale)


@lru_cache(maxsize=64)
def scale_of(game: Any) -> float:
    """A typical margin: the root mean square of those of a hundred random games."""
    rng = np.random.default_rng(0)
    margins = [margin(random_line(game.start(), rng)[-1].points, 0) for _ in range(100)]
    return float(np.sqrt(np.mean(np.square(margins)))) or 1.0


def width_of(states: Sequence[State]) -> int:
    """How many children to expect of a node."""
    moves = len(states[0].game.moves)
    return max(len(state.legal()) for state in states) if moves > FEW_MOVES else moves


def in_batches(network: Network, game: Rules) -> Evaluate:
    """A network of either kind as a function of a batch."""
    return (
        partial(ask, network, sides(game.players)) if isinstance(network, Perceptron) else network
    )


class Forest:
    """A tree for each of `states`, in `nodes[tree, slot]`."""

    def __init__(
        self, states: Sequence[State], options: Options, cache: Cache, visits: int
    ) -> None:
        """Each tree starts with room for so many `visits`, and may grow to `most` slots."""
        self._game, self._options, self._evaluations = states[0].game, options, 0
        self._width, self.most = width_of(states), math.inf
        slots, rows = (visits + 1) * self._width + 1, max(len(states), MOST_LEAVES)
        self._memory = new_memory(states, min(slots, MOST_SLOTS), cache, rows)
        self._clear()

    @property
    def nodes(self) -> Array:
        """`[tree, slot]`."""
        return self._memory.nodes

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
        goals, batch, done = np.full(len(self.nodes), visits, np.int64), self._memory.batch, False
        room, rollouts = new_activations(inside, batch.features[0].size), self._options.rollouts
        leaves, stride = MOST_LEAVES if gather else 1, STRIDE // (1 + (rollouts or 0))
        task, call = Task(goals, among, leaves, stride, inside, room), engine_of(self._game).call
        while not done:
            poll()
            if waiting := batch.size[0]:  # perhaps since before an Interrupt
                answers = in_batches(network, self._game)(batch.features[:waiting])
                batch.logits[:waiting], batch.values[:waiting] = answers
            args = self._memory, self._options, task
            evaluations, done, cramped = call(
                puct.simulate, *args, kind=tuple(map(type, self._options))
            )
            self._evaluations += evaluations
            if cramped and not self._enlarge():
                goals[:] = 0  # only take the answers

    def advance(self, state: State, network: Callable[[], Network]) -> None:
        """Keep of a lone tree what lies under the last move of `state`."""
        if self._memory.batch.size[0]:
            self.grow(network(), 0)
        try:
            self._memory.roots[0], self._memory.seats[0] = state.position, state.player
            self._width = width_of([state])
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
        if slots >= self.most:
            return False
        larger = np.empty((trees, int(min(2 * slots, self.most))), self.nodes.dtype)
        larger[:, :slots] = self.nodes
        self._memory = self._memory._replace(nodes=larger)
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
        seats = self._memory.seats
        return _findings(children, self._present(), seats, self._game, self._evaluations)


def search_all(forest: Forest, network: Network, simulations: int, noise: Any = None) -> Findings:
    """Search each root. With a generator for `noise`, its priors get Dirichlet noise."""
    if noise is not None:
        forest.grow(network, 1)
        forest.add_noise(noise)
    forest.grow(network, simulations + 1)
    return forest.findings()


def _findings(nodes: Array, legal: Array, seats: Ints, game: Rules, evaluations: int) -> Findings:
    """Read the roots' children into arrays by move."""
    trees, players = np.arange(len(nodes)), sides(game.players)
    order = np.where(legal, nodes["move"], len(game.moves)).argsort(1)
    nodes = np.take_along_axis(nodes, order, 1)
    proof, visits = nodes["proof"][..., None], nodes["visits"]
    exact = reward(proof, np.arange(players), players)
    means = nodes["wins"][..., :players] / np.where(visits > 0, visits, np.nan)[..., None]
    rewards = np.where((proof != ONGOING) & legal[..., None], exact, means)
    wins, losses = tree.wins_and_losses(nodes, seats[:, None])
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


class PuctSearch(Search):
    """The search of an `AlphaZero` agent. It also ends early once its tree is full."""

    most_simulations = MOST_VISITS

    def __init__(self, agent: Any, state: State, network: Callable[[], Network]) -> None:
        """`network` is asked for at each run, so that an edit of its weights takes effect."""
        super().__init__(state, *agent.budget)
        expected = agent.budget[0] or 1 + int(min(PACE * agent.seconds, MOST_VISITS))
        self._cache = new_cache(state.game, min(16, expected.bit_length()))
        self._options = options_of(state.game, agent)
        self._forest = Forest([state], self._options, self._cache, expected)
        needed = (expected + 1) * width_of([state]) + 1
        self._forest.most = MOST_SLOTS if agent.seconds else max(MOST_SLOTS, needed)
        self._find_network = network

    @property
    def simulations(self) -> int:
        """How many simulations the tree holds."""
        return max(0, int(self._forest.nodes[0, ROOT].visits) - 1)

    @property
    def nodes(self) -> int:
        """How many positions the tree holds."""
        return int(self._forest.nodes[0, ROOT].parent)

    @property
    def best(self) -> int:
        return int(self._forest.findings().policy[0].argmax())

    def reasons(self) -> Reasons:
        found = self._forest.findings()
        moves = np.flatnonzero(found.legal[0])
        columns = {"score": found.policy, "prior": found.priors, "visits": found.visits}
        columns["value" if self._options.scale is None else "share"] = found.values
        return {"move": moves} | {name: column[0, moves] for name, column in columns.items()}

    def _start(self, count: int | None, seconds: float | None) -> tuple[int | None, float | None]:
        self._network, self._gathers, self._cache.keys[:] = self._find_network(), bool(seconds), -1
        return super()._start(count, seconds)

    def _simulate(self, count: int) -> bool:
        before = self.simulations
        self._forest.grow(self._network, min(before + count + 1, MOST_VISITS), self._gathers)
        effort.simulations += self.simulations - before
        return self.simulations < before + count or self._forest.nodes[0, ROOT].proof != ONGOING

    def _keep_below(self, move: int) -> None:
        self._forest.advance(self._state, self._find_network)

    def _rows(self, depth: int) -> Iterator[dict[str, Any]]:
        nodes = self._forest.nodes[0]
        queue: list[tuple[int, tuple[str, ...]]] = [(ROOT, ())] if nodes[ROOT].visits else []
        for slot, line in queue:
            node, row = nodes[slot], {"line": " ".join(line), "depth": len(line)}
            seat, prior = (node.seat, node.prior) if line else (self.state.player, np.nan)
            wins = node.wins[seat] if seat >= 0 else np.nan
            yield row | {"seat": seat, "visits": node.visits, "wins": wins, "prior": prior}
            for child in children_of(node) if len(line) < depth else ():
                if nodes[child].visits:
                    queue.append((child, line + self.state.names([nodes[child].move])))
