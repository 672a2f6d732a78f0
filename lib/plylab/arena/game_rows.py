"""A game as a row of a folder's table, and back."""

from collections import defaultdict
from dataclasses import fields
from pathlib import Path
from typing import Any

from plylab.arena.conditions import Conditions
from plylab.arena.referee import Result
from plylab.core.outcomes import DRAW, ONGOING
from plylab.store import game_records
from plylab.store.game_records import Row, Rows

Played = dict[tuple[str, ...], dict[int, Result]]  # by the agents' names, then by number
FIRST_SEAT = 9  # the place of the column `seat0`


def conditions_in(about: dict[str, Any]) -> Conditions:
    """Those under which a folder's games were played."""
    known = about["terms"] | about["game"]
    return Conditions(**{f.name: known[f.name] for f in fields(Conditions) if f.compare})


def rows_in(folder: Path, about: dict[str, Any]) -> Rows:
    """The table of a folder with this description."""

    def each(name: str, kind: type) -> dict[str, type]:
        return {f"{name}{seat}": kind for seat in range(about["game"]["players"])}

    columns: dict[str, type] = {"number": int, "set": int, "seed": str, "opening": str}
    columns |= {"moves": str, "ending": str, "winner": int, "forfeiter": str, "reason": str}
    columns |= each("seat", str) | each("score", float) | each("seconds", float)
    columns |= each("turns", int) | each("simulations", int)
    if about["format"] == 1:
        return Rows(folder, columns, game_records.checksum(about["terms"]), ())
    columns["position"] = str
    return Rows(folder, columns, game_records.checksum(about["terms"]), each("seconds", float))


def row_of(conditions: Conditions, names: tuple[str, ...], result: Result) -> Row:
    """A game between these agents, as a row."""
    sitting, number = [names[agent] for agent in result.seating], result.number
    return [
        number,
        number // conditions.set_size,
        hex(result.seed),  # a spreadsheet would round so long a number
        " ".join(conditions.history(number, result.moves[: conditions.opening + result.rolls])),
        " ".join(conditions.history(number, result.moves)),
        result.ending,
        result.winner,
        "" if result.forfeiter is None else sitting[result.forfeiter],
        result.reason,
        *sitting,
        *(round(result.reward(seat), 4) for seat in range(len(sitting))),
        *result.seconds,
        *result.turns,
        *result.simulations,
        result.position,
    ]


def games_in(rows: Rows, about: dict[str, Any]) -> Played:
    """All games of a table."""
    conditions, played = conditions_in(about), defaultdict[tuple[str, ...], dict[int, Result]](dict)
    index, count = {name: move for move, name in enumerate(conditions.moves)}, conditions.players
    for number, _, seed, opening, moves, ending, winner, forfeiter, reason, *rest in rows.read():
        position = opening if about["format"] == 1 else rest.pop()
        sitting, _, seconds, turns, simulations = zip(*[iter(rest)] * count, strict=True)
        names, before = (
            about["terms"]["order"] or sorted(sitting),
            len(conditions.history(number, ())),
        )
        played[tuple(names)][number] = Result(
            number,
            tuple(map(names.index, sitting)),
            tuple(index[move] for move in moves.split()[before:]),
            {"win": winner, "draw": DRAW, "forfeit": ONGOING}[ending],
            sitting.index(forfeiter) if ending == "forfeit" else None,
            reason,
            seconds,
            turns,
            len(opening.split()) - before - conditions.opening,
            int(seed, 16),
            simulations,
            position,
        )
    return dict(played)


def has_one_of(names: set[str], about: dict[str, Any], row: Row) -> bool:
    """Whether one of these agents sat in a row's game."""
    return not names.isdisjoint(row[FIRST_SEAT : FIRST_SEAT + about["game"]["players"]])
