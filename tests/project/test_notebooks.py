"""The notebooks, from clean kernels."""

import shutil

import pytest
from helpers import ROOT
from plylab.cli.reproduce import _execute

FIRST, *OTHERS = sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize(
    "name", [FIRST, *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS)]
)
def test_a_quick_run_passes_and_writes_no_data(workspace, name):
    shutil.copytree(ROOT / "notebooks", workspace / "notebooks", dirs_exist_ok=True)
    passed, report = _execute(workspace / "notebooks" / name, "quick", workspace / "build")
    assert passed, report
    assert {path.name for path in workspace.iterdir()} == {"notebooks", "data", "build"}
    assert not any((workspace / "data").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["07_tournament.ipynb", "10_mcts_variants.ipynb"])
def test_ratings_are_saved_as_committed_on_another_processor(workspace, monkeypatch, name):
    for folder in ("notebooks", "data/results", "data/tournaments"):
        shutil.copytree(ROOT / folder, workspace / folder, dirs_exist_ok=True)
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Nehalem")
    passed, report = _execute(workspace / "notebooks" / name, "stored", workspace / "build")
    assert passed, report
    saved, committed = (
        {path.name: path.read_text() for path in root.glob(f"figures/{name[:2]}_*.csv")}
        for root in (workspace, ROOT)
    )
    assert saved and saved == committed
