import os
import signal
from pathlib import Path

import hypothesis
import matplotlib
import pytest

matplotlib.use("agg")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run two at a time
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a process, and so what it has compiled. Notebooks fill the gaps."""
    for item in items:
        if item.path.stem != "test_notebooks":
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture
def pons():
    """The folder of Pascal Pons's test positions, which are not ours to ship."""
    folder = Path(os.environ.get("PLYLAB_PONS", Path(__file__).parents[2] / "shared" / "pons"))
    if not folder.is_dir():
        pytest.skip("set PLYLAB_PONS to a folder with Pons's positions")
    return folder


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty working folder, with `notebooks` and `data` in it."""
    for name in ("notebooks", "data"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path
