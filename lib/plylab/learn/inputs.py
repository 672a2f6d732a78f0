"""What a run may be given besides its settings: a network, first weights, a loss, and games."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from plylab.arena.match import Match, load_match
from plylab.arena.records import GameRecord, label
from plylab.arena.tournament import Tournament, load_tournament
from plylab.authoring import Game
from plylab.core import State, same_game
from plylab.errors import InputError
from plylab.files import PathName, as_path
from plylab.fingerprint.values import fingerprint, refresh
from plylab.learn import self_play
from plylab.learn.runs import Run
from plylab.learn.self_play import GIVEN, ended_in
from plylab.networks.agent import NetworkAgent
from plylab.networks.checkpoints import Tensors, as_tensors, content_of
from plylab.notation import read_positions
from plylab.store import game_records
from plylab.store.manifest import sha256

OwnLoss = Callable[[nn.Module, Tensors], Tensor | Tensors]
_FROM_A_BOARD = "begins at a given board: give games that are played from the start"


@dataclass
class Inputs:
    """Each is None unless it was given. `record` says in `run.json` what they were."""

    factory: Any = None  # of the network
    weights: Tensors | None = None
    loss: OwnLoss | None = None
    games: list[GameRecord] | None = None
    record: dict[str, dict[str, str]] = field(default_factory=dict)

    def start(self, network: nn.Module) -> None:
        """Give a new network the weights, if there are any."""
        try:
            if self.weights is not None:
                network.load_state_dict(self.weights)
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()[:200]
            raise InputError(
                "weights= do not fit this network: give the network, width and blocks that they "
                f"were trained with, and a game of the same size ({cause})"
            ) from None


def name_of(code: Any) -> str:
    """What a user's function, class or callable object is called."""
    return str(getattr(code, "__name__", type(code).__name__))


def read(game: Game, network: Any, weights: Any, loss: Any, games: Any) -> Inputs:
    """The inputs that these arguments of `pl.train` stand for."""
    inputs = Inputs(network)
    if weights is not None:
        agent = weights.agent() if isinstance(weights, Run) else weights
        if not isinstance(agent, NetworkAgent):
            raise InputError(
                f"weights={weights!r} will not do: give a run, as pl.load_run opens one, or an "
                "agent with a network"
            )
        inputs.weights = first = agent.network.state_dict()
        inputs.record["weights"] = {"name": repr(weights), "digest": sha256(content_of(first))}
    if loss is not None:
        if not callable(loss):
            raise InputError(f"loss={loss!r} will not do: give a function of (network, batch)")
        refresh(loss)
        inputs.loss = loss
        inputs.record["loss"] = {"name": name_of(loss), "digest": fingerprint(loss)}
    if games is not None:
        inputs.games = read_games(game, games)
        digest = sha256(content_of(as_tensors(self_play.pack(game, inputs.games))))
        inputs.record["games"] = {"name": f"<{len(inputs.games)} games>", "digest": digest}
    return inputs


def measured(loss: OwnLoss, network: nn.Module, batch: Tensors) -> Tensors:
    """What a user's loss says of a batch, as numbers by name, of which "loss" is minimized."""
    result = loss(network, batch)
    terms = result if isinstance(result, dict) else {"loss": result}
    if "loss" not in terms or not all(
        isinstance(name, str) and torch.is_tensor(term) and term.numel() == 1
        for name, term in terms.items()
    ):
        raise InputError(
            f"{name_of(loss)} must return a tensor of one number, such as a mean over the batch, "
            'or a dict of those by name in which one is "loss"'
        )
    if not terms["loss"].requires_grad:
        raise InputError(
            f"the loss that {name_of(loss)} returns has no gradient: compute it from "
            'network(batch["features"]), with torch\'s operations alone'
        )
    return terms


def _opened(game: Game, source: PathName) -> Any:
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
    if not end.is_from_start:
        raise InputError(f"it {_FROM_A_BOARD}")
    return end


def read_games(game: Game, source: Any) -> list[GameRecord]:
    """The finished games in what `games=` was given. The others have no result to learn."""
    games, count = [], 0
    for count, (entry, opening) in enumerate(_entries(game, source), 1):
        try:
            end = _end(game, entry)
        except InputError as error:
            raise type(error)(f"game {count} of games=: {error}") from None
        if end.is_over and opening < end.ply:
            games.append(ended_in(end, opening, [GIVEN] * game.players))
    if not games:
        raise InputError("games= holds no finished game: give each game's moves up to its end")
    if len(games) < count:
        warnings.warn(
            f"{count - len(games)} of the {count} games stop before their end, as after a forfeit, "
            "and are left out.",
            stacklevel=5,
        )
    return games


def deal(games: list[GameRecord], count: int, iteration: int, seed: int) -> list[GameRecord]:
    """The games of an iteration: the next `count` of a shuffled round, but none twice."""
    order, count = np.random.default_rng(seed).permutation(len(games)), min(count, len(games))
    places = order.take(np.arange(count) + (iteration - 1) * count, mode="wrap")
    return [games[place] for place in places]
