"""What several test files share."""

import _thread
import re
import threading
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import plylab as pl

ROOT = Path(__file__).parents[1]
GAMES = [pl.Cube(), pl.ConnectX(), pl.UltimateTicTacToe(), pl.Y(5), pl.Hadron(5)]


def random_line(game, seed):
    """Every state of a random game, from the start to the end."""
    rng, states = np.random.default_rng(seed), [game.start()]
    while not states[-1].is_over:
        moves = states[-1].legal_moves  # chance's too, as if all were equally likely
        states.append(states[-1].play(moves[rng.integers(len(moves))]))
    return states


@cache
def minimax(state, move):
    """The exact value of a move, by the plainest search there is."""
    after = state.play(move)
    if after.is_over:
        return 0 if after.winner is None else 1 if after.winner == state.player else -1
    return -max(minimax(after, reply) for reply in after.legal_moves)


def interrupt(*_):
    """Do what Jupyter's Interrupt does, as `on_progress=`."""
    _thread.interrupt_main()


@contextmanager
def interrupt_after(seconds):
    """Do what Jupyter's Interrupt does, a little later."""
    timer = threading.Timer(seconds, _thread.interrupt_main)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def wait_until(condition, seconds=120):
    """Wait for another thread. The limit only turns a hang into a failure."""
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.01)


def press(board, action, on=None):
    """Do on a board what its page asks for when a control is used."""
    board._handle(action, on, board._parts["node"])


def shown(board, part):
    """The HTML in one part of a board's page."""
    with board._session.lock:
        return board._parts["html"][part]


def cell(source, **names):
    """Run source as a notebook would, and return its names."""
    import linecache

    name = f"<cell {abs(hash(source))}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    scope = {"__name__": "__main__", "pl": pl, "np": np, **names}
    exec(compile(source, name, "exec"), scope)
    return scope


TIC_TAC_TOE = """
LINES = np.array([[0, 1, 2], [3, 4, 5], [6, 7, 8],
                  [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]])

def has_line(board, seat):
    for a, b, c in LINES:
        if board[a] == seat and board[b] == seat and board[c] == seat:
            return True
    return False

@pl.game
class TicTacToe:
    shape = (3, 3)

    def legal_moves(self, board, seat, out):
        count = 0
        for cell in range(9):
            if board[cell] == pl.EMPTY:
                out[count] = cell
                count += 1
        return count

    def play(self, board, seat, move):
        board[move] = seat
        if has_line(board, seat):
            return seat
        return pl.ONGOING if (board == pl.EMPTY).any() else pl.DRAW

    def symmetries(self):
        return pl.grid_symmetries(self.shape)
"""


# The second seat cannot win, but chooses who does.
KINGMAKER = """
@pl.game
class Kingmaker:
    players, shape, moves = 3, (1,), ("left", "right")
    def legal_moves(self, position, seat, out):
        out[0], out[1] = 0, 1
        return 2
    def play(self, position, seat, move):
        position[0] = seat
        return pl.ONGOING if seat == 0 else 2 * move
"""


@cache
def gallery(name):
    """The class of a game in notebooks/games, as a notebook imports it."""
    stem = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
    return cell((ROOT / "notebooks" / "games" / f"{stem}.py").read_text())[name]
