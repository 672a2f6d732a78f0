"""Counting simulations. Searches report them here, so that no agent has to hand them on."""

import threading


class _Effort(threading.local):
    simulations = 0  # all that this thread's searches have run


effort = _Effort()
