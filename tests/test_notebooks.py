"""Every notebook, from a clean kernel, at a small size."""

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
