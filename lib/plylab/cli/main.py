"""The `plylab` command: its arguments, and its two small jobs."""

import argparse
import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from plylab import __version__
from plylab.cli import hadron, reproduce
from plylab.errors import InputError
from plylab.files import shipped, write_whole
from plylab.jit import cache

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


def run_lab(options: Namespace) -> int:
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


def run_cache(options: Namespace) -> int:
    """`plylab cache`."""
    if options.clear:
        cache.trim(0)
    sizes = [size for _, size in cache.entries()]
    print(
        f"{cache.folder()} holds {len(sizes)} files of compiled code: "
        f"{sum(sizes) / 1e6:.0f} MB of at most {cache.MOST_BYTES / 1e6:.0f}."
    )
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="plylab", description="A workbench for board-game AI.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="command")

    command = commands.add_parser("lab", help="lay out the notebooks and data, and open JupyterLab")
    command.add_argument(
        "folder",
        type=lambda text: Path(os.path.expanduser(text)),
        metavar="DIR",
        help="files that are there are kept",
    )
    command.add_argument("--no-open", action="store_true", help="only lay out the files")
    command.epilog = "Any other options go to JupyterLab."
    command.set_defaults(run=run_lab)

    command = commands.add_parser("reproduce", help="run notebooks without a browser")
    command.add_argument(
        "numbers", nargs="*", metavar="NN", help="which notebooks; by default, all"
    )
    command.add_argument("--effort", choices=("stored", "quick", "full"), default="stored")
    command.add_argument(
        "--check", action="store_true", help="recompute a sample of each stored result"
    )
    command.add_argument(
        "--exact-only", action="store_true", help="do not check timed agents and networks"
    )
    command.add_argument(
        "--carry",
        action="store_true",
        help="take the shipped results over a change that alters no number",
    )
    command.add_argument("--in-place", action="store_true", help="save into notebooks/, not build/")
    command.add_argument(
        "--html", action="store_true", help="also write build/*.html, for no network"
    )
    command.set_defaults(run=reproduce.run)

    command = commands.add_parser("cache", help="show where compiled code is kept")
    command.add_argument("--clear", action="store_true", help="remove all of it")
    command.set_defaults(run=run_cache)

    roles = commands.add_parser("hadron", help="play Hadron over TCP").add_subparsers(
        required=True, metavar="role"
    )
    referee = roles.add_parser("referee", help="wait for two players and judge their game")
    referee.add_argument(
        "--seconds", type=float, default=2, help="the limit for a move (default: 2)"
    )
    referee.add_argument(
        "--games", type=int, default=1, help="how many games to referee (default: 1)"
    )
    referee.set_defaults(run=hadron.run_referee)
    player = roles.add_parser("player", help="connect an agent to a referee")
    player.add_argument(
        "--agent",
        default="Annealed(seconds=0.8)",
        help="a call, or FILE.py:NAME (default: %(default)s)",
    )
    player.add_argument("--seed", type=int)
    player.set_defaults(run=hadron.run_player)
    for role in (referee, player):
        role.add_argument("--host", default="127.0.0.1", help="(default: %(default)s)")
        role.add_argument("--port", type=int, default=hadron.PORT, help="(default: %(default)s)")
        role.add_argument("--size", type=int, default=9, help="of the board (default: 9)")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the `plylab` command, and return its exit status."""
    parser = _parser()
    options, others = parser.parse_known_args(argv)
    if others and options.run is not run_lab:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    options.others = others
    # Else Jupyter prefers a user's own python3 kernel to that of a conda environment not activated.
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")
    try:
        return options.run(options)
    except (InputError, OSError) as error:
        print(f"plylab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
