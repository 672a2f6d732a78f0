"""`python -m benchmarks [NAME …]` prints Markdown tables, and fails if a target is missed."""

import argparse
import os
import sys
from tempfile import TemporaryDirectory

from plylab.store.manifest import provenance

from benchmarks import (
    experts,
    exporting,
    gallery,
    keeping,
    learning,
    networks,
    parts,
    scaling,
    search,
    solver,
    waiting,
)

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        *(search.speed, search.strength, scaling.cores, scaling.small, scaling.large),
        *(waiting.first_move, scaling.interrupt, scaling.evilbot, solver.solver),
        solver.published,
        *(learning.evolve, learning.selfplay, learning.pons),
        *(networks.guided, networks.clock),
        exporting.kaggle,
        *(parts.own_rule, parts.edits, parts.threads, parts.reuse),
        *(keeping.keep, keeping.load),
        *(gallery.gallery, gallery.tile, gallery.learns),
        *(experts.expert, experts.other_experts),
    )
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=" ".join(BENCHMARKS))
names = parser.parse_args().names or list(BENCHMARKS)
if unknown := set(names) - BENCHMARKS.keys():
    parser.error(f"there is no benchmark {min(unknown)}: choose from {' '.join(BENCHMARKS)}")
cache = TemporaryDirectory()  # so that no figure depends on what was compiled before
os.environ["PLYLAB_CACHE"] = cache.name
print(provenance())
missed = False
for name in names:
    print(f"\n`{name}`\n\n| What | Measured | Target |\n|---|---|---|")
    for row in BENCHMARKS[name]():
        print(
            f"| {row.what} | {row.measured} | {row.target}{'' if row.met else ' **missed**'} |",
            flush=True,
        )
        missed |= not row.met
sys.exit(missed)
