"""A user's own way down the tree: the selection rule, its prior, and the final move."""

import math
from typing import Any, NamedTuple

import numpy as np

from plylab.core.game import Game
from plylab.jit.callbacks import NOTHING, Callback, Role, ask, handle_of
from plylab.jit.decorators import Array, inline
from plylab.jit.vectors import prefetch
from plylab.search import uct
from plylab.search.scoring import Desk
from plylab.search.tree import children_of
from plylab.search.uct import AMAF_VISITS, AMAF_WINS, PRIOR, SQUARES, VALUE, Tree

FORM = "child, weights"
HUGE = 1e300


class Child(NamedTuple):
    """What a rule knows of a move. Rewards are those of the seat that chooses."""

    visits: int
    wins: float  # the sum of rewards
    mean: float  # 0 until it is tried; with RAVE, blended with `amaf`
    variance: float
    prior: float
    amaf: float  # with RAVE, the mean reward when the move was made at any later time
    amaf_visits: float
    parent_visits: int  # at least 1
    parent_mean: float  # over all the moves there
    depth: int  # 1 for a move at the root
    move: int


def puct(child: Child, weights: Array) -> float:
    """The rule that a prior gets by default. Its weight is `exploration`."""
    bonus = weights[0] * child.prior * math.sqrt(child.parent_visits) / (1 + child.visits)
    return (child.mean if child.visits else child.parent_mean) + bonus


def highest_mean(child: Child, weights: Array) -> float:
    """`final="mean"`."""
    return child.mean


def _driver(rule: Callback) -> Callback:
    def best(
        nodes: Array, columns: Array, weights: Array, parent: int, depth: int, rave: int, least: int
    ) -> int:
        """The last of the highest among those with `least` visits and no proven loss, or -1."""
        visits, wins = 0, 0.0
        for slot in children_of(nodes[parent]):
            node = nodes[np.uint32(slot)]
            visits, wins = visits + int(node.visits), wins + float(node.wins)
        above = max(int(nodes[parent].visits), 1), wins / max(visits, 1), depth
        found, highest = -1, -math.inf
        for slot in children_of(nodes[parent]):
            at = np.uint32(slot)
            node = nodes[at]
            if node.visits < least or (node.proof >= 0 and node.proof != node.seat):
                continue
            mean, amaf = float(columns[VALUE, at]) if node.visits or rave else 0.0, (0.0, 0.0)
            if rave:
                later = float(columns[AMAF_VISITS, at])
                amaf = float(columns[AMAF_WINS, at]) / later, later
            plain = float(node.wins) / max(int(node.visits), 1)
            variance = max(float(columns[SQUARES, at]) - plain * plain, 0.0)
            own = int(node.visits), float(node.wins), mean, variance, float(columns[PRIOR, at])
            bound = rule(Child(*own, *amaf, *above, int(node.move)), weights)
            found, highest = slot if bound >= highest else found, max(highest, bound)
        return found

    return best


def rule_of(name: str, function: Any) -> int:
    """The handle of a rule, to be asked about a tree's memory, or a family's."""
    nodes, columns, _ = uct.new_tree(0, 0, 1, 0, uct.ROWS)
    return handle_of(function, Role(name, _driver), (nodes, columns, np.empty(0), 0, 0, 0, 0))


class Guide(Desk):
    """What `uct` asks in place of its own rule."""

    def __init__(
        self,
        game: Game,
        weights: tuple[float, ...],
        rule: int,
        constants: Array,
        prior: int,
        rave: bool,
    ) -> None:
        super().__init__(game, weights)
        self.rule, self.constants, self.prior, self.rave = rule, constants, prior, int(rave)

    def follow(self, tree: Tree, parent: int, depth: int) -> int:
        """The child to follow. If all are lost it does not matter."""
        about = tree.nodes, tree.columns, self.constants, parent, depth, self.rave, 0
        return max(int(ask(self.rule, about)), np.int64(tree.nodes[parent].first))

    def prepare(self, rules: Any, tree: Tree, seat: int, first: int, count: int) -> None:
        """Give the children that `tree.moves` are to become their priors."""
        for slot in range(first, first + count):
            tree.columns[SQUARES, slot], tree.columns[PRIOR, slot] = 0, 1 / count
        if self.prior != NOTHING and not rules.is_chance(seat):
            self.score(self.prior, rules, tree.position, seat, tree.moves, count)
            _softmax(self.notes, count, tree.columns, first)


@inline
def _softmax(notes: Array, count: int, columns: Array, first: int) -> None:
    highest, total = -HUGE, 0.0
    for index in range(count):
        notes[index].score = min(max(notes[index].score, -HUGE), HUGE)
        highest = max(highest, notes[index].score)
    for index in range(count):
        notes[index].score = math.exp(notes[index].score - highest)
        total += notes[index].score
    for index in range(count):
        columns[PRIOR, first + index] = notes[index].score / total
