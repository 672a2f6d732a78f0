"""Curves that redraw themselves while training or evolution runs."""

from typing import Any

from IPython.display import HTML, display
from matplotlib.figure import Figure

from plylab.view import style
from plylab.view.explore import as_html


class LiveCurves:
    """Give one as `on_progress=` to `pl.train` or `pl.evolve`."""

    def __init__(self) -> None:
        self._handle: Any = None

    def __call__(self, run: Any) -> None:
        log = run.log
        figure = Figure(figsize=(6.4, 2.3), layout="constrained")
        if "generation" in log:
            ax = figure.subplots()
            style.band(log.assign(low=log["min"], high=log["max"]), "generation", "mean", ax=ax)
            ax.set(ylabel="fitness: mean and range")
        else:
            left, right = figure.subplots(1, 2)
            losses = log.filter(regex="_loss$").columns if "value_loss" in log else ["loss"]
            left.plot(log["iteration"], log[losses], label=list(losses))
            left.set(xlabel="iteration", ylabel="loss")
            left.legend()
            if "elo" in log:
                style.band(log, "iteration", "elo", ax=right).set(ylabel="Elo against the anchor")
            else:
                right.plot(log["iteration"], log["game_length"])
                right.set(xlabel="iteration", ylabel="plies a game")
        for ax in figure.axes:
            ax.locator_params(axis="x", integer=True)
        picture = HTML(as_html(figure))
        if self._handle is None:
            self._handle = display(picture, display_id=True)
        else:
            self._handle.update(picture)
