"""The shape of `lib/`, beside the layers, which import-linter holds."""

import ast
import inspect
import os
import subprocess
import sys
from importlib import import_module

import plylab as pl
import pytest
from helpers import ROOT

LIB = ROOT / "lib"
TREES = {
    ".".join(path.relative_to(LIB).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in LIB.rglob("*.py")
    if path.stem != "__init__"
}


def imports(tree):
    """Each module of plylab's that is imported at run time, with the name taken from it."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("plylab."):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                home = getattr(getattr(import_module(node.module), alias.name, 0), "__module__", 0)
                yield (whole, None) if whole in TREES else (home or node.module, alias.name)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            yield from imports(node)


def part(module):
    return module.split(".")[1]


def test_each_file_in_agents_holds_a_public_player_that_reads_no_layout():
    public = [getattr(pl, name) for name in pl.__all__] + [pl.kaggle.Negamax]
    players = {p.__module__ for p in public if isinstance(p, type) and issubclass(p, pl.Agent)}
    files = {module for module in TREES if part(module) == "agents"}
    assert files == players - {pl.Agent.__module__}
    for module in files:
        nodes = (node for node in ast.walk(TREES[module]) if isinstance(node, ast.Subscript))
        assert not [node for node in nodes if ast.unparse(node.value).endswith("position")], module


def test_no_module_uses_a_private_name_of_another():
    libraries = {
        "_asdict",
        "_fields",
        "_replace",
        "_current_frames",
        "_getframe",
        "_parameters",
        "_buffers",
    }
    libraries |= {
        "_repr_html_",
        "_set",  # Agent's, which a subclass calls on a copy of itself
        "_can_compile",
        "_getvalue",
        *("_cache", "_ensure_finalized", "_final_module", "_rebuild", "_reduce", "_unique_ids"),
        "_modules",
        "_forward_hooks",
        "_forward_pre_hooks",
    }
    for module, tree in TREES.items():
        used = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
        own = {node.attr for node in used if ast.unparse(node.value) in ("self", "super()")}
        own |= {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
        own |= {ast.unparse(n.target) for n in ast.walk(tree) if isinstance(n, ast.AnnAssign)}
        names = {node.attr for node in used} - own - libraries
        names |= {name for _, name in imports(tree) if name}
        assert not {name for name in names if name[0] == "_" and name[:2] != "__"}, module


def test_what_modules_share_has_a_docstring():
    shared = set()
    for tree in TREES.values():
        taken = set(imports(tree))
        attributes = {ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Attribute)}
        for module, name in taken:
            short = module.rpartition(".")[2] + "."
            used = [name] if name else [a[len(short) :] for a in attributes if a.startswith(short)]
            shared |= {(module, name) for name in used}
    bare = [
        f"{module}.{node.name}"
        for module, tree in TREES.items()
        for node in tree.body
        if (module, getattr(node, "name", None)) in shared and not ast.get_docstring(node)
        if "overload" not in map(ast.unparse, node.decorator_list)
    ]
    assert not bare, " ".join(bare)


def test_an_editor_sees_a_type_and_a_docstring_for_every_name(tmp_path):
    things = [getattr(pl, name) for name in pl.__all__]
    assert all(inspect.getdoc(thing) for thing in things if not isinstance(thing, int))
    lines = "".join(f"reveal_type(pl.{name})\n" for name in pl.__all__)
    (tmp_path / "use.py").write_text(f"import plylab as pl\n{lines}")
    options = ["--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    report = subprocess.run(
        [sys.executable, "-m", "mypy", *options, "use.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(LIB)},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert report.count("Revealed type") == len(pl.__all__)
    assert 'is "Any"' not in report


@pytest.mark.parametrize("name", ["MCTS", "kit"])
def test_a_name_loads_only_what_it_needs(name):
    code = (
        f"import sys, plylab; assert 'numpy' not in sys.modules; plylab.{name}; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "deap", "dask", "pandas", "matplotlib", "ipywidgets"} & set(loaded)
