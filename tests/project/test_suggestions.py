"""Each notebook with its "Things to try" applied, at a small size, and its sliders at their ends.

`suggestions/NN.toml` holds the edits of notebook NN, a table each:

    [[suggestion]]
    quote = "a phrase of the notebook's Things to try"
    replace = "code that stands once in the notebook"    # with `by`; or else:
    by = "the code to put in its place"
    append = "a new last cell, which may assert"
    shows = "text that some cell must then show"         # optional
    run = 2                                              # optional: for edits that conflict

The edits of a run are applied together.
"""

import inspect
import shutil
import tomllib

import nbformat
import pytest
from helpers import ROOT
from nbformat.v4 import new_code_cell
from plylab.cli.reproduce import _execute

RUNS = {}
for path in sorted((ROOT / "tests" / "suggestions").glob("*.toml")):
    for suggestion in tomllib.loads(path.read_text(encoding="utf-8"))["suggestion"]:
        RUNS.setdefault(f"{path.stem}-run{suggestion.pop('run', 1)}", []).append(suggestion)


def watch_panels():
    """A stand-in for `pl.explore`, and the list that it adds its panels to. In the kernel."""
    import plylab as pl

    panels = []

    def watched(function, /, **controls):
        panels.append(pl.explore(function, **controls))
        return panels[-1]

    return watched, panels


def drive(panel):
    """Set each control to its ends, then all at once; fail on an error shown. In the kernel."""
    import re

    def ends(control):
        if hasattr(control, "options"):
            return list(control.options)
        if hasattr(control, "min"):
            return [control.min, control.max]
        return [False, True] if isinstance(control.value, bool) else ["", control.value]

    def move(control, value):
        control.value = value
        settings = {each.description: each.value for each in controls}
        assert not re.match(r"\w+: ", output.value), f"{settings} shows {output.value}"

    controls, output = panel.children[0].children, panel.children[-1]
    values = {control: ends(control) for control in controls}
    for control in controls:
        for value in [*values[control], control.value]:
            move(control, value)
    for end in (0, -1):
        for control in controls:
            move(control, values[control][end])


def edited(run):
    """The notebook's name, and the notebook with a run's edits."""
    (path,) = (ROOT / "notebooks").glob(f"{run[:2]}_*.ipynb")
    notebook = nbformat.read(path, as_version=4)
    prose = " ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    things = " ".join(prose.partition("## Things to try")[2].split())
    for edit in RUNS[run]:
        assert edit.keys() - {"quote", "shows"} in ({"replace", "by"}, {"append"}), edit
        assert edit["quote"] in things
        if "append" in edit:
            notebook.cells.append(new_code_cell(edit["append"]))
            continue
        code = [cell for cell in notebook.cells if cell.cell_type == "code"]
        assert sum(cell.source.count(edit["replace"]) for cell in code) == 1, edit["replace"]
        for cell in code:
            cell.source = cell.source.replace(edit["replace"], edit["by"])
    return path.name, notebook


def shown(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    return "\n".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs)


@pytest.mark.parametrize("run", RUNS)
def test_the_edits_fit_their_notebook(run):
    edited(run)


def test_an_error_at_a_slider_s_end_is_noticed():
    import plylab as pl

    drive(pl.explore(lambda size=1: 1 / size, size=(1, 3)))
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        drive(pl.explore(lambda size=1: 1 / size, size=(0, 3)))


@pytest.mark.slow
@pytest.mark.parametrize("run", RUNS)
def test_the_things_to_try_and_the_sliders_work(workspace, run):
    name, notebook = edited(run)
    for cell in notebook.cells:
        cell.source = cell.source.replace("pl.explore(", "_explore(")
    first = f"{inspect.getsource(watch_panels)}\n_explore, _panels = watch_panels()"
    last = f"{inspect.getsource(drive)}\nfor _panel in _panels:\n    drive(_panel)"
    notebook.cells = [new_code_cell(first), *notebook.cells, new_code_cell(last)]
    shutil.copytree(ROOT / "notebooks", workspace / "notebooks", dirs_exist_ok=True)
    nbformat.write(notebook, workspace / "notebooks" / name)
    passed, report = _execute(workspace / "notebooks" / name, "quick", workspace / "build")
    assert passed, report
    text = shown(nbformat.read(workspace / "build" / name, as_version=4))
    for edit in RUNS[run]:
        assert edit.get("shows", "") in text
