"""A running program that is asked in lines of text, and that does not outlive its use."""

import os
import selectors
import signal
import time
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

import psutil

from plylab.jit.control import poll
from plylab.jobs.cleanup import at_end

LONGEST_LINE = 4096  # bytes
LAST_WORDS = 300  # bytes of standard error that an error quotes
# It leads the program's process group, and ends that when its input closes: even if we are killed.
_GUARD = ["/bin/sh", "-c", "read line; kill -s KILL 0"]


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
