"""How long a new process waits for its first move, with and without compiled code on disk."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Row, seconds

ROOT = Path(__file__).parents[1]
START = """
import plylab as pl
from games.kalah import Kalah
game = pl.ConnectX()
def center(board, seat, weights):
    return (board[:, 3] == seat).sum()
"""
FIRST_MOVES = {
    "MCTS": "pl.MCTS().choose(game.start())",
    "`Negamax`, with a heuristic of your own": "pl.Negamax(center).choose(game.start())",
    "`solve`": "pl.solve(game.position('44444411111177'))",
    "MCTS, in a game of your own": "pl.MCTS().choose(Kalah().start())",
}
NETWORK = "pl.AlphaZero.pretrained(game).choose(game.start())"


def _process(arguments: list[str], cache: str, folder: Path = ROOT / "notebooks") -> float:
    options = {"env": os.environ | {"PLYLAB_CACHE": cache}, "cwd": folder, "capture_output": True}
    return seconds(lambda: subprocess.run([sys.executable, *arguments], check=True, **options))


def _cold_and_warm(arguments: list[str], *folder: Path, runs: int = 7) -> tuple[float, float]:
    with TemporaryDirectory() as cache:
        first, *later = (_process(arguments, cache, *folder) for _ in range(1 + runs))
    return first, statistics.median(later)


def first_move() -> Iterator[Row]:
    imports = _cold_and_warm(["-c", "import numba, pandas"])[1]
    yield Row("Importing Numba and pandas", f"{imports:.2f} s")
    for name, call in FIRST_MOVES.items():
        cold, warm = _cold_and_warm(["-c", START + call])
        text = f"{cold:.1f} s, then {warm:.2f} s: {warm / imports:.2f}× the imports"
        yield Row(name, text, "≤ 1.7×", warm <= 1.7 * imports)
    cold, warm = _cold_and_warm(["-c", START + NETWORK])
    text = f"{cold:.1f} s, then {warm:.2f} s: {warm / cold:.2f} of that"
    yield Row("A shipped network", text, "≤ 0.33", warm <= cold / 3)
    with TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "notebooks", Path(folder, "notebooks"))
        Path(folder, "data").mkdir()
        cold, warm = _cold_and_warm(["-m", "plylab", "reproduce", "0"], Path(folder), runs=3)
    text = f"{cold:.1f} s, then {warm:.1f} s: {warm / cold:.2f} of that"
    yield Row("Notebook 0", text, "≤ 0.5", warm <= cold / 2)
