"""Record the incidents of truths.toml side by side, each in private namespaces. See ../README.md."""

import http.client
import json
import math
import os
import random
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import time
import tomllib
from collections import Counter
from pathlib import Path

from tests.captures.incidents import _stamp
from tests.captures.stage import HERE, Stage
from tests.captures.staging.scenes import SCENES

STAGED = HERE / "staged"
TRUTHS = tomllib.loads((HERE / "staging/truths.toml").read_text())
SECONDS = 330
SPEED = float(os.environ.get("SPEED", 1))  # above 1 for a rehearsal
PRIVATE = ["unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
AGENTS = [
    "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/131.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148",
    "okhttp/4.12.0",
]
STRAYS = ["/favicon.ico", "/robots.txt", "/apple-touch-icon.png", "/sitemap.xml", "/api/v0/status"]
CALM_ALERTS = ["Synthetic check: latency briefly above threshold", "Support: a few customers saw errors"]


class Set(Stage):
    programs = HERE / "staging/programs"
    stop_signal = signal.SIGKILL

    def __init__(self, name):
        super().__init__(Path("/srv", name))
        self.name, self.truths, self.jobs, self.seen = name, TRUTHS[name], [], Counter()

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def at(self, second, action):
        self.jobs.append((second, action))

    def fault(self, begin, undo, nth=0):
        self.at(self.truths[nth]["onset"], begin)
        self.at(self.truths[nth]["end"], undo)

    def flag(self, name):
        """A fault in a program's own code, which is on while this file exists."""
        self.fault((self.folder / name).touch, (self.folder / name).unlink)

    def every(self, seconds, action):
        for second in range(seconds // 2, SECONDS, seconds):
            self.at(second, action)

    def traffic(self, port, rate, mix, since=0, until=SECONDS, **choices):
        """Random arrivals at a rate that swells and ebbs. A `{name}` in a request is one of `choices`."""
        rng, second = random.Random(f"{self.name} {since}"), since
        if not since:
            mix = mix | {"GET {stray}": sum(mix.values()) / 30}
        while (second := second + rng.expovariate(rate * (1 + math.sin(second / 37) / 6))) < until:
            values = {name: rng.choice(among) for name, among in (choices | {"stray": STRAYS}).items()}
            [request] = rng.choices(list(mix), list(mix.values()))
            asked = (port, request.format(id=rng.randrange(1000, 9999), **values), rng.randrange(2, 90))
            self.at(second, lambda asked=asked: self.ask(*asked))

    def ask(self, port, request, client=1):
        """A request is a method, a path, and any number of header:value."""
        method, path, *headers = request.split()
        headers = dict(header.split(":") for header in headers)
        headers["User-Agent"] = AGENTS[client % 4] if client > 1 else "health-check/1.0"
        source = (f"127.0.{client % 5}.{client}", 0)
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30, source_address=source)
        try:
            connection.request(method, path, headers=headers)
            reply = connection.getresponse()
            reply.read()
            self.seen[reply.status] += 1
        except (OSError, http.client.HTTPException) as error:
            self.seen[type(error).__name__] += 1
        connection.close()

    def play(self):
        zero = math.ceil(time.time()) + 3
        for second, action in sorted(self.jobs, key=lambda job: job[0]):
            time.sleep(max(zero + second / SPEED - time.time(), 0))
            threading.Thread(target=action, daemon=True).start()
        time.sleep(1)
        return zero

    def pack(self):
        with tarfile.open(STAGED / f"{self.name}.tar.xz", "w:xz", format=tarfile.GNU_FORMAT) as archive:
            for log in sorted(self.logs.iterdir()):
                if log.stat().st_size:
                    archive.add(log, log.name)

    def rows(self, zero):
        first, last = min(row["onset"] for row in self.truths), max(row["end"] for row in self.truths)
        calm = [first - 55 if first else last + 50, SECONDS - 50]
        rows = [{"since": row["onset"], "until": row["end"]} | row for row in self.truths]
        for since, alert in zip(calm, CALM_ALERTS, strict=True):
            rows.append({"name": "calm", "since": since, "until": since + 45, "alert": alert})
        for row in sorted(rows, key=lambda row: row["since"]):
            times = {key: _stamp(zero + row[key]) for key in ("since", "until", "onset", "end") if key in row}
            yield {"archive": f"{self.name}.tar.xz", "name": row["name"]} | row | times


def record(name):
    subprocess.run(f"ip link set lo up && hostname {name}-1", shell=True, check=True)
    shutil.rmtree(Path("/srv", name), ignore_errors=True)
    with Set(name) as stage:
        stage.env |= {key: os.environ[key] for key in ("NODE_PATH", "GOCACHE")}
        SCENES[name](stage)
        zero = stage.play()
        stage.pack()
    print(name, dict(stage.seen), file=sys.stderr)
    print(json.dumps(list(stage.rows(zero))))


def record_all(names):
    command = [*PRIVATE, sys.executable, "-m", __spec__.name]
    running = [subprocess.Popen([*command, name], stdout=subprocess.PIPE) for name in names]
    rows = [row for process in running for row in json.loads(process.communicate()[0] or "[]")]
    truth, new = STAGED / "truth.json", {row["archive"] for row in rows}
    if truth.exists():
        rows += [row for row in json.loads(truth.read_text()) if row["archive"] not in new]
    truth.write_text(json.dumps(sorted(rows, key=lambda row: row["archive"]), indent=1) + "\n")
    return any(process.returncode for process in running)


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(SCENES):
        sys.exit(f"Name some of: {', '.join(SCENES)}")
    sys.exit(record(sys.argv[1]) if os.getpid() == 1 else record_all(sys.argv[1:] or SCENES))
