"""The Hadron protocol of the University of Calabria's course: lines of text over TCP."""

import socket
import time
from contextlib import suppress
from typing import NamedTuple

from plylab.core import Agent, State
from plylab.errors import InputError
from plylab.games.hadron import Hadron
from plylab.jit import derive

PORT = 8901
COLORS = ("White", "Black")
LONGEST_LINE = 1024
SETTLE = 0.5  # seconds before WELCOME and the first turn; the course's client may crash without
GREETING = "All players connected"
ENDINGS = ("VICTORY", "DEFEAT", "ILLEGAL_MOVE", "TIMEOUT")


class Verdict(NamedTuple):
    winner: int
    reason: str
    state: State


class Line:
    """A connection that carries lines, none longer than LONGEST_LINE."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._buffer = connection, b""
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, text: str) -> None:
        """Send a line. If the peer has gone, that shows when it is next read from."""
        with suppress(OSError):
            self._socket.settimeout(1)
            self._socket.sendall(text.encode() + b"\n")

    def receive(self, seconds: float | None = None) -> str:
        """The next line that is not blank, which must be whole within `seconds`."""
        end = None if seconds is None else time.monotonic() + seconds
        while b"\n" not in self._buffer[: LONGEST_LINE + 1]:
            if len(self._buffer) > LONGEST_LINE:
                raise InputError(f"a line was longer than {LONGEST_LINE} bytes")
            if end is not None and time.monotonic() >= end:
                raise TimeoutError
            self._socket.settimeout(end and max(end - time.monotonic(), 1e-3))
            if not (chunk := self._socket.recv(LONGEST_LINE)):
                raise ConnectionError("the connection was closed")
            self._buffer = (self._buffer + chunk).lstrip()
        line, _, rest = self._buffer.partition(b"\n")
        self._buffer = rest.lstrip()
        return line.decode(errors="replace").strip()

    def close(self) -> None:
        """Close gently: unread input would reset the connection, and lose the last lines sent."""
        with suppress(OSError), self._socket:
            self._socket.shutdown(socket.SHUT_WR)
            self._socket.settimeout(0.2)
            self._socket.recv(1 << 20)


def _turn(line: Line, state: State, seconds: float) -> State:
    line.send("YOUR_TURN")
    reply = line.receive(seconds)
    command, _, move = reply.partition(" ")
    if command.upper() != "MOVE":
        raise InputError(f'the reply "{reply[:40]}" is not MOVE and a cell')
    return state.play(move)


def _play_out(game: Hadron, lines: list[Line], seconds: float) -> Verdict:
    state = game.start()
    while not state.is_over:
        seat = state.player
        try:
            state = _turn(lines[seat], state, seconds)
        except TimeoutError:
            ending, reason = "TIMEOUT", f"gave no move within {seconds:g} s"
        except OSError:
            ending, reason = "DEFEAT", "disconnected"
        except InputError as error:
            ending, reason = "ILLEGAL_MOVE", f"replied illegally: {str(error)!a}"
        else:
            lines[seat].send("VALID_MOVE")
            lines[1 - seat].send(f"OPPONENT_MOVE {state.history[-1]}")
            continue
        break
    else:
        seat, ending, reason = state.player, "DEFEAT", "has no move left"
    for line, last in ((lines[seat], ending), (lines[1 - seat], "VICTORY")):
        line.send(f"MESSAGE {COLORS[seat]} {reason}")
        line.send(last)
    return Verdict(1 - seat, f"{COLORS[seat]} {reason}", state)


def referee(server: socket.socket, game: Hadron, seconds: float) -> Verdict:
    """Referee one game between the next two clients. The first to connect is White, and starts."""
    lines: list[Line] = []
    try:
        for color in COLORS:
            lines.append(Line(server.accept()[0]))
            time.sleep(SETTLE)
            lines[-1].send(f"WELCOME {color}")
        for line in lines:
            line.send(f"MESSAGE {GREETING}")
        time.sleep(SETTLE)
        return _play_out(game, lines, seconds)
    finally:
        for line in lines:
            line.close()


def play(address: tuple[str, int], game: Hadron, agent: Agent, seed: int) -> tuple[str, str]:
    """Play one game for `agent`. Return how the referee ended it, and why, if it said so."""
    state, message = game.start(), ""
    state.play(agent.choose(state, seed=seed))  # compile before the referee's clock runs
    player = agent.for_game()
    line = Line(socket.create_connection(address, timeout=10))
    try:
        while (received := line.receive().partition(" "))[0] not in ENDINGS:
            command, _, text = received
            message = ""  # only one just before the end tells why it came
            if command == "YOUR_TURN":
                state = state.play(player.choose(state, seed=derive(seed, len(state.history))))
                line.send(f"MOVE {state.history[-1]}")
            elif command == "OPPONENT_MOVE":
                try:
                    state = state.play(text)
                except InputError as error:
                    raise InputError(
                        f"is the referee's board {game.size} wide? Its {str(error)!a}"
                    ) from None
            elif command == "MESSAGE" and text != GREETING:
                message = ascii(text)[1:-1]
        return received[0], message
    finally:
        line.close()
