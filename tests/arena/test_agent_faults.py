"""What a match does about an agent that fails, remembers, or is random by itself."""

import random
import threading
import traceback
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import plylab as pl
import pytest
import torch
from helpers import cell

FOUR = pl.ConnectX()
LATE_BUG = """
def bot(state, rng):
    if state.history[0] == "7":
        return state.legal_move[0]
    return rng.choice(state.legal_moves)
"""


def typo(state, rng):
    return state.legal_move[0]


@pytest.mark.parametrize("play", [pl.match, pl.tournament])
def test_an_agents_exception_stops_the_match_with_its_traceback(play):
    with pytest.raises(AttributeError, match="legal_move") as caught:
        play(FOUR, {"mine": typo, "other": pl.Random()})
    text = "".join(traceback.format_exception(caught.value))
    assert "return state.legal_move[0]" in text and "The agent 'mine' caused this in" in text


def test_an_agents_exception_comes_back_from_a_worker():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool, pytest.raises(AttributeError):
        pl.match(FOUR, [cell(LATE_BUG)["bot"], pl.Random()], start=["7"], executor=pool)


@pytest.mark.parametrize(
    ("answer", "error"),
    [(lambda state: None, pl.UnreadableMoveError), (lambda s: s.play("1"), pl.IllegalMoveError)],
)
def test_no_move_at_all_is_a_bug_and_so_is_an_illegal_one_in_the_agents_own_search(answer, error):
    with pytest.raises(error):
        pl.match(FOUR, [lambda state, rng: answer(state), pl.Random()], start=["111111"])


def test_forfeits_have_a_column_in_every_table():
    agents = {"typo": typo, "foul": lambda state, rng: "1", "fine": pl.Random()}
    with pytest.warns(UserWarning, match="typo forfeited 4 of"):
        played = pl.tournament(FOUR, agents, games=4, start=["111111"], errors="forfeit")
    assert played.matches["typo", "fine"].summary().forfeits.to_dict() == {"fine": 0, "typo": 4}
    assert played.matches["foul", "fine"].by_seat().forfeits["foul"].tolist() == [2, 2]
    for table in (played.ratings(), played.cross_table()):
        assert table.forfeits.to_dict() == {"fine": 0, "foul": 6, "typo": 6}
    assert "forfeits" not in pl.match(FOUR, [pl.Random()] * 2, games=2).summary()


def test_a_kept_tournament_goes_on_once_the_bug_is_fixed(tmp_path, capsys):
    others, options = {"a": pl.Random(), "b": pl.Random()}, {"games": 60, "opening": 1, "seed": 1}
    pl.tournament(FOUR, others, folder=tmp_path, **options)
    with pytest.raises(AttributeError):
        pl.tournament(FOUR, others | {"bot": cell(LATE_BUG)["bot"]}, folder=tmp_path, **options)
    before = pd.read_csv(tmp_path / "games.csv")
    assert (before.seat0 == "bot").any() and set(before.ending) <= {"win", "draw"}
    fixed = others | {"bot": cell(LATE_BUG.replace("move[0]", "moves[0]"))["bot"]}
    went_on = pl.tournament(FOUR, fixed, folder=tmp_path, **options)
    assert went_on.games.equals(pl.tournament(FOUR, fixed, **options).games)
    assert pl.load_tournament(tmp_path).games.equals(went_on.games)
    assert pd.read_csv(tmp_path / "games.csv")[:60].equals(before[:60])
    assert "games.before-fix-1.csv" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "games.before-fix-1.csv").equals(before)
    with pytest.raises(pl.StoredFileError, match="'bot' has changed"):
        pl.tournament(FOUR, others | {"bot": typo}, folder=tmp_path, **options)


def test_a_kept_match_goes_on_once_a_missing_file_is_there(workspace):
    source = "def bot(state, rng):\n    with open('book.txt'):\n        return state.legal_moves[0]"
    agents = [cell(source)["bot"], pl.Random()]
    with pytest.raises(FileNotFoundError):
        pl.match(FOUR, agents, games=4, folder="kept")
    (workspace / "book.txt").touch()
    assert len(pl.match(FOUR, agents, games=4, folder="kept").games) == 4


def test_a_kept_match_goes_on_once_a_file_is_mended(workspace):
    source = """
def bot(state, rng):
    with open("book.txt") as book:
        return state.legal_moves[int(book.read().split()[state.history[0] == "7"])]
"""
    agents, options = [cell(source)["bot"], pl.Random()], {"games": 60, "opening": 1}
    (workspace / "book.txt").write_text("0")
    with pytest.raises(IndexError):
        pl.match(FOUR, agents, folder="kept", **options)
    (workspace / "book.txt").write_text("-1 -1")
    went_on = pl.match(FOUR, agents, folder="kept", **options)
    assert went_on.games.equals(pl.match(FOUR, agents, **options).games)


class Booked(pl.Agent):
    def __init__(self, book=("7",)):
        self.book = list(book)

    def choose(self, state, *, seed=None):
        return self.book.pop() if self.book else state.legal_moves[0]


class Copying(Booked):
    def for_game(self):
        return Copying(self.book)


class Calling:
    def __init__(self):
        self.book, self.name = ["7"], "it"

    def __call__(self, state, rng):
        return Booked.choose(self, state)


@pytest.mark.parametrize("kind", [Booked, Copying, Calling])
def test_the_agent_that_is_handed_in_never_changes(kind, tmp_path):
    agent, late = kind(), FOUR.position("1 2 1 2 1 2")
    for games in (50, 100):
        played = pl.tournament(FOUR, {"it": agent, "r": pl.Random()}, games=games, folder=tmp_path)
    assert [moves[0] for moves in played.games.query("seat0 == 'it'").moves] == ["7"] * 50
    assert pl.grade(agent, [late, late]).positions.move.tolist() == ["7", "7"]
    pl.review(late, seconds=0, simulations=10, judge=agent)
    assert agent.book == ["7"]


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState, random.Random])
def test_an_agents_own_generator_follows_the_seed_of_each_game(make):
    class Dicey(pl.Agent):
        def __init__(self):
            self.parts = {"rng": make(0)}

        def choose(self, state, *, seed=None):
            return self.parts["rng"].choice(state.legal_moves)

    first, again = (pl.match(FOUR, [Dicey(), Dicey()], games=20).games for _ in range(2))
    assert first.moves.is_unique and first.equals(again)


def test_an_agent_that_cannot_be_copied_says_so_or_plays_itself():
    class Locked(Booked):
        def for_game(self):
            return self

    for agent in (shared := Locked(), alone := Booked()):
        agent.lock = threading.Lock()
    with pytest.raises(pl.InputError, match=r"cannot be copied.*for_game"):
        pl.match(FOUR, [alone, pl.Random()], games=2, errors="forfeit")
    pl.match(FOUR, [shared, pl.Random()], games=2)
    assert shared.book == []


def noise(board, seat, weights):
    return (np.random.random() + random.random()) / 2


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "agent",
    [
        pl.Negamax(noise, depth=2),
        pl.MCTS(simulations=30, evaluate=noise, reuse=True),
        pl.MCTS(simulations=30, evaluate=noise, threads=2),
    ],
)
def test_a_random_heuristic_follows_the_seed(agent):
    first, again = (pl.match(FOUR, [agent, agent], games=6).games for _ in range(2))
    assert first.equals(again) and first.moves.is_unique


def test_a_random_heuristic_that_runs_in_python_is_refused():
    source = "rng = np.random.default_rng()\ndef noise(board, seat, weights): return rng.random()"
    with pytest.raises(pl.InputError, match="no seed can fix the heuristic noise"):
        pl.Negamax(cell(source)["noise"]).choose(FOUR.start())


@pytest.mark.parametrize("hooked", [False, True])
@pytest.mark.parametrize(("kind", "game"), [(pl.AlphaZero, FOUR), (pl.DQN, pl.Cube())])
def test_a_network_of_nan_is_an_error(kind, game, hooked):
    agent = kind.pretrained(game, device="cpu")
    agent.choose(game.start())
    with torch.no_grad():
        next(agent.network.parameters()).fill_(np.nan)
    if hooked:  # which sends the search through torch
        agent.network.register_forward_hook(lambda *_: None)
    with pytest.raises(pl.InputError, match="NaN"):
        pl.match(game, [agent, *[pl.Random()] * (game.players - 1)], games=2)


def test_a_subclass_of_seven_row_is_not_exported_as_the_plain_one(tmp_path):
    class Mine(pl.SevenRow):
        def choose(self, state, *, seed=None):
            return state.legal_moves[0]

    with pytest.raises(pl.InputError, match="no subclass"):
        pl.kaggle.export(Mine(), tmp_path / "submission.py")
    assert not any(tmp_path.iterdir())
