"""Game records in formats 1 and 2. `python records.py`, with the plylab of each, wrote them."""

from pathlib import Path

import plylab as pl

FOLDERS = {version: Path(__file__).parent / f"records-{version}" for version in (1, 2)}


def timid(state, rng):
    if len(state.history) > 12:
        raise RuntimeError('too "long",\nby far')
    return rng.choice(state.legal_moves)


def tournament(folder, games=2):
    agents = {"NA": pl.Random(), 'Zoë, "the search"': pl.MCTS(simulations=20), "=1+1": timid}
    options = {"games": games, "seed": 3, "opening": 1, "start": ["44", "1"]}
    return pl.tournament(pl.ConnectX(), agents, folder=folder, errors="forfeit", **options)


if __name__ == "__main__":
    tournament(FOLDERS[2], games=4)
    (FOLDERS[2] / ".lock").unlink(missing_ok=True)
