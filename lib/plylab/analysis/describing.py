"""The size and the fairness of a game: counted where it is small, and else estimated."""

import math

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from plylab.arena.intervals import interval
from plylab.authoring import Game
from plylab.core import (
    CHANCE,
    DRAW,
    ONGOING,
    State,
    check_seed,
    most_plies,
    random_line,
    require_game,
    reward,
)
from plylab.search.solver_backward import OVER, Graph, Part, TooManyError

Figure = tuple[float, float, float, bool]  # the value, its bounds, and whether it is exact
UNKNOWN: Figure = (math.nan, math.nan, math.nan, False)
MOST_POSITIONS, MOST_WORDS = 3_000_000, 40_000_000  # that are listed, and that those may fill
MOST_STEPS = 500_000_000  # along moves, to follow all play through the listed positions
GAMES = 2000  # that are played where counting fails
CROWDS, CROWD, LONGEST_COUNTED = 20, 100, 500  # see `_count_games`


def _exactly(value: float) -> Figure:
    return value, value, value, True


def _estimate(found: pd.Series) -> Figure:
    return found.score, found.low, found.high, False


def _counted(game: Game, graph: Part) -> dict[str, Figure]:
    """Follow all lines of play at once, ply by ply. It gives nothing if they go on too long."""
    size, is_turn = len(graph.seats), graph.seats >= 0
    starts = np.append(0, graph.counts.cumsum(dtype=np.int64))
    sources = np.repeat(np.arange(size), graph.counts)
    shares = np.where(is_turn[sources], 1 / graph.counts[sources], graph.chances)
    step = csr_array((shares, graph.targets, starts), (size, size)).T
    branch = csr_array((np.sign(shares), graph.targets, starts), (size, size)).T
    chance = np.zeros(size)  # that random play is in each position at this ply
    chance[0] = 1
    lines, visits, games = chance.copy(), np.zeros(size), 0.0
    for _ in range(min(most_plies(game), MOST_STEPS // len(sources)) + 1):
        visits += chance
        games += lines[graph.seats == OVER].sum()
        chance, lines = step @ chance, branch @ lines
        if not 0 < lines.max() < 1e300:
            break
    if lines.any():
        return {}
    ends = graph.outcomes != ONGOING
    score = visits[ends] @ reward(graph.outcomes[ends], 0, game.players)
    return {
        "branching": _exactly(np.average(graph.counts[is_turn], weights=visits[is_turn])),
        "length": _exactly(visits[~ends].sum()),
        "games": _exactly(games),
        "draws": _exactly(visits[graph.outcomes == DRAW].sum()),
        "edge": _exactly(round(score - 1 / game.players, 12)),
    }


def _possible(state: State) -> list[int]:
    """The legal moves, without the rolls that never come."""
    if state.player != CHANCE:
        return state.legal()
    return [move for move, p in zip(state.legal(), state.chances.values(), strict=True) if p]


def _count_games(game: Game, rng: np.random.Generator) -> float:
    """An unbiased estimate of the number of games, or NaN if they can go on very long.

    A crowd of states stands for all lines of one length. Its mean number of moves tells how many
    lines are one ply longer, and the next crowd is drawn evenly from all its moves.
    """
    crowd, lines, games = [game.start()], 1.0, 0.0
    for _ in range(LONGEST_COUNTED):
        options = [_possible(state) for state in crowd]
        games += lines * options.count([]) / len(crowd)
        moves = [(state, move) for state, own in zip(crowd, options, strict=True) for move in own]
        if not moves:
            return games
        lines *= len(moves) / len(crowd)
        drawn = rng.choice(len(moves), min(CROWD, len(moves)), replace=False)
        crowd = [moves[index][0].after(moves[index][1]) for index in drawn]
    return math.nan


def _number_of_games(game: Game, rng: np.random.Generator) -> Figure:
    """The mean of several estimates. They are skewed, so its interval is a factor each way."""
    counts: list[float] = []
    for _ in range(CROWDS):
        counts.append(_count_games(game, rng))
        if not math.isfinite(counts[-1]):
            return UNKNOWN
    mean = sum(count / CROWDS for count in counts)
    if max(counts) / CROWDS > mean / 3:  # one dwarfs the rest, so larger ones may have been missed
        return mean, mean / 20, math.inf, False  # by Markov's inequality
    factor = math.exp(interval(np.divide(counts, mean), scores=False).high - 1)
    return mean, mean / factor, mean * factor, False


def _sampled(game: Game, rng: np.random.Generator) -> dict[str, Figure]:
    """The same figures as `_counted`, from random games."""
    choices, owners, ends = [], [], []
    for number in range(GAMES):
        *line, end = random_line(game.start(), rng)
        own = [len(state.legal()) for state in line if state.player != CHANCE]
        choices += own
        owners += [number] * len(own)
        ends.append((end.outcome if end.is_over else DRAW, len(line)))
    outcomes, lengths = np.transpose(ends)
    scores = interval(reward(outcomes, 0, game.players), scores=True)
    return {
        "branching": _estimate(interval(choices, groups=owners, scores=False)),
        "length": _estimate(interval(lengths, scores=False)),
        "games": _number_of_games(game, rng),
        "draws": _estimate(interval(outcomes == DRAW, scores=True)),
        "edge": _estimate(scores - 1 / game.players),
    }


def describe(game: Game, *, seed: int | None = 0) -> pd.DataFrame:
    """How large a game is, and how fair when everyone plays at random.

    branching: the mean number of legal moves in a player's turn.
    length: the mean number of plies, rolls included.
    positions: how many play can reach, the first and the finished ones included.
    games: how many different ones can be played.
    draws: the share of games that are drawn.
    edge: the first player's mean score, minus a fair share. A game for one lacks these two rows.

    Each has its `value`. If that is not `exact`, `low` and `high` bound its 95% interval. An
    unknown value is NaN, and `low` then gives the least that it can be, if anything does. If the
    number of games has no upper bound, its value is probably too low.
    """
    start, rng = require_game(game).start(), np.random.default_rng(check_seed(seed))
    most = min(MOST_POSITIONS, MOST_WORDS // len(start.position))
    graph = Graph(game, most)
    try:
        graph.add(start)
        positions, figures = _exactly(len(graph)), _counted(game, graph.whole())
    except TooManyError as error:
        positions, figures = (math.nan, error.listed, math.nan, False), {}
    figures = (figures or _sampled(game, rng)) | {"positions": positions}
    rows = ["branching", "length", "positions", "games"] + ["draws", "edge"] * (game.players > 1)
    return pd.DataFrame([figures[row] for row in rows], rows, ["value", "low", "high", "exact"])
