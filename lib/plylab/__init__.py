"""plylab: a workbench for board-game AI.

Everything public is named here; the modules behind these names are private. Names that need
pandas, matplotlib, the widgets, DEAP or torch are imported on first use.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_MODULES = {
    "errors": "InputError UnreadableMoveError IllegalMoveError RulesError "
    "StoredFileError OutOfTimeError",
    "games.base": "game",
    "games.state": "State EMPTY ONGOING DRAW",
    "games.check": "check_game",
    "games.geometry": "grid_symmetries",
    "games.perft": "perft",
    "games.cube": "Cube",
    "games.connectx": "ConnectX",
    "games.hadron": "Hadron",
    "games.ultimate": "UltimateTicTacToe",
    "games.y": "Y",
    "agents.base": "Random",
    "agents.mcts": "MCTS EvilBot",
    "agents.playouts": "BiasedFill",
    "agents.negamax": "Negamax MinMax",
    "agents.annealed": "Annealed",
    "agents.hyperion": "Hyperion",
    "agents.zenith": "Zenith",
    "agents.seven_row": "SevenRow",
    "agents.sparring": "Greedy RuleBased",
    "agents.neural": "AlphaZero DQN",
    "arena.match": "match",
    "arena.tournament": "tournament",
    "arena.intervals": "interval elo",
    "arena.solving": "solve",
    "arena.grading": "grade",
    "arena.reviewing": "review",
    "arena.positions": "read_positions",
    "arena.expectimax": "expected_scores",
    "arena.stored": "stored",
    "learn.evolution": "evolve",
    "learn.configs": "AlphaZeroConfig DQNConfig",
    "learn.training": "train",
    "learn.runs": "load_run",
    "view.board": "Board",
    "view.curves": "LiveCurves",
    "view.report": "save_figure save_table claims",
    "view.explore": "explore",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
_NAMESPACES = {"kaggle": "interop.kaggle", "yen": "interop.yen", "style": "view.style"}

__all__ = sorted([*_HOMES, *_NAMESPACES])  # noqa: PLE0605


def __getattr__(name: str) -> Any:
    if name in _NAMESPACES:
        value = import_module(f"plylab.{_NAMESPACES[name]}")
    elif name in _HOMES:
        value = getattr(import_module(f"plylab.{_HOMES[name]}"), name)
    else:
        raise AttributeError(f"module 'plylab' has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return __all__
