"""What stand-ins can show of Windows, Colab and other ways to install."""

import os
import subprocess
import sys
import types

import pandas as pd
import plylab as pl
import pytest
from helpers import press, wait_until
from plylab import files
from plylab.search import uct_search

FOUR = pl.ConnectX()


def test_a_library_in_a_target_folder_is_no_code_of_the_users(tmp_path):
    for name in ("theirs", "mine"):
        (tmp_path / f"{name}.py").write_text("def f(): return 1")
    (tmp_path / "theirs-1.dist-info").mkdir()
    (tmp_path / "theirs-1.dist-info/RECORD").write_text("theirs.py,sha256=0,17\n")
    code = "from plylab.fingerprint.sources import is_users; import theirs, mine\n"
    code += "print(is_users(theirs.f), is_users(mine.f))"
    path = os.pathsep.join([str(tmp_path), *sys.path])
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": path}
    )
    assert printed.split() == [b"False", b"True"]


@pytest.mark.parametrize("refusals", [2, 99])
def test_a_file_that_another_program_holds_is_waited_for_and_then_named(
    workspace, monkeypatch, refusals
):
    pl.save_table(pd.DataFrame({"a": [1]}), "table.csv")
    replace, left = os.replace, [PermissionError(13, "Access is denied")] * refusals

    def as_on_windows(source, target):
        if left:
            raise left.pop()
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    monkeypatch.setattr(files, "PAUSES", (0, 0, 0))
    if refusals > 3:
        with pytest.raises(pl.StoredFileError, match=r"table\.csv cannot be written.*close any"):
            pl.save_table(pd.DataFrame({"a": [2]}), "table.csv")
    else:
        pl.save_table(pd.DataFrame({"a": [2]}), "table.csv")
    (path,) = (workspace / "figures").iterdir()
    assert pd.read_csv(path).a[0] == (1 if refusals > 3 else 2)


def test_where_memory_is_committed_a_tree_grows_and_finds_the_same(monkeypatch):
    agent = pl.MCTS(simulations=200_000)
    whole = agent.analyze(FOUR.start(), seed=0)
    assert pl.MCTS(seconds=1).search(FOUR.start()).arrays[0].nodes.nbytes > 10**8
    monkeypatch.setattr(uct_search, "MOST_RESERVED", 1 << 20)
    assert pl.MCTS(seconds=1).search(FOUR.start()).arrays[0].nodes.nbytes < 10**7
    assert agent.analyze(FOUR.start(), seed=0).equals(whole)


def test_on_colab_all_that_a_thread_did_is_sent_again_when_the_page_asks(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", types.ModuleType("google.colab"))
    board, sent = pl.Board(FOUR, ["human", pl.Random()]), []
    monkeypatch.setattr(board, "send", sent.append)
    monkeypatch.setattr(board, "send_state", lambda key=None: sent.append(key))
    press(board, "move", "4")
    press(board, "save", ["txt", False])
    wait_until(lambda: len(board.state.history) == 2 and not board._parts["working"])
    sent.clear()
    press(board, "poll")
    assert board._polls and sent[-2] == "_parts" and sent[-1]["name"].endswith(".txt")


def test_onnx_export_names_the_torch_that_it_needs(monkeypatch, tmp_path):
    import torch

    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.6.0"))
    with pytest.raises(pl.InputError, match=r"needs torch 2\.10"):
        pl.AlphaZero.pretrained(FOUR).export_onnx(FOUR, tmp_path / "net.onnx")
