"""`plylab hadron`: the referee and the player."""

import runpy
import socket
import sys
from argparse import Namespace
from os.path import abspath, dirname, expanduser
from typing import Any

import plylab
from plylab.core import Agent, as_agent, check_seed
from plylab.errors import InputError, positive, whole
from plylab.games.hadron import Hadron
from plylab.interop.hadron import COLORS, PORT, play, referee
from plylab.notation import parse_call

__all__ = ["PORT", "run_player", "run_referee"]


def _agent(text: str, game: Hadron) -> Any:
    """An agent from a call such as `MCTS(seconds=0.5)`, or by its name in a Python file."""
    path, _, name = text.rpartition(":")
    if path.endswith(".py"):
        path = expanduser(path)
        sys.path.insert(0, dirname(abspath(path)))  # as `python FILE.py` does
        scope = runpy.run_path(path)
        if name not in scope:
            raise InputError(
                f"{path} defines no {name}: give FILE.py:NAME of an agent or a function"
            )
        return scope[name]
    name, args, options = parse_call(text)
    kind: Any = getattr(plylab, name, None)
    if not (isinstance(kind, type) and issubclass(kind, Agent)):
        raise InputError(f"plylab has no agent {name}: give one such as MCTS(seconds=0.5)")
    try:
        return (
            kind.pretrained(game, **options)
            if hasattr(kind, "pretrained")
            else kind(*args, **options)
        )
    except TypeError as error:
        raise InputError(f"{text} will not do: {error}") from None


def run_referee(options: Namespace) -> int:
    """`plylab hadron referee`."""
    game, seconds = Hadron(options.size), positive("--seconds", options.seconds)
    games = whole("--games", options.games, 1)
    game.position("A1")  # compile before anybody waits
    with socket.create_server((options.host, whole("--port", options.port, 0, 65535))) as server:
        host, port = server.getsockname()
        print(f"Refereeing {game!r} on {host}:{port}", flush=True)
        for number in range(1, games + 1):
            winner, reason, state = referee(server, game, seconds)
            print(
                f"Game {number}: {COLORS[winner]} wins; {reason}. Moves: {' '.join(state.history)}",
                flush=True,
            )
    return 0


def run_player(options: Namespace) -> int:
    """`plylab hadron player`."""
    game, address = Hadron(options.size), (options.host, whole("--port", options.port, 1, 65535))
    agent = as_agent(_agent(options.agent, game), game)
    try:
        ending, message = play(address, game, agent, check_seed(options.seed))
    except ConnectionRefusedError:
        raise InputError(
            f"nobody listens on {address[0]}:{address[1]}: start the referee first"
        ) from None
    print(f"{ending}: {message}" if message else ending)
    return 0
