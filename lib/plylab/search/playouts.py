"""Asking a user's function about each legal move, and rollouts that play by the answers."""

import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from plylab import core, jit
from plylab.core import CHANCE, NOBODY, ONGOING, Rules, State, engine_of, most_plies, reward, sides
from plylab.core.rules import play_out
from plylab.fingerprint.sources import attributes_read, is_users
from plylab.jit import (
    NOTHING,
    Array,
    Callback,
    Ints,
    Role,
    arguments_of,
    ask,
    copy,
    handle_of,
    inline,
)
from plylab.search.tree import record_type
from plylab.search.uct_memory import Tree

PLAIN, FOURTH = "board, seat, move", 3
RECORD = record_type(("wins", np.float64), ("visits", np.int64), ("reply", np.int64))
PLY = record_type(("move", np.int16), ("seat", np.int16))
BOARD_ONLY, STEPS, DECISIVE = range(3)  # how much a playout is told


class Step(NamedTuple):
    """The fourth argument of a playout. Moves are indices into `game.moves`, and -1 is none."""

    random: float  # from 0 up to 1, drawn for each move
    coin: float  # the same, drawn once for the turn
    last: int  # the move before
    reply: int  # this seat's latest winning answer to that, unless it has since lost with it
    visits: int  # how often this seat has made the move in this search, at any time
    mean: float  # its mean reward in those simulations; 0 before the first
    decisive: bool  # whether the move wins at once
    weights: Array


NOTE = record_type(
    *((name, np.int64) for name in ("move", "last", "reply", "visits", "decisive")),
    *((name, np.float64) for name in ("score", "random", "coin", "wins")),
)


def _driver(fourth: Callable[[Any, Array], Any]) -> Callable[[Callback], Callback]:
    inline(fourth)

    def driver(function: Callback) -> Callback:
        def score(board: Array, flat: Array, cells: Array, weights: Array, *about: Any) -> int:
            position, notes, seat, count = about
            for index in range(count):
                copy(cells, flat)  # the function may have tried its move on the board
                note = notes[index]
                note.score = function(
                    board, seat, int(note.move), fourth(note, weights), position, seat
                )
            return count

        return score

    return driver


def _step(note: Any, weights: Array) -> Step:
    moves = int(note.last), int(note.reply)
    record = int(note.visits), float(note.wins) / max(int(note.visits), 1)
    return Step(float(note.random), float(note.coin), *moves, *record, note.decisive > 0, weights)


_WITH_WEIGHTS, _WITH_STEP = _driver(lambda note, weights: weights), _driver(_step)


def move_arguments(name: str, function: Any, fourth: str) -> tuple[int, ...]:
    """What a function of a move gets. A fourth with a default is its own, but for `weights`."""
    forms = [PLAIN, f"{PLAIN}, {fourth}"]
    if callable(function) and fourth == "weights" in inspect.signature(function).parameters:
        forms.reverse()
    return arguments_of(name, function, *forms)


class MoveScorer:
    """The board, the position and the weights for a user's function. Records build on it."""

    def __init__(self, game: Rules, weights: tuple[float, ...]) -> None:
        self.board = np.empty(game.shape, core.engine_of(game).cell_type)
        self.flat = self.board.reshape(-1)
        self.cells = np.empty_like(self.flat)
        self.own = engine_of(game).own_part(engine_of(game).setup).copy()
        self.position = self.own.view()  # what the function gets, and cannot change
        self.position.flags.writeable = False
        self.weights = np.array(weights, np.float64)
        self.notes = np.zeros(len(game.moves), NOTE)

    def show(self, position: Ints) -> None:
        """Copy the game's own part of a position to where the function sees it."""
        for index in range(len(self.own)):
            self.own[index] = position[index]

    def score(
        self, handle: int, rules: Any, position: Ints, seat: int, moves: Ints, count: int
    ) -> None:
        """Put the function's answers for the first `count` moves in `notes`."""
        rules.cells(position, self.cells)
        for index in range(count):
            self.notes[index].move = moves[index]
        self.show(position)
        boards = self.board, self.flat, self.cells
        ask(handle, (*boards, self.weights, self.position, self.notes, seat, count))

    def rank(
        self, handle: int, rules: Any, position: Ints, seat: int, moves: Ints, count: int
    ) -> None:
        """Put the first `count` moves in order of falling score, by insertion."""
        self.score(handle, rules, position, seat, moves, count)
        notes = self.notes
        for index in range(1, count):
            move, score = moves[index], notes[index].score
            while index > 0 and notes[index - 1].score < score:
                moves[index], notes[index].score = moves[index - 1], notes[index - 1].score
                index -= 1
            moves[index], notes[index].score = move, score


def scorer(name: str, function: Any, fourth: str, game: Rules) -> int:
    """The handle to give to `MoveScorer.score`."""
    takes, on = move_arguments(name, function, fourth), MoveScorer(game, ())
    driver = _WITH_STEP if fourth == "step" and FOURTH in takes else _WITH_WEIGHTS
    sample = on.board, on.flat, on.cells, on.weights, on.position, on.notes, 0, 0
    return handle_of(function, Role(name, takes, driver), sample)


class Playout:
    """A way to play a position out, in place of the game's own rollout."""

    def check(self, game: Rules) -> None:
        """Raise unless it suits `game`."""

    def compiled(self, game: Rules) -> Any:
        """A record with a method `run`, which takes `rules` and then what `rollout` takes."""
        raise NotImplementedError


def how_much_to_tell(playout: Any) -> int:
    """Trying each move for a win is costly, so it is done only for code that may ask."""
    if FOURTH not in (takes := move_arguments("playout", playout, "step")):
        return BOARD_ONLY
    read = attributes_read(playout, takes.index(FOURTH)) if is_users(playout) else None
    asks = read is None or not read <= set(Step._fields) - {"decisive"}
    return DECISIVE if asks else STEPS


def evaluator(name: str, function: Any, game: Rules, low: float, high: float) -> int:
    """The handle of a function that says what a board is worth to a seat, within these bounds."""
    takes, on = arguments_of(name, function, "board, seat, weights"), MoveScorer(game, ())
    role = Role(name, takes, low=low, high=high)
    return handle_of(function, role, (on.board, 0, on.weights, on.position, 0))


class Policy(MoveScorer):
    """Ends a simulation by a user's playout, a user's evaluation after a cut-off, or both."""

    def __init__(self, state: State, agent: Any, playout: int, told: int, evaluation: int) -> None:
        super().__init__(game := state.game, agent.weights)
        self.playout, self.told, self.evaluation = playout, told, evaluation
        self.cutoff = -1 if evaluation == NOTHING else int(agent.cutoff or 0)
        self.trial = state.position.copy()
        self.line, self.length = np.empty(2 * most_plies(game) + 1, PLY), np.zeros(1, np.int64)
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
        if outcome == ONGOING:
            last = self.line[self.length[0] - 1].seat
            mover = seat if self.length[0] == leaf else rules.next_seat(tree.position, last)
            self.estimate(rules, tree.position, mover)
        else:
            for each in range(rules.players):
                self.rewards[each] = self.worth(rules, tree.position, outcome, each)
        self.measure()
        if self.told != BOARD_ONLY:
            self.learn(self.length[0], self.even(rules))
        return outcome

    def stops(self, ply: int) -> bool:
        """Whether the rollout is cut off before this ply."""
        return ply == self.cutoff

    def remember(self, move: int, seat: int) -> None:
        """Add a ply to this simulation's line."""
        ply = self.line[self.length[0]]
        ply.move, ply.seat = move, seat
        self.length[0] += 1

    def choose(self, rules: Any, position: Ints, seat: int, rng: Ints, moves: Ints) -> int:
        """The move of the highest priority, a random one among equals."""
        count = rules.legal_moves(position, seat, moves)
        if self.playout == NOTHING:
            return moves[jit.random_below(rng, count)]
        if self.told != BOARD_ONLY:
            self.tell(rules, position, seat, rng, moves[:count])
        self.score(self.playout, rules, position, seat, moves, count)
        best, highest, equals = moves[0], -np.inf, 0
        for index in range(count):
            priority = self.notes[index].score
            if priority >= highest:
                equals = equals + 1 if priority == highest else 1
                highest = priority
                if jit.random_below(rng, equals) == 0:
                    best = moves[index]
        return best

    def tell(self, rules: Any, position: Ints, seat: int, rng: Ints, moves: Ints) -> None:
        """Note what `Step` says of each move."""
        last = np.int64(self.line[self.length[0] - 1].move) if self.length[0] else NOBODY
        coin, reply = jit.random_share(rng), self.records[seat, last].reply
        for index in range(len(moves)):
            step, record = self.notes[index], self.records[seat, moves[index]]
            step.random, step.coin = jit.random_share(rng), coin
            step.last, step.reply = last, reply
            step.visits, step.wins = record.visits, record.wins
            if self.told == DECISIVE:
                copy(position, self.trial)
                step.decisive = rules.play(self.trial, seat, moves[index]) == seat

    def estimate(self, rules: Any, position: Ints, mover: int) -> None:
        """Ask the evaluation for each seat's reward."""
        rules.cells(position, self.cells)
        self.show(position)
        for seat in range(rules.players):
            copy(self.cells, self.flat)
            given = self.board, seat, self.weights, self.position, mover
            self.rewards[seat] = ask(self.evaluation, given)

    def worth(self, rules: Any, position: Ints, outcome: int, seat: int) -> float:
        """A seat's reward for a finished game."""
        return reward(outcome, seat, rules.players)

    def even(self, rules: Any) -> float:
        """The reward that is neither a win nor a loss."""
        return 1 / sides(rules.players)

    def measure(self) -> None:
        """Keep track of how widely the rewards spread, if that is not known."""

    def spread(self) -> float:
        """What exploration is multiplied by; 0 for rewards from 0 to 1, which need nothing."""
        return 0.0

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


class PointsPolicy(Policy):
    """Pays each seat its margin. Exploration follows the margins' spread, so no scale is needed."""

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self.moments = np.zeros(4)  # of the first seat's rewards: count, mean, variance, its peak

    def worth(self, rules: Any, position: Ints, outcome: int, seat: int) -> float:
        return rules.margin(position, seat)

    def even(self, rules: Any) -> float:
        return self.moments[1] if rules.players == 1 else 0.0

    def measure(self) -> None:
        count, gap = self.moments[0] + 1, self.rewards[0] - self.moments[1]
        self.moments[0], self.moments[1] = count, self.moments[1] + gap / count
        self.moments[2] = (1 - 1 / count) * (self.moments[2] + gap * gap / count)
        self.moments[3] = max(self.moments[3], self.moments[2])

    def spread(self) -> float:
        """Twice the standard deviation, which is 1 for wins and losses, and never quite 0.

        Its peak counts, or a search that favors a sure thing would soon stop exploring.
        """
        return max(2 * math.sqrt(self.moments[3]), 1e-6 * abs(self.moments[1]), 1e-12)
