"""The package, its environment, its notebooks and its docs."""

import json
import os
import re
import subprocess
import sys
import tomllib
from functools import partial

import nbformat
import plylab as pl
import pytest
import yaml
from helpers import ROOT, cell
from packaging.requirements import Requirement
from plylab.cli.main import main

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [page for page in PAGES[2:] if page.stem not in ("architecture", "performance")]


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *arguments], check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def test_the_two_lists_of_packages_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    renamed = {
        re.sub("^pytorch", "torch", line).replace("-base", "").replace("-core", "")
        for line in conda + pip["pip"]
    }
    assert renamed - {"pip", "python=3.12"} == {
        *(line for line in project["dependencies"] if ";" not in line and "torch" not in line),
        *extras["dask"],
        *extras["onnx"],
    }


@pytest.mark.parametrize(
    ("package", "refused", "allowed"),
    [
        ("ipykernel", ["7.0.0", "7.0.1"], ["6.17.1", "7.4.0"]),
        ("ipywidgets", ["7.6.0"], ["7.7.1", "8.1.0"]),
        ("numba", ["0.69.0"], ["0.61.2", "0.68.0"]),
        ("torch", ["2.1.2"], ["2.2.2", "2.11.0"]),
        ("onnxscript", ["0.3.0"], ["0.5.4"]),
    ],
)
def test_versions_that_do_not_work_are_excluded(package, refused, allowed):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = project["dependencies"] + project["optional-dependencies"]["onnx"]
    versions = next(line.specifier for line in map(Requirement, lines) if line.name == package)
    assert list(versions.filter(refused + allowed)) == allowed


def test_a_search_loads_nothing_heavy():
    search = "pl.MCTS(simulations=300).choose(pl.ConnectX().position('343434'))"
    code = f"import sys, plylab as pl; pl.match; print({search}, *sys.modules)"
    move, *loaded = python("-c", code).split()
    assert move == "3"
    assert not {"torch", "deap", "distributed", "bitbully", "matplotlib"} & set(loaded)


def test_every_public_name_exists_and_is_in_the_reference():
    reference = (ROOT / "docs/reference.md").read_text()
    for name in pl.__all__:
        assert getattr(pl, name) is not None
        assert re.search(rf"`(@?pl\.)?{name}\b", reference), name


def test_the_readmes_example_runs(workspace):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    exec(example, {})
    assert any((workspace / "figures").glob("*.pdf"))


@pytest.mark.slow
@pytest.mark.parametrize("page", EXAMPLES, ids=lambda path: path.stem)
def test_the_example_that_a_page_begins_with_runs(page, workspace, monkeypatch):
    brief = partial(pl.AlphaZeroConfig, iterations=1, games=8, simulations=8)
    monkeypatch.setattr(pl, "AlphaZeroConfig", brief)
    examples = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert examples
    cell("\n".join(examples if page.stem in ("guide", "tuning") else examples[:1]))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_committed_notebooks_are_run_still_and_public(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in code)
    assert "jupyter.widget" not in path.read_text()
    assert not [
        output for cell in code for output in cell.outputs if output.get("name") == "stderr"
    ]
    assert not re.search(
        r"\._[a-z]|from plylab|import plylab\.", "\n".join(cell.source for cell in code)
    )


def test_figures_holds_what_the_notebooks_save_and_no_more():
    cells = [cell for path in NOTEBOOKS for cell in nbformat.read(path, 4).cells]
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    kinds = {"figure": ("pdf", "png"), "table": ("csv", "tex")}
    calls = re.findall(r'pl\.save_(figure|table)\(.*?"(\d\d_\w+)"', code, re.DOTALL)
    saved = {f"{name}.{suffix}" for kind, name in calls for suffix in kinds[kind]}
    assert {path.name for path in (ROOT / "figures").glob("[0-9][0-9]_*")} == saved


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_a_page_s_links_and_pictures_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], path


def test_the_installed_wheel_works_outside_the_checkout(tmp_path):
    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    python(
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        tmp_path / "site",
        *tmp_path.glob("*.whl"),
    )
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    code = "import plylab as pl; pl.AlphaZero.pretrained(pl.Y(7)), pl.Board; print(pl.__file__)"
    assert python("-c", code, **elsewhere).startswith(str(tmp_path / "site"))
    edited = tmp_path / "work/notebooks" / NOTEBOOKS[0].name
    python("-m", "plylab", "lab", "work", "--no-open", **elsewhere)
    assert edited.read_bytes() == NOTEBOOKS[0].read_bytes()
    assert sorted(os.listdir(tmp_path / "work/data/results")) == sorted(
        os.listdir(ROOT / "data/results")
    )
    assert not pl.load_tournament(tmp_path / "work/data/tournaments/cube-seed-7").partial
    edited.write_text("mine")
    assert "Kept your" in python("-m", "plylab", "lab", "work", "--no-open", **elsewhere)
    assert edited.read_text() == "mine"


@pytest.fixture
def other_kernel(tmp_path, monkeypatch):
    """The user has a python3 kernel of their own, and our environment is not activated."""
    (folder := tmp_path / "jupyter/kernels/python3").mkdir(parents=True)
    spec = {"argv": [str(tmp_path / "no-python")], "display_name": "theirs", "language": "python"}
    (folder / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    for variable in ("JUPYTER_PREFER_ENV_PATH", "CONDA_PREFIX"):
        monkeypatch.setenv(variable, "")  # so that it is restored
        monkeypatch.delenv(variable)


def test_lab_starts_our_own_python(workspace, other_kernel, monkeypatch):
    def launch(*command):
        raise SystemExit(python("-m", "jupyter_client.kernelspecapp", "list", "--json"))

    monkeypatch.setattr(os, "execv", launch)
    monkeypatch.setattr(subprocess, "call", launch)
    with pytest.raises(SystemExit) as launched:
        main(["lab", "."])
    assert json.loads(launched.value.code)["kernelspecs"]["python3"]["resource_dir"].startswith(
        sys.prefix
    )


def test_reproduce_reports_a_failure(workspace, other_kernel, capfd):
    cells = [nbformat.v4.new_code_cell("raise ValueError(EFFORT)")]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata=metadata), workspace / "notebooks/01_x.ipynb"
    )
    assert main(["reproduce", "1", "--effort", "quick"]) == main(["reproduce", "02"]) == 1
    printed = capfd.readouterr()
    assert "unencrypted" not in printed.err and "without encryption" not in printed.err
    assert "ValueError: quick" in printed.out and "no notebook 02" in printed.err
