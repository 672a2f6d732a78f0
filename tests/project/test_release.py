"""The promises of release 0.1.0: its names, and the files that it wrote."""

import json
import shutil
import subprocess
import sys
import warnings

import plylab as pl
import pytest
from release import pins

PINNED = json.loads((pins.HERE / "pinned.json").read_text())
FLAGS = {
    "": "--version",
    "lab": "--no-open",
    "reproduce": "--effort --check --exact-only --in-place",
    "hadron referee": "--seconds --games --host --port --size",
    "hadron player": "--agent --seed --host --port --size",
}


def test_every_name_is_there_and_takes_what_it_took():
    """Defaults may be spelled otherwise. The changelog has the options that are gone."""
    gone = {("EvilBot", "playout"), ("Tournament.ratings", "resamples")}
    today = pins.interface()
    for name, promised in PINNED["interface"].items():
        assert name in today
        if promised is None or name == "State":  # whose arguments are not for users
            continue
        old = [row[:2] for row in promised if (name, row[0]) not in gone]
        new, positional = [row[:2] for row in today[name]], [r for r in old if "POSI" in r[1]]
        assert new[: len(positional)] == positional and all(row in new for row in old), name
        added = [row for row in today[name] if row[:2] not in old]
        assert all(default is not None or "VAR" in kind for _, kind, default in added), name


@pytest.mark.parametrize("command", FLAGS)
def test_every_flag_is_there(command):
    text = subprocess.check_output([sys.executable, "-m", "plylab", *command.split(), "--help"])
    assert set(FLAGS[command].split()) <= set(text.decode().split())


@pytest.mark.parametrize("name", PINNED["runs"])
def test_a_run_opens_plays_and_resumes(tmp_path, name):
    (game, config), pinned = pins.RUNS[name], PINNED["runs"][name]
    folder = shutil.copytree(pins.HERE / name, tmp_path / name)
    with warnings.catch_warnings(action="ignore"):
        run = pl.load_run(folder)
        assert (len(run.log), run.seed) == (pinned["iterations"], 0)
        given = {name: value for name, value in vars(config).items() if value is not None}
        assert vars(run.config).items() >= given.items() and run.config.network == "mlp"
        scores = run.agent().analyze(game.start()).score.tolist()
        resumed = pl.train(game, config, folder=folder)
    assert scores == pytest.approx(pinned["scores"], abs=1e-3)
    assert resumed.log[: len(run.log)].equals(run.log)
    assert len(resumed.log) == config.iterations and resumed.log.loss.notna().all()
    assert resumed.agent(iteration=1).choose(game.start()) in game.start().legal_moves
