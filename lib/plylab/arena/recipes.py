"""What a stored result depends on, in a form that is the same on every machine."""

import ast
import hashlib
import inspect
import linecache
import re
import sys
from dataclasses import fields, is_dataclass
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from plylab.games.base import Game
from plylab.jit.sources import is_users
from plylab.jit.sources import variables as references


def digest(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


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


def _is_own(value: Any) -> bool:
    """Whether `value` is a function from a notebook or the user's files, not from a library."""
    if not is_users(value) or str(value.__module__).split(".")[0] in sys.stdlib_module_names:
        return False
    return not re.search(r"(site|dist)-packages|^<string>$", value.__code__.co_filename)


def describe(value: Any, seen: frozenset[int] = frozenset()) -> Any:
    """`value` as plain data. A user's function is its source and all that it refers to."""
    if id(value) in seen:
        return "…"
    inner = partial(describe, seen=seen | {id(value)})
    if _is_own(value):
        return _source(value), inner(value.__defaults__), inner(references(value))
    if isinstance(value, type):
        members = [member for base in value.__mro__ for member in vars(base).items()]
        own = [member for _, member in members if _is_own(member)]
        settings = {name: v for name, v in members if name in ("shape", "moves", "players")}
        return value.__name__, inner(own and [own, settings])
    if isinstance(value, ModuleType | FunctionType):
        return value.__name__
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if isinstance(value, Game):
        return inner(type(value)), repr(value)
    if is_dataclass(value):
        return type(value).__name__, inner({f.name: getattr(value, f.name) for f in fields(value)})
    if hasattr(value, "state_dict"):
        return [digest(weights.cpu().numpy().tobytes()) for weights in value.state_dict().values()]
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
    return re.sub(r" at 0x\w+", "", repr(value))
