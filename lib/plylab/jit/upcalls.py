"""Calling Python from compiled code.

Numba's own `objmode` turns an Interrupt that arrives at the wrong moment into a SystemError.
"""

from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable


def symbol_for(function: Callable[..., Any], name: str = "") -> str:
    """A name by which compiled code finds `function` in any process. That must stay alive."""
    symbol = f"{function.__module__}.{name or function.__name__}"
    llvm.add_symbol(symbol, id(function))
    return symbol


def call_python(context: Any, builder: Any, symbol: str, kinds: Any, values: Any) -> Any:
    """Emit a call that takes the GIL and gives a float. An error in it unwinds the callers.

    The values are integers, and whole arrays that came from Python.
    """
    python, boxed = context.get_python_api(builder), []
    gil = python.gil_ensure()
    for kind, value in zip(kinds, values, strict=True):
        if isinstance(kind, types.Array):
            boxed.append(context.make_array(kind)(context, builder, value).parent)
            python.incref(boxed[-1])
        else:
            boxed.append(python.long_from_longlong(context.cast(builder, value, kind, types.int64)))
    address = context.get_c_value(builder, cgutils.int8_t, symbol)
    result = python.call_function_objargs(address, boxed)
    for argument in boxed:
        python.decref(argument)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
        python.gil_release(gil)
        context.call_conv.return_exc(builder)
    value = python.float_as_double(result)
    python.decref(result)
    python.gil_release(gil)
    return value


def upcall(function: Callable[[], None]) -> Callable[[], float]:
    """`function`, callable from compiled code."""

    def call() -> float:
        function()
        return 0.0

    symbol = vars(call)["symbol"] = symbol_for(call, function.__name__)
    type_callable(call)(lambda context: lambda: types.float64)
    lower_builtin(call)(lambda context, builder, *_: call_python(context, builder, symbol, (), ()))
    return call
