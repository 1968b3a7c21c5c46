"""The level written after a stamp, among the names and ids that come before the message."""

from functools import lru_cache
from typing import NamedTuple

from notes_diag.logs.formats.levels import DEBUG, INFO, LETTERS, WARNING
from notes_diag.logs.formats.opening import stamp_at, stamp_reach
from notes_diag.logs.formats.patterns import HEAD, SHAPE, Pattern
from notes_diag.logs.formats.tokens import GAP, LABEL, PROSE, WORD, read_token

_REDIS = {b" . ": DEBUG, b" - ": DEBUG, b" * ": INFO, b" # ": WARNING}
# logcat's letter follows the process ids; MongoDB's, the stamp.
_LETTER = Pattern(r"(?: +0+){2,3} ([VDIWEFA]) | ([VDIWEFA])/| ([DIWEF]) {1,2}[A-Z]")
_HOST = Pattern(r" [^\s\[]*+")
_MOST_TOKENS = 12


class Severity(NamedTuple):
    reach: int  # as for an opening
    level: int = 0
    end: int = 0


def read_severity(line: bytes, at: int, format: str) -> Severity:
    """Positions are counted from `at`, the end of the line's opening."""
    rest = len(line) - at
    found = _remembered(line[at : at + 12].translate(SHAPE), format)
    if found.reach > 12 <= rest:
        found = _remembered(line[at : at + 56].translate(SHAPE), format)
        if found.reach > 56 <= rest:
            return _severity(line[at : at + HEAD].translate(SHAPE), format)
    return found


def _severity(shape: bytes, format: str) -> Severity:
    if format == "redis":
        return Severity(3, _REDIS.get(shape[:3], 0), 3)
    if letter := _LETTER.match(shape):
        return Severity(
            letter.end(), LETTERS[letter[letter.lastindex or 0][0]], letter.end(letter.lastindex or 0)
        )
    at = reach = 0
    words = 1
    if format == "syslog" and (host := _HOST.match(shape)) and not host[0].isupper():
        at, reach = host.end(), host.end() + 1
    for _ in range(_MOST_TOKENS):
        gap = GAP.match(shape, at)
        assert gap
        if at and b": " in gap[0]:  # the message has begun, and only its own header may hold a level
            words = 0
        at = gap.end()
        token = read_token(shape, at)
        reach = max(reach, token.reach)
        if token.level:
            return Severity(reach, token.level, token.end)
        if stamp := stamp_at(shape, at):
            at, reach, words = stamp.end, max(reach, stamp.reach), 1
            if stamp.level:
                return Severity(reach, stamp.level, at)
            continue
        words -= token.kind == WORD or (token.kind == LABEL and not words)
        # Pairs belong to the message, but for PostgreSQL's user=ann,db=shop.
        pair = b"=" in shape[at : token.end] and shape[at] != ord("[")
        listed = gap[0] == b"," or shape.startswith((b",", b"["), token.end)
        if token.kind == PROSE or words < 0 or (pair and not listed):
            return Severity(max(reach, stamp_reach(shape, at)))
        at = token.end
    return Severity(reach + 64)


_remembered = lru_cache(maxsize=4096)(_severity)
