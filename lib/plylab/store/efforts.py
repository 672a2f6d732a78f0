"""The three efforts, and keeping the numbers of a quick run out of `figures/`.

A figure does not show which numbers went into it, so this process remembers that it has quick ones.
"""

from collections import defaultdict
from pathlib import Path

from plylab.errors import InputError
from plylab.files import workspace

EFFORTS = ("stored", "quick", "full")
_quick: defaultdict[Path, set[str]] = defaultdict(set)  # by workspace


def note_quick(name: str) -> None:
    """Note that a result or a figure was made at quick effort."""
    _quick[workspace()].add(name)


def note_proper(name: str) -> None:
    """Note that a result has been made properly since."""
    _quick[workspace()].discard(name)


def require_proper(target: Path) -> None:
    """Refuse to write into `figures/` while quick numbers may be about."""
    quick = _quick[workspace()]
    if quick and target.resolve().is_relative_to(workspace() / "figures"):
        raise InputError(
            f'{target.name} is not saved, since this kernel holds numbers from effort="quick", '
            f"such as those of {min(quick)}: restart the kernel, and run all cells"
        )
