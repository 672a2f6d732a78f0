"""PettingZoo, Gymnasium and OpenSpiel, each against the real library."""

import pickle
import re
import sys

import numpy as np
import plylab as pl
import pyspiel
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ROOT, cell, gallery
from open_spiel.python.algorithms import mcts
from pettingzoo.test import api_test, render_test, seed_test

FOUR = pl.ConnectX()
# It opens with a roll, its cells hold counts, and it has no features of its own.
DICE = """
@pl.game
class Dice:
    moves = ("take", "leave", "1", "2")
    first_seat = pl.CHANCE

    def __init__(self, players):
        self.players, self.shape = players, (players,)

    def setup(self):
        return [0] * self.players + [0, 0]  # the scores, the roll, and whose turn it is

    def legal_moves(self, position, seat, out):
        out[0] = 2 if seat == pl.CHANCE else 0
        out[1] = out[0] + 1
        return 2

    def play(self, position, seat, move):
        if seat == pl.CHANCE:
            position[-2] = move - 1
            return pl.ONGOING
        position[seat] += position[-2] if move == 0 else 1
        position[-1] = (seat + 1) % self.players
        return seat if position[seat] >= 8 else pl.ONGOING

    def next_seat(self, position, seat):
        return position[-1] if seat == pl.CHANCE else pl.CHANCE
"""
Dice = cell(DICE)["Dice"]
KALAH, PIG, SIX = gallery("Kalah")(), gallery("Pig")(20), Dice(6)
GAMES = [FOUR, pl.Cube(), KALAH, PIG, Dice(1), SIX]


@pytest.mark.filterwarnings("ignore:Observation", "ignore:Action mask numpy array is all zeros")
@pytest.mark.parametrize("game", GAMES, ids=repr)
def test_the_libraries_own_checks_pass(game):
    api_test(pl.pettingzoo_env(game, render_mode="ansi"), num_cycles=200)
    render_test(lambda render_mode=None: pl.pettingzoo_env(game, render_mode=render_mode))
    seed_test(lambda: pl.pettingzoo_env(game), num_cycles=50)
    check_env(pl.gymnasium_env(game, pl.Random() if game.players > 1 else None))


@pytest.mark.parametrize("game", GAMES, ids=repr)
def test_pettingzoo_follows_the_game_and_pays_its_winner(game):
    env, rng, paid = pl.pettingzoo_env(game), np.random.default_rng(0), {}
    env.reset(seed=3)
    for name in env.agent_iter():
        observation, reward, over, _, _ = env.last()
        legal = np.flatnonzero(observation["action_mask"])
        assert env.position.names(legal) == env.position.legal_moves
        assert over or (name, reward) == (f"player_{env.position.player}", 0)
        paid[name] = reward
        env.step(None if over else rng.choice(legal))
    assert paid[f"player_{env.position.winner}"] == 1 and len(paid) == game.players
    assert sum(paid.values()) == pytest.approx(int(game.players == 1))


def test_each_seat_sees_itself_first_and_an_illegal_action_forfeits():
    env = pl.pettingzoo_env(FOUR)
    env.step(3)
    first, second = env.observe("player_0"), env.observe("player_1")
    assert first["observation"][0, 5, 3] == 1 and second["observation"][0, 5, 3] == 0
    assert (first["action_mask"].sum(), second["action_mask"].sum()) == (0, 7)
    env.step(7)
    assert env.rewards == {"player_0": 1, "player_1": -1} and env.infos["player_1"]["illegal"]


@pytest.mark.parametrize(("seat", "reward"), [(0, 1), (1, -1)])
def test_gymnasium_pays_the_learner(seat, reward):
    env = pl.gymnasium_env(FOUR, lambda state, rng: "1", seat=seat)
    with pytest.raises(pl.InputError, match="call reset"):
        env.step(1)
    env.reset(seed=0)
    steps = [env.step(1)[1:3] for _ in range(4 - seat)]
    assert steps == [(0, False)] * (3 - seat) + [(reward, True)]


def test_gymnasium_draws_seats_and_rolls_from_its_seed():
    env = pl.gymnasium_env(SIX, pl.Random())
    starts = [(env.reset(seed=seed)[1]["seat"], env.position) for seed in [*range(40), 0]]
    assert starts[0] == starts[-1] and {seat for seat, _ in starts} == set(range(6))
    assert all(state.player == seat for seat, state in starts)


def random_bot(game, seat, seed):
    return pyspiel.make_uniform_random_bot(seat, seed)


def play(game, agent, **options):
    match = pl.match(game, [agent, pl.Random()], games=6, progress=False, **options)
    assert not match.notices
    return match


@pytest.mark.parametrize("game", [FOUR, pl.UltimateTicTacToe(), pl.Y(5)], ids=repr)
def test_openspiels_search_beats_random_and_repeats_with_its_seed(game):
    bot = pl.openspiel.mcts(simulations=200)
    first, again = (play(game, b, opening=3) for b in (bot, pickle.loads(pickle.dumps(bot))))
    assert first.games.moves.tolist() == again.games.moves.tolist()
    assert first.summary().score[bot.name] > 0.8


def test_our_names_for_y_are_openspiels():
    theirs = pl.openspiel.mirror(pl.Y(5).position("c2 b2 d1", notation="openspiel"))
    fresh = theirs.get_game().new_initial_state()
    assert [fresh.action_to_string(action) for action in theirs.history()] == ["c2", "b2", "d1"]


def test_a_bot_in_python_is_told_of_the_others_moves():
    told = []

    class Listener(mcts.MCTSBot):
        def inform_action(self, state, seat, action):
            told.append((seat, action))

    def make(game, seat, seed):
        return Listener(game, 2, 100, mcts.RandomRolloutEvaluator(1, np.random.RandomState(seed)))

    player = pl.openspiel.agent(make).for_game()
    state = FOUR.position("4")
    player.choose(state.play(player.choose(state, seed=0)).play("2"), seed=0)
    assert told == [(0, 3), (0, 1)]


ROWS = re.findall(
    r"\| `(\w+)(\(.*\))` \| `\"(.*)\"` \| `(.*)` \|", (ROOT / "docs/interop.md").read_text()
)


@pytest.mark.parametrize("row", range(6), ids=lambda row: ROWS[row][0])
def test_the_gallerys_games_correspond_as_the_docs_say(row):
    name, arguments, theirs, actions = ROWS[row]
    game = {"Kalah": KALAH, "Pig": PIG}.get(name) or eval(f"cls{arguments}", {"cls": gallery(name)})
    play(game, pl.openspiel.agent(random_bot, game=theirs, actions=eval(actions)))


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        (pl.Cube(), {}, "no counterpart.*give game="),
        (FOUR, {"game": "connect_five"}, "has no game"),
        (FOUR, {"game": "connect_four(x_in_row=3)"}, "only one of them is over"),
        (PIG, {"game": "pig"}, "other legal moves.*actions="),
    ],
)
def test_games_that_do_not_correspond(game, options, message):
    with pytest.raises(pl.InputError, match=message):
        pl.openspiel.agent(random_bot, **options).check(game)


def test_a_missing_extra_is_named(monkeypatch):
    for module, extra, use in [
        ("pettingzoo", "pettingzoo", lambda: pl.pettingzoo_env(FOUR)),
        ("gymnasium", "gymnasium", lambda: pl.gymnasium_env(FOUR, pl.Random())),
        ("pyspiel", "openspiel", pl.openspiel.mcts),
    ]:
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(ImportError, match=rf'pip install "plylab\[{extra}\]"'):
            use()
