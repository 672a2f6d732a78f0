from dataclasses import replace

import numpy as np
import plylab as pl
import pytest
from helpers import GAMES, KINGMAKER, cell, gallery, interrupt_after, minimax, random_line
from plylab.jit import bits, kernel
from plylab.jit.intrinsics import argmax_bound


def wins_now(state):
    return {move for move in state.legal_moves if state.play(move).winner == state.player}


@pytest.mark.parametrize("game", GAMES, ids=repr)
def test_takes_a_win_from_every_seat(game):
    for seat in range(game.players):
        lines = (random_line(game, seed) for seed in range(100))
        state = next(line[-2] for line in lines if line[-1].winner == seat)
        table = pl.MCTS(simulations=3000).analyze(state, seed=0)
        assert table.win_rate[list(wins_now(state))].tolist() == [1] * len(wins_now(state))
        assert table.win_rate[table.score.idxmax()] > 0.95
        assert pl.MCTS(simulations=3000, solve=True).choose(state, seed=0) in wins_now(state)


@pytest.mark.parametrize("game", [pl.Cube(), pl.ConnectX()], ids=repr)
def test_blocks_from_every_seat(game):
    def only_safe_move(state):
        safe = [move for move in state.legal_moves if not wins_now(state.play(move))]
        return (
            safe[0] if len(safe) == 1 and not wins_now(state) and len(state.history) < 8 else None
        )

    for seat in range(game.players):
        states = (state for seed in range(999) for state in random_line(game, seed)[:-1])
        state = next(state for state in states if state.player == seat and only_safe_move(state))
        assert pl.MCTS(simulations=20_000, solve=True).choose(state, seed=1) == only_safe_move(
            state
        )


def test_a_draw_pays_all_seats_alike():
    for state in (pl.Cube().position("11918582599734348452236667"), pl.ConnectX(1, 3, 3).start()):
        rates = pl.MCTS(simulations=50).analyze(state, seed=0).win_rate
        assert rates.tolist() == pytest.approx([1 / state.game.players] * len(rates))


def test_a_seed_fixes_the_tree_however_it_is_sliced():
    state, agent = pl.ConnectX().position("44"), pl.MCTS(simulations=5000)
    search = agent.search(state, seed=7)
    for count in (1, 999, 4000):
        search.run(count)
    table = agent.analyze(state, seed=7)
    assert search.tree(depth=1).visits[list(table.index)].tolist() == table.visits.tolist()
    assert table.visits.sum() == search.simulations == 5000
    assert table.score.idxmax() == agent.choose(state, seed=7)
    assert not table.equals(agent.analyze(state, seed=8))


def test_each_step_picks_the_highest_bound():
    state = pl.Y(4).start()
    search = pl.MCTS().search(state, seed=0).run(10)
    for total in range(10, 300):
        children = search.tree(depth=1).iloc[1:]
        bounds = children.wins / children.visits + 1.414 * np.sqrt(np.log(total) / children.visits)
        assert bounds[search.run(1).path[0]] == pytest.approx(bounds.max(), abs=1e-4)


def test_the_node_cap_stops_growth_but_not_simulation():
    search = pl.EvilBot(simulations=5000, max_nodes=200).search(pl.Y(7).start(), seed=0).run()
    assert (search.nodes, search.simulations, len(search.tree(depth=99))) == (200, 5000, 200)


@pytest.mark.parametrize("game", [pl.ConnectX(), pl.Y(5)], ids=repr)
def test_proofs_are_true(game):
    words, proven = {1: "win", 0: "draw", -1: "loss"}, 0
    for seed in range(20):
        line = random_line(game, seed)
        state = line[-4]
        exact = pl.solve(state).score
        for move, proof in (
            pl.MCTS(simulations=3000, solve=True).analyze(state, seed=0).proven.items()
        ):
            assert proof in ("", words[exact[move]])
            proven += proof != ""
    assert proven > 20


def test_it_converges_on_the_solved_opening():
    state = pl.Y(3).start()
    assert minimax(state, pl.MCTS(simulations=2000).choose(state, seed=0)) == 1


def test_rave_beats_plain_search_on_y():
    agents = [pl.MCTS(simulations=300, rave=True, exploration=0.1), pl.MCTS(simulations=300)]
    assert pl.match(pl.Y(7), agents, games=100).summary().low.iloc[0] > 0.6


def test_rave_and_proofs_work_with_three_players():
    agents = [pl.MCTS(simulations=200, rave=True, solve=True), pl.Random(), pl.Random()]
    assert pl.match(pl.Cube(), agents, games=60).summary().low.iloc[0] > 0.6


@pytest.mark.parametrize("parts", [{}, {"select": lambda child, weights: -child.visits}])
def test_proofs_do_not_count_on_the_choice_of_a_seat_that_cannot_win(parts):
    start = cell(KINGMAKER)["Kingmaker"]().start()
    table = pl.MCTS(simulations=2000, solve=True, **parts).analyze(start, seed=0)
    assert table.win_rate.tolist() == pytest.approx([0.5, 0.5], abs=0.05)


def test_evilbots_defaults_and_bias():
    bot = pl.EvilBot()
    assert (bot.seconds, bot.max_nodes, bot.exploration, repr(bot)) == (
        4.8,
        300_000,
        1.414,
        "EvilBot(seconds=4.8)",
    )
    scores = bot.playout.scores(pl.Y(5))
    assert (scores["A1"], scores["C1"], scores["C2"]) == (110, 70, 30)


@pytest.mark.parametrize("side", [50, -50])
def test_the_biased_playout_is_a_shuffle_a_stable_sort_and_a_fill(side):
    game, draw = pl.Y(4), np.random.default_rng(0)
    start, bot = game.position("A1 C2"), pl.EvilBot(simulations=1, side=side)
    scores, ours, plain = bot.playout.scores(game), [], []
    for seed in range(1500):
        search = bot.search(start, seed=seed).run()
        state = start.play(search.path[0])
        for move in sorted(draw.permutation(state.legal_moves), key=lambda move: -scores[move]):
            state = state if state.is_over else state.play(move)
        ours.append(search.winner)
        plain.append(state.winner)
    assert np.mean(ours) == pytest.approx(np.mean(plain), abs=0.04)


def test_a_function_as_playout():
    def leftmost(board, seat, move):
        return -move

    state = pl.ConnectX().start()
    search = pl.MCTS(playout=leftmost).search(state, seed=0).run(1)
    state = state.play(search.path[0])
    while not state.is_over:
        state = state.play(state.legal_moves[0])
    assert search.winner == state.winner


def test_a_timed_search_ends():
    assert pl.MCTS(seconds=0.05).analyze(pl.ConnectX().start()).visits.sum() > 0


@pytest.mark.parametrize(
    "search",
    [
        lambda state, huge: pl.MCTS(simulations=2_000_000_000 if huge else 1).choose(state),
        lambda state, huge: pl.MinMax(40 if huge else 1).choose(state),
        lambda state, huge: pl.solve(
            state if huge else state.game.position("5554224333234511764415115"), seconds=1e6
        ),
        lambda state, huge: pl.perft(state, 30 if huge else 2),
    ],
    ids=["mcts", "negamax", "solve", "perft"],
)
def test_interrupt_stops_a_search_that_would_take_hours(search):
    game = pl.ConnectX()
    search(game.position("12"), False)
    with pytest.raises(KeyboardInterrupt), interrupt_after(0.2):
        search(pl.ConnectX(9, 9).start(), True)
    assert pl.MCTS(simulations=1000).choose(game.position("121212"), seed=0) == "1"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"simulations": 0}, "simulations=0"),
        ({"simulations": 1.5}, "whole number"),
        ({"seconds": -1}, "above zero"),
        ({"seconds": float("nan")}, "finite"),
        ({"seconds": 1, "simulations": 1}, "one of them"),
        ({"max_nodes": 0}, "max_nodes"),
        ({"exploration": -1}, "exploration"),
        ({"playout": "biased"}, "BiasedFill"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(pl.InputError, match=message):
        pl.MCTS(**options)


def test_bad_states():
    with pytest.raises(pl.InputError, match="game is over"):
        pl.MCTS().choose(pl.ConnectX().position("1212121"))
    with pytest.raises(pl.InputError, match="not a state"):
        pl.MCTS().choose(pl.ConnectX())
    with pytest.raises(pl.InputError, match="plays Y only"):
        pl.EvilBot().choose(pl.Cube().start())


def test_machine_instructions_agree_with_their_python_twins():
    def use(word, state, value, doubt, count):
        bound = argmax_bound(value, doubt, np.int64(3), count, np.float32(1000), np.float32(300))
        return (
            bits.popcount(word),
            bits.lowest_bit(word),
            bits.nth_bit(word, 2),
            bits.random_bits(state),
            bound,
        )

    compiled, draw = kernel(use), np.random.default_rng(0)
    for count in range(1, 60):
        word, columns = int(draw.integers(2**62)) | 7 << 40, draw.random((2, 80), np.float32)
        assert use(word, np.array([word]), *columns, count) == compiled(
            word, np.array([word]), *columns, count
        )


def test_replace_changes_the_kind_of_a_budget():
    timed = replace(pl.MCTS(simulations=50), seconds=1)
    assert timed == pl.MCTS(seconds=1)
    assert replace(timed, simulations=7) == pl.MCTS(simulations=7)
    with pytest.raises(ValueError, match="two budgets"):
        replace(timed, simulations=7, seconds=2)


def test_rave_alone_takes_an_exploration_that_suits_it():
    alone = pl.MCTS(rave=True)
    assert alone == replace(pl.MCTS(), rave=True) != replace(alone, exploration=1.414)
    assert repr(alone) == "MCTS(simulations=10000, rave=True)"
    assert replace(alone, rave=False).exploration == pl.MCTS().exploration == 1.414
    for game, suited, other in ((pl.Y(5), 0.1, 1.414), (gallery("Pig")(20), 1.414, 0.1)):
        found, same, unlike = (
            replace(alone, exploration=c).analyze(game.start(), seed=0)
            for c in (None, suited, other)
        )
        assert found.equals(same)
        assert not found.visits.equals(unlike.visits)
