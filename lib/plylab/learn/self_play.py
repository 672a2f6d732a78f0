"""What a run learns from: its games, played many at once, and the window of their positions."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import torch

from plylab.agents.baselines import Random
from plylab.arena.records import GameRecord
from plylab.authoring import Game
from plylab.core import (
    CHANCE,
    ENDLESS,
    State,
    engine_of,
    has_points,
    margin,
    most_plies,
    plays_for_points,
    reward,
    settled,
    sides,
)
from plylab.core.rules import share_out
from plylab.errors import RulesError
from plylab.jit import Array, Ints, kernel, poll
from plylab.networks.checkpoints import Tensors
from plylab.search.puct_search import scale_of

SITTERS = ("self", "random", "hyperion", "zenith", "given")  # the agents of a run's records
SELF, GIVEN = SITTERS.index("self"), SITTERS.index("given")
MOST_RETURNS = 3  # to one position in a game, with the move that the learner chooses
Examples = dict[str, Array]  # arrays with a row for each position
Loss = Callable[[Tensors], Tensors]  # of a batch, by name
Played = tuple[Examples, list[GameRecord], dict[str, float]]  # with totals to log

BY_CELL = ("features", "next_features")  # [position, plane, cell]
BY_MOVE = ("policy", "legal", "action", "next_legal")  # [position, move]


class Turn(NamedTuple):
    """A move that somebody chose."""

    game: int  # its place among the games
    state: State
    move: int


def record_of(moves: Sequence[int], opening: int, outcome: int, seating: Any) -> GameRecord:
    """A game from its start. Nobody's effort is known."""
    idle = (0,) * len(seating)
    return GameRecord(0, tuple(seating), tuple(moves), opening, outcome, idle, idle, idle)


def ended_in(end: State, opening: int, seating: Any) -> GameRecord:
    """The game that led to this state."""
    record = record_of(end.played, opening, end.outcome, seating)
    return record._replace(points=end.points) if has_points(end.game) else record


def varied_starts(game: Game, count: int, opening: int, rng: np.random.Generator) -> list[State]:
    """States after 0 to `opening` random plies, stopping short of a move that ends the game."""
    states, mover = [], Random()
    for plies in rng.integers(opening + 1, size=count):
        while (state := settled(game.start(), rng)).is_over:
            poll()
        for seed in rng.integers(2**62, size=plies).tolist():
            after = settled(state.after(mover.pick(state, seed)), rng)
            if after.is_over:
                break
            state = after
        states.append(state)
    return states


def play_together(
    starts: list[State], seatings: Any, choose: Callable[..., list[int]], rng: np.random.Generator
) -> tuple[list[GameRecord], list[Turn]]:
    """Play all games a ply at a time. `choose(places, states)` moves in those that go on.

    A game that keeps coming back to a position makes a random move there, or it could stall.
    """
    states, turns, met = list(starts), list[Turn](), Counter[tuple[int, int, bytes]]()
    engine = engine_of(starts[0].game)
    for ply in count():
        poll()
        if not (live := [place for place, state in enumerate(states) if not state.is_over]):
            break
        if ply == most_plies(starts[0].game):
            raise RulesError(ENDLESS)
        for place, move in zip(live, choose(live, [states[p] for p in live]), strict=True):
            state = states[place]
            if not engine.is_built_in:  # in which no position repeats
                met[here := (place, state.player, engine.own_part(state.position).tobytes())] += 1
                move = int(rng.choice(state.legal())) if met[here] > MOST_RETURNS else move
            turns.append(Turn(place, state, move))
            states[place] = settled(state.after(move), rng)
    return list(map(ended_in, states, (start.ply for start in starts), seatings)), turns


def turns_in(game: Game, records: list[GameRecord]) -> Iterator[Turn]:
    """The turns of these games after their openings, as `play_together` would have given them."""
    for place, record in enumerate(records):
        state = game.start()
        for ply, move in enumerate(record.moves):
            if ply >= record.opening and state.player != CHANCE:
                yield Turn(place, state, move)
            state = state.after(move)


def final_rewards(game: Game, record: GameRecord, config: Any) -> Array:
    """What a finished game pays each side. `terminal_scaling` shrinks a late win towards a draw."""
    players, cells = sides(game.players), math.prod(game.shape)
    if plays_for_points(config.objective, game):
        margins = [margin(record.points, seat) for seat in range(game.players)]
        share_out(rewards := np.array([*margins, -margins[0]][:players], float), scale_of(game))
        return rewards
    rewards = np.array([reward(record.outcome, side, players) for side in range(players)])
    is_scaled = getattr(config, "terminal_scaling", False)
    scale = np.interp(len(record.moves), (cells / 6, cells), (1, 0.1)) if is_scaled else 1
    return 1 / players + scale * (rewards - 1 / players)


def pack(game: Game, records: list[GameRecord]) -> dict[str, Array]:
    """All games' moves end to end, a byte each if that will do, and the rest as a row a game."""
    kind = np.uint8 if len(game.moves) <= 256 else np.int32
    length = np.int16 if max(len(record.moves) for record in records) < 1 << 15 else np.int32
    return {
        "moves": np.array([move for record in records for move in record.moves], kind),
        "plies": np.array([len(record.moves) for record in records], length),
        "opening": np.array([record.opening for record in records], np.int16),
        "outcome": np.array([record.outcome for record in records], np.int8),
        "seats": np.array([record.seating for record in records], np.int8),
    }


def unpack(arrays: dict[str, Array]) -> list[GameRecord]:
    """The games that `pack` was given."""
    games = (moves.tolist() for moves in np.split(arrays["moves"], arrays["plies"].cumsum()[:-1]))
    return list(
        map(record_of, games, *(arrays[n].tolist() for n in ("opening", "outcome", "seats")))
    )


def join_examples(parts: list[Examples]) -> Examples:
    """Several sets of examples as one."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@kernel
def _turn(source: Array, rows: Ints, images: Ints, out: Array) -> None:
    """Copy `source[row]` for each of `rows`, sending entry i of each plane to `images[…, i]`."""
    for index in range(len(rows)):
        for plane in range(source.shape[1]):
            for entry in range(source.shape[2]):
                out[index, plane, images[index, entry]] = source[rows[index], plane, entry]


def minibatches(game: Game, examples: Examples, size: int, rng: Any) -> Iterator[Tensors]:
    """Random positions as float tensors, each seen through a random symmetry, without end."""
    cell_images, move_images = map(np.array, zip(*engine_of(game).symmetries, strict=True))
    while True:
        rows = rng.integers(len(examples["features"]), size=size)
        turns = rng.integers(len(cell_images), size=size)
        batch = {}
        for name, column in examples.items():
            if name in BY_CELL + BY_MOVE:
                source = column if name in BY_CELL else column[:, None]
                out = np.empty((size, *source.shape[1:]), np.float32)
                _turn(source, rows, (cell_images if name in BY_CELL else move_images)[turns], out)
                out = out.reshape(size, *column.shape[1:])
            else:
                out = column[rows].astype(np.float32)
            batch[name] = torch.from_numpy(out)
        yield batch
