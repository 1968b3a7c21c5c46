"""What lies under the roots, by name, without opening a file."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple

from notes_diag.trust.paths import as_stored
from notes_diag.trust.roots import OutsideRoots, Roots, follow

# Version control's own folders, and the files of a rotation in progress.
IGNORED = frozenset((".git", ".hg", ".svn"))
SCRATCH_PREFIX = ".notes-diag-"
_MOST_NAMES = 16  # for one folder: links to folders that hold links can multiply without end


class Skipped(StrEnum):
    """Why a name was not read, or not in full."""

    NOT_REGULAR = "not a regular file"
    RUNTIME_FILE = "one of the container runtime's own files, not a log"
    # One reason for both, so that it says nothing of what exists outside.
    BAD_LINK = (
        "a link that is broken or leaves the served folders; "
        "to have it read, serve its target's folder too, with another --logs"
    )
    MANY_LINKS = "one of many links to the same folder, and not followed; to read it, name it in `file`"
    MAYBE_ARCHIVE = (
        "named like an archive of a selected log, but it may belong to another; to read it, name it in `file`"
    )
    BINARY = "binary, not text"
    UNKNOWN_BINARY = "binary data of no known kind; if it holds a log, name its encoding in the policy"
    ARCHIVE = "packed in a format that is not read; gzip, zstd, xz, bzip2, zip and tar are"
    UNOPENED = "a zip or tar that was not opened as a folder; to read it, name it in `file`"
    UNPACKING = "in a bundle that there was no time to unpack; call again, and that goes on"
    DAMAGED_BUNDLE = "a damaged or cut-off zip, or one part of a split one; nothing of it was read"
    ENCRYPTED = "encrypted; unpack it with its password, and serve the folder"
    ZIP_METHOD = "zipped by a method that is not read, such as Deflate64; unpack it, and serve the folder"
    TOO_DEEP = "a bundle nested more than three deep; unpack the outer one, and serve the folder"
    MANY_MEMBERS = "a bundle with over 100,000 members; unpack what you need, and serve the folder"
    EXPANDS = "a bundle that expands to over 1 GiB plus 200 times its size, as one made to do harm would"
    NO_ROOM = (
        "no room to unpack it: bundles may take 16 GiB of the temporary folder (TMPDIR), "
        "and half of its free space"
    )
    BUNDLE_LINK = "a link inside a bundle, which is not followed; if the bundle has its target, name that"
    SAME_NAME = "earlier members of its bundle have this name too; to read one, add ~1, ~2 and so on to it"
    UNREADABLE = "could not be read: permission denied or an I/O error"
    VANISHED = "vanished or shrank while it was being read"
    ROTATING = "rotated again and again while it was listed, so a part may be missing; call again"
    DAMAGED = "damaged compressed data; what decodes was read"
    NOT_UTF8 = "not UTF-8, so only its ASCII text can match; name its code page under the policy's encodings"
    NEEDS_MEMORY = "packed with a window over 128 MiB, too large for the memory limit; pack it anew"
    LONG_BATCH = (
        "has a JSON batch that is damaged or over 32 MiB, so not divided; write a record on each line"
    )
    STRAY_BYTES = "UTF-8 with stray bytes in it; mend them, or save it again as UTF-8"
    TOO_LARGE = "larger than a note may be"

    @property
    def is_no_log(self) -> bool:
        """Whether the file is known to hold no log text, so that an answer is complete without it."""
        return self in (Skipped.BINARY, Skipped.NOT_REGULAR, Skipped.RUNTIME_FILE)


class Entry(NamedTuple):
    name: str
    path: str


class Folder(NamedTuple):
    prefix: str  # what the names in it start with
    path: str  # the real path, ending in a slash
    linked: bool  # whether the prefix goes through a link
    version: int | None  # changes when a name in it does
    names: list[str]  # of regular files, and of links to regular files inside a root
    below: list[str]  # the names of folders, and of links to folders inside a root
    links: dict[str, str]  # the real path of each of those names that is a link
    skipped: list[tuple[str, Skipped]]  # by full name; a folder's ends in a slash

    @property
    def files(self) -> Iterator[Entry]:
        return (Entry(name, self.path + name) for name in self.names)

    def unchanged(self) -> bool:
        return _version(self.path) == self.version


def _version(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


def _add_link(roots: Roots, folder: Folder, name: str) -> Skipped | None:
    try:
        target = follow(folder.path + name)
    except OSError:
        return Skipped.BAD_LINK
    if not roots.allows(os.path.join(target, "")):
        discards = os.readlink(folder.path + name) == os.devnull  # by spelling, which lies inside the root
        return Skipped.NOT_REGULAR if discards else Skipped.BAD_LINK
    if not target.startswith(tuple(root.path for root in roots.roots)):  # the link spells the root otherwise
        target = as_stored(target)
    if os.path.isdir(target):
        folder.below.append(name)
        folder.links[name] = os.path.join(target, "")
    elif os.path.isfile(target):
        folder.names.append(name)
        folder.links[name] = target
    else:
        return Skipped.NOT_REGULAR
    return None


def read_folder(roots: Roots, prefix: str, path: str, linked: bool, parent_allowed: bool = False) -> Folder:
    """Raises OutsideRoots for a folder that is not offered. One that is gone is empty."""
    folder = Folder(prefix, path, linked, _version(path), [], [], {}, [])
    try:
        with roots.open_folder(path, parent_allowed) as (descriptor, _), os.scandir(descriptor) as entries:
            for entry in entries:
                name = entry.name
                if name[0] == "." and (name in IGNORED or name.startswith(SCRATCH_PREFIX)):
                    continue
                if entry.is_file(follow_symlinks=False):
                    folder.names.append(name)
                elif entry.is_dir(follow_symlinks=False):
                    folder.below.append(name)
                elif reason := _add_link(roots, folder, name) if entry.is_symlink() else Skipped.NOT_REGULAR:
                    folder.skipped.append((prefix + name, reason))
    except OSError as error:
        if os.path.isdir(path) or not isinstance(error, FileNotFoundError | NotADirectoryError):
            folder.skipped.append((prefix or "./", Skipped.UNREADABLE))
    return folder


def walk(
    roots: Roots, towards: str = "", also: Callable[[str], bool] | None = None, every_name: bool = False
) -> Iterator[Folder]:
    """The folders on the way to the names that start with `towards`, those that hold them, and those
    whose prefix `also` accepts.

    Links to folders come last. One is entered if it leads to something not seen yet, or, with
    `every_name`, to show that under the link's name too. One that leads back to a folder on its
    own route is entered only when `towards` goes through it.
    """
    # The third item is the route: the real folders that were left through a link.
    pending: deque[tuple[str, str, tuple[str, ...], bool]] = deque(
        (root.prefix, root.path, (), False) for root in reversed(roots.roots)
    )
    seen: Counter[str] = Counter()
    while pending:
        prefix, path, route, parent_allowed = pending.pop()
        linked = bool(route)
        on_the_way, inside = towards.startswith(prefix), prefix.startswith(towards)
        if not (on_the_way or inside or (also and also(prefix))):
            continue
        if linked and not on_the_way and seen[path] >= (_MOST_NAMES if every_name else 1):
            if every_name:
                yield Folder(prefix, path, True, _version(path), [], [], {}, [(prefix, Skipped.MANY_LINKS)])
            continue
        try:
            folder = read_folder(roots, prefix, path, linked, parent_allowed)
        except OutsideRoots:
            continue
        seen[path] += inside or (linked and not on_the_way)
        yield folder  # the caller may take names out of `below`
        for name in sorted(folder.below, reverse=True):
            below = f"{prefix}{name}/"
            if not (target := folder.links.get(name)):
                pending.append((below, f"{path}{name}/", route, True))
            elif towards.startswith(below) or not any(each.startswith(target) for each in (*route, path)):
                pending.appendleft((below, target, (*route, path), False))
