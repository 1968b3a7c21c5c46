"""Path confinement: the only code that opens a log or a note."""

import fcntl
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from notes_diag.trust.policy import SetupError
from notes_diag.trust.refusal import Refusal
from notes_diag.trust.skills import Skills

_FLAGS = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY


class OutsideRoots(Refusal):
    code = "outside_roots"
    gate = "permissions"
    message = (
        "That path leads outside the served folders, or to something the policy does not offer. "
        "Use a name from log_list or note_list."
    )


class NotRegular(OSError):
    """A folder, FIFO, socket or device."""


class Root(NamedTuple):
    prefix: str  # what names under it start with: its label and a slash, or nothing if it is alone
    path: str  # the real path, ending in a slash


def is_inside(path: str, folders: Iterable[str]) -> bool:
    real = os.path.join(os.path.realpath(path), "")
    return any(real.startswith(os.path.join(os.path.realpath(folder), "")) for folder in folders)


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def _labels(paths: Sequence[str]) -> list[str]:
    """Each folder's own name; where two share one, their parents' names go in front, then a number."""
    names = [os.path.basename(path) or "root" for path in paths]
    wider = [
        f"{os.path.basename(os.path.dirname(path))}-{name}" if names.count(name) > 1 else name
        for path, name in zip(paths, names, strict=True)
    ]
    return [f"{name}-{n}" if wider.count(name) > 1 else name for n, name in enumerate(wider, 1)]


class Roots:
    """The served folders of one kind: "logs" or "notes"."""

    def __init__(self, kind: str, folders: Sequence[str], skills: Skills | None = None) -> None:
        given: dict[str, str] = {}
        for number, folder in enumerate(folders, 1):
            try:
                os.scandir(folder).close()
            except OSError as error:
                raise SetupError(
                    f"{kind} folder number {number} cannot be served: {error.strerror}. "
                    f"--{kind} and the policy's `{kind}` take folders that exist and can be read"
                ) from None
            given.setdefault(os.path.join(os.path.realpath(folder), ""), os.path.abspath(folder))
        prefixes = [f"{label}/" for label in _labels(list(given.values()))] if len(given) > 1 else [""]
        self.roots = [Root(prefix, path) for prefix, path in zip(prefixes, given, strict=False)]
        self._paths = tuple(given)
        self._skills = skills

    def allows(self, real_path: str) -> bool:
        return real_path.startswith(self._paths) and not (self._skills and self._skills.hides(real_path))

    def locate(self, name: str) -> str | None:
        """The path that a name stands for, whether or not it exists; None if no root has that label."""
        check_relative(name)
        for root in self.roots:
            if name.startswith(root.prefix):
                path = root.path + name[len(root.prefix) :]
                if not self.allows(os.path.join(os.path.realpath(path), "")):
                    raise OutsideRoots
                return path
        return None

    def open(self, path: str) -> tuple[int, os.stat_result]:
        """Open for reading, and judge what was really opened: a path can change after any check."""
        descriptor = os.open(path, _FLAGS)
        try:
            if not self.allows(_path_of(descriptor)):
                raise OutsideRoots
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise NotRegular
        except BaseException:
            os.close(descriptor)
            raise
        return descriptor, status

    def read_small(self, folder: str, names: Iterable[str], most: int) -> Iterator[tuple[str, bytes]]:
        """The content of those of a folder's own regular files that have at most `most` bytes.

        Only the folder's descriptor needs judging, since no link is followed from it.
        """
        parent = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            if not self.allows(os.path.join(_path_of(parent), "")):
                raise OutsideRoots
            for name in names:
                descriptor = os.open(name, _FLAGS | os.O_NOFOLLOW, dir_fd=parent)
                try:
                    status = os.fstat(descriptor)
                    if stat.S_ISREG(status.st_mode) and status.st_size <= most:
                        data = os.read(descriptor, status.st_size + 1)
                        if len(data) == status.st_size:
                            yield name, data
                finally:
                    os.close(descriptor)
        finally:
            os.close(parent)


def check_relative(name: str) -> None:
    """Refuse by spelling alone, so that the answer says nothing about what exists outside."""
    if name.startswith("/") or ".." in name.split("/") or "\0" in name:
        raise OutsideRoots
