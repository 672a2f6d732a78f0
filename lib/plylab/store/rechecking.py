"""`plylab reproduce --check`: computing a sample of a stored result again, to compare."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from plylab.errors import StoredFileError
from plylab.fingerprint.causes import Causes
from plylab.fingerprint.values import refresh
from plylab.fingerprint.watching import watching
from plylab.store import result_files
from plylab.store.experiments import Experiment

SAMPLE_SECONDS = 3  # a check takes the cheapest case, and others while they cost less than this


def _texts(values: pd.Series) -> list[str]:
    return ["" if gap else str(value) for value, gap in zip(values, values.isna(), strict=True)]


def _agrees(stored: pd.DataFrame, fresh: pd.DataFrame | None, exact: bool) -> bool:
    """Exact rows are equal, but for `seconds`. Of others, the intervals in each row overlap."""
    if fresh is None or len(stored) != len(fresh):
        return fresh is None and stored.empty
    if not exact:
        apart = (fresh["low"].to_numpy() > stored["high"]) | (
            fresh["high"].to_numpy() < stored["low"]
        )
        return not apart.any()
    for name in set(fresh.columns) - {"seconds"}:
        olds, news = ([v for n, v in table.items() if n == name] for table in (stored, fresh))
        if len(olds) != len(news):
            return False
        for old, new in zip(olds, news, strict=True):
            if pd.api.types.is_numeric_dtype(old) and pd.api.types.is_numeric_dtype(new):
                if not np.allclose(old.astype(float), new.astype(float), rtol=1e-6, equal_nan=True):
                    return False
            elif _texts(old) != _texts(new):
                return False
    return True


def recheck(experiment: Experiment, path: Path, wanted: Collection[str] = ()) -> Causes:
    """Raise unless a sample of the cases gives the rows that `path` holds. Return its causes.

    Further cases join the sample, the cheapest first, until it has met all `wanted` causes.
    """
    about, table = result_files.read(path)
    costs = np.array([case["seconds"] for case in about["cases"]])
    ends = np.cumsum([0] + [case["rows"] for case in about["cases"]])
    order = np.random.default_rng(0).permutation(len(costs))
    order = order[costs[order] < SAMPLE_SECONDS]
    sample = sorted({costs.argmin(), *order[costs[order].cumsum() < SAMPLE_SECONDS]})
    refresh(experiment.function, experiment.parameters)
    with watching() as watch:
        done = 0
        for index in dict.fromkeys([*sample, *costs.argsort(kind="stable")]):
            if done >= len(sample) and watch.causes.keys() >= set(wanted):
                break
            old, new = table[ends[index] : ends[index + 1]], experiment.rows(int(index))
            if not _agrees(old, new, experiment.exact):
                raise StoredFileError(
                    f"the code no longer gives the rows of {path}.\nStored:\n{old}\nNow:\n{new}"
                )
            done += 1
    print(f"Checked {done} of the {len(costs)} cases of {path.stem}.")
    return watch.causes
