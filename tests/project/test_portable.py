"""What differs most between Pythons and Numbas. `make test-pythons` runs it on two others."""

import json

import plylab as pl
import pytest
from helpers import ROOT, cell, gallery
from jit.test_cache import BRIEF, cache, run  # noqa: F401
from plylab.fingerprint import causes
from plylab.fingerprint.values import fingerprint
from plylab.store import result_files

FOUR = pl.ConnectX()


def test_an_annotated_class_has_one_fingerprint_on_every_python(workspace):
    source = """
import dataclasses

@dataclasses.dataclass
class Settings:
    depth: int = 2
    names: list[str] = ()

class Bot:
    level: int = 1

    def __call__(self, state: pl.State, rng: object) -> str:
        def pick(moves: tuple) -> str:
            return moves[self.level * Settings().depth % len(moves)]

        return pick(state.legal_moves)
"""
    bot = cell(source)["Bot"]()
    assert fingerprint(bot) == "cf4ea26e2e0e6e61"
    assert len(pl.match(FOUR, [bot, pl.Random()], games=2, folder="kept").games) == 2


def test_the_shipped_results_are_current_on_this_python():
    for path in (ROOT / "data/results").glob("*.json"):
        found = result_files.read_about(path)["causes"]
        assert not causes.changed(found), f"{path.name}: run `plylab reproduce --carry`"
        assert all(cause.startswith(("code ", "file <plylab>/")) for cause in found)


def test_a_shipped_result_has_its_recipe_on_this_python(monkeypatch, capsys):
    notebook = json.loads((ROOT / "notebooks/09_gallery.ipynb").read_bytes())
    sources = ["".join(each["source"]) for each in notebook["cells"] if each["cell_type"] == "code"]
    counts, experiment = (
        next(s for s in sources if f"def {f}(" in s) for f in ("mean", "fourfold")
    )
    monkeypatch.chdir(ROOT / "notebooks")
    monkeypatch.syspath_prepend(ROOT / "notebooks")
    monkeypatch.setattr("plylab.store.stored._store", lambda *_: pytest.fail("it would compute"))
    setup = "\n".join([*sources[:2], counts.partition("def mean")[0]]).replace("pl.style.use()", "")
    cell(f"{setup}\n{experiment}")
    assert capsys.readouterr().out.startswith("Loaded data/results/09-fourfold.json")


def test_a_users_game_and_part_compile_and_are_stored(workspace, capsys):
    source = """
def lead(board, seat, weights):
    return board[seat, -1] - board[1 - seat, -1]

def duel(games):
    agents = pl.Negamax(lead, depth=2), pl.MCTS(simulations=2)
    return pl.match(Kalah(4, 3), agents, games=games).summary().iloc[0]
"""
    for said in ("Stored", "Loaded"):
        table = pl.stored("duel", cell(source, Kalah=gallery("Kalah"))["duel"], games=40)
        assert table.low[0] > 0.5 and capsys.readouterr().out.startswith(said)


@pytest.mark.usefixtures("cache")
def test_compiled_code_comes_back_from_disk():
    assert [run(BRIEF), run(BRIEF)] == [("12346789", True), ("12346789", False)]
