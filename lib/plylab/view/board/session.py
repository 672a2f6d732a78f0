"""The game behind a board: its variations, who sits where, and the work that is under way."""

import itertools
import threading
import time
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, NamedTuple

from plylab.agents.perfect import Perfect
from plylab.arena.records import game_named, outcome_in, replayed
from plylab.authoring import Game
from plylab.core import CHANCE, Agent, Reasons, State, Thoughts, require_game
from plylab.errors import InputError, OutOfTimeError
from plylab.jit import derive, poll
from plylab.learn.expert import expert
from plylab.notation import read_state, recorded_board
from plylab.view.board.background import BackgroundWork, Then, now_and_then
from plylab.view.board.variations import Node, Thought, Tree, read_lines
from plylab.view.draw.heat import Heat

PACE = 0.4  # the least time for a move when no human came before it, so that one can follow
SOLVER_SECONDS, EXPERT_SECONDS = 15, 0.5
FIRST_LOOK = 1  # the seconds of those that a review spends before it estimates
PERFECT = Perfect(seconds=SOLVER_SECONDS, name="Perfect play")
HUMAN = "Human"
WAIT = "wait, or pause to move in its place"
ROLLS = 1 << 40  # a label that keeps the dice apart from the searches' seeds


class Expert(Agent):
    """`pl.expert` in a menu. It is fetched only when chosen, since a network is slow to load."""

    def __init__(self, game: Any) -> None:
        self._agent = cache(partial(expert, game, seconds=EXPERT_SECONDS))

    def for_game(self) -> Agent:
        return self._agent().for_game()

    def reasons(self, state: State, seed: int) -> Reasons:
        return self._agent().reasons(state, seed)

    def think(self, state: State, seed: int) -> Thoughts:
        return self._agent().think(state, seed)


class Source(NamedTuple):
    """A position, and what the row of a match says of its game."""

    state: State
    players: tuple[str, ...] = ()  # by seat
    forfeit: str | None = None  # the reason, if the seat to move has forfeited


def read_source(source: Any) -> Source:
    """The first argument of `Board`."""
    if isinstance(source, State):
        return Source(source)
    if not isinstance(source, Game) and hasattr(source, "_asdict"):
        source = source._asdict()
    if not (hasattr(source, "keys") and {"game", "moves"} <= set(source.keys())):
        return Source(require_game(source).start())
    if hasattr(source, "columns"):
        raise InputError("a board shows one game: give one row, such as match.games.iloc[0]")
    rules = source.get("rules")  # NaN beside other games' rows
    game = game_named(source["game"], rules if isinstance(rules, str) else None)
    start = recorded_board(game, source["diagram"]) if "diagram" in source else game.start()
    seats = [f"seat{seat}" for seat in range(game.players)]
    players = tuple(str(source[seat]) for seat in seats) if seats[-1] in source else ()
    forfeit = str(source.get("reason", "")) if source.get("ending") == "forfeit" else None
    if not {"ending", "winner"} <= set(source.keys()):
        return Source(read_state(start, source["moves"]), players, forfeit)
    return Source(replayed(start, source["moves"], outcome_in(source)), players, forfeit)


class Reviewed(NamedTuple):
    """A line, and as much of its review as is known."""

    line: list[Node]
    moves: int  # how many rows there will be
    table: Any = None
    is_whole: bool = False


class Session:
    """`node` is on show, on the line that leads to `end`. Agents and dice move only at `tip`.

    All changes are made under `lock`, and so is the call of `on_change`, from any thread.
    """

    def __init__(
        self, source: Source, players: list[Agent | None], analyst: Any, judge: Any, seed: int
    ) -> None:
        self.tree = Tree(source.state)
        self.node = self.end = self.tree.end
        self.node.players, self.node.forfeit = source.players, source.forfeit
        has_ended = source.state.is_over or source.forfeit is not None
        self.tip: Node | None = None if source.forfeit is not None else self.node
        self.opening = self.tree.roots[0] if has_ended else self.node
        self.leads = True  # whether moves at the tip make the main line, or a variation
        self.players, self.analyst, self.judge, self.paused = players, analyst, judge, False
        self.thought: Thought | None = None
        self.review: Reviewed | None = None
        self.chosen: tuple[int, ...] = ()  # the cells clicked so far, of a move that takes several
        self.seated: dict[int, tuple[Agent, Agent]] = {}  # by seat: an agent, and its `for_game()`
        self.error = ""
        self.on_change: Callable[[], None] = lambda: None
        self.lock = threading.RLock()
        self.thinking = BackgroundWork(self.lock, self._fail_to_think)
        self.reviewing = BackgroundWork(self.lock, self.fail)
        self.saving: list[BackgroundWork] = []  # one for each file
        self._left: list[tuple[Node, Node, dict[str, Any]]] = []  # see `_leave_for`
        self._task: tuple[Any, ...] = (None, None, None)  # the latest node, mover and analyst
        self._seeds = (derive(seed, count) for count in itertools.count())
        self._dice = (derive(seed, ROLLS, game) for game in itertools.count())
        self._die = next(self._dice)

    @property
    def state(self) -> State:
        return self.node.state

    @property
    def held(self) -> bool:
        """Whether agents and dice wait: the game is paused, or another position is on show."""
        return self.paused or self.node is not self.tip

    @property
    def mover(self) -> Agent | None:
        """The agent that is to move now, if any."""
        waits = self.held or self.state.is_over or self.state.player == CHANCE
        return None if waits else self.players[self.state.player]

    @property
    def heat(self) -> Heat | None:
        """The heat map of the position on show."""
        return self.thought.heat if self.thought and self.thought.state is self.state else None

    @property
    def works(self) -> list[BackgroundWork]:
        """All that can go on in the background."""
        return [self.thinking, self.reviewing, *self.saving]

    def change(self, **values: Any) -> None:
        """Set attributes, and start on whatever the position now calls for."""
        with self.lock:
            vars(self).update({"error": "", "chosen": ()} | values)
            while self.state.player == CHANCE and not self.held:
                # By its number in the game, so that Undo gives no second try.
                count = sum(node.state.player == CHANCE for node in self.node.line())
                self._advance(self.state.rolled(derive(self._die, count)).played[-1], "")
            if self.state.is_over and self.node is self.tip:
                self.seated = {}
            task = self.node, self.mover, None if self.mover else self.analyst
            if any(new is not old for new, old in zip(task, self._task, strict=True)):
                self._task = task
                self._begin(*task)
            self.on_change()

    def publish(self, **values: Any) -> None:
        """Show what background work has found so far, unless it has been stopped."""
        with self.lock:
            poll()
            before = {name: getattr(self, name) for name in values}
            vars(self).update(values)
            try:
                self.on_change()
            except Exception:  # such as a user's reasons that make no table
                vars(self).update(before)
                raise

    def fail(self, error: BaseException) -> None:
        """Show an error."""
        kind = "" if isinstance(error, InputError | OutOfTimeError) else f"{type(error).__name__}: "
        self.error = f"{kind}{error}"
        self.on_change()

    # Playing.

    def play(self, move: Any) -> None:
        """A human's move. Where another has been played, it begins a variation."""
        self._require_turn()
        seat = self.state.player
        self._advance(self.state.read(move), HUMAN)
        self.seated.pop(seat, None)  # it would miss a turn of its own
        self.change(thought=None)

    def choose(self, cells: tuple[int, ...]) -> None:
        """A human's clicks on the first cells of a move."""
        self._require_turn()
        self.change(chosen=cells)

    def undo(self) -> None:
        """Go back to the last turn of a human, or to before New game or Load.

        With no human, take back one move and pause.
        """
        line = self.node.line()
        moves = [node for node in line[:-1] if node.state.player != CHANCE]
        turns = [node for node in moves if self.players[node.state.player] is None]
        node = (turns or moves or [self.node])[-1]
        if self._left and (fresh := self._left[-1][0]) in line:
            own = turns if None in self.players else moves
            if not any(turn.ply >= fresh.ply for turn in own):
                _, main, before = self._left.pop()
                self.tree.promote(main)
                return self._restart(before.pop("node"), **before)
        is_agents = node.state.player != CHANCE and self.players[node.state.player] is not None
        in_play = self.node is self.tip and not self.state.is_over and node.ply >= self.opening.ply
        if self.leads and in_play:
            self.tree.promote(node)
        return self._restart(node, leads=self.leads and in_play, paused=self.paused or is_agents)

    def new_game(self) -> None:
        """Start again from the position that the board was opened on, unless that game was over."""
        self._leave_for(self.opening, leads=True, paused=False, _die=next(self._dice))

    def load(self, text: str) -> None:
        """Add the lines in `text`, and show the end of its main line. No agent adds to it."""
        lines, main = read_lines(self.node.line()[0].state, text)
        for state in lines:
            self.tree.add(state)
        node = self.tree.add(main)
        is_humans = main.player != CHANCE and self.players[main.player] is None
        self._leave_for(node, tip=node if is_humans or main.is_over else None, leads=False)

    def _leave_for(self, node: Node, **values: Any) -> None:
        """Make `node` the main line's end, and note for Undo how things stood."""
        if not (node is self.node is self.tree.end):
            names = ("node", "end", "tip", "leads", "paused", "review", "_die")
            self._left.append((node, self.tree.end, {name: getattr(self, name) for name in names}))
        self.reviewing.stop()
        self.tree.promote(node)
        self._restart(node, review=None, **values)

    def toggle(self) -> None:
        """Pause, or let the agents play on from the position on show."""
        if self.held:
            self._take_up()
            self.change(paused=False, end=self.node)
        else:
            self.change(paused=True)

    def sit(self, seat: int, player: Agent | None) -> None:
        """Give a seat to an agent, or to a human."""
        self.change(players=[*self.players[:seat], player, *self.players[seat + 1 :]])

    def consult(self, analyst: Any) -> None:
        """Take another analyst, or none."""
        self.change(analyst=analyst, thought=self.thought if self.mover else None)

    def halt(self) -> None:
        """Stop all work, and pause if an agent is to move. What has been found stays on show."""
        self.paused, self._task = self.paused or self.mover is not None, (None, None, None)
        for work in self.works:
            work.stop()
        self.on_change()

    # Browsing.

    def go(self, node: Node, end: Node | None = None) -> None:
        """Show a position, on the line to `end` or on that on show, or else on its own."""
        end = end or (self.end if node in self.end.line() else self.tree.last(node))
        kept = None if node is self.tip else node.thought
        self.change(node=node, end=end, thought=self.thought if node is self.node else kept)

    def step(self, way: str) -> None:
        """Go along the line, to the next alternative, or to where the main line was left."""
        line, siblings = self.end.line(), self.tree.siblings(self.node)
        ply, place, fork = self.node.ply, siblings.index(self.node), self.tree.fork(self.node)
        nodes = {
            "first": line[0],
            "back": line[max(ply - 1, 0)],
            "forward": [*line[ply + 1 :], *self.node.children, self.node][0],
            "last": self.tree.last(self.end) if self.node is self.end else self.end,
            "up": siblings[max(place - 1, 0)],
            "down": siblings[min(place + 1, len(siblings) - 1)],
            "main": fork,
        }
        self.go(nodes[way], self.tree.end if way == "main" else None)

    def promote(self) -> None:
        """Make the line on show the main line."""
        self.tree.promote(self.end)
        self.change(leads=self.end is self.tip)

    def start_review(self) -> None:
        """Review the line on show. Browsing and moves do not end that."""
        from plylab.analysis.reviewing import SIMULATIONS, Review

        review = Review(self.end.state, self.judge, SIMULATIONS, 0)
        blank = Reviewed(self.end.line(), len(review.plies))
        self.reviewing.start("Reviewing…", partial(self._review, review, blank))
        self.change(review=blank, tip=None if self.mover else self.tip)

    def recall(self, ply: int) -> None:
        """Show a position of the line that is reviewed."""
        if self.review is not None:
            self.go(self.review.line[ply], self.review.line[-1])

    def _require_turn(self) -> None:
        if self.mover is not None:
            raise InputError(f"it is {self.mover.name}'s turn: {WAIT}")

    def _take_up(self) -> None:
        """Play goes on from the position on show. Agents that have seen another start afresh."""
        if self.node is not self.tip:
            self.tip, self.leads, self.seated = self.node, False, {}

    def _advance(self, move: int, by: str) -> None:
        self._take_up()
        before = self.node
        goes_on = before is self.tree.end and not before.children
        self.node = self.end = self.tip = node = self.tree.child(before, move)
        node.movers = by, before.movers
        if self.leads or goes_on:
            self.tree.promote(node)

    def _restart(self, node: Node, **values: Any) -> None:
        self._task = None, None, None
        fresh = {"node": node, "end": node, "tip": node, "seated": {}, "thought": None}
        self.change(**fresh | values)

    # On other threads.

    def _begin(self, node: Node, mover: Agent | None, analyst: Any) -> None:
        self.thinking.stop()
        work: Callable[[Node, int], Then]
        if mover is not None:
            label, work = f"{mover.name} is thinking…", partial(self._move, mover)
        elif analyst is None or node.state.is_over or node.state.player == CHANCE:
            return
        else:
            label, work = f"{analyst.name} is analyzing…", partial(self._analyze, analyst)
        self.thinking.start(label, partial(work, node, next(self._seeds)))

    def _fail_to_think(self, error: BaseException) -> None:
        self.paused, self._task = self.paused or self.mover is not None, (None, None, None)
        self.fail(error)

    def _think(self, name: str, agent: Agent, state: State, seed: int) -> tuple[int, Thought]:
        for best, reasons in now_and_then(agent.think(state, seed)):  # noqa: B007 (the last counts)
            thought = Thought(name, state, reasons(), isinstance(agent, Perfect))
            self.publish(thought=thought)
        return best, thought

    def _move(self, agent: Agent, node: Node, seed: int) -> Then:
        began, seat = time.perf_counter(), node.state.player
        with self.lock:  # it is seated again only if its move lands
            poll()
            owner, player = self.seated.pop(seat, (None, agent))
        player = player if owner is agent else agent.for_game()
        move, thought = self._think(agent.name, player, node.state, seed)
        if all(self.players) or (node.parent and node.parent.state.player in (CHANCE, seat)):
            time.sleep(max(0, began + PACE - time.perf_counter()))

        def land() -> None:
            node.thought = thought
            self._advance(move, agent.name)
            error = "" if self.error.endswith(WAIT) else self.error
            self.change(seated=self.seated | {seat: (agent, player)}, error=error)

        return land

    def _analyze(self, agent: Agent, node: Node, seed: int) -> Then:
        node.analysis = self._think(agent.name, agent, node.state, seed)[1]
        return self.on_change

    def _review(self, review: Any, blank: Reviewed) -> Then:
        """Estimates come early, and are made again whenever the solver gets a move further."""

        def show(steps: Iterable[Any]) -> None:
            for _ in steps:
                self.publish(review=blank._replace(table=review.table()))

        show(now_and_then(itertools.chain(review.solve(FIRST_LOOK), review.estimate())))
        show(list(review.estimate()) for _ in review.solve(SOLVER_SECONDS - FIRST_LOOK))
        return partial(self.publish, review=blank._replace(table=review.table(), is_whole=True))
