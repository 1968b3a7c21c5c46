"""Take off what a terminal or a file system added to lines. Their number stays the same."""

import re

import stringzilla as sz

from notes_diag.records.colours import STYLES, unstyled

_FEW = 8  # lines, and one more for each 4 KiB


def few_styled_lines(data: bytes, encoding: str) -> list[tuple[int, int]] | None:
    """The start and end of each, if there are few and `clean` changes no other line. Lines have ends."""
    if encoding or 0 in data or 13 in data:
        return None
    found: set[tuple[int, int]] = set()
    for sign in STYLES:
        end = data.find(sign[0])
        while end >= 0 and (at := sz.find(data, sign, end)) >= 0:
            if len(found) > _FEW + (len(data) >> 12):
                return None
            found.add((data.rfind(b"\n", 0, at) + 1, end := data.find(b"\n", at) + 1))
    return sorted(found)


def clean(data: bytes, encoding: str = "") -> bytes:
    """As UTF-8 with LF ends, and without padding or styles. Clean data comes back as the same object."""
    if 0 in data:
        data = re.sub(rb"(?m)^\0+|\0{4,}", b"", data)
    if encoding and not data.isascii():
        data = data.decode(encoding, "surrogateescape").encode(errors="surrogateescape")
    data = unstyled(data)
    if 13 not in data:
        return data
    bare = data.replace(b"\r", b"")  # several times sooner than two bytes, and nearly always the same
    return bare if len(data) - len(bare) == sz.count(data, b"\r\n") else data.replace(b"\r\n", b"\n")
