"""What a board is opened on: a game, a state, or a row of a match."""

from typing import Any, NamedTuple

from plylab.core.diagrams import recorded_board
from plylab.core.game import Game, require_game
from plylab.core.labels import game_named, replayed
from plylab.core.outcomes import DRAW, ONGOING
from plylab.core.state import State
from plylab.errors import InputError


class Source(NamedTuple):
    """A position, and what the row of a match says of its game."""

    state: State
    players: tuple[str, ...] = ()  # by seat
    forfeit: str | None = None  # the reason, if the seat to move has forfeited


def read_source(source: Any) -> Source:
    """The first argument of `Board`."""
    if isinstance(source, State):
        return Source(source)
    if not isinstance(source, Game) and hasattr(source, "_asdict"):
        source = source._asdict()
    if not (hasattr(source, "keys") and {"game", "moves"} <= set(source.keys())):
        return Source(require_game(source).start())
    if hasattr(source, "columns"):
        raise InputError("a board shows one game: give one row, such as match.games.iloc[0]")
    rules = source.get("rules")  # NaN beside other games' rows
    game = game_named(source["game"], rules if isinstance(rules, str) else None)
    start = recorded_board(game, source["diagram"]) if "diagram" in source else game.start()
    seats = [f"seat{seat}" for seat in range(game.players)]
    players = tuple(str(source[seat]) for seat in seats) if seats[-1] in source else ()
    forfeit = str(source.get("reason", "")) if source.get("ending") == "forfeit" else None
    if not {"ending", "winner"} <= set(source.keys()):
        return Source(start.follow(source["moves"]), players, forfeit)
    outcome = {"draw": DRAW, "forfeit": ONGOING}.get(source["ending"], source["winner"])
    return Source(replayed(start, source["moves"], outcome), players, forfeit)
