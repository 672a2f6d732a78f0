"""Whether a network's input shows all of a position."""

import math
import warnings

import numpy as np

from plylab.core.editions import built_in, is_default
from plylab.core.engine import engine_of
from plylab.core.game import Game
from plylab.core.outcomes import CHANCE, ONGOING
from plylab.core.state import State, random_line
from plylab.errors import RulesError
from plylab.search.puct import features_of

GAMES, PROBES = 12, 60


def _effects(state: State, word: int, value: int) -> tuple[bool, bool]:
    """Whether another value in one word changes the network's input, and whether the play."""
    position = state.position.copy()
    position[word] = value
    other = State(state.game, position, state.player, ONGOING)
    try:
        features = features_of([state, other])
    except (IndexError, RulesError):  # no game leads there, but the word is read
        return True, True
    try:
        ours, theirs = ([each.after(move) for move in each.legal()[:8]] for each in (state, other))
        matters = ours != theirs
    except RulesError:
        matters = True
    return bool((features[0] != features[1]).any()), matters


def _unseen_words(game: Game, lines: list[list[State]], rng: np.random.Generator) -> list[int]:
    """The entries of a position that bear on play, yet never change the network's input.

    Each is given values that it has elsewhere, in positions from random games. That needs bounds
    checks. Without them, and for a built-in game's own words, the author is taken on trust.
    """
    engine = engine_of(game)
    states = [state for line in lines for state in line[:-1] if state.player != CHANCE]
    words = np.array([engine.own_part(state.position) for state in states])
    seats = np.array([state.player for state in states])
    if not engine.checked and not is_default(type(game), "features"):
        return []
    parent, unseen = built_in(type(game)), []
    known = len(parent(**engine.making.inherited or {}).setup()) if parent else 0
    for word in range(known, words.shape[1]):
        # A word that only says who moves tells nothing new.
        if all(len(set(words[seats == seat, word])) <= 1 for seat in range(game.players)):
            continue
        values = np.unique(words[:, word])
        picks = ((states[rng.integers(len(states))], rng.choice(values)) for _ in range(PROBES))
        if not engine.checked:
            is_seen = word < math.prod(game.shape) or not is_default(type(game), "cells")
        else:
            effects = []
            for state, value in picks:
                effects.append(_effects(state, word, value))
                if effects[-1][0]:
                    break
            is_seen = effects[-1][0] or not any(matters for _, matters in effects)
        unseen += [word] * (not is_seen)
    return unseen


def warn_if_unseen(game: Game) -> None:
    """Say so if a network is about to be trained on less than the position."""
    rng = np.random.default_rng(0)
    lines = [random_line(game.start(), rng) for _ in range(GAMES)]
    if unseen := _unseen_words(game, lines, rng):
        listed = ", ".join(map(str, unseen[:8])) + ", …" * (len(unseen) > 8)
        warnings.warn(
            f"The network will not see position[{listed}] of {game!r}. If play depends on that, "
            "show it in the game's own `features`.",
            stacklevel=3,
        )
    if max(map(len, lines)) > (game.max_plies or math.inf):
        warnings.warn(
            f"The network will not see how near a game of {game!r} is to its max_plies, which "
            "random games reach.",
            stacklevel=3,
        )
