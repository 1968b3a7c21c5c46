"""Part of a stream as rows: masked, framed, and placed in the stored bytes."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from io import BytesIO
from itertools import accumulate, islice, pairwise

from notes_diag.records.clip import RECORD_LIMIT
from notes_diag.records.decode.streams import BareStream
from notes_diag.records.formats import Header
from notes_diag.records.formats.dates import shows_date
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.frame.anchors import Anchors, Span
from notes_diag.records.frame.parts import NO_RECORD, Part
from notes_diag.records.frame.runs import frame
from notes_diag.records.lines import line_starts, next_line
from notes_diag.records.neighbours import Neighbours, Timed, bounded
from notes_diag.records.record import Record
from notes_diag.records.row import Origin, Row
from notes_diag.trust.masking import KEY_REACH, MASK, mask, stand_alone

_CLOSE, _SMALL = 300, 1 << 13
_FIRST_STEP, _LARGEST_STEP = 1 << 11, 1 << 16


class StreamRow(Row):
    def __init__(self, text: bytes, part: Part, passage: "Passage", start: int, end: int) -> None:
        """`start` and `end` are positions in the stream."""
        super().__init__(text, passage.origin, part)
        self._passage = passage
        self._start, self._end = start, end
        self.is_last = end == len(passage.stream.text)

    def read_header(self) -> Header:
        header, origin = super().read_header(), self.origin
        if stamp := self._passage.stream.stamp(self._start):
            timed = Dialect(origin.dialect.clock).header(stamp)
            header = header._replace(time=timed.time, utc_offset=timed.utc_offset, assumed=timed.assumed)
        if header.time is None:
            return self._bounded(header)
        return origin.timeline.settle(header, self.place) if header.assumed and origin.timeline else header

    def _bounded(self, header: Header) -> Header:
        around, is_crash = self._passage.neighbours, self.part.crash
        if not around.give_bounds or (not is_crash and shows_date(self.caption)):
            return header
        before, after, end = around.before(self._start), around.after(self._start, self._end), None
        # A log with no times stays so. But its process died when the file was last written.
        if not after and (before or (is_crash and self.is_last)):
            after = end = self._passage.end_of_file(self._start, self._end)
        return bounded(header, before and around.settled(before), after and around.settled(after), bool(end))

    def read_fields(self) -> Mapping[str, str]:
        """What the program wrote counts for more than its envelope, and that for more than its path."""
        return {**self._passage.fields, **self.origin.dialect.fields(self.caption)}

    @property
    def place(self) -> int:
        """The offset of its first line."""
        return self._passage.stream.offset(self._start)

    def record(self, focus: Callable[[bytes], int] | None = None, most: int | None = RECORD_LIMIT) -> Record:
        passage, stream, offset = self._passage, self._passage.stream, self.place
        self.masked = stream.text[self._start : self._end - 1] != self.text
        self.masked |= self.is_last and passage.abridged and MASK in self.text
        self.decoded = stream.was_decoded(self._start, self._end)
        self.partial = self.is_last and stream.unfinished
        offset += stream.padding(offset) if isinstance(stream, BareStream) else 0
        record = super().record(focus, most)
        return record._replace(offset=offset, clipped=record.clipped or (self.is_last and passage.abridged))


class Passage:
    """The records of a stream that begin between two positions. Raises NeedsMore if they reach beyond it."""

    def __init__(
        self, anchors: Anchors, origin: Origin, first: int, last: int, abridged: bool = False
    ) -> None:
        """`abridged` says that the stream's last line stands in for one too long to hold."""
        self.stream = stream = anchors.stream
        self.anchors = anchors
        self.origin = origin
        self.span = anchors.around(first, last)._replace(first=first, last=last)
        self.breaks = anchors.breaks(self.span.start, self.span.end)
        self.abridged = abridged
        self.fields = {**origin.fields, **stream.fields}
        self.neighbours = Neighbours(stream, origin)
        self.neighbours.require(self.span.start, self.span.end)

    def end_of_file(self, start: int, end: int) -> Timed | None:
        return None if self.abridged else self.neighbours.end_of_file(start, end)

    @cached_property
    def text(self) -> bytes:
        """Not yet masked: what a search of it finds is only a candidate."""
        return self.stream.text[self.span.start : self.span.end]

    @cached_property
    def masked(self) -> bytes:
        return self.mask(self.text, self.span.start)

    def mask(self, text: bytes, start: int) -> bytes:
        """Some whole lines of its stream, which begin at this position."""
        before = self.stream.text[max(start - KEY_REACH, 0) : start]
        return mask(text, before, self.origin.dialect.secret_columns) if self.origin.masks else text

    def masked_between(self, edges: list[int]) -> bytes | None:
        """`text`, masked from the first of these line starts to the second, the third to the fourth, etc.

        None if those parts cannot be masked by themselves.
        """
        text, before = self.text, self.stream.text[max(self.span.start - KEY_REACH, 0) : self.span.start]
        pieces = [text[start:end] for start, end in pairwise([0, *edges, len(text)])]
        joined, starts = b"".join(pieces[1::2]), list(accumulate(map(len, pieces[1::2]), initial=0))
        if not (stand_alone(text, edges[::2], before) and stand_alone(joined, starts[:-1], b"")):
            return None
        if (masked := self.mask(joined, 0)) is joined:
            return text
        lines = BytesIO(masked)
        pieces[1::2] = [b"".join(islice(lines, part.count(b"\n"))) for part in pieces[1::2]]
        return b"".join(pieces)

    def rows(self, backwards: bool = False) -> Iterator[StreamRow]:
        """They are framed a few at a time, as the caller may need only the first."""
        text, (_, first, last, _), step = self.stream.text, self.span, _FIRST_STEP
        if self.span.end - self.span.start <= _SMALL:
            yield from reversed(list(self._rows(self.span))) if backwards else self._rows(self.span)
            return
        while first < last:
            if backwards:
                start = max(first, text.rfind(b"\n", 0, max(last - step, 0)) + 1)
                span = self._span(start, last)._replace(last=last)
                span = span._replace(first=max(span.first, first))
                yield from reversed(list(self._rows(span)))
                last = span.first
            else:
                span = self._span(first, min(next_line(text, first + step), last))._replace(first=first)
                yield from self._rows(span)
                first = span.last
            step = min(step * 2, _LARGEST_STEP)

    def rows_at(self, spots: Iterable[int]) -> Iterator[StreamRow]:
        """The rows that hold these ascending places in `text`, and perhaps some of their neighbours."""
        text, done, step = self.stream.text, self.span.first, 0
        final = text.rfind(b"\n", 0, self.span.last - 1) + 1
        for spot in spots:
            spot += self.span.start
            if spot >= done and done < self.span.last:
                line = min(text.rfind(b"\n", 0, spot) + 1, final)
                # Where spots follow each other closely, framing the lines between them is the lesser work.
                step = min(2 * step + _CLOSE, _FIRST_STEP) if line - done < _CLOSE else 0
                span = self._span(line, min(next_line(text, line + 1 + step), self.span.last))
                yield from self._rows(span._replace(first=max(span.first, done)))
                done = span.last

    def _span(self, first: int, last: int) -> Span:
        span = self.anchors.around(first, last)
        return span._replace(last=min(span.last, self.span.last))

    def _rows(self, span: Span) -> Iterator[StreamRow]:
        plain = self.stream.text[span.start : span.end]
        text = self.mask(plain, span.start)
        starts = line_starts(text)
        places = [span.start + at for at in (starts if text is plain else line_starts(plain))]
        breaks = [bisect_left(places, at) for at in self.breaks if span.start < at < span.end]
        records = frame(text, starts, breaks, self.origin.dialect)
        stops = [*(line for line, _, _ in records[1:]), len(starts) - 1]
        for (line, part, _), stop in zip(records, stops, strict=True):
            if span.first <= places[line] < span.last and part.level != NO_RECORD:
                own = text[starts[line] : starts[stop] - 1]
                if not self.origin.dialect.is_heading(own):
                    yield StreamRow(own, part, self, places[line], places[stop])
