"""`pl.expert`: what it gives at once, what a preparation chooses, and what it keeps."""

import inspect
import re
import subprocess
import sys

import plylab as pl
import pytest
from helpers import cell, gallery
from plylab.fingerprint.library import reached_from
from plylab.learn.preparation import UNPREPARED, Preparation
from plylab.learn.tuning import Tuning

RACE = """
@pl.game
class Race:
    shape, moves = (1,), ("1", "2")
    def setup(self): return [0]
    def legal_moves(self, position, seat, out):
        out[0], out[1] = 0, 1
        return 2
    def play(self, position, seat, move):
        position[0] += move + 1
        return seat if position[0] >= 10 else pl.ONGOING
"""
INTERRUPT_IN_TRAINING = """
import glob, os, signal, time
while not glob.glob("**/weights-0002*", recursive=True):
    time.sleep(0.05)
os.kill(os.getppid(), signal.SIGINT)
"""
SMALL = pl.ConnectX(5, 6)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_at_once_it_is_a_shipped_network_or_else_mcts():
    folders = sorted(pl.AlphaZero.folder(pl.Cube()).parent.glob("alphazero-*"))
    assert len(folders) == 7
    for game in (pl.load_run(folder).game for folder in folders):
        agent, shipped = pl.expert(game, simulations=5), pl.AlphaZero.pretrained(game)
        assert (agent.trained_on, agent.simulations, agent.reuse) == (repr(game), 5, True)
        for option in ("c_puct", "prior_temperature", "rollouts"):
            assert getattr(agent, option) == getattr(shipped, option)
    assert pl.expert(SMALL) == pl.MCTS(seconds=0.1, rave=True, solve=True, reuse=True)


def test_a_solved_game_is_kept_until_its_rules_change(tmp_path, capsys):
    game = cell(RACE)["Race"]()
    agent = pl.expert(game, simulations=20, prepare=600)
    report = capsys.readouterr().out
    assert isinstance(agent, pl.Perfect) and agent.choose(game.start()) == "1"
    assert "The game is solved" in report and "fresh games against MCTS(simulations=20)" in report
    (path,) = tmp_path.rglob("expert.json")
    written = path.stat().st_mtime_ns
    assert pl.expert(game, simulations=20, prepare=600) == pl.expert(game) == agent
    assert report.endswith(capsys.readouterr().out) and path.stat().st_mtime_ns == written
    assert isinstance(pl.expert(cell(RACE.replace("10", "11"))["Race"]()), pl.MCTS)


def test_a_copy_of_the_preparation_runs_on_public_names(tmp_path):
    source = inspect.getsource(inspect.getmodule(Preparation))
    assert "plylab." not in source and set(re.findall(r"\bpl\.(\w+)", source)) <= set(pl.__all__)
    copy, clock = cell(source), {"simulations": 20}
    choice = copy["Preparation"](SMALL, clock, 0.01, 0, tmp_path).choose()
    assert copy["agent_of"](SMALL, choice, clock, tmp_path) == pl.expert(SMALL, **clock)


def test_a_stored_expert_depends_on_the_tuning_and_the_training():
    assert {"learn/tuning.py", "learn/trainer.py"} <= set(reached_from("plylab.learn.expert"))


def test_too_small_a_budget_gives_mcts_and_says_so(capsys):
    assert isinstance(pl.expert(SMALL, simulations=20, prepare=0.01), pl.MCTS)
    assert "too little time to tune. There was too little time to train" in capsys.readouterr().out


@pytest.mark.parametrize(("games", "is_clear"), [(4, False), (40, True)])
def test_tuned_settings_are_taken_only_for_a_clear_gain(tmp_path, monkeypatch, games, is_clear):
    test = pl.match(SMALL, [pl.MCTS(simulations=200), pl.Random()], games=games)
    assert test.summary().score.iloc[0] > 0.5
    found = Tuning({"exploration": 0.4}, pl.MCTS(exploration=0.4), None, test)
    monkeypatch.setattr(pl, "tune", lambda *_, **__: found)
    choice, _ = Preparation(SMALL, {"simulations": 20}, 300, 0, tmp_path).tuned()
    tuned = {"kind": "MCTS", "options": {"exploration": 0.4, "solve": True}}
    assert choice == (tuned if is_clear else UNPREPARED)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seconds": 1, "simulations": 5}, "two budgets"),
        ({"seconds": 0}, "seconds"),
        ({"prepare": -1}, "prepare"),
        ({"prepare": 1, "seed": "a"}, "seed"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, options, cause):
    with pytest.raises(pl.InputError, match=cause):
        pl.expert(SMALL, **options)
    assert not any(tmp_path.iterdir())


def test_a_damaged_choice_is_named_and_left(tmp_path):
    pl.expert(SMALL, simulations=20, prepare=0.01)
    (path,) = tmp_path.rglob("expert.json")
    path.write_text(edited := path.read_text().replace("true", "false"))
    with pytest.raises(pl.StoredFileError, match=r"expert\.json is damaged"):
        pl.expert(SMALL)
    assert path.read_text() == edited


@pytest.mark.slow
def test_an_interrupted_preparation_keeps_its_trials_and_iterations(tmp_path):
    def files(pattern):
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob(pattern)}

    game = gallery("Kalah")()
    with subprocess.Popen([sys.executable, "-c", INTERRUPT_IN_TRAINING]) as watcher:
        try:
            with pytest.raises(KeyboardInterrupt):
                pl.expert(game, simulations=20, prepare=40)
        finally:
            watcher.kill()
    finished = files("trial-*/games.csv") | files("weights-0001*")
    assert len(finished) > 2 and isinstance(pl.expert(game), pl.MCTS)
    agent = pl.expert(game, simulations=20, prepare=40)
    assert finished.items() <= files("*").items()
    assert repr(pl.expert(game, simulations=20)) == repr(agent)


@pytest.mark.slow
@pytest.mark.parametrize(("guided", "plain", "wins"), [(2, 2, True), (1, 10_000, False)])
def test_the_race_goes_to_the_stronger(tmp_path, guided, plain, wins):
    network = {"kind": "shipped", "options": {"simulations": guided}}
    search = {"kind": "MCTS", "options": {"simulations": plain}}
    plan = Preparation(pl.UltimateTicTacToe(), {}, 1e6, 0, tmp_path)
    assert plan.beats(network, search, "race") == wins
