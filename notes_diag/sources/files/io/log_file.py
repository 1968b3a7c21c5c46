"""One open generation: how its lines are read, and its records."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, islice
from time import gmtime
from typing import Any

import stringzilla as sz

from notes_diag.query.matcher import Matcher
from notes_diag.records.decode import envelopes
from notes_diag.records.decode.cleaning import clean
from notes_diag.records.decode.documents import has_streamed_batch
from notes_diag.records.decode.joining import decode
from notes_diag.records.decode.streams import Stream
from notes_diag.records.formats import Clock, Header
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.formats.exports import record_opening
from notes_diag.records.formats.patterns import Pattern
from notes_diag.records.formats.titles import any_title, below_titles
from notes_diag.records.lines import line_starts
from notes_diag.records.passage import StreamRow
from notes_diag.records.record import Record
from notes_diag.records.row import Origin
from notes_diag.sources.files.io.long_lines import abridge
from notes_diag.sources.files.io.reader import Reader
from notes_diag.sources.files.io.settings import Settings
from notes_diag.sources.files.io.window import Layout, Window
from notes_diag.sources.files.timeline import Timeline
from notes_diag.trust.masking import mask

SAMPLE_BYTES = 1 << 13
_LONG_SAMPLE = 1 << 16  # for a file whose first lines are long
_BATCH_SAMPLE = 1 << 17  # from each end of a file that does not begin with a batch
_SAMPLED_LINES = 100
# Each piece of a file opens it anew, so what was worked out for a large one, or by reading far, is kept.
_KNOWN: dict[object, tuple[envelopes.Envelope | None, Dialect, Header | None]] = {}
_MOST_KNOWN = 100
_KEPT_STRETCHES = 6
_mask_remembered = lru_cache(maxsize=8)(mask)  # a file that has grown still has the same sample


class LogFile:
    def __init__(
        self,
        settings: Settings,
        reader: Reader,
        log: str,
        previous: float | None = None,
        fence: int = 0,
        sought: Sequence[Matcher] = (),
    ) -> None:
        """`previous` and `fence` are as in a Mark. Of a line too long to hold, what is `sought` is kept."""
        self.settings, self.reader, self._sought, generation = settings, reader, sought, reader.generation
        self._framed: dict[tuple[int, int], list[StreamRow]] = {}
        self._mask = mask if settings.masks else bytes
        head = reader.read(reader.origin, reader.origin + SAMPLE_BYTES)
        if len(head) == SAMPLE_BYTES and (head.count(b"\n") < 4 or head[:2] in (b"{\n", b"{\r")):
            head = reader.read(reader.origin, reader.origin + _LONG_SAMPLE)
        declared = settings.declared(generation.name, log)
        version = generation.status, settings.zone, settings.masks, declared
        self._masked_sample: dict[bytes, bytes] = {}
        if known := _KNOWN.get(key := (version, reader.encoding, sz.hash(head))):
            self.envelope, self.dialect, self.first_timed = known
        elif self._detect(head, declared) or reader.end > settings.block_bytes:
            if len(_KNOWN) >= _MOST_KNOWN:
                _KNOWN.clear()
            _KNOWN[key] = self.envelope, self.dialect, self.first_timed
        size = None if reader.sequential else generation.size
        timeline = Timeline(self.dialect, self._lines_from, size, generation.modified, previous, version)
        origin = Origin(generation.name, self.dialect, settings.masks, dict(generation.fields), timeline)
        self._layout = Layout(origin, self.envelope, fence, self._abridge)

    def close(self) -> None:
        """It refers to itself, so the bytes of thousands of files would wait for the garbage collector."""
        del self._layout, self._framed

    def _later_batches(self) -> envelopes.Envelope | None:
        reader = self.reader
        size = _BATCH_SAMPLE // 4 if reader.sequential else _BATCH_SAMPLE  # which must be decompressed
        starts = {reader.origin, max(0 if reader.sequential else reader.end - size, reader.origin)}
        found = any(has_streamed_batch(reader.read(at, at + size)) for at in starts)
        return envelopes.BATCHES if found else None

    def _detect(self, head: bytes, declared: Any) -> bool:
        """Work out its envelope and dialect. Returns whether that took more than the file's ends."""
        reader, read_far = self.reader, False

        def blocks() -> Iterator[bytes]:
            nonlocal read_far
            read_far = True
            return map(self._masked, self._stretches(reader.origin, SAMPLE_BYTES, 1 << 18))

        self.envelope = envelopes.detect(clean(head)) or self._later_batches()
        head = head[: head.rfind(b"\n") + 1 or None] if reader.origin + len(head) < reader.end else head
        self._sample = self._streams(reader.origin, head)
        mask_sample = _mask_remembered if self.settings.masks else bytes
        self._masked_sample = {stream.text: mask_sample(stream.text) for stream in self._sample}
        sample = b"".join(self._masked_sample[each.text] for each in self._sample)
        clock = Clock(self.settings.zone, reader.generation.modified)
        self.dialect = dialect = Dialect.detect(clock, sample, self._tail, declared, blocks)
        if not dialect.headings and (titles := below_titles(clean(head))[0]):
            dialect.headings = Pattern(f"(?:{any_title(titles)})$")  # which no envelope holds
        if self.envelope is envelopes.BATCHES:
            dialect.wraps = True
            dialect.record_opening = record_opening(clean(head))  # for one too long to be read whole
        return read_far

    def _streams(self, start: int, stored: bytes) -> list[Stream]:
        return decode(stored, start, self.envelope, (True, True), self.reader.encoding, 0) if stored else []

    def _masked(self, streams: list[Stream]) -> bytes:
        return b"".join(self._mask(stream.text) for stream in streams)

    def _whole_lines(self, lo: int, size: int) -> list[Stream]:
        """Those that lie within so many bytes from an offset."""
        reader = self.reader
        start = max(lo - 1, reader.origin)
        data = reader.read(start, start + size)
        first = data.find(b"\n") + 1 or len(data) if lo > reader.origin else 0
        end = len(data) if start + len(data) >= reader.end else data.rfind(b"\n") + 1
        return self._streams(start + first, data[first:end])

    def _tail(self) -> bytes:
        reader = self.reader
        return (
            b""
            if reader.sequential
            else self._masked(self._whole_lines(reader.end - SAMPLE_BYTES, SAMPLE_BYTES + 1))
        )

    def _stretches(self, at: int, size: int, most: int) -> Iterator[list[Stream]]:
        """Whole lines from an offset to the end, more each time. A line longer than `most` is left out."""
        while at < self.reader.end:
            self.reader.check()
            streams = self._whole_lines(at, size)
            yield streams
            last = max((each.offset(each.text.rfind(b"\n", 0, -1) + 1) for each in streams), default=-1)
            at, size = (
                max(last + 1, at + size - 1 if size == most and not streams else at),
                min(size * 4, most),
            )

    def _lines_from(self, offset: int) -> Iterator[tuple[int, bytes]]:
        for streams in self._stretches(offset, 1 << 10, 1 << 18):
            lines = (
                (stream.offset(at), line)
                for stream in streams
                for at, line in zip(line_starts(stream.text)[:-1], stream.text.split(b"\n"), strict=False)
            )
            yield from sorted(lines) if len(streams) > 1 else lines

    def _abridge(self, start: int, end: int) -> bytes:
        return abridge(self.reader, start, end, self._sought, self._mask)

    @property
    def reading(self) -> tuple[object, ...]:
        """What its first lines and its modification time decide about how every line is read."""
        year = gmtime(self.dialect.clock.modified).tm_year
        return self.envelope and self.envelope.name, self.dialect.key, year, self.reader.origin

    @cached_property
    def first_timed(self) -> Header | None:
        """The header of an early line that has a time, which shows what is assumed for the file's times."""
        stamps = (stamp for stream in self._sample for stamp in stream.stamps[:1])
        lines = (line for stream in self._sample for line in stream.text.split(b"\n", _SAMPLED_LINES)[:-1])
        headers = chain(map(Dialect(self.dialect.clock).header, stamps), map(self.dialect.header, lines))
        return next((header for header in headers if header.time is not None), None)

    def window(self, lo: int, hi: int) -> Window:
        window = Window(self.reader, self._layout, lo, hi)
        # The sample of a small file is all of it, and masking is most of what that costs.
        for passage in window.passages if self.reader.end <= SAMPLE_BYTES else ():
            if not passage.span.start and (masked := self._masked_sample.get(passage.text)) is not None:
                passage.masked = passage.text if masked == passage.text else masked
        return window

    def block(self, number: int) -> Window:
        size = self.settings.block_bytes
        return self.window(max(number * size, self.reader.origin), (number + 1) * size)

    def first_record_of(self, lines: range) -> int:
        """An offset before which no record starts that has one of these stored lines."""
        passages = self.window(lines.start, lines.stop).passages
        return min([lines.start, *(each.stream.offset(each.span.start) for each in passages)])

    def _rows_between(self, lo: int, hi: int) -> list[StreamRow]:
        """The latest few stretches are kept, since neighbouring matches have the same context."""
        if (lo, hi) not in self._framed:
            rows = (row for passage in self.window(lo, hi).passages for row in passage.rows())
            self._framed = dict(list(self._framed.items())[-_KEPT_STRETCHES:])
            self._framed[lo, hi] = sorted(rows, key=lambda row: row.place)
        return self._framed[lo, hi]

    def rows(self, at: int, backwards: bool, size: int = 1 << 11) -> Iterator[StreamRow]:
        """The records that start at or after an offset; backwards, those before it."""
        while at > self.reader.origin if backwards else at < self.reader.end:
            self.reader.check()
            start = (at - backwards) // size * size
            lo, hi = max(start, self.reader.origin), start + size
            rows = self._rows_between(lo, hi)
            cut = bisect_left(rows, at, key=lambda row: row.place)
            yield from reversed(rows[:cut]) if backwards else rows[cut:]
            at, size = lo if backwards else hi, min(size * 2, 1 << 18)

    def with_context(self, record: Record, place: int, context: int) -> Record:
        before, after = (
            tuple(each.record() for each in islice(rows, context))
            for rows in (self.rows(place, True), self.rows(place + 1, False))
        )
        return record._replace(before=before[::-1], after=after)
