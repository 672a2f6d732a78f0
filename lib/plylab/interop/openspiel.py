"""OpenSpiel: any of its bots as an `agent`, its `mcts`, and the `mirror` of a state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from plylab.authoring import Game
from plylab.core import CHANCE, Agent, FrozenAgent, State, random_line, require_state
from plylab.errors import InputError, number, whole
from plylab.games.connectx import ConnectX
from plylab.games.ultimate import UltimateTicTacToe
from plylab.games.y import Y
from plylab.interop.environments import needs

__all__ = ["agent", "mcts", "mirror"]

# (our move's name, their state) -> their action, as its number or its name, or several numbers
Actions = Callable[[str, Any], int | str | Sequence[int]]
MakeBot = Callable[[Any, int, int], Any]  # (their game, seat, seed) -> a bot
_HOW = "give game= with OpenSpiel's name and parameters, and actions= if it names moves otherwise"


def _board_and_cell(move: str, theirs: Any) -> list[int]:
    """Where the board is free, OpenSpiel chooses it in an action of its own."""
    is_free = theirs.action_to_string(theirs.legal_actions()[0]).startswith("Choose")
    return [int(digit) - 1 for digit in (move if is_free else move[1])]


def _counterpart(game: Game) -> tuple[str | None, Actions]:
    if isinstance(game, ConnectX):
        size = f"rows={game.rows},columns={game.columns},x_in_row={game.inarow}"
        return f"connect_four({size})", lambda move, _: int(move) - 1
    if isinstance(game, UltimateTicTacToe):
        return "ultimate_tic_tac_toe", _board_and_cell
    if isinstance(game, Y):
        names = game.notations(game.start())["openspiel"].items()
        cells = {ours: ord(n[0]) - ord("a") + game.size * (int(n[1:]) - 1) for n, ours in names}
        return f"y(board_size={game.size})", lambda move, _: cells[move]
    return None, lambda move, _: move


class _Twin:
    """A game of OpenSpiel's that keeps in step with one of ours."""

    def __init__(self, game: Game, name: str | None, actions: Actions | None) -> None:
        pyspiel = needs("pyspiel", "openspiel")
        known, usual = _counterpart(game)
        self.name, self._actions, self._plies = name or known, actions or usual, 0
        if self.name is None:
            raise InputError(f"no counterpart of {game!r} is known: {_HOW}")
        if self.name.partition("(")[0] not in pyspiel.registered_names():
            raise InputError(f'OpenSpiel has no game "{self.name}": see pyspiel.registered_names()')
        try:
            self.theirs = pyspiel.load_game(self.name).new_initial_state()
        except pyspiel.SpielError as error:
            raise InputError(f'OpenSpiel refuses "{self.name}": {error}') from None

    def differs(self, state: State, cause: str) -> InputError:
        return InputError(
            f'OpenSpiel\'s "{self.name}" differs from {state!r}: {cause}. To mend that, {_HOW}'
        )

    def actions(self, move: str) -> tuple[int, ...]:
        """Their actions for our move: none, if they have no such name."""
        theirs, found = self.theirs, self._actions(move, self.theirs)
        if isinstance(found, str):  # a star marks a capture
            names = {
                theirs.action_to_string(a).rstrip("*").upper(): a for a in theirs.legal_actions()
            }
            return (names[found.upper()],) if found.upper() in names else ()
        return tuple(map(int, [found] if isinstance(found, Integral) else found))  # type: ignore[arg-type]

    def follow(self, state: State, tell: Callable[[Any, int], None] = lambda *_: None) -> Any:
        """Their state, brought up to ours. `tell` hears of each action before it is applied."""
        if not state.is_from_start:
            raise InputError("OpenSpiel replays a game from its start: use game.position(moves)")
        for move in state.history[self._plies :]:
            for action in self.actions(move) or [-1]:
                if action not in self.theirs.legal_actions():
                    raise self.differs(state, f"it has no legal action for {move}")
                tell(self.theirs, action)
                self.theirs.apply_action(action)
        self._plies = state.ply
        return self.theirs

    def play(self, state: State, bot: Any) -> int:
        """Let the bot act until its actions make one of our moves."""
        moves = {self.actions(state.game.moves[move]): move for move in state.legal()}
        chosen: tuple[int, ...] = ()
        while not chosen or chosen not in moves:
            chosen += (int(bot.step(self.theirs)),)
            if not any(actions[: len(chosen)] == chosen for actions in moves):
                raise self.differs(state, f"no legal move has the actions {list(chosen)}")
            self.theirs.apply_action(chosen[-1])
        self._plies += 1
        return moves[chosen]


@lru_cache(maxsize=64)
def _compare(game: Game, name: str | None, actions: Actions | None) -> None:
    """Raise unless some random games have the same turns, moves and winner in both libraries."""
    for seed in range(3):
        twin = _Twin(game, name, actions)
        for state in random_line(game.start(), np.random.default_rng(seed)):
            theirs = twin.follow(state)
            if state.is_over != theirs.is_terminal():
                raise twin.differs(state, "only one of them is over")
            if state.is_over:
                winners = [seat for seat, paid in enumerate(theirs.returns()) if paid > 0]
                if winners != [state.winner] * (state.winner is not None):
                    raise twin.differs(state, "it has another winner")
            elif state.player != (CHANCE if theirs.is_chance_node() else theirs.current_player()):
                raise twin.differs(state, "another seat is to move")
            elif {twin.actions(m)[:1] for m in state.legal_moves} != {
                (a,) for a in theirs.legal_actions()
            }:
                raise twin.differs(state, "it has other legal moves")


@dataclass(frozen=True, repr=False)
class OpenSpielAgent(FrozenAgent):
    make_bot: MakeBot
    game: str | None = None
    actions: Actions | None = field(default=None, repr=False)

    def check(self, game: Any) -> None:
        _compare(game, self.game, self.actions)

    def for_game(self) -> Agent:
        return _Seated(self)

    def pick(self, state: State, seed: int) -> int:
        return _Seated(self).pick(state, seed)


class _Seated(Agent):
    """One bot for one seat of one game. It is told of the actions of the others."""

    def __init__(self, owner: OpenSpielAgent) -> None:
        self.name, self._owner = owner.name, owner
        self._twin: _Twin | None = None

    def pick(self, state: State, seed: int) -> int:
        owner = self._owner
        if self._twin is None:
            self._twin = _Twin(state.game, owner.game, owner.actions)
            self._bot = owner.make_bot(self._twin.theirs.get_game(), state.player, seed % 2**31)
            if any(earlier.player == state.player for earlier in state.line()[:-1]):
                self._bot.restart_at(self._twin.follow(state))
        self._twin.follow(state, lambda s, a: self._bot.inform_action(s, s.current_player(), a))
        return self._twin.play(state, self._bot)


@dataclass(frozen=True)
class _MCTSBot:
    simulations: int
    uct_c: float
    solve: bool

    def __call__(self, game: Any, seat: int, seed: int) -> Any:
        pyspiel = needs("pyspiel", "openspiel")
        rollouts, megabytes = pyspiel.RandomRolloutEvaluator(1, seed), 10_000
        return pyspiel.MCTSBot(
            game, rollouts, self.uct_c, self.simulations, megabytes, self.solve, seed, False
        )


def agent(
    make_bot: MakeBot, *, game: str | None = None, actions: Actions | None = None, name: str = ""
) -> OpenSpielAgent:
    """An OpenSpiel bot as an agent. `make_bot(their_game, seat, seed)` is called for each game.

    game: OpenSpiel's name for the game. Connect X, ultimate tic-tac-toe and Y need none.
    actions: `(move, their_state)` to their action's number or name, or to a list of numbers. By
        default, an action has the move's name.
    """
    needs("pyspiel", "openspiel")
    if not callable(make_bot):
        raise InputError("each game needs a bot of its own: give a function (game, seat, seed)")
    name = name or f"OpenSpiel {getattr(make_bot, '__name__', 'bot')}"
    return OpenSpielAgent(make_bot, game, actions, name=name)


def mcts(
    *,
    simulations: int = 1000,
    uct_c: float = 2.828,
    solve: bool = False,
    game: str | None = None,
    actions: Actions | None = None,
    name: str = "",
) -> OpenSpielAgent:
    """OpenSpiel's C++ `MCTSBot`, with one random rollout for each simulation.

    Its rewards span twice the range of ours, so the default `uct_c` is our exploration of 1.414.
    """
    bot = _MCTSBot(
        whole("simulations", simulations, 2, 2**31 - 1), number("uct_c", uct_c, 0), bool(solve)
    )
    return agent(bot, game=game, actions=actions, name=name or f"OpenSpiel MCTS({simulations})")


def mirror(state: State, *, game: str | None = None, actions: Actions | None = None) -> Any:
    """The same position as a state of OpenSpiel's. The options are those of `agent`."""
    return _Twin(require_state(state).game, game, actions).follow(state)
