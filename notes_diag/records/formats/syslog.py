"""The host, program and process id that syslog puts before a message."""

from typing import NamedTuple

from notes_diag.records.formats.memory import remembered
from notes_diag.records.formats.opening import ISO_SYSLOG, RFC5424, SYSLOG, read_opening
from notes_diag.records.formats.patterns import HEAD, Pattern, Spans, spans_of
from notes_diag.records.formats.tokens import read_token

TAGGED = (SYSLOG, ISO_SYSLOG, RFC5424)
FIELDS = ("host", "program", "pid")
_HOST = r" (?P<host>[\w.:/@-]++)(?<!:) (?:[a-z\d]++\.[a-z]++ (?=\S+: ))?"
_PID = r"\[(?P<pid>\d++)\](?: \([^()]*+\))?"
_TRADITIONAL = Pattern(
    rf"(?:{_HOST}| ) *+(?P<program>[^\s:\[]++(?:(?: [\w.-]++){{1,3}}(?=\[\d))?)(?:{_PID})?:(?: |$)"
)
_AFTER_ISO = Pattern(rf"{_HOST}(?P<program>[^\s:\[]++(?=\[)|[a-z][\w-]*+|CRON)(?:{_PID})?:(?: |$)")
_RFC5424 = Pattern(
    r" (?P<host>\S++) (?P<program>\S++) (?P<pid>\S++) \S++ "
    r'(?:-|(?>(?:\[(?>(?:[^]"]|"(?>(?:[^"\\]|\\.)*)")*)\])+))'
    r"(?: (?:\xef\xbb\xbf)?|$)"
)
_HOST_ALONE = Pattern(_HOST)


class Tag(NamedTuple):
    reach: int  # see `memory`
    fields: Spans = ()
    end: int = 0


def find_tag(shape: bytes, at: int, follows: int) -> Tag:
    """The tag after a stamp that ends at `at`."""
    first = read_token(shape, at + 1)
    if first.level:
        return Tag(first.reach)
    if follows == RFC5424:
        found = _RFC5424.match(shape, at)
        reach = (
            max(first.reach, found.end() + (3 if shape[found.end() :][:1] > b"\x7f" else 1))
            if found
            else HEAD
        )
    else:
        stop = shape.find(b": ", at, HEAD) + 2 if b": " in shape[at:HEAD] else HEAD
        if follows == SYSLOG:
            found = _TRADITIONAL.match(shape, at, stop) or _HOST_ALONE.match(shape, at, stop)
        else:
            found = _AFTER_ISO.match(shape, at, stop)
        reach = max(first.reach, stop)
    return Tag(reach, spans_of(found), found.end() if found else 0)


def _tag(shape: bytes) -> Tag:
    opening = read_opening(shape)
    if opening.follows not in TAGGED:
        return Tag(opening.reach)
    tag = find_tag(shape, opening.end, opening.follows)
    return tag._replace(reach=max(tag.reach, opening.reach))


read_tag = remembered(_tag)
