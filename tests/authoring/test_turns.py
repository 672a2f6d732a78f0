"""Extra turns, chance, one to six players, a limit on plies, and very many moves."""

import itertools
import tracemalloc
from collections import Counter
from functools import cache

import numpy as np
import plylab as pl
import pytest
from helpers import cell, gallery, random_line
from plylab.search.puct import Options
from plylab.search.puct_memory import new_cache
from plylab.search.puct_search import Forest, search_all

Kalah, DotsAndBoxes, Pig, Trails = map(gallery, ["Kalah", "DotsAndBoxes", "Pig", "Trails"])
TINY = {"iterations": 1, "games": 8, "width": 8, "batch_size": 8, "test_games": 2, "anchor": 5}

# A loaded coin is tossed first. Then each seat in turn adds 1 or 2, and who reaches `goal` wins.
RACE = """
@pl.game
class Race:
    shape, moves, first_seat = (1,), ("1", "2", "heads", "tails"), pl.CHANCE

    def __init__(self, players=2, goal=7, limit=None):
        self.players, self.goal, self.max_plies = players, goal, limit

    def setup(self):
        return [0]

    def legal_moves(self, position, seat, out):
        out[0], out[1] = (2, 3) if seat == pl.CHANCE else (0, 1)
        return 2

    def chance(self, position, move):
        return 3 if move == 2 else 1

    def play(self, position, seat, move):
        position[0] += move % 2 + (seat != pl.CHANCE)
        if position[0] < self.goal:
            return pl.ONGOING
        return seat if position[0] == self.goal else pl.DRAW

    def next_seat(self, position, seat):
        return 0 if seat == pl.CHANCE else (seat + 1) % self.players
"""


def race(*args, old="", new="", **options):
    assert old in RACE
    return cell(RACE.replace(old, new) if old else RACE)["Race"](*args, **options)


@cache
def value(state, move):
    """The exact value of a move by plain recursion, whoever moves next."""
    after = state.play(move)
    if after.is_over:
        return 0 if after.winner is None else 1 if after.winner == state.player else -1
    best = max(value(after, reply) for reply in after.legal_moves)
    return best if after.player == state.player else -best


@pytest.mark.parametrize("game", [Kalah(3, 2), DotsAndBoxes(1, 3)], ids=repr)
def test_exact_searches_equal_a_plain_recursion(game):
    states = [state for seed in range(4) for state in random_line(game, seed)[:-1]]
    assert any(a.player == b.player for a, b in itertools.pairwise(states))
    for state in states:
        exact = {move: value(state, move) for move in state.legal_moves}
        assert pl.solve(state).score.to_dict() == exact
    for state in states[3::3]:
        exact = {move: value(state, move) for move in state.legal_moves}
        assert pl.MinMax(40).analyze(state).score.round().to_dict() == exact
        move = pl.MCTS(simulations=100_000, solve=True).choose(state, seed=0)
        assert exact[move] == max(exact.values())
    assert not pl.grade(pl.MinMax(40), states[3::3]).positions.mistake.any()
    review = pl.review(random_line(game, 0)[-1])
    line = random_line(game, 0)
    assert review.after.tolist() == list(map(value, line, line[-1].history))


def pig_values(goal):
    """By value iteration: the chance to win with (own, other, total), after roll and hold."""
    cases = [c for c in itertools.product(range(goal), repeat=3) if c[0] + c[2] < goal]
    wins = dict.fromkeys(cases, 0.5)

    def options(own, other, total):
        rolls = [wins.get((own, other, total + face), 1) for face in range(2, 7)]
        return (1 - wins[other, own, 0] + sum(rolls)) / 6, 1 - wins[other, own + total, 0]

    for _ in range(60):
        for case in cases:
            wins[case] = max(options(*case))
    return options


def test_mcts_approaches_value_iteration_on_pig():
    options, game, errors = pig_values(8), Pig(8), []
    cases = {"": (0, 0, 0), "roll 5": (0, 0, 5), "roll 6 hold roll 3": (0, 6, 3)}
    for simulations in (300, 300_000):
        agent = pl.MCTS(simulations=simulations, exploration=0.5)
        found = [agent.analyze(game.position(moves), seed=0).win_rate["roll"] for moves in cases]
        errors.append(max(abs(np.subtract(found, [options(*c)[0] for c in cases.values()]))))
    assert errors[1] < min(0.02, errors[0])


def test_chance_is_a_seat_with_weights():
    game = race()
    start = game.start()
    assert (start.player, start.chances) == (pl.CHANCE, {"heads": 0.75, "tails": 0.25})
    assert (start.play("tails").player, start.play("tails").chances) == (0, {})
    games = pl.match(game, [pl.Random()] * 2, games=2000).games
    tosses = games.moves.str.split().str[0]
    assert (tosses.groupby(games.set).nunique() == 1).all()
    assert pl.interval(tosses[::2] == "heads")[["low", "high"]].sub(0.75).prod() < 0
    assert all(game.position(row.moves).is_over for row in games[:20].itertuples())
    exact = pl.expected_scores(game, [pl.Random()] * 2).score[0]
    assert games.score0.mean() == pytest.approx(exact, abs=0.03)
    with pytest.raises(pl.InputError, match="chance's turn"):
        pl.MCTS().choose(start)


def test_searches_weigh_the_outcomes():
    """After 1, a toss that wins with 3/4; after 2, one that wins with 1/4."""
    game = cell("""
@pl.game
class Bet:
    shape, moves = (1,), ("1", "2", "heads", "tails")
    def legal_moves(self, position, seat, out):
        out[0], out[1] = (2, 3) if seat == pl.CHANCE else (0, 1)
        return 2
    def chance(self, position, move): return 3 if move == 2 else 1
    def next_seat(self, position, seat): return pl.CHANCE
    def play(self, position, seat, move):
        if seat == pl.CHANCE: return int(position[0] != move - 2)
        position[0] = move
        return pl.ONGOING
""")["Bet"]()
    for options in ({}, {"solve": True, "rave": True}):
        agent = pl.MCTS(simulations=20_000, exploration=9, **options)
        rates = agent.analyze(game.start(), seed=0).win_rate
        assert rates.tolist() == pytest.approx([0.75, 0.25], abs=0.03)
    review = pl.review(game.position("2 heads"))
    assert review.index.tolist() == [1]
    assert review.loc[1, ["before", "after"]].tolist() == pytest.approx([0.5, -0.5], abs=0.05)
    assert review.decisive[1]


def test_both_seatings_get_the_same_rolls_whatever_the_agents_do():
    agents = [pl.Random(), pl.MCTS(simulations=5, playout=lambda board, seat, move: -move)]
    match = pl.match(Pig(20), agents, games=12, opening=2)
    for _, (first, second) in match.games.groupby("set").moves:
        rolls = ([m for m in moves.split() if m.isdigit()] for moves in (first, second))
        assert all(a == b for a, b in zip(*rolls, strict=False))
    assert match.games.moves.nunique() == 12


@pytest.mark.parametrize(("players", "size"), [(1, 1), (4, 4), (5, 10), (6, 6)])
def test_a_set_of_seatings_is_small_and_balanced(players, size):
    game, agents = race(players, 20), {name: pl.Random() for name in "abcdef"[:players]}
    seats = pl.match(game, agents, games=1).games.filter(like="seat").to_numpy()
    assert len(seats) == size
    assert all(set(Counter(seat).values()) == {size // players} for seat in seats.T)
    neighbors = Counter(pair for row in seats for pair in itertools.pairwise(row))
    assert sorted(neighbors.values()) == [size // players] * (players * (players - 1))


@pytest.mark.parametrize("players", [1, 6])
def test_everything_works_for_any_number(players, tmp_path):
    game, search = race(players, 9), pl.MCTS(simulations=200, name="MCTS")
    assert "passes" in pl.check_game(game)
    agents = {"MCTS": search} | {f"R{count}": pl.Random() for count in range(max(players - 1, 2))}
    ratings = pl.tournament(game, agents, games=900).ratings(anchor="R0")
    assert ratings.low["MCTS"] > 0
    assert ratings.low["R1"] < 0 < ratings.high["R1"]
    assert len(pl.review(random_line(game, 0)[-1], simulations=200)) > 3
    almost = game.position("tails 2 2 2")
    zero = pl.train(game, pl.AlphaZeroConfig(**TINY, simulations=8), folder=tmp_path / "a").agent()
    assert (zero.choose(almost), len(zero.value(almost))) == ("2", players)
    config = pl.DQNConfig(**TINY, opponents=("self", "random"))
    assert pl.train(game, config, folder=tmp_path / "q").agent().choose(almost) in ("1", "2")
    found = pl.evolve(
        game,
        agent=lambda genes: pl.MCTS(simulations=genes[0]),
        genes=[(1, 9)],
        opponents=None if players == 1 else [pl.Random()],
        **{"population": 3, "generations": 1, "games": 2, "playoff_games": 2},
    )
    assert 1 <= found.genes[0] <= 9


def test_alone_a_player_wins_or_draws():
    game = race(
        1,
        old='first_seat = (1,), ("1", "2", "heads", "tails"), pl.CHANCE',
        new="first_seat = (1,), '1234', 0",
    )
    summary = pl.match(game, [pl.Random()], games=200).summary().iloc[0]
    assert summary.losses == 0 < summary.draws
    assert summary.score == pytest.approx((summary.wins + summary.draws / 2) / 200)


def test_a_game_that_lasts_max_plies_is_drawn():
    game = race(2, 100, 10, old="position[0] += move % 2", new="position[-1] += move % 2")
    assert "30 drawn" in pl.check_game(game)
    end = game.position("heads" + " 2" * 9)
    assert (end.is_over, end.winner, end.board.tolist()) == (True, None, [18])
    assert game.position("heads 2 2") != game.position("heads 1 1 1 1")
    assert set(pl.MCTS(simulations=500).analyze(game.position("heads")).win_rate) == {0.5}
    short = cell("class Short(pl.ConnectX):\n    max_plies = 7")["Short"]()
    assert pl.solve(short.position("1 2 1 2 1")).score.to_dict() == dict.fromkeys("234567", -1) | {
        "1": 0
    }
    assert set(pl.match(short, [pl.Greedy()] * 2, games=4).games.plies) == {7}


WIDE = """
@pl.game
class Wide:
    shape, moves = (1,), range(16_384)
    def __init__(self, legal): self.legal = legal
    def setup(self): return [0]
    def legal_moves(self, position, seat, out):
        for index in range(self.legal):
            out[index] = 16_383 - index
        return self.legal
    def play(self, position, seat, move):
        position[0] += 1
        if move == 16_382 and position[0] == 1: return 0
        return pl.DRAW if position[0] == (2 if self.legal > 9 else 40) else pl.ONGOING
    def promise(self, position, seat, move): return move % 3
"""


def test_a_tree_is_sized_by_the_legal_moves(tmp_path):
    wide = cell(WIDE)["Wide"]
    state = wide(3).position([16_383])
    agent = pl.MCTS(simulations=200_000, rave=True)
    agent.search(state).run(1)
    tracemalloc.start()
    search = agent.search(state, seed=0).run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert search.nodes > 50_000
    assert peak < 100e6
    assert search.tree().equals(agent.search(state, seed=0).run(77).run(199_923).tree())
    for finder in (pl.MCTS(simulations=5000), pl.MinMax(3)):
        assert finder.choose(wide(1500).start(), seed=0) == "16382"
    config = pl.AlphaZeroConfig(**TINY | {"test_games": 0}, simulations=8)
    assert pl.train(wide(3), config, folder=tmp_path).agent().choose(wide(3).start()) == "16382"
    with pytest.raises(pl.RulesError, match="1 to 16384"):
        cell(WIDE.replace("16_384", "16_385"))["Wide"](3)


def test_puct_makes_room_as_the_moves_multiply():

    game = cell(
        WIDE.replace("range(self.legal)", "range(2 + 50 * position[0])").replace(
            "return self.legal", "return 2 + 50 * position[0]"
        )
    )["Wide"](3)
    state = game.position([16_383])

    def flat(features):
        return np.zeros((len(features), 16_384), np.float32), np.full(
            (len(features), 2), 0.5, np.float32
        )

    forest = Forest([state], Options(1.0, None, 1.0, None, True), new_cache(game, 4), 100)
    assert search_all(forest, flat, 100).visits.sum() == 100


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("return 0 if seat", "return 9 if seat", r"next_seat must return a seat.*not 9.*line 25"),
        ("return 0 if seat", "return position[5] if seat", r"next_seat raised IndexError.*line 26"),
        ("return 3 if move == 2", "return -3 if move == 2", r"weight of at least 0.*line 16"),
        ("return 3 if move == 2 else 1", "return 0", "above 0 for some outcome"),
        ("return 3 if", "return np.random.rand() if", "chance uses `np.random.rand` at line 17"),
        ("def next_seat", "def other", "needs a method next_seat"),
        ("players=2", "players=7", "a game has 1 to 6"),
        ("limit=None", "limit=10**7", "max_plies is 10000000"),
    ],
)
def test_a_fault_in_a_new_method_is_explained(old, new, message):
    with pytest.raises(pl.RulesError, match=message):
        race(old=old, new=new).position("heads")


def test_a_game_may_ask_its_own_rules():
    game = cell("""
@pl.game
class Fill:
    shape = (3,)
    def legal_moves(self, board, seat, out):
        free = np.flatnonzero(board == pl.EMPTY)
        out[: len(free)] = free
        return len(free)
    def other(self, seat): return 1 - seat
    def play(self, board, seat, move):
        board[move] = seat
        return pl.ONGOING if self.legal_moves(board, self.other(seat), board.copy()) else seat
""")["Fill"]()
    assert game.position("A1 A2 A3").winner == 0


def test_a_network_says_what_it_cannot_see(tmp_path, recwarn):
    config = pl.AlphaZeroConfig(**TINY | {"test_games": 0}, simulations=4)
    blind = cell("class Blind(Trails):\n    features = pl.kit.Game.features", Trails=Trails)[
        "Blind"
    ]
    with pytest.raises(pl.InputError, match=r"would not see position\[(49|5[012])"):
        pl.train(blind(), config, folder=tmp_path / "blind")
    recwarn.clear()
    for game in (Trails(), Kalah(3, 2), Pig(10)):
        pl.train(game, config, folder=tmp_path / type(game).__name__)
    assert not [w for w in recwarn if "will not see" in str(w.message)]
