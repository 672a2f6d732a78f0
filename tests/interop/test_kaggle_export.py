"""An exported AlphaZero is the same agent, needs only NumPy, and keeps Kaggle's clock."""

import gc
import itertools
import random
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import plylab as pl
import pytest
import torch
from helpers import random_line
from plylab.interop import kaggle_export
from plylab.networks import modules

FOUR = pl.ConnectX()
SIZE = {"rows": 6, "columns": 7, "inarow": 4}


def untrained(game, network="mlp", **options):
    config = {"network": network, "width": 8, "blocks": 1}
    module = modules.build(modules.sizes_of(game), config, None)
    return pl.AlphaZero(network=module, trained_on=repr(game), **options)


def exported(agent, tmp_path):
    exec(pl.kaggle.export(agent, tmp_path / "submission.py").read_text(), scope := {})
    return scope["PLAYER"]


def seen(state):
    return bytes((state.board.ravel() + 1).tolist()), state.player + 1


@pytest.mark.parametrize("size", [(6, 7, 4), (5, 9, 3), (1, 4, 2), (4, 1, 1), (9, 8, 5)], ids=str)
def test_the_file_has_the_same_rules_features_and_network(tmp_path, size):
    game = pl.ConnectX(*size)
    agent = pl.AlphaZero.pretrained(game) if size == (6, 7, 4) else untrained(game, "sparse")
    player = exported(agent, tmp_path)
    for state in [state for seed in range(4) for state in random_line(game, seed)[:-1]]:
        features = player.rules.features(*seen(state))
        assert np.array_equal(features, agent.features(state))
        logits, reward = player.network.evaluate(features)
        expected = agent.network(torch.from_numpy(features)[None])[0][0].tolist()
        assert logits == pytest.approx(expected, abs=1e-3)
        assert reward == pytest.approx(agent.value(state)[state.player], abs=1e-4)
        afters = map(state.play, state.legal_moves)
        assert [(edge.board, edge.proof) for edge in player.rules.edges(*seen(state))] == [
            (seen(s)[0], (0.5 if s.winner is None else 1) if s.is_over else None) for s in afters
        ]


def test_the_file_grows_the_same_tree(tmp_path):
    agent = pl.AlphaZero.pretrained(
        FOUR, simulations=200, c_puct=np.float32(2), prior_temperature=2
    )
    player, full = exported(agent, tmp_path), "211131416572345677654327654322345677654321"
    states = [state for seed in range(3) for state in random_line(FOUR, seed)[:-1]]
    for state in states + FOUR.position(full).line()[30:-1]:
        root = player.search(*seen(state), np.inf)
        visits = agent.analyze(state).visits.sort_index().tolist()
        assert [edge.visits for edge in root.edges] == visits


@pytest.mark.parametrize("reuse", [False, True])
def test_the_file_plays_the_same_games(tmp_path, reuse):
    agent = pl.AlphaZero.pretrained(FOUR, simulations=20, reuse=reuse)
    file = pl.kaggle.load(pl.kaggle.export(agent, tmp_path / "submission.py"))
    ours, theirs = (
        pl.match(FOUR, [player, pl.SevenRow()], games=6, opening=2).games.moves.tolist()
        for player in (agent, file)
    )
    assert ours == theirs


@pytest.mark.parametrize(
    ("budget", "allowed", "ticks"),
    [({"seconds": 9}, 2, 160), ({"simulations": 10**5}, 1, 80), ({"seconds": 0.3}, 2, 30)],
)
def test_the_file_stops_by_the_clock(tmp_path, monkeypatch, budget, allowed, ticks):
    player, clock = exported(untrained(FOUR, **budget), tmp_path), itertools.count()
    fake = SimpleNamespace(perf_counter=lambda: next(clock) / 100)
    monkeypatch.setitem(type(player).search.__globals__, "time", fake)
    observation = {"board": [0] * 42, "mark": 1}
    assert player.act(observation, SIZE | {"actTimeout": allowed}) in range(7)
    assert next(clock) == ticks + 1 and gc.isenabled()
    assert player.act(observation, SIZE | {"actTimeout": 0}) in range(7)
    with pytest.raises(ValueError, match=r"plays only .* \(6, 7, 4\)"):
        player.act(observation, SIZE | {"inarow": 5})


def test_the_file_needs_only_numpy_and_beats_kaggles_negamax_from_both_seats(tmp_path):
    kaggle = pytest.importorskip("kaggle_environments")
    path = str(pl.kaggle.export(pl.AlphaZero.pretrained(FOUR), tmp_path / "submission.py"))
    code = f"""
import numpy, runpy, sys
before = set(sys.modules)
runpy.run_path({path!r})
loaded = {{name.split(".")[0] for name in sys.modules.keys() - before}}
assert loaded - sys.stdlib_module_names <= {{"numpy"}}
"""
    subprocess.run([sys.executable, "-I", "-c", code], check=True)
    for seat in (0, 1):
        random.seed(seat)
        end = kaggle.make("connectx").run([path, "negamax"][:: 1 - 2 * seat])[-1]
        assert [player.status for player in end] == ["DONE"] * 2 and end[seat].reward == 1


def test_what_the_file_cannot_hold_is_refused(tmp_path, monkeypatch):
    class Mine(pl.AlphaZero):
        pass

    plain, hooked, broken = (untrained(FOUR) for _ in range(3))
    hooked.network.register_forward_hook(lambda *given: None)
    next(broken.network.parameters()).data[0] = torch.nan
    monkeypatch.setattr(kaggle_export, "_WRITTEN", kaggle_export._WRITTEN - {"c_puct"})
    for agent, cause in [
        (pl.MCTS(), "give a pl.SevenRow or a pl.AlphaZero"),
        (Mine(network=plain.network, trained_on=repr(FOUR)), "no subclass"),
        (untrained(pl.Y(3)), r"plays Y\(size=3\)"),
        (replace(plain, rules="0" * 16), "other rules"),
        (untrained(FOUR, "resnet"), "only a built-in perceptron"),
        (hooked, "only a built-in perceptron"),
        (broken, "not all finite"),
        (replace(plain, c_puct=2), "has no c_puct="),
    ]:
        with pytest.raises(pl.InputError, match=cause):
            pl.kaggle.export(agent, tmp_path / "submission.py")
    assert not any(tmp_path.iterdir())
