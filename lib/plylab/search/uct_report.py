"""What a UCT search has found, as moves and tables. The trees of its threads are added up."""

from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from plylab.core import CHANCE, DRAW, ONGOING, Reasons, State
from plylab.core.rules import margin_name
from plylab.jit import Array, ask, brief, traces
from plylab.search import uct, uct_memory
from plylab.search.selection import question
from plylab.search.tree import ROOT, children_of, wins_and_losses
from plylab.search.uct_memory import AMAF_VISITS, AMAF_WINS, PRIOR, SQUARES, VALUE, Tree

Branch = list[tuple[Tree, int]]  # where one line of moves ends in each tree
_SHARED = ("seat", "visits", "wins")
_COLUMNS = ("move", "score", "win_rate", "amaf", "prior", "select", "proven", "line", "depth")


class Family(NamedTuple):
    """A node and its children, laid out as a small tree of their own."""

    nodes: Array
    columns: Array
    branches: list[Branch]  # of the children


def family_of(branch: Branch) -> Family | None:
    """The sum over the trees in which the node has children, in the first one's order."""
    grown = [(tree, slot) for tree, slot in branch if tree.nodes[slot].children]
    if not grown:
        return None
    below = [np.array(children_of(tree.nodes[slot])) for tree, slot in grown]
    orders = [
        tree.nodes["move"][slots].argsort() for (tree, _), slots in zip(grown, below, strict=True)
    ]
    ranks = orders[0].argsort()
    places = [
        (tree, np.append(slot, slots[order[ranks]]))
        for (tree, slot), slots, order in zip(grown, below, orders, strict=True)
    ]
    nodes, columns = places[0][0].nodes[places[0][1]], places[0][0].columns.take(places[0][1], 1)
    for tree, slots in places[1:]:
        more, theirs = tree.nodes[slots], tree.columns[:, slots]
        nodes["visits"] += more["visits"]
        nodes["wins"] += more["wins"]
        nodes["proof"] = np.where(nodes["proof"] == ONGOING, more["proof"], nodes["proof"])
        sums = slice(AMAF_WINS, SQUARES)
        with np.errstate(all="ignore"):  # rows that are not in use hold anything
            amaf = columns[sums] + theirs[sums]
            columns += (theirs - columns) * (more["visits"] / nodes["visits"].clip(1))
        columns[sums] = amaf
    nodes["first"][ROOT] = 1
    branches = [[(tree, slots[i]) for tree, slots in places] for i in range(1, len(nodes))]
    return Family(nodes, columns, branches)


_most_visited = brief(uct.most_visited)


@brief
def _ask(handle: int, args: tuple[Any, ...]) -> None:
    ask(handle, args)


class Report:
    """Reads the trees of a search as they stand."""

    def __init__(self, agent: Any, parts: Any, state: State, trees: list[Tree]) -> None:
        self._agent, self._parts, self._state = agent, parts, state
        self._root = family_of(
            [(tree, ROOT) for tree in trees if tree.tally[uct_memory.SIMULATIONS]]
        )

    def _for_final(self, root: Family) -> tuple[int, tuple[Any, ...]] | None:
        """How to ask the rule for the final move, if there is one and proofs leave it a say."""
        if not (self._parts and self._parts.final) or root.nodes[ROOT].proof != ONGOING:
            return None
        _, lost = wins_and_losses(root.nodes[1:], self._state.player)
        if not root.nodes["visits"][1:][~lost].any():
            return None
        weights, rave = np.array(self._agent.weights, np.float64), self._agent.rave
        return self._parts.final, question(
            root.nodes, root.columns, weights, self._state, 0, rave, 1
        )

    def best(self) -> int:
        """The index of the move to play."""
        assert self._root
        nodes = self._root.nodes
        if final := self._for_final(self._root):
            _ask(*final)
            return int(nodes[1 + nodes[ROOT].next].move)
        return _most_visited(nodes)

    def reasons(self) -> Reasons:
        """The columns of `analyze`."""
        assert self._root
        agent, (nodes, columns, branches) = self._agent, self._root
        children, columns = nodes[1:], columns[:, 1:]
        visits = np.where(children["visits"] > 0, children["visits"], np.nan)
        reasons = {
            "move": children["move"],
            "score": children["visits"] / children["visits"].sum(),
            "visits": children["visits"].astype(np.int64),
            "win_rate": children["wins"] / visits,
        }
        if self._parts and self._parts.for_points:
            reasons[margin_name(self._state.game.players)] = reasons.pop("win_rate")
        elif not (self._parts and self._parts.rule):
            exploration = agent.options_in(self._state.game).exploration
            bonus = uct.bonus(visits, nodes[ROOT].visits, exploration)
            reasons |= {"exploration": bonus, "ucb": columns[VALUE] + bonus}
        if agent.rave:
            reasons["amaf"] = columns[AMAF_WINS] / columns[AMAF_VISITS]
        reasons |= self._own_terms(self._root, ())
        if agent.solve and "win_rate" in reasons:
            proof = children["proof"]
            won, lost = wins_and_losses(children, self._state.player)
            reasons["score"] = reasons["score"] + 2 * won - 2 * lost
            reasons["proven"] = np.select(
                [proof == ONGOING, proof == DRAW, won], ["", "draw", "win"], "loss"
            )
        if final := self._for_final(self._root):
            scores = {trace.args[0].move: float(trace.answer) for trace in traces(*final)}
            reasons["score"] = np.array([scores.get(move, -np.inf) for move in children["move"]])
        return reasons | {"line": [self._line(branch) for branch in branches]}

    def rows(self, depth: int) -> Iterator[dict[str, Any]]:
        """A row for each visited node to `depth`."""
        queue: list[tuple[Family | None, tuple[str, ...]]] = [(self._root, ())]
        if self._root:
            yield {"line": "", "depth": 0} | {n: self._root.nodes[ROOT][n] for n in _SHARED}
        for family, line in queue:
            if family is None or len(line) == depth:
                continue
            columns = {name: family.nodes[name][1:] for name in _SHARED}
            columns |= self._own_terms(family, line)
            for index in np.flatnonzero(columns["visits"]):
                longer = line + self._state.names([family.nodes["move"][index + 1]])
                row = {name: column[index] for name, column in columns.items()}
                yield {"line": " ".join(longer), "depth": len(longer)} | row
                if len(longer) < depth:
                    queue.append((family_of(family.branches[index]), longer))

    def _own_terms(self, family: Family, line: tuple[str, ...]) -> dict[str, Array]:
        """For each child: its prior, the variables of the selection rule, and what that returns."""
        parts, children = self._parts, family.nodes[1:]
        if not (parts and parts.rule) or children[0].seat == CHANCE:
            return {}
        state, numbers = reduce(State.play, line, self._state), (len(line), self._agent.rave, 0)
        asked = question(family.nodes, family.columns, parts.constants(), state, *numbers)
        rows = {
            trace.args[0].move: {
                f"own_{name}" if name in _SHARED + _COLUMNS else name: value
                for name, value in trace.terms.items()
            }
            | {"select": float(trace.answer)}
            for trace in traces(parts.rule, asked)
        }
        terms = {"prior": family.columns[PRIOR, 1:]} if self._agent.prior else {}
        names = sorted(dict.fromkeys(n for row in rows.values() for n in row), key="select".__eq__)
        return terms | {
            name: np.array([rows.get(move, {}).get(name, np.nan) for move in children["move"]])
            for name in names
        }

    def _line(self, branch: Branch) -> str:
        """The expected line: this move, then the most visited reply to each, in one tree."""
        tree, slot = max(branch, key=lambda place: place[0].nodes["visits"][place[1]])
        nodes, moves = tree.nodes, []
        while True:
            moves.append(nodes["move"][slot])
            children = children_of(nodes[slot]) if nodes[slot].children else range(0)
            visits = nodes["visits"][children.start : children.stop]
            if not visits.any():
                return " ".join(self._state.names(moves))
            slot = children[visits.argmax()]
