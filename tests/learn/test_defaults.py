"""What a run and its agent choose for themselves, when no option is given."""

import shutil
from dataclasses import asdict, replace

import plylab as pl
import pytest
from helpers import ROOT, gallery

FOUR, PLAIN = pl.ConnectX(), pl.AlphaZeroConfig()
TINY = {"iterations": 1, "games": 4, "width": 8, "simulations": 4, "test_games": 0}


def test_the_default_is_the_recipe_of_the_shipped_networks():
    shipped, chosen = pl.load_run(pl.AlphaZero.folder(pl.Y(7))).config, PLAIN.for_game(pl.Y(7))
    for name in ("network", "gumbel", "simulations", "width", "blocks", "reuse", "window"):
        assert getattr(chosen, name) == getattr(shipped, name)
    assert {name for name, value in asdict(chosen).items() if value is None} == {
        "gate",
        "objective",
    }


def test_a_longer_game_gets_fewer_games_and_a_cheaper_test():
    short, long = PLAIN.for_game(pl.Y(4)), PLAIN.for_game(pl.Y(13))
    assert short.games > 2 * long.games and short.anchor > 2 * long.anchor
    assert short.opening < long.opening and short.width < long.width


def test_a_setting_that_is_given_stays_and_has_its_effect():
    assert pl.AlphaZeroConfig(games=7, width=9).for_game(FOUR).games == 7
    assert pl.AlphaZeroConfig(games=1).for_game(FOUR).batches == 1
    assert pl.AlphaZeroConfig(batches=2000).for_game(FOUR).games == 2000
    assert pl.AlphaZeroConfig(network="resnet").for_game(FOUR).width == 32
    for option in ({"sampled_plies": 5}, {"dirichlet_noise": False}):  # which Gumbel would ignore
        assert pl.AlphaZeroConfig(**option).for_game(FOUR).gumbel is False


def test_batches_are_as_many_as_memory_needs():
    large = pl.AlphaZeroConfig(games=20_000, simulations=2000)
    assert large.for_game(FOUR).batches == 9
    with pytest.raises(pl.InputError, match="raise batches="):
        replace(large, batches=2).for_game(FOUR)


@pytest.mark.parametrize("option", [{"width": 0}, {"iterations": None}, {"gumbel": "yes"}])
def test_a_bad_setting_is_refused_before_there_is_a_game(option):
    with pytest.raises(pl.InputError, match=next(iter(option))):
        pl.AlphaZeroConfig(**option)


def test_untrained_self_play_finishes_its_games_of_pig(tmp_path):
    pig, config = gallery("Pig")(), pl.AlphaZeroConfig(iterations=2, games=16, test_games=0)
    games = pl.train(pig, config, folder=tmp_path).games()
    assert (games.ending == "win").all() and games.plies.mean() < pig.max_plies / 4


def test_given_weights_bring_their_shape(tmp_path):
    first = pl.AlphaZeroConfig(**TINY, network="mlp", blocks=1)
    run = pl.train(FOUR, first, folder=tmp_path / "a")
    config = replace(first, network=None, width=None, blocks=None)
    assert pl.train(FOUR, config, folder=tmp_path / "b", weights=run).config == run.config


def test_only_a_run_of_an_earlier_release_keeps_what_was_chosen_for_it(tmp_path):
    old = pl.load_run(shutil.copytree(ROOT / "tests/release/finished", tmp_path / "old"))
    config = replace(old.config, network=None, gumbel=None)
    again = pl.train(old.game, config, folder=tmp_path / "old", seed=old.seed).config
    assert (again.network, again.gumbel) == ("mlp", False)
    pl.train(old.game, old.config, folder=tmp_path / "new")
    with pytest.raises(pl.StoredFileError, match="its network is 'mlp', not 'sparse'"):
        pl.train(old.game, config, folder=tmp_path / "new")


def test_a_network_carries_its_search(tmp_path):
    config = pl.AlphaZeroConfig(**TINY, rollouts=2, c_puct=2)
    run = pl.train(FOUR, config, folder=tmp_path / "run")
    assert (run.agent().rollouts, run.agent().c_puct, run.agent(rollouts=0).rollouts) == (2, 1, 0)
    classic = pl.train(FOUR, replace(config, gumbel=False), folder=tmp_path / "classic").agent()
    assert (classic.c_puct, classic.prior_temperature, run.agent().prior_temperature) == (2, 1, 1.5)
    run.export(tmp_path / "tuned", prior_temperature=3, rollouts=5)
    pl.load_run(tmp_path / "tuned").export(tmp_path / "copy")
    agent = pl.AlphaZero.load(tmp_path / "copy", simulations=9)
    assert (agent.prior_temperature, agent.rollouts, agent.c_puct) == (3, 5, 1)
    for option in ({"seconds": 1}, {"rollouts": -1}):
        with pytest.raises(pl.InputError, match=next(iter(option))):
            run.export(tmp_path / "refused", **option)
    assert not (tmp_path / "refused").exists()
    assert pl.AlphaZero.pretrained(pl.Hadron(9)).rollouts > 0


def test_on_the_clock_a_network_keeps_its_tree():
    timed = pl.AlphaZero.pretrained(FOUR, seconds=0.01)
    assert timed.for_game() is not timed
    for forgetful in (replace(timed, reuse=False), replace(timed, simulations=5)):
        assert forgetful.for_game() is forgetful
