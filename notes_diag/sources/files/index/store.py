"""The index's files: a folder for each log, private to the user. Any of them may be missing or damaged."""

import marshal
import os
import sys
import time
from collections.abc import Callable, Container
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any

import stringzilla as sz

from notes_diag.trust import masking

MAX_BYTES = 2 << 30
ENTRY, OWNER, _MASKING = "entry", "owner", "masking"
_ORPHAN_SECONDS = 600  # a blob that no entry names may be one that another process is about to name


def cache_folder() -> str:
    base = os.environ.get("XDG_CACHE_HOME", "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "notes-diag")


def is_private(folder: str) -> bool:
    """Make it if need be. Someone else's folder could hold entries made to mislead."""
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        status = os.stat(folder)
        if status.st_uid == os.geteuid() and status.st_mode & 0o077:
            os.chmod(folder, 0o700)
    except OSError:
        return False
    return status.st_uid == os.geteuid()


def name_for(*parts: object) -> str:
    text = repr(parts).encode(errors="backslashreplace")
    return f"{sz.hash(text):016x}{sz.hash(text, 1):016x}"


def new_blob_name() -> str:
    """Names sort by age."""
    return f"{time.time_ns() >> 20:012x}{os.urandom(6).hex()}"


def digest(data: bytes) -> int:
    return int(sz.hash(data))


def _seal(path: str, data: bytes) -> bytes:
    """Binds the data to its place too, so that no file can stand in for another."""
    return int(sz.hash(data, sz.hash("/".join(path.split("/")[-2:])) >> 1)).to_bytes(8)


def sealed(data: bytes, path: str) -> bytes:
    return _seal(path, data) + data


def pack(value: object) -> bytes:
    return marshal.dumps(value)  # type: ignore[arg-type]


def write_bytes(path: str, data: bytes) -> bool:
    """Whole or not at all."""
    draft = f"{path}.{os.urandom(6).hex()}"
    try:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
        os.replace(draft, path)
    except OSError:
        with suppress(OSError):
            os.unlink(draft)
        return False
    return True


def write(path: str, data: bytes) -> bool:
    return write_bytes(path, sealed(data, path))


def read(path: str) -> Any:
    """What was packed and written there, or None."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            seal, data = file.read(8), file.readall()
    except OSError:
        return None
    return marshal.loads(data) if data and seal == _seal(path, data) else None


def sweep(folder: str, named: Container[str], dropped: Container[str]) -> None:
    """Remove an entry's blobs that it no longer names."""
    with suppress(OSError):
        for file in list(os.scandir(folder)):
            if file.name not in (ENTRY, OWNER) and file.name not in named:
                with suppress(OSError):
                    if file.name in dropped or file.stat().st_mtime < time.time() - _ORPHAN_SECONDS:
                        os.unlink(file.path)


def folders(cache: str) -> list[str]:
    """Of all logs."""
    with suppress(OSError), os.scandir(cache) as found:
        return [each.path for each in found if len(each.name) == 32 and each.is_dir(follow_symlinks=False)]
    return []


def remove(folder: str) -> None:
    import shutil

    shutil.rmtree(folder, ignore_errors=True)


def trim(cache: str, most: int) -> int:
    """Remove the least recently used logs' folders until the rest fit. Returns the size of those."""
    used = []
    for folder in [*folders(cache), f"{cache}/{_MASKING}"]:
        with suppress(OSError):
            used.append((os.stat(folder).st_mtime, sum(x.stat().st_size for x in os.scandir(folder)), folder))
    size = sum(own for _, own, _ in used)
    for _, own, folder in sorted(used):
        if size > most or not most:
            remove(folder)
            size -= own
    return size


def keep_masking_in(cache: str) -> None:
    """Let every process start with masking's compiled patterns. They depend on the processor too."""

    def kept(make: Callable[[], bytes]) -> bytes:
        import fcntl

        import hyperscan

        key = name_for(code_version(), hyperscan.__version__, os.uname(), sz.__capabilities__)
        with ExitStack() as stack:
            folder = f"{cache}/{_MASKING}"
            with suppress(OSError):  # so that of workers that start together only one compiles
                os.makedirs(folder, 0o700, exist_ok=True)
                stack.callback(os.close, lock := os.open(folder, os.O_RDONLY))
                fcntl.flock(lock, fcntl.LOCK_EX)
            made_for, data = read(path := f"{folder}/compiled") or ("", b"")
            if made_for != key:
                write(path, pack((key, data := make())))
        return bytes(data)

    masking.keep_compiled(kept)


@cache
def code_version() -> str:
    """Changes with any of the code that decides how a line is read or an entry is laid out."""
    import notes_diag

    package, digests = os.path.dirname(notes_diag.__file__), []
    for part in ("records", "evaluate", "query", "trust/masking", "sources/files"):
        for folder, below, names in os.walk(f"{package}/{part}"):
            below[:] = sorted(each for each in below if each != "__pycache__")
            for name in sorted(names):
                with open(f"{folder}/{name}", "rb", buffering=0) as file:
                    digests.append(sz.hash(file.read()))
    return name_for(notes_diag.__version__, sys.version_info[:2], sys.byteorder, sz.__version__, digests)
