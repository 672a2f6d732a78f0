"""Curves that redraw themselves while training, evolution or a match runs."""

from typing import Any

from IPython.display import display
from matplotlib.figure import Figure

from plylab.arena.match import Match
from plylab.view import style
from plylab.view.explore import as_html
from plylab.view.stills import bundle_of


def _draw_match(figure: Figure, match: Any) -> None:
    ax, evidence = figure.subplots(), match.evidence
    if evidence is None:
        style.dots(match.summary(), ax=ax)
        return
    ax.plot(evidence.index, evidence["llr"])
    for bound, verdict, side in (("upper", True, "top"), ("lower", False, "bottom")):
        height = evidence[bound].iloc[0]
        ax.axhline(height, color="gray", linestyle="--", linewidth=1)
        ax.text(0.01, height, f"verdict {verdict}", va=side, transform=ax.get_yaxis_transform())
    ax.set(xlabel="games", ylabel="log-likelihood ratio")
    ax.locator_params(axis="x", integer=True)


def _draw_log(figure: Figure, log: Any) -> None:
    if "generation" in log:
        ax = figure.subplots()
        style.band(log.assign(low=log["min"], high=log["max"]), "generation", "mean", ax=ax)
        ax.set(ylabel="fitness: mean and range")
    else:
        left, right = figure.subplots(1, 2)
        for name in list(log.filter(regex="_loss$")) or ["loss"]:
            left.plot(log["iteration"], log[name], ".-", label=name)
        left.set(xlabel="iteration", ylabel="loss")
        left.legend()
        if "score" in log:  # and not its Elo, which has no bounds once one side wins every game
            reach = log["score"] - log["low"], log["high"] - log["score"]
            right.errorbar(log["iteration"], log["score"], reach, fmt=".-", elinewidth=0.5)
            right.set(xlabel="iteration", ylabel="score against the anchor", ylim=(-0.03, 1.03))
        else:
            right.plot(log["iteration"], log["game_length"], ".-")
            right.set(xlabel="iteration", ylabel="plies a game")
    for ax in figure.axes:
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)


class LiveCurves:
    """Give one as `on_progress=` to `pl.train`, `pl.evolve` or `pl.match`."""

    def __init__(self) -> None:
        self._handle: Any = None

    def __call__(self, run: Any) -> None:
        figure = Figure(figsize=(6.4, 2.3), layout="constrained")
        if isinstance(run, Match):
            _draw_match(figure, run)
        else:
            _draw_log(figure, run.log)
        picture = bundle_of(as_html(figure), "<curves>")
        if self._handle is None:
            self._handle = display(picture, raw=True, display_id=True)
        else:
            self._handle.update(picture, raw=True)
