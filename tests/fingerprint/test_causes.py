"""No stored result, kept match or run outlives plylab's code, a file or the environment."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import nbformat
import plylab as pl
import pytest
import torch
from helpers import ROOT, cell
from plylab.agents import baselines
from plylab.jit.cache import COMPILING

FOUR = pl.ConnectX()
CONFIG = pl.AlphaZeroConfig(iterations=1, games=4, width=8, simulations=4, opening=1, test_games=0)


@pytest.fixture
def stored(workspace, capsys):
    """Store the `experiment` of some source. Give its table, and what was printed."""

    def run(source, names=(), **parameters):
        function = cell(source, os=os, sys=sys, Path=Path, **dict(names))["experiment"]
        capsys.readouterr()
        return pl.stored("demo", function, **parameters), capsys.readouterr().out

    return run


def write(text):
    return lambda: Path("input.txt").write_text(text)


READERS = {
    "open": ("int(open('input.txt').read())", {}),
    "a path as a parameter": ("int(path.read_text())", {"path": Path("input.txt")}),
    "a library": ("int(np.loadtxt('input.txt'))", {}),
    "another thread": ("int(POOL(1).submit(lambda: open('input.txt').read()).result())", {}),
    "a library on another thread": ("int(POOL(1).submit(np.loadtxt, 'input.txt').result())", {}),
    "a suite": (
        "int(pl.match(pl.ConnectX(), [pl.Random()] * 2, games=2, start='input.txt').games.moves[0][0])",  # noqa: E501
        {},
    ),
    "an experiment within": (
        "pl.stored('inner', lambda: {'x': int(open('input.txt').read())}).x[0]",
        {},
    ),
}


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("reader", READERS)
def test_a_file_that_was_read_is_a_cause(stored, reader):
    expression, parameters = READERS[reader]
    source = (
        "from concurrent.futures import ThreadPoolExecutor as POOL\n"
        f"def experiment(path=None): return {{'x': {expression}}}"
    )
    seen = []
    for text in "1121":
        write(text)()
        table, printed = stored(source, **parameters)
        seen.append((table.x[0], printed.splitlines()[-1].split()[0]))
        assert ("Changed: the file input.txt" in printed) == (text == "2")
    assert seen == [(1, "Stored"), (1, "Loaded"), (2, "Stored"), (1, "Loaded")]


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        ("os.environ.get('DEPTH', '')", "the environment variable DEPTH"),
        ("os.getenv('DEPTH', '')", "the environment variable DEPTH"),
        ("'3' * os.path.exists('bots/3')", "whether bots/3 exists"),
        ("''.join(path.name for path in Path('bots').glob('*'))", "the list of files in bots"),
    ],
)
def test_the_environment_and_folders_are_causes(stored, monkeypatch, expression, named):
    source = f"def experiment(): return {{'x': '#' + {expression}}}"
    Path("bots").mkdir()
    assert stored(source)[0].x[0] == "#" and stored(source)[1].startswith("Loaded")
    monkeypatch.setenv("DEPTH", "3")
    Path("bots/3").touch()
    table, printed = stored(source)
    assert table.x[0] == "#3" and named in printed
    assert type(os.environ).__name__ == "_Environ" and os.stat in os.supports_fd


def test_a_secret_is_not_written_down(stored, workspace, monkeypatch):
    monkeypatch.setenv("TOKEN", "open sesame")
    stored("def experiment(): return {'x': len(os.environ['TOKEN'])}")
    assert not [path for path in workspace.rglob("*.json") if "sesame" in path.read_text()]


def test_what_an_experiment_writes_itself_is_no_cause(stored):
    source = """
import tempfile
def experiment():
    with open("log.txt", "a") as log:
        print("once more", file=log)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "x").write_text("4")
        pl.match(pl.ConnectX(), [pl.Random()] * 2, games=2, start=f"{folder}/x", folder=f"{folder}/m")
        return {"x": Path(folder, "x").read_text(), "games": len(pl.load_match(f"{folder}/m").games)}
"""  # noqa: E501
    assert [stored(source)[1].split()[0] for _ in range(2)] == ["Stored", "Loaded"]


def test_a_file_that_a_worker_reads_is_a_cause(stored):
    source = """
def bot(state, rng):
    return Path("input.txt").read_text() if not state.history else rng.choice(state.legal_moves)

def experiment(pool):
    games = pl.match(pl.ConnectX(), [bot, pl.Random()], games=2, executor=pool).games
    return {"first": games.moves[0][0]}
"""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for text in "12":
            write(text)()
            assert stored(source, pool=pool)[0]["first"][0] == text


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("sys.argv[-1]", "sys.argv"),
        ("importlib.import_module('mine')", "importlib.import_module"),
        ("import_module('mine')", "importlib.import_module"),
        ("__import__('mine')", "__import__"),
        ("sys.path.insert(0, 'bots')", "sys.path"),
        ("import subprocess", "subprocess"),
        ("from sys import argv", "sys.argv"),
        ("import os, sys; os.path.join(*sys.argv)", "sys.argv"),
        ("os.system('true')", "os.system"),
        ("from safetensors.numpy import load_file", "safetensors"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name_before_computing(stored, capsys, body, named):
    source = (
        "import importlib\nfrom importlib import import_module\n"
        f"def helper():\n    {body}\ndef experiment(): print('computing'), helper()"
    )
    with pytest.raises(pl.InputError, match=f"`helper` uses {named}"):
        stored(source)
    assert "computing" not in capsys.readouterr().out


DUEL = """
def experiment():
    return pl.match(pl.ConnectX(), [pl.Greedy(), pl.Random()], games=4).summary().iloc[0]
"""


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (pl.Greedy, "_preference", lambda *_: 0),
        (pl.Greedy, "pick", lambda self, state, seed: state.legal()[0]),
        (baselines, "WINS", -200),
        (pl, "elo", lambda score: 0),
    ],
)
def test_a_patch_of_plylab_is_refused_by_name(stored, monkeypatch, owner, name, value):
    stored(DUEL)
    monkeypatch.setattr(owner, name, value, raising=False)
    with pytest.raises(pl.InputError, match=rf"{name}.*has been replaced"):
        stored(DUEL)


def test_a_run_that_trained_on_outdates_a_result_that_loaded_it(stored):
    source = "def experiment(): return {'x': pl.AlphaZero.load('run').value(pl.Y(3).start())[0]}"
    pl.train(pl.Y(3), CONFIG, folder="run")
    before = stored(source)[0].x[0]
    run = pl.train(pl.Y(3), replace(CONFIG, iterations=2), folder="run")
    table, printed = stored(source)
    assert "the file run/run.json" in printed
    assert before != table.x[0] == run.agent().value(pl.Y(3).start())[0]


def test_a_result_that_trains_loads_without_its_run(stored):
    source = "def experiment(): return pl.train(pl.Y(3), CONFIG, folder='run').log[['loss']]"
    stored(source, {"CONFIG": CONFIG})
    shutil.rmtree("run")
    assert stored(source, {"CONFIG": CONFIG})[1].startswith("Loaded")
    causes = pl.load_result("demo").attrs["causes"]
    assert "code learn/trainer.py" in causes and "code agents/hyperion.py" not in causes


def test_an_outdated_result_is_explained_first_and_stays(stored, workspace):
    source = "SCALE = 2\ndef helper(): return 1\ndef experiment(seed):\n"
    source += "    print('computing')\n    return {'x': SCALE * helper()}"
    stored(source, seed=0, effort="full")
    before = {path: path.read_bytes() for path in workspace.glob("data/results/*")}
    for edited, seed, named in [
        (source.replace("= 2", "= 3"), 0, "`SCALE`"),
        (source.replace("= 2", "= 3").replace("return 1", "return 5"), 0, "`helper`"),
        (source.replace("= 2", "= 3").replace("return 1", "return 5"), 1, "`seed=`"),
    ]:
        first, second, _ = stored(edited, seed=seed, effort="full")[1].splitlines()
        assert f"Changed: {named}. It was last computed on 20" in first and " in 0 s" in first
        assert second == "computing"
    assert {path: path.read_bytes() for path in workspace.glob("data/results/*")} == before
    newest = pl.load_result("demo")
    assert newest.x[0] == 15 and newest.attrs["parameters"] == {"seed": 1}
    assert newest.attrs["function"] == "experiment" and "plylab" in newest.attrs["versions"]
    assert [pl.load_result(path).x[0] for path in before] == [2, 2]
    with pytest.raises(pl.StoredFileError, match="no result 'dome'"):
        pl.load_result("dome")


def test_only_a_file_that_the_manifest_names_is_removed(stored, workspace):
    source = "import time\ndef experiment(): return {'x': time.perf_counter_ns()}"
    stored(source, effort="full")
    (mine := workspace / "data/results/demo.annotated.csv").write_text("mine")
    stored(source, effort="full")
    assert mine.read_text() == "mine" and len(list(mine.parent.iterdir())) == 3


def test_a_stopped_experiment_reuses_no_case_from_an_older_file(stored):
    source = "def experiment(case): return {'x': 6 // (int(Path('input.txt').read_text()) - case)}"
    write("2")()
    with pytest.raises(ZeroDivisionError):
        stored(source, case=[1, 2])
    write("4")()
    assert stored(source, case=[1, 2])[0].x.tolist() == [2, 3]


def test_no_case_is_reused_that_had_an_older_file_through_a_cache(stored):
    source = """
import functools
@functools.cache
def read(): return int(Path("input.txt").read_text())
def experiment(case): return {"x": 12 // (read() - case)}
"""
    write("3")()
    with pytest.raises(ZeroDivisionError):
        stored(source, case=[1, 2, 3])
    write("4")()
    assert stored(source, case=[1, 2, 3])[0].x.tolist() == [4, 6, 12]


def test_a_cached_property_is_renewed_and_a_ufunc_with_a_constant_refused(stored):
    source = """
import functools
class Book:
    @functools.cached_property
    def first(self): return int(Path("input.txt").read_text())
book = Book()
book.first
def experiment(): return {"x": book.first}
"""
    for text in "12":
        write(text)()
        assert stored(source)[0].x[0] == int(text)
    source = "import numba\nW = 1\nscaled = numba.vectorize(lambda x: x * W)\n"
    with pytest.raises(pl.InputError, match="scaled` keeps its constants"):
        stored(source + "def experiment(): return {'x': scaled(1)}")


def test_a_file_that_is_made_only_if_missing_is_a_cause(stored):
    source = """
def experiment():
    if not os.path.exists("input.txt"):
        Path("input.txt").write_text("1")
    return {"x": int(Path("input.txt").read_text())}
"""
    assert [stored(source)[1].split()[0] for _ in range(2)] == ["Stored", "Loaded"]
    write("9")()
    assert stored(source)[0].x[0] == 9


@pytest.mark.parametrize(
    "body",
    [
        "torch.save(seed, 'best.pt'); x = torch.load('best.pt')",
        "x = pl.load_result('other').x[0]",
        "import os, sys; x = os.path.basename(sys.version)",
        "from mybot import score; x = score()",
    ],
)
def test_an_ordinary_experiment_loads_the_second_time(stored, workspace, monkeypatch, body):
    pl.stored("other", lambda: {"x": 1})
    Path("mybot.py").write_text("import sys\ndef score(): return 1\ndef main(): print(sys.argv)")
    monkeypatch.syspath_prepend(workspace)
    monkeypatch.delitem(sys.modules, "mybot", raising=False)
    source = f"import torch\ndef experiment(seed):\n    {body}\n    return {{'x': x}}"
    stored(source, seed=[0, 1])
    assert stored(source, seed=[0, 1])[1].startswith("Loaded")


def test_training_on_several_threads_is_no_patch_of_plylab(stored):
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        pl.train(pl.Y(3), CONFIG, folder="run")
        assert stored("def experiment(): return {'x': 1}")[0].x[0] == 1
    finally:
        torch.set_num_threads(before)


def test_a_picture_is_no_cause(stored):
    source = (ROOT / "notebooks/games/kalah.py").read_text()
    source += "def experiment(): return {'x': len(Kalah().moves)}"
    stored(source)
    assert stored(source.replace("#c89f6c", "#000000"))[1].startswith("Loaded")


def test_quick_numbers_never_reach_figures(workspace):
    def experiment(games):
        return {"games": games}

    quick = pl.stored("demo", experiment, games=8, effort="quick")
    with pytest.raises(pl.InputError, match=r"not saved.*quick.*demo"):
        pl.save_table(quick, "table")
    table = pl.stored("demo", experiment, games=400)
    pl.save_table(table, "table")
    pl.save_table(table.assign(games=8), "table", effort="quick")  # a notebook's own quick numbers
    with pytest.raises(pl.InputError, match="restart the kernel"):
        pl.save_table(table.assign(games=8), "table")
    assert "400" in (workspace / "figures/table.csv").read_text()


def test_a_kept_match_goes_on_with_no_other_file(workspace):
    source = "def bot(state, rng): return state.legal_moves[int(Path('input.txt').read_text())]"
    agents = [cell(source, Path=Path)["bot"], pl.Random()]
    write("0")()
    pl.match(FOUR, agents, games=2, folder="kept")
    write("-1")()
    with pytest.raises(pl.StoredFileError, match=r"the file input\.txt"):
        pl.match(FOUR, agents, games=4, folder="kept")
    write("0")()
    assert len(pl.match(FOUR, agents, games=4, folder="kept").games) == 4


def test_a_kept_match_plays_a_compiled_helper_as_it_now_reads(workspace):
    source = """
import numba
SIDE = 0
@numba.njit
def side(): return SIDE
def bot(state, rng): return state.legal_moves[side()]
"""
    names = cell(source)
    names["side"]()
    names["SIDE"] = -1
    agents = [names["bot"], pl.Random()]
    assert pl.match(FOUR, agents, games=2, folder="kept").games.moves[0][0] == "7"
    names["SIDE"] = 0
    with pytest.raises(pl.StoredFileError, match="'bot' has changed"):
        pl.match(FOUR, agents, games=4, folder="kept")


def test_a_run_goes_on_with_no_other_file(workspace):
    source = """
def loss(network, batch):
    return network(batch["features"])[1].sum() * int(Path("input.txt").read_text())
"""
    options = {"folder": "run", "loss": cell(source, Path=Path)["loss"]}
    write("1")()
    pl.train(pl.Y(3), CONFIG, **options)
    write("2")()
    with pytest.raises(pl.StoredFileError, match=r"the file input\.txt"):
        pl.train(pl.Y(3), replace(CONFIG, iterations=2), **options)


# From here on, plylab itself is edited: in a copy, which a new process imports.


@pytest.fixture
def checkout(workspace):
    class Checkout:
        package = shutil.copytree(ROOT / "lib/plylab", workspace / "lib/plylab")

        def edit(self, file, old, new):
            text = (self.package / file).read_text()
            assert old in text
            (self.package / file).write_text(text.replace(old, new))

        def run(self, *arguments):
            changes = {"PYTHONPATH": str(self.package.parent), "PYTHONDONTWRITEBYTECODE": "1"}
            done = subprocess.run(
                [sys.executable, *arguments], env=os.environ | changes, capture_output=True
            )
            return (done.stdout + done.stderr).decode().replace(COMPILING, "")

    shutil.rmtree(Checkout.package / "agents/__pycache__", ignore_errors=True)
    return Checkout()


SCRIPT = """
import plylab as pl

def attempt(call, *args, **options):
    try:
        call(*args, **options)
        print("went on")
    except pl.InputError as error:
        print(error)

def duel(name):
    return pl.match(pl.ConnectX(), [getattr(pl, name)(), pl.Random()], games=200).summary().iloc[0]

for name in ("Greedy", "SevenRow"):
    print(name, round(pl.stored(name, duel, name=name).score[0]))
attempt(pl.match, pl.ConnectX(), [pl.SevenRow(), pl.Random()], games=2, folder="kept")
"""


def test_an_edit_of_one_agent_outdates_only_what_reaches_it(checkout):
    Path("script.py").write_text(SCRIPT)
    assert "SevenRow 1\n" in checkout.run("script.py")
    checkout.edit("agents/seven_row.py", "[column, 0] > out[best", "[column, 0] < out[best")
    checkout.edit("agents/baselines.py", '"""The fixed', '# A remark.\n"""Our fixed')
    printed = checkout.run("script.py")
    assert "Computing SevenRow again. Changed: plylab's agents/seven_row.py." in printed
    assert "SevenRow 0\n" in printed and "Loaded data/local/Greedy" in printed
    assert "the agent 'SevenRow' has changed" in printed and len(pl.load_match("kept").games) == 2


def test_an_edit_that_the_kernel_has_not_loaded_is_refused(checkout):
    code = """
import plylab as pl
pl.Greedy()
with open("lib/plylab/agents/baselines.py", "a") as file:
    file.write("WIN = 0")
pl.stored("demo", lambda: {"x": 1})
"""
    assert "agents/baselines.py has changed since plylab was imported" in checkout.run("-c", code)


def test_no_run_or_row_goes_on_under_edited_rules_of_ours(checkout):
    game = pl.ConnectX(3, 4, 3)
    pl.train(game, CONFIG, folder="run")
    pl.match(game, [pl.Random()] * 2, games=4, folder="kept")
    older = shutil.copytree("run", "older")
    manifest = pl.load_run(older)._files
    manifest.causes, manifest.provenance["versions"]["plylab"] = {}, "0.2.0"
    manifest.commit(0)
    wide_win = "self.inarow:\n            return "
    checkout.edit("games/connectx.py", wide_win + "seat", wide_win + "1 - seat")
    code = SCRIPT.partition("def duel")[0] + (
        f"game, config = pl.{game!r}, pl.{replace(CONFIG, iterations=2)!r}\n"
        "for folder in ('run', 'older'): attempt(pl.train, game, config, folder=folder)\n"
        "attempt(pl.match, game, [pl.Random()] * 2, folder='kept')\n"
        "attempt(pl.Board, pl.load_match('kept').games.query('ending == \"win\"').iloc[0])\n"
        "attempt(pl.load_match('kept').lost_by, 'Random')"
    )
    run, old_run, match, *replays = checkout.run("-c", code).splitlines()
    assert "games/connectx.py" in run and "played by other rules" in old_run
    assert "games/connectx.py" in match
    assert [line.startswith("this game was played under other") for line in replays] == [True] * 2


NOTEBOOK = """
import shutil, plylab as pl

def moves(agent):
    player, line = getattr(pl, agent)(), pl.ConnectX().position("4 4 3 3 5").line()
    return {"moves": " ".join(player.choose(state, seed=0) for state in line)}

def noisy():
    print("played again")
    return {"score": pl.Hyperion().analyze(pl.Cube().start()).score.max() > 0, "low": 0, "high": 1}

pl.stored("exact", moves, agent=["SevenRow", "Greedy"], effort=EFFORT)
pl.stored("noisy", noisy, effort=EFFORT, exact=False)
folder = "../data/tournaments/duel"
_ = pl.tournament(pl.ConnectX(), [pl.RuleBased(), pl.Random()], games=4, folder=folder)
"""


@pytest.mark.slow
def test_results_are_carried_over_a_change_only_if_it_alters_no_number(checkout, workspace):
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(NOTEBOOK)])
    notebook.metadata.update(metadata)
    nbformat.write(notebook, workspace / "notebooks/01_x.ipynb")

    def reproduce(*options):
        return checkout.run("-m", "plylab", "reproduce", *options)

    def shipped():
        paths = [*workspace.glob("data/results/*"), *workspace.glob("data/tournaments/*/[!.]*")]
        return {path.name: path.read_bytes() for path in paths}

    assert "ran in" in reproduce("--effort", "full")
    before = shipped()
    checkout.edit("agents/baselines.py", "WINS, BLOCKS = 200, 100", "WINS, BLOCKS = 300, 100")
    checkout.edit("arena/schedule.py", "MOST_GAMES = 10_000_000", "MOST_GAMES = 20_000_000")
    assert "run `plylab reproduce --carry`" in reproduce("--check")
    about = json.loads((path := workspace / "data/results/exact.json").read_text())
    about["causes"]["code agents/merged.py"] = "0"  # a file that has since gone
    path.write_text(json.dumps(about))
    printed = reproduce("--carry")
    assert "merged.py" not in path.read_text()
    assert "Carried over: 3." in printed and "To be played again" not in printed
    after = shipped()
    assert all((after[name] == before[name]) == name.endswith(".csv") for name in before)
    assert json.loads(after["noisy.json"])["carried"]["sample"] == "none"
    assert "ran in" in reproduce("--check")

    checkout.edit("agents/hyperion.py", "import numpy as np", "import numpy as np\nUNUSED = 1")
    assert "To be played again: noisy" in reproduce("--carry")
    before = shipped()
    for file, old, new, cause in [
        ("agents/baselines.py", "        return run\n", "        return -run\n", "the rows of"),
        (
            "agents/baselines.py",
            "return state.legal()",
            "return state.legal()[::-1]",
            "the games of",
        ),
    ]:
        checkout.edit(file, old, new)
        printed = reproduce("--carry")
        assert f"no longer gives {cause}" in printed and "Nothing was carried over" in printed
        assert shipped() == before
        checkout.edit(file, new, old)
