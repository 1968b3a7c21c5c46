"""What a file's first bytes say about it: text or binary, and UTF-8 or not."""

import codecs
import re

import stringzilla as sz

from notes_diag.sources.files.io.generation import NOT_READ
from notes_diag.sources.files.io.members import BLOCK, ZIP_MAGIC, is_tar_header
from notes_diag.sources.files.io.reader import PRINT_BYTES, Reader
from notes_diag.sources.files.io.unpacker import MAGIC
from notes_diag.trust.walk import Skipped

_MAGIC = (b"LPKSHHRH", b"\x7fELF", b"SQLite format 3", b"\x89PNG", b"\xff\xd8\xff", b"%PDF-")
_PACKED = (b"PK\x03\x04", b"\x04\x22\x4d\x18", b"7z\xbc\xaf", b"Rar!\x1a", b"\x89LZO", b"\x1f\x9d")
# Binary files that live among logs and are known by name: accounting, core dumps, statistics, databases.
_NO_LOG = (
    r"(?:[wbu]tmpx?|lastlog|faillog|tallylog|pacct|core|atop_\d+|sa\d+)(?:[.-].*)?"
    r"|.*\.(?:journal~?|db|db-wal|db-shm|rdb|hprof|pyc|swp|DS_Store)"
    r"|\._.*"  # what a Mac puts beside each file that it packs, or copies to another kind of disk
)
_BEYOND_ASCII = bytes(range(128, 256))
_CONTROLS = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])


def _looks_binary(data: bytes) -> bool:
    """A crash leaves a run of NULs in a text log, but only a binary file has them all through."""
    if 0 not in data:
        return False
    runs = len(re.findall(rb"[^\0\n]\0", data))
    controls = len(data) - len(data.translate(None, _CONTROLS))
    return runs > 3 + data.count(b"\n") // 2 or controls > 8 + len(data) // 20


def why_unread(reader: Reader) -> Skipped | None:
    """None for text. A log that starts with a binary payload is known by its last line, and is read."""
    head, base = reader.head, reader.generation.name.rpartition("/")[2]
    if is_tar_header(head[:BLOCK]) or (head.startswith(ZIP_MAGIC) and not reader.compressed):
        return Skipped.UNOPENED
    if base.endswith(NOT_READ) or head.startswith(_PACKED):
        return Skipped.ARCHIVE
    if not (known := head.startswith(_MAGIC)) and 0 not in head:
        return None
    if re.fullmatch(_NO_LOG, base) or (known and "log" not in base.lower()):
        return Skipped.BINARY
    if not known and not _looks_binary(head):
        return None
    ending = head if reader.sequential else reader.read(max(reader.end - PRINT_BYTES, 0), reader.end)
    if re.search(rb"[^\x00-\x08\x0e-\x1a]{16}\n[^\x00-\x08\x0e-\x1a]*\Z", ending[-1024:]):
        return None
    return Skipped.BINARY if known and ".log" not in base.lower() else Skipped.UNKNOWN_BINARY


def is_legacy(data: bytes, stray: int = 4) -> bool:
    """Whether the bytes beyond ASCII are mostly not UTF-8, and more than `stray` of them."""
    if data.isascii():
        return False
    first = sz.find_first_of(data, _BEYOND_ASCII)
    sample = data[first : first + 2048]
    text, used = codecs.utf_8_decode(sample, "ignore", False)  # the sample may end inside a character
    invalid = used - len(text.encode())
    return invalid > stray and invalid > len(text) - len(text.encode("ascii", "ignore"))


def starts_in_code_page(reader: Reader) -> bool:
    """One that the policy does not name."""
    return not reader.encoding and is_legacy(reader.head)


def is_plain(data: bytes, beyond_ascii: bool) -> bool:
    """Whether a whole file needs no decoding. Stray bytes matter only to a query `beyond_ascii`."""
    if 0 in data or data.startswith(_MAGIC + _PACKED + MAGIC) or is_legacy(data[:PRINT_BYTES]):
        return False
    return not beyond_ascii or data.isascii() or len(data.decode(errors="ignore").encode()) == len(data)
