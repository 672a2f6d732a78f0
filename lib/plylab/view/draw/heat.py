"""A heat map: which of an agent's numbers it shows, in what words and in what colors."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from plylab.core import Reasons
from plylab.jit import Array

COLD, HOT = np.array([255, 253, 240]), np.array([245, 180, 20])
HUGE = 1e4  # on a scale that reaches so far, ordinary scores would all have one color
PROVED = {"win": ("wins", math.inf), "loss": ("loses", -math.inf), "draw": ("draws", 0.5)}


class Heat(NamedTuple):
    """By move: the score, by which moves rank; the value that gives its color; and its text."""

    scores: Mapping[str, float]
    values: Mapping[str, float]
    texts: Mapping[str, str]
    legend: str


def _numbers(reasons: Reasons, *names: str) -> Any:
    """The first of these columns that there is, if it holds a number for each move."""
    column = np.asarray(next((reasons[name] for name in names if name in reasons), ""))
    is_fit = column.dtype.kind in "iuf" and column.shape == (len(reasons["move"]),)
    return column.astype(float) if is_fit else None


def _estimates(reasons: Reasons, is_exact: bool) -> tuple[Array, list[str], str]:
    """The margin or the chance of winning if the agent knows one, else its score; with words."""
    scores = np.asarray(reasons["score"], float)
    chances = (1 + scores) / 2 if is_exact else _numbers(reasons, "win_rate", "value")
    if (margins := _numbers(reasons, "margin", "points")) is not None:
        legend = "Points to expect" if "points" in reasons else "Lead to expect"
        return margins, list(map(short, np.nan_to_num(margins).tolist())), legend
    if chances is not None and not ((chances < 0) | (chances > 1)).any():
        return chances, [f"{chance:.0%}" for chance in chances], "Chance to win"
    return scores.copy(), list(map(short, scores.tolist())), "The agent's score"


def heat_of(moves: list[str], reasons: Reasons, is_exact: bool) -> Heat:
    """The estimates, and words for what is proved. `is_exact` says that these are the solver's."""
    scores, (values, texts, legend) = reasons["score"], _estimates(reasons, is_exact)
    certain = {math.inf: "win", -math.inf: "loss"}
    if is_exact and legend.startswith("Chance") and isinstance(scores[0], int):  # so no dice
        certain, legend = {1: "win", 0: "draw", -1: "loss"}, "With perfect play"
    proofs = reasons.get("proven", [certain.get(score) for score in scores])
    for index, proof in enumerate(proofs):
        if proof in PROVED:
            texts[index], values[index] = PROVED[proof]
            if is_exact and "plies" in reasons and reasons["plies"][index]:
                texts[index] += f" in {reasons['plies'][index]}"
    columns: Any = scores, values, texts
    ranks, colors, words = (dict(zip(moves, each, strict=True)) for each in columns)
    return Heat(ranks, colors, words, legend)


def colors_of(values: dict[int, float]) -> dict[int, str]:
    """Colors by score, or by rank where scores are huge. A certain win stands apart."""
    finite = sorted({value for value in values.values() if math.isfinite(value)}) or [0]
    by_rank = max(map(abs, finite)) >= HUGE
    levels = {value: rank if by_rank else value for rank, value in enumerate(finite)}
    low, high = levels[finite[0]], levels[finite[-1]]
    top = 0.6 if math.inf in values.values() else 1
    alike = {1.0: 1, -1.0: 0}.get(low, 0.5)  # for moves that all win, all lose, or all tie
    colors = {}
    for move, value in values.items():
        share = top * ((levels.get(value, 0) - low) / (high - low) if high > low else alike)
        share = share if value in levels else float(value > 0)
        colors[move] = "#" + bytes((COLD + share * (HOT - COLD)).astype(int).tolist()).hex()
    return colors


def short(value: float) -> str:
    """A number in about four characters."""
    if math.isinf(value):
        text = "∞" if value > 0 else "-∞"
    elif abs(value) >= 999.5e6:
        text = f"{value:.0e}".replace("e+", "e")
    elif abs(value) >= 999.5e3:
        text = f"{value / 1e6:.{int(abs(value) < 9.95e6)}f}M"
    elif abs(value) >= 1e4:
        text = f"{value / 1e3:.0f}k"
    elif abs(value) >= 10 or value.is_integer():
        text = f"{value + 0:.0f}"
    else:
        text = f"{value:.1f}" if abs(value) >= 1 else f"{value:z.2f}".replace("0.", ".")
    return text.replace("-", "−")
