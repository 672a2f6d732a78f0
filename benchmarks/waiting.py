"""How long a new process waits for its first move, with and without compiled code on disk."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

from benchmarks.measure import Row, seconds

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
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


def _environment(cache: str) -> dict[str, str]:
    """Python keeps plylab's bytecode, as pip has for the libraries that it is timed against."""
    return os.environ | {"PLYLAB_CACHE": cache, "PYTHONDONTWRITEBYTECODE": ""}


def _process(code: str, cache: str) -> float:
    options = {"env": _environment(cache), "cwd": NOTEBOOKS, "capture_output": True}
    return seconds(lambda: subprocess.run([sys.executable, "-c", code], check=True, **options))


def _run_all(cache: str) -> float:
    """From the start of notebook 0's first cell to the end of its last, in a new kernel."""
    notebook = nbformat.read(NOTEBOOKS / "00_start_here.ipynb", as_version=4)
    with TemporaryDirectory() as folder:  # for its figures
        here = shutil.copytree(NOTEBOOKS, Path(folder, "notebooks"))
        NotebookClient(notebook).execute(cwd=here, env=_environment(cache))
    times = [cell.metadata.execution for cell in notebook.cells if cell.cell_type == "code"]
    began, ended = times[0]["iopub.status.busy"], times[-1]["iopub.status.idle"]
    return (datetime.fromisoformat(ended) - datetime.fromisoformat(began)).total_seconds()


def _cold_and_warm(timed: Callable[[str], float], runs: int = 7) -> tuple[float, float]:
    with TemporaryDirectory() as cache:
        first, *later = (timed(cache) for _ in range(1 + runs))
    return first, statistics.median(later)


def first_move() -> Iterator[Row]:
    imports = _cold_and_warm(partial(_process, "import numba, pandas"))[1]
    yield Row("Importing Numba and pandas", f"{imports:.2f} s")
    for name, call in FIRST_MOVES.items():
        cold, warm = _cold_and_warm(partial(_process, START + call))
        text = f"{cold:.1f} s, then {warm:.2f} s: {warm / imports:.2f}× the imports"
        yield Row(name, text, "≤ 1.7×", warm <= 1.7 * imports)
    cold, warm = _cold_and_warm(partial(_process, START + NETWORK))
    text = f"{cold:.1f} s, then {warm:.2f} s: {warm / cold:.2f} of that"
    yield Row("A shipped network", text, "≤ 0.33", warm <= cold / 3)
    cold, warm = _cold_and_warm(_run_all, runs=3)
    text = f"{cold:.1f} s, then {warm:.1f} s: {warm / cold:.2f} of that"
    yield Row("Notebook 0, Run All", text, "≤ 0.5", warm <= cold / 2)
