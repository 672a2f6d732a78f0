"""No stored result or run outlives an edit of the code that made it."""

import shutil
import sys

import plylab as pl
import pytest
from helpers import cell

GAME = """
@pl.game
class Race:
    shape = (1, 6)
    moves = ("1", "2")
    NEED = 3

    def legal_moves(self, position, seat, out):
        out[0], out[1] = 0, 1
        return 2

    def play(self, position, seat, move):
        taken = (position != pl.EMPTY).sum()
        position[taken : taken + move + 1] = seat
        return seat if taken + move + 1 >= self.NEED else pl.ONGOING
"""
NOTEBOOK = (
    GAME
    + """
import dataclasses, enum, functools, types
import mine
from mine import imported

class Base:
    def inherited(self): return 10

class Bot(Base):
    STYLE = "calm"
    def __init__(self, depth): self.depth = depth
    def __call__(self): return 11
    @staticmethod
    def static(): return 12
    @classmethod
    def of_class(cls): return 13
    @property
    def derived(self): return 14

@dataclasses.dataclass
class Settings:
    rate: float = 0.15
    def twice(self): return 16

class Level(enum.Enum):
    EASY = 17

@functools.cache
def cached(): return 18

def logged(function):
    @functools.wraps(function)
    def wrapper(): return function() + 19
    return wrapper

@logged
def decorated(): return 20

def defaults(a=21, *, b=22): return a + b

def enclose(value): return lambda: value

class Other:
    def method(self): return 23

bot, settings, closure, bound = Bot(depth=24), Settings(), enclose(25), Other().method
fixed, table = functools.partial(defaults, 26), {"key": [lambda: 27]}
space, array = types.SimpleNamespace(size=28), np.array([29.0])

def experiment(game):
    print("computing")
    used = [bot, settings, Level, cached, decorated, closure, bound, fixed, table, space, array]
    return {"value": len(used) + mine.GAMES + mine.f() + imported()}
"""
)
MODULE = """
GAMES = 30
def f(): return 31 + deeper()
def deeper(): return 32
def imported(): return 33
"""
EDITS = {
    "a game's class constant": ("NEED = 3", "NEED = 4"),
    "a game's rule": (">= self.NEED", "> self.NEED"),
    "a class constant": ('"calm"', '"wild"'),
    "a field's default": ("0.15", "0.25"),
} | {
    kind: (str(number), "99")
    for kind, number in {
        "an inherited method": 10,
        "__call__": 11,
        "a static method": 12,
        "a class method": 13,
        "a property": 14,
        "a dataclass's method": 16,
        "an enum": 17,
        "a helper under functools.cache": 18,
        "a decorator": 19,
        "a decorated helper": 20,
        "a default": 21,
        "a keyword's default": 22,
        "a bound method": 23,
        "an instance's attribute": 24,
        "an enclosed value": 25,
        "a partial's argument": 26,
        "a function in a dict": 27,
        "a namespace": 28,
        "an array": 29,
        "mine.GAMES": 30,
        "mine.f": 31,
        "a helper of mine.f": 32,
        "a function imported from mine": 33,
    }.items()
}


@pytest.fixture
def computes(workspace, capsys, monkeypatch):
    """Run the notebook and its module afresh, with an edit. Return whether that computed."""
    monkeypatch.syspath_prepend(workspace)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(old="", new=""):
        sys.modules.pop("mine", None)
        (workspace / "mine.py").write_text(MODULE.replace(old, new))
        names = cell(NOTEBOOK.replace(old, new))
        pl.stored("demo", names["experiment"], game=names["Race"]())
        return "computing" in capsys.readouterr().out

    yield run
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("kind", EDITS)
def test_an_edit_computes_again_and_undoing_it_loads(computes, kind):
    assert (NOTEBOOK + MODULE).count(EDITS[kind][0]) == 1
    assert [computes(), computes(*EDITS[kind]), computes()] == [True, True, False]


def test_layout_comments_and_docstrings_are_no_edit(computes):
    assert computes()
    assert not computes(": return ", ":  # why\n            'What.'\n            return  ")


def test_what_cannot_be_seen_through_is_refused_before_computing(workspace, capsys):
    source = "stream = (n for n in (1, 2))\ndef experiment(): print('computing', next(stream))"
    with pytest.raises(pl.InputError, match="stream"):
        pl.stored("demo", cell(source)["experiment"])
    assert not capsys.readouterr().out and not any((workspace / "data").iterdir())


NETWORK = """
import torch

class Mine(torch.nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.layer = torch.nn.Linear(sizes.planes * sizes.cells, 2)

    def forward(self, features):
        hidden = self.layer(features.flatten(1)).tanh()
        return hidden, hidden
"""


def test_a_run_outlives_neither_its_rules_nor_its_module(tmp_path):
    def train(names):
        config = pl.AlphaZeroConfig(iterations=1, games=4, simulations=4, opening=0, test_games=0)
        return pl.train(names["Race"](), config, folder=tmp_path, network=names["Mine"])

    def edited(old, new):
        return cell((GAME + NETWORK).replace(old, new))

    first = train(edited("", ""))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert train(edited("):\n", "):  # a remark\n")).log.equals(first.log)
    worded = "NEED = 3\n    def why_illegal(self, state, move): return 'no'"
    assert train(edited("NEED = 3", worded)).log.equals(first.log)
    longer, rectified = edited("NEED = 3", "NEED = 4"), edited("tanh", "relu")
    for names, cause in [(longer, "game's rules"), (rectified, "network's code")]:
        with pytest.raises(pl.StoredFileError, match=f"holds another run.*{cause}"):
            train(names)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    with pytest.raises(pl.InputError, match="trained on other rules"):
        first.agent().choose(longer["Race"]().start())
    assert first.agent(rules=None).choose(longer["Race"]().start()) in ("1", "2")
    with pytest.raises(pl.InputError, match="not the code of Mine"):
        pl.AlphaZero.load(tmp_path, network=rectified["Mine"])
    assert pl.AlphaZero.load(tmp_path, network=rectified["Mine"], rules=None).rules is None


def test_a_run_in_a_recipe_counts_by_what_it_holds(workspace, capsys):
    def computes(run):
        pl.stored("demo", lambda run: {"x": print("computing")}, run=run)
        return "computing" in capsys.readouterr().out

    shipped = pl.AlphaZero.folder(pl.Y(7))
    moved, other = shutil.copytree(shipped, workspace / "moved"), pl.DQN.folder(pl.Cube())
    runs = pl.load_run(shipped), pl.load_run(moved, device="cpu"), pl.load_run(other)
    assert [computes(run) for run in runs] == [True, False, True]
