"""`pl.expert`: the strongest agent that plylab has for a game, and where it is kept."""

import re
from operator import itemgetter
from pathlib import Path

from plylab.agents.mcts import MCTS
from plylab.authoring import Game
from plylab.core import Agent, check_seed, engine_of, require_game
from plylab.errors import number
from plylab.files import workspace
from plylab.learn.preparation import SHIPPED, UNPREPARED, Options, Preparation, agent_of
from plylab.networks import shipped_run
from plylab.store.locks import writing
from plylab.store.manifest import Manifest, provenance, sha256

SECONDS = 0.1
KEPT = "expert.json"
EXPERT = Manifest(
    1,
    "delete its folder and prepare again",
    sealed=lambda about: {"sha256": sha256(repr(about).encode()), "expert": about},
    opened=itemgetter("expert"),
)


def _home(game: Game) -> Path:
    """The folder of all preparations for just these rules."""
    name = re.sub(r"\W", "", type(game).__name__)
    rules = sha256(f"{game!r} {engine_of(game).digest}".encode())[:12]
    return workspace() / "data" / "local" / "experts" / f"{name}-{rules}"


def expert(
    game: Game,
    *,
    seconds: float | None = None,
    simulations: int | None = None,
    prepare: float = 0,
    seed: int = 0,
) -> Agent:
    """The strongest agent that plylab has for `game`.

    That is the winner of the longest preparation for these rules, or else a shipped network, or
    else MCTS with RAVE and proofs.

    seconds, simulations: its budget a move, one or the other; 0.1 seconds if neither.
    prepare: first spend about so many seconds to solve the game, tune MCTS, train a network and
        race them. It prints what won. The same call later loads that, or goes on after Interrupt.
    """
    budgets = {"seconds": seconds, "simulations": simulations}
    clock: Options = {name: n for name, n in budgets.items() if n is not None}
    clock = clock or {"seconds": SECONDS}
    MCTS(**clock)  # which refuses a bad budget
    home = _home(require_game(game))
    if not number("prepare", prepare, 0):
        kept = {path.parent: EXPERT.read(path) for path in sorted(home.glob(f"*/{KEPT}"))}
        folder = max(kept, key=lambda each: kept[each]["prepare"], default=home)
        at_once = SHIPPED if shipped_run("AlphaZero", game) else UNPREPARED
        return agent_of(game, kept.get(folder, at_once), clock, folder)

    ((unit, amount),) = clock.items()
    folder = home / f"{prepare:g}-for-{amount:g}-{unit}-seed-{check_seed(seed)}"
    if not (folder / KEPT).exists():
        print(f"Preparing for about {prepare:g} seconds.", flush=True)
        with writing(folder):
            choice = Preparation(game, clock, prepare, seed, folder).choose()
            EXPERT.write(folder / KEPT, choice | {"prepare": float(prepare), **provenance()})
    choice = EXPERT.read(folder / KEPT)
    print(choice["report"])
    return agent_of(game, choice, clock, folder)
