"""Solving forward: alpha-beta to the end of the game, with a table of what it has proved.

It answers one question at a time, "is this position worth more than that bar?", since such
searches cut off the most. A win is worth 1, less a `TICK` for each ply that it takes.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from plylab.core import DRAW, LONGEST_GAME, NOBODY, ONGOING, State, engine_of, has_points
from plylab.jit import Array, Ints, copy, inline, kernel, mix, poll_from_compiled
from plylab.jit.decorators import recursive
from plylab.jit.intrinsics import prefetch

TICK = 2.0**-22
SYMMETRIC_PLIES = 8  # later in a game, mirror images too seldom meet to repay their upkeep
POLLED = 1 << 14  # Interrupt is looked for once in so many nodes
NODES, CROWDED, BEST = range(3)  # the fields of `Work.tally`
# An entry is two words. The first is the key XOR the second, so that an entry which another thread
# has half written matches no key. The second is: value (float32) | move (16) | effort (8) | kind.
BUCKET = 8  # words, which is four entries and one line of the processor's cache
AT_LEAST, AT_MOST, EXACTLY = 1, 2, 3


class TooDeepError(Exception):
    """A line of play goes on and on, as it does when a position repeats."""


class CrowdedError(Exception):
    """The search has outgrown its table."""


class Work(NamedTuple):
    """The memory of one search."""

    table: Ints
    positions: Ints  # [ply, image, word]: the position, and its mirror images
    moves: Ints  # [ply, index]
    ranks: Array  # [ply, index]: the move of the highest is tried first
    history: Array  # [seat, move]: how often it has cut a search off
    move_images: Ints  # [image, move]
    symmetric_plies: int  # to which the images are kept up
    tally: Ints
    tick: float  # what a ply takes from a win; nothing from a margin
    points: Any  # True if the game has them
    for_points: Any  # True if a finished game is worth its margin


@kernel
def bound(rules: Any, work: Work, seat: int, bar: float) -> float:
    """A bound on the value to `seat`, who is to move: from below if over `bar`, else from above."""
    ply: Any = np.int64(0)  # for a literal 0, Numba would compile the search twice
    count, best, work.tally[BEST] = _list_moves(rules, work, ply, seat, bar)
    key = _key(work, ply, seat)
    return _search(rules, work, ply, seat, key, bar, count, best) if count else best


@recursive
def _search(
    rules: Any, work: Work, ply: int, seat: int, key: int, bar: float, count: int, best: float
) -> float:
    """`bound` at a ply, where `count` moves are listed and `best` is the value of the others."""
    began = _count_node(work, ply)
    kind, known, choice = _look_up(work.table, key)
    if ply > 0 and kind & (AT_LEAST if known > bar else AT_MOST):
        return known
    _rank_moves(rules, work, ply, seat, count, choice)
    for index in range(count):
        move = _next_move(work, ply, index, count)
        mover = _play(rules, work, ply, seat, move)
        sign = 1 if mover == seat else -1
        their_key, their_bar = _key(work, ply + 1, mover), sign * (bar + work.tick * np.sign(bar))
        prefetch(work.table, _bucket(work.table, their_key))
        replies, value, _ = _list_moves(rules, work, ply + 1, mover, their_bar)
        if replies:
            value = _search(rules, work, ply + 1, mover, their_key, their_bar, replies, value)
        best = max(best, sign * (value - work.tick * np.sign(value)))
        if best > bar:
            work.history[seat, move] += 1
            work.tally[BEST] = choice = move
            break
    kind = (AT_LEAST if best > bar else AT_MOST) | (kind if known == best else 0)
    _remember(work.table, key, kind, best, choice, work.tally[NODES] - began)
    return best


@inline
def _count_node(work: Work, ply: int) -> int:
    work.tally[NODES] += 1
    if work.tally[NODES] % POLLED == 0:
        poll_from_compiled()
    if work.tally[NODES] == work.tally[CROWDED]:
        raise CrowdedError
    if ply + 2 > LONGEST_GAME:
        raise TooDeepError
    return work.tally[NODES]


@inline
def _list_moves(rules: Any, work: Work, ply: int, seat: int, bar: float) -> tuple[int, float, int]:
    """List the moves after which the game goes on, unless the others answer the question.

    Give their number, and the value and the move of the best of the others.
    """
    position, after, moves = work.positions[ply, 0], work.positions[ply + 1, 0], work.moves[ply]
    count, best, choice = 0, -np.inf, NOBODY
    for index in range(rules.legal_moves(position, seat, moves)):
        move = moves[index]
        copy(position, after)
        outcome = rules.play(after, seat, move)
        if outcome == ONGOING:
            moves[count], work.ranks[ply, count] = move, _gain(rules, after, seat, work.points)
            count += 1
            continue
        value = _ending(rules, after, seat, outcome, work.for_points)
        best, choice = max(best, value), move if value > best else choice
        if best > bar:
            return 0, best, choice
    soonest = 1 - 2 * work.tick  # the most that a listed move can be worth
    if work.tick and count and bar > soonest:
        return 0, max(best, soonest), choice
    return count, best, choice


@inline
def _ending(rules: Any, position: Ints, seat: int, outcome: int, for_points: Any) -> float:
    if for_points is not None:
        return np.float64(np.float32(rules.margin(position, seat)))  # as the table holds it
    return 0.0 if outcome == DRAW else 1 - TICK if outcome == seat else TICK - 1


@inline
def _gain(rules: Any, after: Ints, seat: int, points: Any) -> float:
    """How good a move looks, whatever the game: an extra turn counts most, and then the points."""
    gain = 1e3 * (rules.next_seat(after, seat) == seat)
    if points is not None:
        return gain + rules.margin(after, seat)
    return gain


@inline
def _rank_moves(rules: Any, work: Work, ply: int, seat: int, count: int, hint: int) -> None:
    """The table's move comes first. Then `promise` decides, then `_gain`, and last the history."""
    share = 1 / work.tally[NODES]
    for index in range(count):
        move = work.moves[ply, index]
        promise = np.inf if move == hint else rules.promise(work.positions[ply, 0], seat, move)
        work.ranks[ply, index] += 1e6 * promise + share * work.history[seat, move]


@inline
def _next_move(work: Work, ply: int, index: int, count: int) -> int:
    """Take the best of the moves from `index` on. Mostly the rest need no sorting."""
    moves, ranks, top = work.moves[ply], work.ranks[ply], index
    for other in range(index + 1, count):
        top = other if ranks[other] > ranks[top] else top
    move, moves[top], ranks[top] = moves[top], moves[index], ranks[index]
    return move


@inline
def _images(work: Work, ply: int) -> int:
    return len(work.move_images) if ply <= work.symmetric_plies else 1


@inline
def _play(rules: Any, work: Work, ply: int, seat: int, move: int) -> int:
    """Make a move in the position and in its images, and say who moves next."""
    for image in range(_images(work, ply + 1)):
        copy(work.positions[ply, image], work.positions[ply + 1, image])
        rules.play(work.positions[ply + 1, image], seat, work.move_images[image, move])
    return rules.next_seat(work.positions[ply + 1, 0], seat)


@inline
def key_of(position: Ints, label: int) -> int:
    """A 63-bit hash. Each word is mixed apart, so that the processor can work on several."""
    key = mix(label + 1)
    for index in range(len(position)):
        key ^= mix(position[index] ^ (index + 1) * 0x9E3779B97F4B)
    return key


@inline
def _key(work: Work, ply: int, seat: int) -> int:
    """Mirror images share a key. Margins are kept apart from wins."""
    label, key = seat + 2 * (work.tick == 0), 0
    for image in range(_images(work, ply)):
        key = max(key, key_of(work.positions[ply, image], label))
    return key


@inline
def _bucket(table: Ints, key: int) -> int:
    return key & (len(table) - BUCKET)


@inline
def _look_up(table: Ints, key: int) -> tuple[Any, ...]:
    """The kind of bound that is known, its value, and the move that was best."""
    first = _bucket(table, key)
    for slot in range(first, first + BUCKET, 2):
        data = table[slot + 1]
        if table[slot] ^ data == key:
            value = np.float64(np.int32(data >> 32).view(np.float32))
            return data & EXACTLY, value, np.int64(np.int16(data >> 16))
    return 0, 0.0, NOBODY


@inline
def _remember(table: Ints, key: int, kind: int, value: float, move: int, nodes: int) -> None:
    effort, bits = 0, np.int64(np.float32(value).view(np.int32))
    while nodes >> effort:
        effort += 1
    _put(table, key, bits << 32 | (move & 0xFFFF) << 16 | effort << 8 | kind)


@inline
def _put(table: Ints, key: int, data: Any) -> None:
    """An entry replaces that of its own position, or else the one that took the least effort."""
    first = cheapest = _bucket(table, key)
    for slot in range(first, first + BUCKET, 2):
        if table[slot] ^ table[slot + 1] == key:
            cheapest = slot
            break
        if table[slot + 1] & 0xFF00 < table[cheapest + 1] & 0xFF00:
            cheapest = slot
    table[cheapest], table[cheapest + 1] = key ^ data, data


@kernel
def _move_over(old: Ints, new: Ints) -> None:
    for slot in range(0, len(old), 2):
        if old[slot + 1] != 0:
            _put(new, old[slot] ^ old[slot + 1], old[slot + 1])


def new_table(words: int, old: Ints | None = None) -> Ints:
    """A table of so many words, a power of two, with all that an `old` one holds."""
    room = np.zeros(words + BUCKET, np.int64)
    table = room[-room.ctypes.data // 8 % BUCKET :][:words]  # which starts with a line of the cache
    if old is not None:
        _move_over(old, table)
    return table


def new_work(state: State, table: Ints, for_points: bool) -> Work:
    """The memory for solving `state`, with its mirror images if it is early enough."""
    game, images = state.game, [state]
    symmetries = [moves for _, moves in engine_of(game).proved_symmetries]
    for moves in symmetries[1:] if state.ply <= SYMMETRIC_PLIES and state.is_from_start else ():
        images.append(reduce(State.after, moves[list(state.played)].tolist(), game.start()))
    positions = np.empty((LONGEST_GAME + 1, len(images), len(state.position)), np.int64)
    positions[0] = [image.position for image in images]
    return Work(
        table,
        positions,
        moves=np.empty((LONGEST_GAME, len(game.moves)), np.int64),
        ranks=np.empty((LONGEST_GAME, len(game.moves))),
        history=np.zeros((2, len(game.moves))),
        move_images=np.array(symmetries[: len(images)]),
        symmetric_plies=SYMMETRIC_PLIES - state.ply,
        tally=np.zeros(3, np.int64),
        tick=0.0 if for_points else TICK,
        points=has_points(game) or None,
        for_points=for_points or None,
    )
