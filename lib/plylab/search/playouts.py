"""Policies that replace uniformly random rollouts in the search."""

from typing import Any

import numpy as np

from plylab.core import CHANCE, LONGEST_GAME, NOBODY, ONGOING, Rules, State, reward, sides
from plylab.core.rules import play_out
from plylab.fingerprint.sources import attributes_read, is_users
from plylab.jit import NOTHING, Ints, Role, ask, copy, handle_of, random_below, random_share
from plylab.search.scoring import MoveScorer, Step, takes_fourth
from plylab.search.tree import record_type
from plylab.search.uct_memory import Tree

RECORD = record_type(("wins", np.float64), ("visits", np.int64), ("reply", np.int64))
PLY = record_type(("move", np.int16), ("seat", np.int16))
BOARD_ONLY, STEPS, DECISIVE = range(3)  # how much a playout is told
_EVALUATION = Role("evaluation", low=0, high=1)


class Playout:
    """A way to play a position out, in place of the game's own rollout."""

    def check(self, game: Rules) -> None:
        """Raise unless it suits `game`."""

    def compiled(self, game: Rules) -> Any:
        """A record with a method `run`, which takes `rules` and then what `rollout` takes."""
        raise NotImplementedError


def how_much_to_tell(playout: Any) -> int:
    """Trying each move for a win is costly, so it is done only for code that may ask."""
    if not takes_fourth("playout", playout, "step"):
        return BOARD_ONLY
    read = attributes_read(playout, 3) if is_users(playout) else None
    asks = read is None or not read <= set(Step._fields) - {"decisive"}
    return DECISIVE if asks else STEPS


def evaluation_of(function: Any, game: Rules) -> int:
    """The handle of an evaluation."""
    return handle_of(function, _EVALUATION, (MoveScorer(game, ()).board, 0, np.empty(0)))


class Policy(MoveScorer):
    """Ends a simulation by a user's playout, a user's evaluation after a cut-off, or both."""

    def __init__(self, state: State, agent: Any, playout: int, told: int, evaluation: int) -> None:
        super().__init__(game := state.game, agent.weights)
        self.playout, self.told, self.evaluation = playout, told, evaluation
        self.cutoff = LONGEST_GAME if evaluation == NOTHING else int(agent.cutoff or 0)
        self.trial = state.position.copy()
        self.line, self.length = np.empty(2 * LONGEST_GAME + 1, PLY), np.zeros(1, np.int64)
        # Both have entries to spare at the end, which CHANCE and NOBODY index.
        self.rewards = np.zeros(game.players - CHANCE)
        self.records = np.zeros((game.players, len(game.moves) + 1), RECORD)
        self.records["reply"] = NOBODY

    def finish(
        self, rules: Any, tree: Tree, leaf: int, seat: int, outcome: int, played: Any
    ) -> int:
        """Play on from the leaf, and leave each seat's reward in `rewards`."""
        self.length[0] = 0
        for depth in range(1, leaf + 1):
            self.remember(tree.nodes[tree.path[depth]].move, tree.nodes[tree.path[depth]].seat)
        if outcome == ONGOING:
            outcome = play_out(rules, tree.position, seat, tree.rng, tree.moves, played, self)
        self.pay(rules, tree.position, outcome)
        if self.told != BOARD_ONLY:
            self.learn(self.length[0], 1 / sides(rules.players))
        return outcome

    def remember(self, move: int, seat: int) -> None:
        """Add a ply to this simulation's line."""
        ply = self.line[self.length[0]]
        ply.move, ply.seat = move, seat
        self.length[0] += 1

    def choose(self, rules: Any, position: Ints, seat: int, rng: Ints, moves: Ints) -> int:
        """The move of the highest priority, a random one among equals."""
        count = rules.legal_moves(position, seat, moves)
        if self.playout == NOTHING:
            return moves[random_below(rng, count)]
        if self.told != BOARD_ONLY:
            self.tell(rules, position, seat, rng, moves[:count])
        self.score(self.playout, rules, position, seat, moves, count)
        best, highest, equals = moves[0], -np.inf, 0
        for index in range(count):
            priority = self.notes[index].score
            if priority >= highest:
                equals = equals + 1 if priority == highest else 1
                highest = priority
                if random_below(rng, equals) == 0:
                    best = moves[index]
        return best

    def tell(self, rules: Any, position: Ints, seat: int, rng: Ints, moves: Ints) -> None:
        """Note what `Step` says of each move."""
        last = np.int64(self.line[self.length[0] - 1].move) if self.length[0] else NOBODY
        coin, reply = random_share(rng), self.records[seat, last].reply
        for index in range(len(moves)):
            step, record = self.notes[index], self.records[seat, moves[index]]
            step.random, step.coin = random_share(rng), coin
            step.last, step.reply = last, reply
            step.visits, step.wins = record.visits, record.wins
            if self.told == DECISIVE:
                copy(position, self.trial)
                step.decisive = rules.play(self.trial, seat, moves[index]) == seat

    def pay(self, rules: Any, position: Ints, outcome: int) -> None:
        if outcome == ONGOING:
            rules.cells(position, self.cells)
        for seat in range(rules.players):
            if outcome == ONGOING:
                copy(self.cells, self.flat)
                self.rewards[seat] = ask(self.evaluation, (self.board, seat, self.weights))
            else:
                self.rewards[seat] = reward(outcome, seat, rules.players)

    def learn(self, length: int, even: float) -> None:
        """Add the simulation to the moves' records. A reward above `even` counts as a win."""
        last: Any = NOBODY
        for ply in range(length):
            move, seat = np.int64(self.line[ply].move), self.line[ply].seat
            if seat != CHANCE:
                gain = self.rewards[seat]
                record, before = self.records[seat, move], self.records[seat, last]
                record.visits += 1
                record.wins += gain
                if gain > even:
                    before.reply = move
                elif gain < even and before.reply == move:
                    before.reply = NOBODY
            last = move
