"""Counting and finding the lines of a text, faster than the methods of bytes do."""

import sys
from io import BytesIO
from itertools import accumulate

import stringzilla as sz

_IS_NEWLINE = bytes(code == 10 for code in range(256))
_CACHED = 300_000  # bytes that stay in a core's cache between two passes
_TRANSLATES_FAST = "icelake" in sz.__capabilities__  # elsewhere, numpy counts four times as fast
_SHORT = 1 << 10 if _TRANSLATES_FAST else 1 << 15  # bytes whose lines are found sooner one by one


def count_newlines(data: bytes, start: int = 0, end: int | None = None) -> int:
    view, np = memoryview(data)[start:end], None if _TRANSLATES_FAST else sys.modules.get("numpy")
    if len(view) < _SHORT or not (np or _TRANSLATES_FAST):
        return int(sz.count(view, b"\n"))
    total = 0
    for at in range(0, len(view), _CACHED):
        part = view[at : at + _CACHED]
        total += sz.bytesum((np.asarray(part) == 10).data if np else sz.translate(part, _IS_NEWLINE))
    return total


def ends_lines_in_cr(head: bytes) -> bool:
    """From a file's first bytes. A progress bar begins its lines with a CR, and does not end them so."""
    is_one_line = head.find(10, 0, 4095) in (-1, len(head) - 1)
    return is_one_line and head.count(13, 0, 4096) > 1 and not (head[0] == 13 and b"%" in head[:80])


def skip_lines(data: bytes, start: int, count: int) -> int:
    """Where the line `count` lines after the one at `start` begins, or the end."""
    step = 64 * count
    while count > 16 and start < len(data):
        if (passed := count_newlines(data, start, start + step)) < count:
            start, count = start + step, count - passed
        else:
            step //= 2
    for _ in range(count):
        start = data.find(b"\n", start) + 1 or len(data)
    return min(start, len(data))


def next_line(data: bytes, at: int) -> int:
    """The first line start at or after `at`, or the end."""
    return 0 if at <= 0 else data.find(b"\n", at - 1) + 1 or len(data)


def line_starts(text: bytes, base: int = 0) -> list[int]:
    """Of lines that all have their end; the text's length comes last."""
    return list(accumulate(map(len, BytesIO(text)), initial=base))
