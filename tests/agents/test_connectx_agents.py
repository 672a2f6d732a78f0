"""The seven-row agent, its opponents, its evolution, and Kaggle."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import plylab as pl
import pytest
from helpers import random_line

FOUR = pl.ConnectX()
SMALL = {"population": 8, "generations": 4, "games": 4, "finalists": 3, "playoff_games": 10}


@pytest.fixture(scope="module")
def kaggle():
    return pytest.importorskip(
        "kaggle_environments", reason="pip install --no-deps kaggle-environments"
    )


def test_the_fit_list():
    table = pl.SevenRow(weights=(3, 11, 37, 29)).analyze(FOUR.position("4453"))
    assert table.score.tolist() == [-3, -6, 9, 0, 1, 5, 8]
    assert (
        pl.SevenRow(weights=(3, 11, 37, 29), defend=False)
        .analyze(FOUR.position("4453"))
        .score.equals(table.attack.rename("score"))
    )
    assert pl.SevenRow().choose(FOUR.start()) == "1"


@pytest.mark.parametrize(
    ("moves", "attack"), [("1", 0), ("1122", 1), ("112233", 10), ("11223344", 1100)]
)
def test_genes_weigh_what_a_window_lacks(moves, attack):
    game = pl.ConnectX(2, 5, 5)
    column = str(len(moves) // 2 + 1)
    assert (
        pl.SevenRow(weights=(1, 10, 100, 1000)).analyze(game.position(moves)).attack[column]
        == attack
    )


@pytest.mark.parametrize(
    "agent", [pl.Greedy(), pl.RuleBased(), pl.kaggle.Negamax(), pl.SevenRow()], ids=repr
)
def test_opponents_win_and_block(agent):
    assert agent.choose(FOUR.position("171717")) == "1"
    assert agent.choose(FOUR.position("17171")) == "1"


def test_opponents_preferences():
    assert pl.RuleBased().choose(FOUR.position("17")) == "4"
    assert pl.Greedy().choose(FOUR.position("1727")) == "3"


def test_our_negamax_picks_what_kaggles_picks(kaggle, monkeypatch):
    from kaggle_environments.envs.connectx import connectx

    theirs = pl.kaggle.load(connectx.negamax_agent)
    for seed, game in enumerate([FOUR] * 12 + [pl.ConnectX(4, 5, 3), pl.ConnectX(4, 4)] * 6):
        line = random_line(game, seed)[:-1]
        state = line[-1 - seed % len(line)]
        scores = pl.kaggle.Negamax().analyze(state).score
        best = scores.index[scores == scores.max()][: 1 if scores.max() == np.inf else None]
        for coin, expected in ((False, best[0]), (True, best[-1])):
            monkeypatch.setattr(connectx, "choice", lambda _, coin=coin: coin)
            assert theirs.choose(state) == expected


def test_our_negamax_flips_a_coin_for_each_equal_score():
    state = pl.ConnectX(1, 3, 3).start()
    moves = [pl.kaggle.Negamax().choose(state, seed=seed) for seed in range(2000)]
    assert [moves.count(move) / 2000 for move in "123"] == pytest.approx(
        [0.25, 0.25, 0.5], abs=0.04
    )


@pytest.mark.parametrize(("size", "defend"), [((6, 7, 4), True), ((5, 9, 3), False)])
def test_the_export_plays_both_seats_in_kaggles_own_environment(kaggle, tmp_path, size, defend):
    agent, game = pl.SevenRow(weights=(3, 11, 37, 29), defend=defend), pl.ConnectX(*size)
    path = str(pl.kaggle.export(agent, tmp_path / "submission.py"))
    subprocess.run([sys.executable, "-I", "-S", path], check=True)  # with no packages in reach
    for seat in (0, 1, 0, 1):
        configuration = dict(zip(("rows", "columns", "inarow"), size, strict=True))
        steps = kaggle.make("connectx", configuration).run([path, "random"][:: 1 - 2 * seat])
        assert [player.status for player in steps[-1]] == ["DONE", "DONE"]
        state = game.start()
        for step in steps[1:]:
            move = str(step[state.player].action + 1)
            assert state.player != seat or move == agent.choose(state) == pl.kaggle.load(
                path
            ).choose(state)
            state = state.play(move)
        assert state.is_over


def test_loading_kaggle_agents(tmp_path):
    path = tmp_path / "last.py"
    path.write_bytes(
        b"\xef\xbb\xbfdef helper(): pass\r\n"
        b"def act(obs, config):\r\n    return config['columns'] - obs.mark\r\n"
    )
    assert [pl.kaggle.load(path).choose(FOUR.position(moves)) for moves in ("", "1")] == ["7", "6"]
    with pytest.raises(pl.InputError, match="plays ConnectX only"):
        pl.kaggle.load(path).choose(pl.Y(3).start())
    for source, message in (("x = 1", "no function"), ("def (", "SyntaxError")):
        path.write_text(source)
        with pytest.raises(pl.InputError, match=message):
            pl.kaggle.load(path)
    with pytest.raises(pl.InputError, match="SevenRow"):
        pl.kaggle.export(pl.MCTS(), path)


def test_the_genes_reach_the_agent():
    blind, sound = ([(gene, gene) for gene in genes] for genes in ((50, 1, 1, 1), (2, 6, 50, 50)))
    poor, good = (pl.evolve(FOUR, genes=genes, **SMALL) for genes in (blind, sound))
    assert (poor.best.weights, good.best.weights) == ((50, 1, 1, 1), (2, 6, 50, 50))
    assert good.log["mean"].mean() > poor.log["mean"].mean() + 6


@pytest.mark.parametrize(
    "operators",
    [
        {},
        {"selection": "roulette", "crossover": "one_point", "mutation": "redraw"},
        {"crossover": "blend"},
        {"crossover": "two_point"},
    ],
)
def test_evolution_is_seeded_bounded_and_leaves_the_callers_generators_alone(operators):
    before = random.getstate(), np.random.get_state()[1].tolist()
    first = pl.evolve(FOUR, seed=3, mutation_rate=1, **SMALL, **operators)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before
    with ThreadPoolExecutor(1) as pool:
        noisy = {"executor": pool, "on_progress": lambda _: random.random()}
        second = pl.evolve(FOUR, seed=3, mutation_rate=1, **noisy, **SMALL, **operators)
    assert (first.genes, first.individuals.to_dict()) == (
        second.genes,
        second.individuals.to_dict(),
    )
    genes = first.individuals.filter(like="gene").drop(columns="generation")
    assert (genes.dtypes == "int64").all() and 1 <= genes.min().min() <= genes.max().max() <= 50
    assert first.genes == tuple(
        first.finalists.sort_values("win_rate", ascending=False, kind="stable").iloc[0, :4]
    )


def test_evolution_tunes_real_genes_of_any_agent():
    game = pl.Y(5)
    inner = ~game.sides.any(1)

    def centrality(board, seat, weights):
        return weights[0] * (board[inner] == seat).sum()

    def make(genes):
        return pl.Negamax(centrality, depth=1, weights=genes)

    options = SMALL | {"games": 60, "playoff_games": 100}
    found = pl.evolve(game, agent=make, genes=[(-1.0, 0.3)], opponents=[pl.Random()], **options)
    assert 0 < found.genes[0] <= 0.3
    assert found.finalists.low[0] > 0.5


def test_interrupt_leaves_the_evolution_so_far():
    def stop(evolution):
        if len(evolution.log) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pl.evolve(FOUR, on_progress=stop, **SMALL)
    found = pl.interrupted()
    assert (len(found.log), found.best.weights) == (2, found.genes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pl.SevenRow(weights=(1, 2, 3)), "four numbers"),
        (lambda: pl.SevenRow(weights=(1, 2, 3, "4")), "finite number"),
        (lambda: pl.SevenRow().choose(pl.Y(3).start()), "plays ConnectX only"),
        (lambda: pl.evolve(FOUR, genes=[(5, 1)] * 4), "empty"),
        (lambda: pl.evolve(FOUR, genes=[(1, 5)]), "four numbers"),
        (lambda: pl.evolve(FOUR, selection="best"), "roulette"),
        (lambda: pl.evolve(FOUR, opponents=[pl.Hyperion()]), "plays Cube only"),
        (lambda: pl.evolve(pl.Y(5)), "give agent="),
        (
            lambda: pl.evolve(FOUR, agent=lambda genes: lambda state, rng: "9", genes=[(1, 2)]),
            "(?s)unreadable.*with the genes",
        ),
        (
            lambda: pl.evolve(FOUR, agent=lambda genes: lambda state, rng: "1", genes=[(1, 2)]),
            "forfeited",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(pl.InputError, match=message):
        call()
