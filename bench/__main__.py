"""The read tools beside their fastest peers: python -m bench [PART ...]"""

import argparse
import os
import tempfile
from pathlib import Path

from bench import bundles, guard, incidents, masking, memory, month, notes, search, startup, summary, versus
from bench.inputs import MIB, Inputs
from bench.measure import Table, run

PARTS = (
    "search",
    "indexed",
    "paging",
    "bundles",
    "counts",
    "patterns",
    "windows",
    "small",
    "month",
    "incidents",
    "memory",
    "startup",
    "notes",
    "masking",
    "guard",
)

parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default, all")
parser.add_argument("--mib", type=int, default=1024, help="the size of the large logs")
parser.add_argument("--huge", action="store_true", help="also search a log of ten times that size")
parser.add_argument("--seed", type=int, default=1, help="another seed makes other logs")
parser.add_argument("--loghub", type=Path, metavar="DIR", help="also use the messages of loghub's samples")
parser.add_argument("--runs", type=int, default=3, help="each figure is the median of this many")
parser.add_argument("--only", default="", help="only the searches, counts, bundles and other rows so named")
parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "notes-diag-bench"))
parser.add_argument(
    "--versus", type=Path, metavar="CHECKOUT", help="instead, time this code beside another checkout"
)
args = parser.parse_args()
if unknown := set(args.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")
if args.versus and not (args.versus / ".venv/bin/python").exists():
    parser.error("the other checkout has no .venv: run `make setup` in it")

inputs, size = Inputs(args.folder, args.seed, args.loghub), args.mib * MIB
os.environ["XDG_STATE_HOME"] = str(args.folder / "state")
os.environ["XDG_CACHE_HOME"] = str(args.folder / "cache")
ripgrep = run(["rg", "--version"])[1].splitlines()[0]
print(f"{ripgrep}; {os.cpu_count()} cores; logs of {args.mib} MiB; seed {args.seed}")
print(f"{len(inputs.messages.all):,} real messages, {'with' if args.loghub else 'without'} loghub's")
parts = {
    "search": lambda: search.searches(inputs, size, args.runs, args.only, args.huge),
    "indexed": lambda: search.indexed(inputs, size, args.runs, args.only),
    "paging": lambda: search.paging(inputs, size, args.runs),
    "bundles": lambda: bundles.bundles(inputs, size, args.runs, args.only),
    "counts": lambda: summary.counts(inputs, size, args.runs, args.only),
    "patterns": lambda: summary.patterns(inputs, size),
    "windows": lambda: summary.windows(inputs, size, args.runs),
    "small": lambda: summary.small_logs(inputs, args.runs),
    "month": lambda: month.month(inputs, 2 * size, args.runs, args.huge, args.only),
    "incidents": incidents.incidents,
    "memory": lambda: memory.memory(inputs, args.only),
    "notes": notes.notes,
    "masking": masking.costs,
    "guard": guard.guard,
    "startup": lambda: startup.startup(inputs, args.runs),
}
if args.versus:
    versus.versus(inputs, size, args.runs, args.only, args.versus.absolute())
for part in args.parts or PARTS * (not args.versus):
    parts[part]()
raise SystemExit(bool(Table.wrong))
