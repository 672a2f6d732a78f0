"""`plylab reproduce --carry`: taking the shipped results over a change that alters no number.

The notebooks run, and each outdated result leaves a proposal: its description with today's digests,
and what has changed for it. An exact result must first give its sample again. One that is not exact
cannot show that much, so it rests on exact ones that met the same changes. Where none did, it is
played again. The command writes all proposals or none.
"""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from plylab.errors import StoredFileError
from plylab.files import write_whole
from plylab.fingerprint import causes, library
from plylab.store import result_files
from plylab.store.experiments import Experiment
from plylab.store.provenance import provenance
from plylab.store.rechecking import recheck

CARRY = "PLYLAB_CARRY"  # set by the command, to a folder for the proposals


def is_on() -> bool:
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
    evidence = "none"
    if experiment.exact or earlier:
        met = recheck(experiment, path, players_among(changes))
        found, evidence = causes.joined(found, met), "equal" if experiment.exact else "overlapping"
        changes += [cause for cause in met if known.get(cause) != met[cause]]
    carried = provenance() | {"sample": evidence}
    about = old | new | {"format": result_files.FORMAT, "causes": found, "carried": carried}
    Proposal(str(path), result_files.description(about), changes, evidence).save()


def unsupported() -> list[Proposal]:
    """The unchecked proposals with a change that no exact result has met."""
    made = proposals()
    harmless = {change for each in made if each.evidence == "equal" for change in each.changes}
    return [each for each in made if each.evidence == "none" and set(each.changes) - harmless]
