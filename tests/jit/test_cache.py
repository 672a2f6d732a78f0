"""Compiled code is kept on disk, and what is served from there is never old."""

import os
import shutil
import subprocess
import sys

import plylab as pl
import pytest
from helpers import ROOT, cell
from plylab.cli.main import main
from plylab.fingerprint import machine_code
from plylab.jit import cache as store

GAME = """
import plylab as pl

BONUS = 1

def helper(count):
    return count + BONUS + 1

@pl.game
class Race:
    shape, moves = (1,), ("1", "2")

    def setup(self):
        return [0]

    def legal_moves(self, position, seat, out):
        out[0], out[1] = 0, 1
        return 2

    def play(self, position, seat, move):
        position[0] += helper(move) + 1
        return seat if position[0] > 30 else pl.ONGOING

def heuristic(board, seat, weights):
    return helper(board[0]) * 1
"""
SCRIPT = """
import plylab as pl
exec(compile(open("game.py").read(), "game.py", "exec"))
start = Race().start()
print(start.play("1").board[0], int(pl.Negamax(heuristic, depth=1).analyze(start).score["1"]))
"""
BRIEF = "import plylab as pl; print(*pl.Cube().position('555').legal_moves, sep='')"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PLYLAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def start(code):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code], **pipes)


def finish(process):
    """What a process printed, and whether it said that it was compiling."""
    out, errors = process.communicate()
    assert errors in ("", store.COMPILING)
    return out.strip(), bool(errors)


def run(code):
    return finish(start(code))


def edit(path, old, new):
    """An edit that keeps the file's length, and the second of its date."""
    before, text = path.stat(), path.read_text()
    assert len(old) == len(new) and old in text
    path.write_text(text.replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns // 10**9 * 10**9 + 999_999_999))


def test_an_edit_of_a_rule_a_helper_a_constant_or_a_part_compiles_anew(cache, tmp_path):
    (path := tmp_path / "game.py").write_text(GAME)
    assert [run(SCRIPT), run(SCRIPT)] == [("3 5", True), ("3 5", False)]
    for old, new, expected in [
        ("helper(move) + 1", "helper(move) + 2", "4 6"),
        ("BONUS + 1", "BONUS + 3", "6 10"),
        ("BONUS = 1", "BONUS = 2", "7 12"),
        ("[0]) * 1", "[0]) * 2", "7 24"),
    ]:
        edit(path, old, new)
        assert run(SCRIPT) == (expected, True)
    path.write_text(GAME + "# a remark")
    assert run(SCRIPT) == ("3 5", False)


def test_recursion_that_numba_links_late_is_not_kept(cache):
    code = """
from numba import njit
from plylab.jit import kernel

@njit
def climb(step, top):
    if step == top:
        return 0
    return climb(step + 1, top) + 2

@kernel
def start(top):
    return climb(0, top)  # the literal makes a second version, which calls the first

print(start(3))
"""
    assert [run(code)[0], run(code)[0]] == ["6", "6"]


def test_an_edit_or_a_patch_of_plylab_compiles_anew(cache, tmp_path, monkeypatch):
    package = shutil.copytree(ROOT / "lib/plylab", tmp_path / "lib/plylab")
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    code = "import plylab as pl; print(pl.ConnectX().position('121212').play('1').winner)"
    rules = package / "games/connectx.py"
    rules.touch()
    assert [run(code), run(code)] == [("0", True), ("0", False)]
    patch = "from plylab.games.connectx import *; has_four.__code__ = (lambda a, b: 0).__code__"
    assert run(f"{patch}; {code}") == ("None", True)
    (compiled,) = package.glob(f"games/__pycache__/connectx.{sys.implementation.cache_tag}.pyc")
    os.utime(compiled, ns=(0, rules.stat().st_mtime_ns))  # as if all this had taken no time
    edit(rules, "return fours != 0", "return fours == 9")
    assert run(code) == ("None", True)


@pytest.mark.parametrize("call", ["TERMS[0](board)", "through_default(board)"])
def test_a_compiled_helper_is_renewed_wherever_it_is_held(call):
    names = cell(f"""
import numba
W = 5
@numba.njit
def term(board): return W
TERMS = (term,)
def through_default(board, f=term): return f(board)
def heuristic(board, seat, weights): return {call}
""")
    agent, start = pl.Negamax(names["heuristic"], depth=1), pl.Y(3).start()
    assert agent.analyze(start).score.max() == 5
    names["W"] = 6
    assert agent.analyze(start).score.max() == 6


def test_two_processes_write_at_once_and_damage_only_costs_a_compilation(cache):
    assert [out for out, _ in map(finish, [start(BRIEF), start(BRIEF)])] == ["12346789"] * 2
    assert run(BRIEF) == ("12346789", False)
    first, second, *_ = entries = sorted(cache.iterdir())
    assert all(path.suffix == ".compiled" for path in entries)
    whole = first.read_bytes()
    first.write_bytes(whole[:-100] + bytes(100))
    second.write_bytes(whole)  # whole, but another function's
    assert [run(BRIEF), run(BRIEF)] == [("12346789", True), ("12346789", False)]


def test_a_kill_while_writing_leaves_nothing_that_is_served(cache, capsys):
    run(f"import os; os.fsync = lambda _: os._exit(9)\n{BRIEF}")
    assert [path.suffix for path in cache.iterdir()] == [".partial"]
    assert run(BRIEF) == ("12346789", True)
    (cache / "notes.txt").write_text("mine")
    assert main(["cache", "--clear"]) == 0 and f"{cache} holds 0 files" in capsys.readouterr().out
    assert [path.name for path in cache.iterdir()] == ["notes.txt"]


@pytest.mark.skipif(os.name != "posix", reason="it limits the size of files")
def test_a_folder_that_is_full_or_cannot_be_made_changes_nothing(cache):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    assert run(f"import sys; sys.dont_write_bytecode = True; {full}\n{BRIEF}") == ("12346789", True)
    cache.rmdir()
    cache.write_text("a file in its place")
    assert run(BRIEF) == ("12346789", True)


def test_the_least_recently_used_go_when_the_cap_is_reached(cache, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 3500)
    keys = [f"{number:032x}" for number in range(4)]
    for age, key in enumerate(keys[:3]):
        store.write(key, bytes(1000))
        os.utime(cache / f"{key}.compiled", (age, age))
    assert store.read(keys[0]) == bytes(1000)
    store.write(keys[3], bytes(1000))
    assert [bool(store.read(key)) for key in keys] == [True, False, True, True]


def test_what_cannot_be_told_is_not_kept():
    from scipy.special import erf

    assert machine_code.digest(lambda x: abs(x)) and not machine_code.digest(lambda x: erf(x))


@pytest.mark.slow
def test_every_search_is_served_from_disk_with_the_same_answer(cache):
    code = f"""
import sys; sys.path.append({str(ROOT / "notebooks")!r})
import numpy as np, plylab as pl
from games.pig import Pig

def noisy(board, seat, move):
    return np.random.random()

def broken(board, seat, weights):
    return board[9, 9]

state = pl.ConnectX().position("44444411111177")
agents = pl.MCTS(simulations=99, playout=noisy), pl.MinMax(3), pl.AlphaZero.pretrained(state.game)
print([agent.analyze(state, seed=0).score.tolist() for agent in agents], pl.solve(state).score.tolist())
print(pl.MCTS(simulations=99).analyze(Pig().start(), seed=0).score.tolist())
for call in (lambda: pl.Negamax(broken).choose(state), lambda: pl.solve(state.origin, seconds=0.1)):
    try:
        call()
    except (IndexError, pl.OutOfTimeError) as error:  # both come from Python, by a symbol
        print(type(error).__name__)
"""  # noqa: E501
    first, compiled = run(code)
    assert compiled and first.endswith("IndexError\nOutOfTimeError")
    assert run(code) == (first, False)


def test_a_part_from_disk_loads_none_of_numba_s_linear_algebra(cache):
    code = """
import sys, plylab as pl
def center(board, seat, weights):
    return (board[:, 0] == seat).sum()
print(pl.Negamax(center, depth=1).choose(pl.Hadron(3).start(), seed=0), "scipy.linalg" in sys.modules)
"""  # noqa: E501
    (first, _), (later, compiled) = run(code), run(code)
    assert later == first.replace("True", "False") and not compiled
