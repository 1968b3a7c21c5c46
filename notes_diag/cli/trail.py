"""`notes-diag trail`: the audit trail, for a person."""

import argparse
import sys
from datetime import datetime

from notes_diag.trust.escape import escape_line
from notes_diag.trust.trail import Entry, read_trail, trail_folder

_HEADINGS = ("TIME", "PID", "TOOL", "OUTCOME", "GATE", "FILES")


def _row(entry: Entry) -> tuple[str, ...]:
    time = datetime.fromisoformat(entry.time).astimezone().isoformat(" ", "seconds")
    files = ", ".join(entry.files) + (f" and {entry.more_files} more" if entry.more_files else "")
    files += "".join(f" [grant {name}: {purpose}]" for name, purpose in entry.grants.items())
    cells = (
        time,
        str(entry.pid),
        entry.tool or "(unknown)",
        entry.outcome,
        entry.gate or "-",
        files.strip() or "-",
    )
    return tuple(map(escape_line, cells))


def _table(entries: list[Entry]) -> str:
    rows = [_HEADINGS, *map(_row, entries)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([*map(str.ljust, row[:-1], widths), row[-1]]) for row in rows)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="notes-diag trail",
        description="Show the latest tool calls of this user's servers, oldest first.",
    )
    parser.add_argument("-n", "--last", type=int, default=50, metavar="N", help="default: 50; 0 shows all")
    parser.add_argument("--tool", metavar="NAME", help="only this tool's calls")
    parser.add_argument("--refused", action="store_true", help="only calls that a gate stopped")
    parser.add_argument("--json", action="store_true", help="print JSON lines")
    args = parser.parse_args(argv)
    if args.last < 0:
        parser.error("--last must be 0 or more")
    folder = escape_line(trail_folder())
    try:
        entries, unreadable = read_trail()
    except OSError as error:
        print(f"notes-diag trail: cannot read {folder}: {error.strerror}", file=sys.stderr)
        return 1
    wanted = [e for e in entries if args.tool in (None, e.tool) and (e.gate or not args.refused)]
    shown = wanted[-args.last :]
    if args.json:
        sys.stdout.writelines(entry.to_json() + "\n" for entry in shown)
    elif shown:
        print(_table(shown))
    else:
        print(f"No {'such ' * bool(entries)}calls are recorded in {folder}.")
    if len(shown) < len(wanted):
        print(f"{len(wanted) - len(shown)} earlier call(s) not shown; -n 0 shows all.", file=sys.stderr)
    if unreadable:
        print(f"{unreadable} line(s) skipped: damaged, or written by another version.", file=sys.stderr)
    return 0
