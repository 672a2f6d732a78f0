"""A game, a heuristic and an agent as a notebook defines them: here, and on other processes."""

import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import plylab as pl
import pytest
from distributed import Client, LocalCluster
from helpers import TIC_TAC_TOE, cell

CONFIG = pl.AlphaZeroConfig(
    iterations=2, games=16, width=16, simulations=8, batch_size=16, opening=2, test_games=0
)


def define(old="", new=""):
    assert old in TIC_TAC_TOE
    return cell(TIC_TAC_TOE.replace(old, new) if old else TIC_TAC_TOE)["TicTacToe"]()


def test_everything_works_on_it(tmp_path):
    game = define()
    assert "passes" in pl.check_game(game)
    assert [pl.perft(game.start(), depth) for depth in (5, 6, 9)] == [15120, 54720, 127872]
    assert set(pl.solve(game.start()).score) == {0}
    state = game.position("A1 B1 a2 B2")
    assert pl.MCTS(simulations=500).choose(state) == pl.MinMax(1).choose(state) == "A3"
    assert pl.train(game, CONFIG, folder=tmp_path).agent().choose(state) == "A3"
    assert game.from_board(str(state.play("A3"))).winner == 0
    assert 'data-move="A3"' in pl.Board(state)._parts["html"]["picture"]


def test_an_edited_cell_takes_effect():
    moves = "A1 B1 A2 B2 A3"
    assert define().position(moves).winner == 0
    assert define("return seat", "return 1 - seat").position(moves).winner == 1
    assert not define("[0, 1, 2], ", "").position(moves).is_over


def test_autoreload_takes_effect():
    game, edited = define(), define("return seat", "return 1 - seat")
    assert game.position("A1 B1 A2 B2 A3").winner == 0
    type(game).play.__code__ = type(edited).play.__code__  # what %autoreload does
    assert game.position("A1 B1 A2 B2 A3").winner == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("range(9)", "range(10)", r"legal_moves raised IndexError at line \d+, `if board\[cell\]"),
        ("board[move] = seat", "pass", "never changes the position"),
        ("board[move] = seat", "board[0] = seat", "past 2000 plies"),
        ("board[move] = seat", "while True: seat += 0", "never to end"),
        ("pl.ONGOING if (board == pl.EMPTY).any() else pl.DRAW", "pl.ONGOING", "found no move"),
        ("return seat", "return True", "play must return"),
        ("return count", "return None", "how many"),
        ("board[move] = seat", "board[move] = eval('seat')", "play cannot be compiled.*eval"),
        (
            "pl.grid_symmetries(self.shape)",
            "[(np.roll(np.arange(9), 1),) * 2]",
            "symmetry 1 does not hold",
        ),
        ("def play", "def move", r"needs a method play\(self, position, seat, move\)"),
        (", seat, out)", ", seat)", r"needs a method legal_moves\(self, position, seat, out\)"),
        ("shape = (3, 3)", "size = 3", "no `shape`"),
    ],
)
def test_faults_are_explained(old, new, message):
    with pytest.raises(pl.RulesError, match=message):
        pl.check_game(define(old, new), games=100)


def test_a_game_without_dice_may_keep_a_constant_named_chance():
    game = define("shape = (3, 3)", "shape, chance = (3, 3), 0.5")
    assert game.chance == 0.5
    assert game.position("A1 B1 A2 B2 A3").winner == 0


def test_a_rare_wrong_index_in_a_search_is_an_error_and_no_crash():
    rare = "(board[:8] == np.array([0, 1, 0, 1, 1, 0, 0, -1])).all()"
    game = define("board[move] = seat", f"board[move + 10**9 * {rare}] = seat")
    with pytest.raises(pl.RulesError, match="out of bounds"):
        pl.MCTS(simulations=200_000, exploration=100).choose(game.start(), seed=0)


AGENTS = """
def anywhere(state, rng):
    return rng.choice(state.legal_moves)

def middle(board, seat, weights):
    return weights[0] * (board[1, 1] == seat)

def make(genes):
    return pl.Negamax(middle, depth=1, weights=genes)
"""


def experiments(executor, folder):
    game, own = define(), cell(AGENTS)
    agents = [own["anywhere"], pl.MCTS(simulations=20), own["make"]([1])]
    sizes = {"population": 4, "generations": 2, "playoff_games": 4}
    evolution = pl.evolve(
        game,
        agent=own["make"],
        genes=[(-1.0, 1.0)],
        opponents=agents[:1],
        executor=executor,
        **sizes,
    )
    pl.train(game, CONFIG, folder=folder, executor=executor)
    return [
        pl.match(game, agents[:2], games=20, executor=executor).games.to_csv(),
        pl.tournament(game, agents, games=6, executor=executor).games.to_csv(),
        evolution.individuals.to_csv(),
        evolution.genes,
        (folder / "weights-0002.safetensors").read_bytes(),
    ]


def decided(executor, folder):
    agents, stop = [cell(AGENTS)["anywhere"], pl.Random()], pl.SPRT(elo1=100)
    test = pl.match(define(), agents, games=20_000, stop=stop, executor=executor, folder=folder)
    assert test.verdict is False
    return (pl.load_match(folder) if folder else test).games


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_results_even_if_a_worker_is_killed(tmp_path):
    with ThreadPoolExecutor(1) as one:
        expected = experiments(one, tmp_path / "here")
    marker, driver = tmp_path / "killed", os.getpid()

    def fatal(state, rng):
        if os.getpid() != driver and rng.spawn(1)[0].random() < 0.05 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return rng.choice(state.legal_moves)

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        executor = client.get_executor(pure=False)
        assert experiments(executor, tmp_path / "there") == expected
        game, agents = define(), [fatal, pl.Random()]
        assert pl.match(game, agents, executor=executor).games.equals(pl.match(game, agents).games)
        assert decided(executor, tmp_path / "test").equals(decided(None, None))
    assert marker.exists()


def test_a_process_pool_takes_what_a_notebook_defines():
    game, agents = define(), [cell(AGENTS)["anywhere"], pl.Random()]
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert pl.match(game, agents, executor=pool).games.equals(pl.match(game, agents).games)
        assert decided(pool, None).equals(decided(None, None))
