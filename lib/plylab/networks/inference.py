"""Asking a network: where it runs, and on how many threads."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import torch
from torch import nn

from plylab.errors import InputError
from plylab.jit.decorators import Array

Device = str | int | torch.device | None
NOT_FINITE = (
    "the network's weights or answers hold NaN or infinity, so its moves would mean nothing: load "
    "it again, or take an earlier iteration"
)


def device(wanted: Device = None) -> torch.device:
    """The device `wanted`, provided torch can use it; by default, a CUDA GPU where there is one."""
    if wanted is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=wanted).cpu()
    except Exception as error:  # each kind of device fails in its own way
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f'device={wanted!r} will not do ({cause}): give "cpu", or a device that torch has '
            'here, such as "cuda:0"'
        ) from None
    return torch.device(wanted)


def device_of(network: nn.Module) -> torch.device:
    """Where a network is."""
    return next(network.parameters(), torch.empty(0)).device


class Portable:
    """A network that is pickled on the CPU, and returns to its device if the receiver has that."""

    def __init__(self, network: nn.Module) -> None:
        self.network = network

    def __getstate__(self) -> tuple[nn.Module, str]:
        where = str(device_of(self.network))
        return self.network if where == "cpu" else copy.deepcopy(self.network).cpu(), where

    def __setstate__(self, state: tuple[nn.Module, str]) -> None:
        self.network, where = state
        with suppress(InputError):
            self.network.to(device(where))


_threads_lock = threading.Lock()
_threads = {"users": 0, "before": 1}


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch to one thread, since its pool would fight the searches for their cores."""
    with _threads_lock:
        current = torch.get_num_threads()
        if _threads["users"] == 0:
            _threads["before"] = current
        _threads["users"] += 1
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _threads_lock:
            _threads["users"] -= 1
            torch.set_num_threads(_threads["before"])


def evaluate(network: nn.Module, features: Array) -> tuple[Array, Array]:
    """The network's score for each move, and its expected reward for each seat, the mover first."""
    with torch.inference_mode():
        scores, logits = network(torch.from_numpy(features).to(device_of(network)).float())
        answers = scores.cpu().contiguous().numpy(), logits.softmax(1).cpu().numpy()
    if not (np.isfinite(answers[0].max(1)).all() and np.isfinite(answers[1]).all()):
        raise InputError(NOT_FINITE)
    return answers
