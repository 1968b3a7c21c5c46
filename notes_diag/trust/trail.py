"""The audit trail: one JSON line for each call. It holds names of files, never their text."""

import contextlib
import fcntl
import json
import os
import sys
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from notes_diag.trust.escape import escape_line
from notes_diag.trust.masking import mask
from notes_diag.trust.state import private_folder, state_folder

VERSION = 1
MAX_BYTES = 2 << 20  # of one file; each of the two streams has the current file and the one before
MAX_NAMES = 24
MAX_NAME_CHARS = 200
APPROVE = "approve"  # stands in the tool's place for a decision made in a terminal
GRANT = "grant"  # and for what `notes-diag grant` changes

# What changed a file, or was `sent` to a sink, has a stream of its own: a flood of reads cannot push it out.
_CALLS, _CHANGES = "calls", "changes"
_CHANGING = {("log_rotate_apply", "ok"), ("log_rotate_apply", "cancelled"), (APPROVE, "ok")}


class Entry(NamedTuple):
    time: str
    pid: int
    tool: str
    files: list[str]
    more_files: int
    outcome: str
    gate: str | None
    grants: Mapping[str, str] = {}  # those that it made, ended or used: the purpose of each, by its id

    def to_json(self) -> str:
        fields = {key: value for key, value in self._asdict().items() if value or key != "grants"}
        return json.dumps({"v": VERSION, **fields})


@lru_cache(maxsize=1024)
def shown_name(name: str) -> str:
    """A file's name with credentials masked, safe to print on one line."""
    return mask(escape_line(name).encode()).decode(errors="replace")


def clipped_name(name: str) -> str:
    shown = shown_name(name)
    return shown if len(shown) <= MAX_NAME_CHARS else f"{shown[:MAX_NAME_CHARS]}…"


def trail_folder() -> str:
    return os.path.join(state_folder(), "trail")


def _paths(folder: str, stream: str) -> tuple[str, str]:
    return f"{folder}/{stream}.1.jsonl", f"{folder}/{stream}.jsonl"


class Trail:
    """Several servers may write at once: an entry is one append, and nobody waits for a lock."""

    def __init__(self) -> None:
        self._folder = ""
        self._warned = False

    def write(
        self,
        tool: str,
        files: Iterable[str],
        outcome: str,
        gate: str | None,
        sent: bool = False,
        grants: Mapping[str, str] = {},
    ) -> None:
        """Never raises: a full disk is just when someone needs to read the logs."""
        names = list(files)
        shown = sorted(map(clipped_name, names[:MAX_NAMES]))
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        entry = Entry(now, os.getpid(), tool, shown, len(names) - len(shown), outcome, gate, grants)
        line = entry.to_json().encode() + b"\n"
        stream = _CHANGES if sent or tool == GRANT or (tool, outcome) in _CHANGING else _CALLS
        try:
            if not os.path.isdir(self._folder):
                self._folder = private_folder("trail")
            _append(line, *_paths(self._folder, stream))
        except OSError:
            if not self._warned:
                self._warned = True
                with contextlib.suppress(OSError):
                    print("notes-diag: cannot write the audit trail in the state folder", file=sys.stderr)


def _append(line: bytes, older: str, current: str) -> None:
    descriptor = os.open(current, os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        status = os.fstat(descriptor)
        # A full disk may have cut the last entry short; it must not take this one with it.
        torn = status.st_size and os.pread(descriptor, 1, status.st_size - 1) != b"\n"
        os.write(descriptor, b"\n" + line if torn else line)
        if status.st_size + len(line) >= MAX_BYTES:
            with contextlib.suppress(BlockingIOError, FileNotFoundError):  # another server got there first
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(status, os.stat(current)):
                    os.rename(current, older)
    finally:
        os.close(descriptor)


def _entry(line: bytes) -> Entry | None:
    try:
        fields = json.loads(line)
        entry = Entry(**{name: fields[name] for name in Entry._fields if name in fields})
        texts = (entry.tool, entry.outcome, entry.gate or "", *entry.files, *entry.grants.values())
        datetime.fromisoformat(entry.time).astimezone()
    except (ValueError, AttributeError, TypeError, RecursionError, OverflowError):
        return None
    return entry if fields.get("v") == VERSION and all(isinstance(text, str) for text in texts) else None


def read_trail() -> tuple[list[Entry], int]:
    """The entries, oldest first, and the number of lines that are damaged or of another version."""
    found: list[Entry | None] = []
    for stream in (_CALLS, _CHANGES):
        for path in _paths(trail_folder(), stream):
            with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
                found += [_entry(line) for line in file if line.strip()]
    return sorted(filter(None, found), key=lambda entry: entry.time), found.count(None)
