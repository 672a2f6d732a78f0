import json
import re

import pandas as pd
import plylab as pl
import pytest
from helpers import ROOT, cell
from plylab.store import manifest, result_files

SOURCE = """
def helper(size):
    return SCALE * size

def experiment(size, seed):
    print("computing")
    return {"value": helper(size) / 3, "moves": "0044", "note": ""}
"""


def run(capsys, source=SOURCE, scale=2, **options):
    """The result, and how many cases were computed for it."""
    function = cell(source, SCALE=scale)["experiment"]
    table = pl.stored("demo", function, **{"size": [1, 2], "seed": 0} | options)
    return table, capsys.readouterr().out.count("computing")


def files(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]
    return {path: path.read_bytes() for path in paths}


def test_a_result_is_loaded_while_all_that_it_depends_on_is_the_same(workspace, capsys):
    first, computed = run(capsys, effort="full")
    assert computed == 2
    assert first.to_dict("list") == {
        "size": [1, 2],
        "value": [2 / 3, 4 / 3],
        "moves": ["0044"] * 2,
        "note": [""] * 2,
    }
    shipped = files(workspace / "data/results")
    again, computed = run(capsys, SOURCE.replace("SCALE * size", "(SCALE*size)  # a remark"))
    assert computed == 0 and again.equals(first)
    for change in ({"seed": 1}, {"scale": 3}, {"source": SOURCE.replace("* size", "+ size")}):
        assert [run(capsys, **change)[1], run(capsys, **change)[1]] == [2, 0]
    assert run(capsys, seed=2, effort="full")[1] == 2
    assert files(workspace / "data/results") == shipped
    assert run(capsys, effort="full")[1] == 2


def test_quick_writes_nothing(workspace, capsys):
    assert run(capsys, effort="quick")[1] == 2
    assert not any((workspace / "data").iterdir())


def test_a_stopped_experiment_stores_nothing_and_resumes(workspace, capsys, monkeypatch):
    source = SOURCE.replace(
        "    print", "    import os\n    assert size < 2 or 'MORE' in os.environ\n    print"
    )
    with pytest.raises(AssertionError):
        run(capsys, source, effort="full")
    assert capsys.readouterr().out.count("computing") == 1 and not files(workspace / "data/results")
    monkeypatch.setenv("MORE", "3")
    assert run(capsys, source, effort="full")[1] == 1


def test_a_crash_while_writing_leaves_the_old_result(workspace, capsys, monkeypatch):
    first, _ = run(capsys, effort="full")
    path, write = workspace / "data/results/demo.json", manifest.write_whole
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            manifest, "write_whole", lambda to, data: 1 / 0 if to == path else write(to, data)
        )
        result_files.write(path, pd.DataFrame({"other": [1]}), {})
    assert run(capsys)[0].equals(first)


@pytest.mark.parametrize("pattern", ["*.csv", "*.json"])
def test_a_damaged_file_is_named_and_left_alone(workspace, capsys, pattern):
    run(capsys, effort="full")
    (path,) = (workspace / "data/results").glob(pattern)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert run(capsys)[1] == 0  # Windows line ends are no damage
    path.write_bytes(path.read_bytes()[:-9])
    before = files(workspace)
    with pytest.raises(pl.StoredFileError, match=f"{path.name} is damaged"):
        run(capsys)
    assert files(workspace) == before


@pytest.mark.parametrize(
    "save",
    [
        bytes.rstrip,
        lambda text: text + b"\n \n,,\n",
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: text.replace(b",", b";"),
        lambda text: re.sub(rb"([^,\n]+)", rb'"\1"', text),
    ],
)
def test_a_result_that_was_saved_again_opens_the_same(workspace, save):
    table = pl.stored("again", lambda x: {"third": x / 3, "text": "é a"}, x=[1, 2])
    (path,) = (workspace / "data/local").glob("*.csv")
    path.write_bytes(save(path.read_bytes()))
    assert pl.load_result("again").equals(table)


def test_a_later_format_is_refused(workspace, capsys):
    run(capsys, effort="full")
    (workspace / "data/results/demo.json").write_text(json.dumps({"format": 4}))
    with pytest.raises(pl.StoredFileError, match="upgrade"):
        run(capsys)


@pytest.mark.parametrize(("exact", "near", "far"), [(True, "0.5", "0.51"), (False, "0.6", "0.8")])
def test_the_check_fails_when_the_code_gives_other_rows(
    workspace, capsys, monkeypatch, exact, near, far
):
    source = """
def experiment(size, seed):
    import os
    score = float(os.readlink("score"))  # an input that nothing follows
    return {"score": score, "low": score - 0.1, "high": score + 0.1}
"""

    def set_score(text):
        (workspace / "score").unlink(missing_ok=True)
        (workspace / "score").symlink_to(text)

    set_score("0.5")
    run(capsys, source, effort="full", exact=exact)
    monkeypatch.setenv("PLYLAB_CHECK", "all")
    set_score(near)
    run(capsys, source, exact=exact)
    with pytest.raises(pl.StoredFileError, match="other code or parameters"):
        run(capsys, source, exact=exact, seed=1)
    set_score(far)
    cause = "the code no longer gives" if exact else "may be the code, chance, or the machine"
    with pytest.raises(pl.StoredFileError, match=cause):
        run(capsys, source, exact=exact)


def test_every_shipped_result_opens():
    paths = list((ROOT / "data/results").glob("*.json"))
    assert paths
    for path in paths:
        about = result_files.read_about(path)
        assert len(result_files.read(path)[1]) == sum(case["rows"] for case in about["cases"])
