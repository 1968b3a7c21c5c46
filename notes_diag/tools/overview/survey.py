"""What an overview learns from the ends of the logs, before it counts: which there are, and when they end."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from notes_diag.query.columns import DAY, MINUTE
from notes_diag.query.filters.window import Window
from notes_diag.query.query import Query
from notes_diag.query.work import Page, Work
from notes_diag.records.instants import SECOND
from notes_diag.records.record import Record
from notes_diag.sources.base import Details, Listed, Source
from notes_diag.trust.refusal import Refusal

_SAMPLED_LOGS = 60  # the most recently written
_LAST_RECORDS = 12
_COMPANY = 3  # so many records near each other are no stray
_CLOCK_SKEW = 5 * MINUTE * SECOND
_SMALL_BYTES = 16 << 20
_PACKED = 10  # an archive may hold this many times its size


class Span(NamedTuple):
    since: int
    until: int

    @classmethod
    def of_seconds(cls, since: int, until: int) -> "Span":
        return cls(since * SECOND, until * SECOND)

    @property
    def length(self) -> int:
        return self.until - self.since

    @property
    def seconds(self) -> tuple[int, int]:
        return self.since // SECOND, -(-self.until // SECOND)

    def of(self, query: Query) -> Query:
        return query.within(Window(self.since, self.until))


def joined(spans: Sequence[Span]) -> list[Span]:
    """The same time, as spans that are in order and apart."""
    found: list[Span] = []
    for span in sorted(span for span in spans if span.length > 0):
        if found and span.since <= found[-1].until:
            span = Span(found[-1].since, max(found.pop().until, span.until))
        found.append(span)
    return found


def now() -> int:
    return int(time.time() * SECOND)


def noting_times(times: list[int]) -> Callable[[Record], bool]:
    """For a page that takes every record."""

    def take(record: Record) -> bool:
        times.extend(filter(None, [record.header.time]))
        return True

    return take


def _aside(work: Work) -> Work:
    """A sample stays out of the call's account, and leaves most of its time to the count."""
    return Work(max(work.deadline - time.monotonic(), 1) / 4)


def _latest(times: list[int]) -> int | None:
    """A stray is passed over. It lies in the future, or nearly alone more than a day after the others."""
    horizon = now() + _CLOCK_SKEW
    times = sorted([each for each in times if each <= horizon] or times, reverse=True)
    pairs = zip(times, times[_COMPANY - 1 :], strict=False)
    return next(
        (latest for latest, earlier in pairs if latest - earlier <= DAY * SECOND), max(times, default=None)
    )


class Survey:
    def __init__(self, source: Source, selector: str, work: Work) -> None:
        self._source, self._selector = source, selector
        self.files: dict[str, list[Listed]] = defaultdict(list)  # of each log
        rows = source.listing(selector, _aside(work))
        for row in rows:
            self.files[row.log or row.name].append(row)
        self.rotated = {row.name: row.log for row in rows if row.log}  # the log of each such file
        self._writers = len(self.files) + sum(
            row.is_replica for own in self.files.values() for row in own[1:]
        )
        sizes = [
            row.bytes * (_PACKED if row.log else 1) for row in rows if row.bytes is not None and row.modified
        ]
        self.is_small = len(sizes) == len(rows) and sum(sizes) <= _SMALL_BYTES
        self._newest = {
            log: max(rows, key=lambda row: (row.bytes != 0, not row.log, row.modified or 0))
            for log, rows in self.files.items()
        }
        self.samples: dict[str, Details] = {}
        sampling = _aside(work)
        for log in sorted(self._newest, key=lambda log: -(self._newest[log].modified or 0))[:_SAMPLED_LOGS]:
            if not (self.samples and (work.out_of_time() or sampling.out_of_time())):
                self.samples[log] = self._newest[log].details(sampling)

    def log_of(self, file: str) -> str:
        return self.rotated.get(file, file)

    def is_workload(self, log: str) -> bool:
        """Whether its source says which replicas make it up, so that they need not be guessed."""
        return any(row.is_replica and row.log for row in self.files.get(log, ()))

    def files_of(self, log: str) -> list[str]:
        return [row.name for row in self.files.get(log, ())] or [log]

    def format_of(self, log: str) -> str:
        return self.samples[log].format if log in self.samples else ""

    def is_untimed(self, log: str) -> bool:
        sample = self.samples.get(log)
        return bool(sample and sample.lines and not (sample.first or sample.last))

    def was_written(self, log: str, span: Span) -> bool:
        """Whether it was last written to in the span."""
        return span.since - SECOND < (self._newest[log].modified or 0) < span.until

    def begins_after(self, log: str, instant: int) -> bool:
        first = self.samples[log].first if log in self.samples and not self.files[log][1:] else None
        return bool(first and (first.header.time or 0) > instant)

    def start(self) -> int | None:
        """About when the logs begin, if that is to be seen from their samples."""
        firsts = [each.first.header.time or 0 for each in self.samples.values() if each.first]
        return None if self.rotated else min(firsts, default=None)

    def end(self, work: Work) -> int | None:
        """Just after the logs' last record."""
        times: list[int] = []
        ends = {log: x.last.header.time or 0 for log, x in self.samples.items() if x.last}
        # An archive's sample has no end, and a log without times would fill the page.
        latest_logs = sorted(ends, key=lambda log: -ends[log])[:_COMPANY]
        latest_logs += [log for log, each in self.samples.items() if each.first and not each.last]
        for selector in latest_logs + [self._selector] * (len(self.samples) < self._writers):
            with suppress(Refusal):  # it has gone since it was listed
                aside = _aside(work)
                self._source.last(selector, Page(aside, _LAST_RECORDS, noting_times(times)), aside)
        return None if (latest := _latest(times)) is None else (latest // SECOND + 1) * SECOND
