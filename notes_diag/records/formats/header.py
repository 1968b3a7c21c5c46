"""Whether a line starts a record, and its time and level."""

from typing import NamedTuple

from notes_diag.records.formats.access import read_bare_request, read_request
from notes_diag.records.formats.fields import wrapped_line
from notes_diag.records.formats.instants import ASSUMED_DATE, NO_INSTANT, Clock, Instant, read_value
from notes_diag.records.formats.keys import (
    DATE_KEYS,
    LEVEL_RULES,
    PAIR_RULES,
    STATUS_RULES,
    TIME_SOURCES,
    level_by,
)
from notes_diag.records.formats.layouts import find_layout
from notes_diag.records.formats.levels import INFO, level_of_status
from notes_diag.records.formats.objects import read_object, trailing_object
from notes_diag.records.formats.opening import read_opening
from notes_diag.records.formats.pairs import read_pairs
from notes_diag.records.formats.patterns import HEAD, Pattern
from notes_diag.records.formats.severity import severity_reader

NO_SEVERITY = ("", "json")
_RULED_PAIR = Pattern(f"=(?:{'|'.join(f'(?<={rule.key}=)' for rule in PAIR_RULES)})")


class Header(NamedTuple):
    time: int | None  # microseconds since the epoch
    utc_offset: int  # seconds, as written or assumed
    level: int  # an index into LEVELS
    format: str
    assumed: int  # the ASSUMED flags
    until: int | None = None  # set if it has no time of its own: it was written from `time` up to this


NO_HEADER = Header(None, 0, 0, "", 0)


def starts_record(line: bytes) -> bool:
    """Whether the line has a time, level or request of its own, and so does not continue the line before."""
    return bool(read_opening(line).format or find_layout(line, ""))


def read_header(line: bytes, clock: Clock, level_column: bool = False, unwrap: bool = True) -> Header:
    opening = read_opening(line)
    format, at, form, read = opening.format, opening.at, opening.form, opening.read
    instant = read(line[at : at + form.size], clock) if read and form else NO_INSTANT
    level = outer = opening.level
    if not level and (code := opening.code):
        level = outer = code.read(line[code.start : code.end].decode("latin-1"))
    # syslog gives `info` to whatever a program writes, so the program's own words count first.
    if (outer == INFO and format == "syslog" and not opening.level) or not (
        level or opening.code or format in NO_SEVERITY
    ):
        level = severity_reader(opening.follows, level_column)(line[opening.end : opening.end + HEAD]).level
    if format == "json":
        if not (form and level):
            members = read_object(line[opening.end :])
            instant = instant if form else object_time(members, clock)
            level = level or level_by(LEVEL_RULES, members)
            lacks_time = not form and instant[0] is None
            if unwrap and (lacks_time or not level):
                inner = read_header(wrapped_line(members), clock, unwrap=False)
                instant = (inner.time, inner.utc_offset, inner.assumed) if lacks_time else instant
                level = level or inner.level
            level = level or level_by(STATUS_RULES, members)
    else:
        if found := find_layout(line, format):
            layout, match = found
            format, level = layout.name, level or layout.level(match)
            instant = instant if form else layout.instant(match, clock)
        if opening.format and not level:
            level = _late_level(line, opening.format, clock, unwrap) or outer
    return tuple.__new__(Header, (instant[0], instant[1], level, format, instant[2], None))


def object_time(members: dict[str, str], clock: Clock) -> Instant:
    """A time with no date counts only if the object has no better one, and shows no date."""
    best = NO_INSTANT
    for keys in TIME_SOURCES:
        if keys[0] in members and keys[-1] in members:
            instant = read_value(" ".join([members[key] for key in keys]), clock)
            if instant[0] is not None and not instant[2] & ASSUMED_DATE:
                return instant
            best = instant if best[0] is None else best
    return best if members.keys().isdisjoint(DATE_KEYS) else NO_INSTANT


def _late_level(line: bytes, format: str, clock: Clock, unwrap: bool) -> int:
    """The level of a text line whose header has none: from its JSON, its pairs or its request."""
    if members := trailing_object(line):
        level = level_by(LEVEL_RULES, members)
        if unwrap and not level:
            level = read_header(wrapped_line(members), clock, unwrap=False).level
        if level := level or level_by(STATUS_RULES, members):
            return level
    request = read_request(line, format, status_only=True)
    if request and (level := level_of_status(request["status"])):
        return level
    if _RULED_PAIR.compiled.search(line) and (level := level_by(PAIR_RULES, read_pairs(line))):
        return level
    return (
        0
        if request or not (request := read_bare_request(line, format))
        else level_of_status(request["status"])
    )
