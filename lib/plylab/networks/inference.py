"""Asking a network: where it runs, on how many threads, and as ONNX in other programs."""

import copy
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import torch
from torch import nn

from plylab.errors import InputError
from plylab.files import write_whole
from plylab.jit import Array

Device = str | int | torch.device | None
NOT_FINITE = (
    "the network's weights or answers hold NaN or infinity, so its moves would mean nothing: load "
    "it again, or take an earlier iteration"
)
LOWEST_TORCH = "2.10"  # 2.6 fixes the size of a batch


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
    with one_thread(), torch.inference_mode():
        scores, logits = network(torch.from_numpy(features).to(device_of(network)).float())
        answers = scores.cpu().contiguous().numpy(), logits.softmax(1).cpu().numpy()
    if not (np.isfinite(answers[0].max(1)).all() and np.isfinite(answers[1]).all()):
        raise InputError(NOT_FINITE)
    return answers


def export_onnx(network: nn.Module, features: Array, path: Path) -> None:
    """Write the network as ONNX, provided onnxruntime then agrees with torch on `features`.

    The export sees two positions, and the check one and then all, which must be three or more: some
    versions of the exporter fix the batch's size.
    """
    if torch.__version__ < LOWEST_TORCH:
        raise InputError(
            f"ONNX export needs torch {LOWEST_TORCH} or later, and this is {torch.__version__}: "
            'upgrade it with pip install ".[onnx]"'
        )
    import onnxruntime

    sample = torch.from_numpy(features).float().to(device_of(network))
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (sample[:2].clone(),),
            input_names=["features"],
            output_names=["policy", "value"],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            dynamo=True,
            verbose=False,
        )
    model = program.model_proto.SerializeToString()  # type: ignore[union-attr]
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    for size in (1, len(features)):
        try:
            theirs = session.run(None, {"features": features[:size].astype(np.float32)})
        except Exception as error:  # onnxruntime's errors share no other base
            raise RuntimeError(
                f"the exported network fails on a batch of {size}, so nothing was written: upgrade "
                "torch and onnxscript, and let your module take a batch of any size"
            ) from error
        with torch.no_grad():
            for ours, other in zip(network(sample[:size]), theirs, strict=True):
                if ours.shape != other.shape or not np.allclose(
                    ours.cpu().numpy(), other, atol=1e-3
                ):
                    raise RuntimeError("onnxruntime disagrees with torch, so nothing was written")
    write_whole(path, model)
