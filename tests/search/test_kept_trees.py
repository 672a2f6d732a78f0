"""MCTS with `reuse=` and with `threads=`."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import plylab as pl
import pytest
from plylab.jit import derive
from plylab.search import uct_memory, uct_search

FOUR = pl.ConnectX()
START = FOUR.start()


@pytest.mark.parametrize("threads", [1, 3])
def test_advance_keeps_just_the_subtree(threads):
    search = pl.MCTS(threads=threads).search(START, seed=0).run(3000)
    before = search.tree(depth=99)
    below = before[before.index.str.startswith("4 3")].rename(lambda line: line[4:])
    after = search.advance("4").advance(3).tree(depth=99)
    assert search.state.history == ("4", "3")
    assert after[["visits", "wins"]].iloc[1:].equals(below[["visits", "wins"]].iloc[1:])
    kept = search.simulations
    assert after.visits[""] == kept == below.visits[""]
    assert search.run(500).tree(depth=0).visits[""] == search.simulations == kept + 500


def test_advance_to_an_untried_move_an_illegal_one_and_the_end():
    search = pl.MCTS().search(FOUR.position("1212"), seed=0).advance("1").run(3)
    with pytest.raises(pl.UnreadableMoveError):
        search.advance("8")
    assert search.simulations == 3
    assert (search.advance("2").simulations, len(search.tree())) == (0, 0)
    assert search.run(50).tree(depth=1).visits.idxmax() == ""
    with pytest.raises(pl.InputError, match="game is over"):
        search.advance("1").run()


def test_the_tree_lasts_for_one_game_and_never_longer():
    agent = pl.MCTS(simulations=500, reuse=True)
    fresh = pl.MCTS(simulations=500).analyze(FOUR.position("44"), seed=0)

    def visits(player, state):
        return player.analyze(state, seed=0).visits.sum()

    player = agent.for_game()
    assert visits(player, START) == 500
    assert visits(player, FOUR.position("44")) > 500
    assert visits(player, FOUR.position("43")) == 500  # the game went back
    assert visits(agent.for_game(), FOUR.position("4343")) == 500
    diagrams = [FOUR.from_board(FOUR.position(moves).board) for moves in ("11", "77")]
    assert [visits(player, diagrams[0]), visits(player, diagrams[1].play(4))] == [500, 500]
    agent.choose(START, seed=0)
    assert agent.analyze(FOUR.position("44"), seed=0).equals(fresh)


def test_kept_trees_and_threads_give_the_same_games_on_any_executor():
    agents = [pl.MCTS(simulations=300, reuse=True, threads=2, solve=True), pl.MCTS(simulations=300)]
    match = pl.match(FOUR, agents, games=12)
    with ThreadPoolExecutor(1) as pool:
        assert pl.match(FOUR, agents, games=12, executor=pool).games.moves.equals(match.games.moves)
    agents[0] = replace(agents[0], reuse=False)
    assert not pl.match(FOUR, agents, games=12).games.moves.equals(match.games.moves)


def test_a_subclass_that_reuses_keeps_its_own_choose():
    class Leftist(pl.MCTS):
        def choose(self, state, *, seed=None):
            sums.append(self.analyze(state, seed=seed).visits.sum())
            return state.legal_moves[0]

    sums = []
    match = pl.match(FOUR, [Leftist(simulations=900, reuse=True), pl.Random()], games=2)
    assert match.games.moves[0].startswith("1")
    assert min(sums) == 900 < max(sums)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_kept_tree_stays_within_its_caps_and_grows_again(threads, monkeypatch):
    monkeypatch.setattr(uct_memory, "MOST_SLOTS", 2000)
    for cap in (100, None):
        search = pl.MCTS(max_nodes=cap, threads=threads).search(START, seed=0)
        for move in "4435":
            full = search.run(5000).nodes
            assert full == 100 if cap else 1000 < full <= 2000
            assert search.advance(move).nodes < full


def test_a_tree_that_starts_small_grows_into_the_same_tree():
    agents = pl.MCTS(seconds=0.001, rave=True), pl.MCTS(rave=True)
    brief, roomy = (agent.search(START, seed=0).run(30_000) for agent in agents)
    assert uct_search.FIRST_ROOM < len(brief.arrays[0].nodes) < len(roomy.arrays[0].nodes)
    assert brief.tree().equals(roomy.tree())


def test_threads_add_up_trees_of_their_own_however_they_are_sliced():
    agent = pl.MCTS(simulations=2001, threads=2)
    table, search = agent.analyze(START, seed=5), agent.search(START, seed=5)
    for count in (1, 1, 998, 1001):
        search.run(count)
    alone = [
        pl.MCTS().search(START, seed=seed).run(count).tree(depth=2)[["visits", "wins"]]
        for seed, count in ((5, 1001), (derive(5, 1), 1000))
    ]
    together = search.tree(depth=2)[["visits", "wins"]]
    assert (together.sort_index() == sum(alone).sort_index()).all(axis=None)
    assert together.visits[table.index].tolist() == table.visits.tolist()
    assert agent.choose(START, seed=5) == table.visits.idxmax()
    assert pl.MCTS(simulations=1, threads=4).analyze(START, seed=0).visits.sum() == 1


def test_after_a_proof_the_threads_go_on_whatever_the_slices_were():
    agent, tables = pl.MCTS(threads=2, solve=True), []
    for counts in ([5000], [5000, 1]):
        search = agent.search(FOUR.position("4455"), seed=1)
        for count in counts:
            search.run(20 * count + 1)
        tables.append(search.advance("1").advance("3").run(101).tree())
    assert tables[0].equals(tables[1])


def test_a_player_is_pickled_without_its_tree():
    player = pl.MCTS(simulations=50, reuse=True, final="mean").for_game()
    player.choose(START)
    assert pickle.loads(pickle.dumps(player)).analyze(START).visits.sum() == 50


def test_a_proof_in_one_thread_decides_the_move():
    agent, state = pl.MCTS(simulations=8, threads=2, solve=True), FOUR.position("121212")
    found = [seed for seed in range(20) if agent.analyze(state, seed=seed).proven["1"] == "win"]
    assert 10 < len(found) < 20
    assert {agent.choose(state, seed=seed) for seed in found} == {"1"}


def test_a_match_counts_the_simulations_of_all_threads():
    records = pl.match(FOUR, [pl.MCTS(simulations=50, threads=2)] * 2, games=2).records
    assert (records.simulations0 == 50 * records.turns0).all()
