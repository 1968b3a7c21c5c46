"""The read tools beside their fastest peers: python -m bench [PART ...]"""

import argparse
import os
import tempfile
from pathlib import Path

from bench import search, startup, summary
from bench.inputs import MIB, Inputs
from bench.measure import Table, run

PARTS = ("search", "paging", "counts", "patterns", "windows", "startup")

parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default, all")
parser.add_argument("--mib", type=int, default=1024, help="the size of the large logs")
parser.add_argument("--huge", action="store_true", help="also search a log of ten times that size")
parser.add_argument("--seed", type=int, default=1, help="another seed makes other logs")
parser.add_argument("--runs", type=int, default=3, help="each figure is the median of this many")
parser.add_argument("--only", default="", help="only the search and count rows whose name holds this")
parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "notes-diag-bench"))
args = parser.parse_args()
if unknown := set(args.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")

inputs, size = Inputs(args.folder, args.seed), args.mib * MIB
os.environ["XDG_STATE_HOME"] = str(args.folder / "state")
ripgrep = run(["rg", "--version"])[1].splitlines()[0]
print(f"{ripgrep}; {os.cpu_count()} cores; logs of {args.mib} MiB; seed {args.seed}")
parts = {
    "search": lambda: search.searches(inputs, size, args.runs, args.only, args.huge),
    "paging": lambda: search.paging(inputs, size, args.runs),
    "counts": lambda: summary.counts(inputs, size, args.runs, args.only),
    "patterns": lambda: summary.patterns(inputs, size),
    "windows": lambda: summary.windows(inputs, size, args.runs),
    "startup": lambda: startup.startup(inputs, args.runs),
}
for part in args.parts or PARTS:
    parts[part]()
raise SystemExit(bool(Table.wrong))
