"""Reading text such as `MCTS(simulations=500)` without running it."""

import ast
from typing import Any

from plylab.errors import InputError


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
