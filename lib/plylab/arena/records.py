"""The record of a game, what the games of a match have in common, and both as rows of a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from plylab.authoring import Game
from plylab.authoring.game import defined
from plylab.core import DRAW, ONGOING, State, engine_of, reward
from plylab.errors import IllegalMoveError, InputError
from plylab.games.connectx import ConnectX
from plylab.games.cube import Cube
from plylab.games.hadron import Hadron
from plylab.games.ultimate import UltimateTicTacToe
from plylab.games.y import Y
from plylab.notation import parse_call, read_state, recorded_board

EFFORT = ("seconds", "turns", "simulations")  # what a record tells of each seat
_BUILT_IN = {cls.__name__: cls for cls in (ConnectX, Cube, Hadron, UltimateTicTacToe, Y)}
_labeled: WeakValueDictionary[str, Game] = WeakValueDictionary()  # by digest


class GameRecord(NamedTuple):
    """One finished game, of a match or of self-play."""

    number: int
    seating: tuple[int, ...]  # the agent in each seat
    moves: tuple[int, ...]  # from the match's start
    opening: int  # how many of those nobody chose: random moves, and the rolls among them
    outcome: int  # ONGOING after a forfeit
    seconds: tuple[float, ...]  # spent by each seat
    turns: tuple[int, ...]  # moves chosen by each seat
    simulations: tuple[int, ...]  # run by each seat
    seed: int = 0  # plus the number of a ply after the opening, it is what the agent is given
    position: str = ""  # a digest of where the opening led, by whatever order of moves
    forfeiter: int | None = None  # a seat
    reason: str = ""
    points: tuple[float, ...] = ()  # of each seat, if the game has them
    rival: float | None = None  # in a race: the points that the other agent made of the same luck

    @property
    def winner(self) -> int | None:
        """The seat that won, if any did."""
        if self.forfeiter is None:
            return self.outcome if self.outcome >= 0 else None
        return 1 - self.forfeiter if len(self.seating) == 2 else None

    @property
    def culprit(self) -> int | None:
        """The agent that forfeited, if any did."""
        return None if self.forfeiter is None else self.seating[self.forfeiter]

    @property
    def ending(self) -> str:
        return "forfeit" if self.forfeiter is not None else "win" if self.outcome >= 0 else "draw"

    def score_of(self, agent: int) -> float | None:
        """An agent's reward, if it played."""
        return self.reward(self.seating.index(agent)) if agent in self.seating else None

    def reward(self, seat: int) -> float:
        """A forfeiter scores 0 and the others share 1, as all do in a draw."""
        players = len(self.seating)
        if self.forfeiter is not None:
            return (seat != self.forfeiter) / max(players - 1, 1)
        if self.rival is not None:
            return (self.points[0] > self.rival) + (self.points[0] == self.rival) / 2
        return reward(self.outcome, seat, players)


def label(game: Game) -> dict[str, str]:
    """The columns by which a table's row names its game, for `game_named` to find it again."""
    if engine_of(game).is_built_in:
        return {"game": repr(game)}
    _labeled[engine_of(game).digest] = game
    return {"game": repr(game), "rules": engine_of(game).digest}


def game_named(text: str, rules: str | None = None) -> Game:
    """The game that `repr` gives this text for, provided that it has these rules."""
    if (known := _labeled.get(rules or "")) is not None and engine_of(known).digest == rules:
        return known
    name, args, options = parse_call(text)
    cls = (defined if rules else defined | _BUILT_IN).get(name)
    if cls is None:
        raise InputError(f"no game {name} is defined: run the cell that defines it first")
    game = cls(*args, **options)
    if rules and engine_of(game).digest != rules:
        raise other_rules(text)
    return game


def replayed(start: State, moves: Any, outcome: int) -> State:
    """The end of a recorded game, provided that today's rules give it the recorded outcome."""
    try:
        end = read_state(start, moves)
    except IllegalMoveError as error:
        raise other_rules(repr(start.game)) from error
    if end.outcome != outcome:
        raise other_rules(repr(start.game))
    return end


def other_rules(text: str) -> InputError:
    """The error for a record of a game that has been edited since."""
    return InputError(
        f"this game was played under other rules than {text} has now, and its moves would mean "
        "something else: undo the edit, or play the match again"
    )


@dataclass(frozen=True)
class Conditions:
    """The game, where its sets start, and how many random plies follow."""

    label: dict[str, str]  # the columns that name the game
    players: int
    set_size: int
    chance: bool
    moves: Sequence[str]  # their names
    opening: int
    starts: Sequence[str]  # the history of each
    diagrams: Sequence[str]  # where those begin; none, if all begin where the game does
    points: bool = False  # whether the game has them
    states: Sequence[State] = field(default=(), compare=False)  # none, if read from a folder

    @property
    def game(self) -> Game:
        """The game itself. One of the user's must be defined, with the rules that it had."""
        if self.states:
            return self.states[0].game
        return game_named(self.label["game"], self.label.get("rules"))

    @cached_property
    def index(self) -> dict[str, int]:
        """The moves by their names."""
        return {name: move for move, name in enumerate(self.moves)}

    @property
    def point_columns(self) -> list[str]:
        """`points0`, `points1` and so on, if the game has points."""
        return each_seat(self.players, "points") if self.points else []

    def raced(self, games: list[GameRecord]) -> list[GameRecord]:
        """The games, each told of the other in its set if two agents race in a game for one."""
        if (self.players, self.set_size) != (1, 2):
            return games
        made = {
            game.number: -np.inf if game.culprit is not None else game.points[0] for game in games
        }
        return [game._replace(rival=made.get(game.number ^ 1)) for game in games]

    def start_of(self, number: int) -> int:
        """Which start the game of this number has."""
        return number // self.set_size % len(self.starts)

    def history(self, number: int, moves: Iterable[int]) -> list[str]:
        """The names of a game's moves, after those that led to its start."""
        return self.starts[self.start_of(number)].split() + [self.moves[move] for move in moves]

    def replay(self, games: Iterable[GameRecord]) -> list[State]:
        """The final state of each game."""
        game, finals = self.game, []
        if self.states and label(game) != self.label:
            raise other_rules(repr(game))
        for result in games:
            index = self.start_of(result.number)
            origin = self.states[index].origin if self.states else game.start()
            if self.diagrams and not self.states:
                origin = recorded_board(game, self.diagrams[index])
            moves = self.history(result.number, result.moves)
            finals.append(replayed(origin, moves, result.outcome))
        return finals


def row_of(conditions: Conditions, names: Sequence[str], game: GameRecord) -> dict[str, Any]:
    """All that is known of a game between these agents, by column."""
    sitting, winner = [names[agent] for agent in game.seating], game.winner
    moves = conditions.history(game.number, game.moves)
    row = {
        "number": game.number,
        "set": game.number // conditions.set_size,
        "seed": game.seed,
        "opening": " ".join(moves[: len(moves) - len(game.moves) + game.opening]),
        "moves": " ".join(moves),
        "plies": len(moves),
        "ending": game.ending,
        "winner": winner,
        "winner_name": None if winner is None else sitting[winner],
        "forfeiter": None if game.forfeiter is None else sitting[game.forfeiter],
        "reason": game.reason,
        "position": game.position,
    }
    scores = map(game.reward, range(len(sitting)))
    by_seat = chain(sitting, scores, game.seconds, game.turns, game.simulations)
    row |= zip(conditions.point_columns, game.points, strict=False)
    return row | dict(zip(each_seat(len(sitting), "seat", "score", *EFFORT), by_seat, strict=True))


def record_in(row: dict[str, Any], conditions: Conditions, names: Sequence[str]) -> GameRecord:
    """The game that `row_of` gave this row for."""
    cells = map(row.get, each_seat(conditions.players, "seat", *EFFORT))
    sitting, seconds, turns, simulations = zip(*[cells] * conditions.players, strict=True)
    before, ending = len(conditions.history(row["number"], ())), row["ending"]
    return GameRecord(
        row["number"],
        tuple(map(names.index, sitting)),
        tuple(conditions.index[move] for move in row["moves"].split()[before:]),
        len(row["opening"].split()) - before,
        outcome_in(row),
        seconds,
        turns,
        simulations,
        seed=row["seed"],
        position=row.get("position", row["opening"]),  # format 1 has none
        forfeiter=sitting.index(row["forfeiter"]) if ending == "forfeit" else None,
        reason=row["reason"],
        points=tuple(row[name] for name in conditions.point_columns),
    )


def outcome_in(row: Any) -> int:
    """The outcome of the game in a table's row."""
    return {"draw": DRAW, "forfeit": ONGOING}.get(row["ending"], row["winner"])


@cache
def each_seat(players: int, *names: str) -> list[str]:
    """The columns that these names have: `seat0`, `seat1`, `score0` and so on."""
    return [f"{name}{seat}" for name in names for seat in range(players)]
