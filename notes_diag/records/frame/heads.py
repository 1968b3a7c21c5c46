"""Which lines have a header of their own, and so begin a record whatever came before.

A line that is no head may still begin a record: `parts.divide` judges those.
"""

import re

from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.formats.patterns import Pattern
from notes_diag.records.frame import syslog
from notes_diag.records.frame.crashes import AFTER_A_NAME, FIRST_WORDS, UNINDENTED_FRAME
from notes_diag.records.frame.entries import DETAIL, DETAIL_MARK, JUL_LINES

# These look as if they led with a level or a time. But a crash is framed with the lines around it,
# and the others go on with a record.
NO_HEADS = (
    *(b"PHP Fatal error", b"PHP Parse error", b"PHP Stack trace", b"Fatal error: ", b"Fatal Python error"),
    *(b"NOTICE: PHP message: PHP Fatal", b"NOTICE: PHP message: PHP Parse"),
    *(b"FATAL ERROR: ", b"fatal error: ", b"fatal runtime error", b"panic: "),
    *(b"note: run with", b"note: Some details", b"End-Date: ", b"SET timestamp="),
)

# The look-aheads only spare most lines the alternatives after them.
_LETTERS = "".join(f"[{re.escape(''.join({words[nth] for words in FIRST_WORDS}))}]" for nth in range(4))
_ODD_LINE = (
    rf'[\s#"\]{{}}]|\[ ?[{{\n]|\[\d++\][-+ ] |\*\*\* |==\d|(?={_LETTERS})(?:{"|".join(FIRST_WORDS)})'
    rf"|(?=[^\s:]*+(?::| ++[\d-]))(?:[^\s:]++:(?:{AFTER_A_NAME})|{UNINDENTED_FRAME}"
    rf"|(?:{syslog.HEADER_SOURCE})(?:{syslog.FRAME_SOURCE}))"
)
# A line that can be no part of a crash or of a JSON object, with its line end.
ORDINARY = Pattern(rf"(?m-s:(?!{_ODD_LINE}).*\n)")


def is_head(text: bytes, start: int, end: int, dialect: Dialect) -> bool:
    """Of the line `text[start:end]`. The three lines before it may have a say, and no others."""
    line = text[start:end]
    if not has_header(line, dialect):
        return bool(line) and line == dialect.record_opening
    if DETAIL_MARK in line and DETAIL.match(line):
        return False
    if start and JUL_LINES.match(text, text.rfind(b"\n", 0, start - 1) + 1, end):
        return False
    return not syslog.is_near_crash(text, start, end, lambda message: has_header(message, dialect))


def has_header(line: bytes, dialect: Dialect) -> bool:
    return dialect.starts_record(line) and not line.startswith(NO_HEADS)
