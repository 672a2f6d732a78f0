"""The difference between two results, with its interval, and what an interval shows."""

from typing import Any

import numpy as np
import pandas as pd

from plylab.arena.intervals import interval
from plylab.arena.match import Match
from plylab.errors import InputError, number

COLUMNS = ["score", "low", "high"]


def _luck(match: Match) -> list[tuple[int, int, str]]:
    """What two matches have in common if their games began alike."""
    return [(game.number, game.seed, game.position) for game in match.sheet.counted]


def _are_paired(first: Any, second: Any) -> bool:
    """Whether two matches met the same openings or rolls, and neither stopped at a verdict."""
    return all(
        isinstance(match, Match) and match.sheet.shares_luck and match.evidence is None
        for match in (first, second)
    ) and _luck(first) == _luck(second)


def _paired(first: Match, second: Match) -> pd.Series:
    """The interval of the gaps between games that began alike, moved onto 0 to 1 and back."""
    games = first.sheet.counted
    a, b = (np.array([game.score_of(0) for game in m.sheet.counted]) for m in (first, second))
    repeats = first.sheet.repeats or second.sheet.repeats
    samples = [game.position if repeats else first.sheet.set_of(game) for game in games]
    return 2 * interval((a - b + 1) / 2, groups=samples, scores=True) - 1


def _figures(result: Any) -> pd.Series | pd.DataFrame:
    """The score and its bounds: of a match's first agent, of a row, or of each row of a table."""
    result = result.summary().iloc[0] if isinstance(result, Match) else result
    if not (isinstance(result, pd.Series | pd.DataFrame) and all(c in result for c in COLUMNS)):
        raise InputError(
            "pl.compare takes a match, or a row or a table with score, low and high. For a list "
            "of numbers, pl.interval(values) gives such a row"
        )
    return result[COLUMNS].astype(float)


def compare(a: Any, b: Any) -> pd.Series | pd.DataFrame:
    """The score of `a` minus that of `b`, as `score`, with its 95% interval as `low` and `high`.

    Each is a match, which stands for its first agent, or a row or a table with those three columns.
    Tables are compared row by row, or each row with one result.

    Two matches with the same seed, openings and number of games are compared game by game, which
    takes the luck of the openings out. All other results must come from separate games.
    """
    first, second = _figures(a), _figures(b)
    tables = [each for each in (first, second) if isinstance(each, pd.DataFrame)]
    if len(tables) == 2 and set(first.index) != set(second.index):
        odd = first.index.symmetric_difference(second.index)[0]
        raise InputError(f"only one of the tables has the row {odd!r}: give both the same rows")
    if _are_paired(a, b) and not (first.hasnans or second.hasnans):
        return _marked(_paired(a, b).rename("paired"))
    # Newcombe's method: each bound of the gap joins the two reaches that lead towards it.
    gap = first.score - second.score
    low = gap - np.hypot(first.score - first.low, second.high - second.score)
    high = gap + np.hypot(first.high - first.score, second.score - second.low)
    found = {"score": gap, "low": low, "high": high}
    return _marked(pd.DataFrame(found) if tables else pd.Series(found, name="unpaired"))


def _marked(difference: Any) -> Any:
    difference.attrs = {"even": 0}  # for `verdict`; its rows inherit that
    return difference


def verdict(result: Any, even: float | None = None) -> bool | None:
    """True if a result's whole interval lies above `even`, False if below, and else None.

    The result is a match, or a row that has `low` and `high`. By default, `even` is a fair share
    of a match, 0 for what `pl.compare` gives, and else 0.5.
    """
    row = result.summary().iloc[0] if isinstance(result, Match) else result
    if isinstance(row, pd.DataFrame) or not (hasattr(row, "low") and hasattr(row, "high")):
        raise InputError("pl.verdict takes a match, or one row that has low and high")
    if even is None and isinstance(result, Match):
        even = 1 / max(2, len(result.sheet.names))
    even = getattr(row, "attrs", {}).get("even", 0.5) if even is None else even
    return True if row.low > number("even", even) else False if row.high < even else None
