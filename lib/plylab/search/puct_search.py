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
from plylab.search import puct, puct_memory
from plylab.search.perceptron import OUTSIDE, Perceptron, ask, new_activations
from plylab.search.puct import Options, Task
from plylab.search.puct_memory import NODES, NOWHERE, Cache, new_cache, new_graph
from plylab.search.search import Search
from plylab.search.tree import FEW_MOVES, children_of, wins_and_losses

# features[batch, plane, cell] -> policy logits[batch, move], rewards[batch, seat from the mover on]
Evaluate = Callable[[Array], tuple[Array, Array]]
Network = Perceptron | Evaluate

NOISE = 0.25
STRIDE = 512  # evaluations and rollouts; then back to Python, which may have been interrupted
MOST_ROLLOUTS = 64  # from one leaf
MOST_LEAVES = 32  # that wait in one tree
MOST_SLOTS = 1 << 24  # edges in a tree, or in all the trees of one batch: 540 MB
MOST_VISITS = 1 << 22  # whose nodes take 270 MB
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
    rollouts, table = int(settings.rollouts) or None, bool(getattr(settings, "table", True))
    return Options(float(settings.c_puct), rollouts, temperature, scale, table)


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
    """A tree for each of `states`."""

    def __init__(
        self, states: Sequence[State], options: Options, cache: Cache, visits: int
    ) -> None:
        """Each tree starts with room for so many `visits`. All may grow to `most` edges."""
        self._game, self._options, self._evaluations = states[0].game, options, 0
        self._trees, self._width, self.most = len(states), width_of(states), math.inf
        nodes = self._trees * (visits + 1) + 1
        graph = new_graph(self._game, nodes, min(nodes * (self._width + 1), MOST_SLOTS))
        self._memory = puct_memory.new_memory(states, graph, cache, max(len(states), MOST_LEAVES))

    @property
    def graph(self) -> puct_memory.Graph:
        return self._memory.graph

    @property
    def roots(self) -> Array:
        """A copy of each tree's root."""
        return self.graph.nodes[self.graph.edges["node"][: self._trees]]

    def grow(
        self, network: Network, visits: int | Ints, gather: bool = False, among: Array | None = None
    ) -> None:
        """Simulate until each root has so many visits or is proven, or a tree is full.

        With `gather`, a lone tree sends several leaves at once to a network outside. That is
        quicker, and the tree then depends on the steps in which it was grown. With `among`, a mask
        by tree and move, the roots try those moves in turn.
        """
        among = np.empty((self._trees, 0), bool) if among is None else among
        inside = network if isinstance(network, Perceptron) else OUTSIDE
        goals, batch, done = np.full(self._trees, visits, np.int64), self._memory.batch, False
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
            self._memory.plies[0] += 1
            self._width = width_of([state])
            self._keep(state.played[-1])
        except BaseException:  # Interrupt must not leave a tree half moved
            puct_memory.clear(self.graph, 1)
            raise

    def _keep(self, move: int) -> None:
        graph, (root,) = self.graph, self.roots
        edges = graph.edges[root.first : root.first + root.children]
        if (at := edges["node"][edges["move"] == move].max(initial=NOWHERE)) == NOWHERE:
            puct_memory.clear(graph, 1)
            return
        top = graph.edges[0]
        top.node, top.visits, top.proof = at, graph.nodes[at].visits, graph.nodes[at].proof
        top.wins = top.visits * graph.nodes[at].wins / max(graph.nodes[at].weight, 1)
        puct_memory.collect(graph, *np.zeros((2, graph.used[NODES]), np.int32))
        graph.table[:] = NOWHERE
        puct_memory.enter_all(graph)

    def _enlarge(self) -> bool:
        """Make room for more nodes, or else for more edges, unless those are at their limit."""
        old, (nodes, edges) = self.graph, self.graph.used
        if nodes < len(old.nodes) and len(old.edges) >= self.most:
            return False
        room = max(len(old.edges), min(2 * (edges + len(self._game.moves)), self.most))
        new = new_graph(self._game, max(len(old.nodes), 2 * nodes), int(room))
        new.nodes[:nodes], new.edges[:edges] = old.nodes[:nodes], old.edges[:edges]
        new.used[:] = old.used
        puct_memory.enter_all(new)
        self._memory = self._memory._replace(graph=new)
        return True

    def _first_edges(self) -> tuple[Ints, Array]:
        """By tree: a row of slots that starts with the root's edges, and a mask of those."""
        roots, steps = self.roots[:, None], np.arange(self._width)
        present = steps < roots["children"]
        return roots["first"] + steps * present, present

    def add_noise(self, rng: np.random.Generator) -> None:
        """Mix Dirichlet noise into the priors at the roots, which have had one visit."""
        (slots, present), priors = self._first_edges(), self.graph.edges["prior"]
        shares = rng.gamma(10 / present.sum(1, keepdims=True), size=present.shape) * present
        noisy = (1 - NOISE) * priors[slots] + NOISE * shares / shares.sum(1, keepdims=True)
        priors[slots[present]] = noisy[present]

    def findings(self) -> Findings:
        """What the trees say of their roots' moves."""
        (slots, present), seats = self._first_edges(), self._memory.seats
        return _findings(self.graph.edges[slots], present, seats, self._game, self._evaluations)


def search_all(forest: Forest, network: Network, simulations: int, noise: Any = None) -> Findings:
    """Search each root. With a generator for `noise`, its priors get Dirichlet noise."""
    if noise is not None:
        forest.grow(network, 1)
        forest.add_noise(noise)
    forest.grow(network, simulations + 1)
    return forest.findings()


def _findings(edges: Array, legal: Array, seats: Ints, game: Rules, evaluations: int) -> Findings:
    """Read the roots' edges into arrays by move."""
    trees, players = np.arange(len(edges)), sides(game.players)
    order = np.where(legal, edges["move"], len(game.moves)).argsort(1)
    edges = np.take_along_axis(edges, order, 1)
    proof, visits = edges["proof"][..., None], edges["visits"]
    exact = reward(proof, np.arange(players), players)
    means = edges["wins"][..., :players] / np.where(visits > 0, visits, np.nan)[..., None]
    rewards = np.where((proof != ONGOING) & legal[..., None], exact, means)
    wins, losses = wins_and_losses(edges, seats[:, None])
    won, hopeful = legal & wins, legal & ~losses
    allowed = np.select(
        [won.any(1, keepdims=True), hopeful.any(1, keepdims=True)], [won, hopeful], legal
    )
    policy = allowed * (visits + 1e-3 * (edges["prior"] + 1e-3))  # priors break ties

    def by_move(values: Array, absent: Any = 0) -> Array:
        spread = np.full((len(edges), len(game.moves), *values.shape[2:]), absent, values.dtype)
        spread[legal.nonzero()[0], edges["move"][legal]] = values[legal]
        return spread

    policy, means = by_move(policy), by_move(rewards, np.nan)
    policy /= policy.sum(1, keepdims=True)
    columns = by_move(legal), by_move(edges["prior"]), by_move(visits), means[trees, :, seats]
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
        return max(0, int(self._forest.graph.edges[0].visits) - 1)

    @property
    def nodes(self) -> int:
        """How many positions the tree holds."""
        return int(self._forest.graph.used[NODES]) - 1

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
        return self.simulations < before + count or self._forest.graph.edges[0].proof != ONGOING

    def _keep_below(self, move: int) -> None:
        self._forest.advance(self._state, self._find_network)

    def _rows(self, depth: int) -> Iterator[dict[str, Any]]:
        nodes, edges, *_ = self._forest.graph
        queue: list[tuple[int, tuple[str, ...]]] = [(0, ())] if edges[0].visits else []
        for slot, line in queue:
            edge, row = edges[slot], {"line": " ".join(line), "depth": len(line)}
            seat, prior = (edge.seat, edge.prior) if line else (self.state.player, np.nan)
            wins = edge.wins[seat] if seat >= 0 else np.nan
            yield row | {"seat": seat, "visits": edge.visits, "wins": wins, "prior": prior}
            for child in children_of(nodes[edge.node]) if len(line) < depth else ():
                if edges[child].visits:
                    queue.append((child, line + self.state.names([edges[child].move])))
