"""A tail beside real logrotate and three live workers: python -m bench.logrotate [SCHEME ...]

Lines that logrotate itself destroys are the difference between `written` and `on disk`.
"""

import argparse
import tempfile
from pathlib import Path

from bench.measure import Table
from tests.rotation.stress import LOGROTATE, SCHEMES, Outcome, stress

parser = argparse.ArgumentParser(prog="python -m bench.logrotate", description=__doc__)
parser.add_argument("schemes", nargs="*", metavar="SCHEME", help=f"any of {', '.join(SCHEMES)}; or else all")
parser.add_argument("--rotations", type=int, default=300)
parser.add_argument("--pause", type=float, default=0.1, help="seconds between rotations")
parser.add_argument("--rest", type=float, default=0.02, help="the most seconds between the tail's calls")
parser.add_argument("--file", default="app.log", help="what the tail selects")
args = parser.parse_args()
if not LOGROTATE or set(args.schemes) - set(SCHEMES):
    parser.error("no such scheme" if LOGROTATE else "logrotate is not installed")

table = Table(f"{args.rotations} rotations", *(name.replace("_", " ") for name in Outcome._fields))
for scheme in args.schemes or SCHEMES:
    with tempfile.TemporaryDirectory() as folder:
        outcome = stress(Path(folder), scheme, args.rotations, args.pause, args.file, args.rest)
    table.row(scheme, *(f"{each:,}" for each in outcome), equal=not outcome.faults)
raise SystemExit(bool(Table.wrong))
