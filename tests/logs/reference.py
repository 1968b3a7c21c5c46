"""The plain meaning of a query: a whole file framed in one go, with no blocks, needles, arrays or index.

It shares the product's readers of one line and its rules for one run, and nothing above those.
"""

import json
import re
from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple

from notes_diag.records import neighbours
from notes_diag.records.decode import envelopes
from notes_diag.records.decode.cleaning import clean
from notes_diag.records.decode.joining import decode
from notes_diag.records.formats import LEVELS, Clock
from notes_diag.records.formats.dates import shows_date
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.formats.exports import record_opening
from notes_diag.records.frame.anchors import Anchors, Span
from notes_diag.records.lines import ends_lines_in_cr, line_starts
from notes_diag.records.passage import Passage
from notes_diag.records.row import Origin, Row
from notes_diag.trust.masking import mask


class Entry(NamedTuple):
    offset: int
    line: int
    row: Row
    bounds: tuple  # the earliest and the latest that it can be from; None is unknown

    @property
    def text(self):
        return self.row.text.decode(errors="surrogateescape")


def entries(data, modified=0):
    data = data.replace(b"\r", b"\n") if ends_lines_in_cr(data[:4096]) else data
    envelope, clock = envelopes.detect(clean(data[:8192])), Clock(UTC, modified)
    origin, found = Origin("", Dialect(clock), masks=True), []
    streams = decode(data, 0, envelope, (True, True), "", 0) if data else ()
    if envelope is envelopes.BATCHES:
        origin.dialect.wraps = True
    elif streams:
        origin.dialect.record_opening = record_opening(streams[0].text)
    for stream in streams:
        passage = Passage(Anchors(stream, origin.dialect), origin, 0, end := len(stream.text))
        lines = zip(
            line_starts(stream.text),
            line_starts(stream.text)[1:],
            mask(stream.text).split(b"\n"),
            strict=False,
        )
        timed = [(at, end, time) for at, end, line in lines if (time := origin.dialect.header(line).time)]
        for row in passage._rows(Span(0, 0, end, end)):
            bounds = _bounds(row, stream, timed, int(modified * 10**6))
            found.append(Entry(row.place, data.count(b"\n", 0, row.place) + 1, row, bounds))
    return sorted(found, key=lambda entry: entry.offset)


def _bounds(row, stream, timed, modified):
    """A record with no time lies between the timed lines around it, or before the file's last change."""
    if row.header.until is None and row.header.time is not None:
        return row.header.time, row.header.time
    reach, start, end, size = neighbours.REACH, row._start, row._end, len(stream.text)
    before = [time for _, stop, time in timed if start - reach <= stop <= start][-1:]
    after = [time for at, _, time in timed if end <= at <= end + reach][:1]
    if any(stream.stamps) or not stream.is_in_order or (shows_date(row.caption) and not row.part.crash):
        return None, None
    if (
        not after
        and stream.ends_the_file
        and size - end <= reach
        and (before or (row.part.crash and end == size))
    ):
        after = [max([modified, *before])]
    return tuple(sorted(before + after)) if before and after else (*(before or [None]), *(after or [None]))


def _is_in(bounds, since, until):
    """None if it could be only by a bound that it lacks."""
    first, last = bounds
    if (first is not None and first >= until) or (last is not None and last < since):
        return False
    return True if None not in bounds or any(since <= (each or 0) < until for each in bounds) else None


def readings(entry):
    """Each line as shown, and a line of JSON also with its escapes read."""
    for line in entry.row.text.decode(errors="replace").split("\n"):
        yield line
        if "\\" in line and '":' in line:
            escapes = r'(?:\\u[0-9a-fA-F]{4})+|\\["\\/bfnrt]'
            read = re.sub(escapes, lambda found: json.loads(f'"{found[0]}"'), line)
            yield from clean(read.encode()).decode().split("\n")


def holds(entry, text, regex, case_sensitive):
    text = text.replace("\xa0", " ")
    if regex:
        return any(re.search(text, line, 0 if case_sensitive else re.IGNORECASE) for line in readings(entry))
    return any(
        text in line if case_sensitive else text.casefold() in line.casefold() for line in readings(entry)
    )


def number(text):
    found = re.fullmatch(r"(\d+(?:\.\d+)?)(ms|s)?", text or "")
    return found and float(found[1]) * (1000 if found[2] == "s" else 1)


# For each `where`: its field, and whether a value passes; None if that cannot be told.
CONDITIONS = {
    "status>=500": ("status", lambda value: int(value) >= 500 if value.isdigit() else None),
    "status=200|5xx": ("status", lambda value: bool(re.fullmatch(r"200|5\d\d", value))),
    "took>1s": (
        "took",
        lambda value: number(value) > 1000 if value.endswith("s") and number(value) else None,
    ),
    "id=abcdef99": ("id", lambda value: value == "abcdef99"),
    "stream!=stderr": ("stream", lambda value: value != "stderr"),
}


def search(every, text="", exclude="", regex=False, case_sensitive=False, level="", window=None, where=""):
    """The entries that match, and the counts of `coverage`."""
    found, doubts = [], Counter()
    for entry in every:
        if text and not holds(entry, text, regex, case_sensitive):
            continue
        if exclude and holds(entry, exclude, regex, case_sensitive):
            continue
        header, verdicts = entry.row.header, {}
        if window:
            verdicts["no_time"] = _is_in(entry.bounds, *window)
        if level:
            verdicts["no_level"] = header.level >= LEVELS.index(level) if header.level else None
        if where:
            field, passes = CONDITIONS[where]
            value = entry.row.field(field)
            verdicts |= {"no_field": None} if value is None else {"not_number": passes(value)}
        if all(verdicts.values()):
            found.append(entry)
            continue
        doubts["unrecognised_lines"] += entry.row.part.unrecognised
        if False not in verdicts.values():
            doubts.update(doubt for doubt, verdict in verdicts.items() if verdict is None)
    return found, +doubts


def key(entry, name, since=0):
    """None if the record has no value for it."""
    time = entry.bounds[0] or entry.bounds[1]
    time = time and max(time, since)
    if name in (widths := {"minute": 60, "5m": 300, "hour": 3600}):
        return time and datetime.fromtimestamp(time // 10**6 // widths[name] * widths[name], UTC).isoformat()
    if name == "level":
        return LEVELS[entry.row.header.level] or None
    return entry.row.field(name)
