"""Lines lost or doubled by rotation beside a live writer, here and with logrotate's copytruncate.

The writer and the rotator share one core. Ours goes through a real server, approval included, while
a second server polls a log_tail cursor.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.rotation.served import rotate_beside, tailing
from tests.rotation.writers import KINDS, Writer, lines_in, lost_and_doubled, on_one_core

ROW = "{:<35}{:<25}{:>9}{:>7}{:>9}"


def ours(kind, logs, times):
    with tailing(logs) as seen:
        written = rotate_beside(kind, logs, times)
    return {
        "notes-diag, on disk": (written, *lost_and_doubled(lines_in(logs), written)),
        "notes-diag, polling tail": (written, *lost_and_doubled(seen, written)),
    }


def copytruncate(kind, logs, times, logrotate):
    """Each copy is read and removed at once, so that logrotate need not renumber a thousand files."""
    config, copies = logs.parent / "logrotate.conf", logs.parent / "copies"
    copies.mkdir()
    config.write_text(f'"{logs}/app.log" {{\ncopytruncate\nrotate 1\nolddir {copies}\n}}\n')
    config.chmod(0o644)
    lines = []
    with on_one_core(), Writer(kind, logs / "app.log") as writer:
        for _ in range(times):
            subprocess.run([logrotate, "--force", "--state", logs.parent / "status", config], check=True)
            writer.hang_up()
            lines += lines_in(copies)
            (copies / "app.log.1").unlink()
    lines += lines_in(logs)
    return {"logrotate copytruncate": (writer.written, *lost_and_doubled(lines, writer.written))}


def measure(method, kind, *more):
    with tempfile.TemporaryDirectory() as top:
        logs = Path(top, "logs")
        logs.mkdir(mode=0o755)
        (logs / "app.log").touch()
        rows = method(kind, logs, *more)
    for name, counts in rows.items():
        print(ROW.format(KINDS[kind], name, *(f"{count:,}" for count in counts)), flush=True)
    return sum(lost + doubled for _, lost, doubled in rows.values())


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.rotation", description=__doc__)
    parser.add_argument("--rotations", type=int, default=1000)
    parser.add_argument("--writer", choices=KINDS, action="append", help="default: all four")
    args = parser.parse_args()
    logrotate = shutil.which("logrotate") or shutil.which("logrotate", path="/usr/sbin")
    print(
        f"{args.rotations:,} rotations for each row" + ("" if logrotate else "; logrotate is not installed")
    )
    print(ROW.format("writer", "rotation", "lines", "lost", "doubled"))
    faults = 0
    for kind in args.writer or KINDS:
        faults += measure(ours, kind, args.rotations)
        if logrotate:
            measure(copytruncate, kind, args.rotations, logrotate)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
