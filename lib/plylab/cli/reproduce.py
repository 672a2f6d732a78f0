"""`plylab reproduce`: run notebooks from clean kernels."""

import logging
import os
import re
import time
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from plylab.errors import InputError
from plylab.files import workspace, write_whole
from plylab.jit.cache import COMPILING

WIDGET = "application/vnd.jupyter.widget-view+json"


def _tidy(notebook: Any) -> None:
    """Keep the still pictures; drop widgets, progress bars, and the records of this very run."""
    notebook.metadata = {name: notebook.metadata[name] for name in ("kernelspec",)}
    notebook.cells = [
        c for c in notebook.cells if "injected-parameters" not in c.metadata.get("tags", ())
    ]
    for cell in notebook.cells:
        cell.metadata = {
            name: value
            for name, value in cell.metadata.items()
            if name not in ("papermill", "execution") and value
        }
        for output in list(cell.get("outputs", ())):
            if output.get("text") == COMPILING:
                cell.outputs.remove(output)
            data = output.get("data", {})
            if data.pop(WIDGET, None) and "text/html" not in data:
                cell.outputs.remove(output)
            if "text/html" in data:
                data.pop("image/svg+xml", None)
                data["text/html"] = re.sub(
                    r"(still|live)-[0-9a-f]{32}", r"\1-saved", data["text/html"]
                )


def _execute(path: Path, effort: str, into: Path, html: bool = False) -> tuple[bool, str]:
    """Run one notebook. Return whether it passed, and what to say of it."""
    import nbformat
    import papermill
    from traitlets.config import Config

    logging.disable(logging.WARNING)
    began = time.perf_counter()
    try:
        with TemporaryDirectory() as private:  # Jupyter's default, TCP, is open to other users
            manager = {"transport": "ipc", "ip": f"{private}/kernel"} if os.name == "posix" else {}
            options = {"progress_bar": False, "config": Config(KernelManager=Config(manager))}
            notebook = papermill.execute_notebook(
                path, None, {"EFFORT": effort}, cwd=path.parent, **options
            )
    except papermill.PapermillExecutionError as error:
        cause = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback[-2:]))
        return False, f"{path.stem}: FAILED in cell {error.exec_count}\n{cause}"
    _tidy(notebook)
    write_whole(into / path.name, nbformat.writes(notebook).encode() + b"\n")
    if html:
        from plylab.cli.page import page_of

        write_whole(
            workspace() / "build" / f"{path.stem}.html", page_of(notebook, path.stem).encode()
        )
    printed = "".join(o.get("text", "") for cell in notebook.cells for o in cell.get("outputs", ()))
    checks = "".join(f"\n  {line}" for line in printed.splitlines() if line.startswith("Checked "))
    return True, f"{path.stem}: ran in {time.perf_counter() - began:.0f} s{checks}"


def _chosen(numbers: list[str]) -> list[Path]:
    folder = workspace() / "notebooks"
    paths = sorted(folder.glob("[0-9][0-9]_*.ipynb"))
    if not paths:
        raise InputError(
            "there are no notebooks here: go to the checkout, or run `plylab lab DIR` first"
        )
    wanted = {number.zfill(2)[:2] for number in numbers}
    if missing := wanted - {path.name[:2] for path in paths}:
        raise InputError(
            f"there is no notebook {min(missing)}: there are {' '.join(p.name[:2] for p in paths)}"
        )
    return [path for path in paths if path.name[:2] in wanted or not wanted]


def _run_all(paths: list[Path], options: Namespace) -> bool:
    """Run these notebooks, several at a time unless a clock matters. Tell whether all passed."""
    from plylab.jobs.running import cores

    timed = options.effort == "full" or options.carry or (options.check and not options.exact_only)
    into = workspace() / ("notebooks" if options.in_place else "build")
    passed, workers = True, 1 if timed or options.in_place else min(cores(), len(paths))
    if workers > 1:  # torch's threads spin while they wait for a core that another notebook has
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        execute = partial(_execute, effort=options.effort, into=into, html=options.html)
        for good, report in pool.map(execute, paths):
            print(report, flush=True)
            passed &= good
    return passed


def _carry(paths: list[Path], options: Namespace) -> bool:
    """Gather the notebooks' proposals, and write them if every check passes."""
    from plylab.store import rechecking

    with TemporaryDirectory() as folder:
        os.environ[rechecking.CARRY] = folder
        passed, authors = True, dict[str, Path]()
        for path in paths:
            passed &= _run_all([path], options)
            authors = {proposal.target: path for proposal in rechecking.proposals()} | authors
        if passed and (doubtful := rechecking.unsupported()):
            for proposal in doubtful:
                replace(proposal, evidence="wanted").save()
            print("To be played again:", *(Path(p.target).stem for p in doubtful), flush=True)
            passed = _run_all(sorted({authors[p.target] for p in doubtful}), options)
        proposals = rechecking.proposals() if passed else []
        del os.environ[rechecking.CARRY]
    for proposal in proposals:
        write_whole(Path(proposal.target), proposal.text.encode())
    print(f"Carried over: {len(proposals)}." if passed else "Nothing was carried over.")
    return passed


def run(options: Namespace) -> int:
    """`plylab reproduce`."""
    from plylab.store.rechecking import CHECK

    if (options.check or options.carry) and options.effort != "stored":
        raise InputError("--check and --carry compare with the stored results: leave out --effort")
    if options.check and options.carry:
        raise InputError("--carry does its own checks: leave out --check")
    if options.exact_only and not options.check:
        raise InputError("--exact-only narrows --check: give both")
    paths = _chosen(options.numbers)
    paths.sort(key=lambda path: path.name.startswith("00"))  # the index reads the others
    if options.check:
        os.environ[CHECK] = "exact" if options.exact_only else "all"
    return 0 if (_carry if options.carry else _run_all)(paths, options) else 1
