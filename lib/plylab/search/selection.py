"""A user's own way down the tree: the selection rule, its prior, and the final move."""

import math
from typing import Any, NamedTuple

import numpy as np

from plylab.core import CHANCE, Rules, State, engine_of
from plylab.jit import NOTHING, Array, Callback, Ints, Role, arguments_of, ask, handle_of, inline
from plylab.search.playouts import MoveScorer
from plylab.search.tree import ROOT, children_of, skips_lost_moves
from plylab.search.uct_memory import (
    AMAF_VISITS,
    AMAF_WINS,
    PATH,
    PRIOR,
    ROWS,
    SQUARES,
    VALUE,
    Tree,
    new_tree,
)

FORM, POSITION = "child, weights", 2  # and the place of `position` after those
HUGE = 1e300
Parent = tuple[int, float, int]  # its visits, its mean reward, and the depth of its children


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


@inline
def _double(single: Any) -> float:
    return float(np.float64(single))  # compiled, `float` alone would keep the precision


@inline
def _parent(nodes: Array, slot: Any, depth: int) -> Parent:
    visits, wins = 0, 0.0
    for below in children_of(nodes[slot]):
        node = nodes[np.uint32(below)]
        visits, wins = visits + int(node.visits), wins + float(node.wins)
    return max(int(nodes[slot].visits), 1), wins / max(visits, 1), depth + 1


@inline
def _child(nodes: Array, columns: Array, slot: Any, rave: int, parent: Parent) -> Child:
    node = nodes[slot]
    visits, wins, amaf, later = int(node.visits), float(node.wins), 0.0, 0.0
    mean = _double(columns[VALUE, slot]) if visits or rave else 0.0
    variance = max(_double(columns[SQUARES, slot]) - (wins / max(visits, 1)) ** 2, 0.0)
    if rave:
        later = _double(columns[AMAF_VISITS, slot])
        amaf = _double(columns[AMAF_WINS, slot]) / later
    prior = _double(columns[PRIOR, slot])
    return Child(visits, wins, mean, variance, prior, amaf, later, *parent, int(node.move))


def _driver(rule: Callback) -> Callback:
    def decide(nodes: Array, columns: Array, weights: Array, words: Ints, *about: Any) -> int:
        """From `start` to `end` of the path, set `next` to the highest child worth asking about.

        They have `least` visits, and with `skips` no proven loss. Choosing ahead of the next visit
        gives the same choice, and lets the processor work on several depths at once.
        """
        position, start, end, rave, least, skips = about
        for depth in range(start, end + 1):
            slot = np.uint32(words[PATH + depth])
            node = nodes[slot]
            if node.children == 0 or nodes[node.first].seat == CHANCE:
                continue
            parent, best, highest = _parent(nodes, slot, depth), 0, -math.inf
            for index in range(node.children):
                below = np.uint32(node.first + index)
                proof = nodes[below].proof
                is_lost = proof >= 0 and proof != nodes[below].seat
                if nodes[below].visits >= least and not (skips and is_lost):
                    child = _child(nodes, columns, below, rave, parent)
                    bound = rule(child, weights, position, int(nodes[below].seat))
                    best, highest = index if bound >= highest else best, max(highest, bound)
            node.next = best
        return 0

    return decide


def rule_of(name: str, function: Any, state: State) -> int:
    """The handle of a rule, to be asked about a tree's memory or a `question`."""
    sample = question(*new_tree(0, 0, 1, 0, ROWS)[:2], np.empty(0), state, 0, 0, 0)
    return handle_of(function, Role(name, arguments_of(name, function, FORM), _driver), sample)


def question(nodes: Array, columns: Array, weights: Array, state: State, *about: int) -> Any:
    """What to ask a rule about the root of these nodes, given its depth, `rave` and `least`."""
    position, (depth, rave, least) = engine_of(state.game).own_part(state.position)[:], about
    position.flags.writeable, words = False, np.full(PATH + depth + 1, ROOT)
    return nodes, columns, weights, words, position, depth, depth, int(rave), least, 1


class Guide(MoveScorer):
    """What `uct` asks in place of its own rule. Without a rule it only has more statistics kept."""

    def __init__(self, game: Rules, agent: Any, rule: int, constants: Array, prior: int) -> None:
        super().__init__(game, agent.weights)
        self.rule, self.constants, self.prior, self.rave = rule, constants, prior, int(agent.rave)
        self.skips = int(skips_lost_moves(game.players))
        self.explores = agent.select is None  # its constant is then the exploration
        self.looks = not self.explores and POSITION in arguments_of("select", agent.select, FORM)

    def decide(self, tree: Tree, start: int, end: int) -> None:
        """Choose the child that each node at these depths of the path is to follow next."""
        about = self.position, start, end, self.rave, 0, self.skips
        ask(self.rule, (tree.nodes, tree.columns, self.constants, tree.words, *about))

    def look_ahead(self, tree: Tree, start: int, end: int) -> None:
        """`decide` now, unless the rule must see the position, which is there only on a visit."""
        if self.rule != NOTHING and not self.looks:
            self.decide(tree, start, end)

    def choice(self, tree: Tree, depth: int, exploration: float) -> int:
        """Which child of the node at this depth of the path to follow."""
        if self.explores:
            self.constants[0] = exploration
        if self.looks:
            self.show(tree.position)
            self.decide(tree, depth, depth)
        return tree.nodes[tree.path[depth]].next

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
