"""An AlphaZero agent for Kaggle's Connect X, written by plylab. It needs only NumPy.

A board is Kaggle's, as bytes: row by row from the top, 0 where empty, else the mark 1 or 2.
"""

from __future__ import annotations

import base64
import gc
import math
import time
from typing import Any

import numpy as np

CAUTION = 0.1  # an untried move is taken to be worth this much less than its parent
EPSILON = 1e-5  # of a layer norm
SHARE = 0.8  # of Kaggle's time for a move. Its overage time is left for loading and for stalls.
WIN, DRAW, LOSS = 1.0, 0.5, 0.0


class Edge:
    """A move, and the board after it. `mean` and `proof` are rewards of who makes the move."""

    __slots__ = ("board", "column", "mean", "prior", "proof", "visits")

    def __init__(self, board: bytes, column: int = -1, proof: float | None = None) -> None:
        self.board, self.column, self.proof = board, column, proof
        self.prior, self.mean, self.visits = 0.0, 0.0, 0


class Node:
    """A position. `estimate`, `mean` and `proof` are rewards of who is to move."""

    __slots__ = ("edges", "estimate", "mean", "proof", "visits")

    def __init__(self, edges: list[Edge]) -> None:
        self.edges, self.estimate, self.visits = edges, 0.0, 1
        self.proof: float | None = None
        self.update()

    def select(self, c_puct: float) -> Edge:
        """The edge with the highest mean + c * prior * sqrt(N) / (1 + n) that is not lost."""
        untried, weight = self.mean - CAUTION, c_puct * math.sqrt(self.visits)

        def bound(edge: Edge) -> float:
            return (edge.mean if edge.visits else untried) + weight * edge.prior / (1 + edge.visits)

        return max((edge for edge in self.edges if edge.proof != LOSS), key=bound)

    def update(self) -> None:
        """Take over what the edges prove, or else their mean."""
        proofs = [edge.proof for edge in self.edges if edge.proof is not None]
        if WIN in proofs or len(proofs) == len(self.edges):
            self.mean = self.proof = max(proofs)
        else:
            wins = self.estimate + sum(edge.visits * edge.mean for edge in self.edges)
            self.mean = wins / (1 + sum(edge.visits for edge in self.edges))


class Rules:
    """Connect X on one board. `lines` has the cells of every winning line."""

    def __init__(self, rows: int, columns: int, lines: list[list[int]]) -> None:
        self.rows, self.columns, self.lines = rows, columns, np.array(lines)
        cells = range(rows * columns)
        self.partners = [[{*line} - {cell} for line in lines if cell in line] for cell in cells]
        self.crossings = np.array([[cell in line for cell in cells] for line in lines], np.float32)
        self.levels = (rows - 1 - np.array(cells) // columns) % 2

    def edges(self, board: bytes, mark: int) -> list[Edge]:
        """An edge for each column in which `mark` can play."""
        edges, own = [], {cell for cell, held in enumerate(board) if held == mark}
        for column in range(self.columns):
            level = board[column :: self.columns].rfind(0)
            if level >= 0:
                cell = level * self.columns + column
                after = board[:cell] + bytes([mark]) + board[cell + 1 :]
                won = any(others <= own for others in self.partners[cell])
                edges.append(Edge(after, column, WIN if won else None if 0 in after else DRAW))
        return edges

    def features(self, board: bytes, mark: int) -> Any:
        """The network's input, `[plane, cell]`.

        For the mover and then the other: the pieces, the cells that complete a line, and how many
        lines through a cell lack two. Then the landing cells, and the levels of the mover's parity.
        """
        cells = np.frombuffer(board, np.uint8)
        empty, planes = cells == 0, []
        lacking = empty[self.lines].sum(1)
        for pieces in (cells == mark, cells == 3 - mark):
            held = pieces[self.lines].sum(1)
            missing = lacking * ((held > 0) & (held + lacking == self.lines.shape[1]))
            ones, twos = np.array([missing == 1, missing == 2], np.float32) @ self.crossings
            planes += [pieces, (ones > 0) & empty, twos * empty]
        supported = np.concatenate([~empty[self.columns :], np.ones(self.columns, bool)])
        planes += [empty & supported, empty & (self.levels == mark - 1)]
        return np.array(planes, np.float32)


class Network:
    """A residual perceptron. A layer is its kind, with its bias and weights in base 64."""

    def __init__(self, layers: list[tuple[str, list[str]]]) -> None:
        self.layers = [
            (kind, [np.frombuffer(base64.b64decode(text), "<f4") for text in texts])
            for kind, texts in layers
        ]

    def evaluate(self, features: Any) -> tuple[list[float], float]:
        """A logit for each column, and the reward that the mover can expect."""
        units = saved = features.ravel()
        for kind, arrays in self.layers:
            if kind == "linear":
                units = arrays[0] + arrays[1].reshape(-1, len(units)) @ units
            elif kind == "norm":
                units = units - units.sum() / len(units)
                spread = math.sqrt(units @ units / len(units) + EPSILON)
                units = arrays[0] + arrays[1] * units / spread
            elif kind == "relu":
                units = np.maximum(units, 0)
            elif kind == "save":
                saved = units
            else:
                units = units + saved
        *logits, own, other = units.tolist()
        return logits, (1 + math.tanh((own - other) / 2)) / 2


class Player:
    """The search. It ends at its budget, at a proof, or in time for Kaggle's clock."""

    def __init__(
        self,
        rules: Rules,
        network: Network,
        *,
        simulations: int | None,
        seconds: float | None,
        c_puct: float,
        temperature: float,
        reuse: bool,
    ) -> None:
        self.rules, self.network, self.reuse = rules, network, reuse
        self.c_puct, self.temperature = c_puct, temperature
        self.simulations, self.seconds = simulations or math.inf, seconds or math.inf
        self.nodes: dict[bytes, Node] = {}  # two orders of the same moves share one

    def expand(self, board: bytes, mark: int) -> Node:
        """A new node, with the network's estimate and priors unless it is proven."""
        node = Node(self.rules.edges(board, mark))
        if node.proof is None:
            logits, node.estimate = self.network.evaluate(self.rules.features(board, mark))
            logits = [logits[edge.column] / self.temperature for edge in node.edges]
            shares = [math.exp(logit - max(logits)) for logit in logits]
            for index, edge in enumerate(node.edges):
                edge.prior = shares[index] / sum(shares)
            node.update()
        return node

    def simulate(self, edge: Edge, mark: int) -> None:
        """Go down to a node that is new, proven or better known than its edge, and back it up."""
        if edge.proof is None:
            if edge.board not in self.nodes:
                self.nodes[edge.board] = self.expand(edge.board, mark)
            node = self.nodes[edge.board]
            if node.proof is None and edge.visits >= node.visits:
                self.simulate(node.select(self.c_puct), 3 - mark)
                node.visits += 1
                node.update()
            edge.mean, edge.proof = 1 - node.mean, None if node.proof is None else 1 - node.proof
        else:
            edge.mean = edge.proof
        edge.visits += 1

    def keep_below(self, board: bytes) -> None:
        """Drop the nodes to which no search has gone from this board."""
        old, self.nodes, boards = self.nodes if self.reuse else {}, {}, [board]
        for each in boards:
            if each in old:
                self.nodes[each] = node = old.pop(each)
                boards += [edge.board for edge in node.edges if edge.visits]

    def search(self, board: bytes, mark: int, allowed: float) -> Node:
        """The root of a search from this board, where Kaggle allows so many seconds."""
        deadline, top = time.perf_counter() + min(self.seconds, SHARE * allowed), Edge(board)
        self.keep_below(board)
        self.simulate(top, mark)  # which makes the root, if it was not kept
        root = self.nodes[board]
        top.visits, goal = root.visits, root.visits + self.simulations
        while root.proof is None and root.visits < goal and time.perf_counter() < deadline:
            self.simulate(top, mark)
        return root

    def act(self, observation: Any, configuration: Any) -> int:
        """The column to play, counted from 0."""
        size = (self.rules.rows, self.rules.columns, self.rules.lines.shape[1])
        if (configuration["rows"], configuration["columns"], configuration["inarow"]) != size:
            raise ValueError(f"this network plays only (rows, columns, inarow) = {size}")
        board, mark = bytes(observation["board"]), observation["mark"]
        collecting = gc.isenabled()
        gc.disable()  # a collection can outlast the time in hand, and the nodes have no cycles
        try:
            return self.choose(board, mark, configuration["actTimeout"])
        finally:
            if collecting:
                gc.enable()

    def choose(self, board: bytes, mark: int, allowed: float) -> int:
        """A proven win, or else the most visited column that is not lost."""
        return max(
            self.search(board, mark, allowed).edges,
            key=lambda edge: (edge.proof == WIN, edge.proof != LOSS, edge.visits, edge.prior),
        ).column
