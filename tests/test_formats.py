"""Results and runs of each format open with the call that made them."""

import json
import shutil
import warnings
from dataclasses import dataclass, field

import pandas as pd
import plylab as pl
import pytest
from formats import loose, samples
from plylab.networks import checkpoints
from plylab.store import recipes, shelf
from release import pins

LOOSE = json.loads((loose.HERE / "loose.json").read_text())


def format_of(path):
    return json.loads(path.read_text())["format"]


def test_the_recipes_of_format_1_are_the_releases():
    today = {
        name: recipes.loose_recipe(loose.center, {"value": value})
        for name, value in loose.values().items()
    }
    assert today == LOOSE


def test_a_new_option_counts_in_format_1_only_where_it_is_set():
    @dataclass(frozen=True, kw_only=True, repr=False)
    class Zenith(pl.Zenith):
        __module__ = "plylab.elsewhere"
        option: int = field(default=0, repr=False)

    old, unset, used = (
        recipes.loose_recipe(print, {"agent": agent})
        for agent in (pl.Zenith(), Zenith(), Zenith(option=1))
    )
    assert old == unset != used


@pytest.mark.parametrize("place", ["results", "local"])
def test_a_result_of_format_1_says_so_until_it_is_computed_again(workspace, capsys, place):
    folder = shutil.copytree(pins.HERE / "results", workspace / "data" / place)
    if place == "local":
        recipe = json.loads((folder / "duel.json").read_text())["recipe"]
        (folder / "duel.json").rename(folder / f"duel-{recipe}.json")
    old = pins.stored_result()
    printed = capsys.readouterr().out
    assert printed.startswith("Loaded") and "looser check" in printed
    pins.stored_result(effort="full")
    assert format_of(workspace / "data/results/duel.json") == 2
    capsys.readouterr()
    pd.testing.assert_frame_equal(pins.stored_result(), old)
    printed = capsys.readouterr().out
    assert printed.startswith("Loaded") and "looser check" not in printed


def test_a_result_of_format_1_opens_where_the_fingerprint_refuses(workspace, capsys, monkeypatch):
    def refuse(*values):
        raise pl.InputError("it cannot see through `stream`")

    monkeypatch.setattr(shelf, "fingerprint", refuse)
    shutil.copytree(pins.HERE / "results", workspace / "data/results")
    assert len(pins.stored_result()) == 3 and "stream" in capsys.readouterr().out
    with pytest.raises(pl.InputError, match="stream"):
        pins.stored_result(effort="full")


def test_a_run_of_format_1_says_so_where_it_has_the_users_code(tmp_path):
    (game, config), folder = pins.RUNS["stopped"], tmp_path / "run"
    shutil.copytree(pins.HERE / "stopped", folder)
    for call in (pl.load_run, lambda path: pl.train(game, config, folder=path), pl.AlphaZero.load):
        with pytest.warns(UserWarning, match="looser check"):
            call(folder)
    assert format_of(folder / "run.json") == checkpoints.FORMAT
    with warnings.catch_warnings(action="error", category=UserWarning):
        pl.AlphaZero.load(pins.HERE / "finished")


def test_a_setting_that_a_run_lacks_has_its_default_and_an_unknown_one_is_refused(tmp_path):
    (game, config), folder = pins.RUNS["stopped-dqn"], tmp_path / "run"
    shutil.copytree(pins.HERE / "stopped-dqn", folder)
    manifest = checkpoints.read_manifest(folder)
    del manifest.config["discount"]
    checkpoints.commit(folder, manifest, {}, [])
    assert pl.load_run(folder).config == config
    assert not pl.train(game, config, folder=folder).partial
    manifest = checkpoints.read_manifest(folder)
    manifest.config["later"] = 1
    checkpoints.commit(folder, manifest, {}, [])
    with pytest.raises(pl.StoredFileError, match="later: upgrade"):
        pl.train(game, config, folder=folder)


def test_a_result_of_format_2_opens(workspace, capsys):
    shutil.copytree(samples.HERE / "results-2", workspace / "data/results")
    table, printed = samples.result(), capsys.readouterr().out
    assert printed.startswith("Loaded data/results/sample.json") and "looser" not in printed
    assert table.to_dict("list") == samples.result(effort="quick").to_dict("list")


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_run_of_format_2_opens_and_resumes(tmp_path):
    folder = shutil.copytree(samples.HERE / "run-2", tmp_path / "run")
    run = pl.load_run(folder, network=samples.Linear)
    assert run.partial and run.config == samples.CONFIG
    resumed, unbroken = samples.train(folder), samples.train(tmp_path / "unbroken")
    assert resumed.log[:1].equals(run.log)
    assert resumed.log.loss.tolist() == pytest.approx(unbroken.log.loss.tolist(), rel=1e-3)
    assert resumed.agent().choose(samples.Race().position("2 1")) == "2"


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_run_of_format_3_opens_and_resumes(tmp_path):
    folder = shutil.copytree(samples.HERE / "run-3", tmp_path / "run")
    run = pl.load_run(folder)
    assert run.partial and run.stages == (1, 3) and set(run.inputs) == {"weights", "loss", "games"}
    resumed, unbroken = samples.study(folder), samples.study(tmp_path / "unbroken")
    assert resumed.log[:2].equals(run.log) and resumed.games().equals(unbroken.games())
    assert resumed.log.loss.tolist() == pytest.approx(unbroken.log.loss.tolist(), rel=1e-3)
