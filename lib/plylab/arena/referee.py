"""Playing the games of a match: seatings, openings, seeds and forfeits."""

import hashlib
import itertools
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from plylab.core.agent import Agent, draw_lots
from plylab.core.outcomes import CHANCE, ENDLESS, LONGEST_GAME, ONGOING, sides
from plylab.core.state import State
from plylab.errors import FoulError, IllegalMoveError, InputError, RulesError
from plylab.jit.effort import effort
from plylab.jit.rng import derive
from plylab.jobs.cleanup import cleaning_up

OPENING, PLAY, ROLLS, ORDER = range(4)  # labels that keep the uses of a match's seed apart
LOCKSTEP = 48  # games that advance together when an agent evaluates a network


class Result(NamedTuple):
    """One finished game of a match."""

    number: int
    seating: tuple[int, ...]  # the agent in each seat
    moves: tuple[int, ...]  # from the match's start, the opening included
    outcome: int  # ONGOING after a forfeit
    forfeiter: int | None  # a seat
    reason: str
    seconds: tuple[float, ...]  # spent by each seat
    turns: tuple[int, ...]  # moves chosen by each seat
    rolls: int = 0  # of chance, within the opening
    seed: int = 0  # plus the number of a ply after the opening, it is what the agent is given
    simulations: tuple[int, ...] = ()  # run by each seat
    position: str = ""  # a digest of where the opening led, by whatever order of moves

    @property
    def winner(self) -> int | None:
        """The seat that scored 1, if any did."""
        return next((seat for seat in range(len(self.seating)) if self.reward(seat) == 1), None)

    @property
    def culprit(self) -> int | None:
        """The agent that forfeited, if any did."""
        return None if self.forfeiter is None else self.seating[self.forfeiter]

    @property
    def ending(self) -> str:
        return "forfeit" if self.forfeiter is not None else "win" if self.outcome >= 0 else "draw"

    def reward(self, seat: int) -> float:
        """A forfeiter scores 0 and the others share 1, as all do in a draw."""
        players = len(self.seating)
        if self.forfeiter is not None:
            return (seat != self.forfeiter) / max(players - 1, 1)
        return float(self.outcome == seat) if self.outcome >= 0 else 1 / sides(players)


def can_open(start: State, plies: int) -> bool:
    """Whether random play lasts so many plies often enough to open games with."""
    try:
        return all(random_opening(start, plies, seed) for seed in range(20))
    except RulesError:
        raise
    except InputError:
        return False


def random_opening(start: State, plies: int, seed: int) -> State:
    """The state after `plies` random moves, with the rolls before them, that do not end it."""
    for attempt in range(1000):
        state = start
        for ply in range(plies):
            while state.player == CHANCE:
                state = state.rolled(derive(seed, attempt, ply, len(state.played)))
            if not state.is_over:
                state = state.after(draw_lots(state.legal(), derive(seed, attempt, ply)))
            if state.is_over:
                break
        else:
            return state
    raise InputError(f"random play hardly ever lasts {plies} plies here: give a shorter opening")


def who_raised(error: BaseException) -> list[str]:
    """The name of the agent whose exception this is, if it is one."""
    return [vars(error)["plylab_agent"]] if "plylab_agent" in vars(error) else []


def _reason(error: BaseException) -> str:
    kind = IllegalMoveError if type(error) is FoulError else type(error)
    return f"{kind.__name__}: {error}"


def _digest(state: State) -> str:
    content = state.position.tobytes() + bytes([state.player - CHANCE])
    return "0x" + hashlib.sha256(content).hexdigest()[:16]


Answer = tuple[int, float, int] | None  # a move, and its share of a batch's time and simulations
Playing = Generator[tuple[int, State, int], Answer, Result]


@dataclass(frozen=True)
class Referee:
    """Plays any game of a match, given its number: nothing else decides how that game goes."""

    starts: tuple[State, ...]  # the sets take them in turn
    agents: tuple[Agent, ...]
    opening: int
    seed: int
    names: tuple[str, ...] = ()  # of the agents, where they are not their own
    errors: str = "raise"  # or "forfeit"

    @cached_property
    def seatings(self) -> list[tuple[int, ...]]:
        """The agent in each seat, for each game of a set: with up to three, every order.

        With more it is Williams's design: in 4, 10 or 6 games, each agent has each seat, and sits
        just before each other agent, equally often.
        """
        count = len(self.agents)
        if count <= 3:
            return list(itertools.permutations(range(count)))
        zigzag = [(step + 1) // 2 * (1 if step % 2 else -1) for step in range(count)]
        rows = [tuple((first + step) % count for step in zigzag) for first in range(count)]
        return rows + [row[::-1] for row in rows] * (count % 2)

    @property
    def batch(self) -> int | None:
        return LOCKSTEP if any(agent.batched for agent in self.agents) else None

    def __call__(self, numbers: Sequence[int]) -> Iterator[Result]:
        if self.batch:
            yield from self._in_lockstep(numbers)
        else:
            for number in numbers:
                yield from self._in_lockstep([number])

    @cleaning_up()
    def _in_lockstep(self, numbers: Sequence[int]) -> list[Result]:
        """Advance all games until they wait for a batched agent, which moves in all at once."""
        games = {number: self._play(number) for number in numbers}
        answers: dict[int, Answer] = dict.fromkeys(numbers)
        results = {}
        while answers:
            waiting: dict[int, list[tuple[int, State, int]]] = {}
            for number, answer in answers.items():
                try:
                    agent, state, seed = games[number].send(answer)
                    waiting.setdefault(agent, []).append((number, state, seed))
                except StopIteration as end:
                    results[number] = end.value
            answers = {}
            for agent, requests in waiting.items():
                asking, states, seeds = zip(*requests, strict=True)
                began, before = time.perf_counter(), effort.simulations
                try:
                    moves = self.agents[agent].pick_all(list(states), list(seeds))
                except Exception:  # let each game ask again alone, to find the one at fault
                    answers |= dict.fromkeys(asking)
                    continue
                each = (time.perf_counter() - began) / len(moves)
                share = (effort.simulations - before) // len(moves)
                answers |= {n: (move, each, share) for n, move in zip(asking, moves, strict=True)}
        return [results[number] for number in numbers]

    def _blame(self, error: BaseException, agent: int, state: State) -> None:
        name = self.names[agent] if self.names else self.agents[agent].name
        vars(error)["plylab_agent"] = name
        error.add_note(
            f"The agent {name!r} caused this in {state!r}. Mend it and call again, or give "
            'errors="forfeit" to count such games as its losses.'
        )

    def _play(self, number: int) -> Playing:
        group, index = divmod(number, len(self.seatings))
        seating, seed = self.seatings[index], derive(self.seed, PLAY, number) >> 1
        start = self.starts[group % len(self.starts)]
        state = random_opening(start, self.opening, derive(self.seed, OPENING, group))
        seconds, turns, simulations = [0.0] * len(seating), [0] * len(seating), [0] * len(seating)
        players = [self.agents[agent].for_game() for agent in seating]
        forfeiter, reason, position = None, "", _digest(state)
        early_rolls = len(state.played) - len(start.played) - self.opening
        rolls = (derive(self.seed, ROLLS, group, count) for count in itertools.count())
        for ply in range(LONGEST_GAME + 1):
            if state.outcome != ONGOING:
                break
            if (seat := state.player) == CHANCE:
                state = state.rolled(next(rolls))
                continue
            agent = players[seat]
            if agent.batched and (answer := (yield seating[seat], state, seed + ply)):
                move, spent, simulated = answer
            else:
                began, before = time.perf_counter(), effort.simulations
                try:
                    move = agent.pick(state, seed + ply)
                except RulesError:
                    raise
                except (Exception, SystemExit) as error:
                    if not (
                        self.errors == "forfeit" or agent.is_outside or type(error) is FoulError
                    ):
                        self._blame(error, seating[seat], state)
                        raise
                    forfeiter, reason = seat, _reason(error)
                    break
                spent, simulated = time.perf_counter() - began, effort.simulations - before
            seconds[seat] += spent
            turns[seat] += 1
            simulations[seat] += simulated
            state = state.after(move)
        else:
            raise RulesError(ENDLESS)
        moves = state.played[len(start.played) :]
        return Result(
            number,
            seating,
            moves,
            state.outcome,
            forfeiter,
            reason,
            tuple(float(f"{spent:.4g}") for spent in seconds),  # as a folder holds them
            tuple(turns),
            early_rolls,
            seed,
            tuple(simulations),
            position,
        )
