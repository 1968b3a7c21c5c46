"""Take off what a terminal or a file system added to lines. Their number stays the same."""

import re

from notes_diag.records.colours import ESCAPE, uncoloured

_FEW = 8  # lines, and one more for each 4 KiB


def few_coloured_lines(data: bytes, encoding: str) -> list[tuple[int, int]] | None:
    """The start and end of each, if there are few and `clean` changes no other line. Lines have ends."""
    if encoding or 0 in data or 13 in data:
        return None
    found: list[tuple[int, int]] = []
    end = 0
    while (at := data.find(ESCAPE, end)) >= 0:
        if len(found) > _FEW + (at >> 12):
            return None
        found.append((data.rfind(b"\n", 0, at) + 1, end := data.find(b"\n", at) + 1))
    return found


def clean(data: bytes, encoding: str = "") -> bytes:
    """As UTF-8 with LF ends, and without padding or colours. Clean data comes back as the same object."""
    if 0 in data:
        data = re.sub(rb"(?m)^\0+|\0{4,}", b"", data)
    data = uncoloured(data)
    if 13 in data:
        data = data.replace(b"\r\n", b"\n")
    if encoding and not data.isascii():
        data = data.decode(encoding, "surrogateescape").encode(errors="surrogateescape")
    return data
