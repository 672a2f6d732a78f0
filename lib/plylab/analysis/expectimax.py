"""Exact results of agents whose only randomness is a choice among equals."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from plylab.core.adapters import as_agent
from plylab.core.game import Game, require_game
from plylab.core.options import Scorer
from plylab.core.outcomes import reward
from plylab.core.state import State
from plylab.errors import InputError, whole
from plylab.jit.decorators import Array

WINS, SCORE, GAMES = range(3)


def expected_scores(
    game: Game, seats: Sequence[Any], *, most_states: int = 1_000_000
) -> pd.DataFrame:
    """Follow every tie of the agents in `seats`, and weigh each game by its chance.

    A seat given as "best" plays the best reply to the others, by expectimax. The result has a row
    a seat: its chance that it `wins`, its mean `score`, and how many distinct `games` it wins.
    """
    if len(seats) != require_game(game).players:
        raise InputError(
            f"{game!r} has {game.players} seats and got {len(seats)}: give one for each"
        )
    agents = [None if seat == "best" else as_agent(seat, game) for seat in seats]
    for agent in agents:
        if not isinstance(agent, Scorer | None):
            raise InputError(f"the chances of {agent.name}'s moves are not known: use pl.match")
    whole("most_states", most_states, 1)

    @cache
    def expectation(state: State) -> Array:
        if expectation.cache_info().currsize > most_states:
            raise InputError(
                f"play reaches over {most_states:,} states: raise most_states=, or use pl.match"
            )
        if state.is_over:
            wins = [seat == state.outcome for seat in range(game.players)]
            scores = [reward(state.outcome, seat, game.players) for seat in range(game.players)]
            return np.array([wins, scores, wins])
        if chances := state.chances:
            results = np.array([expectation(state.play(move)) for move in chances])
            weights = np.array([[[p], [p], [p > 0]] for p in chances.values()])
            return (weights * results).sum(0)
        agent = agents[state.player]
        if isinstance(agent, Scorer):
            branches = [expectation(state.after(move)) for move in agent.candidates(state)]
            return np.sum(branches, axis=0) / [[len(branches)], [len(branches)], [1]]
        best = np.full((3, game.players), -1.0)
        for move in state.legal():
            if best[SCORE, state.player] < 1:
                best = max(
                    best, expectation(state.after(move)), key=lambda e: e[SCORE, state.player]
                )
        return best

    index = pd.RangeIndex(game.players, name="seat")
    try:
        table = pd.DataFrame(expectation(game.start()).T, index, ["wins", "score", "games"])
    except RecursionError:
        raise InputError("play goes on too long, or in circles, to follow: use pl.match") from None
    return table.astype({"games": int})
