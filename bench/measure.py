"""Timing a server over real stdio, a command, and the memory of both."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from notes_diag.audit.wire import Wire

COMMAND = [sys.executable, "-m", "notes_diag"]


def _command_of(checkout: Path | None) -> list[str]:
    """Another version may need other libraries, so it runs in its own venv."""
    return [str(checkout / ".venv/bin/python"), *COMMAND[1:]] if checkout else COMMAND


def timed(action: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = action()
    return (time.perf_counter() - start) * 1000, result


def median_of(runs: int, action: Callable[[], tuple[float, Any]]) -> tuple[float, Any]:
    results = [action() for _ in range(runs)]
    return statistics.median(ms for ms, _ in results), results[-1][1]


def run(command: list[str], cwd: Path | None = None, **environment: str) -> tuple[float, str]:
    done = timed(
        lambda: subprocess.run(
            command,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            cwd=cwd,
            env=os.environ | environment,
            check=False,
        )
    )
    if done[1].returncode > 1:
        raise SystemExit(f"{command[0]} failed: {done[1].stderr.decode()}")
    return done[0], done[1].stdout.decode()


def as_flags(arguments: dict[str, Any]) -> list[str]:
    names = {name: f"--{name.replace('_', '-')}" for name in arguments}
    return [names[name] if value is True else f"{names[name]}={value}" for name, value in arguments.items()]


def evict(folder: Path) -> None:
    """Drop the folder's files from the page cache."""
    for path in (path for path in folder.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class Processes:
    """A process and its descendants, as /proc shows them."""

    def __init__(self, pid: int) -> None:
        self._path = Path(f"/proc/{pid}")

    def children(self) -> list[int]:
        return [int(pid) for task in self._path.glob("task/*/children") for pid in task.read_text().split()]

    def megabytes(self, field: str = "VmHWM") -> float:
        """Summed over the processes, so pages that they share count more than once."""
        own = int((self._path / "status").read_text().partition(f"{field}:")[2].split()[0]) * 1024 / 1e6
        return own + sum(Processes(pid).megabytes(field) for pid in self.children())

    def descriptors(self) -> int:
        return len(os.listdir(self._path / "fd")) + sum(
            Processes(pid).descriptors() for pid in self.children()
        )


class Server(Processes):
    def __init__(self, wire: Wire) -> None:
        super().__init__(wire.process.pid)
        self.wire = wire

    def call(self, tool: str, arguments: dict[str, Any]) -> tuple[float, dict[str, Any]]:
        ms, reply = timed(lambda: self.wire.call(tool, arguments))
        if reply.failed:
            raise SystemExit(f"{tool} failed: {reply.text}")
        return ms, reply.data


@contextmanager
def server(
    folder: Path, cache: Path | None = None, checkout: Path | None = None, before: Sequence[str] = ()
) -> Iterator[Server]:
    """With no `cache`, its index starts empty. `checkout` is another version's, and `before` a wrapper."""
    with tempfile.TemporaryDirectory() as state:
        environment = os.environ | {
            "XDG_STATE_HOME": state,
            "XDG_CACHE_HOME": str(cache or state),
            "TZ": "UTC",
        }
        command = [
            *before,
            "env",
            "-C",
            str(checkout or "."),
            *_command_of(checkout),
            "serve",
            "--logs",
            str(folder),
        ]
        with Wire(command, env=environment, timeout=600) as wire:
            wire.open()
            wire.tools()
            yield Server(wire)


def command_line(*words: str, cache: Path | None = None, checkout: Path | None = None) -> tuple[float, str]:
    """With no `cache`, its index starts empty."""
    with tempfile.TemporaryDirectory() as empty:
        return run([*_command_of(checkout), *words], checkout, XDG_CACHE_HOME=str(cache or empty), TZ="UTC")


class Table:
    """Printed as Markdown, a row at a time. A row whose answer differs from its peer's fails the run."""

    wrong = 0

    def __init__(self, *columns: str) -> None:
        print(f"\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")

    def row(self, *cells: object, equal: bool = True) -> None:
        shown = [
            f"{cell:,.{1 if cell < 20 else 0}f}" if isinstance(cell, float) else str(cell) for cell in cells
        ]
        Table.wrong += not equal
        print(f"| {' | '.join(shown)} |{'' if equal else ' ANSWERS DIFFER'}", flush=True)


def beside(ours: float, theirs: float) -> str:
    return f"{ours:,.{1 if ours < 20 else 0}f} ({theirs / ours:.{1 if theirs / ours >= 0.95 else 2}f}x)"
