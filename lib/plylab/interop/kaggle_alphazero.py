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


class Node:
    """A position. `wins` and `proof` are rewards of the player who moved into it."""

    __slots__ = ("board", "children", "column", "prior", "proof", "visits", "wins")

    def __init__(self, board: bytes, column: int = -1, proof: float | None = None) -> None:
        self.board, self.column, self.proof = board, column, proof
        self.prior, self.wins, self.visits = 0.0, 0.0, 0
        self.children: list[Node] = []

    def select(self, c_puct: float) -> Node:
        """The child with the highest mean + c * prior * sqrt(N) / (1 + n) that is not lost."""
        untried, weight = 1 - self.wins / self.visits - CAUTION, c_puct * math.sqrt(self.visits)

        def bound(child: Node) -> float:
            mean = child.wins / child.visits if child.visits else untried
            return mean + weight * child.prior / (1 + child.visits)

        return max((child for child in self.children if child.proof != LOSS), key=bound)

    def prove(self) -> bool:
        """Take over what the children prove, and tell whether that is anything."""
        proofs = [child.proof for child in self.children if child.proof is not None]
        if WIN in proofs or len(proofs) == len(self.children):
            self.proof = 1 - max(proofs)
        return self.proof is not None


class Rules:
    """Connect X on one board. `lines` has the cells of every winning line."""

    def __init__(self, rows: int, columns: int, lines: list[list[int]]) -> None:
        self.rows, self.columns, self.lines = rows, columns, np.array(lines)
        cells = range(rows * columns)
        self.partners = [[{*line} - {cell} for line in lines if cell in line] for cell in cells]
        self.crossings = np.array([[cell in line for cell in cells] for line in lines], np.float32)
        self.levels = (rows - 1 - np.array(cells) // columns) % 2

    def children(self, board: bytes, mark: int) -> list[Node]:
        """A node for each column in which `mark` can play."""
        nodes, own = [], {cell for cell, held in enumerate(board) if held == mark}
        for column in range(self.columns):
            level = board[column :: self.columns].rfind(0)
            if level >= 0:
                cell = level * self.columns + column
                after = board[:cell] + bytes([mark]) + board[cell + 1 :]
                won = any(others <= own for others in self.partners[cell])
                nodes.append(Node(after, column, WIN if won else None if 0 in after else DRAW))
        return nodes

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
        self.kept: list[Node] = []  # the replies to its last move
        self.cache: dict[bytes, tuple[list[float], float]] = {}

    def evaluate(self, leaf: Node, mark: int) -> float:
        """Give the leaf's children their priors, and return its reward."""
        if leaf.board not in self.cache:
            self.cache[leaf.board] = self.network.evaluate(self.rules.features(leaf.board, mark))
        logits, reward = self.cache[leaf.board]
        logits = [logits[child.column] / self.temperature for child in leaf.children]
        highest = max(logits)
        shares = [math.exp(logit - highest) for logit in logits]
        for index, child in enumerate(leaf.children):
            child.prior = shares[index] / sum(shares)
        return 1 - reward

    def simulate(self, node: Node, mark: int) -> None:
        """Go down to a new or a proven node, and pay its reward to all on the way."""
        path = [node]
        while node.proof is None and node.children:
            node, mark = node.select(self.c_puct), 3 - mark
            path.insert(0, node)
        if node.proof is None:
            node.children = self.rules.children(node.board, mark)
            for above in path:
                if not above.prove():
                    break
        reward = self.evaluate(node, mark) if node.proof is None else node.proof
        for above in path:
            above.visits, above.wins, reward = above.visits + 1, above.wins + reward, 1 - reward

    def search(self, board: bytes, mark: int, allowed: float) -> Node:
        """The tree that grows from this board, where Kaggle allows so many seconds."""
        deadline = time.perf_counter() + min(self.seconds, SHARE * allowed)
        root = next((node for node in self.kept if node.board == board), Node(board))
        self.cache.clear()
        if not root.children:
            self.simulate(root, mark)
        goal = root.visits + self.simulations
        while root.proof is None and root.visits < goal and time.perf_counter() < deadline:
            self.simulate(root, mark)
        return root

    def act(self, observation: Any, configuration: Any) -> int:
        """The column to play, counted from 0."""
        size = (self.rules.rows, self.rules.columns, self.rules.lines.shape[1])
        if (configuration["rows"], configuration["columns"], configuration["inarow"]) != size:
            raise ValueError(f"this network plays only (rows, columns, inarow) = {size}")
        board, mark = bytes(observation["board"]), observation["mark"]
        collecting = gc.isenabled()
        gc.disable()  # a collection can outlast the time in hand, and a tree has no cycles
        try:
            return self.choose(board, mark, configuration["actTimeout"])
        finally:
            if collecting:
                gc.enable()

    def choose(self, board: bytes, mark: int, allowed: float) -> int:
        """A proven win, or else the most visited column that is not lost."""
        best = max(
            self.search(board, mark, allowed).children,
            key=lambda child: (child.proof == WIN, child.proof != LOSS, child.visits, child.prior),
        )
        self.kept = best.children if self.reuse else []
        return best.column
