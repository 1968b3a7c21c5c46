"""A scratch folder, the programs that run in it, and the copy of their logs that is kept."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

HERE = Path(__file__).parent
RECORDED = HERE / "recorded"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(port):
    for _ in range(600):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise TimeoutError(f"nothing listens on port {port}")


class Stage(ExitStack):
    programs = HERE / "programs"
    stop_signal = signal.SIGINT

    def __init__(self, folder=None):
        super().__init__()
        self.folder = folder

    def __enter__(self):
        super().__enter__()
        self.folder = self.folder or Path(self.enter_context(tempfile.TemporaryDirectory()))
        shutil.copytree(self.programs, self.folder, dirs_exist_ok=True)
        self.folder.chmod(0o755)
        self.logs = self.folder / "logs"
        self.logs.mkdir()
        # Nothing else of the caller's environment can end up in a log.
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "LANG": "C.UTF-8", "TZ": "UTC"}
        self.env |= {"PYTHONUNBUFFERED": "1", "DOTNET_CLI_TELEMETRY_OPTOUT": "1"}
        return self

    def run(self, command, **options):
        options = {"check": True, "stdout": subprocess.PIPE, "cwd": self.folder, "env": self.env} | options
        return subprocess.run(command, shell=isinstance(command, str), **options)

    def start(self, log, *command, port=None, user=None, **env):
        """Both streams go to the log, as under a supervisor."""
        with open(self.logs / log, "ab") as output:
            process = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                env=self.env | {name: str(value) for name, value in env.items()},
                user=user,
                start_new_session=True,
            )
        self.callback(_stop, process, self.stop_signal)
        if port:
            wait_for(port)
        return process

    def keep(self, name, truth):
        """Called while the programs still run, so that no log ends with a shutdown."""
        target = RECORDED / name
        shutil.rmtree(target, ignore_errors=True)
        for log in filter(Path.is_file, self.logs.rglob("*")):
            copy = target / log.relative_to(self.folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(self._anonymous(log.read_bytes()))
        (target / "truth.json").write_text(json.dumps(truth, indent=1) + "\n")

    def _anonymous(self, text):
        places = {str(self.folder): "/srv/shop", sys.prefix: "/srv/venv", sys.base_prefix: "/usr"}
        for program in filter(None, map(shutil.which, ("go", "ruby", "php", "nginx", "redis-server"))):
            places.setdefault(str(Path(program).parent.parent), "/usr")
        for place in sorted(places.keys() - {"/"}, key=len, reverse=True):
            text = text.replace(place.encode(), places[place].encode())
        return re.sub(rb"\b%s\b" % re.escape(socket.gethostname().encode()), b"shop-1", text)


def _stop(process, stop_signal):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, stop_signal)
    process.wait()
