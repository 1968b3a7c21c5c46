"""A generation's bytes by offset: straight from the file, or through a decompressor."""

import codecs
import errno
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import stringzilla as sz

from notes_diag.query.work import OutOfTime
from notes_diag.records.lines import ends_lines_in_cr
from notes_diag.sources.files.io import unpacker as unpacking
from notes_diag.sources.files.io.generation import Files, Generation
from notes_diag.sources.files.io.unpacker import Changed, Unpacker
from notes_diag.trust.roots import NotRegular, OutsideRoots, Roots
from notes_diag.trust.walk import Skipped

END = 1 << 62  # past the end of any file; an archive's end is unknown until it is reached
PRINT_BYTES = 4096
HELD_BYTES = 1 << 16  # a file up to this size is read at once, and can still be read when it is closed
_CHUNK = 1 << 18
_GLANCE, _STRIDE = 1 << 10, 1 << 20


class Head(NamedTuple):
    origin: int  # where the text starts
    data: bytes


class Fingerprint(NamedTuple):
    """A log's first bytes tell it apart after a rename, a copy or compression; inodes get reused."""

    origin: int
    length: int
    digest: int

    @classmethod
    def of(cls, head: Head) -> "Fingerprint":
        return cls(head.origin, len(head.data), sz.hash(head.data))

    def fits(self, head: Head) -> bool:
        return head.origin == self.origin and sz.hash(head.data[: self.length]) == self.digest


class Ending(NamedTuple):
    length: int
    last_line: int  # where an unfinished last line starts; the length if there is none


class Reader:
    """Offsets count bytes after decompression; in a UTF-16 file, bytes of its UTF-8 form."""

    def __init__(
        self, roots: Roots, generation: Generation, stop: Callable[[], bool] = bool, roomy: bool = False
    ) -> None:
        """`stop` is asked between long reads, which then raise OutOfTime. See NeedsRoom for `roomy`."""
        self.generation, self._stop = generation, stop
        self.encoding = generation.encoding  # of what `read` returns
        self.end = generation.size
        self._roomy, self._ends_in_cr = roomy, False
        self._unpacker: Unpacker | None = None
        self._paused_as: object = None
        self._descriptor = open_generation(roots, generation)
        self._start = generation.start
        try:
            self._held = self.stored(0, self.end if self.end <= HELD_BYTES else PRINT_BYTES)
            self._first = self._held[:PRINT_BYTES]
            wide = self.encoding if self.encoding.startswith(("utf-16", "utf-32")) else ""
            if wide or self._first.startswith(unpacking.MAGIC):
                self._use(Unpacker(unpacking.decompressor_for(self._first), self._start, self.end, wide))
            self.sequential = self._unpacker is not None
            self.compressed = bool(self._unpacker and self._unpacker.compressed)
            self.origin, self.head = self._find_text()
            if ends_lines_in_cr(self.head):
                self._ends_in_cr = True
                self.origin, self.head = self._find_text()
            self.encoding = "" if self._unpacker and self._unpacker.wide else self.encoding
        except BaseException:
            self.close()
            raise

    def check(self) -> None:
        if self._stop():
            raise OutOfTime

    def _use(self, unpacker: Unpacker) -> None:
        if self._unpacker:
            self._unpacker.close()
        self._unpacker, unpacker.descriptor = unpacker, self._descriptor
        self.end = END if unpacker.end is None else unpacker.end

    def resume(self) -> None:
        """Take over from an earlier reader of this archive, and leave the same to a later one."""
        if self._unpacker:
            self._paused_as = self.generation.status, self.generation.encoding, self._first
            if earlier := unpacking.resume(self._paused_as):
                self._use(earlier)

    @property
    def trouble(self) -> Skipped | None:
        """Why an archive ended early."""
        return self._unpacker.trouble if self._unpacker and self.end < END else None

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._paused_as = None if kind else self._paused_as
        self.close()

    def close(self) -> None:
        if self._unpacker:
            self._unpacker.wait()
        os.close(self._descriptor)
        if self._unpacker and self._paused_as and self._unpacker.is_worth_keeping:
            unpacking.pause(self._paused_as, self._unpacker)
        elif self._unpacker:
            self._unpacker.close()

    def read(self, lo: int, hi: int) -> bytes:
        """Short only at the end of the text. If CR alone ends its lines, an LF stands for each."""
        data = self._read(lo, hi)
        return data.replace(b"\r", b"\n") if self._ends_in_cr else data

    def _read(self, lo: int, hi: int) -> bytes:
        hi = min(hi, self.end)
        if hi <= lo:
            return b""
        if self._unpacker:
            data = self._unpacker.read(lo, hi, self.check, self._roomy)
            self.end = END if self._unpacker.end is None else self._unpacker.end
            return data
        data = (
            self._held[lo:hi]
            if hi <= len(self._held)
            else os.pread(self._descriptor, hi - lo, self._start + lo)
        )
        if len(data) < hi - lo:
            raise Changed
        return data

    def next_line(self, at: int) -> int:
        """Where the line after the byte at this offset starts, or the end."""
        size = _GLANCE
        while data := self.read(at, at + size):
            if (found := data.find(b"\n")) >= 0:
                return at + found + 1
            at, size = at + len(data), min(size * 16, _STRIDE)
            self.check()
        return self.end

    def last_line(self) -> int:
        """Where the last line starts if it is unfinished; otherwise the end, which must be known."""
        end, size = self.end, _GLANCE
        while end > self.origin:
            start = max(self.origin, end - size)
            if (found := self.read(start, end).rfind(b"\n")) >= 0:
                return start + found + 1
            end, size = start, min(size * 16, _STRIDE)
        return end

    def ending(self) -> Ending:
        last, end = self.last_line(), self.end
        is_padding = last < end and self.read(end - 1, end) == b"\0" == self.read(last, last + 1)
        return Ending(last if is_padding else end, last)

    def stored(self, lo: int, hi: int) -> bytes:
        """Bytes as they are on disk, with no decompressing or decoding."""
        return os.pread(self._descriptor, min(hi, self.generation.size) - lo, self._start + lo)

    def fingerprint(self) -> Fingerprint:
        return Fingerprint.of(Head(self.origin, self.head))

    def has(self, known: Fingerprint | None) -> bool:
        """Whether it starts as it did. Of a file that was empty or never read, nothing is known."""
        return not (known and known.length) or known.fits(Head(self.origin, self.head))

    def confirm(self) -> None:
        """Raise if the file was truncated and written again since it was opened."""
        if len(self._held) == self.generation.size:
            return
        same = self.stored(0, len(self._first)) == self._first
        if not same or (
            not self.sequential and self.origin and self._find_text() != (self.origin, self.head)
        ):
            raise Changed

    def _find_text(self) -> tuple[int, bytes]:
        """Pass over a BOM, and the NULs that copytruncate leaves before a writer's next line."""
        origin = 0
        head = self.read(0, PRINT_BYTES) if self.sequential else self._first
        if head.startswith(codecs.BOM_UTF8):
            origin = len(codecs.BOM_UTF8)
        elif not head.startswith(b"\0"):
            return 0, head
        while True:
            origin = self._after_hole(origin)
            data = self.read(origin, origin + _CHUNK)
            text = data.lstrip(b"\0") if sz.bytesum(data) else b""
            origin += len(data) - len(text)
            if text or not data:
                return origin, self.read(origin, origin + PRINT_BYTES)
            self.check()

    def _after_hole(self, offset: int) -> int:
        if self.sequential:
            return offset
        try:
            return min(os.lseek(self._descriptor, self._start + offset, os.SEEK_DATA) - self._start, self.end)
        except OSError as error:
            return self.end if error.errno == errno.ENXIO else offset  # ENXIO: only a hole is left


def read_small(roots: Roots, folder: str, files: Files, most: int) -> Iterator[tuple[str, bytes]]:
    """The name and stored bytes of each of a folder's files that has at most so many."""
    members = [each for each in files if not isinstance(each, str)]
    if not members:
        yield from roots.read_small(folder, map(str, files), most)
        return
    with open(open_generation(roots, members[0][-1]), "rb", buffering=0) as holder:
        for name, start, size, _ in members:
            if size <= most and len(data := os.pread(holder.fileno(), size, start)) == size:
                yield name, data


def open_generation(roots: Roots, generation: Generation) -> int:
    """A descriptor of the file that holds it. A member is read only while its bundle could be."""
    if not (stretch := generation.site.stretch):
        return _open(roots, generation)
    with suppress(FileNotFoundError, NotRegular, OutsideRoots):
        descriptor, status = roots.open(stretch.bundle.path)
        # In a tar that has changed, another member may lie there now. A spool stays as it was filled.
        if not stretch.spool and (status.st_ino, status.st_ctime_ns) == (
            stretch.bundle.inode,
            generation.changed,
        ):
            return descriptor
        os.close(descriptor)
        if stretch.spool:
            return os.open(stretch.spool, os.O_RDONLY)
    raise Changed


def _open(roots: Roots, generation: Generation) -> int:
    """Open the file that was listed, even if it has been renamed since."""

    def paths() -> Iterator[str]:
        yield generation.path
        with os.scandir(os.path.dirname(generation.path)) as entries:
            yield from [entry.path for entry in entries if entry.inode() == generation.inode]

    try:
        for path in paths():
            try:
                descriptor, status = roots.open(path)
            except FileNotFoundError:
                continue
            # An archive never grows: if it seems to have, its inode has gone to another file.
            grown = status.st_size - generation.size
            possible = grown == 0 or (grown > 0 and not generation.is_compressed)
            if possible and (status.st_dev, status.st_ino) == generation.identity:
                return descriptor
            os.close(descriptor)
    except (FileNotFoundError, NotRegular, OutsideRoots):
        pass
    raise Changed
