"""Interrupt, a kill and a second writer: nothing cut off passes for whole."""

import os
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import plylab as pl
import pytest
from formats.samples import Linear, Race
from helpers import cell, wait_until
from plylab.jobs import running

GAME = pl.Y(3)
CONFIG = pl.AlphaZeroConfig(iterations=3, games=4, width=8, simulations=4, opening=1, test_games=0)
EXPERIMENT = """
import os, signal, time

def press(*_):
    try:
        os.remove("press")
    except FileNotFoundError:
        return
    os.kill(os.getpid(), signal.SIGINT)
    for _ in range(1000):
        time.sleep(0.01)

def agent(state, rng):
    press()
    return state.legal_moves[0]

def careless():
    try:
        press()
    except BaseException:
        pass

def experiment(case):
    print("computing", case)
    if case == 2 and os.access("armed", os.F_OK):  # which, unlike os.path.exists, is no cause
        os.rename("armed", "press")
    CALL
    return {"whole": True}
"""
SMALL = {"population": 3, "generations": 2, "games": 2, "playoff_games": 2}
CALLS = {
    "match": "pl.match(GAME, [agent, pl.Random()], games=8)",
    "tournament": "pl.tournament(GAME, [agent, pl.Random()], games=8)",
    "evolve": "pl.evolve(pl.ConnectX(), opponents=[pl.Random()], on_progress=press, **SMALL)",
    "train": "pl.train(GAME, CONFIG, folder=f'runs/{case}', on_progress=press)",
    "code that swallows Interrupt": "careless()",
}


def python(code, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-uc", code, *map(str, arguments)], **pipes)


def stop(progress):
    raise KeyboardInterrupt


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("call", CALLS)
def test_interrupt_drops_the_unfinished_case_and_stops_the_cell(workspace, capsys, call):
    names = cell(EXPERIMENT.replace("CALL", CALLS[call]), GAME=GAME, CONFIG=CONFIG, SMALL=SMALL)

    def run(effort):
        return pl.stored("demo", names["experiment"], case=[1, 2, 3], effort=effort)

    def computed():
        lines = capsys.readouterr().out.splitlines()
        return [int(line[-1]) for line in lines if line.startswith("computing")]

    def results():
        return {path: path.read_bytes() for path in workspace.glob("data/results/*")}

    for effort in ("quick", "full"):
        (workspace / "armed").touch()
        with pytest.raises(KeyboardInterrupt):
            run(effort)
        assert computed() == [1, 2] and not results()
    assert run("full").case.tolist() == [1, 2, 3] and computed() == [2, 3]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if call != "train":  # whose runs are finished
        before = results()
        (workspace / "armed").touch()
        with pytest.raises(KeyboardInterrupt):
            run("full")
        assert results() == before


@pytest.mark.parametrize("play", [pl.match, pl.tournament])
def test_interrupt_ends_a_loop_of_matches(workspace, play):
    agent, ended = cell(EXPERIMENT.replace("CALL", ""))["agent"], []
    with pytest.raises(KeyboardInterrupt, match=r"pl\.interrupted"):
        for seed in range(3):
            ended.append(play(GAME, [agent, pl.Random()], games=1000, seed=seed))
            (workspace / "press").touch()
    assert len(ended) == 1 and pl.interrupted().partial and not ended[0].partial


def test_an_older_part_is_not_taken_for_that_of_a_call_which_had_not_begun():
    class Slow(pl.Agent):
        def check(self, game):
            raise KeyboardInterrupt

    for agents, left in (([pl.Random()] * 2, True), ([Slow(), pl.Random()], False)):
        with pytest.raises(KeyboardInterrupt):
            pl.match(GAME, agents, games=10**5, on_progress=stop)
        assert (pl.interrupted() is not None) == left


def test_interrupt_waits_for_the_end_of_an_import(workspace, monkeypatch):
    (workspace / "slow_library.py").write_text(
        "import _thread, time\n_thread.interrupt_main()\ntime.sleep(0.2)\nWHOLE = True"
    )
    monkeypatch.syspath_prepend(workspace)

    def network(sizes):
        import slow_library  # noqa: F401

        return Linear(sizes)

    class Lazy:
        def __fingerprint__(self):
            return None

        def __call__(self, sizes):
            return network(sizes)

    config = replace(CONFIG, iterations=50, opening=0)
    with pytest.raises(KeyboardInterrupt):
        pl.train(Race(), config, folder="run", network=Lazy())
    assert sys.modules.pop("slow_library").WHOLE


def test_an_interrupted_evolution_shows_that_it_is_partial():
    with pytest.raises(KeyboardInterrupt):
        pl.evolve(pl.ConnectX(), opponents=[pl.Random()], on_progress=stop, **SMALL)
    part = pl.interrupted()
    whole = pl.evolve(pl.ConnectX(), opponents=[pl.Random()], **SMALL)
    assert part.partial and "Partial" in repr(part) and len(part.log) == 1
    assert not whole.partial and "Partial" not in repr(whole)


def test_an_interrupted_run_shows_that_it_is_partial(tmp_path):
    folder = tmp_path / "run"
    with pytest.raises(KeyboardInterrupt):
        pl.train(GAME, CONFIG, folder=folder, on_progress=stop)
    part = pl.interrupted()
    for run in (part, pl.load_run(folder)):
        assert run.partial and "Partial" in repr(run) and "1 of 3" in repr(run)
    for take in (
        part.agent,
        lambda: pl.AlphaZero.load(folder),
        lambda: part.export(tmp_path / "x"),
    ):
        with pytest.warns(UserWarning, match="Partial.* 1 of its 3 iterations"):
            take()
    with warnings.catch_warnings(action="error", category=UserWarning):
        whole = pl.train(GAME, CONFIG, folder=folder, on_progress=lambda run: run.agent())
        whole.agent()
    assert not whole.partial and "Partial" not in repr(whole)


def test_interrupt_ends_an_endless_loop_and_leaves_a_pool_usable():
    threads, once = set(), threading.Lock()

    def endless(batch):
        threads.add(threading.current_thread())
        if once.acquire(blocking=False):
            os.kill(os.getpid(), signal.SIGINT)
        while True:
            pass

    with pytest.raises(KeyboardInterrupt):
        running.run_all(endless, range(9), None)
    wait_until(lambda: not any(thread.is_alive() for thread in threads))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        once.release()
        with pytest.raises(KeyboardInterrupt):
            running.run_all(endless, range(9), pool)
        assert running.run_all(list, range(9), pool) == list(range(9))


def test_an_agent_that_cannot_be_stopped_lets_the_interpreter_exit():
    code = """
import os, signal, threading, plylab as pl
signal.signal(signal.SIGINT, signal.default_int_handler)
once = threading.Lock()

def stubborn(state, rng):
    if once.acquire(blocking=False):
        os.kill(os.getpid(), signal.SIGINT)
    while True:
        try:
            threading.Event().wait()
        except BaseException:
            pass

try:
    pl.match(pl.Y(3), [stubborn, pl.Random()], games=4)
finally:
    print("over")
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert done.stdout == "over\n"


WRITER = """
import plylab as pl

class Keyboard:
    def __fingerprint__(self): return None
    def read(self): return input()

keyboard = Keyboard()

def experiment(case):
    print("computing", case)
    return {"answer": keyboard.read()}

print(*pl.stored("demo", experiment, case=[1, 2]).answer)
"""


def test_a_second_writer_of_a_result_waits_and_then_loads(workspace):
    with python(WRITER) as first:
        assert first.stdout.readline() == "computing 1\n"
        with python(WRITER) as second:
            assert second.stdout.readline().startswith("Waiting for another kernel")
            assert first.communicate("a\nb\n")[0].endswith("a b\n")
            printed = second.communicate("c\nd\n")[0]
    assert printed.startswith("Loaded") and printed.endswith("a b\n")
    assert not list(workspace.rglob("*.partial"))


def test_a_killed_writer_of_a_result_leaves_its_cases_and_no_lock(workspace):
    with python(WRITER) as first:
        print("a", file=first.stdin, flush=True)
        assert [first.stdout.readline() for _ in "12"] == ["computing 1\n", "computing 2\n"]
        first.kill()
    printed = python(WRITER).communicate("b\n", timeout=120)[0]
    assert printed.startswith("computing 2\nStored") and printed.endswith("a b\n")


def test_a_second_writer_of_a_run_is_refused_until_the_first_is_killed(tmp_path):
    code = f"""
import sys, plylab as pl
pl.train(pl.{GAME!r}, pl.{CONFIG!r}, folder=sys.argv[1], on_progress=lambda run: input("held\\n"))
"""
    with python(code, tmp_path) as first:
        assert first.stdout.readline() == "held\n"
        with pytest.raises(pl.StoredFileError, match="being written by another kernel"):
            pl.train(GAME, CONFIG, folder=tmp_path)
        assert len(pl.load_run(tmp_path).log) == 1
        first.kill()
    assert len(pl.train(GAME, CONFIG, folder=tmp_path).log) == 3


@pytest.fixture
def read_only(monkeypatch):
    """Make a folder read-only, also for an administrator, whom permissions do not bind."""
    folders, touch = [], Path.touch

    def refuse(path, *arguments, **options):
        if path.parent in folders:
            raise PermissionError(13, "Permission denied")
        return touch(path, *arguments, **options)

    def protect(folder):
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o555)
        folders.append(folder)
        if os.access(folder, os.W_OK):
            monkeypatch.setattr(Path, "touch", refuse)

    yield protect
    for folder in folders:
        folder.chmod(0o755)


@pytest.mark.parametrize(("effort", "folder"), [("stored", "local"), ("full", "results")])
def test_a_read_only_folder_is_noticed_before_computing(
    workspace, capsys, read_only, effort, folder
):
    experiment = cell("def experiment(seed): return {'x': print('computing')}")["experiment"]
    pl.stored("kept", experiment, seed=0, effort=effort)
    read_only(workspace / "data" / folder)
    capsys.readouterr()
    with pytest.raises(pl.StoredFileError, match=f"{folder} cannot be written"):
        pl.stored("demo", experiment, seed=0, effort=effort)
    pl.stored("kept", experiment, seed=0)
    assert capsys.readouterr().out.startswith("Loaded")


def test_a_read_only_run_opens_and_a_new_one_is_refused(tmp_path, read_only):
    pl.train(GAME, CONFIG, folder=tmp_path / "finished")
    read_only(tmp_path / "finished")
    read_only(tmp_path / "new")
    assert not pl.train(GAME, CONFIG, folder=tmp_path / "finished").partial
    with pytest.raises(pl.StoredFileError, match="new cannot be written"):
        pl.train(GAME, CONFIG, folder=tmp_path / "new")
