"""A batch of records that reaches out of a window. Each block that it lies in gets its share of them."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress

from isal import isal_zlib

from notes_diag.records.decode.batches import NoBatch, records_of
from notes_diag.records.decode.documents import BOUNDARY, OPENING, batch_stream, begins_with_batch
from notes_diag.records.decode.streams import OpenedStream
from notes_diag.sources.files.io.reader import Reader
from notes_diag.workers import caches

LONGEST_BATCH = 32 << 20  # it is held whole while it is divided
_CHUNK = 1 << 18  # bytes of records that are packed together
_GLANCE, _STRIDE = 1 << 12, 1 << 20
_CONTEXT = 3  # bytes that decide whether a line end is a boundary


class Document:
    """The bytes between two boundaries. If they are no batch, it has no records."""

    def __init__(self, reader: Reader, start: int, end: int) -> None:
        self.start, self.end = start, end
        self.offsets = array("q")
        self._version = reader.generation.status, reader.generation.name
        self._firsts: list[int] = []  # the number of each chunk's first record
        self._chunks: list[bytes] = []
        head = reader.read(start, min(start + _CHUNK, end))
        with suppress(NoBatch):
            if OPENING.match(head) and end - start <= LONGEST_BATCH:
                self.offsets = self._pack(records_of(reader.read(start, end), end >= reader.end), reader)
        self.is_undivided = not self.offsets and begins_with_batch(head)  # too long, or damaged further on

    def _pack(self, records: Iterator[tuple[int, bytes]], reader: Reader) -> "array[int]":
        offsets, chunk = array("q"), bytearray()
        for at, record in records:
            if not chunk:
                self._firsts.append(len(offsets))
            offsets.append(self.start + at)
            chunk += record + b"\n"
            if len(chunk) > _CHUNK:
                reader.check()
                self._chunks.append(isal_zlib.compress(chunk, 1))
                chunk.clear()
        self._chunks.append(isal_zlib.compress(chunk, 1))
        return offsets

    def holds(self, reader: Reader, offset: int) -> bool:
        return self.start <= offset < self.end and self._version == (
            reader.generation.status,
            reader.generation.name,
        )

    def stream(self, lo: int, hi: int, encoding: str) -> OpenedStream | None:
        """The records from one offset up to another."""
        first, stop = bisect_left(self.offsets, lo), bisect_left(self.offsets, hi)
        if first == stop:
            return None
        chunks = slice(bisect_right(self._firsts, first) - 1, bisect_left(self._firsts, stop))
        lines = b"".join(map(isal_zlib.decompress, self._chunks[chunks])).split(b"\n")
        del lines[: first - self._firsts[chunks.start]]
        return batch_stream(list(zip(self.offsets[first:stop], lines, strict=False)), encoding)


_recent: list[Document] = []  # so that a document is divided once, and not for each of its blocks
caches.when_idle.append(_recent.clear)


def _boundary(reader: Reader, at: int, backwards: bool) -> int:
    """The last at or before an offset, or the first after it."""
    size = _GLANCE
    while reader.origin < at if backwards else at < reader.end:
        reader.check()
        lo, hi = (max(at - size, reader.origin), at) if backwards else (at, at + size)
        start = max(lo - _CONTEXT, reader.origin)
        found = BOUNDARY.compiled.finditer(reader.read(start, hi + 1), lo - start)
        if edges := [start + each.end() for each in found]:
            return edges[-1 if backwards else 0]
        at, size = lo if backwards else hi, min(size * 16, _STRIDE)
    return reader.origin if backwards else reader.end


def document_at(reader: Reader, offset: int) -> Document:
    if known := next((each for each in list(_recent) if each.holds(reader, offset)), None):
        return known
    document = Document(reader, _boundary(reader, offset, True), _boundary(reader, offset, False))
    _recent[:] = [*_recent[-2:], document]
    return document
