"""The folder that holds plans, grants, requests for approval and the audit trail."""

import contextlib
import json
import os
from collections.abc import Callable, Mapping

_MOST_BYTES = 4 << 20


def state_folder() -> str:
    """Where state lives; it may not exist yet. A relative XDG_STATE_HOME is ignored, as its spec says."""
    base = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(base):
        base = os.path.expanduser("~/.local/state")
    return os.path.join(base, "notes-diag")


def private_folder(*parts: str) -> str:
    """A folder under the state folder, made if missing, that only this user can enter."""
    top = state_folder()
    folder = os.path.join(top, *parts)
    os.makedirs(top, mode=0o700, exist_ok=True)
    if os.stat(top).st_mode & 0o077:
        os.chmod(top, 0o700)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    return folder


def write_private(
    folder: str,
    name: str,
    fields: Mapping[str, object],
    prepare: Callable[[int, bytes], None] = lambda descriptor, data: None,
) -> None:
    """Write a JSON file under the state folder. Another process sees all of it or none, even after a crash.

    `prepare` gets the file once it is written, before it has its name.
    """
    import tempfile

    place, data = private_folder(folder), json.dumps(fields).encode()
    descriptor, draft = tempfile.mkstemp(dir=place, prefix=".")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            prepare(descriptor, data)
            os.fsync(descriptor)
        os.rename(draft, os.path.join(place, name))
    except OSError:
        os.unlink(draft)
        raise
    _sync(place)


def _sync(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def state_names(folder: str) -> list[str]:
    """Without the drafts that a crash may have left."""
    try:
        return [name for name in os.listdir(os.path.join(state_folder(), folder)) if name[0] != "."]
    except FileNotFoundError:
        return []


def read_private(folder: str, name: str) -> tuple[bytes, os.stat_result]:
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    descriptor = os.open(os.path.join(state_folder(), folder, name), flags)
    try:
        status = os.fstat(descriptor)
        return os.read(descriptor, min(status.st_size, _MOST_BYTES)), status
    finally:
        os.close(descriptor)


def remove_private(folder: str, name: str) -> None:
    """A crash does not bring it back."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(os.path.join(state_folder(), folder, name))
        _sync(os.path.join(state_folder(), folder))
