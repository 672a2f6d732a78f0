"""What release 0.1.0 promised, as calls that any version can make.

`python pins.py`, with that release's `lib` on the path, wrote the files beside this one.
`test_release.py` makes the same calls and compares. Neither is ever edited to make a change pass.
"""

import inspect
import json
import os
import tempfile
from pathlib import Path

import plylab as pl

HERE = Path(__file__).parent
RETURNED = ("Match", "Tournament", "Grade", "Evolution", "Run", "Search", "Claims", "Game")


def _parameters(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except (ValueError, TypeError):  # an exception class has none, nor has a cached property
        return None
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in parameters
    ]


def _members(thing):
    """The public attributes of a class or an object, leaving out those of other libraries."""
    kind = thing if isinstance(thing, type) else type(thing)
    ours = [base for base in kind.__mro__ if base.__module__.startswith("plylab")]
    names = {name for base in ours for name in vars(base)}
    names |= set() if thing is kind else set(vars(thing))
    return {name: getattr(thing, name) for name in sorted(names - {"points"}) if name[0] != "_"}


def _returned():
    """One of each object that users get back, and whose class has no public name."""
    game, pair = pl.ConnectX(), {"a": pl.Random(), "b": pl.Random()}
    sizes = {"population": 3, "generations": 1, "games": 2, "playoff_games": 2}
    things = (
        pl.match(game, pair, games=2),
        pl.tournament(game, pair, games=2),
        pl.grade(pl.Random(), pl.Y(3).start()),
        pl.evolve(game, opponents=[pl.Random()], **sizes),
        pl.load_run(HERE / "finished"),
        pl.MCTS().search(game.start()).run(1),
        pl.claims([]),
        game,
    )
    return dict(zip(RETURNED, things, strict=True))


def interface():
    """Every public name, with its parameters if it is called."""
    found = {name: getattr(pl, name) for name in pl.__all__}
    for name, value in list(found.items()):
        if inspect.ismodule(value):
            found |= {f"{name}.{inner}": getattr(value, inner) for inner in dir(value)}
    classes = {name: value for name, value in found.items() if isinstance(value, type)}
    for name, thing in (classes | _returned()).items():
        found |= {f"{name}.{inner}": member for inner, member in _members(thing).items()}
    return {
        name: _parameters(value) if inspect.isroutine(value) or name in classes else None
        for name, value in found.items()
    }


def center(board, seat, weights):
    return weights[0] * (board[:, 3] == seat).sum()


@pl.game
class Nim:
    """Take one to three; whoever takes the last wins."""

    shape = (1, 13)
    moves = ("1", "2", "3")

    def legal_moves(self, position, seat, out):
        count = min(3, (position == pl.EMPTY).sum())
        for move in range(count):
            out[move] = move
        return count

    def play(self, position, seat, move):
        taken = (position != pl.EMPTY).sum()
        position[taken : taken + move + 1] = seat
        return seat if taken + move + 1 == len(position) else pl.ONGOING


RIVALS = {
    "search": pl.MCTS(simulations=20, exploration=1.0),
    "heuristic": pl.Negamax(center, depth=2, weights=(1,)),
    "seven": pl.SevenRow(name="Seven"),
}


def duel(rival, agent, game, games):
    print("computing")
    row = pl.match(game, [agent, RIVALS[rival]], games=games, opening=2).summary().iloc[0]
    return {"wins": int(row.wins), "score": row.score, "note": f"{rival}, 0044"}


def stored_result(**options):
    agent = pl.MCTS(simulations=50)
    return pl.stored(
        "duel", duel, rival=list(RIVALS), agent=agent, game=pl.ConnectX(), games=8, **options
    )


TINY = {"iterations": 3, "games": 8, "width": 8, "blocks": 1, "batch_size": 16, "test_games": 0}
RUNS = {
    "finished": (pl.Y(3), pl.AlphaZeroConfig(**TINY, simulations=8, opening=1)),
    "stopped": (Nim(), pl.AlphaZeroConfig(**TINY, simulations=8, opening=1)),
    "stopped-dqn": (pl.Y(3), pl.DQNConfig(**TINY, opponents=("self", "random"))),
}


def _stop(run):
    if len(run.log) == 2:
        raise KeyboardInterrupt


def _record():
    values = {}
    for name, (game, config) in RUNS.items():
        run = pl.train(
            game, config, folder=HERE / name, on_progress=_stop if "stopped" in name else None
        )
        values[name] = {
            "iterations": len(run.log),
            "scores": run.agent().analyze(game.start()).score.tolist(),
        }
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        table = stored_result(effort="full")
        (HERE / "results").mkdir()
        for path in Path("data/results").iterdir():
            (HERE / "results" / path.name).write_bytes(path.read_bytes())
        os.chdir(HERE)
    pinned = {
        "interface": interface(),
        "table": table.to_dict("list"),
        "runs": values,
    }
    sections = (
        f"{json.dumps(part)}: {{\n"
        + ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in items.items())
        + "\n}"
        for part, items in pinned.items()
    )
    (HERE / "pinned.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    _record()
