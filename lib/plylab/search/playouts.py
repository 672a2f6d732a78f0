"""Policies that replace uniformly random rollouts in the search."""

from typing import Any

import numpy as np

from plylab.core.game import Game
from plylab.core.outcomes import CHANCE, ENDLESS, LONGEST_GAME, ONGOING, reward, sides
from plylab.core.rollouts import NOBODY, note
from plylab.core.state import State
from plylab.errors import RulesError
from plylab.jit.bits import copy
from plylab.jit.callbacks import NOTHING, Role, ask, handle_of
from plylab.jit.decorators import Ints
from plylab.jit.rng import random_below, random_share
from plylab.search.scoring import Desk
from plylab.search.tree import record_type
from plylab.search.uct import Tree

RECORD = record_type(("wins", np.float64), ("visits", np.int64), ("reply", np.int64))
PLY = record_type(("move", np.int16), ("seat", np.int16))
BOARD_ONLY, STEPS, DECISIVE = range(3)  # how much a playout is told
_EVALUATION = Role("evaluation", low=0, high=1)


class Playout:
    """A way to play a position out, in place of the game's own rollout."""

    def check(self, game: Game) -> None:
        """Raise unless it suits `game`."""

    def compiled(self, game: Game) -> Any:
        """A record with a method `run`, which takes `rules` and then what `rollout` takes."""
        raise NotImplementedError


def evaluation_of(function: Any, game: Game) -> int:
    """The handle of an evaluation."""
    return handle_of(function, _EVALUATION, (Desk(game, ()).board, 0, np.empty(0)))


class Policy(Desk):
    """Ends a simulation by a user's playout, a user's evaluation after a cut-off, or both."""

    def __init__(
        self,
        state: State,
        weights: tuple[float, ...],
        playout: int,
        told: int,
        evaluation: int,
        cutoff: int | None,
    ) -> None:
        super().__init__(game := state.game, weights)
        self.playout, self.told, self.evaluation = playout, told, evaluation
        self.cutoff = LONGEST_GAME + 1 if cutoff is None else cutoff
        self.trial = state.position.copy()
        self.line = np.empty(2 * LONGEST_GAME + 1, PLY)
        # Both have entries to spare at the end, which CHANCE and NOBODY index.
        self.rewards = np.zeros(game.players - CHANCE)
        self.records = np.zeros((game.players, len(game.moves) + 1), RECORD)
        self.records["reply"] = NOBODY

    def finish(
        self, rules: Any, tree: Tree, leaf: int, seat: int, outcome: int, played: Any
    ) -> int:
        """Play on from the leaf, and leave each seat's reward in `rewards`."""
        for ply in range(leaf):
            node = tree.nodes[tree.path[ply + 1]]
            self.line[ply].move, self.line[ply].seat = node.move, node.seat
        position, moves, length = tree.position, tree.moves, leaf
        while outcome == ONGOING and length - leaf < self.cutoff:
            if length - leaf == LONGEST_GAME:
                raise RulesError(ENDLESS)
            if rules.is_chance(seat):
                move = moves[rules.outcome_at(position, moves, random_share(tree.rng))]
            else:
                move = self.choose(
                    rules, tree, seat, self.line[length - 1].move if length else NOBODY
                )
                note(played, move, seat)
            self.line[length].move, self.line[length].seat = move, seat
            length += 1
            outcome = rules.play(position, seat, move)
            if outcome == ONGOING:
                seat = rules.next_seat(position, seat)
        self.pay(rules, position, outcome)
        if self.told != BOARD_ONLY:
            self.learn(length, 1 / sides(rules.players))
        return outcome

    def choose(self, rules: Any, tree: Tree, seat: int, last: int) -> int:
        """The move of the highest priority, a random one among equals."""
        moves, rng = tree.moves, tree.rng
        count = rules.legal_moves(tree.position, seat, moves)
        if self.playout == NOTHING:
            return moves[random_below(rng, count)]
        if self.told != BOARD_ONLY:
            self.tell(rules, tree, seat, last, count)
        self.score(self.playout, rules, tree.position, seat, moves, count)
        best, highest, equals = moves[0], -np.inf, 0
        for index in range(count):
            priority = self.notes[index].score
            if priority >= highest:
                equals = equals + 1 if priority == highest else 1
                highest = priority
                if random_below(rng, equals) == 0:
                    best = moves[index]
        return best

    def tell(self, rules: Any, tree: Tree, seat: int, last: int, count: int) -> None:
        """Note what `Step` says of each move."""
        coin, reply = random_share(tree.rng), self.records[seat, last].reply
        for index in range(count):
            step, record = self.notes[index], self.records[seat, tree.moves[index]]
            step.random, step.coin = random_share(tree.rng), coin
            step.last, step.reply = last, reply
            step.visits, step.wins = record.visits, record.wins
            if self.told == DECISIVE:
                copy(tree.position, self.trial)
                step.decisive = rules.play(self.trial, seat, tree.moves[index]) == seat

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
