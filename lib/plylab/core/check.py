"""The thorough test of a game, on request."""

from collections import Counter

import numpy as np

from plylab.core.editions import is_default
from plylab.core.engine import engine_of
from plylab.core.game import Game, require_game
from plylab.core.outcomes import ENDLESS, LONGEST_GAME
from plylab.core.probes import UNSTEADY, check_rollout, check_symmetries, fault, plain_game
from plylab.core.state import random_line
from plylab.errors import whole


def check_game(game: Game, *, games: int = 30, seed: int = 0) -> str:
    """Play random games in plain Python and compiled, and raise `RulesError` at the first fault.

    It finds wrong indices and return values, endless games and loops, code that cannot be compiled
    or runs differently when it is, and symmetries or a rollout that do not hold. It returns a
    short report.
    """
    require_game(game)
    rng, endings, lengths = np.random.default_rng(seed), Counter[int | None](), []
    for _ in range(whole("games", games, 1)):
        state, played = game.start(), list[int]()
        for played, position, seat, legal in plain_game(game, rng):
            state = state.after(played[-1]) if played else state
            own = engine_of(game).own_part(state.position)
            if (own != position).any() or (state.legal(), state.player) != (legal, seat):
                raise fault(game, played, UNSTEADY)
        state = random_line(state, rng)[-1]
        if not state.is_over or len(state.played) > LONGEST_GAME:
            raise fault(game, played, ENDLESS)
        line = state.line()
        check_symmetries(line)
        if not (is_default(type(game), "rollout") or game.max_plies):
            check_rollout(line, rng.spawn(1)[0])
        endings[state.winner] += 1
        lengths.append(len(state.history))
    wins = ", ".join(f"seat {seat} won {endings[seat]}" for seat in range(game.players))
    return (
        f"{game!r} passes: {games} random games of {min(lengths)} to {max(lengths)} plies; {wins}, "
        f"{endings[None]} drawn; symmetries checked: {len(engine_of(game).claimed)}"
        + "; its cells hold counts"
        * engine_of(game).verdict.counts
    )
