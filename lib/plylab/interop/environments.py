"""Any game as an environment for the libraries of reinforcement learning."""

from typing import Any

from plylab.core.game import Game, require_game
from plylab.interop.extras import needs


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
