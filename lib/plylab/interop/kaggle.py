"""Kaggle's Connect X: `export` an agent for it, `load` one from it, and its `Negamax`."""

import inspect
import operator
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from plylab.agents import seven_row
from plylab.agents.baselines import KaggleNegamax as Negamax
from plylab.core import Agent, State
from plylab.core.adapters import FunctionAgent
from plylab.errors import InputError
from plylab.files import PathName, as_path, write_whole
from plylab.fingerprint.watching import note_file
from plylab.games.connectx import ConnectX
from plylab.interop.kaggle_imports import Helpers, Run, imported_by, read_helpers

__all__ = ["Negamax", "export", "load"]

_LIMITS = {
    "episodeSteps": 1000,
    "actTimeout": 2,
    "runTimeout": 1200,
    "agentTimeout": 60,
    "timeout": 2,
}
_SUBMISSION = '''"""A seven-row agent for Kaggle's Connect X, written by plylab."""

from typing import Any

WEIGHTS = {weights!r}
DEFEND = {defend!r}


{functions}

def agent(observation, configuration):
    board = [mark - 1 for mark in observation.board]
    size = (configuration.rows, configuration.columns, configuration.inarow)

    def fit(column):
        attack, defense, gift = fit_terms(board, size, column, observation.mark - 1, WEIGHTS)
        return attack + defense - gift if DEFEND else attack

    return max((column for column in range(size[1]) if board[column] == -1), key=fit)
'''


def _seven_row_text(agent: seven_row.SevenRow) -> str:
    sources = (inspect.getsource(f) for f in (seven_row.cell_value, seven_row.fit_terms))
    functions = "\n\n".join(source.removeprefix("@inline\n") for source in sources)
    return _SUBMISSION.format(weights=agent.weights, defend=bool(agent.defend), functions=functions)


def export(agent: Agent, path: PathName) -> Path:
    """Write a `SevenRow` or an `AlphaZero` as one file for Kaggle.

    The first needs only the standard library. The second needs NumPy, and cuts its search short to
    keep Kaggle's clock.
    """
    target = as_path("path", path)
    if type(agent) is seven_row.SevenRow:
        text = _seven_row_text(agent)
    else:
        from plylab.interop.kaggle_export import text_of  # it loads torch

        text = text_of(agent)
    write_whole(target, text.encode())
    return target


class _Struct(dict[str, Any]):
    """Kaggle's agents read both `observation.board` and `observation["board"]`."""

    def __init__(self, **values: Any) -> None:
        for name, value in values.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = vars(self)[name] = value


def _argument_count(function: Callable[..., Any]) -> int:
    """Kaggle goes by a function's code. Where that cannot work, go by its signature, and warn."""
    theirs = min(function.__code__.co_argcount, 2) if hasattr(function, "__code__") else 2
    if theirs and inspect.isfunction(function):
        return theirs
    kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
    many = inspect.Parameter.VAR_POSITIONAL
    count = 2 if many in kinds else min(sum(kind < many for kind in kinds), 2)
    if count != theirs:
        warnings.warn(
            f"Kaggle would call this agent with {theirs} arguments, and it gets {count} here: "
            "write it as def agent(observation, configuration)",
            stacklevel=1,
        )
    return count


def _ask(function: Callable[..., Any], state: State, **extra: Any) -> int:
    """The column, counted from 1, that a Kaggle agent plays. `extra` joins the configuration."""
    game: Any = state.game
    board = (state.board.ravel() + 1).tolist()
    step = len(board) - board.count(0)
    observation = _Struct(board=board, mark=state.player + 1, step=step, remainingOverageTime=60)
    configuration = _Struct(rows=game.rows, columns=game.columns, inarow=game.inarow, **_LIMITS)
    configuration.update(extra)  # as keys only, as on Kaggle
    answer = function(*(observation, configuration)[: _argument_count(function)])
    column = operator.index(answer)
    if type(answer) is not int:
        warnings.warn(
            f"A Kaggle agent answered with a value of type {type(answer).__name__}. It is played "
            "here, but on Kaggle it loses the game as invalid: return int(column)",
            stacklevel=1,
        )
    return column + 1


@dataclass(frozen=True)
class _Adapter:
    function: Callable[..., Any]

    def __call__(self, state: State, rng: Any) -> int:
        return _ask(self.function, state)


@dataclass(frozen=True, repr=False)
class KaggleAgent(FunctionAgent):
    function: Callable[..., Any] = field(repr=False)

    plays = ConnectX


@dataclass(frozen=True)
class _File:
    """A submission as it was when it was loaded. Each call runs it afresh."""

    source: str
    helpers: Helpers
    path: str = field(compare=False)

    def run(self) -> tuple[Run, list[Callable[..., Any]]]:
        """A new run, and the callables that it has defined."""
        run = Run(self.path, self.source, self.helpers)
        return run, [value for value in run.scope.values() if callable(value)]

    def for_game(self) -> Callable[[State, Any], int]:
        """A function whose calls share one run, which begins with the first, as on Kaggle."""
        once = cache(self.run)

        def move(state: State, rng: Any) -> int:
            run, functions = once()
            with run.turn():
                return _ask(functions[-1], state, __raw_path__=self.path)

        return move


@dataclass(frozen=True, repr=False)
class KaggleFileAgent(KaggleAgent):
    function: _File = field(repr=False)  # type: ignore[assignment]

    is_outside = True

    def _new_player(self, seed: int) -> Any:
        return self.function.for_game()


def _read(path: Path) -> tuple[_File, list[Callable[..., Any]]]:
    """The file with its helpers, and the callables that a trial run defines."""
    note_file(path)
    source = decode_source(path.read_bytes())
    names = set(imported_by(source))
    while True:
        file = _File(source, read_helpers(path.parent, names), str(path))
        try:
            return file, file.run()[1]
        except ModuleNotFoundError as error:  # it may be a helper that a pickle or a variable names
            names.add(error.name or "")
            if read_helpers(path.parent, names) == file.helpers:
                raise


def load(source: PathName | Callable[..., Any], *, name: str = "") -> KaggleAgent:
    """A Kaggle Connect X agent, given as a function or a file, as an agent of the workbench.

    A file is read now, with the modules that it imports from its folder, and is run afresh for each
    game and seat. That runs its code with all your rights: load only files that you trust.
    """
    if callable(source):
        return KaggleAgent(
            _Adapter(source), name=name or getattr(source, "__name__", "Kaggle agent")
        )
    path = as_path("source", source)
    try:
        file, functions = _read(path.absolute())
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be loaded: {type(error).__name__}: {error}") from error
    if not functions:
        raise InputError(
            f"{path} defines no function: it must end with agent(observation, configuration)"
        )
    return KaggleFileAgent(file, name=name or path.stem)
