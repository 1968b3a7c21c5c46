"""Write records into a real journal, cluster and container engine. bench/sources.py uses this too."""

import itertools
import json
import os
import shutil
import struct
import subprocess
import urllib.request
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

JOURNAL_REMOTE = "/lib/systemd/systemd-journal-remote"
CLUSTER_VARIABLE = "NOTES_DIAG_TEST_OPENSEARCH"
PODMAN_VARIABLE = "NOTES_DIAG_TEST_PODMAN"
DOCKER_VARIABLE = "NOTES_DIAG_TEST_DOCKER"
START = datetime(2026, 3, 1, 12, tzinfo=UTC)
PRIORITIES = {"fatal": 2, "error": 3, "warning": 4, "info": 6, "debug": 7}


def at(seconds):
    return START + timedelta(seconds=seconds)


def stamp(seconds):
    return at(seconds).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def has_journal():
    return bool(shutil.which("journalctl")) and os.path.exists(JOURNAL_REMOTE)


class Journal:
    def __init__(self, folder):
        self.folder = folder
        self._boot = uuid.uuid4().hex
        self._uptime = itertools.count(1)

    def write(self, entries, file="system.journal"):
        """Each entry is the seconds after START, and its fields; a list repeats a field."""
        command = [JOURNAL_REMOTE, "--split-mode=none", f"--output={self.folder}/{file}", "-"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as writer:
            writer.stdin.writelines(self._export(*entry) for entry in entries)
        assert writer.returncode == 0

    def _export(self, seconds, fields):
        micros = round(START.timestamp() * 1e6) + round(seconds * 1e6)
        head = f"__REALTIME_TIMESTAMP={micros}\n__MONOTONIC_TIMESTAMP={next(self._uptime)}\n"
        parts = [f"{head}_BOOT_ID={self._boot}\n".encode()]
        for name, values in fields.items():
            for value in values if isinstance(values, list) else [values]:
                data = value if isinstance(value, bytes) else str(value).encode()
                parts.append(name.encode() + b"\n" + struct.pack("<Q", len(data)) + data + b"\n")
        return b"".join(parts) + b"\n"


class Cluster:
    """Every index gets the same random prefix, and `drop` removes them all."""

    def __init__(self, url):
        self.url = url
        self.prefix = f"t{uuid.uuid4().hex[:8]}-"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def send(self, method, path, body=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(
            f"{self.url}/{path}", data, {"content-type": "application/json"}, method=method
        )
        with self._opener.open(request, timeout=600) as reply:
            return json.load(reply)

    def create(self, name, shards=1, properties=None, mappings=None, **settings):
        settings |= {"number_of_shards": shards, "number_of_replicas": 0}
        body = {"settings": settings, "mappings": {"properties": properties or {}} | (mappings or {})}
        self.send("PUT", self.prefix + name, body)

    def write(self, name, documents, refresh=True):
        lines = "".join(f'{{"create":{{}}}}\n{json.dumps(each)}\n' for each in documents)
        reply = self.send("POST", f"{self.prefix}{name}/_bulk?refresh={json.dumps(refresh)}", lines.encode())
        assert not reply["errors"], reply["items"][0]

    def selector(self, name):
        return f"opensearch:{self.prefix}{name}"

    def drop(self):
        self.send("DELETE", f"{self.prefix}*")


class Containers:
    """A throwaway one of .ci/services. Every container gets the same random prefix."""

    program = ""

    def __init__(self, home, folder):
        self.home, self.folder = Path(home), folder
        self.prefix = f"t{uuid.uuid4().hex[:8]}-"
        self._made = set()

    def environment(self, program=""):
        """One in which the product finds only that program, and reaches only this engine through it."""
        program = program or self.program
        folder = self.folder / f"{program}-bin"
        if not folder.exists():
            folder.mkdir()
            (folder / program).symlink_to(self.home / "bin" / program)
        return {
            "PATH": str(folder),
            "DOCKER_HOST": f"unix://{self.home}/engine.sock",
            "DOCKER_CONTEXT": "",
            "DOCKER_CONFIG": str(folder),
        }

    def send(self, *arguments):
        command = [self.home / "bin" / self.program, *arguments]
        return subprocess.run(
            command, env=self.environment(), check=True, capture_output=True, text=True
        ).stdout

    def run(self, name, script, *options, verb="run", logs=True):
        self._made.add(self.prefix + name)
        options = [*options, "--network", "none", *["--log-driver", "none"] * (not logs)]
        command = ["/bin/busybox", "sh", "-c", script]
        self.send(verb, "--name", self.prefix + name, *options, *self._options(name, logs), *command)

    def write(self, name, lines):
        """Add to the file that the engine reads a container's log from, which is how a test chooses times.

        Each line is the seconds after START, the text, and perhaps "stderr F" or "stdout P".
        """
        if self.prefix + name not in self._made:
            self.run(name, "true", verb="create")
        with self.log(name).open("a", encoding="utf-8") as log:
            for seconds, text, *kind in lines:
                log.write(self._stored(f"{at(seconds):%FT%T.%f}000", text, kind[0] if kind else "stdout F"))

    def selector(self, name):
        return f"docker:{self.prefix}{name}"

    def drop(self):
        if self._made:
            self.send("rm", "--force", *self._AT_ONCE, *self._made)
        self._made.clear()


class Podman(Containers):
    program, variable = "podman", PODMAN_VARIABLE
    _AT_ONCE = ("--time", "0")

    def log(self, name):
        return self.folder / f"{name}.log"

    def _options(self, name, logs):
        cgroup = "/" + (self.home / "cgroup").read_text().strip()
        logging = ["--log-driver", "k8s-file", "--log-opt", f"path={self.log(name)}"] * logs
        return [
            *logging,
            "--cgroups",
            "no-conmon",
            "--cgroup-parent",
            cgroup,
            "--rootfs",
            self.home / "rootfs",
        ]

    def _stored(self, time, text, kind):
        return f"{time}+00:00 {kind} {text}\n"


class Docker(Containers):
    program, variable = "docker", DOCKER_VARIABLE
    _AT_ONCE = ()

    def log(self, name):
        container = self.send("inspect", "--format={{.Id}}", self.prefix + name).strip()
        return self.home / "data/containers" / container / f"{container}-json.log"

    def _options(self, _name, _logs):
        return ["busybox"]

    def _stored(self, time, text, kind):
        entry = {"log": text + "\n" * kind.endswith("F"), "stream": kind[:-2], "time": time + "Z"}
        return json.dumps(entry, separators=(",", ":")) + "\n"
