"""Answer the read tools from a Feed: the part of a Source that all but files share."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing
from enum import StrEnum
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from notes_diag.query.filters.window import Window
from notes_diag.query.grouping import Grouping
from notes_diag.query.query import EVERYTHING, Query
from notes_diag.query.tally import Tally
from notes_diag.query.work import OutOfTime, Page, Stop, Work
from notes_diag.records.clip import RECORD_LIMIT
from notes_diag.records.formats import read_fields
from notes_diag.records.record import Record
from notes_diag.sources.base import SAMPLED_LINE_BYTES, Details, Listed, NoRecordThere, Source
from notes_diag.sources.remote.dialects import Dialects
from notes_diag.sources.remote.entry import as_bytes
from notes_diag.sources.remote.feed import Feed, NoAnswer
from notes_diag.sources.remote.judge import Judge
from notes_diag.sources.remote.rows import CHECKSUMS, EntryRow
from notes_diag.trust.policy import Policy
from notes_diag.trust.refusal import Refusal

_SAMPLE = 20  # entries at each end of a log, for its times and field names
_MANY = 1000

F = TypeVar("F", bound=Feed)


class Unread(StrEnum):
    NO_DETAILS = "its times and fields could not be read; log_tail names the cause"


class Bookmark(NamedTuple):
    place: Any = None
    names: frozenset[str] = frozenset()
    skipped: Mapping[str, StrEnum] = {}  # what one page lost, no later page makes up for
    scanned: int = 0

    @property
    def weight(self) -> int:
        return 100 * len(self.names) + getattr(self.place, "weight", 0)


class ScanningSource(Source, Generic[F]):
    too_slow: type[Refusal]  # for a call that timed out with nothing gained, where a cursor would only loop

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self._dialects = Dialects(policy.formats)

    @abstractmethod
    def open(self, selector: str, judge: Judge, work: Work) -> F:
        """Raises NoSuchLog alike for what does not exist and for what the policy does not offer."""

    def listing(self, selector: str, work: Work) -> list[Listed]:
        feed = self.feed(selector, work)
        sizes, groups = feed.sizes(), feed.groups()
        return [
            Listed(
                name,
                partial(_details, feed, name),
                sizes.get(name),
                log=groups.get(name, ""),
                is_replica=True,
            )
            for name in feed.names
        ]

    def last(self, selector: str, page: Page, work: Work, query: Query = EVERYTHING) -> Any:
        feed = self.feed(selector, work, query)

        def offer(row: EntryRow) -> bool:
            return page.take(feed.judge.record(row)) and page.room > 0

        self._scan(feed, True, None, offer, page.room)
        return Bookmark(feed.end())

    def follow(self, selector: str, query: Query, position: Any, page: Page, work: Work) -> Any:
        feed = self.feed(selector, work, query)
        reached = self._scan(feed, False, position, lambda row: page.take(feed.judge.record(row)), page.room)
        return Bookmark(reached.place, scanned=reached.scanned)

    def search(
        self,
        selector: str,
        query: Query,
        newest: bool,
        context: int,
        position: Bookmark | None,
        page: Page,
        work: Work,
    ) -> Bookmark | None:
        feed = self.feed(selector, work, query)

        def offer(row: EntryRow) -> bool:
            return page.take(_with_context(feed, row, context if page.room else 0))

        reached = self._scan(feed, newest, position, offer, page.room + 1)
        return reached if work.stop_reason else None

    def count(
        self, selector: str, query: Query, position: Bookmark | None, tally: Tally, work: Work
    ) -> Bookmark | None:
        feed = self.feed(selector, work, query, tally.grouping)

        def offer(row: EntryRow) -> bool:
            groups = len(tally)
            feed.judge.count(row, tally)
            if len(tally) > groups and not groups % _MANY:
                tally.keep_within_bounds()
            return True

        reached = self._scan(feed, False, position, offer, _MANY, tally)
        return reached if work.stop_reason else None

    def read(self, selector: str, offset: int | None, line: int, context: int, work: Work) -> Record:
        """A clipped record's offset names its millisecond."""
        if offset is None:
            raise NoRecordThere
        since = offset // CHECKSUMS * 1000
        feed = self.feed(selector, work, Query([Window(since, since + 1000)]))
        found: list[Record] = []

        def offer(row: EntryRow) -> bool:
            if row.offset == offset:
                found.append(_with_context(feed, row, context, None))
            return not found

        self._scan(feed, False, None, offer, _SAMPLE)
        if not found:
            raise self.too_slow if work.stop_reason else NoRecordThere
        return found[0]

    def feed(
        self, selector: str, work: Work, query: Query = EVERYTHING, grouping: Grouping | None = None
    ) -> F:
        try:
            return self.open(selector, Judge(self.policy, self._dialects, query, grouping), work)
        except NoAnswer:
            raise self.too_slow from None

    def _scan(
        self,
        feed: F,
        newest: bool,
        position: Bookmark | None,
        offer: Callable[[EntryRow], bool],
        expected: int,
        tally: Tally | None = None,
    ) -> Bookmark:
        """Offer the matches until one is not taken, time is up, or there are no more."""
        work, start, names = feed.work, position or Bookmark(), frozenset(feed.names)
        work.read |= names
        work.gap |= not start.names <= names
        for name, reason in start.skipped.items():
            feed.lose([name], reason)
        place, passed, matched, finished = start.place, 0, 0, False
        try:
            for reached in feed.count_ahead(tally, place) if tally is not None else ():
                place = reached
                if work.out_of_time():
                    raise OutOfTime
            with closing(feed.entries(newest, place, expected)) as entries:
                for entry in entries:
                    if work.out_of_time() and place is not start.place:
                        raise OutOfTime
                    if entry.name:
                        if row := feed.match(entry, work.coverage):
                            if not offer(row):
                                break
                            matched += 1
                        passed += 1
                    elif entry.lost and not work.looks_back:
                        feed.lose(entry.lost[:1], entry.lost[1])
                    place = entry.place
                else:
                    finished = True
        except OutOfTime as late:
            if isinstance(late, NoAnswer) and place is start.place:
                raise self.too_slow from None
            work.stop_reason = Stop.TIME
        scanned = feed.scanned(passed, matched, start.scanned, finished)
        work.scanned_lines += scanned
        return Bookmark(place, names, dict(work.skipped), start.scanned + scanned)


def _details(feed: Feed, name: str, work: Work) -> Details:
    feed.work = work  # a later page of the listing is another call
    try:
        rows = [
            feed.judge.read(entry) for end in (False, True) for entry in feed.beside(name, end, None, _SAMPLE)
        ]
    except (Refusal, NoAnswer):
        feed.lose([name], Unread.NO_DETAILS)
        return Details()
    fields = Counter(
        field
        for row in rows
        for each in (
            read_fields(as_bytes(row.entry.document())),
            row.origin.dialect.fields(row.caption),
            row.entry.envelope,
        )
        for field in each
    )
    timed = [Record("", name, row.header) for row in rows if row.header.time is not None]
    timed.sort(key=lambda record: record.header.time or 0)
    first, last = (timed[0], timed[-1]) if timed else (None, None)
    lines = tuple(row.text[:SAMPLED_LINE_BYTES].partition(b"\n")[0] for row in rows)
    return Details(feed.format, first, last, tuple(field for field, _ in fields.most_common()), lines)


def _with_context(feed: Feed, row: EntryRow, context: int, most: int | None = RECORD_LIMIT) -> Record:
    judge, name, place = feed.judge, row.entry.name, row.entry.place
    before, after = (
        tuple(judge.record(judge.read(entry)) for entry in feed.beside(name, newest, place, context))
        if context
        else ()
        for newest in (True, False)
    )
    return judge.record(row, most)._replace(before=before[::-1], after=after)
