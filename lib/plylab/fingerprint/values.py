"""The one answer to "is this the same code?".

The user's functions, classes and modules count by what they say and by all that they refer to.
Those of plylab and of installed libraries count by name here: `library.py` follows plylab's code.
No library serves: `joblib` and `cloudpickle` miss an edit in a module that a function calls, and
`dill`, which sees it, writes one Python's bytecode with its files and lines.

Runs and records know their games by these digests, so a change here needs new formats for both.
"""

import copyreg
import dataclasses
import hashlib
import inspect
import logging
import secrets
import sys
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import suppress
from datetime import date, time
from enum import Enum
from functools import cached_property, partial, partialmethod, singledispatchmethod
from importlib import import_module
from importlib.util import find_spec, resolve_name
from itertools import product
from pathlib import PurePath
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from plylab.errors import InputError
from plylab.fingerprint import sources
from plylab.fingerprint.sources import is_users, is_users_module

Parts = Mapping[Any, Any] | list[Any]  # what a thing is made of; a mapping's keys name the parts

_ATOMS = (type(None), type(...), bool, int, float, complex, str, bytes, range)
# They say where and how work is done, and never what comes of it.
_INERT = (Executor, logging.Logger, type(threading.Lock()), type(threading.RLock()))
_WRITTEN_IN_PYTHON = 1 << 9  # a flag of classes
_STORED_AS = {"plylab.authoring.kit": "plylab.core.kit"}  # in the digests of users' games
_PROCESS = secrets.token_hex()
_opaque: dict[int, Any] = {}  # kept alive, so that no other object takes over an id


def fingerprint(*values: Any, local: bool = False) -> str:
    """Sixteen hex digits that change with anything that `values` hold, say or refer to.

    They are the same in every process, and ignore layout, comments and docstrings. An object with
    a method `__fingerprint__()` counts as what that returns. What cannot be seen through raises
    `InputError`, or with `local` counts as itself in this process alone.
    """
    return _walked(_Walk(local), values)


@dataclasses.dataclass
class Survey:
    """A fingerprint, and what was met on the way to it."""

    digest: str = ""
    parts: dict[str, str] = dataclasses.field(default_factory=dict)  # digests by the user's names
    functions: list[FunctionType] = dataclasses.field(default_factory=list)  # the user's
    modules: set[str] = dataclasses.field(default_factory=set)  # the homes of all that was met
    members: set[str] = dataclasses.field(default_factory=set)  # of the modules that count whole

    def add(self, value: Any, kind: str, parts: Mapping[str, Any], digests: dict[str, str]) -> None:
        """Note the user's function, class or module, so that an edit can be told by its name."""
        data = {name: digests[name] for name, part in parts.items() if not _is_code(part)}
        own = [data.pop(name) for name in list(data) if name.startswith("its ")]
        self.parts[getattr(value, "__qualname__", value.__name__)] = _hash((kind, own))[:8]
        self.parts |= {name: digest[:8] for name, digest in data.items()}
        self.functions += [value] * is_users(value)
        self.members.update(parts if isinstance(value, ModuleType) else ())


def survey(*values: Any) -> Survey:
    """As `fingerprint`, with what it consists of. The pictures of games do not count."""
    found = Survey()
    found.digest = _walked(_Walk(False, found), values)
    return found


def _is_code(value: Any) -> bool:
    return isinstance(value, FunctionType | type | ModuleType)


def is_picture(method: Any) -> bool:
    """Whether this is a game's `draw(self, state, picture)`, and no other thing of that name."""
    return inspect.isfunction(method) and [*inspect.signature(method).parameters][2:] == ["picture"]


def _walked(walk: "_Walk", values: tuple[Any, ...]) -> str:
    try:
        return walk.digest(list(values), ())[:16]
    except RecursionError:
        raise InputError(
            "something here is nested too deeply to tell whether it has changed: give its class a "
            "method __fingerprint__() that returns plain values"
        ) from None


def refresh(*values: Any) -> None:
    """Empty the caches, and compile anew the `@njit` functions, of the user's that `values` reach.

    They may hold what constants were before an edit, while the fingerprint sees what they are.
    """
    walk = _Walk(local=True)
    walk.digest(list(values), ())
    for holder, name in walk.remembered:
        vars(holder).pop(name, None)
    for memo in walk.memos.values():  # helpers before those that call them
        memo.cache_clear() if hasattr(memo, "cache_clear") else memo.recompile()


def is_cached(value: Any, name: str) -> bool:
    """Whether an attribute only remembers what a `cached_property` worked out."""
    return isinstance(getattr(type(value), name, None), cached_property)


def _hash(content: Any) -> str:
    return hashlib.sha256(
        content if isinstance(content, bytes) else ascii(content).encode()
    ).hexdigest()


class _Walk:
    def __init__(self, local: bool, found: Survey | None = None) -> None:
        self.local, self.found = local, found
        self.code: dict[int, tuple[int, Any]] = {}  # the functions, classes and modules met so far
        self.around: list[int] = []  # the data that encloses the present value
        self.memos: dict[int, Any] = {}  # what remembers the work of a user's function
        self.remembered: list[tuple[Any, str]] = []  # likewise, each `cached_property` by name

    def digest(self, value: Any, path: tuple[str, ...]) -> str:
        if type(value) in _ATOMS:
            return _hash(hex(value) if type(value) is int else (value,))
        if id(value) in self.code:
            return f"code {self.code[id(value)][0]}"
        if id(value) in self.around:
            return f"up {self.around[::-1].index(id(value))}"
        if is_users(value) or is_users_module(value) or _is_users_class(value):
            self.code[id(value)] = len(self.code), value
            path = path or (value.__name__,)
        self.around.append(id(value))
        try:
            return self._whole(value, path)
        finally:
            self.around.pop()
            remembers = hasattr(type(value), "cache_clear") or hasattr(type(value), "recompile")
            if remembers and is_users(getattr(value, "__wrapped__", None)):
                self.memos.setdefault(id(value), value)

    def _whole(self, value: Any, path: tuple[str, ...]) -> str:
        if type(value) in (set, frozenset):  # their order differs from one process to the next
            walks = (_Walk(self.local, self.found)._within(self, item, path) for item in value)
            return _hash(sorted(walks))
        if self.found:
            self.found.modules.add(_home(value))
        if not self.local and is_users(value) and (name := sources.looks_up(value)):
            raise InputError(
                f"cannot tell whether `{' → '.join(path)}` has changed, since it finds things by "
                f"{name}(): name them in its code, or in a dict"
            )
        try:
            kind, parts = _take_apart(value)
        except _OpaqueError:
            if self.local:
                _opaque[id(value)] = value
                return _hash((_PROCESS, id(value)))
            where = f"`{' → '.join(path)}`" if path else "a value"
            raise InputError(
                f"cannot tell whether {where} has changed, since it is of the kind "
                f"{type(value).__name__}: make it inside the function that uses it, give the plain "
                "data in its place, or wrap it in a class whose __fingerprint__() returns such data"
            ) from None
        if kind == "instance" and _is_users_class(type(value)):
            names = getattr(value, "__dict__", ())
            self.remembered += [(value, name) for name in names if is_cached(value, name)]
        if self.found and _holds_constants(value):
            raise InputError(
                f"`{' → '.join(path)}` keeps its constants as they were when Numba compiled it, "
                "and cannot be renewed: give them as arguments, or write it under @njit"
            )
        if isinstance(parts, list):
            return _hash((kind, [self.digest(part, path) for part in parts]))
        if self.found and is_picture(parts.get("draw")):
            parts = {name: part for name, part in parts.items() if name != "draw"}
        digests = {name: self.digest(part, (*path, name)) for name, part in parts.items()}
        if self.found and id(value) in self.code:
            self.found.add(value, kind, parts, digests)
        return _hash((kind, list(digests.items())))

    def _within(self, outer: "_Walk", value: Any, path: tuple[str, ...]) -> str:
        self.code, self.around = dict(outer.code), list(outer.around)
        return self.digest(value, path)


class _OpaqueError(Exception):
    """The value does not show what it holds."""


def _holds_constants(value: Any) -> bool:
    """Whether this is a function under `@vectorize` or the like that reads more than modules."""
    if not type(value).__module__.startswith("numba.") or hasattr(value, "recompile"):
        return False
    inner: Any = getattr(value, "__wrapped__", None)
    read = sources.variables(inner).values() if is_users(inner) else ()
    return not all(isinstance(each, ModuleType) for each in read)


def _home(value: Any) -> str:
    return str((value if isinstance(value, FunctionType | type) else type(value)).__module__)


def _is_plylabs(cls: type) -> bool:
    return str(cls.__module__).partition(".")[0] == "plylab"


def _is_users_class(value: Any) -> bool:
    if not isinstance(value, type):
        return False
    top = str(value.__module__).partition(".")[0]
    if top == "__main__" or any(map(is_users, vars(value).values())):
        return True
    if top in sys.stdlib_module_names:  # `make_dataclass` may give its own module to a user's class
        return dataclasses.is_dataclass(value) and top == "types"
    return top not in sys.modules or is_users_module(sys.modules[top])


def _public_name(value: Any) -> str | None:
    """The shortest name by which a library offers `value`, since the others change with it."""
    owner = value if getattr(value, "__module__", None) else type(getattr(value, "__self__", value))
    words = str(owner.__module__).split(".")
    homes = [".".join(words[: count + 1]) for count in range(len(words))]
    names = [getattr(value, key, None) for key in ("__qualname__", "__name__")]
    for home, name in product(homes, names):
        found = module = sys.modules.get(home)
        for word in str(name).split("."):
            found = inspect.getattr_static(found, word, None)
        if found is value and not is_users_module(module):
            return f"{'plylab' if words[0] == 'plylab' else home}.{name}"
    return None


def _take_apart(value: Any) -> tuple[str, Parts]:
    """What kind of thing `value` is, and what it is made of."""
    cls = type(value)
    if isinstance(value, FunctionType):
        return _function(value)
    if isinstance(value, type):
        return _class(value)
    if isinstance(value, ModuleType):
        own = sorted(vars(value).items()) if is_users_module(value) else []
        name = _STORED_AS.get(value.__name__, value.__name__)
        return f"module {name}", {n: v for n, v in own if not n.startswith("__")}
    if hasattr(cls, "__fingerprint__"):
        return "as it says", [value.__fingerprint__()]
    if cls in (dict, MappingProxyType):
        named = all(type(key) is str for key in value)
        return "dict", dict(value) if named else [part for pair in value.items() for part in pair]
    if cls in (list, tuple):
        return cls.__name__, list(value)
    if isinstance(value, _INERT) or hasattr(cls, "get_executor"):
        return "inert", []
    return _wrapper(value) or _data(value) or _instance(value)


def _function(function: FunctionType) -> tuple[str, Parts]:
    code, wrapped = function.__code__, vars(function).get("__wrapped__")
    if is_users(function):
        found = sources.references(function, is_users_module)
        return f"function {function.__name__} {sources.code_digest(function)}", {
            **{".".join(chain): value for chain, value in sorted(found.items())},
            **dict(_imported(function)),
            **sources.queried(function),
            "its defaults": [
                function.__defaults__,
                sorted((function.__kwdefaults__ or {}).items()),
            ],
            "its attributes": dict(sorted(vars(function).items())),
        }
    if wrapped and code.co_filename.startswith(sources.PLYLAB):
        return _take_apart(wrapped)
    if name := _public_name(function):
        return name, []
    if hasattr(function, "registry"):  # singledispatch
        return "dispatch", [function.registry]
    enclosed = {n: v for n, v in sources.variables(function).items() if n in code.co_freevars}
    return f"closure {code.co_qualname}", dict(sorted(enclosed.items()))


def _imported(function: FunctionType) -> Iterator[tuple[str, ModuleType]]:
    """The user's modules that `function` imports when it runs."""
    for text in sources.imports(function.__code__):
        with suppress(ImportError):
            name = resolve_name(text, function.__globals__.get("__package__"))
            top = name.partition(".")[0]
            if top in sys.modules:
                is_own = is_users_module(sys.modules[top])
            else:
                spec = find_spec(top)
                places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
                is_own = any(
                    p and p not in ("built-in", "frozen") and sources.is_users_file(p)
                    for p in places
                )
            if is_own:
                yield f"import {name}", import_module(name)


def _class(cls: type) -> tuple[str, Parts]:
    if not _is_users_class(cls):
        return _public_name(cls) or f"{cls.__module__}.{cls.__qualname__}", []
    derived = vars(cls).get("__derived__", ())  # what plylab put there
    parts = {
        name: member
        for name, member in sorted(vars(cls).items())
        if name not in derived and _is_written(cls, name, member)
    }
    if issubclass(cls, Enum):
        parts["its members"] = {name: member.value for name, member in cls.__members__.items()}
    if dataclasses.is_dataclass(cls):
        own = [
            field for field in dataclasses.fields(cls) if field.name in inspect.get_annotations(cls)
        ]
        settings = [(f.name, f.default, f.default_factory, f.compare) for f in own]
        parts["its fields"] = [[v for v in row if v is not dataclasses.MISSING] for row in settings]
    return f"class {cls.__name__}", parts | {"its bases": [type(cls), *cls.__bases__]}


def _is_written(cls: type, name: str, member: Any) -> bool:
    """Whether the user put this member in the class, where Python adds many of its own."""
    function = (
        inspect.unwrap(getattr(member, "__func__", member)) if inspect.isroutine(member) else None
    )
    if name.startswith("__annotat"):  # since Python 3.14, annotations are a function of the class
        return False
    if is_users(function) or isinstance(member, property):
        return True
    if name.startswith("__") and name.endswith("__"):
        return False
    if issubclass(cls, Enum) and (name.startswith("_") or isinstance(member, cls)):
        return False
    made = name.startswith("_") and inspect.isfunction(function)
    return not (
        made
        or (inspect.isdatadescriptor(member) and not _is_users_class(type(member)))
        or name in ("_abc_impl", "_is_protocol")
    )


def _wrapper(value: Any) -> tuple[str, Parts] | None:
    """Things that Python and its libraries make of a function."""
    if callable(value) and (name := _public_name(value)):
        return name, []
    if isinstance(value, MethodType):
        return "method", [value.__func__, value.__self__]
    if isinstance(value, partial | partialmethod):
        return "partial", [value.func, value.args, dict(sorted(value.keywords.items()))]
    if isinstance(value, property):
        return "property", [value.fget, value.fset]
    if isinstance(value, cached_property):
        return "property", [value.func, None]
    if isinstance(value, singledispatchmethod):
        return "dispatch", [value.dispatcher]
    if isinstance(value, staticmethod | classmethod):
        return type(value).__name__, [value.__func__]
    if _is_users_class(type(value)) or not callable(value):
        return None
    inner = getattr(value, "py_func", None) or getattr(value, "__wrapped__", None)
    return None if inner is None else (f"wrapped by {type(value).__name__}", [inner])


def _data(value: Any) -> tuple[str, Parts] | None:
    """Arrays, tables and their like, in a form that no library's version changes."""
    pandas, torch = sys.modules.get("pandas"), sys.modules.get("torch")
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        return "number", [value.dtype.name, value.item()]
    if type(value) is np.ndarray:
        if value.dtype.hasobject:
            return f"objects {value.shape}", value.ravel().tolist()
        return f"array {value.shape} {value.dtype} {_hash(value.tobytes())}", []
    if isinstance(value, np.random.Generator):
        return "generator", [value.bit_generator.state]
    if isinstance(value, PurePath):
        return "path", [value.as_posix()]
    if isinstance(value, date | time):
        return "moment", [value.isoformat()]
    if pandas and isinstance(value, pandas.DataFrame):
        return "table", [value.index, value.columns, *(column.array for _, column in value.items())]
    if pandas and isinstance(value, pandas.Series):
        return "series", [value.name, value.index, value.array]
    if pandas and isinstance(value, pandas.Index):
        return "index", [list(value.names), value.to_numpy()]
    if pandas and isinstance(value, pandas.api.extensions.ExtensionArray):
        return "column", [np.asarray(value), getattr(value, "categories", None)]
    if torch and isinstance(value, torch.Tensor):
        return "tensor", [str(value.dtype), value.detach().cpu().double().numpy()]
    if torch and isinstance(value, torch.nn.Module):
        return "network", _network(value, vars(torch.nn.Module()))
    return None


def _network(module: Any, machinery: Mapping[str, Any]) -> Parts:
    if _is_plylabs(type(module)):
        foreign = [part for part in module.modules() if _is_users_class(type(part))]
        return [type(module), list(module.state_dict().values()), foreign]
    hooks = [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]
    own = {name: value for name, value in sorted(vars(module).items()) if name not in machinery}
    held = {**module._parameters, **module._buffers, **module._modules}
    return own | held | {"its class": type(module), "its hooks": hooks}


def _instance(value: Any) -> tuple[str, Parts]:
    cls = type(value)
    if isinstance(value, Enum):
        return "member", [cls, value.name]
    plain = all(
        base is object
        or (
            base.__flags__ & _WRITTEN_IN_PYTHON
            and (_is_users_class(base) or _is_plylabs(base) or base.__module__ in ("abc", "typing"))
        )
        for base in cls.__mro__
    )
    if not plain:
        return "object", _reduced(value)
    state: Any = object.__getstate__(value)
    held = {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else dict(state or {})
    held = {n: v for n, v in held.items() if not is_cached(value, n)}
    ours: Any = next((base for base in cls.__mro__ if _is_plylabs(base)), None)
    if dataclasses.is_dataclass(ours):
        held = _options(value, ours, held)
    return "instance", dict(sorted(held.items())) | {"its class": cls}


def _options(value: Any, ours: Any, held: dict[str, Any]) -> dict[str, Any]:
    """An agent's or a configuration's options, less those at their default, which may be new."""
    known = {field.name: field for field in dataclasses.fields(ours)}
    own = [f for base in type(value).__mro__ for f in sources.functions_of(base) if is_users(f)]
    named = {name for function in own for name in sources.names_in(function.__code__)}
    named |= {field.name for field in dataclasses.fields(value)}  # a user's subclass may hold more
    options = {name: held[name] for name in held.keys() & named - known.keys()}
    for name, field in known.items():
        option = getattr(value, name)
        is_default = type(option) is type(field.default) and option == field.default
        if (field.compare or name == "name") and not is_default:
            options[name] = option
    return options


def _reduced(value: Any) -> Parts:
    """What pickle would save."""
    reducer = copyreg.dispatch_table.get(type(value))
    try:
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # each library refuses in its own way
        raise _OpaqueError from None
    if isinstance(recipe, str):
        return [type(value), recipe]
    _, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
    return [type(value), arguments, state, list(items or ()), list(pairs or ())]
