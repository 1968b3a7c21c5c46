"""The stored bytes around a block, with as much on each side as its records need."""

import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

import stringzilla as sz

from notes_diag.records.decode.envelopes import BATCHES, Envelope
from notes_diag.records.decode.joining import decode
from notes_diag.records.frame import anchors
from notes_diag.records.frame.anchors import Anchors, NeedsMore
from notes_diag.records.lines import count_newlines
from notes_diag.records.passage import Passage
from notes_diag.records.row import Origin
from notes_diag.sources.files.io.long_batches import Document, document_at
from notes_diag.sources.files.io.reader import Reader
from notes_diag.trust.masking import KEY_REACH

LONGEST_LINE = 3 << 20  # a longer one is abridged
FIRST_MARGIN = 1 << 12
_MOST_AHEAD = 8 << 20
_BYTES_PER_COUNT = 1 << 14  # finding all line ends in so many takes as long as counting up to one offset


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


class Window:
    """`passages` are the records that start from `lo` up to `hi`."""

    def __init__(self, reader: Reader, layout: Layout, lo: int, hi: int) -> None:
        self._reader, self._layout = reader, layout
        self.lo, self.hi = lo, hi
        self.abridged = False  # it has a stand-in for a long line, or only a part of one
        self._ends_in_stand_in = False
        self.has_too_long_batch = False
        self._streams: list[Anchors] = []
        # Where writers take turns, it takes some dozens of lines to show that one has finished.
        margin = FIRST_MARGIN * (6 if layout.envelope else 1)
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

    def _cut_documents(self) -> list[Document]:
        """Those that reach out of the data."""
        start, end = self._start, self._start + len(self.data)
        edges = (start, end - 1) if self._layout.envelope is BATCHES and self.data else ()
        found = {each.start: each for each in (document_at(self._reader, at) for at in edges)}
        return [each for each in found.values() if each.start < start or each.end > end]

    def _long_line(self, data: bytes, at: int) -> int | None:
        """Where the first starts that needs a stand-in, as a batch does not."""
        while at + LONGEST_LINE < len(data):
            if (found := data.rfind(b"\n", at, at + LONGEST_LINE)) < 0:
                if (
                    self._layout.envelope is not BATCHES
                    or not document_at(self._reader, self._start + at).offsets
                ):
                    return at
                found = data.find(b"\n", at) % (len(data) + 1)
            at = found + 1
        return None

    def _decode(self, margin: int) -> None:
        self._streams, floor, ceiling = [], None, None
        for document in self._cut_documents():
            is_here = document.start < self.hi and self.lo < document.end
            self.has_too_long_batch |= is_here and document.is_undivided
            if document.offsets:
                self.abridged |= is_here
                floor, ceiling = (
                    (document.end, ceiling) if document.start <= self._start else (floor, document.start)
                )
                if stream := document.stream(self.lo, self.hi, self._reader.encoding):
                    self._streams.append(Anchors(stream, self._layout.origin.dialect))
        if floor is None or floor < min(self.hi, self._reader.end):
            self._decode_lines(margin, floor, ceiling)

    def _decode_lines(self, margin: int, floor: int | None, ceiling: int | None) -> None:
        """Those after the batch that ends at `floor`, and before the one that starts at `ceiling`."""
        data, start, layout = self.data, self._start, self._layout
        opened, closed, stand_in = start == self._reader.origin, self.at_end or margin > _MOST_AHEAD, b""
        first = 0 if opened else data.find(b"\n") + 1 or len(data)
        if floor is not None:
            first, opened = floor - start, True
        if ceiling is not None:
            data, closed = data[: ceiling - start], True
        end = len(data) if self.at_end else max(data.rfind(b"\n") + 1, first)
        # A line that fills a whole grid is followed by a cut, so nothing before it matters.
        opened |= first > anchors.longest_record() or margin >= LONGEST_LINE
        if (long := self._long_line(data, first)) is not None and start + long < self.lo:
            first, opened = data.find(b"\n", long) + 1 or len(data), True
            long = self._long_line(data, first)
        if start + first >= self.hi and (opened or not layout.envelope):
            return
        if long is not None:
            end, closed, self.abridged, self._ends_in_stand_in = long, True, True, True
            stand_in = layout.abridge(start + long, self._reader.next_line(start + long))
        elif start + end < self.hi and not closed:
            raise NeedsMore
        elif data[-1:] == b"\0" and not data[(last := max(data.rfind(b"\n") + 1, first)) :].strip(b"\0"):
            end = min(end, last)  # padding is no line
        if stored := data[first:end] + stand_in:
            ends, dialect = (opened, closed), layout.origin.dialect
            streams = decode(
                stored, start + first, layout.envelope, ends, self._reader.encoding, layout.fence
            )
            for stream in streams:
                stream.ends_the_file &= ceiling is None
                self._streams.append(Anchors(stream, dialect))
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

    def newlines_to_each(self, offsets: Sequence[int]) -> list[int]:
        if len(offsets) * _BYTES_PER_COUNT < len(self.data) or "numpy" not in sys.modules:
            return list(map(self.newlines_to, offsets))
        from notes_diag.evaluate.columns import Lines

        ends = Lines(self.data).ends + self._start
        return list((ends.searchsorted(offsets) - ends.searchsorted(self.lo)).tolist())

    def check(self) -> Check:
        return Check(self._start, self._start + len(self.data), sz.hash(self.data), self.at_end)
