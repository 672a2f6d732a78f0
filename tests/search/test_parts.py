"""A user's own parts of MCTS: what they are told, what they decide, and what their faults say."""

import inspect
import math
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import plylab as pl
import pytest
from helpers import cell, gallery, interrupt_after, random_line
from plylab.jit import callbacks
from plylab.search import uct

FOUR = pl.ConnectX()
START = FOUR.start()


def ucb1(child, weights):
    if child.visits == 0:
        return np.inf
    bonus = weights[0] * np.sqrt(np.log(child.parent_visits) / child.visits)
    return child.mean + bonus


def telling(child, weights):
    count, mean, spread, share = child.visits, child.mean, child.variance, child.prior
    above, above_mean, level = child.parent_visits, child.parent_mean, child.depth
    later = child.amaf
    return mean + spread + share + 3 / (1 + count) + 0 * (above + above_mean + level + later)


def central(board, seat, move):
    return -abs(move - 3)


def flat(board, seat, move):
    return move % 2 == 0


def mast(board, seat, move, step):
    return step.mean + step.weights[0] * step.random + 9 * step.decisive


def share(board, seat, weights):
    return ((board == seat).sum() + 1) / (board.size + 2)


EVERYTHING = {"select": ucb1, "prior": central, "playout": mast, "evaluate": share, "cutoff": 6}
EVERYTHING |= {"final": "mean", "weights": (0.7,), "rave": True, "solve": True}


def in_python(function):
    """`function` behind an object, which Numba cannot compile."""
    members = {"__call__": staticmethod(function), "__signature__": inspect.signature(function)}
    return type("Part", (), members)()


def test_each_step_follows_the_highest_of_the_users_rule():
    search = pl.MCTS(select=ucb1, weights=(0.9,)).search(START, seed=0).run(7)
    for total in range(7, 120):
        children = search.tree(depth=1).iloc[1:]
        bonus = 0.9 * np.sqrt(np.log(total) / children.visits)
        assert children.bonus.tolist() == pytest.approx(bonus.tolist())
        bounds = children.wins / children.visits + bonus
        assert children["select"].tolist() == pytest.approx(bounds.tolist())
        assert bounds[search.run(1).path[0]] == pytest.approx(bounds.max())


def test_a_users_ucb1_is_level_with_ours():
    agents = [pl.MCTS(simulations=200, select=ucb1, weights=(1.414,)), pl.MCTS(simulations=200)]
    row = pl.match(FOUR, agents, games=400).summary().iloc[0]
    assert row.low < 0.5 < row.high


def test_a_rule_is_told_the_truth_at_every_depth():
    search = pl.MCTS(select=telling, prior=central, expand_after=1).search(START, seed=0)
    rewards = {}
    for _ in range(300):
        search.run(1)
        for depth in range(1, len(search.path) + 1):
            reward = 0.5 if search.winner is None else float(search.winner == (depth - 1) % 2)
            rewards.setdefault(" ".join(search.path[:depth]), []).append(reward)
    tree, priors = search.tree(depth=3), np.exp(-abs(np.arange(7) - 3))
    assert tree.depth.max() == 3
    for line, row in tree.iloc[1:].iterrows():
        parent = line[:-2]
        family = [r for key, own in rewards.items() if key[:-2] == parent for r in own]
        own = rewards[line]
        expected = len(own), np.mean(own), np.var(own), priors[int(line[-1]) - 1] / priors.sum()
        expected += tree.visits[parent], np.mean(family), row.depth
        told = row[["count", "mean", "spread", "share", "above", "above_mean", "level"]]
        assert told.tolist() == pytest.approx(expected, abs=1e-5)
    assert search.nodes == 301  # the textbook's node a simulation


def test_with_rave_a_rule_sees_the_blend_that_ours_does():
    agent = pl.MCTS(simulations=100, **EVERYTHING | {"select": telling})
    table = agent.analyze(START, seed=0)
    assert table.later.tolist() == pytest.approx(table.amaf.tolist())
    assert ((table["mean"] - table.amaf) * (table["mean"] - table.win_rate) < 0).all()


def test_expand_after_holds_a_leaf_back_and_compiles_nothing():
    pl.MCTS(simulations=1).choose(START)
    compiled = len(uct.simulate.signatures)
    for wait in (1, 5, 20):
        tree = pl.MCTS(expand_after=wait).search(START, seed=0).run(400).tree(depth=2)
        for move in FOUR.moves:
            below = tree.visits[tree.index.str.startswith(f"{move} ")].sum()
            assert tree.visits[move] - below == wait
    assert len(uct.simulate.signatures) == compiled


def test_a_prior_alone_steers_the_search_and_may_take_weights():
    def towards(board, seat, move, weights=(3.0,)):
        return 5.0 * (move == weights[0]) if move != 3 else -np.inf

    for column in (0, 6):
        table = pl.MCTS(simulations=50, prior=towards, weights=(column,)).analyze(START, seed=0)
        assert table.visits.argmax() == column
        assert (table.prior.sum(), table.prior["4"]) == (pytest.approx(1), 0)


def test_the_final_rule_picks_the_move_among_those_tried_and_proofs_come_first():
    def least_tried(child, weights):
        return -child.visits - child.move / 10

    plain, differs = pl.MCTS(simulations=60, exploration=0.3), 0
    for seed in range(12):
        table = plain.analyze(START, seed=seed)
        by_mean = replace(plain, final="mean")
        assert table.win_rate[by_mean.choose(START, seed=seed)] == table.win_rate.max()
        assert by_mean.analyze(START, seed=seed).score.tolist() == pytest.approx(table.win_rate)
        assert replace(plain, final=least_tried).choose(START, seed=seed) == table.visits.idxmin()
        differs += table.win_rate.idxmax() != table.visits.idxmax()
    assert differs
    few = pl.MCTS(simulations=2, final=least_tried)
    assert few.analyze(START, seed=0).visits[few.choose(START, seed=0)] == 1
    solving = pl.MCTS(simulations=500, **EVERYTHING | {"final": least_tried})
    assert solving.choose(FOUR.position("121212"), seed=0) == "1"
    assert solving.choose(FOUR.position("12121"), seed=0) == "1"


@pytest.mark.parametrize("cutoff", [0, 3])
def test_an_evaluation_is_asked_for_each_seat_after_the_cutoff(cutoff):
    def pieces(board, seat, weights):
        return (board != pl.EMPTY).sum() / 100 + seat / 2

    search = pl.MCTS(evaluate=pieces, cutoff=cutoff, expand_after=1).search(START, seed=0).run(8)
    tree = search.tree()
    assert (search.winner, tree.wins.iloc[-1]) == (None, pytest.approx((2 + cutoff) / 100 + 0.5))
    assert tree.wins[""] == pytest.approx((7 * (1 + cutoff) + 2 + cutoff) / 100)


def test_an_ending_before_the_cutoff_pays_as_it_is():
    agent = pl.MCTS(simulations=50, evaluate=lambda board, seat, weights: 0.25, cutoff=0)
    assert agent.analyze(FOUR.position("121212"), seed=0).win_rate["1"] == 1


def test_a_playout_is_told_the_truth():
    seen = []

    def watching(board, seat, move, step):
        seen.append((board.copy(), seat, move, step))
        board[:] = 0
        return step.random

    with pytest.warns(UserWarning, match="playout .* runs in Python"):
        search = pl.MCTS(playout=in_python(watching)).search(START, seed=0)
    records, replies = {}, {}
    for _ in range(12):
        seen.clear()
        state = FOUR.position(search.run(1).path)
        while seen:
            turn = [seen.pop(0) for _ in state.legal_moves]
            assert len({step.coin for *_, step in turn}) == 1
            for board, seat, move, step in turn:
                own, last = records.get((seat, move), []), state.played[-1]
                assert (board.tolist(), seat) == (state.board.tolist(), state.player)
                assert (step.last, step.reply) == (last, replies.get((seat, last), -1))
                assert (step.visits, step.mean) == (len(own), sum(own) / max(len(own), 1))
                assert step.decisive == (state.after(move).winner == seat)
            state = state.after(max(turn, key=lambda call: call[3].random)[2])
        assert (state.is_over, state.winner) == (True, search.winner)
        for ply, (last, move) in enumerate(zip((-1, *state.played), state.played, strict=False)):
            seat = ply % 2
            records.setdefault((seat, move), []).append(float(state.winner == seat))
            if state.winner == seat:
                replies[seat, last] = move
            elif replies.get((seat, last)) == move:
                del replies[seat, last]


def test_parts_in_python_give_the_compiled_ones_tree():
    agent = pl.MCTS(simulations=60, **EVERYTHING)
    slow = {name: in_python(part) for name, part in EVERYTHING.items() if callable(part)}
    with pytest.warns(UserWarning, match="runs in Python") as notices:
        table = replace(agent, **slow).analyze(START, seed=1)
    assert len(notices) == 4
    assert table.equals(agent.analyze(START, seed=1))
    assert not table.equals(agent.analyze(START, seed=2))


def test_a_released_playout_with_a_fourth_argument_of_its_own_gets_no_step():
    def near(board, seat, move, column=3):
        return -abs(move - column)

    tables = [pl.MCTS(simulations=30, playout=p).analyze(START, seed=0) for p in (near, central)]
    assert tables[0].equals(tables[1])


@pytest.mark.parametrize(
    "body", ["return step.decisive", "return step[6]", "return (lambda s: s.decisive)(step)"]
)
def test_a_playout_hears_of_a_win_however_it_asks(body):
    playout = cell(f"def playout(board, seat, move, step):\n    {body}")["playout"]
    table = pl.MCTS(simulations=7, playout=playout).analyze(FOUR.position("12121"), seed=0)
    assert (table.win_rate.drop("1") == 0).all()


def test_a_part_leaves_python_once_its_helper_is_mended():
    own = cell("def rule(child, weights):\n    return worth(child.move)")
    own["worth"] = cell("def worth(move):\n    return int(str(move)) == 2")["worth"]
    agent = pl.MCTS(simulations=3, select=own["rule"])
    with pytest.warns(UserWarning, match="rule runs in Python"):
        assert agent.choose(START) == "3"
    own["worth"] = cell("def worth(move):\n    return move == 4")["worth"]
    assert agent.choose(START) == "5"
    assert list(callbacks._parts.values())[-1].compiled


def test_what_only_python_minds_leaves_a_gap_in_the_table():
    agent = pl.MCTS(simulations=3, select=lambda child, weights: -math.log(child.visits))
    table = agent.analyze(START, seed=0)
    assert table["select"].isna().tolist() == (table.visits == 0).tolist()


def test_an_edit_compiles_its_part_alone_and_new_weights_compile_nothing():
    source = "COLUMN = 1\ndef rule(child, weights):\n    return child.move == COLUMN + weights[0]"
    own = cell(source)
    agent = pl.MCTS(simulations=9, select=own["rule"], weights=(0,))
    assert agent.choose(START) == "2"
    searches, parts = len(uct.simulate.signatures), len(callbacks._parts)
    assert replace(agent, weights=(2,)).choose(START) == "4"
    assert len(callbacks._parts) == parts
    own["COLUMN"] = 5
    assert set(pl.match(FOUR, [agent, pl.Random()], games=2).games.moves[0][0]) == {"6"}
    assert (len(uct.simulate.signatures), len(callbacks._parts)) == (searches, parts + 1)


def test_a_stored_result_notices_an_edited_part(workspace, capsys):
    own = cell("C = 1\ndef rule(child, weights):\n    return child.move == C")

    def first_move(agent):
        return {"move": agent.choose(START, seed=0)}

    for own["C"], move in ((1, "2"), (4, "5")):
        agent = pl.MCTS(simulations=9, select=own["rule"])
        assert pl.stored("part", lambda: first_move(agent)).move[0] == move  # noqa: B023


FAULTS = {
    "select": ("child, weights", "1 / child.visits", ZeroDivisionError, "Child.visits=0"),
    "final": ("child, weights", "weights[2]", IndexError, "raised IndexError"),
    "prior": ("board, seat, move", "np.sqrt(move - 3)", pl.InputError, "returned NaN"),
    "playout": ("board, seat, move, step", "None if move else 1", TypeError, "returned None"),
    "evaluate": ("board, seat, weights", "seat + 0.5", pl.InputError, "1.5 .*from 0 to 1"),
}


@pytest.mark.filterwarnings("ignore:.*runs in Python")
@pytest.mark.parametrize("part", FAULTS)
def test_a_fault_names_its_function_and_line(part):
    arguments, answer, kind, cause = FAULTS[part]
    mine = cell(f"def mine({arguments}):\n    pass\n    return {answer}")["mine"]
    agent = pl.MCTS(simulations=20, **{part: mine})
    with pytest.raises(kind, match=cause) as error:
        agent.choose(START)
    assert str(error.value).startswith("mine ")
    assert f"at line 3, `return {answer}`" in str(error.value)


def test_a_division_that_only_compiled_code_minds_names_its_line_too():
    mine = cell("def mine(child, weights):\n    return np.sqrt(2) / child.visits")["mine"]
    with pytest.raises(ArithmeticError, match=r"mine raised .* at line 2.*Child.visits=0"):
        pl.MCTS(select=mine).choose(START)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": central}, r"select=central .* \(child, weights\)"),
        ({"select": "ucb1"}, "child, weights"),
        ({"prior": ucb1}, "board, seat, move"),
        ({"playout": ucb1}, "step"),
        ({"evaluate": ucb1}, "board, seat, weights"),
        ({"cutoff": 4}, "needs evaluate"),
        ({"evaluate": share, "cutoff": -1}, "cutoff=-1"),
        ({"evaluate": share, "playout": pl.BiasedFill()}, "fills the board"),
        ({"final": "robust"}, "'visits', 'mean'"),
        ({"weights": (math.nan,)}, "finite"),
        ({"expand_after": 0}, "expand_after"),
        ({"threads": 0}, "threads"),
        ({"reuse": "yes"}, "reuse"),
    ],
)
def test_bad_parts_are_refused_at_once(options, message):
    with pytest.raises(pl.InputError, match=message):
        pl.MCTS(**options)


def test_an_exploration_that_would_be_ignored_says_so():
    with pytest.warns(UserWarning, match="no effect"):
        pl.MCTS(select=ucb1, exploration=0.5)


@pytest.mark.filterwarnings("ignore:.*runs in Python")
@pytest.mark.parametrize("wrap", [lambda part: part, in_python], ids=["compiled", "python"])
def test_an_interrupted_search_goes_on_with_a_whole_tree(wrap):
    parts = {name: wrap(part) for name, part in EVERYTHING.items() if callable(part)}
    search = pl.MCTS(threads=2, **EVERYTHING | parts).search(START, seed=0).run(2)
    with pytest.raises(KeyboardInterrupt), interrupt_after(0.2):
        search.run(2_000_000_000)
    tree = search.run(20).tree(depth=1)
    assert tree.visits[""] == tree.visits.iloc[1:].sum() >= search.simulations > 20
    assert tree.prior.sum() == pytest.approx(1)


def test_evolve_tunes_the_weights():
    def agent(genes):
        return pl.MCTS(simulations=100, select=ucb1, weights=genes)

    sizes = {"population": 8, "generations": 3, "games": 20, "finalists": 3, "playoff_games": 60}
    rival = [pl.MCTS(simulations=100)]
    found = pl.evolve(FOUR, agent=agent, genes=[(-3.0, 3.0)], opponents=rival, **sizes)
    assert found.best.weights[0] > 0


@pytest.mark.slow
def test_other_processes_play_the_same_games():
    own = cell("def rule(child, weights):\n    return child.mean + 1 / (1 + child.visits)")
    agents = [pl.MCTS(simulations=30, select=own["rule"], reuse=True, threads=2), pl.Random()]
    here = pl.match(FOUR, agents, games=4)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert pl.match(FOUR, agents, games=4, executor=pool).games.moves.equals(here.games.moves)


SLOW = ("Othello", "Breakthrough", "Kalah", "DotsAndBoxes", "Hex", "Trails")


@pytest.mark.parametrize("name", ["Pig", *(pytest.param(n, marks=pytest.mark.slow) for n in SLOW)])
def test_all_parts_at_once_play_a_game_of_the_gallery(name):
    game = gallery(name)()
    agent = pl.MCTS(simulations=40, reuse=True, threads=2, **EVERYTHING | {"prior": flat})
    agents = [agent, *[pl.Random()] * (game.players - 1)]
    first, again = (pl.match(game, agents, games=1) for _ in range(2))
    assert not first.notices
    assert first.games.moves.equals(again.games.moves)
    state = next(state for state in random_line(game, 0)[3:] if state.player != pl.CHANCE)
    tree = agent.search(state, seed=0).run().tree()
    assert tree.visits[tree.depth == 1].sum() == 40
    assert tree.prior[tree.seat == pl.CHANCE].isna().all()
