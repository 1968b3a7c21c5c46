"""A batch of records on a line too long for a window. Each block of the line gets its share of them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress

from isal import isal_zlib

from notes_diag.records.decode.batches import BATCH_OPENINGS, NoBatch, records_of
from notes_diag.records.decode.cleaning import clean
from notes_diag.records.decode.streams import OpenedStream
from notes_diag.sources.files.io.reader import Reader
from notes_diag.workers import caches

LONGEST_BATCH = 32 << 20  # it is held whole while it is divided
_CHUNK = 1 << 18  # bytes of records that are packed together
_STRIDE = 1 << 20


class LongLine:
    """Its records are spread evenly over its offsets. If it is no batch, it has none."""

    def __init__(self, reader: Reader, start: int, end: int) -> None:
        self.start, self.end, self.count = start, end, 0
        self._version = reader.generation.status
        self._firsts: list[int] = []  # the number of each chunk's first record
        self._chunks: list[bytes] = []
        may_be_batch = reader.read(start, start + 64).startswith(BATCH_OPENINGS)
        self.is_too_long = may_be_batch and end - start > LONGEST_BATCH
        with suppress(NoBatch):
            if may_be_batch and not self.is_too_long:
                self.count = self._pack(records_of(reader.read(start, end)), reader)

    def _pack(self, records: Iterator[bytes], reader: Reader) -> int:
        count, chunk = 0, bytearray()
        for count, record in enumerate(records, 1):
            if not chunk:
                self._firsts.append(count - 1)
            chunk += record + b"\n"
            if len(chunk) > _CHUNK:
                reader.check()
                self._chunks.append(isal_zlib.compress(chunk, 1))
                chunk.clear()
        self._chunks.append(isal_zlib.compress(chunk, 1))
        return count

    def holds(self, reader: Reader, offset: int) -> bool:
        return self.start <= offset < self.end and self._version == reader.generation.status

    def stream(self, lo: int, hi: int, encoding: str) -> OpenedStream | None:
        """The records from one offset up to another."""

        def offset(number: int) -> int:
            return self.start + number * (self.end - self.start) // self.count

        first, stop = (bisect_left(range(self.count), at, key=offset) for at in (lo, hi))
        if first == stop:
            return None
        chunks = slice(bisect_right(self._firsts, first) - 1, bisect_left(self._firsts, stop))
        lines = b"".join(map(isal_zlib.decompress, self._chunks[chunks])).split(b"\n")
        skipped = self._firsts[chunks.start]
        text = clean(b"\n".join([*lines[first - skipped : stop - skipped], b""]), encoding)
        stream = OpenedStream(text, list(map(offset, range(first, stop))), [b""] * (stop - first), [])
        stream.opened, stream.closed, stream.is_in_order = True, True, False
        return stream


_recent: list[LongLine] = []  # so that a line is divided once, and not for each of its blocks
caches.when_idle.append(_recent.clear)


def long_line_at(reader: Reader, offset: int, shortest: int) -> LongLine | None:
    """The line that holds this offset, if it is longer than `shortest`."""
    if known := next((line for line in list(_recent) if line.holds(reader, offset)), None):
        return known
    start, size = offset, 1 << 12
    while start > reader.origin:
        reader.check()
        lo = max(start - size, reader.origin)
        found = reader.read(lo, start).rfind(b"\n")
        start, size = lo + found + 1, min(size * 16, _STRIDE)
        if found >= 0:
            break
    if (end := reader.next_line(offset)) - start <= shortest:
        return None
    line = LongLine(reader, start, end)
    _recent[:] = [*_recent[-1:], line]
    return line
