"""Calling Python from compiled code.

Numba's own `objmode` turns an Interrupt that arrives at the wrong moment into a SystemError.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable


def upcall(function: Callable[..., float | None]) -> Callable[..., float]:
    """`function`, callable from compiled code. It takes the GIL, and an error unwinds the callers.

    Its arguments, four at most, are integers and whole arrays that came from Python.
    """

    def call(*args: Any) -> float:
        return float(function(*args) or 0)

    @type_callable(call)
    def typing(context: Any) -> Any:
        return lambda a=None, b=None, c=None, d=None: types.float64

    @lower_builtin(call, types.VarArg(types.Any))
    def lowering(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python, boxed = context.get_python_api(builder), []
        gil = python.gil_ensure()
        for kind, value in zip(signature.args, args, strict=True):
            if isinstance(kind, types.Array):
                boxed.append(context.make_array(kind)(context, builder, value).parent)
                python.incref(boxed[-1])
            else:
                boxed.append(
                    python.long_from_longlong(context.cast(builder, value, kind, types.int64))
                )
        # Numba's registry keeps `call` alive, so its address stays good.
        address = context.add_dynamic_addr(builder, id(call), info=repr(function))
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

    return call
