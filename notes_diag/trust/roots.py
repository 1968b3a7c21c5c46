"""Path confinement: the only code that opens a log or a note."""

import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from notes_diag.trust.paths import as_stored, path_of, real_folder, real_path
from notes_diag.trust.policy import SetupError
from notes_diag.trust.refusal import Refusal
from notes_diag.trust.skills import Skills, is_skill

_FLAGS = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY
_DEEP = 32  # folders
_DEEP_SECONDS = 2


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
    return real_folder(path).startswith(tuple(map(real_folder, folders)))


def follow(link: str) -> str:
    """The real path of what a link leads to. Raises if there is nothing."""
    if sys.platform == "darwin":
        os.stat(link)
        return real_path(link)
    descriptor = os.open(link, os.O_PATH)  # opens nothing, and is one step however deep the link lies
    try:
        return path_of(descriptor)
    finally:
        os.close(descriptor)


@lru_cache(1)
def _skill_above(_period: float) -> dict[str, bool]:
    """For each folder looked at in this period, whether it or one above it is a skill."""
    return {}


def _may_lie_in_a_skill(path: str) -> bool:
    """Looking at every folder above every file is too slow in a very deep tree, so there the files share it.

    A skill made a moment ago is still not listed, since a walk looks at each folder afresh.
    """
    if path.count("/") < _DEEP:
        return True
    known, unknown = _skill_above(time.monotonic() // _DEEP_SECONDS), []
    folder = path.rpartition("/")[0]
    while folder and folder not in known:
        unknown.append(folder)
        folder = folder.rpartition("/")[0]
    found = known.get(folder, False)
    for folder in reversed(unknown):
        known[folder] = found = found or is_skill(folder)
    return found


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
            given.setdefault(real_folder(folder), os.path.abspath(folder))
        prefixes = [f"{label}/" for label in _labels(list(given.values()))] if len(given) > 1 else [""]
        self.roots = [Root(prefix, path) for prefix, path in zip(prefixes, given, strict=False)]
        self._paths = tuple(given)
        self._skills = skills

    def allows(self, real: str) -> bool:
        inside = real.startswith(self._paths) or as_stored(real).startswith(self._paths)
        return inside and not (self._skills and _may_lie_in_a_skill(real) and self._skills.hides(real))

    def locate(self, name: str) -> str | None:
        """The path that a name stands for, whether or not it exists; None if no root has that label."""
        check_relative(name)
        for root in self.roots:
            if name.startswith(root.prefix):
                path = root.path + name[len(root.prefix) :]
                if not self.allows(os.path.join(os.path.realpath(path), "")):
                    raise OutsideRoots
                return as_stored(path)
        return None

    def open(self, path: str) -> tuple[int, os.stat_result]:
        """Open for reading, and judge what was really opened: a path can change after any check."""
        descriptor = os.open(path, _FLAGS)
        try:
            if not self.allows(path_of(descriptor)):
                raise OutsideRoots
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise NotRegular
        except BaseException:
            os.close(descriptor)
            raise
        return descriptor, status

    @contextmanager
    def open_folder(self, path: str, parent_allowed: bool = False) -> Iterator[tuple[int, str]]:
        """A folder's descriptor and real path. `path` and the real path end in a slash.

        With `parent_allowed`, the folders above need no second look, which would make a deep walk quadratic.
        """
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            real = os.path.join(path_of(descriptor), "")
            inherits = parent_allowed and real == path
            hidden = self._skills and is_skill(real) and self._skills.hides(real)
            if hidden or not (inherits or self.allows(real)):
                raise OutsideRoots
            yield descriptor, real
        finally:
            os.close(descriptor)

    def read_small(self, folder: str, names: Iterable[str], most: int) -> Iterator[tuple[str, bytes]]:
        """The content of those of a folder's own regular files that have at most `most` bytes.

        Only the folder's descriptor needs judging, since no link is followed from it.
        """
        flags = _FLAGS | os.O_NOFOLLOW
        with self.open_folder(folder) as (parent, _):
            for name in names:
                descriptor = os.open(name, flags, dir_fd=parent)
                try:
                    status = os.fstat(descriptor)
                    size = status.st_size
                    if size > most or not stat.S_ISREG(status.st_mode):
                        continue
                    data = os.read(descriptor, size + 1)
                finally:
                    os.close(descriptor)
                if len(data) == size:
                    yield name, data


def check_relative(name: str) -> None:
    """Refuse by spelling alone, so that the answer says nothing about what exists outside."""
    if name.startswith("/") or ".." in name.split("/") or "\0" in name:
        raise OutsideRoots
