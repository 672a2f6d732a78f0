"""`plylab cache`: where compiled code is kept, and clearing that."""

from argparse import Namespace

from plylab.jit import cache_files


def run(options: Namespace) -> int:
    """`plylab cache`."""
    if options.clear:
        cache_files.trim(0)
    sizes = [size for _, size in cache_files.entries()]
    print(
        f"{cache_files.folder()} holds {len(sizes)} files of compiled code: "
        f"{sum(sizes) / 1e6:.0f} MB of at most {cache_files.MOST_BYTES / 1e6:.0f}."
    )
    return 0
