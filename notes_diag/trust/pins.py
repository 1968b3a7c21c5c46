"""Digests that tie a decision to the exact thing that was audited."""

import hashlib
import json
import os
import stat
import time
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

MAX_ENTRIES = 10_000
MAX_BYTES = 64 << 20
_AS_IT_IS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)  # Windows has neither

# What a model or a person is shown of a tool. The rest (`_meta`, `execution`, `icons`, unknown keys)
# differs between handshakes, or is dropped by a client's parser.
_TOOL_KEYS = ("name", "title", "description", "inputSchema", "outputSchema")
_ANNOTATION_KEYS = ("title", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


def _digest(entries: Iterable[object]) -> str:
    """The same for the same JSON values, in any order."""
    lines = sorted(json.dumps(entry, sort_keys=True) for entry in entries)
    return "sha256:" + hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _pinned(tool: Mapping[str, Any]) -> list[Any]:
    annotations = tool.get("annotations")
    hints = annotations if isinstance(annotations, Mapping) else {}
    return [*map(tool.get, _TOOL_KEYS), *map(hints.get, _ANNOTATION_KEYS)]


def tool_list_pin(tools: Iterable[Mapping[str, Any]]) -> str:
    """`tools` are as on the wire, with camelCase keys. A key that is null counts as absent."""
    return _digest(map(_pinned, tools))


class Stamp(NamedTuple):
    """Changes whenever a file does: unlike the modification time, `changed` cannot be set back."""

    mode: int
    size: int
    inode: int
    changed: int

    @classmethod
    def of(cls, path: str) -> "Stamp":
        status = os.lstat(path)
        return cls(status.st_mode, status.st_size, status.st_ino, status.st_ctime_ns)


def stamps(folder: str) -> dict[str, Stamp]:
    """Everything under a folder but git's own store, by path. No link is followed."""
    found: dict[str, Stamp] = {}
    pending = [folder]
    for parent in pending:
        for path in (os.path.join(parent, name) for name in os.listdir(parent) if name != ".git"):
            found[path] = Stamp.of(path)
            if len(found) > MAX_ENTRIES:
                raise OSError("too many files to pin")
            if stat.S_ISDIR(found[path].mode):
                pending.append(path)
    if sum(stamp.size for stamp in found.values()) > MAX_BYTES:
        raise OSError("too large to pin")
    return found


@lru_cache(maxsize=MAX_ENTRIES)
def _content(path: str, stamp: Stamp) -> str:
    if stat.S_ISLNK(stamp.mode):
        return f"link to {os.readlink(path)}"
    if not stat.S_ISREG(stamp.mode):
        return "special"
    with open(os.open(path, _AS_IT_IS), "rb") as file:
        return hashlib.sha256(file.read(stamp.size + 1)).hexdigest()


def skill_pin(folder: str, files: Mapping[str, Stamp] | None = None) -> str | None:
    """Of the names and bytes in a skill, wherever it lies. None if they cannot all be read."""
    start = len(os.path.join(folder, ""))
    # A second write within one tick of the file system's clock would leave the stamp as it was.
    settled = time.time_ns() - 2 * 10**9
    try:
        return _digest(
            [
                path[start:].replace(os.sep, "/"),
                (_content if stamp.changed < settled else _content.__wrapped__)(path, stamp),
            ]
            for path, stamp in (files or stamps(folder)).items()
            if not stat.S_ISDIR(stamp.mode)
        )
    except OSError:
        return None
