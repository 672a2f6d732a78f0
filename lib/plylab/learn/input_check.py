"""Whether a network's input shows all that play depends on."""

import math
import warnings
from collections.abc import Iterator

import numpy as np

from plylab.authoring import Game
from plylab.core import CHANCE, State, engine_of, random_line
from plylab.errors import InputError
from plylab.search.puct_memory import features_of

GAMES = 12
STATES = 3000  # of random games, or of as many as give that
VARIATIONS = 8000  # of the last few moves before a state
MOST_PAIRS = 100  # of states that look alike, which are played on side by side


def _varied(line: list[State], rng: np.random.Generator) -> State | None:
    """Where a stretch of a game leads in another order, or with other moves by one seat."""
    end, seat = int(rng.integers(len(line))), rng.integers(line[0].game.players)
    state = line[max(end - int(rng.integers(2, 4 * line[0].game.players)), 0)]
    moves, reorders = line[end].played[state.ply :], rng.random() < 0.5
    for move in rng.permutation(moves).tolist() if reorders else moves:
        legal = state.legal()
        if legal and state.player == seat and not reorders:
            move = legal[rng.integers(len(legal))]
        if move not in legal:
            return None
        state = state.after(move)
    return state


def _lookalikes(states: list[State]) -> Iterator[tuple[State, State]]:
    """Pairs of different positions for which the network gets the same input."""
    engine, first = engine_of(states[0].game), dict[tuple[bytes, int], State]()
    for state, features in zip(states, features_of(states), strict=True):
        other = first.setdefault((features.tobytes(), state.player), state)
        if (engine.own_part(other.position) != engine.own_part(state.position)).any():
            yield other, state


def _play_apart(one: State, other: State, rng: np.random.Generator) -> bool:
    """Whether the same random moves show a difference in what is legal, who moves or who wins."""
    left = (one.game.max_plies or math.inf) - max(one.ply, other.ply)
    for ply, move in enumerate(random_line(one, rng)[-1].played[one.ply :], 1):
        if ply >= left:
            return False
        if (one.legal(), one.chances) != (other.legal(), other.chances):
            return True
        one, other = one.after(move), other.after(move)
        if (one.outcome, one.player) != (other.outcome, other.player):
            return True
    return False


def require_seen(game: Game) -> None:
    """Refuse a game in which two positions are found that play differently and look alike."""
    if engine_of(game).is_built_in:
        return
    rng, lines = np.random.default_rng(0), list[list[State]]()
    while len(lines) < GAMES or sum(map(len, lines)) < STATES:
        lines.append(random_line(game.start(), rng))
    varied = [_varied(lines[count % len(lines)], rng) for count in range(VARIATIONS)]
    met = dict.fromkeys([*(state for line in lines for state in line), *filter(None, varied)])
    states = [state for state in met if not state.is_over and state.player != CHANCE]
    for _, pair in zip(range(MOST_PAIRS), _lookalikes(states), strict=False):
        if any(_play_apart(*pair, rng) for _ in range(5)):
            one, other = (engine_of(game).own_part(state.position) for state in pair)
            first, second = (" ".join(state.history) for state in pair)
            raise InputError(
                f"The network would not see position{np.flatnonzero(one != other)[:8].tolist()} of "
                f'{game!r}: "{first}" and "{second}" give it the same input, yet play goes on '
                "differently. Show that in the game's own `features` and `planes`"
            )
    if max(map(len, lines)) > (game.max_plies or math.inf):
        warnings.warn(
            f"The network will not see how near a game of {game!r} is to its max_plies, which "
            "random games reach. Only the search will.",
            stacklevel=4,
        )
