"""One spelling for each path. A Mac's or Windows' disk opens `Logs/app.log` as `LOGS/App.log` too."""

import os
import re
import sys
from contextlib import suppress
from functools import lru_cache


def fold(text: str) -> str:
    """The same for all spellings that differ only in letter case or Unicode form."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    return normalize("NFC", normalize("NFD", text).casefold())


def path_of(descriptor: int) -> str:
    """Where an open file is. macOS spells that as it is stored, and Linux as somebody once asked for it."""
    if sys.platform == "darwin":
        import fcntl  # Windows has none, and the audit of skills imports this module there

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).partition(b"\0")[0])
    return os.readlink(f"/proc/self/fd/{descriptor}")


@lru_cache(32)
def _names_in(folder: str, _version: tuple[int, int]) -> frozenset[str]:
    return frozenset(os.listdir(folder))


def _stored_name(folder: str, name: str) -> str:
    if name.isascii() and (name.swapcase() == name or not os.path.lexists(folder + name.swapcase())):
        return name  # it has no other spelling here
    with suppress(OSError, ValueError):
        status = os.stat(folder)
        if name in _names_in(folder, (status.st_ino, status.st_ctime_ns)):
            return name
        status, listed = os.lstat(folder + name), os.listdir(folder)
        alike = [each for each in listed if fold(each) == fold(name)]
        if len(alike) != 1:  # the file system has rules of its own, as for Windows' RUNBOO~1
            alike = [each for each in alike or listed if os.path.samestat(os.lstat(folder + each), status)]
        if alike and name not in listed:
            return alike[0]
    return name


def as_stored(path: str) -> str:
    """An absolute path, with each name spelled as its folder lists it. What does not exist stays as it is."""
    stored = ""
    for name in path.split("/")[1:]:
        stored += "/" + _stored_name(f"{stored}/", name)
    return stored


def real_path(path: str) -> str:
    real = os.path.realpath(path)
    if sys.platform == "darwin":  # /System/Volumes/Data/Users is /Users, though neither is a link
        with suppress(OSError):
            descriptor = os.open(real, os.O_RDONLY | os.O_DIRECTORY)
            try:
                real = path_of(descriptor)
            finally:
                os.close(descriptor)
    return as_stored(real)


def split_glob(glob: str) -> tuple[str, str]:
    """The folder that it names before any wildcard, and the rest: `/var/log` and `app*/out.log`."""
    folder = os.path.dirname(re.split(r"[*?[]", glob)[0])
    return folder, glob[len(folder) :].lstrip("/")


def real_folder(path: str) -> str:
    """It ends in a slash."""
    return os.path.join(real_path(path), "")
