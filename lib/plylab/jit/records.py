"""Plain objects made visible to compiled code.

`record(thing)` gives a named tuple of the numbers and arrays that the thing's methods read.
Compiled code calls the same methods on it, as `rules.play(...)`. Each method is compiled on first
use, once for each version of the class's code, whatever the values of its fields.
"""

import inspect
import secrets
import threading
from collections import namedtuple
from collections.abc import Mapping
from functools import cache
from operator import itemgetter
from types import FunctionType
from typing import Any, cast

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, models, register_model, typeof_impl

from plylab.errors import RulesError
from plylab.fingerprint.sources import functions_of, is_users, names_in
from plylab.fingerprint.values import fingerprint
from plylab.jit.cache import key_of
from plylab.jit.decorators import DEBUGGING, LEAN, njit
from plylab.jit.functions import CHECKED, helpers_of, with_helpers
from plylab.jit.inlining import Inlined

_classes: dict[Any, Any] = {}
_by_name: dict[str, Any] = {}
_lock = threading.Lock()
TRIED = "tried_"  # before a method's name: an error in it becomes FAILED
FAILED = (
    "a method of the game raised an error, most likely for an index out of bounds: "
    "pl.check_game(game, games=1000) looks for the line"
)


class RecordType(types.NamedTuple):
    """Numba's type for records, kept apart so that other named tuples gain no methods."""

    def __bool__(self) -> bool:
        return True  # else Numba takes a record without fields for no receiver at all


register_model(RecordType)(models.TupleModel)


def _method_type(owner: RecordType, name: str) -> Any:
    return types.Dispatcher(owner.instance_class.methods[name.removeprefix(TRIED)])


@infer_getattr
class _Methods(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, owner: RecordType, name: str) -> Any:  # type: ignore[override]
        if name.removeprefix(TRIED) not in owner.instance_class.methods:
            return None

        class Call(AbstractTemplate):
            key = (RecordType, name)

            def generic(self, args: Any, kws: Any) -> Any:
                # One signature for all kinds of integer, so that nothing compiles twice.
                args = [types.int64 if isinstance(arg, types.Integer) else arg for arg in args]
                method = _method_type(owner, name)
                return method.get_call_type(self.context, (owner, *args), kws).as_method()

        return types.BoundFunction(Call, owner)


def _with_constants(context: Any, builder: Any, kind: RecordType, value: Any) -> Any:
    """A record with its `sizes` written in, so that LLVM can unroll loops and drop checks."""
    for name, size in kind.instance_class.sizes.items():
        index = kind.fields.index(name)
        if isinstance(kind[index], types.Array):
            array = context.make_array(kind[index])(
                context, builder, builder.extract_value(value, index)
            )
            array.shape = array.shape.type(list(size))
            value = builder.insert_value(value, array._getvalue(), index)
        else:
            value = builder.insert_value(value, value.type.elements[index](size), index)
    return value


def sizes_in(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The whole numbers among a record's fields, and the shapes of its arrays."""
    sized = {name: v for name, v in fields.items() if type(v) is int or isinstance(v, np.ndarray)}
    return {name: getattr(value, "shape", value) for name, value in sized.items()}


@cache
def _lower_calls(name: str) -> None:
    @lower_builtin((RecordType, name), RecordType, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        method = _method_type(signature.args[0], name)
        compiled = method.get_overload(signature)
        function = context.get_function(compiled, signature)
        context.add_linking_libs(function.libs)
        args = _with_constants(context, builder, signature.args[0], args[0]), *args[1:]
        if not name.startswith(TRIED):
            return function(builder, args)
        description = method.dispatcher.overloads[signature.args].fndesc
        # As `try` and `except`, which would need Numba's runtime and its counts of references.
        status, result = context.call_internal_no_propagate(builder, description, signature, args)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_user_exc(builder, RulesError, (FAILED,))
        return result


def methods_of(cls: type) -> dict[str, FunctionType]:
    """The functions of a class that compiled code may call."""
    members = inspect.getmembers_static(cls, inspect.isfunction)
    return {name: function for name, function in members if not name.startswith("__")}


def _compile(function: FunctionType, options: dict[str, Any]) -> Any:
    helpers = CHECKED if options == LEAN else options
    source = with_helpers(function, helpers) if is_users(function) else function
    inlined = (
        {"forceinline": False}
        if options["_nrt"]
        else {"forceinline": True, "pipeline_class": Inlined}
    )
    return njit(no_cpython_wrapper=True, **options | inlined)(source)


def _as_field(value: Any) -> Any:
    """`value` in a form that compiled code can hold, or None."""
    if isinstance(value, int | float | np.number | np.bool_) or type(value) in _classes.values():
        return value
    if isinstance(value, np.ndarray | list | tuple):
        try:
            array = np.asarray(value)
        except ValueError:  # rows of unequal length
            return None
        if array.dtype.kind in "biuf" or array.dtype.type is np.record:
            return value if isinstance(value, tuple) else array
    return None


def _define(name: str, fields: list[str], methods: Any, options: Any, sizes: Any) -> Any:
    compiled = {role: _compile(method, options) for role, method in methods.items()}
    # Numba and the cache tell records apart by name, so each version of the code gets its own.
    name = f"{name}_v{key_of(fields, compiled, sizes) or secrets.token_hex(16)}"
    if name in _by_name:
        return _by_name[name]
    cls: Any = cast(Any, namedtuple)(name, fields, rename=True)
    cls._fields = tuple(fields)  # named tuples refuse names like `_size`; Numba does not
    cls.methods, cls.sizes = compiled, sizes
    if DEBUGGING:  # Python is to find the methods and fields that Numba would
        getters = {field: property(itemgetter(index)) for index, field in enumerate(fields)}
        tried = {TRIED + name: method for name, method in cls.methods.items()}
        return type(name, (cls,), cls.methods | tried | getters)
    typeof_impl.register(cls)(
        lambda value, context: RecordType([numba.typeof(field) for field in value], cls)
    )
    for method in methods:
        _lower_calls(method)
        _lower_calls(TRIED + method)
    return _by_name.setdefault(name, cls)


def fields_of(thing: Any, methods: Mapping[str, Any]) -> dict[str, Any]:
    """The numbers and arrays of `thing` that these methods, or their parents, may read."""
    inherited = [
        f for cls in type(thing).__mro__[1:] for f in functions_of(cls) if f.__name__ in methods
    ]
    functions = helpers_of(*methods.values(), *inherited)
    used = {"players"}.union(*(names_in(function.__code__) for function in functions))
    found = {name: _as_field(inspect.getattr_static(thing, name, None)) for name in sorted(used)}
    return {name: value for name, value in found.items() if value is not None}


def record(thing: Any, methods: Any = None, options: Any = LEAN, is_sized: bool = False) -> Any:
    """The compiled form of `thing`, with its methods compiled under these `options`.

    If it `is_sized`, they are compiled for just its whole numbers and shapes, and run faster.
    """
    methods = methods or methods_of(type(thing))
    fields, name = fields_of(thing, methods), type(thing).__name__
    own = {role: method for role, method in methods.items() if is_users(method)}
    ours = [(role, f, f.__code__) for role, f in methods.items() if role not in own]
    sizes = sizes_in(fields) if is_sized else {}
    key = name, str((options, sizes)), fingerprint(own, local=True) if own else None, *ours, *fields
    with _lock:
        if key not in _classes:
            _classes[key] = _define(name, list(fields), methods, options, sizes)
    return _classes[key](*fields.values())


_ours: dict[type, Any] = {}


def quick_record(thing: Any) -> Any:
    """As `record`, for a class of plylab's whose objects all have the same fields."""
    cls = _ours.get(type(thing)) or _ours.setdefault(type(thing), type(record(thing)))
    return cls(*[getattr(thing, name) for name in cls._fields])
