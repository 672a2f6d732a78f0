"""Figures, tables and intervals on their way into a paper."""

import re
import shutil
import subprocess

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import plylab as pl
import pytest
from nbconvert import LatexExporter
from plylab.cli.main import main
from scipy import stats

TABLE = pd.DataFrame(
    {
        "games": [200.0, 1000.0],
        "score": [0.8912, 0.5],
        "low": [0.8404, 0.4691],
        "high": [0.9281, 0.5309],
        "elo": [365.2, -0.2],
        "elo_low": [288.6, -21.5],
        "elo_high": [np.inf, 21.5],
        "seconds": [0.000123, 0.000456],
        "rate": [1234.56, np.nan],
    },
    pd.Index(["RAVE ≥ 50%", "MCTS"], name="agent"),
)


def rows(workspace, table, **options):
    pl.save_table(table, "t", **options)
    lines = (workspace / "figures/t.tex").read_text().splitlines()
    return [line.removesuffix(r" \\").split(" & ") for line in lines if " & " in line]


def test_a_value_shares_a_column_with_its_interval_and_each_has_its_own_digits(workspace):
    head, first, second = rows(workspace, TABLE)
    assert head == ["agent", "games", "score", "elo", "seconds", "rate"]
    assert first[1:] == ["200", "0.89 (0.84--0.93)", r"365 (289 to $\infty$)", "0.000123", "1235"]
    assert second[1:] == ["1000", "0.50 (0.47--0.53)", "0 ($-$22 to 22)", "0.000456", "--"]
    assert pd.read_csv(workspace / "figures/t.csv", index_col=0).equals(TABLE)
    assert rows(workspace, TABLE, digits=3)[1][2::3] == ["0.891 (0.840--0.928)", "1234.560"]
    assert rows(workspace, TABLE, digits={"rate": 1})[1][2::3] == [first[2], "1234.6"]


def test_a_number_as_a_label_has_the_digits_that_it_needs(workspace):
    table = pd.DataFrame({0.5: [1, 2]}, pd.Index([0.1, 0.075], name="decay"))
    assert rows(workspace, table) == [["decay", "0.5"], ["0.1", "1"], ["0.075", "2"]]


def test_the_heads_take_one_row_unless_the_columns_have_a_name(workspace):
    table = pd.DataFrame({"n": [7]}, pd.MultiIndex.from_tuples([("a_b", 2)], names=[None, "n"]))
    assert rows(workspace, table) == [["", "n", "n"], [r"a\_b", "2", "7"]]
    named = table.droplevel(0).rename_axis(columns="size")
    assert rows(workspace, named) == [["size", "n"], ["n", ""], ["2", "7"]]


def test_a_slider_shows_the_digits_of_its_step():
    panel = pl.explore(lambda a=0.0, b=0.0: a + b, a=(0, 0.3, 0.005), b=(0.0, 5.0))
    assert [slider.readout_format for slider in panel.children[0].children] == [".3f", ".2f"]


def test_plain_bounds_go_to_the_column_that_lies_between_them(workspace):
    table = pd.DataFrame({"elo": [50.0], "games": [400], "low": [20.0], "high": [80.0]})
    assert rows(workspace, table) == [["elo", "games"], ["50 (20--80)", "400"]]
    assert rows(workspace, table.drop(columns="elo"))[1] == ["400", "20", "80"]


@pytest.mark.parametrize(
    "options",
    [{"label": "a"}, {"caption": "A", "label": "a}b"}, {"digits": {"x": 1}}, {"digits": -1}],
)
def test_a_bad_table_option_writes_nothing(workspace, options):
    with pytest.raises(pl.InputError):
        pl.save_table(TABLE, "t", **options)
    assert not (workspace / "figures").exists()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles_a_table(tmp_path):
    pl.save_table(TABLE, tmp_path / "t", caption=r"Won 50% of \all & more", label="tab:t")
    body = r"\usepackage{booktabs}\begin{document}\input{t}\end{document}"
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}" + body)
    command = ["pdflatex", "-halt-on-error", "paper"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    assert r"\newlabel{tab:t}" in (tmp_path / "paper.aux").read_text()


def test_a_caption_stays_text(workspace):
    pl.save_table(TABLE, "t", caption="50% & more", label="tab:t")
    text = (workspace / "figures/t.tex").read_text()
    assert r"\caption{50\% \& more}" in text and r"\label{tab:t}" in text


def test_redrawing_changes_no_byte(tmp_path, monkeypatch):
    for day in (1, 2):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(86_400 * day))
        pl.save_figure(pl.style.dots(TABLE), tmp_path / f"{day}")
    for kind in ("pdf", "png"):
        assert (tmp_path / f"1.{kind}").read_bytes() == (tmp_path / f"2.{kind}").read_bytes()
    plt.close("all")


@pytest.mark.parametrize(("width", "inches"), [("column", 3.3), ("page", 6.5), (4, 4)])
def test_a_figure_is_saved_at_a_width_and_left_as_it_was(tmp_path, width, inches):
    ax = pl.style.dots(TABLE)
    ax.set_title("A title that is a good deal longer than a column of a paper is wide")
    size = ax.figure.get_size_inches().tolist()
    pl.save_figure(ax, tmp_path / "f.png", width=width)
    picture = plt.imread(tmp_path / "f.png")
    assert picture.shape[1] == round(200 * inches)
    assert (picture[:, [0, -1]] == 1).all()  # nothing runs over the sides
    assert ax.figure.get_size_inches().tolist() == size
    plt.close(ax.figure)


def test_any_numbers_get_students_interval_and_scores_keep_theirs():
    ratings, losses = [-30, 12, 80, 41], [0.52, 0.55, 0.5]
    for values, options in ((ratings, {}), (losses, {"scores": False})):
        known = stats.ttest_1samp(values, 0).confidence_interval()
        assert pl.interval(values, **options).tolist() == pytest.approx([np.mean(values), *known])
    assert pl.interval(losses).equals(pl.interval(losses, scores=False))
    assert pl.interval(losses, scores=True).low < 0.1
    twice = pl.interval(ratings * 2, groups=[*"abcd"] * 2)
    assert twice.tolist() == pytest.approx(pl.interval(ratings).tolist())
    assert pl.interval([7]).tolist() == [7, -np.inf, np.inf]
    for values, options in ((ratings, {"scores": True}), ([1, np.nan], {}), ([], {})):
        with pytest.raises(pl.InputError):
            pl.interval(values, **options)


def test_curves_from_several_seeds_are_one_line_with_their_spread():
    runs = [
        {"seed": s, "x": x + s / 10, "loss": x + s / 10 + s} for s in range(3) for x in range(4)
    ]
    for table in (pd.DataFrame(runs), pd.DataFrame(runs).round({"x": 0}).drop(columns="seed")):
        ax = pl.style.band(table, "x", "loss")
        (line,), (shade,) = ax.lines, ax.collections
        x, y = line.get_xydata()[len(line.get_xdata()) // 2]
        assert (np.diff(line.get_xdata()) > 0).all()
        assert y == pytest.approx(x + 1, abs=0.11)
        edges = [point[1] for point in shade.get_paths()[0].vertices if point[0] == x]
        assert max(edges) - y == pytest.approx(stats.t.ppf(0.975, 2) / 3**0.5, rel=0.11)
    alone = pl.style.band(pd.DataFrame(runs), "x", "loss", by="seed")
    assert (len(alone.lines), len(alone.collections), alone.get_ylabel()) == (3, 0, "loss")
    plt.close("all")


NOTEBOOK = """import plylab as pl
pl.style.use()
state = pl.Y(3).position("B1")
display(state, pl.Board(state), pl.explore(lambda n=2: pl.Y(n).start().plot(), n=(1, 3)))"""


def test_a_notebook_becomes_a_page_for_no_network_and_pictures_for_latex(workspace):
    cells = [
        nbformat.v4.new_markdown_cell(
            r"[A](02_b.ipynb), [B](games/hex.py), [C](../docs/c.md), [D](#d), and $\sqrt{n}$."
        ),
        nbformat.v4.new_code_cell('EFFORT = "stored"', metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(NOTEBOOK, metadata={"jupyter": {"source_hidden": True}}),
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), "notebooks/01_a.ipynb")
    assert main(["reproduce", "--html"]) == 0
    page = (workspace / "build/01_a.html").read_text("utf-8")
    assert not re.search(r"<script|(src|href)=.?(https?:)?//|@import|url\(.?http", page)
    assert (page.count("<img"), page.count("<details>"), page.count("<msqrt>")) == (3, 1, 1)
    assert "Warning" not in page
    links = ["02_b.html", "../notebooks/games/hex.py", "../docs/c.md", "#d"]
    assert re.findall(r'<a href="(.*?)"', page) == links
    saved = nbformat.read(workspace / "build/01_a.ipynb", 4)
    saved.cells = saved.cells[1:]  # prose would need pandoc
    latex, files = LatexExporter().from_notebook_node(saved)
    assert sorted(name[-3:] for name in files["outputs"]) == ["pdf", "pdf", "png"]
    assert latex.count(r"\adjustimage{") == 3
