"""Walk a skill's folder without leaving it, and without reading more than the limits allow."""

import os
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from notes_diag.audit.skill.signs import Act, Finding
from notes_diag.audit.text import Unreadable, read_bytes

MANIFEST = "SKILL.md"
MAX_ENTRIES = 10_000
MAX_TOTAL_BYTES = 32 * 1024 * 1024
MAX_SECONDS = 15


@dataclass(frozen=True)
class File:
    """`data` is None when a finding says why the file was not read."""

    name: str
    size: int
    executable: bool = False
    data: bytes | None = None


def walk(root: Path) -> Iterator[File | Finding]:
    """Shallow files come first, so that bulk deeper down cannot push them past a limit."""
    deadline = time.monotonic() + MAX_SECONDS
    entries = size = 0
    folders = deque([""])
    while folders:
        folder = folders.popleft()
        try:
            names = sorted(os.listdir(root / folder), key=lambda name: (name != MANIFEST, name))
        except OSError as error:
            yield Finding(folder or ".", 0, Act.UNREAD, f"cannot be listed: {error.strerror}")
            continue
        for name in (folder + name for name in names):
            entries += 1
            if limit := _limit_passed(entries, size, deadline):
                yield Finding(name, 0, Act.UNREAD, f"the audit stopped here, at its limit of {limit}")
                return
            path = root / name
            if os.path.islink(path):
                yield from _link(root, name)
            elif not os.path.isdir(path):
                for item in _file(path, name):
                    size += len(item.data or b"") if isinstance(item, File) else 0
                    yield item
            elif path.name == ".git":
                yield Finding(name, 0, Act.UNREAD, "a git store; audit and install a copy without it")
            else:
                folders.append(name + "/")


def _limit_passed(entries: int, size: int, deadline: float) -> str | None:
    limits = (
        (entries > MAX_ENTRIES, f"{MAX_ENTRIES:,} files"),
        (size > MAX_TOTAL_BYTES, f"{MAX_TOTAL_BYTES:,} bytes"),
        (time.monotonic() > deadline, f"{MAX_SECONDS} seconds"),
    )
    return next((limit for passed, limit in limits if passed), None)


def _link(root: Path, name: str) -> Iterator[File | Finding]:
    target = Path(os.path.realpath(root / name))
    if not target.is_relative_to(root):
        yield File(name, 0)
        yield Finding(name, 0, Act.LINK, f"points to {os.readlink(root / name)}; not followed")
    elif not os.path.isdir(target):
        # Read again under this name: `run.py -> notes.txt` makes Python of a note.
        yield from _file(target, name)


def _file(path: Path, name: str) -> Iterator[File | Finding]:
    size = 0
    try:
        status = path.stat()
        size = status.st_size
        data = read_bytes(path)
    except (Unreadable, OSError) as error:
        yield File(name, size)
        cause = f"cannot be opened: {error.strerror}" if isinstance(error, OSError) else str(error)
        yield Finding(name, 0, Act.UNREAD, cause)
    else:
        yield File(name, size, bool(status.st_mode & 0o111), data)
