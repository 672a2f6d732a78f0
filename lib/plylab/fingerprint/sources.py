"""What a function says, and what it refers to.

Bytecode is what runs, but each Python has its own. Source is the same everywhere, but the file may
have been edited since it was imported. So a function counts by its syntax tree if that compiles to
the code that runs, and otherwise by its bytecode.
"""

import ast
import dis
import hashlib
import inspect
import linecache
import os
import re
import sys
import sysconfig
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

PLYLAB = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD = (
    sysconfig.get_path("stdlib") + os.sep,
    os.path.dirname(os.__file__) + os.sep,
    "<frozen",
)
_IDLE = {"NOP", "RESUME", "PUSH_NULL", "EXTENDED_ARG"}  # these come and go with the layout
_KINDS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Chain = tuple[str, ...]  # a variable and the attributes taken of it, as in `np.random.rand`

digests: dict[CodeType, str] = {}  # sent to workers, which cannot read a notebook's cells


@lru_cache(maxsize=1024)
def _installed_in(folder: Path) -> frozenset[str]:
    """The names of what an installer has put into a folder, as `pip install --target` does."""
    records = (path.read_text("utf-8") for path in folder.glob("*.dist-info/RECORD"))
    return frozenset(name for text in records for name in re.findall(r"(?m)^[^/,]+", text))


@lru_cache(maxsize=4096)
def is_users_file(path: str) -> bool:
    """Whether code from this file or cell is the user's, and not plylab's or a library's."""
    if path.startswith((PLYLAB, *_STANDARD)) or re.search(r"(site|dist)-packages", path):
        return False
    places = (Path(path), *Path(path).parents) if os.path.isabs(path) else ()
    roots = set(map(os.path.abspath, sys.path))
    return not any(p.name in _installed_in(p.parent) for p in places if str(p.parent) in roots)


def is_users(value: Any) -> bool:
    """Whether `value` is a plain function that the user wrote."""
    if not isinstance(value, FunctionType):
        return False
    generated = value.__code__.co_qualname.startswith("__create_fn__")  # by dataclasses
    generated |= value.__globals__.get("__name__", "").startswith("namedtuple_")
    return not generated and is_users_file(value.__code__.co_filename)


def nested(code: CodeType) -> Iterator[CodeType]:
    """`code`, and the functions, classes and comprehensions within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


@lru_cache(maxsize=4096)
def names_in(code: CodeType) -> frozenset[str]:
    """Every global and attribute that `code` names, also in text, as for `getattr`."""
    words = (word for part in nested(code) for word in (*part.co_names, *part.co_consts))
    return frozenset(word for word in words if isinstance(word, str) and word.isidentifier())


def attributes_read(function: FunctionType, index: int) -> set[str] | None:
    """The attributes that `function` reads of an argument; None if it does more with it."""
    code, found = function.__code__, set()
    if index >= code.co_argcount:
        return None
    name = code.co_varnames[index]
    for op, following in pairwise(dis.get_instructions(code)):
        names = op.argval if isinstance(op.argval, tuple) else (op.argval,)  # Python 3.13 loads two
        if op.opcode in (*dis.haslocal, *dis.hasfree) and name in names:
            if name in names[:-1] or following.opname != "LOAD_ATTR":
                return None
            found.add(following.argval)
    return found


def functions_of(cls: type) -> list[FunctionType]:
    """The functions in the body of a class, out of their decorators."""
    members = (getattr(member, "fget", member) for member in vars(cls).values())
    inner = (inspect.unwrap(member) for member in members if inspect.isroutine(member))
    return [function for function in inner if isinstance(function, FunctionType)]


def _operations(code: Any) -> Any:
    """Bytecode without lines, docstrings and addresses."""
    if isinstance(code, frozenset):
        return "set", sorted(map(ascii, code))
    if not isinstance(code, CodeType):
        return ascii(code)
    steps = [step for step in dis.get_instructions(code) if step.opname not in _IDLE]
    offsets = [step.offset for step in steps]

    def operand(step: dis.Instruction) -> Any:
        if step.opcode in dis.hasjrel:
            return bisect_left(offsets, step.argval)
        is_constant = step.opcode in dis.hasconst
        return _operations(code.co_consts[step.arg or 0] if is_constant else step.argval)

    body = [(step.opname.replace("METHOD", "ATTR"), operand(step)) for step in steps]
    entries: Any = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    handlers = [[bisect_left(offsets, offset) for offset in entry[:3]] for entry in entries]
    counts = code.co_posonlyargcount, code.co_argcount, code.co_kwonlyargcount
    return counts, code.co_varnames, code.co_flags & _KINDS, body, handlers


def _is_remark(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def syntax(node: Any) -> Any:
    """A syntax tree without docstrings, annotated arguments, and what Pythons differ in."""
    if isinstance(node, list):
        return [syntax(item) for item in node if not _is_remark(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return "f", [part for part in syntax(node.values) if part != "''"]
    if isinstance(node, ast.AST):
        fields = sorted(ast.iter_fields(node))
        kept = [(name, value) for name, value in fields if name not in ("annotation", "returns")]
        return type(node).__name__, [(n, syntax(v)) for n, v in kept if v not in (None, [])]
    return node


@lru_cache(maxsize=32)
def _definitions(source: str) -> list[tuple[CodeType, Definition]]:
    """Each function in a file or cell, compiled, with the piece of syntax that it comes from."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            module = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError:
        return []
    nodes: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, Definition):
            line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            nodes.setdefault((getattr(node, "name", "<lambda>"), line), []).append(node)
    found = []
    for code in nested(module):
        around = [n for n in nodes.get((code.co_name, code.co_firstlineno), ()) if _holds(n, code)]
        found += [(code, node) for node in around[-1:]]  # the innermost, if lambdas share a line
    return found


def _holds(node: Any, code: CodeType) -> bool:
    if not isinstance(node, ast.Lambda):
        return True
    body: Any = node.body
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if d]
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    return any(start <= first and last <= end for first, last in spans)


def _definition(function: FunctionType) -> Definition | None:
    """The source that compiles to this function's code, if it is still to be found."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    found = _definitions("".join(linecache.getlines(code.co_filename, function.__globals__)))
    namesakes = [pair for pair in found if pair[0].co_name == code.co_name]
    namesakes.sort(key=lambda pair: abs(pair[0].co_firstlineno - code.co_firstlineno))
    running = _operations(code)
    return next((node for twin, node in namesakes if _operations(twin) == running), None)


def code_digest(function: FunctionType) -> str:
    """A digest of the parameters' names and the body. Defaults and decorators count by value."""
    code = function.__code__
    if code not in digests:
        if node := _definition(function):
            arguments = dict(ast.iter_fields(node.args))
            names = [value for name, value in sorted(arguments.items()) if "defaults" not in name]
            said = syntax([isinstance(node, ast.AsyncFunctionDef), *names, node.body])
        else:
            said = _operations(code)
        digests[code] = hashlib.sha256(ascii(said).encode()).hexdigest()
    return digests[code]


@lru_cache(maxsize=4096)
def chains(code: CodeType) -> dict[Chain, int]:
    """The outer variables that `code` reads, each with the attributes taken of it, and its line."""
    found: dict[Chain, int] = {}
    for part in nested(code):
        chain: Chain = ()
        for step in dis.get_instructions(part):
            if step.opname == "EXTENDED_ARG":
                continue
            if chain and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                chain += (step.argval,)
                continue
            line = (step.positions and step.positions.lineno) or code.co_firstlineno
            if chain:
                found.setdefault(chain, line)
            is_outer = step.opname in ("LOAD_GLOBAL", "LOAD_NAME") or (
                "DEREF" in step.opname and "LOAD" in step.opname and step.argval in code.co_freevars
            )
            chain = (step.argval,) if is_outer else ()
    return dict(sorted(found.items()))


def variables(function: FunctionType) -> dict[str, Any]:
    """The globals and enclosed variables that `function` reads, as they are now."""
    scope, code = function.__globals__, function.__code__
    found = {chain[0]: scope[chain[0]] for chain in chains(code) if chain[0] in scope}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            found[name] = cell.cell_contents
    return found


def references(function: FunctionType, into: Any) -> dict[Chain, Any]:
    """As `variables`, but with `mine.f` in place of `mine` wherever `into(mine)` is true."""
    known, found = variables(function), {}
    for chain in chains(function.__code__):
        if chain[0] in known:
            value, length = known[chain[0]], 1
            while length < len(chain) and into(value) and hasattr(value, chain[length]):
                value, length = getattr(value, chain[length]), length + 1
            found[chain[:length]] = value
    named = {chain[0] for chain in found}
    return found | {(name,): value for name, value in known.items() if name not in named}


def looks_up(function: FunctionType) -> str | None:
    """The built-in, if any, by which `function` reaches things that its code does not name."""
    used = {chain[0] for chain in chains(function.__code__)} - variables(function).keys()
    return min(used & {"eval", "exec", "globals"}, default=None)


def queried(function: FunctionType) -> dict[str, Any]:
    """The globals that `function` names in text for pandas, as in `table.query("x > @LIMIT")`."""
    if not names_in(function.__code__) & {"query", "eval"}:
        return {}
    parts, scope = list(nested(function.__code__)), function.__globals__
    texts = " ".join(text for part in parts for text in part.co_consts if isinstance(text, str))
    own = {name for part in parts for name in (*part.co_varnames, *part.co_cellvars)}
    return {f"@{n}": scope[n] for n in re.findall(r"@(\w+)", texts) if n in scope and n not in own}


@lru_cache(maxsize=4096)
def imports(code: CodeType) -> list[str]:
    """What may be modules among the things that `code` imports as it runs, with leading dots."""
    names = []
    for part in nested(code):
        steps = [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]
        for level, taken, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                name = "." * level.argval + step.argval
                names += [
                    name,
                    *(f"{name}{'.' * bool(step.argval)}{n}" for n in taken.argval or ()),
                ]
    return sorted(set(names))


def is_users_module(value: Any) -> bool:
    """Whether `value` is a notebook's namespace, or one of the user's files or folders."""
    if not isinstance(value, ModuleType):
        return False
    names = vars(value)
    path = names.get("__file__") or next(iter(names.get("__path__", ())), None)
    if path is not None:
        return is_users_file(path)
    top = value.__name__.partition(".")[0]
    parent = sys.modules.get(top, value)
    return is_users_module(parent) if parent is not value else names.get("__spec__") is None
