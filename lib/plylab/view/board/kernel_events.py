"""A board's link to its Jupyter kernel: it hears when cells run, and it hears Interrupt."""

import signal
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any
from weakref import WeakSet

from IPython import get_ipython

from plylab.view.board.session import Session


class _Kernel:
    """Tells all boards what their kernel is doing."""

    def __init__(self, shell: Any) -> None:
        self.links: WeakSet[KernelLink] = WeakSet()
        self._kernel = shell.kernel
        self.busy = self._kernel.get_parent().get("msg_type") == "execute_request"
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", lambda result: self._tell(busy=False))
        self._listen()

    @property
    def cell(self) -> str | None:
        """The cell that is running, if the notebook says so."""
        return self._kernel.get_parent().get("metadata", {}).get("cellId")

    def _before_cell(self, info: Any) -> None:
        self._listen()
        for link in list(self.links):
            if link.cell is not None and link.cell == self.cell:
                link.sleep()
        self._tell(busy=True)

    def _tell(self, busy: bool) -> None:
        self.busy = busy
        for link in list(self.links):
            link.on_busy(busy)

    def _listen(self) -> None:
        """Hear Interrupt in this cell, and after it, when ipykernel puts its saved handler back."""
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, partial(self._interrupt, signal.getsignal(signal.SIGINT)))
            self._kernel.saved_sigint_handler = partial(self._interrupt, None)

    def _interrupt(self, handler: Any, *arguments: Any) -> None:
        for link in list(self.links):  # on threads, since this one may be in the middle of anything
            threading.Thread(target=link.halt, daemon=True).start()
        if callable(handler):
            handler(*arguments)


@cache
def _kernel(shell: Any) -> _Kernel | None:
    return _Kernel(shell) if hasattr(shell, "kernel") else None


class KernelLink:
    """A session sleeps while no board shows it. `on_busy` is told whether a cell is running."""

    def __init__(self, session: Session, on_busy: Callable[[bool], None]) -> None:
        self._session, self.on_busy, self._kernel = session, on_busy, _kernel(get_ipython())
        self._paused: bool | None = None  # while it sleeps: whether it was paused before
        self.cell: str | None = None
        self.settle()

    def settle(self) -> None:
        """Belong to the cell that is running: when that runs again, the session goes to sleep."""
        self.cell = self._kernel.cell if self._kernel else None
        self.wake()

    def wake(self) -> None:
        """Go on as before the sleep."""
        with self._session.lock:
            if self._kernel:
                self._kernel.links.add(self)
                self.on_busy(self._kernel.busy)
            if self._paused is not None:
                paused, self._paused = self._paused, None
                self._session.change(paused=paused)

    def sleep(self) -> None:
        """Stop all work, and let go of what the agents remember."""
        with self._session.lock:
            if self._kernel:
                self._kernel.links.discard(self)
                self.on_busy(False)
            if self._paused is None:
                self._paused, self._session.seated = self._session.paused, {}
                self._session.halt()

    def halt(self) -> None:
        """Stop all work until the user asks for more."""
        with self._session.lock:
            self._session.halt()
