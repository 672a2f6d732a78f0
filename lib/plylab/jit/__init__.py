"""The bridge to Numba. All use of its internals is in this folder."""

from plylab.jit.bits import (
    bit,
    copy,
    derive,
    digest,
    lowest_bit,
    mix,
    popcount,
    random_below,
    random_share,
    shuffle,
    without_lowest,
)
from plylab.jit.callbacks import (
    NOTHING,
    Callback,
    Role,
    arguments_of,
    ask,
    handle_of,
    seed_parts,
    traces,
)
from plylab.jit.control import deadline, effort, poll, poll_from_compiled, polling, stoppable
from plylab.jit.decorators import Array, Ints, brief, inline, kernel
from plylab.jit.functions import helpers_of, unseeded, where
from plylab.jit.records import methods_of, quick_record, record
