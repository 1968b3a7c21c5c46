"""From the first count to the signals that bear on the window, with its baseline."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple

from notes_diag.query.columns import HOUR, MINUTE
from notes_diag.query.tally import Tally
from notes_diag.records.instants import SECOND
from notes_diag.tools.overview import changes, history, periods
from notes_diag.tools.overview.census import Census, Reading
from notes_diag.tools.overview.durations import slower
from notes_diag.tools.overview.history import Logs
from notes_diag.tools.overview.leads import leads
from notes_diag.tools.overview.periods import SAME_ONSET
from notes_diag.tools.overview.signals import Kind, Nature, Signal
from notes_diag.tools.overview.silences import fallen, stopped
from notes_diag.tools.overview.steps import unfinished
from notes_diag.tools.overview.survey import Span, joined, now
from notes_diag.trust.walk import Skipped

LOOK_BACK = 3  # windows' lengths. A pager's window may hold only the last third of a trouble.
_RECENT = 5 * MINUTE  # or the look back, if that is longer. An older silence is no news.
_MOST_SIGNALS = 250
_ONSETS = 3  # at which leads are looked for
_ONSET_SECONDS = 6
_MOST_EPISODES = 5


class Asked(NamedTuple):
    window: Span  # or, if the caller named none, the one to show when all is calm
    is_named: bool
    baseline_since: int | None
    baseline_until: int | None
    zone: tzinfo | None
    zone_assumed: bool

    @property
    def calm(self) -> Span | None:
        if self.baseline_until is None:
            return None
        return Span(self.baseline_since or self.baseline_until - self.window.length, self.baseline_until)

    @property
    def baseline(self) -> Span:
        """If there is no trouble."""
        return self.calm or Span(
            self.baseline_since or self.window.since - self.window.length, self.window.since
        )


class Judgement(NamedTuple):
    census: Census
    signals: list[Signal]
    onsets: list[int]
    window: Span
    baseline: Span
    spans: list[Span]  # to be counted again
    history_since: int
    episodes: list[Span]


def _hides_records(reason: object) -> bool:
    return reason is not Skipped.NOT_UTF8 and not getattr(reason, "is_advice", False)


def _changes(census: Census, logs: Logs) -> list[Signal]:
    """Over all that was read, whatever the window."""
    unread = {logs.survey.log_of(file) for file, why in logs.work.skipped.items() if _hides_records(why)}
    end = min(census.frame.end, max(now() // SECOND, int(census.seconds.max(initial=0)) + 1))
    found = [*changes.crashes(census), *stopped(census, end, unread), *changes.risen(census)]
    found += [*changes.busier(census), *slower(census), *unfinished(census, end)]
    # Beside another trouble a fall is only one more effect.
    troubles = [each for each in found if each.is_trouble]
    found += (
        x for x in fallen(census, end, unread) if not any(y.overlaps(x.since, x.until) for y in troubles)
    )
    return _each_once(found)


def _each_once(signals: Sequence[Signal]) -> list[Signal]:
    """Of those that tell of the same records at the same time, the first."""
    seen: dict[object, list[Signal]] = {}
    for each in signals:
        sort = each.kind if each.kind in (Kind.STOPPED, Kind.SLOWER, Kind.UNFINISHED) else None
        own = seen.setdefault((each.logs[0], each.key, each.level, sort), [])
        if not any(other.overlaps(each.since, each.until) and other.alone >= each.alone for other in own):
            own[:] = [*(other for other in own if not other.overlaps(each.since, each.until)), each]
    return [each for own in seen.values() for each in own]


def _in_window(census: Census, found: Sequence[Signal], window: Span) -> list[Signal]:
    """Those that reach into it, and what began with them."""
    since, until = window.seconds
    recent = since - max(LOOK_BACK * (until - since), _RECENT)
    found = _each_once([*(x for x in found if x.since < until), *changes.first_errors(census, since, until)])

    def is_news(signal: Signal) -> bool:
        """A silence or a mere change is news only for a while."""
        has_records = signal.kind is not Kind.STOPPED and (
            signal.reach >= since or signal.run.total(since, until)
        )
        return signal.since >= recent or bool(has_records and signal.nature is not Nature.CHANGE)

    inside = [each for each in found if each.overlaps(since, until) and is_news(each)]
    past = [each for each in periods.episodes(found) if each.until < window.since]
    inside += changes.ongoing(census, since, until, inside, past)
    onsets = {each.since for each in inside if each.is_trouble}
    if onsets and (began := min(onsets) - SAME_ONSET) < since:
        firsts = (replace(x, alone=False) for x in changes.first_errors(census, began, until))
        found = _each_once([*found, *firsts])
    return inside + [
        x for x in found if x not in inside and any(abs(x.since - at) <= SAME_ONSET for at in onsets)
    ]


def _onsets(signals: Sequence[Signal]) -> list[int]:
    """Of the gravest troubles."""
    troubles, found = [each for each in signals if each.is_trouble and not each.rare], list[int]()
    troubles = [each for each in troubles if each.kind is not Kind.STOPPED] or troubles
    for signal in sorted(troubles, key=lambda each: (each.gravity, -each.evidence)):
        onset = periods.onset_of([x for x in signals if abs(x.since - signal.since) <= SAME_ONSET])
        if all(abs(onset - each) > SAME_ONSET for each in found):
            found.append(onset)
    return found[:_ONSETS]


class _Judge:
    def __init__(self, logs: Logs, asked: Asked, reading: Reading, tally: Tally, spans: list[Span]) -> None:
        self._logs, self._asked, self._reading, self._tally = logs, asked, reading, tally
        self._has_more = not logs.survey.is_small and asked.baseline_since is asked.baseline_until is None
        self._read(spans)
        self._since = max(spans[0].since, self._census.frame.start * SECOND)

    def _read(self, spans: list[Span]) -> None:
        self._spans = spans
        self._census = Census(self._tally, self._reading, self._logs.survey, spans, self._asked.calm)
        self._found = _changes(self._census, self._logs)

    def _far_rises(self) -> list[Span]:
        rises, since = history.error_rises(self._logs, self._spans[-1], self._asked.zone)
        self._since = min(self._since, since)
        return sorted(rises)

    def _read_around(self, rise: Span) -> None:
        """The hour in which a far rise began, the next, and the calm one before it."""
        span = Span(rise.since - HOUR * SECOND, min(rise.since + 2 * HOUR * SECOND, self._spans[0].since))
        if span.length > 0 and self._logs.add(self._tally, span, _ONSET_SECONDS):
            self._read(joined([span, *self._spans]))

    def _window(self) -> tuple[Span, list[Span]]:
        """And the episodes before it."""
        asked = self._asked
        if asked.is_named:
            return asked.window, []
        far = self._far_rises() if self._has_more else []
        far = joined([each for each in far if each.since < self._spans[0].since])
        if not (found := periods.episodes(self._found)) and far:
            self._read_around(far[-1])
            found = periods.episodes(self._found)
        if not found:
            return asked.window, far
        read = next(span for span in self._spans if span.since <= found[-1].since < span.until)
        window = Span(found[-1].since, min(found[-1].until, read.until))
        return window, [each for each in far if each.until <= found[0].since] + found[:-1]

    def _signals(self, window: Span) -> list[Signal]:
        signals = _in_window(self._census, self._found, window)
        if self._has_more and any(each.kind is Kind.ONGOING and each.alone for each in signals):
            lasting = [
                x
                for x in self._far_rises()
                if x.until >= window.since and x.since < self._spans[0].since + HOUR * SECOND
            ]
            if lasting:
                self._read_around(lasting[-1])
                signals = _in_window(self._census, self._found, window)
        new = [each for each in signals if each.kind is Kind.NEW]
        if self._has_more and any(each.alone for each in new):
            self._since = history.check_new(self._logs, self._census, new, self._spans[-1])
        return signals

    def judgement(self) -> Judgement:
        window, episodes = self._window()
        signals = self._signals(window)
        if not any(each.alone and each.overlaps(*window.seconds) for each in signals):
            signals = []
        signals = sorted(signals, key=lambda x: (not x.alone, x.gravity, -x.evidence))[:_MOST_SIGNALS]
        onsets = _onsets(signals)
        for onset in onsets:
            found = leads(self._census, onset, signals)
            signals = found + [x for x in signals if all((x.logs, x.key) != (y.logs, y.key) for y in found)]
        changed = [each for each in signals if each.kind is not Kind.ONGOING]
        onset = min((x.since * SECOND for x in changed if x.alone or x.is_lead), default=window.until)
        start = max(self._spans[0].since, self._census.frame.start * SECOND)
        baseline = periods.baseline(window, onset, start, periods.episodes(self._found) if changed else [])
        if self._asked.baseline_until is not None:
            baseline = self._asked.baseline
        elif (since := self._asked.baseline_since) is not None:
            baseline = Span(since, baseline.until if since < baseline.until else window.since)
        # To explain a trouble takes at least as much calm time as it has lasted.
        first = min([window.since, *(each.since * SECOND for each in changed)])
        wanted = Span(first - (window.until - first) * bool(changed), window.until)
        spans = [Span(max(x.since, wanted.since), min(x.until, wanted.until)) for x in self._spans]
        spans = joined([*spans, baseline, window])
        return Judgement(
            self._census, signals, onsets, window, baseline, spans, self._since, episodes[-_MOST_EPISODES:]
        )


def judge(logs: Logs, asked: Asked, reading: Reading, tally: Tally, spans: list[Span]) -> Judgement:
    return _Judge(logs, asked, reading, tally, spans).judgement()
