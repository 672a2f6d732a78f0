"""A Kaggle agent is treated as Kaggle treats it, wherever it plays."""

import json
import pickle
import shutil
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from types import ModuleType

import plylab as pl
import pytest
from helpers import wait_until

FOUR = pl.ConnectX()
# It fails unless it has seen each turn of its own seat once, from the start of one game.
FORGETFUL = """
import notes
steps = []

def agent(observation):
    from notes import steps as noted
    steps.append(observation.step)
    notes.steps.append(observation.step)
    assert steps == noted == list(range(observation.mark - 1, observation.step + 1, 2)), steps
    return observation.board.index(0)
"""
COUNTER = "calls = []\ndef agent(o):\n    calls.append(0)\n    return len(calls) - 1\n"


def submit(folder, source, **helpers):
    """Write and load a submission. In a helper's name, a double underscore is a slash."""
    for name, text in {"main": source, **helpers}.items():
        path = folder / f"{name.replace('__', '/').replace('/init', '/__init__')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return pl.kaggle.load(folder / "main.py")


@pytest.fixture
def forgetful(tmp_path):
    return submit(tmp_path / "bot", FORGETFUL, notes="steps = []")


@pytest.mark.parametrize("kind", ["threads", "processes", "dask"])
def test_each_game_and_seat_gets_a_fresh_run(forgetful, tmp_path, kind):
    shutil.rmtree(tmp_path / "bot")  # as on a worker that lacks the files
    with ExitStack() as stack:
        if kind == "dask":
            distributed = pytest.importorskip("distributed")
            client = distributed.Client(processes=False, n_workers=1, dashboard_address=None)
            pool = stack.enter_context(client).get_executor(pure=False)
        elif kind == "processes":
            pool = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
        else:
            pool = stack.enter_context(ThreadPoolExecutor(4))
        with pytest.warns(UserWarning, match="deterministic"):
            match = pl.match(FOUR, [forgetful, forgetful], games=20, executor=pool)
    assert match.games.reason.tolist() == [""] * 20


def test_games_in_lockstep_with_a_network_share_no_run(forgetful):
    network = pl.AlphaZero.pretrained(FOUR, simulations=2)
    with pytest.warns(UserWarning, match="deterministic"):
        match = pl.match(FOUR, [forgetful, network], games=6)
    assert match.games.reason.tolist() == [""] * 6


def test_evolution_and_tournaments_run_it_afresh(forgetful):
    small = {"population": 3, "generations": 1, "games": 4, "finalists": 1, "playoff_games": 4}
    assert len(pl.evolve(FOUR, opponents=[forgetful], **small).log) == 1  # a forfeit raises
    played = pl.tournament(FOUR, [forgetful, pl.Random()], games=4, opening=0)
    assert played.games.reason.tolist() == [""] * 4


def test_single_positions_share_no_run(tmp_path):
    agent = submit(tmp_path, COUNTER)
    (tmp_path / "set.csv").write_text("moves,1,2,3,4,5,6,7\n" + "44,1,0,0,0,0,0,0\n" * 3)
    assert pl.grade(agent, tmp_path / "set.csv").positions.move.tolist() == ["1"] * 3
    assert [agent.choose(FOUR.start()) for _ in range(2)] == ["1", "1"]


def test_on_a_board_a_run_lasts_until_the_game_goes_back(tmp_path):
    board = pl.Board(FOUR, ["human", submit(tmp_path, COUNTER)])
    session = board._session

    def replies(count):
        """The agent plays column n on its run's nth call."""
        for _ in range(count):
            board.play(7 - len(board.state.history) // 2 % 2)
            wait_until(lambda: board.state.player == 0)
            yield board.state.history[-1]

    assert list(replies(2)) == ["1", "2"]
    for keep in (session.toggle, partial(session.step, "first"), partial(session.step, "last")):
        keep()
    session.toggle()
    assert list(replies(1)) == ["3"]
    for back in (board.undo, board.new_game, partial(board.load, "3333")):
        back()
        assert list(replies(2)) == ["1", "2"]
    session.go(session.end.line()[6])  # a move from here begins a variation
    assert list(replies(1)) == ["1"]
    board.new_game()
    assert list(replies(1)) == ["1"]
    session.toggle()
    for move in "44":  # the second is in the agent's place
        board.play(move)
    session.toggle()
    assert list(replies(1)) == ["1"]


def test_on_a_board_a_cancelled_run_is_not_asked_again(tmp_path, monkeypatch):
    gate = ModuleType("gate")
    gate.reached, gate.open = threading.Event(), threading.Event()
    monkeypatch.setitem(sys.modules, "gate", gate)
    source = COUNTER.replace("    return", "    gate.reached.set(), gate.open.wait()\n    return")
    board = pl.Board(FOUR, [submit(tmp_path, "import gate\n" + source), "human"])
    wait_until(gate.reached.is_set)
    board._session.toggle()
    gate.open.set()
    board._session.toggle()
    wait_until(lambda: board.state.history)
    assert board.state.history == ("1",)


@pytest.mark.parametrize(
    ("source", "helpers"),
    [
        ("import aid\ndef agent(o): return aid.COLUMN", {"aid": "COLUMN = {}"}),
        ("def agent(o):\n import aid\n return aid.COLUMN", {"aid": "COLUMN = {}"}),
        (
            "from aid import *\ndef agent(o): return COLUMN",
            {"aid__init": "from .inner import COLUMN", "aid__inner": "from deep import *"}
            | {"deep": "COLUMN = {}"},
        ),
        ("from aid import inner\ndef agent(o): return inner.COLUMN", {"aid__inner": "COLUMN = {}"}),
        (
            "import pickle\nit = pickle.loads(b'caid\\nCOLUMN\\n.')\ndef agent(o): return it",
            {"aid": "COLUMN = {}"},
        ),
        (
            "import importlib\ndef agent(o): return importlib.import_module('aid').column()",
            {"aid": "import numba\n@numba.njit\ndef column(): return {}"},
        ),
        (
            "import aid, random\nrandom.random()\ndef agent(o): return aid.COLUMN",
            {"aid": "COLUMN = {}", "random": "raise ValueError"},
        ),
    ],
    ids=["top", "late", "package", "namespace", "pickle", "numba", "library first"],
)
def test_helpers_of_one_name_stay_apart(tmp_path, monkeypatch, source, helpers):
    own, path = ModuleType("aid"), list(sys.path)
    monkeypatch.setitem(sys.modules, "aid", own)
    if "pickle" in source:
        monkeypatch.delitem(sys.modules, "aid")
    before = sys.modules.get("aid")
    agents = [
        submit(tmp_path / str(n), source, **{k: text.format(n) for k, text in helpers.items()})
        for n in (2, 5)
    ]
    assert [agent.choose(FOUR.start()) for agent in agents * 2] == ["3", "6"] * 2
    assert (sys.modules.get("aid"), sys.path) == (before, path)
    assert not {"deep", "aid.inner"} & set(sys.modules)


def test_the_agent_is_its_text_and_not_its_place(tmp_path):
    source = "import aid\ndef agent(o): return aid.COLUMN\n"
    first = submit(tmp_path / "a", source, aid="COLUMN = 1\n", unused="1")
    assert first == submit(tmp_path / "b", source.replace("\n", "\r\n"), aid="COLUMN = 1\n")
    assert first == pickle.loads(pickle.dumps(first))
    assert first != submit(tmp_path / "b", source.replace("COLUMN", "COLUMN + 1"))
    edited = submit(tmp_path / "a", source, aid="COLUMN = 2\n")
    assert first != edited
    assert [agent.choose(FOUR.start()) for agent in (first, edited)] == ["2", "3"]


def test_a_missing_module_or_an_exit_is_named(tmp_path):
    for source, message in [("import absent", "No module named 'absent'"), ("exit(3)", "Exit: 3")]:
        with pytest.raises(pl.InputError, match=message):
            submit(tmp_path, source)


SPY = """
import copy, json

def act(observation, configuration):
    seen, given = copy.deepcopy(observation), copy.deepcopy(configuration)
    assert (seen.board, seen["mark"]) == (observation["board"], observation.mark)
    assert not hasattr(given, "__raw_path__")
    with open(given["__raw_path__"] + ".log", "a") as log:
        print(json.dumps([seen, given]), file=log)
    return seen.board.index(0)
"""


def test_it_is_told_what_kaggle_tells_it(tmp_path):
    kaggle = pytest.importorskip("kaggle_environments")
    agent, log = submit(tmp_path, SPY), tmp_path / "main.py.log"
    kaggle.make("connectx", {"rows": 2, "columns": 3, "inarow": 3}).run([str(log)[:-4]] * 2)
    theirs = list(map(json.loads, log.read_text().splitlines()))
    log.unlink()
    state = pl.ConnectX(2, 3, 3).start()
    while not state.is_over:
        state = state.play(agent.choose(state))
    assert list(map(json.loads, log.read_text().splitlines())) == theirs


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("source", "warning"),
    [
        ("def act(o, *, depth=3): return depth", None),
        ("def act(o, **options): return 3", None),
        ("def act(o, c, depth=3): return depth", None),
        ("def act(): return 3", None),
        ("class Bot:\n def __call__(self, o, c): return 3\nact = Bot()", None),
        ("class Bot:\n def __call__(self, o): return 3\nact = Bot()", "with 2 arguments"),
        ("def act(*args): return 2 + args[0].mark", "with 0 arguments"),
        ("import numpy\ndef act(o): return numpy.int64(3)", "type int64.*int.column."),
    ],
)
def test_what_fails_on_kaggle_gets_a_warning(tmp_path, source, warning):
    kaggle = pytest.importorskip("kaggle_environments")
    agent = submit(tmp_path, source)
    with pytest.warns(UserWarning, match=warning) if warning else ExitStack():
        assert agent.choose(FOUR.start()) == "4"
    steps = kaggle.make("connectx").run([str(tmp_path / "main.py"), lambda: 0])
    assert (steps[1][0].action == 3) == (warning is None)
