"""What files' contents say where their names leave doubt: one log or several, and copy or not."""

import math
import time
from datetime import UTC
from enum import Enum, auto
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from notes_diag.records.formats import Clock, read_header
from notes_diag.sources.files.io.generation import Generation
from notes_diag.sources.files.io.reader import Reader
from notes_diag.trust.roots import Roots

MOST_FILES = 2048  # that one selection asks about
_SAMPLE_BYTES = 1 << 14
_SAMPLE_LINES = 50
_CHUNK = 1 << 20
_SMALL_ARCHIVE = 4 * _CHUNK  # once unpacked; the end of a larger one is not looked for
_LARGE_ARCHIVE = 16 << 20  # packed
_BUSY_SECONDS = 10
_LEAST_FULL = 200  # smaller files are of one size by chance


class Verdict(Enum):
    IN_TURN = auto()
    APART = auto()
    UNKNOWN = auto()


class Span(NamedTuple):
    first: int
    last: int

    def overlaps(self, other: "Span") -> bool:
        """By more than the few late records that threads leave on each side of a rotation."""
        shared = min(self.last, other.last) - max(self.first, other.first)
        shorter, longer = sorted((self, other), key=lambda span: span.last - span.first)
        if shorter.first == shorter.last:
            return longer.first < shorter.first < longer.last
        return shared * 2 > shorter.last - shorter.first


def _time_in(lines: list[bytes], clock: Clock) -> int | None:
    times = (read_header(line.rstrip(b"\r"), clock).time for line in lines[:_SAMPLE_LINES])
    return next((each for each in times if each is not None), None)


class Evidence:
    def __init__(self, roots: Roots) -> None:
        self._roots = roots
        # A Generation holds its file's version, so nothing stale is remembered.
        self.started = lru_cache(MOST_FILES)(self._started)
        self._span = lru_cache(MOST_FILES)(self._read_span)
        self._compared = lru_cache(MOST_FILES)(self._compare)

    def _started(self, file: Generation) -> float | None:
        """The time of the first record. An empty file's is still to come."""
        if not file.size:
            return math.inf
        try:
            with Reader(self._roots, file, bool) as reader:
                return _time_in(reader.head.split(b"\n"), Clock(UTC, file.modified))
        except OSError:
            return None

    def _read_span(self, file: Generation) -> Span | None:
        if (first := self.started(file)) is None:
            return None
        try:
            with Reader(self._roots, file, bool) as reader:
                start = 0 if reader.compressed else max(file.size - _SAMPLE_BYTES, 0)
                data = reader.read(start, start + _SMALL_ARCHIVE)
        except OSError:
            return None
        lines = data[-_SAMPLE_BYTES:].split(b"\n")[:0:-1]
        return Span(int(first), max(_time_in(lines, Clock(UTC, file.modified)) or 0, int(first)))

    def succession(self, files: list[Generation]) -> Verdict:
        """Whether the files were written one after another, as the generations of one log are."""
        spans = [self._span(file) for file in files if file.size]
        known = [span for span in spans if span]
        if any(one.overlaps(other) for one, other in combinations(known, 2)):
            return Verdict.APART
        distinct = len({span.first for span in known})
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
        except OSError:
            return False

    def redundant(self, plain: Generation, packed: Generation) -> Generation | None:
        """Of X and X.gz, the one whose every line the other has. While X is being packed, both are there."""
        # Unpacking a large one on every call would take too long. Packers give it X's time when done.
        made_from_it = packed.modified == plain.modified or time.time() - packed.modified < _BUSY_SECONDS
        if packed.size > _LARGE_ARCHIVE and made_from_it:
            return packed if self.start_alike(packed, plain) else None
        try:
            return self._compared(plain, packed)
        except OSError:  # one of them has just gone, or cannot be read: the scan reports it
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
