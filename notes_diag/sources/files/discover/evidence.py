"""What files' contents say where their names leave doubt: one log or several, and copy or not."""

import math
import time
from collections.abc import Container, Iterator
from datetime import UTC
from enum import Enum, auto
from functools import lru_cache
from itertools import combinations, islice
from typing import NamedTuple

from notes_diag.records.formats import Clock, read_header
from notes_diag.records.instants import SECOND
from notes_diag.sources.files.io.generation import Generation
from notes_diag.sources.files.io.reader import Reader
from notes_diag.sources.files.io.unpacker import Changed
from notes_diag.trust.roots import Roots

MOST_FILES = 2048  # that one selection asks about
_SAMPLE_BYTES = 1 << 14
_SAMPLE_LINES = 50
_CHUNK = 1 << 20
_SMALL_ARCHIVE = 4 * _CHUNK  # once unpacked; the end of a larger one is not looked for
_LARGE_ARCHIVE = 16 << 20  # packed
_BUSY_SECONDS = 10
_LEAST_FULL = 200  # smaller files are of one size by chance
# Instances start within this of each other, and then run side by side for at least so many times as long.
_STARTING, _LEAD_SHARE = 60 * SECOND, 20


class Verdict(Enum):
    IN_TURN = auto()
    STAGGERED = auto()  # begun in turn, but one was still written to after the next had begun
    NEARLY_TOGETHER = auto()  # the same, with a lead as short as that of one instance over another
    APART = auto()
    UNKNOWN = auto()


class Span(NamedTuple):
    """The times of a file's records."""

    first: int
    second: int
    last: int

    def overlaps(self, other: "Span") -> bool:
        """By more than the few late records that threads leave on each side of a rotation."""
        shared = min(self.last, other.last) - max(self.first, other.first)
        shorter, longer = sorted((self, other), key=lambda span: span.last - span.first)
        if shorter.first == shorter.last:
            return longer.first < shorter.first < longer.last
        return shared * 2 > shorter.last - shorter.first

    def lead_over(self, later: "Span") -> Verdict:
        """For two that overlap. A worker that has not reopened its log goes on writing to the archive."""
        lead, shared = later.first - self.first, min(self.last, later.last) - later.first
        if shared <= SECOND and self.first % SECOND == 0:  # stamps of whole seconds show no overlap so short
            return Verdict.STAGGERED
        if lead <= 0:
            return Verdict.APART
        is_short = later.first <= self.second or lead < min(_STARTING, shared // _LEAD_SHARE)
        return Verdict.NEARLY_TOGETHER if is_short else Verdict.STAGGERED


def _times_in(lines: list[bytes], clock: Clock) -> Iterator[int]:
    times = (read_header(line.rstrip(b"\r"), clock).time for line in lines[:_SAMPLE_LINES])
    return (each for each in times if each is not None)


class Evidence:
    def __init__(self, roots: Roots) -> None:
        self._roots = roots
        # A Generation holds its file's version, so nothing stale is remembered.
        self._opening = lru_cache(MOST_FILES)(self._read_opening)
        self._span = lru_cache(MOST_FILES)(self._read_span)
        self._compared = lru_cache(MOST_FILES)(self._compare)
        self.missed = 0  # files that went or shrank before they could be looked into

    def _miss(self, error: OSError) -> None:
        self.missed += isinstance(error, Changed)

    def _read_opening(self, file: Generation) -> list[int]:
        """The times of the first two records."""
        try:
            with Reader(self._roots, file) as reader:
                return list(islice(_times_in(reader.head.split(b"\n"), Clock(UTC, file.modified)), 2))
        except OSError as error:
            self._miss(error)
            return []

    def started(self, file: Generation) -> float | None:
        """The time of the first record. An empty file's is still to come."""
        return next(iter(self._opening(file)), None) if file.size else math.inf

    def _read_span(self, file: Generation) -> Span | None:
        if not (opening := self._opening(file)):
            return None
        try:
            with Reader(self._roots, file, bool) as reader:
                start = 0 if reader.compressed else max(file.size - _SAMPLE_BYTES, 0)
                data = reader.read(start, start + _SMALL_ARCHIVE)
        except OSError as error:
            self._miss(error)
            return None
        lines = data[-_SAMPLE_BYTES:].split(b"\n")[:0:-1]
        last = next(_times_in(lines, Clock(UTC, file.modified)), 0)
        return Span(opening[0], opening[-1], max(last, opening[0]))

    def succession(self, files: list[Generation], live: Container[Generation]) -> Verdict:
        """Whether the files were written one after another, as the generations of one log are."""
        spans = {file: self._span(file) for file in files if file.size}
        known = sorted((span.first, file in live, span) for file, span in spans.items() if span)
        overlaps = {
            Verdict.APART if is_live else earlier.lead_over(later)  # no archive begins after its log
            for (_, is_live, earlier), (_, _, later) in combinations(known, 2)
            if earlier.overlaps(later)
        }
        for verdict in (Verdict.APART, Verdict.NEARLY_TOGETHER, Verdict.STAGGERED):
            if verdict in overlaps:
                return verdict
        distinct = len({first for first, _, _ in known})
        return Verdict.IN_TURN if distinct == len(spans) else Verdict.UNKNOWN

    @staticmethod
    def by_size(files: list[Generation]) -> Verdict:
        """Where records have no times: a log that rolls by size leaves all but one file full, or packed."""
        sizes = sorted(file.size for file in files if not file.is_compressed)
        if len(sizes) == 1 < len(files):
            return Verdict.IN_TURN
        if not sizes or sizes[-1] < _LEAST_FULL:
            return Verdict.APART
        if sizes[1:] and sizes[-1] > sizes[1] * 1.1:
            return Verdict.APART
        return Verdict.IN_TURN if len(sizes) > 2 and sizes[0] < sizes[1] else Verdict.UNKNOWN

    def start_alike(self, one: Generation, other: Generation) -> bool:
        """Whether `one` starts as `other` does."""
        try:
            with Reader(self._roots, one, bool) as copy, Reader(self._roots, other, bool) as source:
                return source.has(copy.fingerprint())
        except OSError as error:
            self._miss(error)
            return False

    def redundant(self, plain: Generation, packed: Generation) -> Generation | None:
        """Of X and X.gz, the one whose every line the other has. While X is being packed, both are there."""
        # Unpacking a large one on every call would take too long. Packers give it X's time when done.
        made_from_it = packed.modified == plain.modified or time.time() - packed.modified < _BUSY_SECONDS
        if packed.size > _LARGE_ARCHIVE and made_from_it:
            return packed if self.start_alike(packed, plain) else None
        try:
            return self._compared(plain, packed)
        except OSError as error:  # one of them has just gone, or cannot be read: the scan reports it
            self._miss(error)
            return None

    def _compare(self, plain: Generation, packed: Generation) -> Generation | None:
        with Reader(self._roots, plain, bool) as one, Reader(self._roots, packed, bool) as other:
            at = 0
            while (text := one.read(at, at + _CHUNK)) == (copy := other.read(at, at + _CHUNK)) and text:
                at += _CHUNK
        if text.startswith(copy):
            return packed
        # A live file may only have started with the same banner, and must stay for what comes next.
        return plain if copy.startswith(text) and not plain.live else None
