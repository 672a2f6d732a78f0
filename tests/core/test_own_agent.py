"""`pl.Agent`: a user's agent that shows reasons, or remembers a game."""

from dataclasses import dataclass

import pandas as pd
import plylab as pl
import pytest
from helpers import wait_until
from plylab.fingerprint.values import fingerprint

GAME = pl.ConnectX()


@dataclass
class Near(pl.Agent):
    column: int

    def analyze(self, state, *, seed=None):
        distance = pd.Series({move: abs(int(move) - self.column) for move in state.legal_moves})
        return pd.DataFrame({"score": -distance, "distance": distance})


class Cycle(pl.Agent):
    """Plays the columns in turn, by counting its own moves."""

    def __init__(self):
        self.count = 0

    def for_game(self):
        return Cycle()

    def choose(self, state, *, seed=None):
        self.count += 1
        return state.legal_moves[(self.count - 1) % len(state.legal_moves)]


def test_analyze_is_enough():
    assert Near(2).choose(GAME.start()) == "2"
    games = pl.match(GAME, [Near(2), Near(6)], games=2).games
    assert games.moves.tolist() == ["2 6 2 6 2 6 2", "6 2 6 2 6 2 6"]
    assert games.seat0.tolist() == ["Near", "Near #2"]
    assert fingerprint(Near(2)) == fingerprint(Near(2)) != fingerprint(Near(6))


def test_choose_is_enough_and_a_memory_lasts_one_game():
    assert Cycle().analyze(GAME.start()).score.tolist() == [1, 0, 0, 0, 0, 0, 0]
    games = pl.match(GAME, [Cycle(), pl.Random()], games=20).games
    for row in games.itertuples():
        assert row.moves.split()[row.seat1 == "Cycle" :: 2][:3] == ["1", "2", "3"]


def test_the_board_shows_its_reasons_and_asks_once_a_move():
    board = pl.Board(GAME, players=[Near(2), "human"])
    wait_until(lambda: board.state.history == ("2",))
    assert board._session.thought[2]["distance"] == [1, 0, 1, 2, 3, 4, 5]
    board = pl.Board(GAME, players=[Cycle(), "human"])
    wait_until(lambda: len(board.state.history) == 1)
    board.play("7")
    wait_until(lambda: len(board.state.history) == 3)
    assert board.state.history == ("1", "7", "2")


def test_a_changed_built_in_agent_plays_by_its_change():
    class Opener(pl.MCTS):
        def choose(self, state, *, seed=None):
            return super().choose(state, seed=seed) if state.history else "7"

    games = pl.match(GAME, {"a": Opener(simulations=9), "b": pl.Random()}, games=8).games
    assert {moves[0] for moves in games.moves[games.seat0 == "a"]} == {"7"}


@pytest.mark.parametrize(
    ("methods", "reason"),
    [
        ({"choose": lambda self, state, seed: "9"}, "unreadable"),
        ({"pick": lambda self, state, seed: -1}, "pick"),
        ({"analyze": lambda self, state, seed: {"9": 1.0}}, "unreadable"),
        ({"analyze": lambda self, state, seed: pd.DataFrame({"value": [1]})}, "column `score`"),
        ({}, "needs a method analyze"),
    ],
)
def test_a_wrong_answer_forfeits_with_its_cause(methods, reason):
    with pytest.warns(UserWarning, match=f"Bad forfeited 2.*{reason}"):
        pl.match(
            GAME, [type("Bad", (pl.Agent,), methods)(), pl.Random()], games=2, errors="forfeit"
        )
