"""A run's games in the forms that a match's have: a table, and game records in a folder."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from plylab.arena import keeping
from plylab.arena.conditions import Conditions
from plylab.arena.match import Match
from plylab.arena.referee import Referee, Result
from plylab.core.game import Game
from plylab.learn.lines import Line


def _as_match(game: Game, lines: list[Line]) -> Match:
    """A match between the seats, in which each game is a set. Nobody's effort is known."""
    seats, idle = tuple(range(game.players)), (0,) * game.players
    conditions = replace(Conditions.of(Referee((game.start(),), (), 0, 0)), set_size=1)
    seconds = (0.0,) * game.players
    results = [
        Result(n, seats, line.moves, line.outcome, None, "", seconds, idle, line.opening, 0, idle)
        for n, line in enumerate(lines)
    ]
    return Match(conditions, [f"seat {seat}" for seat in seats], results)


def table(game: Game, played: dict[int, list[Line]]) -> pd.DataFrame:
    """A row for each game of these iterations."""
    lines = [line for part in played.values() for line in part]
    games = _as_match(game, lines).games
    games = games.drop(columns=["set", "winner_name", "forfeiter", "reason"])
    games.insert(0, "iteration", [iteration for iteration, part in played.items() for _ in part])
    games[[f"seat{seat}" for seat in range(game.players)]] = [line.seats for line in lines]
    openings = (line.moves[: line.opening] for line in lines)
    return games.assign(opening=[" ".join(game.moves[m] for m in moves) for moves in openings])


def write(folder: Path, game: Game, played: dict[int, list[Line]], seed: int) -> None:
    """Write the games of these iterations so that `pl.load_match` opens them."""
    sheet = _as_match(game, [line for part in played.values() for line in part]).sheet
    keeping.write_match(folder, sheet.conditions, sheet.names, sheet.results, seed)
