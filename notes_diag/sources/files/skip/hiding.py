"""What may keep a needle from being seen in stored bytes: a colour code inside it, or an escaped letter."""

import re
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import stringzilla as sz

from notes_diag.query.needles import Needle
from notes_diag.records.decode.cleaning import COLOUR, ESCAPE
from notes_diag.records.decode.escapes import SHORT_ESCAPES

_FOLDS_TO_ASCII = "ßİŉſǰẖẗẘẙẚẞ\N{KELVIN SIGN}ﬀﬁﬂﬃﬄﬅﬆ"
_BYTES_PER_LINE = 1 << 11  # searching this much takes about as long as taking out one line
_WORTH_HYPERSCAN = 1 << 16


def lines_with(find: Callable[[bytes, int], int], data: bytes) -> bytes:
    """The lines in which `find` finds something; or all the data, if those are many."""
    lines: list[bytes] = []
    end = 0
    while (at := find(data, end)) >= 0:
        if len(lines) > 8 + at // _BYTES_PER_LINE:
            return data
        end = data.find(b"\n", at) + 1 or len(data)
        lines.append(data[data.rfind(b"\n", 0, at) + 1 : end])
    return b"".join(lines)


def lines_with_byte(byte: int, data: bytes) -> bytes:
    return lines_with(lambda data, at: data.find(byte, at), data)


def sturdy(needle: Needle) -> Needle:
    """Its longest piece that JSON leaves as it is, unless that is too short to be rare."""
    piece = max(re.split(b"[%s]" % re.escape(b"".join(SHORT_ESCAPES)), needle.text), key=len)
    return needle._replace(text=piece) if len(piece) >= 4 else needle


def _ways_to_hide(needle: Needle) -> list[tuple[bytes, list[bytes]]]:
    """Each has a sign, which is quick to look for, and perhaps regexes of which one must match as well."""
    escapes = [escape for char, escape in SHORT_ESCAPES.items() if char in needle.text]
    if not needle.text.isascii():
        return [(sign, []) for sign in (*escapes, b"\x1b", rb"\u")]
    letters = {*needle.text.lower(), *needle.text.upper(), ESCAPE, *map(ord, _FOLDS_TO_ASCII)}
    coloured = (b"(?:%s)*" % COLOUR).join(b"\\x%02x" % char for char in needle.text[:12])
    escaped = rb"\\u(?:%s)" % b"|".join(b"%04x" % code for code in sorted(letters))
    folded = (each.encode() for each in _FOLDS_TO_ASCII if needle.caseless)
    return [*((sign, []) for sign in escapes), (b"\x1b", [coloured, *folded]), (rb"\u", [escaped])]


@lru_cache(maxsize=16)
def _ways_by_first_byte(needles: tuple[Needle, ...]) -> dict[int, list[tuple[bytes, bytes]]]:
    ways: dict[int, list[tuple[bytes, bytes]]] = {}
    for needle in needles:
        for sign, regexes in _ways_to_hide(needle):
            ways.setdefault(sign[0], []).append((sign, b"|".join(regexes)))
    return ways


@lru_cache(maxsize=32)
def _database(expression: bytes) -> Any:
    import hyperscan

    database = hyperscan.Database()
    flags = hyperscan.HS_FLAG_CASELESS | hyperscan.HS_FLAG_SINGLEMATCH
    database.compile(expressions=[expression], flags=flags)
    return database, threading.Lock()


def _matches(expression: bytes, data: bytes) -> bool:
    if len(data) < _WORTH_HYPERSCAN:
        return bool(re.search(expression, data, re.IGNORECASE))
    database, lock = _database(expression)
    found: list[object] = []
    with lock:
        database.scan(data, match_event_handler=lambda *match: found.append(match))
    return bool(found)


def may_hide(needles: tuple[Needle, ...], data: bytes) -> bool:
    """A few lines in a thousand have a backslash or a colour, so only those are looked at closely."""
    for byte, ways in _ways_by_first_byte(needles).items():
        if lines := lines_with_byte(byte, data):
            for sign, expression in ways:
                if sz.contains(lines, sign) and (not expression or _matches(expression, lines)):
                    return True
    return False
