"""Learning from given games in place of self-play: reading them, and making examples of them."""

import warnings
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from plylab.arena.match import Match, load_match
from plylab.arena.tournament import Tournament, load_tournament
from plylab.core.engine import same_game
from plylab.core.game import Game
from plylab.core.labels import label
from plylab.core.outcomes import CHANCE
from plylab.core.position_files import read_positions
from plylab.core.state import State
from plylab.errors import InputError
from plylab.files import as_path
from plylab.jit.decorators import Array
from plylab.learn import dqn
from plylab.learn.alphazero import final_rewards
from plylab.learn.configs import AlphaZeroConfig, DQNConfig
from plylab.learn.lines import Line, line_of
from plylab.learn.replay import Examples
from plylab.search.puct import features_of, legal_masks
from plylab.store import game_records

_FROM_A_BOARD = "begins at a given board: give games that are played from the start"


def _opened(game: Game, source: str | PathLike[str]) -> Any:
    path = as_path("games", source)
    about = game_records.read_about(path) if path.is_dir() else None
    if about is None:
        return read_positions(path, game)
    return (load_match if about["terms"]["kind"] == "match" else load_tournament)(path)


def _in_table(game: Game, table: pd.DataFrame) -> Iterable[tuple[Any, int]]:
    if "moves" not in table:
        raise InputError("the table in games= has no column `moves`: give one, with a game a row")
    if not {"game", "ending"} <= set(table.columns):  # then it is no table of plylab's
        return ((moves, 0) for moves in table["moves"])
    if "diagram" in table:
        raise InputError(f"games= holds a game that {_FROM_A_BOARD}")
    for named in table.filter(["game", "rules"]).drop_duplicates().to_dict("records"):
        if named != label(game):
            raise InputError(
                f"games= holds games of {named['game']}, under other rules than this {game!r} has: "
                "train on the game that was played"
            )
    openings = table["opening"].fillna("") if "opening" in table else [""] * len(table)
    return zip(table["moves"], (len(str(moves).split()) for moves in openings), strict=True)


def _entries(game: Game, source: Any) -> Iterable[tuple[Any, int]]:
    """Each game in some form, with the number of its plies that nobody chose."""
    if isinstance(source, str | PathLike):
        source = _opened(game, source)
    if isinstance(source, Match | Tournament):
        source = source.records
    if isinstance(source, pd.DataFrame):
        return _in_table(game, source)
    if not isinstance(source, Iterable) or isinstance(source, Mapping):
        raise InputError(
            f"games={source!r} will not do: give a match, a table such as run.games(), a list of "
            "games, or a file or folder of them"
        )
    return ((moves, 0) for moves in source)


def _end(game: Game, entry: Any) -> State:
    end = entry if isinstance(entry, State) else game.position(entry)
    if not same_game(end.game, game):
        raise InputError(f"it is a game of {end.game!r}, under other rules than this {game!r} has")
    if end.origin != game.start():
        raise InputError(f"it {_FROM_A_BOARD}")
    return end


def read(game: Game, source: Any) -> list[Line]:
    """The finished games in what `games=` was given. The others have no result to learn."""
    lines, count = [], 0
    for count, (entry, opening) in enumerate(_entries(game, source), 1):
        try:
            end = _end(game, entry)
        except InputError as error:
            raise type(error)(f"game {count} of games=: {error}") from None
        if end.is_over and opening < len(end.played):
            lines.append(line_of(end, opening, ["given"] * game.players))
    if not lines:
        raise InputError("games= holds no finished game: give each game's moves up to its end")
    if len(lines) < count:
        warnings.warn(
            f"{count - len(lines)} of the {count} games stop before their end, as after a forfeit, "
            "and are left out.",
            stacklevel=5,
        )
    return lines


def dealt(lines: list[Line], count: int, iteration: int, seed: int) -> list[Line]:
    """The games of an iteration: the next `count` of a shuffled round, but none twice."""
    order, count = np.random.default_rng(seed).permutation(len(lines)), min(count, len(lines))
    places = order.take(np.arange(count) + (iteration - 1) * count, mode="wrap")
    return [lines[place] for place in places]


def examples(game: Game, config: AlphaZeroConfig | DQNConfig, lines: list[Line]) -> Examples:
    """The learner's examples, as if it had chosen every move after the openings."""
    scaled = isinstance(config, AlphaZeroConfig) and config.terminal_scaling
    turns: dict[tuple[int, int], list[dqn.Turn]] = {}
    rewards: list[Array] = []
    for index, line in enumerate(lines):
        state = game.start()
        for ply, move in enumerate(line.moves):
            if ply >= line.opening and state.player != CHANCE:
                turns.setdefault((index, state.player), []).append((state, move))
            state = state.after(move)
        rewards.append(final_rewards(state, scaled))
    if isinstance(config, DQNConfig):
        return dqn.steps(config, list(turns.values()), [rewards[i][seat] for i, seat in turns])
    states, moves = zip(*(turn for own in turns.values() for turn in own), strict=True)
    values = np.array([np.roll(rewards[index], -seat) for index, seat in turns], np.float32)
    return {
        "features": features_of(states),
        "legal": legal_masks(list(states)),
        "policy": np.equal.outer(moves, range(len(game.moves))).astype(np.float32),
        "value": values.repeat([len(own) for own in turns.values()], axis=0),
    }
