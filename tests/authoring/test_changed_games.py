"""A game that is edited, varied or wrong: no number may come from other rules than it has."""

import copy
import gc
import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from types import ModuleType

import plylab as pl
import pytest
from helpers import TIC_TAC_TOE, cell, minimax, random_line
from plylab.arena.records import game_named
from plylab.fingerprint.values import fingerprint

RANDOM = [pl.Random(), pl.Random()]
RACE = """
MISERE = False

@pl.game
class Race:
    shape, moves = (1,), ("1", "2")

    def __init__(self, length=5):
        self.length = length

    def setup(self):
        return [0]

    def legal_moves(self, position, seat, out):
        out[0], out[1] = 0, 1
        return 2

    def play(self, position, seat, move):
        position[0] += move + 1
        if position[0] < self.length:
            return pl.ONGOING
        return 1 - seat if MISERE else seat
"""
MISERE = """
@pl.game
class Misere(pl.{0}):
    def play(self, position, seat, move):
        outcome = pl.{0}.play(self, position, seat, move)
        return outcome if outcome < 0 else 1 - outcome
"""


def edit(source, old="", new="", **names):
    assert old in source
    scope = cell(source.replace(old, new) if old else source, **names)
    return next(v for v in reversed(scope.values()) if isinstance(v, type))


def test_a_constant_in_ones_own_module_is_compiled_anew():
    settings = ModuleType("settings")
    race = edit(RACE, "< self.length", "< settings.LENGTH", settings=settings)
    judge = cell("def h(board, seat, weights): return settings.LENGTH", settings=settings)["h"]
    for settings.LENGTH in (3, 6):
        assert race().position("1" * settings.LENGTH).is_over
        assert set(pl.Negamax(judge, depth=1).analyze(pl.Y(3).start()).score) == {settings.LENGTH}


def test_the_solver_does_not_remember_other_rules():
    scope = cell(RACE)
    for scope["MISERE"] in (False, True):
        game = scope["Race"]()
        assert not pl.grade(pl.MinMax(8), [game.start()]).positions.mistake.any()
    game.length = 6
    assert not pl.grade(pl.MinMax(8), [game.start()]).positions.mistake.any()


def test_a_game_used_before_an_edit_is_refused():
    scope = cell(RACE)
    old = scope["Race"]()
    before, winners = fingerprint(old), pl.match(old, RANDOM, games=8).games.winner
    assert fingerprint(old) == before
    scope["MISERE"] = True
    new = scope["Race"]()
    assert new != old
    assert (pl.match(new, RANDOM, games=8).games.winner != winners).all()
    for use in (partial(pl.match, agents=RANDOM), fingerprint, pickle.dumps, pl.Board):
        with pytest.raises(pl.InputError, match=r"Race\(length=5\) has changed.*make a new game"):
            use(old)
    with pytest.raises(pl.InputError, match="make a new game"):
        pl.MCTS(simulations=5).analyze(old.start())


def test_an_older_row_opens_as_played_or_not_at_all():
    match = pl.match(edit(RACE)(), RANDOM, games=2)
    row = match.games.iloc[0]
    edit(RACE, "False", "True")
    assert game_named(row.game, row.rules) is match.game
    del match
    gc.collect()
    with pytest.raises(pl.InputError, match="played under other rules"):
        pl.Board(row)
    edit(RACE, "MISERE = False", "MISERE = False  # as it was")
    assert pl.Board(row).state.winner == row.winner


def test_an_attribute_set_later_counts_everywhere():
    game = edit(RACE)()
    short = pl.match(game, RANDOM, games=8)
    game.length = 10
    here = pl.match(game, RANDOM, games=8).games
    assert here.plies.min() >= 5 >= short.games.plies.max()
    assert here.rules[0] != short.games.rules[0]
    with pytest.raises(pl.InputError, match="played under other rules"):
        short.lost_by("Random")
    assert copy.deepcopy(game) == game
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert pl.match(game, RANDOM, games=8, executor=pool).games.equals(here)
    with pytest.raises(pl.InputError, match=r"inarow of ConnectX\(.*make a new game"):
        pl.ConnectX().inarow = 5


def test_workers_run_ones_own_module_as_it_is_here(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "race.py").write_text(f"import plylab as pl\n{RACE}")
    race = import_module("race")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for race.MISERE in (False, True):
            here = pl.match(race.Race(), RANDOM, games=8).games
            assert pl.match(race.Race(), RANDOM, games=8, executor=pool).games.equals(here)


def test_a_list_changed_in_place_counts_in_the_next_match():
    game = edit(RACE, "< self.length", "< self.length[0]")([2])
    assert pl.match(game, RANDOM, games=8).games.plies.max() <= 2
    game.length[0] = 10
    assert pl.match(game, RANDOM, games=8).games.plies.min() >= 5


@pytest.mark.parametrize(("name", "size"), [("Hadron", 3), ("Y", 3)])
def test_a_variant_plays_by_its_own_rules(name, size):
    game, parent = edit(MISERE.format(name))(size), getattr(pl, name)(size)
    assert "symmetries checked: 1" in pl.check_game(game)
    end = random_line(game, 0)[-1]
    assert (
        game.from_board(end.board).winner == end.winner == 1 - parent.position(end.history).winner
    )
    start = game.start()
    assert pl.solve(start).score.to_dict() == {m: minimax(start, m) for m in start.legal_moves}
    larger = type(game)(5)
    score = pl.match(larger, [pl.MCTS(simulations=100), pl.Random()], games=100).summary().low
    assert score.iloc[0] > 0.8


def test_a_variant_keeps_the_shortcuts_that_still_hold():
    kept = edit(MISERE.format("Y") + "    symmetries = pl.Y.symmetries\n")
    assert "symmetries checked: 6" in pl.check_game(kept(4))
    named = edit("class Named(pl.Y):\n    def why_illegal(self, state, move): return 'no'")
    agents = [pl.MCTS(simulations=20), pl.EvilBot(simulations=20)]
    games = (pl.match(game, agents, games=4).games.moves for game in (named(5), pl.Y(5)))
    assert next(games).equals(next(games))


def test_a_variant_is_refused_what_relies_on_the_old_rules():
    with pytest.raises(pl.InputError, match="BiasedFill relies on the play of Y"):
        pl.EvilBot().choose(edit(MISERE.format("Y"))(4).start())
    narrow = "class Narrow(pl.ConnectX):\n    def legal_moves(self, position, seat, out): return 1"
    for agent in (pl.Greedy(), pl.SevenRow(), pl.kaggle.Negamax()):
        with pytest.raises(pl.InputError, match="relies on the legal_moves of ConnectX"):
            pl.match(edit(narrow)(), [agent, pl.Random()])
    with pytest.raises(pl.RulesError, match=r"rollout gave a win.*plays by other rules"):
        edit(MISERE.format("Y") + "    rollout = pl.Y.rollout\n")(4).position("A1")


def test_a_variant_of_ultimate_reads_a_diagram():
    game = edit(MISERE.format("UltimateTicTacToe").replace("@pl.game", ""))()
    state = game.position("55 51 15 52")
    assert game.from_board(str(state)) == state


HEX = """
DOWN = [[int(cell) for cell in path.ljust(5, path[0])]
        for path in "036 136 146 147 246 247 257 258 0347 1458 03458".split()]
PATHS = np.array([DOWN, [[cell % 3 * 3 + cell // 3 for cell in path] for path in DOWN]])

def has_line(board, seat):
    for path in PATHS[seat]:
        if (board[path] == seat).all():
            return True
    return False

@pl.game"""


def test_false_symmetries_are_named_and_not_used():
    game = edit(TIC_TAC_TOE, "@pl.game", HEX)()
    with pytest.warns(UserWarning, match=r"symmetry \d does not hold.*no symmetry is used"):
        scores = pl.solve(game.start()).score.tolist()
    assert scores == [minimax(game.start(), move) for move in game.moves]
    assert scores == [-1, -1, 1, 1, 1, 1, 1, -1, -1]
    with pytest.raises(pl.RulesError, match="does not hold"):
        pl.check_game(game)


ROLLOUT = (
    "def rollout(self, position, seat, rng, moves, played):\n        return {}\n\n    def symm"
)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def symm", ROLLOUT.format(7), "rollout must play to the end"),
        ("def symm", ROLLOUT.format("pl.ONGOING"), "rollout must play to the end"),
        ("def symm", ROLLOUT.format("np.random.randint(2)"), "rollout uses `np.random.randint`"),
        (
            "    return False",
            "    return np.random.rand() < 1e-9",
            "has_line uses `np.random.rand` at line 9",
        ),
        (
            "def symm",
            "def setup(self): return np.r_[[-1] * 9, np.random.randint(9**9)]\n    def symm",
            "setup gives another",
        ),
        (
            "board[move] = seat",
            "board[move] = seat + self.bonus[0]",
            "`self.bonus` is not a number",
        ),
        ("board[move] = seat", "board[move] = self.last[0] = seat", "write to self.last"),
        ("board[move] = seat", "board[move] = self.plies = seat", "write to self.plies"),
        (
            "(board == pl.EMPTY).any()",
            "any(c == pl.EMPTY for c in board)",
            "written as a loop.*line",
        ),
    ],
)
def test_first_use_finds_the_fault(old, new, message):
    init = "def __init__(self):\n        self.bonus, self.last = {0: 0}, np.full(1, 9)\n"
    init += "        self.plies = 9\n"
    game = edit(TIC_TAC_TOE.replace("shape = (3, 3)", f"shape = (3, 3)\n    {init}"), old, new)()
    for _ in range(2):
        with pytest.raises(pl.RulesError, match=message):
            pl.solve(game.start())


def test_super_names_the_form_that_works():
    game = edit(MISERE.format("Y"), "pl.Y.play(self, ", "super().play(")(3)
    with pytest.raises(pl.RulesError, match=r"pl\.Y\.play\(self, position, seat, move\)"):
        game.position("A1")


def test_a_class_without_the_decorator_is_told_so():
    cls = edit(TIC_TAC_TOE, "@pl.game\n", "\n")
    for game in (cls, cls()):
        with pytest.raises(pl.InputError, match=r"put @pl\.game above"):
            pl.match(game, RANDOM)


def test_a_promise_may_be_a_fraction():
    promise = "def promise(self, board, seat, move): return -abs(move - 4) / 3\n    def symm"
    assert set(pl.solve(edit(TIC_TAC_TOE, "def symm", promise)().start()).score) == {0}


def test_counts_are_shown_and_never_taken_for_pieces(tmp_path):
    game = edit(RACE)(12)
    assert [str(game.position(moves)) for moves in ("", "1", "22222")] == ["0", "1", "10"]
    assert ">10<" in game.position("22222")._repr_svg_()
    assert game.position("22222").plot().patches
    config = pl.AlphaZeroConfig(iterations=1, games=2, width=8, simulations=4, test_games=0)
    agent = pl.train(game, config, folder=tmp_path).agent()
    assert agent.features(game.position("22221")).tolist() == [[9], [0], [1]]
    assert edit(RACE)(200).position("2" * 70).board.tolist() == [140]


def test_a_function_that_escapes_the_seed_is_named():
    scope = cell(
        "def noisy(board, seat, move):\n    return np.random.rand()\n"
        "def careless(state, rng):\n    return np.random.choice(state.legal_moves)"
    )
    agent, start = pl.MCTS(simulations=50, playout=scope["noisy"]), pl.Y(3).start()
    assert agent.analyze(start, seed=1).equals(agent.analyze(start, seed=1))
    with pytest.warns(UserWarning, match=r"careless is random.*np\.random\.choice` at line 4"):
        pl.match(pl.Y(3), [scope["careless"], pl.Random()], games=2)


def test_a_wrong_index_in_a_heuristic_names_function_and_line():
    scope = cell(
        "def corner(board):\n    return board[9, 9]\ndef h(b, s, w):\n    return corner(b)"
    )
    with pytest.raises(IndexError, match=r"h raised IndexError in corner at line 2, `return board"):
        pl.Negamax(scope["h"], depth=1).choose(pl.ConnectX().start())


JITTED = """
import numba
STEP = 1

@numba.njit{}
def further(move):
    return move + STEP if move < 9 else further(move - 1)
"""


@pytest.mark.parametrize("signature", ["", "('int64(int64)')"])
def test_a_helper_that_the_user_compiles_follows_its_constants(signature):
    scope = cell(JITTED.format(signature) + RACE.replace("move + 1", "further(move)"))
    for scope["STEP"] in (1, 3):
        assert scope["Race"]().position("1").board[0] == scope["STEP"]


def test_a_stored_result_is_not_computed_from_stale_caches(workspace):
    cached = "import functools\n@functools.cache\ndef step(): return STEP\n"
    scope = cell(JITTED.format("") + cached + "def e(seed): return {'v': further(0) + step()}")
    for scope["STEP"] in (1, 3):
        assert pl.stored("e", scope["e"], seed=0).v[0] == 2 * scope["STEP"]


def test_start_is_a_first_use():
    scope = cell("START = 0" + RACE.replace("return [0]", "return [START]"))
    (old := scope["Race"]()).start()
    scope["START"] = 3
    assert old != scope["Race"]()
    with pytest.raises(pl.InputError, match="make a new game"):
        pl.perft(old.start(), 4)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("inarow = 3", r"super\(\).__init__\(inarow="),
        ("def __init__(self): super().__init__(); self.inarow = 3", "sets `inarow`"),
        ("players = 3", "has room for 2"),
    ],
)
def test_a_variant_cannot_set_what_its_parent_would_ignore(body, message):
    with pytest.raises(pl.RulesError, match=message):
        edit(f"class Three(pl.ConnectX):\n    {body}")()


def test_a_dataclass_game_is_told_from_its_older_self():
    source = RACE.replace("@pl.game", "@pl.game\n@dataclass").replace(
        "def __init__(self, length=5):\n        self.length = length", "length: int = 5"
    )
    scope = cell(source, dataclass=dataclass)
    old = scope["Race"]().position("1")
    scope["MISERE"] = True
    with pytest.raises(pl.InputError, match="before an edit"):
        pl.match(scope["Race"](), RANDOM, start=old)


def test_a_game_may_have_slots():
    source = RACE.replace("    shape,", "    __slots__ = ('first',)\n    shape,")
    source = source.replace("= length", "= self.first = length").replace(
        "[0]\n", "[self.first - 2]\n"
    )
    assert copy.deepcopy(edit(source)()).position("2").winner == 0


@pytest.mark.parametrize(
    "agent",
    [
        "class A:\n    def __call__(self, s, r): return random.choice(s.legal_moves)\na = A()",
        "a = partial(lambda n, s, r: random.choice(s.legal_moves), 1)",
        "def a(s, r): return np.random.default_rng().choice(s.legal_moves)",
        "class A(pl.Agent):\n    def choose(self, s, seed): return self.any(s)\n"
        "    def any(self, s): return random.choice(s.legal_moves)\na = A()",
    ],
)
def test_an_agent_of_any_kind_that_escapes_the_seed_is_named(agent):
    with pytest.warns(UserWarning, match="random outside the seed"):
        pl.match(
            pl.Y(3), [cell("import random\n" + agent, partial=partial)["a"], pl.Random()], games=2
        )
