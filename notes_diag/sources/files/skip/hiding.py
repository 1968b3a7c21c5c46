"""Look for needles in stored bytes, and for what may keep one from being seen there.

That is a colour code inside it, an escaped letter, or a letter such as `ß` that folds to ASCII.
"""

import re
import sys
import threading
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

import stringzilla as sz

from notes_diag.query.needles import Needle
from notes_diag.records.colours import COLOUR, ESCAPE
from notes_diag.records.decode.escapes import SHORT_ESCAPES

_FOLDS_TO_ASCII = "ßİŉſǰẖẗẘẙẚẞ\N{KELVIN SIGN}ﬀﬁﬂﬃﬄﬅﬆ"
_SMALL = 0x20
_LOWERED = bytes(code | _SMALL for code in range(256))
_BYTES_PER_LINE = 1 << 11  # searching this much takes about as long as taking out one line
_WORTH_HYPERSCAN = 1 << 16


def lines_with(find: Callable[[int], int], data: bytes) -> bytes:
    """The lines in which something is found, searching on from an offset; or all the data, if many."""
    lines: list[bytes] = []
    end = 0
    while (at := find(end)) >= 0:
        if len(lines) > 8 + at // _BYTES_PER_LINE:
            return data
        end = data.find(b"\n", at) + 1 or len(data)
        lines.append(data[data.rfind(b"\n", 0, at) + 1 : end])
    return b"".join(lines)


def lines_with_byte(byte: int, data: bytes) -> bytes:
    return lines_with(partial(data.find, byte), data)


def finders(needles: tuple[Needle, ...], data: bytes) -> Iterator[Callable[[int], int]]:
    """One for each needle. It may find more than the needle, and misses only what `may_hide` notices."""
    lowered = None
    for needle in needles:
        if needle.caseless and needle.text.isascii() and "numpy" in sys.modules:
            import numpy as np

            # Setting one bit makes every ASCII letter small, several times sooner than Unicode's folding.
            lowered = lowered or (np.frombuffer(data, np.uint8) | _SMALL).data
            yield partial(sz.find, lowered, needle.text.translate(_LOWERED))
        else:
            yield partial(needle.find, data)


def _may_spell(fold: str, text: str) -> bool:
    """Whether a letter that folds to this could stand for some of the text, or reach over one of its ends."""
    return (
        fold in text
        or text in fold
        or any(text.endswith(fold[:cut]) or text.startswith(fold[cut:]) for cut in range(1, len(fold)))
    )


def sturdy(needle: Needle) -> Needle:
    """Its longest piece that JSON leaves as it is, unless that is too short to be rare."""
    piece = max(re.split(b"[%s]" % re.escape(b"".join(SHORT_ESCAPES)), needle.text), key=len)
    return needle._replace(text=piece) if len(piece) >= 4 else needle


def _ways_to_hide(needle: Needle) -> list[tuple[bytes, bytes]]:
    """Each has a sign, which is quick to look for, and perhaps a regex that must match as well."""
    escapes = [escape for char, escape in SHORT_ESCAPES.items() if char in needle.text]
    if not needle.text.isascii():
        return [(sign, b"") for sign in (*escapes, b"\x1b", rb"\u")]
    text = needle.text.decode().lower()
    folding = [each for each in _FOLDS_TO_ASCII if needle.caseless and _may_spell(each.casefold(), text)]
    letters = {*needle.text.lower(), *needle.text.upper(), ESCAPE, *map(ord, folding)}
    coloured = (b"(?:%s)*" % COLOUR).join(b"\\x%02x" % char for char in needle.text[:12])
    escaped = rb"\\u(?i:%s)" % b"|".join(b"%04x" % code for code in sorted(letters))
    signs = (*escapes, *map(str.encode, folding))
    return [*((sign, b"") for sign in signs), (b"\x1b", b"(?i)" + coloured), (rb"\u", escaped)]


@lru_cache(maxsize=16)
def _ways_by_first_byte(needles: tuple[Needle, ...]) -> dict[int, set[tuple[bytes, bytes]]]:
    ways: dict[int, set[tuple[bytes, bytes]]] = {}
    for needle in needles:
        for way in _ways_to_hide(needle):
            ways.setdefault(way[0][0], set()).add(way)
    return ways


@lru_cache(maxsize=32)
def _database(expression: bytes) -> Any:
    import hyperscan

    database = hyperscan.Database()
    database.compile(expressions=[expression], flags=hyperscan.HS_FLAG_SINGLEMATCH)
    return database, threading.Lock()


def _matches(expression: bytes, data: bytes) -> bool:
    if len(data) < _WORTH_HYPERSCAN:
        return bool(re.search(expression, data))
    database, lock = _database(expression)
    found: list[object] = []
    with lock:
        database.scan(data, match_event_handler=lambda *match: found.append(match))
    return bool(found)


def may_hide(needles: tuple[Needle, ...], data: bytes) -> bool:
    """A few lines in a thousand have a backslash or a colour, so only those are looked at closely."""
    by_first_byte = _ways_by_first_byte(needles)
    is_ascii = max(by_first_byte) >= 0x80 and data.isascii()
    for byte, ways in by_first_byte.items():
        if (byte < 0x80 or not is_ascii) and (lines := lines_with_byte(byte, data)):
            for sign, expression in ways:
                if sz.contains(lines, sign) and (not expression or _matches(expression, lines)):
                    return True
    return False
