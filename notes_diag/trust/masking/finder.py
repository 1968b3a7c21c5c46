"""Find, cheaply, the few lines that may hold a credential."""

import re
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from notes_diag.trust.masking import escapes
from notes_diag.trust.masking.lookalikes import STATE
from notes_diag.trust.masking.private_keys import MARKER
from notes_diag.trust.masking.shapes import SHAPES, Shape
from notes_diag.trust.masking.signs import BEFORE_VALUE
from notes_diag.trust.masking.values import compiled

# Below this size, importing hyperscan and compiling its database costs more than it saves.
_WORTH_COMPILING = 512 * 1024
_WORTH_COMPILING_IN_ALL = 2 << 20  # of smaller texts, as in a folder of small files
_WORTH_LOADING = 1 << 16  # when it was compiled before
# A scan lets go of the GIL, which for one line costs more than the scan.
_WORTH_SCANNING = 1024

_HINTS = {MARKER.lower()[3:], *escapes.HINTS.encode().split(b"|")}.union(*(shape.hints for shape in SHAPES))

# Where a hint does not count. Some are mostly said in passing (`session opened`, `[auth] started`,
# `"logger":"auth","msg":`), and some are part of many a hexadecimal id.
_IN_PASSING = rb'(?![a-z]{0,3}+(?: (?!changed)[a-z]{4,12}ed |\] [a-z]|", ?"(?!value|type|param)\w++":))'
_EXCEPTIONS = {
    **dict.fromkeys((b"auth", b"card"), _IN_PASSING),
    b"sess": _IN_PASSING + rb"(?!ion(?: ?id)?+[ :=]{1,3}+0x)",  # a handle
    b"sid$": rb"(?![:=] ?(?:0x|\d{1,7}+\s))",
    b"@": rb"(?!\d++\])",  # a line's number, as log4j writes it
    b"zip": rb"(?<!gzip)",
    **dict.fromkeys((b"connect(", b"connection("), rb"(?![\w$]++\.(?:java|kt|scala):)"),  # a frame
    b"cc$": rb"(?<![\da-f]cc)(?!\d)",
    b"2fa$": rb"(?<![\da-f]2fa)(?!\d)",
}


@cache
def _shapes_of(found: bytes) -> list[Shape]:
    """Where one hint begins with another, the longer is found, and stands for the shapes of both."""
    return [each for each in SHAPES if any(found.startswith(hint.rstrip(b"$")) for hint in each.hints)]


def _any_of(words: set[bytes]) -> re.Pattern[bytes]:
    """Group by first byte, so that `re` tries one branch at each position rather than all.

    It goes through the branches in order, so the commonest letters come first.
    """
    tails: dict[bytes, list[bytes]] = {bytes([letter]): [] for letter in b"etsaoirncldpmu"}
    for word in sorted(words, reverse=True):
        tail = re.escape(word[1:]).replace(rb"\$", b"(?![a-z])")
        tails.setdefault(word[:1], []).append(tail + _EXCEPTIONS.get(word, b""))
    branches = (b"%s(?:%s)" % (re.escape(head), b"|".join(each)) for head, each in tails.items() if each)
    return re.compile(b"|".join(branches))


HINT = _any_of(_HINTS)

_SECOND_LINE = re.compile(rb"""(?i)\n[ \t]*+(?:[ |+:]*+-|["']?(?:parameter)?value)""")
_MARKER, _SIGN, _BEFORE_VALUE = range(3)  # what hyperscan found
_compiling = threading.Lock()
_database: Any = None
_keeper: Callable[[Callable[[], bytes]], bytes] | None = None
_sifted = 0  # bytes that hyperscan would have scanned, had it been ready
_thread = threading.local()


def shapes_in(lower: bytes) -> dict[Shape, list[int]]:
    """The shapes that a lower-cased line hints at, and where."""
    shapes: dict[Shape, list[int]] = {}
    found = HINT.search(lower)
    while found:
        for shape in _shapes_of(found[0]):
            shapes.setdefault(shape, []).append(found.start())
        found = HINT.search(lower, found.start() + 1)
    return shapes


def _compiled() -> bytes:
    import hyperscan

    signs = {f"(?i){sign}" for sign in escapes.RARE}.union(*(shape.signs for shape in SHAPES))
    ids = {sign.encode(): _SIGN for sign in sorted(signs)} | {MARKER: _MARKER}
    ids |= {f"(?i){sign}".encode(): _BEFORE_VALUE for sign in BEFORE_VALUE}
    database = hyperscan.Database()
    expressions = sorted(ids, key=len)  # with the longest first, it takes twice as long
    database.compile(expressions=expressions, ids=[ids[each] for each in expressions])
    return bytes(hyperscan.dumpb(database))


def keep_compiled(keeper: Callable[[Callable[[], bytes]], bytes]) -> None:
    """Compiling takes up to half a second. `keeper` returns what an earlier process compiled, or compiles."""
    global _keeper
    _keeper = keeper


def warm() -> None:
    """Compile now what the first big input would otherwise wait for."""
    global _database
    with _compiling:
        if _database is None:
            import hyperscan

            _database = hyperscan.loadb(
                _keeper(_compiled) if _keeper else _compiled(), hyperscan.HS_MODE_BLOCK
            )


def is_scanned(text: bytes) -> bool:
    is_ready = (
        _database is not None
        or (_keeper and len(text) > _WORTH_LOADING)
        or _sifted >= _WORTH_COMPILING_IN_ALL
    )
    return len(text) >= (_WORTH_SCANNING if is_ready else _WORTH_COMPILING)


def suspect_lines(text: bytes) -> tuple[list[tuple[int, int]], bool]:
    """Start and end of every line that may hold a credential, and whether a private key is named."""
    global _sifted
    if is_scanned(text):
        places, has_marker = _scan(text)
    elif b"\n" not in text:
        return [(0, len(text) - text.endswith(b"\r"))], MARKER in text
    else:
        _sifted += len(text) * (len(text) >= _WORTH_SCANNING)
        places, has_marker = [found.start() for found in HINT.finditer(text.lower())], MARKER in text
    lines = []
    end = -1
    for place in places:
        if place > end:
            start = text.rfind(b"\n", 0, place) + 1
            end = text.find(b"\n", place)
            if end < 0:
                end = len(text)
            lines.append((start, end - (text[end - 1] == ord("\r"))))
    return lines, has_marker


def _scan(text: bytes) -> tuple[list[int], bool]:
    import hyperscan

    if not hasattr(_thread, "scratch"):
        warm()
        _thread.scratch = hyperscan.Scratch(_database)
    places: list[int] = []
    markers: list[int] = []

    def on_match(found: int, _start: int, end: int, _flags: int, _context: object) -> None:
        if found == _BEFORE_VALUE and compiled(STATE).match(text, end):
            return
        (markers if found == _MARKER else places).append(end - 1)
        # A sign that ends in a list's dash, a table's rule or `value:` may have begun on the line before.
        above = text.rfind(b"\n", max(end - 256, 1), end) if text[end - 1] in b"-:=|+" else -1
        if above > 0 and _SECOND_LINE.match(text, above):
            places.append(above - 1)

    _database.scan(text, match_event_handler=on_match, scratch=_thread.scratch)
    return sorted(places), bool(markers)
