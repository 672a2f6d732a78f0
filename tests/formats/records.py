"""Game records in format 1. `python records.py` wrote the folder beside this file."""

from pathlib import Path

import plylab as pl

FOLDER = Path(__file__).parent / "records-1"


def timid(state, rng):
    if len(state.history) > 12:
        raise RuntimeError('too "long",\nby far')
    return rng.choice(state.legal_moves)


def tournament(folder, games=2):
    agents = {"NA": pl.Random(), 'Zoë, "the search"': pl.MCTS(simulations=20), "=1+1": timid}
    options = {"games": games, "seed": 3, "opening": 1, "start": ["44", "1"]}
    return pl.tournament(pl.ConnectX(), agents, folder=folder, **options)


if __name__ == "__main__":
    tournament(FOLDER, games=4)
    (FOLDER / ".lock").unlink(missing_ok=True)
