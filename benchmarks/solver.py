"""The exact solver: published values, and its time beside BitBully without its opening book."""

import os
from collections.abc import Iterator
from pathlib import Path

import bitbully
import pandas as pd
import plylab as pl

from benchmarks.measure import Row, in_new_process, seconds

ROOT = Path(__file__).parents[1]
PONS = Path(os.environ.get("PLYLAB_PONS", ROOT.parent / "shared" / "pons"))
GALLERY = f"import sys; sys.path.append({str(ROOT / 'notebooks')!r})\n" + "\n".join(
    f"from games.{file} import *" for file in ("breakthrough", "kalah", "othello", "pig")
)
POINTS = 'objective="points"'
# A game, what is asked, what must be true of the best move's row, and the most seconds.
PUBLISHED = [
    ("Kalah(6, 3)", POINTS, "margin == 2", 20),
    ("Kalah(5, 4)", POINTS, "margin == 10", 60),
    ("Breakthrough(5)", "", "score == -1", 600),
    ("Pig()", "", "abs((1 + score) / 2 - 0.53059) < 1e-5", 60),
    ("Othello(4)", POINTS, "margin == -8", None),
    ("pl.ConnectX(4, 6)", "distance=True", "score == -1 and plies == 24", None),
    ("pl.Hadron(5)", "", "score == 1", None),
]


def published() -> Iterator[Row]:
    """Each in a new process, with whatever it has to compile. A wrong value fails the process."""
    for game, asked, right, most in PUBLISHED:
        call = f'pl.solve({game}.start(), seconds=900, moves="best", {asked})'
        took, _, peak = in_new_process(
            GALLERY, f"assert {call}.astype(float).eval({right!r}).all()"
        )
        target = (f"≤ {most} s, 1 GB", took <= most and peak <= 1000) if most else ()
        yield Row(f"{game}: {right}", f"{took:.1f} s, {peak:.0f} MB", *target)


def solver() -> Iterator[Row]:
    table = pl.review(pl.ConnectX().position("44324265553426754513"))
    text = f"exact from ply {table.exact.idxmax()}, blames ply {table.decisive.idxmax()}"
    yield Row(
        "`pl.review` of 44324265553426754513, default budget",
        text,
        "exactly ply 9",
        table.decisive[9] and table.exact[9],
    )
    if not PONS.is_dir():
        yield Row("Pons's middle-medium positions", "not run: set PLYLAB_PONS to their folder")
        return
    positions = pd.read_csv(PONS / "middle-medium.csv", dtype={"moves": str})
    peer, ours, theirs, right = bitbully.BitBully(opening_book=None), 0.0, 0.0, 0
    for row in positions.itertuples():
        state, found = pl.ConnectX().position(row.moves), []
        board = bitbully.Board([int(move) - 1 for move in state.history])
        peer.reset_transposition_table()
        ours += seconds(lambda s=state, f=found: f.append(pl.solve(s, distance=True)))
        theirs += seconds(lambda board=board: peer.score_all_moves(board))
        scores = found[0].score * ((44 - state.ply - found[0].plies.fillna(0)) // 2)
        right += scores.tolist() == positions.loc[row.Index, scores.index].tolist()
    count = len(positions)
    yield Row(
        "Pons's middle-medium: all moves' scores", f"{right} of {count}", "all", right == count
    )
    ours, theirs = 1000 * ours / count, 1000 * theirs / count
    text = f"{ours:.1f} ms, BitBully {theirs:.1f} ms: {ours / theirs:.2f}×"
    yield Row("The mean time of a position, with distances", text, "≤ 3×", ours <= 3 * theirs)
