"""What made a result: versions and hardware."""

import platform
import re
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from plylab.jobs.running import cores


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
