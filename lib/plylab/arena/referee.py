"""Playing the games of a match: seatings, openings, seeds and forfeits."""

import hashlib
import itertools
import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import cached_property

from plylab.arena.records import Conditions, GameRecord, label
from plylab.core import CHANCE, ENDLESS, ONGOING, Agent, State, engine_of, has_points, most_plies
from plylab.core.agent import draw_lots
from plylab.errors import FoulError, IllegalMoveError, InputError, RulesError
from plylab.jit import derive, effort
from plylab.jobs.interrupts import cleaning_up

OPENING, PLAY, ROLLS, ORDER = range(4)  # labels that keep the uses of a match's seed apart
LOCKSTEP = 48  # games that advance together when an agent evaluates a network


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
                state = state.rolled(derive(seed, attempt, ply, state.ply))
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
Playing = Generator[tuple[int, State, int], Answer, GameRecord]


@dataclass(frozen=True)
class Referee:
    """Plays any game of a match, given its number: nothing else decides how that game goes."""

    starts: tuple[State, ...]  # the sets take them in turn
    agents: tuple[Agent, ...]
    opening: int
    seed: int
    names: tuple[str, ...]  # of the agents
    errors: str = "raise"  # or "forfeit"

    @cached_property
    def seatings(self) -> list[tuple[int, ...]]:
        """The agent in each seat, for each game of a set: with up to three, every order.

        With more it is Williams's design: in 4, 10 or 6 games, each agent has each seat, and sits
        just before each other agent, equally often.
        """
        count = len(self.agents)
        if self.starts[0].game.players == 1:
            return [(agent,) for agent in range(count)]
        if count <= 3:
            return list(itertools.permutations(range(count)))
        zigzag = [(step + 1) // 2 * (1 if step % 2 else -1) for step in range(count)]
        rows = [tuple((first + step) % count for step in zigzag) for first in range(count)]
        return rows + [row[::-1] for row in rows] * (count % 2)

    @property
    def conditions(self) -> Conditions:
        """Those under which it plays."""
        game, states = self.starts[0].game, self.starts
        kind = label(game), game.players, len(self.seatings), bool(engine_of(game).traits.chance)
        starts = [" ".join(state.history) for state in states]
        is_drawn = not all(state.is_from_start for state in states)
        diagrams = [str(state.origin) for state in states if is_drawn]
        return Conditions(
            *kind, list(game.moves), self.opening, starts, diagrams, has_points(game), states
        )

    @property
    def batch(self) -> int | None:
        """How many games advance together, if an agent gains by that."""
        return LOCKSTEP if any(agent.batched for agent in self.agents) else None

    @cleaning_up()
    def play(self, numbers: Sequence[int]) -> list[GameRecord]:
        """Advance these games until they wait for a batched agent, which moves in all at once."""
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
        vars(error)["plylab_agent"] = name = self.names[agent]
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
        forfeiter, reason, position, opened = None, "", _digest(state), state.ply
        rolls = (derive(self.seed, ROLLS, group, count) for count in itertools.count())
        for ply in range(most_plies(start.game) + 1):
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
                    is_foul = agent.is_outside or type(error) is FoulError
                    if self.errors == "raise" and not is_foul:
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
        moves, before = state.played[start.ply :], start.ply
        rounded = tuple(float(f"{spent:.4g}") for spent in seconds)  # as a folder holds them
        played = number, seating, moves, opened - before, state.outcome
        points = state.points if has_points(state.game) else ()
        spending = rounded, tuple(turns), tuple(simulations)
        return GameRecord(*played, *spending, seed, position, forfeiter, reason, points)
