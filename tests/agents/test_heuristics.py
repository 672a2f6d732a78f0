"""Hyperion, Zenith and the annealed Hadron agent."""

import math

import numpy as np
import plylab as pl
import pytest
from helpers import random_line

CUBE, HYPERION = pl.Cube(), pl.Hyperion(ties="random")


def test_hyperions_opening_products():
    assert len(CUBE.lines) == 49
    assert pl.Hyperion().analyze(CUBE.start()).score.tolist() == [
        128,
        16,
        128,
        16,
        32,
        16,
        128,
        16,
        128,
    ]


def test_hyperions_product_is_the_one_over_all_lines():
    for state in (state for seed in range(10) for state in random_line(CUBE, seed)[:-1]):
        for move, aggression in pl.Hyperion().analyze(state).aggression.items():
            lines = state.play(move).board.ravel()[CUBE.lines]
            own = (lines == state.player).sum(1)[np.isin(lines, (state.player, pl.EMPTY)).all(1)]
            assert aggression == math.prod((1, 2, 5, 1001)[count] for count in own)


def test_three_hyperions():
    state = CUBE.start()
    while not state.is_over:
        state = state.play(pl.Hyperion().choose(state))
    assert (" ".join(state.history), state.winner) == ("9 7 3 1 7 5 7 5 3 3 5 8 8", 0)
    exact = pl.expected_scores(CUBE, [HYPERION] * 3)
    assert exact.games.tolist() == [208, 48, 96]
    assert exact.wins.round(3).tolist() == [0.858, 0.062, 0.080]


def test_hyperion_blocks_only_the_next_player():
    assert pl.Hyperion().analyze(CUBE.position("14829")).rule["3"] == "block"
    assert not pl.Hyperion().analyze(CUBE.position("1482")).rule.any()


def wins_against_hyperions(player):
    seatings = [[player if seat == own else HYPERION for seat in range(3)] for own in range(3)]
    return [pl.expected_scores(CUBE, seats).wins[own] for own, seats in enumerate(seatings)]


def test_the_best_reply_to_two_hyperions_always_wins():
    assert wins_against_hyperions("best") == [1, 1, 1]


def test_zenith_and_the_shipped_dqn_against_two_hyperions():
    assert np.mean(wins_against_hyperions(pl.Zenith())) >= 0.45
    assert np.mean(wins_against_hyperions(pl.DQN.pretrained(CUBE))) >= 0.85


def test_the_shipped_dqn_holds_its_own_against_a_search_it_never_met():
    dqn, search = pl.DQN.pretrained(CUBE), pl.MCTS(simulations=100)
    assert pl.match(CUBE, [dqn, search, search], games=1200, seed=5).summary().low["DQN"] > 1 / 3


def test_zenith_sees_what_a_move_uncovers():
    seen = 0
    for state in (state for seed in range(30) for state in random_line(CUBE, seed)[:-1]):
        for move, rule in pl.Zenith().analyze(state).rule.items():
            after = state.play(move)
            uncovers = move in after.legal_moves and after.play(move).winner is not None
            assert rule in ("win", "block") or (rule == "uncovers") == uncovers
            seen += rule == "uncovers"
        assert "uncovers" not in set(pl.Zenith(careful=False).analyze(state).rule)
    assert seen


def test_expected_scores_refuses_what_it_cannot_compute():
    with pytest.raises(pl.InputError, match="not known"):
        pl.expected_scores(CUBE, [pl.MCTS(), HYPERION, HYPERION])
    with pytest.raises(pl.InputError, match="most_states"):
        pl.expected_scores(CUBE, [pl.Random()] * 3, most_states=100)


def test_annealed_weights_by_turn():
    assert pl.Annealed().weights(0) == {"mobility": 30, "random": 70, "parity": 0}
    assert list(pl.Annealed().weights(10).values()) == pytest.approx(
        [30, 33.0657, 36.9343], abs=1e-4
    )
    assert list(pl.Annealed(terms=["parity"]).weights(40).values()) == pytest.approx(
        [0, 0, 66.5149], abs=1e-4
    )


def test_annealed_terms_on_worked_positions():
    game, raw = pl.Hadron(3), pl.Annealed(normalize=False)
    # Nine openings: corners leave 6 replies, edges 5, the center 4.
    assert raw.measure(game.start())["mobility"] == 9
    assert raw.measure(game.start())["parity"] == pytest.approx(2 * 5 / 9 - 1)
    # After the center, the four corners are legal, of eight empty cells; each leaves 3 + 2 replies.
    terms = pl.Annealed().measure(game.position("B2"))
    assert (terms["mobility"], terms["parity"]) == (0, -1)


def test_annealed_terms_agree_with_their_definitions():
    agent, draws = pl.Annealed(depth=1, normalize=False), []
    for state in (state for seed in range(5) for state in random_line(pl.Hadron(7), seed)[:-1]):
        replies = np.array([len(state.play(move).legal_moves) for move in state.legal_moves])
        terms = agent.measure(state, seed=1)
        assert terms["mobility"] == len(replies)
        assert terms["parity"] == pytest.approx(
            2 * np.mean(replies % 2 == 0) - 1 if replies.all() else np.inf
        )
        draws.append(terms["random"])
        table = agent.analyze(state, seed=1).dropna()
        assert table.score.tolist() == pytest.approx(
            (table.mobility + table.random + table.parity).tolist()
        )
    assert -1 <= min(draws) < -0.9 and 0.9 < max(draws) < 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: pl.Hyperion(scores=(1, 4)),
        lambda: pl.Hyperion(ties="first"),
        lambda: pl.Zenith(weights="heavy"),
        lambda: pl.Annealed(mobility=50),
        lambda: pl.Annealed(depth=0),
        lambda: pl.Annealed(terms=["luck"]),
        lambda: pl.Annealed().choose(CUBE.start()),
    ],
)
def test_bad_options(make):
    with pytest.raises(pl.InputError):
        make()
