"""The JSON file that says what a stored result, a folder of games or a run holds, and who made it.

It has a format's number, names the other files or checks them, and is written last and whole. So a
crash leaves the old state or the new one.
"""

import codecs
import hashlib
import json
import platform
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from plylab.errors import StoredFileError
from plylab.files import write_whole
from plylab.jobs.running import cores

About = dict[str, Any]  # what a manifest says


@dataclass(frozen=True)
class Manifest:
    """One kind of manifest. `sealed` adds a checksum to what it says, and `opened` takes it off."""

    format: int  # the newest; all earlier ones are read too
    remedy: str  # for damage
    sealed: Callable[[About], About] = dict
    opened: Callable[[About], About] = dict

    def damaged(self, path: Path, cause: object, first: str = "") -> StoredFileError:
        """The error for one of its files. `first` is a remedy to try before the usual one."""
        remedy = f"{first}restore it, or {self.remedy}"
        return StoredFileError(f"{path} is damaged ({cause}), and was left as it is: {remedy}")

    def read(self, path: Path) -> About:
        """What the file says, with its `format`."""
        try:
            content = json.loads(path.read_bytes())
            if (version := content.pop("format")) not in range(1, self.format + 1):
                cause = f"has format {version!r}, not {self.format}"
                raise StoredFileError(f"{path} {cause}: upgrade plylab")
            about = self.opened(content)
        except StoredFileError:
            raise
        except (OSError, ValueError, RecursionError) as error:
            raise self.damaged(path, getattr(error, "strerror", error)) from None
        except (KeyError, TypeError, AttributeError):
            raise self.damaged(path, "fields are missing") from None
        if self.sealed(about) != content:
            raise self.damaged(path, "it has changed since it was written")
        return about | {"format": version}

    def text(self, about: About) -> str:
        """The file that says this, in the newest format."""
        content = self.sealed({key: value for key, value in about.items() if key != "format"})
        return json.dumps({"format": self.format, **content}, indent=1) + "\n"

    def write(self, path: Path, about: About) -> None:
        """Replace the file, in one step."""
        write_whole(path, self.text(about).encode())

    def checked(self, path: Path, checksum: str, *repairs: Callable[[bytes], bytes]) -> bytes:
        """The content of another file, provided it has the SHA-256 that the manifest gives.

        To save a table on Windows is no damage, nor is anything that one of the `repairs` undoes.
        """
        try:
            content = path.read_bytes()
        except OSError as error:
            raise self.damaged(path, "it is missing" if not path.exists() else error) from None
        for repair in (bytes, _without_mark, _with_unix_lines, *repairs):
            if sha256(repaired := repair(content)) == checksum:
                return repaired
        hint = ", as happens when a spreadsheet rounds a number" * (path.suffix == ".csv")
        raise self.damaged(path, f"it has changed since it was written{hint}")


def _without_mark(content: bytes) -> bytes:
    return content.removeprefix(codecs.BOM_UTF8)


def _with_unix_lines(content: bytes) -> bytes:
    return _without_mark(content).replace(b"\r\n", b"\n")


def sha256(content: bytes) -> str:
    """The checksum by which a manifest knows a file."""
    return hashlib.sha256(content).hexdigest()


def processor() -> str:
    """The processor's name, as far as the system tells."""
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.processor() or platform.machine()


def provenance() -> dict[str, Any]:
    """When, where and with which versions something is being computed."""
    loaded = (name for name in ("plylab", "numba", "numpy", "torch", "deap") if name in sys.modules)
    versions = {name: str(sys.modules[name].__version__) for name in loaded}
    return {
        "date": datetime.now(UTC).date().isoformat(),
        "versions": {"python": platform.python_version(), **versions},
        "hardware": f"{processor()}, {cores()} of its cores, {platform.system()}",
    }
