"""Any program that speaks lines on standard input and output, as an agent."""

import hashlib
import os
import random
import selectors
import shlex
import shutil
import signal
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

import psutil

from plylab.core import Agent, FrozenAgent, State
from plylab.errors import InputError, positive
from plylab.files import PathName
from plylab.fingerprint.watching import note_file
from plylab.games.ultimate import CELL_OF, UltimateTicTacToe
from plylab.jit import poll
from plylab.jobs.interrupts import at_end

Ask = Callable[[str], str]  # sends text, and returns the program's next line
Protocol = Callable[[State, Ask, int], Any]  # (state, ask, the plies it knows of) -> a move's name
Command = str | os.PathLike[str] | Sequence[PathName]
LONGEST_LINE = 4096  # bytes
LAST_WORDS = 300  # bytes of standard error that an error quotes
# It leads the program's process group, and ends that when its input closes: even if we are killed.
_GUARD = ["/bin/sh", "-c", "read line; kill -s KILL 0"]


def plain_lines(state: State, ask: Ask, known: int) -> str:
    """A line of the moves so far and a line of the legal moves. The answer is a move."""
    _require_history(state)
    return ask(f"{' '.join(state.history)}\n{' '.join(state.legal_moves)}\n")


def codingame_lines(state: State, ask: Ask, known: int, seed: int = 0) -> str:
    """The opponent's last cell, the count of legal cells, and those shuffled. The answer is a cell.

    It cannot show a position, so an opening is played through with one legal cell at each turn.
    """
    _require_history(state)
    cells = ["{} {}".format(*divmod(cell, 9)) for cell in CELL_OF.tolist()]
    before = ["-1 -1", *(cells[move] for move in state.played)]

    def turn(ply: int, moves: Sequence[int]) -> int:
        offered = {cells[move]: move for move in random.Random(seed).sample(moves, len(moves))}
        answer = ask("\n".join([before[ply], str(len(offered)), *offered]))
        if (cell := " ".join(answer.split()[:2])) not in offered:
            why = ": to follow an opening, it must choose among them" * (ply < state.ply)
            raise ProgramError(f'the answer "{answer[:40]}" is none of the cells offered{why}')
        return offered[cell]

    for ply in range(known + (known + state.player) % 2, state.ply, 2):
        turn(ply, [state.played[ply]])
    return state.game.moves[turn(state.ply, state.legal())]


def _require_history(state: State) -> None:
    if not state.is_from_start:
        raise InputError("the program is told moves, and no board: use game.position(moves)")


@dataclass(frozen=True, repr=False)
class ProgramAgent(FrozenAgent):
    command: tuple[str, ...]
    protocol: Protocol
    seconds: float
    first_seconds: float
    folder: str = field(repr=False)

    def __fingerprint__(self) -> tuple[Any, ...]:
        """A file in the command counts by its content, so that an edit or a build is noticed."""
        words = [_content(Path(self.folder, word)) or word for word in self.command]
        return self.name, words, self.protocol, self.seconds, self.first_seconds

    def talk(self, state: State, ask: Ask, known: int, seed: int) -> Any:
        """The name of the program's move."""
        return self.protocol(state, ask, known)

    def for_game(self) -> Agent:
        return _Seated(self)

    def pick(self, state: State, seed: int) -> int:
        seated = _Seated(self)
        try:
            return seated.pick(state, seed)
        finally:
            seated.close()


@dataclass(frozen=True, repr=False)
class CodinGameAgent(ProgramAgent):
    plays = UltimateTicTacToe

    def talk(self, state: State, ask: Ask, known: int, seed: int) -> Any:
        return codingame_lines(state, ask, known, seed)


def _content(path: Path) -> bytes | None:
    if not os.path.isfile(path):
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


class _Seated(Agent):
    """One run of the program, from its first move until the game ends or anything goes wrong."""

    is_outside = True

    def __init__(self, owner: ProgramAgent) -> None:
        self.name, self._owner, self._known = owner.name, owner, 0
        self._process: Process | None = None

    def pick(self, state: State, seed: int) -> int:
        owner = self._owner
        for path in () if self._process else (Path(owner.folder, w) for w in owner.command):
            if os.path.isfile(path):
                note_file(path)
        seconds = owner.seconds if self._process else owner.first_seconds
        try:
            variables = {"PLYLAB_SEED": str(seed % 2**31), "PYTHONUNBUFFERED": "1"}
            process = self._process = self._process or Process(
                owner.command, owner.folder, variables
            )
            answer = owner.talk(state, lambda text: process.ask(text, seconds), self._known, seed)
            move = state.read(answer, "the program's move")
        except BaseException:
            self.close()
            raise
        self._known = state.ply + 1
        return move

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process, self._known = None, 0


def _agent(kind: Any, command: Any, protocol: Any, seconds: float, first: float, name: str) -> Any:
    if os.name != "posix":
        raise InputError("programs play on Linux and macOS only: on Windows, use WSL")
    try:
        given = shlex.split(command) if isinstance(command, str) else command
        words = tuple(map(os.path.expanduser, [given] if isinstance(given, os.PathLike) else given))
    except (TypeError, ValueError) as error:
        raise InputError(f"{command!r} is no command ({error}): give a list of words") from None
    if not words or not shutil.which(words[0]):
        raise InputError(
            f"{command!r} names no program that can be run: give one on the PATH, as in "
            '"python bot.py", or the path of an executable file, as in "./bot"'
        )
    if not callable(protocol):
        raise InputError(f"protocol={protocol!r} will not do: give a function (state, ask, known)")
    limits = positive("seconds", seconds), positive("first_seconds", first)
    last_file = next((word for word in words[::-1] if os.path.isfile(word)), words[0])
    return kind(words, protocol, *limits, os.getcwd(), name=name or Path(last_file).stem)


def program(
    command: Command,
    *,
    protocol: Protocol = plain_lines,
    seconds: float = 1,
    first_seconds: float | None = None,
    name: str = "",
) -> ProgramAgent:
    """A program as an agent. It is started for each game and seat, with all your rights.

    protocol: `(state, ask, known) -> move`. `ask(text)` sends text and returns the next line;
        `known` counts the plies up to and with the program's last move.
    seconds: for each answer. The first, which includes the start, has 5 more unless given.
    """
    first = positive("seconds", seconds) + 5 if first_seconds is None else first_seconds
    return _agent(ProgramAgent, command, protocol, seconds, first, name)


def codingame(
    command: Command, *, seconds: float = 0.1, first_seconds: float = 1, name: str = ""
) -> ProgramAgent:
    """A bot for CodinGame's ultimate tic-tac-toe as an agent, by default with the limits there."""
    return _agent(CodinGameAgent, command, codingame_lines, seconds, first_seconds, name)


class ProgramError(Exception):
    """A program has not answered as it must."""


def _end(started: list[Popen[bytes]], owner: int) -> None:
    if os.getpid() != owner:  # a fork's copy
        return
    strays = []  # those that have left the group
    for program in started[1:]:
        with suppress(psutil.Error):
            strays += psutil.Process(program.pid).children(recursive=True)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(started[0].pid, signal.SIGKILL)
    for process in (*strays, *started):
        with suppress(psutil.Error):
            process.kill()
    for process in started:
        with process:  # closes the pipes, and waits
            pass


class Process:
    """It and its children end on `close`, with its game, when dropped, or with Python."""

    def __init__(self, command: Sequence[str], folder: str, variables: Mapping[str, str]) -> None:
        started = [Popen(_GUARD, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=0)]
        self.close = weakref.finalize(self, _end, started, os.getpid())
        at_end(self.close)
        pipes: dict[str, Any] = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "bufsize": 0}
        try:
            group, env = started[0].pid, {**os.environ, **variables}
            started.append(Popen(command, cwd=folder, env=env, process_group=group, **pipes))
        except BaseException:
            self.close()
            raise
        program: Any = started[1]
        os.set_blocking(program.stdin.fileno(), False)
        self._program = program
        self._unsent = self._unread = self._errors = b""
        self._seconds = self._deadline = 0.0

    def ask(self, text: str, seconds: float) -> str:
        """Send `text`, and return the next line. With no text, the last deadline still holds."""
        if text or not self._deadline:
            self._seconds, self._deadline = seconds, time.perf_counter() + seconds
        self._unsent += (text.removesuffix("\n") + "\n").encode() if text else b""
        is_late = time.perf_counter() > self._deadline and not text
        with selectors.PollSelector() as pipes:
            pipes.register(self._program.stderr, selectors.EVENT_READ)
            pipes.register(self._program.stdout, selectors.EVENT_READ)
            self._send()
            while b"\n" not in self._unread[: LONGEST_LINE + 1]:
                if len(self._unread) > LONGEST_LINE:
                    raise self._error(f"wrote a line of more than {LONGEST_LINE:,} bytes")
                if is_late:
                    raise self._error(f"gave no answer within {self._seconds:g} s")
                poll()
                left = self._deadline - time.perf_counter()
                is_late = left < 0  # yet it gets a last look, in case it is we who were held up
                self._receive(pipes, min(left, 0.001 if self._unsent else 0.05))
                self._send()
        line, _, self._unread = self._unread.partition(b"\n")
        return line.decode(errors="replace").strip()

    def _send(self) -> None:
        try:
            if self._unsent:
                self._unsent = self._unsent[self._program.stdin.write(self._unsent) or 0 :]
        except BrokenPipeError:
            self._unsent = b""

    def _receive(self, pipes: selectors.BaseSelector, seconds: float) -> None:
        program, ready = self._program, [key.fileobj for key, _ in pipes.select(seconds)]
        if program.stderr in ready:
            if written := program.stderr.read(65_536):
                self._errors = (self._errors + written)[-LAST_WORDS:]
            else:
                pipes.unregister(program.stderr)
        if program.stdout in ready:
            if not (written := program.stdout.read(LONGEST_LINE + 1)):
                raise self._error("ended, or closed its output, without an answer")
            self._unread += written

    def _error(self, what: str) -> ProgramError:
        said = " ".join(self._errors.decode(errors="replace").split())
        return ProgramError(f"the program {what}" + f'. On standard error: "{said}"' * bool(said))
