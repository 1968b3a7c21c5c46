"""The pieces of a text header: levels, names and ids, as against the words of a message."""

from functools import lru_cache
from typing import NamedTuple

from notes_diag.records.formats.keys import PAIR_LEVEL_KEYS
from notes_diag.records.formats.levels import (
    ERROR,
    FATAL,
    INFO,
    LETTERS,
    WARNING,
    level_of,
    level_of_value,
    level_of_word,
)
from notes_diag.records.formats.patterns import Pattern

_BRACKETS = r"\[(?>(?:[^][]|\[[^][]*+\])*)\]"
_LABELS = r'\{(?>(?:[\w.]++="[^"]*+"(?:, ?)?)+)\}'  # Loki's and Prometheus's
GAP = Pattern(r"(?>(?:[]\s|,;:)]|-++(?=\s)|\"(?=,)|(?<=,)\"|\"\")*)")
_TOKEN = Pattern(
    rf"{_BRACKETS}|\([^()]*+\)|<\w++>|\{{[\w.:-]*+\}}|{_LABELS}"
    r'|[\w.@-]++="(?>(?:[^"\\]|\\.)*)"|PHP [A-Z][a-z]++(?: error)?(?=:)'
    r'|(?:::)?[^][\s|,;:"({<][^][\s|,;:"]*+'
)
_PIECES = Pattern(r"[^][()<>\s:/]++")
_PHP = {
    b"PHP Fatal error": FATAL,
    b"PHP Parse error": FATAL,
    b"PHP Warning": WARNING,
    b"PHP Deprecated": WARNING,
    b"PHP Notice": INFO,
}
_FACILITIES = ("kern.", "user.", "daemon.", "auth.", "authpriv.", "cron.", "syslog.", "local0.")
_ALSO_ENGLISH = {"fail", "note", "alert", "fine", "verb", "silly", "panic", "emergency"}
_PROSE = Pattern(
    r"(?:an?|the|no|not|on|in|at|of|to|is|was|with|for|from|by|got|saw|has|had|since|until|after|before"
    r"|unknown|sent|found|[a-z]{3,}ed|(?:gett|send|return|ignor|rais|sett)ing)$"
)
_NAME = Pattern(r"::|[^A-Za-z]*+$|[A-Z]++$|.*?(?:[0_@/=#$*\\]|[A-Za-z][.-]\w|[a-z][A-Z])")
_PLAIN_WORD = Pattern(r"[A-Za-z]++$")

ID, WORD, LABEL, PROSE = range(4)


class Token(NamedTuple):
    kind: int  # ID: only a header has it; WORD: may be a name; LABEL: a word set apart; PROSE: a message
    level: int
    end: int
    reach: int  # the bytes from here on had no say


def read_token(shape: bytes, at: int) -> Token:
    found = _TOKEN.match(shape, at)
    if not found:
        unclosed = shape[at : at + 1] in b"[(<{" and not shape.startswith(b'{"', at)
        return Token(PROSE, 0, at, len(shape) + 1 if unclosed else at + 3)
    end = found.end()
    text, after = found[0], shape[end : end + 2]
    kind, level = _classify(text, after)
    if text == b"PHP" or (text.endswith(b"=") and after.startswith(b'"')):
        return Token(kind, level, end, len(shape) + 1)
    # What follows a single space matters only where it could set a word apart.
    settled = text[0] in b"[(" or (level and text.isupper() and len(text) > 3)
    return Token(kind, level, end, end + (1 if settled and _classify(text, b" x")[1] == level else 2))


@lru_cache(maxsize=4096)
def _classify(text: bytes, after: bytes) -> tuple[int, int]:
    if text[0] in b"[(<":
        return ID, _bracketed_level(text)
    if text[0] == ord("{") and b"=" in text:
        return ID, 0
    apart = after[:1] in (b"\t", b"|", b":", b"[", b"]", b",", b";", b'"') or after in (
        b"  ",
        b" -",
        b" |",
        b" :",
    )
    if level := _PHP.get(text) or _bare_level(text.decode("latin-1"), after, apart):
        return ID, level
    if _NAME.match(text):
        return ID, 0
    if apart and _PLAIN_WORD.match(text):
        return LABEL, 0
    return (WORD if text.isalpha() and text.islower() and not _PROSE.match(text) else PROSE), 0


def _bare_level(word: str, after: bytes, apart: bool) -> int:
    key, equals, value = word.partition("=")
    if equals:
        return level_of_word(value.strip('"')) if key in PAIR_LEVEL_KEYS else 0
    if after[:1] == b":":
        if word == "LOG":  # PostgreSQL
            return INFO
        if word == "fail":  # .NET
            return ERROR
        if word == "panic":  # Go
            return FATAL
        channel, _, last = word.rpartition(".")
        if channel and last.isupper():  # Monolog's app.ERROR:
            return level_of(last)
        severity, _, facility = word.partition("/")
        if facility[:1].isupper() and facility.isalpha():  # Icinga's warning/ApiListener:
            return level_of(severity)
    if word.startswith(_FACILITIES):  # BusyBox's daemon.err
        return level_of(word.partition(".")[2])
    if word[1:] == "!":  # Telegraf
        return LETTERS.get(ord(word[0]), 0)
    word = word.partition("/")[0] if word[:3].isupper() else word  # Celery's ERROR/MainProcess
    if word.lower() in _ALSO_ENGLISH:
        return (
            level_of(word)
            if word.isupper() and (word == "FINE" or (apart and word not in ("NOTE", "ALERT")))
            else 0
        )
    if word.isupper() or word in ("info", "warn") or (apart and after[:1] not in b",;" and after != b" :"):
        return level_of(word)
    return 0


def _bracketed_level(text: bytes) -> int:
    """[ERROR], <warn>, [E], [core:error], [Server thread/INFO], [main INFO Till], but not [no ERROR seen]."""
    pieces = [piece.decode("latin-1") for piece in _PIECES.compiled.findall(text)]
    if len(pieces) == 1:
        if text.startswith(b"("):
            return level_of(pieces[0]) if pieces[0].isupper() else 0
        return 0 if pieces[0] in ("A", "C", "N") else level_of_value(pieces[0])
    if not pieces or text.startswith(b"("):
        return 0
    is_prose = any(_PROSE.match(piece.encode("latin-1")) for piece in pieces)
    for piece in (pieces[0], pieces[-1]) if is_prose else pieces:
        if piece.isupper() and level_of(piece):
            return level_of(piece)
    return level_of(pieces[-1]) if len(pieces) == 2 and b" " not in text and b":" in text else 0
