"""The inside of the tree searches, against hand-worked trees and exhaustive play."""

from functools import cache

import numpy as np
import plylab as pl
import pytest
from helpers import GAMES, minimax, random_line
from plylab.jit import brief
from plylab.search import uct, uct_memory
from plylab.search.puct import Options
from plylab.search.puct_memory import new_cache
from plylab.search.puct_search import Forest, search_all
from plylab.search.tree import ROOT, children_of
from plylab.search.uct_memory import SLOTS, as_tree


@brief
def selected(memory, size, parent, exploration):
    return uct.highest_bound(as_tree(memory, size), parent, exploration)


@brief
def rolled(rules, position, seat, rng, moves, played):
    return rules.rollout(position, seat, rng, moves, played)


@pytest.mark.parametrize(("simulations", "exploration"), [(300, 1.414), (5000, 0.3), (70_000, 9.0)])
def test_the_fast_selection_follows_the_formula(simulations, exploration):
    state = pl.ConnectX().start()
    search = pl.MCTS(exploration=exploration).search(state, seed=0).run(simulations)
    nodes = search.arrays[0].nodes
    for parent in (ROOT, *children_of(nodes[ROOT])):
        slots = children_of(nodes[parent])
        visits, wins = nodes["visits"][slots], nodes["wins"][slots]
        bounds = wins / visits + uct.bonus(visits, nodes[parent].visits, exploration)
        chosen = selected(search._trees[0].memory, len(state.position), parent, exploration)
        assert bounds[slots.index(chosen)] == pytest.approx(bounds.max(), abs=1e-4)


def test_a_kept_subtree_is_whole_and_nothing_else_is_kept():
    def described(nodes, slot):
        below = children_of(nodes[slot]) if nodes[slot].children else ()
        return nodes[slot].move, nodes[slot].wins, [described(nodes, child) for child in below]

    def size(tree):
        return 1 + sum(map(size, tree[2]))

    tree = pl.MCTS().search(pl.ConnectX().start(), seed=0).run(2000).arrays[0]
    used = tree.tally[SLOTS]
    for top in (ROOT, 1, 7, 20, used - 1):
        nodes = tree.nodes[:used].copy()
        origins = np.zeros(used, np.int32)
        origins = origins[: uct_memory._move_to_front(nodes, top, origins)]
        assert described(nodes, ROOT) == described(tree.nodes, top)
        assert len(origins) == size(described(tree.nodes, top))
        assert (nodes["visits"][: len(origins)] == tree.nodes["visits"][origins]).all()


def guided(state, simulations, evaluate):
    forest = Forest(
        [state], Options(2.0, None, 1.0, None, True), new_cache(state.game, 10), simulations
    )
    return search_all(forest, evaluate, simulations)


def test_puct_on_a_tree_worked_by_hand():
    """Priors are 0.6, 0.3, 0.1 and c = 2. Seat 0 expects 0.5, but 0.2 after 1 and 0.7 after 2.

    N   Q untried   bound of 1            bound of 2              bound of 3
    1   0.4         0.4 + 1.2 = 1.6 *     0.4 + 0.6 = 1.0         0.4 + 0.2 = 0.6
    2   0.25        0.2 + 0.849 = 1.049   0.25 + 0.849 = 1.099 *  0.25 + 0.283 = 0.533
    3   0.367       0.2 + 1.039 = 1.239 * 0.7 + 0.520 = 1.220     0.367 + 0.346 = 0.713
    4   0.3         0.2 + 0.8 = 1.0       0.7 + 0.6 = 1.3 *       0.3 + 0.4 = 0.7
    """

    def evaluate(features):
        own, other = features[:, 0, -3:], features[:, 3, -3:]  # the bottom row
        seat0_moves = features[:, 7, -1] == 1
        first = np.where(seat0_moves[:, None], own, other)
        worth = np.where(first[:, 0], 0.2, np.where(first[:, 1], 0.7, 0.5))
        worth = np.where(seat0_moves, worth, 1 - worth)
        logits = np.tile(np.log([0.6, 0.3, 0.1]), (len(features), 1))
        return logits.astype(np.float32), np.column_stack([worth, 1 - worth]).astype(np.float32)

    found = [guided(pl.ConnectX(6, 3).start(), count, evaluate) for count in (1, 2, 3, 4)]
    assert [f.visits[0].tolist() for f in found] == [[1, 0, 0], [1, 1, 0], [2, 1, 0], [2, 2, 0]]
    assert found[-1].priors[0] == pytest.approx([0.6, 0.3, 0.1])
    assert found[-1].values[0] == pytest.approx([0.2, 0.7, np.nan], nan_ok=True)


def ignorant(game):
    def evaluate(features):
        logits = np.zeros((len(features), len(game.moves)), np.float32)
        return logits, np.full((len(features), game.players), 1 / game.players, np.float32)

    return evaluate


def test_pucts_proofs_agree_with_minimax():
    game, values = pl.ConnectX(4, 4, 3), set()
    for state in (line[-4] for seed in range(30) if len(line := random_line(game, seed)) > 10):
        found = guided(state, 20_000, ignorant(game))
        exact = {move: minimax(state, move) for move in state.legal_moves}
        assert exact[game.moves[found.policy[0].argmax()]] == max(exact.values())
        assert 2 * found.rewards[0, state.player] - 1 == max(exact.values())
        values.add(max(exact.values()))
    assert len(values) > 1


@cache
def endings(state):
    """Every outcome that can come about when each seat takes the best that it is sure of."""
    if state.is_over:
        return frozenset([state.outcome])
    options = [endings(state.play(move)) for move in state.legal_moves]
    worth = {state.player: 2, pl.DRAW: 1}
    sure = max(min(worth.get(end, 0) for end in option) for option in options)
    return frozenset(end for option in options for end in option if worth.get(end, 0) >= sure)


def late_cubes():
    lines = (random_line(pl.Cube(), seed) for seed in range(3000))
    return [line[19] for line in lines if len(line) > 20][:40]


def test_ucts_proofs_for_three_agree_with_exhaustive_search():
    proven = []
    for state in late_cubes():
        table = pl.MCTS(simulations=20_000, solve=True).analyze(state, seed=0)
        for move, proof in table.proven[table.proven != ""].items():
            (end,) = endings(state.play(move))
            assert proof == {state.player: "win", pl.DRAW: "draw"}.get(end, "loss")
            proven.append((proof, state.play(move).is_over))
    assert {("win", False), ("loss", False)} <= set(proven)


def test_pucts_proofs_for_three_agree_with_exhaustive_search():
    certain = [state for state in late_cubes() if len(endings(state)) == 1]
    proofs = 0
    for state in certain:
        found, (end,) = guided(state, 20_000, ignorant(pl.Cube())), endings(state)
        exact = [1 / 3] * 3 if end == pl.DRAW else np.eye(3)[end]
        if found.visits.sum() < 20_000:  # it stopped early, with a proof
            assert found.rewards[0] == pytest.approx(exact)
            proofs += 1
    assert proofs > 10


@pytest.mark.parametrize("game", GAMES, ids=repr)
def test_a_rollout_tells_rave_who_first_made_each_move(game):
    """Where the moves are cells, that is the final board. In a column, its lowest new piece."""
    state = random_line(game, 0)[3]
    before, room = state.board.ravel(), np.zeros(len(game.moves), np.int64)
    for seed in range(50):
        position, played = state.position.copy(), np.full(len(game.moves), -1, np.int8)
        outcome = rolled(state.rules, position, state.player, np.array([seed]), room, played)
        quiet = rolled(
            state.rules, state.position.copy(), state.player, np.array([seed]), room, None
        )
        assert outcome == quiet
        if isinstance(game, pl.ConnectX):  # it keeps its board in registers, so play it again
            after, rng, columns = state, np.array([seed]), state.legal()
            while not after.is_over:
                index = pl.kit.random_below(rng, len(columns))
                after = after.after(columns[index])
                if after.board[0, columns[index]] != pl.EMPTY:
                    columns[index] = columns[-1]
                    columns.pop()
            assert after.outcome == outcome
        else:
            after = pl.State(game, position, 0, outcome)
        new = np.where(before == pl.EMPTY, after.board.ravel(), -1)
        if isinstance(game, pl.Y):  # it also reports the stones that were there, which no move asks
            new = after.board
        if isinstance(game, pl.UltimateTicTacToe):
            new = new.reshape(3, 3, 3, 3).swapaxes(1, 2).ravel()
        stacks = new.reshape(-1, len(game.moves))[:: -1 if isinstance(game, pl.ConnectX) else 1]
        assert played.tolist() == [next((s for s in stack if s >= 0), -1) for stack in stacks.T]
