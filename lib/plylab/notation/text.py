"""Plain text, before it means a position: its limits, a notation's label, JSON and calls."""

import ast
import json
import re
from collections.abc import Collection
from itertools import accumulate
from typing import Any

from plylab.errors import InputError

LONGEST_TEXT = 100_000  # characters for one position
LONGEST_RECORD = 4_000_000  # as JSON: room for an episode on the largest board
DEEPEST = 20  # brackets within brackets
_RECORD = r"""[\s\ufeff]*+(\[\s*+){0,2}\{\s*["']"""


def require_short(text: str, where: str = "") -> None:
    """Refuse a text that is too long for one position."""
    if len(text) > LONGEST_TEXT and (len(text) > LONGEST_RECORD or not re.match(_RECORD, text)):
        raise InputError(
            f"{where}the text has {len(text):,} characters, and one position may have "
            f"{LONGEST_TEXT:,}, or {LONGEST_RECORD:,} as a JSON object: put many in a file, one on "
            "each line"
        )


def labelled(value: Any, notation: str | None, known: Collection[str]) -> tuple[Any, str | None]:
    """`value` without a label such as `from0:`, and the notation that holds for it."""
    if not isinstance(value, str):
        return value, notation
    require_short(value)
    text = value.replace("\ufeff", " ").strip()
    label, colon, rest = text.partition(":")
    if colon and label.lower() in known:
        return rest.strip(), label.lower()
    return text, notation


def from_json(text: str | bytes) -> Any:
    """`json.loads`, but what is nested too deeply is refused first, with an `InputError`."""
    text = text.decode(json.detect_encoding(text)) if isinstance(text, bytes) else text
    brackets = re.findall(r"[\[\]{}]", re.sub(r'"(?:\\.|[^"\\])*+"?', "", text))
    if any(depth > DEEPEST for depth in accumulate(1 if b in "[{" else -1 for b in brackets)):
        raise InputError(f"it has more than {DEEPEST} brackets within each other")
    return json.loads(text)


def parsed(value: Any) -> Any:
    """A record, if `value` is one as JSON or as Python prints it. Anything else stays as it is."""
    if not isinstance(value, str) or not re.match(_RECORD, value):
        return value
    try:
        return from_json(value if '"' in value else value.replace("'", '"'))
    except ValueError as error:
        raise InputError(f"the JSON is unreadable: {error}") from None


def without_decimals(text: str) -> str:
    """`4453` for the `4453.0` of a table, as long as a float holds all of the digits."""
    return re.sub(r"(?<![\w.])(\d{1,15})\.0+(?![\w.])", r"\1", text)


def without_numpy(text: str) -> str:
    """An array or a list of NumPy's values, as a plain list would print."""
    text = re.sub(r"\bnp\.\w{1,9}\(([^()]*)\)", r"\1", text)
    if text.startswith("array(") and text.endswith(")"):
        return text[len("array(") : text.rfind("]") + 1]
    return text


def parse_call(text: str) -> tuple[str, list[Any], dict[str, Any]]:
    """The name and the literal arguments of a call. A bare name has none."""
    try:
        node = ast.parse(str(text).strip().removeprefix("pl."), mode="eval").body
        call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
        args = [ast.literal_eval(arg) for arg in call.args]
        options = {str(option.arg): ast.literal_eval(option.value) for option in call.keywords}
    except (SyntaxError, ValueError):
        raise InputError(
            f"{text!r} is unreadable: give a name with plain values, as in MCTS(simulations=500)"
        ) from None
    return ast.unparse(call.func), args, options
