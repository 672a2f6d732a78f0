"""AlphaZero's search: the compiled network, the clock, and the tree that is kept."""

import copy
import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import plylab as pl
import pytest
import torch
from helpers import KINGMAKER, cell, gallery, interrupt_after, random_line
from plylab.jit import effort
from plylab.learn import alphazero
from plylab.networks import inference, modules, packing
from plylab.search import gumbel, puct_memory, puct_search
from plylab.search.perceptron import Perceptron
from plylab.search.puct import Options
from plylab.search.puct_memory import EDGES, features_of, new_cache
from plylab.search.puct_search import Forest
from plylab.search.tree import children_of
from torch import nn

FOUR, CUBE = pl.ConnectX(), pl.Cube()


def untrained(game, network="mlp", width=24, blocks=1, **options):
    config = {"network": network, "width": width, "blocks": blocks}
    module = modules.build(modules.sizes_of(game), config, None)
    return pl.AlphaZero(network=module, trained_on=repr(game), **options)


def through_torch(agent, hook=lambda *_: None):
    network = copy.deepcopy(agent.network)
    network.register_forward_hook(hook)
    return replace(agent, network=network)


def assert_agrees_with_torch(network, game):
    features = features_of(random_line(game, 0)[:-1])
    ours = puct_search.in_batches(packing.for_search(network, game), game)(features)
    for got, expected in zip(ours, inference.evaluate(network, features), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-4, rtol=1e-4)


def assert_whole(search):
    """No leaf waits, each visit was paid once, and the table finds every node."""
    graph = search._forest.graph
    nodes, edges = graph.nodes[1 : search.nodes + 1], graph.edges[1 : graph.used[EDGES]]
    np.testing.assert_allclose(nodes["wins"].sum(1), nodes["weight"], rtol=1e-3)
    assert nodes["children"].sum() == len(edges) and (edges["node"] <= len(nodes)).all()
    for at, node in enumerate(nodes, 1):
        assert node.visits == 1 + graph.edges["visits"][children_of(node)].sum()
        assert node.weight > 0 or node.proof != pl.ONGOING
        assert not node.children or puct_memory.find(graph, node.key) == at


@pytest.mark.parametrize(("width", "blocks"), [(1, 0), (63, 1), (64, 2), (130, 1)])
@pytest.mark.parametrize("game", [FOUR, CUBE], ids=repr)
@pytest.mark.parametrize("kind", ["mlp", "sparse"])
def test_the_compiled_network_agrees_with_torch(kind, game, width, blocks):
    network = untrained(game, kind, width, blocks).network
    generator = torch.Generator().manual_seed(0)
    for weights in network.parameters():  # so that the norms' gains and biases count
        weights.data += 0.1 * torch.randn(weights.shape, generator=generator)
    assert isinstance(packing.for_search(network, game), Perceptron)
    assert_agrees_with_torch(network, game)


@pytest.mark.parametrize("game", [FOUR, pl.UltimateTicTacToe()], ids=repr)
def test_a_shipped_network_is_compiled_and_agrees_with_torch(game):
    network = pl.AlphaZero.pretrained(game, device="cpu").network
    assert isinstance(packing.for_search(network, game), Perceptron)
    assert_agrees_with_torch(network, game)


def test_the_search_is_the_same_through_torch():
    agent, state = pl.AlphaZero.pretrained(FOUR, device="cpu"), FOUR.position("4453")
    ours, theirs = agent.analyze(state), through_torch(agent).analyze(state)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    assert agent.choose(state) == ours.score.idxmax()


def trained(network):
    network(torch.ones(1, 8, 42))[0][0, 0].backward()
    torch.optim.SGD(network.parameters(), lr=0.1).step()


@pytest.mark.parametrize(
    "edit",
    [
        trained,
        lambda net: net.layers[1].weight.data.neg_(),
        lambda net: net.layers[-1].bias.detach().numpy().put(0, 5),
        lambda net: net.layers.__delitem__(3),
        lambda net: net.layers.__setitem__(2, nn.Tanh()),
        lambda net: net.layers.__setitem__(-1, nn.Linear(24, 9, bias=False)),
        lambda net: setattr(net.layers[4], "eps", 1.0),
        lambda net: net.layers[3].__setitem__(0, nn.ReLU()),
        lambda net: net.layers.__setitem__(2, modules.Residual(nn.ReLU(inplace=True))),
        lambda net: net.layers[3][1].register_forward_hook(lambda _, __, output: 3 * output),
        lambda net: setattr(net.layers[3], "forward", lambda units: units),
        lambda net: nn.utils.parametrizations.orthogonal(net.layers[1]),
    ],
)
def test_an_edit_of_the_network_takes_effect(edit):
    agent, state = untrained(FOUR, simulations=1), FOUR.position("44")
    before = agent.analyze(state).prior
    assert packing.for_search(agent.network, FOUR) is packing.for_search(agent.network, FOUR)
    edit(agent.network)
    assert_agrees_with_torch(agent.network, FOUR)
    assert (agent.analyze(state).prior - before).abs().max() > 1e-4


def test_a_network_of_the_wrong_size_is_not_compiled():
    agent = replace(untrained(CUBE), trained_on=repr(FOUR))
    with pytest.raises(RuntimeError, match="shapes"):
        agent.choose(FOUR.start())


def test_steps_give_the_tree_of_one_run():
    agent, state = untrained(FOUR, simulations=300), FOUR.position("44")
    search = agent.search(state)
    assert search.tree().empty and search.simulations == 0
    tree = search.run(1).run(99).run(200).tree()
    assert tree.equals(agent.search(state).run().tree())
    first = tree[tree.depth == 1]
    table = agent.analyze(state).loc[first.index]
    assert first.visits.tolist() == table.visits.tolist() and search.simulations == 300
    np.testing.assert_allclose(first.wins / first.visits, table.value, atol=1e-6)


def test_a_running_search_sees_an_edit():
    agent = untrained(FOUR)
    search = agent.search(FOUR.start()).run(50)
    agent.network.layers[-1].bias.data[3] = 50
    tree = search.run(200).tree(depth=99)
    assert tree.prior[tree.index.str.endswith("4")].max() == pytest.approx(1)


def test_advance_keeps_the_subtree():
    search = untrained(FOUR).search(FOUR.start()).run(2000)
    before = search.tree(depth=4).drop(columns="depth")
    under = before[before.index.str.startswith("4 ")].rename(lambda line: line[2:])
    after = search.advance(4).tree().drop(columns="depth")
    assert after[1:].equals(under) and after.visits[""] == before.visits["4"]
    assert_whole(search.run(500))
    assert search.simulations == before.visits["4"] - 1 + 500
    for move in "111111":
        search.advance(move)
    assert search.run(10).simulations == 10 and search.state == FOUR.position("4111111")
    with pytest.raises(pl.IllegalMoveError):
        search.advance(1)
    with pytest.raises(pl.InputError, match="the game is over"):
        untrained(FOUR).search(FOUR.position("121212")).run().advance(1).run()


def test_reuse_remembers_within_a_game_and_never_beyond():
    agent = untrained(FOUR, simulations=500, reuse=True)

    def visits(player, moves):
        return player.analyze(FOUR.position(moves)).visits.sum()

    player = agent.for_game()
    assert [visits(player, ""), visits(agent, ""), visits(agent, "4")] == [500] * 3
    assert visits(player, "4") > 500
    assert [visits(player, "3"), visits(agent.for_game(), "33")] == [500] * 2
    assert pickle.loads(pickle.dumps(agent)).name == "AlphaZero(simulations=500, reuse=True)"
    play = partial(pl.match, FOUR, [replace(agent, simulations=30), pl.Random()], opening=1)
    assert play(games=4).games.moves.tolist() == play(games=6).games.moves.tolist()[:4]


def test_the_losses_that_a_search_meets_guide_a_network_that_knows_nothing():
    game = pl.ConnectX()
    agents = [untrained(game, simulations=600), pl.MCTS(simulations=200)]
    assert pl.match(game, agents, games=300, opening=2, seed=0).summary().low.iloc[0] > 0.45


def test_two_orders_of_moves_share_a_node_and_so_prove_sooner():
    state = pl.Hadron(5).position("A1 C3 E5 A5 E1 B4")
    shared, plain = (
        untrained(state.game, table=table).search(state).run(1_000_000) for table in (True, False)
    )
    assert 2 * shared.nodes < plain.nodes < 1_000_000
    assert pl.solve(state).score[state.game.moves[shared.best]] == pl.solve(state).score.max()


@pytest.mark.parametrize("game", [pl.Hadron(4), pl.ConnectX(3, 4, 3), pl.Y(4)], ids=repr)
def test_every_proof_of_a_kept_search_is_the_solvers(game):
    agent = untrained(game)
    for seed in range(4):
        search = agent.search(game.start())
        for state in random_line(game, seed)[1:-1]:
            edges = search.advance(state.history[-1]).run(300)._forest.graph.edges
            scores = pl.solve(state).score
            for edge in edges[children_of(search._forest.roots[0])]:
                known = {state.player: 1, 1 - state.player: -1, pl.DRAW: 0}.get(edge.proof)
                assert known in (None, scores[game.moves[edge.move]])
        assert edges[0].proof != pl.ONGOING


def test_a_search_is_the_same_alone_and_in_a_batch():
    agent, states = untrained(FOUR, simulations=400), random_line(FOUR, 1)[:-1] * 2
    alone = [agent.search(state).run().best for state in states]
    assert agent.pick_all(states, [0] * len(states)) == alone


def test_reuse_follows_the_dice():
    game = gallery("Pig")(10)
    agent = untrained(game, simulations=40, reuse=True)
    assert (pl.match(game, [agent, pl.Random()], games=4).games.ending != "forfeit").all()


def test_under_a_clock_it_thinks_aloud_and_counts_its_simulations():
    agent, before = untrained(FOUR, seconds=0.02), effort.simulations
    assert not agent.batched and agent.name == "AlphaZero(seconds=0.02)"
    totals = [reasons()["visits"].sum() for _, reasons in agent.think(FOUR.start(), 0)]
    assert totals == sorted(set(totals)) and totals[-1] == effort.simulations - before
    assert replace(agent, seconds=1e9).choose(FOUR.position("121212")) == "1"  # proven at once


def test_under_a_clock_torch_gets_several_leaves_and_a_full_tree_ends_the_search(monkeypatch):
    monkeypatch.setattr(puct_search, "MOST_SLOTS", 7000)
    sizes = []
    agent = untrained(FOUR, seconds=1e9)
    for player in (agent, through_torch(agent, lambda _, x, __: sizes.append(len(x[0])))):
        search = player.search(FOUR.start()).run()
        assert 7000 - 7 < search._forest.graph.used[EDGES] <= 7000
        assert_whole(search)
    assert max(sizes) > 1


def test_a_search_goes_on_after_interrupt():
    search = untrained(FOUR, seconds=1e9).search(FOUR.start()).run(1)
    with pytest.raises(KeyboardInterrupt), interrupt_after(0.05):
        search.run()
    assert_whole(search.run(1))


@pytest.mark.parametrize("advance", [False, True])
def test_leaves_that_wait_for_torch_outlast_interrupt(advance):
    calls = []

    def hook(*_):
        calls.append(None)
        if len(calls) == 40:
            raise KeyboardInterrupt

    search = through_torch(untrained(FOUR, seconds=1e9), hook).search(FOUR.start())
    with pytest.raises(KeyboardInterrupt):
        search.run()
    assert search._forest._memory.batch.size[0] > 0
    assert_whole((search.advance(4) if advance else search).run(5))


def test_interrupt_while_advancing_leaves_a_sound_tree(monkeypatch):
    keep = puct_memory.collect

    def interrupted(*args):
        keep(*args)
        raise KeyboardInterrupt

    monkeypatch.setattr(puct_memory, "collect", interrupted)
    search = untrained(FOUR).search(FOUR.start()).run()
    with pytest.raises(KeyboardInterrupt):
        search.advance(4)
    assert search.state == FOUR.position("4") and search.simulations == 0
    assert_whole(search.run())


def test_rollouts_join_the_networks_value():
    """On one row of three, whoever takes the middle gets two in a line in every rollout."""
    game = pl.ConnectX(1, 3, 2)
    agent = untrained(game, simulations=1, rollouts=60)
    agent.network.layers[-1].weight.data.zero_()
    agent.network.layers[-1].bias.data = torch.tensor([0.0, 9, 0, 0, 0])  # the middle; even chances
    for player in (agent, through_torch(agent)):
        assert player.analyze(game.start()).value["2"] == pytest.approx((4 * 0.5 + 60) / 64)
    assert replace(agent, rollouts=0).analyze(game.start()).value["2"] == 0.5


def test_a_temperature_flattens_the_priors_at_every_node():
    agent = pl.AlphaZero.pretrained(FOUR, device="cpu", simulations=300, prior_temperature=1)
    warm = replace(agent, prior_temperature=3)
    for player in (warm, through_torch(warm)):
        tree = player.search(FOUR.position("4 1")).run().tree(depth=4)
        for line, prior in tree.prior[1:].items():
            *before, move = line.split()
            plain = replace(agent, simulations=1).analyze(FOUR.position(["4", "1", *before])).prior
            assert prior == pytest.approx((plain ** (1 / 3))[move] / sum(plain ** (1 / 3)), 1e-3)


def test_rollouts_change_self_play_and_leave_steps_equal_to_one_run():
    agent, config = untrained(FOUR, rollouts=2), pl.AlphaZeroConfig(simulations=8).for_game(FOUR)
    steps, whole = agent.search(FOUR.start()).run(50).run(150), agent.search(FOUR.start()).run()
    assert steps.tree().equals(whole.tree())
    plain, rolled = (
        alphazero.play(FOUR, replace(config, rollouts=count), agent.network, 2, 0, 0)[0]["value"][0]
        for count in (0, 2)
    )
    assert plain[0] != rolled[0]


def halved(states, simulations, network):
    forest = Forest(
        states, Options(1.25, None, 1.0, None, True), new_cache(states[0].game, 10), simulations
    )
    return gumbel.search(forest, network, simulations, np.random.default_rng(0))


def indifferent(priors):
    def evaluate(features):
        logits = np.tile(np.log(priors, dtype=np.float32), (len(features), 1))
        return logits, np.full((len(features), 2), 0.5, np.float32)

    return evaluate


def test_gumbel_halves_its_candidates_and_among_equals_plays_by_the_priors():
    priors = np.array([0.4, 0.2, 0.1, 0.1, 0.1, 0.05, 0.05])
    found, moves = halved([FOUR.start()] * 2000, 16, indifferent(priors))
    assert (np.sort(found.visits) == [1, 1, 1, 1, 2, 5, 5]).all()
    assert (found.visits[np.arange(2000), moves] == 5).all()
    assert np.bincount(moves) / 2000 == pytest.approx(priors, abs=0.03)
    np.testing.assert_allclose(found.policy, found.priors, atol=1e-5)


def test_each_tree_halves_by_its_own_number_of_moves_as_mctx_does():
    states = [FOUR.start(), FOUR.position("111111777777")]
    found, _ = halved(states, 64, indifferent(np.full(7, 1 / 7)))
    assert np.sort(found.visits).tolist() == [[3, 3, 3, 3, 10, 21, 21], [0, 0, 4, 4, 4, 26, 26]]


def test_gumbel_teaches_the_priors_raised_by_the_values():
    """The untried move is worth (0.4 + 4 · 0.525) / 5, as the tried ones average 0.525."""
    priors, values = np.array([[0.6, 0.2, 0.2]]), np.array([[0.5, 0.6, np.nan]])
    found = puct_search.Findings(priors > 0, priors, np.array([[3, 1, 0]]), values, priors, None, 0)
    expected = np.log(priors) + 53 * np.array([0.5, 0.6, 0.5])
    np.testing.assert_allclose(gumbel.improved_logits(found, np.array([0.4])), expected)


def test_gumbel_wins_and_blocks_whatever_the_priors():
    states = [FOUR.position(moves) for moves in ("121212", "1232127", "12121", "123212")]
    found, moves = halved(states, 8, indifferent([1e-9] * 3 + [1] * 4))
    assert moves[:2].tolist() == [0, 1] and found.rewards[:2].tolist() == [[1, 0], [0, 1]]
    found, moves = halved(states, 64, indifferent([1e-9] * 3 + [1] * 4))
    assert moves.tolist() == [0, 1, 0, 1] and (found.policy.max(1) == 1).all()


def test_bad_options():
    agent = untrained(FOUR)
    for call, message in [
        (lambda: replace(agent, seconds=0), "seconds=0"),
        (lambda: replace(agent, seconds=1, simulations=5), "two budgets"),
        (lambda: replace(agent, prior_temperature=0), "prior_temperature=0"),
        (lambda: replace(agent, rollouts=65), "rollouts=65"),
        (lambda: pl.AlphaZeroConfig(rollouts=-1), "rollouts=-1"),
        (lambda: replace(agent, reuse="yes"), "reuse='yes'"),
        (lambda: agent.search(CUBE.start()), "trained on ConnectX"),
        (lambda: agent.search(FOUR.start()).run(0), "simulations=0"),
    ]:
        with pytest.raises(pl.InputError, match=message):
            call()


def test_it_does_not_count_on_the_choice_of_a_seat_that_cannot_win():
    game = cell(KINGMAKER)["Kingmaker"]()
    table = untrained(game, simulations=2000, prior_temperature=100).analyze(game.start(), seed=0)
    assert table.value.tolist() == pytest.approx([0.5, 0.5], abs=0.05)
