"""The fingerprint: edits that must count, edits that must not, and what it refuses."""

import importlib
import os
import re
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import plylab as pl
import pytest
import torch
from helpers import ROOT, cell
from hypothesis import given, settings
from hypothesis import strategies as st
from plylab.fingerprint.values import fingerprint

# Each «a|b» is a place where an edit must count, and each ‹a|b› one where it must not.
PROGRAM = '''
import collections, contextlib, dataclasses, enum, functools, math, re
from random import choice

NEED = «3|4»
UNUSED = ‹1|2›
TABLE = np.array([1, «2|5»])
NAMES = {"a", «"b"|"c"», "z"}
OPTIONS = {"depth": «2|2.0», (1, 2): [«None|False»]}
PATTERN = re.compile(«"a+"|"a*"»)
Pair = collections.namedtuple("Pair", "left right", defaults=[«0|1»])
first, second = (lambda: «1|2»), (lambda: ‹3|4›)
rounding = «math.floor|math.ceil»‹|


›
class Color(enum.Enum):
    RED = «1|2»

def scaled(factor):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(*args):
            return factor «*|+» function(*args)
        return wrapper
    return decorate

@scaled(«2|3»)
def decorated(x‹|: int›)‹| -> int›:
    ‹|"""A docstring."""›
    return x + «1|2»‹|  # a comment›

@functools.cache
def cached(x):
    return [x «+|-» k for k in range(‹3|(3)›) if k != NEED]

@contextlib.contextmanager
def managed():
    yield f"{«1|2»:>{NEED}} ‹x|\\x78›"

@functools.singledispatch
def dispatched(x):
    return 0

@dispatched.register(int)
def _(x):
    return «1|2»

def recursive(n, step=«1|2», *, floor=«0|1»):
    return n if n <= floor else recursive(‹n - step|
        n
        - step,
    ›)

class Base:
    LIMIT = «3|4»
    def inherited(self):
        return «1|2»

class Bot(Base):
    ‹|"""A docstring."""›
    def __init__(self, depth):
        self.depth, self.me = depth, self
    def __call__(self, state, rng):
        return state.legal_moves[«0|-1»]
    @property
    def twice(self):
        return «2|3» * self.depth
    @staticmethod
    def static():
        return «1|2»
    @classmethod
    def made(cls):
        return cls(«1|2»)
    @functools.cached_property
    def slow(self):
        return «1|2»

class Slotted:
    __slots__ = ("x",)
    def __init__(self, x):
        self.x = x

@dataclasses.dataclass(frozen=True)
class Settings:
    width: int = «8|9»
    rates: list = dataclasses.field(default_factory=lambda: [«0.1|0.2»])

def unrelated():
    return ‹1|2›

def heuristic(board, seat, weights):
    return «1.0|2.0»

bot, slotted = Bot(«1|2»), Slotted(«1|2»)
‹|bot.slow, cached(1)›
method = Base().inherited
bound = functools.partial(recursive, step=«1|3»)
agents = [pl.MCTS(simulations=«10|20»‹|, solve=False›), pl.Negamax(heuristic, name=«"A"|"B"»)]
state = pl.ConnectX(‹|6, ›columns=«7|8»).position(«"4"|"5"»)

def experiment():
    def inner():
        return TABLE, NAMES, OPTIONS, PATTERN, «Pair|Pair()»
    code = [decorated, cached, managed, dispatched, first, rounding, choice, method, bound]
    return inner, code, Color.RED, bot, slotted, Settings, agents, state, np.«sum|mean»
'''
PIECES = re.split(r"([«‹][^»›]*[»›])", PROGRAM)
MUST = [index for index, piece in enumerate(PIECES) if piece.startswith("«")]
MUST_NOT = [index for index, piece in enumerate(PIECES) if piece.startswith("‹")]


def source(edits=()):
    return "".join(
        piece[1:-1].split("|")[index in edits] if index % 2 else piece
        for index, piece in enumerate(PIECES)
    )


def edited(edits=()):
    return fingerprint(cell(source(edits))["experiment"])


@pytest.mark.parametrize(
    "edit", MUST, ids=lambda i: (PIECES[i - 1][-12:] + PIECES[i]).split("\n")[-1]
)
def test_each_edit_counts(edit):
    assert edited({edit}) != edited()


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(*(st.sets(st.sampled_from(places)) for places in (MUST, MUST, MUST_NOT, MUST_NOT)))
def test_two_programs_are_the_same_just_if_they_differ_in_nothing_that_counts(a, b, x, y):
    assert edited(a | x) == edited(a | y)
    assert (edited(a | x) == edited(b | y)) == (a == b)


def in_new_process(python, path, seed):
    code = "import program; print(program.fingerprint(program.experiment))"
    paths = os.pathsep.join([str(path), str(ROOT / "lib")])
    env = os.environ | {"PYTHONPATH": paths, "PYTHONHASHSEED": seed}
    return subprocess.check_output([python, "-c", code], env=env, text=True).strip()


def test_it_is_the_same_in_another_process_folder_and_release(tmp_path):
    head = "import numpy as np, plylab as pl\nfrom plylab.fingerprint.values import fingerprint\n"
    (tmp_path / "program.py").write_text(head + source())
    # Results and runs are filed under such digests. This one holds for every Python.
    assert in_new_process(sys.executable, tmp_path, "1") == edited() == "0b73d082d2e52373"


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes and imports `mine`, as a user's file beside the notebook."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(text, load=True):
        (tmp_path / "mine.py").write_text(textwrap.dedent(text))
        if load:
            sys.modules.pop("mine", None)
            importlib.invalidate_caches()
            return importlib.import_module("mine")

    yield write
    sys.modules.pop("mine", None)


MINE = "GAMES = 10\nOTHER = 1\ndef f():\n    return GAMES + 1\n"


@pytest.mark.parametrize(
    ("use", "sees_all"),
    [
        ("import mine\ndef e(): return mine.f()", False),
        ("from mine import f\ndef e(): return f()", False),
        ("import mine\ndef e(): return getattr(mine, 'f')()", True),
        ("def e():\n    import mine\n    return mine.f()", True),
        ("def e():\n    from mine import f\n    return f()", True),
    ],
)
def test_it_sees_into_ones_own_modules(module, use, sees_all):
    def after(old, new):
        module(MINE.replace(old, new))
        return fingerprint(cell(use)["e"])

    before = after("", "")
    assert after("GAMES = 10", "# a remark\nGAMES = (10)") == before
    assert after("10", "20") != before != after("+ 1", "+ 22")
    assert (after("OTHER = 1", "OTHER = 22") != before) == sees_all


def test_a_file_edited_but_not_reloaded_counts_as_what_runs(module):
    old = module("def f():\n    return 'was here first'\n").f
    module("def f():\n    return 'is on the disk'\n", load=False)
    running = fingerprint(old)
    assert running != fingerprint(module("def f():\n    return 'is on the disk'\n").f)


def test_code_without_source_counts_by_its_bytecode():
    def made(text):
        exec(text, scope := {})
        return fingerprint(scope["f"])

    assert made("def f(): return 1") == made("def f():\n  'Doc.'\n  return (\n1)")
    assert made("def f(): return 1") != made("def f(): return 2")


def test_data_counts_by_its_content():
    table = pd.DataFrame({"a": [1.0, np.nan], "b": ["x", None]}, index=["p", "q"])
    kinds = [table, table.fillna(0.0), table.T, table.a, table.set_axis(["p", "r"]), np.zeros(2000)]
    kinds += [np.eye(1, 2000, 1000)[0], np.random.default_rng(0), np.random.default_rng(1)]
    kinds += [1, 1.0, True, "1", b"1", (1,), [1], {1}, {1: 1}, range(1), np.float32(1), None]
    kinds += [{"a": 1, "b": 2}, {"b": 2, "a": 1}, pd.Timestamp(0), pd.Timestamp(1), pd.NA]
    assert len(set(map(fingerprint, kinds))) == len(kinds)
    assert fingerprint(table) == fingerprint(table.copy())


def test_a_network_counts_by_its_code_layers_and_weights():
    def made(old="", new="", seed=0):
        text = """
            class Net(torch.nn.Module):
                def __init__(self):
                    super().__init__()
                    self.body = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.LeakyReLU(0.1))
                def forward(self, x):
                    return self.body(x) * 2
        """
        torch.manual_seed(seed)
        return cell(textwrap.dedent(text).replace(old, new), torch=torch)["Net"]()

    nets = [made(), made(seed=1), made("* 2", "* 3"), made()]
    nets[-1].body[1].negative_slope = 0.2
    assert len(set(map(fingerprint, nets))) == 4
    assert fingerprint(made().eval()) == fingerprint(nets[0])


def test_a_subclass_of_an_agent_counts_with_its_own_fields():
    @dataclass(frozen=True, kw_only=True, repr=False)
    class Mine(pl.MCTS):
        mood: int = 0

    assert fingerprint(Mine()) == fingerprint(Mine())
    assert fingerprint(Mine(name="a")) != fingerprint(replace(Mine(name="a"), mood=1))


def test_what_it_cannot_see_through_is_refused_by_name():
    scope = cell("def helper(): return next(SOURCE.rows)\ndef e(): return helper()")
    scope["SOURCE"] = cell("class Source:\n    rows = (x for x in [1])")["Source"]
    with pytest.raises(pl.InputError, match=r"`e → helper → SOURCE → rows`.*generator"):
        fingerprint(scope["e"])
    scope["SOURCE"] = cell("class S:\n    def __fingerprint__(self): return self.version")["S"]()
    with open(__file__) as scope["SOURCE"].rows:
        scope["SOURCE"].version = 1
        first = fingerprint(scope["e"])
        scope["SOURCE"].version = 2
        assert fingerprint(scope["e"]) != first


def test_a_name_in_text_is_followed_or_refused():
    scope = cell("LIMIT = 1\ndef e(table): return table.query('x > @LIMIT')")
    before, scope["LIMIT"] = fingerprint(scope["e"]), 2
    assert fingerprint(scope["e"]) != before
    for lookup in ("globals()[name]", "eval(name)"):
        with pytest.raises(pl.InputError, match=r"`e` has changed.*by (globals|eval)"):
            fingerprint(cell(f"def e(name): return {lookup}()")["e"])


def test_locally_an_opaque_thing_counts_as_itself_alone():
    assert len({fingerprint((x for x in "a"), local=True) for _ in range(20)}) == 20


def test_where_work_is_done_does_not_count():
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(2) as two:
        assert fingerprint(one, threading.Lock()) == fingerprint(two, threading.Lock())
