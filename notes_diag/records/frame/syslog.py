"""A trace that went through syslog or the journal, so that each of its lines got a header."""

import re
from collections.abc import Callable
from typing import NamedTuple

from notes_diag.records.frame.crashes import FIRST_WORDS
from notes_diag.records.frame.exceptions import by_line

CONTEXT_LINES = 3

_DAY = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
_STAMP = (
    rf"(?:<\d++>)?[A-Z][a-z][a-z] [ \d]\d \d\d:\d\d:\d\d(?:\.\d++)?|{_DAY}(?:\.\d{{6}})?[+-][\d:]++"
    rf"|{_DAY}\S*+(?= (?:\S++ )?[^\s\[]++\[[\w.]++\]: )"
)
# The group that matches names the writer. A host in capitals is more likely a level.
HEADER_SOURCE = (
    rf"(?:{_STAMP}) (?![A-Z]++ )((?:[\w.-]++ )?[^\s:\[]++(?:\[[\w.]++\])?):(?: |$)"
    r"|<\d++>1 \S++ (\S++ \S++ \S++) \S++ (?:-|(?>(?:\[[^]\n]*+\])+))(?: |$)"
    rf"|{_DAY}\.\d{{9}}(?:Z|[+-]\d\d:\d\d)()(?: |$)"  # `docker logs -t`, if decoding was in doubt
)
HEADER = by_line(HEADER_SOURCE)
_LATER_HEADER = by_line(rf"\n(?:{HEADER_SOURCE})")

# A *sign* is a message that may be part of a crash; each crash has one at least every fourth line.
# They come in three sorts that a block can be searched for at once. rsyslog writes a tab as #011.
FRAME_SOURCE = (
    r'#011|#\d++ |#(?: |$)|\t| ++(?:at |File "|\w++(?:\(\))?: |[|+^~/]|\.\.\. |--->|from )|/.*:\d++$'
)
FRAME_BYTES = b" \t#/"  # with which a frame begins
OPENINGS = (
    *FIRST_WORDS,
    *("During handling", "The above exception", "Caused by", "note: ", "fatal runtime error"),
    *("node:", "file://", "Node.js v", "<--- JS"),
)
BEFORE_COLON = ("Error", "Exception")
AFTER_COLON = ("line ", "Assertion ", "undefined ")
_SIGN = by_line(
    f"{FRAME_SOURCE}|{'|'.join(map(re.escape, OPENINGS))}"
    f"|.{{0,200}}?(?:(?:{'|'.join(BEFORE_COLON)}): |: (?:{'|'.join(AFTER_COLON)}))"
)


def has_sign(line: bytes) -> bool:
    header = HEADER.match(line)
    return bool(header and _SIGN.match(line, header.end()))


def is_near_crash(text: bytes, start: int, end: int, has_header: Callable[[bytes], bool]) -> bool:
    """Whether the line is a sign, or closely follows one of the same writer.

    A message with a header of its own is neither, and hides what came before: a scan may start at it.
    """
    if not (header := HEADER.match(text, start, end)):
        return False
    messages = [text[header.end() : end]]
    for _ in range(CONTEXT_LINES):
        stop, start = start - 1, text.rfind(b"\n", 0, max(start - 1, 0)) + 1
        if stop <= 0 or not (earlier := HEADER.match(text, start, stop)):
            break
        if _SIGN.match(messages[0]):
            return not has_header(messages[0])
        if earlier.groups() != header.groups():
            break
        if _SIGN.match(text, earlier.end(), stop):
            return not any(map(has_header, messages))
        messages.append(text[earlier.end() : stop])
    return False


class Turn(NamedTuple):
    """Lines in a row from one writer."""

    headers: list[bytes]
    messages: list[bytes]


def unwrapped(run: bytes) -> list[Turn]:
    """Empty unless the first line and a later one have a header."""
    if not (HEADER.match(run) and _LATER_HEADER.compiled.search(run)):
        return []
    turns: list[Turn] = []
    writer = None
    for line in run.split(b"\n")[:-1]:
        if (header := HEADER.match(line)) and header.groups() != writer:
            writer = header.groups()
            turns.append(Turn([], []))
        size = header.end() if header else 0
        turns[-1].headers.append(line[:size])
        turns[-1].messages.append(line[size:].rstrip(b" ").replace(b"#011", b"\t"))
    return turns
