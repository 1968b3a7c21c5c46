"""A record with no time of its own lies between the timed lines around it.

A worker logs at 09:00, is quiet, and dies with a traceback. If the file was last written at 12:00, the
crash is from some time between the two.
"""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from notes_diag.records.decode.streams import OpenedStream, Stream
from notes_diag.records.formats import Header
from notes_diag.records.formats.patterns import SHAPE, Pattern
from notes_diag.records.frame.anchors import NeedsMore
from notes_diag.records.instants import SECOND, in_zone
from notes_diag.records.lines import next_line
from notes_diag.records.row import Origin
from notes_diag.trust.masking import header_end, mask

REACH = 1 << 16  # a timed line with more bytes than this between it and a record is no bound
UNKNOWN = 2**63 - 1  # as a later bound
_CELL = 1 << 11  # bytes whose lines are read together
# On a shape: a time of day, an epoch (also with an exponent), a date and time in digits alone, or a JSON
# value that is half of those.
MAY_BE_TIMED = Pattern(r'0(?::00?(?!0)|[.-]00[.-]00(?!0)|0{5}(?:0000|[ T_-]0{6})|e\+00)|"[: ]*+0{6}')


class Timed(NamedTuple):
    start: int  # positions of the line, and of the next
    end: int
    header: Header


class Neighbours:
    """Finds the timed lines of a stream. Positions are those of lines."""

    def __init__(self, stream: Stream, origin: Origin) -> None:
        self._stream, self._origin = stream, origin
        # The rows of a table may be in any order, and an envelope that has times has one for each line.
        self.give_bounds = stream.is_in_order and not origin.dialect.is_table and not any(stream.stamps[:1])
        # Where several writers take turns, a long silence ends what is known of one.
        self.breaks = stream.breaks if isinstance(stream, OpenedStream) else ()
        self._cells: dict[int, list[Timed]] = {}
        self._untimed: set[bytes] = set()  # shapes of lines

    def require(self, start: int, end: int) -> None:
        """Raises NeedsMore unless the stream holds the bounds of every record between these positions."""
        stream, size = self._stream, len(self._stream.text)
        if not self.give_bounds:
            return
        if not (stream.opened or start > REACH or self._timed(start) or self.before(start)):
            raise NeedsMore(REACH)
        if not (stream.closed or size - end > REACH or self.after(end, end)):
            raise NeedsMore(REACH)

    def before(self, start: int) -> Timed | None:
        """For the record that starts here."""
        at = bisect_right(self.breaks, start)
        lowest = max(start - REACH, self.breaks[at - 1] + 1 if at else 0)
        text = self._stream.text
        if lowest <= start > 0 and (last := self._timed(text.rfind(b"\n", 0, start - 1) + 1)):
            return last
        first = text.rfind(b"\n", 0, max(lowest - 1, 0)) + 1
        for cell in range((start - 1) // _CELL, first // _CELL - 1, -1):
            for line in reversed(self._cell(cell)):
                if line.end <= start:
                    return line if line.end >= lowest else None
        return None

    def after(self, start: int, end: int) -> Timed | None:
        """For the record between these positions."""
        highest = self._highest(start, end)
        if end <= highest and (line := self._timed(end)):
            return line
        for cell in range(end // _CELL, min(highest, len(self._stream.text)) // _CELL + 1):
            for line in self._cell(cell):
                if line.start >= end:
                    return line if line.start <= highest else None
        return None

    def _highest(self, start: int, end: int) -> int:
        at = bisect_right(self.breaks, start)
        return min(end + REACH, self.breaks[at] - 1) if at < len(self.breaks) else end + REACH

    def end_of_file(self, start: int, end: int) -> Timed | None:
        """The file's modification time, as if it were a line after all others."""
        stream, clock = self._stream, self._origin.dialect.clock
        if not stream.ends_the_file or (size := len(stream.text)) > self._highest(start, end):
            return None
        time = int(clock.modified * SECOND)
        east = in_zone(time, clock.zone).utcoffset()
        return Timed(size, size, Header(time, int(east.total_seconds()) if east else 0, 0, "", 0))

    def settled(self, line: Timed) -> Header:
        timeline, header = self._origin.timeline, line.header
        return (
            timeline.settle(header, self._stream.offset(line.start))
            if timeline and header.assumed
            else header
        )

    def _timed(self, start: int) -> Timed | None:
        text = self._stream.text
        end = text.find(b"\n", start) + 1
        if not end or (end == len(text) and self._stream.unfinished and not self._stream.closed):
            return None
        line, dialect = text[start : end - 1], self._origin.dialect
        if not dialect.starts_record(line):
            return None
        header = dialect.header(mask(line) if self._origin.masks and not header_end(line) else line)
        return None if header.time is None else Timed(start, end, header)

    def _cell(self, number: int) -> list[Timed]:
        if number not in self._cells:
            self._cells[number] = list(filter(None, map(self._timed, self._candidates(number))))
        return self._cells[number]

    def _candidates(self, cell: int) -> Iterator[int]:
        """The lines that start in a cell, but for those that have no digits like a stamp's."""
        text = self._stream.text
        first, stop = next_line(text, cell * _CELL), next_line(text, (cell + 1) * _CELL)
        shapes = text[first:stop].translate(SHAPE).split(b"\n")[:-1]
        if self._untimed.issuperset(shapes):
            return
        for shape in shapes:
            if self._origin.dialect.layouts or MAY_BE_TIMED.compiled.search(shape):
                yield first
            else:
                self._untimed.add(shape)
            first += len(shape) + 1


def bounded(header: Header, earlier: Header | None, later: Header | None, is_end: bool) -> Header:
    """With the times of the lines around it. `is_end`: the later is the file's modification time."""
    known = [each for each in (earlier, later) if each]
    if not known:
        return header
    time, until = earlier and earlier.time, later.time if later and later.time is not None else UNKNOWN
    if time is not None and time > until:  # the log is not in order here, or a clock is wrong
        time, until = (time, time) if is_end else (until, time)
    assumed = known[0].assumed | known[-1].assumed
    return header._replace(time=time, until=until, utc_offset=known[0].utc_offset, assumed=assumed)
