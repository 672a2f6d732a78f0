"""What the games of a match have in common, as plain data that needs no game's or agent's code."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Self

from plylab.arena.referee import Referee, Result
from plylab.core.diagrams import recorded_board
from plylab.core.engine import engine_of, same_game
from plylab.core.game import Game
from plylab.core.labels import game_named, label, other_rules, replayed
from plylab.core.position_files import read_positions
from plylab.core.state import State, require_move_left
from plylab.errors import InputError


def suite(game: Game, start: Any) -> tuple[State, ...]:
    """The states that `start=` stands for: one, a list of them, or those in a position file."""
    if isinstance(start, str | PathLike):
        start = read_positions(start, game)
    if not isinstance(start, Iterable):
        return (_playable(game, game.start() if start is None else start),)
    states = []
    for count, state in enumerate(start, 1):
        try:
            states.append(
                _playable(game, game.position(state) if isinstance(state, str) else state)
            )
        except InputError as error:
            raise type(error)(f"position {count} of start=: {error}") from None
    if not states:
        raise InputError("start= holds no position: give at least one, or leave it out")
    return tuple(states)


def _playable(game: Game, state: Any) -> State:
    if not same_game(require_move_left(state, or_roll=True).game, game):
        edited = " as it was before an edit" * (repr(state.game) == repr(game))
        raise InputError(f"start= is a state of {state.game!r}{edited}: give one of {game!r}")
    return state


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
    states: Sequence[State] = field(default=(), compare=False)  # none, if read from a folder

    @classmethod
    def of(cls, referee: Referee) -> Self:
        """Those under which a referee plays."""
        states, game = referee.starts, referee.starts[0].game
        first = game.start()
        drawn = any(state.origin != first for state in states)
        return cls(
            label(game),
            game.players,
            len(referee.seatings),
            bool(engine_of(game).verdict.chance),
            list(game.moves),
            referee.opening,
            [" ".join(state.history) for state in states],
            [str(state.origin) for state in states if drawn],
            states,
        )

    @property
    def game(self) -> Game:
        """The game itself. One of the user's must be defined, with the rules that it had."""
        if self.states:
            return self.states[0].game
        return game_named(self.label["game"], self.label.get("rules"))

    def start_of(self, number: int) -> int:
        """Which start the game of this number has."""
        return number // self.set_size % len(self.starts)

    def history(self, number: int, moves: Iterable[int]) -> list[str]:
        """The names of a game's moves, after those that led to its start."""
        return self.starts[self.start_of(number)].split() + [self.moves[move] for move in moves]

    def replay(self, games: Iterable[Result]) -> list[State]:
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
