"""The options of a UCT search, and the user's functions among them made ready for a game."""

from typing import Any, NamedTuple

import numpy as np

from plylab.core.game import Game
from plylab.core.state import State
from plylab.fingerprint.sources import attributes_read, is_users
from plylab.jit.callbacks import NOTHING, seed_parts
from plylab.jit.decorators import Array
from plylab.jit.records import quick_record
from plylab.search import playouts, selection
from plylab.search.playouts import Playout, Policy
from plylab.search.scoring import Step, scorer, takes_fourth


class Settings(NamedTuple):
    """The options of `MCTS`, checked. A function that is not given is None."""

    simulations: int | None
    seconds: float | None
    exploration: float
    max_nodes: int
    playout: Any
    solve: bool
    rave: bool
    select: Any
    prior: Any
    evaluate: Any
    final: Any
    cutoff: int | None
    weights: tuple[float, ...]
    expand_after: int  # 0 to let a leaf's siblings decide
    threads: int
    has_parts: bool


def _told(playout: Any) -> int:
    """Trying each move for a win is costly, so it is done only for code that may ask."""
    if not takes_fourth("playout", playout, "step"):
        return playouts.BOARD_ONLY
    read = attributes_read(playout, 3) if is_users(playout) else None
    asks = read is None or not read <= set(Step._fields) - {"decisive"}
    return playouts.DECISIVE if asks else playouts.STEPS


class Parts:
    """The handles of the functions as they are at this moment. Each tree gets its own records."""

    def __init__(self, settings: Settings, game: Game) -> None:
        self._settings, self.game, self.filler = settings, game, None
        self.rule = self.final = self._prior = self._playout = self._evaluation = NOTHING
        self._told = playouts.BOARD_ONLY
        if settings.prior is not None:
            self._prior = scorer("prior", settings.prior, "weights", game)
        if settings.select is not None or settings.prior is not None:
            self.rule = selection.rule_of("selection rule", settings.select or selection.puct)
        if settings.final is not None:
            self.final = selection.rule_of("final rule", settings.final)
        if isinstance(settings.playout, Playout):
            self.filler = settings.playout.compiled(game)
        elif settings.playout is not None:
            self._playout = scorer("playout", settings.playout, "step", game)
            self._told = _told(settings.playout)
        if settings.evaluate is not None:
            self._evaluation = playouts.evaluation_of(settings.evaluate, game)

    def seed(self, seed: int) -> None:
        """Fix what the functions draw on this thread, if any of them is random."""
        seed_parts((self.rule, self.final, self._prior, self._playout, self._evaluation), seed)

    def constants(self) -> Array:
        """The weights that the selection rule gets."""
        settings = self._settings
        return np.array(settings.weights if settings.select else [settings.exploration], np.float64)

    def guide(self) -> Any:
        """The record that stands in for the built-in rule, or keeps what a final rule needs."""
        if self.rule == self.final == NOTHING:
            return None
        settings = self._settings
        rule = self.rule, self.constants(), self._prior, settings.rave
        return quick_record(selection.Guide(self.game, settings.weights, *rule))

    def policy(self, state: State) -> Any:
        """The record that ends a simulation in place of the game's rollout."""
        if self._playout == self._evaluation == NOTHING:
            return None
        ending = self._playout, self._told, self._evaluation, self._settings.cutoff
        return quick_record(Policy(state, self._settings.weights, *ending))
