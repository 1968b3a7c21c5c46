"""Regular expressions that cost nothing until they are used, and the plain forms of a line."""

import re
from collections.abc import Callable
from functools import cached_property

from notes_diag.records.colours import unstyled

HEAD = 256  # a text header ends within this many bytes
# A line's shape is the line with every digit as 0. Headers are read from shapes, so that the
# lines of one log share a few of them.
SHAPE = bytes.maketrans(b"123456789", b"000000000")
STRING = r'[^"\\]*+(?>(?:\\.[^"\\]*+)*)'  # what stands between double quotes

Spans = tuple[tuple[str, int, int], ...]  # each field's name, and the start and end of its value


class Pattern:
    """Compiled on first use: compiling them all would slow down every command's start.

    Write (?>(?:ab)*), never a possessive group: Python before 3.11.5, as in Debian 12, misreads those.
    """

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def compiled(self) -> re.Pattern[bytes]:
        return re.compile(self.source.encode(), re.DOTALL)

    @cached_property
    def match(self) -> Callable[..., re.Match[bytes] | None]:
        return self.compiled.match


def decoded(text: bytes) -> str:
    return text.decode("utf-8", "backslashreplace")


def first_line(message: str) -> bytes:
    if message.isprintable():
        return message.encode()
    return unstyled(message.partition("\n")[0].removesuffix("\r").encode())


def spans_of(found: re.Match[bytes] | None) -> Spans:
    """The named groups; a trailing _ lets two share a name. A field that is written as `-` is absent."""
    if not found:
        return ()
    present = (name for name, value in found.groupdict().items() if value and value not in (b"-", b'""'))
    return tuple((name.rstrip("_"), *found.span(name)) for name in present)


def fields_at(spans: Spans, text: bytes) -> dict[str, str]:
    return {name: decoded(text[start:end]) for name, start, end in spans}
