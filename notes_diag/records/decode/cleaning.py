"""Take off what a terminal or a file system added to lines. Their number stays the same."""

import re

from notes_diag.records.colours import uncoloured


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
