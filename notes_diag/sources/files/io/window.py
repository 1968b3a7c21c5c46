"""The stored bytes around a block, with as much on each side as its records need."""

from collections.abc import Callable
from typing import NamedTuple

import stringzilla as sz

from notes_diag.records.decode.envelopes import BATCHES, Envelope
from notes_diag.records.decode.joining import decode
from notes_diag.records.frame import anchors
from notes_diag.records.frame.anchors import Anchors, NeedsMore
from notes_diag.records.lines import count_newlines
from notes_diag.records.passage import Passage
from notes_diag.records.row import Origin
from notes_diag.sources.files.io.long_batches import LongLine, long_line_at
from notes_diag.sources.files.io.reader import Reader
from notes_diag.trust.masking import KEY_REACH

LONGEST_LINE = 3 << 20  # a longer one is abridged
FIRST_MARGIN = 1 << 12
_MOST_AHEAD = 8 << 20


class Check(NamedTuple):
    """The bytes that a block's records were read from. While they are the same, so are the records."""

    start: int
    end: int
    digest: int
    last: bool  # the file ended there

    def holds(self, reader: Reader) -> bool:
        data = reader.read(self.start, self.end + self.last)
        return len(data) == self.end - self.start and sz.hash(data) == self.digest


class Layout(NamedTuple):
    """How one file's bytes become records."""

    origin: Origin
    envelope: Envelope | None
    fence: int
    abridge: Callable[[int, int], bytes]  # gives a stand-in for the line between two offsets


def _long_line(data: bytes, at: int) -> int | None:
    while at + LONGEST_LINE < len(data):
        if (found := data.rfind(b"\n", at, at + LONGEST_LINE)) < 0:
            return at
        at = found + 1
    return None


class Window:
    """`passages` are the records that start from `lo` up to `hi`."""

    def __init__(self, reader: Reader, layout: Layout, lo: int, hi: int) -> None:
        self._reader, self._layout = reader, layout
        self.lo, self.hi = lo, hi
        self.abridged = False  # it has a stand-in for a long line, or only a part of one
        self._ends_in_stand_in = False
        self._long_lines = self._find_long_lines() if layout.envelope is BATCHES else []
        self.has_too_long_batch = any(line.is_too_long for line in self._long_lines)
        self._streams: list[Anchors] = []
        margin = FIRST_MARGIN
        while True:
            self._start = max(reader.origin, lo - min(KEY_REACH + margin, LONGEST_LINE))
            self.data = reader.read(self._start, hi + margin)
            self.at_end = self._start + len(self.data) >= reader.end
            try:
                self._decode(margin)
                self.passages = self.passages_between(lo, hi)
                break
            except NeedsMore as more:
                margin = max(min(margin * 8, margin + (2 << 20)), more.reach + FIRST_MARGIN)
                reader.check()
        self._counted, self._ends = (lo, 0), {lo: 0}

    def _find_long_lines(self) -> list[LongLine]:
        """A window is shorter than such a line, so it meets one only at its ends."""
        reader = self._reader
        ends = (self.lo, self.lo + len(reader.read(self.lo, self.hi)) - 1)
        found = (long_line_at(reader, at, LONGEST_LINE) for at in ends if ends[0] <= ends[1])
        return list({line.start: line for line in found if line}.values())

    def _decode(self, margin: int) -> None:
        batches = [line for line in self._long_lines if line.count]
        self._streams = []
        if not any(line.start <= self.lo and min(self.hi, self._reader.end) <= line.end for line in batches):
            self._decode_lines(margin, [line.start for line in batches])
        for line in batches:
            self.abridged = True
            if stream := line.stream(self.lo, self.hi, self._reader.encoding):
                self._streams.append(Anchors(stream, self._layout.origin.dialect))

    def _decode_lines(self, margin: int, divided: list[int]) -> None:
        """`divided` are the offsets of the long lines that need no stand-in."""
        data, start, layout = self.data, self._start, self._layout
        opened, closed, stand_in = start == self._reader.origin, self.at_end or margin > _MOST_AHEAD, b""
        first = 0 if opened else data.find(b"\n") + 1 or len(data)
        end = len(data) if self.at_end else max(data.rfind(b"\n") + 1, first)
        # A line that fills a whole grid is followed by a cut, so nothing before it matters. But the
        # offsets of a batch's records count up from its line's, and may reach this far.
        is_after_cut = first > anchors.longest_record() and layout.envelope is not BATCHES
        opened |= is_after_cut or margin >= LONGEST_LINE
        if (long := _long_line(data, first)) is not None and start + long < self.lo:
            first, opened = data.find(b"\n", long) + 1 or len(data), True
            long = _long_line(data, first)
        if start + first >= self.hi and (opened or not layout.envelope):
            return
        if long is not None:
            end, closed, self.abridged = long, True, True
            if start + long not in divided:
                stand_in = layout.abridge(start + long, self._reader.next_line(start + long))
            self._ends_in_stand_in = bool(stand_in)
        elif start + end < self.hi and not closed:
            raise NeedsMore
        elif data[-1:] == b"\0" and not data[(last := max(data.rfind(b"\n") + 1, first)) :].strip(b"\0"):
            end = min(end, last)  # padding is no line
        if stored := data[first:end] + stand_in:
            ends, dialect = (opened, closed), layout.origin.dialect
            streams = decode(
                stored, start + first, layout.envelope, ends, self._reader.encoding, layout.fence
            )
            self._streams = [Anchors(stream, dialect) for stream in streams]
        if not opened and start + first >= self.lo:
            raise NeedsMore

    def passages_between(self, lo: int, hi: int) -> list[Passage]:
        found = []
        for each in self._streams:
            first, last = each.stream.position(lo), each.stream.position(hi)
            if first < last:
                found.append(Passage(each, self._layout.origin, first, last, self._ends_in_stand_in))
        return found

    def newlines_to(self, offset: int) -> int:
        """From `lo`. Offsets that are near each other are quick, and so are its ends."""
        if offset in self._ends:
            return self._ends[offset]
        at, count = self._counted if offset - self.lo > abs(offset - self._counted[0]) else (self.lo, 0)
        start, end = sorted((at - self._start, offset - self._start))
        count += count_newlines(self.data, start, end) * (1 if offset >= at else -1)
        self._counted = offset, count
        if offset == self.hi:
            self._ends[offset] = count
        return count

    def check(self) -> Check:
        return Check(self._start, self._start + len(self.data), sz.hash(self.data), self.at_end)
