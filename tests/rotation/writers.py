"""Live writers of numbered lines, in the four ways that programs treat their log, and a count of losses."""

import gzip
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager

KINDS = {
    "append": "keeps its descriptor, O_APPEND",
    "offset": "keeps its descriptor, no O_APPEND",
    "reopen": "reopens on each write",
    "signal": "reopens on SIGHUP",
}


def write(kind, path, pause):
    signals = {signal.SIGHUP, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    flags = os.O_WRONLY | os.O_CREAT | (0 if kind == "offset" else os.O_APPEND)
    log = os.open(path, flags, 0o644)
    print("ready", flush=True)
    count, received = 0, None
    while received != signal.SIGTERM:
        if kind == "reopen" or (kind == "signal" and received):
            os.close(log)
            log = os.open(path, flags, 0o644)
        os.write(log, b"line %d\n" % count)
        count += 1
        time.sleep(pause)
        pending = signal.sigpending() & signals
        received = signal.sigwait(pending) if pending else None
    print(count)


class Writer:
    """Use it in a `with` block; afterwards `written` is the number of lines that it wrote."""

    def __init__(self, kind, path, pause=0.0005):
        command = [sys.executable, __file__, kind, str(path), str(pause)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        self.process.stdout.readline()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.written = int(self.process.communicate()[0])

    def hang_up(self):
        self.process.send_signal(signal.SIGHUP)


@contextmanager
def on_one_core():
    """Processes started inside share a core, where each is interrupted in the middle of the other's work."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def lines_in(folder):
    for path in folder.glob("app.log*"):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        yield from data.replace(b"\0", b"").decode().splitlines()


def lost_and_doubled(lines, written):
    found, wanted = Counter(lines), Counter(f"line {number}" for number in range(written))
    return (wanted - found).total(), (found - wanted).total()


if __name__ == "__main__":
    write(sys.argv[1], sys.argv[2], float(sys.argv[3]))
