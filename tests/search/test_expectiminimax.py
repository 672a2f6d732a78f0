"""Alpha-beta with dice, against a plain recursion."""

import numpy as np
import plylab as pl
import pytest
from helpers import cell, gallery

# A random tree: the position is a hash of the way there, and says what happens in it.
Tree = cell("""
@pl.game
class Tree:
    shape, moves, max_plies = (2,), ("a", "b", "c"), 12
    def __init__(self, seed, players):
        self.seed, self.players = seed, players
    def setup(self): return [self.seed, 0]
    def legal_moves(self, position, seat, out):
        out[0], out[1], out[2] = 0, 1, 2
        return 2 + position[0] % 2
    def chance(self, position, move): return (position[0] + move) % 4 + (move == 0)
    def next_seat(self, position, seat):
        return pl.CHANCE if position[0] % 5 < 2 else position[0] // 5 % self.players
    def play(self, position, seat, move):
        position[0] = (position[0] * 7919 + 104729 * move + 13) % 1009
        end = position[0] % 23
        return pl.ONGOING if end > 2 else pl.DRAW if end >= self.players else end
    def points(self, position, seat): return (position[0] * (seat + 3)) % 17
""")["Tree"]


def guess(board, seat, weights, position, mover):
    return ((position[0] * 31 + mover) % 19 - 9) / 10


def plain(state, seat, depth, ending, heuristic):
    if state.is_over:
        return ending(state, seat)
    if depth == 0:
        return heuristic(None, seat, (), state.position, state.player)
    values = [plain(state.play(m), seat, depth - 1, ending, heuristic) for m in state.legal_moves]
    if state.player == pl.CHANCE:
        return np.dot(list(state.chances.values()), values)
    return max(values) if state.player == seat else min(values)


def result(win):
    return lambda end, seat: 0 if end.winner is None else win if end.winner == seat else -win


def lead(end, seat):
    return 2 * end.points[seat] - sum(end.points)


@pytest.mark.parametrize("players", [1, 2])
@pytest.mark.parametrize(
    ("agent", "ending", "heuristic"),
    [
        (pl.Negamax(guess, depth=5, objective="win"), result(1e9), guess),
        (pl.Negamax(guess, depth=5, objective="win", bound=1, table=True), result(1), guess),
        (pl.Negamax(guess, depth=5, objective="points", table=True), lead, guess),
        (pl.Negamax(guess, depth=5, objective="points", bound=16), lead, guess),
        (pl.MinMax(5), result(1), lambda *given: 0),
    ],
)
def test_values_and_choices_are_those_of_a_plain_recursion(players, agent, ending, heuristic):
    for seed in range(25):
        start = Tree(seed, players).start()
        values = [plain(start.play(move), 0, 4, ending, heuristic) for move in start.legal_moves]
        assert agent.analyze(start).score.tolist() == pytest.approx(values, abs=1e-6)
        chosen = start.legal_moves.index(agent.choose(start, seed=seed))
        assert values[chosen] == pytest.approx(max(values), abs=1e-6)


def test_a_tight_bound_skips_rolls():
    def nodes(**options):
        agent = pl.Negamax(guess, depth=8, **options)
        return sum(agent.analyze(Tree(seed, 2).start(), seed=0).nodes.sum() for seed in range(10))

    assert nodes(bound=1) < nodes()


@pytest.mark.parametrize("make", [pl.MinMax, lambda **budget: pl.Negamax(guess, **budget)])
def test_a_budget_of_nodes_gives_the_deepest_search_that_fits(make):
    start = gallery("Pig")(20).start()
    table = make(nodes=5000).analyze(start, seed=0)
    depth, spent = table.depth.iloc[0], table.nodes.sum()
    assert depth > 3 and spent <= 5000
    assert table.score.equals(make(depth=int(depth)).analyze(start, seed=0).score)
    assert make(nodes=int(spent)).analyze(start, seed=0).equals(table)
    assert make(nodes=int(spent) - 1).analyze(start, seed=0).depth.iloc[0] == depth - 1
    assert make(nodes=1).analyze(start, seed=0).depth.iloc[0] == 1
