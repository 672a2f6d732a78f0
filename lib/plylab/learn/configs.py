"""The settings of a training run."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from plylab.authoring import Game
from plylab.core import CHANCE, OBJECTIVES, random_line, require_game
from plylab.errors import InputError, number, one_of, positive, whole
from plylab.search.puct_search import MOST_ROLLOUTS, width_of

CHOSEN: Any = None  # a setting that is left to `for_game`
BY_GAME = (
    *("games", "batches", "opening", "network", "width", "blocks"),
    *("window", "reuse", "anchor", "simulations", "gumbel"),
)
POSITIONS = 20_000  # that an iteration of self-play is to give
MOST_SLOTS = 1 << 25  # nodes in the trees of one batch of self-play: at most 1.2 GB
MOST_BATCHES = 16  # unless more are asked for, since their examples too need memory


@dataclass(frozen=True, kw_only=True)
class Config:
    """What both learners share. An iteration plays `games`, then trains on the replay window.

    batches: the games are played in this many batches, which is how many workers can share them.
    opening: each game begins with up to this many random plies, which are not learned from.
    network: "mlp", "sparse" or "resnet", of `blocks` residual blocks with `width` units or
        channels. "sparse" is a perceptron that AlphaZero's search asks about twice as quickly.
    window: how many iterations' positions are kept for replay.
    reuse: how many positions are trained on for each new one.
    learning_rate: AdamW's highest; it decays to a tenth over the run.
    test_games: games against the anchor, MCTS(simulations=`anchor`), after each iteration.
    objective: "win", or "points" to learn the margin, as a lone player does by default.
    """

    iterations: int = 44
    games: int = 1280
    batches: int = 2
    opening: int = 12
    network: str = "mlp"
    width: int = 256
    blocks: int = 2
    window: int = 10
    reuse: float = 6
    batch_size: int = 512
    learning_rate: float = 4e-3
    weight_decay: float = 0.05
    test_games: int = 48
    anchor: int = 2000
    objective: str | None = None

    def __post_init__(self) -> None:
        for name in ("iterations", "games", "width", "window", "anchor"):
            whole(name, getattr(self, name), 1)
        for name in ("opening", "blocks", "test_games"):
            whole(name, getattr(self, name), 0)
        whole("batches", self.batches, 1, self.games)
        whole("batch_size", self.batch_size, 2)
        one_of("network", self.network, ("mlp", "sparse", "resnet"))
        one_of("objective", self.objective, OBJECTIVES)
        positive("reuse", self.reuse)
        positive("learning_rate", self.learning_rate)
        number("weight_decay", self.weight_decay, 0)

    def window_at(self, iteration: int) -> int:
        """How many iterations the replay window holds after this one, counted from 1."""
        return min(iteration, self.window)


@dataclass(frozen=True, kw_only=True)
class AlphaZeroConfig(Config):
    """AlphaZero. The defaults are the recipe of the shipped networks, scaled to the game.

    A setting that is None is chosen for the game. `for_game(game)` shows how, as does `run.config`.

    simulations, c_puct, rollouts: the search in self-play and in the test games.
    sampled_plies: until this ply, moves are drawn in proportion to their visits.
    gate: if set, a network takes over self-play only by scoring this against the reigning one.
    gumbel: in self-play, share the simulations among a few moves drawn from the priors, and learn
        from their values. It replaces `sampled_plies` and `dirichlet_noise`, so it is not chosen if
        you change one of those.

    AlphaUT3's five improvements:
    terminal_scaling: a win counts fully with a sixth of the cells played, a tenth with all.
    dirichlet_noise: a quarter of the root's priors is noise, with α = 10 / legal moves.
    averaged_target: the value target is the mean of the game's result and the search's value.
    cyclical_rate: in each iteration the learning rate rises tenfold, then falls.
    slow_window: the window holds 1, 2, 3, 4, 4, 5, 5, … iterations, up to `window`.
    """

    games: int = CHOSEN
    batches: int = CHOSEN
    opening: int = CHOSEN
    network: str = CHOSEN
    width: int = CHOSEN
    blocks: int = CHOSEN
    window: int = CHOSEN
    reuse: float = CHOSEN
    anchor: int = CHOSEN
    simulations: int = CHOSEN
    c_puct: float = 1.25
    sampled_plies: int = 20
    gate: float | None = None
    terminal_scaling: bool = False
    dirichlet_noise: bool = True
    averaged_target: bool = True
    cyclical_rate: bool = True
    slow_window: bool = True
    gumbel: bool = CHOSEN
    rollouts: int = 0

    def __post_init__(self) -> None:
        if self._open():  # then a copy with any sound values checks the others
            sound = {"games": 1 << 62, "batches": 1, "simulations": 2, "gumbel": False}
            self.filled(asdict(Config()) | sound)
            return
        super().__post_init__()
        whole("simulations", self.simulations, 2, 100_000)
        number("c_puct", self.c_puct, 0)
        whole("rollouts", self.rollouts, 0, MOST_ROLLOUTS)
        whole("sampled_plies", self.sampled_plies, 0)
        if self.gate is not None:
            number("gate", self.gate, 0, 1)
        switches = "terminal_scaling dirichlet_noise averaged_target cyclical_rate slow_window"
        for name in (*switches.split(), "gumbel"):
            one_of(name, getattr(self, name), (False, True))

    def window_at(self, iteration: int) -> int:
        slow = min(iteration, 2 + iteration // 2) if self.slow_window else iteration
        return min(slow, self.window)

    def _open(self) -> list[str]:
        return [name for name in BY_GAME if getattr(self, name) is CHOSEN]

    def filled(self, values: Mapping[str, Any]) -> Self:
        """A copy in which those settings that were left open have these values."""
        return replace(self, **{name: values[name] for name in self._open() if name in values})

    def for_game(self, game: Game) -> Self:
        """A copy with every setting chosen, by the size of the game and by a few random games."""
        rng = np.random.default_rng(0)
        lines = [random_line(require_game(game).start(), rng)[:-1] for _ in range(8)]
        states = [state for line in lines for state in line]
        turns = max(1, sum(state.player != CHANCE for state in states) / len(lines))
        is_classic = (self.sampled_plies, self.dirichlet_noise) != (20, True) or game.players > 2
        config = self.filled({"network": "sparse", "gumbel": not is_classic})
        width = 128 if math.prod(game.shape) < 64 else 192
        recipe = {
            "games": max(self.batches or 2, min(round(POSITIONS / turns), 1024)),
            "opening": min(int(turns / 2), 12),
            "width": 32 if config.network == "resnet" else width,
            "blocks": 3 if config.network == "sparse" else 2,
            "window": 20,
            "reuse": 4,
            "simulations": 32 if config.gumbel else 64,
            # A test game costs the square of its length: more moves, each with longer rollouts.
            "anchor": int(np.clip(round(1e6 / turns**2, -2), 100, 2000)),
        }
        config = config.filled(recipe)
        needed = math.ceil(config.games * config.simulations * width_of(states) / MOST_SLOTS)
        config = config.filled({"batches": min(config.games, max(2, needed), MOST_BATCHES)})
        if config.batches < needed:
            raise InputError("the trees of one batch of games could pass 1 GB: raise batches=")
        return config


@dataclass(frozen=True, kw_only=True)
class DQNConfig(Config):
    """Deep Q-learning. The defaults are for the cube.

    opponents: each game draws one for all the other seats: "self", "random", or on the cube
        "hyperion" or "zenith". Name one twice to meet it more often.
    exploration: the chance of a random move, which falls to a fifth of this over the run.
    discount: applied once for each of the learner's own turns.
    target_steps: the target network is a copy made every so many steps.
    shaping: the weight of Zenith's heuristic as a potential (cube only); 0 leaves it out.
    """

    iterations: int = 50
    games: int = 3000
    opening: int = 0
    width: int = 192
    window: int = 5
    reuse: float = 12
    learning_rate: float = 2e-3
    anchor: int = 100
    test_games: int = 240
    opponents: tuple[str, ...] = ("hyperion",) * 4 + ("self", "zenith", "random")
    exploration: float = 0.4
    discount: float = 0.98
    target_steps: int = 50
    shaping: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [self.opponents] if isinstance(self.opponents, str) else self.opponents
        object.__setattr__(self, "opponents", tuple(names))
        for name in self.opponents or (None,):
            one_of("opponents", name, ("self", "random", "hyperion", "zenith"))
        number("exploration", self.exploration, 0, 1)
        number("discount", self.discount, 0, 1)
        whole("target_steps", self.target_steps, 1)
        number("shaping", self.shaping, 0)
