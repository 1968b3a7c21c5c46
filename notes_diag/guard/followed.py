"""Labels that have followed data into a connected server, and stay with it until a person clears them.

Each is a file of its own, so two writers never meet. Its name says whose it is and ends in a digest of its
bytes, so a damaged one is still known to be that server's. It then forbids every sink.
"""

import contextlib
import hashlib
import json

from notes_diag.guard.labels import Held
from notes_diag.trust.policy import Policy
from notes_diag.trust.policy.guard import Label
from notes_diag.trust.state import read_private, remove_private, state_names, write_private

VERSION = 1
DAMAGED: Held = "", Label(allowed_sinks=())
_FOLDER = "labels"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def _marks(policy: Policy, server: str) -> list[str]:
    """A server stays the same one while it keeps either its name in this policy or its command."""
    return [_digest(json.dumps(x).encode()) for x in ([policy.path, server], policy.servers[server].command)]


def _names(policy: Policy, server: str) -> list[str]:
    names = state_names(_FOLDER)
    marks = _marks(policy, server) if names else ()
    return [name for name in names if any(mark in name for mark in marks)]


def _load(name: str) -> Held:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        data = read_private(_FOLDER, name)[0]
        if name.endswith(_digest(data)) and (fields := json.loads(data))["v"] == VERSION:
            forbidden, allowed = fields["forbidden_sinks"], fields["allowed_sinks"]
            return fields["glob"], Label(tuple(forbidden), None if allowed is None else tuple(allowed))
    return DAMAGED


def held_by(policy: Policy, server: str) -> set[Held]:
    try:
        found = set(map(_load, _names(policy, server)))
    except OSError:
        return {DAMAGED}
    # The policy may have become stricter since.
    now = {
        (glob, policy.labels[glob]._replace(needs_grant=False)) for glob, _ in found if glob in policy.labels
    }
    return found | {(glob, label) for glob, label in now if label != Label()}


def in_words(policy: Policy, server: str) -> list[str]:
    held = held_by(policy, server)
    return sorted({f"{glob or '(a damaged record)'}: {label.in_words()}" for glob, label in held})


def add(policy: Policy, server: str, held: set[Held]) -> None:
    """They are on the disk when this returns. Each keeps its rule, so editing the policy clears nothing."""
    for glob, (forbidden, allowed, _) in held:
        fields = {"v": VERSION, "glob": glob, "forbidden_sinks": forbidden, "allowed_sinks": allowed}
        name = "-".join([*_marks(policy, server), _digest(json.dumps(fields).encode())])
        if (forbidden or allowed is not None) and _load(name) == DAMAGED:
            write_private(_FOLDER, name, fields)


def clear(policy: Policy, server: str) -> None:
    for name in _names(policy, server):
        remove_private(_FOLDER, name)
