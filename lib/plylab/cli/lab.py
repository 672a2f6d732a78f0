"""`plylab lab`: a folder to work in, and JupyterLab on it."""

import os
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from plylab.files import shipped, write_whole

CONTENTS = [
    ("notebooks", "*.ipynb"),
    ("notebooks", "games/*.py"),
    ("data", "results/*"),
    ("data", "tournaments/*/[!.]*"),
]


def lay_out(folder: Path) -> None:
    """Copy the notebooks, the gallery and the results into `folder`. No file there is touched."""
    for name, pattern in CONTENTS:
        for source in sorted(shipped(name).glob(pattern)):
            target = folder / name / source.relative_to(shipped(name))
            if not target.exists():
                write_whole(target, source.read_bytes())
            elif target.read_bytes() != source.read_bytes():
                print(f"Kept your {target}; delete it to get the shipped one.")


def run(options: Namespace) -> int:
    """`plylab lab`."""
    lay_out(options.folder)
    if options.no_open:
        return 0
    root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    start = "--LabApp.default_url=/lab/tree/notebooks/00_start_here.ipynb"
    command = [sys.executable, "-m", "jupyterlab", start, *root, *options.others]
    os.chdir(options.folder)
    if os.name == "posix":  # so that Ctrl-C reaches JupyterLab alone
        sys.stdout.flush()
        os.execv(sys.executable, command)
    return subprocess.call(command)
