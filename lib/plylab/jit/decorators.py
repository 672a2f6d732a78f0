"""The ways in which plylab's own functions are compiled.

None of them counts references, so hot loops run no atomic instructions and threads scale. The
price is that they cannot allocate: callers hand them their buffers. Only networks get
`fastmath`, since it changes results. Entry points keep their code on disk.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from plylab.jit.cache import kept
from plylab.jit.inlining import Inlined

F = TypeVar("F", bound=Callable[..., Any])
Array = NDArray[Any]
Ints = NDArray[np.int64]

# Under NUMBA_DISABLE_JIT=1 nothing is compiled, and a debugger can step through every search.
DEBUGGING = bool(numba.config.DISABLE_JIT)  # type: ignore[attr-defined]
njit: Any = numba.njit  # its stubs lack the options used here
LEAN: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile an entry point for Python. It releases the GIL while it runs."""
    return cast(F, kept(njit(nogil=True, **LEAN)(function)))


def rounding_kernel(function: F) -> F:
    """Compile a kernel whose sums may be reordered, so that their rounding depends on the CPU."""
    return cast(F, kept(njit(nogil=True, fastmath={"reassoc", "contract"}, **LEAN)(function)))


def brief(function: F) -> F:
    """Compile an entry point too short to be worth handing the GIL to another thread."""
    return cast(F, kept(njit(**LEAN)(function)))


def recursive(function: F) -> F:
    """Compile a helper that calls itself, and so cannot be inlined."""
    return cast(F, njit(no_cpython_wrapper=True, **LEAN)(function))


def inline(function: F) -> F:
    """Mark a helper: inlined into compiled callers, plain Python for all others."""
    register_jitable(forceinline=True, pipeline_class=Inlined, **LEAN)(function)
    return function


def entry_point(function: Any, *args: Any) -> Any:
    """The compiled `function` for arguments of just these types, which it then takes on trust."""
    if DEBUGGING:
        return function
    return function.compile(tuple(map(numba.typeof, args)))
