"""The members of a tar or a zip, as their headers give them."""

import io
import os
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import NamedTuple

import stringzilla as sz

from notes_diag.trust.walk import Skipped

MOST_MEMBERS = 100_000
ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")  # a member, or the end of an empty one
BLOCK = 512
_LONGEST_HEADER = 1 << 20  # of those that describe the next member; macOS puts a file's attributes there
_LONGEST_DIRECTORY = 24 << 20
_MOST_HEADERS = 8  # for one member
_LONG_FIELDS = {b"L": b"path", b"K": b"linkpath"}
_ZIP_METHODS = (0, 8, 12, 14, 93, 95)  # none, deflate, bzip2, LZMA, zstd and xz

Read = Callable[[int, int], bytes]  # the bytes between two offsets


class Unread(OSError):
    """A bundle, or a member of one, cannot be read."""

    def __init__(self, reason: Skipped) -> None:
        self.reason = reason


class Zipped(NamedTuple):
    method: int
    size: int  # as packed
    checksum: int


class Member(NamedTuple):
    name: str  # a folder's ends in a slash
    modified: float
    start: int  # of its data; in a zip, of the header before that
    size: int
    link: str | None = None  # its target, from the bundle's top if it starts with a slash
    trouble: Skipped | None = None
    zipped: Zipped | None = None


def _number(field: bytes) -> int:
    """Octal, or binary where GNU tar needs more room."""
    if field[0] & 0x80:
        return int.from_bytes(field[1:]) if field[0] == 0x80 else -1
    return int(field.partition(b"\0")[0].strip() or b"0", 8)


def is_tar_header(block: bytes) -> bool:
    with suppress(ValueError):
        checksum = block[148:156]
        return len(block) == BLOCK and _number(checksum) == sz.bytesum(block) - sum(checksum) + 8 * ord(" ")
    return False


def _text(field: bytes) -> str:
    return os.fsdecode(field.partition(b"\0")[0])


def _pax_fields(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each is written as `LENGTH key=value` and a newline."""
    at = 0
    while at < len(data) and data[at]:
        space = data.index(b" ", at)
        if (end := at + int(data[at:space])) <= space:
            raise ValueError
        key, _, value = data[space + 1 : end - 1].partition(b"=")
        yield key, value
        at = end


def _padded(size: int) -> int:
    return size + -size % BLOCK


def _tar_member(read: Read, at: int) -> Member:
    """From the headers at this offset. Of a sparse file it gives what is stored: the text without holes."""
    fields: dict[bytes, bytes] = {}
    for _ in range(_MOST_HEADERS):
        if not is_tar_header(header := read(at, at := at + BLOCK)):
            raise ValueError
        kind, size = header[156:157], _number(header[124:136])
        if kind not in b"xXgLK":
            break
        if not 0 <= size <= _LONGEST_HEADER:
            raise ValueError
        data = read(at, at := at + _padded(size))[:size]
        if kind == b"g":  # for the whole archive, such as git's commit id
            return Member("/", 0, at, 0)
        fields.update({_LONG_FIELDS[kind]: data} if kind in _LONG_FIELDS else _pax_fields(data))
    else:
        raise ValueError
    folder = _text(header[345:500]) if header[257:263] == b"ustar\0" else ""
    name = _text(fields.get(b"GNU.sparse.name") or fields.get(b"path") or b"")
    name = name or f"{folder}/{_text(header[:100])}"
    modified, size = float(fields.get(b"mtime") or _number(header[136:148])), int(fields.get(b"size") or size)
    goes_on = kind == b"S" and header[482]  # GNU's map of the holes, in further blocks
    last = at + _LONGEST_HEADER
    while goes_on:
        goes_on = read(at, min(at := at + BLOCK, last))[504]
    if fields.get(b"GNU.sparse.major") == b"1":  # the same as lines before the data: a count, then pairs
        holes = read(at, at + min(size, _LONGEST_HEADER))
        data = holes.split(b"\n", 2 * int(holes.partition(b"\n")[0]) + 1)[-1]
        at, size = at + (length := _padded(len(holes) - len(data))), size - length
    if size < 0:
        raise ValueError
    if kind in b"12":
        target = _text(fields.get(b"linkpath") or header[157:257])
        return Member(name, modified, at, 0, target if kind == b"2" else f"/{target}")
    if kind in b"5DV":  # a folder, GNU's list of one, or a tape's label
        return Member(f"{name}/", modified, at, 0 if kind == b"5" else size)
    if kind in b"346":
        return Member(name, modified, at, 0, trouble=Skipped.NOT_REGULAR)
    return Member(name, modified, at, size)


def tar_members(read: Read) -> Iterator[Member]:
    """It reads only forwards, and goes on past the end mark, since tars may be joined with cat.

    The tarfile module takes a damaged header for the end, and some short headers hold it for minutes.
    """
    at, has_ended = 0, False
    while block := read(at, at + BLOCK):
        if has_ended := not sz.bytesum(block):
            zeros = read(at, at + _LONGEST_HEADER)
            rest = zeros.lstrip(b"\0") if sz.bytesum(zeros) else b""
            at += max((len(zeros) - len(rest)) // BLOCK, 1) * BLOCK
            yield Member("/", 0, at, 0)
            continue
        try:
            member = _tar_member(read, at)
        except (ValueError, IndexError, OverflowError):
            break
        yield member
        at = member.start + _padded(member.size)
    if not has_ended:
        raise Unread(Skipped.DAMAGED)


class _ZipFile(io.RawIOBase):
    """For the zipfile module, which reads the list of members in one go and makes an object of each."""

    def __init__(self, read: Read, size: int) -> None:
        self._read, self._size, self._at = read, size, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max((0, self._at, self._size)[whence] + offset, 0)
        return self._at

    def read(self, size: int = -1) -> bytes:
        end = self._size if size < 0 else min(self._at + size, self._size)
        data = self._read(self._at, min(end, self._at + _LONGEST_DIRECTORY))
        if end - self._at > _LONGEST_DIRECTORY or data.count(b"PK\x01\x02") > MOST_MEMBERS:
            raise Unread(Skipped.MANY_MEMBERS)
        self._at += len(data)
        return data


def _zip_time(local: tuple[int, int, int, int, int, int], extra: bytes, zone: tzinfo | None) -> float:
    """Most packers add the time in UTC to the local one, which does not say its zone."""
    with suppress(struct.error):
        while extra:
            kind, size = struct.unpack_from("<HH", extra)
            if kind == 0x5455 and struct.unpack_from("B", extra, 4)[0] & 1:  # Info-ZIP
                return float(struct.unpack_from("<I", extra, 5)[0])
            if kind == 0x5855:  # its older form, from macOS
                return float(struct.unpack_from("<I", extra, 8)[0])
            if kind == 0x000A:  # NTFS, in 100 ns since 1601
                return float(struct.unpack_from("<Q", extra, 12)[0] / 1e7 - 11_644_473_600)
            extra = extra[4 + size :]
    with suppress(ValueError):
        return datetime(*local, tzinfo=zone).timestamp() + 1  # it is kept to two seconds
    return 0


def zip_members(read: Read, size: int, zone: tzinfo | None) -> Iterator[Member]:
    import zipfile

    try:
        entries = zipfile.ZipFile(_ZipFile(read, size)).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, struct.error):
        raise Unread(Skipped.DAMAGED_BUNDLE) from None
    if sum(entry.compress_size for entry in entries) > size:  # they overlap, to be unpacked many times
        raise Unread(Skipped.DAMAGED_BUNDLE)
    for entry in entries:
        name, trouble = entry.filename, None
        if not entry.flag_bits & 0x800:  # Linux and macOS write UTF-8 without saying so
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        if entry.create_system != 3 or "/" not in name:  # on Unix, a backslash may be part of a name
            name = name.replace("\\", "/")
        kind = entry.external_attr >> 28 if entry.create_system == 3 else 0
        if entry.flag_bits & 1:
            trouble = Skipped.ENCRYPTED
        elif entry.compress_type not in _ZIP_METHODS:
            trouble = Skipped.ZIP_METHOD
        elif kind == 0o12:
            trouble = Skipped.BUNDLE_LINK
        modified = _zip_time(entry.date_time, entry.extra, zone)
        zipped = Zipped(entry.compress_type, entry.compress_size, entry.CRC)
        yield Member(name, modified, entry.header_offset, entry.file_size, None, trouble, zipped)
    # A damaged length in the list makes one entry swallow the next, and zipfile does not count them.
    end = read(max(size - (1 << 17), 0), size).rpartition(ZIP_MAGIC[1])[2]
    if int.from_bytes(end[6:8], "little") not in (len(entries) & 0xFFFF, 0xFFFF):
        raise Unread(Skipped.DAMAGED)
