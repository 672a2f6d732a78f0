"""Copies of an agent: one made by `replace`, and one made for a game and seat."""

import pickle
from dataclasses import dataclass, field, replace

import plylab as pl
import pytest


@pytest.mark.parametrize(
    ("make", "before", "after"),
    [
        (pl.MCTS, {"simulations": 100}, {"simulations": 5000}),
        (pl.MCTS, {}, {"simulations": None, "seconds": 1}),
        (pl.EvilBot, {}, {"side": 0}),
        (pl.EvilBot, {"side": 0}, {"side": 50}),
        (pl.MinMax, {"depth": 2}, {"depth": 3}),
        (pl.Annealed, {}, {"depth": None, "seconds": 1}),
        (pl.Random, {"name": "mine"}, {"name": ""}),
        (pl.Hyperion, {}, {"combine": "sum"}),
        (pl.SevenRow, {}, {"defend": False}),
        (lambda **options: pl.AlphaZero.pretrained(pl.Y(7), **options), {}, {"simulations": 5}),
    ],
)
def test_a_changed_copy_is_the_agent_made_anew(make, before, after):
    fresh = make(**after)
    for agent in (make(**before), pickle.loads(pickle.dumps(make(**before)))):
        copy = replace(replace(agent), **after)
        assert (copy.name, repr(copy)) == (fresh.name, repr(fresh)) and copy.name != agent.name
        assert getattr(copy, "playout", None) == getattr(fresh, "playout", None)
        assert type(copy.name) is str


def test_a_given_name_is_kept():
    usual = pl.MCTS(simulations=100).name
    assert replace(pl.MCTS(simulations=100), simulations=5000).name == "MCTS(simulations=5000)"
    for name in ("mine", usual):
        assert replace(pl.MCTS(simulations=100, name=name), simulations=5000).name == name
    assert replace(replace(pl.MCTS(), name="mine"), solve=True).name == "mine"


def test_a_subclass_may_have_its_own_post_init():
    @dataclass(frozen=True, kw_only=True, repr=False)
    class Mine(pl.MCTS):
        def __post_init__(self):
            super().__post_init__()

    assert replace(Mine(simulations=1), simulations=2).name == "Mine(simulations=2)"


def test_evilbot_ignores_no_playout():
    with pytest.raises(TypeError, match="playout"):
        pl.EvilBot(playout=pl.BiasedFill(side=0))
    assert replace(pl.EvilBot(), side=0).playout == pl.BiasedFill(side=0)


def test_the_referee_seats_one_player_for_each_game_and_seat():
    made = []

    @dataclass(frozen=True, kw_only=True, repr=False)
    class Diarist(pl.Agent):
        plies: list = field(default_factory=list, repr=False)

        def for_game(self):
            made.append(player := Diarist())
            return player

        def pick(self, state, seed):
            self.plies.append(len(state.history))
            return state.legal()[0]

    agent = Diarist()
    pl.match(pl.ConnectX(2, 3, 3), [agent, agent], games=2, opening=1)
    assert agent.plies == []
    assert sorted(player.plies for player in made) == [[1, 3, 5]] * 2 + [[2, 4]] * 2
