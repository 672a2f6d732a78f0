"""Names and paths stay what the user meant: in tables, in charts and on disk."""

from pathlib import PurePosixPath

import matplotlib.pyplot as plt
import pandas as pd
import plylab as pl
from plylab.cli.main import main


def test_whatever_prints_as_text_is_escaped(tmp_path):
    odd = [("a_b", "5%"), ["c_d"], PurePosixPath("=e_f"), pl.MCTS(max_nodes=9), None, -0.5]
    labels = pd.Index([PurePosixPath("row_1"), *"bcdef"], name=("x_y", 1))
    table = pd.DataFrame({PurePosixPath("g%"): odd}, labels)
    table["kind"] = pd.Categorical([PurePosixPath("h_i")] * 6)
    pl.save_table(table, tmp_path / "t")
    latex = (tmp_path / "t.tex").read_text()
    assert latex.count("_") == latex.count(r"\_") == 12
    assert latex.count("%") == latex.count(r"\%") == 2
    assert "& -- &" in latex and "& -0.500 &" in latex
    assert ",'=e_f," in (tmp_path / "t.csv").read_text()


def test_a_legend_holds_every_name():
    names = ["_base", "$x$", "_"]
    table = pd.DataFrame({"who": names, "n": 1, "score": 0.5, "low": 0.4, "high": 0.6})
    ax = pl.style.band(table, "n", by="who")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == names
    assert len(ax.legend(title="again").get_texts()) == 3
    plt.close(ax.figure)


def test_a_tilde_is_the_home_folder(workspace, monkeypatch):
    home, game = workspace / "home", pl.ConnectX()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    assert pl.kaggle.export(pl.SevenRow(), "~/x.py") == home / "x.py"
    (home / "set.csv").write_text("moves,1,2,3,4,5,6,7\n44,1,0,0,0,0,0,0\n")
    assert pl.read_positions("~/set.csv", game) == [game.position("44")]
    assert len(pl.grade(pl.kaggle.load("~/x.py"), "~/set.csv").positions) == 1
    pl.save_table(pd.DataFrame({"a": [1]}), "~/t.csv")
    pl.save_figure(plt.Figure(), "~/f.png")
    assert main(["lab", "~/work", "--no-open"]) == 0
    assert {path.name for path in home.iterdir()} >= {"t.csv", "f.png", "work"}
    assert not list(workspace.rglob("~"))
