"""Calls to sinks that wait for a yes, and the files through which `notes-diag approve` gives one.

The server writes ID.asked, which holds the question. A yes renames it to ID.approved, and the server
uses the yes up by deleting that. Each counts for ten minutes from its modification time. Only the
server that asked knows which arguments an id stands for, so a yes is of no use on another connection.

The server keeps the file open and locked. So a question with no lock is a dead server's, and a yes that is
another file, or lacks the mode that `approve` gives it, was made by a tool.
"""

import contextlib
import fcntl
import json
import os
import secrets
import stat
import subprocess
import time
from typing import Any, NamedTuple

from notes_diag.guard.refusals import NoState, QuestionExpired
from notes_diag.rotation.plan import LIFETIME, still_valid
from notes_diag.trust.state import state_folder, state_names, write_private

VERSION = 1
MOST_WAITING = 100
_FOLDER = "requests"
_APPROVED_MODE = 0o400
# Waits until its stdin ends, which happens however this process dies, and then removes the questions.
_SWEEPER = 'trap "" TERM HUP INT; read line; rm -f "$0"*'


class Request(NamedTuple):
    id: str
    expires: float


class Asked(NamedTuple):
    id: str
    tool: str
    question: str


def _path(name: str = "") -> str:
    return os.path.join(state_folder(), _FOLDER, name)


def _fresh(name: str) -> bool:
    try:
        return still_valid(os.stat(_path(name)).st_mtime)
    except OSError:
        return False


def _remove(name: str) -> bool:
    try:
        os.unlink(_path(name))
    except OSError:
        return False
    return True


def _is_held(name: str) -> bool:
    with contextlib.suppress(OSError), open(_path(name)) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _sweep() -> list[str]:
    """Remove what has expired or lost its server, as in a power cut. Returns the other names."""
    try:
        names = state_names(_FOLDER)
    except OSError:
        return []
    live = [name for name in names if _fresh(name) and _is_held(name)]
    for name in {*names} - {*live}:
        _remove(name)
    return live


def withdraw(request_id: str) -> None:
    for kind in ("asked", "approved"):
        _remove(f"{request_id}.{kind}")


def waiting() -> list[Asked]:
    """The questions of this user's servers that can still be answered."""
    found = []
    for name in sorted(name for name in _sweep() if name.endswith(".asked")):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError), open(_path(name)) as file:
            fields = json.load(file)
            if fields["v"] == VERSION:
                found.append(Asked(name.partition(".")[0], fields["tool"], fields["question"]))
    return found


def approve(request_id: str) -> None:
    asked = f"{request_id}.asked"
    if not (_fresh(asked) and _is_held(asked)):
        raise QuestionExpired
    try:
        os.utime(_path(asked))
        os.chmod(_path(asked), _APPROVED_MODE)
        os.rename(_path(asked), _path(f"{request_id}.approved"))
    except OSError:
        raise QuestionExpired from None


class Pending:
    """One connection's requests, each for one tool and exactly one set of arguments."""

    def __init__(self) -> None:
        self._requests: dict[str, Request] = {}
        self._files: dict[str, int] = {}  # the locked descriptor of each question on disk, by id
        self._prefix = secrets.token_hex(4)  # of all its ids
        self._sweeper: subprocess.Popen[bytes] | None = None

    @staticmethod
    def key(tool: str, arguments: dict[str, Any]) -> str:
        return json.dumps([tool, arguments], sort_keys=True)

    def use_approval(self, key: str) -> bool:
        """Whether a yes was given in a terminal. If so, it is now used up."""
        if key not in self._requests or (file := self._files.get(self._requests[key].id)) is None:
            return False
        name = f"{self._requests[key].id}.approved"
        approved = stat.S_IMODE(os.fstat(file).st_mode) == _APPROVED_MODE and _fresh(name) and _remove(name)
        if approved:
            self.close(key)
        return approved

    def open(self, key: str) -> Request:
        if key in self._requests and time.time() >= self._requests[key].expires:
            self.close(key)
        if key not in self._requests:
            if len(self._requests) >= MOST_WAITING:
                self.close(next(iter(self._requests)))
            self._requests[key] = Request(self._prefix + secrets.token_hex(4), time.time() + LIFETIME)
        return self._requests[key]

    def leave_for_terminal(self, key: str, tool: str, question: str) -> str:
        """The id to give to `notes-diag approve`."""
        _sweep()
        request = self.open(key)

        def hold(descriptor: int, _: bytes) -> None:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            self._let_go(request.id)
            self._files[request.id] = os.dup(descriptor)

        try:
            self._sweeper = self._sweeper or subprocess.Popen(
                ["/bin/sh", "-c", _SWEEPER, _path(self._prefix)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": os.defpath},
                process_group=0,
            )
            fields = {"v": VERSION, "tool": tool, "question": question}
            write_private(_FOLDER, f"{request.id}.asked", fields, hold)
        except OSError:
            raise NoState from None
        self._requests[key] = request._replace(expires=time.time() + LIFETIME)
        return request.id

    def _let_go(self, request_id: str) -> None:
        if request_id in self._files:
            os.close(self._files.pop(request_id))

    def close(self, key: str) -> None:
        if request := self._requests.pop(key, None):
            withdraw(request.id)
            self._let_go(request.id)

    def close_all(self) -> None:
        if self._sweeper:
            self._sweeper.communicate()
