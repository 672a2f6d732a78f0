"""The look of the notebooks' figures, and the kinds of chart that they share."""

import re
import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from plylab.arena.intervals import interval
from plylab.arena.match import Match
from plylab.errors import one_of
from plylab.view.draw.shapes import SEAT_COLORS, SEAT_NAMES, bare
from plylab.view.words import advice

__all__ = ["PALETTE", "SEAT_COLORS", "band", "color", "curve", "dots", "review", "text", "use"]

PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_AGENTS = {
    "MCTS": 0,
    **dict.fromkeys(["Hyperion", "EvilBot", "SevenRow", "Annealed"], 1),
    "AlphaZero": 2,
    **dict.fromkeys(["DQN", "Negamax", "kaggle", "RAVE"], 3),
    **dict.fromkeys(["Zenith", "MinMax"], 4),
    **dict.fromkeys(["Greedy", "RuleBased"], 5),
    "Random": 6,
}
LABEL = 30  # characters on a line; more leave no room for the chart in a narrow figure
_GRAY = "#666666"
_UNSEEN = "\N{ZERO WIDTH SPACE}"  # goes before a leading _, for which legends would skip a line


def use() -> None:
    """Style all later figures: color-blind-safe, with real text in PDFs."""
    plt.style.use(
        {
            "figure.figsize": (5.2, 3.1),
            "figure.dpi": 110,
            "figure.constrained_layout.use": True,
            "font.size": 9,
            "axes.titlesize": 9.5,
            "axes.prop_cycle": mpl.rcsetup.cycler(color=PALETTE),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "axes.axisbelow": True,
            "grid.color": "#e8e8e8",
            "legend.frameon": False,
            "pdf.fonttype": 42,
        }
    )


def color(name: str) -> str:
    """An agent's color, by the first word of its name. Agents that share one never share a game."""
    word = re.split(r"\W", str(name))[0]
    return PALETTE[_AGENTS[word]] if word in _AGENTS else _GRAY


def text(row: Any, value: str = "score", *, digits: int = 2) -> str:
    """A match, or a row with `low` and `high`, as it stands in a sentence: "0.68 (0.56–0.79)"."""
    row = row.summary().iloc[0] if isinstance(row, Match) else row
    middle, low, high = (f"{getattr(row, name):.{digits}f}" for name in (value, "low", "high"))
    return f"{middle} ({low}{' to ' if row.low < 0 else '–'}{high})".replace("-", "−")


def dots(
    table: Any, value: str = "score", *, ax: Axes | None = None, even: float | None = None
) -> Axes:
    """A row of the chart for each row of a table or a match: `value` as a dot, with its interval.

    `even` draws a dashed line at that value.
    """
    table = table.summary() if isinstance(table, Match) else table
    names = [
        ", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in table.index
    ]
    labels = [textwrap.fill(name, LABEL) if len(name) > LABEL else name for name in names]
    lines = 1 + max((label.count("\n") for label in labels), default=0)
    ax = ax or plt.subplots(figsize=(5.2, 0.9 + (0.12 + 0.15 * lines) * len(table)))[1]
    colors, rows = [color(name) for name in names], range(len(table))
    ax.hlines(rows, table["low"], table["high"], colors=colors, linewidth=1.6)
    ax.scatter(table[value], rows, c=colors, s=22, zorder=3)
    ax.set_yticks(rows, labels, parse_math=False)
    ax.set(ylim=(len(table) - 0.5, -0.5), xlabel=f"{value} (95% interval)")
    if even is not None:
        ax.axvline(even, color=_GRAY, linestyle="--", linewidth=0.8)
    return ax


def _over_runs(table: pd.DataFrame, x: str, y: str) -> pd.DataFrame | None:
    """The mean of several runs and its interval, if the table holds several."""
    rows = table[[x, y]].dropna()
    by_seed = "seed" in table and x != "seed" and 1 < table["seed"].nunique() < len(table)
    if by_seed and pd.api.types.is_numeric_dtype(table[x]):  # each may have points of its own
        wide = table.pivot_table(y, x, "seed").interpolate("index", limit_area="inside")
        rows = wide.dropna(thresh=2).melt(value_name=y, ignore_index=False).dropna().reset_index()
    if not rows[x].duplicated().any():
        return None
    groups = rows.groupby(x, sort=pd.api.types.is_numeric_dtype(rows[x]))[y]
    means = pd.DataFrame({at: interval(values, scores=False) for at, values in groups}).T
    return means.mask(np.isinf(means))


def band(
    table: pd.DataFrame,
    x: str,
    y: str = "score",
    *,
    by: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """`y` against `x`, a line for each value of `by`, shaded from `low` to `high`.

    If there are columns such as `elo_low` and `elo_high` for `y`, those are shaded. Where a line
    has several values of `seed`, or several rows for one `x`, it is their mean, and the shade is
    the 95% interval that follows from their spread. Other options go to `ax.plot`.
    """
    ax = ax or plt.subplots()[1]
    low, high = (f"{y}_{end}" if f"{y}_{end}" in table else end for end in ("low", "high"))
    parts = list(table.groupby(by, sort=False)) if by else [(None, table)]
    known = {color(str(name)) for name, _ in parts} - {_GRAY}
    shade = "95% interval"
    for (name, part), marker in zip(parts, "osD^v<>ph*" * len(parts), strict=False):
        if (means := _over_runs(part, x, y)) is not None:
            xs, ys, *bounds = means.index, means["score"], means["low"], means["high"]
            shade = "mean of runs, 95% interval"
        else:
            xs, ys, *bounds = part[x], part[y], *(part[end] for end in (low, high) if end in part)
        look: dict[str, Any] = {"marker": marker if len(xs) < 20 else None, "markersize": 3.5}
        if by:
            look |= {
                "label": re.sub("^(?=_)", _UNSEEN, str(name)),
                "color": color(str(name)) if len(known) == len(parts) else None,
            }
        (drawn,) = ax.plot(xs, ys, **look | options)
        if len(bounds) == 2:
            ax.fill_between(
                xs, bounds[0], bounds[1], color=drawn.get_color(), alpha=0.16, linewidth=0
            )
    ax.set(xlabel=x, ylabel=f"{y} ({shade})" if ax.collections else y)
    if by:
        for text in ax.legend().get_texts():
            text.set(text=text.get_text().removeprefix(_UNSEEN), parse_math=False)
    return ax


def curve(table: pd.DataFrame, x: str = "iteration", *, ax: Axes | None = None) -> Axes:
    """The training curve in a league's `ratings()`: Elo against `x`, with a level for each anchor.

    `x` may also be "minutes" or "cpu_minutes".
    """
    one_of("x", x, table.filter(["iteration", "minutes", "cpu_minutes"]).columns)
    is_anchor = table[x].isna()
    checkpoints = table[~is_anchor].astype({x: float}).sort_values(x)
    ax = band(checkpoints, x, "elo", ax=ax, color=color("AlphaZero"))
    anchors = table[is_anchor].dropna(subset="elo").sort_values("elo", ascending=False)
    levels = [
        ax.axhline(elo, color=color(name), linestyle=dashes, linewidth=1)
        for (name, elo), dashes in zip(anchors["elo"].items(), cycle(("--", ":", "-.")))
    ]
    ax.update_datalim([(0, elo) for elo in anchors["elo"]], updatex=False)
    ax.autoscale_view()
    ax.set_autoscaley_on(False)  # the interval of an anchor that lost every game is very long
    for name, row in anchors[anchors["low"] < anchors["high"]].iterrows():
        ax.axhspan(row["low"], row["high"], color=color(name), alpha=0.07, linewidth=0)
    if levels:
        legend = ax.legend(levels, anchors.index, loc="lower right", frameon=True, edgecolor="none")
        plt.setp(legend.get_texts(), parse_math=False)
    ax.set(xlabel=x.replace("cpu_", "CPU "), ylabel="Elo (95% interval)")
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=(1, 2, 5, 10), integer=x == "iteration"))
    return ax


def review(
    table: pd.DataFrame, *, ax: Axes | None = None, names: Sequence[str] = SEAT_NAMES
) -> Axes:
    """The graph of `pl.review`: the value after each move, with the blunders marked.

    `names` are the seats'. With more than two, each has a line of its own.
    """
    ax = ax or plt.subplots(figsize=(5.2, 2.4))[1]
    several = table["seat"].max() > 1
    plain = [bare(name) for name in names]
    names = [name.replace("$", r"\$") for name in plain]
    values = table["after"] if several else table["after"] * (1 - 2 * table["seat"])
    for seat, part in values.groupby(table["seat"]) if several else [(0, values)]:
        ink = SEAT_COLORS[seat] if several else _GRAY
        ax.step(part.index, part, where="post", color=ink, linewidth=1)
    for exact, label, inside in ((True, "exact", _GRAY), (False, "estimate", "white")):
        if len(part := values[table["exact"] == exact]):
            ax.plot(part.index, part, "o", color=_GRAY, mfc=inside, ms=3.5, label=label)
    for seat, part in values[table["blunder"]].groupby(table["seat"]):
        label = f"blunder, {names[seat]}"
        ax.plot(part.index, part, "XP*sDv"[seat], color=SEAT_COLORS[seat], ms=8, label=label)
    for row in table[table["decisive"]].itertuples():
        ax.axvline(row.Index, color="black", linestyle=":", linewidth=1)
        ax.set_title(f"Ply {row.Index}: {advice(row, plain[row.seat])}", parse_math=False)
    ax.set(xlabel="ply", ylabel=f"value for {'the mover' if several else names[0]}")
    ax.set(ylim=(-1.2, 1.2), yticks=(-1, 0, 1))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0.1)
    return ax
