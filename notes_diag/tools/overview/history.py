"""Look back beyond the time that must be read, as far as is cheap.

The *near* history is counted by the second. The *far* history is counted only by pattern or by hour, which
the index answers. Each count here has little time, and is thrown away if it does not end in it.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import tzinfo
from typing import NamedTuple

import numpy as np

from notes_diag.query.columns import DAY, HOUR, Bucket, File, Level, Template
from notes_diag.query.filters.level import Levels
from notes_diag.query.grouping import Grouping, Key
from notes_diag.query.query import Query
from notes_diag.query.tally import Tally
from notes_diag.query.work import Page, Work
from notes_diag.records.formats import LEVELS
from notes_diag.records.formats.levels import ERROR, WARNING
from notes_diag.records.instants import SECOND
from notes_diag.records.patterns import belongs
from notes_diag.sources.base import Source
from notes_diag.tools.counting import reading_again
from notes_diag.tools.overview import noise
from notes_diag.tools.overview.census import Census, Errors
from notes_diag.tools.overview.changes import outgrew
from notes_diag.tools.overview.noise import Frame, Series
from notes_diag.tools.overview.signals import Kind, Signal
from notes_diag.tools.overview.survey import Span, Survey, noting_times
from notes_diag.trust.refusal import Refusal

_NEAR_RECORDS = 150_000  # the near history grows for as long as it is likely to stay below this
_NEAR_SECONDS, _FAR_SECONDS = 3, 1.5
_GROWTH = 4
_FURTHEST = 400 * DAY * SECOND
_LIKE = 1.5  # a day's usual count is like one up to this many times its size


class Logs(NamedTuple):
    """The selected logs, as one call reads them."""

    source: Source
    selector: str
    query: Query
    survey: Survey
    work: Work

    def try_count(self, query: Query, grouping: Grouping, deadline: float) -> Tally | None:
        work, tally = self.work, Tally(grouping, Errors() if grouping.collected else ())
        own, ended = work.deadline, False
        work.deadline = min(deadline, (own + time.monotonic()) / 2)
        work.looks_back = True
        try:
            with reading_again(work), suppress(Refusal):  # a source that is too slow for this much
                ended = not work.out_of_time() and not self.source.count(
                    self.selector, query, None, tally, work
                )
        finally:
            work.looks_back = False
            ended, work.deadline, work.stop_reason, work.stalled = (
                ended and not work.stop_reason,
                own,
                None,
                False,
            )
        return tally if ended else None

    def start(self) -> list[int]:
        """The time of the first record, if it is soon found."""
        aside, times = Work(_FAR_SECONDS), list[int]()
        page = Page(aside, 1, noting_times(times))
        with suppress(Refusal):
            self.source.search(self.selector, Query(), False, 0, None, page, aside)
        return times

    def add(self, tally: Tally, span: Span, seconds: float) -> bool:
        more = self.try_count(span.of(self.query), tally.grouping, time.monotonic() + seconds)
        if more is not None:
            tally.merge(more)
            tally.keep_within_bounds()
        return more is not None


def look_near(logs: Logs, tally: Tally, read: Span, needed: int, floor: int) -> Span:
    """Add earlier time to the tally: back to `needed` if there is time, and on while records are few."""
    deadline = time.monotonic() + _NEAR_SECONDS
    while read.since > floor and read.length < _FURTHEST:
        room = min(_NEAR_RECORDS / max(tally.total, 1), _GROWTH**2 if tally.total < 1000 else _GROWTH)
        since = max(min(read.until - int(read.length * room * (room >= 2)), needed), floor)
        if since >= read.since or not logs.add(tally, Span(since, read.since), deadline - time.monotonic()):
            break
        read = read._replace(since=since)
    return read


def _look_far(logs: Logs, query: Query, grouping: Grouping, near: Span) -> tuple[Tally | None, int]:
    """Everything, or else as much as can be counted in the time; and where that starts."""
    whole = logs.try_count(Span(0, near.until).of(query), grouping, time.monotonic() + _FAR_SECONDS)
    if whole is not None:
        firsts = [whole.whole("first")] if query is logs.query else logs.start()
        return whole, min(filter(None, firsts), default=near.since)
    found, since, deadline = None, near.since, time.monotonic() + _FAR_SECONDS
    while near.until - since < _FURTHEST:
        span = Span(near.until - (near.until - since) * _GROWTH, near.until)
        if (tally := logs.try_count(span.of(query), grouping, deadline)) is None:
            break
        found, since = tally, span.since
    return found, since


def check_new(logs: Logs, census: Census, signals: Sequence[Signal], near: Span) -> int:
    """What the far history has is not new, nor a finding if its days had as much. Returns its start."""
    query, keys = logs.query, {each.key for each in signals}
    least = min(LEVELS.index(x.written_level or "") for x in census.groups if x.pattern in keys)
    if least >= WARNING and not query.find(Levels):
        query = Query([*query.filters, Levels(frozenset(range(least, len(LEVELS))))])
    far, since = _look_far(logs, query, Grouping((File(), Level(), Template())), near)
    if far is None or far.approximate:
        return near.since
    keys_of: dict[str, dict[str, list[Key]]] = defaultdict(lambda: defaultdict(list))  # log, template
    for key in far.numbers:
        keys_of[logs.survey.log_of(key[0])][key[2]].append(key)
    days = max((near.since - since) / (DAY * SECOND), 2)
    for signal in signals:
        templates = (each for log in signal.logs for each in keys_of[log].items())
        own = [key for template, its in templates if belongs(template, signal.key) for key in its]
        if any(far.get("first", key) < signal.since * SECOND for key in own):
            earlier = sum(far.get("count", key) for key in own) - signal.series.total()
            is_usual = signal.since >= near.seconds[0] and signal.records <= _LIKE * earlier / days + 1
            signal.kind, signal.alone = Kind.GROWN, signal.alone and not (is_usual or signal.rare)
    return since


def error_rises(logs: Logs, near: Span, zone: tzinfo | None) -> tuple[list[Span], int]:
    """The times in the far history, to the hour, in which some log had more errors; and how far it looked."""
    far, since = _look_far(logs, logs.query, Grouping((File(), Level(), Bucket(HOUR, zone))), near)
    if far is None or far.approximate or not far.numbers:
        return [], near.since
    rows: dict[tuple[str | None, bool], list[tuple[int, int]]] = defaultdict(list)
    for (file, level, hour), count in zip(far.numbers, far.counts, strict=True):
        for log in (logs.survey.log_of(file), None) if hour else ():
            rows[log, level in LEVELS[ERROR:]].append((hour // SECOND, count))
    series = {key: Series.of(*np.array(own).T) for key, own in rows.items()}
    frame = Frame(min(int(each.seconds[0]) for each in series.values()), near.seconds[1], HOUR)
    return list(_rises(series, frame)), since


def _rises(series: dict[tuple[str | None, bool], Series], frame: Frame) -> Iterator[Span]:
    needed = noise.enough(3 * len(series))
    for (log, is_error), own in series.items():
        traffic = series.get((log, False)) or series.get((None, False))
        rises = (
            noise.rises(own, lambda second: second - frame.start, frame, needed) if log and is_error else ()
        )
        for rise in rises:
            if rise.like_bursts < 2 and (not traffic or outgrew(rise, own, traffic, needed / 2)):
                yield Span.of_seconds(rise.since, min(rise.until, frame.end))
