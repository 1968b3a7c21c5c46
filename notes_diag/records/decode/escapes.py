"""What the strings of a JSON line hold, however its encoder spelled them."""

import re
from collections.abc import Iterator

from notes_diag.records.colours import unstyled

BACKSLASH = 0x5C
# The characters that have a short escape, apart from line ends, which no search spans.
SHORT_ESCAPES = {b'"': b'\\"', b"\\": b"\\\\", b"/": b"\\/", b"\t": b"\\t", b"\b": b"\\b", b"\f": b"\\f"}


def unescaped(text: bytes) -> bytes:
    """Read all the text as one JSON string. A backslash that begins no escape stays."""
    import json

    text = text.replace(b"\\\\", b"\\u005c").replace(b'\\"', b'"')
    text = re.sub(rb"\\(?![/bfnrt]|u[0-9a-fA-F]{4})", rb"\\\\", text).replace(b'"', b'\\"')
    value: str = json.loads(f'"{text.decode(errors="replace")}"', strict=False)
    return unstyled(value.encode(errors="replace")).replace(b"\r\n", b"\n")


def escaped_lines(text: bytes) -> Iterator[tuple[int, bytes]]:
    """Each line of JSON that has an escape in it, and where it starts."""
    end = 0
    while (at := text.find(b"\\", end)) >= 0:
        start, end = text.rfind(b"\n", 0, at) + 1, text.find(b"\n", at) + 1 or len(text)
        line = text[start:end].removesuffix(b"\n")
        if b'":' in line or b'" :' in line or line.lstrip().startswith(b'"'):
            yield start, line
