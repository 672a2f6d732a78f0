"""Kaggle's Connect X: `export` an agent for it, `load` one from it, and its `Negamax`."""

import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from plylab.agents import seven_row
from plylab.agents.base import FunctionAgent
from plylab.agents.sparring import Negamax
from plylab.errors import InputError
from plylab.files import write_whole
from plylab.games.connectx import ConnectX
from plylab.games.state import State

__all__ = ["Negamax", "export", "load"]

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


def export(agent: seven_row.SevenRow, path: str | PathLike[str]) -> Path:
    """Write a `SevenRow` as one file for Kaggle, which needs only the standard library."""
    if not isinstance(agent, seven_row.SevenRow):
        raise InputError(f"{agent!r} cannot be exported: give a pl.SevenRow")
    sources = (inspect.getsource(f) for f in (seven_row.cell_value, seven_row.fit_terms))
    functions = "\n\n".join(source.removeprefix("@inline\n") for source in sources)
    text = _SUBMISSION.format(weights=agent.weights, defend=bool(agent.defend), functions=functions)
    write_whole(Path(path), text.encode())
    return Path(path)


class _Struct(dict[str, Any]):
    """Kaggle's agents read both `observation.board` and `observation["board"]`."""

    def __init__(self, **values: Any) -> None:
        super().__init__(values)
        self.__dict__ = self


@dataclass(frozen=True)
class _Adapter:
    function: Callable[..., Any]

    def __call__(self, state: State, rng: Any) -> int:
        game: Any = state.game
        board = (state.board.ravel() + 1).tolist()
        step = len(board) - board.count(0)
        arguments = (
            _Struct(board=board, mark=state.player + 1, step=step, remainingOverageTime=60),
            _Struct(
                rows=game.rows, columns=game.columns, inarow=game.inarow, actTimeout=2, timeout=2
            ),
        )
        count = len(inspect.signature(self.function).parameters)
        return operator.index(self.function(*arguments[:count])) + 1


@dataclass(frozen=True, repr=False)
class KaggleAgent(FunctionAgent):
    function: Callable[..., Any] = field(repr=False)

    _plays = ConnectX


def load(source: str | PathLike[str] | Callable[..., Any], *, name: str = "") -> KaggleAgent:
    """A Kaggle Connect X agent, given as a function or a file, as an agent of the workbench.

    Loading a file runs its code, with all your rights: load only files that you trust.
    """
    if callable(source):
        return KaggleAgent(
            _Adapter(source), name=name or getattr(source, "__name__", "Kaggle agent")
        )
    path, scope = Path(source), dict[str, Any]()
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), scope)
    except Exception as error:
        raise InputError(f"{path} cannot be loaded: {type(error).__name__}: {error}") from error
    functions = [value for value in scope.values() if callable(value)]
    if not functions:
        raise InputError(
            f"{path} defines no function: it must end with agent(observation, configuration)"
        )
    return KaggleAgent(_Adapter(functions[-1]), name=name or path.stem)
