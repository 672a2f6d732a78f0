"""What a notebook's cells show: sliders, curves that redraw themselves, and a table of claims."""

import inspect
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import ipywidgets as widgets
import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from plylab.errors import InputError
from plylab.view.draw.axes import png_of
from plylab.view.draw.svg import image_tag
from plylab.view.report import style
from plylab.view.snapshots import WIDGET, Snapshot, bundle_of

CLAIMS = "application/vnd.plylab.claims+json"


def as_html(value: Any) -> str:
    """A figure, a state, a table, text, or a tuple of these side by side."""
    if isinstance(value, tuple):
        cell = '<div style="display:inline-block;vertical-align:top;margin-right:1em">{}</div>'
        return "".join(cell.format(as_html(part)) for part in value)
    if hasattr(value, "figure"):
        plt.close(value.figure)
        return image_tag(png_of(value.figure), "png", "figure", 100 * value.figure.get_figwidth())
    if hasattr(value, "_repr_html_"):
        return f'<div class="jp-RenderedHTMLCommon">{value._repr_html_()}</div>'
    return escape(str(value))


class _Explorer(widgets.VBox):
    def __init__(self, inputs: list[widgets.Widget], output: widgets.HTML) -> None:
        super().__init__([widgets.Box(inputs, layout={"flex_flow": "row wrap"}), output])
        self._snapshot = Snapshot(self, "move its sliders")
        output.observe(
            lambda change: self._snapshot.update(bundle_of(change["new"], repr(self))), "value"
        )

    def __repr__(self) -> str:
        return "<sliders>"

    def _ipython_display_(self) -> None:
        view = {"model_id": self.model_id, "version_major": 2, "version_minor": 0}
        self._snapshot.show({WIDGET: view}, {}, bundle_of(self.children[-1].value, repr(self)))


def explore(function: Callable[..., Any], /, **controls: Any) -> widgets.Widget:
    """Show what `function` returns, and again whenever a control is moved.

    Controls are as for `ipywidgets.interact`: a (low, high) or (low, high, step) slider, a list
    of choices, a checkbox or text. They start at the function's defaults. The function returns a
    figure, a state, a table, text, or a tuple of these.
    """
    parameters = inspect.signature(function).parameters
    inputs = {}
    for name, control in controls.items():
        inputs[name] = widgets.interactive.widget_from_abbrev(control)
        if name not in parameters or inputs[name] is None:
            raise InputError(
                f"{name}={control!r} will not do: name a parameter of the function, and give it "
                "(low, high), a list, True or text"
            )
        if parameters[name].default is not inspect.Parameter.empty:
            inputs[name].value = parameters[name].default
        inputs[name].description, inputs[name].continuous_update = name.replace("_", " "), False
        inputs[name].style.description_width = "7em"
        if isinstance(inputs[name], widgets.FloatSlider):
            decimals = f"{inputs[name].step:f}".rstrip("0").partition(".")[2]
            inputs[name].readout_format = f".{max(2, len(decimals))}f"

    def render() -> str:
        return as_html(function(**{name: widget.value for name, widget in inputs.items()}))

    def update(change: Any) -> None:
        try:
            output.value = render()
        except Exception as error:  # raised in a callback, it would vanish
            output.value = escape(f"{type(error).__name__}: {error}")

    output = widgets.HTML(render())
    for widget in inputs.values():
        widget.observe(update, "value")
    return _Explorer(list(inputs.values()), output)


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


def _draw_trials(figure: Figure, trials: pd.DataFrame) -> None:
    """The scores against each of the first four settings, with later trials darker."""
    names = list(trials.columns.drop("score"))[:4]
    axes = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for name, ax in zip(names, axes, strict=True):
        values = trials[name] if trials[name].dtype.kind in "if" else trials[name].astype(str)
        ax.scatter(values, trials["score"], c=trials.index, cmap="Blues", vmin=-len(trials), s=12)
        ax.set(xlabel=name, ylim=(-0.03, 1.03))
    axes[0].set(ylabel="score against the start")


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
    """Give one as `on_progress=` to `pl.train`, `pl.evolve`, `pl.tune` or `pl.match`."""

    def __init__(self) -> None:
        self._handle: Any = None

    def __call__(self, run: Any) -> None:
        figure = Figure(figsize=(6.4, 2.3), layout="constrained")
        if hasattr(run, "evidence"):
            _draw_match(figure, run)
        elif hasattr(run, "trials"):
            _draw_trials(figure, run.trials)
        else:
            _draw_log(figure, run.log)
        picture = bundle_of(as_html(figure), "<curves>")
        if self._handle is None:
            self._handle = display(picture, raw=True, display_id=True)
        else:
            self._handle.update(picture, raw=True)


class Claims:
    """A table of claims. Saved in a notebook, it also holds its rows as data for the index."""

    def __init__(self, rows: list[tuple[str, str, str]]) -> None:
        self.table = pd.DataFrame(rows, columns=["claim", "verdict", "evidence"])

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        rows = self.table.to_numpy().tolist()
        cell = '<{0} style="text-align:left">{1}</{0}>'
        head = "".join(cell.format("th", name) for name in self.table.columns)
        body = "".join(
            f"<tr>{''.join(cell.format('td', escape(text)) for text in row)}</tr>" for row in rows
        )
        return {
            "text/html": f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>",
            "text/plain": "\n".join(" | ".join(row) for row in rows),
            CLAIMS: {"format": 1, "rows": rows},
        }


def claims(rows: Iterable[tuple[str, Any, str]]) -> Claims:
    """Show (claim, verdict, evidence) rows. A verdict is True, False, None (undecided) or text."""
    words = {True: "holds", False: "does not hold", None: "undecided"}
    return Claims(
        [(str(claim), str(words.get(verdict, verdict)), str(why)) for claim, verdict, why in rows]
    )
