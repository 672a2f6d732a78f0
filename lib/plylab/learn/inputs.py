"""What a run may be given besides its settings: a network, first weights, a loss, and games."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from plylab.arena.records import GameRecord
from plylab.authoring import Game
from plylab.errors import InputError
from plylab.fingerprint.values import fingerprint, refresh
from plylab.learn import self_play, supervised
from plylab.learn.runs import Run
from plylab.networks.agent import NetworkAgent
from plylab.networks.checkpoints import Tensors, as_tensors, content_of
from plylab.store.manifest import sha256

OwnLoss = Callable[[nn.Module, Tensors], Tensor | Tensors]


@dataclass
class Inputs:
    """Each is None unless it was given. `record` says in `run.json` what they were."""

    factory: Any = None  # of the network
    weights: Tensors | None = None
    loss: OwnLoss | None = None
    games: list[GameRecord] | None = None
    record: dict[str, dict[str, str]] = field(default_factory=dict)

    def start(self, network: nn.Module) -> None:
        """Give a new network the weights, if there are any."""
        try:
            if self.weights is not None:
                network.load_state_dict(self.weights)
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()[:200]
            raise InputError(
                "weights= do not fit this network: give the network, width and blocks that they "
                f"were trained with, and a game of the same size ({cause})"
            ) from None


def name_of(code: Any) -> str:
    """What a user's function, class or callable object is called."""
    return str(getattr(code, "__name__", type(code).__name__))


def read(game: Game, network: Any, weights: Any, loss: Any, games: Any) -> Inputs:
    """The inputs that these arguments of `pl.train` stand for."""
    inputs = Inputs(network)
    if weights is not None:
        agent = weights.agent() if isinstance(weights, Run) else weights
        if not isinstance(agent, NetworkAgent):
            raise InputError(
                f"weights={weights!r} will not do: give a run, as pl.load_run opens one, or an "
                "agent with a network"
            )
        inputs.weights = first = agent.network.state_dict()
        inputs.record["weights"] = {"name": repr(weights), "digest": sha256(content_of(first))}
    if loss is not None:
        if not callable(loss):
            raise InputError(f"loss={loss!r} will not do: give a function of (network, batch)")
        refresh(loss)
        inputs.loss = loss
        inputs.record["loss"] = {"name": name_of(loss), "digest": fingerprint(loss)}
    if games is not None:
        inputs.games = supervised.read(game, games)
        digest = sha256(content_of(as_tensors(self_play.pack(game, inputs.games))))
        inputs.record["games"] = {"name": f"<{len(inputs.games)} games>", "digest": digest}
    return inputs


def measured(loss: OwnLoss, network: nn.Module, batch: Tensors) -> Tensors:
    """What a user's loss says of a batch, as numbers by name, of which "loss" is minimized."""
    result = loss(network, batch)
    terms = result if isinstance(result, dict) else {"loss": result}
    if "loss" not in terms or not all(
        isinstance(name, str) and torch.is_tensor(term) and term.numel() == 1
        for name, term in terms.items()
    ):
        raise InputError(
            f"{name_of(loss)} must return a tensor of one number, such as a mean over the batch, "
            'or a dict of those by name in which one is "loss"'
        )
    if not terms["loss"].requires_grad:
        raise InputError(
            f"the loss that {name_of(loss)} returns has no gradient: compute it from "
            'network(batch["features"]), with torch\'s operations alone'
        )
    return terms
