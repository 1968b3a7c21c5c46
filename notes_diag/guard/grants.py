"""What a person has allowed in advance: one file for each grant, so that two writers never meet.

A grant's modification time is its seal: a digest of its bytes, name and inode. Damage breaks the seal, and
so does a tool that writes, edits or copies files, since none of those chooses the time.
"""

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Sequence
from typing import NamedTuple

from notes_diag.trust.policy import Policy
from notes_diag.trust.policy.guard import Only
from notes_diag.trust.state import read_private, remove_private, state_names, write_private

VERSION = 1
LONGEST_SECONDS = 8 * 3600
_FOLDER = "grants"


class Grant(NamedTuple):
    id: str
    policy: str  # the file's real path
    digest: str  # of what the file said
    purpose: str
    since: float
    until: float
    action: str  # a connected tool's offered name, or READ
    only: Only
    glob: str = ""  # what may be read,
    sinks: Sequence[str] = ()  # and where that may go

    @property
    def is_in_force(self) -> bool:
        return self.since <= time.time() < self.until <= self.since + LONGEST_SECONDS


def _seal(name: str, data: bytes, status: os.stat_result) -> int:
    """In even seconds, which every file system can keep."""
    digest = hashlib.sha256(f"{name} {status.st_ino} ".encode() + data).digest()
    return int.from_bytes(digest[:4]) // 8 * 2


def _load(name: str) -> Grant | None:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        data, status = read_private(_FOLDER, name)
        if status.st_mtime == _seal(name, data, status):
            fields = json.loads(data)
            return Grant(**fields) if fields.pop("v") == VERSION else None
    return None


def stored() -> dict[str, Grant | None]:
    """By id. None stands for a file that is damaged or of another version, and grants nothing."""
    try:
        return {name: _load(name) for name in state_names(_FOLDER)}
    except OSError:
        return {}


def in_force(policy: Policy, action: str) -> list[Grant]:
    """Read afresh each time, so that a running server sees a new grant, and a revoked one, at once."""
    wanted = policy.path, policy.digest, action
    return [x for x in stored().values() if x and (x.policy, x.digest, x.action) == wanted and x.is_in_force]


def save(grant: Grant) -> None:
    def seal(descriptor: int, data: bytes) -> None:
        moment = _seal(grant.id, data, os.fstat(descriptor))
        os.utime(descriptor, (moment, moment))

    for name, old in stored().items():
        if old and old.until <= time.time():
            revoke(name)
    write_private(_FOLDER, grant.id, {"v": VERSION, **grant._asdict()}, seal)


def revoke(name: str) -> None:
    remove_private(_FOLDER, name)
