"""Logs and patterns that were steady, and fell silent or to much less."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from notes_diag.records.formats.levels import FATAL, WARNING
from notes_diag.tools.overview import noise
from notes_diag.tools.overview.census import Census, Split
from notes_diag.tools.overview.signals import By, Kind, Signal, of_pattern

_SHORTEST = 5  # seconds. Programs buffer what they write, and many stamp it only to the second.
_FEWEST = 8  # seconds with records, before it
_PAUSES = 4  # a silence is this many times the longest pause before it
_STEADY = 0.4  # of the history before the silence. A job that ran for a while and ended was never steady.
_LONG = 1800  # seconds, for which it is steady anyway
_HANDOVER = 60  # seconds
_MOST_LOGS = 30  # those that fell silent last
_LARGEST_PATTERNS = 5
_MOST_PATTERNS, _STEADY_RECORDS = 100, 60  # those in which a fall is looked for


class _Silence(NamedTuple):
    number: int  # of the series
    since: int  # its last second before
    until: int
    evidence: float
    missed: float


def _silences(census: Census, split: Split[Any], end: int) -> Iterator[_Silence]:
    if not split.keys:
        return
    owner = np.repeat(np.arange(len(split.keys)), split.lasts - split.firsts + 1)
    following = np.append(split.seconds[1:], 0)
    following[split.lasts] = end
    at = census.clock(split.seconds)
    quiet, active = census.clock(following) - at - census.frame.width, at - at[split.firsts][owner] + 1
    # Seconds with records are counted, and not records, since many come in bursts.
    earlier = np.arange(len(at)) - split.firsts[owner]
    evidence = earlier * np.log1p(quiet.clip(0) / active)
    is_steady = (earlier >= _FEWEST) & (active >= np.minimum(_STEADY * at, np.maximum(_LONG, quiet)))
    for row in np.flatnonzero((quiet >= _SHORTEST) & is_steady & (evidence >= noise.enough(len(split.keys)))):
        first = split.firsts[number := int(owner[row])]
        if quiet[row] >= _PAUSES * (quiet[first:row].max() + census.frame.width):
            missed = split.counts[first : row + 1].sum() * quiet[row] / active[row]
            yield _Silence(number, int(split.seconds[row]), int(following[row]), evidence[row], missed)


def stopped(census: Census, end: int, unread: set[str]) -> Iterator[Signal]:
    """`end` is no later than now. The silence of a log that could not be read in full means nothing."""
    if census.approximate:
        return
    patterns = []
    for each in _silences(census, census.patterns, end):
        unit, level, _ = census.patterns.keys[each.number]
        if level < WARNING and unread.isdisjoint(census.units[unit]):
            patterns.append(of_pattern(census, each.number, Kind.STOPPED, *each[1:4]))
            patterns[-1].missed = [each.missed]
    for each in sorted(_silences(census, census.logs, end), key=lambda each: -each.since)[:_MOST_LOGS]:
        log, series = census.logs.keys[each.number], census.logs[each.number]
        groups = census.logs.groups[each.number]
        # A log of nothing but errors that falls silent is good news.
        if log in unread or sum(x.records for x in groups if x.is_ordinary) < series.total() / 2:
            continue
        own = [x for x in patterns if log in x.logs and x.overlaps(each.since, each.until)]
        patterns = [x for x in patterns if x not in own]
        missed = sorted((x.missed[0] for x in own), reverse=True)[:_LARGEST_PATTERNS]
        signal = Signal(Kind.STOPPED, (log,), By.FILE, log, 0, *each[1:4], series, [])
        signal.missed, signal.routes = [each.missed, *missed], frozenset(x for y in own for x in y.routes)
        # One that handed over to a new sibling, as in a rollout, has not gone missing.
        signal.alone = not any(
            abs(census.beginnings[x] - each.since) <= _HANDOVER for x in census.siblings[log] if x != log
        )
        yield signal
        yield from _last_words(census, signal)
    yield from patterns


def fallen(census: Census, end: int, unread: set[str]) -> Iterator[Signal]:
    split = census.patterns
    large = [
        n for n in np.argsort(-split.totals, kind="stable").tolist() if split.totals[n] >= _STEADY_RECORDS
    ]
    large = [n for n in large if split.keys[n][1] < WARNING][:_MOST_PATTERNS]
    for number in () if census.approximate or unread else large:
        if found := noise.fall(split[number], census.clock, end, noise.enough(len(large))):
            signal = of_pattern(census, number, Kind.STOPPED, *found[:3])
            signal.missed, signal.facts = [found[3]], {"finding": Kind.FALLEN}
            yield signal


def _last_words(census: Census, silent: Signal) -> Iterator[Signal]:
    """A fatal record with which a log ends is its program's death, though it has no trace."""
    for number, (unit, level, _) in enumerate(census.patterns.keys):
        if (
            level == FATAL
            and silent.key in census.units[unit]
            and silent.since in census.patterns[number].seconds
        ):
            yield of_pattern(census, number, Kind.CRASH, silent.since, silent.until, silent.evidence)
