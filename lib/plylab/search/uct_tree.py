"""One UCT tree, from Python: its memory, and the calls that grow it and cut it down."""

import sys
from math import inf
from time import perf_counter

import numpy as np

from plylab.core.engine import engine_of
from plylab.core.outcomes import ONGOING
from plylab.core.state import State
from plylab.search import uct
from plylab.search.parts import Parts, Settings
from plylab.search.slices import SLICE, slices
from plylab.search.tree import FEW_MOVES, ROOT, child_by_move, keep_subtree

FIRST_SLICE = 256  # simulations; fewer where the rules or the parts may be slow
FIRST_ROOM = 1 << 16  # slots of a tree that grows
# Other systems give memory when it is first written, but Windows when it is asked for.
MOST_RESERVED = 1 << 20 if sys.platform == "win32" else inf


class Grower:
    """The tree of one thread, which has its share of the caps."""

    def __init__(
        self,
        settings: Settings,
        parts: Parts | None,
        state: State,
        seed: int,
        room: int,
        kept: bool,
    ) -> None:
        """`room` is for so many simulations. Unless `kept`, the thread's next search ends it."""
        game, threads, rave = state.game, settings.threads, settings.rave
        self._state, self._engine = state, engine_of(game)
        moves, words = len(game.moves), len(state.position)
        self._room = slots = uct.most_slots(moves, room, threads)
        # All the room at once is a waste if few of the moves are legal, or the search is brief.
        self._grows = moves > FEW_MOVES or (settings.seconds or inf) <= SLICE
        self._grows |= slots > MOST_RESERVED
        self.best = 0  # the index of the most visited move
        filler = guide = policy = None
        if parts:
            filler, guide, policy = parts.filler, parts.guide(), parts.policy(state)
        rows = uct.ROWS if guide else uct.SQUARES if rave else uct.AMAF_WINS
        # A user's code may be slow, or search in its turn.
        is_ours = not (parts or self._engine.checked or self._grows)
        self.first_slice = FIRST_SLICE if is_ours else 1
        if is_ours and not kept and room <= FIRST_SLICE:
            self.memory = uct.used_tree(moves, words, slots, seed, rows)
        else:
            slots = min(slots, max(16 * moves, FIRST_ROOM)) if self._grows else slots
            self.memory = uct.new_tree(moves, words, slots, seed, rows)
        self._numbers = (
            settings.exploration,
            -(-settings.max_nodes // threads),
            settings.expand_after,
        )
        played = np.empty(moves, np.int8) if rave else None
        self._options = settings.solve or None, played, filler, guide, policy
        self._kind = settings.solve, rave, type(filler), type(guide), type(policy)

    @property
    def arrays(self) -> uct.Tree:
        """The tree as the compiled search holds it."""
        return uct.view(*self.memory, len(self._state.position))

    def simulate(self, count: int) -> tuple[bool, int]:
        """Run `count` simulations. Tell whether the root is proven, and how many ran."""
        state, engine, kind, total = self._state, self._engine, self._kind, 0
        while True:
            part = self._make_room(count - total) if self._grows else count
            args = self.memory, self._numbers, state.position, state.player, part, *self._options
            simulate = engine.entries.get(kind) or engine.entry(kind, uct.simulate, args)
            self.best, proven, done = simulate(*args)
            total += done
            if proven or total == count:
                return proven, total

    def spend(self, count: int, end: float | None) -> tuple[bool, int]:
        """As `simulate`, but in slices, and only until `perf_counter` reaches `end`."""
        results = [self.simulate(0)]
        if count == 0:  # which `slices` would take for no limit
            return results[0]

        def simulate(count: int) -> bool:
            results.append(self.simulate(count))
            return results[-1][0]

        for _ in slices(simulate, count, end and end - perf_counter(), self.first_slice):
            pass
        return results[-1][0], sum(done for _, done in results)

    def advance(self, state: State) -> None:
        """Keep what lies below the last move of `state`."""
        nodes, columns, words = self.memory
        self._state, used = state, words[uct.SLOTS]
        top = child_by_move(nodes, state.played[-1]) if words[uct.SIMULATIONS] else ROOT
        words[: uct.RNG] = 0  # an empty tree, also if Interrupt comes before the last line
        if top != ROOT and nodes["children"][top]:
            origins = keep_subtree(nodes, used, top)
            for column in columns:
                column[: len(origins)] = column[origins]
            visits = nodes["visits"][: len(origins)]
            words[: uct.RNG] = len(origins), np.count_nonzero(visits), 0, ONGOING, visits[ROOT]

    def _make_room(self, count: int) -> int:
        """Enlarge the tree if it is half full, and tell how many of `count` are sure to fit."""
        moves, slots = len(self._state.game.moves), len(self.memory[0])
        used = self.memory[2][uct.SLOTS]
        if 2 * used > slots and slots < self._room:
            slots = min(2 * slots, self._room)
            self.memory = uct.enlarged(self.memory, slots)
        return count if slots == self._room else min(count, int(slots - used - 1) // moves)
