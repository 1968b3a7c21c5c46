"""One file of a log, and the log. There may be 100,000 of each, so both are kept small."""

import os
import struct
from typing import NamedTuple

import stringzilla as sz

Fields = tuple[tuple[str, str], ...]

COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zstd")
NOT_READ = (".zip", ".lz4", ".lzo", ".lzma", ".7z", ".Z", ".br")
_STATUS = struct.Struct("QQqdq")
STATUS_BYTES = _STATUS.size


class Stretch(NamedTuple):
    """Where the bytes of a bundle's member lie."""

    bundle: "Generation"  # the one on disk
    spool: str  # the path of the file that they were unpacked to; empty if they lie in the bundle itself
    start: int


class Site(NamedTuple):
    """What the files of one folder usually share."""

    folder: str  # the real path, ending in a slash
    fields: Fields = ()
    encoding: str = ""
    file: str = ""  # the name on disk, where another is shown
    stretch: Stretch | None = None  # for a member of a bundle


def status_of(path: str) -> bytes:
    now = os.stat(path)
    return _STATUS.pack(now.st_dev, now.st_ino, now.st_size, now.st_mtime, now.st_ctime_ns)


def member_status(bundle: "Generation", name: str, size: int, modified: float) -> bytes:
    """A member keeps its inode for as long as its bundle does, and has changed whenever that has."""
    inode = sz.hash(bundle.inode.to_bytes(8) + os.fsencode(name)) >> 1
    return _STATUS.pack(bundle.device, inode, size, modified, bundle.changed)


class Generation(NamedTuple):
    """One file of a log, as it was when its folder was listed."""

    name: str
    site: Site
    status: bytes  # from `status_of`: as five numbers it would take twice the memory
    live: bool

    @property
    def path(self) -> str:
        return self.site.folder + (self.site.file or self.name.rpartition("/")[2])

    @property
    def start(self) -> int:
        """The offset of its first byte in the file that holds it."""
        return self.site.stretch.start if self.site.stretch else 0

    @property
    def is_compressed(self) -> bool:
        """By its name. A Reader goes by its first bytes."""
        return self.name.endswith(COMPRESSED)

    @property
    def encoding(self) -> str:
        """From the policy; empty for UTF-8."""
        return self.site.encoding

    @property
    def fields(self) -> Fields:
        """What its path says of every record, such as the container."""
        return self.site.fields

    @property
    def version(self) -> tuple[int, int, int, float, int]:
        """The same only while nothing has happened to the file."""
        return _STATUS.unpack(self.status)

    @property
    def identity(self) -> tuple[int, int]:
        return self.version[:2]

    @property
    def device(self) -> int:
        return self.version[0]

    @property
    def inode(self) -> int:
        return self.version[1]

    @property
    def size(self) -> int:
        return self.version[2]

    @property
    def modified(self) -> float:
        return self.version[3]

    @property
    def changed(self) -> int:
        return self.version[4]


# A bundle's member in few bytes: its name, start and size, and another of its folder by which to open it.
Span = tuple[str, int, int, Generation]
Files = list[str] | list[Span]  # of one folder: their names on disk, or the members of a bundle


class Log:
    """Its name is that of its live file, or the name that its dated files share without their dates."""

    __slots__ = ("_files", "name", "picked")

    def __init__(self, name: str, generations: list[Generation], picked: frozenset[str] | None) -> None:
        self.name = name
        self.picked = picked  # the generations selected by their own names; None for all of them
        self._files = generations[0] if len(generations) == 1 else generations  # most logs need no list

    @property
    def generations(self) -> list[Generation]:
        """Oldest first."""
        return self._files if isinstance(self._files, list) else [self._files]

    def selected(self) -> list[Generation]:
        return [each for each in self.generations if self.picked is None or each.name in self.picked]
