"""The game behind a board: its moves, who sits where, and the one search that may be running."""

import itertools
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from plylab.core.agent import Agent, Reasons
from plylab.core.outcomes import CHANCE
from plylab.core.state import State
from plylab.errors import InputError, OutOfTimeError
from plylab.jit.control import Cancelled, poll, stoppable
from plylab.jit.rng import derive

REFRESH = 0.2  # seconds between two views of a running search
PACE = 0.4  # the least time for a move when no human came before it, so that one can follow
SOLVER_SECONDS = 15
SOLVER = "solver"  # in place of an analyst
ROLLS = 1 << 40  # a label that keeps the dice apart from the searches' seeds


class Session:
    """Every change cancels the running search, under the lock that its results must also take.

    So a move that was found for an earlier position never lands. `on_change` is called under that
    lock, from any thread.
    """

    def __init__(self, state: State, players: list[Agent | None], analyst: Any, seed: int) -> None:
        self.line = state.line()
        self.ply = len(self.line) - 1
        self.opening = self.line[:1] if state.is_over else self.line
        self.players, self.analyst, self.paused = players, analyst, False
        self.thought: tuple[str, State, Reasons] | None = None  # whose, and about which state
        self.review: Any = None
        self.chosen: tuple[int, ...] = ()  # the cells clicked so far, of a move that takes several
        self.seated: dict[int, tuple[Agent, Agent]] = {}  # by seat: an agent, and its `for_game()`
        self.busy = self.error = ""
        self.on_change: Callable[[], None] = lambda: None
        self.lock = threading.RLock()
        self._seeds = (derive(seed, count) for count in itertools.count())
        self._dice = (derive(seed, ROLLS, game) for game in itertools.count())
        self._die = next(self._dice)
        self._stop = threading.Event()

    @property
    def state(self) -> State:
        return self.line[self.ply]

    @property
    def held(self) -> bool:
        """Whether agents and dice wait: the game is paused, or an earlier position is on show."""
        return self.paused or self.ply < len(self.line) - 1

    @property
    def mover(self) -> Agent | None:
        """The agent that is to move now, if any."""
        waits = self.held or self.state.is_over or self.state.player == CHANCE
        return None if waits else self.players[self.state.player]

    def change(self, **values: Any) -> None:
        """Set attributes, and start on whatever the position now calls for.

        A new `line` is a new game to the agents, unless `seated` comes with it.
        """
        with self.lock:
            if "line" in values:
                values = {"ply": len(values["line"]) - 1, "review": None, "seated": {}} | values
            vars(self).update({"error": "", "thought": None, "chosen": ()} | values)
            while self.state.player == CHANCE and not self.held:
                # By its number in the game, so that Undo gives no second try.
                count = sum(state.player == CHANCE for state in self.line)
                self.line = [*self.line, self.state.rolled(derive(self._die, count))]
                self.ply += 1
            self.seated = {} if self.line[-1].is_over else self.seated
            if self.mover is not None:
                self._start(f"{self.mover.name} is thinking…", self._move, self.mover)
            elif self.analyst is None or self.state.is_over or self.state.player == CHANCE:
                self._start("", None)
            elif self.analyst == SOLVER:
                self._start("Solving…", self._solve)
            else:
                self._start(f"{self.analyst.name} is analyzing…", self._think, self.analyst)

    def play(self, move: Any) -> None:
        """A human's move. At an earlier position, it replaces the moves that followed."""
        with self.lock:
            self._require_turn()
            line = [*self.line[: self.ply + 1], self.state.play(move)]
            self.seated.pop(self.state.player, None)  # it would miss a turn of its own
            self.change(line=line, seated=self._still_seated())

    def choose(self, cells: tuple[int, ...]) -> None:
        """A human's clicks on the first cells of a move. A running analysis goes on."""
        with self.lock:
            self._require_turn()
            self.chosen, self.error = cells, ""
            self.on_change()

    def load(self, text: str) -> None:
        """Replace the game by the moves in `text`, played from its first position."""
        self.change(line=self.line[0].follow(text).line())

    def undo(self) -> None:
        """Go back to the last turn of a human; with none, take back one move and pause."""
        with self.lock:
            seats = [state.player for state in self.line[: self.ply]]
            moves = [ply for ply, seat in enumerate(seats) if seat != CHANCE]
            turns = [ply for ply in moves if self.players[seats[ply]] is None]
            ply = (turns or moves or [self.ply])[-1]
            seat = self.line[ply].player
            is_agents = seat != CHANCE and self.players[seat] is not None
            self.change(line=self.line[: ply + 1], paused=self.paused or is_agents)

    def new_game(self) -> None:
        """Start again from the position that the board was opened on, unless that game was over."""
        with self.lock:
            self._die = next(self._dice)
            self.change(line=self.opening, paused=False)

    def toggle(self) -> None:
        """Pause, or let the agents play on from the position on show."""
        with self.lock:
            if self.held:
                line = self.line[: self.ply + 1]
                self.change(line=line, paused=False, seated=self._still_seated())
            else:
                self.change(paused=True)

    def start_review(self) -> None:
        with self.lock:
            self.error, self.paused = "", self.paused or self.mover is not None
            self._start("Reviewing…", self._review, self.line[-1])

    def close(self) -> None:
        self._stop.set()
        self.seated = {}

    def _require_turn(self) -> None:
        if self.mover is not None:
            raise InputError(f"it is {self.mover.name}'s turn: wait, or pause to move in its place")

    def _still_seated(self) -> dict[int, tuple[Agent, Agent]]:
        """Who may play on from the position on show: nobody who has seen a later one."""
        return self.seated if self.ply == len(self.line) - 1 else {}

    def _start(self, busy: str, work: Callable[..., object] | None, *args: Any) -> None:
        self._stop.set()
        self._stop, self.busy = threading.Event(), busy
        self.on_change()
        if work is not None:
            job = (self._stop, work, self.state, next(self._seeds), *args)
            threading.Thread(target=self._work, args=job, daemon=True).start()

    def _work(self, stop: threading.Event, work: Callable[..., object], *args: Any) -> None:
        with stoppable(stop), suppress(Cancelled):
            try:
                work(*args)
                self._publish(busy="")
            except OutOfTimeError:
                self._publish(
                    busy="",
                    error=f"Too large to solve in {SOLVER_SECONDS} s: try a later position.",
                )
            except Exception as error:  # raised on this thread, it would vanish
                paused = self.paused or self.mover is not None
                self._publish(busy="", error=f"{type(error).__name__}: {error}", paused=paused)

    def _publish(self, **values: Any) -> None:
        """Show results, unless this thread's search has been cancelled."""
        with self.lock:
            poll()
            vars(self).update(values)
            self.on_change()

    def _think(self, state: State, seed: int, agent: Agent) -> int:
        shown = time.perf_counter()
        for best, reasons in agent.think(state, seed):  # noqa: B007 (the last best is the move)
            if time.perf_counter() > shown + REFRESH:
                self._publish(thought=(agent.name, state, reasons()))
                shown = time.perf_counter()
        self._publish(thought=(agent.name, state, reasons()))
        return best

    def _move(self, state: State, seed: int, agent: Agent) -> None:
        began = time.perf_counter()
        with self.lock:  # it is seated again only if its move lands
            poll()
            owner, player = self.seated.pop(state.player, (None, agent))
        player = player if owner is agent else agent.for_game()
        move = self._think(state, seed, player)
        before = [earlier.player for earlier in self.line[-2:-1]]
        if all(self.players) or before in ([CHANCE], [state.player]):
            time.sleep(max(0, began + PACE - time.perf_counter()))
        with self.lock:
            poll()
            seated = self.seated | {state.player: (agent, player)}
            self.change(line=[*self.line, state.after(move)], thought=self.thought, seated=seated)

    def _solve(self, state: State, seed: int) -> None:
        from plylab.analysis.solving import move_scores

        scores = move_scores(state, SOLVER_SECONDS)
        results = [("draw", "win", "loss")[score] for score in scores.values()]
        reasons = {"move": list(scores), "score": list(scores.values()), "result": results}
        self._publish(thought=("Perfect play", state, reasons))

    def _review(self, state: State, seed: int, final: State) -> None:
        from plylab.analysis.reviewing import review

        self._publish(review=review(final, seconds=SOLVER_SECONDS))
