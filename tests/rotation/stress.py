"""Real logrotate turns a log that workers are writing, while a real server's tail follows it.

bench/logrotate.py runs the same for longer.
"""

import gzip
import os
import random
import re
import shutil
import subprocess
import threading
import time
from collections import Counter
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

from tests.harness import served

LOGROTATE = shutil.which("logrotate") or shutil.which("logrotate", path="/usr/sbin")
SCHEMES = {
    "create": "create; compress; delaycompress",
    "copytruncate": "copytruncate; compress",
    "extension": "create; extension .log; compress; delaycompress",
    "dateext": "create; dateext; dateformat -%Y%m%d-{turn:06}; compress; delaycompress",
    "olddir": "create; extension .log; olddir old; createolddir",
}
# How long each worker goes on writing to a file that was rotated away, in rotations. One opens the log by
# its name for every line, so it may create it before logrotate does, which then makes it a `.backup`.
WORKERS = {"eager": None, "prompt": 0.1, "late": 0.8}
_LINE = re.compile(r"^\S+ INFO (\w+) (\d+) x*\.$", re.MULTILINE)


class Outcome(NamedTuple):
    written: int
    on_disk: int
    backups: int
    calls: int
    gaps: int
    lost: int  # lines that are on disk, and were not given
    doubled: int
    out_of_order: int  # each worker's own lines
    false_gaps: int
    missed_by_search: int  # or doubled by it, when all is over

    @property
    def faults(self):
        return {name: value for name, value in list(self._asdict().items())[5:] if value}


def _write(path, worker, seconds, stop, written):
    rng, flags = random.Random(worker), os.O_WRONLY | os.O_CREAT | os.O_APPEND
    descriptor, due = os.open(path, flags, 0o644), None
    while not stop.is_set():
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        os.write(descriptor, f"{now} INFO {worker} {written[worker]} {'x' * rng.randrange(60)}.\n".encode())
        written[worker] += 1
        time.sleep(rng.random() / 300)
        try:
            rotated = seconds is None or os.stat(path).st_ino != os.fstat(descriptor).st_ino
        except FileNotFoundError:
            rotated = True
        due = due or (rotated and time.monotonic() + (seconds or 0))
        if due and time.monotonic() >= due:
            os.close(descriptor)
            descriptor, due = os.open(path, flags, 0o644), None
    os.close(descriptor)


def _rotate(path, directives, rotations, pause):
    config = path.parent.parent / "logrotate.conf"
    for turn in range(rotations):
        time.sleep(pause)
        own = directives.format(turn=turn).replace("; ", "\n")
        config.write_text(f"{path} {{\nrotate {rotations}\n{own}\n}}\n")
        config.chmod(0o644)
        # It fails when a worker gets in its way twice, and a later turn makes up for that.
        subprocess.run([LOGROTATE, "--force", "--state", f"{config}.state", config], capture_output=True)


def _lines(texts):
    return [(worker, int(number)) for text in texts for worker, number in _LINE.findall(text)]


def _on_disk(logs):
    stored = (path.read_bytes() for path in logs.rglob("*") if path.is_file())
    return set(_lines((gzip.decompress(x) if x.startswith(b"\x1f\x8b") else x).decode() for x in stored))


def stress(folder, scheme, rotations, pause, file="app.log", longest_rest=0.02):
    """Between calls the tail rests for up to `longest_rest` seconds."""
    (logs := folder / "logs").mkdir(mode=0o755)
    (path := logs / "app.log").touch()
    stop, written, rng = threading.Event(), Counter(), random.Random(scheme)
    writers = [
        threading.Thread(target=_write, args=(path, worker, share and share * pause, stop, written))
        for worker, share in WORKERS.items()
    ]
    rotator = threading.Thread(target=_rotate, args=(path, SCHEMES[scheme], rotations, pause))
    with served("--logs", logs, max_output=1 << 32) as server:
        results = [server("log_tail", file=file)]

        def poll():
            results.append(server("log_tail", file=file, lines=1000, cursor=results[-1]["cursor"]))
            return results[-1]["stop_reason"]

        for thread in (*writers, rotator):
            thread.start()
        try:
            while rotator.is_alive():
                time.sleep(0 if poll() else rng.random() * longest_rest)
        finally:
            stop.set()
            for thread in (*writers, rotator):
                thread.join()
        while poll():
            pass
        searched = Counter(_lines(server.texts(file=file, limit=1000)))
    seen = _lines(x["text"] for result in results for x in result["matches"] if not x.get("partial"))
    on_disk, gaps = _on_disk(logs), sum("gap" in result for result in results)
    return Outcome(
        written.total(),
        len(on_disk),
        len(list(logs.rglob("*.backup"))),
        len(results),
        gaps,
        len(on_disk - set(seen)),
        len(seen) - len(set(seen)),
        sum(a > b for name in WORKERS for a, b in pairwise(n for worker, n in seen if worker == name)),
        # Each true gap needs a line that logrotate destroyed.
        max(gaps - (written.total() - len(on_disk)), 0),
        (searched - Counter(on_disk)).total() + len(on_disk - set(searched)),
    )
