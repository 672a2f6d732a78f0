"""A network as an ONNX file, for other programs."""

import warnings
from pathlib import Path

import numpy as np
import torch
from torch import nn

from plylab.errors import InputError
from plylab.files import write_whole
from plylab.jit.decorators import Array
from plylab.networks.inference import device_of

LOWEST_TORCH = "2.10"  # 2.6 fixes the size of a batch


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
