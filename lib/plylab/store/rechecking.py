"""`plylab reproduce --check` and `--carry`: computing a sample of a shipped result again.

To carry results over a change that alters no number, the notebooks run, and each outdated result
leaves a proposal: its manifest with today's digests, and what has changed for it. An exact result
must first give its sample again. One that is not exact cannot show that much, so it rests on exact
ones that met the same changes. Where none did, it is played again.
"""

import json
import os
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from plylab.errors import StoredFileError
from plylab.files import write_whole
from plylab.fingerprint import causes, library
from plylab.fingerprint.causes import Causes
from plylab.fingerprint.values import refresh
from plylab.fingerprint.watching import watching
from plylab.store import result_files
from plylab.store.experiments import Experiment
from plylab.store.manifest import provenance
from plylab.store.result_files import ResultPaths

SAMPLE_SECONDS = 3  # a check takes the cheapest case, and others while they cost less than this
CHECK = "PLYLAB_CHECK"  # set by `plylab reproduce --check`, to "exact" or "all"
CARRY = "PLYLAB_CARRY"  # set by the command, to a folder for the proposals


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
                finding = f"the code no longer gives the rows of {path}."
                if not experiment.exact:
                    finding = (
                        f"an interval does not overlap the one in {path}. The cause may be the "
                        f"code, chance, or the machine: it was computed on {about['hardware']}."
                    )
                raise StoredFileError(f"{finding}\nStored:\n{old}\nNow:\n{new}")
            done += 1
    print(f"Checked {done} of the {len(costs)} cases of {path.stem}.")
    return watch.causes


def check(paths: ResultPaths, experiment: Experiment) -> None:
    """Raise unless the shipped result is current, and a sample of it comes out the same."""
    if not paths.official.exists():
        raise StoredFileError(f"{paths.official} is missing: compute it with --effort full")
    if changes := experiment.changes_since(result_files.read_about(paths.official)):
        raise StoredFileError(
            f"{paths.official} was computed from other code or parameters. Changed: "
            f"{causes.in_words(changes)}. If that alters no number, run `plylab reproduce --carry`"
        )
    if experiment.exact or os.environ[CHECK] == "all":
        recheck(experiment, paths.official)


def is_carrying() -> bool:
    """Whether this notebook is run by `plylab reproduce --carry`."""
    return CARRY in os.environ


@dataclass
class Proposal:
    """A new text for the JSON file `target`."""

    target: str
    text: str
    changes: list[str]
    evidence: str  # "equal" or "overlapping" once it is checked; until then "none", then "wanted"

    def save(self) -> None:
        write_whole(_place(Path(self.target)), json.dumps(asdict(self)).encode())


def _place(target: Path) -> Path:
    return Path(os.environ[CARRY], f"{target.parent.name}.{target.name}")


def proposal_for(target: Path) -> Proposal | None:
    """What has been proposed for this file so far."""
    return Proposal(**json.loads(_place(target).read_bytes())) if _place(target).exists() else None


def proposals() -> list[Proposal]:
    """All that have been made."""
    paths = sorted(Path(os.environ[CARRY]).glob("*.json"))
    return [Proposal(**json.loads(path.read_bytes())) for path in paths]


def players_among(changes: list[str]) -> set[str]:
    """The agents' and games' files. Only a sample that uses them says anything about them."""
    return {c for c in changes if c.removeprefix("code ").startswith(library.PLAYERS)}


def propose_result(experiment: Experiment, path: Path) -> None:
    """Leave a proposal for a result that is outdated. Raises if its sample comes out otherwise."""
    old, earlier = result_files.read_about(path), proposal_for(path)
    if not experiment.changes_since(old) or (earlier and earlier.evidence != "wanted"):
        return
    new, known = experiment.about, old.get("causes", {})
    if json.dumps(old["parameters"]) != json.dumps(new["parameters"]) or old["format"] == 1:
        raise StoredFileError(f"{path} has other parameters: delete it to have it computed again")
    found = {cause: causes.present(cause) for cause in sorted(known | new["causes"])}
    changes = [cause for cause, digest in found.items() if known.get(cause) != digest]
    changes += [f"the recipe of {path.stem}"] * (old["recipe"] != new["recipe"])
    gone = {c for c in found if c.startswith("code ") and not library.has(c.removeprefix("code "))}
    found = {cause: digest for cause, digest in found.items() if cause not in gone}
    evidence = "none"
    if experiment.exact or earlier:
        met = recheck(experiment, path, players_among(changes) - gone)
        found, evidence = causes.joined(found, met), "equal" if experiment.exact else "overlapping"
        changes += [cause for cause in met if known.get(cause) != met[cause]]
    carried = provenance() | {"sample": evidence}
    about = old | new | {"causes": found, "carried": carried}
    Proposal(str(path), result_files.RESULT.text(about), changes, evidence).save()


def unsupported() -> list[Proposal]:
    """The unchecked proposals with a change that no exact result has met."""
    made = proposals()
    harmless = {change for each in made if each.evidence == "equal" for change in each.changes}
    return [each for each in made if each.evidence == "none" and set(each.changes) - harmless]
