"""The exact solver, beside BitBully without its opening book."""

import os
from collections.abc import Iterator
from pathlib import Path

import bitbully
import plylab as pl

from benchmarks.measure import Row, in_new_process, seconds

PONS = Path(os.environ.get("PLYLAB_PONS", Path(__file__).parents[2] / "shared" / "pons"))


def solver() -> Iterator[Row]:
    took, _, peak = in_new_process("", "pl.solve(pl.Hadron(5).start())")
    yield Row(
        "All openings of Hadron 5×5, compilation included",
        f"{took:.1f} s, {peak:.0f} MB",
        "≤ 30 s, 1 GB",
        took <= 30 and peak <= 1000,
    )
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
    states, peer = (
        pl.read_positions(PONS / "middle-medium.csv", pl.ConnectX()),
        bitbully.BitBully(opening_book=None),
    )
    pl.solve(states[0])
    ours = theirs = 0.0
    for state in states:
        board = bitbully.Board([int(move) - 1 for move in state.history])
        peer.reset_transposition_table()
        ours += seconds(lambda state=state: pl.solve(state)) / len(states)
        theirs += seconds(lambda board=board: peer.score_all_moves(board)) / len(states)
    text = f"{1000 * ours:.1f} ms, BitBully {1000 * theirs:.1f} ms: {ours / theirs:.2f}× its time"
    yield Row("All moves of a middle-medium position of Pons, mean", text, "< 0.2 s", ours < 0.2)
