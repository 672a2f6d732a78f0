"""A UCT search, from Python: the user's parts, and a tree for each thread."""

import sys
from collections.abc import Iterator
from concurrent.futures import wait
from math import inf
from threading import Event
from time import perf_counter
from typing import Any

import numpy as np

from plylab.core import Reasons, State, engine_of, plays_for_points
from plylab.jit import NOTHING, Array, derive, effort, quick_record, seed_parts, stoppable
from plylab.jobs.threads import GRACE, DaemonPool
from plylab.search import playouts, selection, uct, uct_memory
from plylab.search.playouts import BOARD_ONLY, Playout, scorer
from plylab.search.search import MOST_SIMULATIONS, SLICE, Search, slices
from plylab.search.tree import FEW_MOVES, ROOT
from plylab.search.uct_memory import AMAF_WINS, LEAF, NODES, OUTCOME, ROWS, SLOTS, SQUARES, Tree
from plylab.search.uct_report import Report

FIRST_SLICE = 256  # simulations; 1 where the rules or the parts are a user's, and may be slow
FIRST_ROOM = 1 << 16  # slots of a tree that grows
# Other systems give memory when it is first written, but Windows when it is asked for.
MOST_RESERVED = 1 << 20 if sys.platform == "win32" else inf


class Parts:
    """The handles of an agent's functions as they are now. Each tree gets its own records."""

    def __init__(self, agent: Any, game: Any) -> None:
        self._agent, self.game, self.filler = agent, game, None
        self.for_points, start = plays_for_points(agent.objective, game), game.start()
        self.rule = self.final = self._prior = self._playout = self._evaluation = NOTHING
        self._told = BOARD_ONLY
        if agent.prior is not None:
            self._prior = scorer("prior", agent.prior, "weights", game)
        if agent.select is not None or agent.prior is not None:
            self.rule = selection.rule_of("selection rule", agent.select or selection.puct, start)
        if agent.final != "visits":
            final = selection.highest_mean if agent.final == "mean" else agent.final
            self.final = selection.rule_of("final rule", final, start)
        if isinstance(agent.playout, Playout):
            self.filler = agent.playout.compiled(game)
        elif agent.playout is not None:
            self._playout = scorer("playout", agent.playout, "step", game)
            self._told = playouts.how_much_to_tell(agent.playout)
        if agent.evaluate is not None:
            bounds = (-1e30, 1e30) if self.for_points else (0, 1)
            self._evaluation = playouts.evaluator("evaluation", agent.evaluate, game, *bounds)

    def seed(self, seed: int) -> None:
        """Fix what the functions draw on this thread, if any of them is random."""
        seed_parts((self.rule, self.final, self._prior, self._playout, self._evaluation), seed)

    def constants(self) -> Array:
        """The weights that the selection rule gets."""
        agent = self._agent
        return np.array(agent.weights if agent.select else [agent.exploration], np.float64)

    def guide(self) -> Any:
        """The record that stands in for the built-in rule, or keeps what a final rule needs."""
        if self.rule == self.final == NOTHING:
            return None
        rule = self.rule, self.constants(), self._prior
        return quick_record(selection.Guide(self.game, self._agent, *rule))

    def policy(self, state: State) -> Any:
        """The record that ends a simulation in place of the game's rollout."""
        if self._playout == self._evaluation == NOTHING and not self.for_points:
            return None
        kind = playouts.PointsPolicy if self.for_points else playouts.Policy
        return quick_record(kind(state, self._agent, self._playout, self._told, self._evaluation))


class UctTree:
    """The tree of one thread, which has its share of the caps and room for so many simulations."""

    def __init__(self, agent: Any, parts: Parts | None, state: State, seed: int, room: int) -> None:
        moves, options = len(state.game.moves), agent.options_in(state.game)
        self._room = slots = min((room + 1) * moves + 1, uct_memory.MOST_SLOTS // agent.threads)
        # All the room at once is a waste if few of the moves are legal, or the search is brief.
        self._grows = moves > FEW_MOVES or (agent.seconds or inf) <= SLICE or slots > MOST_RESERVED
        if self._grows:
            slots = min(slots, max(16 * moves, FIRST_ROOM))
        self._kind: Any = uct.simulate, agent.solve, agent.rave  # of the compiled search
        if agent.rave:
            options = options._replace(played=np.empty(moves, np.int8))
        if parts:
            guide, policy = parts.guide(), parts.policy(state)
            options = options._replace(filler=parts.filler, guide=guide, policy=policy)
            options = options._replace(solve=None) if parts.for_points else options
            self._kind = tuple(map(type, options))
        rows = ROWS if options.guide else SQUARES if agent.rave else AMAF_WINS
        self.memory = uct_memory.new_tree(moves, len(state.position), slots, seed, rows)
        self.options = options
        self.best = 0  # the index of the most visited move

    def simulate(self, state: State, count: int) -> tuple[bool, int]:
        """Run `count` simulations from the root `state`. Tell if it is proven, and how many ran."""
        engine, kind, total = engine_of(state.game), self._kind, 0
        while True:
            part = self._make_room(len(state.game.moves), count - total) if self._grows else count
            args = self.memory, self.options, state.position, state.player, part
            simulate = engine.entries.get(kind) or engine.entry(kind, uct.simulate, args)
            self.best, proven, done = simulate(*args)
            total += done
            if proven or total == count:
                return proven, total

    def spend(self, state: State, count: int, end: float | None) -> tuple[bool, int]:
        """As `simulate`, but in slices, and only until `perf_counter` reaches `end`."""
        results = [self.simulate(state, 0)]

        def simulate(count: int) -> bool:
            results.append(self.simulate(state, count))
            return results[-1][0]

        for _ in slices(simulate, count, end and end - perf_counter()) if count else ():
            pass
        return results[-1][0], sum(done for _, done in results)

    def _make_room(self, moves: int, count: int) -> int:
        """Enlarge the tree if it is half full, and tell how many of `count` are sure to fit."""
        slots, used = len(self.memory[0]), self.memory[2][SLOTS]
        if 2 * used > slots and slots < self._room:
            slots = min(2 * slots, self._room)
            self.memory = uct_memory.enlarged(self.memory, slots)
        return count if slots == self._room else min(count, int(slots - used - 1) // moves)


class UctSearch(Search):
    """The search of an `MCTS` agent."""

    def __init__(self, agent: Any, parts: Parts | None, state: State, seed: int, room: int) -> None:
        super().__init__(state, agent.simulations, agent.seconds)
        self._agent, self._parts, self._seed, self._dealt = agent, parts, seed, 0
        self._trees = [UctTree(agent, parts, state, seed, room)]
        for thread in range(1, agent.threads):
            self._trees.append(UctTree(agent, parts, state, derive(seed, thread), room))
        if parts:
            parts.seed(seed)
        elif not engine_of(state.game).checked:
            self._first_slice = FIRST_SLICE

    @property
    def arrays(self) -> list[Tree]:
        """Each thread's tree as the compiled search holds it."""
        return [uct_memory.as_tree(tree.memory, len(self._state.position)) for tree in self._trees]

    @property
    def simulations(self) -> int:
        """How many simulations the tree holds."""
        return sum(int(tree.tally[uct_memory.SIMULATIONS]) for tree in self.arrays)

    @property
    def nodes(self) -> int:
        """How many positions the tree holds."""
        return sum(int(tree.tally[NODES]) for tree in self.arrays)

    @property
    def path(self) -> tuple[str, ...]:
        """The moves by which the last simulation went down the tree."""
        tree = self.arrays[0]
        return self._state.names(tree.nodes["move"][tree.path[1 : tree.tally[LEAF] + 1]])

    @property
    def winner(self) -> int | None:
        """The seat that won the last simulation; None for a draw or a cut-off."""
        outcome = int(self.arrays[0].tally[OUTCOME])
        return outcome if outcome >= 0 and self.simulations else None

    @property
    def best(self) -> int:
        if self._agent.final == "visits" and len(self._trees) == 1:
            return self._trees[0].best
        return self._report().best()

    def reasons(self) -> Reasons:
        return self._report().reasons()

    def worth(self, seat: int) -> float:
        """Run the agent's budget, and give the mean reward of `seat`, whoever is to move."""
        for tree in self.arrays:
            uct_memory.plant(tree, seat)
        roots = [tree.nodes[ROOT] for tree in self.run().arrays]
        return float(sum(root.wins for root in roots) / sum(root.visits for root in roots))

    def follow(self, state: State, seed: int) -> bool:
        if self._parts:
            self._parts.seed(seed)
        return super().follow(state, seed)

    def _keep_below(self, move: int) -> None:
        self._dealt = 0
        for tree in self._trees:
            uct_memory.keep_below(tree.memory, move)
            if self._parts and self._parts.for_points:  # the spread is that of the new root
                tree.options.policy.moments[:] = 0

    def _spend(self, count: int | None, seconds: float | None) -> None:
        if len(self._trees) > 1:  # each thread slices by itself, so that none waits for another
            self._share(count or MOST_SIMULATIONS, seconds)
        else:
            super()._spend(count, seconds)

    def _simulate(self, count: int) -> bool:
        if len(self._trees) > 1:
            return self._share(count, None)
        proven, done = self._trees[0].simulate(self._state, count)
        effort.simulations += done
        return proven

    def _share(self, count: int, seconds: float | None) -> bool:
        """Deal the simulations in turn. A proof stops only its own tree, whatever the timing."""
        (first, *others), threads, dealt = self._trees, len(self._trees), self._dealt
        shares = [len(range((k - dealt) % threads, count, threads)) for k in range(threads)]
        self._dealt, state = dealt + count, self._state
        first.simulate(state, 0)  # compile on the thread that hears Interrupt, off the clock
        end, stop, pool = seconds and perf_counter() + seconds, Event(), DaemonPool(len(others))

        def help_out(thread: int, tree: UctTree) -> tuple[bool, int]:
            if self._parts:
                self._parts.seed(derive(self._seed, thread, dealt))
            with stoppable(stop):
                return tree.spend(state, shares[thread], end)

        jobs = [pool.submit(help_out, *pair) for pair in enumerate(others, 1)]
        try:
            results = [first.spend(state, shares[0], end), *(job.result() for job in jobs)]
        finally:
            stop.set()
            pool.shutdown(wait=False)
            wait(jobs, timeout=GRACE)
        effort.simulations += sum(done for _, done in results)
        return all(proven for proven, _ in results)

    def _rows(self, depth: int) -> Iterator[dict[str, Any]]:
        return self._report().rows(depth)

    def _report(self) -> Report:
        return Report(self._agent, self._parts, self._state, self.arrays)
