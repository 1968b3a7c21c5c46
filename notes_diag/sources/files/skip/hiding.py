"""Look for needles in stored bytes, and for what may keep one from being seen there.

That is a colour code or no-break space in it, an escaped letter, or one such as `ß` that folds to ASCII.
"""

import re
import sys
import threading
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

import stringzilla as sz

from notes_diag.query.needles import Needle
from notes_diag.records.colours import COLOUR, HARD_SPACES
from notes_diag.records.decode.escapes import SHORT_ESCAPES
from notes_diag.records.decode.splits import END_BYTES

_FOLDS_TO_ASCII = "ßİŉſǰẖẗẘẙẚẞ\N{KELVIN SIGN}ﬀﬁﬂﬃﬄﬅﬆ"
_ANY_COLOUR = COLOUR.replace(rb"\x1b", rb"(?:\x1b|\\+u001b)")  # as it is, or inside JSON
_COLOUR_WITH_ESCAPE = rb"\\u001[bB][\[(0-9;:]{0,49}\\"
_SMALL = 0x20
_LOWERED = bytes(code | _SMALL for code in range(256))
# How many bytes a regex searches, and how many a few signs are looked for in, while one line is cut out.
_REGEX_BYTES, _SIGN_BYTES = 1 << 11, 1 << 13
_WORTH_HYPERSCAN = 1 << 16


def lines_with(find: Callable[[int], int], data: bytes, bytes_per_line: int = _REGEX_BYTES) -> bytes:
    """The lines in which something is found, searching on from an offset; or all the data, if many."""
    lines: list[bytes] = []
    end = 0
    while (at := find(end)) >= 0:
        if len(lines) > 4 + at // bytes_per_line:
            return data
        end = data.find(b"\n", at) + 1 or len(data)
        lines.append(data[data.rfind(b"\n", 0, at) + 1 : end])
    return b"".join(lines)


def lines_with_sign(sign: bytes, data: bytes) -> bytes:
    """One byte is found several times sooner than two, and most signs begin with a rare one."""
    if len(sign) == 1:
        return lines_with(partial(data.find, sign), data)
    if len(data) > _SIGN_BYTES:
        data = lines_with(partial(data.find, sign[0]), data, _SIGN_BYTES)
    return lines_with(partial(sz.find, data, sign), data) if sign[0] in data else b""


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


def may_go_on(needles: tuple[Needle, ...], end: bytes) -> bool:
    """Whether a needle may begin in a part of a split line that has this end, and finish in a later part."""
    if len(end) < END_BYTES or re.search(rb"[\0\x1b]|\\u|[^ -[\]-~].{0,3}\Z", end):
        return True
    last = end[-3:].decode().lower()
    return any(_may_spell(last, each.text.decode(errors="replace").casefold()) for each in needles)


def sturdy(needle: Needle) -> Needle:
    """Its longest piece that JSON leaves as it is, unless that is too short to be rare."""
    piece = max(re.split(b"[%s]" % re.escape(b"".join(SHORT_ESCAPES)), needle.text), key=len)
    return needle._replace(text=piece) if len(piece) >= 4 else needle


def _ways_to_hide(needle: Needle) -> list[tuple[bytes, bytes]]:
    """Each has a sign, which is quick to look for, and perhaps a regex that must match as well."""
    escapes = [escape for char, escape in SHORT_ESCAPES.items() if char in needle.text]
    escapes += HARD_SPACES if b" " in needle.text else ()
    if not needle.text.isascii():
        return [(sign, b"") for sign in (*escapes, b"\x1b", rb"\u")]
    text = needle.text.decode().lower()
    folding = [each for each in _FOLDS_TO_ASCII if needle.caseless and _may_spell(each.casefold(), text)]
    letters = {*needle.text.lower(), *needle.text.upper(), *map(ord, folding)}
    letters |= {0xA0, 0x202F} if " " in text else set()
    escaped = rb"\\u(?i:%s)" % b"|".join(b"%04x" % code for code in sorted(letters))
    # Both cases are spelled out, since `re` finds a set several times sooner than a caseless letter.
    pairs = zip(needle.text[:12].lower(), needle.text.upper(), strict=False)
    coloured = (b"(?i:%s)*" % _ANY_COLOUR).join(b"[\\x%02x\\x%02x]" % pair for pair in pairs)
    return [
        *((sign, b"") for sign in (*escapes, *map(str.encode, folding))),
        (b"\x1b", coloured),
        (rb"\u001", coloured),
        (rb"\u", escaped + b"|" + _COLOUR_WITH_ESCAPE),
    ]


@lru_cache(maxsize=16)
def _ways_by_opening(needles: tuple[Needle, ...]) -> tuple[bytes, dict[bytes, set[tuple[bytes, bytes]]]]:
    """The signs' first bytes; and the ways by the first two, which are then looked for only once."""
    ways: dict[bytes, set[tuple[bytes, bytes]]] = {}
    for way in (way for needle in needles for way in _ways_to_hide(needle)):
        ways.setdefault(way[0][:2], set()).add(way)
    return bytes({opening[0] for opening in ways}), ways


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
    """A few lines in a thousand have an escape or a colour, so only those are looked at closely."""
    first_bytes, by_opening = _ways_by_opening(needles)
    data = lines_with(partial(sz.find_first_of, data, first_bytes), data, _SIGN_BYTES)
    for opening, ways in by_opening.items():
        if opening[0] in data and (lines := lines_with_sign(opening, data)):
            for sign, expression in ways:
                signed = lines if sign == opening else lines_with_sign(sign, lines)
                if signed and (not expression or _matches(expression, signed)):
                    return True
    return False
