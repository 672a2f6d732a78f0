"""Any game as an environment for the libraries of reinforcement learning."""

from importlib import import_module
from typing import Any

from plylab.authoring import Game
from plylab.core import require_game


def pettingzoo_env(game: Game, *, render_mode: str | None = None) -> Any:
    """The game as PettingZoo's `AECEnv`, with action masks. Chance is rolled inside `step`."""
    needs("pettingzoo", "pettingzoo")
    from plylab.interop.pettingzoo_game import PettingZooGame

    return PettingZooGame(require_game(game), render_mode)


def gymnasium_env(
    game: Game, opponent: Any = None, *, seat: int | None = None, render_mode: str | None = None
) -> Any:
    """The game as a Gymnasium `Env`, in which `opponent` takes all seats but the learner's.

    seat: the learner's. By default it is drawn for each episode.
    """
    needs("gymnasium", "gymnasium")
    from plylab.interop.gymnasium_game import GymnasiumGame

    return GymnasiumGame(require_game(game), opponent, seat, render_mode)


def needs(module: str, extra: str) -> Any:
    """The module, or an error that says what to install."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'this needs {module}: pip install "plylab[{extra}]", or in a checkout ".[{extra}]"',
            name=error.name,
        ) from error
