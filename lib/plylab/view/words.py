"""What a board says, in plain text: who played, how the game ended, and which move lost it."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

from plylab.core import CHANCE, EMPTY, State, has_points
from plylab.view.draw.shapes import bare


def with_names(message: str, names: Sequence[str]) -> str:
    """An error that speaks of seats as the board does."""
    return re.sub(rf"\bseat ([0-{len(names) - 1}])\b", lambda m: bare(names[int(m[1])]), message)


def _effects(before: State, after: State) -> str:
    """What a move has taken, gained and earned."""
    seat, found = before.player, []
    theirs = (before.board != EMPTY) & (before.board != seat) & (after.board != before.board)
    if not before.shows_counts() and (taken := int(theirs.sum())):
        found.append(f"took {taken} piece{'s' * (taken != 1)}")
    if has_points(before.game) and (gain := after.points[seat] - before.points[seat]) > 0:
        found.append(f"gained {gain:,.10g} point{'s' * (gain != 1)}")
    if after.player == seat and before.game.players > 1 and not after.is_over:
        found.append("moves again")
    return "".join(f", {text}" for text in found[:-1]) + "".join(f" and {t}" for t in found[-1:])


def played(node: Any, names: Sequence[str], end: Any) -> str:
    """Who made the last move, in the game that led to `end`, and what has been rolled since."""
    steps = [(before.state.player, after) for before, after in itertools.pairwise(node.line())]
    rolls = list(itertools.takewhile(lambda step: step[0] == CHANCE, reversed(steps)))[::-1]
    parts = []
    for seat, after in steps[: len(steps) - len(rolls)][-1:]:
        by, effects = end.names()[after.ply], _effects(after.parent.state, after.state)
        parts.append(f"{names[seat]}{f' ({by})' * bool(by)} played {after.move}{effects}.")
    if rolls:
        parts.append(f"Rolled {', '.join(after.move for _, after in rolls[-6:])}.")
    return " ".join(parts)


def ending(node: Any, names: Sequence[str], cause: str) -> str:
    """How the game has ended, if it has, with the `cause` that its picture gives."""
    state = node.state
    if node.forfeit is not None:
        who = "".join(f" ({name})" for name in node.players[state.player : state.player + 1])
        return f"{names[state.player]}{who} forfeited: {node.forfeit}"
    if not state.is_over:
        return ""
    if state.winner is None and state.ply == state.game.max_plies:
        cause = f"the limit is {state.game.max_plies} plies"
    text = "A draw" if state.winner is None else f"{names[state.winner]} wins"
    return f"{text}: {cause.rstrip('.')}." if cause else f"{text}."


def advice(row: Any, name: str) -> str:
    """A row of a review, for the player of this name."""
    if row.exact and row.before > 0:
        other = ", which" if row.best == row.move else f"; {row.best}"
        return f"{name} played {row.move}{other} wins in {row.plies}"
    if row.best == row.move:
        return f"{name} played {row.move}, and no move {'is' if row.exact else 'looks'} better"
    better = "would have drawn" if row.exact else "looks better"
    return f"{name} played {row.move}; {row.best} {better}"


def verdict(table: Any, final: State, names: Sequence[str]) -> str:
    """The answer of a whole review: the move that lost the game, or why none did."""
    names, solved = [bare(name) for name in names], table.index[table.exact]
    row = next(table[table.decisive].itertuples(), None)
    move = "" if row is None else f"{advice(row, names[row.seat])}."
    if final.winner is None:
        if row is None:
            return (
                f"No move {'changed the value' if table.exact.all() else 'looks like a blunder'}."
            )
        return f"Ply {row.Index} was the last blunder{'' if row.exact else ', by estimate'}: {move}"
    if row is not None and row.exact:
        return f"Ply {row.Index} lost the game: {move}"
    if final.game.players == 1:
        return f"{names[0]} won, so no move lost the game."
    loser = names[1 - final.winner] if final.game.players == 2 else "the losers"
    if table.exact.all():
        return f"{loser} was lost from the start: no move would have helped against perfect play."
    if len(solved):
        lost = f"{loser} was lost by ply {solved[0] - 1}; before that the values are estimates."
        return lost if row is None else f"{lost} They point to ply {row.Index}: {move}"
    if row is None:
        return f"By estimate no move lost the game: the judge sees none better for {loser}."
    if row.blunder:
        return f"By estimate, ply {row.Index} lost the game: {move}"
    return f"By estimate no one move lost the game. Ply {row.Index} cost most: {move}"
