"""The looser recipe of format 1, by which the results that plylab 0.1 stored are found again.

Its output is frozen, so it imports nothing from plylab, and keeps its own record of those parts of
plylab 0.1 that went into it. Nothing new is stored under it.
"""

import ast
import dis
import hashlib
import inspect
import linecache
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

_SEARCH = "name simulations seconds exploration max_nodes playout solve rave"
_CONFIG = (
    "iterations games batches opening network width blocks window reuse batch_size learning_rate "
    "weight_decay test_games anchor"
)
_FIELDS = {
    "Agent": "name",
    "FunctionAgent": "name function",
    "MCTS": _SEARCH,
    "EvilBot": f"{_SEARCH} side neighbor",
    "BiasedFill": "side neighbor",
    "Negamax": "name depth seconds heuristic weights",
    "MinMax": "name depth",
    "Annealed": "name depth seconds mobility randomness decay normalize terms",
    "Hyperion": "name scores combine ties",
    "Zenith": "name weights careful",
    "SevenRow": "name weights defend",
    "AlphaZero": "name network trained_on simulations c_puct",
    "DQN": "name network trained_on",
    "Evolution": "best genes log individuals finalists",
    "AlphaZeroConfig": f"{_CONFIG} simulations c_puct sampled_plies gate terminal_scaling "
    "dirichlet_noise averaged_target cyclical_rate slow_window",
    "DQNConfig": f"{_CONFIG} opponents exploration discount target_steps shaping",
}
_HOMES = {  # of the modules and objects that were described by where they were
    "kaggle": "interop",
    "yen": "interop",
    "style": "view",
    "LiveCurves": "view.curves",
    "Claims": "view.report",
    "Search": "agents.mcts",
}
# `@pl.game` wrapped a game's own `__init__` in this, which passed for the user's code.
_INIT = """
@wraps(own_init)
def init(self: Game, *args: Any, **kwargs: Any) -> None:
    own_init(self, *args, **kwargs)
    bound = inspect.signature(own_init).bind(self, *args, **kwargs)
    bound.apply_defaults()
    self._arguments = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in list(bound.arguments.items())[1:]
    }
    _complete(self)
"""


def loose_recipe(function: Callable[..., Any], parameters: dict[str, Any]) -> str | None:
    """The recipe under which format 1 stored this call, or None if it could not have."""
    try:
        return _digest(repr(_describe([function, parameters])).encode())[:16]
    except Exception:
        return None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _package(module: object) -> str:
    return str(module).split(".")[0]


def _syntax(node: Any) -> Any:
    """A syntax tree without layout, comments, docstrings, or the fields that Pythons differ in."""
    if isinstance(node, list):
        remarks = [n for n in node if isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant)]
        return [_syntax(item) for item in node if item not in remarks]
    if isinstance(node, ast.AST):
        parts = {name: value for name, value in ast.iter_fields(node) if value not in (None, [])}
        return type(node).__name__, {name: _syntax(value) for name, value in parts.items()}
    return node


def _source(function: FunctionType) -> Any:
    code = function.__code__
    try:
        module = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:  # a cell with magics
        return inspect.getsource(function)
    found = [
        node
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))
        == code.co_firstlineno
    ]
    return _syntax(found) if found else (code.co_code, code.co_consts, code.co_names)


def _globals_in(code: CodeType) -> Iterator[str]:
    yield from (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_in(constant)


def _references(function: FunctionType) -> dict[str, Any]:
    """The globals and enclosed variables that `function` reads."""
    scope, code = function.__globals__, function.__code__
    found = {name: scope[name] for name in sorted(set(_globals_in(code))) if name in scope}
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    return found | {name: cell.cell_contents for name, cell in cells}


def _is_own(value: Any) -> bool:
    """Whether `value` is a function from a notebook or the user's files, not from a library."""
    return (
        isinstance(value, FunctionType)
        and _package(value.__module__) not in ("plylab", "numpy", "numba")
        and _package(value.__module__) not in sys.stdlib_module_names
        and not re.search(r"(site|dist)-packages|^<string>$", value.__code__.co_filename)
    )


def _our_bases(value: Any) -> list[type]:
    return [base for base in type(value).__mro__ if _package(base.__module__) == "plylab"]


def _fields(value: Any) -> dict[str, Any]:
    """A dataclass's fields. One that plylab has gained counts only where it is set and compared."""
    bases, present = _our_bases(value), {field.name: field for field in fields(value)}
    old = next((_FIELDS[base.__name__] for base in bases if base.__name__ in _FIELDS), "").split()
    ours = {name for base in bases for name in getattr(base, "__dataclass_fields__", ())}

    def counts(name: str) -> bool:
        if not old or name not in ours:
            return True
        field = present[name]
        default = field.default_factory() if callable(field.default_factory) else field.default
        return field.compare and repr(getattr(value, name)) != repr(default)

    names = [name for name in old if name in present] + list(filter(counts, present))
    return {name: getattr(value, name) for name in names}


def _name(cls: type) -> str:
    is_renamed = _package(cls.__module__) == "plylab" and cls.__name__ == "KaggleNegamax"
    return "Negamax" if is_renamed else cls.__name__


def _where_it_was(text: str) -> str:
    def home(found: re.Match[str]) -> str:
        return f"plylab.{_HOMES[found[1]]}.{found[1]}" if found[1] in _HOMES else found[0]

    return re.sub(r"\bplylab(?:\.\w+)*\.(\w+)", home, text)


def _describe(value: Any, seen: frozenset[int] = frozenset()) -> Any:
    """`value` as plain data. A user's function is its source and all that it refers to."""
    if id(value) in seen:
        return "…"
    inner = partial(_describe, seen=seen | {id(value)})
    if _is_own(value) and _package(value.__globals__.get("__name__")) == "plylab":
        read = inner({"inspect": inspect, "np": np, "own_init": value.__wrapped__})
        references = [("'_complete'", "_complete"), *read]
        return _syntax(ast.parse(_INIT).body), inner(None), references
    if _is_own(value):
        return _source(value), inner(value.__defaults__), inner(_references(value))
    if isinstance(value, type):
        members = [member for base in value.__mro__ for member in vars(base).items()]
        own = [member for _, member in members if _is_own(member)]
        settings = {name: v for name, v in members if name in ("shape", "moves", "players")}
        return _name(value), inner(own and [own, settings])
    if isinstance(value, ModuleType | FunctionType):
        return _where_it_was(value.__name__)
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    kinds = {base.__name__ for base in _our_bases(value)}
    if "Game" in kinds:
        return inner(type(value)), repr(value)
    if is_dataclass(value):
        return _name(type(value)), inner(_fields(value))
    if hasattr(value, "state_dict"):
        return [_digest(weights.cpu().numpy().tobytes()) for weights in value.state_dict().values()]
    if isinstance(value, dict):
        return [(inner(key), inner(item)) for key, item in value.items()]
    if isinstance(value, list | tuple | range):
        return [inner(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, map(inner, value)))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.to_csv(lineterminator="\n")
    text = re.sub(r" at 0x\w+", "", repr(value))
    if "Run" in kinds:
        return text.replace("<Partial ", "<")
    return _where_it_was(text) if kinds or inspect.ismethod(value) else text
