"""Which games a match plays, which of them are one sample, and what is said of them."""

import itertools

import numpy as np
import plylab as pl
import pytest
from helpers import cell

FOUR = pl.ConnectX()
FIXED = {"a": pl.SevenRow(), "b": pl.SevenRow(defend=False)}
pytestmark = pytest.mark.filterwarnings("ignore:(?s).*deterministic")


def test_the_seed_draws_the_order_of_a_suite():
    suite = [" ".join(moves) for moves in itertools.product("1234567", repeat=3)]

    def openings(games, seed):
        match = pl.match(FOUR, [pl.Random()] * 2, games=games, start=suite, seed=seed)
        return match.records.opening.tolist()[::2]

    assert {opening[0] for opening in openings(100, 0)} == set("1234567")
    assert openings(100, 0) == openings(200, 0)[:50] != openings(100, 1)
    assert sorted(openings(686, 0)) == suite


def test_one_position_is_one_sample_however_it_is_written(tmp_path):
    orders = itertools.product(itertools.permutations("1357"), itertools.permutations("246"))
    suite = [[*itertools.chain(*zip(red, blue, strict=False)), red[3]] for red, blue in orders]
    options = {"games": 200, "start": [FOUR.position(moves) for moves in suite]}
    for match in (pl.match(FOUR, FIXED, folder=tmp_path, **options), pl.load_match(tmp_path)):
        assert match.summary().low.isna().all() and "no interval" in match.notices[0]
    assert pl.match(FOUR, FIXED, stop=pl.SPRT(), **options).verdict is None
    assert pl.tournament(FOUR, FIXED, **options).ratings().low.isna().all()


def test_random_openings_that_transpose_are_one_sample():
    def first(state, rng):
        return state.legal_moves[0]

    game = pl.Y(4)
    match = pl.match(game, {"a": first, "b": first}, games=3000, opening=3)
    written = set(match.records.opening)
    positions = {game.position(moves) for moves in written}
    assert len(positions) < len(written) and f"only the {len(positions)} " in match.notices[0]


def test_a_verdict_can_be_quoted():
    agents = {"weak": pl.Random(), "strong": pl.MCTS(simulations=2000)}
    match = pl.match(FOUR, agents, games=2000, stop=pl.SPRT())
    assert match.notices[0].startswith(
        f"Verdict False: weak scored 0.00 in {len(match.games)} games, so it does not lead by as "
        "much as +20 Elo"
    )


def test_a_test_of_deterministic_agents_stops_and_says_why():
    match = pl.match(FOUR, FIXED, games=4000, opening=1, stop=pl.SPRT())
    assert match.verdict is None and not match.partial and len(match.games) < 300
    assert "only repeat their games from 7 openings" in match.notices[0]


def test_a_tournament_has_the_same_games_with_and_without_a_folder(tmp_path):
    agents = dict.fromkeys("cab", pl.Random())
    kept = pl.tournament(FOUR, agents, games=4, opening=1, folder=tmp_path)
    assert kept.games.equals(pl.tournament(FOUR, agents, games=4, opening=1).games)


HANDS = """
@pl.game
class Hands:
    shape = (2,)
    moves = ("rock", "paper", "scissors")

    def legal_moves(self, position, seat, out):
        out[0], out[1], out[2] = 0, 1, 2
        return 3

    def play(self, position, seat, move):
        position[seat] = move
        if seat == 0:
            return pl.ONGOING
        return (pl.DRAW, 0, 1)[(position[0] - move + 3) % 3]
"""


@pytest.mark.parametrize("slips", [0, 0.2])
def test_a_cycle_beyond_noise_gets_a_notice(slips):
    def playing(hand):
        return lambda state, rng: rng.choice(state.legal_moves) if rng.random() < slips else hand

    agents = {name: playing(name.strip("2")) for name in ("rock", "paper", "scissors", "scissors2")}
    with pytest.warns(UserWarning, match="in a circle: rock, paper, scissors, scissors2"):
        pl.tournament(cell(HANDS)["Hands"](), agents)


def test_equal_agents_get_no_notice_of_a_cycle():
    played = pl.tournament(pl.Y(3), dict.fromkeys("abcdefghijkl", pl.Random()), games=30)
    assert "circle" not in " ".join(played.notices)


@pytest.mark.parametrize("span", [(0, 1), (1, 3)])
def test_an_integer_gene_of_a_small_range_mutates(span):
    found = pl.evolve(
        FOUR,
        agent=lambda genes: pl.Random(),
        genes=[span] * 50,
        opponents=[pl.Random()],
        games=1,
        population=2,
        generations=2,
        crossover_rate=0,
        mutation_rate=1,
        elitism=0,
        playoff_games=1,
    )
    genes = found.individuals.filter(regex=r"gene\d").to_numpy()
    assert np.all([(child != genes[:2]).sum(1).min() >= 3 for child in genes[2:]])


def test_too_much_work_is_refused_at_once(workspace):
    with pytest.raises(pl.InputError, match="45 tables of 10,000,000 games"):
        pl.tournament(FOUR, [pl.Random()] * 10, games=10**7)
    with pytest.raises(pl.InputError, match="more than 100,000 cases"):
        pl.stored("demo", lambda i: {"x": i}, i=range(10**9))
    with pytest.raises(pl.RulesError, match="at most 65,536 cells"):
        cell(HANDS.replace("(2,)", "(3000, 3000)"))["Hands"]()
