"""Compiling a helper only as part of its callers.

Numba optimizes every function and makes machine code of it, and then does both again in each
function that it is inlined into. For a helper that is always inlined, the first round is wasted.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Unfinished(JITCodeLibrary):
    """Code that is fit to be linked into other code, and for nothing else."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _stand_in(library: Any, *_: Any) -> Any:
    """In place of the machine code: Numba wants a built-in function of its own for each helper."""
    library._ensure_finalized()
    return [].clear


class Inlined(Compiler):
    """The `pipeline_class` of a function that has `forceinline`, and that Python never calls."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        context = self.state.targetctx  # a copy, made for this function
        self.state.library = _Unfinished(context.codegen(), "inlined")
        context.get_executable = _stand_in
