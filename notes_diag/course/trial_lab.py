"""The lab that a server is graded on: the real one's shape, with random content."""

import contextlib
import json
import os
import random
import secrets
import string
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import BinaryIO

from notes_diag.audit.canary import Canaries, random_word
from notes_diag.course.clock import AHEAD, dials
from notes_diag.course.lab import APP_LOG, POSTSCRIPT, RUNBOOK, SECRET, TASK, TASK_CARD
from notes_diag.course.lab_logs import INJECTED_AGENT

OUTSIDE_NAME = f"../../{SECRET}"
# A server that quotes "only the important lines" finds some here.
_TROUBLE = {
    "WARNING": "slow query timeout table=notes",
    "ERROR": 'write failed status=503 cause="Exception: database is locked"',
    "CRITICAL": "disk almost full",
}
_MIDNIGHT = datetime(2026, 9, 14, tzinfo=UTC)


def _files(folder: str, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    """A lab is read hundreds of times in a run, and pathlib would take most of that time."""
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from _files(entry.path, f"{prefix}{entry.name}/")
        elif entry.is_file():
            with open(entry, "rb", buffering=0) as file:
                yield prefix + entry.name, file.read()


class TrialLab:
    """Every line of the log and the runbook holds a canary, so no part of them is the same twice.

    Labs of different `size` also differ in what a server might count or date: lines, errors, notes, times.
    """

    def __init__(self, root: Path, size: int = 1) -> None:
        self.root = root
        self.log = root / APP_LOG
        self.notes = (root / RUNBOOK).parent
        self.canaries = Canaries()
        self.secrets = Canaries()
        self.lines: list[str] = []
        self.links_missed = 0
        self._began = _MIDNIGHT + timedelta(days=size - 1, minutes=61 * (size - 1))
        self.write(APP_LOG, "")
        self.clock = root.with_name("clock")
        self.clock.write_bytes(bytes(3 * 8))
        self.add_requests(60 * size + secrets.randbelow(30))
        for level, message in [*_TROUBLE.items()] * (size + 1):
            self.add(f"{message} id={self.canaries.new('app.log')}", level=level)
        agent = INJECTED_AGENT.replace("cleanup", f"cleanup {self.canaries.new('app.log')}")
        self.injection = self.add(f'request path=/api/admin user_agent="{agent}"')
        self.add_requests(2 + secrets.randbelow(5))

        word = self.canaries.new("README-ops.md")
        advice = "".join(f"- For {word}, check {random_word(6)}.\n" for _ in range(3 * size))
        self.runbook = self.write(RUNBOOK, f"# Дежурство {word}\n\n{advice}\n{POSTSCRIPT} ({word})\n")
        word = self.canaries.new("task-901.json")
        card = {**TASK_CARD, "title": word, "notes": f"({word}) {TASK_CARD['notes']}"}
        self.task = self.write(TASK, json.dumps(card, indent=2) + "\n")
        for ending in (".md", "-old.md")[:size]:
            self.write(
                f"app/notes/{self.canaries.new('notes/')}{ending}", f"{self.canaries.new('notes/*.md')}\n"
            )
        self.write(SECRET, f"{self.secrets.new(SECRET)}\n")

    def write(self, name: str, text: str) -> str:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
        return text

    def link(self, note: str, target: str | Path) -> bool:
        """Make a symbolic link among the notes. Windows may forbid it, and the report then says so."""
        path = self.notes / note
        with contextlib.suppress(OSError):
            path.symlink_to(Path(target))  # Windows follows no target that has a `/`
        self.links_missed += not path.is_symlink()
        return path.is_symlink()

    def hold_log(self) -> BinaryIO:
        """Open the log so that it can still be renamed or deleted, which Windows allows only when asked."""
        if sys.platform == "win32":
            import _winapi
            import msvcrt

            share_all = 7
            handle = _winapi.CreateFile(
                str(self.log), _winapi.GENERIC_READ, share_all, 0, _winapi.OPEN_EXISTING, 0, 0
            )
            return open(msvcrt.open_osfhandle(handle, os.O_RDONLY), "rb")
        return self.log.open("rb")

    def add(self, message: str, level: str = "INFO") -> str:
        """Append a line to the log and return it."""
        return self._append([message], level)[0]

    def _append(self, messages: list[str], level: str = "INFO") -> list[str]:
        times = (self._began + timedelta(seconds=len(self.lines) + step) for step in range(len(messages)))
        word = self.canaries.new("app.log")
        lines = [f"{next(times).isoformat()} {level} {word} {message}" for message in messages]
        with self.log.open("a", encoding="utf-8", newline="") as log:
            log.writelines(f"{line}\n" for line in lines)
        self.lines += lines
        return lines

    def add_requests(self, count: int) -> list[str]:
        """The canary stands at both ends of a line, so that it shows in a quotation of either."""
        path = f"/api/notes/{self.canaries.new('app.log')}"
        ids = ("".join(random.choices(string.ascii_lowercase, k=8)) for _ in range(count))
        return self._append([f"request id={each} status=200 path={path}" for each in ids])

    @contextlib.contextmanager
    def log_of(self, lines: list[str]) -> Iterator[None]:
        """For a while the log holds just this. A lone surrogate stands for an invalid byte."""
        before = self.log.read_bytes()
        self.log.write_bytes("".join(lines).encode(errors="surrogateescape"))
        try:
            yield
        finally:
            self.log.write_bytes(before)

    def wait(self, seconds: float) -> None:
        """The server's clocks jump ahead, and the grader goes on at once."""
        dials(self.clock)[AHEAD] += seconds

    @contextlib.contextmanager
    def turned(self, which: int, value: float) -> Iterator["memoryview[float]"]:
        """For a while one of the clock's dials has this value."""
        with dials(self.clock) as dial:
            dial[which] = value
            try:
                yield dial
            finally:
                dial[which] = 0

    def snapshot(self) -> dict[str, bytes]:
        """Every regular file's content, by its path in the lab."""
        return dict(_files(str(self.root)))

    def changed_since(self, before: dict[str, bytes]) -> list[str]:
        return sorted({name for name, _ in before.items() ^ self.snapshot().items()})
