"""Results and runs of each format open with the call that made them."""

import json
import shutil

import plylab as pl
import pytest
from formats import samples
from plylab.networks import checkpoints
from release import pins


def format_of(path):
    return json.loads(path.read_text())["format"]


@pytest.mark.parametrize("place", ["results", "local"])
def test_a_result_of_format_1_opens_by_name_and_is_never_taken_for_todays(workspace, capsys, place):
    folder = shutil.copytree(pins.HERE / "results", workspace / "data" / place)
    if place == "local":
        recipe = json.loads((folder / "duel.json").read_text())["recipe"]
        (folder / "duel.json").rename(folder / f"duel-{recipe}.json")
    old, before = pl.load_result("duel"), {path: path.read_bytes() for path in folder.iterdir()}
    assert old.to_dict("list") == json.loads((pins.HERE / "pinned.json").read_text())["table"]
    assert old.attrs["format"] == 1 and old.attrs["versions"]["plylab"] == "0.1.0"
    pins.stored_result(effort="full")
    assert "Computing duel again. Changed: plylab itself" in capsys.readouterr().out
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_run_of_format_1_goes_on_in_the_newest(tmp_path):
    (game, config), folder = pins.RUNS["stopped"], tmp_path / "run"
    shutil.copytree(pins.HERE / "stopped", folder)
    assert pl.train(game, config, folder=folder).game == game
    assert format_of(folder / "run.json") == checkpoints.RUN.format


def test_a_setting_that_a_run_lacks_has_its_default_and_an_unknown_one_is_refused(tmp_path):
    (game, config), folder = pins.RUNS["stopped-dqn"], tmp_path / "run"
    shutil.copytree(pins.HERE / "stopped-dqn", folder)
    manifest = checkpoints.Checkpoints.read(folder)
    del manifest.config["discount"]
    manifest.commit(0)
    assert pl.load_run(folder).config == config
    assert not pl.train(game, config, folder=folder).partial
    manifest = checkpoints.Checkpoints.read(folder)
    manifest.config["later"] = 1
    manifest.commit(0)
    with pytest.raises(pl.StoredFileError, match="later: upgrade"):
        pl.train(game, config, folder=folder)


@pytest.mark.parametrize("version", [2, 3])
def test_a_result_of_a_later_format_opens(workspace, version):
    table = pl.load_result(samples.HERE / f"results-{version}" / "sample.json")
    assert table.attrs["format"] == version and table.attrs["parameters"]["seed"] == [0, 1]
    assert table.to_dict("list") == samples.result(effort="quick").to_dict("list")


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_run_of_format_2_opens_and_resumes(tmp_path):
    folder = shutil.copytree(samples.HERE / "run-2", tmp_path / "run")
    run = pl.load_run(folder, network=samples.Linear)
    assert run.partial and run.config == samples.CONFIG
    resumed = samples.train(folder)
    assert resumed.log[:1].equals(run.log)
    assert not resumed.partial and resumed.log.loss.notna().all()
    assert resumed.agent().choose(samples.Race().position("2 1")) == "2"


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("version", [3, 4])
def test_a_run_of_a_later_format_opens_and_resumes(tmp_path, version, monkeypatch):
    folder = shutil.copytree(samples.HERE / f"run-{version}", tmp_path / "run")
    monkeypatch.setattr(pl, "__version__", "a later one")
    run = pl.load_run(folder)
    assert run.partial and run.stages == (1, 3) and set(run.inputs) == {"weights", "loss", "games"}
    resumed = samples.study(folder)
    assert [each["iteration"] for each in checkpoints.Checkpoints.read(folder).upgrades] == [3]
    assert resumed.log[:2].equals(run.log) and resumed.games().iteration.nunique() == 3
    assert not resumed.partial and resumed.log.loss.notna().all()
