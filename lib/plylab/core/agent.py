"""What an agent is: the methods that a match and a board ask of it, and two bases for ours."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, cast

from plylab.core.engine import require_game
from plylab.core.rules import Rules
from plylab.core.state import State, require_move_left
from plylab.errors import FoulError, InputError, positive, whole
from plylab.fingerprint.watching import note_class
from plylab.jit import mix

if TYPE_CHECKING:
    import pandas as pd

Reasons = dict[str, Any]  # columns of equal length: "move" (indices), "score", and any others
Thoughts = Iterator[tuple[int, Callable[[], Reasons]]]
LARGEST_SEED = 2**63 - 1


def check_seed(seed: Any) -> int:
    """Return `seed` as an int; None draws a fresh one."""
    return secrets.randbits(63) if seed is None else whole("seed", seed, 0, LARGEST_SEED)


def draw_lots(moves: Sequence[int], seed: int) -> int:
    """One of `moves`, at random."""
    return int(moves[mix(seed) % len(moves) if len(moves) > 1 else 0])


def best_of(moves: Sequence[int], scores: Sequence[float]) -> list[int]:
    """The moves that share the highest score."""
    top = max(scores)
    return [move for move, score in zip(moves, scores, strict=True) if score == top]


def by_move(game: Rules, reasons: Reasons) -> pd.DataFrame:
    """A table indexed by the moves' names, in the game's order."""
    import pandas as pd

    table = pd.DataFrame(reasons).sort_values("move")
    return table.assign(move=[game.moves[move] for move in table["move"]]).set_index("move")


class _ClassName:
    def __get__(self, agent: Any, cls: type) -> str:
        return cls.__name__


class Agent:
    """The base of all players, and of your own if it is to show reasons or remember a game.

    Define `analyze`, `choose` or both. Each game is played by a deep copy of your agent, or by what
    its `for_game` makes, so the agent itself never changes.
    """

    name: str = cast(str, _ClassName())
    plays: ClassVar[type[Rules]] = Rules  # the games that it can play
    batched: ClassVar[bool] = False  # whether `pick_all` is quicker than one `pick` after another
    is_outside: ClassVar[bool] = False  # whether it is another's program, whose faults forfeit

    def choose(self, state: State, *, seed: int | None = None) -> str:
        """The name of the agent's move. With a counted budget, a seed fixes the move."""
        self.check(require_move_left(state).game)
        state.legal()  # which follows %autoreload, as `pick` does not
        return state.game.moves[require_legal(state, self.pick(state, check_seed(seed)))]

    def analyze(self, state: State, *, seed: int | None = None) -> pd.DataFrame:
        """A row a legal move: `score`, higher being better, then the agent's own reasons."""
        self.check(require_game(require_move_left(state).game))
        return by_move(state.game, self.reasons(state, check_seed(seed)))

    def for_game(self) -> Agent:
        """Who plays one seat of one game in this agent's name: itself, unless it has a memory.

        The object is asked for its seat's moves in order, by one thread at a time, and is dropped
        when the game ends or goes back. It leaves slow work to its first move. The agent itself
        answers about single positions, and in batches, remembering nothing.
        """
        return self

    def check(self, game: Rules) -> None:
        """Raise unless the agent can play `game`."""
        if not isinstance(game, self.plays):
            raise InputError(
                f"{type(self).__name__} plays {self.plays.__name__} only, not {game!r}: use "
                f"pl.{self.plays.__name__}(), or an agent for all games such as pl.MCTS()"
            )

    # The same without pandas and without checks, for speed. A move is its index in `game.moves`.

    def pick(self, state: State, seed: int) -> int:
        """The move: by default, a random one of those with the highest score."""
        return _top(self.reasons(state, seed), seed)

    def reasons(self, state: State, seed: int) -> Reasons:
        """The columns of `analyze`. By default, the agent's own move scores 1 and the rest 0."""
        if defines(self, "analyze"):
            return reasons_in(state, self.analyze(state, seed=seed))
        if not defines(self, "choose", "pick"):
            kind = type(self).__name__
            raise InputError(f"{kind} needs a method analyze(self, state, *, seed=None)")
        moves, chosen = state.legal(), state.read(self.choose(state, seed=seed))
        return {"move": moves, "score": [float(move == chosen) for move in moves]}

    def pick_all(self, states: list[State], seeds: list[int]) -> list[int]:
        """A move for each state."""
        return [self.pick(state, seed) for state, seed in zip(states, seeds, strict=True)]

    def think(self, state: State, seed: int) -> Thoughts:
        """The best move so far and a way to ask why, again and again while a search runs."""
        if defines(self, "reasons", "analyze") and defines(self, "pick"):
            yield self.pick(state, seed), lambda: self.reasons(state, seed)
        else:  # one question, so that an agent with a memory is not asked twice
            reasons = self.reasons(state, seed)
            yield _top(reasons, seed), reasons.copy


def defines(agent: Agent, *methods: str) -> bool:
    """Whether an agent has one of these methods in place of the default."""
    return any(getattr(type(agent), name) is not getattr(Agent, name) for name in methods)


def _top(reasons: Reasons, seed: int) -> int:
    return draw_lots(best_of(reasons["move"], reasons["score"]), seed)


def require_legal(state: State, move: int) -> int:
    """Return `move`, provided it is the index of a legal one."""
    if move not in state.legal():
        raise FoulError(f"the agent picked {move!r}: give one of state.legal()")
    return move


def reasons_in(state: State, table: Any) -> Reasons:
    """The reasons in what a user's `analyze` returns: a table, or scores by move name."""
    import pandas as pd

    if isinstance(table, pd.Series | Mapping) and not isinstance(table, pd.DataFrame):
        table = pd.Series(table).to_frame("score")
    if not isinstance(table, pd.DataFrame) or "score" not in table or table.score.isna().all():
        raise InputError(
            "analyze must return a table with a row for each move's name and a column `score`"
        )
    table = table.set_index("move") if "move" in table else table
    table = table[table.score.notna()]
    moves = [state.read(name, "the scored move") for name in table.index]
    return {"move": moves, "score": table.score.tolist()} | table.to_dict("list")  # type: ignore[operator]


@dataclass(frozen=True, kw_only=True, repr=False)
class FrozenAgent(Agent):
    """An agent that is nothing but its options, and is named after them."""

    name: str = field(default="", compare=False)
    _own_name: str = field(default="", compare=False, repr=False)  # so that `replace` renames
    _own_budget: Any = field(default=None, compare=False, repr=False)  # and can change its kind
    _default_budget: ClassVar[dict[str, Any]] = {}

    def __post_init__(self) -> None:
        note_class(type(self))
        self._validate()
        if str(self.name) in ("", self._own_name):
            self._set(name=(name := repr(self).removesuffix("()")), _own_name=name)
        self._set(name=str(self.name))

    def _validate(self) -> None:
        """Raise if an option is bad."""

    def _check_budget(self, **most: float) -> None:
        """An agent has one of these budgets, with their limits. Without any, it gets its own."""
        given = {name: value for name in most if (value := getattr(self, name)) is not None}
        if len(given) == 2 and self._own_budget in given.items():
            del given[old := self._own_budget[0]]
            self._set(**{old: None})
        if len(given) > 1:
            raise InputError(f"{'= and '.join(given)}= are two budgets: give one of them")
        for name, value in (given or self._default_budget).items():
            if name == "seconds":
                positive(name, value)
            self._set(**{name: value if name == "seconds" else whole(name, value, 1, most[name])})
            self._set(_own_budget=(name, value))

    def _set(self, **values: Any) -> None:
        self.__dict__.update(values)

    def __repr__(self) -> str:
        def show(value: Any) -> str:
            return str(getattr(value, "__name__", None) or repr(value))

        options = [
            f"{option.name}={show(getattr(self, option.name))}"
            for option in fields(self)
            if option.repr and option.name != "name"
            if option.default is MISSING or getattr(self, option.name) != option.default
        ]
        return f"{type(self).__name__}({', '.join(options)})"


@dataclass(frozen=True, kw_only=True, repr=False)
class Scorer(FrozenAgent):
    """An agent that scores the moves without chance, and draws lots among its candidates."""

    def candidates(self, state: State) -> list[int]:
        """The moves that it may play, all equally likely: by default, those of the top score."""
        reasons = self.reasons(state, 0)
        return best_of(reasons["move"], reasons["score"])

    def pick(self, state: State, seed: int) -> int:
        return draw_lots(self.candidates(state), seed)
